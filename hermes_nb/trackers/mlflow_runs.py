"""What an MLflow run means, whichever store it came from."""

from __future__ import annotations

import dataclasses
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hermes_nb.adapter import join
from hermes_nb.formats.numbers import as_number, typed
from hermes_nb.model import Config, CorpusFact, Metric, Reading, Remark, Run, Status, replace
from hermes_nb.trackers.curve_checksums import marks_of
from hermes_nb.trackers.fields import from_epoch, given_name, is_drawn_shape, script_path
from hermes_nb.trackers.kept_checkpoints import with_reported_best
from hermes_nb.trackers.logged_points import results
from hermes_nb.trackers.mlflow_models import (
    UNNAMED_DATASET,
    Model,
    Point,
    keys_on_several_datasets,
    metrics_of,
    rival_models,
)
from hermes_nb.vocabulary.roles import is_incidental, role_of, split_in

FINAL = "the point with the largest step, as MLflow reports it"
NAME, PARENT = "mlflow.runName", "mlflow.parentRunId"
_SCRIPT, _COMMIT, _NOTE = "mlflow.source.name", "mlflow.source.git.commit", "mlflow.note.content"
TAGS = (NAME, PARENT, _SCRIPT, _COMMIT, _NOTE)
CONTEXT = "mlflow.data.context"

_STATUS: dict[str, Status] = {
    "FINISHED": "finished",
    "FAILED": "failed",
    "KILLED": "failed",
    "RUNNING": "unfinished",
    "SCHEDULED": "planned",
}


@dataclass
class Stored:
    """A run as a store holds it."""

    id: str
    store: str  # the database's path, or the folder that holds the experiments
    source_path: str
    experiment: str
    title: str | None
    status: str
    start_ms: object
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    metrics: list[Metric] = field(default_factory=list)
    datasets: list[tuple[str, str, str]] = field(default_factory=list)  # name, digest, context
    end_ms: object = None
    points: list[Point] = field(default_factory=list)  # of the keys logged for a model or dataset
    model: str = ""  # the logged model that it stands for, if it is one of several in its run

    @property
    def label(self) -> str | None:
        return self.title or self.tags.get(NAME)

    @property
    def name(self) -> str:
        place = "" if self.store in ("mlflow.db", "mlruns") else self.store
        own = self.model.removeprefix("m-") or self.id
        return join(place, f"{self.experiment}/{self.label or 'run'}/{own[:12]}")


def as_reading(stored: Sequence[Stored], models: Mapping[str, Model]) -> Reading:
    """The runs of a store. A parent that scored nothing itself is no run."""
    by_id = {run.id: run for run in stored}
    stored = _with_models(stored, models)
    children: dict[str, list[Stored]] = {}
    for run in stored:
        if run.tags.get(PARENT) in by_id:
            children.setdefault(run.tags[PARENT], []).append(run)
    replicated = {parent for parent, nested in children.items() if _are_replicates(nested)}
    runs, remarks = [], []
    for run in stored:
        if run.id in children and not run.metrics:
            reason = f"{run.name} only holds nested runs"
            remarks.append(Remark(run.source_path, reason, is_problem=False))
        elif parent := by_id.get(run.tags.get(PARENT, "")):
            runs.append(_as_child(run, parent, parent.id in replicated))
        elif run.id in replicated and _repeats(run, children[run.id]):
            reason = f"{run.name} sums up its nested runs, which are read in its place"
            remarks.append(Remark(run.source_path, reason, is_problem=False))
        else:
            runs.append(_as_run(run, run.params))
    return Reading(runs, remarks)


