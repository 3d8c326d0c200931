"""The runs that a comparison lacks: lost ones, gaps in its grid, and seeds for a close call."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, islice, product
from statistics import median_high
from typing import TypeAlias

from hermes_nb.compare.differences import arm_settings, only_differing
from hermes_nb.compare.report import Comparison, Member, Row, Verdict
from hermes_nb.compare.ruling import MOST_SEEDS_ADVISED
from hermes_nb.compare.stats import ENOUGH_SEEDS
from hermes_nb.errors import listing
from hermes_nb.model import Config, Run, setting_text
from hermes_nb.planning.command_lines import CommandLines, Place, recorded_line
from hermes_nb.vocabulary.words import natural_order

_Draw: TypeAlias = tuple[str | None, str | None]  # seed and fold
_FULL_ENOUGH = 2 / 3  # changing one setting at a time never fills more of a grid than this
_LEADERS_TO_REPEAT = 3


@dataclass(frozen=True)
class Need:
    arm: str
    condition: str | None
    seed: str | None
    fold: str | None
    reason: str
    run: Run | None = None  # the one that was lost, or is planned
    command: str | None = None


@dataclass(frozen=True)
class Plan:
    needs: Sequence[Need]
    settings: Mapping[str, Config]  # by arm, those in which the arms differ
    notes: Sequence[str]


def plan(comparison: Comparison) -> Plan:
    """Lost runs first, then gaps, then further seeds."""
    runs: dict[str, list[Run]] = {}
    by_condition: dict[str | None, list[Row]] = {v.condition: [] for v in comparison.verdicts}
    for row in comparison.rows:
        runs.setdefault(row.arm, []).extend(member.run for member in row.members)
        by_condition[row.condition].append(row)
    settings = dict(only_differing({arm: arm_settings(each) for arm, each in runs.items()}))
    factors = _factors(settings)
    untried = _untried(settings, factors)
    lost: list[Need] = []
    gaps: list[Need] = []
    extra: list[Need] = []
    for verdict in comparison.verdicts:
        cells = _Cells(verdict.condition, by_condition[verdict.condition], untried)
        lost += cells.lost(comparison.metric)
        gaps += cells.gaps()
        extra += cells.to_settle(verdict)
    settings |= untried

    def place(arm: str, condition: str | None, seed: str | None, fold: str | None) -> Place:
        levels = [setting_text(settings[arm][key]) for key in factors] or [arm]
        return (seed, fold, condition, *levels)

    # One run may be scored in every condition, and is then needed once for all of them.
    is_spanning = all(run.condition is None for run in comparison.runs) and all(
        len({m.condition for m in run.metrics}) != 1 for run in comparison.runs
    )
    lines = CommandLines(
        (place(row.arm, None if is_spanning else row.condition, m.run.seed, m.run.fold), m.run)
        for row in comparison.rows
        for m in row.members
    )

    def with_command(need: Need) -> Need:
        if need.run and need.run.argv is not None:
            return replace(need, command=recorded_line(need.run))
        condition = None if is_spanning else need.condition
        return replace(need, command=lines.at(place(need.arm, condition, need.seed, need.fold)))

    needs = list(map(with_command, chain(lost, gaps, extra)))
    return Plan(needs, settings, list(_notes(comparison, needs)))


class _Cells:
    """One condition's arms, with the draws that each has tried or been given so far."""

    def __init__(self, condition: str | None, rows: Sequence[Row], untried: Iterable[str]) -> None:
        self.condition, self.rows = condition, rows
        self.draws: dict[str, list[_Draw]] = {arm: [] for arm in untried}
        for row in rows:
            self.draws[row.arm] = [_draw(member.run) for member in _attempts(row)]
        counts = Counter(draw for draws in self.draws.values() for draw in set(draws) if any(draw))
        self.usual = sorted(
            counts, key=lambda d: (-counts[d], natural_order(d[0]), natural_order(d[1]))
        )

    def lost(self, metric: str) -> Iterator[Need]:
        for row in self.rows:
            for member in _attempts(row):
                if why := member.left_out:
                    reason = why if why == member.run.status else f"{metric} is {why}"
                    yield Need(row.arm, self.condition, *_draw(member.run), reason, member.run)

    def gaps(self) -> Iterator[Need]:
        """Each arm is brought up to the repeats of the usual one."""
        wanted = median_high([len(draws) for draws in self.draws.values() if draws] or [1])
        for arm, draws in self.draws.items():
            if not draws:
                yield from self._fill(arm, wanted, "missing cell")
            elif all(map(any, draws)):  # a run that names no seed may be any, or a fixed baseline
                noun = "seed" if draws[0][1] is None else "fold"
                yield from self._fill(arm, wanted, f"missing {noun}")

    def to_settle(self, verdict: Verdict) -> Iterator[Need]:
        arms: Sequence[str] = ()
        if verdict.kind == "too_close" and verdict.more_seeds and verdict.evidence != "folds":
            arms, wanted, reason = verdict.contenders, verdict.more_seeds, "close call"
        elif verdict.kind == "unreplicated":
            wanted, reason = ENOUGH_SEEDS, "unreplicated"
            arms = verdict.contenders[: max(_LEADERS_TO_REPEAT, len(verdict.tied))]
        for arm in arms:
            yield from self._fill(arm, wanted, reason)

    def _fill(self, arm: str, wanted: int, reason: str) -> Iterator[Need]:
        """Seeds that its rivals have come first, since shared seeds can be paired."""
        draws = self.draws[arm]
        lacking = (
            draw for draw in chain(self.usual, self._new()) if draw not in draws or not any(draw)
        )
        for draw in list(islice(lacking, max(wanted - len(draws), 0))):
            draws.append(draw)
            yield Need(arm, self.condition, *draw, reason)

    def _new(self) -> Iterator[_Draw]:
        numbers = [int(seed) for seed, _ in self.usual if seed and seed.isdecimal()]
        for seed in count(max(numbers, default=0) + 1):
            yield (str(seed) if numbers else None), None


