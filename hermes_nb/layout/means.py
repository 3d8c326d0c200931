"""A mean saved beside the seeds that it averages. It is kept, but never as one more seed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from hermes_nb.metrics.values import agree
from hermes_nb.model import Run, replace


def set_means_aside(runs: Sequence[Run]) -> list[Run]:
    """One family's runs, with `mean.` before the metrics of each that only averages the others."""
    loose = {run.arm for run in runs if run.seed is None and run.fold is None}
    seeded: dict[tuple[object, ...], list[float]] = defaultdict(list)
    for run in runs:
        if run.arm in loose and (run.seed is not None or run.fold is not None):
            for metric in run.metrics:
                seeded[run.arm, metric.condition, metric.name].append(metric.value)
    return [_renamed(run) if seeded and _is_mean(run, seeded) else run for run in runs]


def _is_mean(run: Run, seeded: dict[tuple[object, ...], list[float]]) -> bool:
    if run.seed is not None or run.fold is not None:
        return False
    pairs = [(m.value, seeded.get((run.arm, m.condition, m.name), [])) for m in run.metrics]
    matches = [agree(value, sum(seeds) / len(seeds)) for value, seeds in pairs if len(seeds) > 1]
    return 2 * sum(matches) > len(matches)


def _renamed(run: Run) -> Run:
    metrics = tuple(replace(metric, name=f"mean.{metric.name}") for metric in run.metrics)
    reasons = {metric.name: "the mean of seeds that are runs of their own" for metric in metrics}
    return replace(run, metrics=metrics, reasons=run.reasons | reasons)
