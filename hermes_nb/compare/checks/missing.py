"""The check on arms and runs that lack the ranked metric."""

from __future__ import annotations

from collections.abc import Iterator

from hermes_nb.compare.arms import Arm
from hermes_nb.compare.checks.runs import leaving_out
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.entries import Entry
from hermes_nb.compare.metric_kinds import quantity
from hermes_nb.compare.report import Caveat, Severity
from hermes_nb.compare.wording import (
    agreeing,
    counted,
    names,
)
from hermes_nb.errors import listing
from hermes_nb.model import Run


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
        # A rival that has the same score under another name might have won.
        severity: Severity = "warning" if alike else "note"
        advice = f" Record {metric} for every arm." if alike else ""
        yield Caveat(
            "missing_metric", severity, unranked, f"Not ranked: {'; '.join(told)}.{advice}"
        )


def _lacking_in_some_runs(contest: Contest) -> Iterator[Caveat]:
    """A blank among an arm's seeds can mean "never got there", and dropping it flatters the arm."""

    def blanks(arm: Arm) -> list[Entry]:
        usual = arm.replicates[0].entry.metrics.keys()
        return [
            entry
            for entry in arm.reasons("missing")
            if not usual.isdisjoint(entry.metrics) or _is_empty_draw(entry.run)
        ]

    if arms := [arm for arm in contest.ranked if blanks(arm)]:
        told = names(
            f"{len(blanks(arm))} of {len(blanks(arm)) + len(arm.values)} runs of {arm.name}"
            for arm in arms
        )
        message = (
            f"{contest.target.metric} is missing from {told}; leaving those out may flatter "
            f"{agreeing(arms, 'it', 'them')}. Look at {blanks(arms[0])[0].run.name}."
        )
        yield leaving_out("missing_metric", "warning", arms, message)


def _is_empty_draw(run: Run) -> bool:
    """A seed or a fold whose cell is blank, or holds a word such as OOM."""
    return not run.metrics and (run.seed is not None or run.fold is not None)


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
    step = contest.step_to_try(end for end in ends if end < (contest.checkpoint.step or 0))
    advice = f"Try --at {step:.12g}." if step else "Leave out --at to rank final values."
    message = f"Left out, with no {contest.target.metric} at that checkpoint: {told}. {advice}"
    yield leaving_out("missing_metric", "warning", list(lacking), message)
