"""A table from a CSV file, a sheet or a Parquet file, with what could not be used in it."""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import Any

from hermes_nb.errors import listing
from hermes_nb.formats.numbers import Measure
from hermes_nb.formats.tables import Table
from hermes_nb.readers import naming
from hermes_nb.readers.bare_numbers import with_names
from hermes_nb.readers.columns import HEADER, Rows
from hermes_nb.readers.entries import UNNAMED_SCORE, Entry, as_measure
from hermes_nb.readers.nested_tables import key_names
from hermes_nb.readers.objects import read_document, read_table
from hermes_nb.readers.wide_tables import with_header_as_labels
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import label_kind
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of

_MOST_MERGED = 4  # leading columns
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "min": 60, "h": 3600}
_BYTES = {"KB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def read_delimited(table: Table, path: str) -> tuple[list[Entry], list[str]]:
    """The entries in a table, and the faults to report."""
    if not len(table):
        has_scores = any(role_of(name) in METRIC_ROLES for name in table.columns)
        return [], table.faults or (["it has a header and no rows"] if has_scores else [])
    if not table.has_header and len(table.columns) == 1 and (metric := naming.metric_in(path)):
        return read_document(with_names(next(iter(table.columns.values())), metric)), table.faults
    columns = table.columns if table.has_header else _name_columns(table, path)
    if columns is None:
        fault = "its columns have no names, so they were not read; add a header row"
        return [], [fault] if naming.looks_like_results(path) else []
    for name, places in table.nones.items():  # `max_depth` of None was chosen, and is not missing
        for place in places if name in columns and role_of(name) == "setting" else ():
            columns[name][place] = "None"
    columns = _without_row_numbers({name: _in_one_unit(cells) for name, cells in columns.items()})
    columns = _with_merged_cells_filled(columns)
    rows = Rows.from_columns(columns).pinned(dict.fromkeys(key_names(2), "arm"))
    entries = read_table(with_header_as_labels(rows, naming.metric_in(path)))
    if len(columns) == 2 and len(entries) == 1 and not entries[0].labels:
        entries[0].lone_label = (HEADER, list(columns)[-1])
    if not any(entry.metrics or entry.undecided for entry in entries):
        has_scores = any(map(built_in_name, columns))
        return [], [*table.faults, *_words_among_scores(rows)] if has_scores else []
    return entries, [*table.faults, *_words_among_scores(rows), *_nameless_rows(rows)]


def _name_columns(table: Table, path: str) -> dict[str, list[Any]] | None:
    """Names for a headerless table that ends in its only number."""
    rows = Rows.from_columns(table.columns)
    *labels, last = table.columns
    if len(labels) == 1 and len(rows.numeric) == 2 and naming.metric_in(path):
        steps = table.columns[labels[0]]
        is_counted = steps[0] in (0, 1) and steps == [steps[0] + n for n in range(rows.size)]
        return {"step": steps, UNNAMED_SCORE: table.columns[last]} if is_counted else None
    if rows.numeric != [last] or not 1 <= len(labels) <= 2 or rows.size > 5000:
        return None
    if len(rows.groups(labels)) * 2 < rows.size:
        return None
    has_metrics = [any(built_in_name(str(c)) for c in table.columns[name]) for name in labels]
    names = key_names(len(labels))
    if has_metrics[-1]:
        names[-1] = "metric"
    elif has_metrics[0]:
        names[0] = "metric"
    elif not naming.looks_like_results(path):
        return None
    return dict(zip([*names, UNNAMED_SCORE], table.columns.values(), strict=True))


def _without_row_numbers(columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    first, cells = next(iter(columns.items()))
    is_index = first in ("column 1", "Unnamed: 0") and all(type(c) in (int, float) for c in cells)
    return {name: cells for name, cells in columns.items() if name != first or not is_index}


def _with_merged_cells_filled(columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """A name stands for the blanks below it, where the next column starts again at each name."""
    columns = dict(columns)
    pairs = list(pairwise(list(columns)[:_MOST_MERGED]))
    turned = [(name, inner) for inner, name in pairs if label_kind(name) == "conditions"]
    for name, inner in (*reversed(pairs), *turned):
        cells, inside = columns[name], columns[inner]
        if not isinstance(cells[0], str) or None not in cells or None in inside:
            continue
        starts = [place for place, cell in enumerate(cells) if cell is not None]
        blocks = [inside[start:end] for start, end in pairwise([*starts, len(cells)])]
        is_cycle = all(block[0] == inside[0] and len(set(block)) > 1 for block in blocks)
        if is_cycle and len(blocks) > 1 and role_of(inner) not in METRIC_ROLES:
            columns[name] = list(accumulate(cells, lambda above, cell: cell or above))
    return columns


def _in_one_unit(cells: list[Any]) -> list[Any]:
    """`900 ms` beside `1.2 s` becomes `1200 ms`."""
    units = {cell.unit for cell in cells if type(cell) is Measure}
    for sizes in (_SECONDS, _BYTES):
        if len(units) > 1 and units <= sizes.keys():
            unit = min(units, key=lambda name: sizes[name])
            scales = {name: sizes[name] / sizes[unit] for name in units}
            return [
                Measure(c.value * scales[c.unit], c.spread and c.spread * scales[c.unit], unit)
                if type(c) is Measure
                else c
                for c in cells
            ]
    return cells


def _words_among_scores(rows: Rows) -> list[str]:
    faults = []
    for name, cells in rows.columns.items():
        if name.lower() == UNNAMED_SCORE and rows.named("swept"):
            continue
        if role_of(name) == "score" and (name in rows.numeric or built_in_name(name)):
            texts = {cell for cell in cells if isinstance(cell, str) and not as_measure(cell)}
            if texts and (name in rows.numeric or any(map(str.isdigit, "".join(texts)))):
                found = listing(map(repr, sorted(texts)), 3)
                faults.append(
                    f"column {name} holds {found}, which is not a number and was left out"
                )
    return faults


def _nameless_rows(rows: Rows) -> list[str]:
    """A merged cell leaves blanks below it, but so does a name that was never written."""
    faults = []
    for kind in ("arms", "conditions"):
        names = [name for name in rows.named(kind) if name in rows.texts]
        if len(names) != 1 or (kind == "conditions" and names[0] != next(iter(rows.columns))):
            continue
        blank = sum(
            cell is None and any(rows.columns[score][place] is not None for score in rows.scores)
            for place, cell in enumerate(rows.columns[names[0]])
        )
        if blank:
            share = f"{blank} of {rows.size} rows"
            faults.append(f"column {names[0]} is blank in {share}; fill it in on every row")
    return faults
