"""`--cost`: what each arm's score was bought with, and which arms nothing beats on both."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hermes_nb.compare import stats
from hermes_nb.compare.report import Request, Row
from hermes_nb.errors import LedgerError
from hermes_nb.formats.rounding import without_noise
from hermes_nb.layout.selection import setting_named
from hermes_nb.model import Run
from hermes_nb.vocabulary.directions import direction_of
from hermes_nb.vocabulary.metric_choice import find_metric


@dataclass(frozen=True)
class Cost:
    """A metric, or a setting that is a number. Less is better, unless more is declared to be."""

    name: str
    sign: int

    def of_run(self, run: Run, condition: str | None) -> float | None:
        own = {m.condition: m.value for m in run.metrics if m.name == self.name}
        found = (*(own.get(c) for c in (condition, run.condition, None)), run.config.get(self.name))
        numbers = (v for v in found if isinstance(v, int | float) and not isinstance(v, bool))
        return next((float(number) for number in numbers if math.isfinite(number)), None)

    def of_row(self, row: Row) -> float | None:
        """The mean over the runs that count, of those that record it."""
        costs = (self.of_run(m.run, row.condition) for m in row.members if not m.left_out)
        known = [cost for cost in costs if cost is not None]
        return stats.mean(known) if known else None


def choose_cost(runs: Sequence[Run], request: Request) -> Cost | None:
    if not (wanted := request.cost):
        return None
    try:
        name = find_metric(wanted, {metric.name for run in runs for metric in run.metrics})
    except LedgerError:
        name = setting_named(runs, wanted) or ""
        if not any(type(run.config.get(name)) in (int, float) for run in runs):
            raise
    return Cost(name, 1 if direction_of(name, request.directions) == "higher" else -1)


def with_front(rows: Sequence[Row], sign: int, cost_sign: int) -> list[Row]:
    """One condition's rows. An arm is on the front unless another is as good on both, and better
    on one. With no score or no cost, it is unknown."""
    points = {
        row.arm: (sign * without_noise(row.value), cost_sign * without_noise(row.cost))
        for row in rows
        if row.rank is not None and row.cost is not None
    }
    front, cheapest = set(), -math.inf
    for merit, thrift in sorted(set(points.values()), reverse=True):
        if thrift > cheapest:
            front.add((merit, thrift))
            cheapest = thrift
    return [replace(r, pareto=points[r.arm] in front) if r.arm in points else r for r in rows]
