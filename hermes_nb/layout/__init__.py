"""Readers describe, and this package decides: families, and a role for each of their axes.

`members` and `grid` find the axes, `rules` holds the evidence, `choice` weighs it, and `placing`
writes the result on the runs. Scans, flags, `families.toml` and plain frames all come this way.
"""

from hermes_nb.layout.explaining import AxisRow, explain
from hermes_nb.layout.gathering import gather
from hermes_nb.layout.pinning import combine, group_rows, needs_files, over, pins_from, regroup
from hermes_nb.layout.project import declared_pins, group
from hermes_nb.layout.selection import select
from hermes_nb.layout.summaries import for_ranking
from hermes_nb.layout.templates import with_templates

__all__ = [
    "AxisRow",
    "combine",
    "declared_pins",
    "explain",
    "for_ranking",
    "gather",
    "group",
    "group_rows",
    "needs_files",
    "over",
    "pins_from",
    "regroup",
    "select",
    "with_templates",
]
