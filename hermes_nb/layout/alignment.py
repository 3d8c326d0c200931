"""Paths of unequal depth, set in columns so that like stands under like."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from typing import TypeAlias

from hermes_nb.layout.tokens import is_study
from hermes_nb.vocabulary.labels import is_generic

Path: TypeAlias = tuple[str, ...]
# For each column, the places in the path that go there.
Spread: TypeAlias = list[list[int]]


def align(paths: Collection[Path]) -> dict[Path, Spread]:
    """Every path over the same columns. A surplus level joins the one before it."""
    if len({len(path) for path in paths}) < 2:
        return {path: [[place] for place in range(len(path))] for path in paths}
    shared = _shared_folders(paths)
    kept = {path: _telling(path, shared) for path in paths}
    if len({tuple(path[p] for p in places) for path, places in kept.items()}) < len(paths):
        kept = {path: list(range(shared, len(path))) for path in paths}
    depths = Counter(len(places) for places in kept.values())
    width = max(depths, key=lambda depth: (depth > 0, depths[depth], depth))
    known: list[set[str]] = [set() for _ in range(width)]
    for path, places in kept.items():
        for column, place in zip(known, places, strict=True) if len(places) == width else ():
            column.add(path[place])
    return {path: _spread(path, places, known) for path, places in kept.items()}


def _shared_folders(paths: Collection[Path]) -> int:
    first, last = min(paths), max(paths)
    count = 0
    while count < min(map(len, paths)) - 1 and first[count] == last[count]:
        count += 1
    return count


def _telling(path: Path, start: int) -> list[int]:
    """Folders such as `logs` or `ablations` hold runs together, and say nothing about one."""
    return [
        place
        for place in range(start, len(path))
        if place == len(path) - 1 or not (is_generic(path[place]) or _only_studies(path[place]))
    ]


def _only_studies(folder: str) -> bool:
    return folder.lower() == "baselines" or (is_study(folder) and not any(map(str.isdigit, folder)))


def _spread(path: Path, places: list[int], known: list[set[str]]) -> Spread:
    if len(places) == len(known):
        return [[place] for place in places]
    columns: Spread = [[] for _ in known]
    at = -1
    for order, place in enumerate(places):
        left = len(places) - order - 1
        found = [column for column in range(at + 1, len(known)) if path[place] in known[column]]
        is_surplus = at >= 0 and left >= len(known) - at - 1
        if found and (not left or found[0] < len(known) - 1):
            at = found[0]
        elif not is_surplus:
            at += 1
        columns[at].append(place)
    return columns
