"""Whether data is still what was measured, or what the manifest pins."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from hermes_nb.corpus.catalog import Corpus
from hermes_nb.corpus.identity.manifest import ManifestEntry
from hermes_nb.corpus.measuring.files import list_files, size_mtime
from hermes_nb.corpus.measuring.measure import fingerprint_of, hash_files
from hermes_nb.errors import LedgerError, listing
from hermes_nb.model import DataFile, Measurement, Progress, replace


class Check(NamedTuple):
    """Only a content hash gives `verified`."""

    path: str | None
    kind: str | None  # of the fingerprint that was checked
    result: Literal["verified", "looks_unchanged", "changed", "missing", "not_measured"]
    note: str


def checks(corpora: Sequence[Corpus], progress: Progress | None) -> Iterator[tuple[Corpus, Check]]:
    """Each check, after its corpus. Data that two corpora share is read once."""
    done: set[str] = set()
    for corpus in corpora:
        if corpus.entry and corpus.entry.pinned and corpus.entry.get("path"):
            if corpus.entry.where not in done:
                done.add(corpus.entry.where)
                yield corpus, _against_manifest(corpus.entry, progress)
        elif corpus.measurements:
            for measurement in corpus.measurements:
                if measurement.path not in done:
                    done.add(measurement.path)
                    yield corpus, verify(measurement, progress)
        elif not corpus.is_inferred:
            yield corpus, _unmeasured(corpus)


def verify(measurement: Measurement, progress: Progress | None = None) -> Check:
    path, kind = measurement.path, measurement.kind
    try:
        files = _present(path, kind != "size_mtime", progress)
    except LedgerError as error:
        return Check(path, kind, "missing", str(error))
    if fingerprint_of(files) != (kind, measurement.fingerprint):
        return Check(path, kind, "changed", _changes(measurement, files))
    if kind == "size_mtime":
        return Check(
            path, kind, "looks_unchanged", "sizes and dates match; the content was not read"
        )
    return Check(path, kind, "verified", "every byte was read, and matches")


def _against_manifest(entry: ManifestEntry, progress: Progress | None) -> Check:
    path, where = entry.get("path"), entry.declared["fingerprint"].where
    try:
        kind, fingerprint = fingerprint_of(_present(path, True, progress))
    except LedgerError as error:
        return Check(path, "declared", "missing", str(error))
    if fingerprint != entry.pinned:
        return Check(path, kind, "changed", f"it is now sha256:{fingerprint}, unlike {where}")
    return Check(path, kind, "verified", f"every byte was read, and matches {where}")


def _unmeasured(corpus: Corpus) -> Check:
    entry, path = corpus.entry, corpus.path
    kind = "declared" if entry and entry.get("fingerprint") else None
    is_there = path is not None and os.path.exists(path)
    if entry and entry.get("path") and "://" not in str(path) and not is_there:
        return Check(path, kind, "missing", "nothing is at its declared path")
    return Check(path, kind, "not_measured", "%corpus scan --data DIR --hash measures it")


def _present(path: str, is_hashed: bool, progress: Progress | None) -> list[DataFile]:
    if not os.path.exists(path):
        raise LedgerError("nothing is at its path")
    if not (files := list_files(path)):
        raise LedgerError("its folder is empty")
    return hash_files(path, files, progress) if is_hashed else files


def _changes(measurement: Measurement, files: Sequence[DataFile]) -> str:
    before, now = ({file.path: file for file in group} for group in (measurement.files, files))
    kept = [(before[path], now[path]) for path in before if path in now]
    edited = [new.path for old, new in kept if (old.size, old.sha256) != (new.size, new.sha256)]
    redated = [
        new.path
        for old, new in kept
        if not old.sha256 and old.size == new.size and old.modified_ns != new.modified_ns
    ]
    changes = {
        "edited": edited,
        "added": [path for path in now if path not in before],
        "removed": [path for path in before if path not in now],
        "may have changed (same size, new date)": redated,
    }
    own = os.path.basename(measurement.path)
    return "; ".join(
        f"{what}: {listing((path or own for path in paths), 3)}"
        for what, paths in changes.items()
        if paths
    )


def succeeding(before: Measurement | None, now: Measurement) -> tuple[Measurement, list[str]]:
    """A new measurement with what still holds of the last one, and a note on what does not."""
    if before is None:
        return now, []
    is_untouched = size_mtime(before.files) == size_mtime(now.files)
    if before.kind != "size_mtime" and now.kind == "size_mtime" and is_untouched:
        kept = replace(before, name=now.name, is_named=now.is_named)
        return kept, ["Sizes and dates are as they were, so the earlier hash is kept."]
    if now.fingerprint == before.fingerprint or (is_untouched and before.kind == "size_mtime"):
        return replace(now, overlaps=before.overlaps), []
    files = now.files
    if now.kind != before.kind:  # only sizes and dates can be compared
        before = replace(before, files=tuple(replace(f, sha256=None) for f in before.files))
        files = tuple(replace(file, sha256=None) for file in files)
    again = " %corpus overlap needs to be run again." if before.overlaps else ""
    return now, [f"Since it was last measured, {_changes(before, files)}.{again}"]
