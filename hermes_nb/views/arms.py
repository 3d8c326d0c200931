"""One condition's table of arms, fitted to the room there is."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hermes_nb.compare.report import Comparison, Row, Verdict
from hermes_nb.errors import listing
from hermes_nb.model import Setting, setting_text
from hermes_nb.views.listing import paged
from hermes_nb.views.page import UNKNOWN, Bar, Block, Cell, Column, Grid, Quiet, Room, Tone
from hermes_nb.views.plain import width_of
from hermes_nb.views.verdicts import STANDING_TONES, standing
from hermes_nb.views.wording import (
    Digits,
    digits_for,
    path_pattern,
    roots_of,
    shared_start,
    short_cells,
    short_labels,
    without_roots,
)

_MOST_ARMS = 20
_MOST_SETTING_COLUMNS = 5


def row_digits(rows: Sequence[Row]) -> Digits:
    """Enough digits to tell the best arms apart."""
    best = [row for row in rows if math.isfinite(row.value)][:10]
    return digits_for((row.value for row in best), (row.sd for row in best))


def arm_blocks(
    rows: Sequence[Row], verdict: Verdict, comparison: Comparison, room: Room
) -> list[Block]:
    baseline = comparison.request.baseline
    total = len(rows)
    if total > room.rows:
        room = replace(room, rows=min(room.rows, _MOST_ARMS))
        # The baseline stays in sight, however far down it ranks.
        kept = [row for row in rows[room.rows - 1 :] if row.arm == baseline]
        rest = [row for row in rows[room.rows - 1 :] if row.arm != baseline]
        unranked = sum(row.rank is None for row in rest)
        rows = [*rows[: room.rows - 1], *kept, *rest][: room.rows + room.folded_rows]
    else:
        unranked = 0
    scores = _score_columns(rows, verdict, comparison)
    spare = room.width - sum(map(width_of, scores))
    context, asides = _context_columns(rows, roots_of(comparison.runs), spare)
    if unranked:
        asides.insert(0, f"{unranked:,} of the {total:,} arms cannot be ranked, and come last.")
    tints = [STANDING_TONES.get(standing(row.arm, verdict)) for row in rows]
    return [*paged(Grid([*scores, *context], tints), total, room, "arm"), *map(Quiet, asides)]


def _used(columns: Iterable[Column]) -> list[Column]:
    """The columns that say something about at least one arm."""
    return [c for c in columns if any(x.bar or x.text not in ("", UNKNOWN) for x in c.cells)]


def _numbers(header: str, texts: Iterable[str], tone: Tone | None = None) -> Column:
    cells = [Cell(text, "quiet" if text == UNKNOWN else tone) for text in texts]
    return Column(header, cells, "number")


def _score_columns(rows: Sequence[Row], verdict: Verdict, comparison: Comparison) -> list[Column]:
    digits = row_digits(rows)
    baseline = comparison.request.baseline
    reference = baseline if any(row.arm == baseline for row in rows) else verdict.leader
    leads = [standing(row.arm, verdict) in ("winner", "leader") for row in rows]
    names = short_cells([row.arm for row in rows], 40)
    values = _numbers("value", (UNKNOWN if math.isnan(r.value) else digits(r.value) for r in rows))
    gaps = [row if row.arm != reference and row.gap is not None else None for row in rows]
    steps = [UNKNOWN if row.step is None else setting_text(row.step) for row in rows]
    shows_steps = len(set(steps) - {UNKNOWN}) > 1 or comparison.request.at != "final"
    is_replicated = any(row.seeds > 1 for row in rows)
    return [
        _numbers("rank", ("–" if row.rank is None else str(row.rank) for row in rows), "quiet"),
        Column("arm", [replace(c, strong=lead) for c, lead in zip(names, leads, strict=True)]),
        *_used([Column("", [_mark(row, verdict, baseline) for row in rows])]),
        replace(
            values, cells=[replace(c, strong=x) for c, x in zip(values.cells, leads, strict=True)]
        ),
        *_used(
            [
                _numbers("sd", (digits(row.sd) for row in rows), "quiet"),
                _numbers("seeds", (str(row.seeds) if is_replicated else "" for row in rows)),
                _numbers("gap", (digits(row.gap, signed=True) if row else "" for row in gaps)),
                Column("", _bars(gaps, comparison)),
                _numbers("95% interval", (_interval(row, digits) for row in gaps), "quiet"),
                _numbers("corpus-level", (digits(row.corpus_rate) for row in rows)),
                _numbers("step", steps if shows_steps else ()),
                _flags(rows, verdict),
            ]
        ),
    ]


def _mark(row: Row, verdict: Verdict, baseline: str | None) -> Cell:
    word = standing(row.arm, verdict)
    tone = STANDING_TONES.get(word, "quiet")
    if row.rank is None:
        word = row.status or "not ranked"
        tone = "bad" if "failed" in word or "NaN" in word else "quiet"
    return Cell(", ".join(filter(None, (word, "baseline" * (row.arm == baseline)))), tone)


def _interval(row: Row | None, digits: Digits) -> str:
    if row is None:
        return ""
    if row.gap_low is None or row.gap_high is None:
        return UNKNOWN
    return f"{digits(row.gap_low, signed=True)} to {digits(row.gap_high, signed=True)}"


def _bars(rows: Sequence[Row | None], comparison: Comparison) -> list[Cell]:
    """Gaps on one track. With no baseline every gap is a deficit, and all bars grow rightwards."""
    worse = 1 if comparison.direction == "lower" else -1
    side = worse if comparison.request.baseline is None else 1
    gaps = [row.gap * side for row in rows if row and row.gap and math.isfinite(row.gap)]
    if not gaps:
        return []
    low, high = min(0, *gaps), max(0, *gaps)
    # Some room beyond the bars lets an interval be seen to cross zero.
    ends = [x * side for row in rows if row for x in (row.gap_low, row.gap_high) if x is not None]
    pad = (high - low) / 4
    low, high = max(low - pad, min(low, *ends, 0)), min(high + pad, max(high, *ends, 0))

    def place(gap: float) -> float:
        return min(1.0, max(0.0, (gap * side - low) / (high - low)))

    def cell(row: Row | None) -> Cell:
        if row is None or row.gap is None or not math.isfinite(row.gap):
            return Cell()
        interval = None
        if row.gap_low is not None and row.gap_high is not None:
            interval = (place(row.gap_low), place(row.gap_high))
        tone: Tone = "good" if row.gap * worse < 0 else "quiet"
        return Cell(tone=tone, bar=Bar(place(0), place(row.gap), interval))

    return [cell(row) for row in rows]


def _flags(rows: Sequence[Row], verdict: Verdict) -> Column:
    """The findings that single some arms out. The banners already speak for the rest."""
    serious = {caveat.code for caveat in verdict.caveats if caveat.severity != "note"}
    everywhere = set(rows[0].flags).intersection(*(row.flags for row in rows))
    cells = []
    for row in rows:
        codes = [code for code in row.flags if code not in everywhere and row.rank is not None]
        codes.sort(key=lambda code: code not in serious)
        text = f"{codes[0]} +{len(codes) - 1}" if len(codes) > 1 else "".join(codes)
        tone: Tone = "warn" if serious.intersection(codes) else "quiet"
        cells.append(Cell(text, tone, hint=", ".join(codes) if len(codes) > 1 else ""))
    return Column("flags", cells)


def _context_columns(
    rows: Sequence[Row], roots: Sequence[str], spare: int
) -> tuple[list[Column], list[str]]:
    """Corpus, settings and source as columns where they fit, and otherwise as lines below."""
    columns, asides = [], []
    if len({row.corpus for row in rows}) > 1:
        names = [without_roots(row.corpus or UNKNOWN, roots) for row in rows]
        columns.append(Column("corpus", short_cells(names, 28)))
    settings = _settings(rows, roots)
    spare -= sum(map(width_of, columns))
    headers = short_labels([f"config.{key}" for key in settings], 26)
    each = [Column(h, short_cells(v, 22)) for h, v in zip(headers, settings.values(), strict=True)]
    if len(each) <= _MOST_SETTING_COLUMNS and sum(map(width_of, each)) <= max(spare, 16):
        columns += each
        spare -= sum(map(width_of, each))
    else:
        if spare >= 30:
            columns.append(_changes(settings, min(spare - 2, 64)))
            spare -= width_of(columns[-1])
        asides.append(f"Settings that differ: {listing(settings, 6)}. See df.ledger.diff()")
    paths = [[without_roots(path, roots) for path in row.source_paths if path] for row in rows]
    if any(paths):
        source, line = _source(paths, spare)
        columns += source
        asides += line
    return columns, asides


def _settings(rows: Sequence[Row], roots: Sequence[str]) -> dict[str, list[str]]:
    """Each setting that differs here, by arm, unless the arms' names already say as much."""

    def text(value: Setting) -> str:
        return UNKNOWN if value is None else without_roots(setting_text(value), roots)

    keys = dict.fromkeys(key for row in rows for key in row.config)
    settings = {key: [text(row.config.get(key)) for row in rows] for key in keys}
    return {
        key: texts
        for key, texts in settings.items()
        if len(set(texts)) > 1
        and not all(
            value == row.arm or f"{key}={value}" in row.arm.replace(",", " ").split()
            for value, row in zip(texts, rows, strict=True)
        )
    }


