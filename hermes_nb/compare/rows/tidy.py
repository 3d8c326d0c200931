"""A user's own table, wide or long, read by the same code as a CSV file in a scan."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from hermes_nb import grouping
from hermes_nb.adapters.files.columns import Rows
from hermes_nb.adapters.files.entries import as_measure
from hermes_nb.adapters.files.objects import read_table
from hermes_nb.adapters.files.runs import result_runs
from hermes_nb.compare.rows.cells import Columns, Named
from hermes_nb.errors import LedgerError, unknown_name
from hermes_nb.metrics.labels import label_kind
from hermes_nb.metrics.roles import METRIC_ROLES, role_of
from hermes_nb.metrics.words import WORDS, joined
from hermes_nb.model import Metric, Run, replace, setting_text

_TABLE = "frame"
_GIVEN_SCORE = "given_score"


def read(columns: Columns, named: Named) -> list[Run]:
    by, per = ([_column(name, columns) for name in names] for names in (named.by, named.per))
    if not by and not per:
        # A scan would make a family of each study. Here each is at least ranked apart.
        per = [n for n in columns if label_kind(n) == "families" and _varies(columns[n])][:1]
    aliases = _aliases(columns, by, per, named)
    table = _with_nans({aliases.get(name, name): cells for name, cells in columns.items()})
    rows = Rows.from_columns(table)
    if any(isinstance(cell, dict) for cells in table.values() for cell in cells):
        rows = Rows(rows.records)
    originals = {alias: name for name, alias in aliases.items() if role_of(alias) != "seed"}
    runs = [
        _restored(run, originals) for run in result_runs(f"{_TABLE}.csv", read_table(rows), None)
    ]
    if "arm" in (*by, *per):
        runs = [replace(run, arm=setting_text(run.config.get("arm"))) for run in runs]
    return grouping.group_rows(runs, by=by, per=per)


def _varies(cells: Sequence[Any]) -> bool:
    return any(cell != cells[0] for cell in cells)


def _column(wanted: str, columns: Columns) -> str:
    alike = [name for name in columns if joined(name) == joined(str(wanted))]
    if wanted in columns or len(alike) == 1:
        return wanted if wanted in columns else alike[0]
    if any(isinstance(cell, dict) for cells in columns.values() for cell in cells):
        return wanted  # it may be inside one of them
    raise unknown_name("column", str(wanted), columns)


def _aliases(columns: Columns, by: list[str], per: list[str], named: Named) -> dict[str, str]:
    """The reader goes by names, so a column that was given a role gets a name that has it."""
    aliases = {name: f"given{place}.arm" for place, name in enumerate(by)}
    aliases |= {name: f"given{place}.dataset" for place, name in enumerate(per)}
    if named.seed and role_of(seed := _column(named.seed, columns)) not in ("seed", "fold"):
        aliases[seed] = "given.seed"
    metric = named.metric
    if metric is not None and metric in columns:
        if metric in aliases:
            raise LedgerError(f"{metric!r} cannot be both the metric and a way to group the rows.")
        cells = [cell for cell in columns[metric] if cell is not None]
        if not any(isinstance(cell, bool) or as_measure(cell) for cell in cells):
            example = f", only text such as {cells[0]!r}" if cells else ""
            raise LedgerError(f"The column {metric!r} holds no numbers{example}.")
        if role_of(metric) not in METRIC_ROLES and "metric" not in map(joined, columns):
            spreads = [name for name in columns if role_of(name) == "spread" and metric in name]
            aliases |= {name: name.replace(metric, _GIVEN_SCORE, 1) for name in (metric, *spreads)}
    return aliases


def _with_nans(columns: Columns) -> Columns:
    """A gap among scores is a NaN again, except in a curve that is logged only now and then."""
    steps = next((cells for name, cells in columns.items() if role_of(name) == "step"), [])
    numbers = [step for step in steps if isinstance(step, int | float)]
    restarts = sum(after <= before for before, after in pairwise(numbers))

    def restored(name: str, cells: list[Any]) -> list[Any]:
        is_score = role_of(name) in METRIC_ROLES or joined(name) in WORDS["label"]["values"]
        if not is_score or None not in cells or not any(type(c) in (int, float) for c in cells):
            return cells
        if steps and sum(a is None and b is not None for a, b in pairwise(cells)) > restarts:
            return cells
        return [math.nan if cell is None else cell for cell in cells]

    return {name: restored(name, cells) for name, cells in columns.items()}


def _restored(run: Run, originals: Mapping[str, str]) -> Run:
    """The run under the frame's own column names, and with no file."""
    name = run.name.removeprefix(f"{_TABLE}/").replace("given.seed", "seed")
    for alias, original in originals.items():
        name = name.replace(alias, original)
    return replace(
        run,
        name=name,
        source_path="",
        config={originals.get(key, key): value for key, value in run.config.items()},
        labels=tuple((originals.get(key, key), value) for key, value in run.labels),
        metrics=tuple(_as_named(metric, originals.get(_GIVEN_SCORE)) for metric in run.metrics),
    )


def _as_named(metric: Metric, given: str | None) -> Metric:
    if metric.basis == "samples" and metric.n == 1:  # a row with a path or an id, and not an item
        metric = Metric(metric.name, metric.value)
    return replace(metric, name=metric.name.replace(_GIVEN_SCORE, given)) if given else metric
