"""Arms by conditions, at a glance."""

from __future__ import annotations

from collections.abc import Sequence

from hermes_nb.compare.report import Part, Row
from hermes_nb.compare.wording import counted
from hermes_nb.views.page import UNKNOWN, Block, Cell, Column, Grid, Quiet, Room
from hermes_nb.views.paging import paged
from hermes_nb.views.plain import width_of
from hermes_nb.views.verdicts import STANDING_TONES, row_digits, standings
from hermes_nb.views.wording import short_cells, short_labels

_WIDEST_HEADER = 16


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
        if row is None or row.rank is None:
            return Cell(UNKNOWN, "quiet", hint=row.status if row else "not run")
        word = words[row.arm] if row.rank == 1 else ""
        mark = "*" if word == "winner" else " "
        return Cell(digits(row.value) + mark, STANDING_TONES.get(word), word == "winner")

    return [cell(part.rows.get(arm)) for arm in arms]


def glance(parts: Sequence[Part], room: Room) -> list[Block]:
    """Conditions go across if they fit, and otherwise down, with as many arms as fit across."""
    arms = best_arms_first(parts)
    names = [part.name for part in parts]
    room = Room(room.width, room.rows, is_final=room.is_final)
    columns = [Column("arm", short_cells(arms[: room.rows], 32))]
    for header, part in zip(short_labels(names, _WIDEST_HEADER), parts, strict=True):
        columns.append(Column(header, _cells(part, arms[: room.rows]), "number"))
        if sum(map(width_of, columns)) > room.width + 2:
            break
    else:
        return [*paged(Grid(columns), len(arms), room, "arm"), *_key(columns)]
    lines = [_cells(part, arms[: room.width // 6]) for part in parts[: room.rows]]
    columns = [Column("condition", short_cells(names[: room.rows], 28))]
    for header, *cells in zip(short_labels(arms, _WIDEST_HEADER), *lines, strict=False):
        columns.append(Column(header, cells, "number"))
    while len(columns) > 2 and sum(map(width_of, columns)) > room.width + 2:
        columns.pop()
    blocks = [*paged(Grid(columns), len(parts), room, "condition"), *_key(columns)]
    if hidden := len(arms) - len(columns) + 1:
        blocks.append(Quiet(f"… and {counted(hidden, 'more arm')}, which rank lower."))
    return blocks


def _key(columns: Sequence[Column]) -> list[Block]:
    has_winner = any(cell.strong for column in columns for cell in column.cells)
    return [Quiet("* a clear winner in that condition.")] if has_winner else []
