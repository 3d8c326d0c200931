"""lm-evaluation-harness, old and current: its results, and the samples that bear their time."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from typing import Any

from hermes_nb.adapter import Adapter, Format, Tree, Unit, join
from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import flatten, load_json
from hermes_nb.formats.file_names import without_suffix
from hermes_nb.formats.numbers import as_number, typed
from hermes_nb.model import Config, CorpusFact, Metric, Reading, Remark, Run, replace
from hermes_nb.trackers import harness_tasks
from hermes_nb.trackers.fields import from_epoch, mapping, optional_text, sequence
from hermes_nb.trackers.text_logs import json_records

_MARKS = ("versions", "n-shot", "configs")
_NOT_SCORES = ("alias", "name", "samples", "sample_len", "sample_count")
_MODEL_KEYS = ("peft", "delta", "pretrained", "model", "path", "engine")  # in the harness's order
_PROMPT_KEYS = ("description", "doc_to_text", "doc_to_choice", "gen_prefix")
_SAMPLES = re.compile(rf"samples_(.+)_({harness_tasks.STAMP.pattern})\.jsonl$")


def fits(document: Any) -> bool:
    results = mapping(document).get("results")
    if not isinstance(results, dict) or not all(isinstance(r, dict) for r in results.values()):
        return False
    has_filters = any("," in str(key) for scores in results.values() for key in scores)
    has_shots = "num_fewshot" in mapping(document.get("config"))
    return has_filters or has_shots or any(mark in document for mark in _MARKS)


def runs(document: Mapping[str, Any], path: str, name: str) -> list[Run]:
    names = document["results"]
    run = Run(
        name=name,
        source_path=path,
        metrics=tuple(metric for task in names for metric in _metrics(document, task)),
        config=_config(document),
        status="finished",
        started=from_epoch(document.get("date")),
        commit=optional_text(document.get("git_hash")),
        goals={
            metric: "higher" if is_higher else "lower"
            for task in names
            for metric, is_higher in mapping(_of(document, "higher_is_better", task)).items()
            if isinstance(is_higher, bool)
        },
        corpus_facts=tuple(fact for task in names for fact in _facts(document, task, path)),
    )
    return [run]


def _of(document: Mapping[str, Any], table: str, task: str) -> Any:
    return mapping(document.get(table)).get(task)


def _members(document: Mapping[str, Any], group: str) -> list[str]:
    """The tasks under a group, at any depth. A task is its own one member."""
    found = [group]
    for name in found:
        found += [n for n in sequence(_of(document, "group_subtasks", name)) if n not in found]
    return [name for name in found if not _of(document, "group_subtasks", name)]


def _metric_name(key: str) -> str:
    return key.removesuffix(",none")


def _metrics(document: Mapping[str, Any], task: str) -> Iterator[Metric]:
    scores, members = document["results"][task], _members(document, task)
    is_group = members != [task] or task in mapping(document.get("groups"))
    sizes = (mapping(_of(document, "n-samples", member)).get("effective") for member in members)
    n, is_first = sum(harness_tasks.count(size) or 0 for size in sizes) or None, True
    for key, stated in scores.items():
        name, comma, answer_filter = str(key).partition(",")
        value = as_number(stated)
        if value is None or name.endswith("_stderr") or name in _NOT_SCORES:
            continue
        stderr = as_number(scores.get(f"{name}_stderr{comma}{answer_filter}"))
        metric = Metric(_metric_name(str(key)), value, condition=task, n=n, stderr=stderr)
        yield harness_tasks.of_group(metric) if is_group else replace(metric, is_headline=is_first)
        is_first = False


def _config(document: Mapping[str, Any]) -> Config:
    """`config.model` often names the backend, and then the model is among its arguments."""
    stated = mapping(document.get("config"))
    config = flatten({k: v for k, v in stated.items() if k not in ("limit", "num_fewshot")})
    for key in ("model_args", "gen_kwargs"):
        if isinstance(arguments := config.pop(key, None), str):
            config |= {f"{key}.{k}": typed(v) for k, v in re.findall(r"(\w+)=([^,]*)", arguments)}
    key = next((key for key in _MODEL_KEYS if config.get(f"model_args.{key}")), "")
    # With arguments that name no model, `model_name` is drawn at random.
    named = None if "model_args" in stated else document.get("model_name")
    if model := config.pop(f"model_args.{key}", named):
        config |= {"backend": config.get("model"), "model": str(model)}
    # The size, type and commit of a model follow from its name, and are no further choices.
    return harness_tasks.model_settings(
        {
            re.sub(r"^(?:model_(?!args)|(?=(?:peft|delta)_sha))", "model.", k): config[k]
            for k in config
        }
    )


def _facts(document: Mapping[str, Any], task: str, path: str) -> Iterator[CorpusFact]:
    """The harness calls a dataset's source `dataset_path`, and its config `dataset_name`."""
    config, members = mapping(document.get("config")), _members(document, task) or [task]
    spec = mapping(_of(document, "configs", task))
    sizes = [mapping(_of(document, "n-samples", member)) for member in members]
    is_whole = all(size.get("effective") == size.get("original") for size in sizes)
    limit = config.get("limit") or "all"
    if all(sizes):
        limit = (
            "all" if is_whole else sum(harness_tasks.count(s.get("effective")) or 0 for s in sizes)
        )
    shots = mapping(document.get("n-shot")).get(members[0], config.get("num_fewshot"))
    is_chat = bool(document.get("chat_template"))
    data = {
        "source": spec.get("dataset_path") or (task if members != [task] else None),
        "config": spec.get("dataset_name"),
        "split": spec.get("test_split") or spec.get("validation_split"),
        "version": _of(document, "versions", task),
        "shots": shots,
        "limit": limit,
        # It covers the prompts as they were sent, and each model has its own chat template.
        "task_hash": None if is_chat else _of(document, "task_hashes", task),
    }
    system = document.get("system_instruction")
    prompt = {
        "chat template": is_chat,
        "few-shot turns": bool(shots and document.get("fewshot_as_multiturn")) if is_chat else None,
        "system prompt": harness_tasks.digest(system) if system else False,
        "prompt": harness_tasks.digest([spec.get(key) or "" for key in _PROMPT_KEYS])
        if spec
        else None,
    }
    # These can pick other files, or another revision, under one name.
    arguments = flatten(mapping(spec.get("dataset_kwargs")), "dataset_kwargs.")
    harmless = ("trust_remote_code", "token", "cache_dir")
    other = {key: value for key, value in arguments.items() if not key.endswith(harmless)}
    return harness_tasks.set_up(task, path, data, prompt, other)


