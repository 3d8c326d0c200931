"""Python values as columns of one type each, so that every frame can be written to Parquet."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hermes_nb.model import Config, setting_text
from hermes_nb.views.page import NONE

Nones: TypeAlias = Mapping[str, Sequence[int]]  # by column, the rows that recorded none
_NUMBERS = {int, float, np.float64, np.float32, np.int64, np.int32}


def typed(values: Sequence[Any]) -> Any:
    """The narrowest array for the values; text, when numbers and words are mixed."""
    kinds = set(map(type, values))
    has_gaps = type(None) in kinds
    kinds.discard(type(None))
    try:
        if kinds == {bool}:
            return pd.array(values, dtype="boolean") if has_gaps else np.array(values, dtype=bool)
        if kinds == {int}:
            return _integers_with_gaps(values) if has_gaps else np.array(values, dtype=np.int64)
        if kinds and kinds <= _NUMBERS:
            return floats(values)
    except (OverflowError, TypeError, ValueError):
        pass  # An integer beyond 64 bits is an identifier, and keeps its digits as text.
    if len(kinds) > 1 or kinds == {int}:
        values = [None if value is None else setting_text(value) for value in values]
    elif kinds - {str}:
        return pd.Series(values).array
    return texts(values)


def _integers_with_gaps(values: Sequence[int | None]) -> Any:
    """`pd.array` gives the same, but slowly for a frame of thousands of such columns."""
    held = np.array(values, dtype=object)
    missing = np.equal(held, np.array(None))
    held[missing] = 0
    return pd.arrays.IntegerArray(held.astype(np.int64), missing)


def floats(values: Sequence[float | None]) -> Any:
    return np.array(values, dtype=float)


def counts(values: Sequence[int | None]) -> Any:
    numbers = floats(values)
    missing = np.isnan(numbers)
    return pd.arrays.IntegerArray(np.where(missing, 0, numbers).astype(np.int64), missing)


def texts(values: Sequence[str | None]) -> Any:
    try:
        return pd.Series(np.array(values, dtype=object)).array
    except UnicodeEncodeError:  # a file name that is not valid UTF-8
        return texts([text and text.encode(errors="backslashreplace").decode() for text in values])


def seeds(values: Sequence[str | None]) -> Any:
    """Integers when every seed is one, so that `df.seed == 1` finds it."""
    numbers = {
        seed: int(seed) for seed in set(values) if seed and seed.isdecimal() and len(seed) < 16
    }
    if any(str(numbers.get(seed)) != seed for seed in set(values) if seed is not None):
        return texts(values)
    return counts([None if seed is None else numbers[seed] for seed in values])


def field(records: Iterable[object], name: str) -> list[Any]:
    return list(map(attrgetter(name), records))


def spread(prefix: str, mappings: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """One column for each key that any of the mappings has, in order of first appearance."""
    if len(set(map(tuple, mappings))) == 1:
        rows = zip(*[mapping.values() for mapping in mappings], strict=True)
        return {prefix + key: typed(list(row)) for key, row in zip(mappings[0], rows, strict=True)}
    columns: dict[str, list[Any]] = {}
    for place, mapping in enumerate(mappings):
        for key, value in mapping.items():
            try:
                columns[key][place] = value
            except KeyError:
                columns[key] = [None] * len(mappings)
                columns[key][place] = value
    return {prefix + key: typed(values) for key, values in columns.items()}


def setting_columns(configs: Sequence[Config]) -> tuple[dict[str, Any], Nones]:
    """A `config.KEY` column for each setting, in which a recorded none is the word.

    Beside numbers or truth values it is a gap, so that the column keeps its type. Where those gaps
    lie is returned too, for display.
    """
    columns = spread("config.", configs)
    nones: dict[str, list[int]] = {}
    for place, config in enumerate(configs):
        if None in config.values():
            for key in (key for key, value in config.items() if value is None):
                nones.setdefault(f"config.{key}", []).append(place)
    for name in [name for name in nones if columns[name].dtype.kind == "O"]:
        columns[name] = texts(with_none_at(columns[name], nones.pop(name)))
    return columns, nones


def with_none_at(column: Iterable[Any], places: Iterable[int]) -> list[Any]:
    values = plain_values(column)
    for place in places:
        values[place] = NONE
    return values


def is_missing(value: object) -> bool:
    return value is None or value is pd.NA or value is pd.NaT or value != value


def plain_values(column: Iterable[Any]) -> list[Any]:
    """A column as Python values, with None for every way of being missing."""
    values = (value.tolist() if hasattr(value, "tolist") else value for value in column)
    return [None if is_missing(value) else value for value in values]
