"""Lightning: a `version_N` folder with `metrics.csv` or event files, and `hparams.yaml`."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from posixpath import basename

from hermes_nb.adapters.base import Adapter, Tree, Unit, join
from hermes_nb.adapters.merging import absorb
from hermes_nb.adapters.trackers import tensorboard
from hermes_nb.adapters.trackers.claiming import present
from hermes_nb.adapters.trackers.event_log import is_event_file
from hermes_nb.adapters.trackers.fields import folder_name, load_optional, mapping
from hermes_nb.adapters.trackers.text_logs import read_columns
from hermes_nb.formats.documents import flatten, load_yaml
from hermes_nb.model import Reading, Remark, Run, replace

_TABLE, _HPARAMS = "metrics.csv", "hparams.yaml"
_VERSION = re.compile(r"version_\d+")


def claim(tree: Tree) -> Iterator[Unit]:
    for folder, names in tree.folders.items():
        is_version = "version_" in folder and _VERSION.fullmatch(basename(folder))
        if not is_version and _HPARAMS not in names:
            continue
        events = [join(folder, name) for name in names if is_event_file(name)]
        if _TABLE in names or (events and _HPARAMS in names):
            events = list(filter(is_event_file, tree.under(folder))) if events else []
            files = (*present(tree, folder, _TABLE), *events, *present(tree, folder, _HPARAMS))
            yield Unit(tree.root, folder, files)


def read(unit: Unit, detailed: Container[str]) -> Reading:
    events = tensorboard.read(unit, detailed)
    remarks: list[Remark] = list(events.remarks)
    table, name = join(unit.key, _TABLE), folder_name(unit, unit.key)
    series = read_columns(unit, table, ["step", "epoch"], remarks) if table in unit.files else None
    run = Run(
        name=name,
        source_path=unit.files[0],
        files=unit.files[1:],
        metrics=series.metrics() if series else (),
        config=flatten(mapping(load_optional(unit, join(unit.key, _HPARAMS), load_yaml, remarks))),
        home=unit.key or None,
    )
    for logged in events.runs:
        if logged.name == name:  # its settings are hparams.yaml again, spelled another way
            run = absorb(run, replace(logged, config={}) if run.config else logged)
    if not run.metrics:
        remarks.append(Remark(unit.files[0], "Lightning logged no metric here", is_problem=False))
    others = [other for other in events.runs if other.name != name]
    return Reading([run, *others] if run.metrics else others, remarks)


ADAPTER = Adapter("lightning", 1, "the last value logged", claim, read)
