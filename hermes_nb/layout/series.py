"""Lists of scores with no step beside them: histories, or repeats. One reading for a family."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from hermes_nb.model import AxisRole, Doubt, Listed, Metric, Run, Samples, replace
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.trends import may_trend, rises
from hermes_nb.vocabulary.words import words

INDEX = "index"
_MANY_LISTS, _MANY_VALUES = 3, 50
_FEWEST_PAIRS, _TELLING_PAIRS = 12, 30


def read_alike(runs: Sequence[Run], pinned: AxisRole | None = None) -> Sequence[Run]:
    """The runs with all such lists as curves or, if none goes anywhere, as their means."""
    lists = _by_score(runs)
    if not lists:
        return runs
    are_curves = pinned == "step" if pinned else _go_somewhere(runs, lists)
    return [
        replace(run, metrics=tuple(_read(metric, are_curves) for metric in run.metrics))
        for run in runs
    ]


def doubts(runs: Sequence[Run]) -> Iterator[Doubt]:
    """Lists too short to show a trend are read as curves. That matters if means rank otherwise."""
    curves = [run for run in runs if any(m.listed and m.points for m in run.metrics)]
    for name, found in _by_score(curves).items():
        rising = rises(listed.values for listed in found)
        if not rising or len(rising) >= _TELLING_PAIRS or abs(fmean(rising) - 0.5) > 0.25:
            continue
        by_last = sorted(found, key=lambda listed: listed.last)
        if by_last != sorted(by_last, key=lambda listed: listed.mean):
            reason = f"Each {name} is a short list, read as a curve. It could be one score a seed."
            yield Doubt(reason, ({INDEX: "step"}, {INDEX: "seed"}))
            return


def _by_score(runs: Sequence[Run]) -> dict[str, list[Listed]]:
    found: dict[str, list[Listed]] = defaultdict(list)
    for run in runs:
        for metric in run.metrics:
            if metric.listed and role_of(metric.name) == "score":
                found[metric.name].append(metric.listed)
    return found


def _go_somewhere(runs: Sequence[Run], lists: dict[str, list[Listed]]) -> bool:
    if any(m.points and not m.listed and m.name in lists for run in runs for m in run.metrics):
        return True  # the same score has steps in another run
    if all(_has_a_value_for_each_seed(run) for run in runs):
        return False
    losses = [found for name, found in lists.items() if "loss" in words(name)]
    if any(len(found) < _MANY_LISTS and found[0].count < _MANY_VALUES for found in losses):
        return True  # it takes many level values to show that a loss is no history
    for found in lists.values():
        short = [listed.values for listed in found if listed.values]
        if len(short) == len(found) > _MANY_LISTS and _wander(short):
            continue
        # Half of the runs may well have levelled off, so a clear climb in a few is enough.
        if 4 * sum(listed.climbs for listed in found) >= len(found) or (short and may_trend(short)):
            return True
    return False


def _wander(short: Sequence[Sequence[float]]) -> bool:
    """Whether several lists of a few values each fall as often as they rise."""
    rising = rises(short)
    return _FEWEST_PAIRS <= len(rising) < _TELLING_PAIRS and abs(fmean(rising) - 0.5) <= 0.2


def _has_a_value_for_each_seed(run: Run) -> bool:
    """Whether its file lists as many `seeds` as each of its lists has values."""
    seeds = len(re.findall(r"\d+", str(run.config.get("seeds", ""))))
    return all(metric.listed.count == seeds for metric in run.metrics if metric.listed)


def _read(metric: Metric, is_curve: bool) -> Metric:
    if (listed := metric.listed) is None:
        return metric
    if is_curve:
        return replace(
            metric, value=listed.last, step=listed.count - 1, min=listed.min, max=listed.max,
            points=listed.count, n=None if metric.basis == "samples" else metric.n,
            stderr=None, basis="curve", samples=None,
        )  # fmt: skip
    return replace(
        metric, value=listed.mean, step=None, min=None, max=None, points=None, n=listed.count,
        stderr=listed.stderr, basis="samples", curve=None,
        samples=Samples(None, metric.curve.values) if metric.curve else None,
    )  # fmt: skip
