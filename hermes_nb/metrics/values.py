"""What the look of a number says about it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from statistics import fmean, median, pstdev, pvariance, stdev, variance

from hermes_nb.metrics.words import words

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


def agree(a: float, b: float) -> bool:
    """Whether two numbers are one, the shorter being the longer rounded."""
    if a == b or (a != a and b != b) or math.isclose(a, b, rel_tol=1e-6):
        return True
    if not (math.isfinite(a) and math.isfinite(b)):
        return False
    return any(round(a, places) == b or round(b, places) == a for places in range(2, 9))


def is_round(number: float) -> bool:
    """Whether a number looks chosen, like 0.001, 2.5 or 128, and not measured."""
    if not math.isfinite(number):
        return False
    if number == int(number) and (whole_part := abs(int(number))) & (whole_part - 1) == 0:
        return True
    return float(f"{number:.2g}") == number or number in (0.999, 0.125, 384, 768)


def statistics_of(label: str, numbers: Iterable[float | None]) -> list[float]:
    """What a summary of these numbers would hold under a label such as `mean` or `Std`."""
    values = [number for number in numbers if number is not None and abs(number) < 1e100]
    named = [formula for word in words(label) for formula in _STATISTICS.get(word, ())]
    return [float(formula(values)) for formula in named] if len(values) > 1 else []


def is_statistic(stated: float, label: str, numbers: Iterable[float | None]) -> bool:
    """Whether a number is the statistic of others that its label names."""
    return any(agree(stated, expected) for expected in statistics_of(label, numbers))
