"""From the names that a user types to projects, families and runs that are up to date."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from pathlib import Path

from hermes_nb import layout
from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.masking import real_path
from hermes_nb.model import Pins, Run, fold_name, replace
from hermes_nb.quoting import option
from hermes_nb.scan.pipeline import Pipeline
from hermes_nb.scan.projects import absolute, holder, names_of
from hermes_nb.scan.scanner import is_current, scan_projects
from hermes_nb.store import Store
from hermes_nb.store.database import LedgerUnusable
from hermes_nb.store.records import FamilySummary, Project
from hermes_nb.store.run_rows import UNCACHED
from hermes_nb.views.progress import progress_bar

NOTHING_SCANNED = "Nothing has been scanned yet. Type %runs scan DIR"
_NAMES_OF_A_FAMILY: dict[str, Callable[[FamilySummary], Sequence[str]]] = {
    "family": lambda summary: [summary.name],
    "metric": attrgetter("metrics"),
    "arm": attrgetter("arms"),
    "condition": attrgetter("conditions"),
    "setting": attrgetter("settings"),
}


class UnknownFamily(LedgerError):
    """No project in view has a family of that name."""


@dataclass
class Catalog:
    """Serves one question, so that each thing is checked against the disk once."""

    store: Store
    roots: Collection[str] | None = None  # the projects in view; None for all
    is_live: bool = True  # False to answer from the ledger as it is, without a look at the disk
    _unwritten: dict[str, str] = field(default_factory=dict)

    def in_view(self) -> list[Project]:
        return [p for p in self.store.projects() if self.roots is None or p.root in self.roots]

    def projects(self, name: str | None = None) -> list[Project]:
        """The one named, or all."""
        return _outermost(self.in_view()) if name is None else [self.project(name)]

    def project(self, name: str) -> Project:
        """By its name, its folder's name or its path."""
        name = os.fspath(name)
        for projects in (self.in_view(), self.store.projects()):
            for matches in (
                [p for p in projects if p.name == name],
                [p for p in projects if fold_name(p.name) == fold_name(name)],
                [p for p in projects if fold_name(os.path.basename(p.root)) == fold_name(name)],
                [p for p in projects if p.root == absolute(name)],
                [p for p in projects if name in (*p.aliases, *names_of(p.root))],
            ):
                if len(matches) > 1:
                    names = listing(project.name for project in matches)
                    raise LedgerError(f"The project {name!r} could be {names}. Name one in full.")
                if matches:
                    return matches[0]
        advice = "" if projects else NOTHING_SCANNED
        raise unknown_name("project", name, (project.name for project in projects), advice)

    def refresh(self, projects: Sequence[Project], family: str | None = None) -> bool:
        """Read what changed on disk, and say whether anything had."""
        behind = [p for p in projects if self.is_live and not is_current(self.store, p, family)]
        if behind:
            self._read_again(behind)
        return bool(behind)

    def is_behind(self, project: Project) -> bool:
        """Whether its files have changed, and the ledger could not be written."""
        return project.name in self._unwritten

    def _read_again(self, projects: Sequence[Project]) -> None:
        from hermes_nb.queries.standings import rank_before_change  # it needs this module

        try:
            with progress_bar() as progress:
                pipeline = Pipeline(
                    self.store, 1, progress, is_refresh=True, before_change=rank_before_change
                )
                scan_projects(pipeline, projects)
        except LedgerUnusable as error:
            for project in projects:
                self._unwritten[project.name] = f"its files may have changed. {error}"

    def holders(self, family: str, project: str | None = None) -> list[Project]:
        """The projects that have a family, brought up to date."""
        found = self._holders(family, project)
        if self.refresh(found, family):
            found = self._holders(family, project)
        if not found:
            self.refresh(self.projects(project))
            found = self._holders(family, project)
        if not found:
            raise self._unknown_family(family, project)
        return found

    def _holders(self, family: str, project: str | None) -> list[Project]:
        projects = self.in_view() if project is None else [self.project(project)]
        names = {name for name, _ in self.store.families((p.name for p in projects), family)}
        return _outermost(project for project in projects if project.name in names)

    def _unknown_family(self, family: str, project: str | None) -> LedgerError:
        everywhere = [p.name for p in self.store.projects()]
        if elsewhere := [name for name, _ in self.store.families(everywhere, family)]:
            return UnknownFamily(
                f"No family {family!r} in {project or 'what this kernel has scanned'}, but "
                f"{listing(elsewhere)} has one. Add {option('--project', elsewhere[0])}"
            )
        advice = "%runs families lists them." if everywhere else NOTHING_SCANNED
        return UnknownFamily(unknown_name("family", family, self.names("family", project), advice))

    def _gathered(self, wanted: str, project: str | None) -> list[Run]:
        """The runs in a folder, file or glob, or with a prefix, as a family in each project."""
        by_project: dict[str, list[Run]] = {}
        for run in layout.gather(_once_each(self._load(self.projects(project))), wanted):
            by_project.setdefault(run.project, []).append(replace(run, family=wanted, pins=None))
        return [
            run
            for runs in by_project.values()
            for run in layout.regroup(layout.for_ranking(runs), Pins())
        ]

    def family(
        self, family: str, project: str | None = None, gathers: bool = True
    ) -> tuple[Project, list[Run]]:
        """One family of one project, or the runs that `family` otherwise names."""
        try:
            found = self.holders(family, project)
        except UnknownFamily:
            if not gathers or not (runs := self._gathered(family, project)):
                raise
            if len(names := list(dict.fromkeys(run.project for run in runs))) > 1:
                raise LedgerError(
                    f"{listing(names)} each have runs that fit {family!r}. "
                    f"Add {option('--project', names[0])}"
                ) from None
            return self.project(names[0]), runs
        if len(found) > 1:
            owners = {run.project for run in _once_each(self._load(found, family))}
            found = [each for each in found if each.name in owners]
        if len(found) > 1:
            raise LedgerError(
                f"{len(found)} projects have a family {family!r}: "
                f"{listing(p.name for p in found)}. Add {option('--project', found[0].name)}"
            )
        return found[0], self._load(found, family)

    def runs(self, project: str | None = None, family: str | None = None) -> list[Run]:
        if family is not None:
            try:
                return _once_each(self._load(self.holders(family, project), family))
            except UnknownFamily:
                if runs := self._gathered(family, project):
                    return runs
                raise
        self.refresh(self.projects(project))
        return _once_each(self._load(self.projects(project)))

    def runs_and_departed(self, project: str) -> list[Run]:
        """A project's runs, and those that it has just lost because their files are gone."""
        before = self._load(self.projects(project))
        runs = self.runs(project)
        names = {run.name for run in runs}
        return runs + [
            r
            for r in before
            if r.name not in names and not os.path.exists(real_path(r.root, r.path_of()))
        ]

    def _load(
        self, projects: Iterable[Project], family: str | None = None, name: str | None = None
    ) -> list[Run]:
        found: list[Run] = []
        for project in projects:
            runs = self.store.runs(project, family, name)
            may_read = self.is_live and project.name not in self._unwritten
            if may_read and any(run.stale is UNCACHED for run in runs):
                self._read_again([project])
                runs = self.store.runs(project, family, name)
            reason = self._unwritten.get(project.name)
            found += [replace(run, stale=reason) for run in runs] if reason else runs
        return found

    def run(self, project: str | None, name: str) -> Run:
        """By its name, or by the end of its name or its file's path when only one run fits."""
        projects = self.projects(project)
        self.refresh(projects)
        found = self._load(projects, name=name) or _named_loosely(self._load(projects), name)
        if len(found) == 1:
            return found[0]
        if not found:
            advice = "%runs list shows them." if projects else NOTHING_SCANNED
            raise unknown_name("run", name, self.names("run", project), advice)
        if len(owners := sorted({run.project for run in found})) > 1:
            raise LedgerError(f"{listing(owners)} each have a run {name!r}. Add --project.")
        raise LedgerError(f"{name!r} could be {listing(r.name for r in found)}. Name one in full.")

    def names(self, kind: str, project: str | None = None, family: str | None = None) -> list[str]:
        """What the ledger holds now. The disk is not consulted."""
        if kind == "project":
            return [each.name for each in self.in_view()]
        owners = [each.name for each in self.projects(project)]
        if kind == "run":
            return sorted({name for p in owners for name in self.store.run_names(p, family)})
        if kind not in _NAMES_OF_A_FAMILY:
            raise unknown_name("kind", kind, ["project", "run", "corpus", *_NAMES_OF_A_FAMILY])
        summaries = self.store.families(owners, family)
        return sorted({name for _, each in summaries for name in names_in(each, kind)})


