"""Which copy of a project a note's claims are about: the one that holds the note."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from hermes_nb.claims import Ambiguous, targets_in
from hermes_nb.errors import LedgerError, listing
from hermes_nb.masking import real_path
from hermes_nb.model import fold_name
from hermes_nb.queries.catalog import NOTHING_SCANNED, Catalog
from hermes_nb.scan.pipeline import Pipeline
from hermes_nb.scan.projects import folder_id, holder, is_project, names_of
from hermes_nb.scan.scanner import scan_projects
from hermes_nb.store.records import Project


def project_for_note(catalog: Catalog, note: str | os.PathLike[str], name: str) -> Project:
    """The project that a claim in the note means by a name. An unscanned copy is scanned now."""
    path = Path(os.path.abspath(os.path.expanduser(note)))
    known = catalog.store.projects()
    named = [project for project in known if _answers_to(project, name)]
    if not named or "@" in name:  # `name@parent` is one copy by its own choice
        return catalog.project(name)
    by_root = {project.root: project for project in known}
    for place in dict.fromkeys([path.resolve(), path]):
        for folder in place.parents:
            root = os.path.realpath(folder)
            if root in by_root and by_root[root] in named:
                return by_root[root]
            if _is_copy(catalog, root, place.relative_to(folder), name, named):
                new = [Project("", root)]
                return by_root.get(root) or scan_projects(Pipeline(catalog.store), new)[0]
    return _nearest(catalog, path.resolve(), name, named)


def projects_for_tables(catalog: Catalog, note: str | os.PathLike[str]) -> list[Project]:
    """What a note's tables are about: its own project, scanned now if need be, else all in view."""
    known = catalog.store.projects()
    by_root = {project.root: project for project in known}
    path = Path(os.path.abspath(os.path.expanduser(note)))
    for folder in dict.fromkeys(map(os.path.realpath, (*path.parents, *path.resolve().parents))):
        if inside := [project for project in known if project.workspace == folder]:
            return inside
        if folder in by_root:
            return [by_root[folder]]
        if holder(folder, known):
            continue
        if is_project(folder) or any(_shares_a_result(catalog, each, folder) for each in known):
            if not Pipeline(catalog.store).run(Project("", folder)).has_own_runs:
                break  # a paper in a repository of its own
            return scan_projects(Pipeline(catalog.store), [Project("", folder)])
    if not (projects := catalog.in_view()):
        raise LedgerError(f"{note} is in no project with results. {NOTHING_SCANNED}")
    return list(projects)


def _answers_to(project: Project, name: str) -> bool:
    names = (project.name, os.path.basename(project.root), *project.aliases)
    return fold_name(name) in map(fold_name, names)


def _is_copy(catalog: Catalog, root: str, note: Path, name: str, named: Sequence[Project]) -> bool:
    """Whether a folder above the note is a checkout of one of the named projects."""
    is_namesake = fold_name(os.path.basename(root)) == fold_name(name)
    if is_namesake and is_project(root):
        return True
    if any(project.relative(root) is not None for project in named):
        return False  # a package in the project, say
    if is_namesake:
        holds_original = any(Path(project.root).is_relative_to(root) for project in named)
        return not holds_original and Pipeline(catalog.store).run(Project("", root)).has_own_runs
    return any(
        _had_the_note(project, root, note) and _shares_a_result(catalog, project, root)
        for project in named
    )


def _had_the_note(project: Project, root: str, note: Path) -> bool:
    """Whether the project has moved here, or has a note in that place on some of the same runs."""
    if not os.path.isdir(project.root):
        return folder_id(root) == project.folder_id
    twin = Path(project.root, note)
    return twin.is_file() and not targets_in(twin).isdisjoint(targets_in(Path(root, note)))


def _shares_a_result(catalog: Catalog, project: Project, root: str) -> bool:
    paths = {run.source_path for run in catalog.store.runs(project) if not run.is_reported}
    return any(os.path.exists(os.path.join(root, real_path(root, path))) for path in paths)


def _nearest(catalog: Catalog, note: Path, name: str, named: Sequence[Project]) -> Project:
    """For a note that lies in none of them."""

    def closeness(project: Project) -> tuple[bool, int, bool]:
        shared = sum(map(note.is_relative_to, Path(project.root).parents))
        return os.path.isdir(project.root), shared, project.root in (catalog.roots or ())

    nearest = [p for p in named if closeness(p) == max(map(closeness, named))]
    if len(nearest) > 1:
        raise Ambiguous(
            f"{len(nearest)} folders are called {name}, and none holds this note. Move it into "
            f"one, or name one: {listing(_told_apart(nearest))}."
        )
    return nearest[0]


def _told_apart(projects: Sequence[Project]) -> Sequence[str]:
    spellings = zip(*(names_of(project.root)[1:] for project in projects), strict=False)
    distinct = (names for names in spellings if len(set(names)) == len(names))
    return next(distinct, [project.name for project in projects])
