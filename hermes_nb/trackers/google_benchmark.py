"""Google Benchmark's JSON and CSV. Each benchmark has its own unit, so times become nanoseconds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hermes_nb.adapter import Format
from hermes_nb.formats.tables import Table
from hermes_nb.model import Run
from hermes_nb.trackers.fields import has_keys, mapping, records, sequence
from hermes_nb.trackers.logged_points import numbers_in
from hermes_nb.trackers.timings import Case, as_runs, stated_mean

_NANOSECONDS = {"ns": 1.0, "us": 1e3, "ms": 1e6, "s": 1e9}
_TIMES = ("real_time", "cpu_time")
_COUNTS = ("family_index", "per_family_instance_index", "repetitions", "repetition_index",
           "threads", "iterations", "label")  # fmt: skip
_AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")
_ARGUMENT = re.compile(r"(?:\w+:)?-?\d[\d.]*[kMG]?")
# How it was run, which is neither what was timed nor on how much work.
_OPTION = re.compile(
    r"(?:iterations|repeats|min_time|min_warmup_time):.*|(?:real|manual|process)_time"
)


def fits(content: Any) -> bool:
    rows = [content] if isinstance(content, Table) else sequence(mapping(content).get("benchmarks"))
    return any(has_keys(row, "name", "time_unit", *_TIMES) for row in rows[:1])


def runs(content: Table | dict[str, Any], path: str, _name: str) -> Iterator[Run]:
    cases: dict[str, Case] = {}
    aggregates: dict[str, dict[str, dict[str, Any]]] = {}
    for row in records(content if isinstance(content, Table) else content["benchmarks"]):
        name, kind = str(row.get("run_name") or row.get("name")), row.get("aggregate_name")
        found = None if "run_type" in row else _AGGREGATE.fullmatch(name)
        name, kind = found.groups() if found else (name, kind)
        if kind:
            aggregates.setdefault(name, {})[str(kind)] = row
            continue
        case = cases.setdefault(name, _case(name))
        has_failed = bool(row.get("error_occurred") or row.get("skipped"))
        case.failures |= {len(case.repetitions)} if has_failed else set()
        case.repetitions.append({} if has_failed else _numbers(row))
    for name, rows in aggregates.items():
        if name not in cases and "mean" in rows:  # only the aggregates were reported
            sds, count = _numbers(rows.get("stddev", {})), rows["mean"].get("iterations")
            means = _numbers(rows["mean"]).items()
            stated = (m for key, mean in means for m in stated_mean(key, mean, sds.get(key), count))
            cases.setdefault(name, _case(name)).overall += {m.name: m for m in stated}.values()
    return as_runs(path, list(cases.values()))


def _case(name: str) -> Case:
    parts = [part for part in name.split("/") if not _OPTION.fullmatch(part)]
    arguments = [part for part in parts[1:] if _ARGUMENT.fullmatch(part)]
    benchmark = "/".join(part for part in parts if part not in arguments)
    return Case({"name": benchmark}, "/".join(arguments) or None)


def _numbers(row: Mapping[str, Any]) -> dict[str, float]:
    numbers, scale = numbers_in(row), _NANOSECONDS.get(str(row.get("time_unit")))
    times = {name: numbers[name] * scale for name in _TIMES if scale and name in numbers}
    return times | {k: v for k, v in numbers.items() if k not in (*_TIMES, *_COUNTS)}


FORMAT = Format("google-benchmark", "one iteration's time, in ns", fits, runs)
