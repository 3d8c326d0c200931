"""A pandas Styler, for those who want to carry on styling by themselves."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, cast

import pandas as pd

from hermes_nb.compare.report import Comparison
from hermes_nb.errors import listing
from hermes_nb.views.arms import row_digits
from hermes_nb.views.html import tint
from hermes_nb.views.page import UNKNOWN
from hermes_nb.views.verdicts import STANDING_TONES, captions, rows_by_condition, standing
from hermes_nb.views.wording import roots_of, without_roots

if TYPE_CHECKING:
    from pandas.io.formats.style import Styler


def styled(frame: pd.DataFrame, comparison: Comparison | None) -> Styler:
    """A Styler escapes nothing unasked, so cells, headers and caption are each escaped here."""
    style = frame.copy().style.format(na_rep=UNKNOWN, escape="html")
    style.format_index(escape="html", axis=0).format_index(escape="html", axis=1)
    if comparison is None:
        return style
    roots = roots_of(comparison.runs)
    style.format(lambda path: escape(without_roots(str(path), roots)), ["source_path"], UNKNOWN)
    style.format(lambda names: escape(listing(cast("tuple[str, ...]", names), 3)), ["runs"])
    style.format("{:.12g}", ["step"], UNKNOWN)
    verdicts = {verdict.condition: verdict for verdict in comparison.verdicts}
    numbers = ["value", "sd", "gap", "gap_low", "gap_high"]
    for condition, rows in rows_by_condition(comparison).items():
        places = [n for n, row in enumerate(comparison.rows) if row.condition == condition]
        style.format(row_digits(rows), pd.IndexSlice[places, numbers], UNKNOWN)  # type: ignore[arg-type]

    def row_style(cells: pd.Series[str]) -> list[str]:
        row = comparison.rows[frame.index.get_loc(cells.name)]  # type: ignore[index]
        word = standing(row.arm, verdicts[row.condition])
        css = f"background-color: {tint(STANDING_TONES[word])};" if word else ""
        return [css + "font-weight: bold;" * (word == "winner")] * len(cells)

    caption = "<br>".join(map(escape, captions(comparison, comparison.verdicts)))
    style.apply(row_style, axis=1).hide(axis="index").set_caption(caption)
    return style.set_table_styles([{"selector": "caption", "props": "text-align: left"}])
