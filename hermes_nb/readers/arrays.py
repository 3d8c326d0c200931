"""NumPy arrays as entries. A long dimension is a series, and each other one a label."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from hermes_nb.formats.arrays import ONLY, Shape, read_arrays, read_shapes
from hermes_nb.formats.tables import Table
from hermes_nb.model import Curve, Metric, replace, setting_text
from hermes_nb.readers import naming
from hermes_nb.readers.entries import UNNAMED_SCORE, Entry, Labels
from hermes_nb.readers.keys import could_be_arms
from hermes_nb.readers.objects import read_document
from hermes_nb.readers.tables import read_delimited
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import is_method, label_kind, take_fold, take_seed
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of
from hermes_nb.vocabulary.summary import from_curve
from hermes_nb.vocabulary.trends import names_history
from hermes_nb.vocabulary.words import WORDS, words

Array: TypeAlias = np.ndarray[Any, Any]

ARRAYS = (".npy", ".npz")
_KNOWN = WORDS["known"]
_SERIES = 9  # values from which a dimension with no name is a series
_MOST_LEVELS = 50  # of a dimension that is a label
_MOST_RUNS = 1000
_LONGEST_UNNAMED = 100_000
_ONE_SCALE = 3  # times: repeats of one score lie closer than this
_EVALUATIONS = {"timesteps", "results", "ep_lengths"}
_PICKLED = (
    "it holds pickled objects, which are never loaded, since that can run code; "
    "save plain arrays with numpy.savez, or JSON"
)


def could_hold_scores(path: str) -> bool:
    """Whether an array file is worth its header. A dataset may have a million of them."""
    if naming.is_named_as_weights(path) or naming.is_named_as_predictions(path):
        return False
    if naming.metric_in(path) or naming.looks_like_results(path):
        return True
    is_data = any(word in _KNOWN["array_data"] for word in words(path))
    return not is_data and (naming.suffix_of(path) == ".npz" or names_history(naming.stem_of(path)))


def read_array_file(location: str, path: str) -> tuple[list[Entry], list[str]]:
    """The entries in a `.npy` or `.npz` file, and the faults to report."""
    shapes = read_shapes(location)
    if shapes.keys() >= _EVALUATIONS:
        return [_evaluations(read_arrays(location, shapes))], []
    scores = _score_names(shapes, path)
    faults = [_PICKLED] if any(shapes[key].dtype.hasobject for key in scores) else []
    if tables := {key: shapes[key] for key in scores if _is_table(shapes[key])}:
        table, *_ = read_arrays(location, tables).values()
        return _read_table(table, path)
    scores = {key: name for key, name in scores.items() if shapes[key].dtype.kind in "fiu"}
    unfit = [key for key, name in scores.items() if not _fits(shapes[key], name)]
    faults += [
        f"the array {key or 'in it'} of shape {shapes[key].sizes} is too large for scores of runs; "
        "save a mean for each run or step"
        for key in unfit
        if scores[key] != UNNAMED_SCORE or naming.is_named_as_results(path)
    ]
    scores = {key: name for key, name in scores.items() if key not in unfit}
    if not scores:
        return [], faults
    lengths = {size for key in scores for size in shapes[key].sizes}
    wanted = {k: s for k, s in shapes.items() if k in scores or _could_describe(s, lengths)}
    return _entries(read_arrays(location, wanted), scores, path), faults


def _read_table(table: Array, path: str) -> tuple[list[Entry], list[str]]:
    """A structured array. A field that is an array or a record itself is no column."""
    names = table.dtype.names or ()
    nested = [name for name in names if table.dtype[name].kind == "V"]
    columns = {name: _plain(table[name]) for name in names if name not in nested}
    entries, faults = read_delimited(Table(columns), path)
    advice = "has several values on each row, and was not read; save it as an array of its own"
    return entries, [*faults, *(f"the field {name} {advice}" for name in nested)]


def _evaluations(arrays: Mapping[str, Array]) -> Entry:
    """Stable-Baselines3's `evaluations.npz`: a row of episodes for each evaluation."""
    entry, steps = Entry(step_axis="timestep"), arrays["timesteps"].tolist()
    for name in ("results", "ep_lengths", "successes") if steps else ():
        if name in arrays and len(arrays[name]) == len(steps):
            means = arrays[name].reshape(len(steps), -1).mean(axis=1, dtype=float)
            metric = from_curve(name, Curve(steps, means.tolist()))
            entry.add_metric(replace(metric, is_headline=name == "results"))
            entry.reasons[name] = "the mean of the episodes of each evaluation"
    return entry


def _score_names(shapes: Mapping[str, Shape], path: str) -> dict[str, str]:
    """The score that each array holds: by its own name, else by its file's."""
    if named := {key: key for key in shapes if role_of(key) in METRIC_ROLES}:
        is_known = any(map(built_in_name, named)) or naming.looks_like_results(path)
        return named if is_known else {}
    metric = naming.metric_in(path) or (UNNAMED_SCORE if _is_placed_as_scores(path) else None)
    keys = [key for key in shapes if not _describes(key)]
    if metric is None or any(word in _KNOWN["array_data"] for key in keys for word in words(key)):
        return {}
    if metric == UNNAMED_SCORE:
        keys = [key for key in keys if shapes[key].dtype.kind in "fOV"]
    if len(keys) > 1:
        keys = [key for key in keys if shapes[key].sizes] or keys
    return dict.fromkeys(keys, metric)


