"""Tables that were saved as nested objects or lists, as their records or columns."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hermes_nb.readers.columns import Rows
from hermes_nb.readers.entries import as_measure
from hermes_nb.readers.item_rows import are_items
from hermes_nb.readers.keys import could_be_arms, is_breakdown, is_wrapper
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import (
    is_dataset,
    is_method,
    mostly,
    names_statistic,
    take_fold,
    take_seed,
)
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of, split_in
from hermes_nb.vocabulary.trends import names_history
from hermes_nb.vocabulary.words import WORDS, joined

_MANY_ITEMS = 20
_DEEPEST_GRID = 5
_MANY_VALUES = 50


def numbers_by_label(key: str, child: Mapping[Any, Any]) -> list[dict[str, Any]] | None:
    """Records from a score's name over plain numbers by step, or over numbers by method."""
    if role_of(key) not in METRIC_ROLES or len(child) < 2 or is_breakdown(key, {}):
        return None
    firsts = (v[0] if isinstance(v, list) and v else v for v in child.values())
    if not all(map(as_measure, firsts)):
        return None
    names = [str(name) for name in child]
    if re.search("epoch|step|hist|loss", key.lower()) and all(n.isdecimal() for n in names):
        return [{"step": int(name), key: value} for name, value in child.items()]
    if mostly(is_method, names) and not any(map(built_in_name, names)):
        return [{key_names(1)[0]: str(name), key: value} for name, value in child.items()]
    return None


def column_oriented(nested: Mapping[str, Any]) -> dict[str, list[Any]] | None:
    """Columns from `{column: {row: value}}`, as pandas writes a table by default."""
    children = list(nested.values())
    if len(children) < 2 or not any(map(built_in_name, nested)):
        return None
    if not all(isinstance(child, dict) and child for child in children):
        return None
    index = [str(key) for key in children[0]]
    if any(list(child) != list(children[0]) for child in children):
        return None
    if any(isinstance(value, dict | list) for child in children for value in child.values()):
        return None
    columns = {key: list(child.values()) for key, child in nested.items()}
    if index == [str(row) for row in range(len(index))]:
        return columns if any(role_of(key) != "score" for key in nested) else None
    return {key_names(1)[0]: index, **columns} if could_be_arms(index, nested) else None


def records_under_header(document: Any) -> list[dict[str, Any]] | None:
    """A table as lists: a header and then rows, or `columns` and `data` as pandas and W&B write."""
    if isinstance(document, dict) and "columns" in document:
        header, body = document["columns"], document.get("data")
    elif isinstance(document, list) and document:
        header, body = document[0], document[1:]
    else:
        return None
    if not isinstance(header, list) or not all(isinstance(name, str) for name in header):
        return None
    if not isinstance(body, list) or not any(map(built_in_name, header)):
        return None
    if not all(isinstance(row, list) and len(row) == len(header) for row in body):
        return None
    return [dict(zip(header, row, strict=True)) for row in body]


def grid_records(members: Mapping[str, Any], metric: str) -> list[dict[str, Any]] | None:
    """Rows from `{task: {method: 0.9}}` and the like, at any depth, where no key is a score's."""
    found: list[tuple[tuple[str, ...], Any]] = []
    for keys, value in _leaves(members, ()):
        is_score = role_of(keys[-1]) in METRIC_ROLES and not is_method(keys[-1]) if keys else False
        if (found and len(keys) != len(found[0][0])) or (is_score and not _is_repeat(keys[-1])):
            return None
        found.append((keys, value))
    if not found:
        return None
    levels = [set(level) for level in zip(*(keys for keys, _ in found), strict=True)]
    if (
        not all(as_measure(value) or _is_numbers(value) for _, value in found)
        or len(levels[-1]) < 2
    ):
        return None
    are_repeats = all(map(_is_repeat, levels[-1]))
    named = [key for level in levels[: -1 if are_repeats else None] for key in level]
    if any(
        role_of(key) in (*METRIC_ROLES, "spread", "count") and not is_method(key) for key in named
    ):
        return None
    if any(
        names_statistic(key) or is_wrapper(key) or split_in(key) == joined(key) for key in named
    ):
        return None
    is_named = built_in_name(metric) not in (None, *WORDS["role"]["in_parts"])
    is_known = mostly(is_dataset, levels[-1]) or mostly(is_method, levels[-1])
    is_known |= mostly(is_dataset, levels[0]) and sum(map(is_method, levels[-1])) > 1
    if not are_repeats and (len(levels) < 2 or not (is_named or is_known)):
        return None
    if not are_repeats and not is_named and any(role_of(key) != "unknown" for key in levels[-1]):
        return None
    return [dict(zip(key_names(len(keys)), keys, strict=True)) | {metric: v} for keys, v in found]


def _is_repeat(key: str) -> bool:
    return not take_fold(take_seed(key)[0])[0]


def key_names(count: int) -> list[str]:
    """Columns for levels of keys. The authors gave them no names, and neither does a reader."""
    return [f"Unnamed: key {depth}" for depth in range(1, count + 1)]


def _leaves(child: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not isinstance(child, dict) or not child or len(keys) == _DEEPEST_GRID:
        yield keys, child
        return
    for key, value in child.items():
        yield from _leaves(value, (*keys, str(key)))


def _is_numbers(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(as_measure, value))


def records_by_id(child: Mapping[Any, Any]) -> list[dict[str, Any]] | None:
    """Records from `{id: {"answer": ..., "prediction": ...}}`, which holds items and no runs."""
    if len(child) < _MANY_ITEMS or not all(isinstance(item, dict) for item in child.values()):
        return None
    first = next(iter(child.values()))
    if not any(joined(str(key)) in WORDS["label"]["sample_evidence"] for key in first):
        return None
    records = [{"id": str(key), **item} for key, item in child.items()]
    return records if are_items(Rows(records[:_MANY_ITEMS])) else None


def keyed_items(items: Sequence[Any]) -> dict[str, Any] | None:
    """One object from `[{"a": {...}}, {"b": {...}}]` or `[["a", {...}], ["b", {...}]]`."""
    found: dict[str, Any] = {}
    for item in items:
        pair = next(iter(item.items())) if isinstance(item, dict) and len(item) == 1 else item
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            return None
        if not isinstance(pair[0], str) or not isinstance(pair[1], dict) or pair[0] in found:
            return None
        found[pair[0]] = pair[1]
    return found


def numbered_values(key: str, child: Mapping[Any, Any]) -> list[Any] | None:
    """A score's `{"0": 0.4, "1": 0.7, ...}` as a list, when it is too long to be by class."""
    if len(child) < _MANY_VALUES or role_of(key) not in METRIC_ROLES or is_breakdown(key, {}):
        return None
    if built_in_name(key) in WORDS["role"]["in_parts"] and not names_history(key):
        return None
    is_counted = all(str(name) == str(place) for place, name in enumerate(child))
    return list(child.values()) if is_counted and all(map(as_measure, child.values())) else None
