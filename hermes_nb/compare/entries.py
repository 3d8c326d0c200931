"""Each run's part in each condition."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from hermes_nb.compare.target import Target
from hermes_nb.model import Metric, Run, Status, setting_text
from hermes_nb.vocabulary.words import natural_order

# Why a finite number is no result.
IMPOSSIBLE, PLACEHOLDER, PADDING = FLAWS = ("out of range", "a placeholder", "padded")


@dataclass(slots=True)
class Entry:
    """One run within one condition."""

    run: Run
    metrics: dict[str, Metric]  # all from one checkpoint
    metric: Metric | None = None  # the ranked one
    last_step: float | None = None  # how far the run had got, which a best checkpoint hides
    lacks: str = ""  # why the requested checkpoint has no value
    looks: int = 0  # evaluations that the checkpoint was the best of
    flaw: str = ""  # one of `FLAWS`

    @property
    def arm(self) -> str:
        return self.run.arm or self.run.name

    @property
    def step_axis(self) -> str:
        return self.run.axis_of(self.metric) if self.metric else self.run.step_axis or "step"

    def left_out(self, statuses: Collection[Status]) -> str:
        """Why it does not count, in a word or two; empty when it does."""
        if self.run.status not in statuses:
            return self.run.status
        if self.metric is None:
            stopped = self.run.status in ("failed", "unfinished", "planned")
            return self.lacks or (self.run.status if stopped else "missing")
        if not math.isfinite(self.metric.value):
            return "NaN" if math.isnan(self.metric.value) else "infinite"
        return self.flaw


@dataclass(slots=True)
class Replicate:
    """One independent result. `entry` stands for it when several runs repeat it."""

    value: float
    metric: Metric
    entry: Entry
    repeats: tuple[Entry, ...] = ()  # averaged with it
    replaced: tuple[Entry, ...] = ()  # earlier rows of its seed, which do not count


def by_condition(runs: Sequence[Run], target: Target) -> dict[str | None, list[Entry]]:
    """Every condition's entries, whether or not it has the metric, in natural order."""
    found: dict[str | None, list[Entry]] = {}
    empty: list[Run] = []
    spanning = False
    for run in runs:
        held: dict[str | None, dict[str, Metric]] = {}
        for metric in run.metrics:
            held.setdefault(metric.condition, {})[metric.name] = metric
        if not held:
            empty.append(run)
        spanning = spanning or len(held.keys() - {None}) > 1
        for condition, metrics in held.items():
            ranked = metrics.get(target.metric)
            end = (ranked.last_step if ranked.basis == "kept" else ranked.step) if ranked else None
            entry = Entry(run, metrics, ranked, end)
            found.setdefault(condition, []).append(entry)
    found = {condition: found[condition] for condition in sorted(found, key=natural_order)}
    scored = [c for c, entries in found.items() if any(entry.metric for entry in entries)]
    for run in empty:
        for condition in scored if spanning and not run.condition else _meant_for(run, scored):
            found[condition].append(Entry(run, {}))
    return found


def _meant_for(run: Run, conditions: Sequence[str | None]) -> Iterable[str | None]:
    """The conditions that a run with no metrics names in its settings or its name, else all."""
    if run.condition is not None:
        return [c for c in conditions if f"{c}/".startswith(f"{run.condition}/")]
    if len(conditions) == 1:
        return conditions
    values = {*map(setting_text, run.config.values()), *(value for _, value in run.labels)}
    stated = [condition for condition in conditions if condition in values]
    named = [c for c in conditions if c and has_token(run.name, c)]
    return stated or sorted(named, key=lambda c: len(c or ""))[-1:] or conditions


def step_axis(entries: Iterable[Entry]) -> str:
    """What the steps of these runs count, where they agree."""
    axes = {e.step_axis for e in entries if e.metric and e.metric.step is not None}
    return axes.pop() if len(axes) == 1 else "step"


def has_token(text: str, token: str) -> bool:
    edge = r"\d" if token[:1].isdigit() else r"[^\W_]"
    return token in text and bool(re.search(rf"(?<!{edge}){re.escape(token)}(?!{edge})", text))
