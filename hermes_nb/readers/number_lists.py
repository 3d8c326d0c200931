"""Lists of plain values in an object: curves, a table by columns, or numbers with no names."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

from hermes_nb.formats.documents import as_setting
from hermes_nb.formats.numbers import Measure, as_number
from hermes_nb.formats.rounding import agree
from hermes_nb.model import Curve, Samples, replace
from hermes_nb.readers import keys
from hermes_nb.readers.entries import Entry
from hermes_nb.readers.error_bars import subject
from hermes_nb.vocabulary.directions import built_in_name, direction_of
from hermes_nb.vocabulary.labels import is_amount, is_method, label_kind, mostly, names_statistic
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of, split_in
from hermes_nb.vocabulary.summary import from_curve, from_samples
from hermes_nb.vocabulary.trends import listed, names_history
from hermes_nb.vocabulary.words import WORDS, joined, words

_REPLICATES = re.compile(r"seed|fold|(?<![a-z])(cv|runs|trials|repeats)(?![a-z])", re.IGNORECASE)
_ITEMS = re.compile(r"per[_ ]?(sample|item|example|image|query|question)", re.IGNORECASE)
_SHORTEST_DATA = 12
_SHORTEST_HISTORY = 5


def read_number_lists(
    entry: Entry, lists: Mapping[str, list[Any]], prefix: str, parent: str
) -> dict[str, list[Any]] | None:
    """Add the lists to the entry. Those that are the columns of a table of runs are returned."""
    series = {key: v for key, v in lists.items() if _is_series(prefix + key, v, parent)}
    series |= _unknown_series(lists, series, parent)
    if "xs" in lists and _is_series("value", lists.get("ys", []), ""):
        series["ys"] = lists["ys"]
    is_history = names_history(parent) or any(_is_of_training(key) for key in series)
    classes = _class_names(lists)
    axis = None if classes else _axis_of_runs(lists, series)
    table = {k: v for k, v in lists.items() if axis and len(v) == len(lists[axis])}
    steps = _steps_by_length(lists)
    for key, values in lists.items():
        name = prefix + key
        if key in table or not values:
            continue
        if key in series and len(values) == len(classes):
            for label, value in zip(classes, values, strict=True):
                entry.add(f"{prefix}{label}.{key}", value, among_results=True)
        elif key in series:
            _read_series(entry, name, values, steps.get(len(values)), parent, is_history)
        elif role_of(name) == "spread" and len(values) == 2 and "ci" in joined(key):
            entry.add(f"{name}_low", values[0])
            entry.add(f"{name}_high", values[1])
        elif _holds_measurements(name, values):
            entry.unnamed.append(name)
        elif len(values) < _SHORTEST_DATA and role_of(name) != "step" and key != "xs":
            entry.config[name] = as_setting(values)
    return {_singular(key) if key == axis else key: table[key] for key in table} or None


def _unknown_series(
    lists: Mapping[str, list[Any]], series: Mapping[str, list[Any]], parent: str
) -> dict[str, list[Any]]:
    """A name that says nothing is a curve's if it has a split, or is as long as a history."""
    histories = {
        len(values)
        for key, values in lists.items()
        if _names_steps(key) or (key in series and names_history(key))
    }
    return {
        key: values
        for key, values in lists.items()
        if len(values) >= _SHORTEST_HISTORY
        and (role_of(key) == "unknown" or (role_of(key) == "setting" and is_amount(key)))
        and not (_names_steps(key) or names_statistic(key) or keys.is_breakdown(parent, {}))
        and (len(values) in histories or (split_in(key) and _holds_measurements(key, values)))
        and all(as_number(value) is not None for value in values)
        and len(set(values)) > 1
    }


def _is_of_training(key: str) -> bool:
    return names_history(key) and built_in_name(key) not in WORDS["role"]["rewards"]


def _names_steps(key: str) -> bool:
    return role_of(key) == "step" or (words(key) or ("",))[-1] in ("steps", "epochs", "xs")


def _class_names(lists: Mapping[str, list[Any]]) -> list[str]:
    """The classes that lists of scores run over, unless the lists are a history."""
    if any(role_of(key) == "step" or "loss" in words(key) for key in lists):
        return []
    for key, values in lists.items():
        are_names = len(values) > 1 and all(isinstance(value, str) for value in values)
        if are_names and keys.is_breakdown(key, {}) and not mostly(is_method, values):
            return values
    return []


def _singular(key: str) -> str:
    return re.sub(r"(_values|_list|(?<=\w{2})(?<!s)s)$", "", key)


def _holds_measurements(name: str, values: list[Any]) -> bool:
    if role_of(name) == "score" and split_in(name) and any(map(as_number, values)):
        return True
    first = values[0][0] if isinstance(values[0], list) and values[0] else values[0]
    is_measured = isinstance(first, float) and (not name or float(f"{first:.3g}") != first)
    return is_measured and role_of(name) in ("unknown", "score")


def _is_series(name: str, values: list[Any], parent: str) -> bool:
    is_history = re.search("hist|curve", parent.lower()) and role_of(name) == "unknown"
    if role_of(name) not in METRIC_ROLES and not is_history:
        return False
    if keys.is_breakdown(name, {}) or keys.is_breakdown(parent, {}) or _is_threshold_curve(name):
        return False
    present = [value for value in values if value is not None]
    return bool(present) and all(as_number(v) is not None or is_point(v) for v in present)


