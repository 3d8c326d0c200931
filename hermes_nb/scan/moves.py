"""Knowing a project again after its folder has moved."""

from __future__ import annotations

import os
from collections.abc import Sequence

from hermes_nb.model import Run, replace
from hermes_nb.scan.pipeline import Update
from hermes_nb.scan.projects import folder_id
from hermes_nb.store import Store
from hermes_nb.store.records import Project


def has_left(project: Project) -> bool:
    """Whether its path leads to no folder now, to another one, or through a link."""
    root = project.root
    return folder_id(root) != project.folder_id or os.path.realpath(root) != root


def former_selves(store: Store, update: Update, departed: Sequence[Project]) -> list[Project]:
    """Those of the departed projects that the scanned one is, in a new place."""
    project = update.project
    if not departed or update.stale or not os.path.isdir(project.root):
        return []
    certain = [old for old in departed if os.path.realpath(old.root) == project.root]
    candidates = [
        old
        for old in departed
        if old not in certain
        and (not os.path.lexists(old.root) or old.folder_id == project.folder_id)
    ]
    if not candidates:
        return certain
    now = _results(update.contents.runs if update.contents else store.runs(project))
    moved = [old for old in candidates if _has_moved(old, _results(store.runs(old)), project, now)]
    # Several projects may hold the same results, and each has a new place of its own.
    moved.sort(key=lambda old: (old.folder_id != project.folder_id, not _is_namesake(old, project)))
    return [*certain, *moved[:1]]


def _has_moved(old: Project, before: set[str], project: Project, now: set[str]) -> bool:
    # A disk gives a deleted folder's inode to the next new one, so that alone proves nothing.
    is_same_folder = old.folder_id == project.folder_id
    if not before:
        return is_same_folder or _is_namesake(old, project)
    shared = len(before & now)
    if is_same_folder and shared:
        return True
    # Two projects that were known side by side are one only if they are copies in name too.
    return 2 * shared > len(before) and (not project.name or _is_namesake(old, project))


def _is_namesake(old: Project, project: Project) -> bool:
    return os.path.basename(old.root) == os.path.basename(project.root)


def _results(runs: Sequence[Run]) -> set[str]:
    return {repr((run.source_path, [m.value for m in run.metrics] or run.config)) for run in runs}


def with_former_names(project: Project, former: Sequence[Project]) -> Project:
    """It goes on answering to the names by which notes and programs knew it."""
    names = {name for old in former for name in (old.name, *old.aliases)}
    names = names.union(project.aliases) - {os.path.basename(project.root)}
    return replace(project, former_names="/".join(sorted(names)))
