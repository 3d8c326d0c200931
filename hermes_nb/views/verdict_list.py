"""Many conditions at a glance: one line for each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hermes_nb.compare.report import Row, Verdict
from hermes_nb.errors import listing
from hermes_nb.views.formatting import short_cells
from hermes_nb.views.page import UNKNOWN, Cell, Column, Grid
from hermes_nb.views.verdicts import CORPUS_TONES, KINDS, condition_name, row_digits, standings


def overview(verdicts: Sequence[Verdict], rows: Mapping[str | None, Sequence[Row]]) -> Grid:
    numbers = [_leading_numbers(verdict, rows[verdict.condition]) for verdict in verdicts]
    rivals = [_rivals(verdict, rows[verdict.condition]) for verdict in verdicts]
    states = [verdict.corpus.state for verdict in verdicts]
    corpora = [Cell(state, CORPUS_TONES[state]) for state in states]
    codes = [", ".join(dict.fromkeys(caveat.code for caveat in v.shown)) for v in verdicts]
    columns = [
        Column("condition", short_cells([condition_name(verdict) for verdict in verdicts], 36)),
        Column("verdict", [_kind(verdict) for verdict in verdicts]),
        Column("leader", short_cells([_leader(verdict) for verdict in verdicts], 32)),
        Column("value", [Cell(value) for value, _ in numbers], "number"),
        Column("lead", [Cell(margin) for _, margin in numbers], "number"),
        Column("could be best", short_cells(rivals, 32)),
        Column("corpus", corpora if len(set(states)) > 1 else []),
        Column("caveats", short_cells(codes, 36, "warn")),
    ]
    used = [column for column in columns if any(cell.text for cell in column.cells)]
    return Grid(used)


def _kind(verdict: Verdict) -> Cell:
    return Cell("tie", "info") if verdict.is_tie else Cell(*KINDS[verdict.kind])


def _leader(verdict: Verdict) -> str:
    return " = ".join(verdict.tied) or verdict.leader or UNKNOWN


def _leading_numbers(verdict: Verdict, rows: Sequence[Row]) -> tuple[str, str]:
    digits = row_digits(rows[:3])
    value = next((row.value for row in rows if row.arm == verdict.leader), None)
    return digits(value), "" if verdict.margin is None or verdict.tied else digits(verdict.margin)


def _rivals(verdict: Verdict, rows: Sequence[Row]) -> str:
    marked = [arm for arm, word in standings(rows, verdict).items() if word]
    return listing([arm for arm in marked if arm not in (verdict.leader, *verdict.tied)], 1)
