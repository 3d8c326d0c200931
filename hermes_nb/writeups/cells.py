"""The numbers of a written table, each with the words that say what it is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import Context
from functools import cached_property

from hermes_nb.formats.written.cells import Figure, WrittenTable, parse_figure
from hermes_nb.formats.written.crosstab import Crosstab, crosstab
from hermes_nb.readers.reported.tables import measured_columns
from hermes_nb.vocabulary.roles import role_of

_SHOWS_PADDING = 8  # numbers


@dataclass(frozen=True, eq=False)
class Number:
    figure: Figure
    row: int
    column: int
    row_names: tuple[str, ...]
    column_names: tuple[str, ...]
    context: tuple[str, ...] = ()  # headings, the caption, and the title of its rows
    is_bold: bool = False
    line: int = 0

    @property
    def value(self) -> float:
        return float(self.figure.value)

    @cached_property
    def rarity(self) -> float:
        """The powers of ten against a like number agreeing with it by chance."""
        if abs(self.value) in (0, 1, 100):
            return 0.0
        written, needed = (
            len(each.as_tuple().digits)
            for each in (self.figure.value, self.figure.value.normalize())
        )
        return min(written, needed + 0.5, 7) - 1


def numbers_in(table: WrittenTable) -> tuple[list[Number], list[tuple[int, str]]]:
    """A table's numbers, and the line and text of each cell among them that is not one number."""
    cross = crosstab(table)
    measured = measured_columns(cross)
    stubs = [at for at in range(len(cross.headers)) if at not in measured]
    # Words to the right of the numbers are remarks.
    names = [at for at in stubs if not measured or at < measured[0]] or stubs[:1]
    loose = [at for at in stubs[1:] if at not in cross.numeric and at not in names]
    loose += [
        at for at in names[1:] if at not in cross.numeric and role_of(cross.name(at)) == "score"
    ]
    parts = _parts(cross, names, measured)
    numbers, others = [], []
    for place, row in enumerate(cross.rows):
        context = (*table.headings[-2:], table.caption, row.section, *map(cross.name, names))
        for at in sorted((*measured, *loose)):
            cell = row.cells[at]
            if at and cell is row.cells[at - 1]:
                continue  # merged
            if figure := parse_figure(cell.text):
                header = tuple(filter(None, cross.headers[at]))
                start = max(start for start in parts if start <= at)
                own = tuple(filter(None, (row.cells[name].text for name in parts[start])))
                line = place + start * (len(cross.rows) + 1)  # each part has rows of its own
                numbers.append(
                    Number(figure, line, at, own, header, context, cell.is_bold, cell.line)
                )
            elif _has_numbers(cell.text, is_expected=at in measured):
                others.append((cell.line, cell.text))
    return _without_padding(numbers), others


def _parts(cross: Crosstab, names: list[int], measured: list[int]) -> dict[int, list[int]]:
    """By the column where it starts, the columns that name the rows of each part of a table.

    A column of names between numbers, such as a second `Best model`, replaces the one like it.
    """
    parts = {0: names}
    for at in range(min(measured, default=0), max(measured, default=0)):
        for name in names if at not in cross.numeric else ():
            texts = {text for text in cross.texts(at) if any(map(str.isalpha, text))}
            heads = {cross.name(each).lower().rpartition(" ")[2] for each in (at, name)}
            if len(heads) == 1 or not texts.isdisjoint(cross.texts(name)):
                parts[at] = [at if each == name else each for each in names]
    return parts


def _without_padding(numbers: list[Number]) -> list[Number]:
    """Among `16.0`, `43.0` and `0.72`, each has two digits, and the zeros are padding."""
    needed = [len(number.figure.value.normalize().as_tuple().digits) for number in numbers]
    if len(numbers) < _SHOWS_PADDING or max(needed) < 2:
        return numbers
    context = Context(prec=max(needed))
    return [
        replace(n, figure=n.figure._replace(value=context.plus(n.figure.value))) for n in numbers
    ]


def _has_numbers(text: str, is_expected: bool) -> bool:
    digits = sum(map(str.isdecimal, text))
    return digits > 0 if is_expected else "." in text and 2 * digits > len(text) > 0
