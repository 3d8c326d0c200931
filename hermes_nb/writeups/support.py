"""The cells that agree with a derived number, where chance does not explain it.

Evidence is counted in powers of ten. A cell's digits give some, and the search takes some back,
for the subjects, metrics and ways to derive that fit its labels no worse. Cells of one row or
column that agree in the same way add theirs, and so do all that have one measure of one family.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal, NamedTuple

from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.roles import role_of, split_in
from hermes_nb.writeups.cells import Number
from hermes_nb.writeups.derived import FINAL, Derived, Kind, Pool, Subject
from hermes_nb.writeups.terms import Term, terms

ENOUGH = 1.2
# What each choice costs. Only times, sizes and settings come in other units.
_SCALES = {1.0: 0.0, 100.0: 0.1, 0.01: 0.6}
_UNITS = dict.fromkeys((1e3, 1e-3, 1e-6, 1e-9, 1 / 60, 1 / 3600, 2.0**-10, 2.0**-20), 0.8)
_POWER = re.compile(r"(?:10\^|\b1e)[-−]?(\d)\b")
_ACROSS = {"mean": 0, "run": 0.4, "setting": 0.3, "median": 0.7, "max": 0.6, "min": 0.6, "sd": 0.9,
           "sd0": 1.0}  # fmt: skip
_ALONG, _SELECTED, _SECOND_HAND, _OTHER_SPLIT, _OTHER_METRIC = 0.4, 0.7, 0.2, 0.7, 2.0
_MISS = 0.15  # for each cell of a line that does not agree in the same way
_MOST_FROM_ONE = 2.0
_IN_GOOD_COMPANY = 0.7  # a cell among supported ones is likely to be so too
_FEW = 0.5  # the cost of picking one of three
_WHOLE = "table"
_MOST_TRIED, _MOST_KEPT = 4000, 30


class Link(NamedTuple):
    """A derived number in the unit of a cell."""

    derived: Derived
    scale: float
    evidence: float = 0.0  # the cell's own

    @property
    def value(self) -> float:
        return self.derived.value * self.scale

    @property
    def measure(self) -> Hashable:
        return self.derived.metric, self.derived.how, self.scale


@dataclass(frozen=True)
class Match:
    """`loose`: it was cut off, or rounded twice. `unsure`: it differs from a likely link."""

    state: Literal["agrees", "loose", "differs", "unsure", "unknown"]
    link: Link | None = None
    is_framed: bool = False  # many cells of its row and of its column point to the link

    @property
    def is_supported(self) -> bool:
        return self.state in ("agrees", "loose")


class Labels:
    """A table's words, as a project's runs understand them."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.of, self.context = cache(self._of), cache(self._context)
        self.subjects, self.metrics = cache(self._subjects), cache(self._metrics)
        self._count, self.families = cache(self._counted), cache(self._families)

    def _of(self, number: Number) -> tuple[Term, ...]:
        return self.pool.vocabulary.read((*number.row_names, *number.column_names))

    def _context(self, number: Number) -> tuple[Term, ...]:
        return self.pool.vocabulary.read(number.context)

    def matched(self, wanted: Sequence[Term], derived: Derived) -> frozenset[Term]:
        known = derived.subject.spellings, self.pool.metric_spellings[derived.metric]
        return frozenset(t for t in wanted if not all(map(t.isdisjoint, known)))

    def _subjects(self, wanted: tuple[Term, ...], subject: Subject) -> float:
        """The cost of picking this subject among those that fit the words as well."""
        found = tuple(term for term in wanted if not term.isdisjoint(subject.spellings))
        return self._count(found, subject.kind)

    def _counted(self, found: tuple[Term, ...], kind: Kind) -> float:
        return math.log10(sum(other.kind in (kind, "arm") for other in self.pool.named(found)))

    def _families(self, found: tuple[Term, ...], kind: Kind) -> Counter[str]:
        return Counter(each.family for each in self.pool.named(found) if each.kind in (kind, "arm"))

    def within_family(self, number: Number, subject: Subject) -> float:
        """The cost of picking this subject, once its family is known."""
        wanted = self.of(number) + self.context(number)
        found = tuple(term for term in wanted if not term.isdisjoint(subject.spellings))
        return math.log10(self.families(found, subject.kind)[subject.family])

    def _metrics(self, wanted: tuple[Term, ...], family: str, metric: str) -> float:
        spellings = self.pool.metric_spellings
        found = [term for term in wanted if not term.isdisjoint(spellings[metric])]
        others = self.pool.metrics[family] - {metric}
        return math.log10(1 + sum(not any(map(spellings[o].isdisjoint, found)) for o in others))

    def costs(self, number: Number, derived: Derived) -> tuple[float, float]:
        """Of the search for its subject, and for its metric."""
        wanted = self.of(number) + self.context(number)
        subject = derived.subject
        return self.subjects(wanted, subject), self.metrics(wanted, subject.family, derived.metric)

    def name(self, number: Number, derived: Derived) -> bool:
        """Whether the words around a cell say whose number it is and of what, as far as needed."""
        own = frozenset().union(*self.of(number))  # a heading names every cell alike
        said = own.union(*self.context(number))
        of_subject, of_metric = self.costs(number, derived)
        is_whose = any(word.isalpha() for term in derived.subject.own_terms for word in term & own)
        is_of = not said.isdisjoint(self.pool.metric_spellings[derived.metric])
        is_setting = derived.across == "setting"
        return is_setting or ((is_whose or of_subject < _FEW) and (is_of or of_metric < _FEW))

    def clash(self, number: Number, derived: Derived) -> float:
        """What it costs that a label names another metric or split than the derived number's."""
        names, metric = (*number.column_names, *number.row_names[-1:]), derived.metric
        own = self.pool.metric_spellings[metric]
        cost = 0.0
        for name in names:
            if built_in_name(name) and built_in_name(metric):
                said = self.pool.vocabulary.read([built_in_name(name) or "", name])
                shared = (t for t in said if not t.isdisjoint(own))
                cost = max(cost, _OTHER_METRIC * all(any(map(split_in, t)) for t in shared))
            if len({split_in(name), split_in(metric)} - {None}) > 1:
                cost = max(cost, _OTHER_SPLIT)
        return cost


