"""A report for someone who has no notebook: which families go in it, and where it is written."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from hermes_nb.compare.report import Comparison
from hermes_nb.errors import LedgerError, listing
from hermes_nb.model import Run
from hermes_nb.queries.catalog import Catalog
from hermes_nb.queries.comparing import Names, Question, Ranker, as_names, prepare
from hermes_nb.queries.corpora import catalog_of
from hermes_nb.queries.families import answers_of, current_families, why_no_families
from hermes_nb.queries.importance import Family
from hermes_nb.queries.standings import standing_of, standings
from hermes_nb.scan.context import package_version
from hermes_nb.store import history
from hermes_nb.store.records import Project
from hermes_nb.views import html_report
from hermes_nb.views.answers import WORDS, Answer, Contents, contents_grid
from hermes_nb.views.changes import moment_text
from hermes_nb.views.formatting import without_roots
from hermes_nb.views.frames import table
from hermes_nb.views.page import Banner, Block, Quiet, Title
from hermes_nb.views.progress import progress_bar
from hermes_nb.views.shown_frame import blocks_of, shown
from hermes_nb.views.typed_columns import typed

_COLUMNS = ("project", "family", "metric", "leader", "verdict")
_MOST_UNREAD, _MOST_NAMED = 8, 40
_MEANINGS = {
    "clear": "ahead of every other arm, by more than its seeds or folds vary",
    "likely": "ahead, on few repeats or with a doubt that its section states",
    "ahead_on_test_set": "ahead by more than the test items vary, with one run each",
    "too_close": "another arm could be best",
    "unreplicated": "nothing measures luck, so any arm could be best",
    "not_comparable": "the arms differ in a way that forbids a ranking",
    "unconfirmed": "the files can be grouped in two ways, and one was guessed",
    "mixed": "the leader depends on the condition",
}


def write_report(
    catalog: Catalog, names: Names, save: str | os.PathLike[str], project: str | None
) -> pd.DataFrame:
    path = _destination(save)
    families = current_families(catalog, project)
    if questions := [Question(name, project=project) for name in as_names(names)]:
        refused: list[Answer] = []
    else:
        questions, refused = _worth_reporting(catalog, families, project)
    comparisons, sections = [], []
    with progress_bar() as progress:
        for done, question in enumerate(questions):
            progress(done, len(questions), "Writing the report")
            comparisons.append(prepare(catalog, question).ranked(Ranker(catalog.store)))
            sections.append(html_report.comparison_section(comparisons[-1]))
    answers = [Answer(c.runs[0].project, c.request.title, standing_of(c), "") for c in comparisons]
    owners = [p for p in catalog.store.projects() if p.name in {a.project for a in answers}]
    closing = [
        *_corpora(catalog, [run for each in comparisons for run in each.runs], owners),
        *_left_out(families, answers, refused, owners),
        *_unread(catalog, owners),
    ]
    page = html_report.document(
        f"Results of {listing((owner.name for owner in owners), 4)}",
        [
            html_report.section(_opening(answers, comparisons)),
            *sections,
            html_report.section(closing),
        ],
    )
    try:
        path.write_text(page, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise LedgerError(f"The report cannot be saved as {save}: {error.strerror}.") from None
    rows = [answer.data() for answer in answers]
    reasons: dict[str, list[str]] = {}
    for answer in refused:
        reasons.setdefault(answer.refusal(), []).append(answer.family)
    notes = tuple(f"Left out: {listing(left)}. {why}" for why, left in reasons.items())
    columns = {name: typed([row[name] for row in rows]) for name in _COLUMNS}
    return shown(columns, Contents(os.fspath(save), tuple(answers), notes))


def _destination(save: str | os.PathLike[str]) -> Path:
    """The suffix keeps a slip from writing over a result file."""
    path = Path(save).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise LedgerError(f"A report is an HTML file, such as --save report.html, not {save}.")
    if not path.parent.is_dir():
        raise LedgerError(f"The report cannot be saved as {save}: there is no such folder.")
    return path


def _worth_reporting(
    catalog: Catalog, families: Sequence[Family], project: str | None
) -> tuple[list[Question], list[Answer]]:
    """Those that are not minor: a question for each that can be ranked, and why the rest cannot."""
    if not families:
        raise LedgerError(why_no_families(catalog, project))
    chosen = [family for family in families if not family.is_minor] or families[:1]
    questions, refused = [], []
    for answer in answers_of(catalog, chosen, standings(catalog, chosen)):
        if answer.standing.outcomes:
            questions.append(Question(answer.family, project=answer.project))
        else:
            refused.append(answer)
    if not questions:
        raise LedgerError(f"No family can be ranked yet. {refused[0].refusal()}")
    return questions, refused


def _opening(answers: Sequence[Answer], comparisons: Sequence[Comparison]) -> list[Block]:
    kinds = {answer.standing.verdict for answer in answers}
    kinds |= {verdict.kind for comparison in comparisons for verdict in comparison.verdicts}
    meanings = [
        f"{WORDS[k][0].capitalize()}: {told}." for k, told in _MEANINGS.items() if k in kinds
    ]
    made = (
        f"From the result files on {moment_text(history.now())}, by hermes_nb {package_version()}."
    )
    arms = "An arm is one of the things that are compared."
    return [Quiet(made), contents_grid(answers), Quiet(" ".join([arms, *meanings]))]


def _corpora(catalog: Catalog, runs: Sequence[Run], owners: Sequence[Project]) -> list[Block]:
    known = catalog_of(catalog.store)
    users: dict[str, dict[tuple[str, str], str]] = {}
    facts: dict[str, dict[str, None]] = {}
    for run in runs:
        for identity in known.descriptions(run):
            name = identity.name or "not recorded"
            users.setdefault(name, {})[run.project, run.name] = run.family or ""
            told = (f"{fact.field} {fact.value} ({fact.grade})" for fact in identity.facts)
            facts.setdefault(name, {}).update(dict.fromkeys(told))
    rows = [
        (name, len(each), listing(dict.fromkeys(each.values())), listing(facts[name], 6))
        for name, each in users.items()
    ]
    columns = ("corpus", "runs", "families", "known of it")
    frame = table(
        [dict(zip(columns, row, strict=True)) for row in rows],
        columns,
        title="Corpora: the data that the runs saw",
        roots=[owner.root for owner in owners],
    )
    return blocks_of(frame, html_report.PAPER)


def _left_out(
    families: Sequence[Family],
    answers: Sequence[Answer],
    refused: Sequence[Answer],
    owners: Sequence[Project],
) -> Iterator[Block]:
    named = {(answer.project, answer.family) for answer in (*answers, *refused)}
    # Of a project that gives nothing to the report, its reader is not to learn even the names.
    projects = {owner.name for owner in owners}
    others = [
        family.name
        for family in families
        if family.project.name in projects and (family.project.name, family.name) not in named
    ]
    refused = [answer for answer in refused if answer.project in projects]
    if others or refused:
        yield Title("Not in this report", is_section=True)
    for answer in refused:
        standing = answer.standing
        asks = f"Nothing settles whether lower or higher is better for {standing.metric}."
        why = asks if standing.verdict == "needs_direction" else standing.text
        yield Banner(*WORDS[standing.verdict], f"{answer.family}: {why}")
    if others:
        yield Quiet(f"Other families: {listing(others, _MOST_NAMED)}.")


def _unread(catalog: Catalog, owners: Sequence[Project]) -> Iterator[Block]:
    lines = [
        without_roots(f"{remark.path or owner.name}: {remark.reason}", owner.folders)
        for owner in owners
        for remark in catalog.store.remarks(owner.name, only_problems=True)
        if not os.path.isabs(remark.path)
    ]
    if lines:
        yield Title("Not read", "files that looked like results", is_section=True)
        yield from map(Quiet, lines[:_MOST_UNREAD])
    if rest := lines[_MOST_UNREAD:]:
        yield Quiet(f"Also {listing((line.partition(': ')[0] for line in rest), _MOST_NAMED)}.")
