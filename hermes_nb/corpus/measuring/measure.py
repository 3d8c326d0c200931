"""Measure a data folder by split."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from hermes_nb.corpus.identity.recorded import split_role
from hermes_nb.corpus.measuring.data_records import (
    STREAMED,
    Count,
    LineCounter,
    count,
    format_of,
)
from hermes_nb.corpus.measuring.files import (
    ABOUT,
    content_sha256,
    file_sha256,
    folder_sha256,
    full_path,
    list_files,
    readable,
    size_mtime,
)
from hermes_nb.errors import LedgerError, Unreadable, listing
from hermes_nb.limits import COUNTED_MB
from hermes_nb.model import DataFile, DataSplit, Measurement, Progress, replace
from hermes_nb.text import is_lfs_pointer

_POINTER_BYTES = range(120, 200)  # only files of this size need opening
_ROLE_ORDER = ("train", "val", "eval", "test", None)


class Meter:
    """Reports bytes as megabytes."""

    def __init__(self, files: Sequence[DataFile], what: str, progress: Progress | None) -> None:
        self._total, self._done = sum(file.size for file in files), 0
        self._what, self._progress = what, progress

    def advance(self, size: int) -> None:
        self._done += size
        if self._progress:
            self._progress(-(-self._done // 10**6), -(-self._total // 10**6), self._what)


def measure(
    path: str,
    name: str,
    *,
    is_hashed: bool = False,
    dtype: str | None = None,
    progress: Progress | None = None,
) -> Measurement:
    """`path` is absolute. A file that cannot be opened is an error: no fingerprint has gaps."""
    started, files = time.time(), list_files(path)
    if all(file.split == ABOUT for file in files):
        raise LedgerError(f"{path} holds no data files.")
    counts: dict[str, Count] = {}
    with readable():
        pointers = [
            f for f in files if f.size in _POINTER_BYTES and is_lfs_pointer(full_path(path, f))
        ]
    if pointers:
        names = listing((file.path or path for file in pointers), 3)
        raise LedgerError(f"Git LFS pointers stand in for the data ({names}). Run git lfs pull.")
    if is_hashed:
        files = hash_files(path, files, progress, counts)
    notes = _count_all(path, files, counts, dtype, progress)
    if is_hashed and size_mtime(list_files(path)) != size_mtime(files):
        raise LedgerError(f"{path} changed while it was read. Try again when it is complete.")
    kind, fingerprint = fingerprint_of(files)
    return Measurement(
        name=name,
        path=path,
        measured_at=started,
        fingerprint=fingerprint,
        kind=kind,
        files=tuple(files),
        splits=_splits(path, files, counts),
        notes=tuple(notes),
    )


def hash_files(
    path: str,
    files: Sequence[DataFile],
    progress: Progress | None,
    counts: dict[str, Count] | None = None,
) -> list[DataFile]:
    """The lines of plain text files are put in `counts` on the way."""
    meter = Meter(files, "MB hashed", progress)

    def hashed(file: DataFile) -> DataFile:
        full = full_path(path, file)
        is_counted = counts is not None and format_of(full) == "text" and not full.endswith(".gz")
        counter = LineCounter()

        def watch(piece: memoryview) -> None:
            meter.advance(len(piece))
            if is_counted:
                counter.add(piece)

        digest = file_sha256(full, watch)
        if counts is not None and is_counted and counter.lines is not None:
            counts[file.path] = Count(counter.lines)
        return replace(file, sha256=digest)

    with readable():
        return list(map(hashed, files))


def fingerprint_of(
    files: Sequence[DataFile],
) -> tuple[Literal["size_mtime", "file_sha256", "dir_sha256"], str]:
    if files[0].sha256 is None:
        return "size_mtime", size_mtime(files)
    if files[0].path:
        return "dir_sha256", folder_sha256(files)
    return "file_sha256", files[0].sha256


def _count_all(
    path: str,
    files: Sequence[DataFile],
    counts: dict[str, Count],
    dtype: str | None,
    progress: Progress | None,
) -> list[str]:
    """Fill `counts`, and return notes on what could not be counted."""
    formats = {file: format_of(file.path or path) for file in files if file.split != ABOUT}
    notes: list[str] = []
    if others := [file.path or path for file, kind in formats.items() if kind is None]:
        notes.append(f"Fingerprinted, in a format that is not counted: {listing(others, 3)}.")
    wanted = [
        f for f, kind in formats.items() if kind not in (None, "image") and f.path not in counts
    ]
    streamed = {file for file in wanted if formats[file] in STREAMED}
    if not files[0].sha256 and sum(file.size for file in streamed) > COUNTED_MB.value * 10**6:
        wanted = [file for file in wanted if file not in streamed]
        notes.append(f"Over {COUNTED_MB.value:,} MB of text is counted only with --hash.")
    meter, faults = Meter(wanted, "MB counted", progress), dict[str, list[str]]()
    for file in wanted:
        try:
            counts[file.path] = count(full_path(path, file), dtype)
        except Unreadable as error:
            counts[file.path] = Count(fault=f"not counted: {error}")
        if fault := counts[file.path].fault:
            faults.setdefault(fault, []).append(file.path or path)
        meter.advance(file.size)
    notes += [f"{listing(names, 3)}: {fault}." for fault, names in faults.items()]
    if dtype is None and "bin" in formats.values():
        notes.append('To count the tokens of a .bin file, declare dtype = "uint16" or the like.')
    return notes


def _splits(
    path: str, files: Sequence[DataFile], counts: dict[str, Count]
) -> tuple[DataSplit, ...]:
    by_split: dict[str, list[DataFile]] = {}
    for file in files:
        if file.split != ABOUT:
            by_split.setdefault(file.split, []).append(file)
    splits = [_split(path, name, members, counts) for name, members in by_split.items()]
    return tuple(sorted(splits, key=lambda split: (_ROLE_ORDER.index(split.role), split.name)))


def _split(path: str, name: str, files: Sequence[DataFile], counts: dict[str, Count]) -> DataSplit:
    formats = Counter(format_of(file.path or path) for file in files)
    found = [counts.get(f.path, Count()) for f in files if format_of(f.path or path)]
    known = tuple(sorted(filter(None, formats)))
    # Files of two formats are usually the same records twice.
    records = _total([count.records for count in found]) if len(known) == 1 else None
    detail = listing(dict.fromkeys(count.detail for count in found if count.detail), 2)
    if formats["image"] * 2 >= len(files):  # the rest are then its labels
        images = [file.path for file in files if format_of(file.path or path) == "image"]
        classes = Counter(os.path.dirname(image).removeprefix(name).strip("/") for image in images)
        known, records = ("image",), len(images)
        detail = listing(f"{label} {number:,}" for label, number in classes.items() if label)
    arrays = [counts[f.path].items for f in files if format_of(f.path or path) in ("bin", "npy")]
    return DataSplit(
        name,
        split_role(name),
        len(files),
        sum(file.size for file in files),
        records,
        _total(arrays),
        content_sha256(files) if files[0].sha256 else size_mtime(files),
        known,
        detail,
    )


def _total(numbers: Sequence[int | None]) -> int | None:
    return None if not numbers or None in numbers else sum(filter(None, numbers))
