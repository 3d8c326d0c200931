"""Laying out any set of runs as one family, with the roles that were given."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias, cast, get_args

from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.layout import patterns, reshaping, series
from hermes_nb.layout.axes import Axis
from hermes_nb.layout.choice import Layout, choose
from hermes_nb.layout.grid import Grid
from hermes_nb.layout.members import members_of
from hermes_nb.layout.placing import place
from hermes_nb.layout.planned import is_adopted, without_adopted
from hermes_nb.layout.selection import FIELDS, reader_of, setting_named
from hermes_nb.layout.summaries import set_means_aside
from hermes_nb.model import AxisRole, Pins, Roles, Run, replace, setting_text
from hermes_nb.vocabulary.siblings import decide_roles
from hermes_nb.vocabulary.words import joined

_PLACE = re.compile(r"(folder|key)\d+[a-z]?|name\d*|data|header")

# Gives runs back with their curves and samples.
Details: TypeAlias = Callable[[Sequence[Run]], Sequence[Run]]


def parse_roles(roles: Mapping[str, object] | None) -> Roles:
    if roles is not None and not isinstance(roles, Mapping):
        raise LedgerError(f"roles is a dict such as {{'folder2': 'condition'}}, not {roles!r}.")
    parsed = {str(axis): str(role).strip().lower() for axis, role in (roles or {}).items()}
    for role in parsed.values():
        if role not in get_args(AxisRole):
            raise unknown_name("role", role, get_args(AxisRole))
    return cast(Roles, parsed)


def pins_from(
    roles: Mapping[str, object] | None = None,
    *,
    by: Sequence[str] = (),
    per: Sequence[str] = (),
    seed: str | None = None,
    pattern: str | None = None,
) -> Pins:
    """Every way of giving a role, as one set of pins."""
    found = parse_roles(roles)
    flagged: list[tuple[str, AxisRole]] = [(name, "arm") for name in by]
    flagged += [(name, "condition") for name in per]
    flagged += [(seed, "seed")] if seed else []
    for name, role in flagged:
        if found.setdefault(name, role) != role:
            raise LedgerError(f"{name!r} is given two roles: {found[name]} and {role}.")
    return Pins(found, tuple(by), pattern)


def over(earlier: Pins | None, later: Pins) -> Pins:
    """Both sets of pins. A later `by` replaces the earlier arms, and a later role an earlier."""
    if not earlier:
        return later
    kept = {axis: role for axis, role in earlier.roles.items() if role != "arm" or not later.by}
    roles = kept | later.roles
    by = later.by or tuple(axis for axis in earlier.by if roles[axis] == "arm")
    return Pins(roles, by, later.pattern or earlier.pattern)


def needs_files(runs: Sequence[Run], roles: Roles) -> bool:
    """Whether a pin could name a column that the reader summed over, turned or left out."""
    if not roles:
        return False
    inner = {joined(axis.name) for axis in reshaping.inner_axes(runs)}
    stated = {metric.name for run in runs for metric in run.metrics if metric.basis == "stated"}
    return any(
        not (_PLACE.fullmatch(name) or name in FIELDS or setting_named(runs, name))
        and joined(name) not in inner
        and name not in stated
        and not any(name in dict(run.template) for run in runs[:1])
        for name in roles
    )


def lay_out(runs: Sequence[Run], pins: Pins, details: Details | None = None) -> Layout:
    """A role for each axis of these runs. A pattern keeps only the runs that it fits."""
    roles = pins.roles
    if pins.pattern:
        runs, roles = _fitting(runs, pins.pattern), patterns.roles_in(pins.pattern) | roles
    runs = series.read_alike(without_adopted(runs), roles.get(series.INDEX))
    runs, roles = reshaping.unfolded(runs, roles, details or list)
    members = members_of(runs)
    keys = {name: setting_named([m.run for m in members], name) for name in roles}
    apart = [key for name, key in keys.items() if key and roles[name] != "arm"]
    grid = Grid(members, apart, whole=roles.keys(), is_pattern=bool(pins.pattern))
    pinned: dict[Axis, AxisRole] = {}
    for name, role in roles.items():
        axis = grid.find(name) or grid.find(keys[name] or name) or _unlisted(runs, name, grid)
        if pinned.setdefault(axis, role) != role:
            raise LedgerError(f"{axis.name!r} is given two roles: {pinned[axis]} and {role}.")
    is_slotted = bool(pins.pattern) and "arm" in patterns.roles_in(pins.pattern or "").values()
    has_rows = any(member.labels for member in members)
    layout = choose(grid, pinned, only_pinned_arms=bool(pins.by) or (is_slotted and not has_rows))
    layout.doubts += () if series.INDEX in pins.roles else series.doubts(runs)
    return layout


def regroup(runs: Sequence[Run], pins: Pins, details: Details | None = None) -> list[Run]:
    """The runs laid out as one family, with these pins over those that they already have."""
    if not runs:
        return []
    pins = over(runs[0].pins, pins)
    layout = lay_out(runs, pins, details)
    placed = set_means_aside(reshaping.folded(layout, place(layout, _lasting(pins, layout))))
    adopted = [run for run in runs if is_adopted(run)]
    were_set_aside = not pins.pattern and len(adopted) < len(runs)
    return placed + adopted if were_set_aside else placed


def group_rows(runs: Sequence[Run], pins: Pins) -> list[Run]:
    """The rows of a plain table as one family. Having no files, they have no paths to go by."""
    rows = [replace(run, family=run.family or "") for run in decide_roles(runs)]
    return [replace(run, family=run.family or None) for run in regroup(rows, pins)]


def _lasting(pins: Pins, layout: Layout) -> Pins:
    """The pins to keep on the runs, by their axes' own names. What is folded away is gone."""
    pinned = {a.name: d.role for a, d in layout.decisions.items() if d.basis == "declared"}
    pinned |= {name: role for name, role in pins.roles.items() if name == series.INDEX}
    slots = patterns.roles_in(pins.pattern) if pins.pattern else {}
    roles: Roles = {
        name: "ignore" if role in reshaping.FOLDING and layout.grid.find(name) else role
        for name, role in pinned.items()
        if slots.get(name) != role
    }
    return Pins(roles, tuple(n for n in roles if roles[n] == "arm" and pins.by), pins.pattern)


def _fitting(runs: Sequence[Run], pattern: str) -> list[Run]:
    if found := patterns.fitting(runs, pattern):
        return found
    paths = listing(sorted({run.source_path for run in runs}), 3)
    raise LedgerError(f"No run's path fits the pattern {pattern!r}. Paths look like {paths}.")


def _unlisted(runs: Sequence[Run], name: str, grid: Grid) -> Axis:
    """A field such as `status`, or a setting or folder that the layout had no need of."""
    if found := next((axis for axis in grid.names if axis.name == name), None):
        return found
    if name in FIELDS or setting_named(runs, name):
        key, read = reader_of(runs, name)
        values = ["" if read(run) is None else setting_text(read(run)) for run in runs]
        return Axis(key, values, "setting", key)
    known = {axis.name for axis in (*grid.named, *grid.data, grid.seed)}
    known |= {key for run in runs[:50] for key in run.config}
    raise unknown_name("axis or setting", name, known, "%runs layout lists the axes.")


def combine(runs: Sequence[Run]) -> list[Run]:
    """Runs of several families for one table. An arm that two of them have keeps its family."""
    families: dict[str | None, set[str | None]] = defaultdict(set)
    for run in runs:
        families[run.arm].add(run.family)
    return [
        replace(run, arm=f"{run.family}/{run.arm}") if len(families[run.arm]) > 1 else run
        for run in runs
    ]
