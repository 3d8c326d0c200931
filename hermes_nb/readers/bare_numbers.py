"""Numbers that only their file's name explains, as in `val_loss.txt` or `accuracy.json`."""

from __future__ import annotations

from typing import Any

from hermes_nb.readers.entries import UNNAMED_SCORE, as_measure
from hermes_nb.readers.keys import could_be_arms
from hermes_nb.readers.nested_tables import grid_records
from hermes_nb.readers.number_lists import is_point
from hermes_nb.vocabulary.labels import is_dataset, is_generic, is_method, mostly, names_statistic
from hermes_nb.vocabulary.roles import role_of, split_in
from hermes_nb.vocabulary.trends import names_history

_FEWEST_FOR_A_TREND = 9  # values that it takes to see whether a series goes anywhere


def with_names(document: Any, metric: str | None) -> Any:
    """The document as it would be with a name for its numbers. `metric` is the file's."""
    if isinstance(document, dict):
        return _with_named_values(document, metric)
    if not metric or not _is_bare(document):
        return document
    is_short = isinstance(document, list) and 1 < len(document) < _FEWEST_FOR_A_TREND
    if is_short and not names_history(metric) and not is_point(document[0]):
        return document  # as likely folds as epochs
    return {metric: document}


def _with_named_values(document: dict[Any, Any], metric: str | None) -> Any:
    for key in document:
        if role_of(str(key)) not in ("unknown", "setting"):
            return document
    keys = [str(key) for key in document]
    if (
        metric
        and any(isinstance(v, dict) for v in document.values())
        and grid_records(document, metric)
    ):
        return {metric: document}
    if (
        len(keys) < 2
        or any(map(names_statistic, keys))
        or not all(map(_is_bare, document.values()))
    ):
        return document
    named = {key: {metric or UNNAMED_SCORE: value} for key, value in document.items()}
    if mostly(is_dataset, keys) and not mostly(is_method, keys):
        return {"tasks": named}
    if not metric:
        return document
    if all(split_in(key) and is_generic(key) for key in keys):
        return named
    if could_be_arms(keys, [metric]):
        return {"arms": named}
    return {metric: document} if all(isinstance(v, list) for v in document.values()) else document


def _is_bare(value: Any) -> bool:
    values = value if isinstance(value, list) else [value]
    return bool(values) and all(as_measure(value) or is_point(value) for value in values)
