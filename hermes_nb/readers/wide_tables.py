"""Tables with a column for each method or dataset, and none for a metric."""

from __future__ import annotations

import re
from statistics import median

from hermes_nb.readers.arms_in_names import arm_and_metric
from hermes_nb.readers.columns import HEADER, Rows, is_unnamed, number
from hermes_nb.readers.entries import UNNAMED_SCORE, Labels
from hermes_nb.readers.keys import could_be_arms, labels_of
from hermes_nb.vocabulary.labels import is_dataset, is_method, mostly, names_statistic
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import WORDS, words

_MANY_METHODS = 5


def with_one_score_a_row(rows: Rows) -> Rows:
    if apart := _methods_apart(rows):
        return apart
    free = rows.with_role("unknown")
    if len(free) < 2 or rows.with_role("score") or rows.named("sample_evidence"):
        return rows
    if mostly(is_dataset, free) and not mostly(is_method, free):
        return _melted(rows, free)
    # Among many methods, a method's name that holds a word for a cost is still a method.
    free += [
        name for name in rows.with_role("cost") if is_method(name) and len(free) > _MANY_METHODS
    ]
    free = [name for name in free if not names_statistic(name)]
    rivals = [name for name in free if WORDS["label"]["gaps"].keys().isdisjoint(words(name))]
    # A column of gaps is on a scale of its own, unlike a method that is called `gain`.
    if (
        rivals != free
        and _are_scores_by_dataset(rows, rivals)
        and not _are_of_one_scale(rows, free)
    ):
        free = rivals
    are_methods = mostly(is_method, free) or _are_scores_by_dataset(rows, free)
    methods = free if are_methods else _leaderboard_columns(rows, free)
    return _melted(rows, methods + _named_like_settings(rows, methods)) if methods else rows


def _named_like_settings(rows: Rows, methods: list[str]) -> list[str]:
    """`ours_lambda_0` is a method too, where it holds fractions on the scale of the others."""
    return [
        name
        for name in rows.with_role("setting")
        if name not in rows.pins
        and name not in rows.settings
        and not all(float(value).is_integer() for value in _values(rows, name))
        and _are_of_one_scale(rows, [*methods, name])
    ]


def _methods_apart(rows: Rows) -> Rows | None:
    """`bert_acc` beside `lstm_acc`, on a row for each dataset or seed, is a row for each method."""
    if rows.named("arms") or not (rows.named("conditions") or rows.with_role("seed", "fold")):
        return None
    cuts = {name: cut for name in rows.scores if (cut := arm_and_metric(name))}
    methods = dict.fromkeys(method for method, _ in cuts.values())
    is_shared = len({metric for _, metric in cuts.values()}) < len(cuts)
    if len(cuts) < len(rows.scores) or not is_shared or not all(map(is_method, methods)):
        return None
    return Rows(
        [
            {name: cell for name, cell in record.items() if name not in cuts}
            | {HEADER: method, **scores}
            for method in methods
            for record in rows.records
            if (
                scores := {
                    m: record[n] for n, (a, m) in cuts.items() if a == method and n in record
                }
            )
        ]
    ).pinned({**rows.pins, HEADER: "arm"})


def with_header_as_labels(rows: Rows, metric: str | None) -> Rows:
    """In `val_acc.csv`, the columns beside `method`, `dataset` or `seed` all hold that score."""
    if levels := _levels_in_header(rows):
        return _by_levels(rows, levels)
    free = rows.with_role("unknown") if metric else []
    if not metric or len(free) < 2 or rows.scores:
        return rows
    if rows.named("arms"):
        return _melted(rows, free) if _are_of_one_scale(rows, free) else rows
    if rows.named("conditions") and not mostly(is_dataset, free):
        return _melted(rows, free)
    is_counted = bool(rows.with_role("step", "seed", "fold"))
    named = [name for name in free if name not in WORDS["label"]["poolings"]]
    is_plain = 2 * len(named) > len(free) and not rows.with_role("spread")
    return (
        _melted(rows, free)
        if is_counted and could_be_arms(named if is_plain else free, [metric])
        else rows
    )


