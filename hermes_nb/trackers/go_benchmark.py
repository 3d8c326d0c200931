"""The saved output of `go test -bench`. Each line of a `-count` is a repetition."""

from __future__ import annotations

from collections.abc import Sequence

from hermes_nb.formats.go_benchmarks import Timing
from hermes_nb.model import Run, replace
from hermes_nb.trackers.timings import Case, as_runs, sized_case


def runs(timings: Sequence[Timing], path: str) -> list[Run]:
    cases: dict[str, Case] = {}
    for timing in timings:
        case = cases.setdefault(timing.name, _case(timing.name))
        case.repetitions.append({unit: float(value) for unit, value in timing.values.items()})
    found = as_runs(path, list(cases.values()))
    return [replace(run, adapter="go-benchmark", final="as it is printed") for run in found]


def _case(name: str) -> Case:
    """In `BenchmarkSort/heap/size=10` or `BenchmarkSort/heap/10`, the last part is a parameter."""
    words: list[str] = []
    parameters: dict[str, str] = {}
    for part in name.split("/"):
        key, _, value = part.rpartition("=")
        if key or value.isdecimal():
            parameters[key or f"arg{len(parameters) + 1}"] = value
        else:
            words.append(part)
    return sized_case({"variant": "/".join(words)}, parameters)
