"""The corpus tables: what was measured on disk, and what each project's runs saw."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

import msgspec

from hermes_nb.model import Measurement
from hermes_nb.store.records import CorpusRow

# A row with `measurement_json` is a measurement. One with a `project` sums up that project's runs
# for those who query the file; the guard never reads it, as it compares each run's own fields.
_MEASUREMENT = msgspec.json.Decoder(Measurement)
_INSERT_SPLIT = (
    "INSERT INTO corpus_splits (corpus_id, split, n_tokens, n_records, n_bytes, fingerprint) "
    "VALUES (?, ?, ?, ?, ?, ?)"
)


def measurements(connection: sqlite3.Connection) -> list[Measurement]:
    rows = connection.execute(
        "SELECT measurement_json FROM corpora WHERE measurement_json NOT NULL ORDER BY name"
    )
    return [_MEASUREMENT.decode(record) for (record,) in rows]


def names(connection: sqlite3.Connection, projects: Collection[str]) -> list[str]:
    rows = connection.execute("SELECT name, project FROM corpora")
    return sorted({name for name, project in rows if project is None or project in projects})


def delete_rows(connection: sqlite3.Connection, project: str) -> None:
    _delete(connection, "project = ?", project)


def save_rows(
    connection: sqlite3.Connection, project: str, first_id: int, rows: Sequence[CorpusRow]
) -> dict[str, int]:
    """Their ids count up from `first_id`. Returns the id of each run's corpus, by run name."""
    for corpus_id, row in enumerate(rows, first_id):
        columns = {"id": corpus_id, "project": project, "name": row.name, **row.columns}
        connection.execute(
            f"INSERT INTO corpora ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})",
            list(columns.values()),
        )
        connection.executemany(
            _INSERT_SPLIT,
            (
                (corpus_id, split, *map(counts.get, ("n_tokens", "n_records", "n_bytes")), None)
                for split, counts in row.splits.items()
            ),
        )
    return {run: corpus_id for corpus_id, row in enumerate(rows, first_id) for run in row.runs}


def delete_measurement(connection: sqlite3.Connection, path: str) -> None:
    _delete(connection, "measurement_json NOT NULL AND source_path = ?", path)


def _delete(connection: sqlite3.Connection, condition: str, value: str) -> None:
    ids = f"SELECT id FROM corpora WHERE {condition}"
    connection.execute(f"DELETE FROM corpus_splits WHERE corpus_id IN ({ids})", [value])
    connection.execute(f"DELETE FROM corpora WHERE {condition}", [value])


def save_measurement(connection: sqlite3.Connection, measurement: Measurement) -> None:
    """It replaces any earlier measurement of the same path."""
    delete_measurement(connection, measurement.path)
    # Below zero, so that these ids never meet those of a project's corpora.
    (corpus_id,) = connection.execute(
        "SELECT min(ifnull(min(id), 0), 0) - 1 FROM corpora"
    ).fetchone()
    connection.execute(
        "INSERT INTO corpora (id, name, fingerprint, fingerprint_kind, measured_at, source_path, "
        "notes, measurement_json) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            corpus_id,
            measurement.name,
            measurement.fingerprint,
            measurement.kind,
            datetime.fromtimestamp(measurement.measured_at, UTC).isoformat(timespec="seconds"),
            measurement.path,
            "\n".join(measurement.notes) or None,
            msgspec.json.encode(measurement).decode(),
        ),
    )
    connection.executemany(
        _INSERT_SPLIT,
        (
            (corpus_id, s.name, s.n_tokens, s.n_records, s.n_bytes, s.fingerprint)
            for s in measurement.splits
        ),
    )
