"""The rows of a CSV or TSV corpus, streamed. Its cells are mostly text, and may be very long."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice

from hermes_nb.formats.headers import SNIFFED_ROWS
from hermes_nb.formats.numbers import as_number
from hermes_nb.formats.tables import sniff_delimiter

_LONGEST_CELL = (1 << 31) - 1
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


def delimited_rows(lines: Iterator[str], is_tsv: bool) -> Iterator[dict[str, str]]:
    """The first row below any title is the header, unless it is all numbers."""
    before = csv.field_size_limit(_LONGEST_CELL)
    try:
        rows = _cells(lines, is_tsv)
        head = _below_titles(list(islice(rows, SNIFFED_ROWS)))
        names = _names(head.pop(0)) if head and _is_header(head[0]) else []
        for row in chain(head, rows):
            names += (f"column {place + 1}" for place in range(len(names), len(row)))
            yield dict(zip(names, row, strict=False))
    finally:
        csv.field_size_limit(before)


def _cells(lines: Iterator[str], is_tsv: bool) -> Iterator[list[str]]:
    start = list(islice(lines, SNIFFED_ROWS))
    delimiter = "\t" if is_tsv else sniff_delimiter("".join(start))
    # In tab-separated corpora, a quote is usually just a quote.
    is_plain = is_tsv and any(map(_has_stray_quote, start))
    for row in csv.reader(
        chain(start, lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if is_plain else csv.QUOTE_MINIMAL,
    ):
        if any(map(str.strip, row)):
            yield _with_decimal_points(row) if delimiter == ";" else row


def _with_decimal_points(row: Iterable[str]) -> list[str]:
    return [cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell for cell in row]


def _has_stray_quote(line: str) -> bool:
    """A writer that quotes would have wrapped such a cell, and doubled its quotes."""
    cells = line.rstrip("\r\n").split("\t")
    return any('"' in cell[1:-1].replace('""', "") for cell in cells)


def _below_titles(head: list[list[str]]) -> list[list[str]]:
    """A title or a comment fills only its first cell, above rows that all have one width."""
    table = list(dropwhile(lambda row: not any(map(str.strip, row[1:])), head))
    return table if len(table) > 1 and len(set(map(len, table))) == 1 else head


def _is_header(row: list[str]) -> bool:
    is_range = row == [str(place) for place in range(len(row))]  # as pandas heads a plain array
    return is_range or any(as_number(cell) is None for cell in row)


def _names(header: list[str]) -> list[str]:
    names = [name.strip() for name in header]
    return [n if names.count(n) == 1 else f"{n} ({place})" for place, n in enumerate(names, 1)]
