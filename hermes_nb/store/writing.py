"""Replacing and removing a project's rows, inside the caller's transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from operator import attrgetter

import msgspec

from hermes_nb.model import Run, fold_name
from hermes_nb.store import corpora
from hermes_nb.store.records import Contents, Project
from hermes_nb.store.schema import RUN_ID_BITS

_pack = msgspec.msgpack.Encoder().encode
_to_json = msgspec.json.Encoder().encode
# In the order in which the `run_metrics` view takes them apart.
_metric_columns = attrgetter("name", "value", "step", "split", "condition", "n", "stderr")


def save_project(connection: sqlite3.Connection, project: Project, contents: Contents) -> None:
    fields = Project.__struct_fields__
    connection.execute(
        f"INSERT INTO projects ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))}) "
        f"ON CONFLICT (root) DO UPDATE SET {', '.join(f'{f} = excluded.{f}' for f in fields)}",
        msgspec.structs.astuple(project),
    )
    name = project.name
    first_id = _clear(connection, name)
    connection.executemany(
        "INSERT INTO runs (id, project, name, family, family_key, arm, seed, status, started, "
        "adapter, source_path, notes, config_json, metrics_json, record) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, CAST(? AS TEXT), CAST(? AS TEXT), ?)",
        _run_rows(name, first_id, contents.runs),
    )
    connection.executemany(
        "INSERT INTO families (project, family_key, family, summary) VALUES (?, ?, ?, ?)",
        ((name, fold_name(f.name), f.name, _pack(f)) for f in contents.families),
    )
    connection.executemany(
        "INSERT INTO remarks (project, path, reason, is_problem) VALUES (?, ?, ?, ?)",
        ((name, remark.path, remark.reason, remark.is_problem) for remark in contents.remarks),
    )
    corpora.save_rows(connection, name, first_id, contents.corpora)
    _save_caches(connection, name, contents)


def delete_project(connection: sqlite3.Connection, name: str) -> None:
    _clear(connection, name)
    connection.execute("DELETE FROM cached_readings WHERE project = ?", [name])
    connection.execute("DELETE FROM projects WHERE name = ?", [name])


def _clear(connection: sqlite3.Connection, project: str) -> int:
    """Remove what a scan writes anew, and return the first id of the project's runs."""
    row = connection.execute("SELECT id FROM projects WHERE name = ?", [project]).fetchone()
    first_id: int = row[0] << RUN_ID_BITS if row else 0
    last_id = first_id + (1 << RUN_ID_BITS) - 1
    connection.execute("DELETE FROM runs WHERE id BETWEEN ? AND ?", [first_id, last_id])
    for table in ("families", "remarks", "cached_watches"):
        connection.execute(f"DELETE FROM {table} WHERE project = ?", [project])
    corpora.delete_rows(connection, project)
    return first_id


def _run_rows(project: str, first_id: int, runs: Sequence[Run]) -> Iterator[tuple[object, ...]]:
    for run_id, run in enumerate(runs, first_id):
        family = run.family or ""
        yield (
            run_id,
            project,
            run.name,
            family,
            fold_name(family),
            run.arm,
            run.seed,
            run.status,
            run.started,
            run.adapter,
            run.source_path,
            run.notes,
            _to_json(run.config),
            _to_json(list(map(_metric_columns, run.metrics))),
            _pack(run),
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
        ((project, unit, c.stamp, c.files, c.reading) for unit, c in contents.readings.items()),
    )
