"""Parquet files and Excel workbooks as tables, through pandas."""

from __future__ import annotations

import os
from typing import Any

from hermes_nb.errors import Unreadable
from hermes_nb.formats.tables import Table, table_from_cells
from hermes_nb.limits import FILE_MB


def _missing(engine: str, extra: str) -> Unreadable:
    return Unreadable(f"reading it needs {engine}: pip install {engine} (the extra `{extra}`)")


def read_parquet(path: str) -> Table:
    import pandas as pd

    FILE_MB.check(os.path.getsize(path) / 1e6)
    try:
        frame = pd.read_parquet(path)
    except ImportError:
        raise _missing("pyarrow", "parquet") from None
    except ValueError as error:
        raise Unreadable(f"not a Parquet file: {error}") from None
    if any(frame.index.names) or frame.index.inferred_type == "string":
        frame = frame.reset_index()
    cells = frame.astype(object).where(frame.notna(), None)
    return Table({str(name): [_plain(v) for v in column] for name, column in cells.items()})


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def read_workbook(path: str) -> dict[str, Table]:
    """Each sheet by name."""
    import zipfile

    import pandas as pd

    FILE_MB.check(os.path.getsize(path) / 1e6)
    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except ImportError:
        raise _missing("openpyxl", "excel") from None
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise Unreadable(f"not an Excel workbook: {error}") from None
    return {
        str(name): table_from_cells([row for row in sheet.to_numpy().tolist() if any(row)])
        for name, sheet in sheets.items()
    }
