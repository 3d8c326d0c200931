"""Any rows as a frame."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import pandas as pd

from hermes_nb.claims import FORM, Claim
from hermes_nb.errors import listing
from hermes_nb.views.listing import Listing
from hermes_nb.views.shown_frame import shown
from hermes_nb.views.typed_columns import typed


def table(
    rows: Sequence[Mapping[str, Any]] | Mapping[str, Sequence[Any]],
    columns: Sequence[str],
    *,
    title: str = "",
    notes: Iterable[str] = (),
    empty: str = "",
    roots: Iterable[str] = (),
) -> pd.DataFrame:
    """Any rows, or any columns, as a frame. None shows as `?`, and an empty string as nothing.

    What follows ": " in the title is shown quietly, and a note of several lines verbatim. Paths
    under one of the `roots` are displayed relative to it.
    """
    if not isinstance(rows, Mapping):
        rows = {name: [row.get(name) for row in rows] for name in columns}
    view = Listing(title, tuple(notes), empty, tuple(map(str, roots)))
    return shown({name: typed(list(rows.get(name, ()))) for name in columns}, view)


def claims_frame(
    stated: Sequence[Claim], cells: Sequence[Claim] = (), projects: Sequence[str] = ()
) -> pd.DataFrame:
    """One row per claim, and then one per number of the tables that were held against `projects`.

    Tables also quote other people's numbers, so `attrs["advisory"]` lists the rows of those that
    are only unsupported, which fail no check.
    """
    claims = [*stated, *cells]
    results = Counter(claim.result for claim in claims)
    tally = ", ".join(f"{count:,} {result}" for result, count in results.most_common())
    warned = sum(cell.note.startswith("Warning") for cell in cells)
    notes = [f"Its tables were held against {listing(projects)}."] if cells else []
    notes += [f"Supported with a warning in the note: {warned:,}."] if warned else []
    frame = table(
        [asdict(claim) for claim in claims],
        [field.name for field in fields(Claim)],
        title=f"Claims: {tally}" if claims else "Claims",
        notes=notes,
        empty="No claims, and no table with numbers."
        if projects
        else f"None found. A claim looks like {FORM}",
    )
    if cells:
        places = enumerate(cells, len(stated))
        frame.attrs["advisory"] = [at for at, cell in places if cell.result == "unsupported"]
    return frame
