"""`corpora.toml`: what the user declares about the data, and which runs saw it.

A declaration fills gaps in what was recorded and measured, and overwrites nothing.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from hermes_nb.corpus.identity.facts import PLACES, Fact, Identity, label, relate
from hermes_nb.corpus.identity.names import (
    fold,
    is_nothing,
    is_placeholder,
    is_vague,
    is_vague_path,
    is_within,
    located,
)
from hermes_nb.corpus.identity.recorded import split_role
from hermes_nb.errors import listing, unknown_name
from hermes_nb.home import home_folder
from hermes_nb.masking import masked_text
from hermes_nb.model import Measurement, Run, fold_name, replace
from hermes_nb.settings import CORPORA, Declarations, dotted, ladder

_TEXT = ("source", "config", "version", "split", "tokenizer", "path", "fingerprint")
_NUMBERS = ("vocab_size", "seq_len")
_LISTS = ("aliases", "ignore")
_KEYS = (*_TEXT, *_NUMBERS, *_LISTS, "text", "dtype", "notes", "splits")
_DTYPES = ("uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64")
_SHA256 = re.compile(r"sha256:([0-9a-fA-F]{64})")
SPLIT_COUNTS = ("n_tokens", "n_records", "n_bytes")

# One text can be tokenized in many ways, and one folder can hold many configurations.
_CHOICES = ("tokenizer", "seq_len", "vocab_size", "config", "split")


@dataclass(frozen=True)
class Declared:
    value: Any
    where: str  # file:line
    is_shared: bool  # from the home folder, whose file cannot know this project


@dataclass(frozen=True)
class ManifestEntry:
    """One `[corpus.NAME]` table, merged down the ladder. A split's key is `splits.NAME.COUNT`."""

    name: str
    where: str
    declared: dict[str, Declared] = field(default_factory=dict)

    def get(self, key: str) -> Any:
        return self.declared[key].value if key in self.declared else None

    @property
    def pinned(self) -> str | None:
        """The content hash that `fingerprint = "sha256:..."` demands."""
        found = _SHA256.fullmatch(self.get("fingerprint") or "")
        return found[1].lower() if found else None

    def facts(self) -> list[Fact]:
        """Without a source, the entry's own name is the source."""
        facts = [
            Fact(key, str(given.value), "declared", given.where, None, _kind(key))
            for key, given in self.declared.items()
            if key in _TEXT + _NUMBERS
        ]
        if "source" not in self.declared:
            facts.insert(0, Fact("source", self.name, "declared", self.where))
        return facts

    def is_called(self, name: str) -> bool:
        return fold(name) in map(fold, (self.name, *(self.get("aliases") or ())))

    def is_at(self, path: str) -> bool:
        return "path" in self.declared and os.path.realpath(self.get("path")) == path

    def split_counts(self) -> Iterator[tuple[str, str, Declared]]:
        for key, given in self.declared.items():
            if key.startswith("splits."):
                split, _, count = key.removeprefix("splits.").rpartition(".")
                yield split, count, given


def _kind(key: str) -> str:
    return "declared" if key == "fingerprint" else ""


@dataclass(frozen=True)
class Manifest:
    """What the files on one project's ladder declare."""

    entries: dict[str, ManifestEntry] = field(default_factory=dict)  # by folded name
    families: dict[str, Declared] = field(default_factory=dict)  # by folded family
    runs: dict[str, Declared] = field(default_factory=dict)

    def run_keys(self, run: Run) -> tuple[str, ...]:
        """The names by which `[assign]` can mean a run: its own, and the end of that."""
        return (run.name, run.name.rpartition("/")[2])

    def assigned(self, run: Run) -> str | None:
        """The folded name of the run's corpus. A run entry beats a family entry."""
        if self.runs:
            for key in self.run_keys(run):
                if key in self.runs:
                    return fold(self.runs[key].value)
        given = self.families.get(fold_name(run.family or "")) if self.families else None
        return fold(given.value) if given else None


def load_manifest(folders: Sequence[str]) -> Manifest:
    """Raises `LedgerError`, with file and line, for anything that is not understood."""
    manifest, files = Manifest(), list(ladder(CORPORA, folders))
    for file in files:
        spelled: dict[str, str] = {}
        for name, table in file.table("corpus", "assign").items():
            if spelled.setdefault(fold(name), name) != name:
                twin = spelled[fold(name)]
                raise file.error(f"{name} and {twin} are one name; rename one.", "corpus", name)
            entry = ManifestEntry(name, file.where("corpus", name))
            entry = manifest.entries.setdefault(fold(name), entry)
            for key, value in _entry_values(file, name, table).items():
                where = file.where("corpus", name, *key.split("."))
                entry.declared.setdefault(key, Declared(value, where, _is_shared(file)))
    for file in files:
        _read_assignments(file, manifest)
    return manifest


def _is_shared(file: Declarations) -> bool:
    return file.path.parent == home_folder()


def _entry_values(file: Declarations, name: str, table: object) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise file.error(f"write [corpus.{name}] and its fields below it.", "corpus", name)
    values: dict[str, Any] = {}
    for key, written in table.items():
        value: Any = masked_text(written) if isinstance(written, str) else written
        if problem := _problem(key, value):
            raise file.error(problem, "corpus", name, key)
        if key == "splits":
            values |= _split_values(file, name, value)
        elif key == "path":
            path = value if "://" in value else os.path.expanduser(value)
            values[key] = located(path, str(file.path.parent.absolute()))
        else:
            values[key] = value
    return values


