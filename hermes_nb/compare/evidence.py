"""How sure the gap between two arms is, by the best evidence that their files hold."""

from __future__ import annotations

import math
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hermes_nb.compare import stats
from hermes_nb.compare.arms import Arm, may_count_seeds
from hermes_nb.compare.differences import is_a
from hermes_nb.compare.kinds import is_share
from hermes_nb.compare.report import EvidenceKind
from hermes_nb.compare.sources import Sources, may_have_samples
from hermes_nb.compare.stats import ENOUGH_SEEDS, ONE_SIDED_LEVEL, Estimate
from hermes_nb.compare.target import Target
from hermes_nb.metrics.words import words
from hermes_nb.model import Samples

_FEWEST_PAIRS = 20
_FEWEST_OUTCOMES = 10
_WEAKEST_FIRST: tuple[EvidenceKind, ...] = ("stated", "count", "stderr", "stated_seeds")


@dataclass(frozen=True)
class Lead:
    """How much better one arm is than another. `estimate` is None when nothing measures luck."""

    value: float
    estimate: Estimate | None = None
    kind: EvidenceKind = "none"
    pairs: int = 0  # the folds or items that were matched
    spread: float = 0.0  # the sd of the difference between one run of each
    over_best_run: float | None = None  # set when only a collapsed run hides the lead

    def is_shown(self, level: float = ONE_SIDED_LEVEL) -> bool:
        if self.over_best_run is not None:
            return True
        return self.estimate is not None and self.estimate.above_zero(level)


@dataclass(frozen=True)
class Item:
    value: float
    group: str | None
    weight: float | None


