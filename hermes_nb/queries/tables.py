"""`%runs table`: the comparisons behind the paper's table."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from hermes_nb import model
from hermes_nb.compare.engine import other_metrics
from hermes_nb.compare.report import Comparison, Request
from hermes_nb.errors import LedgerError
from hermes_nb.model import Run
from hermes_nb.queries.catalog import Catalog
from hermes_nb.queries.comparing import Question, Ranker, prepare
from hermes_nb.settings import FamilyDeclaration
from hermes_nb.views.macros import write_macros
from hermes_nb.views.main_table import MainTable
from hermes_nb.views.provenance import Again
from hermes_nb.vocabulary.metric_choice import find_metric

_MOST_DIGITS = 15


@dataclass(frozen=True)
class Looks:
    """The arguments of `table` that change no number."""

    digits: int | None = None
    transpose: bool | None = None
    labels: Mapping[str, str] | None = None
    caption: str | None = None
    macros: str | os.PathLike[str] | bool | None = None


def family_table(catalog: Catalog, question: Question, rank: Ranker, looks: Looks) -> pd.DataFrame:
    prepared = prepare(catalog, question)
    declared = prepared.found.declared
    looks = Looks(
        declared.digits if looks.digits is None else looks.digits,
        declared.transpose if looks.transpose is None else looks.transpose,
        looks.labels,
        looks.caption or declared.caption,
        _declared_macros(declared) if looks.macros is None else looks.macros,
    )

    def compare(runs: Sequence[Run], request: Request) -> Comparison:
        return replace(prepared, runs=list(runs), request=request).ranked(rank)

    return table_frame(prepared.runs, prepared.request, compare, looks, declared.labels)


def _declared_macros(declared: FamilyDeclaration) -> Path | None:
    """A project's file may come from anyone, so it cannot point outside its own folder."""
    if declared.macros is None:
        return None
    folder = Path(declared.macros_from.rpartition(":")[0]).parent.resolve()
    path = (folder / declared.macros).resolve()
    if path.suffix != ".tex" or not path.is_relative_to(folder):
        raise LedgerError(f"{declared.macros_from}: macros must be a .tex file under {folder}.")
    return path


def table_frame(
    runs: Sequence[Run],
    request: Request,
    compare: Again,
    looks: Looks,
    standing_labels: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """`standing_labels` may name what this table lacks, since they serve all of a family's."""
    digits = looks.digits
    if digits is not None and (type(digits) is not int or not 0 <= digits <= _MOST_DIGITS):
        raise LedgerError(f"digits is a number of decimals from 0 to 15, not {digits!r}.")
    if looks.labels is not None and not isinstance(looks.labels, Mapping):
        raise LedgerError(f"labels is a dict such as {{'mlp': 'MLP'}}, not {looks.labels!r}.")
    labels = {str(name): str(text) for name, text in (looks.labels or {}).items()}
    comparisons = _comparisons(runs, request, partial(compare, runs))
    transpose = None if looks.transpose is None else bool(looks.transpose)
    table = MainTable(comparisons, digits, transpose, labels, looks.caption)
    known = table.labelled_names()
    labels = {k: text for k, text in (standing_labels or {}).items() if k in known} | labels
    table = replace(table, labels=labels)
    table.check_labels()
    if arms := {arm: labels[arm] for arm in table.arms if arm in labels}:
        table = replace(table, worded=_under_labels(comparisons[0], request, arms, compare))
    if not isinstance(looks.macros, bool | None):
        write_macros(table, Path(looks.macros))
    return table.frame()


def _under_labels(
    first: Comparison, request: Request, arms: Mapping[str, str], compare: Again
) -> list[Comparison]:
    """The same comparisons, whose sentences call the arms what the table does."""
    known = {run.arm for run in first.runs} - set(first.references)
    arms = {arm: label for arm, label in arms.items() if arm in known}
    runs = [model.replace(run, arm=arms.get(run.arm or "", run.arm)) for run in first.runs]
    baseline = first.baseline and arms.get(first.baseline, first.baseline)
    request = replace(request, baseline=baseline, tune=first.request.tune)
    return _comparisons(runs, request, partial(compare, runs))


def _comparisons(
    runs: Sequence[Run],
    request: Request,
    compare: Callable[[Request], Comparison],
) -> list[Comparison]:
    held = {(metric.condition, metric.name) for run in runs for metric in run.metrics}
    known = {name for _, name in held}
    metrics = (request.metric or "", *request.fallbacks) if request.fallbacks else ()
    names = list(dict.fromkeys(find_metric(name, known) for name in metrics))
    places = [condition for condition, name in held if name in names]
    if request.overall and len(set(places)) == len(places):  # a metric to each condition
        return [compare(request)]
    request = replace(request, fallbacks=())
    first = compare(request)
    if not names:
        return [first, *_of_other_conditions(first, compare)]
    # A row is one model, so whatever picked its checkpoint or setting picks for every metric.
    picked = {condition for condition, name in held if name == first.picked_by}
    others = []
    for name in names[1:]:
        is_shared = all(condition in picked for condition, each in held if each == name)
        select = request.select or (first.picked_by if is_shared else None)
        others.append(compare(replace(request, metric=name, direction=None, select=select)))
    return [first, *others]


def _of_other_conditions(
    first: Comparison, compare: Callable[[Request], Comparison]
) -> list[Comparison]:
    found = []
    for name, conditions in other_metrics(first).items():
        each = compare(replace(first.request, metric=name, direction=None))
        verdicts = tuple(verdict for verdict in each.verdicts if verdict.condition in conditions)
        found.append(replace(each, verdicts=verdicts, summary=""))
    return found
