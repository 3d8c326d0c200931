"""One run's worth of a file, gathered key by key."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from hermes_nb.formats.documents import as_setting
from hermes_nb.formats.numbers import Measure, parse_measure
from hermes_nb.metrics.roles import METRIC_ROLES, SPREAD_WORDS, role_of, split_in
from hermes_nb.metrics.values import agree, whole
from hermes_nb.metrics.words import WORDS, joined, leaf, words
from hermes_nb.model import Config, Metric, replace

Labels = tuple[tuple[str, str], ...]

_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}
_CENTRES = {"mean", "means", "avg", "average", "value"}
_LOW, _HIGH = {"low", "lower", "lo", "min"}, {"high", "upper", "hi", "max"}
_NOT_THE_METRIC = _CENTRES | _LOW - {"min"} | _HIGH - {"max"} | SPREAD_WORDS | {"95", "stderrs"}
_NORMAL_WIDTHS = {"ci90": 3.2897, "ci99": 5.1517}


@dataclass
class Entry:
    labels: Labels = ()
    config: Config = field(default_factory=dict)
    metrics: dict[tuple[str, str | None], Metric] = field(default_factory=dict)
    undecided: dict[str, float] = field(default_factory=dict)
    spreads: dict[str, float] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    unnamed: list[str] = field(default_factory=list)  # keys of lists whose numbers have no names
    step: float | None = None

    def add_metric(self, metric: Metric) -> None:
        """Keep a metric. A stated value and a curve of one name are one metric if they agree."""
        key = (metric.name, metric.condition)
        held = self.metrics.get(key)
        if held is None:
            self.metrics[key] = metric
            return
        stated, other = (held, metric) if held.basis == "stated" else (metric, held)
        if agree(stated.value, other.value):
            self.metrics[key] = replace(other, value=stated.value)
        else:
            self.metrics[key] = stated
            if other.basis != "samples":  # the list may be only a sample of what was scored
                self.add_metric(replace(other, name=f"history.{other.name}"))

    def add(self, key: str, value: Any, among_results: bool = False) -> None:
        """File one plain value under the role that its key gives it."""
        role = role_of(key)
        if type(value) is float and role in METRIC_ROLES:
            self.add_metric(Metric(key, value))
        elif (measure := as_measure(value)) is None or role in ("setting", "seed", "fold"):
            if value is not None or role not in METRIC_ROLES:
                self.config[key] = setting_of(value)
        elif role in METRIC_ROLES or (role == "unknown" and (among_results or measure.spread)):
            self._add_measure(key, measure)
        elif role == "unknown":
            self.undecided[key] = measure.value
        elif role == "spread":
            self.spreads[key] = measure.value
        else:
            self.config[key] = as_setting(value if isinstance(value, int) else whole(measure.value))
            if role == "step" and not joined(key).endswith("s"):
                self.step = measure.value
            elif role == "count" and measure.value.is_integer() and 0 < measure.value < 1e15:
                self.counts[key] = int(measure.value)

    def _add_measure(self, key: str, measure: Measure) -> None:
        scale = _MULTIPLIERS.get(measure.unit, 1.0)
        self.add_metric(Metric(key, measure.value * scale, sd=measure.spread))
        if measure.unit and measure.unit not in ("%", *_MULTIPLIERS):
            self.units[key] = measure.unit
        if role_of(key) == "unknown":
            self.reasons[key] = "it stands among results"

    def take(self, other: Entry, condition: str | None = None) -> None:
        """Make another entry's content part of this one."""
        other.settle()
        for metric in other.metrics.values():
            self.add_metric(replace(metric, condition=condition) if condition else metric)
        if condition:
            for key, value in other.undecided.items():
                self.add_metric(Metric(key, value, condition=condition))
        else:
            self.undecided |= other.undecided
        prefix = f"{condition}." if condition else ""
        self.config |= {prefix + key: value for key, value in other.config.items()}
        self.units |= other.units
        self.reasons |= other.reasons
        self.unnamed += other.unnamed

    def rename(self, prefix: str) -> None:
        """Put a prefix before the names of its numbers."""
        if prefix:
            self.settle()
            renamed = [replace(m, name=prefix + m.name) for m in self.metrics.values()]
            self.metrics = {(metric.name, metric.condition): metric for metric in renamed}
            self.undecided = {prefix + key: value for key, value in self.undecided.items()}
            self.units = {prefix + key: unit for key, unit in self.units.items()}

    def settle(self) -> None:
        """Attach error bars, counts and the step to the metrics that they belong to."""
        if self.spreads:
            self._attach_spreads()
        if self.counts or self.step is not None:
            for key, metric in self.metrics.items():
                n = metric.n or (
                    self._count_for(metric.name) if role_of(key[0]) != "cost" else None
                )
                step = self.step if metric.step is None else metric.step
                self.metrics[key] = replace(metric, n=n, step=step)
        self.spreads, self.counts = {}, {}

    def _count_for(self, name: str) -> int | None:
        """The one count that stands beside a metric, or above it, and is of its split."""
        scopes = {key: key[: -len(leaf(key))] for key in self.counts}
        near = [
            key
            for key, scope in scopes.items()
            if name.startswith(scope)
            and (split_in(key) is None or split_in(name) in (None, split_in(key)))
            and split_in(name) != "train"
        ]
        closest = max((len(scopes[key]) for key in near), default=0)
        found = {self.counts[key] for key in near if len(scopes[key]) == closest}
        return found.pop() if len(found) == 1 else None

    def _attach_spreads(self) -> None:
        names = [name for name, condition in self.metrics if condition is None]
        bounds: dict[str, list[float]] = {}
        for key, value in self.spreads.items():
            name = _owner(key, (*names, *self.undecided))
            if name is None:
                self.undecided[key] = value
                continue
            if name in self.undecided:
                self.add_metric(Metric(name, self.undecided.pop(name)))
                self.reasons[name] = "it has an error bar"
                names.append(name)
            parts, metric = set(words(key)), self.metrics[name, None]
            if not parts.isdisjoint(WORDS["role"]["interval"]):
                bounds.setdefault(name, []).append(value)
                width = next((_NORMAL_WIDTHS[p] for p in parts if p in _NORMAL_WIDTHS), 3.9199)
                if len(bounds[name]) == 2:
                    metric = replace(metric, stderr=abs(bounds[name][0] - value) / width)
            elif parts.isdisjoint(WORDS["role"]["sd"]) or "err" in parts or "error" in parts:
                metric = replace(metric, stderr=value)
            else:
                metric = replace(metric, sd=value)
            self.metrics[name, None] = metric
            self.reasons[key] = f"the error bar of {name}"

    def has_scores(self) -> bool:
        return any(role_of(name) != "position" for name, _ in self.metrics)


