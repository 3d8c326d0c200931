"""MTEB: `ORG__MODEL/REVISION/TASK.json`, beside the model's `model_meta.json`."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from posixpath import dirname
from statistics import fmean
from typing import Any

from hermes_nb.adapter import Adapter, Format, Tree, Unit, join
from hermes_nb.formats.documents import flatten, load_json
from hermes_nb.formats.file_names import without_suffix
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Metric, Reading, Remark, Run, replace
from hermes_nb.trackers import harness_tasks
from hermes_nb.trackers.claiming import peek, present
from hermes_nb.trackers.fields import has_keys, load_optional, mapping, records

_META, _MAIN = "model_meta.json", "main_score"
_MOST_NAMED = 5  # subsets; more are told by their number and a digest


def fits(document: Any) -> bool:
    return has_keys(document, "task_name", "dataset_revision") and bool(
        mapping(document.get("scores"))
    )


def runs(document: Mapping[str, Any], path: str, name: str) -> list[Run]:
    """A task's score is the mean over its subsets, on its test split if it has one."""
    task, splits = str(document["task_name"]), document["scores"]
    main = "test" if "test" in splits else next(iter(splits))
    metrics = [
        metric
        if split == main
        else replace(metric, name=f"{split}.{metric.name}", is_headline=False)
        for split, subsets in splits.items()
        for metric in _metrics(records(subsets), task)
    ]
    subsets = sorted(str(subset.get("hf_subset")) for subset in records(splits[main]))
    many = f"{len(subsets)} subsets {harness_tasks.digest(subsets)}"
    data = {
        "source": task,
        "config": "+".join(subsets) if len(subsets) <= _MOST_NAMED else many,
        "version": document["dataset_revision"],
        "split": main,
    }
    folder = next((part for part in reversed(dirname(path).split("/")) if "__" in part), None)
    run = Run(
        name=name,
        source_path=path,
        metrics=tuple(metrics),
        config={"model": folder.replace("__", "/")} if folder else {},
        status="finished",
        corpus_facts=tuple(harness_tasks.set_up(task, path, data)),
    )
    return [run]


def _metrics(subsets: list[dict[str, Any]], task: str) -> Iterator[Metric]:
    for name in subsets[0] if subsets else ():
        values = [v for subset in subsets if (v := as_number(subset.get(name))) is not None]
        if len(values) == len(subsets) and name not in ("hf_subset", "mteb_version"):
            yield Metric(name, fmean(values), condition=task, is_headline=name == _MAIN)
    for subset in subsets if len(subsets) > 1 else ():
        if (value := as_number(subset.get(_MAIN))) is not None:
            yield Metric(f"{subset.get('hf_subset')}.{_MAIN}", value, condition=task)


def claim(tree: Tree) -> Iterator[Unit]:
    """Results that have their model's description. The plain reader finds the others."""
    for folder, names in tree.folders.items():
        for name in names if _META in names else ():
            if name.endswith(".json") and peek(tree, _is_result, path := join(folder, name)):
                covers = present(tree, folder, "run_settings.jsonl")
                yield Unit(tree.root, path, (path, join(folder, _META)), covers)


def _is_result(path: str) -> bool:
    return fits(load_json(path))


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    (run,) = runs(load_json(unit.path(unit.key)), unit.key, without_suffix(unit.key))
    meta = mapping(load_optional(unit, unit.files[1], load_json, remarks))
    stated = {"model": meta.get("name"), "model.revision": meta.get("revision")}
    config = harness_tasks.model_settings(flatten(stated | mapping(meta.get("experiment_kwargs"))))
    return Reading([replace(run, config=run.config | config, files=unit.files[1:])], remarks)


FORMAT = Format("mteb", "the mean over a task's subsets", fits, runs)
ADAPTER = Adapter(FORMAT.name, 1, FORMAT.final, claim, read)
