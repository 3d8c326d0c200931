"""A table as its markup gives it, and the number in one of its cells."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from hermes_nb.formats.numbers import AS_ASCII, NUMBER, Measure, parse_measure
from hermes_nb.formats.rounding import last_place

_WIDEST_SPAN = 200
_LONGEST_FIGURE = 80
_MARKS = r"[*†‡§¶#♦♠♣★☆✓✔▲▼△▽↑↓⬆⬇\u2600-\u27bf\u2b50\u200d\ufe0f\U0001f300-\U0001faff]"
_ROUGH = re.compile(r"[~≈∼≃]|approx\.?|ca\.")
_POWER = re.compile(r"\s*[×x·*]\s*10\s*\^?\(?([-−+]?\d{1,3}(?!\d))\)?")
# What follows a number and is not its spread: a gain, a rank, a remark or a footnote.
_ASIDE = re.compile(
    r"(?<=[\d%a-zA-Z)])\s*(?:[(\[]\s*(?:[-+−↑↓▲▼]|[^\W\d]|\d+ ?/|\d+(?:st|nd|rd|th))[^()]*[)\]]"
    r"|\[\^?\w{1,3}\]|\^\S{1,4}|[↑↓▲▼]\s*[\d.]+%?)$"
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_NAMED_FIGURE = re.compile(
    rf"(%?)([^\W\d][\w@-]*) ?[:= ] ?({NUMBER} ?%??)(?: ?\[[^]]*\])?(?:[,;/ ]+|$)"
)
_DIGITS = re.compile(NUMBER)


class Cell(NamedTuple):
    text: str = ""
    is_bold: bool = False
    line: int = 0
    columns: int = 1  # that it spans
    rows: int = 1


@dataclass(frozen=True)
class WrittenTable:
    rows: list[list[Cell]]
    header_rows: int = 1
    headings: tuple[str, ...] = ()  # the outermost first
    caption: str = ""
    cell: int = 0  # of its notebook, from 1
    fault: str = ""  # why it could not be read; it then has one empty cell

    @property
    def line(self) -> int:
        return next((cell.line for row in self.rows for cell in row), 0)

    @property
    def place(self) -> str:
        return f"cell {self.cell}" if self.cell else f"line {self.line}"

    def size(self) -> int:
        """The cells of its grid, without building it."""
        changes = [0] * (len(self.rows) + 1)  # in the width, from one row to the next
        for top, row in enumerate(self.rows):
            for cell in row:
                changes[top] += _width(cell)
                changes[min(top + max(cell.rows, 1), len(self.rows))] -= _width(cell)
        return len(self.rows) * max(accumulate(changes))

    def grid(self) -> list[list[Cell]]:
        """Rows of one width, with a merged cell in each place that it covers."""
        placed: list[dict[int, Cell]] = [{} for _ in self.rows]
        for top, row in enumerate(self.rows):
            left = 0
            for cell in row:
                while left in placed[top]:
                    left += 1
                width = _width(cell)
                for covered in placed[top : top + max(cell.rows, 1)]:
                    covered.update(dict.fromkeys(range(left, left + width), cell))
        width = max((max(row, default=-1) + 1 for row in placed), default=0)
        return [[row.get(place, Cell()) for place in range(width)] for row in placed]


def _width(cell: Cell) -> int:
    return min(max(cell.columns, 1), _WIDEST_SPAN)


class Figure(NamedTuple):
    """A number as it was written. A decimal remembers its digits."""

    value: Decimal
    spread: Decimal | None = None
    unit: str = ""
    is_rough: bool = False  # "about"

    @property
    def step(self) -> float:
        """One unit of its last digit."""
        return float(Decimal(1).scaleb(last_place(self.value)))

    def measure(self) -> Measure | float | int:
        """As a cell of a CSV file would give it."""
        if self.spread is not None or self.unit:
            spread = None if self.spread is None else float(self.spread)
            return Measure(float(self.value), spread, self.unit)
        return int(self.value) if self.step == 1 else float(self.value)


def squeezed(text: str) -> str:
    return " ".join(text.split())


def without_marks(text: str) -> str:
    """A row's name without its footnote marks, medals and citations."""
    bare = re.sub(rf"^(?:{_MARKS}|\s)+|(?:{_MARKS}|\s|\[\^?\d+\]|\^\S{{1,3}})+$", "", text[:400])
    is_name = re.fullmatch(r"\w{1,2}[*#]", text)  # as `A*` and `C#` are
    return text if is_name or not bare else bare


def named_figures(text: str) -> dict[str, str]:
    """The numbers of a cell that is just two or more names, each with its number."""
    if "." not in text or len(text) >= 4 * _LONGEST_FIGURE:
        return {}
    found = list(_NAMED_FIGURE.finditer(text))
    pairs = {pair[2]: pair[3].strip() + pair[1] for pair in found}
    is_whole = sum(len(pair[0]) for pair in found) == len(text) and len(pairs) == len(found)
    return pairs if is_whole and len(pairs) > 1 else {}


@lru_cache(maxsize=1 << 14)
def parse_figure(text: str) -> Figure | None:
    """The one number of a cell such as `91.2 ± 0.3†`, `92.5 (+0.5)` or `≈ 1.2 × 10⁻³`."""
    if len(text) > _LONGEST_FIGURE or not any(map(str.isdecimal, text)):
        return None
    text = re.sub(
        r"(?<=10)[⁻⁰¹²³⁴-⁹]+", lambda power: "^" + power[0].translate(_SUPERSCRIPTS), text
    )
    text = _POWER.sub(r"e\1", text).translate(AS_ASCII).replace("‑", "-")
    text = re.sub(r"^–(?=\d)", "-", re.sub("[⁰¹²³⁴-⁹]", "", text))
    text, roughs = _ROUGH.subn("", text)
    text = re.sub(rf"(?:{_MARKS}|\s)+$", "", text)
    text = re.sub(_MARKS, "", _ASIDE.sub("", text)).strip()
    if re.fullmatch(r"[-+]?(?:0,\d+|\d+,(?:\d{1,2}|\d{4,}))(?: ?%)?(?: ?± ?\d+,\d+ ?%?)?", text):
        text = text.replace(",", ".")
    measure = parse_measure(text)
    if measure is None or not abs(measure.value) < 1e100 or re.fullmatch(r"0\d+", text):
        return None
    written = _DIGITS.findall(re.sub(r"(?<=\d)[,'’ \u00a0\u202f](?=\d{3})", "", text))
    if any(re.search(r"[eE][-+]?\d{3}", number) for number in written):
        return None
    numbers = {float(number): Decimal(number) for number in reversed(written)}
    if measure.value not in numbers:
        return None
    spread = None if measure.spread is None else numbers.get(measure.spread)
    return Figure(numbers[measure.value], spread, measure.unit, bool(roughs))