@lru_cache(maxsize=1 << 12)
def _owner(spread: str, names: tuple[str, ...]) -> str | None:
    """The metric that an error bar belongs to: `acc_std` goes with `acc` or `mean_acc`."""
    wanted = subject(spread)
    for fits in (
        lambda name: subject(name) == wanted,
        lambda name: subject(name) == (*wanted, "rate"),
        lambda name: subject(name) == tuple(w for w in wanted if w not in ("dev", "err", "error")),
        lambda name: not wanted and not _CENTRES.isdisjoint(words(name)),
        lambda name: not wanted and role_of(name) == "score",
    ):
        found = [name for name in names if fits(name)]  # type: ignore[no-untyped-call]
        if len(found) == 1:
            return found[0]
    return None


def subject(name: str) -> tuple[str, ...]:
    """The words of a name without those that say which statistic of it this is."""
    return tuple(word for word in words(name) if word not in _NOT_THE_METRIC)


def as_measure(value: Any) -> Measure | None:
    if isinstance(value, Measure):
        return value
    if isinstance(value, bool):
        return None
    if isinstance(value, int | float):
        return Measure(float(value)) if isinstance(value, float) or abs(value) < 1e300 else None
    if isinstance(value, str) and len(value) < 60 and not re.fullmatch(r"0\d+|\d+e\d{3,}", value):
        return parse_measure(value)
    return None


def setting_of(value: Any) -> Any:
    if isinstance(value, Measure):
        return f"{value.value:g}{value.unit}"
    return as_setting(value)
