"""The children of an object that are alike, and so are arms, tasks, seeds or steps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from hermes_nb.formats.numbers import as_number
from hermes_nb.readers.entries import as_measure
from hermes_nb.readers.keys import CENTRES, centre_of, holds_settings, is_wrapper
from hermes_nb.readers.summary_rows import marks_summary
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import (
    is_ablation,
    is_dataset,
    is_generic,
    is_method,
    label_kind,
    mostly,
    names_statistic,
    take_step,
)
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of, split_in
from hermes_nb.vocabulary.values import is_statistic
from hermes_nb.vocabulary.words import WORDS, joined, words

_STATISTICS = {
    *CENTRES,
    "means",
    "stds",
    "stderrs",
    "min",
    "max",
    "best",
    "final",
    "last",
    "first",
}
DATA = "known datasets"  # a kind of keys that no word of the file names
_AVERAGES = {"macro", "micro", "weighted"}


def number_names(child: Any, depth: int = 0) -> set[str]:
    """The keys under which numbers lie, at any depth."""
    if isinstance(child, list):
        return number_names(child[0], depth + 1) if child else set()
    if not isinstance(child, dict) or depth > 6:
        return set()
    found: set[str] = set()
    for key, value in child.items():
        first = value[0] if isinstance(value, list) and value else value
        if type(first) is float:
            found.add(str(key))
        elif isinstance(first, dict):
            if not holds_settings(str(key), first):
                found |= {str(key)} if centre_of(first) else number_names(first, depth + 1)
        elif as_measure(first):
            found.add(str(key))
    return found


def _could_be_member(key: str, child: Any) -> bool:
    if isinstance(child, list) and not (child and isinstance(child[0], dict)):
        return False
    if _names_no_member(key) or holds_settings(key, child if isinstance(child, dict) else {}):
        return False
    # A key such as `f1` names a number. One such as `focal_loss` over `acc` names an arm.
    if role_of(key) in METRIC_ROLES:
        return any(map(built_in_name, number_names(child))) and not built_in_name(key)
    return True


@lru_cache(maxsize=1 << 14)
def _names_no_member(key: str) -> bool:
    if is_generic(key) or is_wrapper(key) or joined(key) in _STATISTICS | _AVERAGES:
        return True
    return "metrics" in words(key) and bool(split_in(key))


def alike_children(nested: Mapping[str, Any], parent: str) -> dict[str, Any]:
    """The children that report the same numbers as one another."""
    has_spread = any(role_of(key) == "spread" for key in nested)
    if any(joined(key) in CENTRES for key in nested):  # elsewhere `std` can be short for standard
        nested = {key: child for key, child in nested.items() if role_of(key) != "spread"}
    summaries = {k for k, child in nested.items() if isinstance(child, dict) and centre_of(child)}
    if any(map(built_in_name, summaries)) and not any(map(is_method, summaries)):
        # Beside the mean and spread of `reward`, those of `collisions` are another score's.
        nested = {key: child for key, child in nested.items() if key not in summaries}
    names = {
        key: {name for name in number_names(child) if role_of(name) != "setting"}
        for key, child in nested.items()
        if _could_be_member(key, child)
    }
    if len(names) == 1 and is_dataset(key := next(iter(names))) and names[key]:
        return {key: nested[key]}
    if len(names) == 1 and _lists_arms(parent) and any(map(built_in_name, *names.values())):
        return {key: nested[key] for key in names}
    counts = Counter(name for found in names.values() for name in found)
    shared = {name for name, count in counts.items() if count > 1}
    members = {key: nested[key] for key, found in names.items() if not shared.isdisjoint(found)}
    # One well-known method is enough to show what its look-alikes are.
    models = members or {key: nested[key] for key in names if names[key] and is_method(key)}
    if (
        not models
        and len(names) == 1
        and any(key in ("mean", "max", "min", "avg") for key in nested)
    ):
        models = {key: nested[key] for key in names if names[key]}
    if alike := _look_alikes(nested, models, has_spread):
        members = models | alike
    if members:  # an arm that only says that it failed is still an arm
        members |= {
            key: nested[key]
            for key in names
            if isinstance(nested[key], dict) and {"error", "status"} & set(nested[key])
        }
    return members


def _look_alikes(
    nested: Mapping[str, Any], members: Mapping[str, Any], has_spread: bool
) -> dict[str, Any]:
    """A child that has just the keys of an arm is one too, whatever its name."""
    first = next(iter(members.values()), None)
    if not isinstance(first, dict):
        return {}
    has_scores = any(built_in_name(str(name)) for name in first)
    if not has_scores and len(members) < 2:
        return {}
    return {
        key: child
        for key, child in nested.items()
        if key not in members and isinstance(child, dict) and child.keys() == first.keys()
        if (
            role_of(key) == "score"
            and not is_generic(key)
            and (has_scores or not built_in_name(key))
        )
        or (
            joined(key) in WORDS["known"]["plain_arms"]
            and not (has_spread or _sums_up(key, nested, members))
        )
    }


def _lists_arms(parent: str) -> bool:
    return parent.endswith("s") and label_kind(parent) == "arms"


def _sums_up(label: str, nested: Mapping[str, Any], members: Mapping[str, Any]) -> bool:
    """`mean` pooling is an arm. A summary is marked by the names, and borne out by its numbers."""
    found = [
        (value, [as_number(m.get(key)) for m in members.values() if isinstance(m, dict)])
        for key, value in nested[label].items()
        if isinstance(value, float)
    ]
    if names_statistic(label):
        matches = [is_statistic(value, label, others) for value, others in found]
        return marks_summary(label, list(nested), "") and 2 * sum(matches) >= len(matches)
    matches = [value in others or is_statistic(value, label, others) for value, others in found]
    return joined(label) in ("all", "final") and 2 * sum(matches) >= len(matches)


def member_kind(parent: str, members: Mapping[str, Any]) -> str:
    """The name that the keys would have as a column, or "" when nothing says."""
    parts = [word for word in words(parent) if not is_generic(word)]
    noun = parts[-1].removesuffix("s") if parts else "model" if parent == "models" else ""
    if all(take_step(key)[1] is not None and not take_step(key)[0] for key in members):
        return "step"
    if role_of(noun) in ("seed", "fold", "step"):
        return role_of(noun) if all(key.isdecimal() for key in members) else ""
    # The conditions of an experiment are as often its arms.
    is_vague = noun == "condition" or mostly(is_ablation, members)
    if label_kind(noun) == "conditions" and is_vague and not any(map(is_dataset, members)):
        return ""  # the layout holds them if other arms recur across them
    if label_kind(noun):
        return noun
    if mostly(is_method, members):
        return ""
    if parts[-2:-1] in (["per"], ["by"]):
        return "condition"
    return DATA if mostly(is_dataset, members) else ""
