"""The `<table>` elements of a piece of HTML, such as a displayed DataFrame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from html.parser import HTMLParser

from hermes_nb.formats.written.cells import Cell, WrittenTable, squeezed
from hermes_nb.limits import WRITTEN_CELLS

_BOLD = ("b", "strong")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


class Outline:
    """The headings that a place in a document is under."""

    def __init__(self) -> None:
        self.levels: dict[int, str] = {}

    def enter(self, level: int, text: str) -> None:
        self.levels = {at: kept for at, kept in self.levels.items() if at < level} | {level: text}

    @property
    def headings(self) -> tuple[str, ...]:
        return tuple(filter(None, self.levels.values()))


@dataclass
class _Table:
    rows: list[list[Cell]] = field(default_factory=list)
    are_headers: list[bool] = field(default_factory=list)
    caption: str = ""
    in_head: bool = False
    cell: Cell | None = None  # the one that is open
    texts: list[str] = field(default_factory=list)


class _Parser(HTMLParser):
    def __init__(self, outline: Outline, first_line: int, as_text: Callable[[str], Cell]) -> None:
        super().__init__()
        self.outline, self.first_line, self.as_text = outline, first_line, as_text
        self.found: list[WrittenTable] = []
        self.open: list[_Table] = []
        self.loose: list[str] = []  # text outside any cell

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self.open.append(_Table())
        elif tag in ("caption", *_HEADINGS):
            self.loose = []
        if not self.open:
            return
        table = self.open[-1]
        if tag in ("tr", "td", "th", "thead", "tbody"):
            self._close_cell(table)
        if tag in ("thead", "tbody"):
            table.in_head = tag == "thead"
        if tag == "tr" or (tag in ("td", "th") and not table.rows):
            table.rows.append([])
            table.are_headers.append(True)
        if tag in ("td", "th"):
            table.are_headers[-1] &= tag == "th" or table.in_head
            spans = (str(dict(attrs).get(name)) for name in ("colspan", "rowspan"))
            columns, rows = (int(span[:4]) if span.isdecimal() else 1 for span in spans)
            table.cell = Cell("", False, self.first_line + self.getpos()[0] - 1, columns, rows)
        elif table.cell and tag in _BOLD:
            table.cell = table.cell._replace(is_bold=True)
        elif table.cell:
            table.texts.append(text_of_tag(tag))

    def handle_endtag(self, tag: str) -> None:
        if tag in _HEADINGS and not self.open:
            self.outline.enter(int(tag[1]), squeezed("".join(self.loose)))
        if not self.open:
            return
        table = self.open[-1]
        if tag in ("td", "th", "tr", "table"):
            self._close_cell(table)
        if tag == "thead":
            table.in_head = False
        elif tag == "caption":
            table.caption = squeezed("".join(self.loose))
        elif tag == "table":
            self.open.pop()
            header_rows = max([*table.are_headers, False].index(False), 1)
            self.found.append(
                WrittenTable(table.rows, header_rows, self.outline.headings, table.caption)
            )

    def handle_data(self, data: str) -> None:
        is_in_cell = self.open and self.open[-1].cell
        (self.open[-1].texts if is_in_cell else self.loose).append(data)

    def _close_cell(self, table: _Table) -> None:
        if table.cell:
            inner = self.as_text(squeezed("".join(table.texts)))
            is_bold = table.cell.is_bold or inner.is_bold
            table.rows[-1].append(table.cell._replace(text=inner.text, is_bold=is_bold))
        table.cell, table.texts = None, []


def text_of_tag(tag: str) -> str:
    """What an opening tag adds to a cell's text."""
    return {"br": " ", "p": " ", "sup": "^"}.get(tag, "")


def html_tables(
    html: str, outline: Outline, first_line: int = 1, as_text: Callable[[str], Cell] = Cell
) -> list[WrittenTable]:
    """`as_text` reads the markup that a cell's text may still have."""
    WRITTEN_CELLS.check(html.count("<td"))
    parser = _Parser(outline, first_line, as_text)
    # `HTMLParser` fails an assertion on most `<![`. It is not closed: what it has left then is an
    # open tag or comment, which ends no table and takes it quadratic time.
    parser.feed(html.replace("<![", "&lt;!["))
    return parser.found
