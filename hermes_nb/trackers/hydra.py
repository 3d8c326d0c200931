"""Hydra: any folder that holds `.hydra/`. Hydra keeps the settings; results come from beside it."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator
from posixpath import dirname
from typing import Any

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.documents import as_setting, flatten, load_yaml, parse_yaml
from hermes_nb.masking import MASK, masked_cell, masked_text
from hermes_nb.model import Config, Reading, Remark, Run
from hermes_nb.text import read_text
from hermes_nb.trackers.claiming import present, upwards
from hermes_nb.trackers.fields import (
    folder_name,
    from_iso,
    labelled,
    load_optional,
    mapping,
    optional_text,
    sequence,
)
from hermes_nb.trackers.interpolation import resolve
from hermes_nb.vocabulary.roles import is_incidental

_CONFIG, _OVERRIDES, _HYDRA = "config.yaml", "overrides.yaml", "hydra.yaml"
_SWEEP_FILES = ("multirun.yaml", "optimization_results.yaml")
# Most of hydra.yaml is logging and help templates, which take longer to parse than the run.
_USEFUL_BLOCKS = re.compile(r"\n  job:\n(?:   .*\n)*|\n    choices:\n(?:     .*\n)*")
STAMP = re.compile(r"(\d{4}-\d\d-\d\d)[/_T-](\d\d)[-:](\d\d)[-:](\d\d)")


def claim(tree: Tree) -> Iterator[Unit]:
    visited: set[str] = set()
    for folder in tree.folders:
        if folder.rpartition("/")[2] != ".hydra":
            continue
        if files := present(tree, folder, _CONFIG, _OVERRIDES, _HYDRA):
            job = dirname(folder)
            covers: list[str] = []  # the files of a sweep, which its first job takes
            for above in upwards(dirname(job)):
                if above not in visited and _SWEEP_FILES[0] in tree.folders[above]:
                    covers += present(tree, above, *_SWEEP_FILES)
                visited.add(above)
            yield Unit(tree.root, job, files, tuple(covers))


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []

    def load(name: str, parse: Callable[[str], Any]) -> Any:
        return load_optional(unit, join(unit.key, f".hydra/{name}"), parse, remarks)

    composed, overrides = load(_CONFIG, load_yaml), load(_OVERRIDES, load_yaml)
    hydra = mapping(load(_HYDRA, _job_and_choices))
    argv = tuple(map(str, sequence(overrides)))
    job = optional_text(mapping(hydra.get("job")).get("name"))
    stamp = STAMP.search(unit.key)
    folder = folder_name(unit, unit.key)
    shown = tuple(override for override in argv if not _is_secret(override))
    label = ",".join(map(masked_text, shown))
    name, varied = labelled(folder, label or job or ""), _varied(shown)
    run = Run(
        name=name,
        source_path=unit.files[0],
        files=unit.files[1:],
        config=_settings(mapping(composed), mapping(hydra.get("choices"))),
        started=stamp and from_iso("{}T{}:{}:{}".format(*stamp.groups()), utc=False),
        family=job,
        # The overrides make the arm. Without any, a folder that a person named does.
        labels=tuple(varied) if job else (),
        title="default" if job and not varied and name != folder else None,
        home=unit.key or None,
        argv=argv,
    )
    return Reading([run], remarks)


def _is_secret(override: str) -> bool:
    key, _, value = override.partition("=")
    return bool(masked_cell(key, as_setting(value.strip("'\""))) == MASK)


def _varied(overrides: tuple[str, ...]) -> list[tuple[str, str]]:
    """The key and value of each override that is no seed, path or the like. The last one wins."""
    parts = (override.lstrip("+").partition("=") for override in overrides)
    last = {key: value.strip("'\"") or key for key, _, value in parts if not is_incidental(key)}
    return list(last.items())


def _job_and_choices(path: str) -> dict[str, Any]:
    text = read_text(path).replace("\r\n", "\n")
    found: dict[str, Any] = {}
    for block in _USEFUL_BLOCKS.finditer(text):
        found |= mapping(parse_yaml(block[0]))
    return found or mapping(mapping(parse_yaml(text)).get("hydra"))


def _settings(composed: dict[str, Any], choices: dict[str, Any]) -> Config:
    """The composed config, and the option that was picked in each config group."""
    config = flatten(composed)
    for key, value in config.items():
        if isinstance(value, str) and not isinstance(found := resolve(value, composed), dict):
            config[key] = as_setting(found)
    picked = {
        str(group).replace("/", "."): option
        for group, option in choices.items()
        if not str(group).startswith("hydra/")
    }
    return flatten(picked) | config


ADAPTER = Adapter("hydra", 3, "what the job saved in its folder", claim, read)
