"""The arms side by side: each one's mean and interval, with its seeds as dots."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from matplotlib.axes import Axes

from hermes_nb.compare.report import REFERENCE, Comparison, Row, Verdict
from hermes_nb.views.plots import style
from hermes_nb.views.plots.panels import Sheet, Target
from hermes_nb.views.plots.style import COLOURS, GREY
from hermes_nb.views.verdicts import captions, rows_by_condition, standings

_MOST_ARMS = 25


def plot_arms(
    comparison: Comparison, condition: str | None, target: Target, *, is_alone: bool = True
) -> Axes:
    """Alone, it carries the verdict and the warnings. On a page that has them, only its key."""
    rows = rows_by_condition(comparison)
    sheet, said = Sheet(list(rows), condition, target), {}
    for verdict in comparison.verdicts:
        if ax := sheet.panels.get(verdict.condition):
            key = _draw_arms(ax, rows[verdict.condition], verdict, comparison)
            banners = captions(comparison, [verdict]) if is_alone else []
            said[verdict.condition] = [*banners, " ".join(key)]
    arms = min(
        max(len(rows[name]) - len(comparison.references) for name in sheet.panels), _MOST_ARMS
    )
    height = 1.2 + arms * (0.42 if arms < 10 else 0.3)
    return sheet.finish(comparison.request.title or comparison.metric, said, height)


def _draw_arms(
    ax: Axes, rows: Sequence[Row], verdict: Verdict, comparison: Comparison
) -> list[str]:
    """Draws the arms, the best on top, and returns the sentences that explain the marks."""
    baseline = comparison.request.baseline
    rows = [row for row in rows if row.status != REFERENCE]
    drawn = [*rows[:_MOST_ARMS], *(row for row in rows[_MOST_ARMS:] if row.arm == baseline)]
    words = standings(rows, verdict)
    key = style.key_to_scores(drawn, comparison)
    if sum(map(bool, words.values())) > 1:
        key.append("Blue: could be best.")
    for place, row in enumerate(drawn):
        if row.rank is None:
            reason = style.as_text(f"not ranked: {row.status}")
            across = ax.get_yaxis_transform()
            ax.text(0.01, place, reason, transform=across, va="center", fontsize=9, color=GREY)
            continue
        _draw_arm(ax, place, row, is_marked=bool(words[row.arm]))
        if row.arm == baseline:
            ax.axvline(row.value, color=GREY, linestyle="--", linewidth=0.9)
            key.append(f"Dashed: the baseline, {baseline}.")
    if len(drawn) < len(rows):
        key.append(f"The first {_MOST_ARMS} of {len(rows):,} arms.")
    ax.set_yticks(range(len(drawn)), style.labels([row.arm for row in drawn]))
    ax.set_ylim(len(drawn) - 0.3, -0.5)
    ax.tick_params(axis="y", length=0)
    style.score_axis(
        ax, "x", comparison.shown_metric, comparison.direction, (r.value for r in drawn)
    )
    return key


def _draw_arm(ax: Axes, place: int, row: Row, is_marked: bool) -> None:
    colour = COLOURS[0] if is_marked else GREY
    if row.interval:
        ax.plot(row.interval, (place, place), color=colour, linewidth=1.6)
    if len(row.values) > 1:
        heights = [place + depth for depth in _depths(row.values)]
        ax.scatter(row.values, heights, s=12, color=colour, alpha=0.7, linewidths=0)
    marker = "D" if is_marked and row.rank == 1 else "o"
    ax.plot(row.value, place, marker=marker, markersize=6.5, color=colour)


def _depths(values: Sequence[float]) -> list[float]:
    """How far below its arm's line each dot lies. Equal scores stack, so that each is seen."""
    spacing = min(0.11, 0.42 / max(Counter(values).values()))
    seen: Counter[float] = Counter()
    depths = []
    for value in values:
        depths.append(0.22 + spacing * seen[value])
        seen[value] += 1
    return depths
