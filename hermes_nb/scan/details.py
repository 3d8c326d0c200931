"""Curves and per-sample records, read again from the files that the ledger summarised."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from hermes_nb.adapter import Unit
from hermes_nb.errors import LedgerError, Unreadable
from hermes_nb.formats.file_names import suffix_of, unpacked
from hermes_nb.masking import MASK, masked_runs, real_path
from hermes_nb.model import Metric, Origin, Reading, Roles, Run, Samples, replace
from hermes_nb.readers import FILES
from hermes_nb.readers.columns import pinning
from hermes_nb.readers.reader import LOG_SUFFIXES
from hermes_nb.runs import assembling
from hermes_nb.scan.context import code_digest
from hermes_nb.scan.packing import printable, storable, unpack_paths
from hermes_nb.scan.plugins import UNIT_PREFIX, plugins, read_with
from hermes_nb.scan.stamps import stamp_at
from hermes_nb.scan.units import Claim, read_in_full
from hermes_nb.store import Store
from hermes_nb.vocabulary.siblings import decide_roles

_LONG_LOG_BYTES = range(1_000_000, 64_000_000)
_LOGS_KEPT = 16


def with_details(store: Store, runs: Sequence[Run]) -> list[Run]:
    """The same runs, with a curve or samples on each metric whose file can still give them."""
    wanted: dict[tuple[str, str], dict[str, set[str]]] = {}
    for run in runs:
        for metric in run.metrics:
            if metric.origin:
                units = wanted.setdefault((run.project, run.root), {})
                units.setdefault(metric.origin.unit, set()).add(metric.origin.run)
    read = {
        project: dict(_read(store, project, root, units))
        for (project, root), units in wanted.items()
    }
    return [
        replace(run, metrics=tuple(_detailed(m, read.get(run.project, {})) for m in run.metrics))
        for run in runs
    ]


def _detailed(metric: Metric, read: Mapping[Origin, Metric]) -> Metric:
    full = read.get(metric.origin) if metric.origin else None
    if full and full.curve and metric.listed and metric.basis == "samples":
        return replace(metric, samples=Samples(None, full.curve.values))
    return replace(metric, curve=full.curve, samples=full.samples) if full else metric


def _read(
    store: Store, project: str, root: str, units: Mapping[str, set[str]]
) -> Iterator[tuple[Origin, Metric]]:
    for unit_id, cached in store.readings(project, units).items():
        try:
            reading = _read_again(unit_id, root, cached.files, _Names(units[unit_id]))
        except Exception:
            continue  # the scan made it a problem row, and marked the run stale
        for run in masked_runs(reading.runs, root):
            if (run_name := printable(run.name)) in units[unit_id]:
                for metric in run.metrics:
                    yield storable(Origin(unit_id, run_name, metric.name, metric.condition)), metric


def _read_again(unit_id: str, root: str, paths: bytes, wanted: Container[str]) -> Reading:
    """Nothing, where this process lacks the unit's reader."""
    for adapter in assembling.ADAPTERS:
        if adapter.name == unit_id.partition(":")[0]:
            key, *files = unpack_paths(root, paths)
            unit = Unit(root, key, tuple(files))
            if adapter is FILES and _is_long_log(unit):
                return _read_long_log(unit, stamp_at(unit.path(key)), code_digest())
            return read_in_full(Claim(unit_id, adapter, unit), wanted)
    for plugin in plugins():
        if UNIT_PREFIX + plugin.name == unit_id:
            return read_with(plugin, root)
    return Reading()


def _is_long_log(unit: Unit) -> bool:
    """Worth keeping in memory: slow to read, while its curves take less room than it does."""
    is_log = suffix_of(unit.key) in LOG_SUFFIXES and unpacked(unit.key) == unit.key
    return is_log and os.path.getsize(unit.path(unit.key)) in _LONG_LOG_BYTES


@lru_cache(maxsize=_LOGS_KEPT)
def _read_long_log(unit: Unit, _stamp: int, _code: str) -> Reading:
    return read_in_full(Claim(unit.key, FILES, unit))


class _Names(frozenset[str]):
    """Stored names, which also answer to raw names that are not UTF-8 or hold a secret."""

    @cached_property
    def _has_masked(self) -> bool:
        return any(MASK in name for name in self)

    def __contains__(self, name: object) -> bool:
        return self._has_masked or super().__contains__(printable(str(name)))


def read_with_pins(runs: Sequence[Run], roles: Roles) -> list[Run]:
    """Runs from plain files, read again with these columns in these roles.

    A run may so become several. Each keeps what the scan had joined to it.
    """
    by_file: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        if run.adapter == FILES.name and run.metrics:
            by_file.setdefault((run.root, run.source_path), []).append(run)
    found = [run for run in runs if run.adapter != FILES.name or not run.metrics]
    for (root, shown), stored in by_file.items():
        path = os.path.relpath(real_path(root, stored[0].path_of()), root).replace(os.sep, "/")
        try:
            with pinning(roles):
                reading = read_in_full(Claim(path, FILES, Unit(root, path, (path,))))
        except (OSError, Unreadable) as error:
            raise LedgerError(
                f"A pin needs {shown} again, and it cannot be read: {error}"
            ) from None
        by_labels = {run.labels: run for run in stored}
        parts = []
        for part in decide_roles(masked_runs(reading.runs, root)):
            others = tuple(label for label in part.labels if label[0] not in roles)
            if (
                whole := by_labels.get(part.labels)
                or by_labels.get(others)
                or _holder(stored, part)
            ):
                config = {key: value for key, value in whole.config.items() if key not in roles}
                parts.append(replace(
                    whole, name=part.name, labels=part.labels, metrics=part.metrics,
                    config=config | part.config, step_axis=part.step_axis, condition=None,
                ))  # fmt: skip
        found += parts or stored
    return found


def _holder(stored: Sequence[Run], part: Run) -> Run | None:
    """The stored run that no label of the part contradicts."""
    own = dict(part.labels)
    return next((r for r in stored if all(own.get(k, v) == v for k, v in r.labels if k)), None)
