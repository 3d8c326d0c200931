"""Learning curves: for each arm, the mean of its runs and a 95% interval over them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import NDArray

from hermes_nb.compare.report import Comparison, Row
from hermes_nb.compare.stats import critical_value
from hermes_nb.errors import LedgerError, listing
from hermes_nb.model import RANKED_STATUSES, Direction
from hermes_nb.views.plots import style
from hermes_nb.views.plots.panels import Sheet, Target
from hermes_nb.views.plots.style import COLOURS, DASHES, GREY
from hermes_nb.views.provenance import CurveTables, provenance_of
from hermes_nb.views.shown_frame import view_of
from hermes_nb.views.typed_columns import is_missing, plain_values
from hermes_nb.views.verdicts import captions, members_by_run
from hermes_nb.vocabulary.directions import direction_of

_MOST_POINTS = 2000
_MOST_ARMS = 60
_FEWEST_WITHOUT_DOTS = 8
_DIVERGED_RATIO = 1000
_Numbers: TypeAlias = NDArray[np.float64]


def plot_curves(
    frame: pd.DataFrame, condition: str | None, target: Target, comparison: Comparison | None = None
) -> Axes:
    """`comparison` gives the arms, their runs and the caption. By default it is that of these runs.

    Curves that were edited keep the arms that they now have, and are drawn without a verdict.
    """
    origin, is_edited = provenance_of(frame), view_of(frame) is None
    metrics: list[str] = list(frame["metric"].unique())
    metric = _one_metric(metrics, origin.tables)
    if comparison is None and origin.tables and not is_edited:
        comparison = origin.tables.ranking(metric)
    rows = comparison.rows if comparison else origin.tables.rows(metric) if origin.tables else ()
    declared = origin.directions.get(metric) or direction_of(metric, {})
    is_as_ranked = comparison is not None and comparison.shown_metric == metric
    direction = comparison.direction if comparison and is_as_ranked else declared
    is_overall = comparison is not None and comparison.overall is not None
    if is_overall and not is_as_ranked:
        raise LedgerError("These curves are not overall ones. Ask %runs curves with --overall.")
    frame = frame[frame["metric"] == metric]
    frame = _as_compared(frame, comparison) if comparison and not is_overall else frame
    conditions = np.array(plain_values(frame["condition"]), dtype=object)
    sheet, said = Sheet(list(dict.fromkeys(conditions)), condition, target), {}
    for name, ax in sheet.panels.items():
        table = [row for row in rows if row.condition == name]
        points, left_out = _as_counted(frame[conditions == name], table, keeps_arms=is_edited)
        key = _draw_curves(ax, points, [row.arm for row in table] if comparison else [], left_out)
        ax.set_xlabel(style.as_text(origin.step_axes.get(metric, "step")))
        key += _fit_axes(ax, points, metric, direction)
        key += [] if is_edited or is_overall else _without_curves(table, points)
        if origin.smooth > 1:
            key.append(f"Smoothed: each point is the mean of the last {origin.smooth:,}.")
        if is_overall:
            key.append("Each run here is one seed's score over the conditions.")
        if len(metrics) > 1:
            key.append(f"Also in the frame: {listing((m for m in metrics if m != metric), 4)}.")
        said[name] = [" ".join(key)]
        if comparison and table:
            verdicts = [verdict for verdict in comparison.verdicts if verdict.condition == name]
            key.append(f"The verdict is {'on the ' * (not comparison.overall)}{comparison.basis}.")
            said[name] = [*captions(comparison, verdicts), " ".join(key)]
    families = frame["family"].dropna().unique() if "family" in frame else []
    return sheet.finish(listing(families, 2) or metric, said, 3.6)


def _one_metric(metrics: Sequence[str], tables: CurveTables | None) -> str:
    if not metrics:
        raise LedgerError("There are no curves to draw: these runs record no values by step.")
    if tables and tables.metric in metrics:
        return tables.metric
    if len(metrics) > 1:
        raise LedgerError(
            f"These curves are of {listing(metrics)}. Draw one: "
            f"df[df.metric == {metrics[0]!r}].ledger.plot()"
        )
    return metrics[0]


def _as_compared(points: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """Only the runs that were compared, each under the condition that the table gives it."""
    places: dict[str, list[str | None]] = {}
    for name, condition in members_by_run(comparison.rows):
        places.setdefault(name, []).append(condition)
    own = list(zip(points["name"], plain_values(points["condition"]), strict=True))
    moved = [places[name][0] if old is None and name in places else old for name, old in own]
    is_kept = [new in places.get(name, ()) for (name, _), new in zip(own, moved, strict=True)]
    if not any(is_kept):
        raise LedgerError("There are no curves to draw: these runs record no values by step.")
    return points.assign(condition=np.array(moved, dtype=object))[is_kept]


def _as_counted(
    points: pd.DataFrame, table: Sequence[Row], keeps_arms: bool
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The points to draw, and by run, why any do not count. Repeats of a run share its `result`.

    An arm of which no run counts keeps its points, since it has no mean that they could spoil.
    """
    members = {name: part for (name, _), part in members_by_run(table).items()}
    arms, results, left_out = {}, {}, {}
    for run in points.drop_duplicates("name").to_dict("records"):
        name, status = run["name"], run.get("status", "unknown")
        arms[name], results[name] = str(run["arm"]), name
        reason = "" if status in RANKED_STATUSES or is_missing(status) else str(status)
        if name in members:
            arm, member = members[name]
            arms[name] = arms[name] if keeps_arms else arm
            results[name], reason = member.repeats or name, member.left_out
        if reason:
            left_out[name] = reason
    ranked = {arm for name, arm in arms.items() if name not in left_out}
    points = points.assign(arm=points["name"].map(arms), result=points["name"].map(results))
    return points[~(points["name"].isin(left_out) & points["arm"].isin(ranked))], left_out


