"""One condition's table of arms, fitted to the room there is."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hermes_nb.compare.entries import FLAWS
from hermes_nb.compare.report import REFERENCE, Comparison, Record, Row, Verdict
from hermes_nb.model import setting_text
from hermes_nb.views.arm_context import context
from hermes_nb.views.formatting import Digits, lined_up, roots_of, short_cells, shown_setting
from hermes_nb.views.page import UNKNOWN, Bar, Block, Cell, Column, Grid, Quiet, Room, Tone
from hermes_nb.views.paging import paged
from hermes_nb.views.plain import width_of
from hermes_nb.views.verdicts import STANDING_TONES, row_digits, standings

_MOST_ARMS = 20
_MOST_EXTRA_DECIMALS = 4
_WIDEST_NAME, _NARROWEST_NAME = 40, 20


def arm_blocks(
    rows: Sequence[Row], verdict: Verdict, comparison: Comparison, room: Room
) -> tuple[list[Block], list[str]]:
    """The table, and lines on the settings and sources that found no room in it."""
    total, lines = len(rows), []
    words = standings(rows, verdict)
    if total > room.rows:
        room = replace(room, rows=min(room.rows, _MOST_ARMS))
        if unranked := sum(math.isnan(row.value) for row in rows):
            lines.append(f"{unranked:,} of the {total:,} arms cannot be ranked, and come last.")
        rows = _first_rows(rows, comparison.request.baseline, room)
    scores = _score_columns(rows, words, verdict, comparison, room.width)
    spare = room.width + 2 - sum(map(width_of, scores))
    tuned = comparison.request.tune  # these have columns of their own
    untuned = [
        replace(r, config={k: r.config[k] for k in r.config if k not in tuned}) for r in rows
    ]
    beside, below = context(untuned, roots_of(comparison.runs), spare)
    tints = [STANDING_TONES.get(words[row.arm]) for row in rows]
    grid = Grid([*scores, *beside], tints)
    return [*paged(grid, total, room, "arm"), *map(Quiet, lines)], below


def _first_rows(rows: Sequence[Row], baseline: str | None, room: Room) -> list[Row]:
    """As many as the room takes. The baseline stays in sight, however far down it ranks."""
    top, rest = rows[: room.rows - 1], rows[room.rows - 1 :]
    rest = sorted(rest, key=lambda row: row.arm != baseline)
    return [*top, *rest][: room.rows + room.folded_rows]


def _score_columns(
    rows: Sequence[Row], words: dict[str, str], verdict: Verdict, comparison: Comparison, width: int
) -> list[Column]:
    digits = row_digits(rows)
    request = comparison.request
    steps = [UNKNOWN if row.step is None else setting_text(row.step) for row in rows]
    shows_steps = len(set(steps) - {UNKNOWN}) > 1 or request.at not in (None, "final")
    shows_seeds = any(row.seeds > 1 for row in rows)
    leads = [row.rank == 1 and bool(words[row.arm]) for row in rows]
    ranks = _numbers("rank", ("–" if row.rank is None else str(row.rank) for row in rows), "quiet")
    marks = Column("", [_mark(row, words[row.arm], request.baseline) for row in rows])
    values = _numbers("value", (UNKNOWN if math.isnan(r.value) else digits(r.value) for r in rows))
    figures = [
        _numbers("sd", (digits(row.sd) for row in rows if not comparison.overall), "quiet"),
        *(_overall_columns(rows, digits) if comparison.overall else ()),
        _numbers(
            "seeds",
            ("" if row.status == REFERENCE else str(row.seeds) for row in rows if shows_seeds),
        ),
        *_gap_columns(rows, verdict, comparison, digits)[: 2 if comparison.overall else 3],
        *_tuning_columns(rows, request.tune),
        *_cost_columns(rows, comparison.cost_name),
        _numbers("corpus-level", (digits(row.corpus_rate) for row in rows)),
        _numbers(comparison.step_axis, steps if shows_steps else ()),
        _flags(rows, verdict),
    ]
    others = [*_used([marks]), _emphasised(values, leads), *_used(figures)]
    spare = width - sum(map(width_of, (ranks, *others)))
    names = short_cells([row.arm for row in rows], min(max(spare, _NARROWEST_NAME), _WIDEST_NAME))
    return [ranks, _emphasised(Column("arm", names), leads), *others]


def _overall_columns(rows: Sequence[Row], digits: Digits) -> list[Column]:
    def span(row: Row) -> str:
        return " to ".join(map(digits, row.interval)) if row.interval else UNKNOWN

    records = [row.record or Record(0) for row in rows]
    chances = ("" if each.p_improve is None else f"{each.p_improve:.2f}" for each in records)
    return [
        _numbers("95% interval", ("" if row.rank is None else span(row) for row in rows), "quiet"),
        _numbers("wins", ("" if each.wins is None else str(each.wins) for each in records)),
        _numbers("P(better)", chances),
    ]


def _tuning_columns(rows: Sequence[Row], keys: Sequence[str]) -> list[Column]:
    def chosen(key: str) -> list[str]:
        return [shown_setting(row.config[key]) if key in row.config else "" for row in rows]

    trials = _numbers("trials", (str(row.trials or "") for row in rows))
    return [*(Column(key, short_cells(chosen(key), 24)) for key in keys), trials]


def _cost_columns(rows: Sequence[Row], name: str) -> list[Column]:
    written = lined_up([row.cost for row in rows if row.cost is not None])
    costs = _numbers(name, (UNKNOWN if row.cost is None else written(row.cost) for row in rows))
    return [costs, Column("pareto", [Cell("front" if r.pareto else "", "good") for r in rows])]


def _used(columns: Iterable[Column]) -> list[Column]:
    """The columns that say something about at least one arm."""
    return [
        column
        for column in columns
        if any(cell.bar or cell.text not in ("", UNKNOWN) for cell in column.cells)
    ]


def _numbers(header: str, texts: Iterable[str], tone: Tone | None = None) -> Column:
    cells = [Cell(text, "quiet" if text == UNKNOWN else tone) for text in texts]
    return Column(header, cells, "number")


def _emphasised(column: Column, leads: Sequence[bool]) -> Column:
    cells = [replace(cell, strong=lead) for cell, lead in zip(column.cells, leads, strict=True)]
    return replace(column, cells=cells)


def _mark(row: Row, word: str, baseline: str | None) -> Cell:
    tone = STANDING_TONES.get(word, "quiet")
    if row.rank is None:
        word = row.status or "not ranked"
        tone = "bad" if "failed" in word or "NaN" in word or word in FLAWS else "quiet"
    if row.arm == baseline:
        word = f"{word}, baseline" if word else "baseline"
    return Cell(word, tone)


def _gap_columns(
    rows: Sequence[Row], verdict: Verdict, comparison: Comparison, digits: Digits
) -> list[Column]:
    baseline = comparison.request.baseline
    reference = baseline if any(row.arm == baseline for row in rows) else verdict.leader
    gaps = [row if row.arm != reference and row.gap is not None else None for row in rows]
    finer = _interval_digits(rows, digits)
    return [
        _numbers("gap", (digits(row.gap, signed=True) if row else "" for row in gaps)),
        Column("", _bars(gaps, comparison)),
        _numbers("95% interval", (_interval(row, finer) if row else "" for row in gaps), "quiet"),
    ]


def _interval_digits(rows: Sequence[Row], digits: Digits) -> Digits:
    """Scores can be whole numbers where their intervals are not, so those may need more digits."""
    ends = [(row.gap_low, row.gap_high) for row in rows]
    widths = [high - low for low, high in ends if low is not None and high is not None]
    narrowest = min((width for width in widths if 0 < width < math.inf), default=None)
    if narrowest is None or digits.scientific:
        return digits
    needed = 1 - math.floor(math.log10(narrowest))
    return Digits(max(digits.decimals, min(needed, digits.decimals + _MOST_EXTRA_DECIMALS)))


def _interval(row: Row, digits: Digits) -> str:
    if row.gap_low is None or row.gap_high is None:
        return UNKNOWN
    return f"{digits(row.gap_low, signed=True)} to {digits(row.gap_high, signed=True)}"


def _bars(rows: Sequence[Row | None], comparison: Comparison) -> list[Cell]:
    """Gaps on one track. With no baseline every gap is a deficit, and all bars grow rightwards."""
    worse = 1 if comparison.direction == "lower" else -1
    side = worse if comparison.request.baseline is None else 1
    present = [row for row in rows if row]
    gaps = [row.gap * side for row in present if row.gap and math.isfinite(row.gap)]
    if not gaps:
        return []
    ends = [end * side for row in present for end in (row.gap_low, row.gap_high) if end is not None]
    low, high = _track(gaps, ends)

    def place(gap: float) -> float:
        return min(1.0, max(0.0, (gap * side - low) / (high - low)))

    def cell(row: Row | None) -> Cell:
        if row is None or row.gap is None or not math.isfinite(row.gap):
            return Cell()
        interval = None
        if row.gap_low is not None and row.gap_high is not None:
            interval = (place(row.gap_low), place(row.gap_high))
        tone: Tone = "good" if row.gap * worse < 0 else "info"
        return Cell(tone=tone, bar=Bar(place(0), place(row.gap), interval))

    return [cell(row) for row in rows]


def _track(gaps: Sequence[float], interval_ends: Sequence[float]) -> tuple[float, float]:
    """A scale that holds the intervals too, so that a gap lost in its noise looks small."""
    points = [0, *gaps, *filter(math.isfinite, interval_ends)]
    return min(points), max(points)


def _flags(rows: Sequence[Row], verdict: Verdict) -> Column:
    """The warnings that single some arms out. The banners already speak for the rest."""
    serious = {caveat.code for caveat in verdict.caveats if caveat.severity != "note"}
    singling = serious - serious.intersection(*(row.flags for row in rows if row.rank is not None))
    cells = []
    for row in rows:
        codes = [code for code in row.flags if code in singling and row.rank is not None]
        if len(codes) > 1:
            cells.append(Cell(f"{codes[0]} +{len(codes) - 1}", "warn", hint=", ".join(codes)))
        else:
            cells.append(Cell("".join(codes), "warn"))
    return Column("flags", cells)
