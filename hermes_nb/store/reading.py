"""Reading projects, runs and what a scan cached."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import force_setattr

from hermes_nb.model import Remark, Run, fold_name
from hermes_nb.store.database import Database
from hermes_nb.store.records import (
    EVERY_FAMILY,
    PROJECT_COLUMNS,
    CachedReading,
    FamilySummary,
    Project,
)
from hermes_nb.store.run_rows import run_from_record

_SUMMARY = msgspec.json.Decoder(FamilySummary)


def projects_in(connection: sqlite3.Connection) -> list[Project]:
    rows = connection.execute(
        f"SELECT {', '.join(PROJECT_COLUMNS)}, ifnull(context, ''), ifnull(signature, '') "
        "FROM projects LEFT JOIN cached_scans ON project = name ORDER BY name"
    )
    fields = Project.__struct_fields__
    named = [dict(zip(fields, row, strict=True)) for row in rows]
    return msgspec.convert(named, list[Project], strict=False)


def _matching(**columns: str | None) -> tuple[str, list[str]]:
    given = {column: value for column, value in columns.items() if value is not None}
    return " AND ".join(f"{column} = ?" for column in given) or "1", list(given.values())


def _key(family: str | None) -> str | None:
    return None if family is None else fold_name(family)


class Store(Database):
    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        # A question mostly follows a scan. Each run that was just written spares one decoding.
        self.at_hand: dict[bytes, Run] = {}

    def projects(self) -> list[Project]:
        with self.read() as connection:
            return projects_in(connection)

    def runs(
        self, project: Project, family: str | None = None, name: str | None = None
    ) -> list[Run]:
        """Runs in the order of their names, with their `project` and `root` filled."""
        condition, values = _matching(project=project.name, family_key=_key(family), name=name)
        # Otherwise SQLite may serve the order from the index of names, and visit every run.
        order = "id" if family else "name"
        query = (
            f"SELECT id, stale, record FROM runs LEFT JOIN cached_runs USING (id) WHERE {condition}"
        )
        found = []
        with self.read() as connection:
            for run_id, stale, record in connection.execute(f"{query} ORDER BY {order}", values):
                run = self.at_hand.pop(record, None) if self.at_hand else None
                run = run or run_from_record(connection, run_id, record)
                # Nobody else holds the run yet, and a copy would double the cost.
                force_setattr(run, "project", project.name)
                force_setattr(run, "root", project.root)
                if stale:
                    force_setattr(run, "stale", stale)
                found.append(run)
        return found

    def run_names(self, project: str, family: str | None = None) -> list[str]:
        condition, values = _matching(project=project, family_key=_key(family))
        with self.read() as connection:
            rows = connection.execute(f"SELECT name FROM runs WHERE {condition}", values)
            return [name for (name,) in rows]

    def families(
        self, projects: Iterable[str], family: str | None = None
    ) -> list[tuple[str, FamilySummary]]:
        """Each family of those projects, after its project's name."""
        condition, values = _matching(family_key=_key(family))
        query = f"SELECT summary_json FROM families WHERE project = ? AND {condition}"
        query += " ORDER BY family_key"
        with self.read() as connection:
            return [
                (project, _SUMMARY.decode(summary))
                for project in projects
                for (summary,) in connection.execute(query, [project, *values])
            ]

    def remarks(self, project: str, only_problems: bool = False) -> list[Remark]:
        query = "SELECT path, reason, is_problem FROM remarks WHERE project = ? AND is_problem >= ?"
        with self.read() as connection:
            rows = connection.execute(f"{query} ORDER BY path, reason", [project, only_problems])
            return [Remark(path, reason, bool(is_problem)) for path, reason, is_problem in rows]

    def readings(
        self, project: str, units: Iterable[str] | None = None, prefix: str = ""
    ) -> dict[str, CachedReading]:
        """The cached readings of those units, or else of all whose id has the prefix."""
        if not project:  # it is new, and gets its name when it is written
            return {}
        query = "SELECT unit, stamp, files, reading FROM cached_readings WHERE project = ?"
        with self.read() as connection:
            if units is None:
                query += " AND unit BETWEEN ? AND ?"
                bounds = [project, prefix, f"{prefix}\U0010ffff"]
                rows: Iterable[tuple[str, str, bytes, bytes]] = connection.execute(query, bounds)
            else:
                query += " AND unit = ?"
                rows = (row for unit in units for row in connection.execute(query, [project, unit]))
            return {row[0]: CachedReading(*row) for row in rows}

    def layout(self, project: str, question: str) -> bytes:
        """What was saved when the question was last answered, or nothing."""
        query = "SELECT layout FROM cached_layouts WHERE project = ? AND question = ?"
        with self.read() as connection:
            return b"".join(row[0] for row in connection.execute(query, [project, question]))

    def watches(self, project: str, family: str | None = None) -> list[bytes]:
        query, values = "SELECT watch FROM cached_watches WHERE project = ?", [project]
        if family is not None:
            query += " AND family_key IN (?, ?)"
            values += [fold_name(family), EVERY_FAMILY]
        with self.read() as connection:
            rows = connection.execute(query, values)
            return [watch for (watch,) in rows]
