"""The explorer's parts. They know nothing of runs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import ipywidgets as widgets

from hermes_nb.quoting import printable
from hermes_nb.views.html import to_html
from hermes_nb.views.page import Block


class Choice(widgets.Dropdown):  # type: ignore[misc]
    """A choice among names. `nothing` is the caption of one more option, whose value is None."""

    def __init__(self, label: str, nothing: str | None = None, width: int = 270) -> None:
        layout, style = {"width": f"{width}px"}, {"description_width": "64px"}
        super().__init__(description=label, layout=layout, style=style)
        self._nothing = nothing

    @property
    def offered(self) -> list[str | None]:
        return [value for _, value in self.options]

    def offer(self, names: Iterable[str]) -> None:
        """New options. The choice stays if it is still among them."""
        chosen = self.value
        first = [(self._nothing, None)] if self._nothing else []
        options = (*first, *((printable(name), name) for name in names))
        if options != self.options:
            self.options: Sequence[tuple[str, str | None]] = options
        if options:
            self.index: int | None = self.offered.index(chosen) if chosen in self.offered else 0


class Pane(widgets.HTML):  # type: ignore[misc]
    """A place for blocks, which takes no room while it has none."""

    def show(self, blocks: Sequence[Block]) -> None:
        self.value = to_html(blocks) if blocks else ""
        reveal(self, bool(blocks))


def row(*children: Any) -> Any:
    return widgets.HBox(children, layout={"flex_flow": "row wrap"})


def reveal(widget: Any, is_visible: bool) -> None:
    widget.layout.display = None if is_visible else "none"
