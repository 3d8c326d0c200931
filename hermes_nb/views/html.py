"""Blocks as HTML that needs no stylesheet and no script, so that untrusted notebooks show it.

No text is given a colour. Tints are translucent, so the same markup suits any theme.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby

from wcwidth import wcswidth

from hermes_nb.quoting import printable
from hermes_nb.views.escaping import for_html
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
    Tone,
    Verbatim,
)

_RGB: dict[Tone, str] = {
    "good": "27,158,119",
    "info": "56,132,220",
    "warn": "230,159,0",
    "bad": "222,72,60",
    "quiet": "128,128,128",
}
_TRACK_PX, _CHARACTER_PX = 88, 7
_USUAL_MOST_LINES = 3
_NARROWEST_WRAPPED, _WIDEST_FLOOR = 24, 64  # in characters
_QUIET = "opacity:0.68"
_LAYOUT = "\t\n"
# Spaces are kept, since a quoted name in a line to paste may hold two in a row.
_PROSE = "white-space:pre-wrap;overflow-wrap:anywhere"
_PAGE = "font-size:13px;line-height:1.45;text-align:left;padding:2px 0;max-width:1080px"


def tint(tone: Tone, alpha: float = 0.13) -> str:
    return f"rgba({_RGB[tone]},{alpha})"


def to_html(blocks: Iterable[Block]) -> str:
    # The classes keep MathJax from typesetting whatever lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{_PAGE}">\n{_blocks(blocks)}\n</div>'


def _blocks(blocks: Iterable[Block]) -> str:
    parts = []
    for are_banners, group in groupby(blocks, lambda block: isinstance(block, Banner)):
        markup = "\n".join(map(_block, group))
        parts.append(_tag("div", "margin:6px 0", markup) if are_banners else markup)
    return "\n".join(parts)


def _tag(name: str, style: str, markup: str, hint: str = "") -> str:
    title = f' title="{for_html(hint, _LAYOUT)}"' if hint else ""
    styled = f' style="{style}"' if style else ""
    return f"<{name}{styled}{title}>{markup}</{name}>"


def _block(block: Block) -> str:
    match block:
        case Title():
            return _title(block)
        case Banner():
            return _banner(block)
        case Grid():
            return _grid(block)
        case Quiet(text):
            style = f"{_QUIET};font-size:12px;margin:1px 0;{_PROSE}"
            return _tag("div", style, for_html(text))
        case Verbatim(text):
            style = (
                f"margin:6px 0;padding:6px 10px;background-color:{tint('quiet', 0.09)};"
                "font-size:12px;line-height:1.4;white-space:pre-wrap;border-radius:3px"
            )
            return _tag("pre", style, for_html(text.replace("\r\n", "\n"), _LAYOUT))
        case Fold(_, []):
            return ""
        case Fold(summary, blocks):
            label = _tag("summary", "cursor:pointer;font-size:12px;opacity:0.85", for_html(summary))
            inside = _tag("div", "margin:0 0 8px 14px", _blocks(blocks))
            return _tag("details", "margin:3px 0", label + inside)


def _title(title: Title) -> str:
    above, size = (18, 13.5) if title.is_section else (4, 15)
    name = _tag(
        "span", f"font-size:{size}px;font-weight:600;margin-right:6px", for_html(title.name)
    )
    detail = _tag("span", _QUIET, for_html(title.detail))
    return _tag("div", f"margin:{above}px 0 4px;overflow-wrap:anywhere", f"{name} {detail}")


def _banner(banner: Banner) -> str:
    padding, size = (7, 14) if banner.is_headline else (4, 13)
    word = _tag(
        "div",
        "min-width:128px;font-size:11px;font-weight:700;letter-spacing:0.4px;white-space:nowrap;"
        "padding-right:8px",
        for_html(banner.word.upper()),
    )
    lines = "".join(_line_to_paste(label, line) for label, line in banner.lines)
    text = _tag("div", f"font-size:{size}px;{_PROSE}", for_html(banner.text) + lines)
    style = (
        f"display:flex;align-items:baseline;margin:3px 0;padding:{padding}px 10px;"
        f"border-left:4px solid {tint(banner.tone, 1)};border-radius:3px;"
        f"background-color:{tint(banner.tone, 0.16 if banner.is_headline else 0.1)}"
    )
    return _tag("div", style, f"{word} {text}")


def _line_to_paste(label: str, line: str) -> str:
    """One click selects the line, and nothing beside it."""
    style = (
        f"padding:2px 6px;background-color:{tint('quiet', 0.14)};border-radius:3px;font-size:12px;"
        f"font-family:monospace;user-select:all;-webkit-user-select:all;{_PROSE}"
    )
    caption = _tag("div", f"flex:none;min-width:68px;font-size:12px;{_QUIET}", for_html(label))
    inside = caption + _tag("div", style, for_html(line))
    return _tag("div", "display:flex;align-items:baseline;margin:4px 0", inside)


def _grid(grid: Grid) -> str:
    """A cell carries only the style in which it departs from a host's table for pandas."""
    columns = grid.columns
    floors = _floors(columns)
    rule = f"border-bottom:1px solid {tint('quiet', 0.55)}"
    head = "".join(map(_heading, columns))
    lines = []
    for place, cells in enumerate(zip(*(column.cells for column in columns), strict=True)):
        tone = grid.tints[place] if grid.tints else None
        markup = "".join(
            _cell(cell, column, floor, any(floors))
            for cell, column, floor in zip(cells, columns, floors, strict=True)
        )
        lines.append(_tag("tr", f"background:{tint(tone, 0.11)}" if tone else "", markup))
    has_head = any(column.header for column in columns)
    # A flex item that cannot shrink is as wide as its text, so no cell needs to forbid wrapping.
    style = "border-collapse:collapse;table-layout:auto;margin:0;font-size:12.5px;text-align:right"
    style += "" if any(floors) else ";flex-shrink:0"
    table = (
        f'<table cellpadding="6" style="{style}">'
        + (f"<thead>{_tag('tr', rule, head)}</thead>" if has_head else "")
        + f"<tbody>{''.join(lines)}</tbody></table>"
    )
    return _tag("div", "display:flex;overflow-x:auto;margin:6px 0 8px", table)


