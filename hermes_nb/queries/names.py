"""The names that complete a word or fill a menu, also of kept and gathered families."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from hermes_nb import layout
from hermes_nb.errors import LedgerError
from hermes_nb.queries.catalog import Catalog, names_in
from hermes_nb.queries.comparing import Question, find, prepare
from hermes_nb.queries.kept_families import find_kept, kept_in
from hermes_nb.scan.summaries import summarise_family


def names_of(catalog: Catalog, kind: str, project: str | None, family: str | None) -> list[str]:
    """From the ledger as it is: nothing is scanned."""
    catalog = replace(catalog, is_live=False)
    if kind == "axis":
        return _axes(catalog, project, family)
    names = catalog.names(kind, project, family)
    with suppress(LedgerError):  # the question itself will say what is wrong
        if kind == "family" and family is None:
            kept = (k.name for p in catalog.projects(project) for k in kept_in(catalog, p))
            return sorted({*names, *kept})
        if kind != "project" and family and (not names or find_kept(catalog, family, project)):
            runs = prepare(catalog, Question(family, project=project)).runs
            if kind == "run":
                return sorted(run.name for run in runs)
            return list(names_in(summarise_family(runs, {}), kind))
    return names


def _axes(catalog: Catalog, project: str | None, family: str | None) -> list[str]:
    axes: list[str] = []
    with suppress(LedgerError):
        found = find(catalog, Question(family, project=project))
        axes = [row.axis for row in layout.explain(found.runs, found.pins)]
    return list(dict.fromkeys([*axes, *names_of(catalog, "setting", project, family)]))
