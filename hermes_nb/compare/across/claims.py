"""The two claims of an overall win: it would happen again, and it would happen elsewhere.

In the first, seeds are the luck and the conditions are fixed. In the second, conditions are the
luck. A winner must show each against every rival.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hermes_nb.compare import stats
from hermes_nb.compare.across import aggregates
from hermes_nb.compare.across.aggregates import Numbers, Scores
from hermes_nb.compare.across.panel import Panel, unlike_scales
from hermes_nb.compare.across.tasks import tasks_of
from hermes_nb.compare.report import Request, Row, VerdictKind
from hermes_nb.compare.stats import ONE_SIDED_LEVEL, Estimate
from hermes_nb.formats.rounding import without_noise
from hermes_nb.model import Aggregate, Run
from hermes_nb.vocabulary.words import natural_order

FEWEST_CONDITIONS = 6  # with fewer, even a clean sweep is more likely than 5%


@dataclass(frozen=True)
class Duel:
    """One arm against another."""

    wins: int
    losses: int
    p: float  # two-sided, over tasks
    is_ahead: bool  # by that test
    seeds: Estimate | None  # the lead over seeds; None when they measure nothing

    def elsewhere(self, level: float = ONE_SIDED_LEVEL) -> bool:
        return self.is_ahead and self.p <= 2 * level

    def again(self, level: float = ONE_SIDED_LEVEL) -> bool | None:
        return self.seeds.above_zero(level) if self.seeds else None

    def is_shown(self, level: float = ONE_SIDED_LEVEL) -> bool:
        """Wins in many conditions can all be one lucky model's, so seeds have the first word."""
        again = self.again(level)
        return self.elsewhere(level) if again is None else again


def _counted(row: Row) -> list[Run]:
    return [m.run for m in row.members if not m.left_out and m.repeats is None]


def _training(run: Run) -> tuple[str, str]:
    return run.project, run.part_of or run.name


def _draws(row: Row) -> list[Hashable]:
    return [(r.seed, r.fold) if r.seed or r.fold else _training(r) for r in _counted(row)]


