"""Whether the runs bear a claim out."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

from hermes_nb.claims.matching import Ambiguous, find_value, split_target
from hermes_nb.claims.reading import Comment, Statement, find_comments, parse_comment
from hermes_nb.compare.report import Comparison, Verdict
from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.model import RANKED_STATUSES, Run

Result: TypeAlias = Literal[
    "supported", "contradicted", "unsupported", "ambiguous", "stale", "malformed"
]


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


def check(
    path: str | os.PathLike[str],
    load_runs: Callable[[str], Sequence[Run]],
    compare: Callable[[str, str, str], Comparison],
    details: Callable[[Sequence[Run]], Sequence[Run]] = list,
) -> list[Claim]:
    """Judge every claim in a file.

    `load_runs(project)` raises `LedgerError` for an unknown project. `details` attaches the
    runs' curves, for a claim about a step before the last.
    """
    judge = _Judge(cache(load_runs), cache(compare), details)
    return [judge.claim(comment) for comment in find_comments(Path(path).expanduser())]


@dataclass(frozen=True)
class _Judge:
    load_runs: Callable[[str], Sequence[Run]]
    compare: Callable[[str, str, str], Comparison]
    details: Callable[[Sequence[Run]], Sequence[Run]]

    def claim(self, comment: Comment) -> Claim:
        try:
            said = parse_comment(comment)
        except LedgerError as error:
            return Claim(comment.location, note=str(error))
        claimed = said.winner if said.value is None else float(said.value)
        claim = Claim(comment.location, said.target, said.metric, claimed)
        try:
            project, name = split_target(said.target, self.load_runs)
            if said.value is None:
                return _ranking(claim, said, self.compare(project, name, said.metric))
            run, value, path = find_value(self.load_runs(project), name, said, self.details)
        except LedgerError as error:
            result: Result = "ambiguous" if isinstance(error, Ambiguous) else "unsupported"
            return replace(claim, result=result, note=str(error))
        claim = replace(claim, recorded=value)
        if not _agrees(value, said.value, said.tolerance):
            return replace(claim, result="contradicted", note=f"{run.name} records {value:.10g}.")
        note = "" if run.status in RANKED_STATUSES else f"The run's status is {run.status}."
        return _unless_stale(replace(claim, note=note), [(run, path)], said.as_of)


def _agrees(recorded: float, claimed: Decimal, tolerance: Decimal | None) -> bool:
    """With no tolerance, to half a unit of the last digit written: a tie rounds either way."""
    if tolerance is None:
        tolerance = Decimal(5).scaleb(int(claimed.as_tuple().exponent) - 1)
    return math.isfinite(recorded) and abs(Decimal(str(recorded)) - claimed) <= tolerance


def _ranking(claim: Claim, said: Statement, comparison: Comparison) -> Claim:
    verdict = _verdict(comparison, said.condition)
    rows = {row.arm: row for row in comparison.rows if row.condition == verdict.condition}
    if said.winner not in rows:
        raise unknown_name("arm", str(said.winner), rows)
    claim = replace(claim, recorded=verdict.leader, note=verdict.text)
    if verdict.kind == "clear" and verdict.leader == said.winner:
        names = {name for row in rows.values() for name in row.runs}
        sources = [(run, run.path_of()) for run in comparison.runs if run.name in names]
        return _unless_stale(claim, sources, said.as_of)
    # Only a tested ranking rules an arm out; one that is merely not proved leaves it open.
    is_tested = verdict.kind in ("clear", "likely", "too_close", "ahead_on_test_set")
    is_out = rows[said.winner].rank and said.winner not in (verdict.leader, *verdict.contenders)
    if is_tested and is_out:
        return replace(claim, result="contradicted")
    note = f"The verdict is {verdict.kind}: {verdict.text}"
    return replace(claim, result="unsupported", note=note)


def _verdict(comparison: Comparison, condition: str | None) -> Verdict:
    verdicts = {verdict.condition or "": verdict for verdict in comparison.verdicts}
    if condition is None and len(verdicts) > 1:
        raise Ambiguous(f"Each of {listing(verdicts)} has its own ranking. Add condition=NAME.")
    if condition is None:
        return comparison.verdicts[0]
    if condition not in verdicts:
        raise unknown_name("condition", condition, filter(None, verdicts))
    return verdicts[condition]


def _unless_stale(claim: Claim, sources: Iterable[tuple[Run, str]], as_of: date | None) -> Claim:
    for run, path in sources:
        if reason := _staleness(run, path, as_of):
            return replace(claim, result="stale", note=reason)
    return replace(claim, result="supported")


def _staleness(run: Run, path: str, as_of: date | None) -> str | None:
    shown = os.path.relpath(path, run.root or None)
    try:
        changed = date.fromtimestamp(os.path.getmtime(path))
    except OSError:
        return f"{shown} is gone."
    if as_of and changed > as_of:
        return f"{shown} changed on {changed}, after {as_of}."
    return run.stale and f"{shown}: {run.stale}"
