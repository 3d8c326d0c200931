"""`%runs effects`: the frame, and its view."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from hermes_nb.compare.across.caveats import merged
from hermes_nb.compare.across.panel import parts_of
from hermes_nb.compare.effects import Effect, effects
from hermes_nb.compare.report import Comparison
from hermes_nb.compare.scaling import unscaled_text
from hermes_nb.errors import listing
from hermes_nb.views.formatting import roots_of, short_cells, without_roots
from hermes_nb.views.listing import Listing
from hermes_nb.views.page import UNKNOWN, Banner, Block, Cell, Column, Grid, Quiet, Room, Title
from hermes_nb.views.paging import paged
from hermes_nb.views.shown_frame import shown
from hermes_nb.views.typed_columns import field, floats, texts
from hermes_nb.views.typesetting import PrintedCell, Table
from hermes_nb.views.verdicts import measure, unscored_line

# These are about a winner, which is not the question here.
_BESIDE_THE_POINT = (
    "confounded",
    "tuned_on_test",
    "edge_of_sweep",
    "mixed_arm",
    "metrics_disagree",
)
KEY = (
    "A level's effect is its mean less that of the reference level, over the other factors. A "
    "pair's is how much one effect changes with the other factor. Intervals are 95% each, with no "
    "correction for their number."
)


def is_shown(effect: Effect) -> bool:
    return effect.low is not None and effect.high is not None and effect.low * effect.high > 0


@dataclass(frozen=True, kw_only=True)
class Effects(Listing):
    """As a `Listing`, it gives its title and notes as data."""

    found: Sequence[Effect]
    warnings: Sequence[str]
    comparison: Comparison

    def _columns(self) -> list[Column]:
        sizes: dict[str | None, float] = {}
        for each in (each for each in self.found if math.isfinite(each.effect)):
            sizes[each.condition] = max(sizes.get(each.condition, 0), abs(each.effect))

        def written(each: Effect, number: float | None) -> str:
            if number is None or math.isnan(number):
                return UNKNOWN
            size = math.floor(math.log10(sizes[each.condition] or 1))
            return f"{number:+z.{max(0, 2 - size)}f}"

        def span(each: Effect) -> str:
            ends = (written(each, end) for end in (each.low, each.high))
            return UNKNOWN if each.low is None else " to ".join(ends)

        rows = self.found
        columns = [
            Column("condition", short_cells([each.condition or "" for each in rows], 24)),
            Column("term", short_cells([each.term for each in rows], 44)),
            Column("against", short_cells([each.against for each in rows], 30, "quiet")),
            Column(
                "effect", [Cell(written(e, e.effect), strong=is_shown(e)) for e in rows], "number"
            ),
            Column("95% interval", [Cell(span(each), "quiet") for each in rows], "number"),
            Column("note", [Cell(each.note, "quiet") for each in rows], "prose"),
        ]
        return [column for column in columns if any(cell.text for cell in column.cells)]

    def printed(self, caption: str | None) -> Table:
        """For print, where the reference levels are a note."""
        columns = [column for column in self._columns() if column.header != "against"]
        cells = [
            [PrintedCell(c.hint or c.text, col.kind == "number") for c in col.cells]
            for col in columns
        ]
        against = dict.fromkeys(each.against for each in self.found if not each.is_pair)
        headers = [column.header for column in columns]
        notes = [f"Against {', '.join(against)}.", *self.notes]
        stubs = headers.index("term") + 1
        return Table(
            caption or self.title, headers, list(zip(*cells, strict=True)), notes, (), stubs
        )

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        name, _, detail = self.title.partition(": ")
        return [
            Title(name, detail),
            *(Banner("warning", "warn", warning) for warning in self.warnings),
            *paged(Grid(self._columns()), len(self.found), room, "term"),
            *(Quiet(note) for note in self.notes if note not in self.warnings),
        ]


def effects_frame(comparison: Comparison) -> pd.DataFrame:
    """Each condition's main effects, the largest first, and then its pairs."""
    found, untested = effects(comparison)
    places = {verdict.condition: n for n, verdict in enumerate(comparison.verdicts)}
    found.sort(
        key=lambda e: (
            places[e.condition],
            e.is_pair,
            1 if e.effect != e.effect else -abs(e.effect),
        )
    )
    roots = roots_of(comparison.runs)
    warnings = [
        without_roots(caveat.message, roots)
        for caveat in merged(parts_of([comparison]))
        if caveat.changes_numbers
        or (caveat.severity != "note" and caveat.code not in _BESIDE_THE_POINT)
    ]
    notes = [*warnings, KEY, unscored_line(comparison), unscaled_text(comparison.unscaled)]
    if untested:
        notes.append(f"The design cannot show these interactions: {listing(untested)}.")
    if comparison.request.overall == "rank":
        notes.append("A mean rank has no interval over seeds; the other overall scores do.")
    elif any(each.low is None and not math.isnan(each.effect) for each in found):
        notes.append(
            "An interval needs runs that differ by seed; three of each arm would give one."
        )
    view = Effects(
        f"Effects in {comparison.request.title or 'the table'}: {measure(comparison)}",
        tuple(filter(None, notes)),
        found=found,
        warnings=warnings,
        comparison=comparison,
    )
    columns = {
        "term": texts(field(found, "term")),
        **{name: floats(field(found, name)) for name in ("effect", "low", "high")},
        **{name: texts(field(found, name)) for name in ("against", "condition", "note")},
    }
    return shown(columns, view)
