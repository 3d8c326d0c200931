"""Checks on whether the experiment can answer its question."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from hermes_nb.compare import stats
from hermes_nb.compare.arms import Arm
from hermes_nb.compare.checkpoints import at_step
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.differences import changed_between, is_a
from hermes_nb.compare.entries import has_token
from hermes_nb.compare.report import Caveat, Severity
from hermes_nb.compare.wording import agreeing, names, step_text
from hermes_nb.formats.numbers import as_number
from hermes_nb.metrics.roles import role_of
from hermes_nb.metrics.words import joined
from hermes_nb.model import setting_text

_TOLERATED_STEP_GAP = 0.1
_EARLY_STOPPING = re.compile(r"earlystop|(?<!lr)(?<!scheduler)(?<!plateau)patience|stop(ped)?epoch")
_OFF = ("", "none", "false", "no", "off", "0", "-1")


def _last_steps(arm: Arm) -> list[float]:
    return [r.entry.last_step for r in arm.replicates if r.entry.last_step is not None]


def steps_differ(contest: Contest) -> Iterator[Caveat]:
    if len(contest.ranked) < 2 or not _last_steps(contest.leader):
        return
    leader, ours = contest.leader, stats.mean(_last_steps(contest.leader))
    rivals = [
        rival
        for rival in contest.ranked[1:]
        if (steps := _last_steps(rival))
        and abs(ours - (theirs := stats.mean(steps))) > _TOLERATED_STEP_GAP * max(ours, theirs)
        and not _lengths_are_meant(contest, leader, rival)
    ]
    if not rivals:
        return
    rival = rivals[0]
    theirs = stats.mean(_last_steps(rival))
    message = f"{leader.name} ran to step {step_text(ours)} and {rival.name} to {step_text(theirs)}"
    shared = min(*_last_steps(leader), *_last_steps(rival))
    advice = "Compare them at an equal budget."
    if contest.checkpoint.is_final and (ahead := _ahead_at(contest, shared, leader, rival)):
        message += f"; at {step_text(shared)}, {ahead.name} {'still ' * (ahead is leader)}leads"
        advice = f"Try --at {shared:.12g}."
    if others := [arm.name for arm in rivals[1:]]:
        message += (
            f". {names(others)} also ran for {agreeing(others, 'another length', 'other lengths')}"
        )
    message = f"{message}. {advice}"
    yield Caveat("steps_differ", "warning", (leader.name, *(arm.name for arm in rivals)), message)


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
        values = [metric.value for metric in metrics if metric and metric.value == metric.value]
        if len(values) < len(metrics):
            return None
        merits.append(contest.target.sign * sum(values) / len(values))
    return arms[merits.index(max(merits))] if len(set(merits)) > 1 else None


def confounded(contest: Contest) -> Iterator[Caveat]:
    if len(contest.ranked) < 2:
        return
    pair = contest.leader, contest.runner_up
    keys = changed_between(pair[0].choices, pair[1].choices)
    if len(keys) < 2:
        return
    for other in contest.ranked[2:]:
        for arm in pair:
            changed = changed_between(arm.choices, other.choices)
            if len(changed) == 1 and changed[0] in keys:
                return
    which = f"both {names(keys)}; either" if len(keys) == 2 else f"{names(keys)}; any of them"
    message = (
        f"{pair[0].name} and {pair[1].name} differ in {which} could explain the gap. "
        "Run an arm that changes only one."
    )
    yield Caveat("confounded", "warning", (pair[0].name, pair[1].name), message)


def code_differs(contest: Contest) -> Iterator[Caveat]:
    commits = {
        arm: found
        for arm in contest.ranked
        if (found := sorted({run.commit[:7] for run in arm.runs if run.commit}))
    }
    everyone = sorted({commit for found in commits.values() for commit in found})
    if len(contest.ranked) < 2 or len(everyone) < 2:
        return
    leader, second = contest.leader, contest.runner_up
    severity: Severity = "note"
    arms = [arm for arm, found in commits.items() if found != commits.get(leader) or found[1:]]
    message = f"The runs come from {len(everyone)} commits: {names(everyone)}."
    if leader in commits and second in commits and set(commits[leader]).isdisjoint(commits[second]):
        severity, arms = "warning", [leader, second]
        ours, theirs = commits[leader][0], commits[second][0]
        message = (
            f"{leader.name} and {second.name} ran on different code ({ours}, {theirs}). "
            f"See what changed: git diff {theirs} {ours}."
        )
    yield Caveat("code_differs", severity, tuple(arm.name for arm in arms), message)


def edge_of_sweep(contest: Contest) -> Iterator[Caveat]:
    if len(contest.ranked) < 3 or role_of(contest.target.metric) == "cost":
        return
    leader = contest.leader
    if stats.same_value(leader.value, contest.runner_up.value):
        return
    sweeps: dict[str, set[float]] = {}
    # An arm that diverged was tried too.
    for arm in (arm for arm in contest.arms if arm.values or not arm.reasons("planned")):
        changed = changed_between(leader.choices, arm.choices)
        if len(changed) == 1 and (value := as_number(arm.settings[changed[0]])) is not None:
            sweeps.setdefault(changed[0], set()).add(value)
    for key, others in sweeps.items():
        best = as_number(leader.settings[key])
        if best is not None and len(others) > 1 and (end := _open_end(best, others)):
            message = (
                f"The best {key}, {setting_text(best)}, is the {end[0]} that was tried. "
                f"Try a {end[1]} one."
            )
            yield Caveat("edge_of_sweep", "note", (leader.name,), message)
            return


def _open_end(best: float, others: set[float]) -> tuple[str, str] | None:
    """The end of the range that the best value is at, unless nothing lies beyond it."""
    if best > max(others):
        return None if best == 1 and min(others) >= 0 else ("largest", "larger")
    is_least_count = best == 1 and all(value.is_integer() for value in others)
    is_open = best < min(others) and best != 0 and not is_least_count
    return ("smallest", "smaller") if is_open else None


def unequal_search(contest: Contest) -> Iterator[Caveat]:
    """The leader's method against the next best method."""
    if len(contest.ranked) < 2:
        return
    leader = contest.leader
    key = next((key for key in leader.settings if is_a(key, "methods")), None)

    def method(arm: Arm) -> str:
        stated = arm.settings.get(key) if key else None
        return arm.parent or (arm.name if stated is None else setting_text(stated))

    tries = Counter(method(arm) for arm in contest.ranked)
    rival = next((arm for arm in contest.ranked if method(arm) != method(leader)), None)
    if rival is None:
        return
    ours, theirs = (_stated_trials(arm) or tries[method(arm)] for arm in (leader, rival))
    if max(ours, theirs) >= max(2 * min(ours, theirs), 3):
        less = method(rival if theirs < ours else leader)
        message = (
            f"{method(leader)} is the best of {ours:,} tried and {method(rival)} of {theirs:,}. "
            f"Give {less} as many tries before comparing the methods."
        )
        yield Caveat("unequal_search", "note", (leader.name, rival.name), message)


def _stated_trials(arm: Arm) -> int | None:
    counts = (value for key, value in arm.settings.items() if is_a(key, "trial_counts"))
    return next((count for count in counts if isinstance(count, int) and count > 0), None)
