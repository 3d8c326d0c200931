"""Lightning: a `version_N` folder with `metrics.csv` or event files, and `hparams.yaml`.

A training that is resumed from a checkpoint goes on in a new version, at the step where it was.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from posixpath import basename, dirname

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.documents import flatten, load_yaml
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Config, Reading, Remark, Run
from hermes_nb.text import stream_lines
from hermes_nb.trackers import tensorboard
from hermes_nb.trackers.claiming import peek, present, upwards
from hermes_nb.trackers.curve_checksums import marks_of
from hermes_nb.trackers.fields import folder_name, from_epoch, load_optional, mapping
from hermes_nb.trackers.logged_points import Series
from hermes_nb.trackers.tensorboard_events import first_steps, is_event_file
from hermes_nb.trackers.text_logs import read_columns
from hermes_nb.vocabulary.roles import is_incidental, role_of
from hermes_nb.vocabulary.words import words

_TABLE, _HPARAMS = "metrics.csv", "hparams.yaml"
_VERSION = re.compile(r"version_(\d+)")
_ROWS_PEEKED = 2000  # a validation may log each of its batches before the first epoch ends
# Settings with one of these words may change when a training is resumed.
_OF_RESUMING = frozenset({"resume", "ckpt", "checkpoint", "epochs", "steps"})


def claim(tree: Tree) -> Iterator[Unit]:
    """A unit is a version, or all those of a folder when they begin at different steps."""
    siblings: dict[str, list[Unit]] = {}
    for folder, names in tree.folders.items():
        is_version = "version_" in folder and _VERSION.fullmatch(basename(folder))
        if not is_version and _HPARAMS not in names:
            continue
        events = [join(folder, name) for name in names if is_event_file(name)]
        if _TABLE in names or (events and _HPARAMS in names):
            events = list(filter(is_event_file, tree.under(folder))) if events else []
            files = (*present(tree, folder, _TABLE), *events, *present(tree, folder, _HPARAMS))
            unit = Unit(tree.root, folder, files)
            siblings.setdefault(dirname(folder) if is_version else f"{folder}/", []).append(unit)
    for parent, units in siblings.items():
        starts = {peek(tree, _first_steps, unit.files[0]) for unit in units} if units[1:] else set()
        if len(starts - {None}) > 1:
            yield Unit(tree.root, f"{parent}/", tuple(f for unit in units for f in unit.files))
        else:
            yield from units


def _first_steps(path: str) -> tuple[float | None, ...] | None:
    """Of anything, and of the first `epoch`, which a script that logs its own `step` lacks."""
    if not path.endswith(_TABLE):
        return first_steps(path)
    rows = csv.DictReader(islice(stream_lines(path), _ROWS_PEEKED))
    try:
        first = next(rows, {})
        dated = next((row for row in chain([first], rows) if row.get("epoch")), {})
    except csv.Error:
        return None
    return (as_number(first.get("step")), as_number(dated.get("step"))) if first else None


@dataclass
class _Version:
    folder: str
    files: list[str]
    series: Series
    config: Config
    started: float | None
    last_folder: str


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    trainings: list[_Version] = []
    others: list[Run] = []
    for folder, files in _folders(unit).items():
        version = _read_version(Unit(unit.root, folder, tuple(files)), others, remarks)
        if not version.series.metrics():
            remarks.append(Remark(files[0], "Lightning logged no metric here", is_problem=False))
        elif earlier := _resumed_by(version, trainings):
            earlier.series.continue_with(version.series, _span(version.series)[0])
            earlier.files += version.files
            earlier.config |= {k: v for k, v in version.config.items() if _is_budget(k)}
            earlier.last_folder = folder
        else:
            trainings.append(version)
    return Reading([*(_as_run(unit, training) for training in trainings), *others], remarks)


def _folders(unit: Unit) -> dict[str, list[str]]:
    """Each version's files, oldest first."""
    if not unit.key.endswith("/"):
        return {unit.key: list(unit.files)}
    folders: dict[str, list[str]] = {}
    for file in unit.files:
        folder = next(up for up in upwards(file) if dirname(up) == unit.key[:-1])
        folders.setdefault(folder, []).append(file)
    return dict(sorted(folders.items(), key=lambda item: int(item[0].rpartition("_")[2])))


