"""Held-out records that also occur in train. Memory follows the held-out size.

Records are compared as short hashes, which are equal whichever format or spelling held them.
"""

from __future__ import annotations

import filecmp
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple

from hermes_nb.corpus.identity.recorded import split_role
from hermes_nb.corpus.measuring.data_records import format_of, records
from hermes_nb.corpus.measuring.files import full_path
from hermes_nb.corpus.measuring.measure import Meter
from hermes_nb.errors import LedgerError, Unreadable, listing, unknown_name
from hermes_nb.model import WHOLE_FILE, DataFile, Measurement, Overlap, Progress
from hermes_nb.vocabulary.words import words

_SHORTEST_TEXT = 8
_HEADING = re.compile(r"(?:= )+.*(?: =)+|#+ .*")
_ROW_NUMBER = re.compile(
    r"(?i:|unnamed: \d+|__index_level_\d+__|(?:\w+_)?(?:id|idx|index|u?uid|guid))|\w*[a-z]I[dD]"
)
_DECIMAL = re.compile(r"-?\d+\.\d+(?:[eE][-+]?\d{1,3})?|-?\d[eE][-+]?\d{1,3}")
_WITHOUT_COLUMNS = {"text": "lines", "image": "image bytes", "npy": "array rows"}

_EXAMPLES = 3


class Digest(NamedTuple):
    value: bytes
    is_slight: bool = False  # of a very short record, or a heading


def is_labels(file: DataFile) -> bool:
    said = words(file.path.rpartition("/")[2])
    is_image = format_of(file.path) == "image"
    return not is_image and not {"y", "label", "labels", "targets"}.isdisjoint(said)


class Digester:
    """Reads the `files` under `path` alike, by `columns` or else by those that they share."""

    def __init__(
        self,
        path: str,
        files: Sequence[DataFile],
        columns: Sequence[str],
        progress: Progress | None,
    ) -> None:
        self._path = path
        self._meter = Meter(files, "MB compared", progress)
        self.faults: dict[str, list[str]] = {}  # the files that each one kept from being read
        self.is_partial = False
        tables = (file for file in files if format_of(file.path) not in _WITHOUT_COLUMNS)
        headers = [header for file in tables if (header := self._header(file))]
        names = _compared_columns(headers, columns)
        kept = {name.casefold() for name in names}
        self._chosen = kept if columns else None
        self._dropped = {name.casefold() for header in headers for name in header} - kept
        plain = dict.fromkeys(_WITHOUT_COLUMNS.get(format_of(file.path) or "") for file in files)
        self.matched_on = listing(names or filter(None, plain)) or "whole records"

    def _header(self, file: DataFile) -> list[str]:
        if is_labels(file):
            return []
        try:
            first = next(records(full_path(self._path, file), []), None)
        except Unreadable:
            return []  # `digests` reports it
        return list(first) if isinstance(first, dict) else []

    def digests(self, file: DataFile) -> Iterator[Digest | None]:
        """None for a blank record."""
        bad: list[int] = []
        try:
            if is_labels(file):
                raise Unreadable("it holds labels, which always repeat")
            yield from map(self._digest, records(full_path(self._path, file), bad))
            if bad:
                raise Unreadable("some of its lines are not JSON")
        except Unreadable as error:
            self.faults.setdefault(str(error), []).append(file.path)
            self.is_partial |= format_of(file.path) not in (None, "bin") and not is_labels(file)
        self._meter.advance(file.size)

    def _digest(self, record: object) -> Digest | None:
        if isinstance(record, bytes):
            return Digest(_hash(record)) if record else None
        if isinstance(record, dict):
            keys = filter(self._is_compared, sorted(record, key=str.casefold))
            cells = [_cell(record[key]) for key in keys]
        else:
            cells = [_cell(record)]
        if not any(cells):
            return None
        text = "\x1f".join(cells)
        is_slight = len(cells) == 1 and (len(text) < _SHORTEST_TEXT or _HEADING.fullmatch(text))
        return Digest(_hash(text.encode(errors="surrogatepass")), bool(is_slight))

    def _is_compared(self, column: str) -> bool:
        """A column that only later records have counts, unless columns were chosen."""
        name = column.casefold()
        return name in self._chosen if self._chosen else name not in self._dropped


