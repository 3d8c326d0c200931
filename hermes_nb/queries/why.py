"""What became of one file or folder in the scan, and why."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

import pandas as pd

from hermes_nb import home
from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.masking import real_path, shown_path
from hermes_nb.model import Run, setting_text
from hermes_nb.queries.catalog import NOTHING_SCANNED, Catalog
from hermes_nb.quoting import command_line
from hermes_nb.readers import explain, passed_over
from hermes_nb.scan.ignoring import Ignores
from hermes_nb.scan.packing import printable
from hermes_nb.scan.projects import absolute, holder
from hermes_nb.scan.units import claim_units
from hermes_nb.scan.walk import Listing, reason_not_entered, walk
from hermes_nb.settings import declared_ignores
from hermes_nb.store.records import Project
from hermes_nb.views.frames import table

_COLUMNS = ("run", "key", "role", "value", "reason")
_Row = tuple[str, str, str, object, str]


def why_frame(catalog: Catalog, path: str | os.PathLike[str]) -> pd.DataFrame:
    project, inside = _locate(catalog, os.fspath(path))
    shown = printable(shown_path(project.root, inside))
    runs = [
        run
        for run in catalog.runs(project.name)
        if any(_is_under(source, shown) for source in run.paths())
    ]
    rows: list[_Row] = [
        ("", remark.path, "problem" if remark.is_problem else "passed over", "", remark.reason)
        for remark in catalog.store.remarks(project.name)
        if _is_under(remark.path, shown) or (remark.path and _is_under(shown, remark.path))
    ]
    rows += (row for run in runs for row in _explained(run, in_full=run is runs[0]))
    if not rows:
        rows = [("", shown, "passed over", "", _reason(catalog, project, inside))]
    readers = listing(sorted({run.adapter for run in runs}))
    count = f"{len(runs):,} runs; the keys are those of the first" if len(runs) > 1 else "one run"
    return table(
        [dict(zip(_COLUMNS, row, strict=True)) for row in rows],
        _COLUMNS,
        title=f"{shown or project.name}: "
        + (f"read by {readers} as {count}" if runs else "no run"),
    )


def _is_under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def _explained(run: Run, in_full: bool) -> Iterator[_Row]:
    yield run.name, "family", "grouping", run.family, run.rule if in_full else ""
    yield run.name, "arm", "grouping", run.arm, ""
    if run.seed is not None:
        yield run.name, "seed", "grouping", run.seed, ""
    for key, role, value, reason in explain(run) if in_full else ():
        yield run.name, key, role, setting_text(value), reason


def _locate(catalog: Catalog, path: str) -> tuple[Project, str]:
    """A path from the current folder, or as it is displayed: from a project or its workspace."""
    projects = catalog.in_view()
    if not projects:
        raise LedgerError(NOTHING_SCANNED)
    path = os.path.normpath(os.path.expanduser(path))
    bases = dict.fromkeys([os.getcwd(), *(f for project in projects for f in project.folders)])
    existing = [
        full for base in bases if os.path.lexists(full := os.path.join(base, real_path(base, path)))
    ]
    found = {place: None for full in existing if (place := _place(full, projects))}
    if len(found) == 1 or (found and _place(os.path.abspath(path), projects) in found):
        return next(iter(found))
    if found:
        owners = listing(project.name for project, _ in found)
        raise LedgerError(f"{owners} each have {path}. Give its whole path.")
    if existing:
        folder = existing[0] if os.path.isdir(existing[0]) else os.path.dirname(existing[0])
        scan = command_line("%runs scan", folder)
        raise LedgerError(f"{path} is in no scanned project. Type {scan}")
    sources = {run.source_path for p in projects for run in catalog.store.runs(p)}
    raise unknown_name("file", path, sources)


def _place(path: str, projects: Sequence[Project]) -> tuple[Project, str] | None:
    path = os.path.normpath(path)
    # As typed first: a link inside a project may lead out of it.
    for full in (path, os.path.join(absolute(os.path.dirname(path)), os.path.basename(path))):
        around = [p for p in projects if p.relative(full) is not None]
        if around:
            folder = full if os.path.isdir(full) else os.path.dirname(full)
            project = holder(folder, around) or max(around, key=lambda p: len(p.root))
            return project, project.relative(full) or ""
    return None


def _reason(catalog: Catalog, project: Project, path: str) -> str:
    is_folder = os.path.isdir(os.path.join(project.root, path))
    folder = path if is_folder else path.rpartition("/")[0]
    if reason := reason_not_entered(project.root, folder):
        return f"{reason}, which a scan does not enter; scan it by name to read it"
    ignores, spelt = Ignores(declared_ignores(project.folders)), path + "/" * is_folder
    if ignores.covers(spelt) and (entry := ignores.deciding(spelt)):
        return f"it is ignored, by {entry.glob} at {home.shown(entry.source)}"
    if folder and project.shallow:
        return f"only the files directly in {project.name} were scanned"
    if is_folder:
        return "nothing in this folder looks like results"
    return _claimant(project, walk(project.root, project.shallow, str(catalog.store.path)), path)


def _claimant(project: Project, found: Listing, path: str) -> str:
    for claim in claim_units(project.root, found.folders, set())[0]:
        if path in claim.unit.covers:
            return f"bookkeeping of {claim.adapter.name}, beside {claim.id.partition(':')[2]}"
        if path in claim.unit.files:
            return f"read by {claim.adapter.name}, as a part of {claim.id.partition(':')[2]}"
    return passed_over(path)
