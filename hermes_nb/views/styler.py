"""A pandas Styler, for those who want to carry on styling by themselves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from hermes_nb.compare.report import Comparison
from hermes_nb.quoting import printable
from hermes_nb.views.escaping import for_html
from hermes_nb.views.formatting import roots_of, without_roots
from hermes_nb.views.html import tint
from hermes_nb.views.page import UNKNOWN
from hermes_nb.views.shown_frame import with_nones
from hermes_nb.views.verdicts import (
    STANDING_TONES,
    captions,
    row_digits,
    rows_by_condition,
    standings,
)

if TYPE_CHECKING:
    from pandas.io.formats.style import Styler

_SCORES = ["value", "sd", "gap", "gap_low", "gap_high"]
_OPTIONAL = ["condition", "sd", "gap_low", "gap_high", "step", "corpus", "source_path"]


def styled(frame: pd.DataFrame, comparison: Comparison | None) -> Styler:
    """A Styler escapes nothing unasked, so cells, headers and caption are each escaped here."""
    style = _without_controls(with_nones(frame)).style.format(na_rep=UNKNOWN, escape="html")
    style.format_index(escape="html", axis=0).format_index(escape="html", axis=1)
    if comparison is not None:
        _format_ranking(style, comparison)
    return style


def _without_controls(frame: pd.DataFrame) -> pd.DataFrame:
    def text(value: Any) -> Any:
        return printable(value, keep="\t\n") if isinstance(value, str) else value

    frame = frame.rename(index=text, columns=text)
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            frame.isetitem(place, frame.iloc[:, place].map(text).array)
    return frame


def _format_ranking(style: Any, comparison: Comparison) -> None:
    roots = roots_of(comparison.runs)
    style.format(lambda path: for_html(without_roots(path, roots)), ["source_path"], UNKNOWN)
    style.format("{:.12g}", ["step"], UNKNOWN)
    by_condition = rows_by_condition(comparison)
    for verdict in comparison.verdicts:
        rows = by_condition[verdict.condition]
        places = [n for n, row in enumerate(comparison.rows) if row.condition == verdict.condition]
        style.format(row_digits(rows), pd.IndexSlice[places, _SCORES], UNKNOWN)
        words = standings(rows, verdict)
        for place, row in zip(places, rows, strict=True):
            if word := words[row.arm]:
                style.set_properties(pd.IndexSlice[[place], :], **_row_css(word))
    unused = [name for name in _OPTIONAL if style.data[name].isna().all()]
    style.hide([*unused, "runs"], axis="columns")
    caption = "<br>".join(map(for_html, captions(comparison, comparison.verdicts)))
    style.hide(axis="index").set_caption(caption)
    style.set_table_styles([{"selector": "caption", "props": "text-align: left"}])


def _row_css(standing: str) -> dict[str, str]:
    css = {"background-color": tint(STANDING_TONES[standing])}
    return css | {"font-weight": "bold"} if standing == "winner" else css
