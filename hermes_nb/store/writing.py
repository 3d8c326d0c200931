"""Replacing and removing a project's rows, inside the caller's transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import msgspec

from hermes_nb.model import Remark, Run, fold_name
from hermes_nb.store import corpora, run_rows
from hermes_nb.store.records import PROJECT_COLUMNS, Contents, Project
from hermes_nb.store.schema import RUN_ID_BITS

_MOST_AT_HAND = 5000  # runs; more would hold a kernel's memory until the next question
_pack = msgspec.msgpack.Encoder().encode


def save_project(
    connection: sqlite3.Connection, project: Project, contents: Contents
) -> dict[bytes, Run]:
    """Gives the runs that were written, by their records."""
    name = project.name
    is_same_code = connection.execute(
        "SELECT 1 FROM cached_scans WHERE project = ? AND context = ?", [name, project.context]
    ).fetchone()
    save_summary(connection, project)
    ids = _run_ids(connection, name)
    _clear_summaries(connection, name)
    corpus_ids = corpora.save_rows(connection, name, ids.start, contents.corpora)
    runs = dict(enumerate(contents.runs, ids.start))
    held = _held_already(connection, name, runs, corpus_ids) if is_same_code else []
    _delete_runs(connection, ids, sparing=held)
    for run_id in held:
        del runs[run_id]
    connection.executemany(
        run_rows.INSERT,
        (run_rows.row_of(run, at, name, corpus_ids.get(run.name)) for at, run in runs.items()),
    )
    records: Iterable[bytes] = map(_pack, runs.values())
    written = dict(zip(records, runs.values(), strict=True)) if len(runs) <= _MOST_AT_HAND else {}
    connection.executemany(
        "INSERT INTO cached_runs (id, record) VALUES (?, ?)",
        zip(runs, written or records, strict=True),
    )
    connection.executemany(
        "INSERT INTO families (project, family_key, summary_json) VALUES (?, ?, CAST(? AS TEXT))",
        ((name, fold_name(f.name), msgspec.json.encode(f)) for f in contents.families),
    )
    _save_remarks(connection, name, contents.remarks)
    _save_caches(connection, name, contents)
    return written


def mark_stale(connection: sqlite3.Connection, project: Project, reason: str) -> None:
    """Keep the rows of a project that could not be read. Its note becomes a problem row."""
    name = project.name
    save_summary(connection, project)
    connection.execute("UPDATE runs SET stale = ? WHERE project = ?", [reason, name])
    connection.execute("DELETE FROM cached_watches WHERE project = ?", [name])
    connection.execute("DELETE FROM remarks WHERE project = ? AND path = ''", [name])
    _save_remarks(connection, name, [Remark("", project.note)])


def delete_project(connection: sqlite3.Connection, name: str) -> None:
    _delete_runs(connection, _run_ids(connection, name))
    _clear_summaries(connection, name)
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


def _run_ids(connection: sqlite3.Connection, project: str) -> range:
    row = connection.execute("SELECT id FROM projects WHERE name = ?", [project]).fetchone()
    first_id = row[0] << RUN_ID_BITS if row else 0
    return range(first_id, first_id + (1 << RUN_ID_BITS))


def _held_already(
    connection: sqlite3.Connection,
    project: str,
    runs: Mapping[int, Run],
    corpus_ids: Mapping[str, int],
) -> list[int]:
    """The ids, in order, under which the ledger has just these runs."""
    query = (
        "SELECT id, stale, corpus_id, record FROM runs JOIN cached_runs USING (id) "
        "WHERE project = ?"
    )
    return sorted(
        run_id
        for run_id, *stored in connection.execute(query, [project])
        if (run := runs.get(run_id)) and stored == [run.stale, corpus_ids.get(run.name), _pack(run)]
    )


def _delete_runs(connection: sqlite3.Connection, ids: range, sparing: Sequence[int] = ()) -> None:
    gaps = [(a, b) for a, b in pairwise([ids.start - 1, *sparing, ids.stop]) if b > a + 1]
    for table in ("runs", "cached_runs"):
        connection.executemany(f"DELETE FROM {table} WHERE id > ? AND id < ?", gaps)


def _clear_summaries(connection: sqlite3.Connection, project: str) -> None:
    """Remove what every scan writes anew."""
    for table in ("families", "remarks", "cached_watches"):
        connection.execute(f"DELETE FROM {table} WHERE project = ?", [project])
    corpora.delete_rows(connection, project)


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
