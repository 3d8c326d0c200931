"""A sheet's two header rows: groups such as datasets, over the names of their columns."""

from __future__ import annotations

from itertools import dropwhile, takewhile

from hermes_nb.formats.headers import filled, is_number


def in_reading_order(cells: list[list[str]]) -> tuple[list[list[str]], str]:
    """The header rows together and the rows' names first, and any title that was between them."""
    rows = list(dropwhile(lambda row: filled(row) < 2, cells))
    head = _head(rows)
    if len(head) < 2 or all(head[0]) or filled(head[-1][1:]) < 2:
        return rows, ""
    between, body = head[1:-1], rows[len(head) :]
    if any(filled(row[1:]) > 1 for row in between):
        return rows, ""
    title = " ".join(text for row in between for text in row if text)
    rows = [head[0], head[-1], *body]
    are_names_last = all(is_number(row[0]) and row[-1] and not is_number(row[-1]) for row in body)
    if are_names_last and not head[-1][-1]:
        # A group's name stands over its first column, or over its last in a mirrored table.
        if head[-1][0] and head[0][0]:
            rows = [[row[-1], *row[:-1]] for row in rows]
        elif head[-1][0] and head[0][-2]:
            rows = [row[::-1] for row in rows]
    return rows, title


def are_out_of_line(cells: list[list[str]]) -> bool:
    """Whether the lower names repeat, and groups begin in the middle of each repeat."""
    head = _head(in_reading_order(cells)[0])
    if len(head) != 2 or len(head) == len(cells):
        return False
    groups, names = (row[1:] for row in head)
    width = len(set(names))
    if not all(names) or not 1 < width < len(names) or all(groups):
        return False
    is_repeated = names == names[:width] * (len(names) // width)
    offsets = [place % width for place, text in enumerate(groups) if text]
    return is_repeated and len(offsets) > 1 and any(offsets)


def _head(rows: list[list[str]]) -> list[list[str]]:
    return list(takewhile(lambda row: not any(map(is_number, row)), rows))
