"""Opening the file: whose it is, which format it has, and what its errors mean to a user."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from hermes_nb.errors import LedgerError
from hermes_nb.home import home_folder
from hermes_nb.store import schema
from hermes_nb.store.scrubbing import scrub

_WAIT_SECONDS = 300.0
_PAGE_BYTES = 16384  # a run's row is often just over half of the default page
_UNMASKED_FORMAT = 1
_PRIVATE_FILE, _PRIVATE_FOLDER = 0o600, 0o700
_ELSEWHERE = "Point LEDGER_DB (or db=) at another file"
_ADVICE = {
    sqlite3.SQLITE_BUSY: "Another process is holding it; try again when that has finished.",
    sqlite3.SQLITE_FULL: "Free some disk space and try again.",
    sqlite3.SQLITE_IOERR: "Check that its disk is mounted and has space.",
    sqlite3.SQLITE_READONLY: f"{_ELSEWHERE}.",
    sqlite3.SQLITE_CANTOPEN: f"{_ELSEWHERE}.",
    sqlite3.SQLITE_PERM: f"{_ELSEWHERE}.",
}


class LedgerUnusable(LedgerError):
    """The file is sound, but its disk or another process stands in the way."""


class Database:
    """A connection lives for one `read` or `transaction`, so threads and forks need no care."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """One consistent view. A ledger that does not exist yet is empty, and is not created."""
        with self._explained():
            version = 0
            if self.path.exists():
                with closing(self._connect()) as connection:
                    _begin(connection, "BEGIN")
                    version = self._version(connection)
                    if version == len(schema.MIGRATIONS):
                        yield connection
                        return
                if version and all(os.access(p, os.W_OK) for p in (self.path, self.path.parent)):
                    with self.transaction() as connection:
                        yield connection
                    return
            with closing(self._migrated_copy(version)) as connection:
                yield connection

    @contextmanager
    def transaction(self, wait: float | None = None) -> Iterator[sqlite3.Connection]:
        """All of its writes or none. A second writer waits its turn, or `wait` seconds."""
        with self._explained():
            self.path.parent.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.resolve().touch(_PRIVATE_FILE, exist_ok=False)
            with closing(self._connect()) as connection:  # closing rolls back what is unfinished
                connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")  # only a new file takes it
                _begin(connection, "BEGIN IMMEDIATE", wait)
                connection.execute("PRAGMA secure_delete = ON")
                if self._version(connection) < len(schema.MIGRATIONS):
                    self._upgrade(connection)
                yield connection
                connection.commit()

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        """The format's number rises only once no old byte is left, so a cut scrub is done again."""
        self._make_private()
        if self._version(connection) == _UNMASKED_FORMAT:
            scrub(connection)
            connection.commit()
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise self._unusable("it is in use", _ADVICE[sqlite3.SQLITE_BUSY])
            _begin(connection, "BEGIN IMMEDIATE")
        _migrate(connection, self._version(connection))

    def _make_private(self) -> None:
        """SQLite gives a later journal the file's mode. A folder that the user chose is theirs."""
        real = self.path.resolve()
        modes = {Path(f"{real}{end}"): _PRIVATE_FILE for end in ("", "-journal", "-wal", "-shm")}
        if self.path.parent == home_folder():
            modes[home_folder()] = _PRIVATE_FOLDER
        for path, mode in modes.items():
            with suppress(OSError):  # absent, another's, or on a disk that has no modes
                path.chmod(mode)

    def _migrated_copy(self, version: int) -> sqlite3.Connection:
        """In memory, for a ledger that is absent, or of an older format and read-only."""
        copy = sqlite3.connect(":memory:", isolation_level=None)
        if version:
            with closing(self._connect()) as connection:
                connection.backup(copy)
        if (version := self._version(copy)) == _UNMASKED_FORMAT:
            scrub(copy)
        _migrate(copy, version)
        return copy

    def _connect(self) -> sqlite3.Connection:
        # SQLite takes a file of one byte for an empty database, and would overwrite it.
        if self.path.exists() and (not self.path.is_file() or self.path.stat().st_size == 1):
            raise self._foreign()
        return sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level=None)

    def _version(self, connection: sqlite3.Connection) -> int:
        (owner,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if owner != schema.APPLICATION_ID and (
            owner or version or connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        ):
            raise self._foreign()
        if version > len(schema.MIGRATIONS):
            raise LedgerError(
                f"{self.path} was written by a newer hermes_nb (format {version}; this one knows "
                f"up to {len(schema.MIGRATIONS)}) and was left as it is. {_ELSEWHERE}, or upgrade."
            )
        return int(version)

    def _foreign(self) -> LedgerError:
        return LedgerError(
            f"{self.path} is not a hermes_nb ledger, and was left as it is. {_ELSEWHERE}."
        )

    def _damaged(self, cause: object) -> LedgerError:
        return LedgerError(
            f"The ledger {self.path} is damaged ({cause}), and was left as it is. "
            "Move it aside and scan again."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._unusable(error.strerror) from None
        except (msgspec.DecodeError, json.JSONDecodeError) as error:
            raise self._damaged(error) from None
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from None
            if code == sqlite3.SQLITE_CORRUPT or str(error).startswith("no such "):
                raise self._damaged(error) from None
            if code in _ADVICE:
                raise self._unusable(error, _ADVICE[code]) from None
            raise

    def _unusable(self, cause: object, advice: str = f"{_ELSEWHERE}.") -> LedgerUnusable:
        return LedgerUnusable(
            f"The ledger {self.path} cannot be used ({cause}). Nothing in it was changed. {advice}"
        )


def _begin(connection: sqlite3.Connection, statement: str, wait: float | None = None) -> None:
    """Take the lock. SQLite's own waiting is deaf to Ctrl-C, so it gets short turns."""
    wait = _WAIT_SECONDS if wait is None else wait
    deadline = time.monotonic() + wait
    connection.execute("PRAGMA busy_timeout = 250")
    while True:
        try:
            if not connection.in_transaction:
                connection.execute(statement)
            connection.execute("PRAGMA schema_version")  # a plain BEGIN locks at its first read
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
    connection.execute(f"PRAGMA busy_timeout = {wait * 1000:.0f}")


def _migrate(connection: sqlite3.Connection, version: int) -> None:
    for number, script in enumerate(schema.MIGRATIONS[version:], version + 1):
        # `executescript` would commit first, and half a migration must never be seen.
        statement = ""
        for part in script.split(";"):
            statement += f"{part};"
            if sqlite3.complete_statement(statement):
                connection.execute(statement)
                statement = ""
        connection.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {number}")
