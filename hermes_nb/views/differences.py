"""The view of the settings in which arms differ."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from hermes_nb.errors import listing
from hermes_nb.views.formatting import (
    short_cells,
    short_labels,
)
from hermes_nb.views.listing import cell_texts
from hermes_nb.views.page import (
    Block,
    Column,
    Grid,
    Quiet,
    Room,
    Title,
)
from hermes_nb.views.paging import paged
from hermes_nb.views.plain import width_of


@dataclass(frozen=True)
class Differences:
    """Settings by arm. When they outnumber the arms, they run down the page and not across it."""

    title: str
    roots: tuple[str, ...]

    def data(self) -> dict[str, object]:
        return {"title": self.title}

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        title = Title("Settings that differ", self.title)
        settings = {name: cell_texts(frame, name, self.roots) for name in frame.columns[1:]}
        if not settings:
            return [title, Quiet("None: the arms differ in no setting that their files record.")]
        arms = cell_texts(frame, "arm")
        if len(settings) > max(len(arms), 5):
            noun, first = "setting", [name.removeprefix("config.") for name in settings]
            rest = dict(zip(arms, map(list, zip(*settings.values(), strict=True)), strict=True))
        else:
            noun, first, rest = "arm", arms, settings
        columns = [Column(noun, short_cells(first, 44))]
        spare = room.width - width_of(columns[0])
        for header, texts in zip(short_labels(list(rest), 28), rest.values(), strict=True):
            column = Column(header, short_cells(texts, 24))
            spare -= width_of(column)
            if spare < 0 and len(columns) > 2:
                break
            columns.append(column)
        hidden = list(rest)[len(columns) - 1 :]
        aside = [Quiet(f"Also in the frame: {listing(hidden, 6)}.")] if hidden else []
        return [title, *paged(Grid(columns), len(first), room, noun), *aside]