def _read_version(unit: Unit, others: list[Run], remarks: list[Remark]) -> _Version:
    """Child folders that are runs of their own are added to `others`."""
    table = join(unit.key, _TABLE)
    has_table = table in unit.files
    series = read_columns(unit, table, ["step", "epoch"], remarks) if has_table else Series()
    config = flatten(mapping(load_optional(unit, join(unit.key, _HPARAMS), load_yaml, remarks)))
    logs = tensorboard.read_folders(unit, remarks)
    started = None
    if unit.key in logs:  # its settings are hparams.yaml again, spelled another way
        log, _ = logs.pop(unit.key)
        series.update({k: v for k, v in log.series.items() if not series.get(k, ((),))[0]})
        config, started = config or log.config, log.started
    others += tensorboard.as_runs(unit, logs, remarks)
    return _Version(unit.key, list(unit.files), series, config, started, unit.key)


def _resumed_by(version: _Version, earlier: list[_Version]) -> _Version | None:
    """The training with the same settings that ended nearest to where this version begins."""
    first, _ = _span(version.series)
    found = [
        training
        for training in reversed(earlier)
        if _lasting(training.config) == _lasting(version.config)
        and _begins_late(version.series, training.series)
    ]
    return min(found, key=lambda training: abs(_span(training.series)[1] - first), default=None)


def _on_training_steps(series: Series) -> list[str]:
    """The metrics that Lightning logged `epoch` beside, or all if the script logs its own `step`.

    The rest count a validation's batches, from 0 in every version.
    """
    dated = set(series.get("epoch", ((),))[0])
    names = [n for n, (steps, _) in series.items() if steps and n not in ("epoch", "hp_metric")]
    found = [name for name in names if series[name][0][0] in dated]
    return found if any("test" not in words(name) for name in found) else names


def _span(series: Series) -> tuple[float, float]:
    """The steps that training ran over."""
    held = [series[name] for name in _on_training_steps(series)] or series.values()
    steps = [step for steps, _ in held for step in (*steps[:1], *steps[-1:])]
    return min(steps), max(steps)


def _begins_late(series: Series, earlier: Series) -> bool:
    """A fresh curve has its first point one interval in. These begin among the earlier ones."""
    shared = [name for name in _on_training_steps(series) if earlier.get(name, ((),))[0]]
    if not shared or any(series[name][0][0] <= earlier[name][0][0] for name in shared):
        return False
    gaps = {name: _interval(series[name][0]) or _interval(earlier[name][0]) for name in shared}
    if not any(gaps.values()):
        ours, theirs = (each["epoch"][1] if "epoch" in each else [] for each in (series, earlier))
        return bool(ours and theirs) and ours[0] > theirs[0]
    return all(
        1.5 * gap < series[name][0][0] + 1 and series[name][0][0] <= earlier[name][0][-1] + 2 * gap
        for name, gap in gaps.items()
        if gap
    )


def _interval(steps: Sequence[float]) -> float:
    return next((step - steps[0] for step in steps if step > steps[0]), 0)


def _is_budget(key: str) -> bool:
    return not {"epochs", "steps"}.isdisjoint(words(key)) and "warmup" not in words(key)


def _lasting(config: Config) -> Config:
    return {
        key: value
        for key, value in config.items()
        if role_of(key) in ("seed", "fold")
        or (not is_incidental(key) and (_OF_RESUMING.isdisjoint(words(key)) or "warmup" in key))
    }


def _as_run(unit: Unit, version: _Version) -> Run:
    metrics = version.series.metrics()
    source = next(file for file in version.files if file.startswith(join(version.last_folder, "")))
    return Run(
        name=folder_name(unit, version.folder),
        source_path=source,
        files=tuple(file for file in version.files if file != source),
        metrics=metrics,
        marks=marks_of(metrics),
        config=version.config,
        started=from_epoch(version.started),
        home=version.last_folder or None,
    )


ADAPTER = Adapter("lightning", 3, "the last value logged", claim, read)
