"""`--keep`: a comparison's flags, saved as a family of its project."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from hermes_nb import home, layout, settings
from hermes_nb.compare.report import Comparison
from hermes_nb.errors import LedgerError, listing
from hermes_nb.model import fold_name
from hermes_nb.queries.catalog import Catalog
from hermes_nb.queries.comparing import Question, as_names, choosing, ranking_by
from hermes_nb.queries.kept_families import find_kept
from hermes_nb.quoting import command_line, printable
from hermes_nb.scan.projects import absolute
from hermes_nb.store.records import Project


def keep(catalog: Catalog, question: Question, comparison: Comparison, name: str) -> Comparison:
    """Save the question that gave this comparison. The comparison then says where."""
    if not isinstance(name, str) or not name.strip() or printable(name) != name:
        raise LedgerError(f"keep takes a name for the family, such as 'main', not {name!r}.")
    owners = sorted({run.project for run in comparison.runs})
    if len(owners) > 1:
        raise LedgerError(f"A kept family is of one project, and this has {listing(owners)}.")
    project, name = catalog.project(owners[0]), name.strip()
    question = _in_full(catalog, project, question, name)
    metrics, asked = as_names(question.metric), comparison.request
    metric = metrics if len(metrics) > 1 else question.first_metric
    question = replace(question, metric=metric, baseline=asked.baseline)
    if asked.normalize:
        question = replace(question, normalize=asked.normalize)
    entry = _entry(catalog, project, question, name)
    if "direction" in entry:
        entry.setdefault("metric", comparison.metric)
    if "roles" in entry:
        entry["roles"] = layout.pins_from(entry["roles"]).roles
    path = settings.keep_family(project.folders, name, entry)
    again = command_line("%runs compare", name)
    note = (
        f"Saved in {home.shown(path)}, so {again} gives this, with any new runs. "
        f"For colleagues, commit these lines to the project's {settings.FAMILIES}:"
    )
    return replace(comparison, kept=(note, settings.family_lines(name, entry)))


def _in_full(catalog: Catalog, project: Project, question: Question, name: str) -> Question:
    """The question with the flags of the entry that it builds on, or that it will replace."""
    first, *others = names = as_names(question.family)
    if others:
        if fold_name(name) in map(fold_name, names):
            raise LedgerError(f"{name!r} is one of the families compared. Keep another name.")
        return question
    entry = settings.declared_family(project.folders, first)
    if kept := find_kept(catalog, first, project.name):
        question = replace(choosing(question, kept), metric=question.metric)
    if entry is None or not (kept or fold_name(first) == fold_name(name)):
        return question
    if not entry.runs and fold_name(first) == fold_name(name):
        question = question.with_pins_of(entry)
    return ranking_by(question, entry)


def _entry(catalog: Catalog, project: Project, question: Question, name: str) -> dict[str, Any]:
    runs = [_from_project(catalog, project, each) for each in as_names(question.family)]
    is_stored = bool(catalog.store.families([project.name], name))
    is_same = list(map(fold_name, runs)) == [fold_name(name)]
    if is_stored and not is_same:
        raise LedgerError(f"{project.name} already has a family {name!r}. Keep another name.")
    declared = settings.declared_family(project.folders, name)
    # Without `runs`, a pattern would gather from the whole project.
    is_plain = is_stored and question.pattern == (declared and declared.pattern)
    entry: dict[str, Any] = {} if is_plain else {"runs": runs}
    defaults = settings.FamilyDeclaration()
    for key in (field.name for field in fields(question) if hasattr(defaults, field.name)):
        value = getattr(question, key)
        is_list = isinstance(getattr(defaults, key), tuple)
        if is_list and as_names(value):
            entry[key] = list(as_names(value))
        elif not is_list and value not in (None, {}):
            entry[key] = _plain(value)
    return entry


def _plain(value: Any) -> object:
    """As TOML can hold it. `where` takes the word none for None."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_plain, value))
    value = value.item() if hasattr(value, "item") else value
    return "none" if value is None else value if isinstance(value, int | float) else str(value)


def _from_project(catalog: Catalog, project: Project, name: str) -> str:
    """A path as the project spells it, so that it means the same from any folder or machine."""
    path = absolute(name)
    inside = project.relative(path)
    is_family = catalog.store.families([project.name], name) or find_kept(
        catalog, name, project.name
    )
    if inside is None or is_family:
        return name
    spelled = f"{inside.rstrip('/') or '.'}/" if os.path.isdir(path) else inside
    runs = catalog.runs(project.name)
    return spelled if layout.gather(runs, spelled) == layout.gather(runs, name) else name
