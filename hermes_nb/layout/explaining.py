"""A family's layout as rows: what each axis is, what it was taken for, and why."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from hermes_nb.layout import reshaping
from hermes_nb.layout.axes import Axis
from hermes_nb.layout.choice import Basis
from hermes_nb.layout.members import with_condition
from hermes_nb.layout.pinning import Details, lay_out, over
from hermes_nb.layout.tokens import without_shared
from hermes_nb.model import AxisRole, Pins, Run
from hermes_nb.vocabulary.words import natural_order

_RUNS_OPENED = 20  # for the levels of steps and items, which only their files have


class AxisRow(NamedTuple):
    axis: str
    origin: str
    levels: list[str]
    role: AxisRole
    basis: Basis
    reason: str
    alternative: AxisRole | None


def explain(runs: Sequence[Run], pins: Pins, details: Details | None = None) -> list[AxisRow]:
    """Those that place a run come first, then those inside each run, and the settings last."""
    pins = over(runs[0].pins, pins)
    layout = lay_out(runs, pins, details)
    rows = [
        AxisRow(axis.name, axis.origin, _sorted(_shown(axis)), *decision)
        for axis, decision in layout.decisions.items()
        if len(axis.levels - {""}) > 1
        or (len(axis.levels) > 1 and decision.role != "setting")
        or decision.basis == "declared"
    ]
    laid = [member.run for member in layout.grid.members]
    for inner in reshaping.inner_axes(laid):
        if inner.name in {row.axis for row in rows}:
            continue
        opened = (details or list)(laid[:_RUNS_OPENED]) if inner.needs_details else laid
        bare = (with_condition(run, None) for run in opened)
        pairs = ((run, metric) for run in bare for metric in run.metrics)
        if inner.role == "metric":
            levels = {metric.name for _, metric in pairs}
        else:
            levels = {level for pair in pairs for level, _ in inner.split(*pair)}
        if len(levels) < 2 and inner.role != "metric":
            continue
        basis: Basis = "declared" if inner.name in pins.roles else "inferred"
        is_doubted = any(inner.name in doubt.readings[0] for doubt in layout.doubts)
        rows.append(
            AxisRow(
                inner.name,
                inner.origin,
                _sorted(levels),
                inner.role,
                "doubtful" if is_doubted else basis,
                inner.reason,
                "seed" if is_doubted else None,
            )
        )
    order = ("arm", "condition", "seed", "fold", *reshaping.FOLDING[::-1], "setting", "ignore")
    return sorted(rows, key=lambda row: order.index(row.role))


def _shown(axis: Axis) -> frozenset[str]:
    """Its levels as the labels of arms have them."""
    is_name = axis.is_path or bool(axis.whole)
    return (
        frozenset(without_shared(axis.levels).values()) if is_name and not axis.key else axis.levels
    )


def _sorted(levels: frozenset[str] | set[str]) -> list[str]:
    return sorted(levels - {""}, key=natural_order)
