"""The stages that a `dvc.yaml` defines, with `foreach` and `matrix` expanded as DVC does."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from posixpath import join, normpath
from typing import Any

from hermes_nb.adapters.trackers.fields import mapping, sequence
from hermes_nb.adapters.trackers.interpolation import resolve, spell
from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import load_json, load_yaml, parse_toml
from hermes_nb.formats.numbers import typed
from hermes_nb.limits import ROWS
from hermes_nb.text import read_text

PARAMS = "params.yaml"


@dataclass(frozen=True)
class Stage:
    """One stage. Paths are relative to the folder of `dvc.yaml`."""

    name: str
    wdir: str
    command: object
    swept: dict[str, Any]  # its own values of a foreach or matrix
    key: str | None  # its key, in a foreach over a mapping
    metrics: tuple[str, ...]
    outs: tuple[str, ...]


@dataclass(frozen=True)
class Pipeline:
    stages: tuple[Stage, ...]
    sources: tuple[str, ...]  # the files that its variables came from
    metrics: tuple[str, ...]  # declared at the top, for no one stage


def load_document(path: str) -> Any:
    """A file of parameters or metrics. DVC takes any other suffix for YAML."""
    if path.endswith(".toml"):
        return parse_toml(read_text(path))
    return load_json(path) if path.endswith(".json") else load_yaml(path)


def load_pipeline(path: str, *_sources: str) -> Pipeline:
    document = mapping(load_yaml(path))
    sources: list[str] = []
    context = _variables([PARAMS, *sequence(document.get("vars"))], os.path.dirname(path), sources)
    stages = []
    for name, written in mapping(document.get("stages")).items():
        for suffix, swept, own in _members(str(name), mapping(written), context):
            body = mapping(written.get("do", written) if isinstance(written, dict) else None)
            stages.append(_stage(f"{name}{suffix}", body, swept, own, context | own))
    top = _paths(document.get("metrics"), "", context)
    return Pipeline(tuple(stages), tuple(sources), top)


def _variables(entries: list[Any], folder: str, sources: list[str]) -> dict[str, Any]:
    context: dict[str, Any] = {}
    for entry in entries:
        if isinstance(entry, str):
            file = normpath(entry.partition(":")[0])
            if file.endswith(".py") or not os.path.isfile(os.path.join(folder, file)):
                continue
            sources.append(file)
            entry = load_document(os.path.join(folder, file))
        context = _merged(context, mapping(_as_dvc_parses(entry)))
    return context


def _merged(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in other if isinstance(one.get(key), dict) and isinstance(other[key], dict)]
    return one | other | {key: _merged(one[key], other[key]) for key in both}


def _as_dvc_parses(value: Any) -> Any:
    """DVC reads YAML 1.2, where `1e-3` is a number, and names the stage `@0.001`."""
    if isinstance(value, dict):
        return {spell(key): _as_dvc_parses(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_dvc_parses(item) for item in value]
    return (
        typed(value)
        if isinstance(value, str) and re.fullmatch(r"[\d.+-]+[eE][\d+-]+", value)
        else value
    )


def _values(name: str, written: object, context: dict[str, Any]) -> Any:
    found = resolve(_as_dvc_parses(written), context)
    if not isinstance(found, list | dict):
        raise Unreadable(f"stage {name} repeats over {written}, which is not defined as a list")
    return [resolve(item, context) for item in found] if isinstance(found, list) else found


def _members(
    name: str, written: dict[str, Any], context: dict[str, Any]
) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """For each stage of a definition: the end of its name, its swept values, `item` and `key`."""
    if "matrix" in written:
        axes = {str(k): _values(name, v, context) for k, v in mapping(written["matrix"]).items()}
        ROWS.check(math.prod(map(len, axes.values())))
        for picks in product(*map(enumerate, axes.values())):
            item = {axis: value for axis, (_, value) in zip(axes, picks, strict=True)}
            key = "-".join(
                f"{axis}{at}" if isinstance(value, dict | list) else spell(value)
                for axis, (at, value) in zip(axes, picks, strict=True)
            )
            yield f"@{key}", item, {"item": item, "key": key}
    elif "foreach" in written:
        values = _values(name, written["foreach"], context)
        # A swept value takes the name of its list, and so replaces that list among the params.
        listed = written["foreach"]
        setting = listed.strip("${} ") if isinstance(listed, str) else "item"
        by_index = any(isinstance(value, dict | list) for value in values)
        for place, item in values.items() if isinstance(values, dict) else enumerate(values):
            own = {"item": item, "key": place} if isinstance(values, dict) else {"item": item}
            label = place if "key" in own or by_index else spell(item)
            yield f"@{label}", {setting: item}, own
    else:
        yield "", {}, {}


def _stage(
    name: str,
    body: dict[str, Any],
    swept: dict[str, Any],
    own: dict[str, Any],
    context: dict[str, Any],
) -> Stage:
    context = _merged(
        context, _variables([v for v in sequence(body.get("vars")) if mapping(v)], "", [])
    )
    wdir = str(resolve(body.get("wdir", ""), context))
    outs = _paths(body.get("outs"), wdir, context) + _paths(body.get("plots"), wdir, context)
    return Stage(
        name=name,
        wdir=wdir,
        command=resolve(body.get("cmd"), context),
        swept=swept,
        key=own.get("key") if own.get("item") is not swept else None,
        metrics=_paths(body.get("metrics"), wdir, context),
        outs=outs,
    )


def _paths(entries: object, wdir: str, context: dict[str, Any]) -> tuple[str, ...]:
    """An entry is a path, or a mapping from a path to its options."""
    written = (path for entry in sequence(entries) for path in mapping(entry) or [entry])
    return tuple(normpath(join(wdir, str(resolve(path, context)))) for path in written)
