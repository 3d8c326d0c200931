"""A table of text as booktabs LaTeX that fits its page, and as Markdown."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from hermes_nb.views.escaping import for_latex, for_markdown

# In points: the text block of an `article`, which is as narrow as single columns get.
_PAGE_WIDTH, _PAGE_HEIGHT = 340, 500
_NOTE_LINE, _NOTE_CHARACTERS, _MOST_NOTE_LINES = 9.5, 72, 20
_MOST_WAITING_FLOATS = 12
_NUMBER = re.compile(r"[\d.e+-]+")


@dataclass(frozen=True)
class PrintedCell:
    text: str = ""
    is_number: bool = False
    sd: str = ""
    mark: str = ""  # "winner", or "open" for an arm that could be best

    def __str__(self) -> str:
        return self.text + f" ± {self.sd}" * bool(self.sd)


@dataclass(frozen=True)
class Table:
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[PrintedCell]]
    notes: Sequence[str] = ()
    groups: Sequence[str] = ()  # a header above each header
    stubs: int = 1  # the first columns, which name the rows
    summaries: int = 0  # the last rows, which are set off by a rule
    comments: Sequence[str] = ()  # for the author, and not for print

    def is_numeric(self, column: int) -> bool:
        return any(row[column].is_number for row in self.rows)

    def only(self, columns: Sequence[int]) -> Table:
        return replace(
            self,
            headers=[self.headers[n] for n in columns],
            groups=[self.groups[n] for n in columns] if self.groups else (),
            rows=[[row[n] for n in columns] for row in self.rows],
        )

    @property
    def full_headers(self) -> list[str]:
        groups = self.groups or [""] * len(self.headers)
        return [" ".join(filter(None, pair)) for pair in zip(groups, self.headers, strict=True)]


@dataclass(frozen=True)
class _Type:
    """A size of type. Its widths are relative to those of 10 points."""

    command: str = ""
    scale: float = 1
    line: float = 12
    padding: int = 6
    stacks: bool = False  # the sd goes under its mean

    def widths(self, table: Table) -> list[float]:
        def of(entry: PrintedCell) -> float:
            value = _points(entry.text) * (1.15 if entry.mark == "winner" else 1)
            if self.stacks:
                return max(value, _points(f"±{entry.sd}"))
            return value + (_points(f"±{entry.sd}") + 4.5 if entry.sd else 0)

        groups = table.groups or [""] * len(table.headers)
        return [
            2 * self.padding
            + self.scale
            * max(_points(header), _points(group) / groups.count(group), *map(of, cells))
            for header, group, *cells in zip(table.headers, groups, *table.rows, strict=True)
        ]


_TYPES = (
    _Type(),
    _Type(r"\footnotesize", 0.86, 9.5, 4),
    _Type(r"\scriptsize", 0.8, 8, 3),
    _Type(r"\scriptsize", 0.8, 8, 3, stacks=True),
)


def _points(text: str) -> float:
    """About how wide it is in Computer Modern."""

    def width(sign: str) -> float:
        if sign in ".,:;ijlf ()[]":
            return 3.2
        if not sign.isascii():
            return 7.8 if len(for_latex(sign)) < 9 or "$" in for_latex(sign) else 45
        return 7.8 if sign.isupper() or sign in "mw=+-%&@" else 5.0 if sign.isdigit() else 5.2

    return sum(map(width, text))


def _column_parts(table: Table, type_: _Type) -> list[Table]:
    """The table, or as few parts as fit across. Each repeats the names of the rows."""
    widths = type_.widths(table)
    room = _PAGE_WIDTH - sum(widths[: table.stubs])
    parts: list[list[int]] = []
    left = -1.0
    for column in range(table.stubs, len(widths)):
        if widths[column] > left:
            parts.append([])
            left = room
        parts[-1].append(column)
        left -= widths[column]
    return [table.only([*range(table.stubs), *part]) for part in parts or [[]]]


def _row_parts(table: Table, type_: _Type, notes: float) -> Iterator[Table]:
    """Pages of about equal length, each with room for the notes."""
    is_tall = type_.stacks and any(entry.sd for row in table.rows for entry in row)
    line = 2 * type_.line + 1.5 if is_tall else type_.line
    most = int((_PAGE_HEIGHT - 50 - notes) / line)
    size = math.ceil(len(table.rows) / math.ceil(len(table.rows) / most)) if table.rows else 1
    for start in range(0, len(table.rows) or 1, size):
        is_last = start + size >= len(table.rows)
        yield replace(
            table, rows=table.rows[start : start + size], summaries=table.summaries * is_last
        )


def latex(forms: Sequence[Table], label: str | None) -> str:
    """The first form that fits across, in the largest type; else the one with the fewest parts.

    What is too long or too wide continues in further floats under the same number, which needs no
    package and works in two columns.
    """
    tried = ((type_, _column_parts(form, type_)) for type_ in _TYPES for form in forms)
    type_, across = min(tried, key=lambda pair: len(pair[1]))
    table = across[0]
    lines = sum(math.ceil(len(note) / _NOTE_CHARACTERS) for note in table.notes)
    notes = [rf"{for_latex(note)}\par" for note in table.notes]
    below, after = (notes, []) if lines <= _MOST_NOTE_LINES else ([], notes)
    height = lines * _NOTE_LINE * bool(below)
    parts = [page for part in across for page in _row_parts(part, type_, height)]
    text = [r"% Needs \usepackage{booktabs}", *(f"% {for_latex(c)}" for c in table.comments)]
    for place, part in enumerate(parts):
        text += [r"\clearpage"] if place and not place % _MOST_WAITING_FLOATS else []
        text += [r"\begin{table}[htbp]", r"\centering", *_heading(table, label, place)]
        text += [r"\smallskip", *_tabular(part, type_)]
        if below and part is parts[-1]:
            text += [r"\par\smallskip", r"\begin{minipage}{0.9\linewidth}\footnotesize\raggedright"]
            text += [*below, r"\end{minipage}"]
        text.append(r"\end{table}")
    if after:
        text += [r"{\footnotesize\raggedright", *after, "}"]
    return "\n".join([*text, ""])


def _heading(table: Table, label: str | None, place: int) -> list[str]:
    if place:
        return [r"\tablename~\thetable\ (continued)\par"] if table.caption else []
    caption = [rf"\caption{{{for_latex(table.caption)}}}"] if table.caption else []
    return [*caption, rf"\label{{{label}}}"] if label else caption


def _tabular(table: Table, type_: _Type) -> Iterator[str]:
    if type_.command:
        yield rf"{type_.command}\setlength{{\tabcolsep}}{{{type_.padding}pt}}"
    sides = "".join("r" if table.is_numeric(n) else "l" for n in range(len(table.headers)))
    yield rf"\begin{{tabular}}{{{sides or 'l'}}}"
    yield r"\toprule"
    yield from _group_lines(table.groups)
    yield " & ".join(f"{{{for_latex(header)}}}" for header in table.headers) + r" \\"
    yield r"\midrule"
    for place, row in enumerate(table.rows):
        if place and place == len(table.rows) - table.summaries:
            yield r"\midrule"
        if type_.stacks and any(entry.sd for entry in row):
            yield _line([_cell(replace(entry, sd="")) for entry in row])
            yield _line([e.sd and rf"${{\pm}}{latex_number(e.sd)}$" for e in row]) + "[1.5pt]"
        else:
            yield _line(list(map(_cell, row)))
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _group_lines(groups: Sequence[str]) -> Iterator[str]:
    cells, rules, start = [], "", 1
    for name, members in groupby(groups):
        span = len(list(members))
        cells.append(rf"\multicolumn{{{span}}}{{c}}{{{for_latex(name)}}}")
        rules += rf"\cmidrule(lr){{{start}-{start + span - 1}}}" * bool(name)
        start += span
    if rules:
        yield from (_line(cells), rules)


def latex_number(text: str) -> str:
    return re.sub(r"e(-?\d+)", r"{\\times}10^{\1}", text)


def _cell(entry: PrintedCell) -> str:
    ends = entry.text.split(" to ")
    if not entry.is_number or not all(map(_NUMBER.fullmatch, ends)):
        return for_latex(entry.text)
    if ends[1:]:
        return " to ".join(f"${latex_number(end)}$" for end in ends)
    value, sd = latex_number(entry.text), latex_number(entry.sd)
    value = rf"\mathbf{{{value}}}" if entry.mark == "winner" else value
    # The dagger takes no width, so that the digits of a column stay in line.
    dagger = r"\rlap{$^\dagger$}" if entry.mark == "open" else ""
    return (rf"${value} \pm {sd}$" if sd else f"${value}$") + dagger


def _line(cells: Sequence[str]) -> str:
    line = " & ".join(cells) + r" \\"
    # booktabs reads an opening parenthesis after a rule as that rule's trimming.
    return "{}" + line if line.lstrip().startswith("(") else line


def _markdown_entry(entry: PrintedCell) -> str:
    text = for_markdown(entry.text)
    text = f"**{text}**" if entry.mark == "winner" else text
    return text + f" ± {entry.sd}" * bool(entry.sd) + " †" * (entry.mark == "open")


def markdown(table: Table) -> str:
    headers = list(map(for_markdown, table.full_headers))
    rows = [list(map(_markdown_entry, row)) for row in table.rows]
    columns = [
        _markdown_column(texts, table.is_numeric(place))
        for place, texts in enumerate(zip(headers, *rows, strict=True))
    ]
    lines = [f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True)]
    caption = table.caption.strip() and f"**{for_markdown(table.caption.strip())}**"
    notes = "\n".join(f"- {for_markdown(note)}" for note in (*table.notes, *table.comments))
    return "\n\n".join(filter(None, (caption, "\n".join(lines), notes))) + "\n"


def _markdown_column(texts: Sequence[str], is_numeric: bool) -> list[str]:
    """A header and its cells at one width, with the rule between them."""
    width = max(3, *map(len, texts))
    header, *cells = (text.rjust(width) if is_numeric else text.ljust(width) for text in texts)
    return [header, "-" * (width - 1) + (":" if is_numeric else "-"), *cells]


def characters_across(table: Table) -> int:
    columns = zip(table.full_headers, *table.rows, strict=True)
    return sum(max(len(str(cell)) for cell in column) + 3 for column in columns)


def narrow_enough(forms: Sequence[Table], characters: int) -> Table:
    """The first form that fits in so many characters, or else the narrowest."""
    return min(forms, key=lambda form: max(characters_across(form), characters))
