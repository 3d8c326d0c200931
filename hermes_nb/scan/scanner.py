"""Scanning projects, and writing each in a transaction of its own as it finishes."""

from __future__ import annotations

import gc
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hermes_nb import home
from hermes_nb.errors import LedgerError
from hermes_nb.model import replace
from hermes_nb.scan.context import context_digest
from hermes_nb.scan.moves import former_selves, has_left, with_former_names
from hermes_nb.scan.packing import UNSTORABLE, storable
from hermes_nb.scan.pipeline import Pipeline, Update
from hermes_nb.scan.projects import free_name
from hermes_nb.scan.watches import is_unchanged
from hermes_nb.settings import ignored_in
from hermes_nb.store import Store, history, verdicts
from hermes_nb.store.reading import projects_in
from hermes_nb.store.records import Project
from hermes_nb.store.writing import delete_project, mark_stale, save_project, save_summary


@contextmanager
def without_collection() -> Iterator[None]:
    """Records have no cycles, and looking for some among a million of them doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled and not gc.get_freeze_count():
            gc.freeze()  # with `unfreeze`, this ages what was made without visiting it
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def scan_projects(pipeline: Pipeline, projects: Sequence[Project]) -> list[Project]:
    """Bring the projects up to date. An error or interruption keeps those that were finished."""
    known = pipeline.store.projects()
    departed = [project for project in known if has_left(project)]
    scanned: list[Project] = []
    dropped: set[str] = set()
    with without_collection():
        for project in projects:
            if project.root in dropped:
                continue
            update = pipeline.run(project)
            if _is_nothing(update.project):
                update, former = Update(update.project), []
                replaced = [old for old in known if old.root == project.root]
            else:
                others = [old for old in departed if old.root not in {*dropped, project.root}]
                former = former_selves(pipeline.store, update, others)
                if any(home.follow_move(old.root, project.root) for old in former):
                    update = pipeline.run(project)  # under what commands had kept for it
                replaced = [*former, *(old for old in known if _is_absorbed(old, project))]
            if project.name and update.contents and pipeline.before_change:
                pipeline.before_change(pipeline.store, project, update.contents.runs)
            saved = _write(pipeline, project, update, replaced, former)
            dropped.update(old.root for old in replaced)
            scanned.append(saved)
    return [p for p in scanned if p.root not in dropped and not _is_nothing(p)]


def is_current(store: Store, project: Project, family: str | None = None) -> bool:
    """Whether a scan would leave that family, or the whole project, as it is."""
    return project.context == context_digest(project.folders) and is_unchanged(
        project.root, store.watches(project.name, family), str(store.path)
    )


def _is_nothing(project: Project) -> bool:
    """A deleted folder that had no runs, or a workspace whose own files hold no results."""
    if project.workspace == project.root:
        is_ignoring = ignored_in(home.project_folder(project.root))  # it may be taken back
        return not (project.runs or project.skipped or is_ignoring)
    return bool(project.context) and not project.runs and not os.path.lexists(project.root)


def _is_absorbed(old: Project, project: Project) -> bool:
    """Whether it was a project of a workspace that is now read as one project."""
    is_inside = old.workspace == project.root == os.path.dirname(old.root) != old.root
    return is_inside and not project.shallow and os.path.isdir(old.root)


def _write(
    pipeline: Pipeline,
    asked: Project,
    update: Update,
    replaced: Sequence[Project],
    former: Sequence[Project],
) -> Project:
    if not update.is_change and not replaced:
        return update.project
    project = with_former_names(update.project, former)
    try:
        try:
            whole = Update(project, update.contents, update.stale)
            return _commit(pipeline.store, whole, replaced, former)
        except UNSTORABLE:  # a value that came from no reading, such as a script's or a manifest's
            cleaned = Update(storable(project), storable(update.contents), update.stale)
            return _commit(pipeline.store, cleaned, replaced, former)
    except (LedgerError, MemoryError):
        raise
    except Exception as error:  # a fault of ours must not cost a workspace its other projects
        return _commit(pipeline.store, pipeline.failed(asked, error), ())


def _commit(
    store: Store, update: Update, replaced: Sequence[Project], former: Sequence[Project] = ()
) -> Project:
    """What differs from the project's last rows, also in its former place, joins its history."""
    with store.transaction() as connection:
        own = [p.name for p in projects_in(connection) if p.root == update.project.root]
        earlier = own or [old.name for old in former]
        before = history.states(connection, earlier[0]) if earlier and update.contents else None
        start = history.lift(connection, earlier[0]) if earlier and not own else None
        for old in replaced:
            delete_project(connection, old.name)
        project = _save(store, connection, update)
        history.settle(connection, project.name, start)
        history.begin(connection, project.name)
        if update.contents and before is not None:
            after = history.states(connection, project.name)
            changes = history.run_changes(before, after, update.contents.families)
            history.record(connection, project.name, changes)
            had, has = ({run.family for run in runs.values()} for runs in (before, after))
            verdicts.drop(connection, project.name, had - has)
        return project


def _save(store: Store, connection: sqlite3.Connection, update: Update) -> Project:
    project = update.project
    # Another kernel may have added or forgotten the project since this one looked.
    names = {other.root: other.name for other in projects_in(connection)}
    if project.root not in names and (project.name or not update.is_change):
        if update.contents is None:
            return project
        project = replace(project, context="")  # its cache went too, so it is to be read again
    name = names.get(project.root) or free_name(project.root, names.values())
    project = replace(project, name=name)
    if update.contents is not None:
        store.at_hand = save_project(connection, project, update.contents)
    elif update.stale is not None:
        mark_stale(connection, project, update.stale)
    else:
        save_summary(connection, project)
    return project
