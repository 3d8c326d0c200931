"""Weights & Biases: `.wandb` logs, and the plain `files/` of runs that were online."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from posixpath import basename, dirname, splitext
from typing import NamedTuple

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import flatten, load_json, load_yaml
from hermes_nb.formats.framing import wandb_payloads
from hermes_nb.model import CorpusFact, Metric, Reading, Remark, Run, Status, replace
from hermes_nb.trackers.claiming import present
from hermes_nb.trackers.curve_checksums import marks_of
from hermes_nb.trackers.fields import (
    from_epoch,
    from_iso,
    load_optional,
    mapping,
    optional_text,
    public,
    script_path,
    sequence,
)
from hermes_nb.trackers.kept_checkpoints import with_reported_best
from hermes_nb.trackers.logged_points import numbers_in
from hermes_nb.trackers.wandb_history import whole_run
from hermes_nb.trackers.wandb_log import Sitting

_RUN_FOLDER = re.compile(r"(?:offline-|dry)?run-(\d{8}_\d{6})-(.+)")
_SUMMARY, _CONFIG, _METADATA = "wandb-summary.json", "config.yaml", "wandb-metadata.json"
_STORES = ("wandb", ".wandb")
_OWN_FILES = ("debug.log", "debug-internal.log", "settings", "wandb-resume.json")


class _Folder(NamedTuple):
    """Where one sitting of a run was written."""

    stamp: str  # its time, or "" for a folder that W&B did not name
    path: str
    files: tuple[str, ...]


def claim(tree: Tree) -> Iterator[Unit]:
    """A unit is every folder of one run id, oldest first."""
    stores: dict[str, dict[str, list[_Folder]]] = {}
    for run_id, folder in _folders(tree):
        stores.setdefault(dirname(folder.path), {}).setdefault(run_id, []).append(folder)
    for store, runs in stores.items():
        covers = list(_bookkeeping(tree, store))  # the store's first unit takes these
        for folders in runs.values():
            files = tuple(file for folder in sorted(folders) for file in folder.files)
            for folder in folders:
                if folder.stamp:
                    covers += (file for file in tree.under(folder.path) if file not in files)
            yield Unit(tree.root, files[0], files, tuple(covers))
            covers = []


def _folders(tree: Tree) -> Iterator[tuple[str, _Folder]]:
    """Each sitting's folder, after the id of its run."""
    for path, names in tree.folders.items():
        own_name = path.rpartition("/")[2]
        logs = [name for name in names if name.endswith(".wandb")]
        if named := _RUN_FOLDER.fullmatch(own_name):
            stamp, run_id = named.groups()
            if files := present(tree, path, *logs[:1]) + _plain_files(tree, path):
                yield run_id, _Folder(stamp, path, files)
        elif own_name != "latest-run":
            for log in logs:
                yield _id_in(log), _Folder("", path, (join(path, log), *_plain_files(tree, path)))


def _plain_files(tree: Tree, folder: str) -> tuple[str, ...]:
    """Before wandb 0.10 they lay in the run's folder itself."""
    plain = join(folder, "files") if join(folder, "files") in tree.folders else folder
    files = present(tree, plain, _SUMMARY, _METADATA, _CONFIG)
    return files if _RUN_FOLDER.fullmatch(basename(folder)) or len(files) > 1 else ()


def _bookkeeping(tree: Tree, parent: str) -> Iterator[str]:
    if basename(parent) in _STORES:
        yield from present(tree, parent, *_OWN_FILES)
        for child in tree.children.get(parent, ()):
            if basename(child).startswith(("latest-run", "sweep-")):
                yield from tree.under(child)


def _id_in(log: str) -> str:
    return basename(log).removesuffix(".wandb").removeprefix("run-")


def _folder_of(file: str) -> str:
    folder = dirname(file)
    return dirname(folder) if basename(folder) == "files" else folder


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    folders: dict[str, dict[str, str]] = {}
    for file in unit.files:
        kind = "log" if file.endswith(".wandb") else basename(file)
        folders.setdefault(_folder_of(file), {})[kind] = file
    projects: dict[tuple[str | None, ...], list[tuple[Sitting, dict[str, str]]]] = {}
    place: tuple[str | None, ...] = ()
    for files in folders.values():
        sitting = _read_sitting(unit, files, remarks)
        if sitting.about or sitting.config or sitting.summary or sitting.history:
            # An id is unique only in its project. Plain files do not name theirs.
            if "project" in sitting.about:
                place = sitting.about.get("entity"), sitting.about["project"]
                place = next((p for p in projects if _is_same_project(p, place)), place)
            projects.setdefault(place, []).append((sitting, files))
    if not projects:
        reason = "the run stopped before W&B wrote anything, or has only just begun"
        return Reading(remarks=remarks or [Remark(unit.key, reason)])
    return Reading([_as_run(*zip(*found, strict=True)) for found in projects.values()], remarks)


