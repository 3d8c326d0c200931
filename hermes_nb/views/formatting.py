"""Numbers, names and paths, short enough to read. Rounding happens here and nowhere earlier."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile
from operator import itemgetter

from hermes_nb.model import Run, setting_text
from hermes_nb.views.page import NONE, UNKNOWN, Cell, Tone

_MOST_DIGITS = 13
_MOST_LINED_UP_DIGITS = 8
_JOINERS = "_-,/ "
# A word with the marks that follow it. The minus of `1e-3` or `=-1` is part of its number.
_WORD = re.compile(r"(?:[^-_,/ ]|(?<=\de)-|(?<==)-)+[-_,/ ]*|[-_,/ ]+")


@dataclass(frozen=True)
class Digits:
    """One way to write all the numbers of a column, so that they line up and differ visibly."""

    decimals: int
    scientific: bool = False

    def __call__(self, number: float | None, signed: bool = False) -> str:
        if number is None:
            return UNKNOWN
        if not math.isfinite(number):
            return number_text(number)
        sign = "+" if signed and number else ""
        text = f"{number:{sign}.{self.decimals}f}"
        if self.scientific or abs(number) >= 1e9:
            return _short_exponent(f"{number:{sign}.{self.decimals if self.scientific else 2}e}")
        # A difference too small for the column must not pass for none.
        return _short_exponent(f"{number:{sign}.0e}") if number and not float(text) else text


def digits_for(values: Iterable[float], spreads: Iterable[float | None] = ()) -> Digits:
    """Four significant digits, or as many more as it takes to tell the values apart."""
    finite = sorted({value for value in values if math.isfinite(value)})
    sizes = sorted(abs(value) for value in finite if value)
    if not sizes:
        return Digits(0)
    magnitude = math.floor(math.log10(sizes[(len(sizes) - 1) // 2]))
    scientific = not -5 < magnitude < 9
    shift = 0 if scientific else magnitude
    noise = [spread for spread in spreads if spread and math.isfinite(spread)]
    # A difference far inside the seeds' own spread is not worth a digit.
    floor = min(noise) / 20 if noise else 0.0
    pairs = [(a, b) for a, b in pairwise(finite) if b - a > max(floor, abs(a) * 1e-12)]
    style = "e" if scientific else "f"
    decimals = max(0, 3 - shift)
    while decimals < _MOST_DIGITS - 1 - shift and any(
        f"{a:.{decimals}{style}}" == f"{b:.{decimals}{style}}" for a, b in pairs
    ):
        decimals += 1
    while not (noise or scientific) and decimals and _are_exact(finite, decimals - 1):
        decimals -= 1
    return Digits(decimals, scientific)


def _are_exact(values: Iterable[float], decimals: int) -> bool:
    return all(math.isclose(round(value, decimals), value, rel_tol=1e-12) for value in values)


def number_text(number: float, digits: int = 5) -> str:
    """One number, where it has no column of its own kind to line up with."""
    if math.isnan(number):
        return "NaN"
    if 10 ** (digits - 1) <= abs(number) < 1e12:
        return f"{number:.0f}"
    return _short_exponent(f"{number:.{digits}g}")


def lined_up(numbers: Sequence[float]) -> Callable[[float], str]:
    """A way to write a column: with equal decimals, unless that makes some of its numbers long."""
    texts = [number_text(abs(number)) for number in numbers if math.isfinite(number)]
    if not texts or any("e" in text for text in texts):
        return number_text
    whole = max(len(text.partition(".")[0]) for text in texts)
    decimals = max(len(text.partition(".")[2]) for text in texts)
    return Digits(decimals) if whole + decimals <= _MOST_LINED_UP_DIGITS else number_text


def shown_setting(value: object) -> str:
    return NONE if value is None else setting_text(value)


def _short_exponent(text: str) -> str:
    return re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", text)


def shortened(text: str, most: int) -> str:
    """The text less its middle: names and paths tend to differ at their ends."""
    if len(text) <= most:
        return text
    head = (most - 1) * 2 // 5
    return f"{text[:head]}…{text[len(text) - (most - 1 - head) :]}"


def short_labels(labels: Sequence[str], most: int) -> list[str]:
    """Labels cut short, but never so far that two different ones look alike.

    Long ones first lose the words that they all share, and only then their middle.
    """
    distinct = list(dict.fromkeys(labels))
    texts = distinct
    for keeps_neighbours in (True, False):
        if any(len(text) > most for text in texts):
            shorter = _without_shared(distinct, most, keeps_neighbours)
            texts = shorter if len(set(shorter)) == len(distinct) else texts
    while len({shortened(text, most) for text in texts}) < len(texts):
        most += 8
    short = {label: shortened(text, most) for label, text in zip(distinct, texts, strict=True)}
    return [short[label] for label in labels]


def _without_shared(labels: Sequence[str], most: int, keeps_neighbours: bool) -> list[str]:
    """A word beside one that differs may be its name, as in `lr_0.1`, so it is the last to go."""
    split = [_WORD.findall(label) for label in labels]
    pairs = [list(pairwise(["", *(word.rstrip(_JOINERS) for word in each), ""])) for each in split]
    # A name just short enough goes with the long ones, so that a column is cut alike.
    long = [set(each) for label, each in zip(labels, pairs, strict=True) if len(label) > most * 0.8]
    shared = set.intersection(*long) if len(long) > 1 else set()
    enough = all if keeps_neighbours else any
    texts = []
    for label, words, own in zip(labels, split, pairs, strict=True):
        goes = [enough(pair in shared for pair in sides) for sides in pairwise(own)]
        text = ""
        for is_shared, run in groupby(zip(goes, words, strict=True), itemgetter(0)):
            part = "".join(word for _, word in run)
            text = text.rstrip(_JOINERS) + "…" if is_shared and len(part) > 3 else text + part
        texts.append(text if shared <= set(own) and not all(goes) else label)
    return texts


def short_cells(texts: Sequence[str], most: int, tone: Tone | None = None) -> list[Cell]:
    return [
        Cell(short, "quiet" if text == UNKNOWN else tone, hint="" if short == text else text)
        for text, short in zip(texts, short_labels(texts, most), strict=True)
    ]


def roots_of(runs: Iterable[Run]) -> tuple[str, ...]:
    return tuple({run.root: None for run in runs if run.root})


def without_roots(text: str, roots: Iterable[str]) -> str:
    """Text whose paths are relative to their project, and so the same on every machine."""
    if os.sep not in text:
        return text
    for root in sorted({root.rstrip(os.sep) for root in roots} - {""}, key=len, reverse=True):
        if text == root:
            return os.path.basename(root)
        text = text.replace(root + os.sep, "")
    return text


def path_pattern(paths: Iterable[str]) -> str:
    """Several paths as one, with `*` for the words in which they differ."""
    split = [re.findall(r"[^\W\d_]+|\d+|.", path, re.DOTALL) for path in dict.fromkeys(paths)]
    if len(split) < 2:
        return "".join(split[0]) if split else UNKNOWN
    if len({len(words) for words in split}) == 1:
        parts = [words[0] if len(set(words)) == 1 else "*" for words in zip(*split, strict=True)]
        return re.sub(r"\*(?:[-_.]?\*)+", "*", "".join(parts))
    start = shared_start(split)
    end = shared_start([words[len(start) :][::-1] for words in split])
    return "".join([*start, "*", *reversed(end)])


def shared_start(lists: Iterable[Sequence[str]]) -> list[str]:
    agreeing = takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))
    return [words[0] for words in agreeing]
