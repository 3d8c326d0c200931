"""A run as a row of `runs`, and back."""

from __future__ import annotations

import json
import math
import sqlite3

import msgspec

from hermes_nb.metrics.roles import split_in
from hermes_nb.model import Metric, Run, fold_name

_FIELDS = ("name", "family", "arm", "seed", "fold", "status", "started", "adapter", "source_path",
           "notes", "stale")  # fmt: skip
INSERT = f"""
    INSERT INTO runs (id, project, corpus_id, family_key, {", ".join(_FIELDS)},
        config_json, metrics_json)
    VALUES (?, ?, ?, ?, {"?, " * len(_FIELDS)} CAST(? AS TEXT), CAST(? AS TEXT))"""
# What follows the name and the value, in the order in which `run_metrics` takes them apart.
_DETAILS = ("split", "step", "condition", "n", "stderr", "sd", "min", "max", "points")
_NO_DETAILS = (None,) * (len(_DETAILS) - 1)
# JSON has no infinity, but SQLite and Python both read these as one. NaN becomes null.
_INFINITIES = {math.inf: msgspec.Raw(b"9e999"), -math.inf: msgspec.Raw(b"-9e999")}
_to_json = msgspec.json.Encoder().encode

UNCACHED = "only its plain columns could be read from the ledger"


def row_of(run: Run, run_id: int, project: str, corpus_id: int | None) -> tuple[object, ...]:
    """The values for `INSERT`."""
    family = run.family or ""
    return (
        run_id, project, corpus_id, fold_name(family),
        run.name, family, run.arm, run.seed, run.fold, run.status, run.started, run.adapter,
        run.source_path, run.notes, run.stale,
        _to_json(run.config), _to_json([_cells(metric) for metric in run.metrics]),
    )  # fmt: skip


def _cells(m: Metric) -> tuple[object, ...]:
    head = (m.name, _INFINITIES.get(m.value, m.value), m.split or split_in(m.name))
    rest = (m.step, m.condition, m.n, m.stderr, m.sd, m.min, m.max, m.points)
    return head if rest == _NO_DETAILS else head + rest


def run_from_columns(connection: sqlite3.Connection, run_id: int) -> Run:
    """A run whose cached record is gone, or is another release's. It has its numbers still."""
    query = f"SELECT config_json, metrics_json, {', '.join(_FIELDS)} FROM runs WHERE id = ?"
    config, metrics, *values = connection.execute(query, [run_id]).fetchone()
    fields = dict(zip(_FIELDS, values, strict=True))
    return Run(
        config=json.loads(config),
        metrics=tuple(
            Metric(name, math.nan if value is None else value, **dict(zip(_DETAILS, more)))  # noqa: B905
            for name, value, *more in json.loads(metrics)
        ),
        **fields | {"stale": fields["stale"] or UNCACHED},
    )
