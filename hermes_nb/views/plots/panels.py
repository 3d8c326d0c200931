"""A figure's panels, one for each condition, with their titles and captions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from wcwidth import wrap

from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.views.formatting import shortened
from hermes_nb.views.plots.fonts import add_fallbacks
from hermes_nb.views.plots.screen import ScreenAxes, ScreenFigure
from hermes_nb.views.plots.style import as_text

# Where to draw: the user's Axes, a Figure that pyplot does not know of, or a new one that it does.
Target: TypeAlias = Axes | Figure | None

_MOST_PANELS, _MOST_STACKED = 12, 3
_PANEL_INCHES = 7.2
_CAPTION = "caption"
_CAPTION_POINTS, _LINE_SPACING = 8.5, 1.35
_CHARACTERS_PER_INCH = 72 / (_CAPTION_POINTS * 0.56)


class Sheet:
    """An Axes for each condition, because unlike tasks do not share a scale."""

    def __init__(
        self, conditions: Sequence[str | None], wanted: str | None, target: Target
    ) -> None:
        conditions = _chosen(conditions, wanted, 1 if isinstance(target, Axes) else _MOST_PANELS)
        self._across = 1 if len(conditions) <= _MOST_STACKED else 2
        self._down = math.ceil(len(conditions) / self._across)
        self._own_figure: Figure | None = None
        if isinstance(target, Axes):
            self.panels = {conditions[0]: target}
            return
        from matplotlib import pyplot

        self._own_figure = figure = target or pyplot.figure(FigureClass=ScreenFigure)
        figure.set_figwidth(_PANEL_INCHES * self._across)
        figure.set_layout_engine("constrained", h_pad=0.1, w_pad=0.1)
        self.panels = {
            condition: figure.add_subplot(self._down, self._across, place, axes_class=ScreenAxes)
            for place, condition in enumerate(conditions, 1)
        }

    def finish(self, title: str, captions: Mapping[str | None, list[str]], inches: float) -> Axes:
        """Add titles and captions, leave each drawing `inches` of height, and return the first."""
        panels = list(self.panels.values())
        # What every panel would say is said once, under the last.
        common = set.intersection(*map(set, captions.values()))
        heights = []
        for condition, ax in self.panels.items():
            name = title if condition is None else f"{title} on {condition}"
            ax.set_title(as_text(shortened(name, 60)), loc="left", fontsize=11, fontweight="bold")
            ax.spines[["top", "right"]].set_visible(False)
            ax.set_axisbelow(True)
            own = [line for line in captions[condition] if ax is panels[-1] or line not in common]
            heights.append(_add_caption(ax, own))
            add_fallbacks(ax)
        if self._own_figure:
            rows = (heights[n : n + self._across] for n in range(0, len(heights), self._across))
            self._own_figure.set_figheight(round(sum(inches + max(row) for row in rows), 1))
        return panels[0]


def _chosen(conditions: Sequence[str | None], wanted: str | None, most: int) -> list[str | None]:
    names = [name for name in conditions if name is not None]
    if wanted is not None:
        if str(wanted) not in names:
            raise unknown_name("condition", str(wanted), names)
        return [str(wanted)]
    if len(conditions) > most:
        holder = "figure" if most > 1 else "Axes"
        raise LedgerError(
            f"{len(conditions)} conditions are too many for one {holder}. "
            f"Choose one with condition= or --condition, from {listing(names)}."
        )
    return list(conditions)


def _add_caption(ax: Axes, paragraphs: Sequence[str]) -> float:
    """Write below the panel, from the left of its labels. Returns the height taken, in inches."""
    width = max(30, int(_panel_inches(ax) * _CHARACTERS_PER_INCH))
    lines = [line for text in paragraphs for line in wrap(as_text(text), width)]
    ax.annotate(
        "\n".join(lines),
        xy=(0, 0),
        xycoords=(lambda renderer: ax.yaxis.get_tightbbox(renderer) or ax.bbox, ax.xaxis.label),
        xytext=(0, -8),
        textcoords="offset points",
        annotation_clip=False,
        va="top",
        fontsize=_CAPTION_POINTS,
        linespacing=_LINE_SPACING,
        gid=_CAPTION,
    )
    return _inches(len(lines))


def _inches(lines: int) -> float:
    return lines * _CAPTION_POINTS * _LINE_SPACING / 72


def remove_captions(holder: Axes | Figure | SubFigure) -> None:
    """A whole figure gives up their room too."""
    freed: dict[int, float] = {}
    for ax in [holder] if isinstance(holder, Axes) else holder.axes:
        row = place.rowspan.start if (place := ax.get_subplotspec()) else 0
        for text in [text for text in ax.texts if text.get_gid() == _CAPTION]:
            freed[row] = max(freed.get(row, 0), _inches(len(text.get_text().splitlines())))
            text.remove()
    if isinstance(holder, Figure):
        holder.set_figheight(holder.get_figheight() - sum(freed.values()))


def _panel_inches(ax: Axes) -> float:
    """The width of the figure that is this panel's, with its labels and legend."""
    place = ax.get_subplotspec()
    share = len(place.colspan) / place.get_geometry()[1] if place else ax.get_position().width
    return share * ax.figure.bbox.width / ax.figure.dpi - 0.3
