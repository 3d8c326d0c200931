"""One run's worth of a file, gathered key by key."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from hermes_nb.formats.documents import as_setting
from hermes_nb.formats.numbers import Measure, is_version, parse_measure
from hermes_nb.formats.rounding import agree
from hermes_nb.model import Config, Metric, replace
from hermes_nb.readers.error_bars import Counts, owners, with_error_bars
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of
from hermes_nb.vocabulary.values import whole
from hermes_nb.vocabulary.words import joined

Labels = tuple[tuple[str, str], ...]

UNNAMED_SCORE = "value"
_LISTED = re.compile(r"[\[{].*\d\.\d")
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}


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
    replaced: dict[str, list[float]] = field(default_factory=dict)
    unnamed: list[str] = field(default_factory=list)  # keys of lists whose numbers have no names
    step: float | None = None
    step_axis: str = ""
    item_axis: str = ""
    lone_label: tuple[str, str] | None = None
    place: str = ""  # in a write-up or a notebook
    row: str = ""  # the name of its row in a written table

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
        if role == "seed" and type(value) is float and not value.is_integer():
            role = "unknown"  # a seed is a whole number
        if type(value) is float and role in METRIC_ROLES:
            if self.metrics.setdefault((key, None), metric := Metric(key, value)) is not metric:
                self.add_metric(metric)
        elif role == "count" and type(value) is int and 0 < value < 1e15:
            self.config[key] = self.counts[key] = value
        elif isinstance(value, str) and is_version(key):
            self.config[key] = value
        elif role == "score" and isinstance(value, str) and _LISTED.match(value):
            self.reasons[key] = "it holds several numbers as text, so it was left out"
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
        if measure.unit and measure.unit not in _MULTIPLIERS:
            self.units[key] = measure.unit
        if role_of(key) == "unknown":
            self.reasons[key] = "it stands among results"

    def add_given_score(self, name: str, value: float) -> None:
        """A number that is pinned as a score, whatever its name made of it."""
        self.config.pop(name, None)
        self.undecided.pop(name, None)
        metric = self.metrics.setdefault((name, None), Metric(name, value))
        if role_of(name) == "count":
            self.metrics[name, None] = replace(metric, n=None)

    def count_as_results(self, names: Iterable[str], reason: str) -> None:
        for name in names:
            if name in self.undecided:
                self.add_metric(Metric(name, self.undecided.pop(name)))
                self.reasons[name] = reason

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
        self.step_axis = self.step_axis or other.step_axis
        self.item_axis = self.item_axis or other.item_axis
        self.units |= other.units
        self.replaced |= other.replaced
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
            self.replaced = {prefix + key: old for key, old in self.replaced.items()}

    def note_replaced(self, name: str, earlier: Iterable[float]) -> None:
        """Keep what a rerun replaced, so that a comparison can say so."""
        if finite := list(filter(math.isfinite, earlier)):
            self.replaced[name] = finite

    def settle(self) -> None:
        """Attach error bars, counts and the step to the metrics that they belong to."""
        if self.spreads:
            self._attach_spreads()
        if self.counts or self.step is not None:
            counts = Counts(self.counts)
            for key, metric in self.metrics.items():
                step = self.step if metric.step is None else metric.step
                n = metric.n or counts.of(metric.name)
                if n != metric.n or step is not metric.step:
                    self.metrics[key] = replace(metric, n=n, step=step)
        self.spreads, self.counts = {}, {}

    def _attach_spreads(self) -> None:
        names = [name for name, condition in self.metrics if condition is None]
        bars: dict[str, dict[str, float]] = defaultdict(dict)
        for key, name in owners(self.spreads, [*names, *self.undecided]).items():
            if name is None:
                self.undecided[key] = self.spreads[key]
            else:
                bars[name][key] = self.spreads[key]
                self.reasons[key] = f"the error bar of {name}"
        for name, spreads in bars.items():
            self.count_as_results([name], "it has an error bar")
            self.metrics[name, None] = with_error_bars(self.metrics[name, None], spreads)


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
