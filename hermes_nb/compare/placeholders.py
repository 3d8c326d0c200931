"""Numbers that stand where a result is missing: impossible values, sentinels and padding."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import median

from hermes_nb.compare.detail_cache import Sources
from hermes_nb.compare.entries import IMPOSSIBLE, PADDING, PLACEHOLDER, Entry
from hermes_nb.compare.target import Target
from hermes_nb.model import Metric
from hermes_nb.vocabulary.directions import built_in_name, meaning_of
from hermes_nb.vocabulary.ranges import Range, is_kind, is_sentinel, may_be_signed, range_of
from hermes_nb.vocabulary.roles import role_of, split_of

CODE = "impossible_value"
_ROUNDING = 1e-4  # how far past a bound arithmetic can carry a real value, relative to its peers
_FAR = 10  # times the largest real value, from which a sentinel is no longer one of them
_LOWEST_PERCENTAGE = 5


class Peers:
    """The values of one metric, by which each of them is judged."""

    def __init__(self, target: Target, values: Iterable[float]) -> None:
        self._target = target
        self._real = [v for v in values if math.isfinite(v) and not is_sentinel(v)]
        self._least, self._most = min(self._real, default=0), max(self._real, default=0)
        self._slack = _ROUNDING * min(1, median(map(abs, self._real))) if self._real else 0
        self._is_whole = all(float(value).is_integer() for value in self._real)
        self.bounds = self._bounds()

    def _bounds(self) -> Range:
        """The table's range, on these values' scale, unless they show another use of the name."""
        name, real = self._target.metric, self._real
        if not self._target.is_as_named:
            return Range()
        low, high = range_of(name)
        beyond = sum(value > high > 0 or 0 < value < low for value in real)
        if 2 * beyond > len(real) or (beyond and may_be_signed(name)):
            return Range(min(low, 0))
        are_fractions = 2 * sum(0.5 < value <= 1 for value in real) > len(real)
        if are_fractions and self._most < _LOWEST_PERCENTAGE and is_kind(name, "seldom_low"):
            return Range(low if math.isinf(low) else low / 100, 1)
        return Range(low, high)

    def flaw(self, value: float) -> str:
        """Why a finite value is no result; empty when it may be one."""
        if not self.bounds.low - self._slack <= value <= self.bounds.high + self._slack:
            return IMPOSSIBLE if math.isfinite(value) else ""
        return PLACEHOLDER if self._real and is_sentinel(value) and self._is_apart(value) else ""

    def _is_apart(self, sentinel: float) -> bool:
        name, is_lower = self._target.metric, self._target.direction == "lower"
        is_payoff = is_kind(name, "payoffs")
        if sentinel == -1:
            if is_payoff or (self._is_whole and self._least < _FAR):
                return False
            if self._least > 0:
                return is_lower or meaning_of(name).entry is not None
            return self._most < -1 and not is_lower
        is_round = abs(sentinel) < 1e15 and math.log10(abs(sentinel)).is_integer()
        if (is_round and (is_payoff or role_of(name) == "cost")) or (
            is_payoff and abs(sentinel) < 999
        ):
            return False
        is_other_sign = sentinel < 0 <= self._least and not is_payoff
        return is_other_sign or abs(sentinel) > _FAR * max(-self._least, self._most)


def is_clear_of_zero(name: str, values: Iterable[float]) -> bool:
    """Whether a 0 would be a leap from these values of an error, and not their next step."""
    others = sorted({value for value in values if math.isfinite(value) and value not in (0, -1)})
    if not others or others[0] <= _ROUNDING or not is_kind(name, "never_zero"):
        return False
    if all(float(value).is_integer() for value in others):
        return False  # a count, such as `losses` beside `wins`
    if _is_never_exact(name) and others[0] > 0.01:
        return True
    return others[0] > 1.5 * (others[1] - others[0]) if len(others) > 1 else others[0] >= 0.1


def _is_never_exact(name: str) -> bool:
    return is_kind(name, "never_exact") and built_in_name(name) is not None


def real_points(points: dict[float, float], target: Target) -> dict[float, float]:
    """A curve's value by step, without the points that hold no result."""
    finite = {step: value for step, value in points.items() if math.isfinite(value)}
    if target.trusts_values:
        return finite
    peers = Peers(target, finite.values())
    is_padded = 0 in finite.values() and is_clear_of_zero(target.metric, finite.values())
    return {s: v for s, v in finite.items() if not peers.flaw(v) and (v or not is_padded)}


def with_flaws(entries: Sequence[Entry], target: Target, sources: Sources) -> list[Entry]:
    """One condition's entries, each marked if its number is no result."""
    scored = [(entry, entry.metric) for entry in entries if entry.metric]
    if target.trusts_values:
        return list(entries)
    values = [metric.value for _, metric in scored]
    peers = Peers(target, values)
    flaws = {id(entry): peers.flaw(metric.value) for entry, metric in scored}
    zeros = [(entry, metric) for entry, metric in scored if metric.value == 0]
    if zeros and target.is_as_named:
        if is_kind(target.metric, "never_zero") or is_kind(target.metric, "above_chance"):
            sources.load((entry.run, metric) for entry, metric in zeros if metric.points)
            by_arm: dict[str, list[float]] = {}
            for entry, metric in scored:
                by_arm.setdefault(entry.arm, []).append(metric.value)
            is_leap = _is_never_exact(target.metric) and is_clear_of_zero(target.metric, values)
            leaps = {arm for arm, own in by_arm.items() if _is_leap_among_seeds(target.metric, own)}
            for entry, metric in zeros:
                if (metric.points or 0) > 1 and metric.max:
                    flaws[id(entry)] = PADDING if _is_padded(entry, metric, sources) else ""
                elif entry.arm in leaps or (is_leap and split_of(metric) != "train"):
                    flaws[id(entry)] = PLACEHOLDER
        flaws |= {id(e): flaws[id(e)] or PLACEHOLDER for e, _ in zeros if _is_row_of_zeros(e)}
    return [replace(e, flaw=flaw) if (flaw := flaws.get(id(e))) else e for e in entries]


def _is_leap_among_seeds(name: str, values: Sequence[float]) -> bool:
    return 2 * values.count(0) < len(values) and is_clear_of_zero(name, values)


def _is_padded(entry: Entry, metric: Metric, sources: Sources) -> bool:
    """Whether a curve's 0 is left from an array that was made at full length."""
    curve = sources.curve(entry.run, metric)
    if curve is None:
        return False
    if not is_kind(metric.name, "above_chance"):
        return is_clear_of_zero(metric.name, curve.values)
    last = next((value for value in reversed(curve.values) if value), 0)
    return not any(curve.values[-2:]) and 2 * last > (metric.max or 0) and metric.step != 0


def _is_row_of_zeros(entry: Entry) -> bool:
    """No model has both no error and no accuracy."""
    zeros = [name for name, metric in entry.metrics.items() if metric.value == 0]
    return any(is_kind(name, "above_chance") for name in zeros) and any(
        is_kind(name, "never_zero") and built_in_name(name) for name in zeros
    )
