"""A run's per-sample scores, keyed so that two runs can be paired."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from hermes_nb.model import Samples


@dataclass(frozen=True)
class Item:
    value: float
    group: str | None
    weight: float | None


def by_id(samples: Samples) -> dict[str, Item]:
    """Several attempts at one item are averaged. A folder that all ids share is the arm's own."""
    if not samples.ids:
        return {}
    folder = len(posixpath.commonprefix(list(samples.ids)).rpartition("/")[0])
    places: dict[str, list[int]] = {}
    for place, key in enumerate(samples.ids):
        places.setdefault(key[folder:].lstrip("/"), []).append(place)
    return {
        key: Item(
            sum(samples.values[place] for place in found) / len(found),
            samples.groups[found[0]] if samples.groups else None,
            samples.weights[found[0]] if samples.weights else None,
        )
        for key, found in places.items()
    }


def groups_of(pairs: Sequence[tuple[Item, Item]]) -> list[str] | None:
    """Each pair's speaker or passage, unless there is only one."""
    groups = [ours.group or theirs.group or "" for ours, theirs in pairs]
    return groups if len(set(groups)) > 1 else None