def agrees(number: Number, value: float) -> bool:
    """To half a unit of the last digit written: a tie rounds either way."""
    return abs(value - number.value) <= number.figure.step / 2 + 4 * math.ulp(value)


def links_of(number: Number, labels: Labels) -> list[Link]:
    """The derived numbers that a cell agrees with, the likeliest first."""
    links = []
    half = number.figure.step / 2 + 4 * math.ulp(number.value)
    powers = (int(power) for name in number.column_names for power in _POWER.findall(name))
    stated = {10.0**sign: 0.0 for power in powers for sign in (power, -power)}
    for scale, cost in (_SCALES | _UNITS | stated).items():
        found = labels.pool.between((number.value - half) / scale, (number.value + half) / scale)
        for each in found if len(found) <= _MOST_TRIED and (number.value or scale == 1) else ():
            if scale in _UNITS and scale not in stated and role_of(each.metric) == "score":
                continue
            spent = cost + _cost(each) + sum(labels.costs(number, each))
            if each.across != "setting":
                links.append(Link(each, scale, number.rarity - spent - labels.clash(number, each)))
            elif _is_named(number, each, labels):
                links.append(Link(each, scale, max(number.rarity - spent, ENOUGH * (scale == 1))))
    return sorted(links, key=lambda link: -link.evidence)[:_MOST_KEPT]


def _is_named(number: Number, setting: Derived, labels: Labels) -> bool:
    """Settings are round, so one is taken only where a label spells its key."""
    said = frozenset().union(*labels.of(number))
    key = terms(setting.metric.rpartition(".")[2])
    return 2 * sum(not said.isdisjoint(term) for term in key) > len(key)


