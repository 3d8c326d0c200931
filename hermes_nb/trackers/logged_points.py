"""Logged points to metrics, the same way for every tracker."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable, Mapping, Sequence

from hermes_nb.formats.numbers import as_number
from hermes_nb.limits import METRICS
from hermes_nb.model import Curve, Metric, replace
from hermes_nb.trackers.trainer_divergence import hidden_nans
from hermes_nb.vocabulary.history import from_history, one_history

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

    def goes_back(self, later: Series) -> bool:
        """Whether a later sitting began again from nothing, with most of the curves here."""
        curves = [name for name, (steps, _) in self.items() if steps and steps[0] < steps[-1]]
        again = [
            name
            for name in curves
            if name in later and later[name][0] and _restarts(self[name][0], later[name][0])
        ]
        return 2 * len(again) > len(curves)

    def continue_with(self, later: Series, purge: float | None = None) -> None:
        """Add a later sitting. `purge` is the step from which it said that it would log again."""
        if self.goes_back(later):
            for name in self.keys() - later.keys():  # results of the training that was replaced
                del self[name]
        elif purge is not None and not self.keys().isdisjoint(later):
            self._purge(purge)
        for name, (steps, values) in later.items():
            held_steps, held_values = self[name]
            if len(held_steps) > 1 and steps and held_steps[-2] < held_steps[-1] == steps[0]:
                del held_steps[-1], held_values[-1]
            self.extend(name, steps, values)

    def _purge(self, first_step: float) -> None:
        for name, points in list(self.items()):
            kept = [point for point in zip(*points, strict=True) if point[0] < first_step]
            del self[name]
            if kept:
                self.extend(name, *zip(*kept, strict=True))

    def add_process(self, other: Series) -> None:
        """Add what another process logged meanwhile, at the steps that have no point yet."""
        for name, (steps, values) in other.items():
            if name not in self:
                self[name] = steps, values
            elif not set(steps).issubset(self[name][0]):
                points = dict(zip(steps, values, strict=True))
                points.update(zip(*self.pop(name), strict=True))
                self.extend(name, *zip(*sorted(points.items()), strict=True))

    def metrics(
        self, stated: Mapping[str, float] | None = None, *, may_stray: bool = True
    ) -> tuple[Metric, ...]:
        """The end of each series, unless the tool states a value that is not the last it logged."""
        found = {
            name: _with_whole_step(from_history(name, Curve(*points), may_stray=may_stray))
            for name, points in self.items()
            if points[1]
        }
        for name, value in (stated or {}).items():
            if name not in found:
                found[name] = Metric(name, value)
            elif not _same(value, self[name][1][-1]) and not _same(value, found[name].value):
                found[name] = replace(found[name], value=value, step=None, basis="stated")
        return results(found.values())


def _restarts(before: Sequence[float], after: Sequence[float]) -> bool:
    return one_history(Curve(both := [before[0], before[-1], *after], both))[1] == "restarted"


def _with_whole_step(metric: Metric) -> Metric:
    step = metric.step or 0
    return replace(metric, step=int(step)) if step % 1 == 0 and abs(step) < 2**53 else metric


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
    found = [metric for metric in metrics if metric.name not in _POSITIONS]
    mended = hidden_nans({metric.name: metric for metric in found if metric.condition is None})
    return tuple(m if m.condition else mended.get(m.name, m) for m in found)
