"""Rows that sum up other rows. Read as runs, `mean` and `std` would be two more seeds."""

from __future__ import annotations

from collections.abc import Iterator

from hermes_nb.adapters.files.columns import Rows, number
from hermes_nb.metrics.labels import (
    is_dataset,
    label_kind,
    mostly,
    names_statistic,
    take_fold,
    take_seed,
)
from hermes_nb.metrics.roles import role_of
from hermes_nb.metrics.values import is_statistic

_MANY_RUNS = 2000  # more rows than this with a statistic's name are arms


def summary_rows(rows: Rows) -> dict[int, str]:
    """The place and the label of each row that is a statistic of the others."""
    found: dict[int, str] = {}
    for name, cells in rows.columns.items():
        labels = {cell for cell in set(cells) if isinstance(cell, str) and names_statistic(cell)}
        others = {str(cell) for cell in set(cells) - labels - {None}} if labels else ()
        # The average over datasets is the author's own overall score, and stays a condition.
        if len(others) < 2 or label_kind(name) == "conditions" or mostly(is_dataset, others):
            continue
        places = [place for place, cell in enumerate(cells) if cell in labels]
        if not _counts_repeats(rows, name, set(others)):
            places = list(_that_add_up(rows, name, places)) if len(places) < _MANY_RUNS else []
        found |= {place: cells[place] for place in places}
    return found


def _counts_repeats(rows: Rows, name: str, cells: set[str]) -> bool:
    """Whether a column numbers seeds, folds, steps or items, so that `mean` cannot be an arm."""
    if role_of(name) in ("seed", "fold", "step") or name in rows.named("samples"):
        return True
    return all(not take_fold(take_seed(cell)[0])[0] for cell in cells)


def _that_add_up(rows: Rows, name: str, places: list[int]) -> Iterator[int]:
    """`mean` pooling is an arm. A row is a summary only if its numbers say so."""
    apart = set(places)
    within = [column for column in rows.run_columns() if column != name]
    for group in (*rows.groups(within).values(), range(rows.size)):
        members = [place for place in group if place not in apart]
        for place in apart.intersection(group):
            matches = [
                is_statistic(stated, [number(rows.columns[score][member]) for member in members])
                for score in rows.scores
                if (stated := number(rows.columns[score][place])) is not None
            ]
            if matches and all(matches):
                yield place
