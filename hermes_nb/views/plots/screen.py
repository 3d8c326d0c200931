"""A figure as a notebook shows it: legible on any theme, which a kernel cannot know.

Only the picture on screen changes. `savefig` still gives the colours of matplotlib's style.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from matplotlib.text import Text

_INK = "#7A7A7A"  # a contrast of over 4 to 1 on both of JupyterLab's themes
SCREEN_DPI, _DRAWN_DPI = 96, 144


class ScreenFigure(Figure):
    def png(self) -> bytes:
        """With no background, unless the user chose a style that has one of its own."""
        picture = io.BytesIO()
        with ExitStack() as stack:
            if is_plain := same_color(self.get_facecolor(), "white"):
                stack.enter_context(_in_neutral_ink(self))
            self.savefig(picture, format="png", dpi=_DRAWN_DPI, transparent=is_plain)
        return picture.getvalue()

    def _ipython_display_(self) -> None:
        from IPython.display import display

        show: Callable[..., Any] = display
        size = {"width": round(self.get_figwidth() * SCREEN_DPI)}
        forms = {"image/png": self.png(), "text/plain": str(self)}
        show(forms, metadata={"image/png": size}, raw=True)


class ScreenAxes(Axes):
    """As a cell's value it is its picture, once, and not the text `<Axes: ...>`."""

    def _ipython_display_(self) -> None:
        from matplotlib import pyplot

        figure = self.figure
        is_open = pyplot.fignum_exists(getattr(figure.canvas.manager, "num", -1))
        backend_shows_it = is_open and matplotlib.get_backend().lower() != "agg"
        if isinstance(figure, ScreenFigure) and not backend_shows_it:
            figure._ipython_display_()


@contextmanager
def _in_neutral_ink(figure: Figure) -> Iterator[None]:
    figure.draw_without_rendering()  # so that every tick exists
    colours: list[tuple[Any, Any]] = [(t.set_color, t.get_color()) for t in figure.findobj(Text)]
    for ax in figure.axes:
        colours += [(spine.set_edgecolor, spine.get_edgecolor()) for spine in ax.spines.values()]
        for axis in (ax.xaxis, ax.yaxis):
            marks = (tick.tick1line for tick in (*axis.majorTicks, *axis.minorTicks))
            colours += [(mark.set_markeredgecolor, mark.get_markeredgecolor()) for mark in marks]
    black = [(paint, colour) for paint, colour in colours if same_color(colour, "black")]
    try:
        for paint, _ in black:
            paint(_INK)
        yield
    finally:
        for paint, colour in black:
            paint(colour)
