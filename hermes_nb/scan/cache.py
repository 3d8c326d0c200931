"""A project's readings: from the cache where the files are unchanged, else read now."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat

import msgspec

from hermes_nb.adapter import Tree
from hermes_nb.masking import real_path
from hermes_nb.model import Reading, Remark, Run, replace
from hermes_nb.scan.context import code_digest
from hermes_nb.scan.packing import pack, pack_all_paths, pack_as_is, shown, unpack, unpack_paths
from hermes_nb.scan.plugins import FINAL, UNIT_PREFIX, Plugin, read_with
from hermes_nb.scan.spool import Spool
from hermes_nb.scan.stale import accident, after_accident, with_last_runs
from hermes_nb.scan.stamps import let_clock_tick
from hermes_nb.scan.units import Claim, failure, read_units, summarised
from hermes_nb.scan.walk import Listing
from hermes_nb.store.records import CachedReading

_NOTHING = Reading()
_ZEROS = repeat(0)  # the stamp of a file that the walk did not stat


@dataclass
class Readings:
    """Collects what each unit gives, and what that changes in the cache."""

    root: str
    listing: Listing
    cached: Mapping[str, CachedReading]
    by_unit: dict[str, Reading] = field(default_factory=dict)
    files: dict[str, Sequence[str]] = field(default_factory=dict)
    covered: set[str] = field(default_factory=set)  # claimed, and never opened
    changed: Spool = field(default_factory=Spool)
    settled: bool = True
    _derived: set[str] = field(default_factory=set)
    _offered: dict[str, set[str]] = field(default_factory=dict)  # the files of each unit's runs

    def read(
        self, claims: Sequence[Claim], code: str, n_jobs: int, report: Callable[[int, int], None]
    ) -> None:
        due, stamps, due_paths = [], [], []
        # A unit's key and then its files: all that is needed to read it again.
        all_paths = pack_all_paths(self.root, [(c.unit.key, *c.unit.files) for c in claims])
        for claim, paths in zip(claims, all_paths, strict=True):
            self.files[claim.id] = claim.unit.files
            self.covered.update(claim.unit.covers)
            stamp = f"{code}.{claim.adapter.version}.{self._stamp(claim.unit.files)}"
            # Even a unit that is due gets its place now, so that the order never depends on it.
            self.by_unit[claim.id] = self._if_unchanged(claim.id, stamp, paths)
            if self.by_unit[claim.id] is _NOTHING:
                due.append(claim)
                stamps.append(stamp)
                due_paths.append(paths)
        if due:
            let_clock_tick(self.listing.newest_ns)
        for done, outcome in enumerate(read_units(due, n_jobs)):
            claim = due[done]
            packed = self._add(claim.id, claim.unit.files, outcome.packed, outcome.reading)
            stamp = stamps[done] if outcome.settled else ""
            self.changed.add(CachedReading(claim.id, stamp, due_paths[done], packed))
            self.settled &= outcome.settled
            report(done + 1, len(due))

    def _if_unchanged(self, unit_id: str, stamp: str, paths: bytes) -> Reading:
        cached = self.cached.get(unit_id)
        if cached and cached.stamp == stamp and cached.files == paths:
            return self._last(unit_id)
        return _NOTHING

    def _add(
        self, unit_id: str, files: Sequence[str], packed: bytes, reading: Reading | None = None
    ) -> bytes:
        """Take a fresh reading, and return it as it is to be cached."""
        try:
            reading = reading or unpack(packed)
        except msgspec.ValidationError as error:
            adapter, _, key = unit_id.partition(":")
            reading = Reading((), [Remark(key, failure(adapter, error))])
            packed = pack(reading, self.root)
            reading = unpack(packed)
        if unit_id in self.cached:
            paths = (os.path.join(self.root, path) for path in files)
            if reason := accident(reading, paths):
                reading = after_accident(reading, self._last(unit_id), reason)
                packed = pack_as_is(reading)
        self.by_unit[unit_id] = reading
        return packed

    def discover(self, plugins: Sequence[Plugin], keep_absent: bool) -> None:
        """Run the plug-ins. One that only another kernel registered can keep its runs."""
        for plugin in reversed(plugins):
            unit_id, reading = UNIT_PREFIX + plugin.name, read_with(plugin, self.root)
            runs = [summarised(run, unit_id, plugin.name, FINAL) for run in reading.runs]
            self._add(unit_id, (), pack(Reading(runs, reading.remarks), self.root))
            self._cache_plugin(unit_id, self.by_unit[unit_id])
        for unit_id in self.cached if keep_absent else ():
            if unit_id.startswith(UNIT_PREFIX) and unit_id not in self.by_unit:
                reading = self._last(unit_id)
                if self._stamp(self._named_by(reading)) != self.cached[unit_id].stamp:
                    name = unit_id.removeprefix(UNIT_PREFIX)
                    reason = f"a file changed, and the plug-in {name} is not registered here"
                    reading = with_last_runs(_NOTHING, reading, reason)
                self._cache_plugin(unit_id, reading)

    def _cache_plugin(self, unit_id: str, reading: Reading) -> None:
        # A file belongs to the last plug-in registered, or a renamed one would double its runs.
        others = (other for key, other in self.by_unit.items() if key != unit_id)
        taken = {run.source_path for other in others for run in other.runs}
        reading = replace(reading, runs=[r for r in reading.runs if r.source_path not in taken])
        files = self._named_by(reading)
        self.by_unit[unit_id], self.files[unit_id] = reading, files
        self.changed.add(CachedReading(unit_id, self._stamp(files), b"", pack_as_is(reading)))

    def _named_by(self, reading: Reading) -> list[str]:
        """The files that a plug-in's runs name. A folder stands for everything in it."""
        tree = Tree(self.root, self.listing.folders)
        named = {real_path(self.root, path) for run in reading.runs for path in run.paths()}
        return sorted(
            {f for path in named for f in (tree.under(path) if path in tree.folders else [path])}
        )

    def derived(self, unit_id: str, path: str, version: int, make: Callable[[str], bytes]) -> bytes:
        """What `make` gives for a file that holds no runs, made again only when it changes."""
        stamp = f"{code_digest()}.{version}.{self._stamp([path])}"
        self._derived.add(unit_id)
        if (cached := self.cached.get(unit_id)) and cached.stamp == stamp:
            return cached.reading
        let_clock_tick(self.listing.newest_ns)
        made = make(os.path.join(self.root, path))
        self.changed.add(CachedReading(unit_id, stamp, b"", made))
        return made

    def _stamp(self, files: Sequence[str]) -> str:
        return f"{hash(tuple(map(self.listing.stamps.get, files, _ZEROS))):x}"

    def keep_unreachable(self) -> None:
        """A unit behind a broken link or a locked folder is out of reach, not deleted."""
        if not self.listing.unreachable:
            return
        for unit_id, cached in self.cached.items():
            if unit_id.startswith(UNIT_PREFIX):
                continue
            files = unpack_paths(self.root, cached.files)[1:]
            if reason := next(filter(None, map(self._blocked, files)), None):
                now = self.by_unit.get(unit_id, _NOTHING)
                reading = with_last_runs(now, self._last(unit_id), reason)
                self.by_unit[unit_id], self.files[unit_id] = reading, files
                self.changed.add(CachedReading(unit_id, "", cached.files, pack_as_is(reading)))

    def sources(self) -> dict[str, list[str]]:
        """The ids of the units that gave a run, by that run's `source_path`."""
        found: dict[str, list[str]] = {}
        for unit_id, reading in self.by_unit.items():
            for path in {run.source_path for run in reading.runs}:
                found.setdefault(path, []).append(unit_id)
        return found

    def remarks(self) -> list[Remark]:
        return [remark for reading in self.by_unit.values() for remark in reading.remarks]

    def runs(self) -> list[Run]:
        return [run for reading in self.by_unit.values() for run in reading.runs]

    def take_runs(self) -> list[Run]:
        """Hand the runs over, so that their memory is freed once they have been joined."""
        runs = self.runs()
        self._offered = {
            unit_id: {run.source_path for run in reading.runs}
            for unit_id, reading in self.by_unit.items()
            if reading.runs and not unit_id.startswith(UNIT_PREFIX)
        }
        self.by_unit, self.cached = {}, {}
        return runs

    def withhold_unused(self, runs: Iterable[Run]) -> None:
        """Cache no value of a unit that is part of none of the project's runs.

        It is read again whenever the project changes, as a new result may have a use for it.
        """
        used = set().union(*map(Run.paths, runs))
        self.changed.withhold(
            unit_id for unit_id, paths in self._offered.items() if used.isdisjoint(paths)
        )

    def dropped(self) -> list[str]:
        kept = self._derived.union(self.by_unit)
        return [unit_id for unit_id in self.cached if unit_id not in kept]

    def _blocked(self, path: str) -> str | None:
        while path and path not in self.listing.unreachable:
            path = path.rpartition("/")[0]
        reason = self.listing.unreachable.get(path)
        return reason and f"{shown(self.root, path)}: {reason}"

    def _last(self, unit_id: str) -> Reading:
        try:
            return unpack(self.cached[unit_id].reading)
        except msgspec.DecodeError:
            return _NOTHING  # another version's, or damaged: a cache can always be made again
