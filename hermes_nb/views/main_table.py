"""`%runs table`: arms by conditions and metrics, with an overall column."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import pandas as pd

from hermes_nb.compare.across.caveats import gravest_corpus, merged
from hermes_nb.compare.across.panel import parts_of
from hermes_nb.compare.report import REFERENCE, Caveat, Comparison, Part, Row
from hermes_nb.compare.scaling import unscaled_text
from hermes_nb.compare.wording import counted, names
from hermes_nb.errors import LedgerError, unknown_name
from hermes_nb.views.formatting import roots_of, without_roots
from hermes_nb.views.page import UNKNOWN, Banner, Block, Cell, Column, Grid, Quiet, Room, Title
from hermes_nb.views.paging import paged
from hermes_nb.views.score_matrix import best_arms_first
from hermes_nb.views.shown_frame import shown
from hermes_nb.views.typed_columns import floats, texts
from hermes_nb.views.typesetting import PrintedCell, Table, characters_across, narrow_enough
from hermes_nb.views.verdicts import KINDS, row_digits, standings, unscored_conditions

_ARROWS = {"higher": "↑", "lower": "↓"}
_OF_TOTALS = ("missing_cells", "failed_runs", "tuning_luck")
_TOTALS = {
    "mean": "mean",
    "median": "median",
    "iqm": "IQM",
    "geomean": "geomean",
    "rank": "mean rank",
}
_LEGEND = {
    "winner": "Bold: a clear winner.",
    "open": "Marked †: could be best; the evidence names no clear winner.",
}


def writer(rows: Sequence[Row], digits: int | None) -> Callable[[float], str]:
    """How a column's numbers are written: to so many decimals, or so that its best differ."""
    if digits is None:
        return row_digits(rows)
    return lambda number: f"{number:z.{digits}f}"


def entries(part: Part, digits: int | None = None) -> dict[str, PrintedCell]:
    rows = list(part.rows.values())
    write, words = writer(rows, digits), standings(rows, part.verdict)

    def entry(row: Row) -> PrintedCell:
        if row.rank is None and not (row.status == REFERENCE and math.isfinite(row.value)):
            return PrintedCell(row.status or UNKNOWN)
        mark = ""
        if words[row.arm] and part.verdict.kind != "unreplicated":
            mark = "winner" if words[row.arm] == "winner" else "open"
        return PrintedCell(write(row.value), True, "" if row.sd is None else write(row.sd), mark)

    return {row.arm: entry(row) for row in rows}


def legend(rows: Sequence[Sequence[PrintedCell]]) -> str:
    marks = {entry.mark for row in rows for entry in row}
    lines = ["Mean ± sd."] if any(entry.sd for row in rows for entry in row) else []
    return " ".join([*lines, *(line for mark, line in _LEGEND.items() if mark in marks)])


