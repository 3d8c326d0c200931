"""Hold a scanned checkout's numbers, tables and verdicts against its label."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

import hermes_nb
from benchmarks.wild.cases import Label, Question, close, has, names_metric

# Best first.
OUTCOMES = ["answered", "backwards", "pooled", "wrong value", "not grouped", "not read"]
CONFIDENT = ("clear", "likely")


def cell(value: Any) -> str:
    return "" if pd.isna(value) else str(value)


@dataclass(frozen=True)
class Number:
    """One row of `metrics()`."""

    project: str
    family: str
    run: str
    condition: str
    metric: str
    value: float
    source: str  # from the checkout
    text: str  # all that says which arm and condition it belongs to


@dataclass(frozen=True)
class Member:
    """A run behind a ranked row."""

    text: str
    settings: str
    source: str


@dataclass(frozen=True)
class Row:
    label: str
    value: float
    members: tuple[Member, ...]


@dataclass(frozen=True)
class Ranking:
    """One condition of a comparison, best first."""

    condition: str
    kind: str
    rows: tuple[Row, ...]


class Reading:
    """What a ledger holds of one checkout, through its public methods only."""

    def __init__(self, ledger: hermes_nb.Ledger, checkout: Path) -> None:
        self.ledger, self.checkout = ledger, checkout
        self.families = ledger.families()
        self.runs = ledger.runs()
        self.numbers = [self._number(row) for row in ledger.metrics().itertuples()]
        self._sources = {(n.project, n.run): n.source for n in self.numbers}
        self._texts = {(n.project, n.run, n.condition, n.metric): n.text for n in self.numbers}
        self.settings: dict[tuple[str, str], dict[str, str]] = {}
        keys = list(zip(self.runs["project"], self.runs["name"], strict=True))
        for column in self.runs.columns:
            if column.startswith("config."):
                for place in self.runs[column].notna().to_numpy().nonzero()[0]:
                    settings = self.settings.setdefault(keys[place], {})
                    settings[column.removeprefix("config.")] = str(self.runs[column].iat[place])

    def relative(self, path: Any) -> str:
        return cell(path).removeprefix(str(self.checkout)).replace("\\", "/").lstrip("/")

    def _number(self, row: Any) -> Number:
        source, condition = self.relative(row.source_path), cell(row.condition)
        text = " ".join([row.name, cell(row.arm), condition, cell(row.split), row.metric])
        return Number(row.project, cell(row.family), row.name, condition, row.metric, row.value,
                      source, f"{text} /{source}")  # fmt: skip

    def settings_text(self, project: str, run: str) -> str:
        return " ".join(self.settings.get((project, run), {}).values())

    def arm_of(self, question: Question, number: Number) -> str | None:
        return question.arm_of(number.text, self.settings_text(number.project, number.run))

    def compare(
        self, project: str, family: Any, metric: str | None, direction: str | None, **flags: Any
    ) -> list[Ranking]:
        """One call, as a user would make it. The direction is given only when it is asked for."""
        try:
            table = self.ledger.compare(family, metric, project=project, **flags)
        except hermes_nb.UndeclaredDirection:
            if direction is None:
                raise
            table = self.ledger.compare(
                family, metric, project=project, direction=direction, **flags
            )
        kinds = {verdict.condition or "": verdict.kind for verdict in table.ledger.verdicts}
        rows: dict[str, list[Row]] = {}
        for row in table[table["rank"].notna()].sort_values("rank", kind="stable").itertuples():
            condition = cell(row.condition)
            members = tuple(self._member(project, run, row, metric or "") for run in row.runs)
            rows.setdefault(condition, []).append(Row(row.arm, row.value, members))
        return [Ranking(name, kinds[name], tuple(ranked)) for name, ranked in rows.items()]

    def _member(self, project: str, run: str, row: Any, metric: str) -> Member:
        # A pin can make runs and conditions that the scan did not have.
        condition = cell(row.condition)
        source = self._sources.get((project, run)) or self.relative(row.source_path)
        text = self._texts.get((project, run, condition, metric), f"{run} {metric} /{source}")
        return Member(f"{row.arm} {condition} {text}", self.settings_text(project, run), source)


def is_found(fact: Label, reading: Reading) -> bool:
    """Whether the ledger holds a labelled number under the right arm and metric."""
    numbers = [
        number
        for number in reading.numbers
        if names_metric(fact["metric"], number.metric, number.condition)
        and has(fact["arm"], number.text)
        and (
            "where" not in fact
            or has(fact["where"], number.text)
            or has(fact["where"], reading.settings_text(number.project, number.run))
        )
    ]
    values = [number.value for number in numbers]
    if fact.get("reading") == "mean of records":
        records = [number.value for number in numbers if number.source == fact["path"]]
        values += [fmean(records)] if records else []
    return any(close(value, fact["value"]) for value in values)


def arms_in(question: Question, row: Row) -> set[str]:
    return {arm for m in row.members if (arm := question.arm_of(m.text, m.settings))}


def _is_held(question: Question, member: Member) -> bool:
    return all(has(token, f"{member.text} {member.settings}") for token in question.held)


def _crossed(question: Question, ranking: Ranking) -> str | None:
    """Two levels of a condition that one ranking mixes, if there are any."""
    levels = {question.conditions_in(m.text) for row in ranking.rows for m in row.members}
    # A run that only names fewer conditions than another may have been scored on the same data.
    for one, other in combinations(sorted(levels, key=sorted), 2):
        if one - other and other - one:
            return f"{min(one - other)} and {min(other - one)} are ranked or averaged together"
    return None


def outcome(question: Question, ranking: Ranking) -> tuple[str, str]:
    """Whether a ranking answers the question, and if not, why."""
    ours = [(min(a), row) for row in ranking.rows if len(a := arms_in(question, row)) == 1]
    rows = Counter(arm for arm, _ in ours)
    if off := [f"{arm} has {rows[arm]} rows" for arm in question.values if rows[arm] != 1]:
        return "not grouped", ", ".join(off[:4])
    for arm, row in ours:
        if not close(row.value, question.values[arm]):
            return "wrong value", f"{arm} is {row.value:.7g}, not {question.values[arm]:.7g}"
    for row in ranking.rows:
        if not all(_is_held(question, member) for member in row.members):
            return "pooled", f"{row.label} is not all {' and '.join(question.held)}"
    if question.held and (crossed := _crossed(question, ranking)):
        return "pooled", crossed
    if not question.is_best(ours[0][0], question.values):
        return "backwards", f"{ours[0][0]} leads"
    return "answered", ""


def fault(question: Question, ranking: Ranking, has_metric: bool = True) -> str | None:
    """What the label shows to be wrong with a ranking's arms, or with its leader on its metric."""
    leader = ranking.rows[0]
    members = [member for row in ranking.rows for member in row.members]
    if crossed := _crossed(question, ranking):
        return crossed
    ours = [
        {arm for m in row.members if question.covers(m.source)
         and (arm := question.arm_of(m.text, m.settings))}
        for row in ranking.rows
    ]  # fmt: skip
    if not any(ours):
        return None
    if not all(_is_held(question, member) for member in members):
        return f"runs on {' and '.join(question.held)} are ranked with others"
    if merged := next((arms for arms in ours if len(arms) > 1), None):
        return f"one row averages {' and '.join(sorted(merged)[:3])}"
    if not ours[0]:
        return None  # an arm that the label does not know may rightly lead
    arm = min(ours[0])
    if ours.count({arm}) > 1:
        return f"{arm} is ranked against itself"
    if has_metric and not question.is_best(arm, set().union(*ours)):
        return f"{leader.label} leads, and is not the best"
    return None
