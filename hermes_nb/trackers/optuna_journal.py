"""Optuna's journal store: JSON lines of operations, replayed in order."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from typing import Any

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.errors import Unreadable
from hermes_nb.model import Direction, Reading, Remark
from hermes_nb.trackers.claiming import peek
from hermes_nb.trackers.fields import mapping
from hermes_nb.trackers.optuna_trials import FINAL, METRIC_NAMES, Study, Trial, as_runs
from hermes_nb.trackers.text_logs import json_records

_SUFFIXES = (".log", ".journal", ".jsonl")
_HINT = re.compile("optuna|journal|stud(y|ies)|hpo|tun(e|ing)|search|sweep", re.IGNORECASE)
_STATES = ("RUNNING", "COMPLETE", "PRUNED", "FAIL", "WAITING")
_DIRECTIONS: dict[int, Direction] = {1: "lower", 2: "higher"}
_NEW_STUDY, _DELETE_STUDY, _STUDY_SYSTEM_ATTRIBUTE, _NEW_TRIAL = 0, 1, 3, 4
_PARAM, _STATE, _INTERMEDIATE, _TRIAL_ATTRIBUTE, _TRIAL_SYSTEM_ATTRIBUTE = 5, 6, 7, 8, 9


def claim(tree: Tree) -> Iterator[Unit]:
    """Only a log's first bytes can tell. Deep in a project, a log is opened if its name hints."""
    for folder, names in tree.folders.items():
        for name in names:
            if not name.endswith(_SUFFIXES):
                continue
            is_likely = "/" not in folder or "optuna" in folder or bool(_HINT.search(name))
            if is_likely and peek(tree, _is_journal, path := join(folder, name)):
                yield Unit(tree.root, path, (path,))


def _is_journal(path: str) -> bool:
    with open(path, "rb") as file:
        return b'{"op_code":' in file.read(16)


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    journal = _Journal()
    for operation in json_records(unit, unit.key, remarks):
        try:
            journal.apply(operation)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            raise Unreadable(
                f"an operation is not as Optuna writes it: {operation!s:.80}"
            ) from None
    return Reading(as_runs(unit.key, journal.studies.values()), remarks)


class _Journal:
    """Ids are not written: studies and trials each count from 0, deleted ones included."""

    def __init__(self) -> None:
        self.studies: dict[int, Study] = {}
        self.trials: list[Trial] = []
        self.studies_made = 0

    def apply(self, operation: dict[str, Any]) -> None:
        code, study = operation.get("op_code"), self.studies.get(operation.get("study_id", -1))
        if code == _NEW_STUDY:
            name = str(operation["study_name"])
            if all(other.name != name for other in self.studies.values()):
                directions = [_DIRECTIONS.get(number) for number in operation["directions"]]
                self.studies[self.studies_made] = Study(name, directions)
                self.studies_made += 1
        elif code == _DELETE_STUDY:
            self.studies.pop(operation["study_id"], None)
        elif code == _STUDY_SYSTEM_ATTRIBUTE and study:
            names = operation["system_attr"].get(METRIC_NAMES, study.metric_names)
            study.metric_names = list(map(str, names))
        elif code == _NEW_TRIAL and study:
            self.trials.append(_new_trial(len(study.trials), operation))
            study.trials.append(self.trials[-1])
        elif 0 <= operation.get("trial_id", -1) < len(self.trials):
            trial = self.trials[operation["trial_id"]]
            if trial.state in ("RUNNING", "WAITING"):
                _update(trial, operation)


def _new_trial(number: int, operation: dict[str, Any]) -> Trial:
    trial = Trial(
        number,
        _STATES[operation.get("state", 0)],
        started=operation.get("datetime_start"),
        values=_values(operation),
        attributes=mapping(operation.get("user_attrs")),
    )
    for step, value in mapping(operation.get("intermediate_values")).items():
        trial.report(step, value)
    for name, stored in mapping(operation.get("params")).items():
        trial.set_param(name, stored, operation["distributions"][name])
    for attribute in mapping(operation.get("system_attrs")).items():
        trial.note(*attribute)
    return trial


def _values(operation: dict[str, Any]) -> list[float]:
    values = operation.get("values") or [operation.get("value")]
    return [float(value) for value in values if value is not None]


def _update(trial: Trial, operation: dict[str, Any]) -> None:
    code = operation["op_code"]
    if code == _PARAM:
        stored = operation["param_value_internal"]
        trial.set_param(operation["param_name"], stored, operation["distribution"])
    elif code == _STATE:
        trial.state = _STATES[operation["state"]]
        trial.values = _values(operation) or trial.values
        trial.started = trial.started or operation.get("datetime_start")
    elif code == _INTERMEDIATE:
        trial.report(operation["step"], operation["intermediate_value"])
    elif code == _TRIAL_ATTRIBUTE:
        trial.attributes |= operation["user_attr"]
    elif code == _TRIAL_SYSTEM_ATTRIBUTE:
        for attribute in operation["system_attr"].items():
            trial.note(*attribute)


ADAPTER = Adapter("optuna-journal", 2, FINAL, claim, read)
