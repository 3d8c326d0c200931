"""Numbers in a row with no step beside them: a history, or one score for each seed or fold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from statistics import fmean

import numpy as np

from hermes_nb.adapters.files.entries import Entry
from hermes_nb.metrics.roles import role_of, split_in
from hermes_nb.metrics.summary import from_samples
from hermes_nb.metrics.words import WORDS, words
from hermes_nb.model import Samples, replace

_ENOUGH_VALUES = 50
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


def average_repeats(entries: Sequence[Entry]) -> None:
    """Take the mean of a file's stepless series if none of them goes anywhere.

    The whole file is judged at once, so that all its arms are read alike.
    """
    found = [
        (entry, metric, metric.curve.values)
        for entry in entries
        for metric in entry.metrics.values()
        if metric.curve and isinstance(metric.curve.steps, range)
    ]
    scores: dict[str, list[Sequence[float]]] = defaultdict(list)
    for _, metric, values in found:
        if role_of(metric.name) == "score":
            scores[metric.name].append(values)
    if not scores or any(_is_history(name, series) for name, series in scores.items()):
        return
    if all("loss" in words(name) for name in scores):
        return  # a loss alone is nearly always a history, however flat
    for entry, metric, values in found:
        mean = from_samples(metric.name, Samples(None, values))
        entry.metrics[metric.name, metric.condition] = replace(mean, condition=metric.condition)
        entry.reasons[metric.name] = "its values neither rise nor fall, so they are repeats"


def _is_history(name: str, series: list[Sequence[float]]) -> bool:
    """Many values show well enough whether a loss goes anywhere."""
    is_long = min(map(len, series)) >= _ENOUGH_VALUES
    return names_history(name.replace("loss", "") if is_long else name) or _may_trend(series)


def _may_trend(series: list[Sequence[float]]) -> bool:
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
