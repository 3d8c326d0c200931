"""Replacing and removing a project's rows, inside the caller's transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable

import msgspec

from hermes_nb.model import Remark, fold_name
from hermes_nb.store import corpora, run_rows
from hermes_nb.store.records import PROJECT_COLUMNS, Contents, Project
from hermes_nb.store.schema import RUN_ID_BITS

_pack = msgspec.msgpack.Encoder().encode


def save_project(connection: sqlite3.Connection, project: Project, contents: Contents) -> None:
    name = project.name
    save_summary(connection, project)
    first_id = _clear(connection, name)
    corpus_ids = corpora.save_rows(connection, name, first_id, contents.corpora)
    runs = list(enumerate(contents.runs, first_id))
    connection.executemany(
        run_rows.INSERT,
        (run_rows.row_of(run, run_id, name, corpus_ids.get(run.name)) for run_id, run in runs),
    )
    connection.executemany(
        "INSERT INTO cached_runs (id, record) VALUES (?, ?)",
        ((run_id, _pack(run)) for run_id, run in runs),
    )
    connection.executemany(
        "INSERT INTO families (project, family_key, summary_json) VALUES (?, ?, CAST(? AS TEXT))",
        ((name, fold_name(f.name), msgspec.json.encode(f)) for f in contents.families),
    )
    _save_remarks(connection, name, contents.remarks)
    _save_caches(connection, name, contents)


def mark_stale(connection: sqlite3.Connection, project: Project, reason: str) -> None:
    """Keep the rows of a project that could not be read. Its note becomes a problem row."""
    name = project.name
    save_summary(connection, project)
    connection.execute("UPDATE runs SET stale = ? WHERE project = ?", [reason, name])
    connection.execute("DELETE FROM cached_watches WHERE project = ?", [name])
    connection.execute("DELETE FROM remarks WHERE project = ? AND path = ''", [name])
    _save_remarks(connection, name, [Remark("", project.note)])


def delete_project(connection: sqlite3.Connection, name: str) -> None:
    _clear(connection, name)
    for table in (
        "cached_readings",
        "cached_scans",
        "cached_layouts",
        "cached_verdicts",
        "changes",
    ):
        connection.execute(f"DELETE FROM {table} WHERE project = ?", [name])
    connection.execute("DELETE FROM projects WHERE name = ?", [name])


def save_summary(connection: sqlite3.Connection, project: Project) -> None:
    columns = PROJECT_COLUMNS
    connection.execute(
        f"INSERT INTO projects ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) "
        f"ON CONFLICT (root) DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in columns)}",
        [getattr(project, column) for column in columns],
    )
    connection.execute(
        "INSERT OR REPLACE INTO cached_scans (project, context, signature) VALUES (?, ?, ?)",
        [project.name, project.context, project.signature],
    )


def save_layout(connection: sqlite3.Connection, project: str, question: str, layout: bytes) -> None:
    query = "INSERT OR REPLACE INTO cached_layouts (project, question, layout) VALUES (?, ?, ?)"
    connection.execute(query, [project, question, layout])


def _clear(connection: sqlite3.Connection, project: str) -> int:
    """Remove what a scan writes anew, and return the first id of the project's runs."""
    row = connection.execute("SELECT id FROM projects WHERE name = ?", [project]).fetchone()
    first_id: int = row[0] << RUN_ID_BITS if row else 0
    last_id = first_id + (1 << RUN_ID_BITS) - 1
    for table in ("runs", "cached_runs"):
        connection.execute(f"DELETE FROM {table} WHERE id BETWEEN ? AND ?", [first_id, last_id])
    for table in ("families", "remarks", "cached_watches"):
        connection.execute(f"DELETE FROM {table} WHERE project = ?", [project])
    corpora.delete_rows(connection, project)
    return first_id


def _save_remarks(connection: sqlite3.Connection, project: str, remarks: Iterable[Remark]) -> None:
    connection.executemany(
        "INSERT INTO remarks (project, path, reason, is_problem) VALUES (?, ?, ?, ?)",
        ((project, remark.path, remark.reason, remark.is_problem) for remark in remarks),
    )


def _save_caches(connection: sqlite3.Connection, project: str, contents: Contents) -> None:
    connection.executemany(
        "INSERT INTO cached_watches (project, family_key, watch) VALUES (?, ?, ?)",
        ((project, key, watch) for key, watch in contents.watches.items()),
    )
    connection.executemany(
        "DELETE FROM cached_readings WHERE project = ? AND unit = ?",
        ((project, unit) for unit in contents.dropped_units),
    )
    connection.executemany(
        "INSERT OR REPLACE INTO cached_readings (project, unit, stamp, files, reading) "
        "VALUES (?, ?, ?, ?, ?)",
        ((project, c.unit, c.stamp, c.files, c.reading) for c in contents.readings),
    )
