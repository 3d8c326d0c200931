"""Learning curves: for each arm, the mean of its runs and the band that they span."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import NDArray

from hermes_nb.compare.report import Comparison
from hermes_nb.errors import LedgerError, listing
from hermes_nb.metrics.directions import direction_of
from hermes_nb.views.columns import plain_values
from hermes_nb.views.plots import marks
from hermes_nb.views.plots.marks import COLOURS, DASHES, GREY
from hermes_nb.views.plots.sheet import Sheet, Target
from hermes_nb.views.shown import view_of
from hermes_nb.views.tether import provenance_of
from hermes_nb.views.verdicts import captions, rows_by_condition

_MOST_POINTS = 2000
_MOST_ARMS = 60
_DIVERGED_RATIO = 1000
_Numbers: TypeAlias = NDArray[np.float64]


def plot_curves(
    frame: pd.DataFrame, condition: str | None, target: Target, comparison: Comparison | None = None
) -> Axes:
    """`comparison` orders the arms and gives the caption. By default it is that of these runs."""
    metric = _only_metric(frame)
    comparison = comparison or _comparison_behind(frame)
    declared = provenance_of(frame).directions.get(metric) or direction_of(metric, {})
    direction = comparison.direction if comparison else declared
    ranked = rows_by_condition(comparison) if comparison else {}
    conditions = np.array(plain_values(frame["condition"]), dtype=object)
    sheet, said = Sheet(list(dict.fromkeys(conditions)), condition, target), {}
    for name, ax in sheet.panels.items():
        points = frame[conditions == name]
        key = _draw_curves(ax, points, [row.arm for row in ranked.get(name, ())])
        ax.set_xlabel("step")
        sound = _without_diverged(points)
        span = sound["value"].agg(["min", "max"])
        marks.score_axis(ax, "y", metric, direction, span)
        if len(sound) < len(points) and span["min"] < span["max"]:
            _limit(ax, span["min"], span["max"])
            key += " The axis is not stretched to follow runs that diverged."
        said[name] = [key]
        if comparison and name in ranked:
            verdicts = [verdict for verdict in comparison.verdicts if verdict.condition == name]
            key += f" The verdict is on the {comparison.basis}."
            said[name] = [*captions(comparison, verdicts), key]
    families = frame["family"].dropna().unique() if "family" in frame else []
    return sheet.finish(listing(families, 2) or metric, said, 3.6)


def _only_metric(frame: pd.DataFrame) -> str:
    metrics: list[str] = list(frame["metric"].unique())
    if not metrics:
        raise LedgerError("There are no curves to draw: these runs record no values by step.")
    if len(metrics) > 1:
        raise LedgerError(f"These curves are of {listing(metrics)}. Choose one with --metric.")
    return metrics[0]


def _comparison_behind(frame: pd.DataFrame) -> Comparison | None:
    """The verdict on these very runs. Curves that were edited since are drawn without one."""
    compare = provenance_of(frame).compare
    if compare is not None and view_of(frame) is not None:
        with suppress(LedgerError):  # such as a metric of undeclared direction
            return compare()
    return None


def _without_diverged(points: pd.DataFrame) -> pd.DataFrame:
    """All but the runs that peak far beyond the usual, and would flatten the rest."""
    peaks = points["value"].abs().groupby(points["name"].to_numpy()).max()
    usual = peaks.quantile(0.5, interpolation="lower")
    return points[~points["name"].isin(peaks.index[peaks > _DIVERGED_RATIO * usual])]


def _limit(ax: Axes, low: float, high: float) -> None:
    """Show just this range, with matplotlib's usual margin."""
    scale = ax.yaxis.get_transform()
    bottom, top = scale.transform(np.array([low, high]))
    margin = (top - bottom) * 0.05
    ax.set_ylim(*scale.inverted().transform(np.array([bottom - margin, top + margin])))


def _draw_curves(ax: Axes, points: pd.DataFrame, ranked: Sequence[str]) -> str:
    """Draws the arms, the best ones in colour, and returns the line that explains the marks."""
    places = {str(arm): rows for arm, rows in points.groupby("arm", dropna=False).indices.items()}
    arms = [arm for arm in dict.fromkeys([*ranked, *places]) if arm in places]
    handles = []
    for number, arm in enumerate(arms[:_MOST_ARMS]):
        steps, runs = _aligned(points.iloc[places[arm]])
        if number < len(COLOURS):
            handles.append(_draw_arm(ax, steps, runs, number))
        else:
            ax.plot(steps, runs.mean(axis=0), color=GREY, linewidth=0.6, alpha=0.5, zorder=1)
    marks.add_legend(ax, handles, arms[: len(handles)])
    key = "One run each."
    if points["name"].nunique() > len(arms):
        key = "Lines: the mean of an arm's runs. Bands: lowest to highest run."
    if len(arms) > len(COLOURS):
        key += f" Grey: {min(len(arms), _MOST_ARMS) - len(COLOURS)} more of the {len(arms):,} arms."
    return key


def _draw_arm(ax: Axes, steps: _Numbers, runs: _Numbers, number: int) -> Artist:
    colour, mean = COLOURS[number], runs.mean(axis=0)
    (line,) = ax.plot(
        steps,
        mean,
        color=colour,
        linestyle=DASHES[number],
        marker="o" if len(steps) < 8 else "",
        markersize=4,
        zorder=20 - number,
    )
    if len(runs) > 1:
        ax.fill_between(steps, runs.min(0), runs.max(0), color=colour, alpha=0.18, linewidth=0)
        # A mean of whichever runs are left would jump, so those go on as thin lines.
        if np.isnan(mean).any():
            near_a_gap = np.convolve(np.isnan(mean), [1, 1, 1], "full")[1:-1] > 0
            ax.plot(steps, np.where(near_a_gap, runs, np.nan).T, color=colour, linewidth=0.6)
    return line


def _aligned(points: pd.DataFrame) -> tuple[_Numbers, _Numbers]:
    """Shared steps, and each run's values there: NaN before its first point and after its last."""
    points = points.drop_duplicates(["name", "step"], keep="last").sort_values("step")
    at, values = points["step"].to_numpy(float), points["value"].to_numpy(float)
    values = np.where(np.isfinite(values), values, np.nan)
    steps = np.unique(at[~np.isnan(at)])
    steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), _MOST_POINTS)).astype(int)]
    runs = [
        np.interp(steps, at[rows], values[rows], left=np.nan, right=np.nan)
        for rows in points.groupby("name").indices.values()
    ]
    return steps, np.array(runs)
