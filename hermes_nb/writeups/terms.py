"""Names as words that can be matched although people respell them: `Random Forest` for `rf`."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import TypeAlias

Term: TypeAlias = frozenset[str]  # the spellings of one word

_TOKEN = re.compile(r"\d+(?:\.\d+)?(?:e-\d{1,2})?|[^\W\d_]+|\+")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
_SAME = {"without": "no", "wo": "no", "average": "mean", "avg": "mean", "+": "plus"}
_FILLERS = {"the", "of", "and", "with", "on", "in", "for", "ours", "our"}
_SHORTEST_STEM = 3
_MOST_ENDINGS = 50


@lru_cache(maxsize=1 << 16)
def tokens(text: str) -> tuple[str, ...]:
    found = _TOKEN.findall(
        _HUMP.sub(" ", text[:400]).lower().replace("w/o", "no").replace("²", "2")
    )
    return tuple(f"{float(t):.10g}" if t[0].isdecimal() else _SAME.get(t, t) for t in found)


@lru_cache(maxsize=1 << 16)
def terms(text: str) -> tuple[Term, ...]:
    """Each word, also as it is when run together with a neighbour."""
    parts = tokens(text)
    spellings = [{part} for part in parts]
    for place, pair in enumerate(pairwise(parts)):
        if pair[0].isalpha() and pair[1].isalpha():
            for each in spellings[place : place + 2]:
                each.add("".join(pair))
    kept = [s for s, part in zip(spellings, parts, strict=True) if part not in _FILLERS]
    return tuple(map(frozenset, kept or spellings))


def spellings_in(texts: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*(term for text in texts for term in terms(text)))


class Vocabulary:
    """The words of a project's runs, by which a write-up's words are understood."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = set(known)
        self._sorted = sorted(self._known)
        self._read: dict[str, tuple[Term, ...]] = {}

    def read(self, texts: Iterable[str]) -> tuple[Term, ...]:
        """The terms of some labels, each with the known words that it may be short or long for."""
        for text in (texts := list(texts)):
            if text not in self._read:
                self._read[text] = self._widened(text)
        return tuple(dict.fromkeys(term for text in texts for term in self._read[text]))

    def _widened(self, text: str) -> tuple[Term, ...]:
        parts = [part for part in tokens(text.partition("(")[0]) if part.isalpha()]
        initials = {"".join(part[0] for part in parts)} & self._known if len(parts) > 1 else set()
        return tuple(
            term.union(initials if term & {*parts} else (), *map(self._kin, term & {*tokens(text)}))
            for term in terms(text)
        )

    def _kin(self, word: str) -> list[str]:
        if not word.isalpha() or len(word) < _SHORTEST_STEM:
            return []
        stems = (word[:end] for end in range(_SHORTEST_STEM, len(word)))
        start = bisect_left(self._sorted, word)
        near = self._sorted[start : start + _MOST_ENDINGS] if word not in self._known else []
        longer = (other for other in near if other.startswith(word))
        return [*(stem for stem in stems if stem in self._known), *longer]
