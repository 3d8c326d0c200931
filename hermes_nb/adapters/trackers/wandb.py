"""Weights & Biases: `.wandb` logs, and the plain `files/` of runs that were online."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from posixpath import basename, dirname, splitext

from hermes_nb.adapters.base import Adapter, Tree, Unit, join
from hermes_nb.adapters.trackers.claiming import present
from hermes_nb.adapters.trackers.fields import (
    from_iso,
    given_name,
    load_optional,
    mapping,
    optional_text,
    sequence,
)
from hermes_nb.adapters.trackers.series import Series, numbers_in
from hermes_nb.adapters.trackers.wandb_log import Sitting, public
from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import flatten, load_json, load_yaml
from hermes_nb.formats.framing import wandb_payloads
from hermes_nb.model import CorpusFact, Metric, Reading, Remark, Run, Status, replace

_RUN_FOLDER = re.compile(r"(?:offline-|dry)?run-(\d{8}_\d{6})-(.+)")
_SUMMARY, _CONFIG, _METADATA = "wandb-summary.json", "config.yaml", "wandb-metadata.json"
_OWN_FILES = ("debug.log", "debug-internal.log", "settings", "wandb-resume.json")


def claim(tree: Tree) -> Iterator[Unit]:
    """A unit is every folder of one run id, oldest first."""
    sittings: dict[tuple[str, str], list[tuple[str, str, tuple[str, ...]]]] = {}
    for folder, names in tree.folders.items():
        logs = [name for name in names if name.endswith(".wandb")]
        named = _RUN_FOLDER.fullmatch(folder.rpartition("/")[2])
        for log in logs or ([""] if named else []):
            files = present(tree, folder, log) + _plain_files(tree, folder)
            if files and basename(folder) != "latest-run":
                run_id = named[2] if named else _id_in(log)
                sitting = (named[1] if named else "", folder, files)
                sittings.setdefault((dirname(folder), run_id), []).append(sitting)
    shared = {parent: tuple(_bookkeeping(tree, parent)) for parent in {p for p, _ in sittings}}
    for (parent, _), found in sittings.items():
        files = tuple(file for *_, files in sorted(found) for file in files)
        inside = [file for stamp, folder, _ in found if stamp for file in tree.under(folder)]
        covers = (*(file for file in inside if file not in files), *shared.pop(parent, ()))
        yield Unit(tree.root, files[0], files, covers)


def _plain_files(tree: Tree, folder: str) -> tuple[str, ...]:
    """Before wandb 0.10 they lay in the run's folder itself."""
    plain = join(folder, "files") if join(folder, "files") in tree.folders else folder
    files = present(tree, plain, _SUMMARY, _METADATA, _CONFIG)
    return files if _RUN_FOLDER.fullmatch(basename(folder)) or len(files) > 1 else ()


def _bookkeeping(tree: Tree, parent: str) -> Iterator[str]:
    if basename(parent) in ("wandb", ".wandb"):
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
    run = Sitting()
    for files in folders.values():
        sitting = _read_sitting(unit, files, remarks)
        run = _resume(run, sitting) if len(folders) > 1 else sitting
    if not (run.about or run.config or run.summary or run.history):
        reason = "the run stopped before W&B wrote anything, or has only just begun"
        return Reading(remarks=remarks or [Remark(unit.key, reason)])
    source = files.get("log") or next(iter(files.values()))
    return Reading([_as_run(unit, run, source)], remarks)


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
            script=optional_text(about.get("codePath") or about.get("program")),
            commit=optional_text(mapping(about.get("git")).get("commit")),
            started=sitting.about.get("started") or from_iso(about.get("startedAt"), utc=True),
        )
    return sitting


def _resume(before: Sitting, after: Sitting) -> Sitting:
    history = Series()
    for name, points in (*before.history.items(), *after.history.items()):
        history.extend(name, *points)
    # A sitting that was killed may have logged a key again without summarising it.
    kept = {k: v for k, v in numbers_in(before.summary).items() if k not in after.history}
    return Sitting(
        about=before.about
        | after.about
        | {k: v for k, v in before.about.items() if k == "started"},
        argv=before.argv or after.argv,
        config=before.config | after.config,
        summary=kept | numbers_in(after.summary),
        history=history,
        goals=before.goals | after.goals,
        datasets=before.datasets | after.datasets,
        exit_code=after.exit_code,
    )


def _as_run(unit: Unit, run: Sitting, source: str) -> Run:
    about = run.about
    named = _RUN_FOLDER.fullmatch(basename(_folder_of(unit.key)))  # of its first sitting
    config = flatten(public(run.config)) | {
        k: about[k] for k in ("group", "job_type") if k in about
    }
    family = about.get("project") if about.get("project") != "uncategorized" else None
    script = splitext(basename(about.get("script", "")))[0].strip("<>")
    label = about.get("name") or family or script or "run"
    is_offline = basename(_folder_of(source)).startswith("offline")  # no server to draw a name
    store = dirname(_folder_of(source)) if named else dirname(source)
    place = dirname(store) if basename(store) in ("wandb", ".wandb") else store
    return Run(
        name=join(place, f"{label}/run-{'-'.join(named.groups()) if named else _id_in(source)}"),
        source_path=source,
        files=tuple(file for file in unit.files if file != source),
        metrics=tuple(map(_mark_extreme, run.history.metrics(numbers_in(public(run.summary))))),
        config=config,
        status=_status(run, source),
        started=about.get("started"),
        notes=about.get("notes"),
        family="-".join(filter(None, (family or script, about.get("sweep")))) or None,
        title=about.get("name") if is_offline else given_name(about.get("name"), config),
        script=about.get("script"),
        argv=run.argv,
        commit=about.get("commit"),
        goals=run.goals,
        corpus_facts=tuple(
            CorpusFact("fingerprint", digest, f"W&B artifact {name}", kind="wandb_digest")
            for name, digest in run.datasets.items()
        ),
    )


def _mark_extreme(metric: Metric) -> Metric:
    """`define_metric(summary="min")` makes the summary `{"min": x}`, which is no final value."""
    is_extreme = metric.name.endswith((".min", ".max", ".best")) and metric.points is None
    return replace(metric, basis="best") if is_extreme else metric


def _status(run: Sitting, source: str) -> Status:
    if run.exit_code is not None:
        return "failed" if run.exit_code else "finished"
    return "unfinished" if source.endswith(".wandb") else "unknown"


ADAPTER = Adapter("wandb", 1, "the W&B summary", claim, read)
