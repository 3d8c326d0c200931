"""Families, arms, seeds and conditions, for scans and plain frames alike."""

from hermes_nb.grouping.regrouping import combine, group_rows, regroup
from hermes_nb.grouping.selection import select
from hermes_nb.grouping.whole_project import group

__all__ = ["combine", "group", "group_rows", "regroup", "select"]
