"""Sacred runs that trained to their end, and left by `os._exit` before Sacred could say so."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hermes_nb.model import Metric, Run, Status, replace
from hermes_nb.vocabulary.words import joined

_BUDGETS = frozenset(
    f"{start}{unit}"
    for start in ("", "n", "num", "max", "total", "train", "numtrain", "numenv")
    for unit in ("epochs", "steps", "timesteps", "iters", "iterations", "episodes", "rounds")
) | {"tmax"}
_UNLOGGED_SHARE = 0.01  # of a budget: what came after the last heartbeat is lost


def with_silent_exits(runs: Sequence[Run]) -> list[Run]:
    """Only in an experiment that never records a completion do the curves speak for the status."""
    experiments: dict[str | None, list[int]] = defaultdict(list)
    for at, run in enumerate(runs):
        if run.adapter == "sacred":
            experiments[run.family].append(at)
    found = list(runs)
    for places in experiments.values():
        if all(runs[at].status != "finished" for at in places):
            waiting = [at for at in places if runs[at].status == "unfinished"]
            for at, status in zip(waiting, _statuses([runs[at] for at in waiting]), strict=True):
                found[at] = replace(runs[at], status=status)
    return found


def _statuses(runs: Sequence[Run]) -> Iterator[Status]:
    usual_end = _usual_end(runs)
    for run in runs:
        curve, budgets = _longest(run), _budgets(run)
        if any(_reaches(curve, budget) for budget in budgets):
            yield "finished"
        elif curve.step == usual_end and all(budget < usual_end for budget in budgets):
            yield "unknown"
        else:
            yield "unfinished"


def _longest(run: Run) -> Metric:
    curves = (metric for metric in run.metrics if metric.points and metric.step)
    return max(curves, key=lambda m: (m.step, m.points), default=Metric("", 0, step=0))


def _budgets(run: Run) -> list[float]:
    return [
        value
        for key, value in run.config.items()
        if joined(key.rpartition(".")[2]) in _BUDGETS and isinstance(value, int | float)
    ]


def _reaches(curve: Metric, budget: float) -> bool:
    """Whether no further point was due. Epochs that count from 0 end one short."""
    step, points = curve.step or 0, curve.points or 0
    if points < 2:
        return False
    slack = max(step / points, budget * _UNLOGGED_SHARE)
    return abs(budget - step) < slack or points == budget == step + 1


def _usual_end(runs: Sequence[Run]) -> float:
    """The furthest step, if runs that did not overlap in time each stopped just there; else -1."""
    end = max((_longest(run).step or 0 for run in runs), default=0)
    there = [run for run in runs if end and _longest(run).step == end]
    last_start = max((run.started or "" for run in there), default="")
    return end if any(run.ended and run.ended < last_start for run in there) else -1
