"""Families as answers: who leads each, how sure that is, and the line that opens it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import pandas as pd

from hermes_nb.store.verdicts import TIED, Standing
from hermes_nb.views.formatting import short_cells
from hermes_nb.views.listing import Listing, cell_texts
from hermes_nb.views.page import (
    Banner,
    Block,
    Cell,
    Column,
    Fold,
    Grid,
    Quiet,
    Room,
    Title,
    Tone,
    Verbatim,
)
from hermes_nb.views.paging import paged
from hermes_nb.views.verdicts import KINDS

_FIRST_FEW = 5
WORDS: dict[str, tuple[str, Tone]] = {
    **{str(kind): word for kind, word in KINDS.items()},
    "mixed": ("mixed", "info"),
    "needs_direction": ("needs direction", "warn"),
    "unranked": ("unranked", "quiet"),
}


@dataclass(frozen=True)
class Answer:
    project: str
    family: str
    standing: Standing
    command: str

    def data(self) -> dict[str, object]:
        told = {key: getattr(self.standing, key) for key in ("metric", "leader", "verdict", "text")}
        return {"project": self.project, "family": self.family, **told, "command": self.command}

    def refusal(self) -> str:
        """Why it has no ranking, for a screen whose own command takes no --direction."""
        text = self.standing.text
        if "%runs direction" in text:
            return text.partition(", or add --direction")[0] + "."
        text = text.replace(" for this once.", ", with --keep NAME to save it.")
        return text.replace("add --direction", f"type {self.command} --direction")

    def blocks(self, names_project: bool) -> list[Block]:
        standing = self.standing
        detail = [standing.metric, f"in {self.project}" if names_project else ""]
        return [
            Title(self.family, ", ".join(filter(None, detail)), is_section=True),
            Banner(*WORDS[standing.verdict], standing.text),
            Verbatim(self.command),
        ]


@dataclass(frozen=True)
class Scan:
    """The projects that were read, and then the comparisons that matter most."""

    projects: Listing
    rank: Callable[[], Sequence[Answer]]  # called when it is first shown; a script may never ask

    @cached_property
    def answers(self) -> Sequence[Answer]:
        return self.rank()

    def __reduce__(self) -> tuple[object, ...]:
        """A copy holds the answers, and needs no ledger."""
        return Scan, (self.projects, partial(tuple, self.answers))

    def data(self) -> dict[str, object]:
        return {**self.projects.data(), "answers": [answer.data() for answer in self.answers]}

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        blocks = self.projects.blocks(frame, room)
        for answer in self.answers:
            blocks += answer.blocks(names_project=len(frame) > 1)
        total = int(frame["families"].sum())
        if total > len(self.answers):
            every = f"all {total:,} families" if total > 1 else "the family"
            blocks.append(Quiet(f"%runs lists {every}, and %runs changes what is new."))
        return blocks


@dataclass(frozen=True)
class Contents:
    """The families that went into a report."""

    path: str
    answers: tuple[Answer, ...]
    notes: tuple[str, ...]

    def data(self) -> dict[str, object]:
        return {"title": "Report", "saved": self.path, "notes": list(self.notes)}

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        title = Title("Report", f"saved as {self.path}")
        return [title, contents_grid(self.answers), *map(Quiet, self.notes)]


@dataclass(frozen=True)
class Families:
    answers: tuple[Answer, ...]  # one for each row
    empty: str

    def data(self) -> dict[str, object]:
        return {"title": "Families", "notes": self._notes()}

    def _notes(self) -> list[str]:
        if not self.answers:
            return []
        notes = [f"To open one: {self.answers[0].command}"]
        leading = self.answers[:_FIRST_FEW]
        if asking := [each for each in leading if each.standing.verdict == "needs_direction"]:
            notes.append(asking[0].refusal())
        return notes

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        if frame.empty:
            return [Title("Families"), Quiet(self.empty)]
        projects = list(dict.fromkeys(frame["project"]))
        major = int((~frame["minor"]).sum())
        if not major or room.is_final:
            major = len(frame)

        def table(rows: slice) -> list[Block]:
            part = frame.iloc[rows]
            head = part.head(room.rows + room.folded_rows)
            grid = _families_grid(head, self.answers[rows], names_project=len(projects) > 1)
            return paged(grid, len(part), room, "row")

        blocks = [Title("Families", "" if projects[1:] else projects[0]), *table(slice(major))]
        if minor := len(frame) - major:
            more = "1 minor family" if minor == 1 else f"{minor:,} minor families"
            blocks.append(Fold(more, table(slice(major, None)), f"… and {more} in the frame."))
        return [*blocks, *map(Quiet, self._notes())]


def contents_grid(answers: Sequence[Answer]) -> Grid:
    """Names in full, for a page that has no frame behind it."""
    projects = Column("project", [Cell(answer.project) for answer in answers])
    columns = [
        Column("family", [Cell(answer.family, strong=True) for answer in answers]),
        Column("metric", [Cell(answer.standing.metric or "") for answer in answers]),
        Column("leader", [Cell(answer.standing.leader or "") for answer in answers], "prose"),
        Column("verdict", [_verdict(answer.standing) for answer in answers]),
    ]
    return Grid([projects, *columns] if len({a.project for a in answers}) > 1 else columns)


def _families_grid(rows: pd.DataFrame, answers: Sequence[Answer], names_project: bool) -> Grid:
    standings = [answer.standing for answer in answers[: len(rows)]]

    def words(name: str, most: int) -> Column:
        return Column(name, short_cells(cell_texts(rows, name), most))

    def numbers(name: str) -> Column:
        return Column(name, short_cells(cell_texts(rows, name), 12), "number")

    columns = [words("project", 20)] if names_project else []
    columns += [
        words("family", 32),
        Column("leader", _leaders(standings)),
        Column("verdict", list(map(_verdict, standings))),
        words("metric", 24),
        *map(numbers, ("runs", "arms")),
    ]
    columns += [numbers("seeds")] if rows["seeds"].notna().any() else []
    return Grid([*columns, numbers("conditions")] if rows["conditions"].max() > 1 else columns)


def _leaders(standings: Sequence[Standing]) -> list[Cell]:
    """A tie is counted where it does not fit, since its two ends would read as one arm."""
    names = [standing.leader or "" for standing in standings]
    return [
        Cell(f"{name.count(TIED) + 1:,} tied", hint=name) if TIED in name and cell.hint else cell
        for name, cell in zip(names, short_cells(names, 28), strict=True)
    ]


def _verdict(standing: Standing) -> Cell:
    word, tone = WORDS[standing.verdict]
    if standing.verdict == "mixed" and standing.leader:
        word = f"best in {standing.led:,} of {len(standing.outcomes):,}"
    return Cell(word, tone, hint=standing.text)
