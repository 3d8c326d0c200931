"""`ledger.corpus`: the data that the runs saw."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence

from hermes_nb.compare.guard import Guard
from hermes_nb.corpus.catalog import Catalog
from hermes_nb.model import Run
from hermes_nb.store import Store, corpora
from hermes_nb.store.records import Project


class CorpusLedger:
    def __init__(self, store: Store, projects: Callable[[], Sequence[Project]]) -> None:
        self._store = store
        self._projects = projects

    def guard(self, runs: Sequence[Run]) -> Guard:
        return Guard(self._catalog().identify)

    def names(self, runs: Sequence[Run]) -> builtins.list[str | None]:
        return builtins.list(map(self._catalog().name, runs))

    def known_names(self) -> builtins.list[str]:
        with self._store.read() as connection:
            return corpora.measured_names(connection)

    def _catalog(self) -> Catalog:
        with self._store.read() as connection:
            measurements = corpora.measurements(connection)
        return Catalog({p.root: p.folders for p in self._store.projects()}, measurements)
