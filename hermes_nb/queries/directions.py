"""The table of each metric's direction, and where it was declared."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from hermes_nb import home, settings
from hermes_nb.errors import LedgerError, unknown_name
from hermes_nb.queries.catalog import Catalog
from hermes_nb.scan.declarations import sourced_directions
from hermes_nb.views.frames import table
from hermes_nb.vocabulary.directions import declared_entry, direction_of

_COLUMNS = ("metric", "direction", "source", "projects")
_HOW = "%runs direction METRIC lower (or higher) declares one."


def directions_frame(catalog: Catalog, metric: str | None) -> pd.DataFrame:
    rows = _rows(catalog, metric)
    notes = [_HOW] if any(row["direction"] is None for row in rows) else []
    return _frame(catalog, rows, notes)


def declare(catalog: Catalog, metric: str, word: str) -> pd.DataFrame:
    direction = settings.parse_direction(word)
    if not metric.strip():
        raise LedgerError(f"Name the metric: {_HOW}")
    path = settings.declare_direction(metric, direction)
    rows = _rows(catalog, metric)
    notes = [
        f"Saved in ~/.hermes/{path.name}. To give colleagues the same ranking, commit this as "
        f"{path.name} beside the project:",
        settings.direction_lines(metric, direction),
    ]
    for row in rows:
        if row["direction"] != direction:
            notes.append(f"{row['source']} says otherwise and wins; change it there.")
    names = catalog.names("metric")
    if names and not any(declared_entry(name, {metric: direction}) for name in names):
        notes.append(f"It matches nothing yet. {unknown_name('metric', metric, names)}")
    return _frame(catalog, rows, notes)


def _frame(catalog: Catalog, rows: list[dict[str, str | None]], notes: list[str]) -> pd.DataFrame:
    roots = [folder for project in catalog.projects() for folder in project.folders]
    roots.append(str(home.home_folder().parent))
    empty = f"No metrics yet. {_HOW}"
    return table(rows, _COLUMNS, title="Directions", notes=notes, roots=roots, empty=empty)


def _rows(catalog: Catalog, only: str | None) -> list[dict[str, str | None]]:
    """One row for each metric in view, and for each declaration that no metric uses."""
    users: dict[tuple[str, str | None, str], list[str]] = {}
    entries = sourced_directions(())
    for project in catalog.projects():
        declared = sourced_directions(project.folders)
        entries |= declared
        for name in catalog.names("metric", project.name):
            if only is None or declared_entry(name, {only: None}):
                users.setdefault(_ruling(name, declared), []).append(project.name)
    used = {source for _, _, source in users}
    if only is None:
        unused = [name for name, entry in entries.items() if entry.source not in used]
    else:
        unused = [] if users else [only]
    users.update({_ruling(name, entries): [] for name in unused})
    return [
        dict(zip(_COLUMNS, (*ruling, ", ".join(users[ruling]) or "none"), strict=True))
        for ruling in sorted(users, key=lambda ruling: (ruling[0], ruling[2]))
    ]


def _ruling(
    name: str, declared: Mapping[str, settings.DeclaredDirection]
) -> tuple[str, str | None, str]:
    if (key := declared_entry(name, declared)) is not None:
        return name, declared[key].direction, declared[key].source
    direction = direction_of(name, {})
    return name, direction, "built in" if direction else "undeclared"
