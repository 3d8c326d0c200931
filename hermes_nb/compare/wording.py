"""Numbers and names as a sentence shows them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

from hermes_nb.quoting import argument as argument

_MOST_EXTRA_DIGITS = 3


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
    """A gap and its bounds: two digits of the largest, none that rounds to zero, no two alike."""
    usual = max(_place(max(map(abs, values)), 2), 0)
    needed = [_place(value, 1) for value in values]
    # One number that is nearly zero takes its extra decimals alone.
    shared = max([usual, *(places for places in needed if places <= usual + _MOST_EXTRA_DIGITS)])
    for extra in range(_MOST_EXTRA_DIGITS + 1):
        texts = [
            _written(value, max(shared + extra, places), 2 + extra)
            for value, places in zip(values, needed, strict=True)
        ]
        if len(set(texts)) > 1 or len(set(values)) == 1:
            break
    return texts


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


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def step_text(step: float) -> str:
    return f"{step:,.0f}" if abs(step) >= 1000 else f"{step:.4g}"


def names(items: Iterable[str], most: int = 3, last: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`, or `a, b, c and 4 more`."""
    items = list(items)
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def clauses(predicates: Mapping[str, str]) -> str:
    """A sentence that says each thing once: `Each of a and b failed, and c was NaN`."""
    subjects: dict[str, list[str]] = {}
    for subject, predicate in predicates.items():
        subjects.setdefault(predicate, []).append(subject)
    groups = list(subjects.items())
    told = [
        f"each of {names(alike)} {predicate}" if len(alike) > 1 else f"{alike[0]} {predicate}"
        for predicate, alike in groups[:3]
    ]
    if rest := sum(len(alike) for _, alike in groups[3:]):
        told.append(f"likewise {rest:,} more")
    text = f"{', '.join(told[:-1])}, and {told[-1]}" if len(told) > 1 else told[0]
    return text.replace("each of", "Each of", 1) if len(groups[0][1]) > 1 else text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_runs(count: int, total: int) -> str:
    if count < total:
        return f"in {count:,} of {total:,} runs"
    return {1: "in its only run", 2: "in both runs"}.get(total, f"in all {total:,} runs")


def agreeing(subjects: Sequence[object], one: str, several: str) -> str:
    return one if len(subjects) == 1 else several
