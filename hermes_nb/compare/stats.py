"""The formulas. Spreads go through `hypot`, so a diverged run's 1e200 cannot overflow them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hermes_nb.formats.rounding import finest_place, significant_digits

ONE_SIDED_LEVEL = 0.025
ENOUGH_SEEDS = 3
_COLLAPSE_FACTOR = 10
_MOST_ITEMS_INFERRED = 5000
_FLOAT32_ERROR = 6e-8


@lru_cache(maxsize=1 << 12)
def critical_value(df: float, level: float = ONE_SIDED_LEVEL) -> float:
    """The point of Student's t with `level` of the distribution above it."""
    from scipy.special import stdtrit

    return -float(stdtrit(df, level))


@dataclass(frozen=True)
class Estimate:
    """A mean, or a difference of two, with its standard error."""

    value: float
    se: float
    df: float

    def interval(self) -> tuple[float, float]:
        reach = critical_value(self.df) * self.se
        return self.value - reach, self.value + reach

    def above_zero(self, level: float = ONE_SIDED_LEVEL) -> bool:
        return self.value > critical_value(self.df, level) * self.se


def mean(values: Sequence[float]) -> float:
    """Exact for equal values, and independent of their order, so that ties are ties."""
    low, high = min(values), max(values)
    if low == high:
        return low
    if max(-low, high) > 1e300:
        return math.fsum(value / len(values) for value in values)
    return math.fsum(values) / len(values)


def sample_sd(values: Sequence[float]) -> float:
    centre = mean(values)
    return math.hypot(*(value - centre for value in values)) / math.sqrt(len(values) - 1)


def floored_sd(values: Sequence[float], step: float) -> float:
    """The sd, held to half the metric's step so that equal scores do not look certain."""
    return max(sample_sd(values), step / 2)


def mean_of(values: Sequence[float], step: float = 0.0) -> Estimate:
    count = len(values)
    return Estimate(mean(values), floored_sd(values, step) / math.sqrt(count), count - 1)


def welch(first: Estimate, second: Estimate) -> Estimate:
    """The difference of two independent means, with Satterthwaite's degrees of freedom."""
    se = math.hypot(first.se, second.se)
    inverse = sum((part.se / se) ** 4 / part.df for part in (first, second)) if se else 0.0
    return Estimate(first.value - second.value, se, 1 / inverse if inverse > 0 else math.inf)


def pooled_sd(groups: Iterable[Sequence[float]], step: float) -> tuple[float, int]:
    """The spread within all the groups together, and its degrees of freedom."""
    repeated = [values for values in groups if len(values) > 1]
    df = sum(len(values) - 1 for values in repeated)
    parts = (floored_sd(values, step) * math.sqrt((len(values) - 1) / df) for values in repeated)
    return math.hypot(*parts), df


def ratio_of_sums(
    tops: Sequence[float], bottoms: Sequence[float], groups: Sequence[str] | None = None
) -> Estimate | None:
    """Σtop / Σbottom over items; a mean when every bottom is 1.

    Items of one group are not independent, so their residuals are summed first.
    """
    total = sum(bottoms)
    if total <= 0:
        return None
    ratio = sum(tops) / total
    residuals = [top - ratio * bottom for top, bottom in zip(tops, bottoms, strict=True)]
    if groups is not None:
        sums: dict[str, float] = {}
        for group, residual in zip(groups, residuals, strict=True):
            sums[group] = sums.get(group, 0.0) + residual
        residuals = list(sums.values())
    if (count := len(residuals)) < 2:
        return None
    se = math.hypot(*residuals) * math.sqrt(count / (count - 1)) / total
    return Estimate(ratio, se, count - 1)


def has_collapsed_run(merits: Sequence[float], step: float) -> bool:
    """Whether the worst of three or more runs lies far below the rest. Higher is better."""
    worst, second_worst, *_, best = sorted(merits)
    return second_worst - worst > _COLLAPSE_FACTOR * max(best - second_worst, step)


def outliers(values: Sequence[float], usual_range: float) -> list[float]:
    """The fewer of two clusters that lie far apart, such as runs that diverged; else nothing."""
    ordered = sorted(values)
    for place in range(1, len(ordered)):
        low, high = ordered[:place], ordered[place:]
        widest = max(low[-1] - low[0], high[-1] - high[0], usual_range)
        if len(low) != len(high) and high[0] - low[-1] > _COLLAPSE_FACTOR * widest:
            return min(low, high, key=len)
    return []


def seeds_to_show(gap: float, spread: float) -> float:
    """Seeds per arm that show a real gap about four times in five. `spread` is per pair of runs."""
    ratio = spread / gap if gap > 0 else math.inf
    return math.ceil(8 * ratio * ratio) + 2 if ratio < 1e6 else math.inf


def same_value(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=1e-13)


def common_denominator(values: Iterable[float], place: float) -> int | None:
    """The fewest items that every value could be a share of: 36 for 0.97222 and 0.94444.

    `place` is what they were rounded to. Only counts that would rarely fit by chance are tried.
    """
    counts = np.arange(1, min(_MOST_ITEMS_INFERRED, 0.02 / place) + 1)
    for value in set(values):
        slack = max(place * 0.501, abs(value) * _FLOAT32_ERROR)
        counts = counts[abs(counts * value - np.rint(counts * value)) <= counts * slack]
        if not len(counts):
            return None
    return int(counts[0])


def is_distinctive(value: float) -> bool:
    """Whether it has six digits or more, and is no simple fraction such as 35/36."""
    if not math.isfinite(value) or value == int(value) or significant_digits(value)[0] < 6:
        return False
    return (common_denominator([value], finest_place([value])) or math.inf) > 500
