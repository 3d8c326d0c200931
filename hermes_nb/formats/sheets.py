"""Parquet files and Excel workbooks as tables."""

from __future__ import annotations

import io
import re
import warnings
import zipfile
from contextlib import suppress
from functools import partial
from itertools import dropwhile, zip_longest
from typing import Any

from hermes_nb.errors import Unreadable
from hermes_nb.formats.archives import ZIP_ERRORS
from hermes_nb.formats.tables import Table, table_from_cells
from hermes_nb.limits import CELLS
from hermes_nb.text import check_expansion, read_bytes

_FORMULA = re.compile(rb"[<:]f[ >]")


def _missing(engine: str, extra: str) -> Unreadable:
    return Unreadable(f"reading it needs {engine}: pip install {engine} (the extra `{extra}`)")


def read_parquet(path: str) -> Table:
    import pandas as pd

    data = read_bytes(path)
    try:
        with suppress(ImportError):  # pandas may have another engine
            import pyarrow.parquet

            stated = pyarrow.parquet.read_metadata(io.BytesIO(data))
            CELLS.check(stated.num_rows * stated.num_columns)
        frame = pd.read_parquet(io.BytesIO(data))
    except ImportError:
        raise _missing("pyarrow", "parquet") from None
    except ValueError as error:
        raise Unreadable(f"not a Parquet file: {error}") from None
    if any(frame.index.names) or frame.index.inferred_type == "string":
        frame = frame.reset_index()
    cells = frame.astype(object).where(frame.notna(), None)
    return Table({str(name): [_plain(v) for v in column] for name, column in cells.items()})


def read_parquet_fields(path: str, fields: list[str]) -> list[dict[str, Any]]:
    """The rows of some columns, or of parts such as `doc.id`, each under its last name."""
    try:
        import pyarrow.parquet

        table = pyarrow.parquet.read_table(path, columns=fields)
    except ImportError:
        raise _missing("pyarrow", "parquet") from None
    except (ValueError, OSError):
        raise Unreadable(f"not a Parquet file with {' and '.join(fields)}") from None
    rows: list[dict[str, Any]] = table.to_pylist()
    return rows


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def read_workbook(path: str) -> dict[str, Table]:
    """Each sheet by name, as its CSV export would read: an error cell is text such as `#REF!`."""
    try:
        import openpyxl
    except ImportError:
        raise _missing("openpyxl", "excel") from None

    data = read_bytes(path)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_expansion(len(data), sum(part.file_size for part in archive.infolist()))
            has_formulas = any(_FORMULA.search(archive.read(name)) for name in archive.namelist())
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it drops
            load = partial(openpyxl.load_workbook, read_only=True)
            shown = load(io.BytesIO(data), data_only=True)
            typed = load(io.BytesIO(data), data_only=False) if has_formulas else None
            return {
                sheet.title: _table(sheet, None if typed is None else typed[sheet.title])
                for sheet in shown.worksheets
            }
    except (*ZIP_ERRORS, OSError, ValueError, LookupError, TypeError, SyntaxError) as error:
        raise Unreadable(f"not an Excel workbook: {error}") from None


def _table(shown: Any, typed: Any) -> Table:
    """From one sheet with the values of its formulas, and again with the formulas if any."""
    for sheet in filter(None, (shown, typed)):
        sheet.reset_dimensions()  # some writers state them wrongly
    rows: list[list[str]] = []
    computed: list[object] = []
    width = 0
    for values, sources in zip_longest(shown.values, typed.values if typed else (), fillvalue=()):
        computed += (v for v, source in zip(values, sources, strict=False) if v != source)
        # A row that was only formatted has empty cells up to the sheet's edge.
        if used := list(dropwhile((None, "").__contains__, reversed(values))):
            rows.append(list(map(_text, reversed(used))))
            width = max(width, len(used))
            CELLS.check(len(rows) * width)
    cells = [row + [""] * (width - len(row)) for row in rows]
    table = table_from_cells(cells)
    table.cells = cells
    if computed and all(value is None for value in computed):
        table.faults.append("its formulas have no values yet; open it in a spreadsheet and save it")
    return table


def _text(value: object) -> str:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return "" if value is None else f"{value:.0f}" if is_whole else str(value)
