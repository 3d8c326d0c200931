"""Optuna's SQLite store, under any file name. A study is a family and a trial is a run."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator
from sqlite3 import Connection
from typing import Any

from hermes_nb.adapter import Adapter, Tree, Unit
from hermes_nb.formats.documents import parse_json
from hermes_nb.formats.sqlite import columns, read_database
from hermes_nb.model import Direction, Reading
from hermes_nb.trackers.claiming import databases
from hermes_nb.trackers.fields import sequence
from hermes_nb.trackers.optuna_trials import CONSTRAINTS, FINAL, METRIC_NAMES, Study, Trial, as_runs

_DIRECTIONS: dict[str, Direction] = {"MINIMIZE": "lower", "MAXIMIZE": "higher"}
_INFINITIES = {"INF_POS": math.inf, "INF_NEG": -math.inf}


def claim(tree: Tree) -> Iterator[Unit]:
    return databases(tree, "optuna")


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    return Reading(as_runs(unit.key, read_database(unit.path(unit.key), _studies)))


def _studies(db: Connection) -> list[Study]:
    in_utc = _keeps_utc(db)
    names = db.execute("SELECT study_id, study_name FROM studies")
    studies = {study_id: Study(name, in_utc=in_utc) for study_id, name in names}
    for study, direction in _owned(
        db, studies, "SELECT study_id, direction FROM study_directions ORDER BY objective"
    ):
        study.directions.append(_DIRECTIONS.get(direction))
    for study, key, value in _owned(
        db, studies, "SELECT study_id, key, value_json FROM study_system_attributes"
    ):
        if key == METRIC_NAMES:
            study.metric_names = list(map(str, sequence(parse_json(value))))
    trials: dict[int, Trial] = {}
    for study, trial_id, *about in _owned(
        db, studies, "SELECT study_id, trial_id, number, state, datetime_start FROM trials"
    ):
        study.trials.append(trials.setdefault(trial_id, Trial(*about)))
    _fill(db, trials)
    return list(studies.values())


def _keeps_utc(db: Connection) -> bool:
    """Optuna 5 writes times in UTC. Earlier versions wrote local time, in the same form."""
    query = "SELECT 1 FROM version_info WHERE CAST(library_version AS INTEGER) >= 5"
    return db.execute(query).fetchone() is not None


def _fill(db: Connection, trials: dict[int, Trial]) -> None:
    for trial, *param in _owned(
        db, trials, "SELECT trial_id, param_name, param_value, distribution_json FROM trial_params"
    ):
        trial.set_param(*param)
    for trial, key, value in _owned(
        db, trials, "SELECT trial_id, key, value_json FROM trial_user_attributes"
    ):
        trial.attributes[key] = parse_json(value)
    query = "SELECT trial_id, key, value_json FROM trial_system_attributes"
    for trial, key, value in _owned(db, trials, f"{query} WHERE key LIKE '{CONSTRAINTS}%'"):
        trial.note(key, parse_json(value))
    for trial, _, value in _numbers(db, trials, "trial_values", "objective", "value"):
        trial.values.append(value)
    table = "trial_intermediate_values"
    for trial, step, value in _numbers(db, trials, table, "step", "intermediate_value"):
        trial.report(step, value)


def _owned(db: Connection, owners: dict[int, Any], query: str) -> Iterator[tuple[Any, ...]]:
    """Rows with their first column, an id, replaced by the study or trial that it names."""
    return ((owners[key], *rest) for key, *rest in db.execute(query) if key in owners)


def _numbers(
    db: Connection, trials: dict[int, Trial], table: str, order: str, column: str
) -> Iterator[tuple[Trial, int, float]]:
    """Since Optuna 3 a value that is not finite is NULL, and a second column says which it is."""
    kind = f"{column}_type" if f"{column}_type" in columns(db, table) else "NULL"
    query = f"SELECT trial_id, {order}, {column}, {kind} FROM {table} ORDER BY {order}"
    for trial, place, value, named in _owned(db, trials, query):
        yield trial, place, _INFINITIES.get(named, math.nan) if value is None else value


ADAPTER = Adapter("optuna", 2, FINAL, claim, read)
