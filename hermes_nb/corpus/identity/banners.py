"""The guard's findings in words, for each of its states: same, differ and unverified."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Iterator, Sequence

from hermes_nb.corpus.identity.agreement import Agreement, Finding, Value
from hermes_nb.corpus.identity.facts import (
    CONTENT_HASHES,
    FIELDS,
    PLACES,
    ROLES,
    Fact,
    Identity,
    label,
)
from hermes_nb.corpus.identity.recorded import meaning_of
from hermes_nb.errors import listing
from hermes_nb.model import WHOLE_FILE, Overlap

MOST = 3  # names in a list, before the rest are counted

_UNTOLD = (*PLACES, "fingerprint", "size", "task_hash", "prompt", "other", "vocab_size")

_OF_THE_CONTENT = ("fingerprint", "size")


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
    if len(value) > MOST and all(fact.field == "path" for fact in value):
        folder = posixpath.commonprefix([fact.value for fact in value]).rpartition("/")[0]
        if folder:
            return f"{len(value)} files in {folder}/"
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


def same_text(agreement: Agreement, metric: str, split: str | None) -> str:
    """`split` is the role of the data that the metric was scored on, if that is known."""
    findings, name = agreement.findings, _name(agreement)
    roles = {fact.role for finding in findings for fact in finding.facts if fact.identifies}
    seen = f"{all_arms(agreement)} {_verb(roles, len(agreement.arms))} {name}"
    if details := _details(agreement, name):
        seen += f" ({details})"
    told = [f"{seen}, by {_basis(findings)}."]
    if any(f.slot.field == "tokenizer" and f.relation == "differ" for f in agreement.aside):
        told.append(f"Their tokenizers differ, which {metric} allows.")
    if outdated := agreement.identities[0].outdated:
        told.append(f"Today's {outdated} is newer than the runs.")
    if unknown := _unrecorded_fields(findings, roles, split):
        told.append(f"Not recorded: {', '.join(unknown)}.")
    return " ".join(told)


def _name(agreement: Agreement) -> str:
    """Several names are spellings of one, unless it is a hash that joins them."""
    names = list(dict.fromkeys(i.name for i in agreement.identities if i.name))
    is_hashed = any(finding.slot.kind in CONTENT_HASHES for finding in agreement.findings)
    return " = ".join(names if is_hashed else names[:1]) or "the same files"


def _verb(roles: set[str | None], arms: int) -> str:
    if roles == {"eval"}:
        return "were scored on" if arms > 1 else "was scored on"
    return "trained on" if roles == {"train"} else "saw"


def _details(agreement: Agreement, name: str) -> str:
    told = []
    for finding in (*agreement.findings, *agreement.aside):
        if finding.is_settled and finding.slot.field not in _UNTOLD:
            value = shared_value(finding)
            if value != "all" and not name.endswith(f":{value}"):
                told.append(f"{label(finding.slot)} {value}")
    return ", ".join(told)


def _basis(findings: Sequence[Finding]) -> str:
    facts = [fact for finding in findings for fact in finding.facts]
    kinds = {fact.kind for fact in facts if fact.field == "fingerprint"}
    recorded = {fact.field for fact in facts if fact.identifies and fact.grade == "recorded"}
    basis = []
    if kinds.intersection(CONTENT_HASHES):
        basis.append("content hash")
    elif recorded:
        basis.append("recorded name" if "source" in recorded else "recorded path")
    if "mlflow_digest" in kinds:
        basis.append("MLflow's digest of a sample")
    if any(fact.field == "task_hash" for fact in facts):
        basis.append("task hash")
    files = (fact.evidence.rpartition(":")[0] for fact in facts if fact.grade == "declared")
    return series([*basis, *(f"declaration in {file}" for file in files)])


def _unrecorded_fields(
    findings: Sequence[Finding], roles: set[str | None], split: str | None
) -> list[str]:
    fields = {finding.slot.field for finding in findings}
    scored = {None, "eval", split} if split else {None, "eval", "val", "test"}
    unknown = ["evaluation set"] if roles.isdisjoint(scored) else []
    if fields.isdisjoint(("fingerprint", "task_hash")):
        unknown += ["content hash"] if "version" in fields else ["version", "content hash"]
    return unknown


def differ_text(agreement: Agreement, varies: Collection[str]) -> str:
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


def differ_caveat(agreement: Agreement, is_ablation: bool) -> str:
    """The caveat beside the banner, which has the details."""
    fields = labels(_worth_telling(agreement.differing))
    if is_ablation:
        return f"The arms differ in {fields}, which may be what they test."
    names = {name: None for held in agreement.arms.values() if (name := corpus_name(held))}
    seen = f" ({series(names)})" if len(names) > 1 else ""
    return f"The arms differ in {fields}{seen}; these numbers do not compare."


def ablation_text(shared: Finding) -> str:
    name = shared_value(shared)
    if shared.slot.field == "fingerprint":
        name = f"{label(shared.slot)} {name}"
    return (
        f"All were scored on one evaluation set ({name}), "
        "so this is a valid ablation of the training data."
    )


def ablation_needs(unsettled: Sequence[Finding], metric: str) -> str:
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
        told = f"each arm {_role_verb(role, 1)} the dataset that it is named after ({series(held)})"
    else:
        clauses = (
            f"{series(arms)} {_role_verb(role, len(arms))} {name}" for name, arms in held.items()
        )
        told = listing(clauses, MOST + 1)
    silent = [arm for arm in agreement.arms if arm not in finding.values]
    return f"{told} (not recorded for {series(silent)})" if silent else told


def _role_verb(role: str | None, arms: int) -> str:
    scored = "were scored on" if arms > 1 else "was scored on"
    return {None: "saw", "train": "trained on"}.get(role, scored)


def unverified_text(agreement: Agreement, metric: str) -> str:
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


def overlap_text(overlap: Overlap) -> str:
    if overlap.matched_on == WHOLE_FILE:
        return f"a {overlap.split} file is identical to a train file"
    share = overlap.in_train / overlap.records if overlap.records else 0
    return (
        f"{'at least ' if overlap.is_partial else ''}{overlap.in_train:,} of {overlap.records:,} "
        f"{overlap.split} records ({share * 100:.3g}%) also occur in train"
    )
