"""Whether new runs have changed how the earlier ones are read, and the pins that undo that."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from hermes_nb.errors import LedgerError, listing
from hermes_nb.layout.axes import Axis, determines, mirrors
from hermes_nb.layout.choice import Layout
from hermes_nb.layout.pinning import Details, lay_out, over, regroup
from hermes_nb.model import AxisRole, LayoutChange, Pins, Roles, Run

_MOST_RUNS, _MOST_SCORES = 2000, 4
_ROLES: tuple[AxisRole, ...] = ("arm", "condition", "seed")

# A run's arm, condition and seed, by its `_key`.
Places: TypeAlias = Mapping[str, tuple[str, str, str]]


def places_of(runs: Sequence[Run], most: int = _MOST_RUNS) -> Places:
    """Those of all runs, or of an even sample of very many."""
    sample = runs[:: len(runs) // (most + 1) + 1]
    keys = list(map(_key, sample))
    counts = Counter(keys)
    return {
        key: (run.arm or "", run.condition or "", run.seed or "")
        for key, run in zip(keys, sample, strict=True)
        if counts[key] == 1
    }


def _key(run: Run) -> str:
    """A row is named by the columns that vary, which new rows can change. Its scores stay."""
    if not run.labels:
        return run.name
    return f"{run.source_path}:{[metric.value for metric in run.metrics[:_MOST_SCORES]]}"


def change_since(
    earlier: Places, placed: Sequence[Run], runs: Sequence[Run], pins: Pins, details: Details
) -> LayoutChange | None:
    """`placed` are the `runs` as they are laid out now, under these pins."""
    now = places_of(placed, len(placed))
    earlier = {name: place for name, place in earlier.items() if name in now}
    if all(place[:2] == now[name][:2] for name, place in earlier.items()):
        return None
    layout = lay_out(runs, over(runs[0].pins, pins), details)
    is_regrouped = not _part_alike(earlier, now)
    moved = _moved(layout, earlier, is_regrouped)
    if not moved and not is_regrouped:
        return None
    roles: Roles = {axis.name: role or "condition" for axis, role in moved.items()}
    said = [_sentence(axis, layout.decisions[axis].role, role) for axis, role in moved.items()]

    def restores(tried: Roles) -> bool:
        try:
            again = regroup(runs, over(pins, Pins(tried)), details)
        except LedgerError:
            return False
        return _part_alike(earlier, places_of(again, len(again)))

    return LayoutChange(
        " ".join(said) or "The earlier runs now make other arms or conditions.",
        _first(restores, roles, _all_roles(layout) | roles),
    )


def _first(works: Callable[[Roles], bool], *tried: Roles) -> Roles:
    return next((roles for roles in tried if roles and works(roles)), {})


def _all_roles(layout: Layout) -> Roles:
    return {a.name: d.role for a, d in layout.decisions.items() if d.role in _ROLES[:2]}


def _columns(places: Places, names: Sequence[str]) -> list[Axis]:
    return [
        Axis(role, [places[name][at] for name in names], "recorded")
        for at, role in enumerate(_ROLES)
    ]


def _part_alike(earlier: Places, now: Places) -> bool:
    """Whether the earlier runs fall into the same arms and conditions, under any names."""
    names = list(earlier)
    if not all(name in now for name in names):
        return False
    return all(map(mirrors, _columns(earlier, names)[:2], _columns(now, names)[:2]))


def _moved(layout: Layout, earlier: Places, is_regrouped: bool) -> dict[Axis, AxisRole | None]:
    """The axes whose role is new, each with its earlier one. None: it did not vary then."""
    keys = [_key(member.run) for member in layout.grid.members]
    rows = [at for at, key in enumerate(keys) if key in earlier]
    before = _columns(earlier, [keys[at] for at in rows])
    moved: dict[Axis, AxisRole | None] = {}
    for axis, decision in layout.decisions.items():
        if decision.role not in _ROLES or decision.basis == "declared":
            continue
        then = axis.with_values([axis.values[at] for at in rows])
        if len(then.levels) > 1 and is_regrouped:
            roles = [r for r, old in zip(_ROLES, before, strict=True) if determines([old], then)]
            if roles and decision.role not in roles:
                moved[axis] = roles[0]
        elif len(then.levels) == 1 and axis in layout.arms and len(before[0].levels) > 1:
            moved[axis] = None
    return moved


def _sentence(axis: Axis, role: AxisRole, earlier: AxisRole | None) -> str:
    levels = listing(sorted(axis.levels - {""}), 3)
    before = f"was read as {earlier}s" if earlier else "did not vary"
    return f"{axis.name} ({levels}) {before}, and is now read as {role}s."
