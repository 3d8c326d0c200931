"""Frames whose columns say what they hold: `runs()`, `metrics()`, `curves()` and MLflow's."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, TypeAlias, get_args

from hermes_nb.dataframes.plain_columns import Columns, Named
from hermes_nb.formats.documents import as_setting
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Config, CorpusFact, Curve, Metric, Run, Status, replace, setting_text
from hermes_nb.trackers.fields import given_name
from hermes_nb.trackers.mlflow_runs import NAME, PARENT
from hermes_nb.vocabulary.roles import split_in
from hermes_nb.vocabulary.summary import from_curve
from hermes_nb.vocabulary.values import whole
from hermes_nb.vocabulary.words import WORDS

_Record: TypeAlias = Mapping[str, Any]
_SCORE, _SETTINGS = "metrics.", ("config.", "params.")
_LONG = {"project", "name", "arm", "metric", "value"}
_STATUSES: dict[str, Status] = {
    word: status
    for status in get_args(Status)
    for word in (status, *WORDS["status"].get(status, ()))
} | {"scheduled": "planned"}
_FIELDS = {"project", "name", "family", "arm", "seed", "fold", "status", "condition"}
_MLFLOW_FIELDS = {"experiment_id", "status", "artifact_uri", "start_time", "end_time"}


def is_listing(columns: Columns) -> bool:
    if columns.keys() >= _LONG:
        return True
    # `json_normalize` makes such names too, beside plain columns that this reader would miss.
    is_marked = not {"run_id", "arm", "headline_metric"}.isdisjoint(columns)
    rest = columns.keys() - _MLFLOW_FIELDS
    is_prefixed = all(name.startswith((_SCORE, *_SETTINGS, "tags.")) for name in rest)
    return any(name.startswith(_SCORE) for name in columns) and (is_marked or is_prefixed)


def read(columns: Columns, named: Named) -> list[Run]:
    if len(set(columns.get("corpus", ())) - {None}) < 2:
        # A shared name is not proof of the same data, whereas two names must not be lost.
        columns = {name: cells for name, cells in columns.items() if name != "corpus"}
    if len(set(columns.get("experiment_id", ()))) > 1 and not named.pins:
        # Equal parameters in two experiments are not repeats of one run.
        columns = columns | {"params.experiment": columns["experiment_id"]}
    records: list[dict[str, Any]] = [{} for _ in next(iter(columns.values()))]
    for name, cells in columns.items():
        for record, cell in zip(records, cells, strict=True):
            if cell is not None:
                record[name] = cell
    return _read_long(records, named) if columns.keys() >= _LONG else _read_wide(records, named)


def _text(record: _Record, key: str) -> str | None:
    return setting_text(record[key]) if key in record else None


def _run(record: _Record, place: int, named: Named) -> Run:
    """All but its metrics."""
    config: Config = {}
    for key, cell in record.items():
        if key.startswith(_SETTINGS):
            key = key.partition(".")[2]
        elif key in _FIELDS or key not in named.pins.roles:
            continue
        config[key] = whole(cell) if type(cell) is float else as_setting(cell)
    label = _text(record, f"tags.{NAME}")
    tracked = "-".join(filter(None, (label, str(record.get("run_id", ""))[:8])))
    corpus = _text(record, "corpus")
    is_news = corpus is not None and corpus not in config.values()
    return Run(
        name=_text(record, "name") or tracked or f"row {place + 1}",
        source_path=_text(record, "source_path") or "",
        config=config,
        status=_STATUSES.get(str(record.get("status")).lower(), "unknown"),
        project=_text(record, "project") or "",
        family=_text(record, "family"),
        arm=_text(record, "arm"),
        seed=_text(record, "seed"),
        fold=_text(record, "fold"),
        title=given_name(label, config),
        commit=_text(record, "tags.mlflow.source.git.commit"),
        corpus_facts=(CorpusFact("source", str(corpus), "the corpus column"),) if is_news else (),
    )


def _read_wide(records: list[dict[str, Any]], named: Named) -> list[Run]:
    held: dict[object, dict[str, None]] = {}
    for record in records:
        scores = (key for key in record if key.startswith(_SCORE) or key == named.metric)
        held.setdefault(record.get("family"), {}).update(dict.fromkeys(scores))
    by_condition = {family: _are_by_condition(keys) for family, keys in held.items()}
    parents = {record.get(f"tags.{PARENT}") for record in records}
    runs = []
    for place, record in enumerate(records):
        keys, condition = held[record.get("family")], _text(record, "condition")
        if record.get("run_id", "") in parents and record.keys().isdisjoint(keys):
            continue  # it only holds nested runs
        is_split = "family" in record and condition is None and by_condition[record["family"]]
        metrics = []
        for key in keys:
            name, value = key.removeprefix(_SCORE), as_number(record.get(key))
            own, name = name.split(".", 1) if is_split else (condition, name)
            metrics.append(Metric(name, math.nan if value is None else value, condition=own))
        runs.append(
            replace(_run(record, place, named), metrics=tuple(metrics), condition=condition)
        )
    return runs


def _are_by_condition(keys: Mapping[str, None]) -> bool:
    """Whether the columns are all `metrics.CONDITION.NAME`, and not names such as `val.loss`."""
    parts = [key.removeprefix(_SCORE).partition(".") for key in keys]
    is_nested = all(rest and split_in(first) is None for first, _, rest in parts)
    return is_nested and len({rest for _, _, rest in parts}) < len(parts)


def _read_long(records: list[dict[str, Any]], named: Named) -> list[Run]:
    held: dict[tuple[object, ...], dict[tuple[object, ...], list[_Record]]] = {}
    for record in records:
        metrics = held.setdefault((record.get("project"), record.get("name")), {})
        metrics.setdefault((record.get("condition"), record.get("metric")), []).append(record)
    return [
        replace(
            _run(next(iter(metrics.values()))[0], place, named),
            metrics=tuple(map(_metric, metrics.values())),
        )
        for place, metrics in enumerate(held.values())
    ]


def _metric(rows: list[_Record]) -> Metric:
    """One row is a final value. Several, at different steps, are a curve."""
    last = rows[-1]
    numbers = {key: as_number(cell) for key, cell in last.items() if not isinstance(cell, str)}
    points = {row["step"]: row.get("value", math.nan) for row in rows if "step" in row}
    if len(points) > 1:
        steps = sorted(points)
        metric = from_curve(str(last.get("metric")), Curve(steps, [points[s] for s in steps]))
    else:
        value, n = numbers.get("value"), numbers.get("n")
        metric = Metric(
            str(last.get("metric")),
            math.nan if value is None else value,
            step=numbers.get("step"),
            n=int(n) if n else None,
            stderr=numbers.get("stderr"),
            min=numbers.get("min"),
            max=numbers.get("max"),
            points=int(numbers.get("points") or 0) or None,
        )
    return replace(
        metric,
        split=_text(last, "split"),
        condition=_text(last, "condition"),
        source=_text(last, "source_path"),
    )
