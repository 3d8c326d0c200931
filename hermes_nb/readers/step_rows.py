"""Tables with one row for each step: a curve for each metric of each run."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

from hermes_nb.model import Curve
from hermes_nb.readers.columns import Rows, is_unnamed, number
from hermes_nb.readers.entries import Entry, as_measure
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.history import earlier_ends, from_history
from hermes_nb.vocabulary.labels import label_kind
from hermes_nb.vocabulary.roles import METRIC_ROLES, Role, is_incidental
from hermes_nb.vocabulary.trends import names_history, rises
from hermes_nb.vocabulary.values import whole
from hermes_nb.vocabulary.words import WORDS, joined, leaf, words

_RATES = ("lr", "learningrate")
_WRITTEN_STEP = re.compile(r"\[?(\d{1,12})(?: ?/ ?\d+)?\]?")
_ITERATIONS = ("iteration", "iter", "itr")
_FEW_BUDGETS = 8
_ENOUGH_PAIRS = 200
_FEW = 30  # rows that a sweep could have been written in


def read_steps(rows: Rows) -> list[Entry]:
    """One entry for each group of rows that a step column orders; none if no column does."""
    order = WORDS["role"]["steps"]
    steps = [name for name in rows.with_role("step") if name not in rows.settings]
    steps = [name for name in steps if not _is_budget(rows, name)] or _agent_frames(rows)
    steps.sort(key=lambda name: order.get(joined(name), order.get(joined(leaf(name)), 0)))
    names = rows.run_columns()
    if not steps:
        is_history = not names and _is_bare_history(rows)
        return [_curves(rows, [], (), None, list(range(rows.size)))] if is_history else []
    if any(label_kind(n) == "arms" and rows.distinct(n) * 2 > rows.size > 1 for n in rows.texts):
        return []
    swept = _swept_columns(rows, names)
    names += _within_each_step(rows, names, swept, steps)
    swept = [name for name in swept if name not in names]
    for columns in (names, names + swept):
        groups = rows.groups(columns)
        if len(groups) * 2 > rows.size > 1:
            return []
        for step in steps:
            if all(_is_ordered(rows.columns[step], places) for places in groups.values()):
                return [_curves(rows, columns, key, step, places) for key, places in groups.items()]
    if swept or rows.distinct(steps[0]) < 3:
        return []
    # A resumed or restarted job goes back in its steps. The last row written is still its end.
    return [_curves(rows, names, key, steps[0], places) for key, places in groups.items()]


def _within_each_step(
    rows: Rows, names: list[str], swept: list[str], steps: list[str]
) -> list[str]:
    """A column such as `client`, which has a row for each of its levels at every step."""
    if not swept or (moments := len(rows.groups([*names, *steps]))) * 2 > rows.size:
        return []
    for name in swept:
        is_label = name not in rows.pins and rows.role(name) in ("unknown", "setting")
        if is_label and joined(name) not in _RATES:
            parted = len(rows.groups([*names, *steps, name]))
            if parted == rows.size >= 0.75 * moments * rows.distinct(name):
                return [name]
    return []


def with_steps_as_numbers(rows: Rows) -> Rows:
    """Elsewhere `007` and `7/50` are names. Under `epoch`, they are 7."""
    written = [
        name
        for name, cells in rows.columns.items()
        if rows.role(name) == "step" and _has_written_steps(cells)
    ]
    if not written:
        return rows
    return Rows(
        [
            record | {name: _step(record[name]) for name in written if name in record}
            for record in map(dict, rows.records)
        ]
    ).pinned(rows.pins)


def _has_written_steps(cells: list[Any]) -> bool:
    return any(isinstance(cell, str) and _WRITTEN_STEP.fullmatch(cell) for cell in cells[:_FEW])


def _step(cell: Any) -> Any:
    found = _WRITTEN_STEP.fullmatch(cell) if isinstance(cell, str) else None
    return int(found[1]) if found else cell


def with_iterations_as_repeats(rows: Rows) -> Rows:
    """An `iteration` along which no score rises or falls numbers repeats, and not steps."""
    steps = rows.with_role("step")
    if (
        len(steps) != 1
        or joined(steps[0]) not in _ITERATIONS
        or rows.with_role("seed")
        or rows.having("step")
    ):
        return rows
    scores = rows.with_role("score")
    if rows.distinct(steps[0]) > _FEW or any("loss" in words(name) for name in scores):
        return rows
    names = rows.run_columns()
    for columns in (names, names + [n for n in _swept_columns(rows, names) if n != steps[0]]):
        groups = list(rows.groups(columns).values())
        ordered = sum(_is_ordered(rows.columns[steps[0]], places) for places in groups)
        if is_counted := 4 * ordered > 3 * len(groups):  # a few may have been run again
            break
    costs = [] if scores else rows.with_role("cost")
    # Timings are repeated as a rule. Only a total that keeps growing follows its iterations.
    is_timed = bool(costs) and not any(_is_ordered(rows.columns[n], groups[0]) for n in costs)
    is_level = bool(scores) and not any(_may_trend(rows.columns[n], groups) for n in scores)
    if not is_counted or not (is_timed or is_level):
        return rows
    renamed = {steps[0]: f"{steps[0]}.repeat"}
    cells_of = {renamed.get(name, name): cells for name, cells in rows.columns.items()}
    return Rows.from_columns(cells_of).pinned(rows.pins)


def _may_trend(cells: list[Any], groups: list[list[int]]) -> bool:
    """Whether later rows mostly lie on one side of earlier ones, or are too few to tell."""
    found = rises(
        [value for place in places[:_FEW] if (value := number(cells[place])) is not None]
        for places in groups
    )
    return len(found) < _ENOUGH_PAIRS or abs(fmean(found) - 0.5) > 0.1


def _is_budget(rows: Rows, step: str) -> bool:
    """One `epoch` for all rows, or `epochs` beside other settings, is a setting of each run."""
    if step in rows.pins:
        return False
    if rows.size > 1 and rows.distinct(step) == 1:
        return True
    if (
        label_kind(step) == "tuned"
        and joined(step) != "epochs"
        and rows.distinct(step) <= _FEW_BUDGETS
    ):
        return _are_uneven(sorted(set(map(number, rows.columns[step])) - {None}))
    if not joined(step).endswith("s") or "total" in joined(step) or rows.size >= _FEW:
        return False
    if rows.size <= _FEW_BUDGETS and _are_uneven(rows.columns[step]) and not rows.run_columns():
        return not any(map(names_history, rows.scores))
    others = set(rows.columns) - {step, *rows.scores, *rows.run_columns()}
    return any(label_kind(name) and rows.distinct(name) > 1 for name in others)


def _are_uneven(cells: list[Any]) -> bool:
    """10, 50 and 100 are budgets that someone tried. A log counts evenly, but may stop short."""
    steps = [step for step in map(number, cells) if step is not None]
    gaps = [later - earlier for earlier, later in pairwise(steps) if earlier > 1]
    return any(later > earlier for earlier, later in pairwise(gaps))


def _agent_frames(rows: Rows) -> list[str]:
    """Frames count an agent's steps. Those of a video are no history."""
    has_rewards = any("reward" in words(name) or "return" in words(name) for name in rows.scores)
    return [name for name in rows.numeric if has_rewards and joined(name) in ("frame", "frames")]


