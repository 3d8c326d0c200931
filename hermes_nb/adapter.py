"""The seam between the one walk and the readers of each convention."""

from __future__ import annotations

import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec import Struct

from hermes_nb.model import Reading, Run


@dataclass(frozen=True)
class Tree:
    """The files of one project that no adapter has claimed yet.

    Paths are POSIX and relative to `root`; the root folder itself is "". `folders` maps every
    folder that the walk entered to the names of its unclaimed files, sorted.
    """

    root: str
    folders: Mapping[str, list[str]]

    def files(self) -> Iterator[str]:
        for folder, names in self.folders.items():
            yield from map(join(folder, "").__add__, names)

    def under(self, folder: str) -> Iterator[str]:
        """The files in a folder and below it."""
        for name in self.folders.get(folder, ()):
            yield join(folder, name)
        for child in self.children.get(folder, ()):
            yield from self.under(child)

    @cached_property
    def children(self) -> Mapping[str, list[str]]:
        """The paths of each folder's subfolders."""
        found: dict[str, list[str]] = {}
        for folder in self.folders:
            if folder:
                found.setdefault(folder.rpartition("/")[0], []).append(folder)
        return found


class Unit(Struct, frozen=True):
    """Files that are read together, and alone: so a unit can be cached or sent to a worker.

    It is read again when one of its `files` changes. Its `files` and its `covers` (a tracker's
    own bookkeeping, never opened) are claimed: no later adapter sees them. Units of one adapter
    may share a file.
    """

    root: str
    key: str  # the path of its main file or folder; unique among its adapter's units
    files: tuple[str, ...]
    covers: tuple[str, ...] = ()
    content: bytes | None = None  # of `key`, when the scan has read it ahead

    def path(self, relative: str) -> str:
        return os.path.join(self.root, relative)


@dataclass(frozen=True)
class Adapter:
    """One convention.

    `claim` picks units by file names, and opens a file only when nothing else can tell.

    `read` gives a unit's runs, each under a name that is unique in the project and that does not
    depend on other runs: by convention the path of its folder or file, or a readable name with a
    short id. It may raise `Unreadable` or `OSError`, which becomes a problem row. Its second
    argument holds the names of the runs whose curves and samples are wanted now. It may attach
    them for other runs too when that is free: the scan drops them, and reads the unit again when
    a metric with `basis` "curve" or "samples", or with `points`, is asked for in detail.

    The scan fills each run's `adapter`, and its `final` unless `read` did.
    """

    name: str
    version: int  # raised whenever `read` would give other rows for the same bytes
    final: str  # what its final value is, such as "the W&B summary"
    claim: Callable[[Tree], Iterable[Unit]]
    read: Callable[[Unit, Container[str]], Reading]
    reads_whole: tuple[str, ...] = ()  # endings of keys for which it can use `Unit.content`


@dataclass(frozen=True)
class Format:
    """A tool's file that is known by its content, under any name.

    `fits` is asked about every document and `Table` that the plain reader parses, so it is quick.
    Of an object that nests nothing, it is shown only the keys.
    `read` gives the runs of one that fits, from the file's path and its name as a run.
    """

    name: str
    final: str
    fits: Callable[[Any], bool]
    read: Callable[[Any, str, str], Iterable[Run]]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
