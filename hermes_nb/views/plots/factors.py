"""What a score owes to each factor, and what it costs."""

from __future__ import annotations

import math
from collections.abc import Sequence

from matplotlib.axes import Axes

from hermes_nb.compare.report import Comparison, Row
from hermes_nb.errors import LedgerError, listing
from hermes_nb.views.effects import KEY, Effects, is_shown
from hermes_nb.views.formatting import short_labels
from hermes_nb.views.plots import style
from hermes_nb.views.plots.panels import Sheet, Target
from hermes_nb.views.plots.style import COLOURS, GREY
from hermes_nb.views.verdicts import captions, rows_by_condition

_MOST_TERMS = 25
_MOST_NAMED = 12


def plot_effects(view: Effects, condition: str | None, target: Target) -> Axes:
    comparison = view.comparison
    sheet = Sheet(list(dict.fromkeys(each.condition for each in view.found)), condition, target)
    said, tallest = {}, 0
    for name, ax in sheet.panels.items():
        own = [each for each in view.found if each.condition == name]
        drawn = own[:_MOST_TERMS]
        for place, each in enumerate(drawn):
            colour = COLOURS[0] if is_shown(each) else GREY
            if math.isnan(each.effect):
                across = ax.get_yaxis_transform()
                ax.text(0.01, place, style.as_text(each.note), transform=across, color=GREY)
                continue
            if each.low is not None and each.high is not None:
                ax.plot((each.low, each.high), (place, place), color=colour, linewidth=1.6)
            ax.plot(each.effect, place, marker="s" if each.is_pair else "o", color=colour)
        ax.axvline(0, color=GREY, linestyle="--", linewidth=0.9)
        terms = short_labels([each.term for each in drawn], 44)
        ax.set_yticks(range(len(drawn)), list(map(style.as_text, terms)))
        ax.set_ylim(len(drawn) - 0.5, -0.5)
        ax.tick_params(axis="y", length=0)
        ax.grid(axis="x", alpha=0.3)
        label = f"change in {comparison.shown_metric} ({comparison.direction} is better)"
        ax.set_xlabel(style.as_text(label))
        against = dict.fromkeys(each.against for each in drawn if not each.is_pair)
        key = f"Against {', '.join(against)}. Blue: the interval excludes zero. {KEY}"
        key += f" The first {len(drawn)} of {len(own):,} terms." * (len(drawn) < len(own))
        limits = [f"{e.term}: {e.note}." for e in drawn if e.note and not math.isnan(e.effect)]
        said[name] = [key, " ".join(limits), *(note for note in view.notes if note != KEY)]
        tallest = max(tallest, len(drawn))
    return sheet.finish(comparison.request.title or "Effects", said, 1.2 + 0.3 * tallest)


def plot_cost(comparison: Comparison, condition: str | None, target: Target) -> Axes:
    if not comparison.cost_name:
        raise LedgerError("Name the cost to draw against, as in --cost train_time.")
    rows = rows_by_condition(comparison)
    sheet, said = Sheet(list(rows), condition, target), {}
    for verdict in comparison.verdicts:
        if ax := sheet.panels.get(verdict.condition):
            key = _draw_cost(ax, rows[verdict.condition], comparison)
            said[verdict.condition] = [*captions(comparison, [verdict]), key]
    return sheet.finish(comparison.request.title or comparison.shown_metric, said, 3.6)


def _draw_cost(ax: Axes, rows: Sequence[Row], comparison: Comparison) -> str:
    points = [(row.cost, row) for row in rows if row.cost is not None and row.pareto is not None]
    points.sort(key=lambda point: -comparison.cost_sign * point[0])
    front = [(cost, row.value) for cost, row in points if row.pareto]
    if front:
        ax.step(*zip(*front, strict=True), where="post", color=COLOURS[0], linewidth=1, alpha=0.6)
    for (cost, row), name in zip(points, style.labels([r.arm for _, r in points]), strict=True):
        colour = COLOURS[0] if row.pareto else GREY
        if row.interval:
            ax.vlines(cost, *row.interval, color=colour, linewidth=1.2)
        ax.plot(cost, row.value, marker="D" if row.pareto else "o", color=colour)
        if row.pareto or len(points) <= _MOST_NAMED:
            ax.annotate(name, (cost, row.value), (6, 4), textcoords="offset points", fontsize=9)
    ax.margins(x=0.15, y=0.1)
    style.log_if_wide(ax, "x", (cost for cost, _ in points))
    better = "higher" if comparison.cost_sign > 0 else "lower"
    ax.set_xlabel(style.as_text(f"{comparison.cost_name} ({better} is better)"))
    values = (row.value for _, row in points)
    style.score_axis(ax, "y", comparison.shown_metric, comparison.direction, values)
    key = "Blue: the Pareto front of the means."
    key += " Bars: 95% interval." * any(row.interval for _, row in points)
    lacking = [row.arm for row in rows if row.pareto is None]
    return key + f" With no score or no cost: {listing(lacking, 4)}." * bool(lacking)
