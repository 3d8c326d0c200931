"""What the keys of a nested object say about what they hold."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hermes_nb.adapters.files.entries import Labels, as_measure
from hermes_nb.formats.numbers import as_number
from hermes_nb.metrics.directions import built_in_name
from hermes_nb.metrics.labels import (
    is_ablation,
    is_dataset,
    is_generic,
    is_method,
    label_kind,
    mostly,
    names_statistic,
    take_step,
)
from hermes_nb.metrics.roles import METRIC_ROLES, role_of, split_in
from hermes_nb.metrics.values import is_round, is_statistic
from hermes_nb.metrics.words import WORDS, joined, words

_KNOWN = WORDS["known"]
_CENTRES = ("mean", "avg", "average", "value", "score", "median", "point", "estimate")
_STATISTICS = {
    *_CENTRES,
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
_VAGUE_CONDITIONS = ("condition", "scenario")
_AVERAGES = {"macro", "micro", "weighted"}


def is_wrapper(key: str) -> bool:
    return not key or joined(key) in _KNOWN["wrappers"]


def holds_results(key: str) -> bool:
    return any(word in ("metrics", "scores") for word in words(key)) or role_of(key) == "score"


def names_split(key: str) -> bool:
    return split_in(key) is not None and is_generic(key)


def holds_settings(key: str, child: Mapping[Any, Any]) -> bool:
    first, last = (words(key) or ("",))[0], (words(key) or ("",))[-1]
    describes = last in ("info", "stats") and first in (
        *_KNOWN["descriptions"],
        "dataset",
        "package",
    )
    describes |= (
        any(joined(str(name)) in ("p", "pvalue", "pval") for name in child) and len(child) < 6
    )
    if not describes and last not in _KNOWN["config_roles"] and last not in _KNOWN["descriptions"]:
        return False
    # `best_config` can hold its own score.
    return not any(
        built_in_name(str(name)) and role_of(str(name)) == "score" and _is_measured(value)
        for name, value in child.items()
    )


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


def centre_of(child: Mapping[Any, Any]) -> str | None:
    """The key of the central value, when an object is the statistics of one number."""
    centre = next((key for key in _CENTRES if as_measure(child.get(key))), None)
    others = (str(key) for key in child if key != centre)
    return None if any(built_in_name(key) for key in others) else centre


def stated_name(key: str, child: Mapping[Any, Any]) -> str:
    """`{"name": "f1", "value": 0.9}` is named by itself, and not by the key that holds it."""
    name = child.get("name")
    return name if isinstance(name, str) and role_of(name) in METRIC_ROLES else key


def number_names(child: Any, depth: int = 0) -> set[str]:
    """The keys under which numbers lie, at any depth."""
    if isinstance(child, list):
        return number_names(child[0], depth + 1) if child else set()
    if not isinstance(child, dict) or depth > 6:
        return set()
    found: set[str] = set()
    for key, value in child.items():
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict):
            if not holds_settings(str(key), first):
                found |= {str(key)} if centre_of(first) else number_names(first, depth + 1)
        elif as_measure(first):
            found.add(str(key))
    return found


def _could_be_member(key: str, child: Any) -> bool:
    if isinstance(child, list) and not (child and isinstance(child[0], dict)):
        return False
    if is_generic(key) or is_wrapper(key) or joined(key) in _STATISTICS | _AVERAGES:
        return False
    if holds_settings(key, child if isinstance(child, dict) else {}):
        return False
    if "metrics" in words(key) and split_in(key):
        return False
    # A key such as `f1` names a number. One such as `focal_loss` over `acc` names an arm.
    if role_of(key) in METRIC_ROLES:
        return any(map(built_in_name, number_names(child))) and not built_in_name(key)
    return True


def alike_children(nested: Mapping[str, Any], parent: str) -> dict[str, Any]:
    """The children that report the same numbers as one another."""
    has_spread = any(role_of(key) == "spread" for key in nested)
    if any(joined(key) in _CENTRES for key in nested):  # elsewhere `std` can be short for standard
        nested = {key: child for key, child in nested.items() if role_of(key) != "spread"}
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
    """`dice` or `mean` is an arm when it has just the keys of one."""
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
            joined(key) in _KNOWN["plain_arms"]
            and not (has_spread or _sums_up(child, list(members.values())))
        )
    }


def _lists_arms(parent: str) -> bool:
    return parent.endswith("s") and label_kind(parent) == "arms"


def _sums_up(child: Mapping[Any, Any], members: list[Any]) -> bool:
    """`mean` pooling is an arm. A child is a summary of the others only if its numbers say so."""
    matches = [
        value in others or is_statistic(value, others)
        for key, value in child.items()
        if isinstance(value, float)
        and (others := [as_number(m.get(key)) for m in members if isinstance(m, dict)])
    ]
    return 2 * sum(matches) >= len(matches)


def member_kind(parent: str, members: Mapping[str, Any]) -> str:
    """The name that the keys would have as a column, or "" when nothing says."""
    parts = [word for word in words(parent) if not is_generic(word)]
    noun = parts[-1].removesuffix("s") if parts else ""
    if all(take_step(key)[1] is not None and not take_step(key)[0] for key in members):
        return "step"
    if role_of(noun) in ("seed", "fold", "step"):
        return role_of(noun) if all(key.isdecimal() for key in members) else ""
    is_vague = noun in _VAGUE_CONDITIONS or mostly(is_ablation, members)
    if label_kind(noun) == "conditions" and is_vague and not any(map(is_dataset, members)):
        return ""  # grouping holds them if other arms recur across them
    if label_kind(noun):
        return noun
    if mostly(is_method, members):
        return ""
    if parts[-2:-1] in (["per"], ["by"]):
        return "condition"
    return "task" if mostly(is_dataset, members) else ""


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