def _with_models(stored: Sequence[Stored], models: Mapping[str, Model]) -> list[Stored]:
    """Each dataset's points apart, and a run for each model where a run has rivals."""
    several: dict[str, set[str]] = defaultdict(set)
    for run in stored:
        several[run.experiment] |= keys_on_several_datasets(run.points)
    found = []
    for run in stored:
        if not run.points:
            found.append(run)
            continue
        contexts = {digest: context for _, digest, context in run.datasets}
        rivals = rival_models(run.points, models)
        for model in (model for model in rivals if not models[model].is_deleted):
            points = [point for point in run.points if point.model == model]
            metrics = metrics_of(points, several[run.experiment], contexts)
            found.append(_as_model(run, model, models[model], metrics))
        rest = [point for point in run.points if point.model not in rivals]
        keys = {point.key for point in run.points}
        run.metrics = [metric for metric in run.metrics if metric.name not in keys]
        run.metrics += metrics_of(rest, several[run.experiment], contexts)
        scored = {point.model for point in rest if point.model and point.model in models}
        if len(scored) == 1 and (other := models[scored.pop()]).run != run.id:
            run.params = {"logged_model": other.name} | other.params | run.params
        if run.metrics or not rivals:
            found.append(run)
    return found


def _as_model(run: Stored, model_id: str, model: Model, metrics: list[Metric]) -> Stored:
    """A name that a person gave the run stays in the title, since it may be the arm or the seed."""
    is_drawn = not run.label or is_drawn_shape(run.label)
    title = model.name if is_drawn else f"{run.label}_{model.name}"
    params = run.params | model.params
    return dataclasses.replace(run, model=model_id, title=title, params=params, metrics=metrics)


def _are_replicates(siblings: Sequence[Stored]) -> bool:
    """Whether nested runs are the seeds or folds of one arm, and not the trials of a search."""
    settings = {
        frozenset(item for item in run.params.items() if not is_incidental(item[0]))
        for run in siblings
    }
    numbered = all(
        any(role_of(word) in ("seed", "fold") for word in (*run.params, *_words_in(run.label)))
        for run in siblings
    )
    return len(settings) == 1 and numbered


def _words_in(label: str | None) -> list[str]:
    return re.findall("[a-z]+", (label or "").lower())


def _repeats(parent: Stored, children: Sequence[Stored]) -> bool:
    return {m.name for m in parent.metrics} <= {m.name for run in children for m in run.metrics}


def _as_child(stored: Stored, parent: Stored, is_replicate: bool) -> Run:
    run = _as_run(stored, parent.params | stored.params)
    run = replace(run, corpus_facts=run.corpus_facts or _corpus_facts(parent))
    if not is_replicate:
        return replace(run, family=f"{stored.experiment}/{parent.label or parent.id[:8]}")
    # The parent's name is the arm's. A child's own may say which seed or fold it is.
    title = "_".join(filter(None, (parent.label, given_name(stored.label, run.config))))
    return replace(run, title=title or None)


def _as_run(stored: Stored, params: dict[str, str]) -> Run:
    config: Config = {key: typed(value) for key, value in params.items()}
    start, end = as_number(stored.start_ms), as_number(stored.end_ms)
    return Run(
        name=stored.name,
        source_path=stored.source_path,
        metrics=with_reported_best(results(stored.metrics), config),
        marks=marks_of(stored.metrics),
        config=config,
        status=_STATUS.get(stored.status, "unknown"),
        started=from_epoch(start / 1000) if start else None,
        ended=from_epoch(end / 1000) if end else None,
        notes=stored.tags.get(_NOTE),
        family=stored.experiment,
        title=stored.label,
        script=script_path(stored.tags.get(_SCRIPT)),
        commit=stored.tags.get(_COMMIT),
        corpus_facts=_corpus_facts(stored),
    )


def _corpus_facts(stored: Stored) -> tuple[CorpusFact, ...]:
    facts = []
    for name, digest, context in sorted(set(stored.datasets)):
        split = split_in(context)
        role = split and ("train" if split == "train" else "eval")
        evidence = f"MLflow dataset {name}"
        if name != UNNAMED_DATASET:
            facts.append(CorpusFact("source", name, evidence, role=role))
        facts.append(CorpusFact("fingerprint", digest, evidence, role=role, kind="mlflow_digest"))
    return tuple(dict.fromkeys(facts))
