"""Inspect AI: one log for a model and a task, as JSON or as an `.eval` archive."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from typing import Any

from hermes_nb.adapter import Adapter, Format, Tree, Unit
from hermes_nb.errors import Unreadable
from hermes_nb.formats.archives import is_zip, load_members
from hermes_nb.formats.documents import flatten, load_json
from hermes_nb.formats.file_names import without_suffix
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Config, CorpusFact, Metric, Reading, Remark, Run, Status, replace
from hermes_nb.trackers import harness_tasks
from hermes_nb.trackers.claiming import peek
from hermes_nb.trackers.fields import from_iso, has_keys, mapping, optional_text, records, sequence

_HEADER, _START, _REDUCTIONS = "header.json", "_journal/start.json", "reductions.json"
_INDEXES = ("logs.json", "listing.json")
_STATUS: dict[str, Status] = {"success": "finished", "error": "failed", "cancelled": "failed"}
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_SPREADS = ("stderr", "bootstrap_stderr", "bootstrap_std", "std", "var")
_BUDGETS = (
    "message_limit",
    "token_limit",
    "turn_limit",
    "time_limit",
    "working_limit",
    "cost_limit",
)


def fits(log: Any) -> bool:
    return has_keys(mapping(log).get("eval"), "task", "model", "created")


def runs(log: Mapping[str, Any], path: str, name: str) -> list[Run]:
    spec = log["eval"]
    task = str(spec["task"]).rpartition("/")[2]
    status = _STATUS.get(str(log.get("status")), "unfinished")
    error = optional_text(mapping(log.get("error")).get("message"))
    metrics = tuple(_metrics(log, task))
    run = Run(
        name=name if metrics else f"{name}/{task}",  # with no score, only this tells its task
        source_path=path,
        metrics=metrics,
        config=_config(log),
        status="failed" if log.get("invalidated") else status,
        started=from_iso(spec["created"], utc=False),
        notes="some of its samples were invalidated" if log.get("invalidated") else error,
        script=optional_text(spec.get("task_file")),
        commit=optional_text(mapping(spec.get("revision")).get("commit")),
        corpus_facts=tuple(_facts(spec, task, path)),
    )
    return [run]


def _metrics(log: Mapping[str, Any], task: str) -> Iterator[Metric]:
    """The metrics of the headline's scorer keep their names. Others follow their scorer's."""
    results = mapping(log.get("results"))
    scores, wanted = records(results.get("scores")), mapping(results.get("headline"))
    marks = {"name": wanted.get("score"), **{key: wanted.get(key) for key in ("scorer", "reducer")}}
    scores.sort(key=lambda score: any(v and score.get(key) != v for key, v in marks.items()))
    reduced = records(log.get("reductions") or results.get("sample_reductions"))
    for place, score in enumerate(scores):
        values = {
            k: as_number(mapping(v).get("value")) for k, v in mapping(score.get("metrics")).items()
        }
        own = {k: v for k, v in values.items() if v is not None and k not in _SPREADS}
        first = next(iter(own), None)
        headline = wanted["metric"] if wanted.get("metric") in own else first
        parts = (score.get("name"), score.get("reducer"))
        prefix = "".join(f"{part}." for part in parts if part) if place else ""
        rows = (
            row
            for each in reduced
            if all(each.get(key) == score.get(key) for key in ("scorer", "reducer"))
            for row in records(each.get("samples"))
        )
        samples = harness_tasks.as_samples(
            (row.get("sample_id"), _grade(row, score)) for row in rows
        )
        n = harness_tasks.count(score.get("scored_samples")) or (
            len(samples.values) if samples else None
        )
        stderr = values.get("stderr", values.get("bootstrap_stderr"))
        for name, value in own.items():
            is_headline = not place and name == headline
            metric = Metric(prefix + name, value, condition=task, is_headline=is_headline)
            is_mean = name in ("accuracy", "mean")  # which is what the error bar is of
            yield replace(metric, n=n, stderr=stderr, samples=samples) if is_mean else metric


def _grade(row: Mapping[str, Any], score: Mapping[str, Any]) -> object:
    value = row.get("value")
    value = value.get(score.get("name")) if isinstance(value, dict) else value
    return _GRADES.get(value, value) if isinstance(value, str) else value


def _config(log: Mapping[str, Any]) -> Config:
    spec, options = log["eval"], mapping(log["eval"].get("config"))
    stated = {key: spec.get(key) for key in ("model", "model_args", "solver", "solver_args")}
    stated |= {key: options.get(key) for key in _BUDGETS}
    roles = mapping(spec.get("model_roles"))
    stated["roles"] = {role: mapping(model).get("model") for role, model in roles.items()}
    generation = mapping(spec.get("model_generate_config"))
    return harness_tasks.model_settings(flatten(generation | stated))


def _facts(spec: Mapping[str, Any], task: str, path: str) -> Iterator[CorpusFact]:
    dataset, options = mapping(spec.get("dataset")), mapping(spec.get("config"))
    ids, limit = sequence(dataset.get("sample_ids")), options.get("limit")
    if ids and not isinstance(limit, list):
        limit = len(ids) if len(ids) != dataset.get("samples") else None
    data = {
        "source": dataset.get("name") or dataset.get("location"),
        "version": spec.get("task_version"),
        "limit": limit or "all",
    }
    return harness_tasks.set_up(task, path, data, prompt=flatten(mapping(spec.get("task_args"))))


def claim(tree: Tree) -> Iterator[Unit]:
    """The archives. The plain reader finds the JSON logs, and text that has this suffix."""
    for path in tree.files():
        is_archive = path.endswith(".eval") and peek(tree, is_zip, path)
        if is_archive or (path.endswith(_INDEXES) and peek(tree, _is_index, path)):
            yield Unit(tree.root, path, (path,))


def _is_index(path: str) -> bool:
    entries = mapping(load_json(path)).values()
    return bool(entries) and all(fits(e) or has_keys(e, "task_id", "run_id") for e in entries)


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    if unit.key.endswith(_INDEXES):
        return Reading(remarks=[Remark(unit.key, "an index of Inspect AI's logs", False)])
    members = load_members(unit.path(unit.key), (_HEADER, _START, _REDUCTIONS))
    if not fits(log := mapping(members.get(_HEADER) or members.get(_START))):
        raise Unreadable("an archive, but no log of Inspect AI; if it holds results, unpack it")
    log["reductions"] = members.get(_REDUCTIONS)
    return Reading(runs(log, unit.key, without_suffix(unit.key)))


FORMAT = Format("inspect-ai", "the score that the harness reported", fits, runs)
ADAPTER = Adapter(FORMAT.name, 1, FORMAT.final, claim, read)
