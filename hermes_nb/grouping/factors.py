"""The things that differ within a family: parts of names, columns and settings."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from hermes_nb.formats.numbers import typed
from hermes_nb.grouping import tokens
from hermes_nb.grouping.members import UNNAMED, Member
from hermes_nb.metrics.labels import label_kind
from hermes_nb.metrics.words import leaf
from hermes_nb.model import setting_text

_SLIGHT = 0.02  # of the mean: levels that differ by less are not easier and harder data
_SELF_NAMING = re.compile(r"key\d|desc(ription)?", re.IGNORECASE)
SOURCES = {
    "name": "name",
    "stated": "recorded label",
    "folder": "folder",
    "file": "file name",
    "key": "key",
}


@dataclass(eq=False)
class Factor:
    """One value for each member of a family; "" where a member has none."""

    values: list[str]
    key: str = ""  # the column or setting, when it is one
    source: str = ""  # otherwise, where the values come from

    @cached_property
    def levels(self) -> set[str]:
        return set(self.values)

    def describe(self) -> str:
        return self.key or f"the {self.source}"

    def label(self, value: str, short: bool = True) -> str:
        """A name speaks for itself. A number, a truth value or an odd setting needs its key."""
        is_word = isinstance(typed(value), str | None)
        is_naming = label_kind(self.key) or not short or _SELF_NAMING.fullmatch(self.key)
        if not self.key or not value or (is_word and is_naming):
            return value
        return f"{leaf(self.key) if short else self.key}={value}"


def partition(factors: Iterable[Factor]) -> int:
    """How many different combinations of these factors' values there are."""
    return len(set(zip(*(factor.values for factor in factors), strict=True))) or 1


def determines(cause: Sequence[Factor], effect: Factor) -> bool:
    return partition([*cause, effect]) == partition(cause)


def varying_settings(members: Sequence[Member]) -> list[str]:
    """The keys whose values differ. Runs that record nothing have no say."""
    configs = [member.run.config for member in members if member.run.config]
    if not configs:
        return []
    first = configs[0].items()
    differing: set[str] = set()
    for config in configs:
        if config.items() != first:
            differing.update(key for key, _ in config.items() ^ first)
    return sorted(
        key
        for key in differing
        if len({str(config.get(key)) for config in configs[:50]}) > 1 or len(configs) > 50
    )


def setting_factor(members: Sequence[Member], key: str) -> Factor:
    configs = (member.run.config for member in members)
    return Factor([setting_text(config[key]) if key in config else "" for config in configs], key)


def slot_factors(members: Sequence[Member]) -> list[Factor]:
    """A factor for each slot, in the order of the path."""
    slots = list(dict.fromkeys(slot for member in members for slot in member.slots))
    return [
        Factor(
            [member.slots.get(slot, "") for member in members],
            key="" if slot.startswith(UNNAMED) else slot,
            source=SOURCES.get(slot.strip(UNNAMED + "0123456789"), ""),
        )
        for slot in slots
    ]


def without(factor: Factor, other: Factor) -> Factor:
    """A name with the places cut out where it spells another factor's value."""
    pairs = list(zip(factor.values, other.values, strict=True))
    cut = {pair: tokens.without_value(*pair) for pair in set(pairs)}
    if factor.key and any(text == cut[text, value] for text, value in cut):
        return factor  # `Random Forest` does not spell the split `random`
    return Factor([cut[pair] for pair in pairs], factor.key, factor.source)


def only_where_needed(factor: Factor, others: Sequence[Factor]) -> Factor:
    """A factor that is blank for the runs that the others already tell apart."""
    if not others:
        return factor
    cells = list(zip(*(other.values for other in others), strict=True))
    sizes = Counter(cell for cell, _ in set(zip(cells, factor.values, strict=True)))
    values = [v if sizes[cell] > 1 else "" for cell, v in zip(cells, factor.values, strict=True)]
    return Factor(values, factor.key, factor.source)


def only_where_blank(factor: Factor, others: Sequence[Factor]) -> Factor:
    """A factor that only names the runs for which the others have no value."""
    rows = zip(factor.values, *(other.values for other in others), strict=True)
    return Factor(["" if any(rest) else value for value, *rest in rows], factor.key, factor.source)


def spread_explained(members: Sequence[Member], factor: Factor) -> float:
    """The share of the variation in a score that lies between the factor's levels."""
    name = min(next((member.scores for member in members if member.scores), {""}))
    by_level: dict[str, list[float]] = defaultdict(list)
    for member, level in zip(members, factor.values, strict=True):
        by_level[level] += [
            m.value for m in member.run.metrics if m.name == name and abs(m.value) < 1e100
        ]
    values = [value for group in by_level.values() for value in group]
    mean = sum(values) / max(len(values), 1)
    total = sum((value - mean) ** 2 for value in values)
    between = sum(len(g) * (sum(g) / len(g) - mean) ** 2 for g in by_level.values() if g)
    is_slight = between < len(values) * (_SLIGHT * mean) ** 2
    return between / total if total and not is_slight else 0.0


def recurs(arms: Sequence[Factor], *others: Factor) -> bool:
    """Whether there are several arms, and some arm appears under more than one level."""
    return (
        bool(others)
        and 1 < partition(arms) < partition([*arms, *others])
        and partition([*arms, *others]) > partition(others)
    )


def crosses(arms: Sequence[Factor], factor: Factor) -> bool:
    """Whether most arms appear under most of the factor's levels."""
    return recurs(arms, factor) and partition([*arms, factor]) >= 0.6 * partition(arms) * len(
        factor.levels
    )
