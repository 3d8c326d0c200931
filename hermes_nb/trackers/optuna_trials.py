"""What an Optuna trial means, whichever store it came from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from posixpath import basename, splitext
from typing import Any

from hermes_nb.formats.documents import flatten, parse_json
from hermes_nb.formats.numbers import as_number
from hermes_nb.limits import ROWS
from hermes_nb.model import Direction, Metric, Run, Status, replace
from hermes_nb.trackers.fields import from_iso, mapping, sequence
from hermes_nb.trackers.logged_points import Series, numbers_in
from hermes_nb.vocabulary.roles import role_of

FINAL = "the trial's value"
METRIC_NAMES = "study:metric_names"
CONSTRAINTS = "constraints"
_STATUS: dict[str, Status] = {
    "COMPLETE": "finished",
    "PRUNED": "failed",
    "FAIL": "failed",
    "RUNNING": "unfinished",
    "WAITING": "planned",
}


@dataclass
class Trial:
    number: int
    state: str
    started: object = None
    values: list[float] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    reported: dict[float, float] = field(default_factory=dict)  # intermediate values by step
    is_infeasible: bool = False

    def note(self, key: str, value: object) -> None:
        """Take a system attribute. A constraint above 0 is broken."""
        if key.partition(":")[0] == CONSTRAINTS and value is not None:
            amounts = map(as_number, value if isinstance(value, list) else [value])
            self.is_infeasible |= any(amount is not None and amount > 0 for amount in amounts)

    def report(self, step: float | str, value: float) -> None:
        self.reported[float(step)] = float(value)

    def set_param(self, name: str, stored: float, distribution: str) -> None:
        """A parameter is stored as a float: for a choice, its place among the choices."""
        kind = mapping(parse_json(distribution))
        choices = sequence(mapping(kind.get("attributes")).get("choices"))
        if choices:
            self.params[name] = choices[int(stored)]
        else:
            self.params[name] = int(stored) if str(kind.get("name")).startswith("Int") else stored


@dataclass
class Study:
    name: str
    directions: list[Direction | None] = field(default_factory=list)
    metric_names: list[str] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    in_utc: bool = False  # whether its times that name no zone are

    @property
    def objectives(self) -> list[str]:
        """Their names, or those of the columns of Optuna's own `trials_dataframe`."""
        if self.metric_names:
            return self.metric_names
        if len(self.directions) > 1:
            return [f"values_{place}" for place in range(len(self.directions))]
        return ["value"]


def as_runs(path: str, studies: Iterable[Study]) -> list[Run]:
    runs: list[Run] = []
    for study in studies:
        ROWS.check(len(runs) + len(study.trials))
        family = study.name
        if family.startswith("no-name-"):  # followed by a UUID
            family = f"{splitext(basename(path))[0]}-{family.split('-')[2]}"
        runs += (_as_run(path, family, study, trial) for trial in study.trials)
    return runs


def _as_run(path: str, family: str, study: Study, trial: Trial) -> Run:
    stated = dict(zip(study.objectives, trial.values, strict=False))
    series = Series()
    if trial.reported:
        # What a trial reports on its way need not be what it returns.
        steps = sorted(trial.reported)
        is_objective = not trial.values or trial.values[0] in trial.reported.values()
        name = study.objectives[0] if is_objective else "intermediate_value"
        series.extend(name, steps, map(trial.reported.__getitem__, steps))
    scores = {
        name: value
        for name, value in numbers_in(trial.attributes).items()
        if role_of(name) not in ("setting", "seed", "fold", "step", "count") and name not in stated
    }
    settings = {
        k: v for k, v in flatten(trial.attributes).items() if k not in scores and k not in stated
    }
    status = _STATUS.get(trial.state, "unknown")
    notes = "pruned by Optuna" if trial.state == "PRUNED" else None
    if trial.is_infeasible and status == "finished":
        status, notes = "failed", "infeasible: it breaks a constraint of the study"
    objective = study.objectives[0]
    metrics = [replace(m, is_headline=m.name == objective) for m in series.metrics(stated)]
    return Run(
        name=f"{path}/{family}/trial_{trial.number}",
        source_path=path,
        metrics=(*metrics, *(Metric(*score) for score in scores.items())),
        config=settings | flatten(trial.params),
        status=status,
        started=from_iso(trial.started, utc=study.in_utc),
        notes=notes,
        family=family,
        goals={
            n: goal for n, goal in zip(study.objectives, study.directions, strict=False) if goal
        },
    )
