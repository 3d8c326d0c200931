"""What changed in a project, scan by scan. The oldest rows make way for new ones."""

from __future__ import annotations

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, TypeAlias

from hermes_nb.errors import listing
from hermes_nb.model import RANKED_STATUSES, fold_name, setting_text
from hermes_nb.store.records import FamilySummary

KEPT_DAYS, KEPT_ROWS = 90, 20_000  # of each project
ChangeKind: TypeAlias = Literal["leader", "verdict", "added", "changed", "removed"]
_MOVING = ""  # holds a project's history between its old name and its new one


class Change(NamedTuple):
    family: str
    change: ChangeKind
    name: str | None  # the run or, of a leader or a verdict, the condition
    before: str | None
    after: str | None


class _State(NamedTuple):
    family: str
    status: str
    metrics_json: str
    config_json: str


States: TypeAlias = dict[str, _State]  # by the run's name


def now() -> datetime:
    return datetime.now(UTC)


def _text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def states(connection: sqlite3.Connection, project: str) -> States:
    rows = connection.execute(
        f"SELECT name, {', '.join(_State._fields)} FROM runs WHERE project = ?", [project]
    )
    return {name: _State(*state) for name, *state in rows}


def begin(connection: sqlite3.Connection, project: str) -> None:
    """What a first scan finds is no news, so the history starts after it."""
    connection.execute(
        "UPDATE projects SET history_from = ? WHERE name = ? AND history_from IS NULL",
        [_text(now()), project],
    )


def record(connection: sqlite3.Connection, project: str, changes: Iterable[Change]) -> None:
    moment = now()
    added = connection.executemany(
        "INSERT INTO changes (project, noticed, family, change, name, before, after) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        ((project, _text(moment), *change) for change in changes),
    )
    if added.rowcount > 0:
        _trim(connection, project, _text(moment - timedelta(KEPT_DAYS)))


def _trim(connection: sqlite3.Connection, project: str, oldest: str) -> None:
    surplus = connection.execute(
        "SELECT id FROM changes WHERE project = ? ORDER BY id DESC LIMIT 1 OFFSET ?",
        [project, KEPT_ROWS],
    ).fetchone()
    rows = "FROM changes WHERE project = ? AND (id <= ? OR noticed < ?)"
    values = [project, surplus[0] if surplus else 0, oldest]
    (last,) = connection.execute(f"SELECT max(noticed) {rows}", values).fetchone()
    if last:
        connection.execute(f"DELETE {rows}", values)
        connection.execute("UPDATE projects SET history_from = ? WHERE name = ?", [last, project])


def since(
    connection: sqlite3.Connection, project: str, start: datetime
) -> list[tuple[datetime, Change]]:
    """Oldest first."""
    rows = connection.execute(
        "SELECT noticed, family, change, name, before, after FROM changes "
        "WHERE project = ? AND noticed >= ? ORDER BY id",
        [project, _text(start)],
    )
    return [(datetime.fromisoformat(noticed), Change(*change)) for noticed, *change in rows]


def whole_after(connection: sqlite3.Connection, project: str) -> datetime | None:
    """Nothing that was noticed later than this is missing."""
    row = connection.execute("SELECT history_from FROM projects WHERE name = ?", [project])
    start = (row.fetchone() or [None])[0]
    return datetime.fromisoformat(start) if start else None


def lift(connection: sqlite3.Connection, project: str) -> datetime | None:
    """Keep a moved project's history and verdicts while its old row goes. `settle` ends it."""
    _rename(connection, project, _MOVING)
    return whole_after(connection, project)


def settle(connection: sqlite3.Connection, project: str, start: datetime | None) -> None:
    _rename(connection, _MOVING, project)
    if start:
        query = "UPDATE projects SET history_from = ? WHERE name = ?"
        connection.execute(query, [_text(start), project])


def _rename(connection: sqlite3.Connection, old: str, new: str) -> None:
    for table in ("changes", "cached_verdicts"):
        connection.execute(
            f"UPDATE OR REPLACE {table} SET project = ? WHERE project = ?", [new, old]
        )


def run_changes(
    before: States, after: States, families: Sequence[FamilySummary]
) -> Iterator[Change]:
    """A run that only went to another family or arm has not changed."""
    headlines = {fold_name(family.name): family.default_metric for family in families}
    for name in sorted(before.keys() | after.keys()):
        old, new = before.get(name), after.get(name)
        if old and new and old[1:] == new[1:]:
            continue
        family = (new or before[name]).family
        headline = headlines.get(fold_name(family))
        if old is None or new is None:
            told = _brief(new or before[name], headline)
            sides = (None, told) if new else (told, None)
            yield Change(family, "added" if new else "removed", name, *sides)
        elif difference := _difference(old, new, headline):
            yield Change(family, "changed", name, *difference)


def _scores(state: _State) -> dict[tuple[str, str], str]:
    """By metric and condition, as text in which NaN equals NaN."""
    return {
        (entry["name"], entry.get("condition") or ""): setting_text(
            math.nan if entry["value"] is None else entry["value"]
        )
        for entry in json.loads(state.metrics_json)
    }


def _told(state: _State, facts: Sequence[str]) -> str:
    status = [] if state.status in RANKED_STATUSES else [state.status]
    return ", ".join(filter(None, [*status, listing(facts, 2)])) or "no score"


def _score(key: tuple[str, str], scores: Mapping[tuple[str, str], str], digits: int = 6) -> str:
    name = " on ".join(filter(None, key))
    return f"{name} {float(scores[key]):.{digits}g}" if key in scores else f"no {name}"


def _brief(state: _State, headline: str | None) -> str:
    scores = _scores(state)
    keys = [key for key in scores if key[0] == headline] or list(scores)[:1]
    return _told(state, [_score(key, scores) for key in keys])


def _difference(old: _State, new: _State, headline: str | None) -> tuple[str, str] | None:
    """The two states, each by what tells it from the other: its scores, else its settings."""
    was, is_ = _scores(old), _scores(new)
    if keys := [key for key in is_ | was if was.get(key) != is_.get(key)]:
        keys = [key for key in keys if key[0] == headline] or keys
        digits = 6 if _score(keys[0], was) != _score(keys[0], is_) else 12
        return (
            _told(old, [_score(key, was, digits) for key in keys if was]),
            _told(new, [_score(key, is_, digits) for key in keys if is_]),
        )
    if old.status != new.status:
        return old.status, new.status
    earlier, later = json.loads(old.config_json), json.loads(new.config_json)
    if names := [name for name in later | earlier if earlier.get(name, ()) != later.get(name, ())]:
        return _told(old, _settings(names, earlier)), _told(new, _settings(names, later))
    return None


def _settings(names: Iterable[str], config: Mapping[str, object]) -> list[str]:
    return [f"{n}={setting_text(config[n])[:60]}" if n in config else f"no {n}" for n in names]
