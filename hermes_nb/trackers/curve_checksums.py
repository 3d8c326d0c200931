"""Checksums of how a run's curves begin, by which two records of it know each other later.

Curves stay in their files, so runs are joined without them. Each mark covers a longer opening
than the one before, in the single precision that every tool keeps.
"""

from __future__ import annotations

import math
import zlib
from array import array
from collections.abc import Iterable, Sequence

from hermes_nb.model import Metric
from hermes_nb.vocabulary.roles import role_of

_CURVES = 3
_GROWTH = 1.5
_FIRST = 2  # points


def marks_of(metrics: Iterable[Metric]) -> tuple[tuple[int, ...], ...]:
    """The marks of a few curves, losses first. A schedule would be any run's."""
    curves = sorted(
        ("loss" not in metric.name.lower(), metric.name, metric.curve.values)
        for metric in metrics
        if metric.curve and metric.condition is None and role_of(metric.name) == "score"
    )
    distinctive = [values for _, _, values in curves if _opens_distinctively(values)]
    return tuple(map(_marks, distinctive[:_CURVES]))


def _opens_distinctively(values: Sequence[float]) -> bool:
    """Round numbers could be anyone's."""
    opening = {v for v in values[:_FIRST] if math.isfinite(v) and f"{v:.4g}" != f"{v:.6g}"}
    return len(opening) == _FIRST


def _marks(values: Sequence[float]) -> tuple[int, ...]:
    data = memoryview(array("f", values))
    marks, start, end = [0], 0, _FIRST
    while end <= len(data):
        marks.append(zlib.crc32(data[start:end], marks[-1]))
        start, end = end, int(end * _GROWTH)
    return tuple(marks[1:])