def _without_curves(table: Sequence[Row], points: pd.DataFrame) -> list[str]:
    drawn = set(points["name"])
    lacking = [
        member.run.name
        for row in table
        for member in row.members
        if not member.left_out and member.run.name not in drawn
    ]
    return [f"Ranked, but with no curve to draw: {listing(lacking, 4)}."] if lacking else []


def _fit_axes(
    ax: Axes, points: pd.DataFrame, metric: str, direction: Direction | None
) -> list[str]:
    sound = _without_diverged(points)
    span = sound["value"].agg(["min", "max"])
    style.score_axis(ax, "y", metric, direction, span)
    if len(sound) < len(points) and span["min"] < span["max"]:
        _limit(ax, span["min"], span["max"])
        return ["The axis is not stretched to follow runs that diverged."]
    if ax.collections and span["min"] < span["max"]:
        _limit(ax, span["min"], span["max"])  # the interval of two runs would flatten the lines
    return []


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


def _draw_curves(
    ax: Axes, points: pd.DataFrame, ranked: Sequence[str], left_out: Mapping[str, str]
) -> list[str]:
    """Draws the arms, the best ones in colour, and returns the sentences that explain the marks."""
    places = {str(arm): rows for arm, rows in points.groupby("arm").indices.items()}
    arms = [arm for arm in dict.fromkeys([*ranked, *places]) if arm in places]
    handles, labels = [], []
    for number, arm in enumerate(arms[:_MOST_ARMS]):
        own = points.iloc[places[arm]]
        steps, runs = _aligned(own)
        is_coloured, reason = number < len(COLOURS), left_out.get(own["name"].iloc[0])
        if reason:
            colour = COLOURS[number] if is_coloured else GREY
            lines = [_line(ax, steps, run, color=colour, linewidth=0.6) for run in runs]
        elif is_coloured:
            lines = [_draw_arm(ax, steps, runs, number)]
        else:
            lines = [_line(ax, steps, runs.mean(0), color=GREY, linewidth=0.6, alpha=0.5, zorder=1)]
        if is_coloured:
            handles.append(lines[0])
            labels.append(f"{arm} ({reason})" if reason else arm)
    style.add_legend(ax, handles, labels)
    key = ["One run each."]
    if points["name"].nunique() > len(arms):
        key = ["Lines: the mean of an arm's runs. Bands: its 95% interval over them."]
    if left_out:
        runs_told = listing((f"{name} ({reason})" for name, reason in left_out.items()), 4)
        key.append(f"In no mean, as in the table: {runs_told}.")
    if len(arms) > len(COLOURS):
        grey = min(len(arms), _MOST_ARMS) - len(COLOURS)
        key.append(f"Grey: {grey} more of the {len(arms):,} arms.")
    return key


def _draw_arm(ax: Axes, steps: _Numbers, runs: _Numbers, number: int) -> Artist:
    colour, mean = COLOURS[number], runs.mean(axis=0)
    line = _line(ax, steps, mean, color=colour, linestyle=DASHES[number], zorder=20 - number)
    if len(runs) > 1:
        reach = critical_value(len(runs) - 1) * runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
        ax.fill_between(steps, mean - reach, mean + reach, color=colour, alpha=0.18, linewidth=0)
        # A mean of whichever runs are left would jump, so those go on as thin lines.
        if np.isnan(mean).any():
            near_a_gap = np.convolve(np.isnan(mean), [1, 1, 1], "full")[1:-1] > 0
            for run in np.where(near_a_gap, runs, np.nan):
                _line(ax, steps, run, color=colour, linewidth=0.6)
    return line


def _line(ax: Axes, steps: _Numbers, values: _Numbers, **looks: Any) -> Artist:
    """A line of few points has dots, without which a single point would not be seen."""
    marker = "o" if np.isfinite(values).sum() < _FEWEST_WITHOUT_DOTS else ""
    size = 4 if "linewidth" not in looks else 2.5
    return ax.plot(steps, values, marker=marker, markersize=size, **looks)[0]


def _aligned(points: pd.DataFrame) -> tuple[_Numbers, _Numbers]:
    """Shared steps, and each result's values there: NaN outside the steps that it logged."""
    points = points.drop_duplicates(["name", "step"], keep="last").sort_values("step")
    at, values = points["step"].to_numpy(float), points["value"].to_numpy(float)
    values = np.where(np.isfinite(values), values, np.nan)
    steps = np.unique(at[~np.isnan(at)])
    steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), _MOST_POINTS)).astype(int)]
    results: dict[object, list[_Numbers]] = {}
    for rows in points.groupby("name").indices.values():
        run = np.interp(steps, at[rows], values[rows], left=np.nan, right=np.nan)
        results.setdefault(points["result"].iloc[rows[0]], []).append(run)
    return steps, np.array([np.mean(repeats, axis=0) for repeats in results.values()])
