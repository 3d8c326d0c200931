"""Scanning projects and writing them all in one transaction."""

from __future__ import annotations

import gc
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from hermes_nb.model import Run, replace
from hermes_nb.scan.context import context_digest
from hermes_nb.scan.pipeline import Pipeline, Update
from hermes_nb.scan.projects import free_name
from hermes_nb.scan.watches import is_unchanged
from hermes_nb.store import Store
from hermes_nb.store.reading import projects_in
from hermes_nb.store.records import Project
from hermes_nb.store.writing import delete_project, mark_stale, save_project


@contextmanager
def without_collection() -> Iterator[None]:
    """Records have no cycles, and looking for some among a million of them doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def scan_projects(pipeline: Pipeline, projects: Sequence[Project]) -> list[Project]:
    """Bring the projects up to date. An error or interruption leaves the ledger as it was."""
    store = pipeline.store
    with without_collection():
        updates = [u for u in map(pipeline.run, projects) if not _is_nothing(u.project)]
        known = store.projects()
        replaced = _replaced(store, projects, updates, known)
        updates = [update for update in updates if update.project.name not in replaced]
        if not replaced and not any(update.is_change for update in updates):
            return [update.project for update in updates]
        with store.transaction() as connection:
            for name in replaced:
                delete_project(connection, name)
            return [_save(connection, update) for update in updates]


def is_current(store: Store, project: Project, family: str | None = None) -> bool:
    """Whether a scan would leave that family, or the whole project, as it is."""
    return project.context == context_digest(project.folders) and is_unchanged(
        project.root, store.watches(project.name, family), str(store.path)
    )


def _is_nothing(project: Project) -> bool:
    """A deleted folder that had no runs, or a workspace whose own files hold no results."""
    if project.workspace == project.root:
        return not project.runs and not project.skipped
    return bool(project.context) and not project.runs and not os.path.lexists(project.root)


def _save(connection: sqlite3.Connection, update: Update) -> Project:
    project = update.project
    if not update.is_change:
        return project
    # Another kernel may have added or forgotten the project since this one looked.
    names = {other.root: other.name for other in projects_in(connection)}
    if project.name and project.root not in names:
        if update.contents is None:
            return project
        project = replace(project, context="")  # its cache went too, so it is to be read again
    name = names.get(project.root) or free_name(project.root, names.values())
    project = replace(project, name=name)
    if update.contents is not None:
        save_project(connection, project, update.contents)
    elif update.stale is not None:
        mark_stale(connection, project, update.stale)
    return project


def _replaced(
    store: Store, asked: Sequence[Project], updates: Sequence[Update], known: Sequence[Project]
) -> list[str]:
    """The projects whose folder this scan reads another way, or has found in a new place."""
    kept = {update.project.root for update in updates}
    whole = {project.root for project in asked if not project.shallow}
    emptied = {project.root for project in asked} - kept
    new = [u.contents.runs for u in updates if u.contents and not u.project.name]
    return [
        old.name
        for old in known
        if old.root in emptied
        or (old.workspace in whole and old.root not in kept and _is_inside(old, old.workspace))
        or (new and not os.path.lexists(old.root) and _has_moved(store.runs(old), new))
    ]


def _is_inside(project: Project, folder: str) -> bool:
    return os.path.dirname(project.root) == folder and os.path.isdir(project.root)


def _has_moved(old: Sequence[Run], new_projects: Sequence[Sequence[Run]]) -> bool:
    """Whether one of the new projects holds most of a vanished one's results, if it had any."""
    before = _results(old)
    return not before or any(2 * len(before & _results(n)) > len(before) for n in new_projects)


def _results(runs: Sequence[Run]) -> set[bytes]:
    return {
        msgspec.msgpack.encode((run.source_path, [m.value for m in run.metrics] or run.config))
        for run in runs
    }