def claim(tree: Tree) -> Iterator[Unit]:
    """Results that have samples. The plain reader finds the others."""
    for folder, names in tree.folders.items():
        samples = defaultdict(list)
        for name in names:
            if name.startswith("samples_") and (found := _SAMPLES.match(name)):
                samples[found[2]].append(join(folder, name))
        for name in names if samples else ():
            if name.endswith(".json") and (own := samples.pop(name[:-5].rpartition("_")[2], None)):
                yield Unit(tree.root, join(folder, name), (join(folder, name), *own))


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    if not fits(document := load_json(unit.path(unit.key))):
        raise Unreadable("it has samples beside it, but no results of lm-evaluation-harness")
    (run,) = runs(document, unit.key, without_suffix(unit.key))
    remarks: list[Remark] = []
    scores: dict[tuple[str, str], list[tuple[str, object]]] = defaultdict(list)
    for file in unit.files[1:]:
        task = _SAMPLES.findall(file.rpartition("/")[2])[0][0]
        keys = [str(key).partition(",") for key in document["results"].get(task, ())]
        try:
            for row in json_records(unit, file, remarks):
                for name, comma, answer_filter in keys:
                    if name in row and row.get("filter", "none") == (answer_filter or "none"):
                        pair = f"{task}:{row.get('doc_id')}", row[name]
                        scores[task, _metric_name(name + comma + answer_filter)].append(pair)
        except Unreadable as error:
            remarks.append(Remark(file, str(error)))

    def with_samples(metric: Metric) -> Metric:
        name, members = (
            metric.name.removeprefix("group."),
            _members(document, metric.condition or ""),
        )
        pairs = (pair for task in members for pair in scores.get((task, name), ()))
        return replace(metric, samples=harness_tasks.as_samples(pairs))

    metrics = tuple(map(with_samples, run.metrics))
    return Reading([replace(run, metrics=metrics, files=unit.files[1:])], remarks)


FORMAT = Format("lm-eval", "the score that the harness reported", fits, runs)
ADAPTER = Adapter(FORMAT.name, 1, FORMAT.final, claim, read)
