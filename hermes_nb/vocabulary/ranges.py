"""The values that a known metric can take."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from typing import NamedTuple

from hermes_nb.vocabulary.directions import COSTS, NAMED_COSTS, TABLE, meaning_of
from hermes_nb.vocabulary.words import words


class Range(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    def negated(self) -> Range:
        return Range(-self.high, 0 - self.low)


_LISTS = TABLE["range"]
_RANGES = {
    entry: bounds
    for entries, bounds in (
        ((*_LISTS["magnitudes"], *COSTS, *NAMED_COSTS), Range(0)),
        (_LISTS["shares"], Range(0, 100)),
        ((*_LISTS["correlations"], *_LISTS["agreements"]), Range(-100, 100)),
        (_LISTS["fits"], Range(high=100)),
        (_LISTS["perplexities"], Range(1)),
    )
    for entry in entries
}
# -1, -100, a row of nines, or a large power of ten, as `.15g` writes them.
_SENTINEL = re.compile(r"-1|-99|-100|-?9{3,}(\.9+)?|-?10{6,}|-?1e\+\d+")
_LARGEST = (2.0**31 - 1, 2.0**32 - 1, 2.0**63, 2.0**64, 3.4028235e38, 1.7976931e308)


@lru_cache(maxsize=1 << 16)
def range_of(name: str) -> Range:
    """Wide enough for fractions and percentages alike. Unbounded where the name does not tell."""
    meaning = meaning_of(name)
    entry = meaning.entry or ""
    if any(word in _LISTS["rescalers"] and word not in entry for word in words(name)):
        return Range()
    bounds = _RANGES.get(entry, Range())
    return bounds.negated() if meaning.is_negated else bounds


def is_kind(name: str, kind: str) -> bool:
    """Whether a metric is in one of the lists under `kind` in the table."""
    return meaning_of(name).entry in TABLE["kind"][kind]


def may_be_signed(name: str) -> bool:
    """Whether the name is also given to a quantity outside its range, such as a signed error."""
    return meaning_of(name).entry in _LISTS["loose"]


def is_sentinel(value: float) -> bool:
    """Whether programs write this number for "no result"."""
    if value != -1 and abs(value) < 99:
        return False
    is_limit = any(math.isclose(abs(value), limit, rel_tol=1e-7) for limit in _LARGEST)
    return is_limit or bool(_SENTINEL.fullmatch(f"{value:.15g}"))
