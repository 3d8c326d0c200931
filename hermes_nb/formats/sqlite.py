"""Another program's SQLite database, read without touching its folder or stalling its writer."""

from __future__ import annotations

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path, PurePath
from typing import TypeVar
from urllib.parse import quote

from hermes_nb.errors import Unreadable

T = TypeVar("T")

SIDE_FILES = ("-wal", "-journal")
_BUSY_SECONDS = 10


def read_database(path: str, query: Callable[[sqlite3.Connection], T]) -> T:
    """What `query` makes of one consistent state of the database. It may be called twice."""
    try:
        before = _state(path)
        if not any(before[1:]):
            # Even `mode=ro` leaves -wal and -shm files beside a database in WAL mode. `immutable`
            # leaves nothing and takes no lock, so the answer counts only if nobody wrote meanwhile.
            try:
                with closing(_connect(path, "immutable=1")) as connection:
                    answer = query(connection)
                if _state(path) == before:
                    return answer
            except sqlite3.DatabaseError:
                if _state(path) == before:
                    raise
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(_connect(_snapshot(path, scratch), "mode=rw")) as connection,
        ):
            return query(connection)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # its message may quote damage
        raise Unreadable(f"the database cannot be read: {error}") from None


def columns(connection: sqlite3.Connection, table: str) -> set[str]:
    """A table's column names; none when the table does not exist."""
    rows = connection.execute("SELECT name FROM pragma_table_info(?)", (table,))
    return {name for (name,) in rows}


def database_uri(path: PurePath) -> str:
    """SQLite takes no host in a URI, so the server of a Windows share stays in the path."""
    plain = path.as_posix().replace("//?/UNC/", "//").removeprefix("//?/")
    return f"file://{'' if plain.startswith('/') else '/'}{quote(os.fsencode(plain), safe='/:')}"


def _connect(path: str, options: str) -> sqlite3.Connection:
    uri = f"{database_uri(Path(path).absolute())}?{options}"
    return sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS)


def _state(path: str) -> list[tuple[int, int] | None]:
    """The size and time of the database and of each side file that holds anything."""
    state: list[tuple[int, int] | None] = []
    for suffix in ("", *SIDE_FILES):
        try:
            found = os.stat(path + suffix)
            state.append((found.st_size, found.st_mtime_ns) if found.st_size else None)
        except FileNotFoundError:
            state.append(None)
    return state


def _snapshot(path: str, scratch: str) -> str:
    """A private copy of a database that is in use, or was when its writer died."""
    copy, before = os.path.join(scratch, "copy"), _state(path)
    for suffix in ("", *SIDE_FILES):
        with suppress(FileNotFoundError):
            shutil.copyfile(path + suffix, copy + suffix)
    if _state(path) == before:
        return copy
    # The writer is too busy for a plain copy. SQLite's own holds a read lock for just that long.
    copy = os.path.join(scratch, "backup")
    with closing(_connect(path, "mode=ro")) as live, closing(sqlite3.connect(copy)) as target:
        live.executescript("BEGIN; SELECT count(*) FROM sqlite_master;")  # gives up when locked
        live.backup(target)
    return copy