def names_in(summary: FamilySummary, kind: str) -> Sequence[str]:
    return _NAMES_OF_A_FAMILY[kind](summary)


def _outermost(projects: Iterable[Project]) -> list[Project]:
    """Without those that another one's walk covers, which would only repeat its runs."""
    by_root = {project.root: project for project in projects}

    def is_covered(root: str) -> bool:
        above = [by_root[folder] for folder in map(str, Path(root).parents) if folder in by_root]
        return holder(root, above) is not None

    return [project for root, project in by_root.items() if not is_covered(root)]


def _once_each(runs: list[Run]) -> list[Run]:
    """A file that several projects reach through links gives its runs in one: its own if any."""
    if len({run.project for run in runs}) < 2:
        return runs

    @cache
    def resolved(path: str) -> str:
        folder, name = os.path.split(path)
        if os.path.islink(path) or not name:
            return os.path.realpath(path)
        return os.path.join(resolved(folder), name)

    # Projects may share a config, and that makes none of their runs one.
    paths = [run.path_of() for run in runs]
    files = [resolved(path) if run.metrics else path for run, path in zip(runs, paths, strict=True)]
    owners: dict[str, str] = {}
    for run, path, file in zip(runs, paths, files, strict=True):
        if file == path or file not in owners:
            owners[file] = run.project
    return [run for run, file in zip(runs, files, strict=True) if owners[file] == run.project]


def _named_loosely(runs: Sequence[Run], name: str) -> list[Run]:
    tail, path = f"/{fold_name(name)}", absolute(name)
    return [run for run in runs if f"/{fold_name(run.name)}".endswith(tail)] or [
        run
        for run in runs
        if name in (f"{run.project}/{run.name}", run.source_path) or run.path_of() == path
    ]
