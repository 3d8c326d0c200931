"""Whether the arms' identities agree, slot by slot. Unknown never equals unknown."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

from hermes_nb.corpus.identity.facts import FIELDS, PLACES, Fact, Identity, Slot, relate
from hermes_nb.corpus.identity.names import Relation
from hermes_nb.model import replace

Value: TypeAlias = tuple[Fact, ...]  # all that one run says in one slot

# Replicates may each have their own fold of the data, provided that every arm has the same folds.
_PER_REPLICATE = ("path", "split", "split_seed", "fingerprint", "task_hash", "size", "other")
_PER_TOKEN = ("tokenizer", "vocab_size")
_MOST_PAIRED = 40


@dataclass(frozen=True)
class Finding:
    """One slot across the arms."""

    slot: Slot
    relation: Relation  # among the runs that have a value
    values: Mapping[str, Sequence[Value]]  # each arm's distinct values
    lacking: tuple[str, ...]  # the arms with a run that has none

    @property
    def is_settled(self) -> bool:
        return self.relation == "same" and not self.lacking

    @property
    def facts(self) -> list[Fact]:
        return [fact for values in self.values.values() for value in values for fact in value]


@dataclass(frozen=True)
class Agreement:
    arms: Mapping[str, Sequence[Identity]]
    findings: tuple[Finding, ...]  # of the slots that matter for the metric
    aside: tuple[Finding, ...]  # of those that do not
    hints: tuple[Finding, ...]  # what is only inferred, for fields that are not settled
    unidentified: tuple[str, ...]  # the arms with a run that does not say what its data is
    conflicts: Mapping[str, Sequence[str]]  # each conflict's arms
    changed: Mapping[str, Sequence[str]]  # data written between runs, and the arms from before

    @property
    def identities(self) -> list[Identity]:
        return [identity for identities in self.arms.values() for identity in identities]

    @property
    def differing(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.relation == "differ"]

    @property
    def is_same(self) -> bool:
        return (
            bool(self.arms)
            and not (self.unidentified or self.conflicts or self.changed)
            and all(finding.is_settled for finding in self.findings)
            and all(hint.relation == "same" for hint in self.hints)
        )


def assess(arms: Mapping[str, Sequence[Identity]], is_per_token: bool) -> Agreement:
    """`is_per_token`: the metric, like a loss, depends on the tokenizer and the length."""
    everyone = [identity for identities in arms.values() for identity in identities]
    slots = {fact.slot for identity in everyone for fact in identity.facts}
    if is_per_token and not all(identity.is_text is False for identity in everyone):
        held = {slot.field for slot in slots if slot.role != "train"}
        slots |= {Slot(field) for field in ("tokenizer", "seq_len") if field not in held}
    is_declared = len({i.entry for i in everyone}) == 1 and everyone[0].entry is not None
    found = [_finding(slot, arms, is_declared) for slot in _ordered(slots)]
    aside = [f for f in found if f.slot.field in _PER_TOKEN and not is_per_token]
    conflicts: dict[str, list[str]] = {}
    for arm, identities in arms.items():
        for conflict in dict.fromkeys(c for identity in identities for c in identity.conflicts):
            conflicts.setdefault(conflict, []).append(arm)
    return Agreement(
        arms,
        tuple(finding for finding in found if finding not in aside),
        tuple(aside),
        tuple(_hints(arms, found, is_per_token)),
        tuple(arm for arm, held in arms.items() if not all(map(_is_identified, held))),
        conflicts,
        _changed(arms),
    )


def _changed(arms: Mapping[str, Sequence[Identity]]) -> dict[str, list[str]]:
    seen: dict[tuple[str, bool], dict[str, None]] = {}
    for arm, identities in arms.items():
        for age in (age for identity in identities for age in identity.newer):
            seen.setdefault(age, {})[arm] = None
    return {
        path: list(held)
        for (path, is_newer), held in seen.items()
        if is_newer and (path, False) in seen
    }


def _ordered(slots: Iterable[Slot]) -> list[Slot]:
    order = list(FIELDS)
    return sorted(slots, key=lambda slot: (order.index(slot.field), slot.role or "", slot.kind))


def _is_identified(identity: Identity) -> bool:
    return any(fact.identifies for fact in identity.facts)


def _hints(
    arms: Mapping[str, Sequence[Identity]], found: Sequence[Finding], is_per_token: bool
) -> list[Finding]:
    """A run's own record beats a hint, so a hint counts only where the run is silent."""
    guesses = {arm: [_with_hints(identity) for identity in held] for arm, held in arms.items()}
    slots = {f.slot for held in guesses.values() for i in held for f in i.facts if _is_hint(f)}
    settled = {finding.slot for finding in found if finding.is_settled}
    return [
        _finding(slot, guesses, False)
        for slot in _ordered(slots - settled)
        if is_per_token or slot.field not in _PER_TOKEN
    ]