class Evidence:
    """What one condition's ranked arms can show on one metric."""

    def __init__(self, arms: Sequence[Arm], target: Target, sources: Sources) -> None:
        self._arms, self._target, self._sources = arms, target, sources
        self.replicated = any(len(arm.values) > 1 for arm in arms)
        self._leads: dict[tuple[Arm, Arm], Lead] = {}
        self._means: dict[Arm, Estimate] = {}
        self._items: dict[Arm, dict[str, Item]] = {}
        if not self.replicated and len(arms) > 1:
            firsts = (arm.replicates[0] for arm in arms)
            sources.load((r.entry.run, r.metric) for r in firsts if may_have_samples(r.metric))

    @cached_property
    def _scale(self) -> float:
        return 100.0 if any(value > 1 for arm in self._arms for value in arm.values) else 1.0

    @cached_property
    def step(self) -> float:
        """The smallest change that the metric could have recorded."""
        values = [r.metric.value for arm in self._arms for r in arm.replicates]
        place = stats.finest_place(values)
        if not is_share(self._target.metric):
            return place
        items = max(arm.items or 0 for arm in self._arms)
        if not items and place / self._scale < 2e-4:
            shares = (value / self._scale for value in values)
            items = stats.common_denominator(shares, place / self._scale) or 0
        return self._scale / items if items else place

    @cached_property
    def _pooled(self) -> tuple[float, int]:
        return stats.pooled_sd((arm.values for arm in self._arms), self.step)

    def lead(self, arm: Arm, other: Arm) -> Lead:
        if (arm, other) not in self._leads:
            if self.replicated:
                lead = self._by_folds(arm, other) or self._by_seeds(arm, other)
            else:
                lead = self._by_items(arm, other) or self._by_error_bars(arm, other)
            self._leads[arm, other] = lead
        return self._leads[arm, other]

    def interval(self, arm: Arm) -> tuple[float, float] | None:
        """About 95%, of the arm's own value."""
        if len(arm.values) > 1:
            return self._mean(arm).interval()
        bar = None if self.replicated else self._error_bar(arm)
        return bar[0].interval() if bar else None

    def _mean(self, arm: Arm) -> Estimate:
        if arm not in self._means:
            self._means[arm] = stats.mean_of(arm.values, self.step)
        return self._means[arm]

    def _gap(self, arm: Arm, other: Arm) -> float:
        tied = stats.same_value(arm.value, other.value)
        return 0.0 if tied else self._target.sign * (arm.value - other.value)

    def _by_seeds(self, arm: Arm, other: Arm) -> Lead:
        gap, counts = self._gap(arm, other), (len(arm.values), len(other.values))
        if min(counts) < ENOUGH_SEEDS:
            sd, df = self._pooled
            estimate = Estimate(gap, sd * math.sqrt(1 / counts[0] + 1 / counts[1]), df)
            return Lead(gap, estimate, "seeds", spread=sd * math.sqrt(2))
        ours, theirs = self._mean(arm), self._mean(other)
        difference = stats.welch(ours, theirs)
        estimate = Estimate(gap, difference.se, difference.df)
        spread = math.hypot(ours.se * math.sqrt(counts[0]), theirs.se * math.sqrt(counts[1]))
        return Lead(gap, estimate, "seeds", 0, spread, self._over_best_run(arm, other, estimate))

    def _over_best_run(self, arm: Arm, other: Arm, estimate: Estimate) -> float | None:
        """One diverged run can widen a poor arm's interval until nothing beats it."""
        sign = self._target.sign
        merits = [sign * value for value in other.values]
        if estimate.above_zero() or not stats.has_collapsed_run(merits, self.step):
            return None
        ours = self._mean(arm)
        ahead = Estimate(sign * ours.value - max(merits), ours.se, ours.df)
        return ahead.value if ahead.above_zero() else None

    def _by_folds(self, arm: Arm, other: Arm) -> Lead | None:
        ours, theirs = arm.folds, other.folds
        shared = [fold for fold in ours if fold in theirs]
        # Several seeds on each of two folds say more unpaired than two differences can.
        if len(shared) < min(ENOUGH_SEEDS, max(len(arm.values), len(other.values), 2)):
            return None
        differences = [self._target.sign * (ours[fold] - theirs[fold]) for fold in shared]
        estimate = stats.mean_of(differences, self.step * math.sqrt(2))
        spread = estimate.se * math.sqrt(len(shared))
        gap = estimate.value if abs(estimate.value) > 1e-13 * abs(arm.value) else 0.0
        return Lead(gap, estimate, "folds", len(shared), spread)

    def items(self, arm: Arm) -> dict[str, Item]:
        """A single run's per-sample scores by id. Empty when it has none, or they have no ids."""
        if arm not in self._items:
            first = arm.replicates[0]
            samples = self._sources.samples(first.entry.run, first.metric)
            self._items[arm] = _by_id(samples) if samples else {}
        return self._items[arm]

    def _matched(self, arm: Arm, other: Arm) -> list[tuple[Item, Item]]:
        theirs = self.items(other)
        return [(item, theirs[key]) for key, item in self.items(arm).items() if key in theirs]

    def _by_items(self, arm: Arm, other: Arm) -> Lead | None:
        pairs = self._matched(arm, other)
        if len(pairs) < _FEWEST_PAIRS:
            return None
        differences = [self._target.sign * (ours.value - theirs.value) for ours, theirs in pairs]
        estimate = stats.ratio_of_sums(differences, [1.0] * len(pairs), _groups(pairs))
        if estimate is None or estimate.se <= 1e-12 * abs(estimate.value):
            return None
        gap = estimate.value if abs(estimate.value) > 1e-13 * abs(arm.value) else 0.0
        return Lead(gap, estimate, "samples", len(pairs))

    def corpus_rate(self, arm: Arm) -> float | None:
        """Errors over reference length, for a mean of per-item rates whose lengths are known."""
        first = arm.replicates[0]
        if self.replicated or len(self._arms) < 2:
            return None
        samples = self._sources.samples(first.entry.run, first.metric)
        if not samples or not samples.weights or not (total := sum(samples.weights)):
            return None
        return sum(v * w for v, w in zip(samples.values, samples.weights, strict=True)) / total

    def corpus_lead(self, arm: Arm, other: Arm) -> Estimate | None:
        pairs = self._matched(arm, other)
        if len(pairs) < _FEWEST_PAIRS:
            return None
        weights = [ours.weight or 0.0 for ours, _ in pairs]
        errors = [
            self._target.sign * (ours.value - theirs.value) * weight
            for (ours, theirs), weight in zip(pairs, weights, strict=True)
        ]
        return stats.ratio_of_sums(errors, weights, _groups(pairs))

    def _by_error_bars(self, arm: Arm, other: Arm) -> Lead:
        gap, ours, theirs = self._gap(arm, other), self._error_bar(arm), self._error_bar(other)
        if not ours or not theirs or not (difference := stats.welch(ours[0], theirs[0])).se:
            return Lead(gap)
        kind = min(ours[1], theirs[1], key=_WEAKEST_FIRST.index)
        return Lead(gap, Estimate(gap, difference.se, difference.df), kind)

    def _error_bar(self, arm: Arm) -> tuple[Estimate, EvidenceKind] | None:
        """A single run's standard error: stated, or from its sd and count, or from its count."""
        metric = arm.replicates[0].metric
        seeds = stated_seeds(arm)
        count = seeds or metric.n or 0
        df = count - 1 if 1 < count < 30 else math.inf
        kind: EvidenceKind = "stated_seeds" if seeds else "stated"
        if metric.stderr is not None and 0 <= metric.stderr < math.inf:
            # All right or all wrong gives a standard error of 0, which is not certainty.
            floor = self._scale / arm.items if arm.items and is_share(metric.name) else 0.0
            is_mean = not metric.n and not {"mean", "avg"}.isdisjoint(words(metric.name))
            kind = kind if seeds or is_mean or may_count_seeds(metric) else "stderr"
            return Estimate(arm.value, metric.stderr or floor, df), kind
        if metric.sd is not None and 0 <= metric.sd < math.inf and count > 1:
            return Estimate(arm.value, max(metric.sd, self.step / 2) / math.sqrt(count), df), kind
        share = arm.value / self._scale
        if (
            is_share(metric.name)
            and min(share, 1 - share) * (metric.n or 0) > _FEWEST_OUTCOMES - 0.5
        ):
            se = self._scale * math.sqrt(share * (1 - share) / (metric.n or 1))
            return Estimate(arm.value, se, math.inf), "count"
        return None


