"""MLflow 3 logs a point for a model and a dataset, which the run's own metrics then pool."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hermes_nb.model import Curve, Metric, replace
from hermes_nb.vocabulary.history import from_history
from hermes_nb.vocabulary.roles import split_in
from hermes_nb.vocabulary.summary import from_curve

UNNAMED_DATASET = "dataset"


class Point(NamedTuple):
    """The first three fields are in MLflow's order, whose last point is the final one."""

    step: int
    time: int
    value: float
    key: str
    dataset: str | None = None
    digest: str | None = None
    model: str | None = None  # its id


@dataclass
class Model:
    name: str
    run: str | None  # the id of the run that made it
    is_deleted: bool = False
    params: dict[str, str] = field(default_factory=dict)


def metric_of(points: Sequence[Point]) -> Metric:
    """One key's points in MLflow's order, unless it went back and logged some steps again."""
    key = points[0].key
    if len({point.step for point in points}) < len(points):
        logged = sorted(points, key=lambda point: (point.time, point.step))
        if (metric := from_history(key, _curve(logged))).history:
            return metric
    return from_curve(key, _curve(sorted(points, key=lambda point: point[:3])))


def _curve(points: Sequence[Point]) -> Curve:
    return Curve([point.step for point in points], [point.value for point in points])


def each_once(of_run: Iterable[Point], of_models: Sequence[Point]) -> list[Point]:
    """A run's points. Those of its models repeat some of them, and say more."""
    repeated = {(p.key, p.step, p.time, repr(float(p.value))) for p in of_models}
    own = (p for p in of_run if (p.key, p.step, p.time, repr(float(p.value))) not in repeated)
    return [*own, *of_models]


def rival_models(points: Sequence[Point], models: Mapping[str, Model]) -> list[str]:
    """The ids of a run's models, where they have results of their own for the same metric.

    The checkpoints of one training are no rivals: they share their settings, and take turns.
    """
    results: dict[tuple[str, str | None], dict[str, set[str]]] = defaultdict(dict)
    steps: dict[str, set[int]] = defaultdict(set)
    for point in points:
        if point.model and point.model in models:
            scores = results[point.key, point.digest].setdefault(point.model, set())
            scores.add(f"{point.time} {point.value}")
            steps[point.model].add(point.step)
    if all(len(set(map(frozenset, held.values()))) < 2 for held in results.values()):
        return []
    kinds = {(re.sub(r"\d+", "", models[m].name), _settings(models[m], steps[m])) for m in steps}
    takes_turns = max(Counter(step for held in steps.values() for step in held).values()) == 1
    return [] if takes_turns and len(kinds) == 1 else list(steps)


def _settings(model: Model, steps: set[int]) -> frozenset[tuple[str, str]]:
    """Without the one that says which checkpoint it is."""
    places = {str(step + shift) for step in steps for shift in (0, 1)}
    return frozenset(
        (key, value)
        for key, value in model.params.items()
        if not (key.lower() in ("epoch", "step") and value in places)
    )


def keys_on_several_datasets(points: Iterable[Point]) -> set[str]:
    datasets = {(point.key, point.dataset, point.digest) for point in points if point.dataset}
    return {key for key, count in Counter(key for key, *_ in datasets).items() if count > 1}


def metrics_of(
    points: Sequence[Point], several: set[str], contexts: Mapping[str, str]
) -> list[Metric]:
    """A dataset is a condition of the `several` keys. `contexts` holds their uses, by digest."""
    digests = Counter((key, name) for key, name, _ in {p[3:6] for p in points})
    series: dict[tuple[str, str | None], list[Point]] = defaultdict(list)
    for point in sorted(points, key=lambda point: point[:3]):
        label = point.dataset if point.key in several else None
        context = contexts.get(point.digest or "")
        if label and digests[point.key, label] > 1:
            label = f"{label} {context or point.digest}".removeprefix(f"{UNNAMED_DATASET} ")
        series[point.key, label].append(point)
    metrics = []
    for (key, label), held in series.items():
        held = list({(p.step, p.time, repr(p.value)): p for p in held}.values())
        split = split_in(key) or split_in(label or held[-1].dataset or "")
        metrics.append(replace(metric_of(held), split=split, condition=label))
    return metrics
