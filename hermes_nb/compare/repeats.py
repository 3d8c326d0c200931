"""Runs of one arm that repeat a seed or a fold. Their scores play no part in finding them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from hermes_nb.compare import stats
from hermes_nb.compare.entries import Replicate
from hermes_nb.model import Config, Run, setting_text
from hermes_nb.vocabulary.roles import role_of


def recorded_draw(run: Run) -> dict[str, str]:
    """The seeds and folds among a run's settings."""
    return {
        key: setting_text(value)
        for key, value in run.config.items()
        if value is not None and role_of(key) in ("seed", "fold")
    }


def draw_of(run: Run) -> Hashable:
    """What makes a run an independent draw: its seeds and its fold."""
    recorded = recorded_draw(run)
    return run.seed, run.fold, frozenset(recorded.items()) if len(recorded) > 1 else None


def without_repeats(replicates: Sequence[Replicate], varied: Sequence[str]) -> list[Replicate]:
    """One replicate for each draw. Runs that differ in a `varied` setting repeat nothing.

    Of the rows of one table, the last replaces the others. Separate runs are averaged.
    """
    groups: dict[Hashable, list[Replicate]] = {}
    for place, replicate in enumerate(replicates):
        run = replicate.entry.run
        is_named = run.seed is not None or (run.fold is not None and _place_in_table(run))
        table = run.source_path if run.seed is None else None
        mark = (run.seed, run.fold, table, *map(run.config.get, varied)) if is_named else place
        groups.setdefault(mark, []).append(replicate)
    return [_as_one(same) for group in groups.values() for same in _by_recorded_draw(group)]


def _by_recorded_draw(group: list[Replicate]) -> Iterator[list[Replicate]]:
    """Runs that record different seeds are different draws, whatever their names say."""
    if len(group) == 1:
        yield group
        return
    draws = [recorded_draw(replicate.entry.run) for replicate in group]
    first: Config = {}
    differing = {k for draw in draws for k, v in draw.items() if first.setdefault(k, v) != v}
    parts: dict[Hashable, list[Replicate]] = {}
    for replicate, draw in zip(group, draws, strict=True):
        parts.setdefault(tuple(map(draw.get, differing)), []).append(replicate)
    yield from parts.values()


def _place_in_table(run: Run) -> tuple[str, int] | None:
    """Sorts the rows that a table repeats, oldest first. None when nothing orders them."""
    repeat = dict(run.labels).get("row", "")
    if not run.labels or not (run.started or repeat.isdecimal()):
        return None
    return run.started or "", int(repeat) if repeat.isdecimal() else 0


def _as_one(group: Sequence[Replicate]) -> Replicate:
    first, *rest = group
    if not rest:
        return first
    by_place = {place: r for r in group if (place := _place_in_table(r.entry.run))}
    tables = {(r.entry.run.root, r.entry.run.source_path) for r in group}
    if len(tables) == 1 and len(by_place) == len(group):
        *earlier, last = (by_place[place] for place in sorted(by_place))
        return Replicate(last.value, last.metric, last.entry, (), tuple(r.entry for r in earlier))
    value = stats.mean([replicate.value for replicate in group])
    return Replicate(value, first.metric, first.entry, tuple(other.entry for other in rest))
