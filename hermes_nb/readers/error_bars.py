"""Which metric an error bar or a count belongs to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from hermes_nb.model import Metric, replace
from hermes_nb.vocabulary.roles import SPREAD_WORDS, role_of, split_in
from hermes_nb.vocabulary.words import WORDS, leaf, words

_CENTRES = {"mean", "means", "avg", "average", "value", "point", "estimate"}
_BOUNDS = {"low", "lower", "lo", "high", "upper", "hi"}
_NOT_THE_METRIC = _CENTRES | _BOUNDS | SPREAD_WORDS | {"95", "stderrs"}
_MOST_NAMES = 1 << 15
_NORMAL_WIDTHS = {"ci90": 3.2897, "ci95": 3.9199, "ci99": 5.1517}


def subject(name: str) -> tuple[str, ...]:
    """The words of a name without those that say which statistic of it this is."""
    return tuple(word for word in words(name) if word not in _NOT_THE_METRIC)


def owners(spreads: Iterable[str], names: list[str]) -> dict[str, str | None]:
    """The metric of each error bar: `acc_std` goes with `acc` or `mean_acc`."""
    by_subject: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in names:
        by_subject[subject(name)].append(name)

    def owner(spread: str) -> str | None:
        wanted = subject(spread)
        plain = tuple(word for word in wanted if word not in ("dev", "err", "error"))
        options = [by_subject[wanted], by_subject[*wanted, "rate"], by_subject[plain]]
        if not wanted:  # a bare `std`
            options.append([name for name in names if not _CENTRES.isdisjoint(words(name))])
            options.append([name for name in names if role_of(name) == "score"])
        return next((found[0] for found in options if len(found) == 1), None)

    return {spread: owner(spread) for spread in spreads}


def with_error_bars(metric: Metric, spreads: Mapping[str, float]) -> Metric:
    ends = []
    for key, value in spreads.items():
        parts = set(words(key))
        if not parts.isdisjoint(WORDS["role"]["interval"]):
            ends.append(value)
            if len(ends) == 2:
                level = next((part for part in parts if part in _NORMAL_WIDTHS), "ci95")
                metric = replace(metric, stderr=abs(ends[0] - value) / _NORMAL_WIDTHS[level])
        elif parts.isdisjoint(WORDS["role"]["sd"]) or "err" in parts or "error" in parts:
            metric = replace(metric, stderr=value)
        else:
            metric = replace(metric, sd=value)
    return metric


class Counts:
    """The counts of one entry, by the part of a nested name that they stand under."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts = counts
        self._scopes = _scopes_of(tuple(counts))

    def of(self, name: str) -> int | None:
        """The one count that stands beside a score, or above it, and is of its split."""
        keys = self._scopes[name]
        if not keys or (len(keys) > 1 and len({self._counts[key] for key in keys}) > 1):
            return None
        return self._counts[keys[0]]


class _Scopes(dict[str, list[str]]):
    """The keys of the counts that are nearest to each score. It follows from the names alone."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._by_scope: dict[str, list[str]] = defaultdict(list)
        for key in keys:
            self._by_scope[key.removesuffix(leaf(key))].append(key)
        self._lengths = sorted({len(scope) for scope in self._by_scope}, reverse=True)

    def __missing__(self, name: str) -> list[str]:
        split, found = split_in(name), []
        for length in () if split == "train" or role_of(name) == "cost" else self._lengths:
            near = self._by_scope.get(name[:length], ())
            if found := [key for key in near if split is None or split_in(key) in (None, split)]:
                break
        if len(self) > _MOST_NAMES:
            self.clear()
        self[name] = found
        return found


_scopes_of = lru_cache(maxsize=16)(_Scopes)