def _is_hint(fact: Fact) -> bool:
    return fact.grade == "inferred"


def _with_hints(identity: Identity) -> Identity:
    held = {fact.field for fact in identity.facts}
    held |= set(PLACES) if _is_identified(identity) else set()
    hints = [hint for hint in identity.hints if hint.field not in held]
    return replace(identity, facts=(*identity.facts, *hints))


def _finding(slot: Slot, arms: Mapping[str, Sequence[Identity]], is_declared: bool) -> Finding:
    values: dict[str, list[Value]] = {}
    silent: dict[str, list[Identity]] = {}
    for arm, identities in arms.items():
        distinct: dict[object, Value] = {}
        for identity in identities:
            if value := _value(identity, slot):
                distinct.setdefault(_gist(value), value)
            else:
                silent.setdefault(arm, []).append(identity)
        if distinct:
            values[arm] = list(distinct.values())
    contents = {fact.content for held in values.values() for value in held for fact in value}
    lacking = [
        arm
        for arm, identities in silent.items()
        if not all(_is_excused(identity, slot, contents, is_declared) for identity in identities)
    ]
    return Finding(slot, _relation(slot, values), values, tuple(lacking))


def _value(identity: Identity, slot: Slot) -> Value:
    facts = sorted((f for f in identity.facts if f.slot == slot), key=lambda f: (f.key, f.value))
    if len(facts) > 1 and all(relate(facts[0], fact) == "same" for fact in facts):
        return (facts[0],)
    return tuple(facts)


def _gist(value: Value) -> object:
    return tuple((len(value) > 1 and fact.key, fact.value, fact.content) for fact in value)


def _is_excused(
    identity: Identity, slot: Slot, contents: set[str | None], is_declared: bool
) -> bool:
    """Whether a run needs no name or path here, as a hash or the manifest already ties it in."""
    if slot.field not in PLACES:
        return False
    own = {fact.content for fact in identity.facts if fact.content}
    return is_declared or contents <= own


def _relation(slot: Slot, values: Mapping[str, Sequence[Value]]) -> Relation:
    distinct = list({_gist(v): v for held in values.values() for v in held}.values())
    pairs = [(distinct[0], value) for value in distinct]
    pairs += combinations(distinct[1:_MOST_PAIRED], 2)
    relation = _worst(_relate_values(*pair) for pair in pairs)
    sets = [set(map(_gist, held)) for held in values.values()]
    if slot.field in _PER_REPLICATE and any(len(gists) > 1 for gists in sets):
        if all(gists == sets[0] for gists in sets):
            return _worst(_relate_values(value, value) for value in distinct)
        if relation == "differ" and set.intersection(*sets):
            return "unsure"
    return relation


def _relate_values(one: Value, other: Value) -> Relation:
    if len(one) == len(other) == 1:
        return relate(one[0], other[0])
    if [fact.key for fact in one] == [fact.key for fact in other]:
        return _worst(map(relate, one, other))
    shared = [relate(a, b) for a in one for b in other if a.key and a.key == b.key]
    every = [relate(a, b) for a in one for b in other]
    return "differ" if "differ" in shared or set(every) == {"differ"} else "unsure"


def _worst(relations: Iterable[Relation]) -> Relation:
    found = set(relations)
    return "differ" if "differ" in found else "unsure" if "unsure" in found else "same"
