"""A family's curves, read from its source files."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import pandas as pd

from hermes_nb.errors import LedgerError, listing
from hermes_nb.metrics.choice import find_metric
from hermes_nb.queries.catalog import Catalog
from hermes_nb.queries.comparing import Question, Ranker, expect_curves, prepare
from hermes_nb.scan.details import with_details
from hermes_nb.views import frames


def curves_frame(catalog: Catalog, question: Question, rank: Ranker) -> pd.DataFrame:
    prepared = prepare(catalog, question)
    runs, request = prepared.runs, prepared.request
    detailed = with_details(catalog.store, runs)
    expect_curves(detailed)
    drawn = sorted({metric.name for run in detailed for metric in run.metrics if metric.curve})
    metric = question.metric
    if metric is not None:
        metric = find_metric(metric, {each.name for run in runs for each in run.metrics})
        if drawn and metric not in drawn:
            raise LedgerError(f"{metric} has no curve in {request.title}; {listing(drawn)} do.")
    ranking = partial(rank, runs, replace(request, metric=metric or request.metric))
    return frames.curves_frame(detailed, metric, request.directions, ranking)
