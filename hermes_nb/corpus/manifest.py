"""`corpora.toml`: what the user declares about the data, and which runs saw it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hermes_nb.corpus.identity import Fact
from hermes_nb.corpus.names import fold, is_nothing, is_placeholder, located
from hermes_nb.errors import listing, unknown_name
from hermes_nb.home import home_folder
from hermes_nb.masking import masked_text
from hermes_nb.model import Run, fold_name
from hermes_nb.settings import CORPORA, Declarations, dotted, ladder

_TEXT = ("source", "config", "version", "split", "tokenizer", "path", "fingerprint")
_NUMBERS = ("vocab_size", "seq_len")
_LISTS = ("aliases", "ignore")
_KEYS = (*_TEXT, *_NUMBERS, *_LISTS, "text", "dtype", "notes", "splits")
_DTYPES = ("uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64")
_SHA256 = re.compile(r"sha256:([0-9a-fA-F]{64})")
SPLIT_COUNTS = ("n_tokens", "n_records", "n_bytes")


@dataclass(frozen=True)
class Declared:
    value: Any
    where: str  # file:line
    is_shared: bool  # from the home folder, whose file cannot know this project


@dataclass(frozen=True)
class Entry:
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

    entries: dict[str, Entry] = field(default_factory=dict)  # by folded name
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
            entry = Entry(name, file.where("corpus", name))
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
