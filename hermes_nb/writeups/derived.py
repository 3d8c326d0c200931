"""Every number that could be written of a project's runs: a mean of seeds, a best epoch, ..."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median
from typing import Literal, NamedTuple, TypeAlias

from hermes_nb.formats.file_names import without_suffix
from hermes_nb.model import Metric, Run, setting_text
from hermes_nb.vocabulary.directions import built_in_name, direction_of
from hermes_nb.vocabulary.roles import is_incidental, role_of, split_of
from hermes_nb.writeups.terms import Term, Vocabulary, spellings_in, terms, tokens

Across: TypeAlias = Literal["mean", "median", "max", "min", "sd", "sd0", "run", "setting"]
Kind: TypeAlias = Literal["arm", "run", "overall", "line", "pooled"]

FINAL = "final"
_MOST_SELECTORS = 3
_MOST_SETTINGS = 100
_MOST_RUNS_APART = 100_000  # values of a family, beyond which only its arms are looked at


@dataclass(frozen=True, eq=False)
class Subject:
    """Whose number it is: an arm in a condition, one run of that, or an arm in all conditions.

    A `line` is whatever the other cells of a row or a column stand for, and `pooled` is two arms.
    """

    kind: Kind
    family: str
    arm: str
    condition: str
    runs: tuple[Run, ...]
    described_by: tuple[str, ...]  # the values of the settings that set it apart

    @cached_property
    def names(self) -> tuple[str, ...]:
        run = self.runs[0]
        draws = (run.seed, run.fold) if self.kind == "run" else ("mean" * (self.kind != "arm"),)
        return tuple(filter(None, (self.arm, self.condition, *draws)))

    @cached_property
    def own_terms(self) -> tuple[Term, ...]:
        return tuple(term for name in self.names for term in terms(name))

    @cached_property
    def spellings(self) -> frozenset[str]:
        ends = (self.runs[0], self.runs[-1])
        paths = (spellings_in([without_suffix(run.source_path), run.name]) for run in ends)
        named = spellings_in([*self.names, self.family, *self.described_by])
        return named | frozenset.intersection(*paths)

    @cached_property
    def code(self) -> int:
        """The sum of its words, so that `a on x` + `b on y` − `a on y` is `b on x`."""
        parts = [token for name in self.names for token in tokens(name)]
        return (
            hash((self.runs[0].project, self.family)) + sum(map(hash, parts)) + hash((self.kind, 0))
        )


class Derived(NamedTuple):
    value: float
    subject: Subject
    metric: str
    across: Across  # the subject's runs
    along: str  # each curve: `final`, `max`, `min`, or the metric whose best step is taken
    values: tuple[float, ...] = ()  # that it sums up
    spread: float | None = None  # that its one run states

    @property
    def how(self) -> tuple[str, str]:
        return self.across, self.along

    @property
    def code(self) -> int:
        named = sum(hash((token, 1)) for token in tokens(self.metric))
        return self.subject.code + named + hash((self.across, 2)) + hash((self.along, 3))


class Pool:
    """The derived numbers of laid-out runs, to be looked up by value, by name or by analogy."""

    def __init__(self, runs: Iterable[Run]) -> None:
        families: dict[tuple[str, str], list[Run]] = defaultdict(list)
        for run in runs:
            if run.metrics:
                families[run.project, run.family or ""].append(run)
        found = (each for (_, name), members in families.items() for each in _derive(name, members))
        self.derived = sorted((d for d in found if math.isfinite(d.value)), key=lambda d: d.value)
        self._values = [each.value for each in self.derived]
        self.of_subject: dict[Subject, list[Derived]] = defaultdict(list)
        self.metrics: dict[str, set[str]] = defaultdict(set)  # by family
        for each in self.derived:
            self.of_subject[each.subject].append(each)
            if each.across != "setting":
                self.metrics[each.subject.family].add(each.metric)
        self._holders: dict[str, set[Subject]] = defaultdict(set)
        for subject in self.of_subject:
            for word in subject.spellings:
                self._holders[word].add(subject)
        names = {each.metric for each in self.derived}
        self.metric_spellings = {n: spellings_in([n, built_in_name(n) or ""]) for n in names}
        self.vocabulary = Vocabulary(set(self._holders).union(*self.metric_spellings.values()))
        self._named: dict[tuple[Term, ...], set[Subject]] = {(): set(self.of_subject)}

    def between(self, low: float, high: float) -> Sequence[Derived]:
        return self.derived[bisect_left(self._values, low) : bisect_right(self._values, high)]

    def named(self, wanted: tuple[Term, ...]) -> set[Subject]:
        """The subjects that have each of these words."""
        if wanted not in self._named:
            having = set().union(*(self._holders.get(word, ()) for word in wanted[-1]))
            self._named[wanted] = having & self.named(wanted[:-1])
        return self._named[wanted]

    @cached_property
    def by_code(self) -> dict[int, list[Derived]]:
        found: dict[int, list[Derived]] = defaultdict(list)
        for each in self.derived:
            found[each.code].append(each)
        return dict(found)

    @cached_property
    def by_measure(self) -> dict[tuple[str, str, str], list[Derived]]:
        """By metric, and by how it was derived."""
        found: dict[tuple[str, str, str], list[Derived]] = defaultdict(list)
        for each in self.derived:
            found[each.metric, *each.how].append(each)
        return dict(found)


def pooled(one: Derived, other: Derived) -> Derived:
    """The mean of two arms' runs."""
    first, second, values = one.subject, other.subject, one.values + other.values
    arms, runs = f"{first.arm} and {second.arm}", first.runs + second.runs
    subject = replace(first, kind="pooled", arm=arms, runs=runs)
    return one._replace(value=math.fsum(values) / len(values), subject=subject, values=values)


