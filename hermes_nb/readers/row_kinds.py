"""What one row of a table is: a scored item, a step of a curve, or else a run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from hermes_nb.limits import ROWS
from hermes_nb.readers.columns import Rows, labels_from, number
from hermes_nb.readers.entries import Entry
from hermes_nb.readers.item_rows import are_items, read_items
from hermes_nb.readers.pivoting import with_metrics_as_columns
from hermes_nb.readers.row_identity import identifying_columns
from hermes_nb.readers.step_rows import (
    read_steps,
    with_iterations_as_repeats,
    with_steps_as_numbers,
)
from hermes_nb.readers.summary_rows import cost_rows, summary_rows
from hermes_nb.readers.wide_tables import with_one_score_a_row
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import label_kind, names_method
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of
from hermes_nb.vocabulary.words import WORDS, joined, words

RowReader = Callable[[Mapping[str, Any]], list[Entry]]

_MANY_ROWS = 200
_FEW_THRESHOLDS = 20  # as many as a person would compare
_CURVE_COLUMNS = {"fpr", "tpr", "precision", "recall", "threshold", "thresholds"}


def read_rows(rows: Rows, read_row: RowReader) -> list[Entry]:
    summaries, costs = summary_rows(rows), cost_rows(rows)
    apart = summaries | costs
    entries = _read_by_kind(rows.without(apart) if apart else rows, read_row)
    reasons = {f"row {label}": "it sums up other rows" for label in summaries.values()}
    reasons |= {f"row {label}": "it is what the other rows cost" for label in costs.values()}
    for entry in entries if reasons else ():
        entry.reasons |= reasons
    return entries


def _read_by_kind(rows: Rows, read_row: RowReader) -> list[Entry]:
    if not rows.size:
        return []
    rows = with_steps_as_numbers(rows)
    has_items = are_items(rows)
    reshaped = with_one_score_a_row(rows if has_items else with_metrics_as_columns(rows))
    if reshaped is not rows:
        rows, has_items = reshaped, are_items(reshaped)
    if has_items:
        return read_items(rows)
    if _is_diagnostic(rows):
        return []
    rows = with_iterations_as_repeats(rows)
    return read_steps(rows) or _read_runs(rows, read_row)


def _read_runs(rows: Rows, read_row: RowReader) -> list[Entry]:
    """One run for each row, labelled by the columns that tell the rows apart."""
    if _is_data(rows):
        return []
    ROWS.check(rows.size)
    names = identifying_columns(rows)
    swept = {name for name in names if role_of(name) in METRIC_ROLES or name in rows.pins}
    outcomes = [n for n in _outcome_columns(rows, names) if n not in names]
    entries = []
    for key, places in rows.groups(names).items():
        for repeat, place in enumerate(places, 1):
            labels = labels_from(names, key)
            if len(places) > 1 or (not labels and rows.size > 1):
                labels += (("row", str(repeat)),)
            record = {name: cell for name, cell in rows.records[place].items() if name not in swept}
            for entry in read_row(record):
                entry.labels = labels + entry.labels
                for name in rows.having("metric"):
                    if (
                        name not in names
                        and (found := number(rows.columns[name][place])) is not None
                    ):
                        entry.add_given_score(name, found)
                entry.count_as_results(outcomes, "it differs by row, and makes no arm")
                entries.append(entry)
    return entries if any(e.metrics or e.undecided or e.unnamed for e in entries) else []


def _outcome_columns(rows: Rows, names: list[str]) -> list[str]:
    """Columns whose names say nothing, round as they may be, where the rows are told apart."""
    if not rows.scores and len(names) == 1 and names_method(names[0]):
        return [
            name
            for name in rows.with_role("unknown")
            if rows.distinct(name) > 1 and not _hints_at_setting(name)
        ]
    if not rows.scores:
        return []
    return [
        name
        for name in rows.with_role("unknown")
        if name not in rows.settings
        and not _hints_at_setting(name)
        and 2 * rows.distinct(name) > rows.size > 1
        and any(isinstance(cell, float) and not cell.is_integer() for cell in rows.columns[name])
    ]


def _hints_at_setting(name: str) -> bool:
    """`data_fraction` was chosen, wherever its column stands."""
    return any(word in WORDS["role"]["settings"] or label_kind(word) for word in words(name))


def _is_data(rows: Rows) -> bool:
    """Many rows that name no arm and no well-known metric: with no score at all, or by date."""
    if rows.size <= _MANY_ROWS or rows.have_error_bars or any(map(built_in_name, rows.scores)):
        return False
    if any(name in rows.texts for name in rows.named("arms")):
        return False
    return not rows.with_role("score") or bool(rows.named("starts"))


def _is_diagnostic(rows: Rows) -> bool:
    """The points of a ROC or precision-recall curve, tests of significance, or feature weights."""
    names = {joined(name) for name in rows.columns}
    if len(names) > 1 and names <= _CURVE_COLUMNS and rows.size > _FEW_THRESHOLDS:
        return True
    if any(name.endswith(tuple(WORDS["label"]["p_values"])) for name in names):
        stated = {built_in_name(name) for name in rows.with_role("score")} - {None, "loss"}
        return not stated and not rows.named("arms")
    return "feature" in names and not rows.with_role("score")
