"""Tables for a paper or a pull request, as booktabs LaTeX and as Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import pandas as pd

from hermes_nb.compare.report import Comparison, Row, Verdict
from hermes_nb.errors import LedgerError
from hermes_nb.views.escaping import for_latex, for_markdown
from hermes_nb.views.frames import comparison_of
from hermes_nb.views.listing import Listing, cell_texts, is_numeric
from hermes_nb.views.page import UNKNOWN
from hermes_nb.views.shown import view_of, with_nones
from hermes_nb.views.tether import provenance_of
from hermes_nb.views.verdicts import (
    captions,
    condition_name,
    measure,
    row_digits,
    rows_by_condition,
    standings,
)
from hermes_nb.views.wording import without_roots

_PAGE_CHARACTERS = 76  # about what fits across an article's text block
_COLUMN_GAP = 3
_LEGEND = {
    "winner": "Bold: a clear winner.",
    "open": "Marked †: could be best; the evidence names no clear winner.",
}


@dataclass(frozen=True)
class _Entry:
    text: str
    is_number: bool = False
    sd: str = ""
    mark: str = ""  # a key of the legend

    @property
    def width(self) -> int:
        return len(f"{self.text} ± {self.sd}" if self.sd else self.text)


_Columns: TypeAlias = dict[str | None, dict[str, _Entry]]  # by condition, then by arm


@dataclass(frozen=True)
class _Table:
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[_Entry]]
    notes: Sequence[str]

    def is_numeric(self, column: int) -> bool:
        return any(row[column].is_number for row in self.rows)


def to_latex(frame: pd.DataFrame, caption: str | None = None, label: str | None = None) -> str:
    """One `table`, or several when the conditions do not fit across a page."""
    if label is not None and not re.fullmatch(r"[\w:.\-/+ ]+", label, re.ASCII):
        raise LedgerError(f"{label!r} cannot be a LaTeX label. Use one like tab:ablation.")
    tables = enumerate(_tables(frame, caption, _PAGE_CHARACTERS))
    return "\n".join(_latex(table, None if place else label) for place, table in tables)


def to_markdown(frame: pd.DataFrame, caption: str | None = None) -> str:
    return "\n".join(map(_markdown, _tables(frame, caption, 2 * _PAGE_CHARACTERS)))


def _tables(frame: pd.DataFrame, caption: str | None, width: int) -> Iterator[_Table]:
    comparison = comparison_of(frame)
    if comparison is None:
        yield _plain_table(frame, caption)
        return
    rows = rows_by_condition(comparison)
    entries = {v.condition: _entries(rows[v.condition], v) for v in comparison.verdicts}
    parts = _parts_that_fit(comparison, entries, width)
    title = caption or f"{comparison.request.title or 'Comparison'}: {measure(comparison)}."
    for place, verdicts in enumerate(parts, 1):
        part = f" (Part {place} of {len(parts)}.)" if len(parts) > 1 else ""
        table = _ranked_table(comparison, verdicts, entries, title + part)
        # The user's caption need not say what the numbers are, so a note does.
        yield replace(table, notes=[f"{measure(comparison)}.", *table.notes]) if caption else table


def _parts_that_fit(comparison: Comparison, entries: _Columns, width: int) -> list[list[Verdict]]:
    """The conditions, in groups whose columns fit beside the arms' names."""
    names = max((len(row.arm) for row in comparison.rows), default=0)
    room = max(width - names, width // 2)
    parts: list[list[Verdict]] = []
    left = 0
    for verdict in comparison.verdicts:
        cells = (entry.width for entry in entries[verdict.condition].values())
        needed = max([len(condition_name(verdict)), *cells]) + _COLUMN_GAP
        if needed > left:
            parts.append([])
            left = room
        parts[-1].append(verdict)
        left -= needed
    return parts


def _entries(rows: Sequence[Row], verdict: Verdict) -> dict[str, _Entry]:
    digits, words = row_digits(rows), standings(rows, verdict)

    def entry(row: Row) -> _Entry:
        if row.rank is None:
            return _Entry(row.status or UNKNOWN)
        mark = ""
        if words[row.arm] and verdict.kind != "unreplicated":
            mark = "winner" if words[row.arm] == "winner" else "open"
        return _Entry(digits(row.value), True, "" if row.sd is None else digits(row.sd), mark)

    return {row.arm: entry(row) for row in rows}


def _ranked_table(
    comparison: Comparison,
    verdicts: Sequence[Verdict],
    entries: _Columns,
    caption: str,
) -> _Table:
    columns = [entries[verdict.condition] for verdict in verdicts]
    arms = [
        arm
        for arm in dict.fromkeys(r.arm for r in comparison.rows)
        if any(arm in c for c in columns)
    ]
    rows = [
        [_Entry(arm), *(column.get(arm, _Entry(UNKNOWN)) for column in columns)] for arm in arms
    ]
    is_plain = [verdict.condition for verdict in comparison.verdicts] == [None]
    headers = [comparison.shown_metric] if is_plain else [condition_name(v) for v in verdicts]
    marks = {entry.mark for row in rows for entry in row}
    legend = ["Mean ± sd."] if any(entry.sd for row in rows for entry in row) else []
    legend += [line for mark, line in _LEGEND.items() if mark in marks]
    notes = [*captions(comparison, verdicts), " ".join(legend)]
    return _Table(caption, ["arm", *headers], rows, list(filter(None, notes)))


def _plain_table(frame: pd.DataFrame, caption: str | None) -> _Table:
    view = view_of(frame)
    listing = view if isinstance(view, Listing) else Listing(roots=provenance_of(frame).roots)
    if not frame.columns.is_unique:
        raise LedgerError("Two columns of this frame have the same name. Rename or drop one.")
    frame = with_nones(frame)
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    columns = [
        [_Entry(text, is_numeric(frame[name])) for text in cell_texts(frame, name, listing.roots)]
        for name in frame
    ]
    title, *notes = (without_roots(text, listing.roots) for text in (listing.title, *listing.notes))
    return _Table(caption or title, list(map(str, frame)), list(zip(*columns, strict=True)), notes)


def _latex_entry(entry: _Entry) -> str:
    if not entry.is_number or not re.fullmatch(r"[\d.e+-]+", entry.text):
        return for_latex(entry.text)
    value, sd = (re.sub(r"e(-?\d+)", r"{\\times}10^{\1}", text) for text in (entry.text, entry.sd))
    value = rf"\mathbf{{{value}}}" if entry.mark == "winner" else value
    # The dagger takes no width, so that the digits of a column stay in line.
    dagger = r"\rlap{$^\dagger$}" if entry.mark == "open" else ""
    return (rf"${value} \pm {sd}$" if sd else f"${value}$") + dagger


def _latex(table: _Table, label: str | None) -> str:
    sides = "".join("r" if table.is_numeric(n) else "l" for n in range(len(table.headers)))
    notes = [for_latex(note) for note in table.notes]
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}[htbp]",
        r"\centering",
        *([rf"\caption{{{for_latex(table.caption)}}}"] if table.caption else []),
        *([rf"\label{{{label}}}"] if label else []),
        r"\smallskip",
        rf"\begin{{tabular}}{{{sides or 'l'}}}",
        r"\toprule",
        " & ".join(f"{{{for_latex(header)}}}" for header in table.headers) + r" \\",
        r"\midrule",
        *(_latex_row(row) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    if notes:
        lines += [r"\par\smallskip", r"\begin{minipage}{0.9\linewidth}\footnotesize\raggedright"]
        lines += [*(rf"{note}\par" for note in notes), r"\end{minipage}"]
    return "\n".join([*lines, r"\end{table}", ""])


def _latex_row(row: Sequence[_Entry]) -> str:
    line = " & ".join(map(_latex_entry, row)) + r" \\"
    # booktabs reads an opening parenthesis after a rule as that rule's trimming.
    return "{}" + line if line.lstrip().startswith("(") else line


def _markdown_entry(entry: _Entry) -> str:
    text = for_markdown(entry.text)
    text = f"**{text}**" if entry.mark == "winner" else text
    return text + f" ± {entry.sd}" * bool(entry.sd) + " †" * (entry.mark == "open")


def _markdown(table: _Table) -> str:
    headers = list(map(for_markdown, table.headers))
    rows = [list(map(_markdown_entry, row)) for row in table.rows]
    columns = [
        _markdown_column(texts, table.is_numeric(place))
        for place, texts in enumerate(zip(headers, *rows, strict=True))
    ]
    lines = [f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True)]
    caption = table.caption.strip() and f"**{for_markdown(table.caption.strip())}**"
    notes = "\n".join(f"- {for_markdown(note)}" for note in table.notes)
    return "\n\n".join(filter(None, (caption, "\n".join(lines), notes))) + "\n"


def _markdown_column(texts: Sequence[str], is_numeric: bool) -> list[str]:
    """A header and its cells at one width, with the rule between them."""
    width = max(3, *map(len, texts))
    header, *cells = (text.rjust(width) if is_numeric else text.ljust(width) for text in texts)
    return [header, "-" * (width - 1) + (":" if is_numeric else "-"), *cells]
