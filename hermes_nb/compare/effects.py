"""Which factor matters: main effects and pairwise interactions, where the design can show them.

Every effect is a weighted sum of arms' means. Where arms differ in nothing but the factor, it is
the mean of those differences. Otherwise it comes from the linear model with all pairs, if the
design determines it there.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hermes_nb.compare import stats
from hermes_nb.compare.differences import is_circumstance, takes_effect, without_outputs
from hermes_nb.compare.report import Comparison, Row
from hermes_nb.compare.stats import Estimate
from hermes_nb.compare.wording import counted, names
from hermes_nb.errors import LedgerError
from hermes_nb.formats.numbers import as_number
from hermes_nb.layout.pinning import lay_out
from hermes_nb.layout.selection import setting_named
from hermes_nb.model import Pins, setting_text
from hermes_nb.vocabulary.labels import is_baseline
from hermes_nb.vocabulary.words import natural_order

_Factors: TypeAlias = dict[str, list[str]]  # each factor's level in each arm
_Term: TypeAlias = tuple[tuple[str, str], ...]  # one (factor, level), or two
_Numbers: TypeAlias = NDArray[np.float64]
_OFF = ("false", "none", "off", "no", "0", "unset")
_MOST_PARAMETERS = 2000


@dataclass(frozen=True)
class Effect:
    condition: str | None
    term: str
    against: str  # the reference levels
    effect: float  # NaN when the design cannot give it
    low: float | None = None
    high: float | None = None
    note: str = ""
    is_pair: bool = False


def effects(comparison: Comparison) -> tuple[list[Effect], list[str]]:
    """The effects in each condition, and the pairs of factors that the design cannot test."""
    axes = _arm_axes(comparison)
    found: list[Effect] = []
    untested: dict[str, None] = {}
    for verdict in comparison.verdicts:
        rows = [r for r in comparison.rows if r.condition == verdict.condition and r.rank]
        if len(rows) > 1:
            design = _Design(rows, _factors(rows, axes, comparison), comparison.baseline)
            found += design.main_effects()
            for pair in combinations(design.factors, 2):
                own = list(design.interactions(*pair))
                found += own
                untested |= {} if own else {" × ".join(pair): None}
    if not found:
        raise LedgerError(
            "Effects need two arms that differ in a setting or a part of their names."
        )
    if all(math.isnan(effect.effect) for effect in found):
        raise LedgerError(
            f"This design confounds every factor: {found[0].term} {found[0].note}. Run arms that "
            "differ in one factor only, or name the real factors with --by."
        )
    return found, list(untested)


def _arm_axes(comparison: Comparison) -> dict[str, dict[str, str]]:
    """The axes that make the arms' names, each with its level by run."""
    runs = comparison.runs
    layout = lay_out(runs, runs[0].pins or Pins())
    members = [member.run.name for member in layout.grid.members]
    return {axis.name: dict(zip(members, axis.values, strict=True)) for axis in layout.arms}


def _cells(factors: _Factors) -> int:
    return len(set(zip(*factors.values(), strict=True))) or 1


def _factors(
    rows: Sequence[Row], axes: Mapping[str, Mapping[str, str]], comparison: Comparison
) -> _Factors:
    """The settings in which the arms differ, and then the axes that say something more."""
    request, runs = comparison.request, comparison.runs
    roles = runs[0].pins.roles if runs[0].pins else {}
    named = {setting_named(runs, key) or key for key in request.by}
    configs = [without_outputs(row.arm, row.config) for row in rows]

    def is_factor(key: str) -> bool:
        if named:
            return key in named
        is_chosen = takes_effect(key) and not is_circumstance(key)
        return is_chosen and key not in request.tune and roles.get(key, "arm") == "arm"

    factors = {
        key: [
            setting_text(c[key]).replace("None", "none") if key in c else "unset" for c in configs
        ]
        for key in dict.fromkeys(key for config in configs for key in config)
        if is_factor(key)
    }
    for name, by_run in axes.items():
        own = [by_run.get(row.runs[0]) or "unset" for row in rows]
        if _cells(factors | {name: own}) > _cells(factors):
            factors[name] = own
    factors = {name: levels for name, levels in factors.items() if len(set(levels)) > 1}
    for name, levels in list(factors.items()):
        rest = {other: each for other, each in factors.items() if other != name}
        is_label = len(set(levels)) == len(rows) and any(as_number(v) is None for v in levels)
        if is_label and _cells(rest) == len(rows) > max(map(len, map(set, rest.values()))):
            del factors[name]  # it only spells the others
    return factors if _cells(factors) == len(rows) else factors | {"arm": [r.arm for r in rows]}