def _derive(family: str, runs: list[Run]) -> Iterator[Derived]:
    cells: dict[tuple[str, str], dict[str, tuple[Run, list[Metric]]]] = defaultdict(dict)
    for run in runs:
        for metric in run.metrics:
            cell = cells[run.arm or "", metric.condition or ""]
            cell.setdefault(run.name, (run, []))[1].append(metric)
    first = runs[0].config
    keys = dict.fromkeys(k for run in runs for k, v in run.config.items() if first.get(k) != v)
    varied = [key for key in keys if not is_incidental(key)][:_MOST_SETTINGS]
    is_small = sum(len(run.metrics) for run in runs) <= _MOST_RUNS_APART

    def subject(kind: Kind, arm: str, condition: str, members: Iterable[Run]) -> Subject:
        own = tuple(members)
        values = ({run.config.get(key) for run in own} for key in varied)
        settings = tuple(
            setting_text(v) for each in values if len(each) == 1 for v in each - {None}
        )
        return Subject(kind, family, arm, condition, own, settings)

    means: dict[str, list[Derived]] = defaultdict(list)
    for (arm, condition), cell in cells.items():
        whole = subject("arm", arm, condition, (run for run, _ in cell.values()))
        gathered: dict[tuple[str, str], list[Derived]] = defaultdict(list)
        for run, metrics in cell.values():
            is_apart = len(cell) > 1 and is_small
            one = subject("run", arm, condition, [run]) if is_apart else whole
            for each in _of_run(one, metrics):
                gathered[each.metric, each.along].append(each)
                if is_apart:
                    yield each
        for parts in gathered.values():
            found = list(_across(whole, parts))
            means[arm].append(found[0])
            yield from found
        yield from _settings(whole)
    for arm, found in means.items():
        parted = dict.fromkeys(each.subject for each in found)
        if len(parted) > 1:
            members = {run.name: run for each in parted for run in each.runs}
            yield from _overall(subject("overall", arm, "", members.values()), found)


def _of_run(subject: Subject, metrics: list[Metric]) -> Iterator[Derived]:
    for metric in metrics:
        spread = metric.stderr if metric.sd is None else metric.sd
        yield Derived(metric.value, subject, metric.name, "run", FINAL, (metric.value,), spread)
        for along, value in (("max", metric.max), ("min", metric.min)):
            if value is not None:
                yield Derived(value, subject, metric.name, "run", along, (value,))
    curves = [(metric, metric.curve) for metric in metrics if metric.curve]
    selectors = [
        (metric, curve, direction)
        for metric, curve in curves
        if split_of(metric) in ("val", "test") and (direction := direction_of(metric.name, {}))
    ]
    for selector, curve, direction in selectors[:_MOST_SELECTORS]:
        best = selector.max if direction == "higher" else selector.min
        step = next((s for s, v in zip(curve.steps, curve.values, strict=True) if v == best), None)
        for metric, other in curves if step is not None else ():
            if metric is not selector and step in other.steps:
                value = other.values[other.steps.index(step)]
                yield Derived(value, subject, metric.name, "run", selector.name, (value,))


def _across(subject: Subject, parts: list[Derived]) -> Iterator[Derived]:
    """The mean first."""
    first = parts[0]
    values = tuple(part.value for part in parts if abs(part.value) < 1e100) or (math.nan,)
    size, mean = len(values), math.fsum(values) / len(values)
    yield Derived(mean, subject, first.metric, "mean", first.along, values, first.spread)
    found: dict[Across, float] = {}
    if size > 1:
        squares = math.fsum((value - mean) ** 2 for value in values)
        found = {"max": max(values), "min": min(values), "median": median(values)}
        found |= {"sd": math.sqrt(squares / (size - 1)), "sd0": math.sqrt(squares / size)}
    elif first.spread is not None:
        found = {"sd": first.spread}
    for across, value in found.items():
        yield Derived(value, subject, first.metric, across, first.along, values)


def _overall(subject: Subject, means: list[Derived]) -> Iterator[Derived]:
    gathered: dict[tuple[str, str], list[float]] = defaultdict(list)
    for each in means:
        gathered[each.metric, each.along].append(each.value)
    for (metric, along), values in gathered.items():
        if len(values) > 1:
            yield Derived(sum(values) / len(values), subject, metric, "mean", along, tuple(values))


def _settings(subject: Subject) -> Iterator[Derived]:
    first, *others = (run.config for run in subject.runs)
    for key, value in list(first.items())[:_MOST_SETTINGS]:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if is_number and role_of(key) != "seed" and all(o.get(key) == value for o in others):
            assert isinstance(value, int | float)
            if abs(value) < 1e100:
                yield Derived(float(value), subject, key, "setting", FINAL)
