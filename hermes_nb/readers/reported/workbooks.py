"""Workbooks. A sheet that is set like a paper's table is read as one; the others are plain."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import cycle, groupby, islice

from hermes_nb.adapter import Tree, Unit
from hermes_nb.formats import sheets
from hermes_nb.formats.header_pairs import are_out_of_line, in_reading_order
from hermes_nb.formats.headers import filled, is_number
from hermes_nb.formats.numbers import as_number
from hermes_nb.formats.subtables import TITLES
from hermes_nb.formats.written.cells import Cell, WrittenTable
from hermes_nb.formats.written.crosstab import crosstab
from hermes_nb.model import Reading, Remark, Samples, replace
from hermes_nb.readers import FILES, passed_over
from hermes_nb.readers.columns import HEADER
from hermes_nb.readers.entries import Entry
from hermes_nb.readers.reader import read_sheets
from hermes_nb.readers.reported.blocks import Block
from hermes_nb.readers.reported.stacking import block_runs
from hermes_nb.readers.reported.tables import read_tables
from hermes_nb.readers.runs import result_runs
from hermes_nb.vocabulary.labels import names_statistic
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of
from hermes_nb.vocabulary.summary import from_samples

_LONGEST_TABLE = 500


def claim(tree: Tree) -> Iterator[Unit]:
    for path in tree.files():
        if path.lower().endswith(".xlsx") and not passed_over(path):
            yield Unit(tree.root, path, (path,))


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    path, tables = unit.key, sheets.read_workbook(unit.path(unit.key))
    blocks, records, plain, refused = [], [], {}, []
    for sheet, table in tables.items():
        if TITLES in table.columns:
            plain[sheet] = table
        elif found := _grouped_records(table.cells):
            for entry in found if len(tables) > 1 else ():
                entry.labels = (("sheet", sheet), *entry.labels)
            records += found
        elif are_out_of_line(table.cells):
            reason = "the names in its two header rows do not line up"
            refused.append(Remark(path, f"sheet {sheet} is left out: {reason}"))
        elif typeset := _typeset(table.cells, sheet, path):
            blocks += typeset
        else:
            plain[sheet] = table
    rest = read_sheets(plain, path) if plain else Reading()
    runs = [replace(run, adapter=FILES.name, final=FILES.final) for run in rest.runs]
    runs += (replace(run, final="the mean of its rows") for run in result_runs(path, records, None))
    runs += block_runs(path, blocks)
    remarks = [remark for remark in rest.remarks if remark.is_problem or not runs]
    remarks += refused + [Remark(path, f) for block in blocks for f in block.faults]
    return Reading(runs, remarks)


def _typeset(cells: list[list[str]], sheet: str, path: str) -> list[Block]:
    """The tables of a sheet that has several side by side, or one with groups in its header."""
    titles = [row for row in cells[:3] if filled(row) < 2]
    rows, between = in_reading_order(cells)
    if not 2 < len(rows) <= _LONGEST_TABLE:
        return []
    caption = "".join(titles[0]) if titles and cells[0] is titles[0] else between
    columns = list(zip(*rows, strict=True))
    parts = [list(group) for is_used, group in groupby(columns, any) if is_used]
    is_side_by_side = len(parts) > 1 and all(
        len(part) > 1 and not any(map(is_number, part[0])) for part in parts
    )
    tables = [
        WrittenTable(
            [list(map(Cell, row)) for row in zip(*part, strict=True)], 1, (sheet,), caption
        )
        for part in (parts if is_side_by_side else [[c for part in parts for c in part]])
    ]
    if not is_side_by_side and not _has_groups(tables[0]):
        return []
    blocks = read_tables(tables, path, f"sheet {sheet}")
    has_headers = any(key == HEADER for b in blocks for e in b.entries for key, _ in e.labels)
    return blocks if is_side_by_side or has_headers else []


def _has_groups(table: WrittenTable) -> bool:
    """`acc` over `mean` and `std`, as pandas writes it, is a plain table."""
    headers = [header for header in crosstab(table).headers if len(header) > 1 and header[0]]
    return bool(headers) and not all(names_statistic(header[-1]) for header in headers)


def _grouped_records(cells: list[list[str]]) -> list[Entry]:
    """Groups of columns side by side, with a measurement a row and no names for the rows."""
    if len(cells) < 4 or any(map(is_number, (*cells[0], *cells[1]))) or not is_number(cells[2][0]):
        return []
    if (rows := in_reading_order(cells)[0][2:]) and not any(is_number(row[0]) for row in rows):
        return []  # their names stand last
    for names, groups in (cells[:2], cells[1::-1]):
        starts = [place for place, text in enumerate(groups) if text]
        width = starts[1] if len(starts) > 1 and not starts[0] else 0
        if width > 1 and all(names[:width]) and not any(start % width for start in starts):
            if not any(names[width:]):  # written once, for all groups
                names = list(islice(cycle(names[:width]), len(names)))
            entries = [_group(groups[s], names, range(s, s + width), cells[2:]) for s in starts]
            return [entry for entry in entries if entry.metrics]
    return []


def _group(label: str, names: list[str], places: range, rows: list[list[str]]) -> Entry:
    entry = Entry(((HEADER, label),))
    if any(role_of(name) == "step" and not name.endswith("s") for name in names):
        return entry  # curves, whose means say nothing
    for place in places:
        if place < len(names) and role_of(names[place]) in METRIC_ROLES:
            values = [as_number(row[place]) for row in rows if row[place]]
            numbers = [value for value in values if value is not None]
            if 2 * len(numbers) > len(values):
                entry.add_metric(from_samples(names[place], Samples(None, numbers)))
    return entry
