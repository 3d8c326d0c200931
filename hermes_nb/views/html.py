"""Blocks as HTML that needs no stylesheet and no script, so that untrusted notebooks show it.

No text is given a colour. Tints are translucent, so the same markup suits any theme.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby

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
_TRACK_PX, _TRACK_HEIGHT_PX = 88, 15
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
    return f'<{name} style="{style}"{title}>{markup}</{name}>'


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
    text = _tag("div", f"font-size:{size}px;{_PROSE}", for_html(banner.text))
    style = (
        f"display:flex;align-items:baseline;margin:3px 0;padding:{padding}px 10px;"
        f"border-left:4px solid {tint(banner.tone, 1)};border-radius:3px;"
        f"background-color:{tint(banner.tone, 0.16 if banner.is_headline else 0.1)}"
    )
    return _tag("div", style, f"{word} {text}")


def _grid(grid: Grid) -> str:
    columns = grid.columns
    clear = "background:transparent"
    rule = f"border-bottom:1px solid {tint('quiet', 0.55)};font-weight:600"
    head = "".join(
        _tag("th", f"{_cell_style(column)};{rule}", _header(column.header)) for column in columns
    )
    # An empty last cell takes the slack, so that the rows end where the banners above them do.
    slack = _tag("td", "width:100%;padding:0", "") if grid.fills_width else ""
    head += slack and _tag("th", f"padding:0;{rule}", "")
    lines = []
    for place, cells in enumerate(zip(*(column.cells for column in columns), strict=True)):
        tone = grid.tints[place] if grid.tints else None
        style = f"background:{tint(tone, 0.09)}" if tone else clear
        style += f";border-bottom:1px solid {tint('quiet', 0.16)}"
        lines.append(_tag("tr", style, _cells(columns, cells) + slack))
    has_head = any(column.header for column in columns)
    table = _tag(
        "table",
        "border-collapse:collapse;table-layout:auto;margin:0;font-size:12.5px",
        (f"<thead>{_tag('tr', clear, head)}</thead>" if has_head else "")
        + "<tbody>\n"
        + "\n".join(lines)
        + "\n</tbody>",
    )
    return _tag("div", "overflow-x:auto;margin:6px 0 8px", table)


def _header(header: str) -> str:
    for prefix in ("config.", "metrics."):
        if header.startswith(prefix):
            quiet = _tag("span", f"{_QUIET};font-weight:400", prefix)
            return quiet + for_html(header.removeprefix(prefix))
    return for_html(header)


def _cell_style(column: Column) -> str:
    side = "right" if column.kind == "number" else "left"
    wrap = "overflow-wrap:anywhere;max-width:620px" if column.kind == "prose" else "white-space:pre"
    return f"padding:3px 8px;text-align:{side};vertical-align:top;{wrap}"


def _cells(columns: Sequence[Column], cells: Sequence[Cell]) -> str:
    return "".join(
        _tag("td", _cell_style(column), _content(cell), cell.hint)
        for column, cell in zip(columns, cells, strict=True)
    )


def _content(cell: Cell) -> str:
    if cell.bar:
        return _bar(cell.bar, cell.tone or "quiet")
    text = for_html(cell.text, _LAYOUT)
    if not text:
        return ""
    if cell.strong:
        text = f"<b>{text}</b>"
    if cell.tone == "quiet":
        return _tag("span", _QUIET, text)
    if cell.tone:
        pill = f"background-color:{tint(cell.tone, 0.24)};border-radius:8px;padding:1px 7px"
        return _tag("span", f"{pill};font-size:11.5px", text)
    return text


def _bar(bar: Bar, tone: Tone) -> str:
    """The gap as a bar from the zero line, with its interval as a whisker through its end."""
    layers = [
        ((bar.zero, bar.end), 9, tint(tone, 0.45)),
        ((bar.zero, bar.zero), 15, tint("quiet", 1)),
    ]
    if bar.interval:
        layers.append((bar.interval, 1, tint(tone, 1)))
        layers += [((end, end), 5, tint(tone, 1)) for end in bar.interval]
    markup = "".join(_layer(*layer) for layer in layers)
    return _tag("div", f"width:{_TRACK_PX + 1}px;height:{_TRACK_HEIGHT_PX}px", markup)


def _layer(ends: tuple[float, float], height: int, colour: str) -> str:
    """A box on the track's middle line. It takes no height itself, so that layers overlap."""
    left, right = sorted(round(end * _TRACK_PX) for end in ends)
    size = f"width:{max(right - left, 1)}px;height:{height}px"
    box = _tag("div", f"margin-left:{left}px;{size};background-color:{colour}", "")
    above = _tag("div", f"padding-top:{(_TRACK_HEIGHT_PX - height) // 2}px", box)
    return _tag("div", "height:0", above)
