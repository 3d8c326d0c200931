"""A written table as a reader takes it in: a header, columns of names and columns of numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from hermes_nb.formats.numbers import is_blank
from hermes_nb.formats.written.cells import Cell, WrittenTable, named_figures, parse_figure

_MOST_HEADER_ROWS = 3
_RULE = re.compile(r"[-=:—–\s]*")
_COUNTER = re.compile(r"|#|№|(?:s[lr]?\.? ?)?no\.?|ranking|place|unnamed: 0", re.IGNORECASE)
_DITTO = ('"', "''", "〃", "↑")


class Row(NamedTuple):
    cells: list[Cell]
    section: str = ""  # the row above it that spans the table


@dataclass(frozen=True)
class Crosstab:
    headers: list[tuple[str, ...]]  # of each column, from the top down; "" where there is none
    rows: list[Row]
    source: WrittenTable

    def texts(self, column: int) -> list[str]:
        return [row.cells[column].text for row in self.rows]

    def name(self, column: int) -> str:
        return " ".join(filter(None, self.headers[column]))

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that are mostly numbers."""
        return [at for at in range(len(self.headers)) if _are_numbers(self.texts(at))]


def crosstab(table: WrittenTable) -> Crosstab:
    grid = table.grid()
    top = _header_rows(grid, table.header_rows)
    head, body = grid[:top], grid[top:]
    # pandas puts the names of an index on a header row of their own.
    if len(head) > 1 and _names_an_index(head[-1], head[-2]):
        names = head.pop()
        head = [[Cell() if n.text else c for n, c in zip(names, r, strict=True)] for r in head]
        head[-1] = [name if name.text else cell for name, cell in zip(names, head[-1], strict=True)]
    rows = _with_names_repeated(_rows(body, grid[:top]))
    return _without_index(_with_named_figures_apart(Crosstab(_headers(head), rows, table)))


def _with_named_figures_apart(table: Crosstab) -> Crosstab:
    """Cells that all read `WER 13.5, CER 6.1` are a column for each name, under their header."""
    found = [list(map(named_figures, table.texts(at))) for at in range(len(table.headers))]
    names = [{tuple(pairs) for pairs in column if pairs} for column in found]
    apart = [
        at
        for at, own in enumerate(names)
        if at and len(own) == 1
        if all(pairs or is_blank(t) for pairs, t in zip(found[at], table.texts(at), strict=True))
    ]
    if not apart:
        return table
    headers: list[tuple[str, ...]] = []
    rows = [Row([], row.section) for row in table.rows]
    for at, header in enumerate(table.headers):
        for name in min(names[at]) if at in apart else ("",):
            headers.append((*header, name) if name else ("", *header))
            for row, old, pairs in zip(rows, table.rows, found[at], strict=True):
                cell = old.cells[at]
                row.cells.append(cell._replace(text=pairs.get(name, "")) if name else cell)
    return Crosstab(headers, rows, table.source)


def _names_an_index(row: list[Cell], above: list[Cell]) -> bool:
    named = [place for place, cell in enumerate(row) if cell.text]
    is_opening = bool(named) and named == list(range(len(named))) and len(named) < len(row)
    return is_opening and not any(cell.text for cell in above[: len(named) - 1])


def _are_numbers(texts: list[str]) -> bool:
    filled = [text for text in texts if any(map(str.isalnum, text)) and not is_blank(text)]
    return bool(filled) and 2 * sum(parse_figure(text) is not None for text in filled) >= len(
        filled
    )


def _header_rows(grid: list[list[Cell]], stated: int) -> int:
    """Markdown has one header row, so people put the second one first in the body."""
    top = stated
    while top < min(len(grid) - 1, _MOST_HEADER_ROWS):
        above, row = ([cell.text for cell in each[1:]] for each in grid[top - 1 : top + 1])
        is_merged = "" in above or len(set(above)) < len(above)
        names = {text for text in row if not is_blank(text)}
        if not is_merged or len(names) < 2 or any(map(parse_figure, names)):
            break
        top += 1
    return top


def _headers(head: list[list[Cell]]) -> list[tuple[str, ...]]:
    texts = [[cell.text for cell in row] for row in head]
    for upper, lower in pairwise(texts):
        # Where cells cannot be merged, a name stands over the blanks to its right.
        spread: Iterator[str] = accumulate(upper[1:], lambda left, text: text or left)
        upper[1:] = [
            group if below else own
            for group, own, below in zip(spread, upper[1:], lower[1:], strict=True)
        ]
    paths = list(map(_path, zip(*texts, strict=True)))
    depth = max(map(len, paths), default=0) or 1
    return [("",) * (depth - len(path)) + path for path in paths]


def _path(texts: tuple[str, ...]) -> tuple[str, ...]:
    """A column's names from the top down. A unit below a name is part of it."""
    path: list[str] = []
    for text in dict.fromkeys(filter(None, texts)):
        if path and text[0] in "([↑↓":
            path[-1] += f" {text}"
        else:
            path.append(text)
    return tuple(path)


def _rows(body: list[list[Cell]], head: list[list[Cell]]) -> list[Row]:
    rows, section = [], ""
    repeats = [[cell.text for cell in row] for row in head]
    for cells in body:
        texts = [cell.text for cell in cells]
        if texts in repeats or _RULE.fullmatch("".join(texts)):
            continue
        filled = {cell for cell in cells if cell.text}
        first = next(iter(filled))
        is_title = len(filled) == 1 and (first.is_bold or first.columns > 1)
        if is_title and len(cells) > 1 and not parse_figure(first.text):
            section = first.text
        else:
            rows.append(Row(cells, section))
    return rows


def _with_names_repeated(rows: list[Row]) -> list[Row]:
    """A name that is written once stands for the rows below it, which have names of their own."""
    width = len(rows[0].cells) if rows else 0
    for column in range(width - 2):
        inner = [row.cells[column + 1].text for row in rows]
        if not all(inner) and _are_numbers(inner):
            break
        if _are_numbers(inner) and len(set(inner)) == len(inner):
            break
        for above, row in pairwise(rows):
            if row.cells[column].text in ("", *_DITTO):
                row.cells[column] = above.cells[column]
        if _are_numbers(inner):
            break
    return rows


def _without_index(table: Crosstab) -> Crosstab:
    """Row numbers and ranks are no names."""
    if len(table.headers) < 3:
        return table
    numbers = [text.rstrip(".") for text in table.texts(0)]
    is_rank = table.name(0).lower() == "rank" and 1 not in table.numeric
    if not is_rank and not _COUNTER.fullmatch(table.name(0)):
        return table
    if not table.name(0) and not all(map(str.isdecimal, numbers)):
        return table
    if not table.name(0) and 1 in table.numeric and {"0", "1"}.isdisjoint(numbers):
        return table
    names = [table.texts(at) for at in range(1, len(table.headers)) if at not in table.numeric]
    if table.name(0) and names and len(set(names[0])) == 1:
        return table  # it numbers the repeats of one thing
    rows = [Row(row.cells[1:], row.section) for row in table.rows]
    return Crosstab(table.headers[1:], rows, table.source)
