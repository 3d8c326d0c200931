"""Logged points to metrics, the same way for every tracker."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable, Mapping, Sequence

from hermes_nb.adapters.trackers.divergence import hidden_nans
from hermes_nb.formats.numbers import as_number
from hermes_nb.limits import METRICS
from hermes_nb.metrics.summary import from_curve
from hermes_nb.model import Curve, Metric, replace

# Frameworks log these beside their metrics, to say where the run is.
_POSITIONS = frozenset(
    {
        "step",
        "epoch",
        "global_step",
        "trainer/global_step",
        "train/global_step",
        "train/epoch",
        "train/n_updates",
        "time/iterations",
        "time/episodes",
        "time/total_timesteps",
    }
)


class Series(dict[str, tuple["array[float]", "array[float]"]]):
    """The steps and values of each name, in the order in which they were logged."""

    def __missing__(self, name: str) -> tuple[array[float], array[float]]:
        METRICS.check(len(self) + 1)
        return self.setdefault(name, (array("d"), array("d")))

    def add(self, name: str, step: float, value: float) -> None:
        steps, values = self[name]
        steps.append(step)
        values.append(value)

    def add_row(self, step: float, row: Mapping[str, object]) -> None:
        for name, value in numbers_in(row).items():
            self.add(name, step, value)

    def extend(self, name: str, steps: Iterable[float], values: Iterable[float]) -> None:
        self[name][0].extend(steps)
        self[name][1].extend(values)

    def metrics(self, stated: Mapping[str, float] | None = None) -> tuple[Metric, ...]:
        """Each series' last point, unless the tool states a final value of its own."""
        found = {name: _last_point(name, *self[name]) for name in self if self[name][1]}
        for name, value in (stated or {}).items():
            if name not in found:
                found[name] = Metric(name, value)
            elif not _same(value, found[name].value):
                found[name] = replace(found[name], value=value, step=None, basis="stated")
        return results(found.values())


def _last_point(name: str, steps: Sequence[float], values: Sequence[float]) -> Metric:
    metric = from_curve(name, Curve(steps, values))
    is_whole = steps[-1] % 1 == 0 and abs(steps[-1]) < 2**53
    return replace(metric, step=int(steps[-1])) if is_whole else metric


def _same(one: float, other: float) -> bool:
    return one == other or (math.isnan(one) and math.isnan(other))


def numbers_in(tree: Mapping[str, object], joint: str = ".") -> dict[str, float]:
    """The numbers of a nested mapping. Media, which trackers mark with `_type`, has none."""
    found: dict[str, float] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            if "_type" not in value:
                found |= {f"{key}{joint}{k}": v for k, v in numbers_in(value, joint).items()}
        elif (number := as_number(value)) is not None:
            found[str(key)] = number
    return found


def results(metrics: Iterable[Metric]) -> tuple[Metric, ...]:
    """A run's metrics without its counters, and with a divergence that was hidden put back."""
    found = {metric.name: metric for metric in metrics if metric.name not in _POSITIONS}
    return tuple((found | hidden_nans(found)).values())
