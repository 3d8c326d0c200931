"""A family's design, written on its runs: arm, seed, condition and the rule in a line."""

from __future__ import annotations

import re
from collections.abc import Sequence

from hermes_nb.formats.numbers import typed
from hermes_nb.grouping import marks, tokens
from hermes_nb.grouping.design import Design
from hermes_nb.grouping.factors import Factor
from hermes_nb.grouping.members import Member, lone_arm
from hermes_nb.metrics.words import leaf
from hermes_nb.model import Config, Metric, Run, replace

_SAMPLED = re.compile(r"-?\d{1,3}\.\d{9,}(e-\d+)?")


def place(members: Sequence[Member], design: Design, family: str | None, basis: str) -> list[Run]:
    lone = [factor for factor in design.names if any(factor.levels)][-1:]
    fallback = lone_arm(members) or family or "all"
    if design.arms:
        arms = _labels(design.arms)
    elif lone and len(lone[0].levels) == 1:
        arms = _labels(lone)
    else:
        arms = [fallback] * len(members)
    conditions = _labels(design.conditions, bare=len(design.conditions) == 1) or [""] * len(members)
    seeds = _labels(design.seeds, bare=True) or [""] * len(members)
    is_from_columns = all(factor.key for factor in design.arms)
    rule = _rule(design, basis, any(member.seed for member in members))
    return [
        with_condition(
            replace(
                member.run,
                family=family or member.run.family,
                arm=arm or ("?" if member.run.labels and is_from_columns else "default"),
                seed=seed or member.seed,
                fold=member.fold,
                config=_with_named_settings(member),
                slots=member.slots,
                rule=rule,
            ),
            condition or None,
        )
        for member, arm, seed, condition in zip(members, arms, seeds, conditions, strict=True)
    ]


def _labels(factors: Sequence[Factor], bare: bool = False) -> list[str]:
    columns = []
    leaves = [leaf(factor.key) for factor in factors]
    for factor in factors:
        is_path = factor.source in ("name", "folder", "file name")
        short = tokens.without_shared(factor.levels) if is_path else _shorter(factor.levels)
        is_unique = leaves.count(leaf(factor.key)) == 1
        texts = {
            v: v if bare and factor.key else factor.label(short.get(v, v), is_unique)
            for v in factor.levels
        }
        columns.append([texts[value] for value in factor.values])
    sources = {factor.key or factor.source for factor in factors}
    gap = "_" if sources == {"name"} else "," if any(factor.key for factor in factors) else "/"
    return [gap.join(filter(None, parts)) for parts in zip(*columns, strict=True)]


def _shorter(levels: set[str]) -> dict[str, str]:
    """Sampled values, such as 0.00198130123418, with no more digits than tell them apart."""
    sampled = {text: float(text) for text in levels if _SAMPLED.fullmatch(text)}
    for digits in range(3, 8):
        short = {text: f"{value:.{digits}g}" for text, value in sampled.items()}
        if len({short.get(text, text) for text in levels}) == len(levels):
            return short
    return {}


def _with_named_settings(member: Member) -> Config:
    """`gain=0.5` in a name is a setting, unless the run records it."""
    config = member.run.config
    for text in member.slots.values():
        for token in tokens.tokens(text) if "=" in text else ():
            key, _, value = token.partition("=")
            if key and value and not any(name.endswith(key) for name in config):
                config = config | {key: typed(value)}
    return config


def with_condition(run: Run, condition: str | None) -> Run:
    """The run under another condition, or none. Its metrics' own conditions stay after that."""
    if condition == run.condition:
        return run

    def moved(metric: Metric) -> Metric:
        own = metric.condition or ""
        own = own.removeprefix(run.condition).removeprefix("/") if run.condition else own
        return replace(metric, condition="/".join(filter(None, (condition, own))) or None)

    return replace(run, metrics=tuple(map(moved, run.metrics)), condition=condition)


def _rule(design: Design, basis: str, has_seeds: bool) -> str:
    def sources(factors: Sequence[Factor]) -> str:
        return " and ".join(dict.fromkeys(factor.describe() for factor in factors))

    parts = [f"family: {basis}"] if basis else []
    parts.append(f"arm: {sources(design.arms) or 'nothing differs'}")
    if design.conditions:
        parts.append(f"condition: {sources(design.conditions)}")
    if design.seeds:
        guessed = design.seeds[0]
        kind = "bare number" if marks.are_counters(guessed.levels - {""}) else "time or hash"
        parts.append(f"seed: {guessed.key or f'the {kind} in the {guessed.source}'} (assumed)")
    elif has_seeds:
        parts.append("seeds averaged")
    return "; ".join(parts)
