"""Any rows as a frame."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import pandas as pd

from hermes_nb.claims import FORM, Claim
from hermes_nb.views.columns import typed
from hermes_nb.views.listing import Listing
from hermes_nb.views.shown import shown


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


def claims_frame(claims: Sequence[Claim]) -> pd.DataFrame:
    """One row per claim."""
    results = Counter(claim.result for claim in claims)
    tally = ", ".join(f"{count:,} {result}" for result, count in results.most_common())
    return table(
        [asdict(claim) for claim in claims],
        [field.name for field in fields(Claim)],
        title=f"Claims: {tally}" if claims else "Claims",
        empty=f"None found. A claim looks like {FORM}",
    )
