"""Keras Tuner: `PROJECT/trial_N/trial.json`, which holds each metric at the trial's best epoch."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from posixpath import basename, dirname
from typing import Any

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.documents import flatten, load_json
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Direction, Metric, Reading, Remark, Run, Status, replace
from hermes_nb.trackers.claiming import peek, present
from hermes_nb.trackers.fields import has_keys, load_optional, mapping, records, sequence
from hermes_nb.vocabulary.roles import split_in

_TRIAL = "trial.json"
_STATUS: dict[str, Status] = {"COMPLETED": "finished", "FAILED": "failed", "INVALID": "failed"}
_GOALS: dict[str, Direction] = {"min": "lower", "max": "higher"}


def claim(tree: Tree) -> Iterator[Unit]:
    searches = defaultdict(list)
    for folder, names in tree.folders.items():
        if _TRIAL in names and basename(folder).startswith("trial_"):
            searches[dirname(folder)].append(join(folder, _TRIAL))
    for folder, trials in searches.items():
        if any(peek(tree, _is_trial, path) for path in trials):
            own = [n for n in tree.folders[folder] if n == "oracle.json" or n.startswith("tuner")]
            built = (
                p for trial in trials for p in present(tree, dirname(trial), "build_config.json")
            )
            yield Unit(tree.root, folder, tuple(trials), (*present(tree, folder, *own), *built))


def _is_trial(path: str) -> bool:
    return has_keys(load_json(path), "trial_id", "hyperparameters", "metrics")


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    family = basename(unit.key) or os.path.basename(unit.root)
    trials = {path: load_optional(unit, path, load_json, remarks) for path in unit.files}
    runs = [_as_run(mapping(trial), path, family) for path, trial in trials.items() if trial]
    # The file does not name the objective: it is the metric that each trial's score repeats.
    scored = [{m.name for m in run.metrics if m.is_headline} for run in runs]
    objective = set.intersection(*filter(None, scored)) if any(scored) else set()
    runs = [
        replace(
            run, metrics=tuple(replace(m, is_headline=m.name in objective) for m in run.metrics)
        )
        for run in runs
    ]
    return Reading(runs, remarks)


def _as_run(trial: Mapping[str, Any], path: str, family: str) -> Run:
    logged = mapping(mapping(trial.get("metrics")).get("metrics"))
    step, score = as_number(trial.get("best_step")), as_number(trial.get("score"))
    metrics = []
    for name, history in logged.items():
        points = records(mapping(history).get("observations"))
        point = next((p for p in points if p.get("step") == step), points[-1] if points else {})
        # It has a value for each of `executions_per_trial`.
        values = [v for v in map(as_number, sequence(point.get("value"))) if v is not None]
        if values:
            mean = sum(values) / len(values)
            is_score = score is not None and abs(mean - score) <= 1e-9 * abs(score)
            split = "train" if f"val_{name}" in logged else split_in(name)
            metrics.append(Metric(name, mean, split=split, is_headline=is_score))
    tried = mapping(mapping(trial.get("hyperparameters")).get("values"))
    # Of Hyperband's own keys, only the budget says anything of the model.
    chosen = {k: v for k, v in tried.items() if not k.startswith("tuner/") or k == "tuner/epochs"}
    goals = {name: _GOALS.get(str(mapping(h).get("direction"))) for name, h in logged.items()}
    return Run(
        name=dirname(path),
        source_path=path,
        metrics=tuple(metrics),
        config=flatten(chosen),
        status=_STATUS.get(str(trial.get("status")), "unfinished"),
        notes=str(trial.get("message") or "").strip().rpartition("\n")[2] or None,
        family=family,
        home=dirname(path),
        goals={name: goal for name, goal in goals.items() if goal},
    )


ADAPTER = Adapter("keras-tuner", 1, "the value at the trial's best epoch", claim, read)