def _changes(settings: dict[str, list[str]], width: int) -> Column:
    """Too many settings for a column each: how every arm departs from the first."""
    leaves = [key.rpartition(".")[2] for key in settings]
    names = [x if leaves.count(x) == 1 else key for x, key in zip(leaves, settings, strict=True)]
    first, *others = zip(*settings.values(), strict=True)
    cells = [Cell()]
    for values in others:
        changed = [(n, v) for n, v, base in zip(names, values, first, strict=True) if v != base]
        changes = [f"{n}={v}" for n, v in sorted(changed, key=lambda pair: pair[1] == UNKNOWN)]
        fits = max(
            (
                n
                for n in range(1, min(len(changes), 8) + 1)
                if len(", ".join(changes[:n])) < width - 4
            ),
            default=1,
        )
        more = f" +{len(changes) - fits}" if len(changes) > fits else ""
        (short,) = short_labels([", ".join(changes[:fits])], width - len(more))
        text = short + more or "none"
        cells.append(Cell(text, hint="\n".join(changes[:40]) if more or "…" in short else ""))
    return Column("changes from the first row", cells)


def _source(paths: Sequence[Sequence[str]], spare: int) -> tuple[list[Column], list[str]]:
    patterns = [path_pattern(each) for each in paths]
    overall = f"Source: {path_pattern(path for each in paths for path in each)}"
    if len(set(patterns)) == 1 or spare < 22:
        return [], [overall]
    width = min(spare - 2, 56)
    folder = os.sep.join(shared_start(pattern.split(os.sep)[:-1] for pattern in patterns))
    if max(map(len, patterns)) <= width or not folder:
        return [Column("source", short_cells(patterns, width, "quiet"))], []
    inside = [pattern[len(folder) + 1 :] for pattern in patterns]
    return [Column("source", short_cells(inside, width, "quiet"))], [
        f"Sources are in {folder}{os.sep}"
    ]
