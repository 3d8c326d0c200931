"""trackio: a database a project, or the inbox that it writes on a network file system."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import partial
from posixpath import basename, dirname, splitext
from sqlite3 import Connection
from typing import Any

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.documents import flatten, parse_json
from hermes_nb.formats.numbers import as_number
from hermes_nb.formats.sqlite import SIDE_FILES, columns, read_database
from hermes_nb.model import Reading, Remark, Run
from hermes_nb.trackers.claiming import databases, peek
from hermes_nb.trackers.curve_checksums import marks_of
from hermes_nb.trackers.fields import (
    from_iso,
    mapping,
    optional_text,
    public,
    script_in,
    script_path,
)
from hermes_nb.trackers.kept_checkpoints import with_reported_best
from hermes_nb.trackers.logged_points import Series
from hermes_nb.trackers.text_logs import json_records


@dataclass
class _Logged:
    project: str
    id: str
    name: str
    source: str
    started: object
    config: dict[str, Any] = field(default_factory=dict)
    series: Series = field(default_factory=Series)


_Runs = dict[tuple[str, str], _Logged]


def claim(tree: Tree) -> Iterator[Unit]:
    """A unit is a whole folder, since a run can be partly in a database and partly in the inbox."""
    files: dict[str, list[str]] = {}
    covers: dict[str, list[str]] = {}
    for unit in databases(tree, "trackio"):
        files.setdefault(dirname(unit.key), []).extend(unit.files)
        covers.setdefault(dirname(unit.key), []).extend(unit.covers)
    for folder in tree.folders:
        if folder.rpartition("/")[2] == "inbox":
            fragments = [file for file in tree.under(folder) if file.endswith(".jsonl")]
            if any(peek(tree, _is_fragment, file) for file in fragments[:3]):  # one may be empty
                files.setdefault(dirname(folder), []).extend(fragments)
    for folder, found in files.items():
        yield Unit(tree.root, found[0], tuple(found), tuple(covers.get(folder, ())))


def _is_fragment(path: str) -> bool:
    with open(path, "rb") as file:
        head = file.read(512)
    return all(key in head for key in (b'"kind"', b'"project"', b'"run"'))


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    runs: _Runs = {}
    waiting = []
    for file in unit.files:
        if file.endswith(".jsonl"):
            waiting += [(file, record) for record in json_records(unit, file, remarks)]
        elif not file.endswith(SIDE_FILES):
            runs |= read_database(unit.path(file), partial(_read_tables, file))
    for file, record in sorted(waiting, key=lambda entry: str(entry[1].get("timestamp"))):
        if record.get("kind") == "metric":
            _add(runs, file, record)
    return Reading([_as_run(unit, run) for run in runs.values()], remarks)


def _read_tables(file: str, db: Connection) -> _Runs:
    project, runs = splitext(basename(file))[0], _Runs()
    key = "run_id" if "run_id" in columns(db, "metrics") else "run_name"  # older ones have no ids
    rows = db.execute(
        f"SELECT {key}, run_name, timestamp, step, CAST(metrics AS TEXT) FROM metrics "
        "ORDER BY timestamp, id"
    )
    for run_id, name, timestamp, step, metrics in rows:
        record = {"project": project, "run_id": run_id, "run": name, "timestamp": timestamp}
        _add(runs, file, record | {"step": step, "metrics": parse_json(metrics)})
    if key in columns(db, "configs"):
        for run_id, config in db.execute(f"SELECT {key}, CAST(config AS TEXT) FROM configs"):
            if run := runs.get((project, run_id)):
                run.config = mapping(parse_json(config))
    return runs


def _add(runs: _Runs, file: str, record: dict[str, Any]) -> None:
    """Add one call of `trackio.log`, given as the inbox holds it."""
    name = str(record.get("run"))
    key = str(record.get("project")), str(record.get("run_id") or name)
    if key not in runs:
        runs[key] = _Logged(*key, name, file, record.get("timestamp"))
    runs[key].config |= mapping(record.get("config"))
    step = as_number(record.get("step")) or 0
    runs[key].series.add_row(step, public(mapping(record.get("metrics"))))


def _store_of(file: str) -> str:
    """The folder that holds the databases and the inbox."""
    if file.endswith(".jsonl"):
        return f"/{file}".rpartition("/inbox/")[0].lstrip("/")
    return dirname(file)


def _as_run(unit: Unit, run: _Logged) -> Run:
    config, code = flatten(public(run.config)), mapping(run.config.get("_Code"))
    script, argv = script_in(run.config.get("_Command"))
    metrics = with_reported_best(run.series.metrics(), config)
    label = run.name if run.id == run.name else f"{run.name}/{run.id[:12]}"
    return Run(
        name=join(_store_of(unit.key), f"{run.project}/{label}"),
        source_path=run.source,
        metrics=metrics,
        marks=marks_of(metrics),
        config=config,
        started=from_iso(run.config.get("_Created") or run.started, utc=True),
        family=optional_text(run.config.get("_Group")) or run.project,
        title=run.name,
        script=script_path(code.get("path")) or script,
        argv=argv,
        commit=optional_text(code.get("git_commit")),
    )


ADAPTER = Adapter("trackio", 2, "the last value logged", claim, read)
