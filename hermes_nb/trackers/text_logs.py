"""Tables and JSON Lines that a tool appends to as it runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress, islice
from typing import Any

from hermes_nb.adapter import Unit
from hermes_nb.errors import Unreadable, listing
from hermes_nb.formats.documents import parse_json_lines
from hermes_nb.formats.tables import parse_table
from hermes_nb.model import Remark
from hermes_nb.text import stream_lines
from hermes_nb.trackers.logged_points import Series

_ROWS_AT_ONCE = 50_000
_NUMBERS = (int, float)


def read_columns(
    unit: Unit,
    file: str,
    step_names: Sequence[str],
    remarks: list[Remark],
    *,
    with_flags: bool = False,
) -> Series:
    """The filled cells of a table that a tool writes a row at a time, streamed in slices.

    Its step is the first of `step_names` that it has, else the row's number.
    `with_flags` reads True and False as 1 and 0.
    """
    kinds = (*_NUMBERS, bool) if with_flags else _NUMBERS
    series, rows, step = Series(), 0, 0.0
    lines = (line for line in stream_lines(unit.path(file)) if line.strip() and line[0] != "#")
    header = next(lines, "")
    while body := "".join(islice(lines, _ROWS_AT_ONCE)):
        table = parse_table(header + body)
        if not table.has_header:
            raise Unreadable("its first row does not name the columns")
        remarks += (Remark(file, fault) for fault in table.faults)
        step_name = next((name for name in step_names if name in table.columns), "")
        cells = table.columns.pop(step_name, None) or range(rows, rows + len(table))
        steps = []
        for cell in cells:
            if type(cell) in _NUMBERS:  # a row without a step is at the step of the one before
                step = cell
            steps.append(step)
        for name, column in table.columns.items():
            filled = [type(cell) in kinds for cell in column]
            series.extend(name, compress(steps, filled), compress(column, filled))
        rows += len(steps)
    return series


def json_records(unit: Unit, file: str, remarks: list[Remark]) -> Iterator[dict[str, Any]]:
    """The objects of a JSON Lines log. A last line that is still being written is no fault."""
    bad_lines: list[int] = []
    whole = (
        line for line in stream_lines(unit.path(file)) if line.endswith("\n") or _is_json(line)
    )
    yield from (record for record in parse_json_lines(whole, bad_lines) if isinstance(record, dict))
    if bad_lines:
        remarks.append(Remark(file, f"not JSON, and left out: line {listing(map(str, bad_lines))}"))


def _is_json(line: str) -> bool:
    return bool(list(parse_json_lines([line], [])))
