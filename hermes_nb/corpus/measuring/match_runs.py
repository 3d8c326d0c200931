"""Which measurements speak of a run's data, and whether they describe it as the run saw it."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from hermes_nb.corpus.identity.facts import Fact, Identity
from hermes_nb.corpus.identity.manifest import ManifestEntry, measured_conflicts
from hermes_nb.corpus.identity.names import fold, is_vague, is_vague_path, is_within
from hermes_nb.corpus.identity.recorded import split_role
from hermes_nb.corpus.measuring.files import (
    ABOUT,
    content_sha256,
    last_written,
    linked_at,
    list_files,
    size_mtime,
)
from hermes_nb.errors import LedgerError
from hermes_nb.masking import real_path
from hermes_nb.model import DataFile, Measurement, Overlap, Run, replace

# A copy or a clone gives results and data new times in any order, within about this long.
_COPY_SECONDS = 120
# Equal records in these formats need not be equal bytes.
_PACKED = (".parquet", ".gz", ".arrow", ".zip", ".npz", ".zst", ".bz2", ".xz", ".tar", ".h5", ".pt")


class _Part(NamedTuple):
    """What a measurement says of the files that one name or path leads to."""

    measurement: Measurement
    files: Sequence[DataFile]
    facts: tuple[Fact, ...]
    content: str | None
    modified: float


class Disk:
    """The measurements in a ledger. `roots` are all of its projects."""

    def __init__(self, measurements: Sequence[Measurement], roots: Sequence[str]) -> None:
        self._measurements = sorted(measurements, key=lambda m: (m.kind == "size_mtime", m.path))
        self._roots = roots
        self._parts: dict[tuple[str, str | None], _Part | None] = {}
        self._changed: dict[str, bool] = {}
        self._times: dict[str, float] = {}

    def refer(self, identity: Identity, entry: ManifestEntry | None, root: str) -> Identity:
        """The identity with each name or path that leads to measured files marked by `place`."""
        if not self._measurements:
            return identity
        facts = [self._by_path(fact) for fact in identity.facts]
        # A path that exists says where the data is, whatever its name.
        paths = [fact for fact in facts if fact.field == "path"]
        if not any(f.place or (f.identifies and os.path.exists(f.value)) for f in paths):
            facts = [self._by_name(fact, entry, root) for fact in facts]
        places = [fact.place for fact in facts if fact.place and fact.field != "other"]
        parts = [part for place in places if (part := self._part(place, None))]
        found = list({part.measurement.path: part.measurement for part in parts}.values())
        if not found:
            return identity
        has_source = any(fact.field == "source" for fact in facts)
        is_named = len(found) == 1 and found[0].path in places and not has_source
        is_images = all(s.formats == ("image",) for m in found for s in m.splits)
        conflicts = measured_conflicts(entry, found[0]) if entry and found[0].path in places else ()
        return replace(
            identity,
            name=identity.name or (found[0].name if is_named else None),
            facts=tuple(facts),
            conflicts=(*identity.conflicts, *conflicts),
            is_text=False if is_images and identity.is_text is None else identity.is_text,
            measured=tuple(m.path for m in found),
            overlaps=tuple(self._overlaps(places)),
        )

    def _overlaps(self, places: Sequence[str]) -> Iterator[Overlap]:
        """Those between splits that the run used, from the narrowest folder that was checked."""
        checked = [m for m in self._measurements if m.overlaps]
        for measurement in sorted(checked, key=lambda m: -len(m.path)):
            used = {file.split for place in places for file in _files_at(measurement, place)}
            if "train" in map(split_role, used):
                yield from (o for o in measurement.overlaps if o.split in used)
                places = [place for place in places if not is_within(place, measurement.path)]

    def _by_path(self, fact: Fact) -> Fact:
        if fact.field == "path":
            place = os.path.realpath(fact.value)
            part = self._part(place, None)
            is_reached = part and (fact.identifies or _is_one_corpus(part.files))
            return replace(fact, place=place) if is_reached else fact
        if fact.place:  # a setting such as data_dir
            place = os.path.realpath(fact.place)
            if any(m.path == place and _is_one_corpus(m.files) for m in self._measurements):
                return replace(fact, field="path", kind="", value=fact.place, place=place)
        return fact

    def _by_name(self, fact: Fact, entry: ManifestEntry | None, root: str) -> Fact:
        if fact.field != "source":
            return fact
        is_declared = entry is not None and fact.grade == "declared"
        found = self._named(entry.name if entry and is_declared else fact.value, root)
        if found and (found.is_named or not is_vague(found.name)):
            return replace(fact, place=found.path)
        return fact

    def _named(self, name: str, root: str) -> Measurement | None:
        """The one measurement of that name, unless it is another project's own data."""
        found = [m for m in self._measurements if fold(m.name) == fold(name)]
        own = [m for m in found if root and is_within(m.path, root)]
        found = own or [m for m in found if not any(is_within(m.path, r) for r in self._roots)]
        return found[0] if len(found) == 1 else None

    def as_seen_by(self, run: Run, identity: Identity) -> Identity:
        """With the hashes and sizes of its data, if that has not changed since the run."""
        facts: list[Fact] = []
        newer: dict[str, bool] = {}
        for fact in identity.facts:
            part = self._part(fact.place, fact.role) if fact.place and not fact.kind else None
            if part and fact.place:
                ran, slack = _time_of(run)
                modified = max(part.modified, linked_at(fact.value) if fact.field == "path" else 0)
                newer[fact.place] = modified > ran
                if ran > part.measurement.measured_at and self._has_changed(part.measurement):
                    conflicts = (*identity.conflicts, _remeasure(part.measurement))
                    identity = replace(identity, conflicts=conflicts, overlaps=())
                elif modified > ran + slack:
                    identity = replace(identity, outdated=fact.place)
                else:
                    fact = replace(fact, content=part.content)
                    facts += part.facts
            elif run.root and (path := _path_in(fact)) and (modified := self._modified(path)):
                newer[path] = modified > _time_of(run)[0]
            facts.append(fact)
        if not newer:
            return identity
        return replace(identity, facts=tuple(dict.fromkeys(facts)), newer=tuple(newer.items()))

    def _has_changed(self, measurement: Measurement) -> bool:
        if measurement.path not in self._changed:
            self._changed[measurement.path] = not looks_unchanged(measurement)
        return self._changed[measurement.path]

    def _modified(self, path: str) -> float:
        if path not in self._times:
            # Below a folder such as `./data` lie other corpora, whose dates say nothing of this.
            self._times[path] = last_written(path, is_deep=not is_vague_path(path))
        return self._times[path]

    def _part(self, place: str, role: str | None) -> _Part | None:
        if (place, role) not in self._parts:
            parts = (_part_of(m, place, role) for m in self._measurements)
            self._parts[place, role] = next(filter(None, parts), None)
        return self._parts[place, role]


