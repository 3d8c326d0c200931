"""`ledger.corpus`: the data that the runs saw."""

from __future__ import annotations

import builtins
import os
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

import pandas as pd

from hermes_nb.compare.guard import Guard
from hermes_nb.corpus import measuring
from hermes_nb.corpus.catalog import Catalog
from hermes_nb.corpus.detection.survey import project_folder, survey
from hermes_nb.corpus.inventory import Corpus, corpora_of, with_measurements
from hermes_nb.corpus.manifest import Entry, load_manifest
from hermes_nb.corpus.measuring import Check
from hermes_nb.corpus.names import fold, is_within
from hermes_nb.corpus.overlap import find_overlaps
from hermes_nb.corpus.reach import count_conflicts, looks_unchanged
from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.model import Measurement, Progress, Run, replace
from hermes_nb.queries import catalog as queries
from hermes_nb.store import corpora as stored
from hermes_nb.views import corpora as views

_Path = str | os.PathLike[str]


class CorpusLedger:
    """Corpora come from `corpora.toml`, from measurement and from what the runs recorded."""

    def __init__(self, projects: queries.Catalog) -> None:
        self._projects = projects
        self._store = projects.store

    def scan(
        self,
        data: _Path,
        hash: bool = False,
        name: str | None = None,
        *,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """Measure a data folder or file, leaving it untouched. One row per split.

        `hash` fingerprints the content, in place of sizes and dates. The name is by default that
        of the manifest entry with this path, else the folder's.
        """
        path = _existing(data, "data folder or file")
        if name is not None and not (name := str(name).strip()):
            raise LedgerError("A corpus's name cannot be empty.")
        measurement, notes = self._measure(path, hash, name, progress)
        return views.measurement_frame(measurement, notes, self._roots())

    def list(self) -> pd.DataFrame:
        """One row per corpus and project, with the number of runs that saw it."""
        runs = self._projects.runs()
        corpora = self._corpora(runs)
        known = {(c.root, run) for c in corpora if c.grades != ["inferred"] for run in c.runs}
        return views.list_frame(corpora, self._roots(), len(runs) - len(known))

    def show(self, name: str) -> pd.DataFrame:
        """One row per field, value and source."""
        return views.show_frame(self._called(name), self._roots())

    def verify(self, name: str | None = None, *, progress: Progress | None = None) -> pd.DataFrame:
        """Check each corpus, or the one named, against its last measurement."""
        corpora = self._corpora(self._projects.runs()) if name is None else self._called(name)
        return views.verify_frame(tuple(_checks(corpora, progress)), self._roots())

    def detect(self, path: _Path) -> pd.DataFrame:
        """What a script, a notebook or a folder of them states about its data. Nothing is run."""
        target = _existing(path, "script, notebook or folder")
        root = project_folder(target, [project.root for project in self._store.projects()])
        clues, notes = survey(target, root, [m.path for m in self._measurements()])
        return views.detect_frame(clues, f"Data named in the code: {target}", notes, root)

    def overlap(
        self, name: str, columns: str | Sequence[str] = (), *, progress: Progress | None = None
    ) -> pd.DataFrame:
        """One row per held-out split, with how many of its records also occur in train.

        `columns` are those that make a record; by default, all but ids. What is found becomes a
        caveat on the comparisons that use the corpus.
        """
        measurement = self._measurement_of(name, progress)
        if not looks_unchanged(measurement):
            check = measuring.verify(measurement, progress)
            if check.result != "verified":
                raise LedgerError(
                    f"{measurement.name} is not as it was measured ({check.note}). "
                    f"First type %corpus scan --data {measurement.path}"
                )
        chosen = [columns] if isinstance(columns, str) else columns or ()
        overlaps, notes = find_overlaps(measurement, chosen, progress)
        with self._store.transaction() as connection:
            stored.save_measurement(connection, replace(measurement, overlaps=tuple(overlaps)))
        return views.overlap_frame(measurement.name, overlaps, notes)

    def guard(self) -> Guard:
        """The guard that knows this ledger's manifests and measurements."""
        return Guard(self._catalog().identify)

    def names(self, runs: Sequence[Run]) -> builtins.list[str | None]:
        """What each run's data is called, or None where its files do not say."""
        return [*map(self._catalog().name, runs)]

    def known_names(self) -> builtins.list[str]:
        """For completion: as of the last scan, and without reading any run."""
        with self._store.read() as connection:
            return stored.names(connection, self._roots().values())

    def _roots(self) -> dict[str, str]:
        return {project.root: project.name for project in self._projects.in_view()}

    def _measurements(self) -> builtins.list[Measurement]:
        with self._store.read() as connection:
            return stored.measurements(connection)

    def _catalog(self) -> Catalog:
        return Catalog({p.root: p.folders for p in self._store.projects()}, self._measurements())

    def _corpora(self, runs: Sequence[Run]) -> builtins.list[Corpus]:
        roots = [project.root for project in self._projects.projects()]
        hidden = [p.root for p in self._store.projects() if p.root not in roots]
        found = with_measurements(
            corpora_of(self._catalog(), roots, runs), self._measurements(), roots
        )
        return [
            corpus
            for corpus in found
            if corpus.root
            or not any(is_within(m.path, root) for m in corpus.measurements for root in hidden)
        ]

    def _called(self, name: str) -> builtins.list[Corpus]:
        """By name, else by the name less its config, else by the path that was measured."""
        corpora, name = self._corpora(self._projects.runs()), str(name)
        path = os.path.realpath(os.path.expanduser(name))
        found = (
            [corpus for corpus in corpora if corpus.is_called(name)]
            or [corpus for corpus in corpora if fold(corpus.name.partition(":")[0]) == fold(name)]
            or [corpus for corpus in corpora if any(m.path == path for m in corpus.measurements)]
        )
        if not found:
            advice = "%corpus scan --data DIR measures a new one."
            raise unknown_name("corpus", name, (corpus.name for corpus in corpora), advice)
        return found

    def _measurement_of(self, name: str, progress: Progress | None) -> Measurement:
        """A corpus whose one folder is known is measured now, if it has not been."""
        corpora = self._called(name)
        found = {m.path: m for corpus in corpora for m in corpus.measurements}
        if (path := os.path.realpath(os.path.expanduser(name))) in found:
            return found[path]
        if len(found) > 1:
            raise LedgerError(f"{name!r} could be {listing(found)}. Give one of those paths.")
        if found:
            return found.popitem()[1]
        paths = {path for corpus in corpora for path in corpus.values("path") if path}
        if len(paths) != 1:
            advice = f"%corpus scan --data DIR --name {corpora[0].name}"
            raise LedgerError(f"{corpora[0].name} has not been measured. First type {advice}")
        path = _existing(paths.pop(), "data folder or file")
        return self._measure(path, False, None, progress)[0]

    def _entry(self, path: str, name: str) -> Entry | None:
        """The manifest entry that has the path or, lacking a path, the name."""
        projects = self._projects.in_view()
        owners = [project for project in projects if is_within(path, project.root)]
        ladders = [project.folders for project in owners or projects]
        ladders += [] if owners else [(project_folder(path, ()),)]
        entries = [e for folders in ladders for e in load_manifest(folders).entries.values()]
        found = [entry for entry in entries if entry.is_at(path)]
        found = found or [e for e in entries if not e.get("path") and e.is_called(name)]
        return found[0] if len({entry.where for entry in found}) == 1 else None

    def _measure(
        self, path: str, is_hashed: bool, name: str | None, progress: Progress | None
    ) -> tuple[Measurement, builtins.list[str]]:
        known = self._measurements()
        before = next((m for m in known if m.path == path), None)
        name = name or (before.name if before and before.is_named else None)
        own = (
            os.path.basename(path) if os.path.isdir(path) else os.path.basename(path).split(".")[0]
        )
        entry = self._entry(path, name or own)
        measurement = measuring.measure(
            path,
            name or (entry.name if entry else own or path),
            is_hashed=is_hashed,
            dtype=entry.get("dtype") if entry else None,
            progress=progress,
        )
        measurement, notes = measuring.succeeding(before, replace(measurement, is_named=bool(name)))
        notes += [f"Conflict: {c}." for c in count_conflicts(entry, measurement)] if entry else []
        namesakes = [m for m in known if m.path != path and fold(m.name) == fold(measurement.name)]
        moved = [m for m in namesakes if not os.path.exists(m.path)]
        notes += [f"It replaces the measurement of {m.path}, which is gone." for m in moved]
        notes += [
            f"{m.path} has the same name; --name gives another."
            for m in namesakes
            if m not in moved
        ]
        with self._store.transaction() as connection:
            for gone in moved:
                stored.delete_measurement(connection, gone.path)
            stored.save_measurement(connection, measurement)
        return measurement, notes


def _existing(path: _Path, what: str) -> str:
    found = os.path.realpath(os.path.expanduser(path))
    if not os.fspath(path) or not (os.path.isfile(found) or os.path.isdir(found)):
        parent, name = os.path.split(found)
        siblings = (
            os.listdir(parent) if os.path.isdir(parent) and os.access(parent, os.R_OK) else []
        )
        near = listing(get_close_matches(name, siblings))
        advice = f" Nearest in {parent}: {near}." if near else ""
        raise LedgerError(f"No {what} at {os.fspath(path)!r}.{advice}")
    return found


def _checks(
    corpora: Sequence[Corpus], progress: Progress | None
) -> Iterator[tuple[str, str | None, str | None, Check]]:
    done: dict[str, Check] = {}
    for corpus in corpora:
        for m in corpus.measurements:
            if m.path not in done:
                done[m.path] = measuring.verify(m, progress)
                yield corpus.name, m.kind, m.path, done[m.path]
        if not corpus.measurements and corpus.grades != ["inferred"]:
            path = corpus.entry.get("path") if corpus.entry else None
            kind = "declared" if corpus.entry and corpus.entry.get("fingerprint") else None
            if path and "://" not in path and not os.path.exists(path):
                yield corpus.name, kind, path, Check("missing", "nothing is at its declared path")
            else:
                yield (
                    corpus.name,
                    kind,
                    path,
                    Check("not_measured", "%corpus scan --data DIR --hash"),
                )
