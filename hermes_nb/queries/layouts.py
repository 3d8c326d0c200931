"""`%runs layout`: what each axis of a family was taken for."""

from __future__ import annotations

from functools import partial

import pandas as pd

from hermes_nb import layout
from hermes_nb.queries.catalog import Catalog
from hermes_nb.queries.comparing import Question, find
from hermes_nb.quoting import command_line
from hermes_nb.scan.details import with_details
from hermes_nb.views.frames import table


def layout_frame(catalog: Catalog, question: Question) -> pd.DataFrame:
    found = find(catalog, question)
    rows = layout.explain(found.runs, found.pins, partial(with_details, catalog.store))
    compare = command_line("%runs compare", *found.names)
    return table(
        [row._asdict() for row in rows],
        layout.AxisRow._fields,
        title=f"Layout of {found.title}",
        notes=[f"To change a role: {compare} --role AXIS=ROLE"] if rows else [],
        empty="Nothing varies in this family.",
    )
