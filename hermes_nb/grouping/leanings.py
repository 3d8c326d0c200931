"""What kind of thing a factor seems to be, from its key and its values."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Sequence
from typing import Literal, TypeAlias

from hermes_nb.formats.numbers import as_number
from hermes_nb.grouping import marks, tokens
from hermes_nb.grouping.factors import (
    Factor,
    partition,
)
from hermes_nb.metrics.labels import (
    are_slices,
    is_ablation,
    is_dataset,
    is_method,
    label_kind,
    mostly,
)
from hermes_nb.metrics.values import is_round
from hermes_nb.metrics.words import WORDS, joined

Leaning: TypeAlias = Literal["arms", "tuned", "conditions", "counter", "opaque", "unknown"]

_SOME = 4  # one level in this many
_AMOUNT = re.compile(r".*\..*|\d{1,7}")  # a longer number is a job, a time or a hash
_NAME_KEYS = ("run", "runid", "runname", "name", "trial", "id", "idx")


class Leanings:
    """`elsewhere` holds the settings that are conditions in another family of the project."""

    def __init__(self, settings: Sequence[Factor], elsewhere: Container[str]) -> None:
        self.settings = settings
        self.elsewhere = elsewhere
        self._known: dict[Factor, Leaning] = {}

    def of(self, factor: Factor) -> Leaning:
        if factor not in self._known:
            self._known[factor] = self.as_number(factor) or self._as_name(factor)
        return self._known[factor]

    def as_number(self, factor: Factor) -> Leaning | None:
        """Counters, times, hashes and a tracker's random names say nothing about what differs."""
        levels = factor.levels - {""}
        key = joined(factor.key)
        is_numbered = key in WORDS["label"]["run_numbers"] and all(map(str.isdecimal, levels))
        # An `experiment` number that several rows share is a study, and no repeat.
        is_numbered &= key.startswith(("run", "trial")) or len(levels) == len(factor.values)
        if key and key not in _NAME_KEYS and not is_numbered:
            is_stamp = all(marks.is_hash(v) or not marks.stamp_in(v)[0] for v in levels)
            return "opaque" if levels and is_stamp else None
        if all(map(marks.is_random_name, levels)) and not mostly(is_method, levels):
            return "opaque"
        if not all(map(marks.is_opaque, levels)):
            return None
        if marks.are_counters(levels):
            return "counter"
        if factor.key or not any(_AMOUNT.fullmatch(level) for level in levels):
            return "opaque"
        # A setting that goes with the number names it better, unless that number was chosen.
        is_chosen = all(is_round(as_number(level) or math.nan) for level in levels - {"0"})
        mirrors = [s for s in self.mirrors(factor) if not is_chosen or s.levels == factor.levels]
        return "opaque" if mirrors else None

    def _as_name(self, factor: Factor) -> Leaning:
        """What a factor's key says, else that of a setting that mirrors it, else its values."""
        levels = factor.levels - {""}
        keys = [factor.key] if factor.key else [setting.key for setting in self.mirrors(factor)]
        spelled = {marks.key_of(level) or "" for level in tokens.without_shared(levels).values()}
        if len(spelled) == 1 and not factor.key:
            keys += spelled
        kinds = {label_kind(key) for key in keys}
        if "conditions" in kinds and are_ablations(factor):
            return "arms"
        if "conditions" in kinds or any(key in self.elsewhere for key in keys):
            return "conditions"
        levels = tokens.without_boilerplate(levels)
        if (mostly(is_dataset, levels) and not mostly(is_method, levels)) or are_slices(levels):
            return "conditions"
        if "arms" in kinds or joined(factor.key) == "description" or mostly(is_method, levels):
            return "arms"
        if "tuned" in kinds or mostly(marks.is_tuned, levels) or mostly(marks.is_size, levels):
            return "tuned"
        return _by_a_few(levels)

    def mirrors(self, factor: Factor) -> list[Factor]:
        """The settings that part the runs just as the factor does."""
        size = len(factor.levels)
        return [s for s in self.settings if len(s.levels) == size == partition([s, factor])]


def _by_a_few(levels: set[str]) -> Leaning:
    """No list knows every name. A few known ones speak for the rest, if none says otherwise."""
    datasets = sum(map(is_dataset, levels))
    designs = sum(is_method(level) or "+" in level for level in levels)
    if _SOME * datasets >= len(levels) and not designs:
        return "conditions"
    return "arms" if _SOME * designs >= len(levels) and not datasets else "unknown"


def are_ablations(factor: Factor) -> bool:
    """A column such as `subset` or `condition` can hold what was left out, and not the data."""
    if joined(factor.key) in ("condition", "function") and not any(map(is_dataset, factor.levels)):
        return mostly(is_method, factor.levels)
    return len(factor.levels) > 2 and mostly(is_ablation, factor.levels)
