"""What the trackers' `claim` functions share."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, TypeVar

from hermes_nb.adapter import Tree, Unit, join
from hermes_nb.errors import Unreadable
from hermes_nb.formats.sqlite import SIDE_FILES, columns, read_database

T = TypeVar("T")

_DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
# A table, with columns that only this tool gives it.
_DATABASE_MARKS = {
    "mlflow": ("runs", {"run_uuid", "lifecycle_stage"}),
    "optuna": ("trial_params", {"distribution_json"}),
    "trackio": ("metrics", {"run_name", "step", "metrics"}),
}


def present(tree: Tree, folder: str, *names: str) -> tuple[str, ...]:
    """The paths of those of the named files that the folder has."""
    held = tree.folders.get(folder, ())
    return tuple(join(folder, name) for name in names if name in held)


def upwards(folder: str) -> Iterator[str]:
    """A folder and each one above it, ending with the project's own."""
    yield folder
    while folder:
        folder = folder.rpartition("/")[0]
        yield folder


def peek(tree: Tree, look: Callable[..., T], *paths: str) -> T | None:
    """`look(*absolute paths)`, or None if it cannot read them. Unchanged files are opened once."""
    full = tuple(os.path.join(tree.root, path) for path in paths)
    try:
        stamps = tuple((s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, full))
        found: T | None = _remembered(look, full, stamps)
    except OSError:
        return None
    return found


@lru_cache(maxsize=1 << 14)
def _remembered(look: Callable[..., Any], paths: tuple[str, ...], _stamps: object) -> Any:
    try:
        return look(*paths)
    except Unreadable:
        return None


def databases(tree: Tree, tool: str) -> Iterator[Unit]:
    """The SQLite files that hold a tool's tables, under any name. `TOOL.db` needs no look."""
    for folder, names in tree.folders.items():
        for name in names:
            if name.endswith(_DATABASE_SUFFIXES):
                files = present(tree, folder, name, *(name + side for side in SIDE_FILES))
                if name == f"{tool}.db" or peek(tree, _tool_of, *files) == tool:
                    lock = f"{name.rpartition('.')[0]}.lock"
                    covers = present(tree, folder, f"{name}-shm", lock)
                    yield Unit(tree.root, files[0], files, covers)


def _tool_of(path: str, *_side_files: str) -> str | None:
    def by_tables(connection: sqlite3.Connection) -> str | None:
        for tool, (table, marks) in _DATABASE_MARKS.items():
            if marks <= columns(connection, table):
                return tool
        return None

    return read_database(path, by_tables)
