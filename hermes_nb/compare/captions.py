"""The lines that say what was ranked, and how it was found."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from hermes_nb.compare.across.tally import winning_streak
from hermes_nb.compare.arms import replicate_noun
from hermes_nb.compare.checkpoints import is_best
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.entries import Entry, Replicate
from hermes_nb.compare.report import Request, Row, Verdict, VerdictKind
from hermes_nb.compare.target import Target
from hermes_nb.compare.wording import agreeing, names, step_text
from hermes_nb.errors import listing
from hermes_nb.model import Run
from hermes_nb.quoting import option
from hermes_nb.vocabulary.directions import direction_of
from hermes_nb.vocabulary.metric_choice import default_metric
from hermes_nb.vocabulary.roles import role_of, split_of

_LED: Mapping[VerdictKind, str] = {
    "clear": "Clear winner",
    "likely": "Likely ahead",
    "ahead_on_test_set": "Ahead, by one run each",
    "unreplicated": "Best score, which may be luck",
}
_UNDECIDED: Mapping[VerdictKind, str] = {
    "too_close": "Too close to call",
    "not_comparable": "Not comparable",
    "unconfirmed": "Unconfirmed",
    "single_arm": "Only one arm",
}


def basis(contests: Sequence[Contest]) -> str:
    """Such as "final value, mean of 3 seeds"."""
    arms = [arm for contest in contests for arm in contest.ranked]
    replicates = [replicate for arm in arms for replicate in arm.replicates]
    parts = [_which_value(contests[0], replicates)]
    counts = sorted({len(arm.values) for arm in arms})
    if counts == [1] and all(replicate.metric.is_overall for replicate in replicates):
        parts.append("one figure over each arm's repetitions")
    elif counts == [1]:
        stated = any(replicate.metric.sd is not None for replicate in replicates)
        parts.append("one row each, sd as stated" if stated else "one run each")
    elif counts:
        span = f"{counts[0]} to {counts[-1]}" if counts[1:] else counts[0]
        parts.append(f"mean of {span} {replicate_noun(arms)}s")
    ranked = {replicate.entry.run.status for replicate in replicates}
    if included := sorted(ranked & contests[0].request.include - {"finished", "unknown"}):
        parts.append(f"{names(included)} runs included")
    if tuning := next((arm.tuning for arm in arms if arm.tuning), None):
        parts.append(f"{names(tuning.chosen)} picked on {tuning.on}")
    return ", ".join(parts)


def _which_value(contest: Contest, replicates: Sequence[Replicate]) -> str:
    checkpoint, target = contest.checkpoint, contest.target
    if checkpoint.step is not None:
        is_exact = all(replicate.metric.step == checkpoint.step for replicate in replicates)
        place = f"{checkpoint.axis} {step_text(checkpoint.step)}"
        return f"{'value at' if is_exact else 'last value up to'} {place}"
    if checkpoint.window is not None:
        last = f"last {checkpoint.window:,} points"
        return f"average of the {'whole curve' if math.isinf(checkpoint.window) else last}"
    if checkpoint.is_kept:
        return "value of the kept checkpoint"
    if checkpoint.select:
        own = checkpoint.select.metric == target.metric
        return "best value" if own else f"value at the best {checkpoint.select.metric}"
    bests = {is_best(replicate.metric, target) for replicate in replicates}
    if True in bests:
        return "best or final value" if False in bests else "best value as recorded"
    if replicates and all(replicate.metric.basis == "samples" for replicate in replicates):
        return f"mean per-item {target.metric}"
    return "final value"


def grouping(runs: Sequence[Run]) -> str:
    rules = Counter(run.rule for run in runs if run.rule and run.metrics)
    return "; ".join(rule for rule, _ in rules.most_common(3))


def reader(runs: Sequence[Run]) -> str:
    readers = dict.fromkeys((run.adapter, run.final) for run in runs if run.adapter and run.metrics)
    return "; ".join(f"{name} (final is {final})" if final else name for name, final in readers)


def who_leads_where(verdicts: Sequence[Verdict], rows: Sequence[Row]) -> str:
    """Unlike tasks have no common scale, so nothing is added up across them."""
    if len(verdicts) < 2:
        return ""
    places: dict[VerdictKind, dict[str | None, list[str]]] = {}
    tied: list[str] = []
    for verdict in verdicts:
        where = tied
        if not verdict.is_tie:
            leaders = places.setdefault(verdict.kind, {})
            where = leaders.setdefault(verdict.leader if verdict.kind in _LED else None, [])
        where.append(verdict.condition or "(no condition)")

    def told(conditions: Sequence[str]) -> str:
        if len(conditions) == len(verdicts):
            return "both conditions" if len(verdicts) == 2 else f"all {len(verdicts):,} conditions"
        few = len(conditions) <= 3
        return names(conditions) if few else f"{len(conditions):,} of {len(verdicts):,} conditions"

    parts = list(filter(None, [winning_streak(verdicts, rows)]))
    if parts and places.pop("unreplicated", {}) and not places:
        parts.append("One run each: if one model was scored on all, retraining could change it.")
    for kind, heading in _LED.items():
        ordered = sorted(places.get(kind, {}).items(), key=lambda pair: -len(pair[1]))
        leads = [f"{leader} on {told(where)}" for leader, where in ordered[:4]]
        if rest := [condition for _, where in ordered[4:] for condition in where]:
            leads.append(f"others on {len(rest):,} more")
        if leads:
            parts.append(f"{heading}: {'; '.join(leads)}.")
    if tied:
        parts.append(f"A tie on {told(tied)}.")
    parts += [
        f"{_UNDECIDED[kind]} on {told(places[kind][None])}."
        for kind in _UNDECIDED
        if kind in places
    ]
    return " ".join(parts)


def not_shown(
    unscored: Mapping[str | None, Sequence[Entry]], target: Target, request: Request
) -> str:
    """The conditions that lack the metric, and a metric that would show the first of them."""
    if not (conditions := [condition for condition in unscored if condition is not None]):
        return ""
    held = [entry.metrics.values() for entry in unscored[conditions[0]]]
    other = default_metric(held, request.directions)
    if other and role_of(other) != "score" and not direction_of(other, request.directions):
        other = None  # nothing says that it is worth ranking by
    return (
        f"{names(conditions)} {agreeing(conditions, 'has', 'have')} no {target.metric} and "
        f"{agreeing(conditions, 'is', 'are')} not shown"
        + (f"; try {option('--metric', other)}." if other else ".")
    )


def checked(contest: Contest) -> str:
    """What the checks could see. An unknown is said here, once, and never as a warning."""
    if len(contest.ranked) < 2:
        return ""
    firsts = [arm.replicates[0] for arm in contest.ranked]
    recorded = {
        "status": all(r.entry.run.status != "unknown" for r in firsts),
        "steps": all(r.entry.last_step is not None for r in firsts),
        "split": all(split_of(r.metric) for r in firsts),
        "items scored": all(arm.items for arm in contest.ranked),
        "settings": all(arm.settings for arm in contest.ranked),
        "commit": all(r.entry.run.commit for r in firsts),
    }
    lines = [
        f"{heading}: {listing(found)}."
        for heading, wanted in (("Checked", True), ("Not recorded", False))
        if (found := [what for what, known in recorded.items() if known == wanted])
    ]
    return " ".join(lines)
