"""Each family's last verdict, with a stamp of everything that it rested on."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct

from hermes_nb.model import Run, fold_name

TIED = " = "  # between the arms of a leader that is a tie


class Outcome(Struct, frozen=True, array_like=True):
    """One condition's verdict."""

    condition: str | None
    leader: str | None
    kind: str


class Standing(Struct, frozen=True):
    """What `compare FAMILY` says when it is given no flag."""

    verdict: str  # a verdict's kind, or "mixed", "needs_direction" or "unranked"
    text: str
    metric: str | None = None
    leader: str | None = None
    outcomes: tuple[Outcome, ...] = ()
    led: int = 0  # the conditions in which the leader is best, alone or tied
    stamp: str = ""
    data_stamp: str = ""  # of the runs' data on disk; empty when they name none


def standings(connection: sqlite3.Connection, project: str) -> dict[str, Standing]:
    """By folded family name. One that another release wrote is left out."""
    found = {}
    query = "SELECT family_key, standing FROM cached_verdicts WHERE project = ?"
    for key, packed in connection.execute(query, [project]):
        with suppress(msgspec.DecodeError):
            found[key] = msgspec.msgpack.decode(packed, type=Standing)
    return found


def save(connection: sqlite3.Connection, project: str, key: str, standing: Standing) -> None:
    connection.execute(
        "INSERT OR REPLACE INTO cached_verdicts (project, family_key, standing) VALUES (?, ?, ?)",
        [project, key, msgspec.msgpack.encode(standing)],
    )


def drop(connection: sqlite3.Connection, project: str, families: Iterable[str]) -> None:
    connection.executemany(
        "DELETE FROM cached_verdicts WHERE project = ? AND family_key = ?",
        ((project, fold_name(family)) for family in families),
    )


def runs_digests(
    connection: sqlite3.Connection, project: str, keys: Iterable[str]
) -> dict[str, str]:
    """By family, a digest of all that the ledger holds of its runs."""
    query = (
        "SELECT ifnull(stale, ''), ifnull(record, CAST(name || metrics_json AS BLOB)) FROM runs "
        "LEFT JOIN cached_runs USING (id) WHERE project = ? AND family_key = ? ORDER BY id"
    )
    digests = {}
    for key in keys:
        hashed = hashlib.sha256()
        for stale, record in connection.execute(query, [project, key]):
            hashed.update(stale.encode())
            hashed.update(record if isinstance(record, bytes) else str(record).encode())
        digests[key] = hashed.hexdigest()
    return digests


def holds_runs(connection: sqlite3.Connection, project: str, key: str, runs: Iterable[Run]) -> bool:
    """Whether a family's stored runs are just these."""
    query = (
        "SELECT record FROM runs LEFT JOIN cached_runs USING (id) "
        "WHERE project = ? AND family_key = ? ORDER BY id"
    )
    stored = [record for (record,) in connection.execute(query, [project, key])]
    try:
        return stored == list(map(msgspec.msgpack.encode, runs))
    except (UnicodeEncodeError, OverflowError):  # they are mended as they are stored
        return False


def watches(connection: sqlite3.Connection, project: str) -> dict[str, bytes]:
    query = "SELECT family_key, watch FROM cached_watches WHERE project = ?"
    return dict(connection.execute(query, [project]))
