"""The one place where a family's axes get their roles."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Literal, NamedTuple, TypeAlias

from hermes_nb.errors import listing
from hermes_nb.layout import marks, rules
from hermes_nb.layout.axes import (
    Axis,
    cells,
    crosses,
    determines,
    mirrors,
    only_where_blank,
    only_where_needed,
)
from hermes_nb.layout.grid import Grid
from hermes_nb.layout.members import are_disjoint
from hermes_nb.layout.rules import MARGIN, Assignment, Evidence, having
from hermes_nb.model import AxisRole, Doubt
from hermes_nb.readers.entries import UNNAMED_SCORE
from hermes_nb.vocabulary.labels import are_data, label_kind
from hermes_nb.vocabulary.roles import role_of

Basis: TypeAlias = Literal["declared", "stated", "inferred", "doubtful"]

_PLACING = ("arm", "condition", "seed", "fold")
_MOST_OPEN = 6  # axes whose roles are tried in every combination
_MOST_READINGS = 3
_FEW_SETTINGS = 3
_FEWEST_REPEATS = 3
_SAMPLE = 2000


class Decision(NamedTuple):
    role: AxisRole
    basis: Basis
    reason: str
    alternative: AxisRole | None = None


@dataclass
class Layout:
    """A role for each axis of a family, with its evidence and its runner-up."""

    grid: Grid
    decisions: dict[Axis, Decision] = field(default_factory=dict)
    arms: list[Axis] = field(default_factory=list)  # what an arm's label is made of
    conditions: list[Axis] = field(default_factory=list)  # likewise
    doubts: list[Doubt] = field(default_factory=list)

    def having(self, role: AxisRole) -> list[Axis]:
        return [axis for axis, decision in self.decisions.items() if decision.role == role]

    @property
    def assumed(self) -> Axis | None:
        """The axis that was taken for seeds, although nothing calls it that."""
        seeds = (axis for axis in self.having("seed") if axis is not self.grid.seed)
        return next((axis for axis in seeds if self.decisions[axis].basis != "declared"), None)


def choose(grid: Grid, pinned: Assignment, only_pinned_arms: bool = False) -> Layout:
    """The best reading that agrees with the pins."""
    return _Chooser(grid, pinned, only_pinned_arms).layout


class _Reading(NamedTuple):
    roles: Assignment
    weight: float  # of all but the scores
    total: float


class _Chooser:
    def __init__(self, grid: Grid, pinned: Assignment, only_pinned_arms: bool) -> None:
        self.grid, self.pinned, self.layout = grid, pinned, Layout(grid)
        self.decisions = self.layout.decisions
        self.muted = [axis for axis, role in pinned.items() if role not in _PLACING]
        for axis, role in pinned.items():
            self.decisions[axis] = Decision(role, "declared", "it is pinned")
        self._take_stated_repeats()
        named = [*(a for a in grid.data if a not in pinned), *self._independent(grid.named)]
        ids = [axis for axis in named if self._is_id(axis, named)]
        axes = [axis for axis in named if axis not in ids]
        self._take_stamps_for_seeds(ids, axes)
        if not only_pinned_arms:
            axes += self._telling_settings(axes, ids)
        self.evidence = Evidence(grid, [*self._fixed(), *axes], pinned)
        readings = self._readings(axes)
        self._record(axes, readings)
        self.layout.conditions = _without_redundant(self._ordered(self.layout.having("condition")))
        if only_pinned_arms:
            for axis in axes:
                if self.decisions[axis].role != "arm":
                    continue
                # No warning could name a folder that was averaged over, as one does a setting.
                if not axis.key and crosses(having("arm", pinned), axis):
                    self._set(axis, "condition", "the named arms recur under each of its levels")
                    self.layout.conditions.append(axis)
                else:
                    self._set(axis, "setting", "other axes were named to make the arms")
        self._name_arms([] if only_pinned_arms else ids)
        self._find_doubt(readings)
        self._doubt_the_header()
        for axis in (*ids, *grid.settings):
            if axis not in self.decisions and axis in ids:
                self._set(axis, "ignore", "it only names a run")
            elif axis not in self.decisions:
                self._set(axis, "setting", "other axes tell the runs apart")

    def _set(self, axis: Axis, role: AxisRole, reason: str, basis: Basis = "inferred") -> None:
        self.decisions[axis] = Decision(role, basis, reason)

    def _fixed(self) -> list[Axis]:
        return [axis for axis, role in self.pinned.items() if role in ("arm", "condition")]

    def _ordered(self, axes: Sequence[Axis]) -> list[Axis]:
        """Pinned settings first, and then as paths and files have them."""
        order = [*(a for a in self.pinned if a not in self.grid.named), *self.grid.data]
        order += self.grid.named
        return sorted(axes, key=lambda axis: order.index(axis) if axis in order else len(order))

    def _take_stated_repeats(self) -> None:
        repeats: dict[Axis, AxisRole] = {self.grid.seed: "seed", self.grid.fold: "fold"}
        for axis, role in repeats.items():
            if any(axis.levels) and axis not in self.pinned:
                self._set(axis, role, f"the files call it a {role}", "stated")

    def _draws(self) -> list[Axis]:
        return [*self.layout.having("seed"), *self.layout.having("fold")]

    def _independent(self, named: Sequence[Axis]) -> list[Axis]:
        """Without the pinned axes, and those that say nothing of their own."""
        held = [*having("condition", self.pinned), *self.grid.data]
        silent = [axis for axis, role in self.pinned.items() if role not in ("arm", "condition")]
        kept = []
        for axis in named:
            if axis in self.pinned:
                continue
            if held and determines(held, axis):
                self._set(axis, "ignore", "it follows the conditions")
            elif self._follows_the_seed(axis) or any(mirrors(other, axis) for other in silent):
                self._set(axis, "ignore", "it follows an axis that makes no arm")
            elif self._is_evaluation(axis):
                self._set(axis, "ignore", "each level has other scores, of the same runs")
            else:
                kept.append(axis)
        return kept

    def _follows_the_seed(self, axis: Axis) -> bool:
        draws = self._draws()
        if cells(draws) < 2 or not determines(draws, axis):
            return False
        pairs = zip(axis.values, self.grid.seed.values, strict=True)
        return marks.are_ids(axis.key, axis.levels) or all(v == seed for v, seed in pairs if v)

    def _is_evaluation(self, axis: Axis) -> bool:
        """Whether each level has metrics of its own, so that its files add up to one arm."""
        members = self.grid.members
        if axis.key or len(members) < 2 * len(axis.levels):
            return False
        if cells([axis, *self._draws()]) >= len(members):
            return False
        findings: dict[str, set[tuple[str, str | None]]] = defaultdict(set)
        for member, level in zip(members[:_SAMPLE], axis.values, strict=False):
            findings[level] |= member.findings
            if len(findings) == 2 and set.intersection(*findings.values()):
                return False
        return len(findings) > 1 and are_disjoint(findings.values())

    def _is_id(self, axis: Axis, named: Sequence[Axis]) -> bool:
        """Whether it names runs and says nothing of them: a hash, a time or a running number."""
        if marks.is_counter(axis.key, axis.levels):
            others = [*self._fixed(), *(other for other in named if other is not axis)]
            is_seeded = cells(self._draws()) > 1 and "" not in self.grid.seed.levels
            explained = all(determines(others, s) for s in self.grid.settings)
            return (
                is_seeded
                or not explained
                or cells([axis, *others]) in (cells(others), cells([axis]))
            )
        if marks.are_ids(axis.key, axis.levels) or self._numbers_attempts(axis, named):
            return True
        if self._numbers_seeded_runs(axis):
            return True
        # A setting that goes with a bare number names it better, unless that number was chosen.
        if axis.key or not all(map(marks.is_opaque, axis.levels - {""})):
            return False
        like = self.grid.settings_like(axis)
        return any(s.levels == axis.levels or not marks.are_chosen(axis.levels) for s in like)

    def _numbers_seeded_runs(self, axis: Axis) -> bool:
        """Each seed of each setting has a number of its own, as a queue gives its jobs."""
        draws, settings = self._draws(), [*self.grid.settings, *self.grid.spare]
        if axis.key or len({re.sub(r"\d+$", "", level) for level in axis.levels}) > 1:
            return False
        is_per_run = len(axis.levels) == len(self.grid.members) > cells(settings)
        return is_per_run and cells(draws) > 1 and cells(settings) > 1

    def _numbers_attempts(self, axis: Axis, named: Sequence[Axis]) -> bool:
        """A `PPO_2` that a tool counted up in the folder of a seed, where most seeds have one."""
        stems = {re.sub(r"_\d{1,2}$", "", level) for level in axis.levels}
        if axis.origin != "folder" or len(stems) > 1 or marks.is_tuned(min(axis.levels)):
            return False
        others = [*self._fixed(), *self._draws(), *(a for a in named if a is not axis)]
        is_mixed = not determines([a for a in others if a not in self._draws()], axis)
        return (
            is_mixed and cells(self._draws()) > 1 and 3 * cells([*others, axis]) < 4 * cells(others)
        )

    def _take_stamps_for_seeds(self, ids: list[Axis], axes: Sequence[Axis]) -> None:
        """Reruns come in any number, on any day. As many for every arm, in one go, are repeats."""
        if all("" not in axis.levels for axis in self._draws()) and self._draws():
            return
        others = [*self._fixed(), *axes]
        is_data = [axis in self.grid.data or _are_datasets(axis) for axis in others]
        if all(is_data) or not all(determines(others, s) for s in self.grid.settings):
            return
        rows = list(zip(*(other.values for other in others), strict=True))
        sizes = set(Counter(rows).values())
        for axis in reversed(ids if len(sizes) == 1 and min(sizes) >= _FEWEST_REPEATS else []):
            if axis.key or any(marks.stamp_in(text)[0] for text in axis.levels):
                continue
            if len(set(zip(rows, map(marks.day_in, axis.values), strict=True))) == len(set(rows)):
                reason = "every arm has equally many of these times or hashes"
                self.decisions[axis] = Decision("seed", "inferred", reason, "arm")
                ids.remove(axis)
                return

    def _telling_settings(self, axes: Sequence[Axis], ids: Sequence[Axis]) -> list[Axis]:
        """Settings where names say nothing, or leave runs that cannot be told apart."""
        given = [axis for axis in (*self._draws(), *self.muted) if axis in self.pinned]
        # Passing over a hash, or confirming the seed, says nothing about the settings.
        unnamed = [axis for axis in given if axis.is_path and marks.are_ids(axis.key, axis.levels)]
        given = [axis for axis in given if axis not in (*unnamed, self.grid.seed, self.grid.fold)]
        known = [*self._fixed(), *axes, *given]
        ids = [*ids, *(axis for axis in unnamed if axis in self.muted)]
        free = [s for s in self.grid.settings if s not in self.pinned and not determines(known, s)]
        if len(free) > _FEW_SETTINGS and any(
            a.key and marks.is_counter(a.key, a.levels) for a in ids
        ):
            return []  # a table's own `run_id` is a better label than a few of its many settings
        has_names = any(axis not in self.grid.data for axis in (*axes, *having("arm", self.pinned)))
        if not free or (has_names and not ids and not any(map(_repeats, self._crowded(known)))):
            return []
        found: list[Axis] = []
        for setting in free:
            if not determines([*known, *found], setting):
                found.append(setting)
        return found

    def _crowded(self, axes: Sequence[Axis]) -> list[list[tuple[str, ...]]]:
        """The draws of each set of runs that these axes leave together, and that overlap."""
        members, draws = self.grid.members, self._draws()
        together: dict[tuple[object, ...], list[int]] = defaultdict(list)
        for place, *cell in zip(range(len(members)), *(a.values for a in axes), strict=True):
            together[tuple(cell)].append(place)
        return [
            [tuple([draw.values[place] for draw in draws]) for place in places]
            for places in together.values()
            if len(places) > 1 and not are_disjoint(members[place].findings for place in places)
        ]

    def _readings(self, axes: Sequence[Axis]) -> list[_Reading]:
        """Every reading, the best first. Of very many axes, the surest keep their own leaning."""
        evidence = self.evidence
        options: dict[Axis, list[AxisRole]] = {}
        for axis in sorted(axes, key=lambda axis: evidence.leaning(axis) is not None):
            is_open = len(options) < _MOST_OPEN
            options[axis] = ["arm", "condition"] if is_open else [evidence.leaning(axis) or "arm"]
            if is_open and any(r.role == "seed" and evidence.fires(r, axis) for r in rules.RULES):
                options[axis].append("seed")
        readings = []
        for chosen in product(*(options[axis] for axis in axes)):
            roles = {**self.pinned, **dict(zip(axes, chosen, strict=True))}
            found = [each for axis in axes for each in rules.findings(axis, evidence, roles)]
            base = 0.0 if rules.has_rivals(roles) else rules.NO_RIVALS
            weight = base + sum(amount for amount, source, _ in found if source != "scores")
            readings.append(_Reading(roles, weight, base + sum(amount for amount, *_ in found)))
        # Between equals, the outer axis is held: people file methods under their tasks.
        readings.reverse()
        return sorted(readings, key=lambda reading: -round(reading.total, 6))

    def _record(self, axes: Sequence[Axis], readings: Sequence[_Reading]) -> None:
        roles = readings[0].roles
        for axis in axes:
            found = sorted(rules.findings(axis, self.evidence, roles), reverse=True)
            _, source, reason = found[0] if found else (0, "", "no arm would be left otherwise")
            other = next((r.roles[axis] for r in readings if r.roles[axis] != roles[axis]), None)
            basis: Basis = "stated" if source == "stated" else "inferred"
            self.decisions[axis] = Decision(roles[axis], basis, reason, other)

    def _name_arms(self, ids: Sequence[Axis]) -> None:
        """The fewest and most readable axes that tell the arms apart."""
        layout = self.layout
        arms = self._ordered(layout.having("arm"))
        for axis in [a for a in arms if a not in self.pinned and layout.conditions]:
            if determines(layout.conditions, axis):
                arms.remove(axis)
                self._set(axis, "ignore", "it follows the conditions")
        needed: list[Axis] = []
        spare = [axis for axis in self.grid.spare if axis not in self.pinned]
        chosen = self._chosen_counts(spare)
        for axis in (*chosen, *ids, *spare):
            known = [*arms, *layout.conditions, *self.muted, *needed]
            if determines(known, axis):
                continue
            # Reruns of one seed, or of none, could differ in anything: they are no replicates.
            crowded = self._crowded(known)
            is_parting = axis in chosen or marks.is_counter(axis.key, axis.levels)
            if any(len(set(draws)) == 1 or (is_parting and _repeats(draws)) for draws in crowded):
                needed.append(axis)
                reason = "nothing else tells these runs apart, and nothing says that they repeat"
                self.decisions[axis] = Decision("arm", "inferred", reason, "seed")
        readable = self._readable(arms)
        layout.arms = readable + [only_where_needed(axis, readable) for axis in needed]

    def _chosen_counts(self, spare: Sequence[Axis]) -> list[Axis]:
        """A count such as `n_samples` that each seed was run under names arms better than an id."""
        return [a for a in spare if role_of(a.key) == "count" and crosses(self._draws(), a)]

    def _readable(self, arms: Sequence[Axis]) -> list[Axis]:
        def rank(axis: Axis) -> int:
            if axis in self.pinned:
                return 3
            is_tuned = rules.called_tuned(axis, self.evidence)
            is_name = label_kind(axis.key) == "arms" or rules.one_method(axis, self.evidence)
            return 2 if is_name else 1 if is_tuned or self.evidence.leaning(axis) == "arm" else 0

        kept = {axis: axis for axis in arms}
        for axis in sorted(arms, key=lambda axis: (rank(axis), -arms.index(axis))):
            others = [label for other, label in kept.items() if other is not axis]
            if rank(axis) == 2:  # a name stays, whatever the settings happen to tell
                others = [kept[o] for o in kept if o is not axis and (not o.key or rank(o) >= 2)]
            if not axis.key and not _are_bare_numbers(axis):  # words say more than numbers
                others = [other for other in others if not _are_bare_numbers(other)]
            if axis not in self.pinned and others and determines(others, axis):
                kept[axis] = only_where_blank(axis, others)
                if axis.origin == "setting" or not any(kept[axis].values):
                    del kept[axis]
        return list(kept.values())

    def _find_doubt(self, readings: Sequence[_Reading]) -> None:
        """A close reading counts if it ranks other things. One that only pools more does not."""
        best = readings[0]
        ranked = {axis.name for axis in self.layout.arms}
        close = [
            other.roles
            for other in readings[1:]
            if min(best.weight - other.weight, best.total - other.total) < MARGIN
            and rules.has_rivals(other.roles)
            and any(_overturns(axis, best.roles, other.roles, ranked) for axis in best.roles)
        ]
        if not close or not rules.has_rivals(best.roles):
            return
        axes = [axis for axis, role in best.roles.items() if any(r[axis] != role for r in close)]
        for axis in axes:
            other = next(roles[axis] for roles in close if roles[axis] != best.roles[axis])
            self.decisions[axis] = self.decisions[axis]._replace(
                basis="doubtful", alternative=other
            )
        shown = [best.roles, *close[: _MOST_READINGS - 1]]
        pins = tuple({axis.name: roles[axis] for axis in axes} for roles in shown)
        self.layout.doubts.append(Doubt(_doubt_text(axes, best.roles, close[0]), pins))

    def _doubt_the_header(self) -> None:
        """Columns of one scale, which nothing names as methods, could as well be several scores."""
        names = {metric.name for member in self.grid.members[:50] for metric in member.run.metrics}
        for axis in self.layout.arms if names == {UNNAMED_SCORE} else ():
            if axis.origin != "header" or axis not in self.decisions or axis in self.pinned:
                continue
            if not rules.one_method(axis, self.evidence) and not self.layout.doubts:
                self.decisions[axis] = Decision(
                    "arm", "doubtful", "its columns are alike", "metric"
                )
                reason = _doubt_text([axis], {axis: "arm"}, {axis: "metric"})
                self.layout.doubts.append(
                    Doubt(reason, ({axis.name: "arm"}, {axis.name: "metric"}))
                )


def _overturns(axis: Axis, best: Assignment, other: Assignment, ranked: set[str]) -> bool:
    if best[axis] == "seed":
        return other[axis] == "condition"
    is_lost = other[axis] != "arm" and not determines(having("arm", other), axis)
    return best[axis] == "arm" and axis.name in ranked and is_lost


def _doubt_text(axes: Sequence[Axis], best: Assignment, other: Assignment) -> str:
    return " ".join(
        f"{axis.name} ({listing(sorted(axis.levels - {''}), 3)}) is read as {best[axis]}s, "
        f"and could be {other[axis]}s."
        for axis in axes
        if best[axis] != other[axis]
    )


def _are_bare_numbers(axis: Axis) -> bool:
    return not axis.key and all(level.isdecimal() for level in axis.levels)


def _are_datasets(axis: Axis) -> bool:
    return label_kind(axis.key) == "conditions" or are_data(axis.levels)


def _repeats(draws: Sequence[object]) -> bool:
    return len(set(draws)) < len(draws)


def _without_redundant(conditions: Sequence[Axis]) -> list[Axis]:
    kept = list(conditions)
    for axis in reversed(conditions):
        others = [other for other in kept if other is not axis]
        if others and determines(others, axis):
            kept.remove(axis)
    return kept
