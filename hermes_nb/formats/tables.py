"""Delimited text to columns of values, however a spreadsheet or a script saved it."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from typing import Any

from hermes_nb.errors import Unreadable
from hermes_nb.formats.headers import (
    SNIFFED_ROWS,
    Header,
    filled,
    find_header,
    is_comment,
    is_number,
)
from hermes_nb.formats.numbers import is_blank, is_version, parse_measure, typed
from hermes_nb.formats.subtables import as_one_table

_DELIMITERS = ("\t", ";", ",", "|")
_COMMA_NUMBER = re.compile(r"[-+−]?(\d{1,3}(\.\d{3})+|\d+),\d+(?![\d,]|\.\d)")
_COMMA_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}(?![\deE])")
_POINT_NUMBER = re.compile(r"[-+−]?(?![1-9]\d{0,2}\.\d{3}(?![\deE]))\d*\.\d+(?![\d.])")
_TICKS, _CROSSES = set("✓✔√✅"), {*"✗✘×❌xX-–—", ""}
_HIGHLIGHTED = re.compile(r"(?:\*\*|\x1b\[[\d;]+m)(.+)(?:\*\*|\x1b\[0m)")  # bold, or in colour
_NONES = frozenset({"None", "none", "NONE", "null", "Null", "NULL"})
_END = "end"  # a row of our own, which an open quote would swallow with the others
_RULE = re.compile(r"[\s\-=+:|]*")


@dataclass
class Table:
    """Columns of None, truth values, numbers, text and, for `0.9 ± 0.1` or `3 ms`, Measures."""

    columns: dict[str, list[Any]]
    has_header: bool = True
    faults: list[str] = field(default_factory=list)  # what was left out, and why
    nones: dict[str, list[int]] = field(default_factory=dict)  # by column, the rows that say `None`
    cells: list[list[str]] = field(default_factory=list)  # of a sheet, with its titles and header

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def parse_table(text: str) -> Table:
    delimiter = sniff_delimiter(text)
    if "\n" in text:  # a shell variable keeps the CR of the line that it was cut from
        text = text.replace("\r" + delimiter, delimiter)
    *rows, last = _split(f"{text}\n{_END}", delimiter)
    if last != [_END]:
        table = table_from_cells(rows, delimiter)
        table.faults.append(f"a quote in row {len(rows) + 1} is never closed; the rest is left out")
        return table
    if not text.endswith(("\n", "\r")) and len(rows) > 2 and len(rows[-1]) < len(rows[-2]):
        table = table_from_cells(rows[:-1], delimiter)
        table.faults.append("its last row is cut short, and was left out")
        return table
    return table_from_cells(rows, delimiter)


def _split(text: str, delimiter: str, most: int | None = None) -> list[list[str]]:
    lines = io.StringIO(text, newline="")
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    before = csv.field_size_limit(max(len(text), csv.field_size_limit()))  # a model's whole answer
    try:
        return list(islice((row for row in rows if "".join(row).strip()), most))
    except csv.Error as error:
        raise Unreadable(f"not a table: {error}, near line {rows.line_num}") from None
    finally:
        csv.field_size_limit(before)


def sniff_delimiter(text: str) -> str:
    """The delimiter that gives the most rows one width. A tie goes to the rarer in prose."""
    if declared := re.match(r"sep=([^\r\n\"])\s", text):
        return declared[1]

    def agreement(delimiter: str) -> int:
        widths = Counter(map(len, _split(text[:100_000], delimiter, SNIFFED_ROWS)))
        return max((rows for width, rows in widths.items() if width > 1), default=0)

    best = max(_DELIMITERS, key=agreement)
    # One column of decimal commas under a one-word header is not two columns.
    rows = _split(text[:100_000], best, SNIFFED_ROWS)
    if best == "," and len(rows) > 1 and len(rows[0]) == 1:
        return ";" if all(_COMMA_NUMBER.fullmatch(",".join(row)) for row in rows[1:]) else best
    return best


def table_from_cells(rows: Sequence[Sequence[str]], delimiter: str = ",") -> Table:
    """Find the header among titles and comments, and give the cells below it their types."""
    rows = [row for row in rows if not _is_rule(row)]
    rows = [row for row in (rows and as_one_table(rows)) or rows if not is_comment(row)]
    if not rows:
        return Table({})
    header = find_header(rows)
    body, faults = _body(rows[header.end :], header)
    cells = list(zip_longest(*body, fillvalue="")) or [() for _ in header.names]
    decimal_comma = _has_decimal_commas(cells, delimiter)
    columns: dict[str, list[Any]] = {}
    nones = {}
    for place, column in enumerate(cells):
        name = header.names[place] if place < len(header.names) else ""
        if name or any(map(str.strip, column)):
            name = name or f"column {place + 1}"
            name = f"{name} ({place + 1})" if name in columns else name
            texts = [cell.strip() or None for cell in column] if is_version(name) else None
            columns[name] = texts or typed_column(column, decimal_comma)
            if not _NONES.isdisjoint(column):
                nones[name] = [
                    row
                    for row, cell in enumerate(column)
                    if cell in _NONES and columns[name][row] in (None, "None")
                ]
    return Table(columns, bool(header.names), faults, nones)


def _is_rule(row: Sequence[str]) -> bool:
    first = row[0].lstrip() if row else ""
    if first.startswith("```"):
        return filled(row) == 1
    return first[:1] in "-=+:|" and _RULE.fullmatch("".join(row)) is not None


def _body(rows: Sequence[Sequence[str]], header: Header) -> tuple[list[Sequence[str]], list[str]]:
    """The rows without repeats of the header, and without those too long to line up with it."""
    if not header.names:
        return list(rows), []
    width = len(header.names)
    body = [row for row in rows if row not in header.rows]
    body = [_with_brackets_whole(row, width) if len(row) > width else row for row in body]
    long = [row for row in body if len(row) > width and filled(row[width:])]
    if not long:
        return body, []
    fault = (
        f"{len(long)} of {len(body)} rows have more cells than the header's {width} and were left "
        f"out, the first being row {body.index(long[0]) + 1}; quote cells that hold the delimiter"
    )
    return [row for row in body if not filled(row[width:])], [fault]


def _with_brackets_whole(row: Sequence[str], width: int) -> Sequence[str]:
    """An unquoted `(64,128)` is one cell, if that makes the row as wide as the header."""
    cells: list[str] = []
    for cell in row:
        if cells and sum(map(cells[-1].count, "([")) > sum(map(cells[-1].count, ")]")):
            cells[-1] += f",{cell}"
        else:
            cells.append(cell)
    return cells if len(cells) == width else row


def _has_decimal_commas(columns: Sequence[Sequence[str]], delimiter: str) -> bool:
    cells = [cell.strip() for column in columns for cell in column[:2000]]
    commas = [c for c in cells if "," in c and _COMMA_NUMBER.match(c) and parse_measure(c, True)]
    if not commas:
        return False
    certain = next((cell for cell in commas if not _COMMA_THOUSANDS.match(cell)), None)
    point = next((cell for cell in cells if _POINT_NUMBER.match(cell) and is_number(cell)), None)
    if certain and point:
        raise Unreadable(f"it mixes decimal commas ({certain}) with points ({point}); use one")
    if not certain and not point and delimiter not in ";,":
        raise Unreadable(
            f"{commas[0]} could have a decimal comma or a thousands separator; "
            "save it with decimal points and no separators"
        )
    return bool(certain) or (delimiter == ";" and not point)


def typed_column(cells: Sequence[str], decimal_comma: bool = False) -> list[Any]:
    if not decimal_comma and len(cells) > 50 and "_" not in "".join(cells):
        try:
            return [float(cell) if cell else None for cell in cells]
        except ValueError:
            pass  # not all plain numbers, so each cell is looked at
    marks = {cell.strip().rstrip("\ufe0f") for cell in cells}
    if not marks.isdisjoint(_TICKS) and marks <= _TICKS | _CROSSES:
        return [cell.strip()[:1] in _TICKS for cell in cells]
    values = [typed_cell(cell, decimal_comma) for cell in cells]
    texts = sum(isinstance(value, str) for value in values)
    if not texts or texts * 2 < sum(value is not None for value in values):
        return values
    # Among words, `none` is a word and `7B` is a name.
    return [
        (cell.strip() if any(map(str.isalnum, cell)) else None)
        if value is None or isinstance(value, tuple)
        else value
        for cell, value in zip(cells, values, strict=True)
    ]


def typed_cell(cell: str, decimal_comma: bool = False) -> Any:
    if is_blank(cell):
        return None
    if marked := _HIGHLIGHTED.fullmatch(cell.strip()):
        cell = marked[1]
    value = typed(cell)
    if isinstance(value, str) or (decimal_comma and isinstance(value, float)):
        measure = parse_measure(cell, decimal_comma)
        if measure is None or (isinstance(value, str) and value.isalnum() and not measure.unit):
            return value
        return measure if measure.spread is not None or measure.unit else measure.value
    return value
