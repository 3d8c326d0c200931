"""The view of what changed: moved verdicts first, then failures, then a count for each family."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from hermes_nb.compare.wording import counted
from hermes_nb.errors import listing
from hermes_nb.views.answers import WORDS
from hermes_nb.views.formatting import short_cells
from hermes_nb.views.page import Banner, Block, Cell, Column, Fold, Grid, Quiet, Room, Title
from hermes_nb.views.paging import paged
from hermes_nb.views.typed_columns import plain_values

_MOST_OPEN_MOVES, _MOST_OPEN_RUNS = 6, 12
_COUNTED = ("added", "changed", "failed", "removed")


def moment_text(moment: datetime) -> str:
    return f"{moment.astimezone():%a %d %b %Y, %H:%M}"


@dataclass(frozen=True)
class News:
    since: datetime
    late: Mapping[str, Sequence[str]]  # projects whose history starts after `since`, by when
    behind: tuple[str, ...]  # projects that could not be brought up to date
    empty: str

    def data(self) -> dict[str, object]:
        return {"title": "Changes", "since": self.since.isoformat(), "notes": self._notes()}

    def _notes(self) -> list[str]:
        notes = [f"The history of {listing(names)} starts {at}." for at, names in self.late.items()]
        if self.behind:
            notes.append(f"Not checked for newer changes: {listing(self.behind)}. See %runs scan")
        return notes

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        names_project = frame["project"].nunique() > 1
        families = frame["family"] + (" in " + frame["project"] if names_project else "")
        frame = frame.assign(family=families) if len(frame) else frame
        is_move = frame["change"].isin(["leader", "verdict"])
        body = [*_moves(frame[is_move]), *_runs(frame[~is_move], room)] or [Quiet(self.empty)]
        title = Title("Changes", f"since {moment_text(self.since)}")
        return [title, *body, *map(Quiet, self._notes())]


def _moves(rows: pd.DataFrame) -> list[Block]:
    """One line for a family and condition, with every step that it took."""
    paths: dict[str, dict[str, list[str]]] = {}
    newest_first = (plain_values(rows[name]) for name in ("family", "name", "change"))
    sides = (plain_values(rows[name]) for name in ("before", "after"))
    for family, condition, change, before, after in zip(*newest_first, *sides, strict=True):
        place = f"{family} on {condition}" if condition else family
        if change == "verdict":
            before, after = (WORDS.get(kind, (kind,))[0] for kind in (before, after))
        path = paths.setdefault(place, {}).setdefault(change, [after or "none"])
        path.insert(0, before or "none")
    banners: list[Block] = []
    for place, moved in paths.items():
        told = "; ".join(f"{what} {' → '.join(moved[what])}" for what in sorted(moved))
        word = "Leader" if "leader" in moved else "Verdict"
        banners.append(Banner(word, "info", f"{place}: {told}"))
    first, rest = banners[:_MOST_OPEN_MOVES], banners[_MOST_OPEN_MOVES:]
    return [*first, Fold(f"{len(rest):,} more that moved", rest)] if rest else first


def _runs(rows: pd.DataFrame, room: Room) -> list[Block]:
    if rows.empty:
        return []
    was, is_ = (rows[side].fillna("").str.match(r"failed\b(,|$)") for side in ("before", "after"))
    rows = rows.assign(change=rows["change"].mask(is_ & ~was, "failed"))
    blocks: list[Block] = []
    if failed := list(dict.fromkeys(rows["name"][rows["change"] == "failed"])):
        blocks.append(
            Banner("Failed", "bad", f"{counted(len(failed), 'run')}: {listing(failed, 3)}")
        )
    each = paged(_each_run(rows.head(room.rows + room.folded_rows)), len(rows), room, "change")
    if len(rows) <= _MOST_OPEN_RUNS:
        return blocks + each
    counts = Counter(zip(rows["family"], rows["change"], strict=True))
    families = list(dict.fromkeys(rows["family"]))
    columns = [Column("family", short_cells(families, 48))]
    for kind in _COUNTED:
        numbers = [counts[family, kind] for family in families]
        if any(numbers):
            columns.append(Column(kind, [Cell(f"{n:,}" if n else "") for n in numbers], "number"))
    instead = None if room.is_final else "Each run is in the frame."
    return [
        *blocks,
        *paged(Grid(columns), len(families), room, "row"),
        Fold("Each run", each, instead),
    ]


def _each_run(rows: pd.DataFrame) -> Grid:
    def column(name: str, most: int) -> Column:
        return Column(name, short_cells([text or "" for text in plain_values(rows[name])], most))

    times = [Cell(f"{datetime.fromisoformat(when):%d %b %H:%M}", "quiet") for when in rows["when"]]
    kinds = [Cell(kind, "bad" if kind == "failed" else None) for kind in rows["change"]]
    columns = [Column("when", times), column("family", 24), Column("change", kinds)]
    columns += [column("name", 40), column("before", 36), column("after", 36)]
    return Grid([each for each in columns if any(cell.text for cell in each.cells)])
