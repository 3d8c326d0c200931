"""Tables that were saved as nested objects or lists, as their records or columns."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from hermes_nb.adapters.files.columns import Rows
from hermes_nb.adapters.files.entries import as_measure
from hermes_nb.adapters.files.item_rows import are_items
from hermes_nb.adapters.files.keys import could_be_arms, is_breakdown
from hermes_nb.adapters.files.repeats import names_history
from hermes_nb.metrics.directions import built_in_name
from hermes_nb.metrics.labels import is_dataset, is_method, mostly
from hermes_nb.metrics.roles import METRIC_ROLES, role_of
from hermes_nb.metrics.words import WORDS, joined

_MANY_ITEMS = 20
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
        return [{"method": str(name), key: value} for name, value in child.items()]
    return None


def column_oriented(nested: Mapping[str, Any]) -> dict[str, list[Any]] | None:
    """Columns from `{column: {row: value}}`, as pandas writes a table by default."""
    children = list(nested.values())
    if len(children) < 2 or not all(isinstance(child, dict) and child for child in children):
        return None
    index = [str(key) for key in children[0]]
    if any(list(child) != list(children[0]) for child in children):
        return None
    if any(isinstance(value, dict | list) for child in children for value in child.values()):
        return None
    if not any(map(built_in_name, nested)):
        return None
    columns = {key: list(child.values()) for key, child in nested.items()}
    if index == [str(row) for row in range(len(index))]:
        return columns if any(role_of(key) != "score" for key in nested) else None
    return {"method": index, **columns} if could_be_arms(index, nested) else None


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
    """Rows from `{task: {method: 0.9}}` or `{method: {task: 0.9}}`, where no key is a score's."""
    children = list(members.values())
    if not all(isinstance(c, dict) and all(map(as_measure, c.values())) for c in children):
        return None
    inner = {str(key) for child in children for key in child}
    if len(inner) < 2 or any(role_of(key) != "unknown" for key in inner):
        return None
    if mostly(is_dataset, inner) and not mostly(is_method, inner):
        outer_key, inner_key = "method", "task"
    elif mostly(is_method, inner) or (
        mostly(is_dataset, members) and sum(map(is_method, inner)) > 1
    ):
        outer_key, inner_key = "task", "method"
    else:
        return None
    return [
        {outer_key: outer, inner_key: str(key), metric: value}
        for outer, child in members.items()
        for key, value in child.items()
    ]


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
