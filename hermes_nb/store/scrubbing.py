"""Taking the secrets out of a ledger of format 1, which stored whatever its files held."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from hermes_nb.masking import (
    masked_reading,
    masked_remark,
    masked_runs,
    masked_text,
    masked_unit,
    shown_path,
)
from hermes_nb.model import Reading, Remark, Run, fold_name, replace
from hermes_nb.store import run_rows
from hermes_nb.store.records import FamilySummary

_pack = msgspec.msgpack.Encoder().encode
# Format 1 quoted the start of a table's row, whose cells have no keys to judge them by.
_QUOTED_ROW = re.compile(r"(?<=were left out), such as .*(?=; quote cells)", re.DOTALL)


def scrub(connection: sqlite3.Connection) -> None:
    """Every run and number stays. Each project is grouped anew when it is next asked about."""
    for project, root, note in connection.execute(
        "SELECT name, root, note FROM projects"
    ).fetchall():
        runs = _scrub_runs(connection, project, root)
        _scrub_families(connection, project, runs)
        _scrub_readings(connection, project, root, [before for before, _ in runs])
        _scrub_remarks(connection, project, root)
        note = masked_remark(_unquoted(Remark("", note))).reason
        connection.execute("UPDATE projects SET note = ? WHERE name = ?", [note, project])
    connection.create_function("masked", 1, lambda text: text and masked_text(text))
    columns = ("name", "source", "config", "tokenizer", "source_path", "notes")
    changes = ", ".join(f"{column} = masked({column})" for column in columns)
    connection.execute(f"UPDATE corpora SET {changes} WHERE project NOT NULL")
    connection.execute("DELETE FROM cached_watches")
    connection.execute("UPDATE cached_scans SET context = 'format 1', signature = ''")


def _scrub_runs(connection: sqlite3.Connection, project: str, root: str) -> list[tuple[Run, Run]]:
    """Each run before and after."""
    rows = connection.execute(
        "SELECT id, corpus_id, stale, record FROM runs LEFT JOIN cached_runs USING (id) "
        "WHERE project = ? ORDER BY id",
        [project],
    ).fetchall()
    before = [
        replace(run_rows.run_from_record(connection, run_id, record), stale=stale)
        for run_id, _, stale, record in rows
    ]
    pairs = list(
        zip(before, masked_runs(list(map(_with_unquoted_reason, before)), root), strict=True)
    )
    for (run_id, corpus_id, _, record), (old, new) in zip(rows, pairs, strict=True):
        if _pack(new) != _pack(old):
            connection.execute("DELETE FROM runs WHERE id = ?", [run_id])
            connection.execute(run_rows.INSERT, run_rows.row_of(new, run_id, project, corpus_id))
        if record is not None:
            connection.execute(
                "UPDATE cached_runs SET record = ? WHERE id = ?", [_pack(new), run_id]
            )
    return pairs


def _scrub_families(
    connection: sqlite3.Connection, project: str, runs: Sequence[tuple[Run, Run]]
) -> None:
    members: dict[str, list[Run]] = {}
    for _, run in runs:
        members.setdefault(fold_name(run.family or ""), []).append(run)
    changed = {
        fold_name(run.family or "")
        for pair in runs
        if _pack(pair[0]) != _pack(pair[1])
        for run in pair
    }
    place = "FROM families WHERE project = ? AND family_key = ?"
    for key in sorted(changed):
        row = connection.execute(f"SELECT summary_json {place}", [project, key]).fetchone()
        connection.execute(f"DELETE {place}", [project, key])
        if key in members:
            old = msgspec.json.decode(row[0], type=FamilySummary) if row else FamilySummary("")
            connection.execute(
                "INSERT INTO families (project, family_key, summary_json) "
                "VALUES (?, ?, CAST(? AS TEXT))",
                [project, key, msgspec.json.encode(_renamed(old, members[key]))],
            )


def _renamed(summary: FamilySummary, runs: Sequence[Run]) -> FamilySummary:
    metrics = [metric for run in runs for metric in run.metrics]
    names = {metric.name for metric in metrics}
    return replace(
        summary,
        name=runs[0].family or "",
        runs=len(runs),
        arms=tuple(sorted({run.arm or "" for run in runs})),
        conditions=tuple(sorted({metric.condition for metric in metrics if metric.condition})),
        metrics=tuple(sorted(names)),
        settings=tuple(sorted(set().union(*(run.config for run in runs)))),
        default_metric=summary.default_metric if summary.default_metric in names else None,
        rule=runs[0].rule,
    )


def _scrub_readings(
    connection: sqlite3.Connection, project: str, root: str, runs: Sequence[Run]
) -> None:
    used = set().union(*(run.paths() for run in runs))
    kept = list(_masked_readings(connection, project, root, used))
    connection.execute("DELETE FROM cached_readings WHERE project = ?", [project])
    connection.executemany(
        "INSERT OR REPLACE INTO cached_readings (project, unit, stamp, files, reading) "
        "VALUES (?, ?, ?, ?, ?)",
        kept,
    )


def _masked_readings(
    connection: sqlite3.Connection, project: str, root: str, used: set[str]
) -> Iterator[tuple[object, ...]]:
    """Those that gave a run, as they may be the last good reading of a file that is broken now."""
    query = "SELECT unit, stamp, files, reading FROM cached_readings WHERE project = ?"
    for unit, stamp, files, packed in connection.execute(query, [project]):
        with suppress(msgspec.DecodeError):
            reading = msgspec.msgpack.decode(packed, type=Reading)
            if any(run.source_path in used for run in reading.runs):
                paths = (shown_path(root, path) for path in os.fsdecode(files).split("\0"))
                runs = list(map(_with_unquoted_reason, reading.runs))
                remarks = list(map(_unquoted, reading.remarks))
                masked = _pack(masked_reading(Reading(runs, remarks), root))
                yield project, masked_unit(root, unit), stamp, os.fsencode("\0".join(paths)), masked


def _scrub_remarks(connection: sqlite3.Connection, project: str, root: str) -> None:
    query = "SELECT rowid, path, reason FROM remarks WHERE project = ?"
    for rowid, path, reason in connection.execute(query, [project]).fetchall():
        remark = masked_remark(_unquoted(Remark(path, reason)), root)
        connection.execute(
            "UPDATE remarks SET path = ?, reason = ? WHERE rowid = ?",
            [remark.path, remark.reason, rowid],
        )


def _unquoted(remark: Remark) -> Remark:
    return replace(remark, reason=_QUOTED_ROW.sub("", remark.reason))


def _with_unquoted_reason(run: Run) -> Run:
    return replace(run, stale=run.stale and _QUOTED_ROW.sub("", run.stale))
