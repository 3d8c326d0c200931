"""What the look of a number says about it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from statistics import fmean, pstdev, stdev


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


def is_statistic(stated: float, numbers: Iterable[float | None]) -> bool:
    """Whether a number is the mean, the sum or the standard deviation of others."""
    values = [number for number in numbers if number is not None and abs(number) < 1e100]
    if len(set(values)) < 2:
        return len(values) > 1 and stated in (0, values[0], sum(values))
    return any(agree(stated, statistic(values)) for statistic in (fmean, sum, pstdev, stdev))
