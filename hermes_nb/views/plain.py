"""Blocks as plain text, for terminals, `print` and the text half of a notebook's output."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from wcwidth import ljust, rjust, wcswidth, wrap

from hermes_nb.quoting import printable
from hermes_nb.views.page import (
    Banner,
    Bar,
    Block,
    Cell,
    Column,
    Fold,
    Grid,
    Quiet,
    Title,
    Verbatim,
)

_BAR_WIDTH = 8
_NARROWEST_PROSE, _ROOMY_PROSE = 28, 44
_INDENT = "    "
# What is offered to paste stays on one line: a command in backticks, or a flag with its value.
_TO_PASTE = re.compile(r"""`%[^`]*`|(?<!\S)--[a-z]+[ =](?:'[^']*'|"[^"]*"|\S)+""")
_GLUE = "\ue000"  # a private character, which takes one column as a space does


def to_text(blocks: Sequence[Block], width: int) -> str:
    blocks = list(_unfolded(blocks))
    margin = max((len(block.word) for block in blocks if isinstance(block, Banner)), default=0) + 2
    lines = [line.rstrip() for block in blocks for line in _lines(block, width, margin)]
    spaced = [line for line, before in zip(lines, ["", *lines], strict=False) if line or before]
    return "\n".join(spaced).rstrip()


def width_of(column: Column) -> int:
    """The characters that a column needs, with the space before it."""
    widest = max(wcswidth(text) for text in _texts(column))
    return 2 + (min(widest, _NARROWEST_PROSE) if column.kind == "prose" else widest)


def _unfolded(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        if not isinstance(block, Fold):
            yield block
        elif block.instead is None:
            yield from _unfolded(block.blocks)
        elif block.instead:
            yield Quiet(block.instead)


def _wrapped(text: str, width: int) -> list[str]:
    text = printable(text.replace("\n", " "))
    if wcswidth(text) <= width:
        return [text]
    glued = _TO_PASTE.sub(lambda found: found[0].replace(" ", _GLUE), text)
    lines = wrap(glued, width, break_on_hyphens=False, break_long_words=False)
    return [line.replace(_GLUE, " ") for line in lines]


def _lines(block: Block, width: int, margin: int) -> list[str]:
    match block:
        case Title(name, detail):
            return ["", *_wrapped(": ".join(filter(None, (name, detail))), width)]
        case Banner(word, _, text):
            said = _wrapped(text, width - margin)
            labels = max((len(label) for label, _ in block.lines), default=0) + 2
            said += [f"{label}:".ljust(labels) + printable(line) for label, line in block.lines]
            beside = zip_longest([word.upper()], said, fillvalue="")
            return [left.ljust(margin) + right for left, right in beside]
        case Grid():
            return ["", *_grid(block, width), ""]
        case Quiet(text):
            return _wrapped(text, width)
        case Verbatim(text):
            return [
                "",
                *(_INDENT + printable(line.expandtabs()) for line in re.split(r"\r?\n", text)),
                "",
            ]
    raise TypeError(block)


def _texts(column: Column) -> list[str]:
    return [printable(column.header), *map(_cell, column.cells)]


def _cell(cell: Cell) -> str:
    return _bar(cell.bar) if cell.bar else printable(cell.text)


def _bar(bar: Bar) -> str:
    if bar.end == bar.zero:
        return ""
    left, right = sorted(round(end * _BAR_WIDTH) for end in (bar.zero, bar.end))
    return (
        " " * left + "▪" * (right - left) if right > left else " " * min(left, _BAR_WIDTH - 1) + "·"
    )


def _grid(grid: Grid, width: int) -> Iterator[str]:
    columns = [column for column in grid.columns if any(_texts(column))]
    if not columns:
        return
    spare = max(0, width + 2 - sum(map(width_of, columns)))
    below = _texts(columns.pop()) if _is_squeezed(columns, spare) else []
    rows = list(zip(*_laid_out(columns, spare), strict=True))
    has_head = any(column.header for column in columns)
    for number, cells in enumerate(rows):
        if number or has_head:
            yield from ("  ".join(parts) for parts in zip(*_levelled(cells), strict=True))
        if below and below[number]:
            yield from (_INDENT + line for line in _wrapped(below[number], width - len(_INDENT)))


def _is_squeezed(columns: Sequence[Column], spare: int) -> bool:
    """Whether a last column of prose has so little room that it reads better below its row."""
    *others, last = columns
    room = _NARROWEST_PROSE + spare
    is_long = max(map(wcswidth, _texts(last))) > 2 * room
    return bool(others) and last.kind == "prose" and room < _ROOMY_PROSE and is_long


def _laid_out(columns: Sequence[Column], spare: int) -> Iterator[list[list[str]]]:
    """Each column's cells, as lines of one width. Prose takes the `spare` characters."""
    for column in columns:
        if column.kind == "prose":
            cells = [_wrapped(text, _NARROWEST_PROSE + spare) for text in _texts(column)]
        else:
            cells = [[text] for text in _texts(column)]
        widest = max(wcswidth(line) for cell in cells for line in cell)
        spare = max(0, spare - max(0, widest + 2 - width_of(column)))
        justify = rjust if column.kind == "number" else ljust
        yield [[justify(line, widest) for line in cell] for cell in cells]


def _levelled(cells: Sequence[list[str]]) -> list[list[str]]:
    """A row's cells, padded with blank lines to the height of the tallest."""
    height = max(map(len, cells))
    return [cell + [" " * wcswidth(cell[0])] * (height - len(cell)) for cell in cells]
