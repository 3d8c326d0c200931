"""The banner of arms that saw different data: which arm saw what."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from hermes_nb.corpus.agreement import Agreement, Finding
from hermes_nb.corpus.banners.phrases import (
    MOST,
    arms_by_value,
    conflicts,
    corpus_name,
    each_value,
    labels,
    series,
    shared_value,
)
from hermes_nb.corpus.identity import PLACES, ROLES, label
from hermes_nb.corpus.keys import meaning_of
from hermes_nb.errors import listing

_OF_THE_CONTENT = ("fingerprint", "size")


def text(agreement: Agreement, varies: Collection[str]) -> str:
    """`varies` names the fields or settings that were swept on purpose."""
    differing = _worth_telling(agreement.differing)
    if differing[0].slot.field in _OF_THE_CONTENT and (named := _by_name(agreement)):
        told = [f"{named}, whose {_contents(differing)}"]
    else:
        told = [
            _saw(finding, agreement) if finding.slot.field == "source" else each_value(finding)
            for finding in differing[:2]
        ]
        if differing[2:]:
            told.append(f"also {labels(differing[2:])}")
    swept = {*varies, *(meaning.field for key in varies if (meaning := meaning_of(key)))}
    if "source" in swept:
        swept.update(_OF_THE_CONTENT)
    if all(finding.slot.field in swept for finding in differing):
        told[-1] += ", as the family intends"
    return "; ".join([*told, *conflicts(agreement)])


def caveat(agreement: Agreement, is_ablation: bool) -> str:
    """The caveat beside the banner, which has the details."""
    fields = labels(_worth_telling(agreement.differing))
    if is_ablation:
        return f"The arms differ in {fields}, which may be what they test."
    names = {name: None for held in agreement.arms.values() if (name := corpus_name(held))}
    seen = f" ({series(names)})" if len(names) > 1 else ""
    return f"The arms differ in {fields}{seen}; these numbers do not compare."


def ablation(shared: Finding) -> str:
    name = shared_value(shared)
    if shared.slot.field == "fingerprint":
        name = f"{label(shared.slot)} {name}"
    return (
        f"All were scored on one evaluation set ({name}), "
        "so this is a valid ablation of the training data."
    )


def needs(unsettled: Sequence[Finding], metric: str) -> str:
    return (
        f"But {metric} also needs the same {labels(unsettled)}, which is not known for every arm."
    )


def _worth_telling(differing: Sequence[Finding]) -> list[Finding]:
    """A hash only repeats what different names have said, and a size what different hashes have."""
    fields = {finding.slot.field for finding in differing}
    repeats: Sequence[str] = ()
    if fields.intersection((*PLACES, "config")):
        repeats = _OF_THE_CONTENT
    elif "fingerprint" in fields:
        repeats = ("size",)
    return [finding for finding in differing if finding.slot.field not in repeats]


def _by_name(agreement: Agreement) -> str | None:
    arms: dict[str | None, list[str]] = {}
    for arm, identities in agreement.arms.items():
        arms.setdefault(corpus_name(identities), []).append(arm)
    if None in arms or len(arms) < 2:
        return None
    return listing((f"{series(held)} saw {name}" for name, held in arms.items()), MOST + 1)


def _contents(differing: Sequence[Finding]) -> str:
    roles = series(ROLES[role] for f in differing if (role := f.slot.role or "") in ROLES)
    return f"{roles} data differ by {label(differing[0].slot._replace(role=None))}".lstrip()


def _saw(finding: Finding, agreement: Agreement) -> str:
    role, held = finding.slot.role, arms_by_value(finding)
    if all(arms == [value] for value, arms in held.items()):
        told = f"each arm {_verb(role, 1)} the dataset that it is named after ({series(held)})"
    else:
        clauses = (f"{series(arms)} {_verb(role, len(arms))} {name}" for name, arms in held.items())
        told = listing(clauses, MOST + 1)
    silent = [arm for arm in agreement.arms if arm not in finding.values]
    return f"{told} (not recorded for {series(silent)})" if silent else told


def _verb(role: str | None, arms: int) -> str:
    scored = "were scored on" if arms > 1 else "was scored on"
    return {None: "saw", "train": "trained on"}.get(role, scored)
