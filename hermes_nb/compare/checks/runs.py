"""Checks on which runs were counted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hermes_nb.compare.arms import Arm
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.entries import Entry
from hermes_nb.compare.kinds import quantity
from hermes_nb.compare.report import Caveat, Severity
from hermes_nb.compare.wording import agreeing, argument, counted, names
from hermes_nb.errors import listing

_FAILURES = ("failed", "NaN", "infinite")


def _attempts(arm: Arm) -> int:
    return len(arm.values) + len(arm.reasons(*_FAILURES, "unfinished"))


def _failed_share(arm: Arm) -> float:
    failed = len(arm.reasons(*_FAILURES))
    return failed / (failed + len(arm.values))


def _in_some_runs(arm: Arm, reasons: Sequence[str]) -> str:
    lost, attempts = len(arm.reasons(*reasons)), _attempts(arm)
    if lost < attempts:
        return f"in {lost} of {attempts} runs"
    return "in its only run" if lost == 1 else f"in all {lost} runs"


def _what_counts(arms: Sequence[Arm]) -> str:
    if not any(arm.values for arm in arms):
        return f"{agreeing(arms, 'it is', 'they are')} not ranked"
    if len(arms) == 1:
        return f"its score counts only the {len(arms[0].values)} that finished"
    return "only the runs that finished are counted"


def failed_runs(contest: Contest) -> Iterator[Caveat]:
    if failing := [arm for arm in contest.arms if arm.reasons(*_FAILURES)]:
        yield _failures(contest, failing)
    if waiting := [arm for arm in contest.arms if arm.reasons("unfinished")]:
        told = names(
            f"{arm.name} is unfinished {_in_some_runs(arm, ['unfinished'])}" for arm in waiting
        )
        stopped = [entry for arm in waiting for entry in arm.reasons("unfinished")]
        steps = [entry.last_step for entry in stopped if entry.last_step]
        advice = "Scan again when they are done."
        if "unfinished" not in contest.request.include and any(e.metric for e in stopped):
            at = f" --at {min(steps):.12g}" if steps and contest.checkpoint.step is None else ""
            advice = f"Add --include unfinished{at} to count them."
        message = f"{told}; {_what_counts(waiting)}. {advice}"
        yield Caveat("failed_runs", "warning", tuple(arm.name for arm in waiting), message)


def _failures(contest: Contest, failing: Sequence[Arm]) -> Caveat:
    def told(arm: Arm) -> str:
        kinds = {reason for _, reason in arm.left_out if reason in _FAILURES}
        verb = f"was {kinds.pop()}" if len(kinds) == 1 and "failed" not in kinds else "failed"
        return f"{arm.name} {verb} {_in_some_runs(arm, _FAILURES)}"

    # Dropping its failures flatters the leader against any close rival that had fewer.
    rivals = [*contest.ruling.contenders[1:], *contest.ranked[1:2]]
    blocks = any(_failed_share(contest.leader) > _failed_share(rival) for rival in rivals)
    first = failing[0].reasons(*_FAILURES)[0].run.name
    advice = f"Rerun {first}, or acknowledge failed_runs." if blocks else f"Look at {first}."
    message = f"{names(map(told, failing))}; {_what_counts(failing)}. {advice}"
    severity: Severity = "blocker" if blocks else "warning"
    return Caveat("failed_runs", severity, tuple(arm.name for arm in failing), message)


def duplicate_runs(contest: Contest) -> Iterator[Caveat]:
    def told(arm: Arm) -> str:
        replicate = next(r for r in arm.replicates if r.repeats)
        runs = [entry.run for entry in (replicate.entry, *replicate.repeats)]
        seeds = {run.seed for run in runs}
        repeated = sum(len(r.repeats) + 1 for r in arm.replicates if r.repeats)
        if len(seeds) > 1 or None in seeds:
            return f"{repeated} runs of {arm.name} hold the same results"
        which = f"seed {runs[0].seed}" if repeated == len(runs) else "a seed"
        return f"{repeated} runs of {arm.name} repeat {which}"

    if arms := [arm for arm in contest.ranked if any(r.repeats for r in arm.replicates)]:
        message = f"{names(map(told, arms))}; each set is averaged and counted once."
        yield Caveat("duplicate_runs", "note", tuple(arm.name for arm in arms), message)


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
            f"yet are averaged as if they were seeds. Add {argument(keys[0])} to --by to part them"
        )
    message = f"The runs of {names(parents)} differ in {names(keys)}, {outcome}."
    yield Caveat("mixed_arm", "warning", tuple(arm.name for arm in arms), message)


def missing_metric(contest: Contest) -> Iterator[Caveat]:
    yield from _lacking_in_all_runs(contest)
    yield from _lacking_in_some_runs(contest)
    yield from _lacking_at_checkpoint(contest)
    baseline = contest.request.baseline
    if baseline is not None and contest.baseline is None and contest.ranked:
        message = f"The baseline, {baseline}, is not ranked here, so no gaps are given."
        yield Caveat("missing_metric", "warning", (), message)


def _lacking_in_all_runs(contest: Contest) -> Iterator[Caveat]:
    metric = contest.target.metric
    causes: dict[str, list[Arm]] = {"missing": [], "planned": [], "not run": []}
    for arm in contest.unranked:
        reasons = {reason for _, reason in arm.left_out}
        if reasons <= {"missing", "planned"}:
            causes[min(reasons, default="not run")].append(arm)
    held = (name for arm in causes["missing"] for entry in arm.entries for name in entry.metrics)
    alike = sorted({name for name in set(held) if quantity(name) == quantity(metric)})
    lacking = f"no {metric}" + (f" (only {listing(alike, 3)})" if alike else "")
    phrases = {
        "missing": (f"has {lacking}", f"have {lacking}"),
        "planned": ("has no result yet", "have no results yet"),
        "not run": ("was not run here", "were not run here"),
    }
    told = [
        f"{names(arm.name for arm in arms)} {agreeing(arms, *phrases[cause])}"
        for cause, arms in causes.items()
        if arms
    ]
    if told:
        unranked = tuple(arm.name for arms in causes.values() for arm in arms)
        yield Caveat("missing_metric", "note", unranked, f"Not ranked: {'; '.join(told)}.")


def _lacking_in_some_runs(contest: Contest) -> Iterator[Caveat]:
    """A blank among an arm's seeds can mean "never got there", and dropping it flatters the arm."""

    def blanks(arm: Arm) -> list[Entry]:
        usual = arm.replicates[0].entry.metrics.keys()
        return [e for e in arm.reasons("missing") if not usual.isdisjoint(e.metrics)]

    if arms := [arm for arm in contest.ranked if blanks(arm)]:
        told = names(
            f"{len(blanks(arm))} of {len(blanks(arm)) + len(arm.values)} runs of {arm.name}"
            for arm in arms
        )
        message = (
            f"{contest.target.metric} is missing from {told}; leaving those out may flatter "
            f"{agreeing(arms, 'it', 'them')}. Look at {blanks(arms[0])[0].run.name}."
        )
        yield Caveat("missing_metric", "warning", tuple(arm.name for arm in arms), message)


