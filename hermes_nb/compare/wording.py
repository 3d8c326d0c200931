"""Numbers and names as a sentence shows them."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterable, Sequence


def _place(value: float, digits: int) -> int:
    """The decimals that show a number to so many significant digits."""
    if not value or not math.isfinite(value):
        return 0
    return digits - 1 - math.floor(math.log10(abs(value)))


def _written(value: float, decimals: int, digits: int) -> str:
    if not value:
        return "0"
    if abs(value) >= 1e9 or (decimals > 6 and abs(value) < 1e-5):
        return f"{value:.{digits}g}"
    return f"{value:,.{max(decimals, 0)}f}"


def amounts(*values: float) -> list[str]:
    """A gap and its bounds: two digits of the largest, and none that rounds to zero."""
    decimals = max(_place(max(map(abs, values)), 2), *(_place(v, 1) for v in values if v), 0)
    return [_written(value, decimals, 2) for value in values]


def amount(value: float) -> str:
    return amounts(value)[0]


def scores(*values: float) -> list[str]:
    """Scores to three digits, or as many more as tell them apart."""
    for digits in range(3, 16):
        decimals = max(_place(value, digits) for value in values)
        if all(value.is_integer() for value in map(float, values)):
            decimals = 0
        texts = [_written(value, decimals, digits) for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def score(value: float) -> str:
    return scores(value)[0]


def step_text(step: float) -> str:
    return f"{step:,.0f}" if abs(step) >= 1000 else f"{step:.4g}"


def names(items: Iterable[str], most: int = 3, last: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`, or `a, b, c and 4 more`."""
    items = list(items)
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def agreeing(subjects: Sequence[object], one: str, several: str) -> str:
    return one if len(subjects) == 1 else several


def argument(name: str) -> str:
    """A name as it is typed after a flag."""
    return shlex.quote(name)
