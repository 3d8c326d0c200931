"""Score one checkout, in a process of its own: `scoring LABEL CHECKOUT LEDGER`.

Each finding is printed at once as a line of JSON, so that a time limit loses only what came later.
"""

from __future__ import annotations

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import hermes_nb
from benchmarks.wild.cases import UNREAD, Label, Question, is_read, load, names_metric
from benchmarks.wild.judging import (
    CONFIDENT,
    OUTCOMES,
    Ranking,
    Reading,
    arms_in,
    fault,
    is_found,
    outcome,
)
from benchmarks.wild.mending import mending_line


@dataclass(frozen=True)
class Finding:
    counts: dict[str, int] = field(default_factory=dict)
    note: str = ""
    is_read: bool = True  # whether it concerns a format that is read
    outcome: str = ""


def score(label: Label, checkout: Path, db: Path) -> Iterator[Finding]:
    ledger = hermes_nb.Ledger(db=db)
    ledger.scan(checkout / label["root"])
    reading = Reading(ledger, checkout)
    for fact in label["facts"]:
        if is_found(fact, reading):
            yield Finding({"found": 1}, is_read=is_read(fact["path"]))
        else:
            names = " ".join(fact[key] for key in ("arm", "where", "metric") if key in fact)
            yield Finding(note=f"missed {names} = {fact['value']} in {fact['path']}")
    for reason in ledger.problems()["reason"]:
        if re.search(r"failed: \w+Error", reason):
            yield Finding({"reader crashes": 1}, reason)
            break
    yield from _junk(label, reading)
    if label["question"]:
        yield from _answer(label, reading)


def _junk(label: Label, reading: Reading) -> Iterator[Finding]:
    """Families that are made of files labelled as no runs, or that have nothing to rank."""
    runs = reading.runs[reading.runs["status"] != "planned"]
    scored = {(number.project, number.run) for number in reading.numbers}
    not_runs = set(label["not_runs"])
    for (project, family), group in runs.groupby(["project", "family"]):
        arms = {run.arm for run in group.itertuples() if (project, run.name) in scored}
        if {reading.relative(path) for path in group["source_path"]} <= not_runs:
            yield Finding({"families": 1, "junk": 1, "no results": 1}, f"no results: {family}")
        else:
            yield Finding({"families": 1, "junk": int(len(arms) < 2)})
    for path in sorted(not_runs.intersection(map(reading.relative, runs["source_path"]))):
        yield Finding(note=f"not a run: {path}")
    if label.get("expected_runs", len(runs)) != len(runs):
        yield Finding(note=f"{len(runs)} runs, not {label['expected_runs']}")


def _answer(label: Label, reading: Reading) -> Iterator[Finding]:
    question = Question.of(label, reading.checkout)
    read = label["question"].get("format") not in UNREAD
    top = set(reading.families[["project", "family"]].head(3).itertuples(index=False, name=None))
    # The metrics to ask each family for, with the question's arms that it has under each.
    asked: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    holders = set()
    for number in reading.numbers:
        family = number.project, number.family
        if question.paths and question.covers(number.source):
            holders.add(family)
        if names_metric(question.metric, number.metric, number.condition) and (
            arm := reading.arm_of(question, number)
        ):
            asked[family][number.metric].add(arm)
            if question.covers(number.source):
                holders.add(family)

    seen = {arm for metrics in asked.values() for arms in metrics.values() for arm in arms}
    unseen = [arm for arm in question.values if arm not in seen]
    # An outcome, how many of the question's arms its table has, and why.
    if unseen:
        misses = [("not read", 0, f"no {question.metric} for {', '.join(unseen[:4])}")]
    else:
        misses = [("not grouped", 0, f"the arms are in {', '.join([f for _, f in asked][:4])}")]
    answers = []
    for family in sorted(holders | set(asked)):
        rankings: list[tuple[Ranking, bool]] = []
        metrics = asked.get(family, {})
        for metric, arms in (metrics or {None: set()}).items():
            if family not in holders and arms != set(question.values):
                continue
            try:
                found = reading.compare(*family, metric, question.direction if metric else None)
            except hermes_nb.LedgerError as error:
                yield Finding(note=f"{family[1]} is refused: {error}" if metric else "")
                continue
            # Of `val/acc` and `test/acc`, only the values can tell which the label means.
            rankings += [
                (each, len(metrics) == 1 or outcome(question, each)[0] == "backwards")
                for each in found
            ]
            for ranking in found if arms == set(question.values) else []:
                kind, why = outcome(question, ranking)
                if kind == "answered":
                    answers.append((family in top, ranking.kind == "unconfirmed"))
                else:
                    present = {arm for row in ranking.rows for arm in arms_in(question, row)}
                    misses.append((kind, len(present), f"{family[1]}: {why}"))
        if family in holders:
            yield from _confidence(question, family[1], rankings, read)

    if answers:
        on_top, doubted = max(answers, key=lambda answer: (answer[0], not answer[1]))
        counts = {"unaided": 1, "on top": int(on_top), "doubted": int(doubted), "one line": 1}
        notes = ["doubted though right"] * doubted + ["not among the first three"] * (not on_top)
        yield Finding(counts, "; ".join(notes), read, "answered")
        return
    kind, _, why = min(misses, key=lambda miss: (OUTCOMES.index(miss[0]), -miss[1]))
    yield Finding(note=f"{kind}: {why}", outcome=kind)
    line, ending = mending_line(question, reading, label["root"])
    if line:
        yield Finding({"one line": 1}, f"mended by {line}", read, f"{kind}, mended")
    else:
        yield Finding(note=f"no line mends it: {ending}")


def _confidence(
    question: Question, family: str, rankings: list[tuple[Ranking, bool]], read: bool
) -> Iterator[Finding]:
    """A family counts once, however many conditions it has."""
    if not (confident := [pair for pair in rankings if pair[0].kind in CONFIDENT]):
        return
    yield Finding({"confident": 1}, is_read=read)
    for ranking, has_metric in confident:
        if why := fault(question, ranking, has_metric):
            where = f"{family} on {ranking.condition}" if ranking.condition else family
            note = f"CONFIDENTLY WRONG: {where}, {ranking.kind} for {ranking.rows[0].label}: {why}"
            yield Finding({"wrong": 1}, note, read)
            return


if __name__ == "__main__":
    label_file, checkout, db = map(Path, sys.argv[1:])
    for finding in score(load(label_file), checkout, db):
        print(json.dumps(asdict(finding)), flush=True)
