"""A user's own DataFrame, as it may be exported."""

from __future__ import annotations

import pandas as pd

from hermes_nb.masking.run_fields import masked_cell


def masked_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame itself, or a copy if it holds a secret."""
    masked = frame
    for place, label in enumerate(frame.columns):
        name = ".".join(map(str, label)) if isinstance(label, tuple) else str(label)
        if (cells := _masked(name, frame.iloc[:, place].tolist())) is not None:
            masked = masked.copy()
            masked.isetitem(place, cells)
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    changed = [_masked(str(level.name), level.tolist()) for level in levels]
    if any(changed):
        arrays = [
            pd.Index(cells or level, name=level.name)
            for cells, level in zip(changed, levels, strict=True)
        ]
        masked = masked.set_index(arrays)
    return masked


def _masked(name: str, cells: list[object]) -> list[object] | None:
    """None when no cell changes."""
    masked = [masked_cell(name, cell) for cell in cells]
    is_same = all(
        new is old or repr(new) == repr(old) for new, old in zip(masked, cells, strict=True)
    )
    return None if is_same else masked
