"""lm-evaluation-harness results, old and current: one run, with a condition for each task."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hermes_nb.formats.documents import flatten
from hermes_nb.formats.numbers import as_number, typed
from hermes_nb.model import Config, CorpusFact, Metric, Run, setting_text

_MARKS = ("versions", "n-shot", "configs", "config_general", "config_tasks")
_NOT_SCORES = ("alias", "name", "samples", "sample_len", "sample_count")


def is_lm_eval(document: Any) -> bool:
    results = document.get("results") if isinstance(document, dict) else None
    if not isinstance(results, dict) or not all(isinstance(r, dict) for r in results.values()):
        return False
    has_filters = any("," in str(key) for scores in results.values() for key in scores)
    has_shots = "num_fewshot" in _table(document, "config")
    return has_filters or has_shots or any(mark in document for mark in _MARKS)


def read_lm_eval(document: Mapping[str, Any], name: str, path: str) -> Run:
    tasks = document["results"]
    commit = document.get("git_hash")
    return Run(
        name=name,
        source_path=path,
        metrics=tuple(metric for task in tasks for metric in _metrics(document, task)),
        config=_config(document),
        status="finished",
        adapter="lm-eval",
        final="the score that the harness reported",
        commit=commit if isinstance(commit, str) else None,
        goals={
            metric: "higher" if is_higher else "lower"
            for task in tasks
            for metric, is_higher in _table(_table(document, "higher_is_better"), task).items()
            if isinstance(is_higher, bool)
        },
        corpus_facts=tuple(fact for task in tasks for fact in _facts(document, task, path)),
    )


def _table(parent: Mapping[str, Any], key: str) -> dict[str, Any]:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def _metrics(document: Mapping[str, Any], task: str) -> Iterator[Metric]:
    scores = document["results"][task]
    n = as_number(_table(_table(document, "n-samples"), task).get("effective"))
    for key, stated in scores.items():
        name, comma, answer_filter = str(key).partition(",")
        value = as_number(stated)
        if value is None or name.endswith("_stderr") or name in _NOT_SCORES:
            continue
        yield Metric(
            name if answer_filter == "none" else key,
            value,
            condition=task,
            n=int(n) if n and 0 < n < 1e15 else None,
            stderr=as_number(scores.get(f"{name}_stderr{comma}{answer_filter}")),
        )


def _config(document: Mapping[str, Any]) -> Config:
    """`config.model` often names the backend. The model is `pretrained`, among its arguments."""
    config = flatten(_table(document, "config") or _table(document, "config_general"))
    if isinstance(arguments := config.get("model_args"), str):
        del config["model_args"]
        pairs = re.findall(r"(\w+)=([^,]*)", arguments)
        config |= {f"model_args.{key}": typed(value) for key, value in pairs}
    if model := config.pop("model_args.pretrained", None) or document.get("model_name"):
        config |= {"backend": config.get("model"), "model": str(model)}
    return config


def _facts(document: Mapping[str, Any], task: str, path: str) -> Iterator[CorpusFact]:
    """The harness calls a dataset's source `dataset_path`, and its config `dataset_name`."""
    spec, config = _table(_table(document, "configs"), task), _table(document, "config")
    stated = {
        "source": spec.get("dataset_path"),
        "config": spec.get("dataset_name"),
        "split": spec.get("test_split") or spec.get("validation_split"),
        "version": _table(document, "versions").get(task),
        "shots": _table(document, "n-shot").get(task, config.get("num_fewshot")),
        "limit": config.get("limit"),
        "task_hash": _table(document, "task_hashes").get(task),
    }
    for field, value in stated.items():
        if value is not None:
            yield CorpusFact(field, setting_text(value), path, role="eval", condition=task)
    # These can pick other files, or another revision, under one name.
    for key, value in flatten(_table(spec, "dataset_kwargs"), "dataset_kwargs.").items():
        if not key.endswith(("trust_remote_code", "token", "cache_dir")):
            yield CorpusFact("other", setting_text(value), path, condition=task, kind=key)