def _hash(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()


def _cell(value: Any) -> str:
    """One spelling for a value: `1.0` is `1`, and `é` is one letter however it was composed."""
    if isinstance(value, str):
        text = unicodedata.normalize("NFKC", value).strip()
        return _cell(float(text)) if _DECIMAL.fullmatch(text) else text
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    if isinstance(value, dict):
        if isinstance(value.get("bytes"), bytes):  # a Hugging Face image, beside its file name
            return _cell(value["bytes"])
        return repr(sorted((key, _cell(item)) for key, item in value.items()))
    if isinstance(value, list):
        return repr([_cell(item) for item in value])
    if isinstance(value, bytes):
        return _hash(value).hex()
    return "" if value is None else repr(value)


def _compared_columns(headers: Sequence[Sequence[str]], chosen: Sequence[str]) -> list[str]:
    """By default, the columns that every file has, less ids: an id would hide every duplicate."""
    folded = [{name.casefold() for name in header} for header in headers]
    shared = {
        name.casefold(): name
        for header in headers[:1]
        for name in header
        if all(name.casefold() in names for names in folded)
    }
    for name in chosen:
        if name.casefold() not in shared:
            advice = "Every split must have it." if headers else "Lines and images have no columns."
            raise unknown_name("column", name, shared.values(), advice)
    if headers and not shared:
        every = listing(dict.fromkeys(name for header in headers for name in header))
        raise LedgerError(f"The splits share no column. Between them they have {every}.")
    not_ids = [name for name in shared.values() if not _ROW_NUMBER.fullmatch(name)]
    return list(chosen or not_ids or shared.values())


@dataclass
class _HeldOut:
    """One split's records: how often each occurs, and where it first does."""

    name: str
    counts: Counter[Digest] = field(default_factory=Counter)
    places: dict[Digest, tuple[str, int]] = field(default_factory=dict)
    skipped: int = 0

    def read(self, file: DataFile, found: Iterable[Digest | None]) -> None:
        for number, record in enumerate(found, 1):
            if record is None:
                self.skipped += 1
            else:
                self.counts[record] += 1
                self.places.setdefault(record, (file.path, number))

    def skip_slight(self) -> None:
        """Short lines repeat by chance, unless the data is made of them, as a word list is."""
        slight = {record: count for record, count in self.counts.items() if record.is_slight}
        if sum(slight.values()) * 2 <= self.counts.total():
            self.skipped += sum(slight.values())
            self.counts -= Counter(slight)


def find_overlaps(
    measurement: Measurement, columns: Sequence[str] = (), progress: Progress | None = None
) -> tuple[list[Overlap], list[str]]:
    """Each held-out split's overlap with train, and notes on what was not compared."""
    train, held = _sides(measurement)
    reader = Digester(measurement.path, [*train, *held], columns, progress)
    splits = {file.split: _HeldOut(file.split) for file in held}
    for file in held:
        splits[file.split].read(file, reader.digests(file))
    for split in splits.values():
        split.skip_slight()
    wanted = {digest for split in splits.values() for digest in split.counts}
    seen: set[Digest | None] = set()
    compared = 0
    for file in train if wanted else ():
        for digest in reader.digests(file):
            compared += digest is not None
            if digest in wanted:
                seen.add(digest)
    found = [_overlap(s, seen, reader) for s in splits.values() if s.counts and compared]
    unread = [file for file in held if file.split not in {overlap.split for overlap in found}]
    found += _identical(measurement.path, train, unread)
    notes = [
        f"Not compared, as {why}: {listing(paths, 3)}." for why, paths in reader.faults.items()
    ]
    notes += [
        f"Not compared, as all its records are blank: {split.name}."
        for split in splits.values()
        if split.skipped and not split.counts
    ]
    if not found:
        why = " ".join(notes) or f"Its {'train' if wanted else 'held-out'} files hold none."
        raise LedgerError(f"{measurement.name} has no records to compare. {why}")
    order = [split.name for split in measurement.splits]
    return sorted(found, key=lambda overlap: order.index(overlap.split)), notes


def _sides(measurement: Measurement) -> tuple[list[DataFile], list[DataFile]]:
    images = {split.name for split in measurement.splits if split.formats == ("image",)}
    files = [f for f in measurement.files if f.split not in images or format_of(f.path) == "image"]
    train = [file for file in files if split_role(file.split) == "train"]
    held = [file for file in files if split_role(file.split) not in ("train", None)]
    if not train or not held:
        raise LedgerError(
            f"{measurement.name} needs a train split and a held-out one, and has only "
            f"{listing(split.name for split in measurement.splits)}. A file or a folder belongs "
            "to a split when its name has the word train, val, dev or test."
        )
    return train, held


def _overlap(split: _HeldOut, seen: Collection[Digest | None], reader: Digester) -> Overlap:
    leaked = [digest for digest in split.counts if digest in seen]
    places = (split.places[digest] for digest in leaked[:_EXAMPLES])
    return Overlap(
        split.name,
        split_role(split.name),
        split.counts.total(),
        sum(split.counts[digest] for digest in leaked),
        reader.matched_on,
        split.skipped,
        tuple(
            path if format_of(path) == "image" else f"{path}:{number}" for path, number in places
        ),
        is_partial=reader.is_partial,
    )


def _identical(path: str, train: Sequence[DataFile], held: Sequence[DataFile]) -> Iterator[Overlap]:
    """Files with no records to compare, such as token arrays, can still be copies."""
    for file in held:
        own = full_path(path, file)
        twins = (full_path(path, other) for other in train if 0 < other.size == file.size)
        if not is_labels(file) and any(filecmp.cmp(own, twin, shallow=False) for twin in twins):
            yield Overlap(file.split, split_role(file.split), 1, 1, WHOLE_FILE, 0, (file.path,))
