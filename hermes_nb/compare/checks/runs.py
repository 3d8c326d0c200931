"""Checks on runs that failed, were grouped with unlike ones, or are out of date."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from hermes_nb.compare.arms import Arm
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.entries import FLAWS, Entry
from hermes_nb.compare.report import Caveat, Severity
from hermes_nb.compare.wording import (
    agreeing,
    clauses,
    counted,
    in_runs,
    names,
)
from hermes_nb.quoting import option

FAILURES = ("failed", "NaN", "infinite", *FLAWS)


def _failed_share(arm: Arm) -> float:
    failed = len(arm.reasons(*FAILURES))
    return failed / (failed + len(arm.values))


def _in_some_runs(arm: Arm, reasons: Sequence[str]) -> str:
    attempts = len(arm.values) + len(arm.reasons(*FAILURES, "unfinished"))
    return in_runs(len(arm.reasons(*reasons)), attempts)


def _what_counts(arms: Sequence[Arm]) -> str:
    if not any(arm.values for arm in arms):
        return f"{agreeing(arms, 'it is', 'they are')} not ranked"
    if len(arms) == 1:
        return f"its score counts only the {len(arms[0].values)} that finished"
    return "only the runs that finished are counted"


def leaving_out(code: str, severity: Severity, arms: Sequence[Arm], message: str) -> Caveat:
    """A caveat on runs that do not count. It changes a number if one of their arms has a score."""
    has_score = any(arm.values for arm in arms)
    return Caveat(code, severity, tuple(a.name for a in arms), message, changes_numbers=has_score)


def failed_runs(contest: Contest) -> Iterator[Caveat]:
    if failing := [arm for arm in contest.arms if arm.reasons(*FAILURES)]:
        yield _failures(contest, failing)
    if waiting := [arm for arm in contest.arms if arm.reasons("unfinished")]:
        yield _unfinished(contest, waiting)
    if not contest.checkpoint.is_final:
        yield from _diverged_later(contest)


def _unfinished(contest: Contest, waiting: Sequence[Arm]) -> Caveat:
    told = clauses({a.name: f"is unfinished {_in_some_runs(a, ['unfinished'])}" for a in waiting})
    stopped = [entry for arm in waiting for entry in arm.reasons("unfinished")]
    steps = [entry.last_step for entry in stopped if entry.last_step and entry.metric]
    advice = "Scan again when they are done."
    if "unfinished" not in contest.request.include and any(entry.metric for entry in stopped):
        if not steps or contest.checkpoint.step is not None:
            advice = "Add --include unfinished to count them."
        elif step := contest.step_to_try(steps):
            whom = "them" if step == min(steps) else "those that got that far"
            advice = f"Add --include unfinished --at {step:.12g} to count {whom}."
    message = f"{told}; {_what_counts(waiting)}. {advice}"
    return leaving_out("failed_runs", "warning", waiting, message)


def _diverged_later(contest: Contest) -> Iterator[Caveat]:
    """An early checkpoint is a fair score, but it hides what came after."""
    wanted = contest.target.metric, contest.condition

    def diverged(entry: Entry) -> bool:
        finals = (m.value for m in entry.run.metrics if (m.name, m.condition) == wanted)
        return not all(map(math.isfinite, finals))

    told = {
        arm.name: f"diverged after that checkpoint {in_runs(count, len(arm.entries))}"
        for arm in contest.ranked
        if (count := sum(map(diverged, arm.entries)))
    }
    if told:
        message = f"{clauses(told)}. Look at the curves before training for longer."
        yield Caveat("failed_runs", "warning", tuple(told), message)


def _failures(contest: Contest, failing: Sequence[Arm]) -> Caveat:
    def told(arm: Arm) -> str:
        kinds = {reason for _, reason in arm.left_out if reason in FAILURES}
        verb = f"was {kinds.pop()}" if len(kinds) == 1 and "failed" not in kinds else "failed"
        return f"{verb} {_in_some_runs(arm, FAILURES)}"

    # Dropping its failures flatters the leader against any close rival that had fewer.
    rivals = [*contest.ruling.contenders[1:], *contest.ranked[1:2]]
    blocks = any(_failed_share(contest.leader) > _failed_share(rival) for rival in rivals)
    first = failing[0].reasons(*FAILURES)[0].run.name
    advice = f"Rerun {first}, or acknowledge failed_runs." if blocks else f"Look at {first}."
    told_of = {arm.name: told(arm) for arm in failing}
    message = f"{clauses(told_of)}; {_what_counts(failing)}. {advice}"
    severity: Severity = "blocker" if blocks else "warning"
    return leaving_out("failed_runs", severity, failing, message)


def mixed_arm(contest: Contest) -> Iterator[Caveat]:
    if not (arms := [arm for arm in contest.arms if arm.mixed]):
        return
    parents = list(dict.fromkeys(arm.parent or arm.name for arm in arms))
    keys = list(dict.fromkeys(key for arm in arms for key in arm.mixed))
    if arms[0].parent:
        outcome = (
            f"so they are shown as {counted(len(arms), 'arm')}. Use --by to group them otherwise"
        )
    else:
        outcome = (
            f"yet are averaged as if they were seeds. Add {option('--by', keys[0])} to part them"
        )
    message = f"The runs of {names(parents)} differ in {names(keys)}, {outcome}."
    mixed = tuple(arm.name for arm in arms)
    yield Caveat("mixed_arm", "warning", mixed, message, changes_numbers=not arms[0].parent)


def stale_source(contest: Contest) -> Iterator[Caveat]:
    stale = {arm.name: run for arm in contest.ranked for run in arm.runs if run.stale}
    if stale:
        run = next(iter(stale.values()))
        message = (
            f"The {agreeing(list(stale), 'score', 'scores')} of {names(stale)} may be out of date: "
            f"{(run.stale or '').rstrip('.')}. Check {run.source_path}, then scan again."
        )
        yield Caveat("stale_source", "warning", tuple(stale), message)
