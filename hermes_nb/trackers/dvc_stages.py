"""The stages that a `dvc.yaml` defines, with `foreach` and `matrix` expanded as DVC does."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from posixpath import join, normpath
from typing import Any, NamedTuple

from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import load_json, load_yaml_1_2, parse_toml
from hermes_nb.limits import ROWS
from hermes_nb.text import read_text
from hermes_nb.trackers.fields import mapping, sequence
from hermes_nb.trackers.interpolation import resolve, spell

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


class _Member(NamedTuple):
    """One of the stages that a definition stands for."""

    suffix: str  # after the definition's name
    swept: dict[str, Any]
    variables: dict[str, Any]  # `item` and `key`
    key: str | None = None


def load_document(path: str) -> Any:
    """A file of parameters or metrics. DVC takes any other suffix for YAML."""
    if path.endswith(".toml"):
        return parse_toml(read_text(path))
    return load_json(path) if path.endswith(".json") else load_yaml_1_2(path)


def load_pipeline(path: str, *_sources: str) -> Pipeline:
    document = mapping(load_yaml_1_2(path))
    sources: list[str] = []
    context = _variables([PARAMS, *sequence(document.get("vars"))], os.path.dirname(path), sources)
    stages = []
    for name, written in mapping(document.get("stages")).items():
        definition = mapping(written)
        body = mapping(definition.get("do", definition))
        for member in _members(str(name), definition, context):
            stages.append(_stage(str(name), member, body, context))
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
        context = _merged(context, mapping(_with_text_keys(entry)))
    return context


def _merged(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in other if isinstance(one.get(key), dict) and isinstance(other[key], dict)]
    return one | other | {key: _merged(one[key], other[key]) for key in both}


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {spell(key): _with_text_keys(item) for key, item in value.items()}
    return list(map(_with_text_keys, value)) if isinstance(value, list) else value


def _values(name: str, written: object, context: dict[str, Any]) -> Any:
    found = resolve(_with_text_keys(written), context)
    if not isinstance(found, list | dict):
        raise Unreadable(f"stage {name} repeats over {written}, which is not defined as a list")
    return [resolve(item, context) for item in found] if isinstance(found, list) else found


def _members(name: str, definition: dict[str, Any], context: dict[str, Any]) -> Iterable[_Member]:
    if "matrix" in definition:
        axes = mapping(definition["matrix"]).items()
        return _matrix({str(axis): _values(name, values, context) for axis, values in axes})
    if "foreach" in definition:
        # A swept value takes the name of its list, and so replaces that list among the params.
        listed = definition["foreach"]
        setting = listed.strip("${} ") if isinstance(listed, str) else "item"
        return _foreach(setting, _values(name, listed, context))
    return [_Member("", {}, {})]


def _matrix(axes: dict[str, Any]) -> Iterator[_Member]:
    ROWS.check(math.prod(map(len, axes.values())))
    for picks in product(*map(enumerate, axes.values())):
        item, parts = {}, []
        for axis, (place, value) in zip(axes, picks, strict=True):
            item[axis] = value
            parts.append(f"{axis}{place}" if isinstance(value, dict | list) else spell(value))
        key = "-".join(parts)
        yield _Member(f"@{key}", item, {"item": item, "key": key})


def _foreach(setting: str, values: list[Any] | dict[str, Any]) -> Iterator[_Member]:
    if isinstance(values, dict):
        for key, item in values.items():
            yield _Member(f"@{key}", {setting: item}, {"item": item, "key": key}, key)
        return
    by_place = any(isinstance(item, dict | list) for item in values)
    for place, item in enumerate(values):
        yield _Member(f"@{place if by_place else spell(item)}", {setting: item}, {"item": item})


def _stage(name: str, member: _Member, body: dict[str, Any], shared: dict[str, Any]) -> Stage:
    written_here = [entry for entry in sequence(body.get("vars")) if isinstance(entry, dict)]
    context = _merged(shared | member.variables, _variables(written_here, "", []))
    wdir = str(resolve(body.get("wdir", ""), context))
    outs = _paths(body.get("outs"), wdir, context) + _paths(body.get("plots"), wdir, context)
    return Stage(
        name=name + member.suffix,
        wdir=wdir,
        command=resolve(body.get("cmd"), context),
        swept=member.swept,
        key=member.key,
        metrics=_paths(body.get("metrics"), wdir, context),
        outs=outs,
    )


def _paths(entries: object, wdir: str, context: dict[str, Any]) -> tuple[str, ...]:
    """An entry is a path, or a mapping from a path to its options."""
    written = (path for entry in sequence(entries) for path in mapping(entry) or [entry])
    return tuple(normpath(join(wdir, str(resolve(path, context)))) for path in written)
