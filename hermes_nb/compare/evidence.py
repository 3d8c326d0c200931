"""How sure the gap between two arms is, by the best evidence that their files hold."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeGuard

from hermes_nb.compare import stats
from hermes_nb.compare.arms import Arm, may_count_seeds
from hermes_nb.compare.detail_cache import Sources, may_have_samples
from hermes_nb.compare.differences import is_a
from hermes_nb.compare.metric_kinds import is_share
from hermes_nb.compare.paired_items import Item, by_id, groups_of
from hermes_nb.compare.report import EvidenceKind
from hermes_nb.compare.stats import ENOUGH_SEEDS, ONE_SIDED_LEVEL, Estimate
from hermes_nb.compare.target import Target
from hermes_nb.formats.rounding import finest_place
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import joined, leaf, words

_FEWEST_PAIRS = 20
_FEWEST_OUTCOMES = 10
_NORMAL_FROM = 30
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


class _ErrorBar(NamedTuple):
    mean: Estimate
    kind: EvidenceKind


class StatedRepeats(NamedTuple):
    size: int
    noun: str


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
        place = finest_place(values)
        if not is_share(self._target.metric):
            return place
        items = max(arm.items or 0 for arm in self._arms)
        if not items and place / self._scale < 2e-4:
            shares = (value / self._scale for value in values)
            items = stats.common_denominator(shares, place / self._scale) or 0
        if not items:
            return place
        # Scores rounded to 0.91 hide more than one item in 10,000. A round 1.0 is only a ceiling.
        return max(self._scale / items, min(place, self._scale / 100))

    @cached_property
    def _pooled(self) -> tuple[float, int]:
        return stats.pooled_sd((arm.values for arm in self._arms), self.step)

    @cached_property
    def has_rows_like_items(self) -> bool:
        """Whether the replicates are unlabelled hits and misses, as one run's test items are."""
        runs = (run for arm in self._arms for run in arm.runs)
        return (
            self.replicated
            and is_share(self._target.metric)
            and all(value in (0, 1) for arm in self._arms for value in arm.values)
            and all(run.seed is None and run.fold is None for run in runs)
        )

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
        return bar.mean.interval() if bar else None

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
            pooled, df = self._pooled
            # A row that states a wider spread of its own keeps it.
            sds = [max(pooled, _stated_sd(each)) for each in (arm, other)]
            se = math.hypot(sds[0] / math.sqrt(counts[0]), sds[1] / math.sqrt(counts[1]))
            return Lead(gap, Estimate(gap, se, df), "seeds", spread=math.hypot(*sds))
        ours, theirs = self._mean(arm), self._mean(other)
        difference = stats.welch(ours, theirs)
        estimate = Estimate(gap, difference.se, difference.df)
        spread = math.hypot(ours.se * math.sqrt(counts[0]), theirs.se * math.sqrt(counts[1]))
        over_best_run = self._over_best_run(arm, other, estimate)
        return Lead(gap, estimate, "seeds", spread=spread, over_best_run=over_best_run)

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
        return Lead(_paired_gap(arm, estimate), estimate, "folds", len(shared), spread)

    def items(self, arm: Arm) -> dict[str, Item]:
        """A single run's per-sample scores by id. Empty when it has none, or they have no ids."""
        if arm not in self._items:
            first = arm.replicates[0]
            samples = self._sources.samples(first.entry.run, first.metric)
            self._items[arm] = by_id(samples) if samples else {}
        return self._items[arm]

    def _matched(self, arm: Arm, other: Arm) -> list[tuple[Item, Item]]:
        theirs = self.items(other)
        return [(item, theirs[key]) for key, item in self.items(arm).items() if key in theirs]

    def disagreements(self, arm: Arm, other: Arm) -> int:
        """On how many shared items two single runs scored differently."""
        return sum(ours.value != theirs.value for ours, theirs in self._matched(arm, other))

    def _by_items(self, arm: Arm, other: Arm) -> Lead | None:
        pairs = self._matched(arm, other)
        if len(pairs) < _FEWEST_PAIRS:
            return None
        differences = [self._target.sign * (ours.value - theirs.value) for ours, theirs in pairs]
        estimate = stats.ratio_of_sums(differences, [1.0] * len(pairs), groups_of(pairs))
        if estimate is None or estimate.se <= 1e-12 * abs(estimate.value):
            return None
        return Lead(_paired_gap(arm, estimate), estimate, "samples", len(pairs))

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
        return stats.ratio_of_sums(errors, weights, groups_of(pairs))

    def _by_error_bars(self, arm: Arm, other: Arm) -> Lead:
        gap, ours, theirs = self._gap(arm, other), self._error_bar(arm), self._error_bar(other)
        if not ours or not theirs or not (difference := stats.welch(ours.mean, theirs.mean)).se:
            return Lead(gap)
        kind = min(ours.kind, theirs.kind, key=_WEAKEST_FIRST.index)
        return Lead(gap, Estimate(gap, difference.se, difference.df), kind)

    def _error_bar(self, arm: Arm) -> _ErrorBar | None:
        """A single run's standard error: stated, or from its sd and count, or from its count."""
        metric = arm.replicates[0].metric
        seeds = repeats.size if (repeats := stated_repeats(arm)) else None
        count = seeds or metric.n or 0
        df = count - 1 if 1 < count < _NORMAL_FROM else math.inf
        kind: EvidenceKind = "stated_seeds" if seeds else "stated"
        binomial = self._binomial_error(arm)
        stderr = metric.stderr if _is_spread(metric.stderr) else None
        # A score in percent is often saved beside the standard error of its fraction.
        if stderr is not None and (seeds or not binomial or stderr > binomial / 10):
            # All right or all wrong gives a standard error of 0, which is not certainty.
            floor = self._scale / arm.items if arm.items and is_share(metric.name) else 0.0
            is_mean = not metric.n and not {"mean", "avg"}.isdisjoint(words(metric.name))
            kind = kind if seeds or is_mean or may_count_seeds(metric) else "stderr"
            return _ErrorBar(Estimate(arm.value, stderr or floor, df), kind)
        if _is_spread(metric.sd) and count > 1 and (seeds or _sd_is_over_count(arm, binomial)):
            se = max(metric.sd, self.step / 2) / math.sqrt(count)
            return _ErrorBar(Estimate(arm.value, se, df), kind)
        # A wider sd over who knows what shows that the items are not all the luck there is.
        if not binomial or _stated_sd(arm) > binomial:
            return None
        return _ErrorBar(Estimate(arm.value, binomial, math.inf), "count")

    def _binomial_error(self, arm: Arm) -> float | None:
        """Of an accuracy with enough hits and misses."""
        share, items = arm.value / self._scale, arm.items or 0
        if not is_share(self._target.metric):
            return None
        if min(share, 1 - share) * items < _FEWEST_OUTCOMES - 0.5:
            return None
        return self._scale * math.sqrt(share * (1 - share) / items)


