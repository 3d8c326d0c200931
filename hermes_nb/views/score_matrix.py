"""Arms by conditions, at a glance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from hermes_nb.compare.report import REFERENCE, Part, Row
from hermes_nb.compare.wording import counted
from hermes_nb.views.formatting import short_cells, short_labels
from hermes_nb.views.page import UNKNOWN, Block, Cell, Column, Grid, Quiet, Room
from hermes_nb.views.paging import paged
from hermes_nb.views.plain import width_of
from hermes_nb.views.verdicts import STANDING_TONES, row_digits, standings

_WIDEST_HEADER = 16
_MARKS = {"*": "a clear winner", "†": "could be best"}


def best_arms_first(parts: Sequence[Part]) -> list[str]:
    """By their mean rank. Where an arm has no score, it comes last."""
    arms = dict.fromkeys(arm for part in parts for arm in part.rows)

    def place(row: Row | None) -> int:
        return row.rank if row and row.rank else len(arms)

    return sorted(arms, key=lambda arm: sum(place(part.rows.get(arm)) for part in parts))


def _cells(part: Part, arms: Sequence[str]) -> list[Cell]:
    rows = list(part.rows.values())
    digits, words = row_digits(rows), standings(rows, part.verdict)

    def cell(row: Row | None) -> Cell:
        if row is not None and row.status == REFERENCE:
            return Cell(f"{digits(row.value)} ", "quiet")
        if row is None or row.rank is None:
            return Cell(UNKNOWN, "quiet", hint=row.status if row else "not run")
        word = words[row.arm]
        mark = (
            "*"
            if word == "winner"
            else "†"
            if word and part.verdict.kind != "unreplicated"
            else " "
        )
        return Cell(digits(row.value) + mark, STANDING_TONES.get(word), word == "winner")

    return [cell(part.rows.get(arm)) for arm in arms]


def across(parts: Sequence[Part], room: Room) -> list[Block]:
    """A row for each arm; nothing when the conditions do not fit across."""
    arms, room = best_arms_first(parts), replace(room, folded_rows=0)
    columns = [Column("arm", short_cells(arms[: room.rows], 32))]
    headers = short_labels([part.name for part in parts], _WIDEST_HEADER)
    for header, part in zip(headers, parts, strict=True):
        columns.append(Column(header, _cells(part, arms[: room.rows]), "number"))
        if sum(map(width_of, columns)) > room.width + 2:
            return []
    return [*paged(Grid(columns), len(arms), room, "arm"), *_key(columns)]


def down(parts: Sequence[Part], room: Room, beside: Sequence[Column] = ()) -> list[Block]:
    """A row for each condition, with as many of the best arms as fit after the columns `beside`."""
    arms, shown = best_arms_first(parts), parts[: room.rows + room.folded_rows]
    beside = beside or [Column("condition", short_cells([part.name for part in shown], 28))]
    lines = [_cells(part, arms[: room.width // 6]) for part in shown]
    headed = zip(short_labels(arms, _WIDEST_HEADER), *lines, strict=False)
    columns = [Column(header, cells, "number") for header, *cells in headed]
    while len(columns) > 1 and sum(map(width_of, (*beside, *columns))) > room.width + 2:
        columns.pop()
    grid = Grid([*beside[:3], *columns, *beside[3:]])
    blocks = [*paged(grid, len(parts), room, "condition"), *_key(columns)]
    if hidden := len(arms) - len(columns):
        blocks.append(Quiet(f"{counted(hidden, 'more arm')}, ranked lower, in the frame."))
    return blocks


def _key(columns: Sequence[Column]) -> list[Block]:
    marks = {
        cell.text[-1:] for column in columns if column.kind == "number" for cell in column.cells
    }
    key = " ".join(f"{mark} {meaning}." for mark, meaning in _MARKS.items() if mark in marks)
    return [Quiet(key)] if key else []
