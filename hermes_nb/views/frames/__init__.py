"""Records as DataFrames that show themselves. Each is built by columns, which keeps it quick."""

from hermes_nb.views.frames.comparisons import (
    arm_frame,
    caveats_frame,
    comparison_frame,
    comparison_of,
    diff_frame,
)
from hermes_nb.views.frames.runs import (
    curves_frame,
    detail_frame,
    holds_curves,
    metrics_frame,
    runs_frame,
)
from hermes_nb.views.frames.tables import claims_frame, table

__all__ = [
    "arm_frame",
    "caveats_frame",
    "claims_frame",
    "comparison_frame",
    "comparison_of",
    "curves_frame",
    "detail_frame",
    "diff_frame",
    "holds_curves",
    "metrics_frame",
    "runs_frame",
    "table",
]
