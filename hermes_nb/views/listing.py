"""The view of any table that is not a comparison: scans, families, runs, problems, corpora."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from hermes_nb.errors import listing
from hermes_nb.model import setting_text
from hermes_nb.views.formatting import (
    lined_up,
    number_text,
    short_cells,
    shortened,
    without_roots,
)
from hermes_nb.views.page import (
    UNKNOWN,
    Block,
    Cell,
    Column,
    Grid,
    Quiet,
    Room,
    Title,
    Tone,
    Verbatim,
)
from hermes_nb.views.paging import paged
from hermes_nb.views.plain import width_of
from hermes_nb.views.typed_columns import plain_values

_OUTCOME_COLUMNS = {"status", "result", "severity", "grade", "state"}
_OUTCOMES: dict[Tone, str] = {
    "good": "ok verified supported same",
    "info": "looks_unchanged",
    "warn": "partial unfinished stale ambiguous warning",
    "bad": "unsupported failed changed missing contradicted malformed blocker differ",
    "quiet": "planned unknown not_measured hint note unverified",
}
_TONES = {word: tone for tone, words in _OUTCOMES.items() for word in words.split()}
_NUMBER_TONES: dict[str, Tone] = {UNKNOWN: "quiet", "NaN": "bad"}
_QUIET_COLUMNS = {"source_path", "grouping", "evidence", "curve"}
# A missing value is a recorded NaN where its row names a metric.
_METRIC_OF = {"value": "metric", "headline_value": "headline_metric"}
_ALWAYS_SHOWN = 3  # of the preferred columns
_LONGEST_WORD, _LONGEST_PATH, _LONGEST_PROSE = 44, 64, 2000


@dataclass(frozen=True)
class Listing:
    title: str = ""
    notes: tuple[str, ...] = ()
    empty: str = ""
    roots: tuple[str, ...] = ()
    # For a table too wide to show whole: its columns by importance.
    preferred: tuple[str, ...] = ()

    def data(self) -> dict[str, object]:
        return {"title": self.title, "notes": list(self.notes)}

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        name, _, detail = without_roots(self.title, self.roots).partition(": ")
        title = [Title(name, detail)] if name else []
        if frame.empty:
            body: list[Block] = [Quiet(without_roots(self.empty, self.roots) or "Nothing to show.")]
        else:
            body = self.table(frame, room)
        notes = (without_roots(note, self.roots) for note in self.notes if note)
        return [*title, *body, *(Verbatim(n) if "\n" in n else Quiet(n) for n in notes)]

    def table(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        head = frame.head(room.rows + room.folded_rows)
        if self.preferred:
            columns, asides = self._most_useful(frame, head, room)
        else:
            columns, asides = [self._column(name, head) for name in head], []
            columns = [column for column in columns if not _says_nothing(column)]
        return [*paged(Grid(columns), len(frame), room, "row"), *asides]

    def _most_useful(
        self, frame: pd.DataFrame, head: pd.DataFrame, room: Room
    ) -> tuple[list[Column], list[Block]]:
        """The columns that fit; what is the same all the way down is said once, below."""
        columns: dict[str, Column] = {}
        spare = room.width
        constant, unknown, hidden = [], [], []
        for name in dict.fromkeys([*self.preferred, *map(str, frame.columns)]):
            always_shows = name in self.preferred[:_ALWAYS_SHOWN]
            # A frame can have thousands of columns, so those that cannot fit are not even built.
            if name not in self.preferred and (spare < len(name) + 2 or head[name].isna().all()):
                hidden.append(name)
                continue
            column = self._column(name, head)
            if not always_shows and _is_constant(head[name]) and _is_constant(frame[name]):
                if column.cells[0].text != UNKNOWN:
                    constant.append(f"{name} = {column.cells[0].text}")
                elif not _says_nothing(column):
                    unknown.append(name)
            elif always_shows or width_of(column) <= spare:
                columns[name] = column
                spare -= width_of(column)
            else:
                hidden.append(name)
        lines = (
            constant and f"In every row: {listing(constant, 10)}.",
            unknown and f"Not recorded: {listing(unknown)}.",
            hidden and f"Also in the frame: {listing(hidden, 6)}.",
        )
        return [columns[name] for name in frame if name in columns], [Quiet(x) for x in lines if x]

    def _column(self, name: Any, rows: pd.DataFrame) -> Column:
        texts = cell_texts(rows, name, self.roots)
        header = shortened(str(name), _LONGEST_WORD)
        if name in _OUTCOME_COLUMNS:
            return Column(header, [Cell(text, _TONES.get(text)) for text in texts])
        if is_numeric(rows[name]):
            return Column(header, [Cell(text, _NUMBER_TONES.get(text)) for text in texts], "number")
        tone: Tone | None = "quiet" if name in _QUIET_COLUMNS else None
        if not self.preferred and any(map(_is_sentence, texts)):
            return Column(header, short_cells(texts, _LONGEST_PROSE, tone), "prose")
        is_crowded = self.preferred and name != "source_path"
        return Column(
            header, short_cells(texts, _LONGEST_WORD if is_crowded else _LONGEST_PATH, tone)
        )


def _is_sentence(text: str) -> bool:
    return len(text) > 32 and text.count(" ") > 3


def _says_nothing(column: Column) -> bool:
    # A run with no condition is the usual case, not one whose condition is unknown.
    blank = UNKNOWN if column.header == "condition" else ""
    return all(cell.text == blank for cell in column.cells)


def _is_constant(column: pd.Series[Any]) -> bool:
    return column.nunique(dropna=False) == 1


def is_numeric(column: pd.Series[Any]) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def cell_texts(rows: pd.DataFrame, name: Any, roots: Sequence[str] = ()) -> list[str]:
    """A column as it is displayed. A missing value is unknown, unless a run recorded a NaN."""
    values = plain_values(rows[name])
    recorded = [False] * len(rows)
    if (metric := _METRIC_OF.get(name)) in rows:
        recorded = rows[metric].notna().tolist()
    write: Callable[[float], str]
    if str(name).startswith("config."):
        write = setting_text
    elif name in ("claimed", "recorded"):
        write = partial(number_text, digits=12)
    else:
        write = lined_up([value for value in values if isinstance(value, float)])

    def text(value: object) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(map(text, value))
        return (
            write(value) if isinstance(value, float) else without_roots(setting_text(value), roots)
        )

    return [
        ("NaN" if is_recorded else UNKNOWN) if value is None else text(value)
        for value, is_recorded in zip(values, recorded, strict=True)
    ]
