"""What every plot draws alike: colours, labels, scales and the legend."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from hermes_nb.compare.report import Comparison, Row
from hermes_nb.model import Direction
from hermes_nb.quoting import printable
from hermes_nb.views.formatting import short_labels
from hermes_nb.views.plots.fonts import drawable

# Six of Okabe and Ito's colours, which stay apart for colour-blind readers, and a violet in place
# of their black. Each also has its own dashes and marker.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8A6BBE")
DASHES = ("-", "--", "-.", ":", (0, (6, 1.5)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 2)))
MARKERS = "osD^vPX"
GREY = "#8A8A8A"
_WIDE_RATIO = 20


def as_text(label: str) -> str:
    """A user's name, kept from being read as mathematics."""
    return drawable(printable(label)).replace("$", r"\$")


def labels(names: Sequence[str]) -> list[str]:
    return list(map(as_text, short_labels(names, 32)))


def score_axis(
    ax: Axes, side: str, metric: str, direction: Direction | None, values: Iterable[float]
) -> None:
    """Label and scale the `x` or `y` axis for a metric."""
    label = f"{metric} ({direction} is better)" if direction else metric
    ax.set(**{f"{side}label": as_text(label)})
    ax.grid(axis="x" if side == "x" else "y", alpha=0.3)
    # A log scale spreads out the low values, which are the good ones only if lower is better.
    if direction != "higher":
        log_if_wide(ax, side, values)


def log_if_wide(ax: Axes, side: str, values: Iterable[float]) -> None:
    """A log scale for values that span orders of magnitude, with ticks as plain numbers."""
    finite = [value for value in values if math.isfinite(value)]
    if not finite or not 0 < min(finite) * _WIDE_RATIO <= max(finite):
        return
    ax.set(**{f"{side}scale": "log"})
    axis = ax.xaxis if side == "x" else ax.yaxis
    if max(finite) < 1000 * min(finite):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def add_legend(ax: Axes, handles: Sequence[Artist], names: Sequence[str]) -> None:
    # Named afterwards, since a legend skips a name that starts with an underscore.
    blanks = ["-"] * len(handles)
    legend = ax.legend(
        handles, blanks, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9
    )
    for text, name in zip(legend.get_texts(), labels(names), strict=True):
        text.set_text(name)


def key_to_scores(rows: Sequence[Row], comparison: Comparison) -> list[str]:
    """The sentences that say what the points, dots and lines of these arms are."""
    key = [f"{comparison.basis[:1].upper()}{comparison.basis[1:]}."]
    if any(len(row.values) > 1 for row in rows):
        key.append(f"Small dots: {'each seed overall' if comparison.overall else 'single runs'}.")
    if any(row.interval for row in rows):
        over = f" over {comparison.overall.interval_over}" if comparison.overall else ""
        key.append(f"Bars: 95% interval{over}.")
    return key
