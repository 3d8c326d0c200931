"""Grouped runs in, a `Comparison` out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from hermes_nb.compare import captions, caveats
from hermes_nb.compare.arms import Arm, best_first, build_arms
from hermes_nb.compare.checkpoints import Checkpoint, choose_checkpoint, move_to, unreachable
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.entries import Entry, by_condition
from hermes_nb.compare.evidence import Evidence
from hermes_nb.compare.guard import Guard
from hermes_nb.compare.placeholders import with_flaws
from hermes_nb.compare.report import Comparison, Request, Row, Verdict
from hermes_nb.compare.ruling import rule, with_doubts
from hermes_nb.compare.sentences import unconfirmed_text, verdict_text
from hermes_nb.compare.sources import Details, Sources
from hermes_nb.compare.spellings import with_one_spelling
from hermes_nb.compare.table import table_rows
from hermes_nb.compare.target import Target, choose_target
from hermes_nb.errors import unknown_name
from hermes_nb.metrics.words import natural_order
from hermes_nb.model import Run, fold_name

_Arms: TypeAlias = dict[str | None, list[Arm]]


def compare(
    runs: Sequence[Run],
    request: Request,
    *,
    details: Details | None = None,
    guard: Guard | None = None,
) -> Comparison:
    """Rank the arms within each condition, and say how far each ranking can be believed.

    `details` gives runs back with their curves and samples attached. It is called only for the
    runs whose curves or samples the answer depends on.
    """
    caveats.check_codes(request.acknowledge)
    target, sources, guard = choose_target(runs, request), Sources(details), guard or Guard()
    everywhere = by_condition(with_one_spelling(runs), target)
    scored = {
        condition: entries
        for condition, entries in everywhere.items()
        if target.only in (None, condition) and any(entry.metric for entry in entries)
    }
    checkpoint = choose_checkpoint(_flat(scored), target, request)
    moved = {c: move_to(checkpoint, entries, target, sources) for c, entries in scored.items()}
    moved = {c: with_flaws(entries, target, sources) for c, entries in moved.items()}
    if not any(entry.metric for entry in _flat(moved)):
        raise unreachable(checkpoint, _flat(moved), target)
    arms = {c: build_arms(entries, request) for c, entries in moved.items()}
    unscored = {c: e for c, e in everywhere.items() if c not in scored and target.only is None}
    _add_absent(arms, _flat(unscored))
    baseline = _baseline_name(request.baseline, arms)
    contests = [
        _contest(condition, members, baseline, request, target, checkpoint, sources)
        for condition, members in arms.items()
    ]
    judged = [_judge(contest, guard) for contest in contests]
    verdicts = tuple(verdict for verdict, _ in judged)
    summary = (captions.who_leads_where(verdicts), captions.not_shown(unscored, target, request))
    return Comparison(
        request=request,
        metric=target.metric,
        direction=target.direction,
        basis=captions.basis(contests),
        grouping=captions.grouping(runs),
        reader=captions.reader(runs),
        summary=" ".join(filter(None, summary)),
        rows=tuple(row for _, rows in judged for row in rows),
        verdicts=verdicts,
        runs=tuple(runs),
        step_axis=checkpoint.axis,
        unscored=tuple(unscored),
    )


def _flat(entries: Mapping[str | None, Sequence[Entry]]) -> list[Entry]:
    return [entry for members in entries.values() for entry in members]


def _add_absent(arms: _Arms, unscored: Sequence[Entry]) -> None:
    """List an arm where it was not run, unless most arms were not run in most conditions."""
    present = {c: {arm.parent or arm.name for arm in members} for c, members in arms.items()}
    known = set().union(*present.values())
    strangers: dict[str, dict[str, Entry]] = {}
    for entry in unscored:
        if entry.arm not in known:
            strangers.setdefault(entry.arm, {})[entry.run.name] = entry
    dense = len(known) * len(arms) <= 2 * sum(map(len, present.values()))
    for place, (condition, members) in enumerate(arms.items()):
        if dense:
            members.extend(Arm(name) for name in known - present[condition])
        if dense or place == 0:
            members.extend(
                Arm(name, left_out=[(entry, "missing") for entry in entries.values()])
                for name, entries in strangers.items()
            )


def _baseline_name(wanted: str | None, arms: _Arms) -> str | None:
    if wanted is None:
        return None
    known = {arm.name for members in arms.values() for arm in members}
    alike = [name for name in known if fold_name(name) == fold_name(wanted)]
    if wanted in known or len(alike) == 1:
        return wanted if wanted in known else alike[0]
    # `--baseline 0.001` for the arm `lr=0.001`.
    valued = [name for name in known if name.partition("=")[2] == wanted]
    if len(valued) == 1:
        return valued[0]
    raise unknown_name("baseline arm", wanted, known)


def _contest(
    condition: str | None,
    arms: Sequence[Arm],
    baseline: str | None,
    request: Request,
    target: Target,
    checkpoint: Checkpoint,
    sources: Sources,
) -> Contest:
    ranked = best_first(arms, target.sign)
    unranked = sorted((a for a in arms if not a.replicates), key=lambda a: natural_order(a.name))
    evidence = Evidence(ranked, target, sources)
    return Contest(
        condition=condition,
        request=request,
        target=target,
        checkpoint=checkpoint,
        ranked=ranked,
        unranked=unranked,
        baseline=next((arm for arm in ranked if arm.name == baseline), None),
        evidence=evidence,
        ruling=rule(ranked, evidence),
        sources=sources,
    )


def _judge(contest: Contest, guard: Guard) -> tuple[Verdict, list[Row]]:
    request = contest.request
    guarded = guard.check(
        {arm.name: arm.runs for arm in contest.ranked or contest.unranked if arm.runs},
        contest.target.metric,
        contest.condition,
        (*request.varies, *request.by),
    )
    found = caveats.find(contest, guarded.caveats)
    ruling = with_doubts(contest.ruling, found)
    contest = replace(contest, ruling=ruling)
    blockers = [caveat for caveat in found if caveat.severity == "blocker"]
    blocked = bool(blockers) and len(contest.ranked) > 1
    lead = ruling.lead
    estimate = lead.estimate if lead and lead.over_best_run is None and not blocked else None
    is_unsure = any(c.code == "layout_doubt" and c.severity == "warning" for c in found)
    kind = "not_comparable" if blocked else "unconfirmed" if is_unsure else ruling.kind
    verdict = Verdict(
        condition=contest.condition,
        kind=kind,
        leader=contest.leader.name if contest.ranked else None,
        contenders=tuple(arm.name for arm in (contest.ranked if blocked else ruling.contenders)),
        margin=lead.value if lead else None,
        interval=estimate.interval() if estimate else None,
        text=unconfirmed_text(contest)
        if kind == "unconfirmed"
        else verdict_text(contest, blockers),
        corpus=guarded.corpus,
        caveats=found,
        shown=caveats.worth_a_banner(found, contest),
        checked=captions.checked(contest),
        evidence=lead.kind if lead else "none",
        more_seeds=None if blocked or is_unsure else ruling.more_seeds,
        tied=tuple(contest.tied),
    )
    return verdict, table_rows(contest, found, guarded.names, with_intervals=not blocked)
