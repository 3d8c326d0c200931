"""The first screen: families by importance, each with its leader and its verdict."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import pandas as pd

from hermes_nb.errors import LedgerError
from hermes_nb.model import Progress, fold_name
from hermes_nb.queries.catalog import NOTHING_SCANNED, Catalog
from hermes_nb.queries.importance import Family, by_importance, is_comparison
from hermes_nb.queries.standings import standings, within_budget
from hermes_nb.quoting import command_line
from hermes_nb.store.records import Project
from hermes_nb.store.verdicts import Standing
from hermes_nb.views.answers import Answer, Families
from hermes_nb.views.shown_frame import shown
from hermes_nb.views.typed_columns import typed

_ANSWERS = 3


def current_families(catalog: Catalog, project: str | None) -> list[Family]:
    catalog.refresh(catalog.projects(project))
    return by_importance(catalog, catalog.projects(project))


def family_names(catalog: Catalog, project: str) -> list[str]:
    """The most important first, as the ledger holds them now."""
    as_it_is = replace(catalog, is_live=False)
    return [family.name for family in current_families(as_it_is, project)]


def first_family(catalog: Catalog, project: str | None) -> Family:
    """The one that is meant when none is named."""
    if families := current_families(catalog, project):
        return families[0]
    raise LedgerError(why_no_families(catalog, project))


def why_no_families(catalog: Catalog, project: str | None) -> str:
    if catalog.projects(project):
        return "No runs were found. See %runs problems."
    return f"{NOTHING_SCANNED}, or `%runs scan .` for the current folder ({os.getcwd()})."


def families_frame(catalog: Catalog, project: str | None) -> pd.DataFrame:
    families = current_families(catalog, project)
    found = standings(catalog, families)
    summaries = [family.summary for family in families]
    columns: dict[str, list[object]] = {
        "project": [family.project.name for family in families],
        "family": [family.name for family in families],
        "runs": [summary.runs for summary in summaries],
        "arms": [len(summary.arms) for summary in summaries],
        "seeds": [summary.seeds or None for summary in summaries],
        "conditions": [len(summary.conditions) or 1 for summary in summaries],
        "metric": [
            standing.metric or summary.default_metric
            for standing, summary in zip(found, summaries, strict=True)
        ],
        "grouping": [summary.rule for summary in summaries],
        "leader": [standing.leader for standing in found],
        "verdict": [standing.verdict for standing in found],
        "minor": [family.is_minor for family in families],
    }
    view = Families(answers_of(catalog, families, found), why_no_families(catalog, project))
    return shown({name: typed(values) for name, values in columns.items()}, view)


def scan_answers(
    catalog: Catalog, scanned: Sequence[Project], progress: Progress | None
) -> tuple[Answer, ...]:
    """The few comparisons that matter most among the projects that were just read."""
    catalog = replace(catalog, is_live=False)
    families = [each for each in by_importance(catalog, scanned) if is_comparison(each.summary)]
    # Where one is too large to rank, lesser ones must not pass for the answer.
    pairs = zip(families, within_budget(families), strict=False)
    waiting = (each for each, affordable in pairs if each is affordable and not each.is_retold)
    told: dict[object, Answer] = {}
    while ranked := list(islice(waiting, _ANSWERS - len(told))):
        answers = answers_of(catalog, ranked, standings(catalog, ranked, progress))
        for answer, family in zip(answers, ranked, strict=True):
            # A write-up's table that cannot be ranked adds nothing to an answer above it.
            if not (told and family.summary.is_reported and not answer.standing.outcomes):
                told.setdefault(_gist(answer, family), answer)
    return tuple(told.values())


def _gist(answer: Answer, family: Family) -> object:
    """Two copies of one table give one answer. Only a single condition's verdict has numbers."""
    if len(answer.standing.outcomes) != 1:
        return answer
    return answer.project, family.summary.arms, answer.standing.metric, answer.standing.text


def answers_of(
    catalog: Catalog, families: Sequence[Family], found: Sequence[Standing]
) -> tuple[Answer, ...]:
    holders: dict[str, set[str]] = {}
    for project, summary in catalog.store.families(p.name for p in catalog.in_view()):
        holders.setdefault(fold_name(summary.name), set()).add(project)

    def line(family: Family) -> str:
        is_alone = holders.get(fold_name(family.name), set()) <= {family.project.name}
        flags = {} if is_alone else {"project": family.project.name}
        return command_line("%runs compare", family.name, typed=(), **flags)

    return tuple(
        Answer(family.project.name, family.name, standing, line(family))
        for family, standing in zip(families, found, strict=True)
    )
