"""Numbers in a row with no step beside them: a history, or one score for each seed or fold."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from statistics import fmean

import numpy as np

from hermes_nb.model import Curve, Listed, Samples
from hermes_nb.vocabulary.roles import split_in
from hermes_nb.vocabulary.summary import from_curve, from_samples
from hermes_nb.vocabulary.words import WORDS, words

_ENOUGH_VALUES = 50
_MOST_KEPT = 100
_SMOOTH = 1.1
_ENOUGH_PAIRS = 30


def rises(series: Iterable[Sequence[float]]) -> list[bool]:
    """For each two unequal values of a series, whether the later one is the higher."""
    pairs = (pair for values in series for pair in combinations(values, 2))
    return [later > earlier for earlier, later in pairs if later != earlier]


def names_history(name: str) -> bool:
    is_held_out = split_in(name) in ("val", "test")
    return split_in(name) == "train" or any(
        word.startswith(tuple(WORDS["role"]["histories"]))
        or (word.startswith("loss") and not is_held_out)
        for word in words(name)
    )


def listed(values: Sequence[float]) -> Listed:
    """What it takes to read a list of scores as a curve, or as repeats."""
    curve = from_curve("", Curve(range(len(values)), values))
    repeats = from_samples("", Samples(None, values))
    is_short = len(values) <= _MOST_KEPT
    return Listed(
        len(values), curve.value, curve.min, curve.max, repeats.value, repeats.stderr,
        climbs=_climbs(values) if is_short else may_trend([values]),
        values=tuple(values) if is_short else (),
    )  # fmt: skip


def _climbs(values: Sequence[float]) -> bool:
    """Whether one list rises or falls more steadily than repeats would once in a thousand."""
    found = rises([values])
    return len(found) >= _ENOUGH_PAIRS and abs(fmean(found) - 0.5) > 1.25 / math.sqrt(len(values))


def may_trend(series: Sequence[Sequence[float]]) -> bool:
    """Whether lists of one score go somewhere, or are too short to tell."""
    if any(not abs(sum(values)) < 1e100 for values in series):
        return True
    if 2 * sum(map(_starts_apart, series)) > len(series) or are_smooth(series):
        return True
    found = rises(values[:: len(values) // _ENOUGH_VALUES or 1] for values in series)
    return len(found) < _ENOUGH_PAIRS or abs(fmean(found) - 0.5) > 0.2


def are_smooth(series: Iterable[Sequence[float]]) -> bool:
    """Whether neighbours are closer than independent draws, for which von Neumann's ratio is 2."""
    ratios = [
        fmean((b - a) ** 2 for a, b in pairwise(values)) / np.var(values, ddof=1)
        for values in series
        if len(set(values)) > 1 and max(map(abs, values)) < 1e100 and np.var(values) > 0
    ]
    return bool(ratios) and fmean(ratios) < _SMOOTH


def _starts_apart(values: Sequence[float]) -> bool:
    """A curve that levels off at once has no trend but its first point."""
    first, *rest = values
    return len(rest) > 3 and max(min(rest) - first, first - max(rest)) > float(np.std(rest))
