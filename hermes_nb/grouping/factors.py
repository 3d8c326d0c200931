"""The things that differ within a family: parts of names, columns and settings."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from hermes_nb.formats.numbers import typed
from hermes_nb.grouping import tokens
from hermes_nb.grouping.members import STATED, UNNAMED, Member
from hermes_nb.metrics.labels import label_kind
from hermes_nb.metrics.words import WORDS, joined, leaf
from hermes_nb.model import setting_text

_SLIGHT = 0.02  # of the mean: levels that differ by less are not easier and harder data
_SELF_NAMING = re.compile(r"key\d|desc(ription)?", re.IGNORECASE)
_SOURCES = {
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
            source=_SOURCES.get(slot.strip(UNNAMED + "0123456789"), ""),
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


def parts_of(factor: Factor) -> Iterator[Factor]:
    """A name as the factors that it is made of: `cifar_resnet_lr0.1` may be three."""
    is_name = joined(factor.key) in WORDS["label"]["free_names"]
    is_whole = (factor.key and not is_name) or factor.source == _SOURCES[STATED[1:]]
    if is_whole or len(factor.levels) < 2 or all(map(tokens.is_opaque, factor.levels)):
        yield factor
        return
    # A column's names were written to be read whole, so only what must be held is cut out.
    cutters = (
        _stamp_cuts,
        _repeat_cuts,
        *(() if is_name else (tokens.crossing,)),
        _dataset_cuts,
        _counter_cuts,
    )
    if not (cuts := next(filter(None, (cut(factor.levels) for cut in cutters)), None)):
        yield factor
        return
    for side in (0, 1):
        values = [cuts[text][side] for text in factor.values]
        yield from parts_of(Factor(values, source=factor.source or _SOURCES["name"]))


def _stamp_cuts(names: set[str]) -> dict[str, tuple[str, str]] | None:
    cuts = {text: tokens.stamp_in(text) for text in names}
    return cuts if 2 * sum(map(all, cuts.values())) > len(cuts) else None


def _repeat_cuts(names: set[str]) -> dict[str, tuple[str, str]] | None:
    """Each name as the rest and its `run2`, when some rests have several."""
    cuts = {text: tokens.repeat_in(text) for text in names}
    sizes = Counter(rest for rest, repeat in cuts.values() if rest and repeat)
    return cuts if sum(size > 1 for size in sizes.values()) > 1 else None


def _counter_cuts(names: set[str]) -> dict[str, tuple[str, str]] | None:
    """Each name as the rest and a closing number, when those count repeats of every rest."""
    parts = {text: re.fullmatch(r"(.+)[_\- ](\d+)", text) for text in names}
    cuts = {text: (found[1], found[2]) for text, found in parts.items() if found}
    rests, numbers = ({cut[side] for cut in cuts.values()} for side in (0, 1))
    is_full = len(names) == len(cuts) == len(rests) * len(numbers)
    is_seeds = (
        is_full and tokens.are_counters(numbers) and not any(map(tokens.names_setting, rests))
    )
    return cuts if is_seeds and (len(rests) > 1 or max(map(int, numbers)) > 41) else None


def _dataset_cuts(names: set[str]) -> dict[str, tuple[str, str]] | None:
    """Each name as a dataset and the rest, when most name one and some rest recurs across them."""
    cuts = {text: tokens.without_dataset(text) for text in names}
    datasets, rests = map(set, zip(*cuts.values(), strict=True))
    if len(datasets - {""}) < 2 or 2 * sum(bool(found) for found, _ in cuts.values()) < len(names):
        return None
    homes = Counter(rest for found, rest in set(cuts.values()) if found and rest)
    return cuts if len(rests) > 1 and max(homes.values(), default=0) > 1 else None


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
