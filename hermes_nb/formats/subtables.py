"""Tables below or beside each other in one sheet, as one with a column for their titles."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import filterfalse, groupby, pairwise, zip_longest
from typing import NamedTuple

from hermes_nb.formats.headers import SNIFFED_ROWS, Row, filled, find_header, is_comment, is_number
from hermes_nb.formats.numbers import is_blank

TITLES = "column 0"  # nothing names it, so the layout decides what the titles are
_LONGEST_SIDE_BY_SIDE = 2000


class _Subtable(NamedTuple):
    title: str
    header: Row
    body: Sequence[Row]


def as_one_table(rows: Sequence[Row]) -> Sequence[Row] | None:
    """A header and its rows. None where the sheet is one table, which may repeat its header."""
    stacks = [_stacked(part) for part in _side_by_side(rows)]
    tables = [part for stack in stacks for table in stack for part in _sections(table)]
    if len(tables) < 2 or not all(stacks) or len({_keys(t.header)[0] for t in tables}) > 1:
        return None
    is_titled = len({table.title for table in tables} - {""}) == len(tables)
    headers = {tuple(table.header) for table in tables}
    if not is_titled and (len(stacks) > 1 or len(headers) == 1):
        return None
    columns: dict[tuple[str, int], str] = {}
    for table in tables:
        for key, name in zip(_keys(table.header), table.header, strict=True):
            columns.setdefault(key, name)
    joined: list[Row] = [[TITLES] * is_titled + list(columns.values())]
    for title, header, body in tables:
        keys = _keys(header)
        for row in filterfalse(is_comment, body):
            cells = dict(zip(keys, row, strict=False))
            own = [cells.get(key, "") for key in columns]
            joined.append([*[title] * is_titled, *own, *row[len(keys) :]])
    return joined


def _keys(header: Row) -> list[tuple[str, int]]:
    """Each name with the count of its earlier uses, so that no column takes another's place."""
    names = [name.lower() for name in header]
    return [(name, names[:place].count(name)) for place, name in enumerate(names)]


def _side_by_side(rows: Sequence[Row]) -> list[Sequence[Row]]:
    """The parts that blank columns set apart."""
    if len(rows) > _LONGEST_SIDE_BY_SIDE or max(map(filled, rows[:SNIFFED_ROWS])) < 4:
        return [rows]
    columns = groupby(zip_longest(*rows, fillvalue=""), lambda cells: any(map(str.strip, cells)))
    parts = [list(group) for is_used, group in columns if is_used]
    if len(parts) < 2:
        return [rows]
    return [[row for row in zip(*part, strict=True) if filled(row)] for part in parts]


def _stacked(rows: Sequence[Row]) -> list[_Subtable]:
    """A table for each header that has the first one's corner. None under a header of two rows."""
    head = [row for row in rows[:SNIFFED_ROWS] if not is_comment(row)]
    header = find_header(head) if head else None
    if header is None or len(header.rows) != 1 or len(header.names) < 2:
        return []
    first, corner = rows.index(header.rows[0]), header.rows[0][0].strip().lower()
    later = (at for at in range(first + 2, len(rows) - 1) if rows[at][0].strip().lower() == corner)
    starts = [first, *(at for at in later if _is_header(rows[at], rows[at + 1]))]
    titles = [_title(rows[at - 1], rows[at]) if at else "" for at in starts]
    is_titled = all(titles) and len(set(titles)) == len(titles)
    ends = [at - is_titled for at in starts[1:]] + [len(rows)]
    return [
        _Subtable(title * is_titled, [name.strip() for name in rows[at]], rows[at + 1 : end])
        for title, at, end in zip(titles, starts, ends, strict=True)
    ]


def _is_header(row: Row, below: Row) -> bool:
    """Words stand over each of the numbers below it."""
    names = [name.strip() for name, cell in zip(row, below, strict=False) if is_number(cell)]
    names = names[1:] if is_number(below[0]) else names
    are_words = not any(map(is_blank, names)) and not any(map(is_number, row))
    return bool(names) and are_words and len(set(names)) == len(names)


def _title(row: Row, header: Row) -> str:
    """A date or a remark may stand beside it."""
    is_title = filled(row) == 1 or (filled(row) < filled(header) and not any(map(is_number, row)))
    return next(filter(None, (cell.strip("# ") for cell in row)), "") if is_title else ""


def _sections(table: _Subtable) -> list[_Subtable]:
    """Titles on rows of their own. Unless the same names recur below them, they are blank rows."""
    body = table.body
    if not body or not _is_section(body[0]):
        return [table]
    starts = [at for at, row in enumerate(body) if _is_section(row)]
    titles = [_title(body[at], table.header) for at in starts]
    parts = [body[start + 1 : end] for start, end in pairwise([*starts, len(body)])]
    names = [{row[0].strip() or "".join(row[1:2]).strip() for row in part} for part in parts]
    is_recurring = len(set().union(*names)) < sum(map(len, names))
    if not is_recurring or not all(parts) or len(set(titles)) < len(titles):
        return [table]
    return [
        _Subtable(" / ".join(filter(None, (table.title, title))), table.header, part)
        for title, part in zip(titles, parts, strict=True)
    ]


def _is_section(row: Row) -> bool:
    return filled(row) == 1 and any(map(str.isalpha, row[0])) and not is_number(row[0])
