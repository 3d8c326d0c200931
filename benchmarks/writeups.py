"""Score `check --tables` on checkouts that have both tables and raw results.

    python -m benchmarks.writeups CHECKOUT... [--keep FOLDER]

A number counts as derivable if it is supported, or if it has four digits or more and a result file
holds it. That is looked up in the files' text, so it does not depend on the readers. Every
contradiction is printed, to be looked at. Then supported numbers are changed by 1% to 10%, one at a
time, in a copy of the write-up that has most of them.
"""

from __future__ import annotations

import argparse
import random
import re
import tempfile
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import pandas as pd

import hermes_nb

RAW = (".json", ".jsonl", ".csv", ".tsv", ".log", ".txt", ".out")
MOST_WRITEUPS = 5  # of a repository: those with the most numbers in tables
LARGEST_RAW = 200_000  # bytes; in larger files any four digits occur by chance
DECIMAL = re.compile(r"(?<![\w.])\d+\.\d+(?!\.?\d)")


def files(checkout: Path, suffixes: tuple[str, ...]) -> list[Path]:
    found = (path for path in sorted(checkout.rglob("*")) if path.suffix in suffixes)
    return [path for path in found if path.is_file() and ".git" not in path.parts]


def tabled_numbers(path: Path) -> int:
    lines = path.read_text(errors="replace").splitlines()
    return sum(len(re.findall(r"\d[.,]\d", line)) for line in lines if "|" in line or "&" in line)


def raw_numbers(checkout: Path) -> list[list[float]]:
    small = (path for path in files(checkout, RAW) if path.stat().st_size <= LARGEST_RAW)
    return [sorted(map(float, DECIMAL.findall(p.read_text(errors="replace")))) for p in small]


def is_held(claimed: object, raw: list[list[float]]) -> bool:
    """In a file that has so few numbers near it that chance is unlikely."""
    if not isinstance(claimed, float):
        return False
    written = Decimal(repr(abs(claimed))).normalize().as_tuple()
    if len(written.digits) < 4 or int(written.exponent) >= 0:
        return False
    for scale in (1, 100):
        value, half = abs(claimed) / scale, 10.0 ** int(written.exponent) / 2 / scale
        counts = [
            sum(
                bisect_left(each, value + r * half) - bisect_left(each, value - r * half)
                for each in raw
            )
            for r in (1, 21)
        ]
        if counts[0] and counts[1] - counts[0] <= 4:
            return True
    return False


def changes(
    path: Path, rows: pd.DataFrame, draw: random.Random
) -> Iterator[tuple[str, int, float]]:
    """The text with one supported number changed, that number's line, and its new value."""
    lines = path.read_text().split("\n")
    supported = list(rows[rows["result"] == "supported"].itertuples())
    for row in draw.sample(supported, len(supported)):
        line = int(row.location.rpartition(":")[2])
        text = lines[line - 1]
        found = [
            each
            for each in re.finditer(r"(?<![\w.])\d+(?:\.\d+)?(?![\d.])", text)
            if float(each[0]) == row.claimed
        ]
        if len(found) == 1:
            decimals = len(found[0][0].partition(".")[2])
            shift = max(2 * 10.0**-decimals, row.claimed * draw.uniform(0.01, 0.1))
            new = f"{abs(row.claimed + draw.choice((-1, 1)) * shift):.{decimals}f}"
            changed = text[: found[0].start()] + new + text[found[0].end() :]
            if float(new) != row.claimed:
                yield "\n".join([*lines[: line - 1], changed, *lines[line:]]), line, float(new)


def score(checkout: Path, db: Path, scratch: Path, tries: int) -> Counter[str]:
    ledger = hermes_nb.Ledger(db=db)
    ledger.scan(checkout)
    counts: Counter[str] = Counter()
    texts = sorted(files(checkout, (".md", ".tex")), key=tabled_numbers, reverse=True)
    checked = {path: ledger.check(path, tables=True) for path in texts[:MOST_WRITEUPS]}
    raw = raw_numbers(checkout)
    for rows in checked.values():
        for row in rows.itertuples():
            counts[row.result] += 1
            counts["missed"] += row.result == "unsupported" and is_held(row.claimed, raw)
            if row.result == "contradicted":
                print(f"    {row.location.removeprefix(str(checkout))} {row.claimed} {row.note}")
    if not counts["supported"]:
        return counts
    counts["repositories"] += 1
    path = max(checked, key=lambda path: (checked[path]["result"] == "supported").sum())
    edits = changes(path, checked[path], random.Random(0))
    for _, (text, line, new) in zip(range(tries), edits, strict=False):
        (copy := scratch / path.name).write_text(text)
        rows = ledger.check(copy, tables=True)
        hit = rows[(rows["location"] == f"{copy}:{line}") & (rows["claimed"] == new)]
        counts["changed"] += 1
        counts["caught"] += "contradicted" in set(hit["result"])
        if "contradicted" not in set(hit["result"]):
            print(f"    not caught: {path.name}:{line} {new} {' '.join(hit['note'])}")
        counts["passed"] += set(hit["result"]) == {"supported"}
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path)
    parser.add_argument("--keep", type=Path, help="keep each ledger in this folder")
    parser.add_argument("--tries", type=int, default=3, help="changes in each repository")
    args = parser.parse_args()
    total: Counter[str] = Counter()
    for checkout in (path.resolve() for path in args.checkouts):
        with tempfile.TemporaryDirectory() as folder:
            db = (args.keep or Path(folder)) / f"{checkout.name}.db"
            counts = score(checkout, db, Path(folder), args.tries)
        print(checkout.name, dict(+counts), flush=True)
        total += counts
    print(
        f"{total['repositories']} repositories: {total['supported']} of "
        f"{total['supported'] + total['missed']} derivable numbers supported, "
        f"{total['contradicted']} contradicted; {total['caught']} of {total['changed']} changes "
        f"contradicted, and {total['passed']} still supported"
    )


if __name__ == "__main__":
    main()
