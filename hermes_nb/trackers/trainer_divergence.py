"""Hugging Face's Trainer leaves out non-finite losses, and logs the empty mean as 0.0.

That zero would win any comparison, and it reaches every tracker that the Trainer reports to.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from hermes_nb.model import Curve, Metric, replace
from hermes_nb.vocabulary.summary import from_curve


class _Names(NamedTuple):
    loss: str
    norm: str
    held_out: str
    means: tuple[str, ...]  # of the loss over the whole run, zeros included


_IN_STATE = _Names("loss", "grad_norm", "eval_loss", ("train_loss",))
_REPORTED = _Names("train/loss", "train/grad_norm", "eval/loss", ("train/train_loss", "train_loss"))
# A loss that rounds to 0.0 after one above this did not get there by learning.
_CLIFF = 0.01


def hidden_nans(metrics: Mapping[str, Metric]) -> dict[str, Metric]:
    """Those of a run's losses that hide a NaN, with the NaN put back."""
    return {
        name: _ending_in_nan(metrics[name])
        for names in (_IN_STATE, _REPORTED)
        if names.loss in metrics and _has_diverged(metrics, names)
        for name in (names.loss, *names.means)
        if name in metrics
    }


def _has_diverged(metrics: Mapping[str, Metric], names: _Names) -> bool:
    loss, norm, held_out = metrics[names.loss], metrics.get(names.norm), metrics.get(names.held_out)
    is_zero = loss.value == 0
    evaluated_nan = held_out is not None and not math.isfinite(held_out.value)
    if norm is not None:
        # One overflow of the norm is routine in half precision, so it needs a second witness.
        return not math.isfinite(norm.value) and (is_zero or evaluated_nan)
    if held_out is not None:
        return is_zero and evaluated_nan
    return is_zero and names is _IN_STATE and _last_above_zero(loss) > _CLIFF


def _last_above_zero(loss: Metric) -> float:
    values = loss.curve.values if loss.curve else ()
    return next((value for value in reversed(values) if value), 0.0)


def _ending_in_nan(metric: Metric) -> Metric:
    if metric.curve is None:
        return replace(metric, value=math.nan, min=None)
    values = [value or math.nan for value in metric.curve.values[:-1]]
    mended = from_curve(metric.name, Curve(metric.curve.steps, [*values, math.nan]))
    return replace(metric, value=math.nan, min=mended.min, max=mended.max, curve=mended.curve)
