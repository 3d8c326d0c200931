"""What an MLflow run means, whichever store it came from."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from hermes_nb.adapters.base import join
from hermes_nb.adapters.trackers.fields import from_epoch, given_name
from hermes_nb.adapters.trackers.series import results
from hermes_nb.formats.numbers import as_number, typed
from hermes_nb.metrics.roles import is_incidental, role_of, split_in
from hermes_nb.model import Config, CorpusFact, Metric, Reading, Remark, Run, Status, replace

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

    @property
    def label(self) -> str | None:
        return self.title or self.tags.get(NAME)

    @property
    def name(self) -> str:
        place = "" if self.store in ("mlflow.db", "mlruns") else self.store
        return join(place, f"{self.experiment}/{self.label or 'run'}/{self.id[:12]}")


def as_reading(stored: Sequence[Stored]) -> Reading:
    """The runs of a store. A parent that scored nothing itself is no run."""
    by_id = {run.id: run for run in stored}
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
    start = as_number(stored.start_ms)
    return Run(
        name=stored.name,
        source_path=stored.source_path,
        metrics=results(stored.metrics),
        config=config,
        status=_STATUS.get(stored.status, "unknown"),
        started=from_epoch(start / 1000) if start else None,
        notes=stored.tags.get(_NOTE),
        family=stored.experiment,
        title=stored.label,
        script=stored.tags.get(_SCRIPT),
        commit=stored.tags.get(_COMMIT),
        corpus_facts=_corpus_facts(stored),
    )


def _corpus_facts(stored: Stored) -> tuple[CorpusFact, ...]:
    facts = []
    for name, digest, context in sorted(set(stored.datasets)):
        split = split_in(context)
        role = split and ("train" if split == "train" else "eval")
        evidence = f"MLflow dataset {name}"
        if name != "dataset":  # what MLflow calls one that was given no name
            facts.append(CorpusFact("source", name, evidence, role=role))
        facts.append(CorpusFact("fingerprint", digest, evidence, role=role, kind="mlflow_digest"))
    return tuple(dict.fromkeys(facts))
