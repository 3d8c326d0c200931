"""A cell that calls itself the average of its row or its column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import NamedTuple

from hermes_nb.writeups.cells import Number
from hermes_nb.writeups.derived import FINAL, Derived, Subject
from hermes_nb.writeups.support import Link, Match, agrees
from hermes_nb.writeups.terms import tokens

_NAMES = {"mean", "overall"}
_FEWEST_DIGITS = 1.0  # as a rarity
_FEWEST_WITNESSES = 2


class _Average(NamedTuple):
    link: Link
    places: frozenset[int]  # of the cells that it sums up, along its line
    fits: bool


def judge_averages(matches: Mapping[Number, Match]) -> Iterator[tuple[Number, Match]]:
    """The averages that are the mean of their line's cells, and those that alone are not."""
    for is_of_row in (True, False):
        lines: dict[int, dict[int, Number]] = defaultdict(dict)
        for number in matches:
            line, place = (number.row, number.column)[:: 1 if is_of_row else -1]
            lines[line][place] = number
        found: dict[int, dict[Number, _Average]] = defaultdict(dict)
        for cells in lines.values():
            for place, number in cells.items():
                if average := _average(number, cells, matches, is_of_row):
                    found[place][number] = average
        for averages in found.values():
            yield from _judged(averages, matches)


def _judged(
    averages: Mapping[Number, _Average], matches: Mapping[Number, Match]
) -> Iterator[tuple[Number, Match]]:
    for number, average in averages.items():
        if matches[number].is_supported:
            continue
        alike = [a.fits for n, a in averages.items() if n != number and a.places == average.places]
        if average.fits and (number.rarity >= _FEWEST_DIGITS or any(alike)):
            yield number, Match("agrees", average.link)
        elif not average.fits and len(alike) >= _FEWEST_WITNESSES and all(alike):
            yield number, Match("unsure" if number.figure.is_rough else "differs", average.link)


def _names(number: Number, is_of_row: bool) -> tuple[str, ...]:
    return number.column_names if is_of_row else number.row_names


def _says_mean(name: str) -> bool:
    return not _NAMES.isdisjoint(tokens(name))


def _average(
    number: Number, cells: Mapping[int, Number], matches: Mapping[Number, Match], is_of_row: bool
) -> _Average | None:
    names = _names(number, is_of_row)
    if not any(map(_says_mean, names)):
        return None
    # Under `Average`, `F1` sums up the other columns of that name.
    shared = {name for name in names if not _says_mean(name)}
    parts = {}
    for place, cell in cells.items():
        theirs, match = _names(cell, is_of_row), matches[cell]
        is_known = match.is_supported or match.state == "differs"
        is_part = shared <= set(theirs) and not any(map(_says_mean, theirs))
        if is_part and is_known and match.link and match.link.derived.across != "setting":
            parts[place] = match.link
    if len(parts) < 2:
        return None
    links = list(parts.values())
    value, first = fmean(link.value for link in links), links[0].derived
    runs = {run.name: run for link in links for run in link.derived.subject.runs}
    arm = first.subject.arm if len({link.derived.subject.arm for link in links}) == 1 else ""
    subject = Subject("line", first.subject.family, arm, "", tuple(runs.values()), ())
    values = tuple(link.value for link in links)
    link = Link(Derived(value, subject, first.metric, "mean", FINAL, values), 1.0)
    # People average the rounded numbers as often as the recorded ones.
    rounding = fmean(cells[place].figure.step for place in parts) / 2
    written = fmean(cells[place].value for place in parts)
    is_of_rounded = abs(written - value) <= rounding and agrees(number, written)
    fits = agrees(number, value) or is_of_rounded
    if not fits and abs(number.value - value) <= rounding + number.figure.step:
        return None
    return _Average(link, frozenset(parts), fits)
