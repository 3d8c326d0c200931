"""Held-out records that also occur in train. Memory follows the held-out size."""

from __future__ import annotations

import filecmp
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from hermes_nb.corpus.digests import Digest, Digester, is_labels
from hermes_nb.corpus.files import full_path, split_role
from hermes_nb.corpus.reading import format_of
from hermes_nb.errors import LedgerError, listing
from hermes_nb.model import DataFile, Measurement, Overlap, Progress

_WHOLE_FILE = "the whole file"
_EXAMPLES = 3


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


def overlap_text(overlap: Overlap) -> str:
    if overlap.matched_on == _WHOLE_FILE:
        return f"a {overlap.split} file is identical to a train file"
    share = overlap.in_train / overlap.records if overlap.records else 0
    return (
        f"{'at least ' if overlap.is_partial else ''}{overlap.in_train:,} of {overlap.records:,} "
        f"{overlap.split} records ({share * 100:.3g}%) also occur in train"
    )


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
            yield Overlap(file.split, split_role(file.split), 1, 1, _WHOLE_FILE, 0, (file.path,))
