"""DVC pipelines: a stage with metrics is a run. `dvc.yaml` defines it; `dvc.lock` says what ran."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, dirname, normpath
from typing import Any

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.documents import flatten, load_yaml_1_2
from hermes_nb.limits import FILE_MB
from hermes_nb.model import Config, CorpusFact, Metric, Reading, Remark, Run, replace, setting_text
from hermes_nb.trackers import dvclive
from hermes_nb.trackers.claiming import peek, present, upwards
from hermes_nb.trackers.dvc_stages import PARAMS, Pipeline, Stage, load_document, load_pipeline
from hermes_nb.trackers.fields import load_optional, mapping, script_in, sequence
from hermes_nb.trackers.logged_points import numbers_in, results
from hermes_nb.trackers.merging import absorb
from hermes_nb.vocabulary.words import words

_PIPELINE, _LOCK = "dvc.yaml", "dvc.lock"
_NOT_DATA = (".py", ".ipynb", ".sh", ".r", ".R", ".yaml", ".yml", ".toml", ".ckpt", ".safetensors")
_DATA_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".npy", ".npz", ".arrow", ".tfrecord")
_REDEFINED = "the stage's command was changed after it ran; `dvc repro` runs it again"
_DATA_WORDS = frozenset({"data", "dataset", "datasets", "corpus", "corpora"})


def claim(tree: Tree) -> Iterator[Unit]:
    for folder, names in tree.folders.items():
        if _PIPELINE not in names:
            continue
        files = present(tree, folder, _PIPELINE, _LOCK)
        pipeline = _peek_pipeline(tree, folder)
        if pipeline is None or not pipeline.stages:
            yield Unit(tree.root, files[0], files)
            continue
        held = [*files, *_existing(tree, folder, pipeline.sources)]
        covers = _plain_outputs(tree, folder, pipeline)
        for stage in pipeline.stages:
            for file in _existing(tree, folder, _metric_paths(stage, pipeline)):
                live = _dvclive_of(tree, file)
                held += live.files if live else [file]
                covers += live.covers if live else []
        yield Unit(tree.root, files[0], tuple(dict.fromkeys(held)), tuple(covers))


def _peek_pipeline(tree: Tree, folder: str) -> Pipeline | None:
    """The pipeline, expanded again whenever a file that its variables come from has changed."""
    path = join(folder, _PIPELINE)
    pipeline = peek(tree, load_pipeline, path, *present(tree, folder, PARAMS))
    if pipeline and set(pipeline.sources) - {PARAMS}:
        return peek(tree, load_pipeline, path, *_existing(tree, folder, pipeline.sources))
    return pipeline


def _plain_outputs(tree: Tree, folder: str, pipeline: Pipeline) -> list[str]:
    """The stages' outputs, which are no results. DVCLive's files among them are left for it."""
    outs = _existing(tree, folder, [out for stage in pipeline.stages for out in stage.outs])
    spared = {file for out in outs if (live := _dvclive_of(tree, out)) for file in live.files}
    return [file for file in outs if file not in spared]


def _dvclive_of(tree: Tree, file: str) -> Unit | None:
    """The files of the DVCLive run that this file sums up, if it does."""
    return dvclive.unit_in(tree, dirname(file)) if basename(file) == dvclive.SUMMARY else None


def _inside(folder: str, path: str) -> str:
    return normpath(posixpath.join(folder, path))


def _existing(tree: Tree, folder: str, paths: Iterable[str]) -> list[str]:
    """The files that paths name, a folder standing for all that is in it."""
    found: list[str] = []
    for path in (_inside(folder, path) for path in paths):
        found += present(tree, dirname(path), basename(path)) or tree.under(path)
    return found


def _is_within(path: str, place: str) -> bool:
    return path == place or path.startswith(f"{place}/")


def _metric_paths(stage: Stage, pipeline: Pipeline) -> list[str]:
    """Its own metrics, and those declared at the top that it writes."""
    written = [m for m in pipeline.metrics if any(_is_within(m, out) for out in stage.outs)]
    return [*stage.metrics, *written]


@dataclass
class _Record:
    """What the lock says of a stage. Paths are relative to the project."""

    command: object
    params: dict[str, Any] = field(default_factory=dict)
    deps: dict[str, str] = field(default_factory=dict)  # hash by path
    outs: dict[str, str] = field(default_factory=dict)


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    folder = dirname(unit.key)
    pipeline = load_pipeline(unit.path(unit.key))
    lock = mapping(load_optional(unit, join(folder, _LOCK), load_yaml_1_2, remarks))
    locked = mapping(lock.get("stages", lock))
    records = {
        stage.name: _record(mapping(locked[stage.name]), _inside(folder, stage.wdir))
        for stage in pipeline.stages
        if stage.name in locked
    }
    held = _as_tree(unit)
    makers = {out: name for name, record in records.items() for out in record.outs}
    runs = []
    for stage in pipeline.stages:
        if declared := _metric_paths(stage, pipeline):
            run = _stage_run(unit, stage, _lineage(stage.name, records, makers))
            files = _existing(held, folder, declared)
            runs.append(_with_metrics(unit, held, run, files, records.get(stage.name), remarks))
            if not files and stage.name in records:
                reason = f"stage {stage.name} ran, but its metrics are not here; try `dvc pull`"
                remarks.append(Remark(_inside(folder, declared[0]), reason))
    if not runs:
        remarks.append(Remark(unit.key, "no stage declares metrics", is_problem=False))
    return Reading(runs, remarks)


def _as_tree(unit: Unit) -> Tree:
    folders: dict[str, list[str]] = {}
    for file in sorted(unit.files):
        for folder in upwards(dirname(file)):
            folders.setdefault(folder, [])
        folders[dirname(file)].append(basename(file))
    return Tree(unit.root, folders)


def _record(entry: dict[str, Any], wdir: str) -> _Record:
    record = _Record(entry.get("cmd"))
    for values in mapping(entry.get("params")).values():
        record.params |= mapping(values)
    for kind, hashes in (("deps", record.deps), ("outs", record.outs)):
        for item in map(mapping, sequence(entry.get(kind))):
            hashes[_inside(wdir, str(item.get("path")))] = str(item.get("md5") or "")
    return record


def _lineage(name: str, records: dict[str, _Record], makers: dict[str, str]) -> list[_Record]:
    """A stage's record, then those of the stages whose outputs it used, nearest first."""
    names = [name] if name in records else []
    for known in names:
        for path in records[known].deps:
            maker = next((makers[out] for out in upwards(path) if out in makers), None)
            if maker and maker not in names:
                names.append(maker)
    return [records[known] for known in names]