def _is_bare_history(rows: Rows) -> bool:
    """Rows of scores with nothing that could tell one run from another: a loss, or a long trend."""
    unknown = rows.with_role("unknown") if rows.size >= _FEW else ()
    first = next(iter(rows.columns), None)  # where a swept setting would stand
    measured = {*rows.scores, *(n for n in unknown if n != first and not label_kind(n))}
    others = [n for n in rows.columns if n not in measured and rows.distinct(n) > 1]
    allowed = ("timestamp", *(_RATES if rows.size >= _FEW else ()))
    if not all(joined(n) in allowed or (is_unnamed(n) and n in rows.numeric) for n in others):
        return False
    if any(rows.is_level(name) and rows.distinct(name) > 1 for name in measured):
        return False
    histories = ("loss", *WORDS["role"]["rewards"])
    if any(built_in_name(name) in histories for name in rows.scores):
        return rows.size > 2
    thinned = [list(range(0, rows.size, rows.size // _FEW or 1))]
    is_scored = rows.size >= _FEW and any(map(built_in_name, rows.scores))
    return is_scored and all(_may_trend(rows.columns[n], thinned) for n in rows.with_role("score"))


def _swept_columns(rows: Rows, names: list[str]) -> list[str]:
    """Further columns that take few values, and so could part the rows into several curves."""
    settings = {*rows.with_role("setting"), *rows.texts, *rows.settings}
    return [
        name
        for name in rows.columns
        if name not in names
        and rows.repeats(name)
        and not is_incidental(name)
        and (name in settings or rows.is_level(name))
    ]


def _is_ordered(cells: list[Any], places: list[int]) -> bool:
    steps = [step for place in places if (step := number(cells[place])) is not None]
    return 2 * len(steps) >= len(places) and all(a <= b for a, b in pairwise(steps))


def _as_logged(cells: list[Any], places: list[int]) -> list[int]:
    """Rows that were sorted, by score or as text, go back to their steps' order.

    A resumed job goes back too, but seldom, or over steps that it has had.
    """
    steps = [step for place in places if (step := number(cells[place])) is not None]
    returns = sum(later < earlier for earlier, later in pairwise(steps))
    if not returns or len(set(steps)) < len(places):
        return places
    is_sorted = 4 * returns > len(steps) or steps == sorted(steps, key=lambda step: f"{step:.0f}")
    return [place for _, place in sorted(zip(steps, places, strict=True))] if is_sorted else places


def _curves(
    rows: Rows, names: list[str], key: Sequence[Any], step: str | None, places: list[int]
) -> Entry:
    entry = rows.shared_entry(names, key, places)
    entry.step_axis = step or ""
    places = _as_logged(rows.columns[step], places) if step else places
    steps, last = [], 0.0
    for count, place in enumerate(places):
        stated = number(rows.columns[step][place]) if step else float(count)
        steps.append(last := last if stated is None or stated != stated else stated)
    # The `steps` of an episode go up and down, so they are what it took.
    lengths = [
        n
        for n in rows.with_role("step")
        if joined(n) == "steps" and not _is_ordered(rows.columns[n], places)
    ]
    for name in (*rows.with_role(*METRIC_ROLES, "unknown", "spread"), *lengths):
        if name in entry.config or name == step or is_unnamed(name):
            continue
        cells = rows.columns[name]
        logged = ((at, cells[place]) for at, place in zip(steps, places, strict=True))
        points = [
            (at, v) for at, cell in logged if cell is not None and (v := number(cell)) is not None
        ]
        if points:
            _add_curve(entry, name, Curve(*zip(*points, strict=True)), rows.role(name))
            if (final := as_measure(cells[places[-1]])) and final.unit == "%":
                entry.units[name] = final.unit
    entry.settle()
    return entry


def _add_curve(entry: Entry, name: str, curve: Curve, role: Role) -> None:
    if role == "cost" and "time" in name.lower() and 1e9 < curve.values[0] < 4e9:
        entry.reasons[name] = "it is the time of day"
    elif role == "spread":
        entry.add(name, curve.values[-1])
    elif role == "unknown" and len(set(curve.values)) == 1 < len(curve.values):
        entry.config[name] = whole(curve.values[0])
        entry.reasons[name] = "it is the same at every step"
    else:
        entry.add_metric(metric := from_history(name, curve))
        entry.note_replaced(name, earlier_ends(curve) if metric.history == "restarted" else ())
        if role == "unknown":
            entry.reasons[name] = "it is logged step by step"
