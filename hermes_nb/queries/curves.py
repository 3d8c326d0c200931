"""A family's curves, read from its source files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import pandas as pd

from hermes_nb.compare.curves import normalised, overall_curves, smoothed
from hermes_nb.compare.report import Comparison, Request
from hermes_nb.errors import LedgerError, listing
from hermes_nb.model import Direction, Run
from hermes_nb.queries.catalog import Catalog
from hermes_nb.queries.comparing import Question, Ranker, expect_curves, prepare
from hermes_nb.scan.details import with_details
from hermes_nb.views import frames
from hermes_nb.views.provenance import CurveTables
from hermes_nb.vocabulary.metric_choice import default_metric, find_metric


def curves_frame(
    catalog: Catalog, question: Question, rank: Ranker, smooth: int | None = None
) -> pd.DataFrame:
    # Only when they are asked for here: a family's standing ones are for its table.
    question = replace(
        question, overall=question.overall or "none", normalize=question.normalize or "none"
    )
    prepared = prepare(catalog, question)
    smooth = (prepared.found.declared.smooth or 1) if smooth is None else smooth
    runs, request = prepared.runs, prepared.request
    detailed = with_details(catalog.store, runs)
    expect_curves(detailed)
    drawn = sorted({metric.name for run in detailed for metric in run.metrics if metric.curve})
    metric = question.first_metric
    if metric is not None:
        metric = find_metric(metric, {each.name for run in runs for each in run.metrics})
        if drawn and metric not in drawn:
            raise LedgerError(f"{metric} has no curve in {request.title}; {listing(drawn)} do.")

    if smooth != 1:
        detailed = smoothed(detailed, smooth)
    if not drawn:
        return frames.curves_frame(detailed, metric, request.directions)
    ranked = metric or _to_draw(detailed, drawn, request)

    @cache
    def compare(name: str, direction: Direction | None) -> Comparison:
        given = request.direction if name == ranked else None
        return rank(runs, replace(request, metric=name, direction=given or direction))

    tables = CurveTables(ranked, compare)
    if request.tune or request.normalize or request.overall:
        comparison = compare(ranked, None)
    if request.tune:
        picked = {member.run.name for row in comparison.rows for member in row.members}
        detailed = [run for run in detailed if run.name in picked]
    if request.normalize or request.overall:
        detailed = (overall_curves if request.overall else normalised)(detailed, comparison)
        metric = comparison.shown_metric
        tables = CurveTables(metric, lambda *_: comparison)
    return frames.curves_frame(detailed, metric, request.directions, tables, smooth)


def _to_draw(runs: Sequence[Run], drawn: Sequence[str], request: Request) -> str:
    """The metric that a comparison would rank, if it had only those with curves to choose from."""
    if request.metric and request.metric in drawn:
        return request.metric
    curves = ([metric for metric in run.metrics if metric.curve] for run in runs)
    return default_metric(curves, request.directions) or drawn[0]
