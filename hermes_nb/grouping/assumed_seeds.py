"""The part of a name that only counts repeats, where nothing calls it a seed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from hermes_nb.grouping.factors import Factor, determines, recurs
from hermes_nb.grouping.leanings import Leanings
from hermes_nb.grouping.marks import day_in, stamp_in
from hermes_nb.grouping.members import Member

_FEWEST_REPEATS = 3


def take_seeds(
    named: list[Factor], members: Sequence[Member], seed: Factor, leanings: Leanings
) -> list[Factor]:
    """Remove from `named` what only follows the known seed, and the number that stands for one."""
    is_seeded = all(member.seed or member.fold for member in members)
    if len(seed.levels) > 1:
        named[:] = [f for f in named if not _follows(f, seed, members, leanings)]
        if is_seeded:
            return []
    for factor in reversed(named):
        others = [other for other in named if other is not factor]
        if leanings.of(factor) == "counter":
            is_repeat = _counts_repeats(factor, named, leanings)
        else:
            is_repeat = not is_seeded and _stamps_repeats(factor, others, leanings)
        settings = (setting for setting in leanings.settings if setting.key != factor.key)
        if is_repeat and all(determines(others, setting) for setting in settings):
            named.remove(factor)
            return [factor]
    return []


def _follows(factor: Factor, seed: Factor, members: Sequence[Member], leanings: Leanings) -> bool:
    spells_it = all(v == m.seed for v, m in zip(factor.values, members, strict=True) if v)
    is_number = spells_it or leanings.of(factor) in ("counter", "opaque")
    return is_number and determines([seed], factor)


def _counts_repeats(counter: Factor, named: list[Factor], leanings: Leanings) -> bool:
    """Folders `run_0` to `run_5`, with only tasks inside, are arms. Bare numbers never are."""
    others = [other for other in named if other is not counter]
    if not recurs([counter], *others):
        return False
    if all(level.isdecimal() for level in counter.levels):
        return True
    kinds = {leanings.of(other) for other in others}
    is_inner = counter is not named[0] or not kinds.isdisjoint(("arms", "tuned"))
    return is_inner and kinds != {"conditions"}


def _stamps_repeats(factor: Factor, others: list[Factor], leanings: Leanings) -> bool:
    """Reruns come in any number, on any day. As many for every arm, in one go, are repeats."""
    if factor.key or any(stamp_in(text)[0] for text in factor.levels):
        return False
    if all(leanings.of(other) == "conditions" for other in others):
        return False
    cells = list(zip(*(other.values for other in others), strict=True))
    sizes = set(Counter(cells).values())
    days = set(zip(cells, map(day_in, factor.values), strict=True))
    return len(sizes) == 1 and min(sizes) >= _FEWEST_REPEATS and len(days) == len(set(cells))