def looks_unchanged(measurement: Measurement) -> bool:
    try:
        return size_mtime(list_files(measurement.path)) == size_mtime(measurement.files)
    except LedgerError:
        return False


def is_on_disk(fact: Fact) -> bool:
    """Whether what is made of it depends on the files that it names."""
    return bool(fact.place or _path_in(fact))


def _path_in(fact: Fact) -> str | None:
    """A data path, a tokenizer's file, or a `data_dir` that is not a parent of many corpora."""
    if fact.field in ("path", "tokenizer"):
        return fact.value if os.path.isabs(fact.value) else None
    is_own_folder = fact.field == "other" and fact.place and not is_vague_path(fact.value)
    return fact.place if is_own_folder else None


def _is_one_corpus(files: Sequence[DataFile]) -> bool:
    """One file, or at most one split of each role, side by side and with no other folder."""
    files = [file for file in files if file.split != ABOUT]
    splits = {file.split for file in files if split_role(file.split)}
    homes = {
        posixpath.dirname(file.split if file.path.startswith(f"{file.split}/") else file.path)
        for file in files
    }
    is_one_each = 0 < len(splits) == len({split_role(split) for split in splits})
    return len(files) == 1 or (is_one_each and len(homes) == 1)


def _remeasure(measurement: Measurement) -> str:
    return f"{measurement.path} has changed since it was measured (%corpus scan it again)"


def _time_of(run: Run) -> tuple[float, float]:
    """When the run read its data, as nearly as can be told, and how far off that may be."""
    try:
        # A date alone would be taken for midnight.
        if run.started and len(run.started) > len("2000-01-01"):
            return datetime.fromisoformat(run.started).timestamp() + 1, 0
        return os.path.getmtime(real_path(run.root, run.path_of())), _COPY_SECONDS
    except (OSError, ValueError):
        return 0, 0


def _prefix(measurement: Measurement, place: str) -> str:
    """What the paths of the measured files under a place start with."""
    inner = place[len(measurement.path) + 1 :].replace(os.sep, "/")
    return inner and f"{inner}/"


def _files_at(measurement: Measurement, place: str) -> list[DataFile]:
    if not is_within(place, measurement.path):
        return []
    prefix = _prefix(measurement, place)
    return [f for f in measurement.files if f.split != ABOUT and f"{f.path}/".startswith(prefix)]


def _part_of(measurement: Measurement, place: str, role: str | None) -> _Part | None:
    if not (files := _files_at(measurement, place)):
        return None
    prefix = _prefix(measurement, place)
    by_role: dict[str | None, list[DataFile]] = {}
    for file in files:
        by_role.setdefault(role or split_role(file.split), []).append(file)
    facts = [
        fact
        for part, members in by_role.items()
        for fact in _facts(measurement, members, part, prefix)
    ]
    content = content_sha256(files, prefix) if files[0].sha256 else None
    modified = max(file.modified_ns for file in files) / 1e9
    return _Part(measurement, files, tuple(facts), content, modified)


def _facts(
    measurement: Measurement, files: Sequence[DataFile], role: str | None, prefix: str
) -> Iterator[Fact]:
    where = measurement.path
    is_packed = any((file.path or where).lower().endswith(_PACKED) for file in files)
    if files[0].sha256:
        digest = content_sha256(files, prefix)
        yield Fact("fingerprint", digest, "measured", where, role, "sha256", is_packed=is_packed)
    size = f"{sum(file.size for file in files):,} bytes"
    yield Fact("size", size, "measured", where, role, is_packed=is_packed)
