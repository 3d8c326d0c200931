"""Sacred's file observer: numbered folders with `run.json` and `config.json`, under any name."""

from __future__ import annotations

import re
from array import array
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import PureWindowsPath
from posixpath import dirname
from typing import Any

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.documents import flatten, load_json
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import CorpusFact, Metric, Reading, Remark, Run, Status, replace
from hermes_nb.trackers.claiming import peek, present
from hermes_nb.trackers.curve_checksums import marks_of
from hermes_nb.trackers.fields import (
    folder_name,
    from_iso,
    labelled,
    load_optional,
    mapping,
    optional_text,
    script_path,
    sequence,
)
from hermes_nb.trackers.logged_points import Series, numbers_in
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of

_FILES = ("run.json", "config.json", "metrics.json", "info.json")
_STATUS: dict[str, Status] = {"COMPLETED": "finished", "RUNNING": "unfinished", "QUEUED": "planned"}
_STORED_MD5 = re.compile(r"_([0-9a-f]{32})(?:\.[^/\\]*)?$")


def claim(tree: Tree) -> Iterator[Unit]:
    stores = set()
    for folder, names in tree.folders.items():
        if "run.json" not in names or "config.json" not in names:
            continue
        if "cout.txt" in names or peek(tree, _is_sacred, join(folder, "run.json")):
            covers, store = present(tree, folder, "cout.txt"), dirname(folder)
            if store not in stores:
                stores.add(store)
                covers += (
                    *tree.under(join(store, "_sources")),
                    *tree.under(join(store, "_resources")),
                )
            yield Unit(tree.root, folder, present(tree, folder, *_FILES), covers)


def _is_sacred(path: str) -> bool:
    about = mapping(load_json(path))
    return "status" in about and "name" in mapping(about.get("experiment"))


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    about = mapping(_plain(load_json(unit.path(unit.files[0]))))
    config, logged, info = (
        mapping(_plain(load_optional(unit, join(unit.key, name), load_json, remarks)))
        for name in _FILES[1:]
    )
    experiment = mapping(about.get("experiment"))
    family = optional_text(experiment.get("name"))
    updates = flatten(mapping(mapping(about.get("meta")).get("config_updates")))
    label = ",".join(f"{key}={value}" for key, value in updates.items())
    result = about.get("result")
    stated = numbers_in(result if isinstance(result, dict) else {"result": result})
    metrics = {m.name: replace(m, source=join(unit.key, "info.json")) for m in _scores_in(info)}
    for metric in _series(logged).metrics(stated):
        is_logged = metric.basis == "curve"
        source = join(unit.key, "metrics.json") if is_logged else None
        metrics[metric.name] = replace(metric, source=source)
    repository = mapping(next(iter(sequence(experiment.get("repositories"))), None))
    run = Run(
        name=labelled(folder_name(unit, unit.key), label or family or ""),
        source_path=unit.files[0],
        files=unit.files[1:],
        metrics=tuple(metrics.values()),
        marks=marks_of(metrics.values()),
        config=flatten(_settings(about, config)),
        status=_status(about.get("status")),
        started=from_iso(about.get("start_time"), utc=True),
        ended=from_iso(about.get("heartbeat"), utc=True),
        notes=optional_text(mapping(about.get("meta")).get("comment")),
        family=family,
        home=unit.key or None,
        script=script_path(experiment.get("mainfile")),
        commit=optional_text(repository.get("commit")),
        corpus_facts=(*_resources(about), *_sources(experiment)),
    )
    return Reading([run], remarks)


def _settings(about: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """With the function that ran: one experiment may have a command for each method."""
    ran = {"function": about["command"]} if about.get("command") else {}
    return ran | {key: value for key, value in config.items() if key != "__doc__"}


def _status(written: object) -> Status:
    """Any other word is a failure: a script's own `SacredInterrupt` names its status freely."""
    return _STATUS.get(str(written), "failed") if written else "unknown"


def _plain(value: Any) -> Any:
    """Without the wrappers in which jsonpickle keeps tuples and NumPy values."""
    if isinstance(value, list):
        return [_plain(item) if isinstance(item, dict | list) else item for item in value]
    if not isinstance(value, dict):
        return value
    if "py/tuple" in value:
        return _plain(value["py/tuple"])
    if str(value.get("py/object")).startswith("numpy."):
        return value.get("value", value.get("values"))
    return {key: _plain(item) for key, item in value.items()}


def _series(logged: dict[str, Any]) -> Series:
    series = Series()
    for name, lists in logged.items():
        steps, values = (sequence(mapping(lists).get(key)) for key in ("steps", "values"))
        if len(steps) == len(values):
            with suppress(TypeError, OverflowError):  # plain numbers need no look at each
                series.extend(name, array("d", steps), array("d", values))
                continue
        for step, value in zip(map(as_number, steps), map(as_number, values), strict=False):
            if step is not None and value is not None:
                series.add(name, step, value)
    return series


def _scores_in(info: dict[str, Any]) -> list[Metric]:
    """`info` holds anything: only what is named as a result, or has steps, counts."""
    lists = {
        name: {"steps": info.get(f"{name}_T") or list(range(len(values))), "values": values}
        for name, values in info.items()
        if isinstance(values, list) and not name.endswith("_T")  # `x_T` lists the steps of `x`
    }
    found = _series(lists).metrics(numbers_in(info))
    return [m for m in found if role_of(m.name) in METRIC_ROLES or f"{m.name}_T" in info]


def _sources(experiment: dict[str, Any]) -> Iterator[CorpusFact]:
    for source in map(sequence, sequence(experiment.get("sources"))):
        if source and (digest := _STORED_MD5.search(str(source[-1]))):
            yield CorpusFact("code", digest[1], str(source[0]))


def _resources(about: dict[str, Any]) -> Iterator[CorpusFact]:
    """Each resource is (its path, the path of a copy whose name holds its md5)."""
    for resource in map(sequence, sequence(about.get("resources"))):
        if resource and (digest := _STORED_MD5.search(str(resource[-1]))):
            evidence = f"Sacred resource {PureWindowsPath(str(resource[0])).name}"
            yield CorpusFact("fingerprint", digest[1], evidence, kind="sacred_md5")


ADAPTER = Adapter("sacred", 3, "the last point logged, and the run's result", claim, read)
