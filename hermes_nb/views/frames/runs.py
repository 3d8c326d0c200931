"""Runs as frames: a row for each run, metric or point of a curve, or one run in full."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from hermes_nb.compare.wording import counted
from hermes_nb.errors import listing
from hermes_nb.masking import shown_settings
from hermes_nb.model import Direction, Metric, Run, replace
from hermes_nb.views.formatting import roots_of
from hermes_nb.views.listing import Listing
from hermes_nb.views.page import NONE
from hermes_nb.views.provenance import CurveTables, tie
from hermes_nb.views.run_views import Curves, Detail, run_facts, run_files
from hermes_nb.views.shown_frame import shown
from hermes_nb.views.typed_columns import (
    Nones,
    counts,
    field,
    floats,
    seeds,
    setting_columns,
    spread,
    texts,
)
from hermes_nb.views.verdicts import members_by_run
from hermes_nb.vocabulary.directions import direction_of
from hermes_nb.vocabulary.roles import split_in

_NO_RUNS = "No runs. `%runs scan DIR` reads a folder, and `%runs families` shows what was read."
_RUNS_BY_IMPORTANCE = (
    "name headline_metric headline_value status family arm seed project condition corpus started "
    "adapter source_path"
)
_METRICS_BY_IMPORTANCE = (
    "name metric value condition step min max n stderr points status split family arm seed project "
    "source_path"
)


def runs_frame(
    runs: Sequence[Run],
    headlines: Sequence[Metric | None],
    corpora: Sequence[str | None],
    folders: Sequence[str] = (),
    empty: str | None = None,
) -> pd.DataFrame:
    """One row per run, with a column for each metric and each setting."""
    conditions = [{metric.condition for metric in run.metrics} for run in runs]
    columns = {
        **_identity(runs),
        "started": texts(field(runs, "started")),
        "headline_metric": texts([metric.name if metric else None for metric in headlines]),
        "headline_value": floats([metric.value if metric else None for metric in headlines]),
        "corpus": texts(corpora),
        "adapter": texts(field(runs, "adapter")),
        "source_path": texts([run.path_of() for run in runs]),
    }
    several = [len(found) > 1 for found in conditions]
    # A run scored under one condition names it here; with several, they are in the column names.
    only = [found.pop() if len(found) == 1 else None for found in conditions]
    if any(condition is not None for condition in only):
        columns["condition"] = texts(only)
    scores = spread("metrics.", list(map(_scores, runs, several)))
    columns |= {name: np.asarray(column, dtype=float) for name, column in scores.items()}
    settings, nones = setting_columns(list(map(shown_settings, runs)))
    columns |= settings
    preferred = [name for name in _RUNS_BY_IMPORTANCE.split() if name in columns]
    return _of_runs(columns, runs, f"Runs: {len(runs):,}", preferred, folders, empty, nones)


def metrics_frame(
    runs: Sequence[Run], folders: Sequence[str] = (), empty: str | None = None
) -> pd.DataFrame:
    """One row per run, condition and metric."""
    metrics = [metric for run in runs for metric in run.metrics]
    sizes = [len(run.metrics) for run in runs]
    own = {**_identity(runs), "source_path": texts([run.path_of() for run in runs])}
    columns = _repeated(own, sizes)
    paths = columns.pop("source_path")
    if any(map(attrgetter("source"), metrics)):
        paths = texts([path for run in runs for path in _metric_paths(run)])
    names = field(metrics, "name")
    named = {name: split_in(name) for name in set(names)}
    columns |= {
        "condition": texts(field(metrics, "condition")),
        "metric": texts(names),
        "split": texts([metric.split or named[metric.name] for metric in metrics]),
        **{name: floats(field(metrics, name)) for name in ("value", "step", "min", "max")},
        **{name: counts(field(metrics, name)) for name in ("points", "n")},
        "stderr": floats(field(metrics, "stderr")),
        "source_path": paths,
    }
    title = f"Metrics: {counted(len(metrics), 'value')} from {counted(len(runs), 'run')}"
    return _of_runs(columns, runs, title, _METRICS_BY_IMPORTANCE.split(), folders, empty)


def curves_frame(
    runs: Sequence[Run],
    metric: str | None,
    directions: Mapping[str, Direction] | None = None,
    tables: CurveTables | None = None,
    smooth: int = 1,
) -> pd.DataFrame:
    """One row per point of each run's curve of a metric, or of every metric.

    With `tables`, the arms are those that a comparison of these runs shows.
    """
    members = members_by_run(tables.rows(tables.metric) if tables else ())

    def arm_of(run: Run, condition: str | None) -> str | None:
        return members[run.name, condition][0] if (run.name, condition) in members else run.arm

    found = [
        (run, each, each.curve)
        for run in runs
        for each in run.metrics
        if each.curve is not None and metric in (None, each.name)
    ]
    own = {
        **_identity([run for run, _, _ in found]),
        "arm": texts([arm_of(run, each.condition) for run, each, _ in found]),
        "condition": texts([each.condition for _, each, _ in found]),
        "metric": texts([each.name for _, each, _ in found]),
        "source_path": texts([run.path_of(each) for run, each, _ in found]),
    }
    columns = _repeated(own, [len(curve.values) for _, _, curve in found])
    paths = columns.pop("source_path")
    columns["step"] = np.concatenate([floats([]), *(curve.steps for _, _, curve in found)])
    columns["value"] = np.concatenate([floats([]), *(curve.values for _, _, curve in found)])
    families = listing(dict.fromkeys(run.family for run in runs if run.family), 3)
    axes = {(each.name, run.axis_of(each)) for run, each, _ in found}
    names = Counter(name for name, _ in axes)
    step_axes = {name: axis if names[name] == 1 else "step" for name, axis in axes}
    by = " or ".join(sorted(set(step_axes.values()))) or "step"
    title = f"{families or 'Curves'}: {metric or 'every metric'} by {by}"
    title += f", each the mean of the last {smooth:,}" if smooth > 1 else ""
    known = {each.name: direction_of(each.name, directions or {}) for _, each, _ in found}
    frame = shown({**columns, "source_path": paths}, Curves(title))
    roots = roots_of(runs)
    return tie(
        frame,
        title,
        roots=roots,
        directions=known,
        tables=tables,
        step_axes=step_axes,
        smooth=smooth,
    )


def holds_curves(frame: pd.DataFrame) -> bool:
    """Whether the rows are points of curves, and not, as in `metrics`, one summary of each."""
    needed = {"name", "arm", "condition", "metric", "step", "value"}
    return needed <= {*frame} and "points" not in frame


def detail_frame(run: Run) -> pd.DataFrame:
    """One row for each thing known of a run. `value` is text, and `number` its number, if any."""
    files = [replace(run, source_path=path).path_of() for path in run_files(run)]
    rows: list[tuple[str, str, object]] = [
        *(("run", name, value) for name, value in run_facts(run).items()),
        *(("source", "source_path", path) for path in files),
        *([("notes", "notes", run.notes)] if run.notes else []),
        *(("metric", _qualified(metric), metric.value) for metric in run.metrics),
        *(
            ("config", key, NONE if value is None else value)
            for key, value in shown_settings(run).items()
        ),
    ]
    values = [value for _, _, value in rows]
    columns = {
        "section": texts([section for section, _, _ in rows]),
        "key": texts([key for _, key, _ in rows]),
        "value": texts([None if value is None else str(value) for value in values]),
        "number": floats([_number(value) for value in values]),
    }
    return shown(columns, Detail(run))


def _identity(runs: Sequence[Run]) -> dict[str, Any]:
    names = {name: texts(field(runs, name)) for name in ("project", "name", "family", "arm")}
    columns = {**names, "seed": seeds(field(runs, "seed"))}
    if any(run.fold is not None for run in runs):
        columns["fold"] = seeds(field(runs, "fold"))
    return {**columns, "status": texts(field(runs, "status"))}


def _repeated(columns: Mapping[str, Any], times: Sequence[int]) -> dict[str, Any]:
    places = np.repeat(np.arange(len(times)), np.array(times, dtype=np.intp))
    return {name: column.take(places) for name, column in columns.items()}


def _of_runs(
    columns: Mapping[str, Any],
    runs: Sequence[Run],
    title: str,
    preferred: Sequence[str],
    folders: Sequence[str],
    empty: str | None,
    nones: Nones | None = None,
) -> pd.DataFrame:
    roots = roots_of(runs)
    view = Listing(title, (), empty or _NO_RUNS, roots, tuple(preferred))
    unsure = {(run.project, run.name): run for run in runs if run.doubts or run.assumed}
    frame = shown(columns, view, nones)
    return tie(frame, title, roots=roots, folders=tuple(folders), unsure=unsure)


def _scores(run: Run, has_conditions: bool) -> dict[str, float]:
    if not has_conditions:
        return {metric.name: metric.value for metric in run.metrics}
    return {_qualified(metric): metric.value for metric in run.metrics}


def _qualified(metric: Metric) -> str:
    return metric.name if metric.condition is None else f"{metric.condition}.{metric.name}"


def _metric_paths(run: Run) -> list[str]:
    by_source = {metric.source: metric for metric in run.metrics}
    paths = {source: run.path_of(metric) for source, metric in by_source.items()}
    return [paths[metric.source] for metric in run.metrics]


def _number(value: object) -> float | None:
    is_number = isinstance(value, float) or (type(value) is int and value.bit_length() < 1000)
    return value if is_number else None  # type: ignore[return-value]
