"""`%runs layout`: what each axis of a family was taken for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import pandas as pd

from hermes_nb import layout
from hermes_nb.compare.checks.layout import line_for, reading_lines
from hermes_nb.compare.report import Request
from hermes_nb.layout.pinning import Details
from hermes_nb.model import Pins, Run
from hermes_nb.queries.catalog import Catalog
from hermes_nb.queries.comparing import Question, find
from hermes_nb.scan.details import with_details
from hermes_nb.views.layouts import LayoutView
from hermes_nb.views.shown_frame import shown
from hermes_nb.views.typed_columns import typed


def layout_frame(catalog: Catalog, question: Question) -> pd.DataFrame:
    found = find(catalog, question)
    roles = layout.pins_from(question.roles).roles
    request = Request(found.title, command=question.as_command(), roles=roles)
    return axes_frame(found.runs, found.pins, request, partial(with_details, catalog.store))


def axes_frame(
    runs: Sequence[Run], pins: Pins, request: Request, details: Details | None = None
) -> pd.DataFrame:
    """`request` words the lines that are offered to paste."""
    rows = layout.explain(runs, pins, details)
    is_doubted = any(row.basis == "doubtful" for row in rows)
    doubts = layout.regroup(runs, pins, details)[0].doubts if is_doubted else ()
    view = LayoutView(
        request.title,
        f"To change a role: {line_for(request, {'AXIS': 'ROLE'})}",  # type: ignore[dict-item]
        tuple(line for doubt in doubts for line in reading_lines(request, doubt)),
    )
    columns = layout.AxisRow._fields
    return shown({name: typed([getattr(row, name) for row in rows]) for name in columns}, view)
