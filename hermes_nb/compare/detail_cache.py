"""Curves and per-sample records, read once and only when a comparison needs them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from hermes_nb.model import Curve, Metric, Run, Samples

Details: TypeAlias = Callable[[Sequence[Run]], list[Run]]


class Sources:
    def __init__(self, details: Details | None) -> None:
        self._details = details
        self._read: dict[tuple[str, str], dict[tuple[str, str | None], Metric]] = {}

    def load(self, wanted: Iterable[tuple[Run, Metric]]) -> None:
        """Read in one go, since many runs can share a file."""
        runs = {
            (run.project, run.name): run
            for run, metric in wanted
            if (run.project, run.name) not in self._read
            and metric.curve is None
            and metric.samples is None
            and (metric.origin or metric.points or metric.basis in ("curve", "samples"))
        }
        if not runs or self._details is None:
            return
        self._read.update({key: {} for key in runs})
        for run in self._details(list(runs.values())):
            self._read[run.project, run.name] = {(m.name, m.condition): m for m in run.metrics}

    def _detailed(self, run: Run, metric: Metric) -> Metric:
        self.load([(run, metric)])
        read = self._read.get((run.project, run.name), {})
        return read.get((metric.name, metric.condition), metric)

    def curve(self, run: Run, metric: Metric) -> Curve | None:
        curve = metric.curve or self._detailed(run, metric).curve
        return curve if curve and len(curve.values) else None

    def samples(self, run: Run, metric: Metric) -> Samples | None:
        """The items behind a value. A list that does not add up to the value is only an excerpt."""
        if not may_have_samples(metric):
            return None
        samples = metric.samples or self._detailed(run, metric).samples
        if not samples or not len(samples.values):
            return None
        average = sum(samples.values) / len(samples.values)
        whole = metric.n in (None, len(samples.values))
        return samples if whole and math.isclose(average, metric.value, rel_tol=1e-3) else None


def may_have_samples(metric: Metric) -> bool:
    stated_beside_items = metric.origin is not None and not metric.points
    return metric.basis == "samples" or metric.samples is not None or stated_beside_items
