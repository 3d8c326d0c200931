"""What one row of a table is: a scored item, a step of a curve, or else a run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from hermes_nb.adapters.files.columns import Rows, labels_from
from hermes_nb.adapters.files.entries import Entry
from hermes_nb.adapters.files.item_rows import are_items, read_items
from hermes_nb.adapters.files.reshaping import with_metrics_as_columns
from hermes_nb.adapters.files.step_rows import read_steps, with_iterations_as_repeats
from hermes_nb.adapters.files.summary_rows import summary_rows
from hermes_nb.limits import ROWS
from hermes_nb.metrics.labels import label_kind
from hermes_nb.metrics.roles import is_incidental, role_of
from hermes_nb.metrics.words import WORDS, joined

RowReader = Callable[[Mapping[str, Any]], list[Entry]]

_LONGEST_LABEL = 120
_MANY_ROWS = 200


def read_rows(rows: Rows, read_row: RowReader) -> list[Entry]:
    summaries = summary_rows(rows)
    entries = _read_by_kind(rows.without(summaries) if summaries else rows, read_row)
    reasons = {f"row {label}": "it sums up other rows" for label in summaries.values()}
    for entry in entries if reasons else ():
        entry.reasons |= reasons
    return entries


def _read_by_kind(rows: Rows, read_row: RowReader) -> list[Entry]:
    if not rows.size:
        return []
    if are_items(rows):
        return read_items(rows)
    rows = with_iterations_as_repeats(with_metrics_as_columns(rows))
    return read_steps(rows) or _read_runs(rows, read_row)


def _read_runs(rows: Rows, read_row: RowReader) -> list[Entry]:
    """One run for each row, labelled by the columns that tell the rows apart."""
    if rows.size > _MANY_ROWS and not rows.scores and not rows.named("arms"):
        return []  # a dataset
    ROWS.check(rows.size)
    names = _identity(rows)
    entries = []
    for key, places in rows.groups(names).items():
        for repeat, place in enumerate(places, 1):
            labels = labels_from(names, key)
            if len(places) > 1 or (not labels and rows.size > 1):
                labels += (("row", str(repeat)),)
            for entry in read_row(rows.records[place]):
                entry.labels = labels + entry.labels
                entries.append(entry)
    return entries if any(e.metrics or e.undecided or e.unnamed for e in entries) else []


def _identity(rows: Rows) -> list[str]:
    """Names and seeds, then only as many other columns as it takes."""
    varying = [
        name for name, cells in rows.columns.items() if rows.distinct(name) + (None in cells) > 1
    ]
    texts = [name for name in varying if _could_label(rows, name)]
    chosen = [name for name in texts if label_kind(name) in ("families", "conditions", "arms")]
    chosen += [name for name in varying if role_of(name) in ("seed", "fold")]
    count = len(rows.groups(chosen))
    for name in _candidates(rows, varying, texts):
        if count == rows.size:
            break
        if (more := len(rows.groups([*chosen, name]))) > count:
            chosen.append(name)
            count = more
    return [name for name in rows.columns if name in chosen]


def _could_label(rows: Rows, name: str) -> bool:
    return (
        name in rows.texts
        and bool(label_kind(name) or not is_incidental(name))
        and joined(name) not in WORDS["label"]["statuses"]
        and role_of(name) not in ("cost", "position")
        and all(len(str(cell)) <= _LONGEST_LABEL for cell in rows.columns[name])
    )


def _candidates(rows: Rows, varying: list[str], texts: list[str]) -> Iterator[str]:
    """Columns that could tell rows apart, the most readable first."""
    yield from texts
    others = [name for name in varying if name not in (*rows.scores, *rows.texts)]
    others = [
        name for name in others if label_kind(name) == "conditions" or not is_incidental(name)
    ]
    settings = {*rows.with_role("setting", "step", "count"), *rows.settings, *rows.truths}
    yield from (name for name in others if label_kind(name))
    yield from (name for name in others if name in settings)
    yield from filter(rows.is_level, others)
    # Last, what only names a run: its path, id or time.
    yield from (n for n in varying if n in rows.texts and role_of(n) in ("unknown", "setting"))
    yield from (n for n in rows.with_role("setting") if n in varying)
