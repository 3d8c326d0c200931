"""Whole numbers, and numbers that are a statistic of others."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from statistics import fmean, median, pstdev, pvariance, stdev, variance

from hermes_nb.formats.rounding import agree
from hermes_nb.vocabulary.words import words

_STATISTICS: dict[str, tuple[Callable[[list[float]], float], ...]] = {
    **dict.fromkeys(("mean", "avg", "average", "averages"), (fmean,)),
    **dict.fromkeys(("total", "overall", "grand", "all"), (fmean, sum)),
    **dict.fromkeys(("std", "stdev", "stddev", "sd", "dev"), (pstdev, stdev)),
    **dict.fromkeys(("sem", "stderr"), (lambda values: stdev(values) / math.sqrt(len(values)),)),
    **dict.fromkeys(("var", "variance"), (pvariance, variance)),
    "sum": (sum,),
    "median": (median,),
    "min": (min,),
    "max": (max,),
}


def whole(number: float) -> float:
    return int(number) if math.isfinite(number) and number == int(number) else number


def statistics_of(label: str, numbers: Iterable[float | None]) -> list[float]:
    """What a summary of these numbers would hold under a label such as `mean` or `Std`."""
    values = [number for number in numbers if number is not None and abs(number) < 1e100]
    named = [formula for word in words(label) for formula in _STATISTICS.get(word, ())]
    return [float(formula(values)) for formula in named] if len(values) > 1 else []


def is_statistic(stated: float, label: str, numbers: Iterable[float | None]) -> bool:
    """Whether a number is the statistic of others that its label names."""
    return any(agree(stated, expected) for expected in statistics_of(label, numbers))
