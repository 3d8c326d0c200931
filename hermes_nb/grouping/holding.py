"""Which factors are held fixed, so that arms are ranked within them."""

from __future__ import annotations

from collections.abc import Sequence

from hermes_nb.grouping import marks, tokens
from hermes_nb.grouping.factors import (
    Factor,
    crosses,
    determines,
    partition,
    recurs,
    spread_explained,
    without,
)
from hermes_nb.grouping.leanings import Leanings
from hermes_nb.grouping.members import Member, lone_arm
from hermes_nb.metrics.labels import is_ablation, is_baseline, is_method, is_model, mostly

_DOMINANT = 3  # times the variation that any other factor explains


def held_among(
    factors: list[Factor], members: Sequence[Member], leanings: Leanings, has_conditions: bool
) -> list[Factor]:
    """Ranking within a factor is never wrong, so one of unknown kind that crosses is held."""
    free = [f for f in factors if leanings.of(f) != "conditions"]
    if not free and all(f.key for f in factors) and lone_arm(members):
        return factors
    found = [f for f in factors if f not in free and recurs(free, f)]
    unknown = [f for f in free if leanings.of(f) == "unknown"]
    if arms := [f for f in free if leanings.of(f) in ("arms", "counter", "opaque")]:
        return found + [f for f in unknown if crosses(arms, f)] + _backbones(arms)
    if found or has_conditions:
        return found
    crossed = [f for f in unknown if crosses([o for o in free if o is not f], f)]
    return _held_among_unknown(crossed, free, members) if crossed else []


def _held_among_unknown(
    unknown: list[Factor], free: list[Factor], members: Sequence[Member]
) -> list[Factor]:
    """Where no factor is known to be the arm, the most likely one stays free."""
    hinted = [factor for factor in unknown if any(map(is_method, factor.levels))]
    if len(hinted) == 1 and len(unknown) > 1:
        return [factor for factor in unknown if factor not in hinted]
    shares = {factor: spread_explained(members, factor) for factor in free}
    top = max(unknown, key=lambda factor: shares[factor])
    texts = [factor for factor in unknown if not _is_numeric(factor)]
    if len(texts) == 1 and len(unknown) > 1:
        return [f for f in unknown if f not in texts]  # `pws_gain=0.1`: methods at each gain
    if texts and all(shares[top] > _DOMINANT * shares[f] for f in free if f is not top):
        return [top]
    return [first for first in texts[:1] if shares[first] and len(texts) == len(free)]


def pooled_datasets(arms: list[Factor], conditions: list[Factor]) -> Factor | None:
    """The well-known datasets that are still inside the arms' names, if arms recur across them."""
    names = [factor for factor in arms if not factor.key]
    rows = zip(*(name.values for name in names), strict=True)
    # Of `cifar/cifar100_wide`, the last says most.
    found = [next(filter(None, map(tokens.dataset_in, reversed(row))), "") for row in rows]
    dataset = Factor(found, source="name")
    if len(dataset.levels - {""}) < 2 or 2 * found.count("") > len(found):
        return None
    rests = [without(f, dataset) if f in names else f for f in arms]
    has_rivals = any(is_method(level) for rest in rests for level in rest.levels)
    is_held = determines(conditions, dataset)
    return dataset if has_rivals and not is_held and recurs(rests, dataset) else None


def _backbones(arms: list[Factor]) -> list[Factor]:
    """Where paths cross well-known models with a baseline and its variants, each tests those."""
    models = [f for f in arms if not f.key and mostly(is_model, f.levels)]
    variants = [f for f in arms if f not in models and not any(map(is_model, f.levels))]
    if len(models) != 1 or len(variants) != len(arms) - 1 or partition(variants) < 3:
        return []
    has_baseline = any(
        is_baseline(v) or is_ablation(v) for factor in variants for v in factor.levels
    )
    return models if has_baseline and crosses(variants, models[0]) else []


def _is_numeric(factor: Factor) -> bool:
    """Whether the levels are numbers, bare or after one key."""
    keys = {marks.key_of(level) for level in factor.levels}
    return all(map(marks.is_opaque, factor.levels)) or (len(keys) == 1 and None not in keys)
