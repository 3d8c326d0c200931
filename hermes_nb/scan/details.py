"""Curves and per-sample records, read again from the files that the ledger summarised."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from hermes_nb.adapters import registry
from hermes_nb.adapters.base import Unit
from hermes_nb.model import Metric, Origin, Run, replace
from hermes_nb.scan.packing import printable, unpack_paths
from hermes_nb.scan.units import Claim, read_in_full
from hermes_nb.store import Store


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
    return replace(metric, curve=full.curve, samples=full.samples) if full else metric


def _read(
    store: Store, project: str, root: str, units: Mapping[str, set[str]]
) -> Iterator[tuple[Origin, Metric]]:
    adapters = {adapter.name: adapter for adapter in registry.ADAPTERS}
    for unit_id, cached in store.readings(project, units).items():
        name = unit_id.partition(":")[0]
        if name not in adapters:
            continue
        key, *files = unpack_paths(cached.files)
        claim = Claim(unit_id, adapters[name], Unit(root, key, tuple(files)))
        try:
            reading = read_in_full(claim, _Names(units[unit_id]))
        except Exception:
            continue  # the scan made it a problem row, and marked the run stale
        for run in reading.runs:
            if (run_name := printable(run.name)) in units[unit_id]:
                for metric in run.metrics:
                    yield Origin(unit_id, run_name, metric.name, metric.condition), metric


class _Names(frozenset[str]):
    """Stored names, which also answer to the raw name of a file that is not UTF-8."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(printable(str(name)))
