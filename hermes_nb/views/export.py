"""A frame in each format that the command line and other programs ask for."""

from __future__ import annotations

import csv
import io
import json
import math
import shutil
import sys
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

import pandas as pd

from hermes_nb.compare.report import Comparison
from hermes_nb.errors import unknown_name
from hermes_nb.views.escaping import for_spreadsheet
from hermes_nb.views.formatting import roots_of, without_roots
from hermes_nb.views.frames import comparison_of
from hermes_nb.views.html import to_html
from hermes_nb.views.page import Block, Room
from hermes_nb.views.paper import to_latex, to_markdown
from hermes_nb.views.plain import to_text
from hermes_nb.views.shown_frame import CONSOLE, NOTEBOOK, blocks_of, view_of, with_nones
from hermes_nb.views.typed_columns import plain_values
from hermes_nb.views.verdicts import rows_by_condition, unscored_conditions

_DOCUMENT = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"><meta name="color-scheme" content="light dark"><title>Results</title>
</head>
<body style="font-family:system-ui,sans-serif;margin:24px">
{}
</body>
</html>"""


def as_data(frame: pd.DataFrame) -> dict[str, Any]:
    """`columns`, `rows` and what the view knows, such as verdicts. NaN and infinity are None."""
    view = view_of(frame)
    names = [str(name) for name in frame.columns]
    rows = [dict(zip(names, row, strict=True)) for row in _rows(frame)]
    data: dict[str, Any] = _strict(
        {**(view.data() if view else {}), "columns": names, "rows": rows}
    )
    return data


def _rows(frame: pd.DataFrame) -> list[tuple[Any, ...]]:
    columns = with_nones(frame).items()
    return list(zip(*(plain_values(column.tolist()) for _, column in columns), strict=True))


def _strict(value: object) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): _strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(each) for each in value]
    return str(value)


def _blocks(frame: pd.DataFrame, width: int) -> list[Block]:
    """Every row: whoever reads a rendering has no frame in which to look for the rest."""
    return blocks_of(frame, Room(width, rows=sys.maxsize // 4, is_final=True))


def _text(frame: pd.DataFrame) -> str:
    width = max(shutil.get_terminal_size((CONSOLE.width, 0)).columns, 60)
    return to_text(_blocks(frame, width), width)


def _csv(frame: pd.DataFrame) -> str:
    def cell(value: object) -> object:
        if isinstance(value, list | tuple):
            value = "; ".join(map(str, value))
        return for_spreadsheet(value) if isinstance(value, str) else value

    def line(row: Any) -> str:
        # The writer quotes a carriage return only if its own line ending holds one.
        csv.writer(text := io.StringIO()).writerow(map(cell, row))
        return text.getvalue().removesuffix("\r\n")

    comparison = comparison_of(frame)
    table = [tuple(frame.columns), *_rows(frame)]
    return "\n".join(map(line, _with_notes(table, comparison) if comparison else table))


def _with_notes(table: list[tuple[Any, ...]], comparison: Comparison) -> list[tuple[Any, ...]]:
    """CSV has no caption, so what one would say of the numbers goes in a last column.

    A condition that lacks the metric gets a row with no arm. With nothing to say, nothing is added.
    """
    header, *rows = table
    roots = roots_of(comparison.runs)
    by_condition = rows_by_condition(comparison)
    told: dict[tuple[str | None, str], list[str]] = {}
    for verdict in comparison.verdicts:
        arms = {row.arm for row in by_condition[verdict.condition]}
        for caveat in filter(attrgetter("changes_numbers"), verdict.caveats):
            for arm in arms.intersection(caveat.arms) or arms:
                message = without_roots(caveat.prose, roots)
                told.setdefault((verdict.condition, arm), []).append(message)
    unscored = unscored_conditions(comparison)
    if not told and not unscored:
        return table
    notes = [" ".join(told.get((row.condition, row.arm), ())) for row in comparison.rows]
    for condition in unscored:
        rows.append(tuple(condition if name == "condition" else None for name in header))
        notes.append(f"This condition has no {comparison.metric}.")
    return [(*row, note) for row, note in zip([header, *rows], ["notes", *notes], strict=True)]


_RENDERERS: dict[str, Callable[[pd.DataFrame], str]] = {
    "text": _text,
    "json": lambda frame: json.dumps(as_data(frame), allow_nan=False, indent=2),
    "csv": _csv,
    "markdown": to_markdown,
    "latex": to_latex,
    "html": lambda frame: _DOCUMENT.format(to_html(_blocks(frame, NOTEBOOK.width))),
}
FORMATS = tuple(_RENDERERS)


def render(frame: pd.DataFrame, format: str = "text") -> str:
    """The whole frame in one of `FORMATS`, without a final newline."""
    if format not in _RENDERERS:
        raise unknown_name("format", format, FORMATS)
    return _RENDERERS[format](frame).rstrip("\n")
