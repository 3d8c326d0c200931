"""Jobs for this package's environment. `LEDGER_DB` names a ledger that does not exist yet."""

import os
from statistics import median

import google.protobuf.descriptor_pool  # noqa: F401  (imported on first use, so not to be timed)
from timing import serve, timed
from workloads import word

from hermes_nb import Ledger


def scan(folder):
    """From disk to a DataFrame, with no ledger to start from."""
    ledger = Ledger()
    seconds, (_, frame) = timed(lambda: (ledger.scan(folder), ledger.runs()))
    return seconds, frame["metrics.val_loss"].sum()


def rescan(folder):
    Ledger().scan(folder)
    return median(timed(lambda: Ledger().scan(folder))[0] for _ in range(5)), 0


def bare_stat(folder):
    def visit(path):
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.is_dir():
                    visit(entry.path)
                else:
                    entry.stat()

    return median(timed(lambda: visit(folder))[0] for _ in range(5)), 0


def compare(folder):
    """One family of 50 runs, including the check that its files are unchanged."""
    Ledger().scan(folder)
    values = Ledger().compare(word(0), "val_loss")["value"]
    times = [timed(lambda: Ledger().compare(word(0), "val_loss"))[0] for _ in range(25)]
    return median(times), values.sum()


if __name__ == "__main__":
    serve([scan, rescan, bare_stat, compare])
