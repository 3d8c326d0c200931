"""The tables of projects, problems, families and runs."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from numbers import Integral

import pandas as pd

from hermes_nb import layout, settings
from hermes_nb.errors import LedgerError
from hermes_nb.model import Metric, Run, fold_name
from hermes_nb.queries.catalog import NOTHING_SCANNED, Catalog
from hermes_nb.queries.comparing import kept_runs
from hermes_nb.queries.corpora import catalog_of, row_ranker
from hermes_nb.queries.kept_families import find_kept
from hermes_nb.queries.where import Where, why_none_match
from hermes_nb.scan.declarations import directions_in
from hermes_nb.scan.projects import holder
from hermes_nb.scan.summaries import by_family, summarise_family
from hermes_nb.store import Store
from hermes_nb.store.records import FamilySummary, Project
from hermes_nb.views import frames
from hermes_nb.views.answers import Answer, Scan
from hermes_nb.views.frames import table
from hermes_nb.views.listing import Listing
from hermes_nb.views.provenance import ranked_by
from hermes_nb.views.shown_frame import shown
from hermes_nb.views.typed_columns import typed
from hermes_nb.vocabulary.metric_choice import find_metric

_PROJECT_COLUMNS = ("project", "status", "runs", "families", "skipped", "note")


def projects_frame(
    catalog: Catalog, projects: Sequence[Project], answers: Callable[[], Sequence[Answer]]
) -> pd.DataFrame:
    store, known = catalog.store, catalog.in_view()
    rows = [
        {"project": p.name, **{name: getattr(p, name) for name in _PROJECT_COLUMNS[1:]}}
        for p in projects
    ]
    notes = [f"{path}: {reason}" for _, path, reason in _shared_problems(store, projects)]
    for project in projects:
        if project.shallow and not project.workspace:
            notes.append(
                f"{project.name}: its subfolders were not read; scan the folder for those."
            )
        if outer := holder(project.root, [p for p in known if p.root != project.root]):
            notes.append(f"{project.name} is also part of the project {outer.name}.")
    roots = [project.workspace or project.root for project in projects]
    view = Scan(Listing("Scan", tuple(notes), "No projects.", tuple(roots)), answers)
    return shown({name: typed([row[name] for row in rows]) for name in _PROJECT_COLUMNS}, view)


def forgotten_frame(project: Project) -> pd.DataFrame:
    note = "Its files were not touched, and a scan brings it back."
    row = {"project": project.name, "runs": project.runs}
    return table([row], list(row), title="Forgotten", notes=[note])


def problems_frame(catalog: Catalog) -> pd.DataFrame:
    catalog.refresh(catalog.projects())
    projects = catalog.projects()
    rows = [
        (project.name, os.path.normpath(os.path.join(project.root, remark.path)), remark.reason)
        for project in projects
        for remark in catalog.store.remarks(project.name, only_problems=True)
        if not os.path.isabs(remark.path)
    ]
    rows += _shared_problems(catalog.store, projects)
    columns = ("project", "path", "reason")
    return table(
        [dict(zip(columns, row, strict=True)) for row in rows],
        columns,
        title="Problems",
        notes=[
            f"{project.name}: {remark.reason}"
            for project in projects
            for remark in catalog.store.remarks(project.name)
            if not remark.path and not remark.is_problem
        ],
        empty="Every file that looked like results was read." if projects else NOTHING_SCANNED,
        roots=[project.root for project in projects],
    )


def _shared_problems(store: Store, projects: Sequence[Project]) -> list[tuple[str, str, str]]:
    """Declarations of a workspace or the user that match nothing in any project they reach."""
    known = store.projects()
    shared = {
        project.name: {
            r.path: r.reason
            for r in store.remarks(project.name, only_problems=True)
            if os.path.isabs(r.path)
        }
        for project in known
    }
    found: dict[str, tuple[str, str, str]] = {}
    for project in projects:
        for path, reason in shared.get(project.name, {}).items():
            folder = os.path.dirname(path)
            reached = [p for p in known if folder != project.workspace or folder in p.folders]
            if all(path in shared[other.name] for other in reached):
                found.setdefault(path, (project.name, path, reason))
    return list(found.values())


def _family_metrics(store: Store, project: Project) -> list[tuple[FamilySummary, str | None]]:
    """Each family, with the metric that it is ranked by when none is named."""
    declared = {fold_name(k): v for k, v in settings.declared_families(project.folders).items()}
    found = []
    for _, summary in store.families([project.name]):
        entry = declared.get(fold_name(summary.name))
        try:
            chosen = entry and entry.metric and find_metric(entry.metric, summary.metrics)
        except LedgerError:
            chosen = None  # the comparison will say so, with the nearest names
        found.append((summary, chosen or summary.default_metric))
    return found


def runs_frame(
    catalog: Catalog,
    project: str | None,
    family: str | None,
    where: Where,
    limit: int | None,
) -> pd.DataFrame:
    if limit is not None and (not isinstance(limit, Integral) or limit < 0):
        raise LedgerError(f"limit is a number of runs, such as 20, not {limit!r}.")
    runs, why_none = _chosen(catalog, project, family, where)
    if runs and limit == 0:
        why_none = "The limit is 0, so no run is shown."
    runs = runs[:limit]
    owners = _owners(catalog, runs)
    headlines = _headlines(catalog.store, owners, runs)
    names = list(map(catalog_of(catalog.store).name, runs))
    frame = frames.runs_frame(runs, headlines, names, _folders(owners), why_none)
    return ranked_by(frame, row_ranker(catalog.store, runs))


def metrics_frame(
    catalog: Catalog, project: str | None, family: str | None, where: Where
) -> pd.DataFrame:
    runs, why_none = _chosen(catalog, project, family, where)
    frame = frames.metrics_frame(runs, _folders(_owners(catalog, runs)), why_none)
    return ranked_by(frame, row_ranker(catalog.store, runs))


def _chosen(
    catalog: Catalog, project: str | None, family: str | None, where: Where
) -> tuple[list[Run], str | None]:
    """The runs asked for, and the reason if `where` left none."""
    family = None if family is None else str(family)
    kept = family and find_kept(catalog, family, project)
    runs = kept_runs(catalog, kept) if kept else catalog.runs(project, family)
    if not (where and runs):
        return runs, None
    matching = layout.select(runs, where)
    return matching, None if matching else why_none_match(runs, where)


def _owners(catalog: Catalog, runs: Sequence[Run]) -> list[Project]:
    names = {run.project for run in runs}
    return [project for project in catalog.store.projects() if project.name in names]


def _folders(projects: Sequence[Project]) -> list[str]:
    return [folder for project in projects for folder in project.folders]


def _headlines(store: Store, owners: Sequence[Project], runs: Sequence[Run]) -> list[Metric | None]:
    """Each run's value of its family's default metric. Several conditions have no one value."""
    names = {
        (project.name, fold_name(summary.name)): metric
        for project in owners
        for summary, metric in _family_metrics(store, project)
    }
    for project in owners:
        own = by_family(run for run in runs if run.project == project.name)
        for key in (key for key in own if (project.name, key) not in names):  # kept or gathered
            entry = settings.declared_family(project.folders, key)
            summary = summarise_family(own[key], directions_in(project.folders))
            names[project.name, key] = (entry and entry.metric) or summary.default_metric
    found: list[Metric | None] = []
    for run in runs:
        name = names.get((run.project, fold_name(run.family or "")))
        named = [metric for metric in run.metrics if metric.name == name]
        found.append(named[0] if len(named) == 1 else None)
    return found
