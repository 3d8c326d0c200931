"""What the benchmarking tools share: timed cases to runs, a run for each repetition."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import starmap

import numpy as np

from hermes_nb.formats.documents import flatten
from hermes_nb.formats.file_names import without_suffix
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Direction, Metric, Run, replace, setting_text

TOOLS = ("google-benchmark", "jmh", "pytest-benchmark", "hyperfine", "go-benchmark")
_REPETITION = "repetition"
_MOST_RUNS = 2000  # from one file; beyond that, each case is its mean with its spread
_Labels = tuple[tuple[str, str], ...]


@dataclass
class Case:
    """One thing that was timed. The first metric that it is given is the tool's headline."""

    labels: Mapping[str, object]  # its name, and then its parameters
    condition: str | None = None  # the size of the work, across which times do not compare
    repetitions: list[dict[str, float]] = field(default_factory=list)
    overall: list[Metric] = field(default_factory=list)  # kept with the first repetition
    failures: set[int] = field(default_factory=set)  # the places of repetitions that failed
    better: Direction | None = None  # of the headline, where its name does not say


def sized_case(labels: Mapping[str, object], parameters: Mapping[str, object]) -> Case:
    """A case whose numeric parameters are its condition, and whose other ones are labels."""
    sizes = {key: value for key, value in parameters.items() if as_number(value) is not None}
    condition = ",".join(f"{key}={setting_text(value)}" for key, value in sizes.items())
    named = {key: value for key, value in parameters.items() if key not in sizes}
    return Case({**labels, **named}, condition or None)


def stated_mean(name: str, mean: object, sd: object, repeats: object) -> list[Metric]:
    """A mean, with the spread and the number of repetitions that give it an error bar."""
    if (value := as_number(mean)) is None:
        return []
    count = as_number(repeats)
    return [Metric(name, value, sd=as_number(sd)), *([Metric("repeats", count)] if count else [])]


def as_runs(path: str, cases: Sequence[Case], commit: str | None = None) -> Iterator[Run]:
    """One run holds a repetition of every size."""
    if sum(len(case.repetitions) for case in cases) > _MOST_RUNS:
        cases = list(map(_summarised, cases))
    found: dict[tuple[_Labels, bool], list[Metric]] = defaultdict(list)
    turns: Counter[Hashable] = Counter()  # a case that is listed twice goes on counting
    for case in cases:
        labels = tuple((k, setting_text(v)) for k, v in case.labels.items() if v is not None)
        overall = [replace(m, is_overall=len(case.repetitions) > 1) for m in case.overall]
        for place, numbers in enumerate(case.repetitions or [{}]):
            metrics = [*starmap(Metric, numbers.items()), *(() if place else overall)]
            timed = labels, case.condition, tuple(metric.name for metric in metrics[:1])
            turns[timed] += 1
            is_repeated = case.repetitions or turns[timed] > 1
            own = (*labels, (_REPETITION, str(turns[timed]))) if is_repeated else labels
            found[own, place in case.failures] += (
                replace(
                    metric,
                    condition=case.condition,
                    is_headline=not rank,
                    better=metric.better if rank else case.better,
                )
                for rank, metric in enumerate(metrics)
            )
    for (labels, has_failed), metrics in found.items():
        words = (v if as_number(v) is None else f"{k}={v}" for k, v in labels)
        yield Run(
            name="/".join([without_suffix(path), *words]),
            source_path=path,
            metrics=tuple(metrics),
            config=flatten({key: value for key, value in labels[1:] if key != _REPETITION}),
            labels=labels,
            status="failed" if has_failed else "finished",
            commit=commit,
        )


def _summarised(case: Case) -> Case:
    if len(case.repetitions) < 2:
        return case
    metrics: dict[str, Metric] = {}
    for name in case.repetitions[0]:
        values = np.array([numbers[name] for numbers in case.repetitions if name in numbers])
        sd = float(values.std(ddof=1)) if len(values) > 1 else None
        for metric in stated_mean(name, float(values.mean()), sd, len(values)):
            metrics.setdefault(metric.name, metric)
    overall = [*metrics.values(), *case.overall]
    failures = {0} if case.failures else set()
    return Case(case.labels, case.condition, [], overall, failures, case.better)


def name_retimed(runs: Sequence[Run]) -> list[Run]:
    """Call a file's cases benchmarks where another file times most of them again.

    The files are then what is compared, as before and after a change. Else the cases are.
    """
    cases: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for run in runs:
        if run.adapter in TOOLS and run.labels:
            cases[run.source_path].add((run.adapter, run.labels[0][1]))
    files = Counter(case for own in cases.values() for case in own)
    again = {path for path, own in cases.items() if 2 * sum(files[c] > 1 for c in own) > len(own)}
    return [
        replace(run, labels=(("benchmark", run.labels[0][1]), *run.labels[1:]))
        if run.source_path in again and run.labels
        else run
        for run in runs
    ]
