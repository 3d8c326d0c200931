"""Keeping the last good runs of a unit that cannot be read in full now."""

from __future__ import annotations

import os
from collections.abc import Iterable

from hermes_nb.model import Reading, Run, replace


def accident(reading: Reading, paths: Iterable[str]) -> str | None:
    """Why a reading may hold less than the files at those absolute paths are meant to."""
    if problem := _first_problem(reading):
        return problem
    if not _has_scores(reading) and any(map(_is_empty, paths)):
        return "the file is empty"
    return None


def after_accident(now: Reading, last: Reading, reason: str) -> Reading:
    if _has_scores(now) and _first_problem(last):
        # Its fault is an old one, so a run that has only now gone was deleted.
        names = {run.name for run in now.runs}
        last = Reading([run for run in last.runs if run.stale or run.name in names])
    return with_last_runs(now, last, reason)


def with_last_runs(now: Reading, last: Reading, reason: str) -> Reading:
    """`now`, with the last good version of each run that it has lost or emptied."""
    scored = {run.name: bool(run.metrics) for run in now.runs}
    kept = {
        run.name: replace(run, stale=reason)
        for run in last.runs
        if run.name not in scored or (run.metrics and not scored[run.name])
    }
    # A table cut down to its first row calls that run by another name.
    old_names, kept_numbers = {run.name for run in last.runs}, set(map(_numbers, kept.values()))
    fresh = [
        run
        for run in now.runs
        if run.name not in kept and (run.name in old_names or _numbers(run) not in kept_numbers)
    ]
    return Reading([*fresh, *kept.values()], now.remarks)


def _numbers(run: Run) -> tuple[float, ...]:
    return tuple(metric.value for metric in run.metrics)


def _has_scores(reading: Reading) -> bool:
    return any(run.metrics for run in reading.runs)


def _first_problem(reading: Reading) -> str | None:
    return next((remark.reason for remark in reading.remarks if remark.is_problem), None)


def _is_empty(path: str) -> bool:
    try:
        return os.path.getsize(path) == 0
    except OSError:
        return False
