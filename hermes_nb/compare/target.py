"""Which metric is ranked, which way, and in which conditions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hermes_nb.compare.direction import (
    contradicted,
    defined_direction,
    goal_against,
    sign_against,
    undeclared,
    use_against,
)
from hermes_nb.compare.report import Request
from hermes_nb.errors import LedgerError, listing
from hermes_nb.model import RANKED_STATUSES, Direction, Metric, Run
from hermes_nb.quoting import option
from hermes_nb.vocabulary.directions import declared_entry, direction_of, meaning_of
from hermes_nb.vocabulary.metric_choice import default_metric, find_metric
from hermes_nb.vocabulary.words import joined


@dataclass(frozen=True)
class Target:
    metric: str
    direction: Direction
    only: str | None = None  # the one condition that the user named in place of a metric
    is_as_named: bool = True  # it is the table's quantity, so the table's range holds
    trusts_values: bool = False  # the user said that no number is a placeholder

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
    if request.direction:
        defined_direction(name, runs)  # no flag makes a rate comparable with a time
        target = _target(name, request.direction, runs, request)
    else:
        target = as_declared(name, runs, request, "add --direction {} for this once", known_as)
    return replace(target, only=only)


def as_declared(
    name: str, runs: Sequence[Run], request: Request, otherwise: str, known_as: str | None = None
) -> Target:
    """The metric in its declared direction, or a refusal that ends with `otherwise`."""
    known_as = known_as if known_as and not direction_of(name, request.directions) else name
    direction = defined_direction(name, runs) or direction_of(known_as, request.directions)
    if direction is None:
        raise undeclared(known_as, runs, otherwise)
    is_own = declared_entry(known_as, request.directions) is not None
    objections = [] if is_own else [goal_against(name, direction, runs), use_against(name, runs)]
    if direction == meaning_of(name).direction:
        objections.append(sign_against(name, runs))
    if any(objections):
        source = "Your declaration" if is_own else "The built-in table"
        raise contradicted(name, direction, source, filter(None, objections), otherwise)
    return _target(name, direction, runs, request)


def _target(name: str, direction: Direction, runs: Sequence[Run], request: Request) -> Target:
    is_as_named = direction == meaning_of(name).direction and not sign_against(name, runs)
    return Target(name, direction, None, is_as_named, "impossible_value" in request.acknowledge)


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
    needs_curve = request.at not in (None, "final") or bool(request.select and not request.tune)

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