def _lacking_at_checkpoint(contest: Contest) -> Iterator[Caveat]:
    lacking = {
        arm: entries
        for arm in contest.arms
        if (entries := [entry for entry, reason in arm.left_out if reason == entry.lacks])
    }
    if not lacking:
        return
    told = names(
        (f"{counted(len(entries), 'run')} of " if arm.values else "")
        + f"{arm.name} ({entries[0].lacks})"
        for arm, entries in lacking.items()
    )
    ends = [e.last_step for entries in lacking.values() for e in entries if e.last_step]
    reachable = ends and min(ends) < (contest.checkpoint.step or 0)
    advice = f"Try --at {min(ends):.12g}." if reachable else "Leave out --at to rank final values."
    message = f"Left out, with no {contest.target.metric} at that checkpoint: {told}. {advice}"
    yield Caveat("missing_metric", "warning", tuple(arm.name for arm in lacking), message)


def stale_source(contest: Contest) -> Iterator[Caveat]:
    stale = {arm.name: run for arm in contest.ranked for run in arm.runs if run.stale}
    if stale:
        run = next(iter(stale.values()))
        message = (
            f"The {agreeing(list(stale), 'score', 'scores')} of {names(stale)} may be out of date: "
            f"{(run.stale or '').rstrip('.')}. Check {run.source_path}, then scan again."
        )
        yield Caveat("stale_source", "warning", tuple(stale), message)