def stated_seeds(arm: Arm) -> int | None:
    """How many seeds a row says that it is the mean of."""
    entry = arm.replicates[0].entry
    stated = {**{name: m.value for name, m in entry.metrics.items()}, **entry.run.config}
    counts = (value for key, value in stated.items() if is_a(key, "seed_counts"))
    return next((int(n) for n in counts if isinstance(n, int | float) and 1 < n < math.inf), None)


def _by_id(samples: Samples) -> dict[str, Item]:
    """Several attempts at one item are averaged. A folder that all ids share is the arm's own."""
    if not samples.ids:
        return {}
    folder = len(posixpath.commonprefix(list(samples.ids)).rpartition("/")[0])
    places: dict[str, list[int]] = {}
    for place, key in enumerate(samples.ids):
        places.setdefault(key[folder:].lstrip("/"), []).append(place)
    return {
        key: Item(
            sum(samples.values[place] for place in found) / len(found),
            samples.groups[found[0]] if samples.groups else None,
            samples.weights[found[0]] if samples.weights else None,
        )
        for key, found in places.items()
    }


def _groups(pairs: Sequence[tuple[Item, Item]]) -> list[str] | None:
    """Each pair's speaker or passage, unless there is only one."""
    groups = [ours.group or theirs.group or "" for ours, theirs in pairs]
    return groups if len(set(groups)) > 1 else None
