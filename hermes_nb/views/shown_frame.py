"""The DataFrame that shows itself, for as long as what it would show is true."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

import pandas as pd

from hermes_nb.views.html import to_html
from hermes_nb.views.listing import Listing
from hermes_nb.views.page import Block, Room
from hermes_nb.views.plain import to_text
from hermes_nb.views.provenance import provenance_of
from hermes_nb.views.typed_columns import Nones, with_none_at

NOTEBOOK = Room(width=145, rows=30, folded_rows=200)
CONSOLE = Room()
_COPIES_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


class View(Protocol):
    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]: ...

    def data(self) -> dict[str, object]:
        """What the view knows beyond the frame's cells, as structure."""


class ShownFrame(pd.DataFrame):
    """A DataFrame with a view. Anything derived from it is plain, since `_constructor` is."""

    _metadata: ClassVar[list[str]] = ["_ledger_view", "_as_built", "_nones"]
    _ledger_view: View | None = None
    _as_built: pd.DataFrame | None = None
    _nones: Nones | None = None

    def __repr__(self) -> str:
        view = view_of(self)
        return to_text(blocks_of(self, CONSOLE), CONSOLE.width) if view else super().__repr__()

    def _repr_html_(self) -> str | None:
        view = view_of(self)
        return to_html(blocks_of(self, NOTEBOOK)) if view else pd.DataFrame(self)._repr_html_()  # type: ignore[operator]


def shown(columns: Mapping[str, Any], view: View, nones: Nones | None = None) -> pd.DataFrame:
    frame = ShownFrame(columns)
    object.__setattr__(frame, "_ledger_view", view)
    object.__setattr__(frame, "_nones", nones)
    # A listing may be large, and draws what it shows from the cells, so it can share their memory.
    # Other views cannot: a write through `.array` would reach a shared copy too, and go unseen.
    is_shared = _COPIES_ON_WRITE and isinstance(view, Listing)
    object.__setattr__(frame, "_as_built", frame.copy(deep=not is_shared))
    return frame


def view_of(frame: pd.DataFrame) -> View | None:
    """A frame's view, unless the frame has been edited since it was built."""
    if isinstance(frame, ShownFrame) and frame._as_built is not None:
        return frame._ledger_view if frame._as_built.equals(frame) else None
    return None


def with_nones(frame: pd.DataFrame) -> pd.DataFrame:
    """The cells to display: a setting that was recorded as none is the word, even among numbers."""
    if not isinstance(frame, ShownFrame) or not frame._nones or view_of(frame) is None:
        return frame
    words = {
        name: pd.Series(with_none_at(frame[name], places), dtype=object)
        for name, places in frame._nones.items()
    }
    return frame.assign(**words)


def blocks_of(frame: pd.DataFrame, room: Room) -> list[Block]:
    """Any frame's blocks: its own view's or, if it has none, a plain listing's."""
    view = view_of(frame) or Listing(roots=provenance_of(frame).roots)
    return view.blocks(with_nones(frame), room)
