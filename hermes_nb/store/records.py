"""What a scan hands to the store, and gets back from it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from hermes_nb.model import Remark, Run

EVERY_FAMILY = "--"  # the key of a watch that all families share; a folded name has no hyphen


class Project(Struct, frozen=True):
    """One row of `projects`, less its id, and then its row of `cached_scans`."""

    name: str
    root: str  # absolute, with links resolved
    workspace: str = ""  # the folder of projects that it was found in, if any
    shallow: bool = False  # only the files directly in `root` belong to it
    status: Literal["ok", "partial", "unsupported"] = "unsupported"
    note: str = ""
    runs: int = 0
    families: int = 0
    skipped: int = 0
    folder_id: str = ""  # device and inode: tells an emptied folder from a bare mount point
    former_names: str = ""  # what it was called before its folder moved, joined by "/"
    context: str = ""  # digest of the code, limits and declarations that made its rows
    signature: str = ""  # digest of its files; empty when one of them is worth another try

    @property
    def aliases(self) -> list[str]:
        return self.former_names.split("/") if self.former_names else []

    @property
    def folders(self) -> tuple[str, ...]:
        """Where its declarations are looked for, the winning folder first."""
        return (self.root, self.workspace) if self.workspace else (self.root,)

    def relative(self, path: str) -> str | None:
        """An absolute path as the project's runs spell it, or None if it lies outside."""
        prefix = os.path.join(self.root, "")
        if os.path.join(path, "").startswith(prefix):
            return path[len(prefix) :].replace(os.sep, "/")
        return None


PROJECT_COLUMNS = tuple(f for f in Project.__struct_fields__ if f not in ("context", "signature"))


class FamilySummary(Struct, frozen=True):
    """A family's names and counts, so that listing and completion load no runs."""

    name: str
    runs: int = 0
    seeds: int = 0
    arms: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    default_metric: str | None = None
    rule: str = ""
    is_reported: bool = False  # its numbers are a write-up's or a notebook's
    written_in: str = ""  # the write-up whose table sums it up, and chose its default metric
    # What its importance is judged by. The first three are of the default metric.
    rivals: int | None = None  # the most arms that have it in one condition
    repeats: int = 0  # how many results the usual arm has in one condition
    split: str | None = None
    has_direction: bool = False
    table_in: str = ""  # the write-up whose table it is
    modified: int = 0  # when its newest file was written, in seconds since the epoch
    rests_on_files: bool = True  # its verdict may need more of them than the ledger holds


class CachedReading(Struct, frozen=True, array_like=True, gc=False):
    """What a unit gave when it was last read. The store does not look inside."""

    unit: str
    stamp: str
    files: bytes
    reading: bytes


class CorpusRow(Struct, frozen=True):
    """A corpus that a project declares or that its runs saw."""

    name: str
    columns: Mapping[str, str | None]  # of `corpora`; None where runs disagree or do not say
    splits: Mapping[str, Mapping[str, int]]  # the declared counts
    runs: Sequence[str]


class Contents(Struct, frozen=True):
    """Everything that replaces a project's rows."""

    runs: Sequence[Run]  # sorted by name
    remarks: Sequence[Remark]
    families: Sequence[FamilySummary]
    watches: Mapping[str, bytes]  # by folded family name
    readings: Iterable[CachedReading]  # those that changed; the last of a unit counts
    dropped_units: Sequence[str]
    corpora: Sequence[CorpusRow]
