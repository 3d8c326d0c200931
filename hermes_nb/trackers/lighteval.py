"""lighteval: `results/MODEL/results_TIME.json`, and the details that bear its time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from posixpath import basename
from typing import Any

from hermes_nb.adapter import Adapter, Format, Tree, Unit, join
from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import flatten, load_json
from hermes_nb.formats.file_names import without_suffix
from hermes_nb.formats.numbers import as_number
from hermes_nb.formats.sheets import read_parquet_fields
from hermes_nb.model import CorpusFact, Metric, Reading, Remark, Run, replace
from hermes_nb.trackers import harness_tasks
from hermes_nb.trackers.fields import has_keys, mapping, sequence

_AVERAGE = ":_average"
_Details = Mapping[str, list[dict[str, Any]]]  # each task's rows


def fits(document: Any) -> bool:
    return has_keys(document, "config_general") and bool(mapping(document.get("results")))


def runs(
    document: Mapping[str, Any], path: str, name: str, details: _Details | None = None
) -> Iterator[Run]:
    """A run for each number of shots. A task's key is `[SUITE|]TASK|SHOTS`."""
    general = mapping(document["config_general"])
    model = flatten(mapping(general.get("model_config")), "model_config.")
    for key in ("model_name", "system_prompt"):
        model.pop(f"model_config.{key}", None)
    by_shots: dict[str, dict[str, str]] = defaultdict(dict)
    for key in document["results"]:
        if key != "all":  # a mean over whichever tasks were run
            task, shots = key.split("|")[-2:] if "|" in key else (key, "")
            by_shots[shots][task] = key
    for shots, keys in by_shots.items():
        metrics = (
            metric
            for task, key in keys.items()
            for metric in _metrics(document, task, key, (details or {}).get(key, []))
        )
        facts = (f for task, key in keys.items() for f in _facts(document, task, key, shots, path))
        yield Run(
            name=f"{name}/shots={shots}" if len(by_shots) > 1 else name,
            source_path=path,
            metrics=tuple(metrics),
            config=harness_tasks.model_settings(
                flatten({"model": general.get("model_name")}) | model
            ),
            status="finished",
            corpus_facts=tuple(facts),
        )


def _spec(document: Mapping[str, Any], key: str) -> dict[str, Any]:
    specs = mapping(document.get("config_tasks"))
    return mapping(specs.get(key) or specs.get(key.rpartition("|")[0]))


def _metrics(
    document: Mapping[str, Any], task: str, key: str, rows: list[dict[str, Any]]
) -> Iterator[Metric]:
    scores = mapping(document["results"][key])
    n = len(rows) or harness_tasks.count(_spec(document, key).get("effective_num_docs"))
    for place, (name, stated) in enumerate(scores.items()):
        if (value := as_number(stated)) is None or name.endswith("_stderr"):
            continue
        metric = Metric(name, value, condition=task.removesuffix(_AVERAGE), n=n)
        if task.endswith(_AVERAGE):  # its error bar is a mean of error bars
            yield harness_tasks.of_group(metric)
            continue
        pairs = ((row["id"], mapping(row["metric"]).get(name)) for row in rows)
        stderr = as_number(scores.get(f"{name}_stderr"))
        yield replace(
            metric, stderr=stderr, samples=harness_tasks.as_samples(pairs), is_headline=not place
        )


def _facts(
    document: Mapping[str, Any], task: str, key: str, shots: str, path: str
) -> Iterator[CorpusFact]:
    general, spec = mapping(document["config_general"]), _spec(document, key)
    model = mapping(general.get("model_config"))
    data = {
        "source": spec.get("hf_repo"),
        "config": spec.get("hf_subset"),
        "version": spec.get("hf_revision") or spec.get("version"),
        "split": "+".join(map(str, sequence(spec.get("evaluation_splits")))) or None,
        "shots": shots or None,
        "limit": general.get("max_samples") or "all",
    }
    system = model.get("system_prompt")
    prompt = {
        "chat template": model.get("override_chat_template", model.get("use_chat_template")),
        "system prompt": harness_tasks.digest(system) if system else False,
        "prompt": spec.get("prompt_function"),
    }
    return harness_tasks.set_up(task.removesuffix(_AVERAGE), path, data, prompt)


def claim(tree: Tree) -> Iterator[Unit]:
    """Results that have details. The plain reader finds the others."""
    details = {
        f"results_{basename(folder)}.json": found
        for folder, names in tree.folders.items()
        if harness_tasks.STAMP.fullmatch(basename(folder))
        and (
            found := [
                join(folder, n)
                for n in names
                if n.startswith("details_") and n.endswith(".parquet")
            ]
        )
    }
    for path in tree.files() if details else ():
        if own := details.get(basename(path)):
            yield Unit(tree.root, path, (path, *own))


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    if not fits(document := load_json(unit.path(unit.key))):
        raise Unreadable("it has details, but no results of lighteval")
    details, remarks = {}, []
    for file in unit.files[1:]:
        key = basename(file).removeprefix("details_").rpartition("_")[0]
        try:
            details[key] = read_parquet_fields(unit.path(file), ["doc.id", "metric"])
        except Unreadable as error:
            remarks.append(Remark(file, f"its samples are not paired: {error}"))
    found = runs(document, unit.key, without_suffix(unit.key), details)
    return Reading([replace(run, files=unit.files[1:]) for run in found], remarks)


FORMAT = Format("lighteval", "the score that the harness reported", fits, runs)
ADAPTER = Adapter(FORMAT.name, 1, FORMAT.final, claim, read)
