"""A family's axes in the explorer, each with a role that can be changed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, get_args

import ipywidgets as widgets
import pandas as pd

from hermes_nb.errors import unknown_name
from hermes_nb.model import AxisRole
from hermes_nb.quoting import printable
from hermes_nb.views.explorer.controls import Pane, reveal
from hermes_nb.views.layouts import levels_text
from hermes_nb.views.page import Quiet

_MOST_AXES = 12


class RoleBox(widgets.Accordion):  # type: ignore[misc]
    """`pins` are the roles that the user changed. It opens by itself when a role is doubtful."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self._rows = widgets.VBox()
        self._reset = widgets.Button(description="Undo my roles")
        super().__init__([widgets.VBox([self._rows, self._reset])], titles=["Layout"])
        self.layout.max_width = "1080px"
        self.pins: dict[str, str] = {}
        self._changed = changed
        self._menus: dict[str, Any] = {}
        self._reset.on_click(lambda _: self._pin({}))

    def show(self, axes: pd.DataFrame | None) -> None:
        """The rows of `%runs layout`. With None the last ones stay, so that a pin can be undone."""
        reveal(self._reset, bool(self.pins))
        if axes is None:
            reveal(self, bool(self.pins))
            return
        rows = axes.to_dict("records")
        shown = [row for at, row in enumerate(rows) if at < _MOST_AXES or row["axis"] in self.pins]
        old, self._menus = self._rows.children, {}
        self._rows.children = [*map(self._row, shown), *_rest(len(rows) - len(shown))]
        for widget in (part for line in old for part in (*getattr(line, "children", ()), line)):
            widget.close()
        placing = [row for row in rows if row["role"] in ("arm", "condition", "seed", "fold")]
        summary = ", ".join(f"{row['axis']} as {row['role']}" for row in placing)
        self.titles = (printable(f"Layout: {summary}" if summary else "Layout"),)
        if any(row["basis"] == "doubtful" for row in rows):
            self.selected_index = 0
        reveal(self, bool(rows))

    def choose(self, axis: str, role: str) -> None:
        if axis not in self._menus:
            raise unknown_name("axis", axis, self._menus)
        if role not in get_args(AxisRole):
            raise unknown_name("role", role, get_args(AxisRole))
        self._pin(self.pins | {axis: role})

    def _pin(self, pins: dict[str, str]) -> None:
        self.pins = pins
        self._changed()

    def _row(self, row: Any) -> Any:
        axis, is_doubtful = row["axis"], row["basis"] == "doubtful"
        # A doubtful role is no choice yet, or the one that is shown could not be confirmed.
        options = [(f"{row['role']}?", None)] * is_doubtful + [(r, r) for r in get_args(AxisRole)]
        menu = self._menus[axis] = widgets.Dropdown(
            options=options,
            value=None if is_doubtful else row["role"],
            description=f"{printable(axis)} is",
            layout={"width": "270px", "flex": "none"},
            style={"description_width": "130px"},
        )
        menu.index = 0 if is_doubtful else menu.index
        menu.observe(lambda change: self.choose(axis, change.new), "value")
        levels = Pane()
        levels.show([Quiet(f"{levels_text(row['levels'])}: {row['reason']}")])
        return widgets.HBox([menu, levels], layout={"align_items": "center"})


def _rest(count: int) -> list[Any]:
    if not count:
        return []
    pane = Pane()
    pane.show([Quiet(f"And {count:,} more, which %runs layout lists and --role can pin.")])
    return [pane]
