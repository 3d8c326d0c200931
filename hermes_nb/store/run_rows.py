"""A run as a row of `runs`, and back."""

from __future__ import annotations

import json
import math
import sqlite3
from operator import attrgetter
from typing import Any

import msgspec

from hermes_nb.masking import MASK, shown_settings
from hermes_nb.model import Metric, Run, fold_name
from hermes_nb.vocabulary.roles import split_in

# The `stale` of a run that had to be rebuilt from its row.
UNCACHED = "only its plain columns could be read from the ledger"

_FIELDS = ("name", "arm", "seed", "fold", "status", "started", "adapter", "source_path", "notes",
           "stale")  # fmt: skip
INSERT = f"""
    INSERT INTO runs (
        id, project, corpus_id, family, family_key, config_json, metrics_json, {", ".join(_FIELDS)}
    ) VALUES (?, ?, ?, ?, ?, CAST(? AS TEXT), CAST(? AS TEXT){", ?" * len(_FIELDS)})"""
_fields_of = attrgetter(*_FIELDS)

# JSON has no infinity, but SQLite and Python both read these as one. NaN becomes null.
_INFINITIES: dict[object, msgspec.Raw] = {
    math.inf: msgspec.Raw(b"9e999"),
    -math.inf: msgspec.Raw(b"-9e999"),
}
_RUN = msgspec.msgpack.Decoder(Run)
_to_json = msgspec.json.Encoder().encode


class _Entry(msgspec.Struct, omit_defaults=True, gc=False):
    """A metric in `metrics_json`, where the view `run_metrics` finds it."""

    name: str
    value: float
    step: float | None = None
    condition: str | None = None
    n: int | None = None
    stderr: float | None = None
    sd: float | None = None
    min: float | None = None
    max: float | None = None
    points: int | None = None
    basis: str = "stated"
    source: str | None = None
    split: str | None = None


def _entries(run: Run) -> list[_Entry]:
    return [
        _Entry(
            m.name, m.value, m.step, m.condition, m.n, m.stderr, m.sd, m.min, m.max, m.points,
            m.basis, m.source, m.split or split_in(m.name),
        )
        for m in run.metrics
    ]  # fmt: skip


def row_of(run: Run, run_id: int, project: str, corpus_id: int | None) -> tuple[object, ...]:
    """The values for `INSERT`."""
    family = run.family or ""
    documents = _json(shown_settings(run)), _json(_entries(run))
    return (run_id, project, corpus_id, family, fold_name(family), *documents, *_fields_of(run))


def _json(document: object) -> bytes:
    text = _to_json(document)
    return _to_json(_with_infinities(msgspec.to_builtins(document))) if b"null" in text else text


def _with_infinities(value: object) -> object:
    if isinstance(value, list):
        return [_with_infinities(item) for item in value]
    if isinstance(value, dict):
        return {key: _INFINITIES.get(item, item) for key, item in value.items()}
    return value


def run_from_record(connection: sqlite3.Connection, run_id: int, record: bytes | None) -> Run:
    try:
        return _RUN.decode(record or b"")
    except ValueError:
        return _run_from_columns(connection, run_id)


def _run_from_columns(connection: sqlite3.Connection, run_id: int) -> Run:
    """A run whose cached record is gone, or is another release's. It has its numbers still."""
    query = f"SELECT family, config_json, metrics_json, {', '.join(_FIELDS)} FROM runs WHERE id = ?"
    family, config, entries, *values = connection.execute(query, [run_id]).fetchone()
    fields = dict(zip(_FIELDS, values, strict=True))
    fields["stale"] = fields["stale"] or UNCACHED
    metrics = tuple(map(_metric, json.loads(entries)))
    settings = json.loads(config)
    masked = tuple(key for key, value in settings.items() if value == MASK)
    settings = {key: value for key, value in settings.items() if value != MASK}
    return Run(family=family, config=settings, masked=masked, metrics=metrics, **fields)


def _metric(entry: dict[str, Any]) -> Metric:
    if entry["value"] is None:
        entry["value"] = math.nan
    return Metric(**entry)
