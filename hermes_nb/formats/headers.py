"""Where a table's header is, among titles and comments, and what it calls each column."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, dropwhile
from typing import NamedTuple

from hermes_nb.formats.numbers import as_number, parse_measure

Row = Sequence[str]

SNIFFED_ROWS = 60
_QUARTILES = ("25%", "50%", "75%")


class Header(NamedTuple):
    names: list[str]  # empty when the table has no header
    rows: Sequence[Row]  # as the file has them
    end: int  # the place of the first row of data


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def is_number(cell: str) -> bool:
    return parse_measure(cell) is not None or parse_measure(cell, True) is not None


def is_comment(row: Row) -> bool:
    first = row[0].lstrip()
    return first.startswith("#") and (first.startswith("#{") or filled(row) == 1)


def find_header(rows: Sequence[Row]) -> Header:
    head = rows[:SNIFFED_ROWS]
    start = _first_row(head)
    for top in (start, start - 1):
        if top >= 0 and (stacked := _stacked(head, top)):
            return stacked
    if _is_data(head, start):
        return Header([], [], start)
    return Header(
        [cell.strip().lstrip("#").strip() for cell in head[start]], [head[start]], start + 1
    )


def _first_row(head: Sequence[Row]) -> int:
    widths = sorted(map(filled, head))
    usual = widths[len(widths) // 2]
    start = next(i for i, row in enumerate(head) if _reach(row) * 2 > usual or usual < 2)
    # A title can be as wide as the table. The header is the last row of words before the numbers.
    while start + 2 < len(head) and _is_title(head[start], head[start + 1]):
        start += 1
    return start


def _is_title(row: Row, below: Row) -> bool:
    is_corner_below = bool(row[0].strip()) and not below[0].strip()
    is_wider_below = _reach(below) > _reach(row) - is_corner_below
    return is_wider_below and not any(map(is_number, below))


def _reach(row: Row) -> int:
    """Its filled cells, and the blank corner that pandas leaves above an index."""
    return filled(row) + (len(row) > 1 and not row[0].strip())


def _is_data(head: Sequence[Row], start: int) -> bool:
    first = [cell.strip() for cell in head[start] if cell.strip()]
    below = [cell.strip() for row in head[start + 1 : start + 2] for cell in row if cell.strip()]
    numbers = [cell for cell in first if is_number(cell)]
    # Whole numbers can name columns (years, sizes), unless the rows below look just the same.
    are_alike = list(map(str.isdigit, first)) == list(map(str.isdigit, below))
    are_names = all(map(str.isdigit, numbers)) and not are_alike
    return bool(numbers) and not are_names and len(numbers) >= sum(map(is_number, below))


def _stacked(head: Sequence[Row], top: int) -> Header | None:
    """Two rows of names, as pandas and merged cells give: `acc` over `mean` is `acc.mean`."""
    if top + 2 >= len(head):
        return None
    width = max(map(len, head[top : top + 3]))
    upper, lower, below = (_padded(row, width) for row in head[top : top + 3])
    if upper[0] and lower[0] and below[0] and filled(below) == 1 and filled(lower) == width > 2:
        # pandas names each level of its columns in the first cell, and its index below them.
        pairs = zip(upper[1:], lower[1:], strict=True)
        keyed = [f"{upper[0]}={outer}|{lower[0]}={inner}" for outer, inner in pairs]
        return Header([below[0], *keyed], head[top : top + 3], top + 3)
    if not _need_each_other(upper, lower):
        return None
    # A merged cell leaves blanks to its right.
    groups: Iterator[str] = accumulate(upper, lambda left, cell: cell or left)
    names = [
        f"{group}.{name}".lstrip(".") if name else own
        for group, own, name in zip(groups, upper, lower, strict=True)
    ]
    end = top + 2
    # pandas puts the names of the index on a row of their own.
    if not any(cell for cell, name in zip(below, names, strict=True) if name):
        names = [name or cell for name, cell in zip(names, below, strict=True)]
        end += 1
    if _has_repeats(names) or end == len(head) or not any(map(is_number, head[end])):
        return None
    return Header(names, head[top:end], end)


def _need_each_other(upper: Row, lower: Row) -> bool:
    """Whether two rows of words are one header, and not a title or a first row of data."""
    names = [cell for cell in (*upper, *lower) if cell not in _QUARTILES]
    if filled(upper) < 2 or any(map(is_number, names)):
        return False
    if _has_repeats(upper):
        return True
    is_merged = any(name and not own for own, name in zip(upper[1:], lower[1:], strict=True))
    return is_merged and (_has_repeats(lower) or bool(upper[0] and not lower[0]))


def _padded(row: Row, width: int) -> list[str]:
    return [cell.strip() for cell in row] + [""] * (width - len(row))


def _has_repeats(row: Row) -> bool:
    return len(set(row) - {""}) < filled(row)


def split_corpus_header(head: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """The names and the data among a corpus's first rows.

    Its cells are text, so numbers cannot show where the data starts, as they do for `find_header`.
    The first row below any title is the header, unless it is all numbers.
    """
    head = _below_titles(head)
    return (_distinct_names(head[0]), head[1:]) if head and _is_header(head[0]) else ([], head)


def _below_titles(head: list[list[str]]) -> list[list[str]]:
    """A title or a comment fills only its first cell, above rows that all have one width."""
    table = list(dropwhile(lambda row: not any(map(str.strip, row[1:])), head))
    return table if len(table) > 1 and len(set(map(len, table))) == 1 else head


def _is_header(row: list[str]) -> bool:
    is_range = row == [str(place) for place in range(len(row))]  # as pandas heads a plain array
    return is_range or any(as_number(cell) is None for cell in row)


def _distinct_names(header: list[str]) -> list[str]:
    names = [name.strip() for name in header]
    return [n if names.count(n) == 1 else f"{n} ({place})" for place, n in enumerate(names, 1)]