def _draw(run: Run) -> _Draw:
    return run.seed, run.fold


def _attempts(row: Row) -> list[Member]:
    """One for each draw. A file with other numbers and no seed is no attempt at this metric."""
    found: dict[object, Member] = {}
    for member in row.members:
        is_named = any(_draw(member.run))
        is_aside = member.left_out == "missing" and not is_named and bool(row.seeds)
        if member.repeats is None and not is_aside:
            key = _draw(member.run) if is_named and member.left_out else member.run.name
            found.setdefault(key, member)
    return list(found.values())


def _factors(settings: Mapping[str, Config]) -> list[str]:
    """The settings that the arms cross, if they nearly fill that grid."""
    arms = list(settings.values())
    factors: list[str] = []

    def cells(keys: Sequence[str]) -> int:
        return len({tuple(arm[key] for key in keys) for arm in arms})

    shared = [key for key in (arms[0] if arms else ()) if all(key in arm for arm in arms)]
    for key in sorted(shared, key=lambda key: cells([key])):
        if cells([*factors, key]) > cells(factors):
            factors.append(key)
    size = math.prod(cells([key]) for key in factors)
    is_grid = len(factors) > 1 and cells(factors) == len(arms) > _FULL_ENOUGH * size
    return factors if is_grid else []


def _untried(settings: Mapping[str, Config], factors: Sequence[str]) -> dict[str, Config]:
    tried = {tuple(config[key] for key in factors) for config in settings.values()}
    levels = [dict.fromkeys(config[key] for config in settings.values()) for key in factors]
    cells = [
        dict(zip(factors, cell, strict=True)) for cell in product(*levels) if cell not in tried
    ]
    return {", ".join(f"{k}={setting_text(v)}" for k, v in cell.items()): cell for cell in cells}


def _notes(comparison: Comparison, needs: Sequence[Need]) -> Iterator[str]:
    """Why an open question got no runs, and what the list rests on."""
    places: dict[str, list[str]] = {}
    for verdict in comparison.verdicts:
        if note := _why_no_seeds(verdict):
            places.setdefault(note, []).append(verdict.condition or "(no condition)")
    for note, conditions in places.items():
        is_everywhere = len(conditions) == len(comparison.verdicts)
        yield note if is_everywhere else f"On {listing(conditions, 3)}. {note}"
    reasons = {need.reason for need in needs}
    if "close call" in reasons:
        yield "The seeds for a close call would probably settle it, if the present gap is real."
    if "unreplicated" in reasons:
        yield "With one run each, any arm could be best. Only the leading ones are listed."
    if "unfinished" in reasons:
        yield "An unfinished run may still be running."


def _why_no_seeds(verdict: Verdict) -> str:
    if verdict.kind == "unconfirmed":
        return "The layout is in doubt, and so is this list. %runs compare says how to pin it."
    if verdict.kind == "not_comparable" and verdict.leader:
        return "The arms are not comparable, which more seeds would not mend."
    if verdict.kind != "too_close":
        return ""
    if verdict.evidence == "folds" or not (verdict.more_seeds or verdict.evidence == "seeds"):
        return f"No seeds are listed for this close call. {verdict.text}"
    if verdict.more_seeds:
        return ""
    return f"The close call would take more than {MOST_SEEDS_ADVISED} seeds each; none are listed."
