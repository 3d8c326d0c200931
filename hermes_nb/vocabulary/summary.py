"""Many numbers to one Metric."""

from __future__ import annotations

import math
from array import array
from collections.abc import Sequence

import numpy as np

from hermes_nb.model import Curve, Metric, Samples

_SHORT_CURVE = 200  # points, too few to repay a call of NumPy


def from_curve(
    name: str, curve: Curve, *, split: str | None = None, source: str | None = None
) -> Metric:
    """The last point of a curve that has points. A final NaN is kept; the extremes pass over it."""
    values = curve.values
    low, high = _extremes(values)
    return Metric(
        name,
        float(values[-1]),
        step=curve.steps[-1],
        split=split,
        min=low,
        max=high,
        points=len(values),
        basis="curve",
        source=source,
        curve=curve,
    )


def _extremes(values: Sequence[float]) -> tuple[float | None, float | None]:
    if isinstance(values, array) and len(values) > _SHORT_CURVE:
        values = [float(np.fmin.reduce(values)), float(np.fmax.reduce(values))]
    numbers = [v for v in values if v == v] if math.isnan(sum(values)) else values
    return (min(numbers), max(numbers)) if len(numbers) else (None, None)


def from_samples(name: str, samples: Samples) -> Metric:
    """The mean of one or more items, with its standard error."""
    values, n = samples.values, len(samples.values)
    total = sum(values)
    mean = (math.fsum(values) if math.isfinite(total) else total) / n
    squares = sum((v - mean) * (v - mean) for v in values)
    stderr = math.sqrt(squares / (n - 1) / n) if n > 1 and math.isfinite(squares) else None
    return Metric(name, mean, n=n, stderr=stderr, basis="samples", samples=samples)
