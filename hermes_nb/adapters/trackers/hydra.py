"""Hydra: any folder that holds `.hydra/`. Hydra keeps the settings; results come from beside it."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from posixpath import dirname
from typing import Any

from hermes_nb.adapters.base import Adapter, Tree, Unit, join
from hermes_nb.adapters.trackers.claiming import present
from hermes_nb.adapters.trackers.fields import (
    folder_name,
    from_iso,
    labelled,
    load_optional,
    mapping,
    optional_text,
    sequence,
)
from hermes_nb.adapters.trackers.interpolation import resolve
from hermes_nb.formats.documents import as_setting, flatten, load_yaml, parse_yaml
from hermes_nb.metrics.roles import is_incidental
from hermes_nb.model import Config, Reading, Remark, Run
from hermes_nb.text import read_text

_FILES = ("config.yaml", "overrides.yaml", "hydra.yaml")
_SWEEP_FILES = ("multirun.yaml", "optimization_results.yaml")
# Most of hydra.yaml is logging and help templates, which take longer to parse than the run.
_USEFUL_BLOCKS = re.compile(r"\n  job:\n(?:   .*\n)*|\n    choices:\n(?:     .*\n)*")
STAMP = re.compile(r"(\d{4}-\d\d-\d\d)[/_T-](\d\d)[-:](\d\d)[-:](\d\d)")


def claim(tree: Tree) -> Iterator[Unit]:
    sweeps = set()
    for folder in tree.folders:
        if folder.rpartition("/")[2] == ".hydra" and (files := present(tree, folder, *_FILES)):
            covers: tuple[str, ...] = ()
            above = dirname(folder)
            while above and (above := dirname(above)) not in sweeps:
                sweeps.add(above)
                if _SWEEP_FILES[0] in tree.folders[above]:
                    covers += present(tree, above, *_SWEEP_FILES)
            yield Unit(tree.root, dirname(folder), files, covers)


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    composed, overrides, hydra = (
        load_optional(unit, join(unit.key, f".hydra/{name}"), load, remarks)
        for name, load in zip(_FILES, (load_yaml, load_yaml, _job_and_choices), strict=True)
    )
    argv = tuple(map(str, sequence(overrides)))
    job = optional_text(mapping(mapping(hydra).get("job")).get("name"))
    varied = [word.lstrip("+") for word in argv if not is_incidental(word.partition("=")[0])]
    stamp = STAMP.search(unit.key)
    run = Run(
        name=labelled(folder_name(unit, unit.key), (",".join(argv) or job) if job else ""),
        source_path=unit.files[0],
        files=unit.files[1:],
        config=_settings(mapping(composed), mapping(mapping(hydra).get("choices"))),
        started=stamp and from_iso("{}T{}:{}:{}".format(*stamp.groups()), utc=False),
        family=job,
        title=",".join(varied) or None,
        home=unit.key or None,
        argv=argv,
    )
    return Reading([run], remarks)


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


ADAPTER = Adapter("hydra", 1, "what the job saved in its folder", claim, read)