def _stage_run(unit: Unit, stage: Stage, lineage: list[_Record]) -> Run:
    folder = dirname(unit.key)
    family, is_member, _ = stage.name.partition("@")
    config: Config = {}
    for record in reversed(lineage):
        config |= flatten(record.params)
    for name in stage.swept:  # the lock may repeat the whole list that is swept
        config = {k: v for k, v in config.items() if k != name and not k.startswith(f"{name}.")}
    swept = flatten(stage.swept)
    command = lineage[0].command if lineage else stage.command
    script, argv = script_in(command)
    return Run(
        name=join(folder, stage.name),
        source_path=unit.key,
        config=config | swept,
        family=family if is_member else None,
        title=stage.key,
        labels=() if stage.key else tuple((k, setting_text(v)) for k, v in swept.items()),
        script=script and _inside(_inside(folder, stage.wdir), script),
        argv=argv,
        corpus_facts=(*_data_facts(lineage), *_code_facts(lineage)),
        stale=_REDEFINED if is_member and _differs(stage.command, command) else None,
    )


def _differs(defined: object, ran: object) -> bool:
    """Whether a command is not the one that ran. One that we could not fill in may well be."""
    is_known = isinstance(ran, str) and "${" not in str(defined)
    return is_known and str(ran).split() != str(defined).split()


def _data_facts(lineage: list[_Record]) -> Iterator[CorpusFact]:
    """The data that the stage read, or else that the nearest stage before it read."""
    for record in lineage:
        data = {path: md5 for path, md5 in record.deps.items() if md5 and _is_data(path)}
        for path, md5 in data.items():
            yield CorpusFact("fingerprint", md5, f"{_LOCK}: {path}", kind="dvc_md5")
        if data:
            return


def _code_facts(lineage: list[_Record]) -> Iterator[CorpusFact]:
    for record in lineage[:1]:
        for path, md5 in record.deps.items():
            if md5 and path.endswith((".py", ".ipynb")):
                yield CorpusFact("code", md5, path)


def _is_data(path: str) -> bool:
    said = set(words(path))
    if path.endswith(_NOT_DATA) or said & {"src", "model", "models", "predictions"}:
        return False
    return path.endswith(_DATA_SUFFIXES) or bool(said & _DATA_WORDS)


def _with_metrics(
    unit: Unit,
    held: Tree,
    run: Run,
    files: list[str],
    record: _Record | None,
    remarks: list[Remark],
) -> Run:
    if not files:
        return replace(run, status="unknown" if record else "planned")
    run = replace(run, source_path=files[0], files=(unit.key,))
    metrics: list[Metric] = []
    for file in files:
        if record and record.outs.get(file) not in (None, "", *_hashes(unit.path(file))):
            run = replace(run, stale=f"{file} is not the file that {_LOCK} recorded for this stage")
        if live := _dvclive_of(held, file):
            reading = dvclive.read(live, ())
            run = absorb(run, replace(reading.runs[0], home=None))
            remarks += reading.remarks
        elif not file.endswith(".tsv") or "plots/metrics/" not in file:
            metrics += _metrics_in(unit, file, remarks)
    # Files that use the same names, such as train.json and test.json, are told apart by theirs.
    if len({metric.name for metric in metrics}) < len(metrics):
        common = posixpath.commonpath([str(metric.source) for metric in metrics])
        metrics = [replace(m, name=f"{_stem(str(m.source), common)}.{m.name}") for m in metrics]
    return replace(run, metrics=(*run.metrics, *results(metrics)))


def _stem(file: str, folder: str) -> str:
    return posixpath.splitext(file[len(folder) :].lstrip("/"))[0]


def _metrics_in(unit: Unit, file: str, remarks: list[Remark]) -> list[Metric]:
    document = load_optional(unit, file, load_document, remarks)
    tree = document if isinstance(document, dict) else {_stem(file, dirname(file)): document}
    found = [Metric(name, value, source=file) for name, value in numbers_in(tree).items()]
    if not found and document is not None:
        remarks.append(Remark(file, "declared as metrics, but it holds no named number"))
    return found


def _hashes(path: str) -> tuple[str, ...]:
    """DVC 2 hashed text without its carriage returns, and Git may have added some."""
    FILE_MB.check(Path(path).stat().st_size / 1e6)
    data = Path(path).read_bytes()
    forms = (data, data.replace(b"\r\n", b"\n"))
    return tuple(hashlib.md5(form, usedforsecurity=False).hexdigest() for form in forms)


ADAPTER = Adapter("dvc", 2, "the stage's metrics files as they are now", claim, read)
