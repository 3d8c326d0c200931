"""Which of a family's factors make its arms, its conditions and its seeds."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from hermes_nb.grouping import tokens
from hermes_nb.grouping.factors import (
    Factor,
    determines,
    only_where_blank,
    only_where_needed,
    partition,
    parts_of,
    setting_factor,
    slot_factors,
    spread_explained,
    without,
)
from hermes_nb.grouping.leanings import Leanings, are_ablations
from hermes_nb.grouping.members import Member, are_disjoint, lone_arm
from hermes_nb.metrics.labels import is_baseline, is_method, is_model, label_kind, mostly
from hermes_nb.metrics.roles import is_incidental, role_of
from hermes_nb.metrics.words import leaf

_SAMPLE = 2000
_FEW_SETTINGS = 3
_FEWEST_REPEATS = 3
_DOMINANT = 3  # times the variation that any other factor explains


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
        design.seeds = self._take_seeds(named)
        factors = self._with_settings(named, design)
        design.conditions += self._conditions_among(factors, bool(held))
        if by:
            design.conditions = [c for c in design.conditions if c in per or not determines(by, c)]
            design.arms = list(by)
        else:
            design.arms = self._needed([f for f in factors if f not in design.conditions])
            if not per and (pooled := _pooled_datasets(design)):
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
            return _recurs(others, setting) if others else setting.key in self.leanings.elsewhere
        # A name may spell the dataset in a way of its own, and then only mirror the settings.
        mirrors_settings = partition([*others, setting]) == partition(names)
        return _recurs(names, setting) or (mirrors_settings and _recurs(others, setting))

    def _is_evaluation(self, factor: Factor) -> bool:
        """Whether each level has metrics of its own, so that its files add up to one arm."""
        if factor.key or len(self.members) < 2 * len(factor.levels):
            return False
        findings: dict[str, set[tuple[str, str | None]]] = defaultdict(set)
        for member, level in zip(self.members[:_SAMPLE], factor.values, strict=False):
            findings[level] |= member.findings
        is_shared = partition([factor, self.seed]) < len(self.members)
        return is_shared and len(findings) > 1 and are_disjoint(findings.values())

    def _take_seeds(self, named: list[Factor]) -> list[Factor]:
        """Remove from `named` the number that only counts repeats of the other factors."""
        if len(self.seed.levels) > 1:
            named[:] = [
                f
                for f in named
                if not determines([self.seed], f)
                or not (self.leanings.of(f) in ("counter", "opaque") or self._spells_seed(f))
            ]
            if all(member.seed or member.fold for member in self.members):
                return []
        for factor in reversed(named):
            others = [other for other in named if other is not factor]
            is_counter = self.leanings.of(factor) == "counter" and _recurs([factor], *others)
            if not is_counter and not self._stamps_repeats(factor, others):
                continue
            has_arms = any(self.leanings.of(other) != "conditions" for other in others)
            is_bare = all(level.isdecimal() for level in factor.levels)
            is_inner = (
                is_bare
                or not is_counter
                or factor is not named[0]
                or any(self.leanings.of(o) in ("arms", "tuned") for o in others)
            )
            settings = (s for s in self.settings if s.key != factor.key)
            if (has_arms or is_bare) and is_inner and all(determines(others, s) for s in settings):
                named.remove(factor)
                return [factor]
        return []

    def _spells_seed(self, factor: Factor) -> bool:
        return all(v == m.seed for v, m in zip(factor.values, self.members, strict=True) if v)

    def _stamps_repeats(self, factor: Factor, others: list[Factor]) -> bool:
        """Reruns come in any number. As many times or hashes for every arm are meant as repeats."""
        if not others or factor.key or any(tokens.stamp_in(text)[0] for text in factor.levels):
            return False
        sizes = set(Counter(zip(*(other.values for other in others), strict=True)).values())
        return len(sizes) == 1 and min(sizes) >= _FEWEST_REPEATS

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

    def _conditions_among(self, factors: list[Factor], has_conditions: bool) -> list[Factor]:
        """Ranking within a factor is never wrong, so one of unknown kind that crosses is held."""
        leanings = {factor: self.leanings.of(factor) for factor in factors}
        free = [f for f in factors if leanings[f] != "conditions"]
        if not free and all(f.key for f in factors) and lone_arm(self.members):
            return factors
        found = [f for f in factors if leanings[f] == "conditions" and _recurs(free, f)]
        unknown = [f for f in free if leanings[f] == "unknown"]
        if arms := [f for f in free if leanings[f] in ("arms", "counter", "opaque")]:
            return found + [f for f in unknown if _crosses(arms, f)] + _backbones(arms)
        if found or has_conditions:
            return found
        crossed = [f for f in unknown if _crosses([o for o in free if o is not f], f)]
        return self._held_among_unknown(crossed, free) if crossed else []

    def _held_among_unknown(self, unknown: list[Factor], free: list[Factor]) -> list[Factor]:
        """Where no factor is known to be the arm, the most likely one stays free."""
        hinted = [factor for factor in unknown if any(map(is_method, factor.levels))]
        if len(hinted) == 1 and len(unknown) > 1:
            return [factor for factor in unknown if factor not in hinted]
        shares = {factor: spread_explained(self.members, factor) for factor in free}
        top = max(unknown, key=lambda factor: shares[factor])
        texts = [factor for factor in unknown if not _is_numeric(factor)]
        if len(texts) == 1 and len(unknown) > 1:
            return [f for f in unknown if f not in texts]  # `pws_gain=0.1`: methods at each gain
        is_dominant = all(shares[top] > _DOMINANT * shares[f] for f in free if f is not top)
        return [top] if texts and is_dominant else []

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
                others = [f for f in others if f not in self.settings or ranks[f] == ranks[factor]]
            if others and determines(others, factor):
                rest = only_where_blank(factor, others)
                if any(rest.values) and factor not in numbers and factor not in self.settings:
                    kept[kept.index(factor)], ranks[rest] = rest, ranks[factor]
                else:
                    kept.remove(factor)
        readable = [factor for factor in kept if factor not in numbers]
        return readable + [only_where_needed(f, readable) for f in kept if f in numbers]


def _pooled_datasets(design: Design) -> Factor | None:
    """The well-known datasets that are still inside the arms' names, if arms recur across them."""
    names = [factor for factor in design.arms if not factor.key]
    rows = zip(*(name.values for name in names), strict=True)
    # Of `cifar/cifar100_wide`, the last says most.
    found = [next(filter(None, map(tokens.dataset_in, reversed(row))), "") for row in rows]
    dataset = Factor(found, source="name")
    if len(dataset.levels - {""}) < 2 or 2 * found.count("") > len(found):
        return None
    rests = [without(f, dataset) if f in names else f for f in design.arms]
    has_rivals = any(is_method(level) for rest in rests for level in rest.levels)
    is_held = determines(design.conditions, dataset)
    return dataset if has_rivals and not is_held and _recurs(rests, dataset) else None


