"""The explorer's parts. They know nothing of runs."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import ipywidgets as widgets

from hermes_nb.errors import LedgerError
from hermes_nb.quoting import printable
from hermes_nb.views.html import to_html
from hermes_nb.views.page import Block


class Choice(widgets.Dropdown):  # type: ignore[misc]
    """A choice among names. `nothing` is the caption of one more option, whose value is None."""

    def __init__(self, label: str, nothing: str | None = None, width: int = 270) -> None:
        layout, style = {"width": f"{width}px", "max_width": "100%"}, {"description_width": "64px"}
        super().__init__(description=label, layout=layout, style=style)
        self._nothing = nothing

    @property
    def offered(self) -> list[str | None]:
        return [value for _, value in self.options]

    def offer(self, names: Iterable[str]) -> None:
        """New options. The choice stays if it is still among them. With none, the box hides."""
        chosen = self.value
        first = [(self._nothing, None)] if self._nothing else []
        options = (*first, *((printable(name), name) for name in names))
        if options != self.options:
            self.options: Sequence[tuple[str, str | None]] = options
            # The browser empties the box with new options, and hears only of an index that changed.
            self.index: int | None = None
        if options:
            self.index = self.offered.index(chosen) if chosen in self.offered else 0
        reveal(self, len(options) > len(first))

    def ask_if_unchosen(self) -> None:
        if self.options and self.index is None:
            self.options = (("choose one", None), *self.options)
            self.index = 0


class FlagBox(widgets.Text):  # type: ignore[misc]
    """Flags as they are typed after a command. They take effect on Enter."""

    def __init__(self) -> None:
        super().__init__(
            description="flags",
            placeholder="such as --at 2000, --by lr or --include unfinished",
            continuous_update=False,
            layout={"width": "544px", "max_width": "100%"},
            style={"description_width": "64px"},
        )

    @property
    def words(self) -> list[str]:
        try:
            return shlex.split(self.value)
        except ValueError:
            raise LedgerError("A quote in the flags is not closed.") from None

    def drop(self, flag: str, is_overruled: Callable[[str], bool] = lambda value: True) -> None:
        """Take out a flag and its value, which a control has overruled."""
        with suppress(LedgerError):
            words = self.words
            gone: set[int] = set()
            for place, (word, following) in enumerate(pairwise([*words, ""])):
                name, equals, value = word.partition("=")
                if name == flag and is_overruled(value if equals else following):
                    gone |= {place} if equals else {place, place + 1}
            kept = [word for place, word in enumerate(words) if place not in gone]
            if kept != words:
                self.value: str = shlex.join(kept)


class Pane(widgets.HTML):  # type: ignore[misc]
    """A place for blocks, which takes no room while it has none."""

    def show(self, blocks: Sequence[Block]) -> None:
        self.value = to_html(blocks) if blocks else ""
        reveal(self, bool(blocks))


def row(*children: Any) -> Any:
    return widgets.HBox(children, layout={"flex_flow": "row wrap"})


def reveal(widget: Any, is_visible: bool) -> None:
    widget.layout.display = None if is_visible else "none"
