"""Which families matter most, from what a scan noted of each. No score of an arm takes part."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

from hermes_nb.errors import LedgerError, listing
from hermes_nb.model import fold_name, replace
from hermes_nb.queries.catalog import Catalog
from hermes_nb.queries.comparing import kept_runs
from hermes_nb.queries.kept_families import kept_in
from hermes_nb.scan.declarations import directions_in
from hermes_nb.scan.summaries import summarise_family
from hermes_nb.store.records import FamilySummary, Project
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import joined, natural_order, words

_DAY_SECONDS, _HALF_LIFE_DAYS = 86_400, 14
_MOST_OPEN, _MOST_RUNS = 15, 64
_WEIGHTS = {
    "size": 0.5,
    "replicated": 1,
    "held out": 1,
    "a score": 1,
    "can be ranked": 1,
    "recent": 2,
    "written up": 4,
    "called main": 1,
    "second hand": -3,
    "set aside": -3,
}
_MAIN_WORDS = {"main", "final", "headline"}
_ASIDE_WORDS = {"old", "debug", "smoke", "tmp", "temp", "scratch", "backup", "bak", "archive",
                "archived", "deprecated", "obsolete", "sanity"}  # fmt: skip


@dataclass(frozen=True)
class Family:
    project: Project
    summary: FamilySummary
    is_minor: bool
    is_kept: bool = False
    is_retold: bool = False  # it shows again what result files hold

    @property
    def name(self) -> str:
        return self.summary.name


def by_importance(catalog: Catalog, projects: Sequence[Project]) -> list[Family]:
    """Those that the user kept, then those that compare something. A long tail is minor too."""
    found = [family for project in projects for family in _families_of(catalog, project)]
    pairs = zip(importances([family.summary for family in found]), found, strict=True)

    def order(pair: tuple[float, Family]) -> tuple[bool, bool, bool, bool, float]:
        importance, family = pair
        # A table may sum up runs that it was not matched to, so it never stands above any.
        is_reported = family.summary.is_reported
        return not family.is_kept, family.is_minor, is_reported, family.is_retold, -importance

    ordered = sorted(pairs, key=order)
    return [
        dataclasses.replace(family, is_minor=True)
        if family.is_retold or (place >= _MOST_OPEN and not family.is_kept)
        else family
        for place, (_, family) in enumerate(ordered)
    ]


def _families_of(catalog: Catalog, project: Project) -> list[Family]:
    """The stored families and the kept ones. One that cannot be made now says why."""
    found = {
        fold_name(summary.name): Family(project, summary, not is_comparison(summary))
        for _, summary in catalog.store.families([project.name])
    }
    for kept in kept_in(catalog, project):
        try:
            summary = summarise_family(kept_runs(catalog, kept), directions_in(project.folders))
            rule = summary.rule.partition("; ")[2] if summary.rule.startswith("family:") else ""
            summary = replace(summary, rule=f"kept: {listing(kept.runs)}; {rule or summary.rule}")
        except LedgerError as error:
            summary = FamilySummary(kept.name, rule=str(error))
        found[fold_name(kept.name)] = Family(project, summary, is_minor=False, is_kept=True)
    families = [found[key] for key in sorted(found, key=natural_order)]
    ranked = [f.summary for f in families if f.summary.has_direction and not f.is_minor]
    recorded = [summary for summary in ranked if not summary.is_reported]
    return [
        dataclasses.replace(family, is_retold=True)
        if family.summary.is_reported and not family.is_kept and _retells(family.summary, recorded)
        else family
        for family in families
    ]


def _retells(table: FamilySummary, recorded: Sequence[FamilySummary]) -> bool:
    """Whether result files have the arms and the score of a write-up's or a notebook's table."""
    arms, metric = set(map(joined, table.arms)), joined(table.default_metric or "")
    return any(
        metric in map(joined, summary.metrics) and arms.issubset(map(joined, summary.arms))
        for summary in recorded
    )


def is_comparison(summary: FamilySummary) -> bool:
    return (len(summary.arms) if summary.rivals is None else summary.rivals) > 1


def importances(summaries: Sequence[FamilySummary]) -> list[float]:
    """A write-up's own table matters where it is the only record, and not where it repeats runs."""
    newest = max((summary.modified for summary in summaries), default=0)
    repeating = {summary.written_in for summary in summaries}

    def importance(summary: FamilySummary) -> float:
        days = (newest - summary.modified) // _DAY_SECONDS
        is_only_record = bool(summary.table_in) and summary.table_in not in repeating
        signs = {
            "size": math.log2(1 + min(summary.runs, _MOST_RUNS)),
            "replicated": summary.repeats > 1,
            "held out": summary.split in ("test", "val"),
            "a score": summary.has_direction or role_of(summary.default_metric or "") == "score",
            "can be ranked": summary.has_direction,
            "recent": 0.5 ** (days / _HALF_LIFE_DAYS),
            "written up": bool(summary.written_in),
            "called main": not _MAIN_WORDS.isdisjoint(words(summary.name)),
            "second hand": summary.is_reported and not is_only_record,
            "set aside": not _ASIDE_WORDS.isdisjoint(words(summary.name)),
        }
        return sum(_WEIGHTS[name] * sign for name, sign in signs.items())

    return list(map(importance, summaries))
