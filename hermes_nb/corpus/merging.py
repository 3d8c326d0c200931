"""A manifest laid over what was recorded and measured. It fills gaps and overwrites nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from hermes_nb.corpus.files import split_role
from hermes_nb.corpus.identity import PLACES, Fact, Identity, label, relate
from hermes_nb.corpus.manifest import Entry, Manifest
from hermes_nb.corpus.names import is_vague, is_vague_path, is_within, located
from hermes_nb.model import Measurement, replace

# One text can be tokenized in many ways, and one folder can hold many configurations.
_CHOICES = ("tokenizer", "seq_len", "vocab_size", "config", "split")


def find_entry(manifest: Manifest, facts: Sequence[Fact], root: str) -> Entry | None:
    """The one entry that a run's record names, or whose path it gives."""
    places = [fact for fact in facts if fact.field in PLACES]
    entries = manifest.entries.values()
    for found in (
        [entry for entry in entries if any(_is_alias(entry, fact, root) for fact in places)],
        [entry for entry in entries if any(_is_at(entry, fact) for fact in places)],
    ):
        if found:
            # An entry cannot speak for a run that also used other data.
            is_whole = all(_belongs(found[0], fact, root) for fact in places if fact.role)
            return found[0] if len(found) == 1 and is_whole else None
    return None


def _is_alias(entry: Entry, fact: Fact, root: str) -> bool:
    if fact.field == "source":
        return entry.is_called(fact.value)
    return fact.value in (located(alias, root) for alias in entry.get("aliases") or ())


def _is_at(entry: Entry, fact: Fact) -> bool:
    return fact.field == "path" and is_within(fact.value, entry.get("path") or "\0")


def _belongs(entry: Entry, fact: Fact, root: str) -> bool:
    if _is_alias(entry, fact, root) or _is_at(entry, fact):
        return True
    if fact.field == "path":
        return not entry.get("path")
    return relate(fact, Fact("source", entry.get("source") or entry.name)) == "same"


def merged(entry: Entry, is_assigned: bool, own: Identity, root: str) -> Identity:
    """Where the two disagree, the run keeps its own value and the conflict is noted."""
    is_named = any(_is_alias(entry, fact, root) for fact in own.facts if fact.field in PLACES)
    ignored = entry.get("ignore") or ()
    facts = [
        fact
        for fact in own.facts
        if not (fact.field == "other" and any(fnmatchcase(fact.kind, key) for key in ignored))
    ]
    hints, echoes, conflicts = list(own.hints), [], []
    for declared in entry.facts():
        given = entry.declared.get(declared.field)
        is_sure = is_assigned or (is_named and not (given and given.is_shared))
        if declared.field == "tokenizer" and not is_assigned:
            # The entry was written for the runs of its day. This one may be of another model.
            is_sure &= all(
                relate(declared, h) == "same" for h in own.hints if h.field == "tokenizer"
            )
        if declared.field in _CHOICES and not is_sure:
            hints.append(replace(declared, grade="inferred"))
            continue
        if declared.field == "path":
            conflicts += [_conflict(declared, f) for f in _folders_elsewhere(entry, facts, root)]
        rivals = _rivals(declared, facts)
        against = [fact for fact in rivals if _contradicts(entry, declared, fact, root)]
        if against and (len(against) == len(rivals) or any(not fact.role for fact in against)):
            echoes.append(declared)
            if declared.field != "vocab_size":  # models pad it
                conflicts += [_conflict(declared, fact) for fact in against]
            continue
        # A file inside the declared folder is more exact than the folder, so it stays.
        repeats = [f for f in rivals if not f.role and _repeats(entry, declared, f, root)]
        echoes += repeats
        facts = [declared, *(fact for fact in facts if fact not in repeats)]
    if not entry.get("path"):
        aliased = [f for f in facts if f.field == "path" and _is_alias(entry, f, root)]
        facts, echoes = [fact for fact in facts if fact not in aliased], echoes + aliased
    return Identity(
        entry.name,
        tuple(facts),
        tuple(hints),
        tuple(echoes),
        tuple(conflicts),
        entry.where,
        own.is_text if entry.get("text") is None else entry.get("text"),
    )


def _folders_elsewhere(entry: Entry, facts: Sequence[Fact], root: str) -> list[Fact]:
    """Settings such as `data_dir` that lead neither to the declared path nor above it."""
    folders = [
        replace(fact, field="path", value=fact.place)
        for fact in facts
        if fact.place and not is_vague_path(fact.place)
    ]
    return [
        folder
        for folder in folders
        if not _belongs(entry, folder, root) and not is_within(entry.get("path"), folder.value)
    ]


def _rivals(declared: Fact, facts: Sequence[Fact]) -> list[Fact]:
    """The run's facts that speak of the same thing as a declared one."""
    has_roles = declared.field in (*PLACES, "config", "version")
    return [
        fact
        for fact in facts
        if (fact.field, fact.kind) == (declared.field, declared.kind)
        and (has_roles or not fact.role)
    ]


def _contradicts(entry: Entry, declared: Fact, fact: Fact, root: str) -> bool:
    if declared.field in PLACES and (_is_alias(entry, fact, root) or _is_at(entry, fact)):
        return False
    if declared.field == "path":
        return not is_within(declared.value, fact.value)
    if declared.field == "source" and is_vague(fact.value):
        return False
    relation = relate(declared, fact)
    # `toy` may be short for the declared `ann/toy`, but `bob/toy` is not.
    is_short = declared.field in ("source", "tokenizer", "version") and "/" not in fact.value
    return relation == "differ" or (relation == "unsure" and not is_short)


def _repeats(entry: Entry, declared: Fact, fact: Fact, root: str) -> bool:
    if declared.field == "path":
        return _is_alias(entry, fact, root) or is_within(declared.value, fact.value)
    return not (declared.field == "source" and is_vague(fact.value)) or entry.is_called(fact.value)


def _conflict(declared: Fact, fact: Fact) -> str:
    return (
        f"{declared.evidence} declares {label(declared.slot)} {declared.value}, "
        f"but the run recorded {fact.value} ({fact.evidence})"
    )


def measured_conflicts(entry: Entry, measurement: Measurement) -> Iterator[str]:
    """Where a manifest's hash or split sizes are not what was measured."""
    if measurement.kind != "size_mtime" and entry.pinned not in (None, measurement.fingerprint):
        where = entry.declared["fingerprint"].where
        yield f"{where} declares another hash than sha256:{measurement.fingerprint}, as measured"
    for name, count, given in entry.split_counts():
        role = split_role(name)
        splits = [split for split in measurement.splits if split.name == name]
        splits = splits or [split for split in measurement.splits if role and split.role == role]
        if len(splits) == 1 and (found := getattr(splits[0], count)) not in (None, given.value):
            declared = f"{given.where} declares {count} {given.value:,} for {name}"
            yield f"{declared}, but {found:,} was measured"
