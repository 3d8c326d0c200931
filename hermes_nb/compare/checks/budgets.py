"""The check on whether the runs trained for equally long."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator

from hermes_nb.compare import stats
from hermes_nb.compare.arms import Arm
from hermes_nb.compare.checkpoints import at_step
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.differences import changed_between, is_a
from hermes_nb.compare.entries import Entry, has_token
from hermes_nb.compare.report import Caveat
from hermes_nb.compare.wording import agreeing, names, step_text
from hermes_nb.model import setting_text
from hermes_nb.vocabulary.words import joined

_TOLERATED_STEP_GAP = 0.1
_EARLY_STOPPING = re.compile(r"earlystop|(?<!lr)(?<!scheduler)(?<!plateau)patience|stop(ped)?epoch")
_OFF = ("", "none", "false", "no", "off", "0", "-1")


def steps_differ(contest: Contest) -> Iterator[Caveat]:
    if len(contest.ranked) > 1:
        yield from _between_arms(contest)
        yield from _within_arms(contest)


def _last_steps(arm: Arm) -> list[float]:
    return [r.entry.last_step for r in arm.replicates if r.entry.last_step is not None]


def _usual_step(arm: Arm) -> float | None:
    """The step at which most of its runs ended, if there is one."""
    ends = Counter(_last_steps(arm))
    return next((step for step, runs in ends.items() if 2 * runs > ends.total()), None)


def _length(arm: Arm) -> float:
    usual = _usual_step(arm)
    return stats.mean(_last_steps(arm)) if usual is None else usual


def _length_text(arm: Arm) -> str:
    if (usual := _usual_step(arm)) is not None:
        return step_text(usual)
    return f"{step_text(min(_last_steps(arm)))}-{step_text(max(_last_steps(arm)))}"


def _are_apart(first: float, second: float) -> bool:
    return abs(first - second) > _TOLERATED_STEP_GAP * max(first, second)


def _between_arms(contest: Contest) -> Iterator[Caveat]:
    leader = contest.leader
    rivals = [
        rival
        for rival in contest.ranked[1:]
        if _last_steps(leader)
        and _last_steps(rival)
        and _are_apart(_length(leader), _length(rival))
        and not _lengths_are_meant(contest, leader, rival)
    ]
    if not rivals:
        return
    rival, *others = rivals
    ours, theirs = _length_text(leader), _length_text(rival)
    shared = contest.step_to_try([min(*_last_steps(leader), *_last_steps(rival))])
    axis = contest.checkpoint.axis
    message = f"{leader.name} ran to {axis} {ours} and {rival.name} to {theirs}"
    advice = "Compare them at an equal budget."
    if contest.checkpoint.step is not None:
        message = f"{leader.name} was last scored at {axis} {ours} and {rival.name} at {theirs}"
        advice = f"Try --at {shared:.12g}." if shared else advice
    elif (
        shared
        and contest.checkpoint.is_final
        and not contest.request.is_verdict_only
        and (ahead := _ahead_at(contest, shared, leader, rival))
    ):
        verb = "still leads" if ahead is leader else "leads"
        message += f"; at {step_text(shared)}, {ahead.name} {verb}"
        advice = f"Try --at {shared:.12g}."
    if others:
        lengths = agreeing(others, "another length", "other lengths")
        message += f". {names(arm.name for arm in others)} also ran for {lengths}"
    arms = tuple(arm.name for arm in (leader, *rivals))
    yield Caveat("steps_differ", "warning", arms, f"{message}. {advice}")


def _within_arms(contest: Contest) -> Iterator[Caveat]:
    """A seed that was cut short drags its arm's mean, whatever the other arms did."""
    short = {arm: entries for arm in contest.ranked if (entries := _cut_short(arm))}
    if not short:
        return
    arm, (first, *_) = next(iter(short.items()))
    more = sum(map(len, short.values())) - 1
    also = f" ({more:,} more stopped early too)" if more else ""
    message = (
        f"{first.run.name} stopped at {first.step_axis} {step_text(first.last_step or 0)}, and "
        f"most runs of {arm.name} at {_length_text(arm)}{also}. It is counted as it stands; "
        "finish it, or leave it out."
    )
    yield Caveat("steps_differ", "warning", tuple(arm.name for arm in short), message)


def _cut_short(arm: Arm) -> list[Entry]:
    if (usual := _usual_step(arm)) is None:
        return []
    entries = [
        entry
        for entry in arm.entries
        if (step := entry.last_step) is not None and step < usual and _are_apart(step, usual)
    ]
    return [] if not entries or _stops_early(arm) else entries


def _lengths_are_meant(contest: Contest, first: Arm, second: Arm) -> bool:
    """Early stopping, a swept budget, or equal epochs in batches of another size."""
    if _stops_early(first) and _stops_early(second):
        return True
    changed = changed_between(first.choices, second.choices)
    budgets = [key for key in changed if is_a(key, "budgets")]
    if not budgets:
        in_epochs = any("epoch" in joined(key) and is_a(key, "budgets") for key in first.settings)
        rebatched = any(is_a(key, "batch_sizes") for key in changed)
        return (in_epochs and rebatched) or _stops_early(first) or _stops_early(second)
    return budgets == changed or any(
        key in (*contest.request.varies, *contest.request.by)
        or all(has_token(arm.name, setting_text(arm.settings[key])) for arm in (first, second))
        for key in budgets
    )


def _stops_early(arm: Arm) -> bool:
    metrics = arm.replicates[0].entry.metrics
    recorded = {**arm.settings, **{name: metric.value for name, metric in metrics.items()}}
    return any(
        _EARLY_STOPPING.search(joined(key)) and setting_text(value).lower() not in _OFF
        for key, value in recorded.items()
    )


def _ahead_at(contest: Contest, step: float, *arms: Arm) -> Arm | None:
    contest.sources.load((r.entry.run, r.metric) for arm in arms for r in arm.replicates)
    merits = []
    for arm in arms:
        metrics = [at_step(r.entry, step, contest.sources).metric for r in arm.replicates]
        values = [metric.value for metric in metrics if metric and not math.isnan(metric.value)]
        if len(values) < len(metrics):
            return None
        merits.append(contest.target.sign * sum(values) / len(values))
    return arms[merits.index(max(merits))] if len(set(merits)) > 1 else None