def _control_first(level: str) -> tuple[bool, float, object]:
    number = as_number(level)
    is_control = level.lower() in _OFF or is_baseline(level)
    return not is_control, math.inf if number is None else number, natural_order(level)


def _over_seeds(row: Row) -> Estimate | None:
    """None with too few seeds for an error of the arm's own."""
    if row.seeds < stats.ENOUGH_SEEDS:
        return None
    if row.record:
        return row.record.over_seeds
    if row.sd is None:
        return None
    return Estimate(row.value, row.sd / math.sqrt(row.seeds), row.seeds - 1)


class _Design:
    def __init__(self, rows: Sequence[Row], factors: _Factors, baseline: str | None) -> None:
        self.rows, self.factors = rows, factors
        self.levels = {f: sorted(set(own), key=_control_first) for f, own in factors.items()}
        arms = [row.arm for row in rows]
        self.reference = {
            factor: own[arms.index(baseline)] if baseline in arms else self.levels[factor][0]
            for factor, own in factors.items()
        }
        self.means = np.array([row.value for row in rows])
        self._contexts: dict[tuple[str, ...], list[dict[tuple[str, ...], int]]] = {}

    def _others(self, factor: str) -> list[tuple[str, str]]:
        return [(factor, level) for level in self.levels[factor] if level != self.reference[factor]]

    def main_effects(self) -> Iterator[Effect]:
        for factor in self.factors:
            for term in self._others(factor):
                yield self._effect((term,)) or self._told((term,), math.nan, note=self._why(factor))

    def interactions(self, first: str, second: str) -> Iterator[Effect]:
        run = set(zip(self.factors[first], self.factors[second], strict=True))
        for term in product(self._others(first), self._others(second)):
            if (term[0][1], term[1][1]) in run and (effect := self._effect(term)):
                yield effect

    def _why(self, factor: str) -> str:
        own = {factor: self.factors[factor]}
        tied = [
            other
            for other, levels in self.factors.items()
            if other != factor
            and _cells(own | {other: levels}) == max(_cells(own), len(self.levels[other]))
        ]
        if tied:
            return f"is confounded with {names(tied)}"
        return "never changes alone, and is confounded with a pair of other factors"

    def _told(
        self, term: _Term, value: float, estimate: Estimate | None = None, note: str = ""
    ) -> Effect:
        low, high = estimate.interval() if estimate else (None, None)
        text = " × ".join(f"{factor}={level}" for factor, level in term)
        against = ", ".join(f"{factor}={self.reference[factor]}" for factor, _ in term)
        return Effect(self.rows[0].condition, text, against, value, low, high, note, len(term) > 1)

    def _effect(self, term: _Term) -> Effect | None:
        weights, note = self._matched(term)
        if (note or weights is None) and (modelled := self._modelled(term)) is not None:
            weights, note = modelled, "assumes that no three factors interact"
        if weights is None:
            return None
        value = float(weights @ self.means)
        value = 0.0 if abs(value) < 1e-13 * abs(self.means).max() else value
        return self._told(term, value, self._estimate(value, weights), note)

    def _corners(self, term: _Term) -> dict[tuple[str, ...], int]:
        """The levels that a difference, or a difference of differences, adds and subtracts."""
        sides = [((level, 1), (self.reference[factor], -1)) for factor, level in term]
        return {
            tuple(level for level, _ in corner): math.prod(sign for _, sign in corner)
            for corner in product(*sides)
        }

    def _matched(self, term: _Term) -> tuple[_Numbers | None, str]:
        own = tuple(factor for factor, _ in term)
        rest = [factor for factor in self.factors if factor not in own]
        if own not in self._contexts:
            groups: dict[tuple[str, ...], dict[tuple[str, ...], int]] = {}
            for arm in range(len(self.rows)):
                context, cell = (tuple(self.factors[f][arm] for f in each) for each in (rest, own))
                groups.setdefault(context, {})[cell] = arm
            self._contexts[own] = list(groups.values())
        corners = self._corners(term)
        whole = [arms for arms in self._contexts[own] if corners.keys() <= arms.keys()]
        if not whole:
            return None, ""
        weights = np.zeros(len(self.rows))
        for arms, (corner, sign) in product(whole, corners.items()):
            weights[arms[corner]] = sign / len(whole)
        possible = math.prod(len(self.levels[factor]) for factor in rest)
        if len(whole) == possible:
            return weights, ""
        if len(whole) > 1:
            return weights, f"from {len(whole):,} of {counted(possible, 'setting')} of the others"
        arm = whole[0][next(iter(corners))]
        return weights, f"only at {names(f'{f}={self.factors[f][arm]}' for f in rest)}"

    @cached_property
    def _model(self) -> tuple[dict[_Term, int], _Numbers, _Numbers] | None:
        """A column for each level and pair of levels: their places, the matrix, its inverse."""
        sizes = [len(levels) for levels in self.levels.values()]
        if sum(a * b for a, b in combinations(sizes, 2)) > _MOST_PARAMETERS:
            return None
        terms: list[_Term] = [
            tuple(zip(own, levels, strict=True))
            for count in (1, 2)
            for own in combinations(self.factors, count)
            for levels in product(*(self.levels[factor] for factor in own))
        ]
        matrix = np.array(
            [[all(self.factors[f][arm] == v for f, v in t) for t in terms]
             for arm in range(len(self.rows))], dtype=float,
        )  # fmt: skip
        return {t: n for n, t in enumerate(terms)}, matrix, np.linalg.pinv(matrix, 1e-10)

    def _modelled(self, term: _Term) -> _Numbers | None:
        if self._model is None:
            return None
        places, matrix, inverse = self._model
        own = [factor for factor, _ in term]
        wanted = np.zeros(len(places))
        corners = self._corners(term)
        for column, place in places.items():
            levels = dict(column)
            if all(factor in levels for factor in own):
                share = math.prod(len(self.levels[f]) for f in levels if f not in own)
                wanted[place] = corners.get(tuple(levels[f] for f in own), 0) / share
        weights = wanted @ inverse
        return weights if np.allclose(weights @ matrix, wanted, atol=1e-8) else None

    def _estimate(self, value: float, weights: _Numbers) -> Estimate | None:
        """Welch's with three runs of each arm. Else a pooled sd, or the model's residuals."""
        used = [(w, row) for w, row in zip(weights, self.rows, strict=True) if abs(w) > 1e-10]
        errors = [(weight, error) for weight, row in used if (error := _over_seeds(row))]
        if len(errors) == len(used):
            total = Estimate(0, 0, math.inf)
            for weight, error in errors:
                total = stats.welch(total, Estimate(0, abs(weight) * error.se, error.df))
            return Estimate(value, total.se, total.df) if total.se else None
        sd, df = self._noise
        se = sd * math.hypot(*(weight / math.sqrt(row.seeds) for weight, row in used))
        return Estimate(value, se, df) if se else None

    @cached_property
    def _noise(self) -> tuple[float, int]:
        sd, df = stats.pooled_sd((row.values for row in self.rows), 0)
        if df or self._model is None:
            return sd, df
        _, matrix, inverse = self._model
        df = len(self.rows) - round(float(np.trace(matrix @ inverse)))
        residuals = self.means - matrix @ inverse @ self.means
        return (math.hypot(*residuals) / math.sqrt(df) if df else 0.0), df
