"""Score hermes_nb on checkouts of public research repositories. See docs/benchmark.md."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.wild.cases import UNREAD, clone, is_read, load
from benchmarks.wild.scoring import Finding

HERE = Path(__file__).resolve().parent
# What is reported: its name, what is counted, and out of what.
FIGURES = [
    ("Numbers found", "found", "numbers"),
    ("Answered unaided", "unaided", "questions"),
    ("  among the first three families", "on top", "questions"),
    ("Answered after one line", "one line", "questions"),
    ("Confidently wrong", "wrong", "confident"),
    ("Doubted though right", "doubted", "unaided"),
    ("Junk families", "junk", "families"),
    ("  made of files that are no results", "no results", "families"),
]
MISHAPS = ["no checkout", "crashes", "reader crashes", "out of time"]


def arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.wild", description=__doc__)
    add = parser.add_argument
    add("checkouts", type=Path, help="a folder that holds each repository as OWNER+NAME")
    add("names", nargs="*", help="only the repositories with one of these in their name")
    add("-v", "--verbose", action="store_true", help="give the reason for each miss")
    add("--jobs", type=int, default=1, help="repositories to score at once")
    add("--limit", type=float, default=600, metavar="SECONDS", help="for each repository")
    add("--keep", type=Path, metavar="FOLDER", help="keep each ledger there, as OWNER+NAME.db")
    add("--sealed", action="store_true", help="score the sealed labels, and print totals only")
    add("--labels", type=Path, default=HERE / "labels", help="the folder of open/ and sealed/")
    add("--remote", default="https://github.com/{repo}.git", help="where to clone from")
    add("--no-clone", action="store_true", help="leave out the repositories that are missing")
    args = parser.parse_intermixed_args(argv)
    if args.sealed and (args.names or args.verbose or args.keep):
        parser.error("--sealed gives totals only, so it takes no names, -v or --keep")
    folder = args.labels / ("sealed" if args.sealed else "open")
    args.files = [
        path
        for path in sorted(folder.glob("*.json"))
        if not args.names or any(name.lower() in path.stem.lower() for name in args.names)
    ]
    if not args.files:
        parser.error(f"no label in {folder} matches")
    return args


def findings(label_file: Path, args: argparse.Namespace) -> list[Finding]:
    """What one repository adds. A crash or the time limit leaves its labels as misses."""
    label = load(label_file)
    checkout = args.checkouts / label["folder"]
    if not checkout.is_dir():
        if args.no_clone:
            return [Finding({"no checkout": 1}, outcome="no checkout")]
        try:
            clone(label, checkout, args.remote)
        except subprocess.CalledProcessError as error:
            return [Finding({"no checkout": 1}, error.stderr.strip(), outcome="no checkout")]
    found = [Finding({"repositories": 1})]
    found += [Finding({"numbers": 1}, is_read=is_read(fact["path"])) for fact in label["facts"]]
    if question := label["question"]:
        found.append(Finding({"questions": 1}, is_read=question.get("format") not in UNREAD))
    return found + _in_own_process(label_file, checkout.resolve(), args)


def _in_own_process(label_file: Path, checkout: Path, args: argparse.Namespace) -> list[Finding]:
    with tempfile.TemporaryDirectory() as home:
        db = Path(args.keep or home, f"{label_file.stem}.db").resolve()
        for old in (db, Path(f"{db}-wal"), Path(f"{db}-shm")):
            old.unlink(missing_ok=True)
        # Nobody's declarations or limits take part.
        env = {key: value for key, value in os.environ.items() if not key.startswith("LEDGER_")}
        env |= {"HOME": home, "USERPROFILE": home}
        command = [
            sys.executable,
            "-m",
            "benchmarks.wild.scoring",
            label_file.resolve(),
            checkout,
            db,
        ]
        ending = []
        try:
            printed = subprocess.run(
                command, cwd=HERE.parents[1], env=env, capture_output=True, timeout=args.limit,
                check=True,
            ).stdout  # fmt: skip
        except subprocess.TimeoutExpired as error:
            printed, ending = error.stdout, [Finding({"out of time": 1}, outcome="out of time")]
        except subprocess.CalledProcessError as error:
            trace = "\n    ".join(error.stderr.decode(errors="replace").splitlines()[-6:])
            printed, ending = error.stdout, [Finding({"crashes": 1}, trace, outcome="crash")]
    whole_lines = (printed or b"").split(b"\n")[:-1]
    return [Finding(**json.loads(line)) for line in whole_lines] + ending


def tally(found: list[Finding]) -> Counter[str]:
    total: Counter[str] = Counter()
    for finding in found:
        total.update(finding.counts)
    return total


def share(counts: Counter[str], part: str, whole: str) -> str:
    percent = f" ({counts[part] / counts[whole]:.0%})" if counts[whole] else ""
    return f"{counts[part]} of {counts[whole]}{percent}"


def main(argv: list[str] | None = None) -> None:
    args = arguments(argv)
    everything: list[Finding] = []
    with ThreadPoolExecutor(args.jobs) as pool:
        results = pool.map(lambda path: findings(path, args), args.files)
        for path, found in zip(args.files, results, strict=True):
            everything += found
            if args.sealed:
                continue
            counts = tally(found)
            outcome = next((each.outcome for each in reversed(found) if each.outcome), "")
            wrong = ", CONFIDENTLY WRONG" if counts["wrong"] else ""
            numbers = f"{counts['found']}/{counts['numbers']}"
            print(f"{path.stem[:48]:48} {numbers:>5}  {outcome}{wrong}", flush=True)
            for note in (each.note for each in found if each.note and args.verbose):
                print(f"    {note}", flush=True)
    total, read = tally(everything), tally([each for each in everything if each.is_read])
    print(f"\n{str(total['repositories']) + ' repositories':38}{'All':22}In formats that are read")
    for name, part, whole in FIGURES:
        print(f"{name:38}{share(total, part, whole):22}{share(read, part, whole)}")
    print(", ".join(f"{mishap}: {total[mishap]}" for mishap in MISHAPS))


if __name__ == "__main__":
    main()
