"""A family's layout, written on its runs: arm, seed, condition and the rule in a line."""

from __future__ import annotations

import re
from collections.abc import Sequence

from hermes_nb.formats.numbers import typed
from hermes_nb.layout import marks, tokens
from hermes_nb.layout.axes import Axis
from hermes_nb.layout.choice import Layout
from hermes_nb.layout.members import lone_arm, with_condition
from hermes_nb.model import Pins, Run, replace
from hermes_nb.vocabulary.labels import label_kind
from hermes_nb.vocabulary.words import leaf

_SAMPLED = re.compile(r"-?\d{1,3}\.\d{9,}(e-\d+)?")
_SELF_NAMING = re.compile(r"desc(ription)?", re.IGNORECASE)


def place(layout: Layout, pins: Pins, family: str | None = None, basis: str = "") -> list[Run]:
    """The layout's runs. They keep their family unless one is named; `basis` says why it is one."""
    members = layout.grid.members
    blanks = [""] * len(members)
    arms = _labels(layout.arms) or [_lone_label(layout, family)] * len(members)
    conditions = _labels(layout.conditions, bare=len(layout.conditions) == 1) or blanks
    seeds, folds = (_numbers(layout.having(role)) or blanks for role in ("seed", "fold"))
    is_from_columns = all(axis.origin == "column" for axis in layout.arms)
    rule = _rule(layout, basis, pins)
    doubts = tuple(layout.doubts)
    assumed = layout.assumed.name if layout.assumed else ""
    return [
        with_condition(
            replace(
                member.run,
                family=family or member.run.family,
                arm=arm or ("?" if is_from_columns else "default"),
                seed=seed or None,
                fold=fold or None,
                given=member.given,
                pins=pins or None,
                doubts=doubts,
                assumed=assumed,
                rule=rule,
            ),
            condition or None,
        )
        for member, arm, seed, fold, condition in zip(
            members, arms, seeds, folds, conditions, strict=True
        )
    ]


def _lone_label(layout: Layout, family: str | None) -> str:
    members = layout.grid.members
    names = [axis for axis in layout.grid.names if any(axis.levels)]
    if names and len(names[-1].levels) == 1 and not (names[-1].is_path and lone_arm(members)):
        return _labels(names[-1:])[0]
    return lone_arm(members) or family or members[0].run.family or "all"


def _numbers(axes: Sequence[Axis]) -> list[str]:
    """Seeds or folds. A name that spells the recorded seed is not a second one."""
    rows = zip(*(axis.values if axis.key else _labels([axis]) for axis in axes), strict=True)
    return ["/".join(dict.fromkeys(filter(None, row))) for row in rows]


def _labels(axes: Sequence[Axis], bare: bool = False) -> list[str]:
    leaves = [leaf(axis.key) for axis in axes]
    has_keys = any(axis.key and axis.origin != "template" and not axis.is_path for axis in axes)
    labels: list[str] = []
    for place, axis in enumerate(axes):
        is_name = (axis.is_path or bool(axis.whole)) and not axis.key
        short = tokens.without_shared(axis.levels) if is_name else _shorter(axis.levels)
        is_unique = leaves.count(leaf(axis.key)) == 1
        texts = {
            level: level if bare and axis.key else _label(axis, short.get(level, level), is_unique)
            for level in axis.levels
        }
        if not place:
            labels = [texts[value] for value in axis.values]
            continue
        is_part = axis.whole == axes[place - 1].whole != "" or axis.origin == "template"
        is_keyed = has_keys or (is_part and axis.is_path and axis.key)
        gap = "," if is_keyed else axis.gap if is_part else "/"
        pairs = zip(labels, map(texts.__getitem__, axis.values), strict=True)
        labels = [
            f"{label}{gap}{text}" if label and text else label or text for label, text in pairs
        ]
    return labels


def _label(axis: Axis, level: str, is_unique: bool) -> str:
    """A name speaks for itself. A number, a truth value or an odd setting needs its key."""
    if axis.key in ("seed", "fold") and level:
        return f"{axis.key}={level}"
    if not axis.key or not level or axis.key == "arm" or axis.is_path:
        return level
    is_naming = label_kind(axis.key) or _SELF_NAMING.fullmatch(axis.key) or not is_unique
    is_word = isinstance(typed(level), str | None) and axis.origin != "pattern"
    if is_word and (is_naming or axis.origin == "template"):
        return level
    return f"{leaf(axis.key) if is_unique else axis.key}={level}"


def _shorter(levels: frozenset[str]) -> dict[str, str]:
    """Sampled values, such as 0.00198130123418, with no more digits than tell them apart."""
    sampled = {text: float(text) for text in levels if _SAMPLED.fullmatch(text)}
    for digits in range(3, 8) if sampled else ():
        short = {text: f"{value:.{digits}g}" for text, value in sampled.items()}
        if len({short.get(text, text) for text in levels}) == len(levels):
            return short
    return {}


def _rule(layout: Layout, basis: str, pins: Pins) -> str:
    def sources(axes: Sequence[Axis]) -> str:
        return " and ".join(dict.fromkeys(axis.describe() for axis in axes))

    if pins.pattern:
        return f"by the pattern {pins.pattern}"
    parts = [f"family: {basis}"] if basis else []
    parts.append(f"arm: {sources(layout.arms) or 'nothing differs'}")
    if layout.conditions:
        parts.append(f"condition: {sources(layout.conditions)}")
    if guessed := layout.assumed:
        kind = "bare number" if marks.are_counters(guessed.levels - {""}) else "time or hash"
        parts.append(f"seed: {guessed.key or f'the {kind} in {guessed.describe()}'} (assumed)")
    elif layout.having("seed"):
        parts.append("seeds averaged")
    return "; ".join(parts)
