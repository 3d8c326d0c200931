"""Pictures of a ranking across conditions: critical differences and performance profiles."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hermes_nb.compare.across.panel import Panel, unlike_scales
from hermes_nb.compare.report import Comparison, Overall, Row
from hermes_nb.compare.wording import counted, p_text
from hermes_nb.errors import LedgerError
from hermes_nb.views.plots import style
from hermes_nb.views.plots.panels import Sheet, Target
from hermes_nb.views.plots.style import COLOURS, DASHES, GREY
from hermes_nb.views.verdicts import captions

_SIGNIFICANT = 0.05
_PROFILE_POINTS = 400


def _ranked(comparison: Comparison) -> tuple[Overall, list[Row]]:
    rows = [row for row in comparison.rows if row.rank is not None]
    if comparison.overall is None or len(rows) < 2:
        raise LedgerError("This picture needs two arms, ranked across conditions by --overall.")
    return comparison.overall, rows


def cliques(ranks: Sequence[float], reach: float) -> list[tuple[int, int]]:
    """The first and last of each longest run of sorted ranks that lie within `reach`."""
    found: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = max(place for place, other in enumerate(ranks) if other - rank <= reach)
        if last > first and (not found or last > found[-1][1]):
            found.append((first, last))
    return found


def plot_ranks(comparison: Comparison, target: Target) -> Axes:
    """Demšar's critical-difference diagram."""
    overall, rows = _ranked(comparison)
    ranks, arms = zip(
        *sorted((r.record.mean_rank or 0, r.arm) for r in rows if r.record), strict=True
    )
    count, reach, p = len(arms), overall.critical_difference or 0, overall.friedman_p
    is_open = count > 2 and (p is None or p > _SIGNIFICANT)
    bars = [(0, count - 1)] if is_open else cliques(ranks, reach)
    sheet = Sheet([None], None, target)
    ax = sheet.panels[None]
    half, top = (count + 1) // 2, 0.7 + 0.35 * len(bars)
    names = [f"{name} ({rank:.2f})" for name, rank in zip(style.labels(arms), ranks, strict=True)]
    for place, (rank, name) in enumerate(zip(ranks, names, strict=True)):
        is_left = place < half
        depth, edge = top + (place if is_left else count - 1 - place), 1 if is_left else count
        ax.plot([rank, rank, edge], [0, depth, depth], color=GREY, linewidth=0.9, clip_on=False)
        if not is_left:
            ax.annotate(name, (edge, depth), (4, 0), textcoords="offset points", va="center")
    ax.set_yticks([top + place for place in range(half)], names[:half])
    ax.tick_params(axis="y", length=0)
    for level, (first, last) in enumerate(bars, 1):
        ends, height = (ranks[first], ranks[last]), [0.35 * level] * 2
        ax.plot(ends, height, color=COLOURS[0], linewidth=3.5, clip_on=False, zorder=3)
    ax.set(xlim=(1, count), ylim=(top + half - 0.6, 0))
    ax.set_xlabel(f"mean rank over {counted(len(overall.used), 'condition')} (lower is better)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.xaxis.tick_top()
    key = f"Bars join arms that Nemenyi's test cannot part at 5%: critical difference {reach:.2f}."
    key += f" Friedman's test: {p_text(p)}." if p is not None else ""
    key += " The verdict tests the leader against each rival alone, so it can differ."
    said: dict[str | None, list[str]] = {None: [*captions(comparison, comparison.verdicts), key]}
    sheet.finish(comparison.request.title or "Mean ranks", said, 1.3 + 0.27 * (top + half))
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
    return ax


def plot_profiles(comparison: Comparison, target: Target) -> Axes:
    """For each score, the share of an arm's runs that beat it. Each condition weighs the same."""
    overall, rows = _ranked(comparison)
    parts = [part for part in overall.parts if part.name in overall.used]
    panel = Panel([row.arm for row in rows], parts, (), ())
    if reason := unlike_scales(panel, comparison.request):
        raise LedgerError(f"A profile needs one scale, and {reason}. Add --normalize.")
    sign = 1 if parts[0].direction == "higher" else -1
    everything = [v for arm in panel.arms for row in panel.rows(arm) for v in row.values]
    # A few extreme runs would squeeze the rest into a corner.
    low, first, third, high = np.quantile(everything, [0, 0.25, 0.75, 1])
    fence = 3 * (third - first) or high - low
    scores = np.linspace(max(low, first - fence), min(high, third + fence), _PROFILE_POINTS)
    sheet = Sheet([None], None, target)
    ax, handles = sheet.panels[None], []
    for number, arm in enumerate(panel.arms):
        beaten = (
            np.greater.outer(sign * np.array(r.values), sign * scores) for r in panel.rows(arm)
        )
        shares = np.mean([each.mean(axis=0) for each in beaten], axis=0)
        if number < len(COLOURS):
            handles += ax.plot(scores, shares, color=COLOURS[number], linestyle=DASHES[number])
        else:
            ax.plot(scores, shares, color=GREY, linewidth=0.6, zorder=1)
    style.add_legend(ax, handles, panel.arms[: len(handles)])
    metrics = {part.metric for part in parts}
    name = "normalised " * bool(comparison.request.normalize)
    name += metrics.pop() if len(metrics) == 1 else "score"
    ax.set(xlabel=style.as_text(f"{name} τ"), ylim=(-0.02, 1.02))
    ax.set_ylabel(f"share of runs {'above' if sign > 0 else 'below'} τ")
    ax.grid(alpha=0.3)
    key = f"All runs in {counted(len(parts), 'condition')}. A higher line is better."
    key += " The axis leaves out extreme scores." * bool(scores[0] > low or scores[-1] < high)
    key += f" Grey: {counted(len(rows) - len(handles), 'more arm')}." * (len(rows) > len(handles))
    said: dict[str | None, list[str]] = {None: [*captions(comparison, comparison.verdicts), key]}
    return sheet.finish(comparison.request.title or "Profiles", said, 3.4)
