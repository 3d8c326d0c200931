"""Curves as a comparison counts them: smoothed, normalised, or one for each seed overall."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hermes_nb.compare.across.aggregates import aggregate
from hermes_nb.compare.report import Comparison, Member
from hermes_nb.errors import LedgerError
from hermes_nb.model import Curve, Metric, Run, replace

_MOST_POINTS = 2000


def moving_mean(values: Sequence[float], points: int) -> list[float]:
    """Each value as the mean of the last so many. One that is no number stays as it is."""
    if type(points) is not int or points < 1:
        raise LedgerError(f"smooth is a number of points, such as 10, not {points!r}.")
    raw = pd.Series(values, dtype=float)
    return raw.rolling(points, min_periods=1).mean().where(np.isfinite(raw), raw).tolist()


def smoothed(runs: Sequence[Run], points: int) -> list[Run]:
    def smooth(metric: Metric) -> Metric:
        if metric.curve is None:
            return metric
        return replace(
            metric, curve=Curve(metric.curve.steps, moving_mean(metric.curve.values, points))
        )

    return [replace(run, metrics=tuple(map(smooth, run.metrics))) for run in runs]


def normalised(runs: Sequence[Run], comparison: Comparison) -> list[Run]:
    """Only the ranked metric's curves, on its scales and under the name that they now deserve."""

    def scaled(run: Run) -> Iterator[Metric]:
        for metric in run.metrics:
            if metric.name == comparison.metric and metric.curve and metric.condition in scales:
                offset, factor = scales[metric.condition]
                values = [offset + factor * value for value in metric.curve.values]
                curve = Curve(metric.curve.steps, values)
                yield replace(metric, name=comparison.shown_metric, curve=curve)

    scales = comparison.scales or {m.condition: (0, 1) for run in runs for m in run.metrics}
    return [replace(run, metrics=tuple(scaled(run))) for run in runs]


def overall_curves(runs: Sequence[Run], comparison: Comparison) -> list[Run]:
    """One run for each arm and seed: its overall score, over the steps that all conditions have."""
    how, overall = comparison.request.overall, comparison.overall
    if overall is None or how in (None, "rank"):
        raise LedgerError("A rank has no curve. Use --overall mean, median, iqm or geomean.")
    curves = {
        (r.name, m.condition): m.curve for r in normalised(runs, comparison) for m in r.metrics
    }
    parts = [part for part in overall.parts if part.name in overall.used]
    found = []
    for row in (row for row in comparison.rows if row.rank):
        counted = [_in_order(part.rows[row.arm].members) for part in parts]
        for number, members in enumerate(zip(*counted, strict=False)):
            own = [
                curves.get((member.run.name, part.verdict.condition))
                for member, part in zip(members, parts, strict=True)
            ]
            if None in own:
                raise LedgerError(
                    f"{members[own.index(None)].run.name} has no curve of {comparison.metric}, so "
                    f"{row.arm} has no overall one. Leave it out with --exclude."
                )
            steps, values = _on_shared_steps([curve for curve in own if curve])
            scores = [
                np.nan if np.isnan(at).any() else aggregate(at[:, None], how) for at in values
            ]
            metric = Metric(comparison.shown_metric, scores[-1], curve=Curve(steps, scores))
            seeds = {member.run.seed for member in members}
            seed = seeds.pop() if len(seeds) == 1 else None
            name = f"{row.arm}, {f'seed {seed}' if seed else f'repeat {number + 1}'}"
            run = replace(members[0].run, name=name, arm=row.arm, seed=seed, source_path="")
            found.append(replace(run, metrics=(metric,)))
    return found


def _in_order(members: Sequence[Member]) -> list[Member]:
    counted = (member for member in members if not member.left_out and member.repeats is None)
    return sorted(counted, key=lambda member: (member.run.seed or "", member.run.name))


def _on_shared_steps(curves: Sequence[Curve]) -> tuple[list[float], np.ndarray]:
    """The steps within every curve, and at each a row of their interpolated values."""
    steps = np.unique(np.concatenate([curve.steps for curve in curves]))
    first, last = max(min(c.steps) for c in curves), min(max(c.steps) for c in curves)
    steps = steps[(first <= steps) & (steps <= last)]
    if not len(steps):
        raise LedgerError("These conditions' curves share no stretch of steps to average over.")
    steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), _MOST_POINTS)).astype(int)]
    ordered = (sorted(dict(zip(c.steps, c.values, strict=True)).items()) for c in curves)
    lines = [np.interp(steps, *np.transpose(points)) for points in ordered]
    return steps.tolist(), np.transpose(lines)
