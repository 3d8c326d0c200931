"""One `.wandb` log, replayed: the run's identity, config, history and summary."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hermes_nb.formats.documents import parse_json
from hermes_nb.formats.numbers import as_number
from hermes_nb.formats.protobuf import Schema, text
from hermes_nb.limits import DEPTH
from hermes_nb.model import Direction
from hermes_nb.trackers.fields import from_epoch, public
from hermes_nb.trackers.logged_points import Series, numbers_in

_ITEM = {"key": (1, "bytes"), "path": (2, ["bytes"]), "json": (16, "bytes")}
_TYPED = {"integer": (5, "sint64"), "number": (6, "double"), "document": (8, "bytes")}
_CHANGES = {"update": (1, [_ITEM]), "remove": (2, [_ITEM])}
_GIT = {"commit": (2, "bytes")}
_RUN = {
    "entity": (2, "bytes"),
    "project": (3, "bytes"),
    "config": (4, _CHANGES),
    "group": (6, "bytes"),
    "job_type": (7, "bytes"),
    "name": (8, "bytes"),
    "notes": (9, "bytes"),
    "sweep": (12, "bytes"),
    "start": (17, {"seconds": (1, "int64")}),
    "git": (21, _GIT),
}
_ENVIRONMENT = {
    "args": (5, ["bytes"]),
    "program": (6, "bytes"),
    "code_path": (7, "bytes"),
    "git": (9, _GIT),
}
_METRIC = {"name": (1, "bytes"), "glob": (2, "bytes"), "axis": (4, "bytes"), "goal": (8, "int32")}
_RECORDS = Schema(
    history=(2, ["bytes"]),
    summary=(3, ["bytes"]),
    config=(5, [_CHANGES]),
    artifacts=(8, [{"type": (4, "bytes"), "name": (5, "bytes"), "digest": (6, "bytes")}]),
    metrics=(12, [_METRIC]),
    runs=(17, [_RUN]),
    exits=(18, [{"code": (1, "int32"), "seconds": (2, "int32"), "goes_on": (3, "bool")}]),
    environment=(26, _ENVIRONMENT),
)
_RUN_OR_CONFIG = Schema(config=(5, _CHANGES), run=(17, {"config": (4, _CHANGES)}))
_ROW = Schema(items=(1, [_ITEM | _TYPED]), step=(2, {"number": (1, "int64")}))
_SUMMARY = Schema(**_CHANGES)
_COLUMNS = Schema(
    item=(1, {"keys": (1, ["bytes"]), "paths": (2, ["bytes"]), "json": (16, ["bytes"])}),
    removed=(2, "bytes"),
)

# An item that is put between rows: key "\0", path "\0" and value 0.
_BREAK_NAME = b"\0"
_ROW_BREAK = b"\x0a\x0a" + b"\x0a\x01\x00" + b"\x12\x01\x00" + b"\x82\x01\x010"
# The path `_wandb.runtime`, which a short summary record updates before every row.
_CLOCK, _CLOCK_RECORD_BYTES = b"\x12\x06_wandb\x12\x07runtime", 56
# A sign of each other kind of JSON value: text, list, object, true or null, and false.
_NOT_NUMBERS = (b'"', b"[", b"{", b"u", b"s")
_GOALS: dict[int, Direction] = {1: "lower", 2: "higher"}


@dataclass
class Sitting:
    """What one process recorded. A resumed run has several."""

    about: dict[str, str] = field(default_factory=dict)  # project, name, script, started, ...
    argv: tuple[str, ...] | None = None
    config: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    history: Series = field(default_factory=Series)
    goals: dict[str, Direction] = field(default_factory=dict)
    axes: dict[str, str] = field(default_factory=dict)  # step metric by name or glob
    start: float = 0
    seconds: float = 0  # how long it ran
    datasets: dict[str, str] = field(default_factory=dict)  # digest by artifact name
    exit_code: int | None = None
    has_records: bool = False  # from a log; the plain files have no word on how the run ended

    def add(self, payloads: list[bytes]) -> None:
        records = _RECORDS.parse(b"".join(payloads))
        self.has_records |= bool(payloads)
        self._add_config(records, payloads)
        self._add_facts(records)
        for record in _deciding_updates(records.summary[:]):
            _apply(_SUMMARY.parse(record), self.summary)
        rows = records.history[:]
        if rows and not self._add_columns(rows):
            for row in rows:
                self._add_row(_ROW.parse(row))

    def catch_up(self) -> None:
        """A row's summary is written first, so a log that is cut short can hold it alone."""
        step, stated = self.summary.get("_step"), numbers_in(public(self.summary))
        if self.exit_code is not None or not isinstance(step, int | float):
            return
        if all(steps[-1] < step for steps, _ in self.history.values()):
            for name, (_, values) in self.history.items():
                if stated.get(name, values[-1]) != values[-1]:
                    self.history.add(name, step, stated[name])

    @property
    def end(self) -> float:
        """When it last logged. A run's own count of seconds includes its earlier sittings."""
        return as_number(self.summary.get("_timestamp")) or self.start + self.seconds

    def note(self, **facts: str | None) -> None:
        self.about |= {name: value for name, value in facts.items() if value}

    def _add_config(self, records: Any, payloads: list[bytes]) -> None:
        changes = [*records.config, *(run.config for run in records.runs)]
        if records.config and records.runs:  # both carry settings, so their order matters
            in_order = map(_RUN_OR_CONFIG.parse, payloads)
            changes = [r.run.config if r.HasField("run") else r.config for r in in_order]
        for change in changes:
            _apply(change, self.config)

    def _add_facts(self, records: Any) -> None:
        for run in records.runs:
            names = ("entity", "project", "group", "job_type", "name", "notes", "sweep")
            self.note(**{name: text(getattr(run, name)) for name in names})
            self.note(started=from_epoch(run.start.seconds), commit=text(run.git.commit))
            self.start = run.start.seconds or self.start
        if script := records.environment.code_path or records.environment.program:
            self.note(script=text(script), commit=text(records.environment.git.commit))
            self.argv = tuple(map(text, records.environment.args))
        self.goals |= {text(m.name): _GOALS[m.goal] for m in records.metrics if m.goal in _GOALS}
        self.axes |= {text(m.name or m.glob): text(m.axis) for m in records.metrics if m.axis}
        for artifact in records.artifacts:
            if b"data" in artifact.type.lower():
                self.datasets[text(artifact.name)] = text(artifact.digest)
        if records.exits:
            last = records.exits[-1]
            self.exit_code, self.seconds = None if last.goes_on else last.code, last.seconds

    def _add_columns(self, rows: list[bytes]) -> bool:
        """Add rows at once, if each has a `_step` and every item is a plain key with a number."""
        if not (items := _plain_numbers(rows)):
            return False
        names, values = items
        code_of = {name: code for code, name in enumerate(dict.fromkeys(names))}
        codes = np.fromiter(map(code_of.__getitem__, names), np.intp, len(names))
        row_of = np.cumsum(codes == code_of[_BREAK_NAME]) - 1
        is_step = codes == code_of.get(b"_step")
        if not np.array_equal(row_of[is_step], np.arange(len(rows))):
            return False
        step_of = values[is_step][row_of]
        by_name = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))
        for name, places in zip(code_of, by_name, strict=False):
            if name != _BREAK_NAME and not name.startswith(b"_"):
                steps, numbers = self.history[text(name)]
                steps.frombytes(step_of[places].tobytes())
                numbers.frombytes(values[places].tobytes())
        return True

    def _add_row(self, record: Any) -> None:
        row: dict[str, Any] = {}
        for item in record.items:
            holder, key = _place(row, item)
            holder[key] = _history_value(item)
        step = row.get("_step")
        step = step if isinstance(step, int | float) else record.step.number
        self.history.add_row(step, public(row))


