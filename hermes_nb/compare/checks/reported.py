"""The check on numbers that come from a write-up or a notebook, and not from a run's own files."""

from __future__ import annotations

from collections.abc import Iterator

from hermes_nb.compare.contest import Contest
from hermes_nb.compare.report import Caveat
from hermes_nb.errors import listing


def reported_numbers(contest: Contest) -> Iterator[Caveat]:
    runs = [run for arm in contest.ranked for run in arm.runs if run.is_reported]
    places = listing(dict.fromkeys(f"{run.source_path} ({run.place})" for run in runs), 3)
    if any(not run.is_printed for run in runs):
        message = (
            f"These are reported numbers, from {places}. The runs behind them were not seen, and "
            "they may be rounded or out of date."
        )
        doubt = "The numbers are only reported."
        yield Caveat("reported_numbers", "warning", (), message, doubt, changes_numbers=True)
    elif runs:
        message = f"These numbers were printed in {places}. Running a cell again replaces them."
        yield Caveat("reported_numbers", "note", (), message)
