"""What the keys of a nested object say about what they hold."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from hermes_nb.formats.rounding import is_round
from hermes_nb.readers.entries import Labels, as_measure
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import (
    is_dataset,
    is_generic,
    is_method,
    mostly,
    names_statistic,
    take_step,
)
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of, split_in
from hermes_nb.vocabulary.words import WORDS, joined, words

_KNOWN = WORDS["known"]
CENTRES = ("mean", "avg", "average", "value", "score", "median", "point", "estimate")
_CENTRES = frozenset(CENTRES)


def is_wrapper(key: str) -> bool:
    return not key or joined(key) in _KNOWN["wrappers"]


@lru_cache(maxsize=1 << 14)
def holds_results(key: str) -> bool:
    return any(word in ("metrics", "scores") for word in words(key)) or role_of(key) == "score"


def names_split(key: str) -> bool:
    return split_in(key) is not None and is_generic(key)


def holds_settings(key: str, child: Mapping[Any, Any]) -> bool:
    if not (_names_settings(key) or (len(child) < 6 and any(map(_is_p_value, child)))):
        return False
    # `best_config` can hold its own score. Outside settings, so can a round number.
    is_chosen = (words(key) or ("",))[-1] in _KNOWN["config_roles"]
    return not any(
        built_in_name(str(name))
        and role_of(str(name)) == "score"
        and (_is_measured(value) or (isinstance(value, float) and not is_chosen))
        for name, value in child.items()
    )


@lru_cache(maxsize=1 << 14)
def _names_settings(key: str) -> bool:
    first, last = (words(key) or ("",))[0], (words(key) or ("",))[-1]
    subjects = (*_KNOWN["descriptions"], "dataset", "package")
    describes = last in ("info", "stats") and first in subjects
    return describes or last in _KNOWN["config_roles"] or last in _KNOWN["descriptions"]


@lru_cache(maxsize=1 << 14)
def _is_p_value(name: object) -> bool:
    return joined(str(name)) in ("p", "pvalue", "pval")


def _is_measured(value: object) -> bool:
    return isinstance(value, float) and not is_round(value)


def settings_prefix(prefix: str, key: str) -> str:
    """`args.lr` is just `lr`, as it would be in a config file of its own."""
    return prefix if joined(key) in _KNOWN["config_roles"] else f"{prefix}{key}."


def is_breakdown(key: str, members: Mapping[str, Any]) -> bool:
    """Scores by class or by layer are parts of one run, and never arms."""
    parts = words(key)
    if parts and (parts[-1] in _KNOWN["breakdowns"] or parts[0] in ("class", "classwise")):
        return True
    if any(words(name)[:1] in (("macro",), ("weighted",)) for name in members):
        return True
    first = next(iter(members.values()), None)
    return isinstance(first, dict) and "support" in first and not mostly(is_method, members)


def are_classes(children: Mapping[str, Any]) -> bool:
    """Whether any choice of them would be a breakdown, so that none need be compared."""
    have_support = all(isinstance(c, dict) and "support" in c for c in children.values())
    return have_support and not any(map(is_method, children))


def centre_of(child: Mapping[Any, Any]) -> str | None:
    """The key of the central value, when an object is the statistics of one number."""
    if _CENTRES.isdisjoint(child):
        return None
    centre = next((key for key in CENTRES if as_measure(child.get(key))), None)
    others = (str(key) for key in child if key != centre)
    return None if any(built_in_name(key) for key in others) else centre


def stated_name(key: str, child: Mapping[Any, Any]) -> str:
    """`{"name": "f1", "value": 0.9}` is named by itself, and not by the key that holds it."""
    name = child.get("name")
    return name if isinstance(name, str) and role_of(name) in METRIC_ROLES else key


def is_plain(key: str) -> bool:
    return "|" not in key and "=" not in key


def number_in(key: str) -> float:
    return take_step(key)[1] or (int(key) if key.isdecimal() else 0)


def labels_of(key: str, kind: str) -> Labels:
    """A key as labels. Each part of `2|0.1|dimer` or `(8, 'rk4')` is a label of its own."""
    if re.fullmatch(r"\(.*,.*\)", key):
        parts = [part.strip(" '\"") for part in key[1:-1].split(",")]
    else:
        parts = [part.strip() for part in key.split("," if "=" in key and "|" not in key else "|")]
    if len(parts) == 1 and "=" not in key:
        return ((kind, key),)
    named = [re.fullmatch(r"([^=(]+?) ?= ?([^=]+)", part) for part in parts]
    return tuple(
        (found[1], found[2]) if found else (f"key{place}" if len(parts) > 1 else kind, part)
        for place, (part, found) in enumerate(zip(parts, named, strict=True), 1)
    )


def could_be_arms(labels: Sequence[str], metrics: Iterable[str]) -> bool:
    """Under `f1`, unknown names may be classes, and under `loss` its terms. Not under `acc`."""
    if any(map(built_in_name, labels)):
        return False
    if mostly(is_method, labels):
        return True
    is_free = all(
        role_of(label) == "unknown" and not (is_generic(label) or names_statistic(label))
        for label in labels
    )
    return (
        is_free
        and not any(label[:1].isdigit() or is_dataset(label) for label in labels)
        and any(built_in_name(name) not in (None, *WORDS["role"]["in_parts"]) for name in metrics)
    )
