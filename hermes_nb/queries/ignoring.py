"""Ignoring files for one project, taking that back, and the table of what is ignored."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache

import pandas as pd

from hermes_nb import home, settings
from hermes_nb.errors import LedgerError, listing
from hermes_nb.queries.catalog import NOTHING_SCANNED, Catalog
from hermes_nb.quoting import command_line, option
from hermes_nb.scan.ignoring import Ignores, paths_in
from hermes_nb.scan.packing import printable
from hermes_nb.scan.projects import absolute, holder
from hermes_nb.scan.walk import walk
from hermes_nb.settings import IgnoredGlob
from hermes_nb.store.records import Project
from hermes_nb.views.frames import table

_COLUMNS = ("project", "glob", "files", "example", "source")
_FROM_HERE = re.compile(r"(?:~|\.\.?)(?:[/\\]|$)")


def ignore(catalog: Catalog, globs: Sequence[str], project: str | None, undo: bool) -> pd.DataFrame:
    """Keep or drop the globs, all or none, and bring their projects up to date."""
    if not (projects := catalog.projects(project)):
        raise LedgerError(NOTHING_SCANNED)
    if undo and not globs:
        raise LedgerError("Name the glob to take back. %runs ignore lists them.")
    files = _Files(catalog)
    chosen: dict[Project, list[str]] = {}
    for typed in globs:
        owner, glob = _kept_glob(projects, typed) if undo else files.matching_glob(projects, typed)
        chosen.setdefault(owner, []).append(glob)
    notes = []
    for owner, changed in chosen.items():
        others = [glob for glob in _kept(owner) if glob not in changed]
        catalog.refresh([owner])
        before = catalog.project(owner.name)
        settings.keep_ignored(owner.root, others if undo else [*others, *dict.fromkeys(changed)])
        catalog.refresh([before])
        notes += _effect(catalog, before)
        notes += [] if undo else _advice(owner, changed)
    shown = list(chosen) or projects
    return table(
        [row for each in shown for row in files.rows(each)],
        _COLUMNS,
        title="Ignored",
        notes=notes,
        roots=[folder for each in shown for folder in each.folders],
        empty="Nothing is ignored. %runs ignore GLOB passes over files that are no results.",
    )


class _Files:
    """The files of projects, ignored or not. Each project is walked once."""

    def __init__(self, catalog: Catalog) -> None:
        ledger = str(catalog.store.path)
        self._of = cache(lambda project: paths_in(walk(project.root, project.shallow, ledger)))

    def matching_glob(self, projects: Sequence[Project], typed: str) -> tuple[Project, str]:
        found = {}
        for project in projects:
            matching = (g for g in _readings(project, typed) if self._matches(project, g))
            if glob := next(matching, None):
                found[project] = glob
        if not found:
            raise LedgerError(
                f"{typed!r} matches no file in {listing(p.name for p in projects)}. A glob starts "
                "at the project's folder, as in .gitignore: debug/ or 'logs/**/*.txt'."
            )
        return _only(found, typed)

    def _matches(self, project: Project, glob: str) -> bool:
        return any(map(Ignores([IgnoredGlob(glob, "")]).deciding, self._of(project)))

    def rows(self, project: Project) -> Iterator[dict[str, object]]:
        ignores = Ignores(settings.declared_ignores(project.folders))
        decided: dict[IgnoredGlob | None, list[str]] = {}
        for path in self._of(project) if ignores.globs else ():
            decided.setdefault(ignores.deciding(path), []).append(path)
        for entry in ignores.globs:
            paths = decided.get(entry, [])
            example = printable(paths[0]) if paths else ""
            values = project.name, entry.glob, len(paths), example, home.shown(entry.source)
            yield dict(zip(_COLUMNS, values, strict=True))


def _readings(project: Project, typed: str) -> Iterator[str]:
    """What was typed, as globs from the project's folder. The likeliest comes first."""
    is_path = os.path.isabs(typed) or _FROM_HERE.match(typed)
    places = [] if is_path else [typed.replace(os.sep, "/")]
    for base in (os.getcwd(), *project.folders[1:]) if typed.strip() else ():
        full = os.path.normpath(os.path.join(base, os.path.expanduser(typed)))
        # As typed first: a link inside a project may lead out of it.
        for path in (full, os.path.join(absolute(os.path.dirname(full)), os.path.basename(full))):
            if inside := project.relative(path):
                places.append(inside if "/" in inside else f"/{inside}")
    if typed.startswith("/"):  # or from the project's folder
        places.append(typed)
    for place in dict.fromkeys(places):
        is_there = os.path.lexists(os.path.join(project.root, place.lstrip("/")))
        glob = re.sub(r"[][*?\\]|^[!#]| $", r"\\\g<0>", place) if is_there else place
        if settings.is_glob(glob):
            yield glob


def _kept(project: Project) -> list[str]:
    return settings.ignored_in(home.project_folder(project.root))


def _kept_glob(projects: Sequence[Project], typed: str) -> tuple[Project, str]:
    found, sources = {}, []
    for project in projects:
        readings = [typed, *_readings(project, typed)]
        if glob := next((g for g in readings if g in _kept(project)), None):
            found[project] = glob
        sources += [e.source for e in settings.declared_ignores(project.folders) if e.glob == typed]
    if found:
        return _only(found, typed)
    if sources:
        raise LedgerError(f"{typed!r} is declared at {home.shown(sources[0])}. Remove it there.")
    raise LedgerError(f"{typed!r} is not among the ignored globs. %runs ignore lists them.")


def _only(found: dict[Project, str], typed: str) -> tuple[Project, str]:
    """The one project that is meant: of several, the one that holds the current folder."""
    project = holder(absolute("."), list(found)) or next(iter(found))
    if len(found) > 1 and project.relative(absolute(".")) is None:
        names = listing(each.name for each in found)
        raise LedgerError(f"{typed!r} fits {names}. Add {option('--project', project.name)}")
    return project, found[project]


def _effect(catalog: Catalog, before: Project) -> list[str]:
    after = next((p.runs for p in catalog.store.projects() if p.root == before.root), 0)
    return [f"Runs in {before.name}: {before.runs:,} before, {after:,} now."]


def _advice(project: Project, globs: Sequence[str]) -> list[str]:
    path = home.shown(home.project_folder(project.root) / settings.FAMILIES)
    undo = command_line("%runs ignore --undo", *globs, project=project.name)
    return [
        f"To take it back: {undo}",
        f"Saved in {path}. For colleagues, commit this as the first lines of the project's "
        f"{settings.FAMILIES}:",
        settings.ignore_lines([*settings.ignored_in(project.root), *_kept(project)]),
    ]
