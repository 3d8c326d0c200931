"""Rows that sum up other rows. Read as runs, `mean` and `std` would be two more seeds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator

from hermes_nb.formats.rounding import agree
from hermes_nb.readers.columns import Rows, is_unnamed, number
from hermes_nb.vocabulary.labels import (
    is_dataset,
    is_model,
    label_kind,
    mostly,
    names_statistic,
    take_fold,
    take_seed,
)
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of
from hermes_nb.vocabulary.values import statistics_of
from hermes_nb.vocabulary.words import WORDS, words


def summary_rows(rows: Rows) -> dict[int, str]:
    """The place and the label of each row that is a statistic of the others.

    Among seeds, folds, steps or items the label is enough. Anywhere else `mean` may be an arm, so
    the table's form must mark the row as a summary, and its numbers must bear that out.
    """
    found: dict[int, str] = {}
    for name, cells in rows.columns.items():
        labels = {cell for cell in set(cells) if isinstance(cell, str) and names_statistic(cell)}
        others = {str(cell) for cell in set(cells) - labels - {None}} if labels else set()
        # The average over datasets is the author's own overall score, and stays a condition.
        if rows.pins.get(name) == "statistic":
            continue
        if not others or label_kind(name) == "conditions" or mostly(is_dataset, others):
            continue
        places = [place for place, cell in enumerate(cells) if cell in labels]
        if not _counts_repeats(name, others):
            places = _without_seeded_arms(rows, name, places) if len(others) > 1 else []
            if places and name not in rows.named("samples"):
                places = list(_that_add_up(rows, name, _marked(rows, name, places, others), labels))
        found |= {place: cells[place] for place in places}
    return found


def cost_rows(rows: Rows) -> dict[int, str]:
    """A `runtime` below the rows of a frame's index, on quite another scale, is not one of them."""
    if len(rows.texts) != 1 or not is_unnamed(rows.texts[0]) or rows.size < 4:
        return {}
    *names, last = map(str, rows.columns[rows.texts[0]])
    if role_of(last) != "cost" or any(role_of(name) in METRIC_ROLES for name in names):
        return {}
    columns = ([number(cell) or 0 for cell in rows.columns[name]] for name in rows.numeric)
    is_apart = all(cells[-1] > 2 * max(cells[:-1]) for cells in columns)
    return {len(names): last} if is_apart else {}


def marks_summary(label: str, siblings: Collection[str], key: str) -> bool:
    """Whether the names under one key or column show that `label` is no arm among them."""
    if _names_pooling(key):
        return False
    statistics = {label, *filter(names_statistic, siblings)}
    others = [name for name in siblings if name not in statistics]
    if not all(map(_could_be_arm, statistics)):
        return True  # `Total`, or a `mean` that has a `std` beside it
    if not {"min", "max"}.isdisjoint(words(label)):
        return False  # it always ties with one of the others, so its numbers confirm nothing
    are_numbered = len({re.sub(r"[\d.]+", "0", name) for name in others}) == 1
    stands_out = label[:1].isupper() and all(name.islower() for name in others)
    return are_numbered or stands_out or (bool(others) and all(map(is_model, others)))


def _could_be_arm(label: str) -> bool:
    return all(word in WORDS["label"]["poolings"] for word in words(label))


def _names_pooling(key: str) -> bool:
    return any(word in WORDS["label"]["pooling_keys"] for word in words(key))


def _counts_repeats(name: str, cells: set[str]) -> bool:
    """Whether a column numbers seeds, folds or steps, so that `mean` cannot be an arm."""
    if role_of(name) in ("seed", "fold", "step"):
        return True
    return all(not take_fold(take_seed(cell)[0])[0] for cell in cells)


def _without_seeded_arms(rows: Rows, name: str, places: list[int]) -> list[int]:
    """A row with an arm's name and a seed or fold of its own is a run."""
    draws = [rows.columns[n] for n in rows.columns if role_of(n) in ("seed", "fold")]
    return [
        place
        for place in places
        if not _could_be_arm(rows.columns[name][place])
        or all(number(cells[place]) is None for cells in draws)
    ]


def _marked(rows: Rows, name: str, places: list[int], others: set[str]) -> set[int]:
    """The rows that their label sets apart, or a blank where every other row says what it is."""
    cells = rows.columns[name]
    labels = {cells[place] for place in places}
    marked = {label for label in labels if marks_summary(label, others | labels, name)}
    ordinary = [place for place, cell in enumerate(cells) if str(cell) in others]
    filled = [
        column
        for key, column in rows.columns.items()
        if role_of(key) in ("seed", "fold") or label_kind(key) == "conditions"
        if not _names_pooling(name) and all(column[place] is not None for place in ordinary)
    ]
    return {p for p in places if cells[p] in marked or any(cells[p] is None for cells in filled)}


def _that_add_up(rows: Rows, name: str, places: set[int], labels: set[str]) -> Iterator[int]:
    cells = rows.columns[name]
    within = [column for column in rows.run_columns() if column != name]
    for group in (*rows.groups(within).values(), range(rows.size)) if places else ():
        members = [place for place in group if cells[place] not in labels]
        times = Counter(cells[place] for place in group)  # a group has one summary of each kind
        candidates = [place for place in group if place in places and times[cells[place]] == 1]
        expected = {
            (label, score): statistics_of(label, (number(rows.columns[score][m]) for m in members))
            for label in {cells[place] for place in candidates}
            for score in rows.scores
        }
        for place in candidates:
            matches = [
                any(agree(stated, value) for value in expected[cells[place], score])
                for score in rows.scores
                if (stated := number(rows.columns[score][place])) is not None
            ]
            if matches and all(matches):
                yield place
