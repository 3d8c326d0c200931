"""Kept families: entries of `families.toml` that choose runs. They are made anew for each question.

A run is stored in one family, and may be in any number of kept ones.
"""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from hermes_nb import settings
from hermes_nb.errors import LedgerError, listing
from hermes_nb.model import fold_name
from hermes_nb.queries.catalog import Catalog, UnknownFamily
from hermes_nb.quoting import option
from hermes_nb.store.records import Project


class Kept(NamedTuple):
    project: Project
    name: str
    entry: settings.FamilyDeclaration

    @property
    def runs(self) -> tuple[str, ...]:
        return self.entry.runs or (self.name,)


def kept_in(catalog: Catalog, project: Project, only: str | None = None) -> list[Kept]:
    """Without the entries that several projects share, and that name no run of this one."""
    entries = settings.declared_families(project.folders).items()
    found = [
        Kept(project, name, entry)
        for name, entry in entries
        if entry.chooses_runs and (only is None or fold_name(name) == fold_name(only))
    ]
    return [kept for kept in found if _is_own(kept) or _has_runs(catalog, kept)]


def _is_own(kept: Kept) -> bool:
    return settings.is_for_project(kept.entry, kept.project.root)


def _has_runs(catalog: Catalog, kept: Kept) -> bool:
    with suppress(UnknownFamily):
        return bool(catalog.family(kept.runs[0], kept.project.name))
    return False


def find_kept(
    catalog: Catalog, name: str, project: str | None, inside: Collection[str] = ()
) -> Kept | None:
    """`inside` are the kept families being made: there, such a name means the stored family."""
    if fold_name(name) in inside:
        return None
    projects, found = catalog.projects(project), list[Kept]()
    for each in projects:
        with suppress(LedgerError):  # a broken file is reported when its own project is asked
            found += kept_in(catalog, each, name)
    if not found:
        return None
    stored = catalog.store.families((each.name for each in projects), name)
    owners = list(dict.fromkeys([*(k.project.name for k in found), *(p for p, _ in stored)]))
    if len(owners) > 1:
        raise LedgerError(
            f"{len(owners)} projects have a family {name!r}: {listing(owners)}. "
            f"Add {option('--project', owners[0])}"
        )
    return found[0]
