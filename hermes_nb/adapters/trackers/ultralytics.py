"""Ultralytics: `results.csv`, a row an epoch, beside the run's arguments."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from posixpath import basename, dirname

from hermes_nb.adapters.base import Adapter, Tree, Unit, join
from hermes_nb.adapters.trackers.claiming import peek, present
from hermes_nb.adapters.trackers.event_log import is_event_file
from hermes_nb.adapters.trackers.fields import folder_name, load_optional, mapping
from hermes_nb.adapters.trackers.text_logs import read_columns
from hermes_nb.formats.documents import flatten, load_yaml
from hermes_nb.model import Reading, Remark, Run, replace
from hermes_nb.text import stream_lines

_TABLE = "results.csv"
_ARGUMENTS = ("args.yaml", "opt.yaml")  # the second is YOLOv5's
# What each task is reported by. Masks and poses have boxes too, and the last two are YOLOv5's.
_HEADLINES = ("metrics/mAP50-95(M)", "metrics/mAP50-95(P)", "metrics/mAP50-95(B)",
              "metrics/accuracy_top1", "metrics/mAP_0.5:0.95(M)",
              "metrics/mAP_0.5:0.95")  # fmt: skip


def claim(tree: Tree) -> Iterator[Unit]:
    for folder, names in tree.folders.items():
        if _TABLE not in names:
            continue
        arguments = present(tree, folder, *_ARGUMENTS)
        if (arguments or "runs/" in folder) and peek(tree, _has_its_columns, join(folder, _TABLE)):
            repeats = [name for name in names if is_event_file(name) or name == "hyp.yaml"]
            files = (join(folder, _TABLE), *arguments[:1])
            yield Unit(tree.root, folder, files, present(tree, folder, *repeats))


def _has_its_columns(path: str) -> bool:
    header = next(stream_lines(path), "")
    return all(word in header for word in ("epoch", "metrics/", "train/"))


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    table, *arguments = unit.files
    config = flatten(mapping(load_optional(unit, "".join(arguments), load_yaml, remarks)))
    series = read_columns(unit, table, ["epoch"], remarks)
    headline = next((name for name in _HEADLINES if name in series), None)
    metrics = [
        replace(metric, split="val", is_headline=metric.name == headline)
        if metric.name.startswith("metrics/")
        else metric
        for metric in series.metrics(may_stray=False)
        if not metric.name.startswith(("lr/", "x/lr"))  # the schedule
    ]
    # Runs that nobody named are train, train2, ...: siblings, told apart by their settings.
    unnamed = re.fullmatch(r"(?:train|exp)-?(\d*)", basename(unit.key))
    run = Run(
        name=folder_name(unit, unit.key),
        source_path=table,
        files=tuple(arguments),
        metrics=tuple(metrics),
        config=config,
        step_axis="epoch",
        family=(basename(dirname(unit.key)) or "runs") if unnamed else None,
        labels=(("run", unnamed[1] or "1"),) if unnamed else (),
        home=unit.key or None,
    )
    return Reading([run], remarks)


ADAPTER = Adapter("ultralytics", 2, "the last epoch, not the best.pt checkpoint", claim, read)