def _problem(key: str, value: object) -> str | None:
    if key not in _KEYS:
        return f"a corpus has no {key!r}; it takes {', '.join(_KEYS)}."
    if key in _NUMBERS:
        wanted, fits = "a whole number above 0", _is_count(value) and value != 0
    elif key in _LISTS:
        fits = isinstance(value, list) and all(isinstance(word, str) for word in value)
        wanted = "a list of texts in quotes"
    elif key == "dtype":
        wanted, fits = f"one of {listing(_DTYPES)}", value in _DTYPES
    elif key == "text":
        wanted, fits = "true or false", isinstance(value, bool)
    elif key == "splits":
        wanted, fits = "a table, such as train = { n_records = 100 }", isinstance(value, dict)
    else:
        wanted = "text in quotes"
        fits = isinstance(value, str) or (key == "version" and _is_count(value))
    if not fits:
        return f"{key} must be {wanted}, not {value!r}."
    if key in _TEXT and (is_nothing(str(value)) or value == "..."):
        return f"{key} = {value!r} says nothing. Leave out what is not known."
    if (
        key == "fingerprint"
        and str(value).startswith("sha256:")
        and not _SHA256.fullmatch(str(value))
    ):
        return "a sha256 has 64 hex digits. %corpus show gives them all."
    if key == "source" and is_placeholder(str(value)):
        return f"source = {value!r} names no dataset. Give the files as path instead."
    return None


def _is_count(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and value >= 0


def _split_values(file: Declarations, name: str, splits: Mapping[str, object]) -> dict[str, int]:
    values: dict[str, int] = {}
    for split, counts in splits.items():
        if not isinstance(counts, dict) or not all(
            count in SPLIT_COUNTS and _is_count(number) for count, number in counts.items()
        ):
            message = f"a split takes whole numbers for {listing(SPLIT_COUNTS)}, not {counts!r}."
            raise file.error(message, "corpus", name, "splits", split)
        values |= {f"splits.{split}.{count}": number for count, number in counts.items()}
    return values


def _read_assignments(file: Declarations, manifest: Manifest) -> None:
    for kind, table in file.table("assign", "corpus").items():
        if kind not in ("family", "run") or not isinstance(table, dict):
            message = f'write family.NAME = "corpus" or run.NAME = "corpus", not {kind!r}.'
            raise file.error(message, "assign", kind)
        for key, corpus in dotted(table):
            if not isinstance(corpus, str) or fold(corpus) not in manifest.entries:
                known = [entry.name for entry in manifest.entries.values()]
                error = unknown_name("corpus", str(corpus), known, f"Add [corpus.{corpus}].")
                raise file.error(str(error), "assign", key)
            given = Declared(corpus, file.where("assign", key), _is_shared(file))
            if kind == "family":
                manifest.families.setdefault(fold_name(key), given)
            else:
                manifest.runs.setdefault(key, given)


def find_entry(manifest: Manifest, facts: Sequence[Fact], root: str) -> ManifestEntry | None:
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


def _is_alias(entry: ManifestEntry, fact: Fact, root: str) -> bool:
    if fact.field == "source":
        return entry.is_called(fact.value)
    return fact.value in (located(alias, root) for alias in entry.get("aliases") or ())


def _is_at(entry: ManifestEntry, fact: Fact) -> bool:
    return fact.field == "path" and is_within(fact.value, entry.get("path") or "\0")


def _belongs(entry: ManifestEntry, fact: Fact, root: str) -> bool:
    if _is_alias(entry, fact, root) or _is_at(entry, fact):
        return True
    if fact.field == "path":
        return not entry.get("path")
    return relate(fact, Fact("source", entry.get("source") or entry.name)) == "same"


def merged(entry: ManifestEntry, is_assigned: bool, own: Identity, root: str) -> Identity:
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


def _folders_elsewhere(entry: ManifestEntry, facts: Sequence[Fact], root: str) -> list[Fact]:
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


def _contradicts(entry: ManifestEntry, declared: Fact, fact: Fact, root: str) -> bool:
    if declared.field in PLACES and (_is_alias(entry, fact, root) or _is_at(entry, fact)):
        return False
    if declared.field == "path":
        return not is_within(declared.value, fact.value)
    if declared.field == "source" and is_vague(fact.value):
        return False
    relation = relate(declared, fact)
    # A bare name may be short for the declared `owner/name`; one of another owner is not.
    is_short = declared.field in ("source", "tokenizer", "version") and "/" not in fact.value
    return relation == "differ" or (relation == "unsure" and not is_short)


def _repeats(entry: ManifestEntry, declared: Fact, fact: Fact, root: str) -> bool:
    if declared.field == "path":
        return _is_alias(entry, fact, root) or is_within(declared.value, fact.value)
    return not (declared.field == "source" and is_vague(fact.value)) or entry.is_called(fact.value)


def _conflict(declared: Fact, fact: Fact) -> str:
    return (
        f"{declared.evidence} declares {label(declared.slot)} {declared.value}, "
        f"but the run recorded {fact.value} ({fact.evidence})"
    )


def measured_conflicts(entry: ManifestEntry, measurement: Measurement) -> Iterator[str]:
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
