"""Which of a family's factors make its arms, its conditions and its seeds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from hermes_nb.grouping.assumed_seeds import take_seeds
from hermes_nb.grouping.cuts import parts_of
from hermes_nb.grouping.factors import (
    Factor,
    determines,
    only_where_blank,
    only_where_needed,
    partition,
    recurs,
    setting_factor,
    slot_factors,
    without,
)
from hermes_nb.grouping.holding import held_among, pooled_datasets
from hermes_nb.grouping.leanings import Leanings, are_ablations
from hermes_nb.grouping.members import Member, are_disjoint
from hermes_nb.metrics.labels import label_kind
from hermes_nb.metrics.roles import is_incidental, role_of
from hermes_nb.metrics.words import leaf

_SAMPLE = 2000
_FEW_SETTINGS = 3


@dataclass
class Design:
    arms: list[Factor] = field(default_factory=list)
    conditions: list[Factor] = field(default_factory=list)
    seeds: list[Factor] = field(default_factory=list)
    names: list[Factor] = field(default_factory=list)  # constant, and enough for a lone arm


class Designer:
    """Works out one family's design. `elsewhere` holds settings that are conditions next door."""

    def __init__(
        self, members: Sequence[Member], varying: Sequence[str], elsewhere: Container[str] = ()
    ) -> None:
        self.members = members
        real = [
            key
            for key in varying
            if not is_incidental(key) and role_of(key) not in ("count", "step")
        ]
        self.settings = [setting_factor(members, key) for key in sorted(real, key=_preference)]
        self.spare = [
            setting_factor(members, k) for k in varying if role_of(k) in ("count", "step")
        ]
        self.leanings = Leanings(self.settings, elsewhere)
        self.seed = Factor([f"{member.seed}|{member.fold}" for member in members])

    def design(self, by: Sequence[Factor] = (), per: Sequence[Factor] = ()) -> Design:
        slots = [factor for factor in slot_factors(self.members) if factor.key != "row"]
        design = Design(conditions=list(per), names=slots)
        held = [*per, *self._recorded_conditions(slots, [*by, *per])]
        for condition in held:
            others = (slot for slot in slots if not slot.key or slot.key != condition.key)
            slots = [without(slot, condition) for slot in others]
        named = [part for slot in slots for part in parts_of(slot) if len(part.levels) > 1]
        named = [
            f for f in named if not (held and determines(held, f)) and not self._is_evaluation(f)
        ]
        design.conditions = held
        design.seeds = take_seeds(named, self.members, self.seed, self.leanings)
        factors = self._with_settings(named, design)
        design.conditions += held_among(factors, self.members, self.leanings, bool(held))
        if by:
            design.conditions = [c for c in design.conditions if c in per or not determines(by, c)]
            design.arms = list(by)
        else:
            design.arms = self._needed([f for f in factors if f not in design.conditions])
            if not per and (pooled := pooled_datasets(design.arms, design.conditions)):
                return self.design(per=[pooled])
        return design

    def _recorded_conditions(self, slots: list[Factor], given: list[Factor]) -> list[Factor]:
        """Datasets and tasks in the settings, when the same arms recur across them."""
        found: list[Factor] = []
        for setting in self.settings:
            is_data = (
                label_kind(setting.key) == "conditions" or setting.key in self.leanings.elsewhere
            )
            is_data = is_data and not are_ablations(setting)
            is_new = len(setting.levels - {""}) > 1 and not determines([*given, *found], setting)
            if is_data and is_new and self._has_arms_across(setting, slots):
                # A dataset tells its domain, so the domain adds nothing.
                found = [*(held for held in found if not determines([setting], held)), setting]
        return found

    def _has_arms_across(self, setting: Factor, slots: list[Factor]) -> bool:
        names = [without(slot, setting) for slot in slots if slot.key != setting.key]
        names = [
            name for name in names if len(name.levels) > 1 and not self.leanings.as_number(name)
        ]
        others = [other for other in self.settings if not determines([setting], other)]
        if not names:
            return recurs(others, setting) if others else setting.key in self.leanings.elsewhere
        # A name may spell the dataset in a way of its own, and then only mirror the settings.
        mirrors_settings = partition([*others, setting]) == partition(names)
        return recurs(names, setting) or (mirrors_settings and recurs(others, setting))

    def _is_evaluation(self, factor: Factor) -> bool:
        """Whether each level has metrics of its own, so that its files add up to one arm."""
        if factor.key or len(self.members) < 2 * len(factor.levels):
            return False
        findings: dict[str, set[tuple[str, str | None]]] = defaultdict(set)
        for member, level in zip(self.members[:_SAMPLE], factor.values, strict=False):
            findings[level] |= member.findings
        is_shared = partition([factor, self.seed]) < len(self.members)
        return is_shared and len(findings) > 1 and are_disjoint(findings.values())

    def _with_settings(self, named: list[Factor], design: Design) -> list[Factor]:
        """Add settings where names say nothing, or leave runs that cannot be told apart."""
        factors = [f for f in named if self.leanings.of(f) not in ("opaque", "counter")]
        numbers = [factor for factor in named if factor not in factors]
        fixed = [*design.conditions, *design.seeds]
        if self._are_too_many([f for f in numbers if f.key], [*factors, *fixed]):
            return [*factors, *numbers]
        if numbers or not factors or any(map(_has_repeats, self._shared_cells([*factors, *fixed]))):
            for setting in self.settings:
                if not determines([*factors, *fixed], setting):
                    factors.append(setting)
        for factor in (*numbers, *self.spare):
            cells = self._shared_cells([*factors, *fixed])
            # Reruns of one seed, or of none, could differ in anything: they are no replicates.
            is_needed = any(len(set(seeds)) == 1 for seeds in cells) or (
                self.leanings.of(factor) == "counter" and any(map(_has_repeats, cells))
            )
            if is_needed and not determines([*factors, *fixed], factor):
                factors.append(factor)
        return factors

    def _are_too_many(self, numbers: list[Factor], known: list[Factor]) -> bool:
        """Whether a table's own `run_id` is a better label than a few of its many settings."""
        counted = {number.key for number in numbers if self.leanings.of(number) == "counter"}
        free = [s for s in self.settings if s.key not in counted and not determines(known, s)]
        return bool(counted) and len(free) > _FEW_SETTINGS

    def _shared_cells(self, factors: list[Factor]) -> list[list[str]]:
        """The seeds of each set of runs that these factors leave together, and that overlap."""
        cells: dict[tuple[object, ...], list[int]] = defaultdict(list)
        rows = zip(range(len(self.members)), *(f.values for f in factors), strict=True)
        for place, *cell in rows:
            cells[tuple(cell)].append(place)
        return [
            [self.seed.values[place] for place in places]
            for places in cells.values()
            if len(places) > 1 and not are_disjoint(self.members[p].findings for p in places)
        ]

    def _needed(self, factors: list[Factor]) -> list[Factor]:
        """Without those that add nothing to the label, the least readable going first."""
        order = ("opaque", "counter", "unknown", "conditions", "tuned", "arms")
        ranks = {factor: order.index(self.leanings.of(factor)) for factor in factors}
        numbers = [factor for factor in factors if ranks[factor] < order.index("unknown")]
        kept = list(factors)
        for factor in sorted(factors, key=lambda f: (ranks[f], -factors.index(f))):
            # A hash tells every setting, but no reader could tell them from it.
            others = [
                f for f in kept if f is not factor and (factor in numbers or f not in numbers)
            ]
            if ranks[factor] == order.index("arms"):  # a name, whatever the settings happen to tell
                others = [f for f in others if not f.key or ranks[f] == ranks[factor]]
            if others and determines(others, factor):
                rest = only_where_blank(factor, others)
                if any(rest.values) and factor not in numbers and factor not in self.settings:
                    kept[kept.index(factor)], ranks[rest] = rest, ranks[factor]
                else:
                    kept.remove(factor)
        readable = [factor for factor in kept if factor not in numbers]
        return readable + [only_where_needed(f, readable) for f in kept if f in numbers]


def _has_repeats(seeds: list[str]) -> bool:
    return len(set(seeds)) < len(seeds)


def _preference(key: str) -> tuple[int, int, str]:
    order = {"arms": 0, "conditions": 1, "tuned": 2}
    return order.get(label_kind(key) or "", 3), len(leaf(key)), key
