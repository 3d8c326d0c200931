"""One object or curve that holds several arms, each in its metrics' names: `vit_acc`, `mlp_acc`."""

from __future__ import annotations

import re
from functools import lru_cache

from hermes_nb.model import replace
from hermes_nb.readers.columns import HEADER
from hermes_nb.readers.entries import Entry
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import is_method, mostly
from hermes_nb.vocabulary.roles import role_of

_GAP = re.compile(r" (?:-|for|of|with) |[_ ]")
_CHART_COLUMN = re.compile(r"(.+) - (\S+?)(__MIN|__MAX)?")  # as W&B exports a chart


def with_arms_apart(entries: list[Entry]) -> list[Entry]:
    """An entry for each arm, after the file's own, which keeps the names as they are spelled."""
    if len(entries) != 1 or entries[0].labels:
        return entries
    (own,) = entries
    cuts, keeps_own = _cuts(tuple(own.metrics))
    return (entries if keeps_own else []) + _apart(own, cuts) if cuts else entries


@lru_cache(maxsize=1 << 8)  # siblings have the same names
def _cuts(keys: tuple[tuple[str, str | None], ...]) -> tuple[dict[str, tuple[str, str]], bool]:
    """The arm and the metric in each name, and whether the names also stay as they are."""
    names = [name for name, condition in keys if not condition]
    if any(name.endswith("__MIN") for name in names):
        columns = filter(None, map(_CHART_COLUMN.fullmatch, names))
        return {c[0]: (c[1], c[2]) for c in columns if not c[3]}, False
    cuts = {}
    for name in names:
        if cut := arm_and_metric(name):
            cuts[name] = cut
        elif built_in_name(name) and role_of(name) == "score":
            return {}, True  # a score of its own, beside which the others are references
    arms = {arm for arm, _ in cuts.values()}
    is_shared = len({metric for _, metric in cuts.values()}) < len(cuts)
    return cuts if is_shared and mostly(is_method, arms) else {}, True


@lru_cache(maxsize=1 << 12)
def arm_and_metric(name: str) -> tuple[str, str] | None:
    if built_in_name(name):
        return None
    sides = [(name[: gap.start()], name[gap.end() :]) for gap in _GAP.finditer(name)]
    options = [*sides, *((tail, head) for head, tail in reversed(sides))]
    return next(((arm, metric) for arm, metric in options if arm and built_in_name(metric)), None)


def _apart(own: Entry, cuts: dict[str, tuple[str, str]]) -> list[Entry]:
    arms: dict[str, Entry] = {}
    for name, (arm, metric) in cuts.items():
        entry = arms.setdefault(arm, Entry(((HEADER, arm),), dict(own.config)))
        entry.add_metric(replace(own.metrics[name, None], name=metric))
    return list(arms.values())
