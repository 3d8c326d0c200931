"""How far a number was rounded, and which of its digits are noise."""

from __future__ import annotations

import math
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

_LARGEST_FLOAT32 = 3e38


def without_noise(value: float) -> float:
    """Less the digits in which two means differ only by the order in which they were summed."""
    return float(f"{value:.13e}")


def last_place(written: Decimal) -> int:
    """The power of ten of the last digit written: -2 for 0.90."""
    return int(written.as_tuple().exponent)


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


def significant_digits(value: float) -> tuple[int, int]:
    """How many digits a number was written with, and the power of ten of its last one."""
    if abs(value) < _LARGEST_FLOAT32 and float(narrow := np.float32(value)) == value:
        value = float(str(narrow))  # 0.9100000262260437 was 0.91
    mantissa, exponent = f"{abs(value):.13e}".split("e")
    digits = len(mantissa.replace(".", "").rstrip("0")) or 1
    return digits, int(exponent) - digits + 1


def finest_place(values: Iterable[float]) -> float:
    """The last decimal place in use. A whole number says nothing coarser than 1."""
    return 10.0 ** max(min([0, *(significant_digits(value)[1] for value in set(values))]), -300)
