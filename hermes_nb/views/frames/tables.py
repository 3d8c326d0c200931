"""Any rows as a frame."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import pandas as pd

from hermes_nb.views.columns import typed
from hermes_nb.views.listing import Listing
from hermes_nb.views.shown import shown

_CLAIM_COLUMNS = ("location", "run", "metric", "claimed", "recorded", "result")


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


def claims_frame(claims: Sequence[object]) -> pd.DataFrame:
    """One row per claim, from records with the fields of the contract and any others."""
    rows = [msgspec.to_builtins(claim) for claim in claims]
    columns = list(dict.fromkeys([*_CLAIM_COLUMNS, *(key for row in rows for key in row)]))
    results = Counter(row["result"] for row in rows)
    tally = ", ".join(f"{count:,} {result}" for result, count in results.most_common())
    example = "<!-- claim: PROJECT/RUN metric=NAME value=NUMBER -->"
    title = f"Claims: {tally}" if rows else "Claims"
    return table(rows, columns, title=title, empty=f"None found. A claim looks like {example}")
