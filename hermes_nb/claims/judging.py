"""Whether the runs bear a claim out."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

from hermes_nb.claims.comments import Comment, Statement, find_comments, parse_comment
from hermes_nb.claims.lookup import Ambiguous, find_value, split_target
from hermes_nb.compare.report import Comparison, Row, Verdict
from hermes_nb.compare.wording import counted
from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.formats.rounding import last_place
from hermes_nb.masking import real_path
from hermes_nb.model import RANKED_STATUSES, Run

Result: TypeAlias = Literal[
    "supported", "contradicted", "unsupported", "ambiguous", "stale", "malformed"
]
Sources: TypeAlias = Sequence[tuple[Run, str]]  # a run, and the file that a value came from


@dataclass(frozen=True)
class Claim:
    """One row of `%runs check`. `claimed` and `recorded` are numbers, or for a ranking arms."""

    location: str
    run: str | None = None
    metric: str | None = None
    claimed: float | str | None = None
    recorded: float | str | None = None
    result: Result = "malformed"
    note: str = ""


@dataclass(frozen=True)
class Records:
    """What a claim is held against. Each raises `LedgerError` for a name that it does not know."""

    project: Callable[[str], str]  # its name in the ledger
    runs: Callable[[str], Sequence[Run]]  # of a project
    compare: Callable[[str, str, str], Comparison]  # by project, family and metric
    details: Callable[[Sequence[Run]], Sequence[Run]]  # the same runs, with their curves
    compare_arms: Callable[[str, str, str, frozenset[str]], Comparison]  # of only these arms


def check(path: str | os.PathLike[str], records: Records) -> list[Claim]:
    """Judge every claim in a file."""
    records = replace(
        records,
        project=cache(records.project),
        runs=cache(records.runs),
        compare=cache(records.compare),
    )
    return [_judged(comment, records) for comment in find_comments(Path(path).expanduser())]


def targets_in(path: Path) -> set[str]:
    """The `PROJECT/RUN` of each well-formed claim in a file, if it can be read."""
    targets = set()
    with suppress(LedgerError):
        for comment in find_comments(path):
            with suppress(LedgerError):
                targets.add(parse_comment(comment).target)
    return targets


def _judged(comment: Comment, records: Records) -> Claim:
    try:
        said = parse_comment(comment)
    except LedgerError as error:
        return Claim(comment.location, note=str(error))
    claimed = said.winner if said.value is None else float(said.value)
    claim = Claim(comment.location, said.target, said.metric, claimed)
    try:
        project, name = split_target(said.target, records.project)
    except LedgerError as error:
        return _unmatched(claim, error)
    runs = records.runs(project)  # an error here, such as a broken settings file, is no claim's
    try:
        if said.winner is not None:
            return _winner(claim, said, records.compare(project, name, said.metric))
        if said.arm is not None:
            return _mean(claim, said, records.compare(project, name, said.metric))
        run, value, path = find_value(runs, name, said, records.details)
    except LedgerError as error:
        return _unmatched(claim, error)
    note = "" if run.status in RANKED_STATUSES else f"The run's status is {run.status}."
    return _number(replace(claim, note=note), said, run.name, value, [(run, path)])


def _unmatched(claim: Claim, error: LedgerError) -> Claim:
    result: Result = "ambiguous" if isinstance(error, Ambiguous) else "unsupported"
    return replace(claim, result=result, note=str(error))


def _number(claim: Claim, said: Statement, holder: str, value: float, sources: Sources) -> Claim:
    claim = replace(claim, recorded=value)
    if not _agrees(value, said):
        return replace(claim, result="contradicted", note=f"{holder} records {value:.10g}.")
    return _unless_stale(claim, sources, said.as_of)


def _agrees(recorded: float, said: Statement) -> bool:
    """With no tolerance, to half a unit of the last digit written: a tie rounds either way."""
    assert said.value is not None
    tolerance = said.tolerance
    if tolerance is None:
        tolerance = Decimal(5).scaleb(last_place(said.value) - 1)
    # The last bits of a mean are noise, and must not decide a tie.
    noise = Decimal(4 * math.ulp(recorded))
    return math.isfinite(recorded) and abs(Decimal(recorded) - said.value) <= tolerance + noise


def _mean(claim: Claim, said: Statement, comparison: Comparison) -> Claim:
    row = _row(comparison, _verdict(comparison, said.condition), str(said.arm))
    if row.rank is None:
        raise LedgerError(f"{row.arm} has no value: {row.status}.")
    claim = replace(claim, note=f"The mean of {counted(row.seeds, 'seed')}.")
    return _number(claim, said, row.arm, row.value, _sources(comparison, [row]))


def _winner(claim: Claim, said: Statement, comparison: Comparison) -> Claim:
    verdict = _verdict(comparison, said.condition)
    row = _row(comparison, verdict, str(said.winner))
    claim = replace(claim, recorded=verdict.leader, note=verdict.text)
    if verdict.kind == "clear" and verdict.leader == row.arm:
        rows = [each for each in comparison.rows if each.condition == verdict.condition]
        return _unless_stale(claim, _sources(comparison, rows), said.as_of)
    # Only a tested ranking rules an arm out; one that is merely not proved leaves it open.
    is_tested = verdict.kind in ("clear", "likely", "too_close", "ahead_on_test_set")
    is_out = row.rank is not None and row.arm not in (verdict.leader, *verdict.contenders)
    if is_tested and is_out:
        return replace(claim, result="contradicted")
    note = f"The verdict is {verdict.kind}: {verdict.text}"
    return replace(claim, result="unsupported", note=note)


def _row(comparison: Comparison, verdict: Verdict, arm: str) -> Row:
    rows = {row.arm: row for row in comparison.rows if row.condition == verdict.condition}
    if arm not in rows:
        raise unknown_name("arm", arm, rows)
    return rows[arm]


def _sources(comparison: Comparison, rows: Iterable[Row]) -> Sources:
    """Each run behind the rows, with the file that holds its value of the compared metric."""
    names = {name for row in rows for name in row.runs}
    return [
        (run, run.path_of(metric))
        for run in comparison.runs
        for metric in run.metrics
        if run.name in names and metric.name == comparison.metric
    ]


def _verdict(comparison: Comparison, condition: str | None) -> Verdict:
    verdicts = {verdict.condition or "": verdict for verdict in comparison.verdicts}
    if condition is None and len(verdicts) > 1:
        raise Ambiguous(f"Each of {listing(verdicts)} has its own ranking. Add condition=NAME.")
    if condition is None:
        return comparison.verdicts[0]
    if condition not in verdicts:
        raise unknown_name("condition", condition, filter(None, verdicts))
    return verdicts[condition]


def _unless_stale(claim: Claim, sources: Sources, as_of: date | None) -> Claim:
    for run, path in sources:
        if reason := _staleness(run, path, as_of):
            return replace(claim, result="stale", note=reason)
    return replace(claim, result="supported")


def _staleness(run: Run, path: str, as_of: date | None) -> str | None:
    shown = os.path.relpath(path, run.root or None)
    try:
        changed = date.fromtimestamp(os.path.getmtime(real_path(run.root, path)))
    except OSError:
        return f"{shown} is gone."
    if as_of and changed > as_of:
        return f"{shown} changed on {changed}, after {as_of}."
    return run.stale and f"{shown}: {run.stale}"
