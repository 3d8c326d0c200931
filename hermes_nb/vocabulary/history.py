"""One history for one training: which logged points count, once the steps have gone back.

Trackers, tables and text logs all follow this rule. A step that goes back replaces the points
from there on. From the middle that is a resume, and from the beginning a restart. A lone point at
the beginning, from which nothing climbs again, is a stray: some other score, logged without a step.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from operator import le

import numpy as np
from numpy.typing import NDArray

from hermes_nb.model import Curve, History, Metric, replace
from hermes_nb.vocabulary.summary import from_curve

_SHORT_CURVE = 200  # points, too few to repay a call of NumPy
_FEW_RETURNS = 2

# What happened to a run's curve, as the end of a sentence about that run.
TOLD: dict[History, str] = {
    "resumed": "was resumed, and the later points replace those that they overlap",
    "restarted": "began again from nothing, and only its last training counts",
    "stray": "logged a lone point back at the start, which is left out",
    "trimmed": "left only its best checkpoint, so how and where it ended is not recorded",
}


def from_history(name: str, logged: Curve, *, may_stray: bool = True) -> Metric:
    """The metric of points in the order in which they were logged."""
    curve, history = one_history(logged, may_stray=may_stray)
    metric = from_curve(name, curve)
    return replace(metric, history=history) if history else metric


def one_history(logged: Curve, *, may_stray: bool = True) -> tuple[Curve, History | None]:
    """The points that count, and why any were left out. Only a tool's own loop never strays."""
    if len(logged.steps) < _SHORT_CURVE and all(map(le, logged.steps, logged.steps[1:])):
        return logged, None
    steps = np.asarray(logged.steps, dtype=float)
    if not (steps[1:] < steps[:-1]).any():
        return logged, None
    # Points in a row at one step stand or fall together.
    starts = np.flatnonzero(np.append(True, steps[1:] != steps[:-1]))
    levels = steps[starts]
    returns = np.flatnonzero(levels[1:] < levels[:-1]) + 1
    if len(returns) > max(_FEW_RETURNS, len(levels) / 2):
        return logged, None  # these numbers count down, or are no steps
    is_lone = may_stray & (np.append(levels, np.inf)[returns + 1] > levels[returns - 1])
    is_early = levels[returns] <= levels[0]
    strays, cuts = returns[is_lone & is_early], returns[~(is_lone & is_early)]
    counts = _outlasts(levels, cuts)
    counts[strays] = False
    kept = np.repeat(counts, np.diff(np.append(starts, len(steps))))
    history: History = "resumed"
    if is_early.any():
        history = "restarted" if (is_early & ~is_lone).any() else "stray"
    return Curve(_only(logged.steps, kept), _only(logged.values, kept)), history


def earlier_ends(logged: Curve) -> list[float]:
    """The final values of the trainings that were replaced, and had got as far as the last."""
    steps, values = logged.steps, logged.values
    ends = (at for at in range(len(steps) - 1) if steps[at + 1] <= steps[0] < steps[at])
    return [values[at] for at in ends if steps[at] >= steps[-1]]


def _outlasts(levels: NDArray[np.float64], cuts: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Whether each level lies below every later cut."""
    limits = np.full(len(levels), np.inf)
    limits[cuts - 1] = levels[cuts]
    return ~(levels >= np.minimum.accumulate(limits[::-1])[::-1])


def _only(numbers: Sequence[float], kept: NDArray[np.bool_]) -> Sequence[float]:
    return array("d", np.asarray(numbers, dtype=float)[kept].tobytes())