def _plain_numbers(rows: list[bytes]) -> tuple[list[bytes], np.ndarray] | None:
    """The rows' names and numbers, each row after a break. None if they hold anything else."""
    item = _COLUMNS.parse(_ROW_BREAK + _ROW_BREAK.join(rows)).item
    # A version of wandb names every item by key, or every item by path. A break has both.
    names, breaks = sorted((item.keys, item.paths), key=len, reverse=True)
    if len(names) != len(item.json) or len(breaks) != len(rows):
        return None
    document = b",".join(item.json[:])
    if any(mark in document for mark in _NOT_NUMBERS):
        return None
    values = np.array(parse_json(text(b"[" + document + b"]")))
    if values.dtype.kind not in "if" or len(values) != len(names):
        return None
    return names[:], values.astype(float)


def _history_value(item: Any) -> object:
    if document := item.json or item.document:
        return parse_json(text(document))
    return next((getattr(item, f) for f in ("number", "integer") if item.HasField(f)), None)


def _place(tree: dict[str, Any], item: Any) -> tuple[dict[str, Any], str]:
    """The mapping that holds an item, made if need be, and the item's key in it."""
    *parents, key = map(text, item.path or [item.key])
    if parents:
        DEPTH.check(len(parents))
    for parent in parents:
        if not isinstance(tree.get(parent), dict):
            tree[parent] = {}
        tree = tree[parent]
    return tree, key


def _apply(changes: Any, tree: dict[str, Any]) -> None:
    for item in changes.update:
        holder, key = _place(tree, item)
        holder[key] = parse_json(text(item.json or b"null"))
    for item in changes.remove:
        holder, key = _place(tree, item)
        holder.pop(key, None)


def _deciding_updates(records: Sequence[bytes]) -> Iterable[bytes]:
    """The summary records that later ones do not wholly overwrite, where that is cheap to tell."""
    records = [r for r in records if len(r) > _CLOCK_RECORD_BYTES or _CLOCK not in r]
    columns = _COLUMNS.parse(b"".join(records))
    item = columns.item
    if len(item.keys) + len(item.paths) != len(item.json) or columns.HasField("removed"):
        return records
    unseen, deciding = {*item.keys[:], *item.paths[:]}, []
    for record in reversed(records):
        if not unseen:
            break
        item = _COLUMNS.parse(record).item
        if names := unseen.intersection([*item.keys[:], *item.paths[:]]):
            unseen -= names
            deciding.append(record)
    return reversed(deciding)
