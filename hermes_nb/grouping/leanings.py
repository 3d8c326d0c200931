"""What kind of thing a factor seems to be, from its key and its values."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from typing import Literal, TypeAlias

from hermes_nb.grouping import tokens
from hermes_nb.grouping.factors import (
    Factor,
    partition,
)
from hermes_nb.metrics.labels import (
    are_languages,
    is_ablation,
    is_dataset,
    is_method,
    label_kind,
    mostly,
)
from hermes_nb.metrics.words import joined

Leaning: TypeAlias = Literal["arms", "tuned", "conditions", "counter", "opaque", "unknown"]

_AMOUNT = re.compile(r".*\..*|\d{1,7}")  # a longer number is a job, a time or a hash
_COUNTER_KEYS = (
    "run",
    "runid",
    "runname",
    "name",
    "trial",
    "id",
    "idx",
    "runidx",
    "runindex",
    "trialid",
)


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
        if factor.key and joined(factor.key) not in _COUNTER_KEYS:
            return None
        if all(map(tokens.is_random_name, levels)) and not mostly(is_method, levels):
            return "opaque"
        if not all(map(tokens.is_opaque, levels)):
            return None
        if tokens.are_counters(levels):
            return "counter"
        is_amount = any(_AMOUNT.fullmatch(level) for level in levels)
        return None if is_amount and not factor.key and not self.mirrors(factor) else "opaque"

    def _as_name(self, factor: Factor) -> Leaning:
        """What a factor's key says, else that of a setting that mirrors it, else its values."""
        levels = factor.levels - {""}
        keys = [factor.key] if factor.key else [setting.key for setting in self.mirrors(factor)]
        spelled = {tokens.key_of(level) or "" for level in tokens.without_shared(levels).values()}
        if len(spelled) == 1 and not factor.key:
            keys += spelled
        kinds = {label_kind(key) for key in keys}
        if "conditions" in kinds and are_ablations(factor):
            return "arms"
        if "conditions" in kinds or any(key in self.elsewhere for key in keys):
            return "conditions"
        if (mostly(is_dataset, levels) and not mostly(is_method, levels)) or are_languages(levels):
            return "conditions"
        if "arms" in kinds or mostly(is_method, levels):
            return "arms"
        return "tuned" if "tuned" in kinds or mostly(tokens.is_tuned, levels) else "unknown"

    def mirrors(self, factor: Factor) -> list[Factor]:
        """The settings that part the runs just as the factor does."""
        size = len(factor.levels)
        return [s for s in self.settings if len(s.levels) == size == partition([s, factor])]


def are_ablations(factor: Factor) -> bool:
    """A column such as `subset` or `condition` can hold what was left out, and not the data."""
    return len(factor.levels) > 2 and mostly(is_ablation, factor.levels)
