"""MLflow's file store: `mlruns/<experiment>/<run>/`, under any name."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from operator import lt
from posixpath import basename, dirname
from typing import Any

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import parse_json, parse_yaml
from hermes_nb.limits import FILE_MB
from hermes_nb.model import Curve, Reading, Remark, replace
from hermes_nb.trackers.fields import mapping, optional_text
from hermes_nb.trackers.mlflow_models import Model, Point, each_once, metric_of
from hermes_nb.trackers.mlflow_runs import CONTEXT, FINAL, PARENT, TAGS, Stored, as_reading
from hermes_nb.vocabulary.summary import from_curve

_META = "meta.yaml"
_ID = re.compile("[0-9a-f]{32}")
_STATUS = {1: "RUNNING", 2: "SCHEDULED", 3: "FINISHED", 4: "FAILED", 5: "KILLED"}
_SHARED = ("datasets", "models", "tags", "traces")
_READ = ("metrics/", "params/", "inputs/")
_READ_EXACTLY = frozenset({_META, *(f"tags/{tag}" for tag in TAGS)})
# A file of plain numbers is one JSON list once its gaps are commas, and is parsed in one call.
_IN_NUMBERS = b"0123456789.e+-"
_COMMAS = bytes.maketrans(b" \n", b",,")
# A dataset's record never changes, but a copy of the store may bring it late. Where each run has
# a dataset of its own, watching them all from every run would take quadratic time.
_WATCHED_DATASETS = 50
_FIRST_READ = 1 << 15
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def claim(tree: Tree) -> Iterator[Unit]:
    """A unit is a run, or a whole experiment when its runs are nested or share logged models."""
    experiments: dict[str, list[str]] = {}
    for folder, names in tree.folders.items():
        if _META in names and _is_run(folder):
            experiments.setdefault(dirname(folder), []).append(folder)
    for experiment, folders in experiments.items():
        store = dirname(experiment)
        if basename(store) == ".trash":
            yield Unit(tree.root, experiment, (), tuple(tree.under(experiment)))
            continue
        meta = (join(experiment, _META),) if _META in tree.folders[experiment] else ()
        shared = [f for part in _SHARED for f in tree.under(join(experiment, part))]
        datasets = list(islice(tree.under(join(experiment, "datasets")), _WATCHED_DATASETS))
        nested = any(PARENT in tree.folders.get(f"{folder}/tags", ()) for folder in folders)
        models = _model_files(tree, experiment)
        nested = nested or bool(models)
        for group in [folders] if nested else [[folder] for folder in folders]:
            files, covers = [*meta, *models], shared
            for folder in group:
                _sort_files(tree, folder, files, covers)
            if any(f"{folder}/inputs" in tree.folders for folder in group):
                files += datasets
            yield Unit(tree.root, experiment if nested else group[0], tuple(files), tuple(covers))
            shared = []
    yield from _leftovers(tree, experiments)


def _is_run(folder: str) -> bool:
    parent, _, name = folder.rpartition("/")
    # Datasets and inputs have folders of the same shape.
    return bool(_ID.fullmatch(name)) and basename(parent) not in (*_SHARED, "inputs", "outputs")


def _model_files(tree: Tree, experiment: str) -> list[str]:
    """What is read of the logged models that have metrics."""
    return [
        file
        for model in tree.children.get(join(experiment, "models"), ())
        if f"{model}/metrics" in tree.folders and any(tree.under(f"{model}/metrics"))
        for file in tree.under(model)
        if file.startswith((_META, "metrics/", "params/"), len(model) + 1)
    ]


def _sort_files(tree: Tree, folder: str, files: list[str], covers: list[str]) -> None:
    for file in tree.under(folder):
        inside = file[len(folder) + 1 :]
        (files if inside.startswith(_READ) or inside in _READ_EXACTLY else covers).append(file)


def _leftovers(tree: Tree, experiments: dict[str, list[str]]) -> Iterator[Unit]:
    """Experiments with no runs, and the model registry."""
    for store in {dirname(experiment) for experiment in experiments if experiment}:
        for child in tree.children.get(store, ()):
            is_own = basename(child).isdecimal() and _META in tree.folders[child]
            is_registry = basename(child) == "models" and basename(store) == "mlruns"
            if child not in experiments and (is_own or is_registry):
                yield Unit(tree.root, child, (), tuple(tree.under(child)))


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    if not unit.files:
        reason = "a part of an MLflow store with no runs, or a deleted experiment"
        return Reading(remarks=[Remark(unit.key, reason, is_problem=False)])
    is_one_run = _ID.fullmatch(basename(unit.key))
    experiment = dirname(unit.key) if is_one_run else unit.key
    meta_path = join(experiment, _META)
    meta = _meta(unit, meta_path) if meta_path in unit.files else {}
    name = str(meta.get("name") or f"experiment-{basename(experiment)}")
    folders: dict[str, list[str]] = {}
    start = len(join(experiment, ""))
    for file in unit.files:
        if file != meta_path and not file.startswith(("datasets/", "models/"), start):
            folders.setdefault(file[: start + 32], []).append(file[start + 33 :])
    stored, remarks = [], []
    for folder, files in folders.items():
        try:
            about = _meta(unit, f"{folder}/{_META}")
            if "deleted" in (about.get("lifecycle_stage"), meta.get("lifecycle_stage")):
                remarks.append(Remark(f"{folder}/{_META}", "deleted in MLflow", is_problem=False))
            else:
                stored.append(_read_run(unit, folder, files, name, about, remarks))
        except Unreadable as error:
            if is_one_run:
                raise
            remarks.append(Remark(f"{folder}/{_META}", str(error)))
    reading = as_reading(stored, _add_models(unit, join(experiment, "models/"), stored, remarks))
    return Reading(reading.runs, [*remarks, *reading.remarks])


def _add_models(
    unit: Unit, top: str, stored: list[Stored], remarks: list[Remark]
) -> dict[str, Model]:
    models: dict[str, Model] = {}
    logged: dict[str, list[Point]] = {}
    for file in (file for file in unit.files if file.startswith(top)):
        model_id, kind, key = [*file[len(top) :].split("/", 2), ""][:3]
        model = models.setdefault(model_id, Model(model_id, None))
        try:
            if kind == _META:
                meta = _meta(unit, file)
                model.name, model.run = str(meta.get("name", model_id)), meta.get("source_run_id")
                model.is_deleted = meta.get("lifecycle_stage") == "deleted"
            elif kind == "params":
                model.params[key] = _bytes(unit.path(file)).decode(errors="replace")
            else:
                for step, time, value, (run_id, *data) in _lines(_bytes(unit.path(file)), 4):
                    point = Point(step, time, value, key, *_dataset(data), model_id)
                    logged.setdefault(run_id, []).append(point)
        except Unreadable as error:
            remarks.append(Remark(file, str(error)))
    for run in (run for run in stored if run.id in logged):
        keys = {point.key for point in logged[run.id]} - {point.key for point in run.points}
        for metric in (m for m in run.metrics if m.name in keys):
            run.points += _points(metric.name, _bytes(unit.path(metric.source or "")))
        run.points = each_once(run.points, logged[run.id])
    return models


def _read_run(
    unit: Unit,
    folder: str,
    files: list[str],
    experiment: str,
    meta: dict[str, Any],
    remarks: list[Remark],
) -> Stored:
    if not meta:
        raise Unreadable(f"its {_META} is empty")
    run = Stored(
        id=basename(folder),
        store=dirname(dirname(folder)),
        source_path=f"{folder}/{_META}",
        experiment=experiment,
        title=optional_text(meta.get("run_name") or meta.get("name")),
        status=_STATUS.get(status, "") if isinstance(status := meta.get("status"), int) else "",
        start_ms=meta.get("start_time"),
        end_ms=meta.get("end_time"),
    )
    base = unit.path(folder)
    for file in files:
        kind, _, key = file.partition("/")
        if kind == "metrics":
            try:
                source = f"{folder}/{file}"
                if curve := _plain_curve(data := _bytes(f"{base}/{file}")):
                    run.metrics.append(from_curve(key, curve, source=source))
                elif points := _points(key, data):
                    run.metrics.append(replace(metric_of(points), source=source))
                    run.points += points if any(point.dataset for point in points) else ()
            except Unreadable as error:
                remarks.append(Remark(f"{folder}/{file}", str(error)))
        elif kind in ("params", "tags") and not basename(key).startswith((".DS_", "._")):
            values = run.params if kind == "params" else run.tags
            values[key] = _bytes(f"{base}/{file}").decode(errors="replace")
        elif kind == "inputs":
            run.datasets += _datasets(unit, dirname(folder), _meta(unit, f"{folder}/{file}"))
    return run


def _bytes(path: str) -> bytes:
    """MLflow keeps each value in a file of its own, so opening files is most of the cost."""
    descriptor = os.open(path, _READ_ONLY)
    try:
        data = os.read(descriptor, _FIRST_READ)
        if len(data) == _FIRST_READ:
            size = os.fstat(descriptor).st_size
            FILE_MB.check(size / 1e6)
            data += os.read(descriptor, size)
        return data
    finally:
        os.close(descriptor)


def _meta(unit: Unit, path: str) -> dict[str, Any]:
    return _parsed(_bytes(unit.path(path)))


@lru_cache(maxsize=8)  # every run reads that of its experiment
def _parsed(meta: bytes) -> dict[str, Any]:
    return mapping(parse_yaml(meta.decode(errors="replace")))


def _datasets(unit: Unit, experiment: str, link: dict[str, Any]) -> list[tuple[str, str, str]]:
    source = str(link.get("source_id"))
    if link.get("source_type") == "DATASET" and _ID.fullmatch(source):
        with suppress(FileNotFoundError):
            dataset = _meta(unit, join(experiment, f"datasets/{source}/{_META}"))
            context = mapping(link.get("tags")).get(CONTEXT, "")
            return [(str(dataset.get("name")), str(dataset.get("digest")), str(context))]
    return []


def _plain_curve(data: bytes) -> Curve | None:
    """The curve of lines that are all `timestamp value step`, where the steps only rise."""
    gaps = data.translate(None, _IN_NUMBERS)
    if data.endswith(b"\n") and gaps == b"  \n" * (len(gaps) // 3):
        with suppress(Unreadable):
            numbers = parse_json(f"[{data[:-1].translate(_COMMAS).decode()}]")
            steps, values = numbers[2::3], numbers[1::3]
            if all(map(lt, steps, steps[1:])):
                return Curve(steps, values)
    return None


def _points(key: str, data: bytes) -> list[Point]:
    return [
        Point(step, time, value, key, *_dataset(rest))
        for step, time, value, rest in _lines(data, 3)
    ]


def _dataset(words: list[str]) -> tuple[str | None, str | None]:
    """The name, which may hold spaces, and the digest that end a line."""
    return (" ".join(words[:-1]), words[-1]) if len(words) > 1 else (None, None)


def _lines(data: bytes, width: int) -> Iterator[tuple[int, int, float, list[str]]]:
    """Each line's step, time, value and further words. A line has `width` words as a rule."""
    *lines, last = data.decode(errors="replace").split("\n")
    if len(last.split()) >= (len(lines[0].split()) if lines else width):
        lines.append(last)  # else it is empty, or still being written
    for number, line in enumerate(lines, 1):
        if fields := line.split():
            try:
                step = int(fields[2]) if len(fields) > 2 or width > 3 else 0
                yield step, int(fields[0]), float(fields[1]), fields[3:] or [""]
            except (ValueError, IndexError):
                raise Unreadable(f"line {number} is not `timestamp value step`") from None


ADAPTER = Adapter("mlflow-files", 2, FINAL, claim, read)
