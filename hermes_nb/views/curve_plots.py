"""Learning curves: for each arm, the mean of its runs and the band that they span."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hermes_nb.compare.report import Comparison
from hermes_nb.errors import LedgerError, listing
from hermes_nb.metrics.directions import direction_of
from hermes_nb.views import canvas
from hermes_nb.views.canvas import COLOURS, DASHES, GREY, Target
from hermes_nb.views.columns import plain_values
from hermes_nb.views.shown import view_of
from hermes_nb.views.tether import provenance_of
from hermes_nb.views.verdicts import captions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 2000
_MOST_ARMS = 60


def plot_curves(
    frame: pd.DataFrame, condition: str | None, target: Target, comparison: Comparison | None = None
) -> Axes:
    metrics = list(frame["metric"].unique())
    if len(metrics) != 1:
        raise LedgerError(
            f"These curves are of {listing(metrics)}. Choose one with --metric."
            if metrics
            else "There are no curves to draw: these runs record no values by step."
        )
    comparison = comparison or _comparison_behind(frame)
    declared = provenance_of(frame).directions.get(metrics[0]) or direction_of(metrics[0], {})
    direction = comparison.direction if comparison else declared
    held = pd.Series(plain_values(frame["condition"]), frame.index, dtype=object)
    axes = canvas.panels(list(dict.fromkeys(held)), condition, target, 4.4)
    for name, ax in axes.items():
        rows = frame[(held.isna() if name is None else held == name).to_numpy()]
        ranked = [row.arm for row in comparison.rows if row.condition == name] if comparison else []
        key = _draw_curves(ax, rows, ranked)
        ax.set_xlabel("step")
        ax.set_ylabel(canvas.metric_label(metrics[0], direction))
        verdicts = [v for v in comparison.verdicts if v.condition == name] if comparison else []
        caption = captions(comparison, verdicts) if comparison and verdicts else []
        if comparison and verdicts:
            key += f" The verdict is on the {comparison.basis}."
        families = rows["family"].dropna().unique() if "family" in rows else []
        canvas.finish(ax, listing(families, 2) or metrics[0], name, [*caption, key])
    return next(iter(axes.values()))


def _comparison_behind(frame: pd.DataFrame) -> Comparison | None:
    """The verdict on these very runs. Curves that were edited since are drawn without one."""
    compare = provenance_of(frame).compare
    if compare is not None and view_of(frame) is not None:
        with suppress(LedgerError):  # such as a metric of undeclared direction
            return compare()
    return None


def _draw_curves(ax: Axes, rows: pd.DataFrame, ranked: Sequence[str]) -> str:
    """Draws the arms, the best ones in colour, and returns the line that explains the marks."""
    groups = {str(arm): group for arm, group in rows.groupby("arm", sort=False, dropna=False)}
    arms = [arm for arm in dict.fromkeys([*ranked, *groups]) if arm in groups]
    handles = []
    for number, arm in enumerate(arms[:_MOST_ARMS]):
        steps, runs = _aligned(groups[arm])
        if number >= len(COLOURS):
            ax.plot(steps, runs.mean(axis=0), color=GREY, linewidth=0.6, alpha=0.5, zorder=1)
            continue
        colour, on_top = COLOURS[number], 20 - number
        mean = runs.mean(axis=0)
        style = {"color": colour, "linestyle": DASHES[number], "zorder": on_top}
        handles += ax.plot(steps, mean, marker="o" * (len(steps) < 8), markersize=4, **style)  # type: ignore[arg-type]
        if len(runs) > 1:
            ax.fill_between(steps, runs.min(0), runs.max(0), color=colour, alpha=0.18, linewidth=0)
            # A mean of whichever runs are left would jump, so those go on as thin lines.
            if np.isnan(mean).any():
                alone = np.convolve(np.isnan(mean), [1, 1, 1], "full")[1:-1] > 0
                ax.plot(steps, np.where(alone, runs, np.nan).T, color=colour, linewidth=0.6)
    canvas.add_legend(ax, handles, arms[: len(handles)])
    canvas.log_if_wide(ax, "y", (rows["value"].min(), rows["value"].max()))
    ax.grid(axis="y", alpha=0.3)
    is_replicated = rows["name"].nunique() > len(groups)
    key = "Lines: the mean of an arm's runs. Bands: lowest to highest run."
    key = key if is_replicated else "One run each."
    if len(arms) > len(COLOURS):
        key += f" Grey: {min(len(arms), _MOST_ARMS) - len(COLOURS)} more of the {len(arms):,} arms."
    return key


def _aligned(rows: pd.DataFrame) -> tuple[Any, Any]:
    """Shared steps, and each run's values there: NaN before its first point and after its last."""
    steps = np.unique(rows["step"].dropna())
    steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), _MOST_POINTS)).astype(int)]
    runs = []
    for _, run in rows.groupby("name", sort=False):
        points = run.drop_duplicates("step", keep="last").sort_values("step")
        values = points["value"].where(np.isfinite(points["value"]))
        runs.append(np.interp(steps, points["step"], values, left=np.nan, right=np.nan))
    return steps, np.array(runs)
