"""The result is the model that was kept: the checkpoint that a tool restored when it ended."""

from __future__ import annotations

import math
from collections.abc import Iterable

from hermes_nb.model import Config, Curve, Metric, replace
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.summary import from_curve

_EVALUATIONS = ("eval_", "eval/")


def is_evaluated(name: str) -> bool:
    """Whether the Trainer measures a metric on each checkpoint."""
    return name.startswith(_EVALUATIONS) and role_of(name) != "cost"


def as_kept(metric: Metric, step: float) -> Metric:
    """The metric at the checkpoint of a step, or as it is if it was not logged there."""
    points = dict(zip(metric.curve.steps, metric.curve.values, strict=True)) if metric.curve else {}
    if step not in points:
        return metric
    return replace(metric, value=points[step], step=int(step), last_step=metric.step, basis="kept")


def restores_best(config: Config) -> bool:
    return config.get("load_best_model_at_end") is True


def with_reported_best(metrics: tuple[Metric, ...], config: Config) -> tuple[Metric, ...]:
    """The same, in a tracker that the Trainer reported to. It gets the arguments, not the choice.

    The choice follows from them where training ended and each evaluation was saved.
    """
    if not restores_best(config) or not any(m.name.endswith("train_runtime") for m in metrics):
        return metrics
    is_saved = config.get("save_steps") == config.get("eval_steps")
    if "step" in str(config.get("save_strategy")).lower() and not is_saved:
        return metrics
    wanted = str(config.get("metric_for_best_model") or "loss").removeprefix("eval_")
    chooser = next((m for m in metrics if is_evaluated(m.name) and m.name[5:] == wanted), None)
    if chooser is None or chooser.curve is None:
        return metrics
    sign = 1 if config.get("greater_is_better", not wanted.endswith("loss")) else -1
    steps, values = chooser.curve.steps, chooser.curve.values
    best = _first_best((sign * value for value in values), steps)
    if best is None:
        return metrics
    # A closing `evaluate()` logs the restored model's scores again, under the last step.
    is_closed = steps[-1] != best and math.isclose(values[-1], values[steps.index(best)])
    is_closed = is_closed or (len(steps) > 1 and steps[-1] == steps[-2])
    return tuple(
        as_kept(_without_last(m) if is_closed else m, best) if is_evaluated(m.name) else m
        for m in metrics
    )


def _first_best(merits: Iterable[float], steps: Iterable[float]) -> float | None:
    finite = [(-merit, step) for merit, step in zip(merits, steps, strict=True) if merit == merit]
    return min(finite)[1] if finite else None


def _without_last(metric: Metric) -> Metric:
    if metric.curve is None or len(metric.curve.steps) < 2:
        return metric
    curve = Curve(metric.curve.steps[:-1], metric.curve.values[:-1])
    shorter = from_curve(metric.name, curve, source=metric.source)
    return replace(shorter, history=metric.history, step_axis=metric.step_axis)