def _paired_gap(arm: Arm, difference: Estimate) -> float:
    """Zero where the differences cancel but for float noise."""
    return 0.0 if stats.same_value(arm.value, arm.value - difference.value) else difference.value


def _is_spread(value: float | None) -> TypeGuard[float]:
    return value is not None and 0 <= value < math.inf


def _stated_sd(arm: Arm) -> float:
    sd = arm.replicates[0].metric.sd
    return sd if len(arm.values) == 1 and _is_spread(sd) else 0.0


def stated_repeats(arm: Arm) -> StatedRepeats | None:
    """How many seeds or folds a row says that it is the mean of. Of both, the fewer."""
    entry = arm.replicates[0].entry
    stated = {**{name: m.value for name, m in entry.metrics.items()}, **entry.run.config}
    found = (
        StatedRepeats(int(value), noun)
        for key, value in stated.items()
        for noun, kind in (("seeds", "seed_counts"), ("folds", "fold_counts"))
        if is_a(key, kind) and isinstance(value, int | float) and 2 <= value < math.inf
    )
    return min(found, default=None)


def _sd_is_over_count(arm: Arm, binomial: float | None) -> bool:
    """Whether a row's `n` counts the very values that its sd is taken over.

    A dataset's size often stands beside an sd over folds or seeds, so this has to be shown.
    """
    first = arm.replicates[0]
    metric, count = first.metric, first.metric.n or 0
    if metric.basis == "samples":
        return True
    if binomial and math.isclose(metric.sd or 0, binomial * math.sqrt(count), rel_tol=0.1):
        return True  # the sd of so many hits and misses
    config = first.entry.run.config
    keys = [key for key, value in config.items() if role_of(key) == "count" and value == count]
    if any(_counts_values_of(key, metric.name) for key in keys):
        return True
    return may_count_seeds(metric) and all(joined(leaf(key)) in ("n", "count") for key in keys)


def _counts_values_of(key: str, metric: str) -> bool:
    """The `count` beside a bare `mean`, a count filed under the metric, or one of episodes."""
    last, owner = joined(leaf(key)), words(key)[:-1]
    is_own = owner == tuple(word for word in words(metric) if word not in ("mean", "avg"))
    is_count = last == "count" or (last == "n" and bool(owner))
    return (is_count and is_own) or last.endswith("episodes")
