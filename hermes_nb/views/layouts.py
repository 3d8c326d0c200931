"""The view of a layout: each axis with its role, and the lines that would change one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from hermes_nb.views.formatting import shortened
from hermes_nb.views.page import Banner, Block, Cell, Column, Grid, Quiet, Room, Title, Tone
from hermes_nb.views.paging import paged

_LEVELS_WIDTH, _LONGEST_LEVEL, _MOST_HINTED = 36, 26, 50
_BASIS_TONES: dict[str, Tone] = {"doubtful": "warn", "declared": "info"}


def levels_text(levels: Sequence[str]) -> str:
    """The first few that fit, and how many more there are."""
    shown: list[str] = []
    for level in (shortened(level, _LONGEST_LEVEL) for level in levels):
        if shown and len(", ".join([*shown, level])) > _LEVELS_WIDTH:
            break
        shown.append(level)
    rest = len(levels) - len(shown)
    return ", ".join(shown) + (f" +{rest:,} more" if rest else "")


@dataclass(frozen=True)
class LayoutView:
    name: str
    advice: str  # how to change any role
    readings: tuple[tuple[str, str], ...] = ()  # where it is doubtful: a label and a line to paste

    def data(self) -> dict[str, object]:
        notes = [*(f"{label}: {line}" for label, line in self.readings), self.advice]
        return {"title": self._title, "notes": notes}

    @property
    def _title(self) -> str:
        return f"Layout of {self.name}" if self.name else "Layout"

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        if frame.empty:
            return [Title(self._title), Quiet("Nothing varies in this family.")]
        rows = frame.head(room.rows + room.folded_rows).to_dict("records")
        columns = [
            Column("axis", [Cell(row["axis"], strong=True) for row in rows]),
            Column("origin", [Cell(row["origin"], "quiet") for row in rows]),
            Column("levels", [_levels(row["levels"]) for row in rows]),
            Column("role", [Cell(row["role"]) for row in rows]),
            Column("basis", [Cell(row["basis"], _BASIS_TONES.get(row["basis"])) for row in rows]),
            Column("alternative", [Cell(_text(row["alternative"])) for row in rows]),
            Column("reason", [Cell(row["reason"]) for row in rows], "prose"),
        ]
        doubt = "It can be read in more than one way. Run the line for the reading that is right."
        return [
            Title(self._title),
            *paged(Grid(columns), len(frame), room, "row"),
            *([Banner("Doubtful", "warn", doubt, lines=self.readings)] if self.readings else []),
            Quiet(self.advice),
        ]


def _levels(levels: Sequence[str]) -> Cell:
    text, full = levels_text(levels), ", ".join(levels[:_MOST_HINTED])
    return Cell(text, hint="" if text == full else full)


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
