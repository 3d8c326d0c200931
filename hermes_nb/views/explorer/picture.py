"""The explorer's plot, as a PNG that pyplot never hears of."""

from __future__ import annotations

from collections.abc import Callable

import ipywidgets as widgets
import pandas as pd

from hermes_nb.compare.report import Comparison
from hermes_nb.errors import LedgerError
from hermes_nb.views.explorer.controls import Pane, reveal
from hermes_nb.views.page import Banner
from hermes_nb.views.verdicts import swept_settings

_SWEEP = "against "


def plot_kinds(comparison: Comparison) -> list[str]:
    if comparison.overall:
        kinds = ["ranks", "profile", *["curves"] * (comparison.request.overall != "rank")]
    else:
        kinds = ["curves", *(_SWEEP + key for key in swept_settings(comparison))]
    return ["arms", *kinds, *["cost"] * bool(comparison.cost_name), "none"]


class Picture(widgets.VBox):  # type: ignore[misc]
    """A plot, or the reason that there is none."""

    def __init__(self) -> None:
        self.image = widgets.Image(format="png", layout={"max_width": "100%", "margin": "4px 0"})
        self._reason = Pane()
        super().__init__([self._reason, self.image])

    def clear(self) -> None:
        self._reason.show([])
        reveal(self.image, False)

    def draw(
        self,
        kind: str,
        comparison: Comparison,
        condition: str | None,
        curves: Callable[[], pd.DataFrame],
    ) -> None:
        try:
            from hermes_nb.views import plots

            figure = plots.ScreenFigure()
            if kind == "arms":
                plots.plot_arms(comparison, None, figure)
            elif kind == "ranks":
                plots.plot_ranks(comparison, figure)
            elif kind == "profile":
                plots.plot_profiles(comparison, figure)
            elif kind == "cost":
                plots.plot_cost(comparison, None, figure)
            elif kind == "curves":
                plots.plot_curves(curves(), condition, figure, comparison)
            else:
                plots.plot_sweep(comparison, kind.removeprefix(_SWEEP), None, figure)
        except LedgerError as error:
            self._reason.show([Banner("No plot", "quiet", str(error))])
            reveal(self.image, False)
            return
        self.image.layout.width = f"{figure.get_figwidth() * plots.SCREEN_DPI:.0f}px"
        self.image.value = figure.png()
        self._reason.show([])
        reveal(self.image, True)