def _levels_in_header(rows: Rows) -> dict[str, tuple[Labels, str]]:
    """By column of two header rows, its labels and what it holds: `task=a|agent=b`, `mnist.std`."""
    keyed = [name for name in rows.columns if re.fullmatch(r"[^=|]+=[^|]+\|[^=|]+=.+", name)]
    if len(keyed) > 1:
        return {name: (labels_of(name, ""), UNNAMED_SCORE) for name in keyed}
    cuts = {name: name.rpartition(".") for name in rows.numeric}
    cuts = {name: cut for name, cut in cuts.items() if cut[0] and names_statistic(cut[2])}
    groups = {group for group, _, _ in cuts.values()}
    if len(groups) < 2 or not (all(map(is_dataset, groups)) or all(map(is_method, groups))):
        return {}
    if any(role_of(group) != "unknown" for group in groups):
        return {}
    return {
        name: (((HEADER, group),), UNNAMED_SCORE if kind == "mean" else f"{UNNAMED_SCORE}_{kind}")
        for name, (group, _, kind) in cuts.items()
    }


def _by_levels(rows: Rows, levels: dict[str, tuple[Labels, str]]) -> Rows:
    records: list[dict[str, object]] = []
    for record in rows.records:
        rest = {name: cell for name, cell in record.items() if name not in levels}
        cells: dict[Labels, dict[str, object]] = {}
        for name, (labels, holds) in levels.items():
            if name in record:
                cells.setdefault(labels, rest | dict(labels))[holds] = record[name]
        records += cells.values()
    keys = {key for labels, _ in levels.values() for key, _ in labels}
    return Rows(records).pinned({**rows.pins, **dict.fromkeys(keys - {"metric"}, "arm")})


def _are_scores_by_dataset(rows: Rows, free: list[str]) -> bool:
    """Beside a row for each dataset, measured columns of one scale can only be the rivals."""
    has_index = any(map(is_unnamed, rows.texts)) and any(map(is_method, free))
    if any(names_statistic(word) for name in free for word in words(name)):
        return False  # a statistic in a name marks another score, and no rival
    if len(free) < 2 or not (rows.named("conditions") or has_index) or rows.named("arms"):
        return False
    return _are_of_one_scale(rows, free)


def _are_of_one_scale(rows: Rows, free: list[str]) -> bool:
    middles = [median(_values(rows, name) or [0]) for name in free]
    return 0 < max(middles) <= 2 * min(middles) and not any(map(rows.is_round, free))


def _leaderboard_columns(rows: Rows, free: list[str]) -> list[str]:
    """Beside a few well-known methods, the columns of their scale are methods too."""
    known = [name for name in free if is_method(name)]
    names_rows = any(rows.distinct(name) == rows.size for name in rows.texts)
    if len(known) < 2 or len(free) < _MANY_METHODS or not names_rows or rows.named("arms"):
        return []
    scale = [value for name in known for value in _values(rows, name)]
    low, high = min(scale, default=0), max(scale, default=0)
    measured = {name: _values(rows, name) for name in free if not rows.is_round(name)}
    return [name for name, values in measured.items() if values and low <= median(values) <= high]


def _values(rows: Rows, name: str) -> list[float]:
    return [
        value for value in map(number, rows.columns[name]) if value is not None and value == value
    ]


def _melted(rows: Rows, columns: list[str]) -> Rows:
    kept = [name for name in rows.columns if name not in columns]
    return Rows(
        [
            {name: record.get(name) for name in kept}
            | {HEADER: column, UNNAMED_SCORE: record[column]}
            for column in columns
            for record in rows.records
            if record.get(column) is not None
        ]
    ).pinned({**rows.pins, HEADER: "arm"})