class Standings:
    """The arms of a panel, best first, and what each can show against another."""

    def __init__(
        self,
        panel: Panel,
        request: Request,
        values_of: Callable[[Row], Sequence[float]] = lambda row: row.values,
    ) -> None:
        self.panel, self._request = panel, request
        self.how: Aggregate = request.overall or "rank"
        self._signs = np.array([1 if part.direction == "higher" else -1 for part in panel.parts])
        self.sign = -1 if self.how == "rank" else int(self._signs[0])
        self.scores = {
            arm: Scores.of(
                [list(zip(_draws(row), values_of(row), strict=True)) for row in panel.rows(arm)]
            )
            for arm in panel.arms
        }
        self.merits = {arm: scores.means * self._signs for arm, scores in self.scores.items()}
        self.table = np.array(list(self.merits.values()))
        self.ranks = dict(zip(panel.arms, aggregates.ranks(self.table), strict=True))
        self.values = {
            arm: float(self.ranks[arm].mean()) if self.how == "rank" else scores.overall(self.how)
            for arm, scores in self.scores.items()
        }
        by_name = sorted(panel.arms, key=natural_order)
        self.order = sorted(by_name, key=lambda a: -self.sign * without_noise(self.values[a]))
        self._task = np.unique(tasks_of([p.name for p in panel.parts]), return_inverse=True)[1]
        self.tasks = int(self._task.max()) + 1
        self._duels: dict[tuple[str, str], Duel] = {}

    @cached_property
    def uses_sizes(self) -> bool:
        """Whether gaps in different conditions can be compared, and not only their signs."""
        if self._request.normalize == "minmax":  # that scale is set by the gaps themselves
            return False
        return self.how == "geomean" or not unlike_scales(self.panel, self._request)

    @cached_property
    def over_seeds(self) -> dict[str, Estimate | None]:
        """Each arm's overall score with its seeds' luck. Under `rank`, that of its runs' ranks."""
        if self.how != "rank":
            return {arm: scores.over_seeds(self.how) for arm, scores in self.scores.items()}
        ranked = aggregates.run_ranks([self._oriented(arm) for arm in self.scores])
        return {a: each.over_seeds("mean") for a, each in zip(self.scores, ranked, strict=True)}

    def _oriented(self, arm: str) -> Scores:
        return Scores(self.scores[arm].cells * self._signs[:, None])

    def wins(self, arm: str) -> int:
        """The conditions in which it alone has the best score."""
        return int((self.ranks[arm] == 1).sum())

    def improvement(self, arm: str, other: str) -> float:
        return aggregates.probability_of_improvement(self._oriented(arm), self._oriented(other))

    def lead(self, arm: str, other: str) -> float:
        ours, theirs = self.values[arm], self.values[other]
        return 0.0 if stats.same_value(ours, theirs) else self.sign * (ours - theirs)

    def duel(self, arm: str, other: str) -> Duel:
        if (arm, other) not in self._duels:
            gaps = self._by_task(self._gaps(arm, other))
            wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
            if self.uses_sizes:
                p, is_ahead = aggregates.signed_rank_test(gaps)
            else:
                p, is_ahead = aggregates.sign_test(wins, losses), wins > losses
            self._duels[arm, other] = Duel(wins, losses, p, is_ahead, self._by_seeds(arm, other))
        return self._duels[arm, other]

    def _by_task(self, gaps: Numbers) -> Numbers:
        """A task's variants rise and fall together, so they count once."""
        if self.tasks == len(gaps):
            return gaps
        added = gaps if self.uses_sizes else np.sign(gaps)
        totals, sizes = np.bincount(self._task, added), np.bincount(self._task, abs(added))
        return np.where(abs(totals) > 1e-9 * sizes, totals, 0) / np.bincount(self._task)

    def _gaps(self, arm: str, other: str) -> Numbers:
        ours, theirs = self.merits[arm], self.merits[other]
        if self.how == "geomean" and (ours / theirs > 0).all():
            return np.asarray(self._signs * np.log(ours / theirs))
        return np.asarray(ours - theirs)

    def _by_seeds(self, arm: str, other: str) -> Estimate | None:
        ours, theirs = self.over_seeds[arm], self.over_seeds[other]
        if ours is None or theirs is None or not (self._varies(arm) or self._varies(other)):
            return None
        gap = stats.welch(ours, theirs)
        return gap if self.how == "rank" else Estimate(self.lead(arm, other), gap.se, gap.df)

    def _varies(self, arm: str) -> bool:
        cells = self.scores[arm].cells
        return bool((np.nanmax(cells, axis=1) > np.nanmin(cells, axis=1)).any())

    def lead_interval(self, arm: str, other: str) -> tuple[float, float] | None:
        """Of the lead in the overall score: over seeds or, with none, paired over conditions."""
        if self.is_over_seeds:
            estimate = self._by_seeds(arm, other)
            return estimate.interval() if estimate else None
        if self.how == "rank":
            return aggregates.over_conditions(self.ranks[other] - self.ranks[arm], "mean")
        gaps = self.merits[arm] - self.merits[other]
        return aggregates.over_conditions(gaps, "mean") if self.how == "mean" else None

    @cached_property
    def is_over_seeds(self) -> bool:
        """What the intervals are over. A mean rank has no seeds: it ranks their means."""
        return self.how != "rank" and any(self.over_seeds.values())

    def interval(self, arm: str) -> tuple[float, float] | None:
        if self.is_over_seeds:
            return estimate.interval() if (estimate := self.over_seeds[arm]) else None
        if self.how != "rank":
            return aggregates.over_conditions(self.scores[arm].means, self.how)
        low, high = stats.mean_of(self.ranks[arm].tolist()).interval()
        return max(low, 1), min(high, len(self.order))

    @cached_property
    def rivals(self) -> dict[str, Duel]:
        leader, *rest = self.order
        return {rival: self.duel(leader, rival) for rival in rest}

    @cached_property
    def tied(self) -> list[str]:
        best = [arm for arm in self.order if not self.lead(self.order[0], arm)]
        return best if len(best) > 1 else []

    def is_one_model(self, arm: str) -> bool:
        """Whether a single run was scored in several conditions, with no other to check it."""
        runs = [_training(run) for row in self.panel.rows(arm) for run in _counted(row)]
        return self.over_seeds[arm] is None and len(set(runs)) < len(runs)

    @cached_property
    def kind(self) -> VerdictKind:
        duels = self.rivals
        if not duels:
            return "single_arm"
        if self.tied or not all(duel.is_shown() for duel in duels.values()):
            is_untested = not any(duel.seeds for duel in duels.values())
            is_few = self.tasks < FEWEST_CONDITIONS
            return "unreplicated" if is_untested and is_few else "too_close"
        unseeded = [rival for rival, duel in duels.items() if duel.seeds is None]
        if unseeded and any(map(self.is_one_model, (self.order[0], *unseeded))):
            return "ahead_on_test_set"
        return "clear" if all(duel.elsewhere() for duel in duels.values()) else "likely"

    @cached_property
    def contenders(self) -> list[str]:
        if self.kind in ("clear", "likely", "ahead_on_test_set", "single_arm"):
            return self.order[:1]
        level = min(ONE_SIDED_LEVEL, 2 * ONE_SIDED_LEVEL / len(self.rivals))
        open_ = [a for a, duel in self.rivals.items() if a in self.tied or not duel.is_shown(level)]
        return [self.order[0], *open_]