def _is_threshold_curve(name: str) -> bool:
    return words(name)[-1] in ("fpr", "tpr") or bool(re.search(r"(roc|pr)_curve", name.lower()))


def is_point(value: Any) -> bool:
    """`[step, value]`, or `[time, step, value]` as TensorBoard exports it."""
    if not isinstance(value, list) or not (len(value) == 2 or _opens_with_a_time(value)):
        return False
    return isinstance(value[-2], int) and isinstance(value[-1], float)


def _opens_with_a_time(value: list[Any]) -> bool:
    return len(value) == 3 and isinstance(value[0], float) and value[0] > 1e9


def _axis_of_runs(lists: Mapping[str, list[Any]], series: Mapping[str, list[Any]]) -> str | None:
    """A list as long as the scores that says whose each is: seeds, arms or a swept setting."""
    lengths = {len(values) for values in series.values() if len(values) > 1}
    beside = {k: v for k, v in lists.items() if k not in series and len(v) in lengths}
    if any(role_of(key) == "step" or key == "xs" for key in beside):
        return None
    for key, values in beside.items():
        single = _singular(key)
        if any(isinstance(value, dict | list) for value in values):
            continue
        if role_of(single) in ("seed", "fold") or label_kind(single) in ("arms", "conditions"):
            return key
        is_swept = role_of(single) == "setting" and len(set(values)) == len(values) <= 30
        if is_swept and not any(split_in(name) == "train" for name in series):
            return key
    return None


def _steps_by_length(lists: Mapping[str, list[Any]]) -> dict[int, list[float]]:
    """The first list of steps of each length."""
    found: dict[int, list[float]] = {}
    for name, values in lists.items():
        if _names_steps(name) and len(values) not in found:
            steps = [step for value in values if (step := as_number(value)) is not None]
            if len(steps) == len(values) and all(a <= b for a, b in pairwise(steps)):
                found[len(values)] = steps
    return found


def _read_series(
    entry: Entry,
    name: str,
    values: list[Any],
    steps: list[float] | None,
    parent: str,
    is_history: bool,
) -> None:
    points = [
        (float(value[-2]), value[-1]) if isinstance(value, list) else (step, as_number(value))
        for step, value in zip(steps or range(len(values)), values, strict=True)
    ]
    curve = Curve(*zip(*[(s, v) for s, v in points if v is not None], strict=True))
    if steps or isinstance(values[0], list):
        entry.add_metric(from_curve(name, curve))
    elif _is_summarised(entry, name, curve):
        entry.reasons[name] = "its mean is stated beside it"
    elif _REPLICATES.search(f"{parent} {name}") or _ITEMS.search(name):
        entry.add_metric(from_samples(name, Samples(None, curve.values)))
        entry.reasons[name] = "the mean of a list by seed, fold or item"
    elif len(values) == 1:
        entry.add(name, curve.values[0], among_results=True)
    elif not is_history and _could_be_mean_and_spread(name, curve.values):
        _read_pair(entry, name, *curve.values)
    else:
        is_open = len(curve.values) == len(values) and not names_history(parent)
        counted = Curve(range(len(values)), curve.values) if is_open else curve
        entry.add_metric(from_curve(name, counted))


def _could_be_mean_and_spread(name: str, values: Sequence[float]) -> bool:
    is_score = role_of(name) == "score" and built_in_name(name) != "loss"
    return len(values) == 2 and is_score and 0 <= 2 * values[1] < values[0]


def _read_pair(entry: Entry, name: str, first: float, second: float) -> None:
    """No accuracy halves in two epochs. An error can, and then nothing tells which this is."""
    if direction_of(name, {}) == "higher":
        entry.add(name, Measure(first, second), among_results=True)
        entry.reasons[name] = "a pair whose second number is small is a mean and its spread"
    else:
        entry.unnamed.append(name)


def _is_summarised(entry: Entry, name: str, curve: Curve) -> bool:
    """A list whose mean is stated as the same score is its replicates, not its history."""
    if len(curve.values) < 2 or (len(set(curve.values)) == 1 and not entry.spreads):
        return False
    score = built_in_name(name) or subject(name)[-1:]
    stated = (m for m in entry.metrics.values() if m.basis == "stated")
    alike = [m.value for m in stated if (built_in_name(m.name) or subject(m.name)[-1:]) == score]
    finite = all(abs(value) < 1e300 for value in curve.values)
    return finite and any(agree(value, fmean(curve.values)) for value in alike)


def mark_bare_lists(entries: Sequence[Entry]) -> None:
    """Leave a file's stepless lists for the layout to judge, unless a name says they are curves."""
    found = [
        (entry, metric, metric.curve.values)
        for entry in entries
        for metric in entry.metrics.values()
        if metric.curve and isinstance(metric.curve.steps, range)
    ]
    if not found:
        return
    scores = {m.name for _, m, _ in found if role_of(m.name) == "score"}
    if any(names_history(name.replace("loss", "")) for name in scores):
        return
    if all("loss" in words(name) for name in scores):
        return  # a loss alone is nearly always a history, however flat
    for entry, metric, values in found:
        entry.metrics[metric.name, metric.condition] = replace(metric, listed=listed(values))
