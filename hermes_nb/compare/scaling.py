"""`--normalize`: each condition's scores from 0 to 1, between two reference points."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from hermes_nb.compare import stats
from hermes_nb.compare.arms import Arm
from hermes_nb.compare.report import REFERENCE, Row, Verdict, blank_row
from hermes_nb.compare.wording import names
from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import fold_name, setting_text


@dataclass(frozen=True)
class Scale:
    low: float
    span: float  # negative where lower is better

    def __call__(self, value: float) -> float:
        return (value - self.low) / self.span + 0.0

    def row(self, row: Row) -> Row:
        def ends(*pair: float | None, by: Callable[[float], float]) -> tuple[float, float] | None:
            known = [by(end) for end in pair if end is not None]
            return (min(known), max(known)) if known else None

        gaps = ends(row.gap_low, row.gap_high, by=lambda gap: gap / self.span)
        return replace(
            row,
            value=self(row.value),
            sd=row.sd and row.sd / abs(self.span),
            gap=row.gap and row.gap / self.span,
            gap_low=gaps[0] if gaps else None,
            gap_high=gaps[1] if gaps else None,
            values=tuple(map(self, row.values)),
            held_out=tuple(map(self, row.held_out)),
            interval=ends(*row.interval or (), by=self),
            corpus_rate=None,
        )

    def verdict(self, verdict: Verdict) -> Verdict:
        size, interval = abs(self.span), verdict.interval
        return replace(
            verdict,
            margin=verdict.margin and verdict.margin / size,
            interval=interval and (interval[0] / size, interval[1] / size),
            text=f"{verdict.text} These figures are before normalising.",
        )


@dataclass(frozen=True)
class Ends:
    """What 0 and 1 stand for: each an arm or a number. With neither, the worst and best arm."""

    low: str | float | None = None
    high: str | float | None = None

    @property
    def arms(self) -> list[str]:
        return [end for end in (self.low, self.high) if isinstance(end, str)]

    def __str__(self) -> str:
        if self.low is None:
            return "scaled from the worst arm (0) to the best (1)"
        return f"scaled from {setting_text(self.low)} (0) to {setting_text(self.high)} (1)"

    def scale(self, arms: Sequence[Arm], sign: int) -> Scale | str:
        """One condition's scale, or why it has none."""
        values = {arm.name: arm.value for arm in arms if arm.values}
        if not values:
            return "no arm has a score"
        if self.low is None or self.high is None:
            worst, best = (sign * end(sign * v for v in values.values()) for end in (min, max))
            # Arms that all tie are all the best.
            is_flat = stats.same_value(worst, best)
            return Scale(best - sign, sign) if is_flat else Scale(worst, best - worst)
        if lacking := [arm for arm in self.arms if arm not in values]:
            return f"{lacking[0]} has no score"
        low, high = (values[e] if isinstance(e, str) else e for e in (self.low, self.high))
        if sign * (high - low) <= 0 or stats.same_value(low, high):
            return f"{setting_text(self.high)} is no better than {setting_text(self.low)}"
        return Scale(low, high - low)


class Scaling:
    """The conditions' arms under `--normalize`; without it, everything stays as it is.

    Reference arms are the ruler and no rivals, unless one of them is also the baseline.
    """

    def __init__(
        self,
        text: str | None,
        arms: Mapping[str | None, Sequence[Arm]],
        sign: int,
        baseline: str | None,
    ) -> None:
        known = {arm.name for members in arms.values() for arm in members}
        self.ends = parse_ends(text, known) if text else None
        self.contestants = dict(arms)
        self.scales: dict[str | None, Scale] = {}
        self.lacking: dict[str | None, str] = {}
        if self.ends is None:
            return
        self._arms, self._rulers = arms, set(self.ends.arms) - {baseline}
        for condition, members in arms.items():
            if isinstance(scale := self.ends.scale(members, sign), str):
                self.lacking[condition] = scale
                del self.contestants[condition]
            else:
                self.scales[condition] = scale
                self.contestants[condition] = [a for a in members if a.name not in self._rulers]
        if not self.scales:
            reasons = names(dict.fromkeys(self.lacking.values()), last="or")
            raise LedgerError(f"No condition can be normalised: {reasons}. LOW is the worse end.")
        if known <= self._rulers:
            raise LedgerError("Only the two reference arms are here, so nothing is left to rank.")

    def verdict(self, verdict: Verdict) -> Verdict:
        return self.scales[verdict.condition].verdict(verdict) if self.ends else verdict

    def rows(self, condition: str | None, rows: Sequence[Row]) -> list[Row]:
        if self.ends is None:
            return list(rows)
        keys = {key for row in rows for key in row.config}
        rulers = (arm for arm in self._arms[condition] if arm.name in self._rulers)
        return list(
            map(self.scales[condition].row, [*rows, *(_ruler(condition, a, keys) for a in rulers)])
        )


def _ruler(condition: str | None, arm: Arm, keys: Collection[str]) -> Row:
    return replace(
        blank_row(condition, arm.name),
        value=arm.value,
        seeds=len(arm.values),
        runs=tuple(run.name for run in arm.runs),
        source_paths=tuple(dict.fromkeys(filter(None, (run.path_of() for run in arm.runs)))),
        config={key: value for key, value in arm.settings.items() if key in keys},
        status=REFERENCE,
    )


def unscaled_text(reasons: Mapping[str | None, str]) -> str:
    where: dict[str, list[str]] = {}
    for condition, reason in reasons.items():
        where.setdefault(reason, []).append(condition or "(no condition)")
    told = "; ".join(f"{', '.join(found)} ({reason})" for reason, found in where.items())
    return told and f"Not shown, having no scale: {told}."


def parse_ends(text: str, arms: Collection[str]) -> Ends:
    """An arm's name may hold a colon too, so each colon is tried."""
    if text == "minmax":
        return Ends()

    def end(word: str) -> str | float | None:
        alike = [word] if word in arms else [a for a in arms if fold_name(a) == fold_name(word)]
        number = as_number(word)
        is_number = number is not None and math.isfinite(number)
        return alike[0] if len(alike) == 1 else number if is_number else None

    splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == ":"]
    for low, high in splits:
        if end(low) is not None and end(high) is not None:
            return Ends(end(low), end(high))
    if not splits:
        raise LedgerError(
            f"--normalize takes minmax, or LOW:HIGH with two arms or numbers, not {text!r}. "
            f"The arms are {listing(sorted(arms))}."
        )
    raise unknown_name("reference arm", next(w for w in splits[0] if end(w) is None), arms)
