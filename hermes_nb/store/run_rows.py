"""A run as a row of `runs`, and back."""

from __future__ import annotations

import json
import math
import sqlite3
from operator import attrgetter

import msgspec

from hermes_nb.metrics.roles import split_in
from hermes_nb.model import Config, Metric, Run, fold_name

# The `stale` of a run that had to be rebuilt from its row.
UNCACHED = "only its plain columns could be read from the ledger"

_FIELDS = ("name", "arm", "seed", "fold", "status", "started", "adapter", "source_path", "notes",
           "stale")  # fmt: skip
INSERT = f"""
    INSERT INTO runs (
        id, project, corpus_id, family, family_key, config_json, metrics_json, {", ".join(_FIELDS)}
    ) VALUES (?, ?, ?, ?, ?, CAST(? AS TEXT), CAST(? AS TEXT){", ?" * len(_FIELDS)})"""
_fields_of = attrgetter(*_FIELDS)

# A metric is the array [name, value, split], followed by these unless all have their defaults.
# The view `run_metrics` takes it apart by position.
_DETAILS = ("step", "condition", "n", "stderr", "sd", "min", "max", "points", "basis", "source")
_details_of = attrgetter(*_DETAILS)
_NO_DETAILS = _details_of(Metric("", 0.0))

# JSON has no infinity, but SQLite and Python both read these as one. NaN becomes null.
_INFINITIES: dict[object, msgspec.Raw] = {
    math.inf: msgspec.Raw(b"9e999"),
    -math.inf: msgspec.Raw(b"-9e999"),
}
_to_json = msgspec.json.Encoder().encode


def row_of(run: Run, run_id: int, project: str, corpus_id: int | None) -> tuple[object, ...]:
    """The values for `INSERT`."""
    family = run.family or ""
    documents = _config_json(run.config), _to_json([_cells(metric) for metric in run.metrics])
    return (run_id, project, corpus_id, family, fold_name(family), *documents, *_fields_of(run))


def _config_json(config: Config) -> bytes:
    if _INFINITIES.keys().isdisjoint(config.values()):
        return _to_json(config)
    return _to_json({key: _INFINITIES.get(value, value) for key, value in config.items()})


def _cells(metric: Metric) -> tuple[object, ...]:
    cells = (metric.name, metric.value, metric.split or split_in(metric.name))
    if (details := _details_of(metric)) != _NO_DETAILS:
        cells += details
    if _INFINITIES.keys().isdisjoint(cells):
        return cells
    return tuple(_INFINITIES.get(cell, cell) for cell in cells)


def run_from_columns(connection: sqlite3.Connection, run_id: int) -> Run:
    """A run whose cached record is gone, or is another release's. It has its numbers still."""
    query = f"SELECT family, config_json, metrics_json, {', '.join(_FIELDS)} FROM runs WHERE id = ?"
    family, config, metrics, *values = connection.execute(query, [run_id]).fetchone()
    fields = dict(zip(_FIELDS, values, strict=True))
    fields["stale"] = fields["stale"] or UNCACHED
    return Run(
        family=family,
        config=json.loads(config),
        metrics=tuple(
            Metric(
                name,
                math.nan if value is None else value,
                split=split,
                **dict(zip(_DETAILS, details, strict=False)),
            )
            for name, value, split, *details in json.loads(metrics)
        ),
        **fields,
    )
