"""Hashing a corpus against `hashlib.file_digest`: python benchmarks/hashing.py [--megabytes N].

Both sides read the same files from the page cache, in turn, and must arrive at the same hash. Our
side is the whole of `%corpus scan --hash`, which also counts records and writes to the ledger.
"""

import argparse
import hashlib
import os
import platform
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from timing import timed

import hermes_nb

TARGET = 0.8
LINE = b"the quick brown fox jumps over the lazy dog, and then lies down in the shade\n"
# Each workload's suffix, number of files, and a megabyte of its content.
WORKLOADS = {
    "one token file": (".bin", 1, os.urandom(10**6)),
    "100 token shards": (".bin", 100, os.urandom(10**6)),
    "one text file": (".txt", 1, (LINE * 20_000)[: 10**6]),
}


def fill(folder, suffix, count, megabyte, megabytes):
    folder.mkdir()
    for number in range(count):
        with open(folder / f"train-{number:03}{suffix}", "wb") as file:
            file.writelines([megabyte] * max(1, megabytes // count))


def reference(folder):
    """The folder's fingerprint, as docs/corpora.md defines it."""
    lines = []
    for path in sorted(folder.iterdir()):
        with open(path, "rb") as file:
            lines.append(f"{path.name}\0{hashlib.file_digest(file, 'sha256').hexdigest()}\n")
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def race(folder, rounds):
    """The median CPU seconds of each side."""
    ledger = hermes_nb.Ledger(db=folder.parent / "hermes.db")
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(timed(partial(ledger.corpus.scan, folder, hash=True))[0])
        seconds, expected = timed(partial(reference, folder))
        theirs.append(seconds)
    found = ledger.corpus.show(folder.name).set_index("field").loc["fingerprint", "value"]
    if found != expected:
        raise SystemExit(f"The two sides disagree: {found} and {expected}")
    return median(ours), median(theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print(f"Hashing {options.megabytes:,} MB, Python {platform.python_version()}, CPU seconds")
    for name, workload in WORKLOADS.items():
        with tempfile.TemporaryDirectory() as scratch:
            fill(folder := Path(scratch, "corpus"), *workload, options.megabytes)
            ours, theirs = race(folder, options.rounds)
        outcome = "met" if theirs / ours >= TARGET else "MISSED"
        print(
            f"{name:17} ours {ours:.2f}  file_digest {theirs:.2f}  "
            f"speed {theirs / ours:.0%}  (target {TARGET:.0%}: {outcome})"
        )


if __name__ == "__main__":
    main()
