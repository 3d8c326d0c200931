"""MLflow's SQLite store, `mlflow.db`."""

from __future__ import annotations

import math
import sys
from collections.abc import Container, Iterator
from posixpath import dirname
from sqlite3 import Connection

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.sqlite import columns, read_database
from hermes_nb.limits import ROWS
from hermes_nb.model import Metric, Reading, replace
from hermes_nb.trackers.claiming import databases
from hermes_nb.trackers.mlflow_models import Model, Point, each_once, metric_of
from hermes_nb.trackers.mlflow_runs import CONTEXT, FINAL, TAGS, Stored, as_reading

_RUNS = """
    SELECT run_uuid, {experiment}, runs.name, status, start_time, end_time
    FROM runs JOIN experiments USING (experiment_id)
    WHERE runs.lifecycle_stage IS NOT 'deleted' AND experiments.lifecycle_stage IS NOT 'deleted'
    ORDER BY start_time, run_uuid"""
_IN_WORKSPACE = "iif(workspace = 'default', '', workspace || '/') || experiments.name"
_MODELS = "SELECT model_id, name, source_run_id, lifecycle_stage = 'deleted' FROM logged_models"
_MODEL_PARAMS = "SELECT model_id, param_key, param_value FROM logged_model_params"
_MODEL_POINTS = """
    SELECT run_id, metric_step, metric_timestamp_ms, metric_value, metric_name,
        dataset_name, dataset_digest, model_id
    FROM logged_model_metrics"""
# NaN is stored as 0.0 beside a flag, and an infinity as the largest number.
_EXTREMES = """
    SELECT run_uuid, key,
        min(value) FILTER (WHERE NOT is_nan), max(value) FILTER (WHERE NOT is_nan),
        count(*), count(DISTINCT step)
    FROM metrics GROUP BY run_uuid, key"""
_LATEST = "SELECT run_uuid, key, value, is_nan, step FROM latest_metrics"
_POINTS = """
    SELECT step, timestamp, value, is_nan, key FROM metrics WHERE run_uuid = ?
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
    experiment = _IN_WORKSPACE if "workspace" in columns(db, "experiments") else "experiments.name"
    runs = {
        run_id: Stored(run_id, path, path, name, title, status, start, end_ms=end)
        for run_id, name, title, status, start, end in db.execute(
            _RUNS.format(experiment=experiment)
        )
    }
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
    repeating = _add_metrics(db, runs)
    models = _add_models(db, runs) if columns(db, "logged_model_metrics") else {}
    for run in runs.values():
        # What a resume replaced, and which checkpoint the Trainer kept, show only in the curves.
        is_restored = run.params.get("load_best_model_at_end") == "True"
        if run.name in detailed or run.id in repeating or is_restored:
            run.metrics = _with_curves(db, run.id)
    return as_reading(list(runs.values()), models)


def _add_models(db: Connection, runs: dict[str, Stored]) -> dict[str, Model]:
    models = {model_id: Model(*about) for model_id, *about in db.execute(_MODELS)}
    for model_id, key, value in db.execute(_MODEL_PARAMS):
        if model_id in models:
            models[model_id].params[key] = value
    for run_id, *point in db.execute(_MODEL_POINTS):
        if run_id in runs:
            runs[run_id].points.append(Point(*point))
    for run in (run for run in runs.values() if run.points):
        keys = {point.key for point in run.points}
        own = [point for point in _points(db, run.id) if point.key in keys]
        # A model's table has no flag for NaN, so only the run's copy of a point tells.
        nans = {(p.key, p.step, p.time) for p in own if math.isnan(p.value)}
        of_models = [
            p._replace(value=_number(p.value, not p.value and (p.key, p.step, p.time) in nans))
            for p in run.points
        ]
        run.points = each_once(own, of_models)
    return models


def _number(stored: float | None, is_nan: bool = False) -> float:
    if is_nan or stored is None:
        return math.nan
    return stored * math.inf if abs(stored) == sys.float_info.max else stored


def _add_metrics(db: Connection, runs: dict[str, Stored]) -> set[str]:
    """Returns the ids of the runs that logged some step of a curve twice."""
    extremes = {row[:2]: row[2:] for row in db.execute(_EXTREMES)}
    for run_id, key, value, is_nan, step in db.execute(_LATEST):
        if run_id in runs:
            low, high, points, _ = extremes.get((run_id, key), (None,) * 4)
            final = _number(value, is_nan)
            low, high = low and _number(low), high and _number(high)
            metric = Metric(key, final, step, min=low, max=high, points=points, basis="curve")
            runs[run_id].metrics.append(metric)
    return {run_id for (run_id, _), (*_, points, steps) in extremes.items() if 1 < steps < points}


def _points(db: Connection, run_id: str) -> Iterator[Point]:
    for step, time, value, is_nan, key in db.execute(_POINTS, (run_id,)):
        yield Point(step, time, _number(value, is_nan), key)


def _with_curves(db: Connection, run_id: str) -> list[Metric]:
    points: dict[str, list[Point]] = {}
    for point in _points(db, run_id):
        points.setdefault(point.key, []).append(point)
    return [metric_of(points[key]) for key in sorted(points)]


ADAPTER = Adapter("mlflow", 2, FINAL, claim, read)
