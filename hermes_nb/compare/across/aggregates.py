"""An arm's scores in several conditions as one number, and how far luck could move it."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hermes_nb.compare import stats
from hermes_nb.compare.stats import Estimate
from hermes_nb.formats import rounding
from hermes_nb.model import Aggregate

Numbers: TypeAlias = NDArray[np.float64]
LEVEL = 2 * stats.ONE_SIDED_LEVEL
_MOST_DELETIONS = 100


def without_noise(values: Numbers) -> Numbers:
    rounded = [rounding.without_noise(value) for value in values.ravel()]
    return np.reshape(rounded, values.shape)


@dataclass(frozen=True)
class Scores:
    """One arm's results: a row for each condition, a column for each seed, NaN where none."""

    cells: Numbers

    @classmethod
    def of(cls, conditions: Sequence[Sequence[tuple[Hashable, float]]]) -> Scores:
        """From each condition's (seed, value) pairs.

        A seed keeps its column throughout, since one trained model may have been scored in every
        condition. Where conditions have seeds of their own, those line up by their order.
        """
        most = max(map(len, conditions))
        seeds = dict.fromkeys(seed for pairs in conditions for seed, _ in pairs)
        columns = {seed: column for column, seed in enumerate(seeds)}
        are_distinct = all(len(dict(pairs)) == len(pairs) for pairs in conditions)
        are_shared = are_distinct and len(seeds) < 2 * most
        cells = np.full((len(conditions), len(seeds) if are_shared else most), np.nan)
        for row, pairs in zip(cells, conditions, strict=True):
            places = [columns[seed] for seed, _ in pairs] if are_shared else range(len(pairs))
            row[list(places)] = [value for _, value in pairs]
        return cls(cells)

    @cached_property
    def counts(self) -> NDArray[np.int_]:
        return np.asarray((~np.isnan(self.cells)).sum(axis=1))

    @cached_property
    def means(self) -> Numbers:
        return without_noise(np.nanmean(self.cells, axis=1))

    def overall(self, how: Aggregate) -> float:
        return aggregate(self.cells, how)

    def by_seed(self, how: Aggregate) -> list[float]:
        """The overall score of each seed that ran in every condition."""
        whole = (column for column in self.cells.T if not np.isnan(column).any())
        return [aggregate(column[:, None], how) for column in whole]

    def over_seeds(self, how: Aggregate) -> Estimate | None:
        """The jackknife that leaves one seed out of all conditions at once.

        For a mean, that is the t interval of each seed's overall score. It needs two seeds in
        every condition.
        """
        width = self.cells.shape[1]
        groups = min(width, _MOST_DELETIONS)
        rests = [self.cells[:, np.arange(width) % groups != group] for group in range(groups)]
        if any(np.isnan(rest).all(axis=1).any() for rest in rests):
            return None
        without = [aggregate(rest, how) for rest in rests]
        se = stats.sample_sd(without) * (groups - 1) / math.sqrt(groups)
        seeds = min(groups, len(self.counts) / float((1 / self.counts).sum()))
        return Estimate(self.overall(how), se, seeds - 1) if math.isfinite(se) else None


def aggregate(cells: Numbers, how: Aggregate) -> float:
    """As rliable defines them. Each condition weighs the same, however many seeds it has."""
    if how == "iqm":
        return _interquartile_mean(cells)
    means = np.nanmean(cells, axis=1)
    if how == "median":
        return float(np.median(means))
    if how == "geomean":
        return float(np.exp(np.log(means).mean())) if (means > 0).all() else math.nan
    return stats.mean(means.tolist())


def _interquartile_mean(cells: Numbers) -> float:
    """The mean of the middle half of all runs."""
    present = ~np.isnan(cells)
    weights = (present / present.sum(axis=1, keepdims=True))[present] / len(cells)
    order = np.argsort(values := cells[present])
    cut = (len(values) // 4) / len(values)
    kept = np.diff(np.clip(np.cumsum(weights[order]), cut, 1 - cut), prepend=cut)
    inside = kept > 1e-12
    return float(np.average(values[order][inside], weights=kept[inside]))


def over_conditions(means: Numbers, how: Aggregate) -> tuple[float, float] | None:
    """A 95% interval that takes the conditions for a sample of their kind."""
    from scipy.stats import mstats, quantile_test

    if len(means) < (4 if how == "iqm" else 2):
        return None
    if how == "median":
        ends: Any = quantile_test(means).confidence_interval(1 - LEVEL)
        low, high = ends.low, ends.high
    elif how == "iqm":
        low, high = np.ravel(mstats.trimmed_mean_ci(means, limits=(0.25, 0.25), alpha=LEVEL))
    elif how == "geomean":
        low, high = np.exp(stats.mean_of(np.log(means).tolist()).interval())
    else:
        low, high = stats.mean_of(means.tolist()).interval()
    return (float(low), float(high)) if math.isfinite(low + high) else None


def ranks(merits: Numbers) -> Numbers:
    """Each arm's (row's) rank in each condition. Higher merit is better, and ties share a mean."""
    from scipy.stats import rankdata

    return np.asarray(rankdata(-merits, axis=0), dtype=float)


def run_ranks(arms: Sequence[Scores]) -> list[Scores]:
    """Each run's rank among all runs of its condition, the best highest: a scale for any task."""
    from scipy.stats import rankdata

    pooled = rankdata(np.hstack([arm.cells for arm in arms]), axis=1, nan_policy="omit")
    ends = np.cumsum([arm.cells.shape[1] for arm in arms])[:-1]
    return [Scores(part) for part in np.hsplit(np.asarray(pooled, dtype=float), ends)]


def probability_of_improvement(arm: Scores, other: Scores) -> float:
    """That a run of `arm` beats one of `other` in a condition drawn at random. A tie is half."""
    ours, theirs = arm.cells[:, :, None], other.cells[:, None, :]
    better = (ours > theirs).sum(axis=(1, 2)) + (ours == theirs).sum(axis=(1, 2)) / 2
    return float((better / (arm.counts * other.counts)).mean())


def sign_test(wins: int, losses: int) -> float:
    """The two-sided p of so uneven a split."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def signed_rank_test(differences: Numbers) -> tuple[float, bool]:
    """Wilcoxon's two-sided p, and whether the positive differences outweigh the rest."""
    from scipy.stats import rankdata, wilcoxon

    differences = differences[differences != 0]
    if not len(differences):
        return 1.0, False
    # Equal gaps must tie, though they were taken between different scores.
    differences = np.array([float(f"{each:.9e}") for each in differences])
    is_ahead = (np.sign(differences) * rankdata(abs(differences))).sum() > 0
    return float(wilcoxon(differences).pvalue), bool(is_ahead)


def friedman_test(merits: Numbers) -> float | None:
    """The p of all arms ranking alike. It takes three arms."""
    from scipy.stats import friedmanchisquare

    if len(merits) < 3 or (merits == merits[0]).all():
        return None
    return float(friedmanchisquare(*merits).pvalue)


@lru_cache(maxsize=1 << 8)
def critical_difference(arms: int, conditions: int) -> float:
    """Nemenyi's: how far apart two mean ranks must lie to differ at 5%."""
    from scipy.stats import studentized_range

    reach = float(studentized_range.ppf(1 - LEVEL, arms, np.inf))
    return reach * math.sqrt(arms * (arms + 1) / (12 * conditions))
