"""Save one made-up experiment in many layouts, and score hermes_nb. See docs/benchmark.md."""

from __future__ import annotations

import argparse
import os
import tempfile
import traceback
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from joblib import Parallel, delayed

from benchmarks.layouts.checks import CHANGES, Case, Report, cases, check
from benchmarks.layouts.writers import LAYOUTS
from benchmarks.wild.__main__ import share

FIGURES = [
    ("Confidently wrong, as written or changed", "wrong", "cases"),
    ("Right after pins", "pinned", "cases"),
    ("Right and undoubted, where the axes are named", "stated sure", "stated"),
    ("Right and undoubted, where they are not", "unstated sure", "unstated"),
    ("Right but doubted, where they are not", "unstated doubted", "unstated"),
    *((f"Another confident answer: {change}", change, "cases") for change in CHANGES),
    ("Crashes", "crashes", "cases"),
]


def arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.layouts", description=__doc__)
    add = parser.add_argument
    add("ids", nargs="*", help="a case's id, or a part of the ids to keep")
    add("-v", "--verbose", action="store_true", help="list the cases that fail")
    add("--seed", type=int, default=0)
    add("--every", action="store_true", help="every grid and strength: six times the cases")
    add("--unchanged", action="store_true", help="skip renaming, reordering and the other folder")
    add("--jobs", type=int, default=1)
    add("--write", type=Path, metavar="FOLDER", help="write one case there, and score nothing")
    add("--change", choices=CHANGES, default="", help="with --write: the case after this change")
    args = parser.parse_intermixed_args(argv)
    whole = [part for part in args.ids if part.count(":") == 4]
    parts = [part for part in args.ids if part not in whole]
    args.cases = [
        case
        for case in cases(args.seed, args.every)
        if not args.ids or any(part in str(case) for part in parts)
    ]
    for name in whole:
        seed = name.rpartition(":")[2]
        known = cases(int(seed), every=True) if seed.isdecimal() else []
        args.cases += [case for case in known if str(case) == name]
    if not args.cases:
        parser.error("no case matches. An id is LAYOUT:NAMES:GRID:STRENGTH:SEED")
    if args.write and len(args.cases) > 1:
        parser.error(f"--write takes one whole id, such as {args.cases[0]}")
    if args.write and args.write.exists() and any(args.write.iterdir()):
        parser.error(f"{args.write} is not empty")
    return args


def attempt(case: Case, changes: list[str]) -> Report | str:
    try:
        return check(case, changes)
    except Exception:  # a crash is a result, and the other cases still count
        return " | ".join(line.strip() for line in traceback.format_exc().splitlines()[-4:])


def failures(report: Report) -> Iterator[str]:
    answer = report.answer
    yield from (f"CONFIDENTLY WRONG {wrong}" for wrong in report.wrong[:1])
    yield from (f"FLIPS when {change}: {report.changed[change].seen}" for change in report.flips)
    if not report.is_right_after_pins:
        yield f"NO PIN MENDS {answer.seen}"
    if LAYOUTS[report.case.layout].is_stated and (answer.is_doubted or not answer.is_right):
        yield f"{'DOUBTED' if answer.is_right else 'MISSED'} though named: {answer.seen}"
    elif not answer.is_right and not report.wrong:
        yield f"missed, with no false confidence: {answer.seen}"


def main(argv: list[str] | None = None) -> None:
    args = arguments(argv)
    if args.write:
        experiment = args.cases[0].write(args.write, args.change)
        for task, means in experiment.means().items():
            ranked = sorted(means.items(), key=lambda pair: -pair[1])
            print(f"{task}: " + ", ".join(f"{arm} {mean:.4f}" for arm, mean in ranked))
        return
    changes = [] if args.unchanged else CHANGES
    total: Counter[str] = Counter()
    jobs = (delayed(attempt)(case, changes) for case in args.cases)
    reports = Parallel(args.jobs, return_as="generator")(jobs)
    for case, report in zip(args.cases, reports, strict=True):
        kind = "stated" if LAYOUTS[case.layout].is_stated else "unstated"
        total.update(["cases", kind])
        if isinstance(report, str):
            total["crashes"] += 1
            notes = [f"CRASH {report}"]
        else:
            total.update(report.flips, wrong=bool(report.wrong), pinned=report.is_right_after_pins)
            if report.answer.is_right:
                total[f"{kind} {'doubted' if report.answer.is_doubted else 'sure'}"] += 1
            notes = list(failures(report))
        for note in notes if args.verbose else []:
            print(f"{case}  {note}", flush=True)
    print(f"{total['cases']} cases in {len({case.layout for case in args.cases})} layouts")
    for name, part, whole in FIGURES:
        if changes or part not in CHANGES:
            print(f"{name:48}{share(total, part, whole)}")


if __name__ == "__main__":
    # Nobody's declarations or limits take part.
    with tempfile.TemporaryDirectory() as home:
        for variable in [name for name in os.environ if name.startswith("LEDGER_")]:
            del os.environ[variable]
        os.environ.update(HOME=home, USERPROFILE=home)
        main()
