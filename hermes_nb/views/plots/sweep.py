"""The score against one setting, with a line for each combination of the others."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from hermes_nb.compare.report import Comparison, Row
from hermes_nb.errors import listing, unknown_name
from hermes_nb.model import Setting
from hermes_nb.views.formatting import shown_setting
from hermes_nb.views.plots import style
from hermes_nb.views.plots.panels import Sheet, Target
from hermes_nb.views.plots.style import COLOURS, DASHES, MARKERS
from hermes_nb.views.verdicts import captions, rows_by_condition, settings_of, swept_settings
from hermes_nb.vocabulary.words import natural_order

_MOST_NAMED_TICKS = 8


def plot_sweep(comparison: Comparison, x: str, condition: str | None, target: Target) -> Axes:
    setting = _find_setting(x, swept_settings(comparison))
    rows = rows_by_condition(comparison)
    sheet, said = Sheet(list(rows), condition, target), {}
    for verdict in comparison.verdicts:
        if ax := sheet.panels.get(verdict.condition):
            key = _draw_sweep(ax, rows[verdict.condition], setting, comparison)
            said[verdict.condition] = [*captions(comparison, [verdict]), " ".join(key)]
    return sheet.finish(comparison.request.title or comparison.metric, said, 3.6)


def _find_setting(name: str, known: Sequence[str]) -> str:
    """A setting by its key, its column's name or, if only one ends so, its last part."""
    if (key := name.removeprefix("config.")) in known:
        return key
    ending = [key for key in known if key.endswith(f".{name}")]
    if len(ending) != 1:
        raise unknown_name("setting that differs between these arms is named", name, known)
    return ending[0]


def _draw_sweep(ax: Axes, rows: Sequence[Row], setting: str, comparison: Comparison) -> list[str]:
    """Draws the arms, and returns the sentences that explain the marks."""
    values = {row.arm: each[setting] for row in rows if setting in (each := settings_of(row))}
    drawn = [row for row in rows if row.rank is not None and row.arm in values]
    distinct = list(dict.fromkeys(values[row.arm] for row in drawn))
    numbers = {value: float(value) for value in distinct if type(value) in (int, float)}  # type: ignore[arg-type]
    is_numeric = len(numbers) == len(distinct)
    places = _place_numbers(ax, numbers) if is_numeric else _place_words(ax, distinct)
    is_scale = all(value in numbers or _is_off(value) for value in distinct) and bool(numbers)
    series = _series(drawn, setting)
    handles = []
    for number, members in enumerate(series.values()):
        points = [(places[values[row.arm]], row) for row in members]
        handles.append(_draw_series(ax, sorted(points, key=lambda p: p[0]), number, is_scale))
    if len(series) > 1:
        style.add_legend(ax, handles, list(series))
    ax.set_xlabel(style.as_text(setting))
    style.score_axis(
        ax, "y", comparison.shown_metric, comparison.direction, (r.value for r in drawn)
    )
    key = style.key_to_scores(drawn, comparison)
    arms = {row.arm for row in drawn}
    missing = [f"{r.arm} ({r.status or f'no {setting}'})" for r in rows if r.arm not in arms]
    return [*key, f"Not drawn: {listing(missing, 3)}."] if missing else key


def _draw_series(
    ax: Axes, points: Sequence[tuple[float, Row]], number: int, is_scale: bool
) -> Artist:
    colour = COLOURS[number]
    xs = [x for x, _ in points]
    is_line = is_scale and len(set(xs)) == len(xs)
    (line,) = ax.plot(
        xs,
        [row.value for _, row in points],
        marker=MARKERS[number],
        markersize=5.5,
        color=colour,
        linestyle=DASHES[number] if is_line else "none",
    )
    if bars := [(x, *row.interval) for x, row in points if row.interval]:
        at, lows, highs = zip(*bars, strict=True)
        ax.vlines(at, lows, highs, color=colour, linewidth=1.2)
    if dots := [(x, value) for x, row in points if len(row.values) > 1 for value in row.values]:
        at, scores = zip(*dots, strict=True)
        ax.scatter(at, scores, s=14, color=colour, alpha=0.45, linewidths=0)
    return line


def _place_numbers(ax: Axes, places: dict[Setting, float]) -> dict[Setting, float]:
    """Numbers lie at their size, each with a tick of its own if there is room."""
    style.log_if_wide(ax, "x", places.values())
    ordered = sorted(places.values())
    gaps = np.diff(np.log(ordered) if ax.get_xscale() == "log" else ordered)
    is_crowded = len(gaps) > 0 and gaps.min() < gaps.sum() / 20
    if len(places) <= _MOST_NAMED_TICKS and not is_crowded:
        _name_ticks(ax, places)
    return places


def _place_words(ax: Axes, values: Sequence[Setting]) -> dict[Setting, float]:
    """Evenly spaced: the control first, then numbers by size, then words."""

    def order(value: Setting) -> tuple[bool, float, object]:
        size = value if isinstance(value, int | float) else math.inf
        return not _is_off(value), size, natural_order(shown_setting(value))

    ordered = sorted(values, key=order)
    places = {value: place + 0.5 for place, value in enumerate(ordered)}
    ax.set_xlim(0, len(places))
    _name_ticks(ax, places)
    return places


def _is_off(value: Setting) -> bool:
    return shown_setting(value).casefold() in ("none", "null", "off", "no", "false")


def _name_ticks(ax: Axes, places: dict[Setting, float]) -> None:
    names = style.labels(list(map(shown_setting, places)))
    ax.set_xticks([], minor=True)
    if sum(map(len, names)) > 50:
        ax.set_xticks(list(places.values()), names, rotation=30, ha="right")
    else:
        ax.set_xticks(list(places.values()), names)


def _series(rows: Sequence[Row], setting: str) -> dict[str, list[Row]]:
    """The arms that agree in everything else; all of them as one, if that makes too many."""
    settings = [settings_of(row) for row in rows]
    swept = {each[setting] for each in settings}
    # A setting that only follows the swept one, as a run's tag does, makes no line of its own.
    others = [
        other
        for other in dict.fromkeys(name for each in settings for name in each)
        if len({(each[setting], each.get(other)) for each in settings}) > len(swept)
    ]
    series: dict[str, list[Row]] = {}
    for row, each in zip(rows, settings, strict=True):
        label = ", ".join(f"{other}={shown_setting(each.get(other, '?'))}" for other in others)
        series.setdefault(label, []).append(row)
    return series if len(series) <= len(COLOURS) else {"": list(rows)}
