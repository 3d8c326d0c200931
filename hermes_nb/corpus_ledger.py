"""`ledger.corpus`: the data that the runs saw."""

from __future__ import annotations

import builtins
import os
from collections.abc import Sequence
from difflib import get_close_matches
from glob import glob

import pandas as pd

from hermes_nb.corpus import verifying
from hermes_nb.corpus.catalog import Corpus, corpora_of, with_measurements
from hermes_nb.corpus.detection.tracing import project_folder, survey
from hermes_nb.corpus.identity.manifest import ManifestEntry, load_manifest, measured_conflicts
from hermes_nb.corpus.identity.names import fold, is_within
from hermes_nb.corpus.measuring.match_runs import looks_unchanged
from hermes_nb.corpus.measuring.measure import measure
from hermes_nb.corpus.measuring.overlap import find_overlaps
from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.model import Measurement, Progress, Run, replace
from hermes_nb.queries import catalog as queries
from hermes_nb.queries.corpora import catalog_of, measurements
from hermes_nb.quoting import command_line
from hermes_nb.store import corpora as stored
from hermes_nb.views import corpora as views
from hermes_nb.views.progress import progress_bar

_Path = str | os.PathLike[str]


class CorpusLedger:
    """`ledger.corpus`: the data that the runs saw.

    Corpora come from `corpora.toml`, from measurement and from what the runs recorded.

    Examples
    --------
    >>> ledger.corpus.list()
    """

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
        """Measure a data folder or file, leaving it untouched.

        Parameters
        ----------
        data
            Its path.
        hash
            Fingerprint the content, in place of sizes and dates.
        name
            By default that of the manifest's entry with this path, else the folder's.
        progress
            Called as `progress(done, total, what)` along the way, in place of the progress bar.

        Returns
        -------
        DataFrame
            One row per `split`: the corpus's `name`, the split's `role` and `format`, `n_files`,
            `n_records`, `n_tokens`, `n_bytes`, `fingerprint_kind`, and a `detail` if there is any.

        Examples
        --------
        >>> ledger.corpus.scan("fixtures/research/tinylm/data/recipes", hash=True)
        """
        path = _existing(data, "data folder or file")
        if name is not None and not (name := str(name).strip()):
            raise LedgerError("A corpus's name cannot be empty.")
        with progress_bar() as bar:
            measurement, notes = self._measure(path, hash, name, progress or bar)
        return views.measurement_frame(measurement, notes, self._roots())

    def list(self) -> pd.DataFrame:
        """The corpora that are declared, measured or recorded.

        Returns
        -------
        DataFrame
            One row per `name` and `project`: how many `runs` saw it, its `source`, `config`,
            `tokenizer`, `seq_len`, `splits` and `fingerprint_kind`, and the `basis` on which those
            are known.

        Examples
        --------
        >>> ledger.corpus.list()
        """
        runs = self._projects.runs()
        corpora = self._corpora(runs)
        known = {(c.root, run) for c in corpora if not c.is_inferred for run in c.runs}
        return views.list_frame(corpora, self._roots(), len(runs) - len(known))

    def show(self, name: str) -> pd.DataFrame:
        """All that is known of a corpus, and from where.

        Parameters
        ----------
        name
            Its name, or the path that was measured.

        Returns
        -------
        DataFrame
            One row per `field` and `value`: its `grade` ("declared", "measured", "recorded" or
            "inferred"), the `evidence`, and how many `runs` state it. `project` is added where
            several have that name.

        Examples
        --------
        >>> ledger.corpus.show("recipes")
        """
        return views.show_frame(self._called(name), self._roots())

    def verify(self, name: str | None = None, *, progress: Progress | None = None) -> pd.DataFrame:
        """Check data against its last measurement or its pinned hash.

        Parameters
        ----------
        name
            One corpus; by default all.
        progress
            Called as `progress(done, total, what)` along the way, in place of the progress bar.

        Returns
        -------
        DataFrame
            One row per corpus: `name`, the kind of `check`, `path`, a `note` and the `result`:
            "verified", "looks_unchanged", "changed", "missing" or "not_measured". `project` is
            added where they are of several.

        Examples
        --------
        >>> ledger.corpus.verify("recipes")
        """
        corpora = self._corpora(self._projects.runs()) if name is None else self._called(name)
        with progress_bar() as bar:
            checks = tuple(verifying.checks(corpora, progress or bar))
        return views.verify_frame(checks, self._roots())

    def detect(self, path: _Path) -> pd.DataFrame:
        """What code states about its data. Nothing is run or imported.

        Parameters
        ----------
        path
            A script, a notebook or a folder of them.

        Returns
        -------
        DataFrame
            One row per `field` and `value`: its `grade` ("stated" or "hint"), the file and line as
            `evidence`, and a `note` on why it is only a hint.

        Examples
        --------
        >>> ledger.corpus.detect("fixtures/research/tinylm/experiments/lm.py")
        """
        target = _existing(path, "script, notebook or folder")
        root = project_folder(target, [project.root for project in self._store.projects()])
        clues, notes = survey(target, root, [m.path for m in measurements(self._store)])
        return views.detect_frame(clues, f"Data named in the code: {target}", notes, root)

    def overlap(
        self, name: str, columns: str | Sequence[str] = (), *, progress: Progress | None = None
    ) -> pd.DataFrame:
        """Count the held-out records that also occur in train.

        What is found becomes a caveat on the comparisons that use the corpus.

        Parameters
        ----------
        name
            The corpus's name, or the path that was measured.
        columns
            Those that make a record; by default, all but ids.
        progress
            Called as `progress(done, total, what)` along the way, in place of the progress bar.

        Returns
        -------
        DataFrame
            One row per held-out `split` of the corpus `name`: its `records`, how many are
            `in_train` and their `share`, how many were `skipped` as too short, and some `examples`.

        Examples
        --------
        >>> ledger.corpus.overlap("recipes")
        """
        chosen = [columns] if isinstance(columns, str) else columns or ()
        with progress_bar() as bar:
            measurement = self._measurement_of(name, progress or bar)
            _refuse_if_changed(measurement, progress or bar)
            overlaps, notes = find_overlaps(measurement, chosen, progress or bar)
        with self._store.transaction() as connection:
            stored.save_measurement(connection, replace(measurement, overlaps=tuple(overlaps)))
        return views.overlap_frame(measurement.name, overlaps, notes)

    def _roots(self) -> dict[str, str]:
        return {project.root: project.name for project in self._projects.in_view()}

    def _corpora(self, runs: Sequence[Run]) -> builtins.list[Corpus]:
        roots = [project.root for project in self._projects.projects()]
        hidden = [p.root for p in self._store.projects() if p.root not in roots]
        found = with_measurements(
            corpora_of(catalog_of(self._store), roots, runs), measurements(self._store), roots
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
        paths = {corpus.path for corpus in corpora if corpus.path}
        if len(paths) != 1:
            advice = command_line("%corpus scan", data="DIR", name=corpora[0].name)
            raise LedgerError(f"{corpora[0].name} has not been measured. First type {advice}")
        path = _existing(paths.pop(), "data folder or file")
        return self._measure(path, False, None, progress)[0]

    def _entry(self, path: str, name: str) -> ManifestEntry | None:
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
        known = measurements(self._store)
        before = next((m for m in known if m.path == path), None)
        name = name or (before.name if before and before.is_named else None)
        own = os.path.basename(path)
        if os.path.isfile(path):
            own = own.partition(".")[0]
        entry = self._entry(path, name or own)
        measurement = measure(
            path,
            name or (entry.name if entry else own or path),
            is_hashed=is_hashed,
            dtype=entry.get("dtype") if entry else None,
            progress=progress,
        )
        measurement, notes = verifying.succeeding(before, replace(measurement, is_named=bool(name)))
        if entry:
            notes += [f"Conflict: {c}." for c in measured_conflicts(entry, measurement)]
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


def _refuse_if_changed(measurement: Measurement, progress: Progress) -> None:
    if looks_unchanged(measurement):
        return
    if (check := verifying.verify(measurement, progress)).result != "verified":
        raise LedgerError(
            f"{measurement.name} is not as it was measured ({check.note}). "
            f"First type {command_line('%corpus scan', data=measurement.path)}"
        )


def _existing(path: _Path, what: str) -> str:
    found = os.path.realpath(os.path.expanduser(path))
    if not os.fspath(path) or not (os.path.isfile(found) or os.path.isdir(found)):
        parent, name = os.path.split(found)
        near = listing(get_close_matches(name, glob("*", root_dir=parent)))
        advice = f" Nearest in {parent}: {near}." if near else ""
        raise LedgerError(f"No {what} at {os.fspath(path)!r}.{advice}")
    return found
