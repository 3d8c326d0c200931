"""Comparisons as one HTML file that holds all that it shows, and prints as it is on screen."""

from __future__ import annotations

import base64
import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module

from hermes_nb.compare.report import Caveat, Comparison, Verdict
from hermes_nb.compare.wording import counted
from hermes_nb.errors import LedgerError, listing
from hermes_nb.views.arm_context import SEE_DIFF
from hermes_nb.views.escaping import for_html
from hermes_nb.views.formatting import roots_of, without_roots
from hermes_nb.views.frames import comparison_frame
from hermes_nb.views.html import to_html
from hermes_nb.views.page import Banner, Block, Fold, Quiet, Room, Title
from hermes_nb.views.shown_frame import blocks_of
from hermes_nb.views.verdicts import condition_name, rows_by_condition

PAPER = Room(width=120, rows=sys.maxsize // 4, is_final=True)
_MOST_PLOTS, _MOST_FILES_PRINTED, _PLOT_DPI = 3, 24, 130
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 13px/1.45 system-ui, sans-serif; color: #1a1a1a; background: white;
  max-width: 1080px; margin: 32px auto; padding: 0 24px; print-color-adjust: exact;
  -webkit-print-color-adjust: exact }
h1 { font-size: 24px; margin: 0; overflow-wrap: anywhere }
section { margin-top: 28px; padding-top: 14px; border-top: 1px solid #ccc }
td, th { padding: 3px 7px }
img { display: block; width: 620px; max-width: 100%; margin: 10px 0 }
summary { cursor: pointer }
.files { font-size: 12px; color: #555; overflow-wrap: anywhere; margin: 4px 0 }
@page { margin: 14mm }
@media print {
  body { margin: 0; padding: 0; max-width: none; zoom: 0.68 }
  tr, img, div[style*="border-left"] { break-inside: avoid }
  div:has(> span[style*="font-weight:600"]) { break-after: avoid }
  div { overflow: visible !important }
  table { flex-shrink: 1 !important }
  td, th { white-space: normal !important }
}"""


def document(title: str, sections: Iterable[str]) -> str:
    first, *rest = sections
    return "\n".join([
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{for_html(title)}</title>\n<style>{_STYLE}\n</style>\n</head>\n<body>",
        f'<h1>{for_html(title)}</h1>\n{first}',
        *(f"<section>\n{section}\n</section>" for section in rest),
        "</body>\n</html>\n",
    ])  # fmt: skip


def section(blocks: Iterable[Block]) -> str:
    return to_html(_opened(blocks))


def _opened(blocks: Iterable[Block]) -> Iterator[Block]:
    """Paper has no clicks, so only the tables of many conditions stay folded. It has no flags."""
    for block in blocks:
        if isinstance(block, Fold) and _has_sections(block):
            yield Fold(f"{block.summary} (click to open)", list(_opened(block.blocks)))
        elif isinstance(block, Fold):
            yield from _opened(block.blocks)
        elif not isinstance(block, Quiet):
            yield block
        elif ", add --" not in block.text:
            yield replace(block, text=block.text.removesuffix(SEE_DIFF))


def _has_sections(block: Block) -> bool:
    inside = block.blocks if isinstance(block, Fold) else ()
    return any(isinstance(each, Title) and each.is_section for each in inside)


def comparison_section(comparison: Comparison) -> str:
    blocks = blocks_of(comparison_frame(comparison), PAPER)
    if folded := [place for place, block in enumerate(blocks) if _has_sections(block)]:
        blocks[folded[0] : folded[0]] = _folded_warnings(comparison)
    return "\n".join([section(blocks), *_plots(comparison), _sources(comparison)])


def _folded_warnings(comparison: Comparison) -> Iterator[Block]:
    """One of each kind that the conditions' own sections hold, so that it reaches the paper."""
    verdicts = comparison.verdicts
    shared = set(verdicts[0].caveats).intersection(*(each.caveats for each in verdicts))
    kinds: dict[str, dict[str, Caveat]] = {}
    for verdict in verdicts:
        for caveat in verdict.shown:
            if caveat not in shared and not caveat.changes_numbers:  # those have their banners
                kinds.setdefault(caveat.code, {}).setdefault(condition_name(verdict), caveat)
    for holders in kinds.values():
        (name, caveat), *others = holders.items()
        also = f" Likewise on {listing((other for other, _ in others), 4)}." if others else ""
        text = without_roots(f"On {name}. {caveat.message}{also}", roots_of(comparison.runs))
        yield Banner(caveat.severity, "bad" if caveat.severity == "blocker" else "warn", text)


def _plots(comparison: Comparison) -> Iterator[str]:
    rows = rows_by_condition(comparison)
    contested = [
        verdict
        for verdict in comparison.verdicts
        if sum(row.rank is not None for row in rows[verdict.condition]) > 1
    ]
    try:
        yield from (_plot(comparison, verdict) for verdict in contested[:_MOST_PLOTS])
    except LedgerError as error:  # such as that matplotlib is not installed
        yield section([Quiet(f"No plot. {error}")])
    if rest := contested[_MOST_PLOTS:]:
        yield section([Quiet(f"Not plotted: {listing(map(condition_name, rest))}.")])


def _plot(comparison: Comparison, verdict: Verdict) -> str:
    from hermes_nb.views.plots import ScreenFigure, plot_arms

    rows = tuple(row for row in comparison.rows if row.condition == verdict.condition)
    picture = io.BytesIO()
    with import_module("matplotlib.style").context(
        "default"
    ):  # the page is white, whatever the notebook's style
        figure = ScreenFigure()
        plot_arms(replace(comparison, verdicts=(verdict,), rows=rows), None, figure, is_alone=False)
        figure.savefig(picture, format="png", dpi=_PLOT_DPI)
    encoded = base64.b64encode(picture.getvalue()).decode()
    told = for_html(f"{comparison.metric} of each arm")
    return f'<img alt="{told}" src="data:image/png;base64,{encoded}">'


def _sources(comparison: Comparison) -> str:
    """Every file behind a number. A long list is behind a click, and is not printed."""
    roots = roots_of(comparison.runs)
    paths = (path for row in comparison.rows for path in row.source_paths)
    files: Sequence[str] = sorted({without_roots(path, roots) for path in paths})
    names = for_html(", ".join(files))
    if len(files) <= _MOST_FILES_PRINTED:
        return f'<div class="files">Read from {names}</div>'
    summary = f"<summary>Read from {counted(len(files), 'file')}</summary>"
    return f'<details class="files">{summary}{names}</details>'
