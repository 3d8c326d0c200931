"""A user's own table, wide or long, read by the same code as a CSV file in a scan."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from hermes_nb import layout
from hermes_nb.dataframes.plain_columns import Columns, Named
from hermes_nb.errors import LedgerError
from hermes_nb.model import Metric, Pins, Roles, Run, replace
from hermes_nb.readers.columns import Rows
from hermes_nb.readers.entries import as_measure
from hermes_nb.readers.objects import read_table
from hermes_nb.readers.runs import result_runs
from hermes_nb.vocabulary.labels import label_kind
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of
from hermes_nb.vocabulary.words import WORDS, joined

_TABLE = "frame"


def read(columns: Columns, named: Named) -> list[Run]:
    roles = {_column(name, columns): role for name, role in named.pins.roles.items()}
    pins = Pins(roles, tuple(_column(name, columns) for name in named.pins.by))
    studies = [n for n in columns if label_kind(n) == "families" and _varies(columns[n])]
    if studies and not {"arm", "condition"} & {*roles.values()}:
        # A scan would make a family of each study. Here each is at least ranked apart.
        pins = layout.over(Pins({studies[0]: "condition"}), pins)
    ranked = _ranked_column(columns, named.metric, roles)
    rows = Rows.from_columns(_with_nans(columns, ranked))
    if any(isinstance(cell, dict) for cells in columns.values() for cell in cells):
        rows = Rows(rows.records)
    entries = read_table(rows.pinned(ranked | pins.roles))
    runs = [_without_file(run) for run in result_runs(f"{_TABLE}.csv", entries, None)]
    return layout.group_rows(runs, layout.over(Pins(ranked), pins)) if runs else []


def _varies(cells: Sequence[Any]) -> bool:
    return any(cell != cells[0] for cell in cells)


def _column(wanted: str, columns: Columns) -> str:
    """A name that is no column's may still be an axis: a part of a name, or a nested key."""
    alike = [name for name in columns if joined(name) == joined(wanted)]
    return alike[0] if len(alike) == 1 and wanted not in columns else wanted


def _ranked_column(columns: Columns, metric: str | None, roles: Roles) -> Roles:
    """The pin that follows from asking to rank by a column."""
    if metric is None or metric not in columns:
        return {}
    if roles.get(metric, "metric") != "metric":
        raise LedgerError(f"{metric!r} cannot be both the metric and a way to group the rows.")
    cells = [cell for cell in columns[metric] if cell is not None]
    if not any(isinstance(cell, bool) or as_measure(cell) for cell in cells):
        example = f", only text such as {cells[0]!r}" if cells else ""
        raise LedgerError(f"The column {metric!r} holds no numbers{example}.")
    is_plain = role_of(metric) in METRIC_ROLES or "metric" in map(joined, columns)
    return {} if is_plain else {metric: "metric"}


def _with_nans(columns: Columns, ranked: Roles) -> Columns:
    """A gap among scores is a NaN again, except in a curve that is logged only now and then."""
    steps = next((cells for name, cells in columns.items() if role_of(name) == "step"), [])
    numbers = [step for step in steps if isinstance(step, int | float)]
    restarts = sum(after <= before for before, after in pairwise(numbers))

    def restored(name: str, cells: list[Any]) -> list[Any]:
        is_score = role_of(name) in METRIC_ROLES or joined(name) in WORDS["label"]["values"]
        if (
            not (is_score or name in ranked)
            or None not in cells
            or not any(type(c) in (int, float) for c in cells)
        ):
            return cells
        if steps and sum(a is None and b is not None for a, b in pairwise(cells)) > restarts:
            return cells
        return [math.nan if cell is None else cell for cell in cells]

    return {name: restored(name, cells) for name, cells in columns.items()}


def _without_file(run: Run) -> Run:
    # A row with a path or an id is no item.
    metrics = [
        Metric(m.name, m.value) if m.basis == "samples" and m.n == 1 else m for m in run.metrics
    ]
    name = run.name.removeprefix(f"{_TABLE}/")
    return replace(run, name=name, source_path="", metrics=tuple(metrics))
