"""What every plot shares: its panels, colours, labels and caption. matplotlib loads with it."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.model import Direction
from hermes_nb.views.plain import printable
from hermes_nb.views.wording import short_labels

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter, NullFormatter
except ImportError:
    raise LedgerError('Plots need matplotlib: pip install "hermes-nb[plot]"') from None

# Where to draw: the user's Axes, a Figure that pyplot does not know of, or a new one that it does.
Target: TypeAlias = Axes | Figure | None

# Okabe and Ito's colours, which stay apart for colour-blind readers; each also has its own dashes.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6B4C9A")
DASHES = ("-", "--", "-.", ":", (0, (6, 1.5)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 2)))
GREY = "#8A8A8A"
_MOST_PANELS = 12
_CAPTION_POINTS = 8.5


def panels(
    conditions: Sequence[str | None], wanted: str | None, target: Target, height: float
) -> dict[str | None, Axes]:
    """An Axes for each condition, because unlike tasks do not share a scale."""
    names = [name for name in conditions if name is not None]
    if wanted is not None:
        if str(wanted) not in names:
            raise unknown_name("condition", str(wanted), names)
        conditions = [str(wanted)]
    if isinstance(target, Axes):
        if len(conditions) > 1:
            raise LedgerError(
                f"One Axes holds one condition. Add condition= one of {listing(names)}."
            )
        return {conditions[0]: target}
    if len(conditions) > _MOST_PANELS:
        raise LedgerError(
            f"{len(conditions)} conditions are too many for one figure. Choose one with "
            f"condition= or --where condition=, from {listing(names)}."
        )
    if target is None:
        from matplotlib import pyplot

        target = pyplot.figure()
    across = min(len(conditions), 2)
    down = math.ceil(len(conditions) / across)
    target.set_size_inches(7 if across == 1 else 11, height * down)
    target.set_layout_engine("constrained", h_pad=0.1, w_pad=0.1)
    return {name: target.add_subplot(down, across, n) for n, name in enumerate(conditions, 1)}


def detached_figure() -> Figure:
    """A figure that pyplot will not display or keep alive."""
    return Figure()


def as_text(label: str) -> str:
    """A user's name, kept from being read as mathematics."""
    return printable(label).replace("$", r"\$")


def labels(names: Sequence[str]) -> list[str]:
    return list(map(as_text, short_labels(names, 32)))


def metric_label(metric: str, direction: Direction | None) -> str:
    return as_text(f"{metric} ({direction} is better)" if direction else metric)


def log_if_wide(ax: Axes, axis: str, values: Iterable[float]) -> None:
    """A log scale for values that span orders of magnitude, with ticks as plain numbers."""
    finite = [value for value in values if math.isfinite(value)]
    if finite and 0 < min(finite) * 50 <= max(finite):
        set_scale: Callable[[str], None] = getattr(ax, f"set_{axis}scale")
        set_scale("log")
        getattr(ax, f"{axis}axis").set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
        getattr(ax, f"{axis}axis").set_minor_formatter(NullFormatter())


def add_legend(ax: Axes, handles: Sequence[Any], names: Sequence[str]) -> None:
    # Named afterwards, since a legend skips a name that starts with an underscore.
    legend = ax.legend(
        handles,
        ["-"] * len(handles),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        fontsize=9,
    )
    for text, name in zip(legend.get_texts(), labels(names), strict=True):
        text.set_text(name)


def finish(ax: Axes, title: str, condition: str | None, caption: Iterable[str]) -> None:
    title = title if condition is None else f"{title} on {condition}"
    ax.set_title(as_text(short_labels([title], 60)[0]), loc="left", fontsize=11, fontweight="bold")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    figure = ax.get_figure()
    assert figure is not None
    # Tick labels and a legend take their part of the panel, once the layout has run.
    taken = 1.6 * bool(ax.get_legend()) + 0.075 * max(
        (len(label.get_text()) for label in ax.get_yticklabels()), default=0
    )
    inches = ax.get_position(original=True).width * figure.bbox.width / figure.dpi
    width = max(34, int((inches * 1.15 - taken) * 72 / (_CAPTION_POINTS * 0.56)))
    lines = [part for line in caption for part in textwrap.wrap(as_text(line), width)]
    ax.annotate(
        "\n".join(lines),
        xy=(0, 0),
        xycoords=("axes fraction", ax.xaxis.label),
        xytext=(0, -8),
        textcoords="offset points",
        va="top",
        fontsize=_CAPTION_POINTS,
        linespacing=1.35,
        alpha=0.85,
    )
