"""What a ledger knows of its runs' data, for the listings and the guard."""

from __future__ import annotations

from collections.abc import Sequence

from hermes_nb.compare import compare
from hermes_nb.compare.guard import Guard
from hermes_nb.compare.report import Comparison, Request
from hermes_nb.corpus.catalog import Catalog
from hermes_nb.corpus.identity.facts import Identity
from hermes_nb.corpus.identity.names import is_within
from hermes_nb.corpus.identity.recorded import meaning_of
from hermes_nb.model import Measurement, Run, setting_text
from hermes_nb.store import Store
from hermes_nb.store import corpora as stored
from hermes_nb.views.provenance import Again


def measurements(store: Store) -> list[Measurement]:
    with store.read() as connection:
        return stored.measurements(connection)


def catalog_of(store: Store) -> Catalog:
    return Catalog({p.root: p.folders for p in store.projects()}, measurements(store))


def guard_of(store: Store) -> Guard:
    return Guard(catalog_of(store).identify)


def corpus_names(store: Store, projects: Sequence[str]) -> list[str]:
    """As of the last scan, and without reading any run."""
    with store.read() as connection:
        return stored.names(connection, projects)


def row_ranker(store: Store, listed: Sequence[Run]) -> Again:
    """Ranks the rows of a listing of these runs.

    A row shows neither hashes nor conflicts, so the guard goes back to the run behind it.
    """

    def rank(rows: Sequence[Run], request: Request) -> Comparison:
        catalog, bare = catalog_of(store), Catalog()
        by_name: dict[str, list[Run]] = {}
        for run in listed:
            by_name.setdefault(run.name, []).append(run)

        def identify(row: Run, condition: str | None) -> Identity:
            found = [run for run in by_name.get(row.name, ()) if _is_row_of(row, run, catalog)]
            if len(found) == 1:
                return catalog.identify(found[0], condition)
            return bare.identify(row, condition)

        return compare(rows, request, guard=Guard(identify))

    return rank


def _is_row_of(row: Run, run: Run, catalog: Catalog) -> bool:
    """Not if what it says of the data was edited. A column that was dropped says nothing."""
    if row.project not in ("", run.project):
        return False
    if row.source_path and not is_within(row.source_path, run.root):
        return False
    if any(fact.value != catalog.name(run) for fact in row.corpus_facts):
        return False
    return all(
        setting_text(value) == setting_text(run.config.get(key))
        for key, value in row.config.items()
        if meaning_of(key)
    )
