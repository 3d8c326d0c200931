"""Ultralytics: `results.csv`, a row an epoch, beside the run's arguments.

A training ends by loading `best.pt`, so the result is the epoch with the highest fitness.
"""

from __future__ import annotations

import math
import re
from collections.abc import Container, Iterator, Sequence
from posixpath import basename, dirname

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.documents import flatten, load_yaml
from hermes_nb.model import Config, Metric, Reading, Remark, Run, replace
from hermes_nb.text import stream_lines
from hermes_nb.trackers.claiming import peek, present
from hermes_nb.trackers.fields import folder_name, load_optional, mapping
from hermes_nb.trackers.kept_checkpoints import as_kept
from hermes_nb.trackers.tensorboard_events import is_event_file
from hermes_nb.trackers.text_logs import read_columns

_TABLE = "results.csv"
_ARGUMENTS = ("args.yaml", "opt.yaml")  # the second is YOLOv5's
# What each task is reported by. Masks and poses have boxes too, and the last two are YOLOv5's.
_HEADLINES = ("metrics/mAP50-95(M)", "metrics/mAP50-95(P)", "metrics/mAP50-95(B)",
              "metrics/accuracy_top1", "metrics/mIoU", "metrics/delta1",
              "metrics/mAP_0.5:0.95(M)", "metrics/mAP_0.5:0.95")  # fmt: skip
_STRICT_MAP = re.compile(r"metrics/mAP(?:50-95|_0\.5:0\.95)(?:\([BMP]\))?")
_LOOSE_MAP = re.compile(r"metrics/mAP(?:50|_0\.5)(?:\([BMP]\))?")
_EVALUATIONS = ("metrics/", "val/", "test/")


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
    metrics = [replace(m, better="higher") if m.is_headline else m for m in metrics]
    if (kept := _kept_epoch(metrics, _weights(metrics, headline, config), config)) is not None:
        metrics = [as_kept(m, kept) if m.name.startswith(_EVALUATIONS) else m for m in metrics]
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


def _weights(metrics: Sequence[Metric], headline: str | None, config: Config) -> dict[str, float]:
    """Each column's part in the fitness."""
    names = [metric.name for metric in metrics]
    is_v5 = "nosave" in config
    if strict := list(filter(_STRICT_MAP.fullmatch, names)):
        # mAP50 counted for a tenth until 8.3.198. No file gives the version, but `compile` is an
        # argument from 8.3.196 on, and the `time` column is not much older.
        if "compile" in config or (not config and "time" in names):
            return dict.fromkeys(strict, 1)
        return dict.fromkeys(strict, 0.9) | dict.fromkeys(filter(_LOOSE_MAP.fullmatch, names), 0.1)
    if headline == "metrics/accuracy_top1" and not is_v5:
        return {headline: 0.5, "metrics/accuracy_top5": 0.5}
    return {headline: 1} if headline else {}


def _kept_epoch(
    metrics: Sequence[Metric], weights: dict[str, float], config: Config
) -> float | None:
    """The last of the fittest epochs, since a tie writes `best.pt` again."""
    fitness: dict[float, float] = {}
    for metric in metrics:
        if metric.curve and (weight := weights.get(metric.name)):
            points = dict(zip(metric.curve.steps, metric.curve.values, strict=True))
            for epoch, value in points.items():
                fitness[epoch] = fitness.get(epoch, 0) + (
                    0 if math.isnan(value) else weight * value
                )
    if config.get("save") is False or config.get("nosave") is True:  # only the last is written
        return max(fitness, default=None)
    return max(fitness, key=lambda epoch: (round(fitness[epoch], 9), epoch), default=None)


ADAPTER = Adapter("ultralytics", 3, "the last epoch, and kept is that of best.pt", claim, read)
