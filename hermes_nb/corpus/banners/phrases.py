"""Phrases that the three banners share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hermes_nb.corpus.agreement import Agreement, Finding, Value
from hermes_nb.corpus.identity import Identity, label
from hermes_nb.errors import listing

MOST = 3  # names in a list, before the rest are counted


def corpus_name(identities: Sequence[Identity]) -> str | None:
    names = list(dict.fromkeys(identity.name for identity in identities))
    return listing((name or "?" for name in names), MOST) if any(names) else None


def series(names: Iterable[str], word: str = "and") -> str:
    """Such as "a, b and c"."""
    names = list(dict.fromkeys(names))
    if len(names) > MOST + 1:
        return listing(names, MOST)
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def arms_by_value(finding: Finding) -> dict[str, list[str]]:
    arms: dict[str, list[str]] = {}
    for arm, values in finding.values.items():
        arms.setdefault(series(map(_shown, values)), []).append(arm)
    return arms


def shared_value(finding: Finding) -> str:
    return next(iter(arms_by_value(finding)))


def _shown(value: Value) -> str:
    is_hash = value[0].field in ("fingerprint", "task_hash")
    return " + ".join(fact.value[:10] if is_hash else fact.value for fact in value)


def each_value(finding: Finding) -> str:
    """Such as "the tokenizer is gpt2 for a and b but char for c"."""
    told = [f"{value} for {series(arms)}" for value, arms in arms_by_value(finding).items()]
    if len(told) == 1:
        return f"{subject(finding)} varies between the runs of one arm: {told[0]}"
    joined = " but ".join(told) if len(told) == 2 else listing(told, MOST + 1)
    return f"{subject(finding)} is {joined}"


def subject(finding: Finding) -> str:
    return label(finding.slot) if finding.slot.field == "other" else f"the {label(finding.slot)}"


def labels(findings: Iterable[Finding]) -> str:
    return series(label(finding.slot) for finding in findings)


def all_arms(agreement: Agreement) -> str:
    count = len(agreement.arms)
    return {1: "the one arm", 2: "both arms"}.get(count, f"all {count} arms")


def conflicts(agreement: Agreement) -> list[str]:
    told = [f"for {series(arms)}, {conflict}" for conflict, arms in agreement.conflicts.items()]
    if len(told) > MOST:
        return [*told[:2], f"{len(told) - 2} more conflicts are in %corpus list"]
    return told