def _is_same_project(one: tuple[str | None, ...], other: tuple[str | None, ...]) -> bool:
    return all(a is None or b is None or a == b for a, b in zip(one, other, strict=False))


def _read_sitting(unit: Unit, files: dict[str, str], remarks: list[Remark]) -> Sitting:
    sitting = Sitting()
    if log := files.get("log"):
        try:
            for payloads in wandb_payloads(unit.path(log)):
                sitting.add(payloads)
        except Unreadable as error:
            remarks.append(Remark(log, str(error)))
        sitting.catch_up()
    # The plain summary is written last, and is all that many repositories keep.
    summary = load_optional(unit, files.get(_SUMMARY, ""), load_json, remarks)
    if sitting.exit_code is not None or not sitting.history:
        sitting.summary |= mapping(summary)
    config = mapping(load_optional(unit, files.get(_CONFIG, ""), load_yaml, remarks))
    unwrapped = {key: entry["value"] for key, entry in config.items() if "value" in mapping(entry)}
    sitting.config = unwrapped | sitting.config
    if about := mapping(load_optional(unit, files.get(_METADATA, ""), load_json, remarks)):
        sitting.argv = tuple(map(str, sequence(about.get("args"))))
        sitting.note(
            script=script_path(about.get("codePath") or about.get("program")),
            commit=optional_text(mapping(about.get("git")).get("commit")),
            started=sitting.about.get("started") or from_iso(about.get("startedAt"), utc=True),
        )
    return sitting


def _as_run(sittings: Sequence[Sitting], folders: Sequence[dict[str, str]]) -> Run:
    run, axes = whole_run(sittings)
    files = [file for folder in folders for file in folder.values()]
    plain = [file for kind, file in folders[-1].items() if kind != "log"]
    source = folders[-1]["log"] if run.has_records or not plain else plain[0]
    about = run.about
    grouping = {key: about[key] for key in ("group", "job_type") if key in about}
    project = about.get("project") if about.get("project") != "uncategorized" else None
    script = script_path(about.get("script"))
    family = project or splitext(basename(script or ""))[0].strip("<>")
    config = flatten(public(run.config)) | grouping
    metrics = run.history.metrics(numbers_in(public(run.summary)))
    usual = next((axis for axis, _ in Counter(axes.values()).most_common(1)), None)
    metrics = tuple(_mark_extreme(_with_axis(metric, axes, usual)) for metric in metrics)
    return Run(
        name=_name(files[0], about.get("name") or family or "run"),
        source_path=source,
        files=tuple(file for file in files if file != source),
        metrics=with_reported_best(metrics, config),
        marks=marks_of(metrics),
        step_axis=usual,
        config=config,
        status=_status(run),
        started=about.get("started"),
        ended=from_epoch(run.end),
        notes=about.get("notes"),
        family="-".join(filter(None, (family, about.get("sweep")))) or None,
        title=about.get("name"),
        script=script,
        argv=run.argv,
        commit=about.get("commit"),
        goals=run.goals,
        corpus_facts=tuple(
            CorpusFact("fingerprint", digest, f"W&B artifact {name}", kind="wandb_digest")
            for name, digest in run.datasets.items()
        ),
    )


def _name(first_file: str, label: str) -> str:
    """The folder that the script ran in, a label, and W&B's own name for the first sitting."""
    folder = _folder_of(first_file)
    if named := _RUN_FOLDER.fullmatch(basename(folder)):
        store, own_name = dirname(folder), "-".join(named.groups())
    else:
        store, own_name = dirname(first_file), _id_in(first_file)
    place = dirname(store) if basename(store) in _STORES else store
    return join(place, f"{label}/run-{own_name}")


def _with_axis(metric: Metric, axes: dict[str, str], usual: str | None) -> Metric:
    is_usual = not metric.points or axes.get(metric.name) == usual
    return metric if is_usual else replace(metric, step_axis=axes.get(metric.name, "step"))


def _mark_extreme(metric: Metric) -> Metric:
    """`define_metric(summary="min")` makes the summary `{"min": x}`, which is no final value."""
    is_extreme = metric.name.endswith((".min", ".max", ".best")) and metric.points is None
    return replace(metric, basis="best") if is_extreme else metric


def _status(run: Sitting) -> Status:
    if run.exit_code is not None:
        return "failed" if run.exit_code else "finished"
    return "unfinished" if run.has_records else "unknown"


ADAPTER = Adapter("wandb", 2, "the W&B summary", claim, read)
