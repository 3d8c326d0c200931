"""The built-in adapters, and the joining of what each of them read alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from hermes_nb.model import Reading, Run, replace
from hermes_nb.readers import FILES
from hermes_nb.readers.reported import REPORTED, stack_files
from hermes_nb.runs.configs import join_configs, recognise_results
from hermes_nb.runs.copies import drop_copies
from hermes_nb.runs.evaluations import place_evaluations
from hermes_nb.runs.joining import join_files, join_homes
from hermes_nb.runs.lone_keys import with_keys_read_alike
from hermes_nb.runs.rollups import drop_best_copies, drop_rollups, drop_statistics, drop_strays
from hermes_nb.trackers import HARNESSES, TRACKERS, join_records, slurm
from hermes_nb.trackers.timings import name_retimed
from hermes_nb.vocabulary.siblings import decide_roles, name_units

ADAPTERS = (*TRACKERS, *HARNESSES, slurm.ADAPTER, *REPORTED, FILES)

_PLAIN = {adapter.name for adapter in (*HARNESSES, FILES)}
_TRACKED = {adapter.name for adapter in TRACKERS}


def assemble(runs: Sequence[Run]) -> Reading:
    """One project's runs, each execution once and under a name of its own."""
    reported = stack_files([run for run in runs if run.is_reported])
    originals = drop_copies(slurm.mark_ended([run for run in runs if not run.is_reported]))
    runs = originals.runs
    plain = sorted((run for run in runs if run.adapter in _PLAIN), key=lambda run: run.source_path)
    tracked = join_records([run for run in runs if run.adapter in _TRACKED])
    plugged = [run for run in runs if run.adapter not in _PLAIN and run.adapter not in _TRACKED]
    tracked, plain = join_homes(tracked, join_files(decide_roles(with_keys_read_alike(plain))))
    kept = Reading(name_units(plain), originals.remarks)
    steps = (
        recognise_results,
        join_configs,
        drop_rollups,
        drop_statistics,
        drop_best_copies,
        drop_strays,
    )
    for step in (*steps, place_evaluations):
        reading = step(kept.runs)
        kept = Reading(reading.runs, [*kept.remarks, *reading.remarks])
    named = _uniquely_named([*name_retimed(plugged), *tracked, *kept.runs, *reported.runs])
    return Reading(named, [*kept.remarks, *reported.remarks])


def _uniquely_named(runs: list[Run]) -> list[Run]:
    seen: Counter[str] = Counter()
    named = []
    for run in runs:
        name = run.name
        while seen[name]:
            seen[run.name] += 1
            name = f"{run.name}~{seen[run.name]}"
        seen[name] += 1
        named.append(run if name == run.name else replace(run, name=name))
    return named
