"""Jobs for this package's environment. `LEDGER_DB` names a ledger that does not exist yet."""

import json
import os
import resource
import sys
from contextlib import suppress
from statistics import median

# These are imported on first use, and no side's imports are timed.
import google.protobuf.descriptor_pb2
import google.protobuf.message_factory  # noqa: F401
import scipy.special  # noqa: F401
from timing import serve, timed
from workloads import word

from hermes_nb import Ledger


def scan(folder):
    """From disk to a DataFrame, with no ledger to start from."""
    ledger = Ledger()
    seconds, (_, frame) = timed(lambda: (ledger.scan(folder), ledger.runs()))
    return seconds, frame["metrics.val_loss"].sum()


def scan_and_show(folder):
    """The same, with the verdicts that a notebook shows after a scan."""
    ledger = Ledger()
    seconds, (_, frame) = timed(lambda: (ledger.scan(folder)._repr_html_(), ledger.runs()))
    return seconds, frame["metrics.val_loss"].sum()


def capped_scan(folder):
    """Killed at five CPU minutes, and refused memory past 2 GB. Counts the files not read."""
    resource.setrlimit(resource.RLIMIT_CPU, (300, 300))
    resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
    seconds, report = timed(lambda: Ledger().scan(folder))
    return seconds, int(report["skipped"].sum())


def rescan(folder):
    Ledger().scan(folder)
    return median(timed(lambda: Ledger().scan(folder))[0] for _ in range(5)), 0


def rescan_one_changed(folder):
    """One result is saved again before each scan, with one score changed."""
    path = min(folder.glob("results/*/*.json"))
    text, times = path.read_text(), []
    Ledger().scan(folder)
    for saved in (text.replace(" 0.", " 1.", 1), text) * 2:
        path.write_text(saved)
        times.append(timed(lambda: Ledger().scan(folder))[0])
    return median(times), 0


def scan_only(folder):
    seconds, report = timed(lambda: Ledger().scan(folder))
    return seconds, int(report["runs"].sum())


def parse_json(folder):
    """The least that any reader of a folder must do."""
    seconds, count = timed(lambda: sum(1 for p in folder.rglob("*.json") if _loads(p)))
    return seconds, count


def _loads(path):
    with open(path, "rb") as file, suppress(ValueError):
        return json.load(file) is not None


def compare_logs(folder):
    """A comparison that needs the curves, after another that did. Counts the logs opened."""
    ledger, opened = Ledger(), []
    ledger.scan(folder)
    ledger.compare("logs", "acc", at=1000)
    sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
    seconds, _ = timed(lambda: ledger.compare("logs", "acc", at=2000))
    return seconds, sum(path.endswith(".log") for path in opened)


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
    scans = [scan, scan_and_show, scan_only, capped_scan, rescan, rescan_one_changed]
    serve([*scans, bare_stat, parse_json, compare, compare_logs])
