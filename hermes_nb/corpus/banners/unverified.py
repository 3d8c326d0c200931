"""The banner of arms that are not known to share their data: which arm, and which field."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence

from hermes_nb.corpus.agreement import Agreement, Finding
from hermes_nb.corpus.banners.phrases import (
    MOST,
    all_arms,
    arms_by_value,
    conflicts,
    corpus_name,
    each_value,
    labels,
    series,
    shared_value,
    subject,
)
from hermes_nb.corpus.identity import FIELDS, PLACES, Fact
from hermes_nb.corpus.keys import meaning_of


def text(agreement: Agreement, metric: str) -> str:
    """Every reason, the weightiest first."""
    told = conflicts(agreement)
    told += [
        f"{path} was written between the runs, so {series(arms)} may have seen an older version"
        for path, arms in list(agreement.changed.items())[:1]
    ]
    unsure = [finding for finding in agreement.findings if finding.relation == "unsure"]
    told += map(_unsure, unsure[:2])
    if unsure[2:]:
        told[-1] += f"; also {labels(unsure[2:])}"
    if gaps := list(_gaps(agreement, metric)):
        told += [_known_so_far(agreement) + gaps[0], *gaps[1:]]
    if clash := next((hint for hint in agreement.hints if hint.relation != "same"), None):
        return "; ".join([*told, _clash(clash)]) + "."
    reasons = "; ".join(told) or "there is no arm to check"
    return ". ".join([reasons, *_suggestions(agreement)]) + "."


def _unsure(finding: Finding) -> str:
    field = finding.slot.field
    is_one_each = all(len(values) == 1 for values in finding.values.values())
    if is_one_each and len(arms_by_value(finding)) == 1:
        return f"{subject(finding)} is too long to compare"
    if field == "path":
        why = "and only content hashes can tell (%corpus scan --data DIR --hash)"
    elif any(fact.is_packed for fact in finding.facts):
        why = "though packed files can differ and hold the same records"
    elif field in ("fingerprint", "size"):
        why = "so the arms share only some of them"
    elif field in ("other", "vocab_size"):
        why = "which may change the data"
    else:
        why = "which may or may not be the same"
    return f"{each_value(finding)}, {why}"


def _known_so_far(agreement: Agreement) -> str:
    known = [arm for arm in agreement.arms if arm not in agreement.unidentified]
    names = {corpus_name(agreement.arms[arm]) for arm in known}
    if len(names) != 1 or None in names:
        return ""
    who = series(known) if agreement.unidentified else all_arms(agreement)
    return f"{who} saw {names.pop()}, but "


def _gaps(agreement: Agreement, metric: str) -> Iterator[str]:
    if agreement.unidentified:
        yield _unidentified(agreement)
    outdated = {
        arm: identity.outdated
        for arm, identities in agreement.arms.items()
        for identity in identities
        if identity.outdated
    }
    if outdated and not agreement.changed:
        paths = series(outdated.values())
        yield f"what was measured in {paths} is newer than the runs of {series(outdated)}"
    by_arms: dict[tuple[str, ...], list[Finding]] = {}
    for finding in agreement.findings:
        explained = (*agreement.unidentified, *(outdated if _is_measured(finding) else ()))
        if lacking := tuple(arm for arm in finding.lacking if arm not in explained):
            by_arms.setdefault(lacking, []).append(finding)
    for lacking, findings in list(by_arms.items())[:MOST]:
        if measured := [finding for finding in findings if _is_measured(finding)]:
            what = "measured" if any(f.slot.field == "size" for f in measured) else "hashed"
            yield f"the data of {series(lacking)} was not {what}, or not all of its splits"
        if recorded := [finding for finding in findings if not _is_measured(finding)]:
            yield _unrecorded(agreement, lacking, recorded, metric)


def _is_measured(finding: Finding) -> bool:
    return any(fact.grade == "measured" for fact in finding.facts)


def _unidentified(agreement: Agreement) -> str:
    arms = agreement.unidentified
    facts = [fact for arm in arms for identity in agreement.arms[arm] for fact in identity.facts]
    is_partly = any(fact.identifies for fact in facts)
    is_plural = 1 < len(arms) < len(agreement.arms) and not is_partly
    told = _silence(agreement, arms, "their data" if is_plural else "its data", is_partly)
    # What they did record is quoted, so that nobody thinks it was overlooked.
    for fact in facts:
        meaning = meaning_of(fact.key)
        if fact.kind == "mlflow_digest":
            return f"{told} (MLflow's digest covers only a sample)"
        if fact.lacks_member and not fact.identifies:
            return f"{told} ({fact.value} is a collection, and no setting says which part)"
        if meaning and meaning.field in (*PLACES, "folder") and not fact.identifies:
            return f"{told} ({fact.key} = {fact.value} does not say which)"
    return told


def _unrecorded(
    agreement: Agreement, arms: Sequence[str], findings: Sequence[Finding], metric: str
) -> str:
    is_partly = any(arm in finding.values for finding in findings for arm in arms)
    told = _silence(agreement, arms, series(map(subject, findings), "or"), is_partly)
    if all(f.slot.field in ("tokenizer", "seq_len") and not f.values for f in findings):
        return f"{told}, which {metric} depends on if the data is text"
    if len(findings) == 1 and len(arms_by_value(findings[0])) == 1:
        return f"{told} (the others have {shared_value(findings[0])})"
    return told


def _silence(agreement: Agreement, arms: Sequence[str], what: str, is_partly: bool) -> str:
    if is_partly:
        return f"not every run of {series(arms)} records {what}"
    if len(arms) == 1:
        return f"{arms[0]} does not record {what}"
    if len(arms) == len(agreement.arms):
        return f"no arm records {what}"
    return f"{series(arms)} do not record {what}"


def _clash(hint: Finding) -> str:
    if any(fact.key for fact in hint.facts if fact.grade == "inferred"):
        return f"model names suggest that {each_value(hint)}"
    return f"drivers suggest different data: {each_value(hint)}"


def _suggestions(agreement: Agreement) -> list[str]:
    by_file: dict[str, list[Fact]] = {}
    for hint in agreement.hints:
        fact = next(fact for fact in hint.facts if fact.grade == "inferred")
        by_file.setdefault(fact.evidence.partition(":")[0], []).append(fact)
    return list(map(_suggestion, by_file.values()))


def _suggestion(facts: Sequence[Fact]) -> str:
    """What one file suggests. The splits in one folder are told as that folder."""
    first = min(facts, key=lambda fact: fact.role not in (None, "train"))
    places = [fact.value for fact in facts if fact.field in PLACES]
    folders = {posixpath.dirname(fact.value) for fact in facts if fact.field == "path"}
    if len(folders) == 1 and "" not in folders and sum(f.field == "path" for f in facts) > 1:
        places = [*(fact.value for fact in facts if fact.field == "source"), *folders]
    rest = [f"{FIELDS[fact.field]} {fact.value}" for fact in facts if fact.field not in PLACES]
    return f"{first.evidence} suggests {', '.join(dict.fromkeys([*places, *rest]))}"
