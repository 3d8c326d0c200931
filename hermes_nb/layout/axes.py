"""An axis is anything that varies within a family. How axes relate is all the structure has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

from hermes_nb.layout import tokens

Origin: TypeAlias = Literal[
    "folder", "name", "key", "header", "column", "setting", "template", "pattern", "recorded"
]
_CROSSED = 1.4  # levels for each arm, and arms for each level, on average


@dataclass(eq=False)
class Axis:
    """One value for each member of a family; "" where a member has none."""

    name: str  # what a user types to pin it
    values: list[str]
    origin: Origin
    key: str = ""  # the authors' own word for it: a column, a setting or a variable
    whole: str = ""  # the axis that it was cut from
    aliases: tuple[str, ...] = ()
    gap: str = "_"  # what joins it to the other parts of its whole
    _counts: dict[frozenset[Axis], int] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def levels(self) -> frozenset[str]:
        return frozenset(self.values)

    @property
    def is_path(self) -> bool:
        return self.origin in ("folder", "name")

    def describe(self) -> str:
        if self.origin == "recorded" and not self.key:
            return "the recorded label"
        if self.origin == "key" and not self.key:
            return self.whole or self.name
        return self.key or f"the {'name' if self.origin == 'column' else self.origin}"

    def with_values(self, values: list[str]) -> Axis:
        return replace(self, values=values)


def cells(axes: Iterable[Axis]) -> int:
    """How many different combinations of these axes' values there are."""
    chosen = frozenset(axes)
    if len(chosen) < 2:
        return len(next(iter(chosen)).levels) if chosen else 1
    known = min(chosen, key=id)._counts
    if chosen not in known:
        known[chosen] = len(set(zip(*(axis.values for axis in chosen), strict=True)))
    return known[chosen]


def determines(causes: Sequence[Axis], effect: Axis) -> bool:
    return cells([*causes, effect]) == cells(causes)


def mirrors(one: Axis, other: Axis) -> bool:
    """Whether two axes part the runs alike."""
    return len(one.levels) == len(other.levels) == cells([one, other])


def recurs(arms: Sequence[Axis], *others: Axis) -> bool:
    """Whether there are several arms, and some arm appears under more than one level."""
    both = cells([*arms, *others])
    return bool(others) and 1 < cells(arms) < both and both > cells(others)


def crosses(arms: Sequence[Axis], axis: Axis) -> bool:
    """Whether several arms recur across the axis, and its levels mostly hold several arms."""
    both = cells([*arms, axis])
    return recurs(arms, axis) and both >= max(
        cells(arms) + 2, _CROSSED * cells(arms), _CROSSED * len(axis.levels)
    )


def without(axis: Axis, other: Axis) -> Axis:
    """A name with the places cut out where it spells another axis's value."""
    pairs = list(zip(axis.values, other.values, strict=True))
    cut = {pair: tokens.without_value(*pair) for pair in set(pairs)}
    unchanged = [text == cut[text, value] for text, value in cut]
    if all(unchanged) or (axis.key and any(unchanged)):
        return axis  # `Random Forest` does not spell the split `random`
    return axis.with_values([cut[pair] for pair in pairs])


def only_where_needed(axis: Axis, others: Sequence[Axis]) -> Axis:
    """An axis that is blank for the runs that the others already tell apart."""
    if not others:
        return axis
    pairs = list(zip(zip(*(o.values for o in others), strict=True), axis.values, strict=True))
    sizes = Counter(cell for cell, _ in set(pairs))
    return axis.with_values([value if sizes[cell] > 1 else "" for cell, value in pairs])


def only_where_blank(axis: Axis, others: Sequence[Axis]) -> Axis:
    """An axis that only names the runs for which the others have no value."""
    rows = zip(axis.values, *(other.values for other in others), strict=True)
    return axis.with_values(["" if any(rest) else value for value, *rest in rows])