def _floors(columns: Sequence[Column]) -> list[int]:
    """The least width in pixels of each column that may wrap, and 0 for the others.

    Beside prose, long names give way too. No column gets so narrow that its rows grow tall.
    Quiet prose is an aside, which is not worth a second line in every row.
    """
    prose = (cell for column in columns if column.kind == "prose" for cell in column.cells)
    if all(cell.tone == "quiet" for cell in prose):
        return [0] * len(columns)
    floors = []
    for column in columns:
        longest = max((wcswidth(printable(cell.text)) for cell in column.cells), default=0)
        width = min(max(longest // _USUAL_MOST_LINES, _NARROWEST_WRAPPED), _WIDEST_FLOOR)
        floors.append(width * _CHARACTER_PX if longest > width else 0)
    return floors


def _heading(column: Column) -> str:
    side = "right" if column.kind == "number" else "left"
    markup = for_html(column.header)
    for prefix in ("config.", "metrics."):
        if column.header.startswith(prefix):
            quiet = _tag("span", f"{_QUIET};font-weight:400", prefix)
            markup = quiet + for_html(column.header.removeprefix(prefix))
    return _tag("th", f"text-align:{side};white-space:pre", markup)


def _cell(cell: Cell, column: Column, floor: int, can_shrink: bool) -> str:
    styles = []
    if cell.text:
        if column.kind != "number":
            styles.append("text-align:left")
        if floor:
            styles.append(f"{_PROSE};min-width:{floor}px")
        elif can_shrink or " ".join(cell.text.split()) != cell.text:
            styles.append("white-space:pre")
        if can_shrink:
            styles.append("vertical-align:top")
        if cell.tone == "quiet":
            styles.append(_QUIET)
    return _tag("td", ";".join(styles), _content(cell), cell.hint)


def _content(cell: Cell) -> str:
    if cell.bar:
        return _bar(cell.bar, cell.tone or "quiet")
    text = for_html(cell.text, _LAYOUT)
    if not text:
        return ""
    if cell.strong:
        text = f"<b>{text}</b>"
    if cell.tone and cell.tone != "quiet":
        pill = f"background-color:{tint(cell.tone, 0.24)};border-radius:8px;padding:1px 7px"
        return _tag("span", f"{pill};font-size:11.5px", text)
    return text


def _bar(bar: Bar, tone: Tone) -> str:
    """The gap as a bar from the zero line, and its interval as a whisker below it."""
    markup = _stretch((bar.zero, bar.end), f"height:8px;background:{tint(tone, 0.5)}")
    if bar.interval:
        markup += _stretch(bar.interval, f"margin-top:2px;height:2px;background:{tint(tone, 1)}")
    # The zero line floats, so that it takes no room from the two.
    height = 13 if bar.interval else 8
    line = _stretch((bar.zero, bar.zero), f"float:left;height:{height}px;background:gray")
    return line + markup


def _stretch(ends: tuple[float, float], style: str) -> str:
    left, right = sorted(round(end * _TRACK_PX) for end in ends)
    margin = f"margin-left:{left}px;" if left else ""
    return _tag("div", f"{margin}width:{max(right - left, 1)}px;{style}", "")
