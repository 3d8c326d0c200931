"""Any DataFrame as columns of plain Python values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hermes_nb.errors import LedgerError
from hermes_nb.formats.documents import as_setting
from hermes_nb.masking import MASK, masked_cell
from hermes_nb.model import Pins

Columns: TypeAlias = dict[str, list[Any]]


@dataclass(frozen=True)
class Named:
    """The columns that the user gave a role."""

    pins: Pins
    metric: str | None


def columns_of(frame: pd.DataFrame) -> Columns:
    """Every way of being missing becomes None. An index that says something becomes columns."""
    columns: Columns = {}
    for place, label in enumerate(frame.columns):
        parts = label if isinstance(label, tuple) else (label,)
        name = ".".join(filter(None, (str(part).strip() for part in parts)))
        cells = _cells(frame.iloc[:, place])
        if name.startswith("Unnamed: ") and all(type(cell) is int for cell in cells):
            continue  # the row numbers that `to_csv` writes
        if columns.setdefault(name, cells) != cells:
            raise LedgerError(f"Two columns are called {name!r}, and they differ. Rename one.")
    index: Columns = {}
    for level, title in enumerate(frame.index.names):
        cells = _cells(frame.index.get_level_values(level).to_series())
        if title is not None:
            index[str(title)] = cells
        elif any(isinstance(cell, str) for cell in cells):
            index["name" if frame.index.nlevels == 1 else f"key{level + 1}"] = cells
    return _without_secrets(index | columns)


def _without_secrets(columns: Columns) -> Columns:
    """A column that holds nothing but secrets is left out, so that it tells no rows apart."""
    masked = {name: [masked_cell(name, cell) for cell in cells] for name, cells in columns.items()}
    return {
        name: cells
        for name, cells in masked.items()
        if MASK not in cells or any(cell not in (MASK, None) for cell in cells)
    }


def _cells(column: pd.Series[Any]) -> list[Any]:
    missing = column.isna().tolist()
    if str(column.dtype).lower() == "float32":
        # Through text, so that 0.91 does not gain the digits of 0.9100000262.
        column = pd.Series(column.to_numpy("float32", na_value=np.nan).astype(str).astype(float))
    return [None if gap else _plain(c) for c, gap in zip(column.tolist(), missing, strict=True)]


def _plain(cell: Any) -> Any:
    if type(cell) in (float, str, bool):
        return cell
    if isinstance(cell, pd.Timedelta):
        return cell.total_seconds()
    if isinstance(cell, np.generic | np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, dict):
        return {str(key): _plain(value) for key, value in cell.items()}
    return as_setting(sorted(cell, key=str) if isinstance(cell, set | frozenset) else cell)
