"""Grouped runs in, a `Comparison` out."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from hermes_nb.compare import captions, caveats
from hermes_nb.compare.across.overall import overall
from hermes_nb.compare.arms import Arm, best_first, build_arms
from hermes_nb.compare.checkpoints import Checkpoint, choose_checkpoint, move_to, unreachable
from hermes_nb.compare.condition_rows import table_rows
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.costs import choose_cost, with_front
from hermes_nb.compare.detail_cache import Details, Sources
from hermes_nb.compare.entries import Entry, by_condition
from hermes_nb.compare.evidence import Evidence
from hermes_nb.compare.guard import Guard
from hermes_nb.compare.placeholders import with_flaws
from hermes_nb.compare.report import Comparison, Request, Row, Verdict
from hermes_nb.compare.ruling import rule, with_doubts
from hermes_nb.compare.scaling import Scaling, unscaled_text
from hermes_nb.compare.sentences import unconfirmed_text, verdict_text
from hermes_nb.compare.spellings import with_one_spelling
from hermes_nb.compare.target import Target, choose_target
from hermes_nb.compare.tuning import choose_selector, tuned_arms, with_trials
from hermes_nb.errors import LedgerError, unknown_name
from hermes_nb.model import Metric, Run, fold_name
from hermes_nb.vocabulary.directions import direction_of
from hermes_nb.vocabulary.metric_choice import default_metric, find_metric
from hermes_nb.vocabulary.roles import split_of
from hermes_nb.vocabulary.words import natural_order

_Arms: TypeAlias = dict[str | None, list[Arm]]


def compare(
    runs: Sequence[Run],
    request: Request,
    *,
    details: Details | None = None,
    guard: Guard | None = None,
) -> Comparison:
    """Rank the arms within each condition, and say how far each ranking can be believed.

    Under `request.overall`, those rankings are then made one.

    `details` gives runs back with their curves and samples attached. It is called only for the
    runs whose curves or samples the answer depends on.
    """
    caveats.check_codes(request.acknowledge)
    if request.fallbacks and not request.overall:
        given = " and ".join((request.metric or "", *request.fallbacks))
        raise LedgerError(
            f"A comparison takes one --metric, and was given {given}. With --overall each "
            "condition takes the first that it has, and %runs table shows them all."
        )
    if request.tune:
        runs, tuned = with_trials(runs, request.tune, details)
        request = replace(request, tune=tuned)
    sources, guard = Sources(details), guard or Guard()
    first = _within_conditions(runs, request, sources, guard)
    if not request.overall:
        return first
    return overall([first, *_under_other_metrics(first, sources, guard)], request)


def other_metrics(first: Comparison) -> dict[str, set[str | None]]:
    """The conditions that lack the metric, by the next one named that they have, or their own."""
    request, left = first.request, set(first.unscored) - {None}
    held: dict[str | None, list[Metric]] = {}
    for metric in (m for run in first.runs for m in run.metrics) if left else ():
        held.setdefault(metric.condition, []).append(metric)
    known = {metric.name for run in first.runs for metric in run.metrics}
    wanted = [find_metric(name, known) for name in request.fallbacks]
    metrics: dict[str, set[str | None]] = {}
    for condition in sorted(left, key=natural_order):
        own = {metric.name: metric for metric in held.get(condition, ())}
        name = next((name for name in wanted if name in own), None)
        if not request.metric and (name := default_metric([own.values()], request.directions)):
            is_result = direction_of(name, request.directions) and split_of(own[name]) != "train"
            name = name if is_result else None
        if name:
            metrics.setdefault(name, set()).add(condition)
    return metrics


def _under_other_metrics(first: Comparison, sources: Sources, guard: Guard) -> Iterator[Comparison]:
    for name, conditions in other_metrics(first).items():
        other = replace(first.request, metric=name, direction=None)
        yield _within_conditions(first.runs, other, sources, guard, conditions)


def _within_conditions(
    runs: Sequence[Run],
    request: Request,
    sources: Sources,
    guard: Guard,
    only: Collection[str | None] = (),
) -> Comparison:
    target = choose_target(runs, request)
    everywhere = by_condition(with_one_spelling(runs), target)
    scored = {
        condition: entries
        for condition, entries in everywhere.items()
        if target.only in (None, condition)
        and (not only or condition in only)
        and any(entry.metric for entry in entries)
    }
    checkpoint = choose_checkpoint(_flat(scored), target, request)
    moved = {c: move_to(checkpoint, entries, target, sources) for c, entries in scored.items()}
    moved = {c: with_flaws(entries, target, sources) for c, entries in moved.items()}
    if not any(entry.metric for entry in _flat(moved)):
        raise unreachable(checkpoint, _flat(moved), target)
    selector = checkpoint.select
    if request.tune:
        selector = choose_selector(_flat(moved), target, request)
        arms = {c: tuned_arms(entries, selector, request) for c, entries in moved.items()}
    else:
        arms = {c: build_arms(entries, request) for c, entries in moved.items()}
    unscored = {c: e for c, e in everywhere.items() if c not in scored and target.only is None}
    _add_absent(arms, () if request.overall else _flat(unscored))
    baseline = _baseline_name(request.baseline, arms) if not only else request.baseline
    scaling = Scaling(request.normalize, arms, target.sign, baseline)
    contests = [
        _contest(condition, members, baseline, request, target, checkpoint, sources)
        for condition, members in scaling.contestants.items()
    ]
    cost = choose_cost(runs, request)
    verdicts, rows = [], []
    for contest in contests:
        verdict, own = _judge(contest, guard)
        if cost:
            own = [replace(row, cost=cost.of_row(row)) for row in own]
            own = with_front(own, target.sign, cost.sign)
        verdicts.append(scaling.verdict(verdict))
        rows += scaling.rows(contest.condition, own)
    leads = "" if request.overall else captions.who_leads_where(verdicts, rows)
    summary = (leads, captions.not_shown(unscored, target, request), unscaled_text(scaling.lacking))
    return Comparison(
        request=request,
        metric=target.metric,
        direction="higher" if scaling.ends else target.direction,
        basis=captions.basis(contests) + (f", {scaling.ends}" if scaling.ends else ""),
        grouping="; ".join(filter(None, (captions.grouping(runs), request.narrowed))),
        reader=captions.reader(runs),
        summary=" ".join(filter(None, summary)),
        rows=tuple(rows),
        verdicts=tuple(verdicts),
        runs=tuple(runs),
        step_axis=checkpoint.axis,
        unscored=tuple(unscored),
        baseline=baseline,
        picked_by=selector.metric if selector else None,
        score_name=f"normalised {target.metric}" if scaling.ends else "",
        unscaled=scaling.lacking,
        scales={c: (scale(0), 1 / scale.span) for c, scale in scaling.scales.items()},
        references=tuple(scaling.ends.arms if scaling.ends else ()),
        cost_name=cost.name if cost else "",
        cost_sign=cost.sign if cost else -1,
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
    # An arm named `KEY=VALUE` also answers to its value alone.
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
