"""The directions that hold in a project, and the declarations that match nothing in it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from hermes_nb.model import Direction, Remark
from hermes_nb.scan.plugins import plugins
from hermes_nb.settings import DeclaredDirection, declared_directions
from hermes_nb.vocabulary.directions import declared_entry


def sourced_directions(folders: Sequence[str]) -> dict[str, DeclaredDirection]:
    """The user's directions, then those of the plug-ins."""
    found = declared_directions(folders)
    for plugin in plugins():
        for metric, direction in plugin.directions.items():
            found.setdefault(metric, DeclaredDirection(direction, f"the plug-in {plugin.name}"))
    return found


def directions_in(folders: Sequence[str]) -> dict[str, Direction]:
    return {metric: entry.direction for metric, entry in sourced_directions(folders).items()}


def unmatched_directions(
    declared: Mapping[str, DeclaredDirection], metrics: Iterable[str]
) -> list[Remark]:
    names = set(metrics)
    return [
        Remark(entry.source, f"a direction is declared for {key!r}, but no run has that metric")
        for key, entry in declared.items()
        if not any(declared_entry(name, {key: entry}) for name in names)
    ]
