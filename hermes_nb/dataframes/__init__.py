"""A DataFrame as grouped runs: one of ours, `mlflow.search_runs()`, or a user's own table."""

from __future__ import annotations

import math

import pandas as pd

from hermes_nb import layout
from hermes_nb.dataframes import known_frames, user_tables
from hermes_nb.dataframes.plain_columns import Named, columns_of
from hermes_nb.errors import LedgerError, listing
from hermes_nb.model import Metric, Pins, Run, replace


def runs_from_frame(
    frame: pd.DataFrame,
    pins: Pins,
    metric: str | None = None,
) -> list[Run]:
    """The frame's runs, with arms, seeds and conditions inferred where they are not named."""
    if not len(frame):
        raise LedgerError(
            "The frame has no rows, so there is nothing to compare. Check the filter."
        )
    columns, named = columns_of(frame), Named(pins, metric and str(metric))
    if known_frames.is_listing(columns):
        runs = known_frames.read(columns, named)
        if any(run.arm is None for run in runs):
            runs = layout.group_rows(runs, pins)
        else:
            runs = layout.combine(layout.regroup(runs, pins) if pins else runs)
    else:
        runs = user_tables.read(columns, named)
    if not any(run.metrics for run in runs):
        raise LedgerError(
            f"No column of the frame holds scores. It has {listing(columns) or 'no columns'}. "
            "Name a numeric one: df.ledger.compare('COLUMN')."
        )
    return _without_blanks(runs)


def _without_blanks(runs: list[Run]) -> list[Run]:
    """pandas writes NaN both for a run that diverged and for a cell with nothing in it.

    It counts as a failure, unless the run is not over, another row holds that run's value, or
    the metric belongs to other conditions or families.
    """

    def places(run: Run, metric: Metric) -> tuple[tuple[object, ...], ...]:
        where = (metric.name, run.family, metric.condition)
        return where[:1], where, (*where, run.arm, run.fold, run.seed or run.name)

    filled = {
        place
        for run in runs
        for metric in run.metrics
        if not math.isnan(metric.value)
        for place in places(run, metric)
    }

    def is_blank(run: Run, metric: Metric) -> bool:
        if not math.isnan(metric.value) or metric.points:
            return False
        anywhere, here, this_run = (place in filled for place in places(run, metric))
        return run.status in ("planned", "unfinished") or this_run or (anywhere and not here)

    return [
        replace(run, metrics=tuple(m for m in run.metrics if not is_blank(run, m))) for run in runs
    ]