def _backbones(arms: list[Factor]) -> list[Factor]:
    """Where paths cross well-known models with a baseline and its variants, each tests those."""
    models = [f for f in arms if not f.key and mostly(is_model, f.levels)]
    variants = [f for f in arms if f not in models and not any(map(is_model, f.levels))]
    if len(models) != 1 or len(variants) != len(arms) - 1 or partition(variants) < 3:
        return []
    has_baseline = any(is_baseline(level) for factor in variants for level in factor.levels)
    return models if has_baseline and _crosses(variants, models[0]) else []


def _has_repeats(seeds: list[str]) -> bool:
    return len(set(seeds)) < len(seeds)


def _preference(key: str) -> tuple[int, int, str]:
    order = {"arms": 0, "conditions": 1, "tuned": 2}
    return order.get(label_kind(key) or "", 3), len(leaf(key)), key


def _is_numeric(factor: Factor) -> bool:
    """Whether the levels are numbers, bare or after one key."""
    keys = {tokens.key_of(level) for level in factor.levels}
    return all(map(tokens.is_opaque, factor.levels)) or (len(keys) == 1 and None not in keys)


def _recurs(arms: Sequence[Factor], *others: Factor) -> bool:
    """Whether there are several arms, and some arm appears under more than one level."""
    return (
        bool(others)
        and 1 < partition(arms) < partition([*arms, *others])
        and partition([*arms, *others]) > partition(others)
    )


def _crosses(arms: Sequence[Factor], factor: Factor) -> bool:
    """Whether most arms appear under most of the factor's levels."""
    return _recurs(arms, factor) and partition([*arms, factor]) >= 0.6 * partition(arms) * len(
        factor.levels
    )
