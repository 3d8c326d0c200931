"""A long table cut to the room there is. No row goes uncounted."""

from __future__ import annotations

from dataclasses import replace

from hermes_nb.compare.wording import counted
from hermes_nb.views.page import Block, Cell, Fold, Grid, Quiet, Room


def paged(grid: Grid, total: int, room: Room, noun: str) -> list[Block]:
    """The first rows of a grid, the next ones folded, and a count of all that remain."""

    def part(rows: slice) -> Grid:
        columns = [replace(column, cells=column.cells[rows]) for column in grid.columns]
        return replace(grid, columns=columns, tints=grid.tints[rows])

    if total <= room.rows:
        return [grid]
    more = counted(total - room.rows, f"more {noun}")
    if not room.folded_rows:
        return [part(slice(room.rows)), Quiet(f"… and {more} in the frame.")]
    end = room.rows + room.folded_rows
    folded: list[Block] = [_undecorated(part(slice(room.rows, end)))]
    if total > end:
        folded.append(Quiet(f"… and {counted(total - end, f'more {noun}')} in the frame."))
    return [part(slice(room.rows)), Fold(more, folded)]


def _undecorated(grid: Grid) -> Grid:
    """Folded rows are most of a saved notebook's size, so they keep only text and alarms."""

    def plain(cell: Cell) -> Cell:
        if cell.tone in ("warn", "bad"):
            return cell
        return Cell(cell.text, hint="" if "\n" in cell.hint else cell.hint)  # a name, not a list

    columns = [replace(column, cells=list(map(plain, column.cells))) for column in grid.columns]
    return Grid([column for column in columns if any(cell.text for cell in column.cells)])