def _is_placed_as_scores(path: str) -> bool:
    stem = naming.stem_of(path)
    if naming.is_named_as_results(path):
        return True
    if not naming.looks_like_results(path) or not _KNOWN["array_data"].keys().isdisjoint(
        words(stem)
    ):
        return False
    is_run = is_method(stem) or take_fold(take_seed(stem)[0])[0] != stem
    return is_run or any(word.startswith(("result", "score", "eval")) for word in words(path))


def _describes(key: str) -> bool:
    """Whether an array of this name says whose scores are, or when they were taken."""
    single = key.removesuffix("s")
    return bool(label_kind(key)) or role_of(single) in ("step", "seed", "fold", "setting", "count")


def _is_table(shape: Shape) -> bool:
    return bool(shape.dtype.names) and len(shape.sizes) == 1 and not shape.dtype.hasobject


def _could_describe(shape: Shape, lengths: set[int]) -> bool:
    is_short = not shape.sizes or (len(shape.sizes) == 1 and shape.sizes[0] in lengths)
    return is_short and shape.dtype.kind in "fiubUS"


def _fits(shape: Shape, name: str) -> bool:
    *others, longest = sorted(shape.sizes) or [1]
    if name == UNNAMED_SCORE and longest > _LONGEST_UNNAMED:
        return False
    are_labels = max(others, default=1) <= _MOST_LEVELS and math.prod(others) <= _MOST_RUNS
    return shape.values > 0 and are_labels


def _plain(array: Array) -> Any:
    """A float32 of 0.91 is 0.91, and not 0.9100000262."""
    if array.dtype.kind == "f" and array.dtype.itemsize < 8:
        array = array.astype(str).astype(float)
    return (np.char.decode(array, errors="replace") if array.dtype.kind == "S" else array).tolist()


def _entries(arrays: Mapping[str, Array], scores: Mapping[str, str], path: str) -> list[Entry]:
    beside = {key: _plain(array) for key, array in arrays.items() if key not in scores}
    are_named = all(key == name for key, name in scores.items())
    if are_named and all(arrays[key].ndim <= 1 for key in scores):  # as JSON would hold them
        return read_document({key: _plain(array) for key, array in arrays.items()})
    own = Entry()
    for key, value in beside.items():
        if not isinstance(value, list):
            own.add(key, value)
    lists = {key: value for key, value in beside.items() if isinstance(value, list)}
    are_keyed = len(scores) > 1 and not are_named
    metrics = set(scores.values())
    are_arms = are_keyed and (UNNAMED_SCORE in metrics or could_be_arms(list(scores), metrics))
    entries: dict[Labels, Entry] = {(): own}
    for key, name in scores.items():
        array = arrays[key].squeeze()
        if are_keyed and not are_arms:
            name = f"{key}.{name}"
        if name == UNNAMED_SCORE and key == ONLY and _are_other_scores(array, path):
            for place, value in enumerate(_plain(array)):
                own.add_metric(Metric(f"{name}{place + 1}", value))
            continue
        for labels, metric in _sliced(array, name, lists):
            labels = ((("", key),) if are_arms else ()) + labels
            entries.setdefault(labels, Entry(labels, dict(own.config))).add_metric(metric)
    return list(entries.values())


def _are_other_scores(array: Array, path: str) -> bool:
    """A few numbers in `metrics.npy`, or of unlike sizes, are not one score's repeats."""
    if array.ndim != 1 or len(array) >= _SERIES:
        return False
    sizes = np.abs(array)
    is_plural = not {"metrics", "stats"}.isdisjoint(words(naming.stem_of(path)))
    return is_plural or bool(sizes.max() > _ONE_SCALE * sizes.min())


def _sliced(array: Array, name: str, lists: Mapping[str, list[Any]]) -> list[tuple[Labels, Metric]]:
    """One metric for each combination of the dimensions that are labels."""
    keys = _dimension_names(array.shape, lists)
    along = _series_dimension(array.shape, keys, name)
    levels = [
        [(key.removesuffix("s"), setting_text(level)) for level in lists[key]]
        if key
        else [("", str(place)) for place in range(size)]
        for dimension, (key, size) in enumerate(zip(keys, array.shape, strict=True))
        if dimension != along
    ]
    if along is not None:
        array = np.moveaxis(array, along, -1)
    found = []
    for index in np.ndindex(*map(len, levels)):
        values = _plain(np.asarray(array[index]))
        if along is None:
            metric = Metric(name, float(values))
        else:
            steps = lists[keys[along]] if keys[along] else range(len(values))
            metric = from_curve(name, Curve(steps, list(map(float, values))))
        found.append((tuple(level[at] for level, at in zip(levels, index, strict=True)), metric))
    return found


def _dimension_names(sizes: tuple[int, ...], lists: Mapping[str, list[Any]]) -> list[str]:
    """The list, such as `seeds`, that is as long as each dimension and no other one."""
    names = []
    for size in sizes:
        fitting = [
            key
            for key, values in lists.items()
            if len(values) == len(set(values)) == size
            and (_describes(key) or isinstance(values[0], str))
        ]
        names.append(fitting[0] if fitting and sizes.count(size) == 1 else "")
    return names


def _series_dimension(sizes: tuple[int, ...], keys: list[str], name: str) -> int | None:
    for dimension, key in enumerate(keys):
        if key and role_of(key.removesuffix("s")) == "step":
            return dimension
    unnamed = [dimension for dimension, key in enumerate(keys) if not key]
    longest = max(reversed(unnamed), key=sizes.__getitem__, default=None)
    is_series = longest is not None and (
        sizes[longest] >= _SERIES or (len(sizes) == 1 and names_history(name))
    )
    return longest if is_series else None