@dataclass(frozen=True)
class MainTable:
    """`comparisons` are of the same runs, each by another metric."""

    comparisons: Sequence[Comparison]
    digits: int | None = None
    transpose: bool | None = None  # by default, whichever way fits
    labels: Mapping[str, str] = field(default_factory=dict)
    caption: str | None = None
    worded: Sequence[Comparison] = ()  # the same, with the arms under their labels

    @cached_property
    def cells(self) -> list[Part]:
        """By condition, and within one in the order of the metrics."""
        found = [
            part
            for each in self.comparisons
            for part in (each.overall.parts if each.overall else parts_of([each]))
        ]
        places = {name: n for n, name in enumerate(dict.fromkeys(part.name for part in found))}
        return sorted(found, key=lambda part: places[part.name])

    @cached_property
    def totals(self) -> list[Part]:
        return [parts_of([each])[0] for each in self.comparisons if each.overall]

    @cached_property
    def arms(self) -> list[str]:
        everyone = best_arms_first([*self.cells, *self.totals])
        arms = dict.fromkeys([*(self.totals[0].rows if self.totals else ()), *everyone])
        rulers = {
            a for part in self.cells for a, row in part.rows.items() if row.status == REFERENCE
        }
        return [arm for arm in arms if arm not in rulers]  # the caption names those

    def _label(self, name: str) -> str:
        return self.labels.get(name, name)

    @cached_property
    def _headers(self) -> list[tuple[str, str]]:
        """Each column's condition and metric. Either is blank where it would say nothing."""
        is_single = len({part.metric for part in self.cells}) == 1
        headers = []
        for part in self.cells:
            condition = self._label(part.verdict.condition or "")
            metric = f"{self._label(part.metric)} {_ARROWS[part.direction]}"
            headers.append((condition, "" if is_single and condition else metric))
        for total in (each for each in self.comparisons if each.overall):
            name = self._label(_TOTALS[total.request.overall or "mean"])
            if len(self.totals) > 1:
                name += f" of {self._label(total.metric)}"
            name += f" {_ARROWS[total.direction]}"
            headers.append((name, "") if is_single else (self._label("overall"), name))
        return headers

    def _kinds_of_name(self) -> list[set[str]]:
        return [
            set(self.arms),
            {part.name for part in self.cells},
            {part.metric for part in self.cells},
            {"arm", "condition", "metric", "overall", *_TOTALS.values()},
        ]

    def labelled_names(self) -> set[str]:
        """All that can be given a label."""
        return set().union(*self._kinds_of_name()) - {""}

    def check_labels(self) -> None:
        known = self.labelled_names()
        for name in sorted(self.labels.keys() - known):
            raise unknown_name("arm, condition or metric to label", name, known)
        for kind in self._kinds_of_name()[:3]:
            if len({*map(self._label, kind)}) < len(kind):
                raise LedgerError(
                    "Two rows or columns have been given one label. Give each its own."
                )

    def forms(self) -> list[Table]:
        """With the arms down, and turned; only one of them if `transpose` says which."""
        columns = [entries(part, self.digits) for part in (*self.cells, *self.totals)]
        grid = [[column.get(arm, PrintedCell(UNKNOWN)) for column in columns] for arm in self.arms]
        arms = list(map(self._label, self.arms))
        levels = [level for level in zip(*self._headers, strict=True) if any(level)]
        notes, comments = self._notes
        upright = Table(
            self.caption or f"{self.title}: {self._measure}.",
            [self._label("arm"), *levels[-1]],
            [[PrintedCell(arm), *row] for arm, row in zip(arms, grid, strict=True)],
            list(filter(None, [f"{self._measure}." * bool(self.caption), legend(grid), *notes])),
            groups=["", *levels[0]] if levels[1:] else (),
            comments=comments,
        )
        lines = zip(zip(*levels, strict=True), zip(*grid, strict=True), strict=True)
        turned = replace(
            upright,
            headers=[*map(self._label, self._stubs), *arms],
            rows=[[*map(PrintedCell, stub), *cells] for stub, cells in lines],
            groups=(),
            stubs=len(levels),
            summaries=len(self.totals),
        )
        return [upright, turned] if self.transpose is None else [[upright, turned][self.transpose]]

    @property
    def _stubs(self) -> list[str]:
        levels = zip(("condition", "metric"), zip(*self._headers, strict=True), strict=True)
        return [name for name, level in levels if any(level)]

    @property
    def title(self) -> str:
        return self.comparisons[0].request.title or "Comparison"

    @property
    def _measure(self) -> str:
        first = self.comparisons[0]
        metrics = names(dict.fromkeys(self._label(part.metric) for part in self.cells), 6)
        scaled = "normalised " * bool(first.request.normalize)
        basis = first.overall.basis if first.overall else first.basis
        directions = {part.direction for part in self.cells}
        better = f", {directions.pop()} is better" if len(directions) == 1 else ""
        return f"{scaled}{metrics}{better}, {basis}"

    @cached_property
    def _caveats(self) -> list[Caveat]:
        """Those that earn a banner. Each that changed a number keeps its own words."""
        parts = []
        for part, header in zip(self.cells, self._headers, strict=False):
            column = " ".join(header).strip(" ↑↓")
            verdict = replace(part.verdict, condition=column, caveats=part.verdict.shown)
            parts.append(replace(part, verdict=verdict))
        own = [c for total in self.totals for c in total.verdict.shown if c.code in _OF_TOTALS]
        return [*(c for c in own if not c.message.startswith("On ")), *merged(parts)]

    @property
    def _notes(self) -> tuple[list[str], list[str]]:
        """What a reader must know, and what only the author can act on."""
        if self.worded:
            return MainTable(self.worded)._notes
        judged = self.totals or (self.cells if len(self.cells) == 1 else ())
        verdicts = [f"{KINDS[p.verdict.kind][0].capitalize()}: {p.verdict.text}" for p in judged]
        notes = [*verdicts, *self._left_out()]
        comments = [c.summary for c in self.comparisons if not judged and c.summary]
        corpus = gravest_corpus(self.cells)
        (notes if corpus.state == "differ" else comments).append(f"Corpus: {corpus.text}")
        for caveat in self._caveats:
            is_needed = caveat.severity == "blocker" or caveat.changes_numbers
            (notes if is_needed else comments).append(
                f"{caveat.severity.title()}: {caveat.message}"
            )
        roots = roots_of(self.comparisons[0].runs)
        return (
            [without_roots(line, roots) for line in dict.fromkeys(notes)],
            [without_roots(line, roots) for line in dict.fromkeys(comments)],
        )

    def _left_out(self) -> list[str]:
        present = {part.name for part in self.cells}
        unscaled = {c: why for each in self.comparisons for c, why in each.unscaled.items()}
        lacking = [c for c in unscored_conditions(self.comparisons[0]) if c not in present]
        metrics = names(dict.fromkeys(part.metric for part in self.cells), last="or")
        unscored = f"Not shown, having no {metrics}: {', '.join(lacking)}." * bool(lacking)
        return list(filter(None, [unscored, unscaled_text(unscaled)]))

    def frame(self) -> pd.DataFrame:
        """The numbers unrounded, each column followed by its `sd`, if it has any."""
        parts = [*self.cells, *self.totals]
        plain = [[h.rstrip(" ↑↓") for h in header] for header in self._headers]
        names_ = [" ".join(filter(None, header)) for header in plain]
        if len(self.totals) == 1:
            names_[-1] = "overall"
        grid = [[part.rows.get(arm) for part in parts] for arm in self.arms]
        arms = list(map(self._label, self.arms))
        stub, rows, heads, lines = "arm", arms, names_, list(zip(*grid, strict=True))
        if self.transpose:
            stub, rows, heads, lines = self._stubs[0], names_, arms, list(map(tuple, grid))
        columns = {stub: texts(rows)}
        for head, line in zip(heads, lines, strict=True):
            while head in columns or f"{head} sd" in columns:
                head += "_"
            columns[head] = floats([row.value if row else None for row in line])
            if any(row and row.sd is not None for row in line):
                columns[f"{head} sd"] = floats([row.sd if row else None for row in line])
        return shown(columns, self)

    def data(self) -> dict[str, object]:
        notes, comments = self._notes
        return {
            "title": self.title,
            "measure": self._measure,
            "notes": [*notes, *comments],
            "verdicts": [
                {"metric": part.metric, "kind": part.verdict.kind}
                | {key: getattr(part.verdict, key) for key in ("condition", "leader", "contenders")}
                for part in self.cells
            ],
            "overall": [
                {key: value for key, value in asdict(total.verdict).items() if key != "shown"}
                for total in self.totals
            ],
        }

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        table = narrow_enough(self.forms(), room.width)
        count = kept = len(table.headers)
        while not room.is_final and kept > table.stubs + 1:
            if characters_across(table.only(range(kept))) <= room.width + 3:
                break
            kept -= 1
        table = table.only(range(kept))
        roots = roots_of(self.comparisons[0].runs)
        banners = [
            Banner(*KINDS[total.verdict.kind], without_roots(total.verdict.text, roots), True)
            for total in MainTable(self.worded or self.comparisons).totals
        ]
        told = [note for note in table.notes if not any(note.endswith(b.text) for b in banners)]
        told += [f"{counted(count - kept, 'more column')} in the frame."] * (kept < count)
        return [
            Title(self.title, self._measure),
            *banners,
            *_grid(table, room),
            *(Quiet(line.replace("Bold:", "Marked *:")) for line in (*told, *table.comments)),
            Quiet("For the paper: print(df.ledger.to_latex()), or --format latex in a shell"),
        ]


def _grid(table: Table, room: Room) -> list[Block]:
    def cell(entry: PrintedCell) -> Cell:
        mark = {"winner": "*", "open": "†"}.get(entry.mark, " " * entry.is_number)
        is_winner = entry.mark == "winner"
        return Cell(f"{entry}{mark}", "good" if is_winner else None, is_winner)

    # The overall rows stay in sight, however many conditions there are.
    rows = list(table.rows)
    if table.summaries and len(rows) > room.rows:
        rows = rows[-table.summaries :] + rows[: -table.summaries]
    columns = [
        Column(header, list(map(cell, cells)), "number" if table.is_numeric(n) else "word")
        for n, (header, *cells) in enumerate(zip(table.full_headers, *rows, strict=True))
    ]
    return paged(Grid(columns), len(rows), room, "row")
