"""The tables of a Markdown text, with the headings and the line above each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from hermes_nb.formats.go_benchmarks import timings_in
from hermes_nb.formats.written.cells import Cell, WrittenTable, squeezed
from hermes_nb.formats.written.html import Outline, html_tables, text_of_tag
from hermes_nb.formats.written.latex import latex_cell

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_COULD_BE_TABLE = re.compile(r"-:? *\||\| *:?-|[|+] *\n\s*\||<table|ns/op", re.IGNORECASE)
_BORDER = re.compile(r"[-+=|: ]+")
_RULE = re.compile(r"(?=.*[|+])[+|: ]*[-=]{2}[-+=|: ]*")
_DECIMAL = re.compile(r"\d[.,]\d")
_MARKUP = re.compile(r"[*_`\[<&\\$~]")
_MATH = re.compile(r"\$[^$]+\$")
_TAG = re.compile(r"<(\w+)")
_STRUCK = re.compile(r"~~[^~]+~~|<(s|del|strike)>.*?</\1>")
_LONGEST_CAPTION = 300
_LONGEST_CELL = 2000


@cache
def _parser(with_inlines: bool) -> MarkdownIt:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("table")
    # Most of a document is prose, whose emphasis and links nobody asks for.
    return parser if with_inlines else parser.disable("inline")


def could_have_tables(text: str) -> bool:
    return _COULD_BE_TABLE.search(text) is not None


def markdown_tables(text: str, outline: Outline | None = None) -> list[WrittenTable]:
    """`outline` holds the headings of what came before, and is moved on."""
    return list(_tables(_parser(False).parse(text), text, outline or Outline()))


def _tables(tokens: Sequence[Token], text: str, outline: Outline) -> Iterator[WrittenTable]:
    lines = re.split(r"\r\n?|\n", text)
    above, html_from, depth = "", 0, 0
    rows: list[list[Cell]] = []
    for place, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type in ("fence", "code_block") or token.content.startswith("<pre"):
            for drawn in _drawn(lines[start:end], start + 1):
                yield WrittenTable(drawn, 1, outline.headings, _caption(above))
            if timed := _timed(lines[start:end], start + 1):
                comments = (
                    line.strip("#$ ") for line in lines[start:end] if line[:1] in ("#", "$")
                )
                yield WrittenTable(timed, 1, outline.headings, next(comments, _caption(above)))
            above = ""
        elif token.type == "html_block":
            # A blank line ends a block of HTML, and need not end its table.
            html_from = html_from if depth else start
            lower = token.content.lower()
            depth = max(0, depth + lower.count("<table") - lower.count("</table"))
            if not depth and not lower.lstrip().startswith("<!--"):
                html = "\n".join(lines[html_from:end])
                found = html_tables(html, outline, html_from + 1, markdown_cell)
                yield from (replace(t, caption=t.caption or _caption(above)) for t in found)
                above = "" if found else token.content if "<summary" in lower else above
        elif token.type == "heading_open":
            outline.enter(int(token.tag[1]), markdown_cell(tokens[place + 1].content).text)
            above = ""
        elif token.type == "paragraph_open" and not depth:
            if table := _unrendered(lines[start:end], start + 1):
                yield replace(table, headings=outline.headings, caption=_caption(above))
            above = "" if table else tokens[place + 1].content
        elif token.type == "tr_open":
            rows.append([])
            line = start + 1
        elif token.type in ("th_open", "td_open"):
            rows[-1].append(markdown_cell(tokens[place + 1].content)._replace(line=line))
        elif token.type == "table_close":
            yield WrittenTable(rows, 1, outline.headings, _caption(above))
            rows, above = [], ""


def _drawn(lines: Sequence[str], first: int) -> Iterator[list[list[Cell]]]:
    """Tables that a program printed with bars, and that were pasted as code."""
    numbered = ((n, line.strip()) for n, line in enumerate(lines, first))
    kept = (pair for pair in numbered if not _BORDER.fullmatch(pair[1]))
    for bars, group in groupby(kept, lambda pair: pair[1].count("|") * pair[1].endswith("|")):
        rows = [
            [Cell(squeezed(text), line=n) for text in line.strip("|").split("|")]
            for n, line in group
        ]
        if bars > 2 and len(rows) > 2:
            yield rows


def _unrendered(lines: Sequence[str], first: int) -> WrittenTable | None:
    """A paragraph that was meant as a table. It is read if only its rule is amiss."""
    if not any(_RULE.fullmatch(line.strip()) for line in lines):
        return None
    barred = [line for line in lines if "|" in line and not _BORDER.fullmatch(line.strip())]
    for rows in _drawn(lines, first):
        if len(rows) == len(barred):
            return WrittenTable(
                [[markdown_cell(c.text)._replace(line=c.line) for c in row] for row in rows]
            )
    if sum(bool(_DECIMAL.search(line)) for line in barred) < 2:
        return None
    fault = "its header and the rule below it differ in their number of cells"
    return WrittenTable([[Cell(line=first)]], fault=fault)


def _timed(lines: list[str], first: int) -> list[list[Cell]]:
    """What `go test -bench` printed, under the header that it lacks."""
    timings = timings_in(lines)
    units = list(dict.fromkeys(unit for timing in timings for unit in timing.values))
    rows = [([t.name, *(t.values.get(unit, "") for unit in units)], t.line) for t in timings]
    header = [(["benchmark", *units], line) for _, line in rows[:1]]
    return [[Cell(text, line=first + line) for text in row] for row, line in header + rows]


def _caption(paragraph: str) -> str:
    return markdown_cell(paragraph).text.rstrip(":：") if len(paragraph) <= _LONGEST_CAPTION else ""


@lru_cache(maxsize=1 << 12)
def markdown_cell(source: str) -> Cell:
    """The text of a line of Markdown, and whether any of it is bold."""
    if not _MARKUP.search(source) or len(source) > _LONGEST_CELL:
        return Cell(squeezed(source))
    formulas = {found: latex_cell(found) for found in _MATH.findall(source)}
    source = _MATH.sub(lambda found: formulas[found[0]].text, _STRUCK.sub("", source))
    texts, is_bold = [], any(cell.is_bold for cell in formulas.values())
    for token in _parser(True).parseInline(source)[0].children or ():
        tag = _TAG.match(token.content.lower()) if token.type == "html_inline" else None
        is_bold |= token.type == "strong_open" or bool(tag and tag[1] in ("b", "strong"))
        if token.type in ("text", "code_inline"):
            texts.append(token.content)
        else:
            texts.append(text_of_tag(tag[1]) if tag else " " * token.type.endswith("break"))
    return Cell(squeezed("".join(texts)), is_bold)
