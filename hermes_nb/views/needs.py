"""The runs that are still needed, as a frame and as a view."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from hermes_nb.compare.report import Comparison
from hermes_nb.compare.wording import counted
from hermes_nb.errors import listing
from hermes_nb.planning import Plan
from hermes_nb.views.formatting import roots_of, short_cells, without_roots
from hermes_nb.views.listing import cell_texts
from hermes_nb.views.page import (
    UNKNOWN,
    Block,
    Cell,
    Column,
    Fold,
    Grid,
    Quiet,
    Room,
    Title,
    Verbatim,
)
from hermes_nb.views.paging import paged
from hermes_nb.views.shown_frame import shown
from hermes_nb.views.typed_columns import field, plain_values, seeds, setting_columns, texts

_MOST_OPEN_LINES, _MOST_SEEDS_NAMED = 12, 8


def needs_frame(comparison: Comparison, plan: Plan) -> pd.DataFrame:
    needs = plan.needs
    settings, nones = setting_columns([plan.settings[need.arm] for need in needs])
    folds = field(needs, "fold")
    columns = {
        "arm": texts(field(needs, "arm")),
        **settings,
        "condition": texts(field(needs, "condition")),
        "seed": seeds(field(needs, "seed")),
        **({"fold": seeds(folds)} if any(folds) else {}),
        "reason": texts(field(needs, "reason")),
        "run": texts([need.run.name if need.run else None for need in needs]),
        "command": texts(field(needs, "command")),
    }
    notes = tuple(without_roots(note, roots_of(comparison.runs)) for note in plan.notes)
    has_lines = any(run.argv for run in comparison.runs)
    view = Needs(comparison.request.title, comparison.metric, notes, has_lines)
    return shown(columns, view, nones)


@dataclass(frozen=True)
class Needs:
    family: str
    metric: str
    notes: tuple[str, ...]
    has_lines: bool  # some run recorded its command line

    def data(self) -> dict[str, object]:
        return {"title": self.family, "metric": self.metric, "notes": list(self.notes)}

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        notes = list(map(Quiet, self.notes))
        if frame.empty:
            nothing = Quiet(f"No run is missing or has failed, going by {self.metric}.")
            return [Title(self.family, "nothing to run"), nothing, *notes]
        tally = ", ".join(f"{n:,} {why}" for why, n in Counter(frame["reason"]).most_common())
        title = Title(self.family, f"{counted(len(frame), 'run')} to go for {self.metric}: {tally}")
        return [title, *_cells(frame, room), *notes, *self._lines(frame, room)]

    def _lines(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        if not self.has_lines:
            return []
        commands = plain_values(frame["command"])
        lines = list(dict.fromkeys(filter(None, commands)))
        blocks: list[Block] = []
        if lines:
            kind = "Lines" if all(x.startswith("python ") for x in lines) else "Arguments"
            blocks.append(Quiet(f"{kind} for them, after those that were recorded. None was run."))
            shown_lines = room.rows if room.is_final else _MOST_OPEN_LINES
            blocks.append(Verbatim("\n".join(lines[:shown_lines])))
            if rest := lines[shown_lines:]:
                more = counted(len(rest), "more line")
                instead = f"… and {more} in the column command."
                blocks.append(Fold(more, [Verbatim("\n".join(rest))], instead))
        if lacking := commands.count(None):
            why = "the recorded ones do not settle it, or it would write over another run"
            blocks.append(Quiet(f"No line for {counted(lacking, 'run')}: {why}."))
        return blocks


def _cells(frame: pd.DataFrame, room: Room) -> list[Block]:
    """One line for each arm and reason, with the conditions that need the same seeds."""
    draws = [name for name in ("seed", "fold") if name in frame and frame[name].notna().any()]
    cells: dict[tuple[str, str, str], list[str]] = {}
    texts_by_column = (cell_texts(frame, name) for name in ("arm", "reason", "condition", *draws))
    for arm, reason, condition, *draw in zip(*texts_by_column, strict=True):
        cells.setdefault((arm, reason, condition), []).append("/".join(draw))
    lines: dict[tuple[str, str, tuple[str, ...]], list[str]] = {}
    for (arm, reason, condition), wanted in cells.items():
        lines.setdefault((arm, reason, tuple(wanted)), []).append(condition)
    runs = [Cell(f"{len(wanted) * len(places):,}") for (_, _, wanted), places in lines.items()]
    columns = [
        Column("arm", short_cells([arm for arm, _, _ in lines], 44)),
        Column("reason", [Cell(reason) for _, reason, _ in lines]),
        Column("runs", runs, "number"),
    ]
    if draws:
        named = [
            Cell("any" if set(wanted) == {UNKNOWN} else listing(wanted, _MOST_SEEDS_NAMED))
            for _, _, wanted in lines
        ]
        columns.append(Column("/".join(f"{name}s" for name in draws), named))
    if frame["condition"].notna().any():
        columns.append(Column("conditions", [Cell(listing(c, 4)) for c in lines.values()], "prose"))
    return paged(Grid(columns), len(lines), room, "line")