def _cost(derived: Derived) -> float:
    along = (
        0 if derived.along == FINAL else _ALONG if derived.along in ("max", "min") else _SELECTED
    )
    return _ACROSS[derived.across] + along + _SECOND_HAND * derived.subject.runs[0].is_reported


def find_support(numbers: Sequence[Number], labels: Labels) -> dict[Number, list[Link]]:
    """For each cell that has any, the links with enough evidence, the best first."""
    links = {
        number: {link: list(_gains(number, link, labels)) for link in links_of(number, labels)}
        for number in numbers
    }
    gains: dict[Hashable, dict[float, float]] = defaultdict(dict)  # by line and key, then by value
    sizes = Counter(line for number in numbers for line in (*_lines(number), _WHOLE))
    for number, found in links.items():
        for told in (told for each in found.values() for told in each):
            for line in told.lines:
                known = gains[line, told.key]
                known[number.value] = max(told.gain, known.get(number.value, 0.0))
    totals = {key: sum(known.values()) for key, known in gains.items()}

    def from_others(number: Number, told: _Told) -> float:
        return sum(
            max(0, totals[k] - gains[k][number.value] - _MISS * (sizes[k[0]] - len(gains[k])))
            for k in ((line, told.key) for line in told.lines)
        )

    supported = {}
    for number, found in links.items():
        kept = []
        for link, tellings in found.items():
            said = [from_others(number, told) for told in tellings]
            # Others make up for no more of a link's search than they share.
            made_up = [
                min(s, t.cost + _IN_GOOD_COMPANY) for s, t in zip(said, tellings, strict=True)
            ]
            if link.evidence + max(sum(made_up[:2]), sum(made_up[2:])) >= ENOUGH:
                kept.append((max(sum(said[:2]), sum(said[2:])) + link.evidence, link))
        if kept:
            supported[number] = [link for _, link in sorted(kept, key=lambda pair: -pair[0])]
    return _without_strays(supported, sizes, labels)


def _without_strays(
    supported: dict[Number, list[Link]], sizes: Counter[Hashable], labels: Labels
) -> dict[Number, list[Link]]:
    """Among many numbers some agree by chance. A link needs its labels, or half of a line."""

    def keys(number: Number, link: Link) -> Iterator[tuple[Hashable, Hashable]]:
        derived = link.derived
        return product(_lines(number), (derived.subject, (derived.metric, link.scale)))

    shared = Counter(
        key
        for number, links in supported.items()
        for key in {key for link in links for key in keys(number, link)}
    )
    kept = {
        number: [
            link
            for link in links
            if labels.name(number, link.derived)
            or any(shared[key] >= max(2, sizes[key[0]] / 2) for key in keys(number, link))
        ]
        for number, links in supported.items()
    }
    return {number: links for number, links in kept.items() if links}


class _Told(NamedTuple):
    """What a link tells the cells of some lines that share a key with it."""

    key: Hashable
    gain: float
    cost: float  # of picking what the key stands for
    lines: tuple[Hashable, ...]


def _lines(number: Number) -> tuple[Hashable, Hashable]:
    return ("row", number.row), ("column", number.column)


def _gains(number: Number, link: Link, labels: Labels) -> Iterator[_Told]:
    """For its measure, for its subject, and for its measure in its family."""
    derived, lines = link.derived, _lines(number)
    if derived.across == "setting":
        return
    of_subject, of_metric = labels.costs(number, derived)
    of_measure = of_metric + _cost(derived) + _SCALES.get(link.scale, 1)
    left = number.rarity - labels.clash(number, derived)
    within = labels.within_family(number, derived.subject)

    def gain(spent: float) -> float:
        return min(max(left - spent, 0.0), _MOST_FROM_ONE)

    yield _Told(link.measure, gain(of_subject), of_measure, lines)
    yield _Told(derived.subject, gain(of_measure), of_subject, lines)
    key = derived.subject.family, link.measure
    yield _Told(key, gain(within), of_measure + of_subject - within, (*lines, _WHOLE))
