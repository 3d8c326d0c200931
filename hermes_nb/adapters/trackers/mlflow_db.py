"""MLflow's SQLite store, `mlflow.db`."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator
from posixpath import dirname
from sqlite3 import Connection

from hermes_nb.adapters.base import Adapter, Tree, Unit, join
from hermes_nb.adapters.trackers.claiming import databases
from hermes_nb.adapters.trackers.mlflow_runs import CONTEXT, FINAL, TAGS, Stored, as_reading
from hermes_nb.formats.sqlite import columns, read_database
from hermes_nb.limits import ROWS
from hermes_nb.model import Curve, Metric, Reading, replace

_RUNS = """
    SELECT run_uuid, experiments.name, runs.name, status, start_time
    FROM runs JOIN experiments USING (experiment_id)
    WHERE runs.lifecycle_stage IS NOT 'deleted' AND experiments.lifecycle_stage IS NOT 'deleted'
    ORDER BY start_time, run_uuid"""
# NaN is stored as 0.0 beside a flag.
_EXTREMES = """
    SELECT run_uuid, key,
        min(value) FILTER (WHERE NOT is_nan), max(value) FILTER (WHERE NOT is_nan), count(*)
    FROM metrics GROUP BY run_uuid, key"""
_LATEST = "SELECT run_uuid, key, value, is_nan, step FROM latest_metrics"
_POINTS = """
    SELECT key, step, value, is_nan FROM metrics WHERE run_uuid = ?
    ORDER BY step, timestamp, value"""
_DATASETS = """
    SELECT destination_id, datasets.name, digest, coalesce(input_tags.value, '')
    FROM inputs JOIN datasets ON source_id = dataset_uuid
    LEFT JOIN input_tags ON input_tags.input_uuid = inputs.input_uuid AND input_tags.name = ?
    WHERE source_type = 'DATASET' AND destination_type = 'RUN'"""


def claim(tree: Tree) -> Iterator[Unit]:
    for unit in databases(tree, "mlflow"):
        stores = (join(dirname(unit.key), name) for name in ("mlruns", "mlartifacts"))
        artifacts = [file for store in stores for file in tree.under(store)]
        yield replace(unit, covers=(*unit.covers, *artifacts))


def read(unit: Unit, detailed: Container[str]) -> Reading:
    return read_database(unit.path(unit.key), lambda db: _read_runs(db, unit.key, detailed))


def _read_runs(db: Connection, path: str, detailed: Container[str]) -> Reading:
    runs = {row[0]: Stored(row[0], path, path, *row[1:]) for row in db.execute(_RUNS)}
    ROWS.check(len(runs))
    for run_id, key, value in db.execute("SELECT run_uuid, key, value FROM params"):
        if run_id in runs:
            runs[run_id].params[key] = value
    tags = f"SELECT run_uuid, key, value FROM tags WHERE key IN ({','.join('?' * len(TAGS))})"
    for run_id, key, value in db.execute(tags, TAGS):
        if run_id in runs:
            runs[run_id].tags[key] = value
    if columns(db, "datasets"):
        for run_id, name, digest, context in db.execute(_DATASETS, (CONTEXT,)):
            if run_id in runs:
                runs[run_id].datasets.append((name, digest, context))
    _add_metrics(db, runs)
    for run in runs.values():
        if run.name in detailed:
            curves = _curves(db, run.id)
            run.metrics = [replace(m, curve=curves.get(m.name)) for m in run.metrics]
    return as_reading(list(runs.values()))


def _add_metrics(db: Connection, runs: dict[str, Stored]) -> None:
    extremes = {row[:2]: row[2:] for row in db.execute(_EXTREMES)}
    for run_id, key, value, is_nan, step in db.execute(_LATEST):
        if run_id in runs:
            low, high, points = extremes.get((run_id, key), (None, None, None))
            final = math.nan if is_nan else value
            metric = Metric(key, final, step, min=low, max=high, points=points, basis="curve")
            runs[run_id].metrics.append(metric)


def _curves(db: Connection, run_id: str) -> dict[str, Curve]:
    points: dict[str, list[tuple[int, float]]] = {}
    for key, step, value, is_nan in db.execute(_POINTS, (run_id,)):
        points.setdefault(key, []).append((step, math.nan if is_nan else value))
    return {key: Curve(*zip(*pairs, strict=True)) for key, pairs in points.items()}


ADAPTER = Adapter("mlflow", 1, FINAL, claim, read)
