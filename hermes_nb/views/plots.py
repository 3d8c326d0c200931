"""Plots of a comparison: its arms side by side, and its score against a swept setting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hermes_nb.compare.entries import natural_order
from hermes_nb.compare.report import Comparison, Row, Verdict
from hermes_nb.errors import listing, unknown_name
from hermes_nb.model import Setting, setting_text
from hermes_nb.views import canvas
from hermes_nb.views.canvas import COLOURS, DASHES, GREY, Target
from hermes_nb.views.verdicts import (
    captions,
    rows_by_condition,
    settings_of,
    standings,
    swept_settings,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ARMS = 25


def plot_arms(comparison: Comparison, condition: str | None, target: Target) -> Axes:
    """Each arm's mean and interval, with its seeds as dots; the best on top."""
    rows = rows_by_condition(comparison)
    most = min(max(map(len, rows.values())), _MOST_ARMS)
    axes = canvas.panels(list(rows), condition, target, 2.1 + 0.3 * most)
    for verdict in comparison.verdicts:
        if ax := axes.get(verdict.condition):
            _draw_arms(ax, rows[verdict.condition], verdict, comparison)
    return next(iter(axes.values()))


def _draw_arms(ax: Axes, rows: Sequence[Row], verdict: Verdict, comparison: Comparison) -> None:
    baseline = comparison.request.baseline
    drawn = [*rows[:_MOST_ARMS], *(row for row in rows[_MOST_ARMS:] if row.arm == baseline)]
    words = standings(rows, verdict)
    for place, row in enumerate(drawn):
        if row.rank is None:
            across = ax.get_yaxis_transform()
            reason = canvas.as_text(f"not ranked: {row.status}")
            ax.text(0.01, place, reason, transform=across, va="center", fontsize=9, color=GREY)
            continue
        word = words[row.arm]
        colour = COLOURS[0] if word else GREY
        if row.interval:
            ax.plot(row.interval, (place, place), color=colour, linewidth=1.6)
        if len(row.values) > 1:
            heights = np.full(len(row.values), place + 0.24)
            ax.scatter(row.values, heights, s=14, color=colour, alpha=0.6, linewidths=0)
        marker = "D" if word and row.rank == 1 else "o"
        ax.plot(row.value, place, marker=marker, markersize=6.5, color=colour)
        if row.arm == baseline:
            ax.axvline(row.value, color=GREY, linestyle="--", linewidth=0.9)
    ax.set_yticks(range(len(drawn)), canvas.labels([row.arm for row in drawn]))
    ax.set_ylim(len(drawn) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", alpha=0.3)
    canvas.log_if_wide(ax, "x", (row.value for row in drawn))
    ax.set_xlabel(canvas.metric_label(comparison.metric, comparison.direction))
    key = _key(drawn, comparison)
    if verdict.kind != "unreplicated" and sum(map(bool, words.values())) > 1:
        key += " Blue: could be best."
    if baseline is not None:
        key += f" Dashed: the baseline, {baseline}."
    if len(drawn) < len(rows):
        key += f" The first {_MOST_ARMS} of {len(rows):,} arms."
    _finish(ax, comparison, verdict, key)


def _key(rows: Sequence[Row], comparison: Comparison) -> str:
    key = f"{comparison.basis[:1].upper()}{comparison.basis[1:]}."
    key += " Small dots: single runs." * any(len(row.values) > 1 for row in rows)
    return key + " Bars: 95% interval." * any(row.interval for row in rows)


def _finish(ax: Axes, comparison: Comparison, verdict: Verdict, key: str) -> None:
    title = comparison.request.title or comparison.metric
    canvas.finish(ax, title, verdict.condition, [*captions(comparison, [verdict]), key])


def plot_sweep(comparison: Comparison, x: str, condition: str | None, target: Target) -> Axes:
    """The score against one setting, with a line for each combination of the others."""
    known = swept_settings(comparison)
    ends = [key for key in known if key.endswith(f".{x}")]
    key = ends[0] if len(ends) == 1 and x not in known else x.removeprefix("config.")
    if key not in known:
        raise unknown_name("setting that differs between these arms is named", x, known)
    rows = rows_by_condition(comparison)
    axes = canvas.panels(list(rows), condition, target, 4.4)
    for verdict in comparison.verdicts:
        if ax := axes.get(verdict.condition):
            _draw_sweep(ax, rows[verdict.condition], key, verdict, comparison)
    return next(iter(axes.values()))


def _draw_sweep(
    ax: Axes, rows: Sequence[Row], key: str, verdict: Verdict, comparison: Comparison
) -> None:
    values = {row.arm: settings_of(row).get(key) for row in rows}
    drawn = [row for row in rows if row.rank is not None and values[row.arm] is not None]
    places = _place_settings(ax, list(dict.fromkeys(values[row.arm] for row in drawn)))
    is_scale = all(place == value for value, place in places.items())
    series = _series(drawn, key)
    handles = []
    for number, members in enumerate(series.values()):
        members.sort(key=lambda row: places[values[row.arm]])
        xs = [places[values[row.arm]] for row in members]
        is_line = is_scale and len(set(xs)) == len(xs)
        style = {"color": COLOURS[number], "linestyle": DASHES[number] if is_line else "none"}
        ys = [row.value for row in members]
        handles += ax.plot(xs, ys, marker="osD^vPX"[number], markersize=5.5, **style)  # type: ignore[arg-type]
        for place, row in zip(xs, members, strict=True):
            if row.interval:
                ax.plot((place, place), row.interval, color=COLOURS[number], linewidth=1.2)
            if len(row.values) > 1:
                spots = [place] * len(row.values)
                ax.scatter(spots, row.values, s=14, color=COLOURS[number], alpha=0.45, linewidths=0)
    if len(series) > 1:
        canvas.add_legend(ax, handles, list(series))
    canvas.log_if_wide(ax, "y", (row.value for row in drawn))
    ax.set_xlabel(canvas.as_text(key))
    ax.set_ylabel(canvas.metric_label(comparison.metric, comparison.direction))
    ax.grid(axis="y", alpha=0.3)
    missing = [f"{row.arm} ({row.status or f'no {key}'})" for row in rows if row not in drawn]
    left_out = f" Not drawn: {listing(missing, 3)}." if missing else ""
    _finish(ax, comparison, verdict, _key(drawn, comparison) + left_out)


def _place_settings(ax: Axes, values: Sequence[Setting]) -> dict[Setting, float]:
    """Where each value lies along the x axis: numbers at their size, words evenly spaced."""
    numbers = {v: float(v) for v in values if isinstance(v, int | float) and type(v) is not bool}
    places: dict[Setting, float] = dict(numbers.items())
    if len(numbers) == len(values):
        canvas.log_if_wide(ax, "x", numbers.values())
        if len(values) > 8 or _are_crowded(sorted(numbers.values()), ax.get_xscale() == "log"):
            return places
    else:
        ordered = sorted(values, key=lambda value: natural_order(setting_text(value)))
        places = {value: place + 0.5 for place, value in enumerate(ordered)}
        ax.set_xlim(0, len(places))
    names = canvas.labels(list(map(setting_text, places)))
    slanted = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 50 else {}
    ax.set_xticks(list(places.values()), names, **slanted)  # type: ignore[arg-type]
    return places


def _are_crowded(numbers: Sequence[float], is_log: bool) -> bool:
    gaps = np.diff(np.log(numbers) if is_log else numbers)
    return bool(len(gaps) and gaps.min() < gaps.sum() / 14)


def _series(rows: Sequence[Row], key: str) -> dict[str, list[Row]]:
    """The arms that agree in everything else; all of them as one, if that makes too many."""
    settings = [settings_of(row) for row in rows]
    swept = {each[key] for each in settings}
    others = [
        other
        for other in dict.fromkeys(name for each in settings for name in each)
        if len({(each[key], each.get(other)) for each in settings}) > len(swept)
    ]
    series: dict[str, list[Row]] = {}
    for row, each in zip(rows, settings, strict=True):
        label = ", ".join(f"{other}={setting_text(each.get(other, '?'))}" for other in others)
        series.setdefault(label, []).append(row)
    return series if len(series) <= len(COLOURS) else {"": list(rows)}
