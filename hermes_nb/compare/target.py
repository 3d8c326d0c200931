"""Which metric is ranked, which way, and in which conditions."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hermes_nb.compare.report import Request
from hermes_nb.errors import LedgerError, UndeclaredDirection, listing
from hermes_nb.metrics.choice import default_metric, find_metric
from hermes_nb.metrics.directions import direction_of, suggested_direction
from hermes_nb.metrics.words import joined
from hermes_nb.model import RANKED_STATUSES, Direction, Metric, Run
from hermes_nb.quoting import command_line, option


@dataclass(frozen=True)
class Target:
    metric: str
    direction: Direction
    only: str | None = None  # the one condition that the user named in place of a metric

    @property
    def sign(self) -> int:
        """What a value is multiplied by so that higher is better."""
        return 1 if self.direction == "higher" else -1


def choose_target(runs: Sequence[Run], request: Request) -> Target:
    held = {(metric.condition, metric.name) for run in runs for metric in run.metrics}
    if not held:
        what = request.title or "the table"
        if not runs:
            raise LedgerError(f"No run of {what} is left to compare. Loosen the filters.")
        statuses = listing(sorted({run.status for run in runs}))
        raise LedgerError(f"No run of {what} has a metric yet (status: {statuses}).")
    name, only = (
        _named(str(request.metric), held, runs, request)
        if request.metric
        else (_default(runs, request), None)
    )
    # Where a task's only number is called `value`, the task's name is what the user knows it by.
    alone = only is not None and sum(condition == only for condition, _ in held) == 1
    known_as = only if only and alone else name
    direction = (
        request.direction
        or direction_of(name, request.directions)
        or direction_of(known_as, request.directions)
    )
    if direction is None:
        raise undeclared(known_as, runs, "add --direction {} for this once")
    return Target(name, direction, only)


def undeclared(name: str, runs: Iterable[Run], otherwise: str) -> UndeclaredDirection:
    """The refusal to rank. `otherwise` is a second way out, with a slot for the direction."""
    goals = {run.goals[name] for run in runs if name in run.goals}
    source = "The tracker's goal" if len(goals) == 1 else "Its name"
    hint = goals.pop() if len(goals) == 1 else suggested_direction(name)
    word = hint or "lower"
    return UndeclaredDirection(
        f"Is lower or higher better for {name}? Nothing declares it. "
        + (f"{source} suggests {hint}. " if hint else "")
        + f"Type `{command_line('%runs direction', name, word)}`"
        + f"{'' if hint else ' (or higher)'}, "
        + f"or {otherwise.format(word)}.",
        name,
        hint,
    )


def _named(
    wanted: str, held: set[tuple[str | None, str]], runs: Sequence[Run], request: Request
) -> tuple[str, str | None]:
    """A metric's name, a condition's, or `CONDITION.METRIC` as the list of runs spells it."""
    bare = wanted.removeprefix("metrics.")
    spelled = [(name, c) for c, name in held if c and f"{c}.{name}" == bare]
    if spelled and all(name != bare for _, name in held):
        return min(spelled)
    try:
        return find_metric(wanted, (name for _, name in held)), None
    except LedgerError as error:
        conditions = sorted({condition for condition, _ in held if condition})
        alike = [condition for condition in conditions if joined(condition) == joined(bare)]
        if bare in conditions or len(alike) == 1:
            only = bare if bare in conditions else alike[0]
            return _default(runs, request, only), only
        if conditions and len({name for _, name in held}) == 1:
            raise LedgerError(f"{error} Or name a condition: {listing(conditions)}.") from None
        raise


def _default(runs: Sequence[Run], request: Request, only: str | None = None) -> str:
    ranked = RANKED_STATUSES | request.include
    needs_curve = request.at != "final" or request.select is not None

    def is_usable(run: Run, metric: Metric) -> bool:
        if needs_curve:
            return run.status in ranked and bool(metric.points or metric.curve)
        return run.status in ranked and not math.isnan(metric.value)

    for is_strict in (True, False):
        cells: dict[tuple[str, str | None], list[Metric]] = {}
        for run in runs:
            for metric in run.metrics:
                if only in (None, metric.condition) and (not is_strict or is_usable(run, metric)):
                    cells.setdefault((run.arm or run.name, metric.condition), []).append(metric)
        if name := default_metric(cells.values(), request.directions):
            return name
    costs = sorted(
        {m.name for run in runs for m in run.metrics if only in (None, m.condition)},
        key=lambda cost: (direction_of(cost, request.directions) is None, cost),
    )
    if only and len(costs) == 1:
        return costs[0]
    raise LedgerError(
        f"{request.title or 'The table'} has no score to rank by default, only {listing(costs)}. "
        f"Name one: {option('--metric', costs[0])}."
    )
