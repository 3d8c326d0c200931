"""The guard's findings in words."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from hermes_nb.corpus.agreement import Agreement, Finding, Value
from hermes_nb.corpus.identity import CONTENT_HASHES, FIELDS, PLACES, ROLES, Fact, Identity, label
from hermes_nb.corpus.keys import meaning_of
from hermes_nb.corpus.overlap import WHOLE_FILE
from hermes_nb.errors import listing
from hermes_nb.model import Overlap

_MOST = 3
_UNTOLD = (*PLACES, "fingerprint", "size", "task_hash", "other", "vocab_size")


def corpus_name(identities: Sequence[Identity]) -> str | None:
    names = list(dict.fromkeys(identity.name for identity in identities))
    return listing((name or "?" for name in names), _MOST) if any(names) else None


def _and(names: Iterable[str], word: str = "and") -> str:
    names = list(dict.fromkeys(names))
    if len(names) > _MOST + 1:
        return listing(names, _MOST)
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def _shown(value: Value) -> str:
    is_hash = value[0].field in ("fingerprint", "task_hash")
    return " + ".join(fact.value[:10] if is_hash else fact.value for fact in value)


def _held(finding: Finding) -> dict[str, list[str]]:
    """The arms that hold each value."""
    arms: dict[str, list[str]] = {}
    for arm, values in finding.values.items():
        arms.setdefault(_and(map(_shown, values)), []).append(arm)
    return arms


def _each(finding: Finding) -> str:
    """Such as "the tokenizer is gpt2 for a and b, but char for c"."""
    told = [f"{value} for {_and(arms)}" for value, arms in _held(finding).items()]
    if len(told) == 1:
        return f"{_subject(finding)} varies between the runs of one arm: {told[0]}"
    joined = " but ".join(told) if len(told) == 2 else listing(told, _MOST + 1)
    return f"{_subject(finding)} is {joined}"


def _subject(finding: Finding) -> str:
    return label(finding.slot) if finding.slot.field == "other" else f"the {label(finding.slot)}"


def _everyone(agreement: Agreement) -> str:
    count = len(agreement.arms)
    return {1: "the one arm", 2: "both arms"}.get(count, f"all {count} arms")


def who_saw_what(agreement: Agreement, varies: Collection[str]) -> str:
    differing = agreement.differing
    # A hash or a size only repeats what different names have said.
    if any(finding.slot.field in (*PLACES, "config") for finding in differing):
        differing = [f for f in differing if f.slot.field not in ("fingerprint", "size")]
    elif any(finding.slot.field == "fingerprint" for finding in differing):
        differing = [finding for finding in differing if finding.slot.field != "size"]
    told = [_saw(f, agreement) if f.slot.field == "source" else _each(f) for f in differing[:2]]
    if len(differing) > 2:
        told.append(f"also {_and(label(finding.slot) for finding in differing[2:])}")
    if differing[0].slot.field in ("fingerprint", "size") and (named := _by_name(agreement)):
        told = [f"{named}, whose {_contents(differing)}"]
    swept = {*varies, *(meaning.field for key in varies if (meaning := meaning_of(key)))}
    fields = {
        "source" if f.slot.field in ("fingerprint", "size") else f.slot.field for f in differing
    }
    text = "; ".join(told) + (", as the family intends" if fields <= swept else "")
    return "; ".join([text, *_conflicts(agreement)])


def what_differs(agreement: Agreement, is_ablation: bool) -> str:
    """The caveat beside the banner, which has the details."""
    differing = [f for f in agreement.differing if f.slot.field != "size"] or agreement.differing
    fields = _and(label(finding.slot) for finding in differing)
    if is_ablation:
        return f"The arms differ in {fields}, which may be what they test."
    held = agreement.arms.values()
    names = [name for identities in held if (name := corpus_name(identities))]
    seen = f" ({_and(names)})" if len(set(names)) > 1 else ""
    return f"The arms differ in {fields}{seen}; these numbers do not compare."


def _by_name(agreement: Agreement) -> str | None:
    arms: dict[str | None, list[str]] = {}
    for arm, identities in agreement.arms.items():
        arms.setdefault(corpus_name(identities), []).append(arm)
    if None in arms or len(arms) < 2:
        return None
    return listing((f"{_and(held)} saw {name}" for name, held in arms.items()), _MOST + 1)


def _contents(differing: Sequence[Finding]) -> str:
    roles = [ROLES[f.slot.role] for f in differing if f.slot.role in ROLES and f.slot.role]
    basis = (
        "size"
        if differing[0].slot.field == "size"
        else label(differing[0].slot._replace(role=None))
    )
    return f"{_and(roles)} data differ by {basis}".lstrip()


def _saw(finding: Finding, agreement: Agreement) -> str:
    verb = {None: "saw", "train": "trained on"}.get(finding.slot.role, "was scored on")
    told = [
        f"{_and(arms)} {verb.replace('was', 'were') if len(arms) > 1 else verb} {value}"
        for value, arms in _held(finding).items()
    ]
    if all(arms == [value] for value, arms in _held(finding).items()):
        told = [f"each arm {verb} the dataset that it is named after ({_and(finding.values)})"]
    silent = [arm for arm in agreement.arms if arm not in finding.values]
    return listing(told, _MOST + 1) + (f" (not recorded for {_and(silent)})" if silent else "")


def ablation(shared: Finding) -> str:
    value = next(iter(_held(shared)))
    name = f"{label(shared.slot)} {value}" if shared.slot.field == "fingerprint" else value
    return (
        f"All were scored on one evaluation set ({name}), "
        "so this is a valid ablation of the training data."
    )


def needs(unsettled: Sequence[Finding], metric: str) -> str:
    fields = _and(label(finding.slot) for finding in unsettled)
    return f"But {metric} also needs the same {fields}, which is not known for every arm."


def sameness(agreement: Agreement, metric: str) -> str:
    everyone = [identity for held in agreement.arms.values() for identity in held]
    findings = agreement.findings
    name = " = ".join(dict.fromkeys(i.name for i in everyone if i.name))
    if not any(f.slot.kind in CONTENT_HASHES for f in findings):
        name = everyone[0].name or ""
    details = [
        f"{label(finding.slot)} {next(iter(_held(finding)))}"
        for finding in (*findings, *agreement.aside)
        if finding.is_settled and finding.slot.field not in _UNTOLD
        if finding.facts[0].value != "all" and not name.endswith(f":{finding.facts[0].value}")
    ]
    roles = {fact.role for finding in findings for fact in finding.facts if fact.identifies}
    verb = "trained on" if roles == {"train"} else "saw"
    if roles == {"eval"}:
        verb = "were scored on" if len(agreement.arms) > 1 else "was scored on"
    text = f"{_everyone(agreement)} {verb} {name or 'the same files'}"
    text += f" ({', '.join(details)})" if details else ""
    text += f", by {_basis(findings)}."
    if any(f.slot.field == "tokenizer" and f.relation == "differ" for f in agreement.aside):
        text += f" Their tokenizers differ, which {metric} allows."
    if changed := everyone[0].outdated:
        text += f" Today's {changed} is newer than the runs."
    unknown = _unrecorded(findings, roles)
    return text + (f" Not recorded: {', '.join(unknown)}." if unknown else "")


def _basis(findings: Sequence[Finding]) -> str:
    facts = [fact for finding in findings for fact in finding.facts]
    kinds = {fact.kind for fact in facts if fact.field == "fingerprint"}
    if kinds.intersection(CONTENT_HASHES):
        basis = ["content hash"]
    elif fields := {f.field for f in facts if f.identifies and f.grade == "recorded"}:
        basis = ["recorded name" if "source" in fields else "recorded path"]
    else:
        basis = []
    basis += ["MLflow's digest of a sample"] * ("mlflow_digest" in kinds)
    basis += ["task hash"] * any(fact.field == "task_hash" for fact in facts)
    files = (fact.evidence.rpartition(":")[0] for fact in facts if fact.grade == "declared")
    return _and([*basis, *(f"declaration in {file}" for file in files)])


def _unrecorded(findings: Sequence[Finding], roles: Collection[str | None]) -> list[str]:
    fields = {finding.slot.field for finding in findings}
    unknown = ["evaluation set"] if set(roles) == {"train"} else []
    if fields.isdisjoint(("fingerprint", "task_hash")):
        unknown += [*(["version"] if "version" not in fields else []), "content hash"]
    return unknown


def doubts(agreement: Agreement, metric: str) -> str:
    """Every reason why the data is not known to be the same, the weightiest first."""
    told = _conflicts(agreement)
    told += [
        f"{path} was written between the runs, so {_and(arms)} may have seen an older version"
        for path, arms in list(agreement.changed.items())[:1]
    ]
    unsure = [finding for finding in agreement.findings if finding.relation == "unsure"]
    told += [_unsure(finding) for finding in unsure[:2]]
    if len(unsure) > 2:
        told[-1] += f"; also {_and(label(finding.slot) for finding in unsure[2:])}"
    told += _gaps(agreement, metric)
    told += _suggestions(agreement)
    return (". ".join(told) or "there is no arm to check") + "."


def _conflicts(agreement: Agreement) -> list[str]:
    told = [f"for {_and(arms)}, {conflict}" for conflict, arms in agreement.conflicts.items()]
    return told[:2] + [f"{len(told) - 2} more conflicts are in %corpus list"] * (len(told) > 2)


def _unsure(finding: Finding) -> str:
    field = finding.slot.field
    if all(len(values) == 1 for values in finding.values.values()) and len(_held(finding)) == 1:
        return f"{_subject(finding)} is too long to compare"
    if field == "path":
        return f"{_each(finding)}; only content hashes can tell (%corpus scan --data DIR --hash)"
    if field in ("fingerprint", "size"):
        is_packed = any(fact.is_packed for fact in finding.facts)
        why = "packed files can differ and hold the same records"
        return f"{_each(finding)}; {why if is_packed else 'the arms share only some of them'}"
    why = (
        "may change the data" if field in ("other", "vocab_size") else "may or may not be the same"
    )
    return f"{_each(finding)}, which {why}"


def _gaps(agreement: Agreement, metric: str) -> list[str]:
    arms, unidentified = agreement.arms, agreement.unidentified
    told = []
    if unidentified:
        told.append(_silence(agreement, unidentified, "its data"))
        told[-1] += _nearly(agreement)
    outdated = {arm: i.outdated for arm, held in arms.items() for i in held if i.outdated}
    if outdated and not agreement.changed:
        paths = _and(map(str, outdated.values()))
        told.append(f"what was measured in {paths} is newer than the runs of {_and(outdated)}")
    fields: dict[tuple[str, ...], list[Finding]] = {}
    for finding in agreement.findings:
        explained = (*unidentified, *(outdated if _is_measured(finding) else ()))
        if lacking := tuple(arm for arm in finding.lacking if arm not in explained):
            fields.setdefault(lacking, []).append(finding)
    for lacking, findings in list(fields.items())[:_MOST]:
        if measured := [finding for finding in findings if _is_measured(finding)]:
            what = "measured" if any(f.slot.field == "size" for f in measured) else "hashed"
            told.append(f"the data of {_and(lacking)} was not {what}, or not all of its splits")
        if recorded := [finding for finding in findings if finding not in measured]:
            names = _and((_subject(finding) for finding in recorded), "or")
            told.append(_silence(agreement, lacking, names))
            if all(f.slot.field in ("tokenizer", "seq_len") and not f.values for f in recorded):
                told[-1] += f", which {metric} depends on if the data is text"
            elif len(recorded) == 1 and len(held := _held(recorded[0])) == 1:
                told[-1] += f" (the others have {next(iter(held))})"
    names_known = {corpus_name(arms[arm]) for arm in arms if arm not in unidentified}
    if told and len(names_known) == 1 and None not in names_known:
        known = [arm for arm in arms if arm not in unidentified]
        who = _and(known) if unidentified else _everyone(agreement)
        told[0] = f"{who} saw {names_known.pop()}, but {told[0]}"
    return told


def _is_measured(finding: Finding) -> bool:
    return any(f.grade == "measured" for f in finding.facts)


def _nearly(agreement: Agreement) -> str:
    """What the unidentified arms did record, so that nobody thinks it was overlooked."""
    facts = [f for arm in agreement.unidentified for i in agreement.arms[arm] for f in i.facts]
    for fact in facts:
        meaning = meaning_of(fact.key)
        if fact.kind == "mlflow_digest":
            return " (MLflow's digest covers only a sample)"
        if meaning and meaning.field in (*PLACES, "folder"):
            return f" ({fact.key} = {fact.value} does not say which)"
    return ""


def _silence(agreement: Agreement, arms: Sequence[str], what: str) -> str:
    if len(arms) == len(agreement.arms) > 1 and not _is_partly_known(agreement, what):
        return f"no arm records {what}"
    if _is_partly_known(agreement, what):
        return f"not every run of {_and(arms)} records {what}"
    if len(arms) == 1:
        return f"{arms[0]} does not record {what}"
    return f"{_and(arms)} do not record {what.replace('its data', 'their data')}"


def _is_partly_known(agreement: Agreement, what: str) -> bool:
    if what == "its data":
        held = (i for arm in agreement.unidentified for i in agreement.arms[arm])
        return any(fact.identifies for identity in held for fact in identity.facts)
    return any(
        arm in finding.values
        for finding in agreement.findings
        if _subject(finding) in what
        for arm in finding.lacking
    )


def _suggestions(agreement: Agreement) -> list[str]:
    if clashing := [hint for hint in agreement.hints if hint.relation != "same"]:
        from_scripts = any(f.grade == "inferred" and not f.key for f in clashing[0].facts)
        who = "drivers suggest different data" if from_scripts else "model names suggest that"
        return [f"{who}{':' if from_scripts else ''} {_each(clashing[0])}"]
    by_file: dict[str, list[Fact]] = {}
    for hint in agreement.hints:
        fact = next(fact for fact in hint.facts if fact.grade == "inferred")
        by_file.setdefault(fact.evidence.partition(":")[0], []).append(fact)
    return [
        f"{facts[0].evidence} suggests {', '.join(dict.fromkeys(map(_hinted, facts)))}"
        for facts in by_file.values()
    ]


def _hinted(fact: Fact) -> str:
    return fact.value if fact.field in PLACES else f"{FIELDS[fact.field]} {fact.value}"


def overlap_text(overlap: Overlap) -> str:
    if overlap.matched_on == WHOLE_FILE:
        return f"a {overlap.split} file is identical to a train file"
    share = overlap.in_train / overlap.records if overlap.records else 0
    return (
        f"{'at least ' if overlap.is_partial else ''}{overlap.in_train:,} of {overlap.records:,} "
        f"{overlap.split} records ({share * 100:.3g}%) also occur in train"
    )
