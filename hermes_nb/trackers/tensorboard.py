"""TensorBoard: a run is a folder of event files, with the child folders that its writer made."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from posixpath import basename, dirname

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.model import Metric, Reading, Remark, Run, replace
from hermes_nb.trackers.claiming import upwards
from hermes_nb.trackers.curve_checksums import marks_of
from hermes_nb.trackers.fields import folder_name, from_epoch
from hermes_nb.trackers.tensorboard_events import EventLog, is_event_file, read_events

# Keras, and many a script, keep one writer for each split.
_SPLITS = frozenset({"train", "training", "val", "valid", "validation", "eval", "test"})
_TIMESTAMP = re.compile(r"\d{10}\.\d+")
_Folders = dict[str, tuple[EventLog, list[str]]]


def claim(tree: Tree) -> Iterator[Unit]:
    events = {
        folder: files
        for folder, names in tree.folders.items()
        if (files := [join(folder, n) for n in names if "tfevents" in n and is_event_file(n)])
    }
    tops = {*events, *_split_parents(events)}
    units: dict[str, list[str]] = {}
    for folder, files in events.items():
        top = min((above for above in upwards(folder) if above in tops), key=len)
        units.setdefault(top, []).extend(files)
    for top, files in units.items():
        yield Unit(tree.root, top, tuple(files))


def _split_parents(folders: Iterable[str]) -> set[str]:
    """The folders whose children with events are all named after a split."""
    children: dict[str, set[str]] = {}
    for folder in filter(None, folders):
        children.setdefault(dirname(folder), set()).add(basename(folder))
    return {parent for parent, names in children.items() if names <= _SPLITS}


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    return Reading(as_runs(unit, read_folders(unit, remarks), remarks), remarks)


def read_folders(unit: Unit, remarks: list[Remark]) -> _Folders:
    """The log and the files of each folder that is a run."""
    files: dict[str, list[str]] = {}
    for file in filter(is_event_file, unit.files):
        files.setdefault(dirname(file), []).append(file)
    logs = {folder: read_events(unit, files[folder], remarks) for folder in sorted(files)}
    for child, parent in _fold_children(logs):
        files.setdefault(parent, []).extend(files.pop(child))
    return {folder: (log, files[folder]) for folder, log in logs.items()}


def as_runs(unit: Unit, folders: _Folders, remarks: list[Remark]) -> list[Run]:
    runs = []
    for folder, (log, (source, *others)) in folders.items():
        if not log.series:
            remarks.append(Remark(source, "an event file with no scalars", is_problem=False))
            continue
        run = Run(
            name=folder_name(unit, folder),
            source_path=source,
            files=tuple(others),
            metrics=(metrics := tuple(map(_by_keras_epoch, log.series.metrics()))),
            marks=marks_of(metrics),
            config=log.config,
            started=from_epoch(log.started),
            ended=from_epoch(log.ended),
            home=folder or None,
        )
        runs.append(run)
    return runs


def _by_keras_epoch(metric: Metric) -> Metric:
    is_by_epoch = metric.name.startswith(("train/epoch_", "validation/epoch_"))
    return replace(metric, step_axis="epoch") if is_by_epoch else metric


def _fold_children(logs: dict[str, EventLog]) -> Iterator[tuple[str, str]]:
    """Move each child that is no run of its own into its parent. Yield (child, parent)."""
    split_parents, single_trials = _split_parents(logs), _single_trials(logs)
    for child in sorted(filter(None, logs), key=lambda folder: (-folder.count("/"), folder)):
        log, parent = logs[child], dirname(child)
        if owner := _scalars_owner(child, logs):
            parent, name = owner
            names = [name]
        elif parent in split_parents:
            names = [f"{basename(child)}/{tag}" for tag in log.series]
        elif child in single_trials:
            names = list(log.series)
        else:
            continue
        target = logs.setdefault(parent, EventLog(started=log.started, ended=log.ended))
        target.config |= log.config
        for name, points in zip(names, logs.pop(child).series.values(), strict=True):
            # `add_hparams` repeats a score at step 0, which must not end that score's curve.
            if child not in single_trials or len(target.series[name][0]) <= 1:
                target.series.extend(name, *points)
        yield child, parent


def _scalars_owner(child: str, logs: dict[str, EventLog]) -> tuple[str, str] | None:
    """The run and the metric's name, for a folder in which `add_scalars` keeps one series."""
    if len(logs[child].series) != 1:
        return None
    (tag,) = logs[child].series
    for above in filter(logs.__contains__, upwards(dirname(child))):
        inside = child[len(above) :].lstrip("/")
        if inside.startswith((f"{tag.replace('/', '_')}_", f"{tag}/")):
            return above, f"{tag}/{inside[len(tag) + 1 :]}"
    return None


def _single_trials(logs: dict[str, EventLog]) -> set[str]:
    """The children that `add_hparams` made, where one writer did not log a whole sweep that way."""
    trials: dict[str, list[str]] = {}
    for folder, log in logs.items():
        is_summary = log.config and all(len(steps) == 1 for steps, _ in log.series.values())
        parent = logs.get(dirname(folder)) if folder else None
        if is_summary and parent and (parent.series or _TIMESTAMP.fullmatch(basename(folder))):
            trials.setdefault(dirname(folder), []).append(folder)
    return {
        child
        for children in trials.values()
        if all(logs[other].config == logs[children[0]].config for other in children)
        for child in children
    }


ADAPTER = Adapter("tensorboard", 2, "the end of the curve, as TensorBoard draws it", claim, read)
