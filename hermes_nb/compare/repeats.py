"""Runs that are one result told twice: a seed that was run again, or a copied file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from hermes_nb.compare import stats
from hermes_nb.compare.entries import Entry, Replicate
from hermes_nb.compare.kinds import is_telling
from hermes_nb.compare.sources import Sources, may_have_samples
from hermes_nb.metrics.roles import role_of
from hermes_nb.model import Run


def draw_of(run: Run) -> Hashable:
    """What makes a run an independent draw: its seeds and its fold."""
    seeds = {(key, value) for key, value in run.config.items() if role_of(key) in ("seed", "fold")}
    return run.seed, run.fold, frozenset(seeds) if len(seeds) > 1 else None


def load_possible_copies(entries: Sequence[Entry], sources: Sources) -> None:
    """Only runs with equal scores can be copies, and only their items need reading."""
    equals = Counter((entry.arm, entry.metric.value) for entry in entries if entry.metric)
    sources.load(
        (entry.run, metric)
        for entry in entries
        if (metric := entry.metric)
        and may_have_samples(metric)
        and equals[entry.arm, metric.value] > 1
    )


def without_repeats(
    replicates: Sequence[Replicate], varied: Sequence[str], sources: Sources
) -> list[Replicate]:
    """Each set of repeats as one replicate. Runs that differ in a `varied` setting are no set."""
    times = Counter(replicate.value for replicate in replicates)
    groups: list[list[Replicate]] = []
    seen: dict[Hashable, list[Replicate]] = {}
    for replicate in replicates:
        run = replicate.entry.run
        marks: list[Hashable] = []
        if run.seed is not None:
            marks.append((draw_of(run), tuple(run.config.get(key) for key in varied)))
        if times[replicate.value] > 1:
            marks.extend(_contents(replicate, sources))
        group = next((seen[mark] for mark in marks if mark in seen), None)
        if group is None:
            group = []
            groups.append(group)
        group.append(replicate)
        seen.update(dict.fromkeys(marks, group))
    return [_averaged(group) for group in groups]


def _contents(replicate: Replicate, sources: Sources) -> Iterator[Hashable]:
    """What a run shares only with a copy of itself. An equal score alone is not enough."""
    run, metrics = replicate.entry.run, replicate.entry.metrics
    if samples := sources.samples(run, replicate.metric):
        if len(set(samples.values)) > 1:
            yield run.fold, tuple(samples.ids or ()), tuple(samples.values)
    elif any(is_telling(name, metric.value) for name, metric in metrics.items()):
        numbers = frozenset((name, metric.value) for name, metric in metrics.items())
        yield numbers, frozenset(run.config.items())


def _averaged(group: Sequence[Replicate]) -> Replicate:
    first, *rest = group
    if not rest:
        return first
    value = stats.mean([replicate.value for replicate in group])
    return Replicate(value, first.metric, first.entry, tuple(other.entry for other in rest))
