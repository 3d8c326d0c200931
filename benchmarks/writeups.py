"""Score `check --tables` on checkouts that have both tables and raw results.

    python -m benchmarks.writeups CHECKOUT... [--keep FOLDER]

A number counts as derivable if it is supported, or if it has four digits or more and a result file
holds it. That is looked up in the files' text, so it does not depend on the readers. Every
contradiction is printed, to be looked at. Then one supported number of each table is changed by 1%
to 10%, in a copy of the write-up that has most of them.
"""

from __future__ import annotations

import argparse
import random
import re
import tempfile
from bisect import bisect_left, bisect_right
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pandas as pd

import hermes_nb
from hermes_nb.formats.written.documents import read_document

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


def changed(text: str, claimed: float, draw: random.Random) -> tuple[str, float] | None:
    """A line with that number moved, and its new value; None unless the line has it once."""
    numbers = re.finditer(r"(?<![\w.])\d+(?:\.\d+)?(?![\d.])", text)
    found = [each for each in numbers if float(each[0]) == claimed]
    if len(found) != 1:
        return None
    decimals = len(found[0][0].partition(".")[2])
    shift = max(2 * 10.0**-decimals, claimed * draw.uniform(0.01, 0.1))
    new = f"{abs(claimed + draw.choice((-1, 1)) * shift):.{decimals}f}"
    line = text[: found[0].start()] + new + text[found[0].end() :]
    return None if float(new) == claimed else (line, float(new))


def trial(ledger: hermes_nb.Ledger, path: Path, rows: pd.DataFrame, copy: Path) -> Counter[str]:
    """Change one supported number in each table. Tables are matched apart, so one copy does."""
    draw, lines = random.Random(0), path.read_text().split("\n")
    starts = sorted(table.line for table in read_document(path).written)
    supported = list(rows[rows["result"] == "supported"].itertuples())
    edits: dict[int, tuple[int, float]] = {}
    for row in draw.sample(supported, len(supported)):
        line = int(row.location.rpartition(":")[2])
        table = bisect_right(starts, line)
        if table not in edits and (edit := changed(lines[line - 1], row.claimed, draw)):
            lines[line - 1], edits[table] = edit[0], (line, edit[1])
    copy.write_text("\n".join(lines))
    after = ledger.check(copy, tables=True)
    counts = Counter(tried=int(bool(edits)))
    for order, (line, new) in enumerate(edits.values()):
        hit = after[(after["location"] == f"{copy}:{line}") & (after["claimed"] == new)]
        is_caught = "contradicted" in set(hit["result"])
        counts.update(changed=1, caught=int(is_caught), first=int(is_caught and not order))
        counts["passed"] += set(hit["result"]) == {"supported"}
        if not is_caught:
            print(f"    not caught: {path.name}:{line} {new} {' '.join(hit['note'])}")
    return counts


def score(checkout: Path, db: Path, scratch: Path) -> Counter[str]:
    ledger = hermes_nb.Ledger(db=db)
    ledger.scan(checkout)
    counts: Counter[str] = Counter()
    texts = sorted(files(checkout, (".md", ".tex")), key=tabled_numbers, reverse=True)
    texts = [path for path in texts[:MOST_WRITEUPS] if tabled_numbers(path)]
    checked = {path: ledger.check(path, tables=True) for path in texts}
    raw = raw_numbers(checkout)
    for rows in checked.values():
        for row in rows.itertuples():
            counts[row.result] += 1
            counts["missed"] += row.result == "unsupported" and is_held(row.claimed, raw)
            if row.result == "contradicted":
                print(f"    {row.location.removeprefix(str(checkout))} {row.claimed} {row.note}")
    if not counts["supported"]:
        return Counter(missed=counts["missed"], contradicted=counts["contradicted"])
    counts["repositories"] += 1
    path = max(checked, key=lambda path: (checked[path]["result"] == "supported").sum())
    return counts + trial(ledger, path, checked[path], scratch / path.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path)
    parser.add_argument("--keep", type=Path, help="keep each ledger in this folder")
    args = parser.parse_args()
    total: Counter[str] = Counter()
    for checkout in (path.resolve() for path in args.checkouts):
        with tempfile.TemporaryDirectory() as folder:
            db = (args.keep or Path(folder)) / f"{checkout.name}.db"
            counts = score(checkout, db, Path(folder))
        print(checkout.name, dict(+counts), flush=True)
        total += counts
    print(
        f"{total['repositories']} repositories: {total['supported']} of "
        f"{total['supported'] + total['missed']} derivable numbers supported, "
        f"{total['contradicted']} contradicted, {total['unsupported']} unsupported in all. "
        f"The first change was contradicted in {total['first']} of {total['tried']}. "
        f"Of all {total['changed']}, {total['caught']} were, and {total['passed']} passed."
    )


if __name__ == "__main__":
    main()
