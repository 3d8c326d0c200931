"""JMH's JSON and CSV. A fork is a repetition: the iterations of one share a JVM's luck."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from posixpath import commonprefix
from statistics import fmean
from typing import Any

from hermes_nb.adapter import Format
from hermes_nb.formats.numbers import as_number
from hermes_nb.formats.tables import Table
from hermes_nb.model import Metric, Run, replace
from hermes_nb.trackers.fields import has_keys, mapping, records, sequence
from hermes_nb.trackers.timings import as_runs, sized_case

_PRIMARY = "primaryMetric"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "hr": 3600, "day": 86400}
_SCALES = {f"ops/{unit}": 1 / size for unit, size in _SECONDS.items()}
_SCALES |= {f"{unit}/op": round(size * 1e9) for unit, size in _SECONDS.items()}
_ERROR = "Score Error (99.9%)"
_FEWEST_ERRORS = 3.29  # standard errors in JMH's error; with few iterations there are more


def fits(content: Any) -> bool:
    if isinstance(content, Table):
        return has_keys(content, "Benchmark", "Mode", "Score", "Unit")
    return any(has_keys(row, "benchmark", "mode", "primaryMetric") for row in sequence(content)[:1])


def runs(content: Table | list[Any], path: str, _name: str) -> Iterator[Run]:
    rows = _from_table(content) if isinstance(content, Table) else records(content)
    package = commonprefix([str(row.get("benchmark")) for row in rows]).rpartition(".")[0]
    threads = {row.get("threads") for row in rows}
    modes = {str(row.get("mode")) for row in rows}
    cases = []
    for row in rows:
        label = str(row.get("benchmark")).removeprefix(f"{package}.")
        parameters = mapping(row.get("params")) | (
            {"threads": row.get("threads")} if len(threads) > 1 else {}
        )
        case, primary = (
            sized_case({"name": label}, parameters),
            mapping(row.get("primaryMetric")),
        )
        name = _PRIMARY if len(modes) == 1 else f"{_PRIMARY} ({row.get('mode')})"
        case.better = "higher" if row.get("mode") == "thrpt" else "lower"  # the rest are times
        scores = {name: primary, **mapping(row.get("secondaryMetrics"))}
        forks = {key: _forks(mapping(score)) for key, score in scores.items()}
        if len(forks[name]) > 1:
            whole = {key: means for key, means in forks.items() if len(means) == len(forks[name])}
            case.repetitions = [
                dict(zip(whole, fork, strict=True)) for fork in zip(*whole.values(), strict=True)
            ]
            scores = {key: score for key, score in scores.items() if key not in whole}
        case.overall = [m for key, score in scores.items() for m in _stated(key, mapping(score))]
        if case.repetitions:
            score = _stated(f"{name}.score", primary)
            case.overall += (replace(metric, better=case.better) for metric in score)
        if (error := as_number(primary.get("scoreError"))) is not None and error >= 0:
            case.overall.append(Metric(f"{name}.scoreError", error * _scale(primary)))
        cases.append(case)
    mode = {"mode": modes.pop()} if len(modes) == 1 else {}
    return (replace(run, config=mode | run.config) for run in as_runs(path, cases))


def _scale(score: Mapping[str, Any]) -> float:
    return _SCALES.get(str(score.get("scoreUnit")), 1)


def _forks(score: Mapping[str, Any]) -> list[float]:
    forks = (
        [as_number(value) for value in sequence(fork)] for fork in sequence(score.get("rawData"))
    )
    known = ([value for value in fork if value is not None] for fork in forks)
    return [fmean(values) * _scale(score) for values in known if values]


def _stated(name: str, score: Mapping[str, Any]) -> list[Metric]:
    value, error = as_number(score.get("score")), as_number(score.get("scoreError"))
    stderr = error * _scale(score) / _FEWEST_ERRORS if error and error > 0 else None
    return [] if value is None else [Metric(name, value * _scale(score), stderr=stderr)]


def _from_table(table: Table) -> list[dict[str, Any]]:
    """Its rows in the form of the JSON. A profiler's row is named `BENCHMARK:METRIC`."""
    rows: list[dict[str, Any]] = []
    for row in records(table):
        benchmark, _, secondary = str(row["Benchmark"]).partition(":")
        score = {"score": row["Score"], "scoreError": row.get(_ERROR), "scoreUnit": row["Unit"]}
        if secondary and rows:
            rows[-1]["secondaryMetrics"][secondary] = score
            continue
        params = {k.removeprefix("Param: "): v for k, v in row.items() if k.startswith("Param: ")}
        stated = {"benchmark": benchmark, "mode": row["Mode"], "threads": row.get("Threads")}
        rows.append(stated | {"params": params, "primaryMetric": score, "secondaryMetrics": {}})
    return rows


FORMAT = Format("jmh", "a fork's mean, in ops/s or ns/op", fits, runs)
