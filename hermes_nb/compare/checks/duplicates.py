"""The check on whether an arm's runs are really separate results."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from hermes_nb.compare.arms import Arm
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.report import Caveat, Severity
from hermes_nb.compare.wording import (
    clauses,
    in_runs,
    score,
    scores,
)


def duplicate_runs(contest: Contest) -> Iterator[Caveat]:
    yield from _counted_once(contest)
    yield from _constant_over_seeds(contest)


def _counted_once(contest: Contest) -> Iterator[Caveat]:
    def told(arm: Arm) -> str:
        replicate = next(r for r in arm.replicates if r.repeats)
        runs = [entry.run for entry in (replicate.entry, *replicate.repeats)]
        seeds = {run.seed for run in runs}
        repeated = sum(len(r.repeats) + 1 for r in arm.replicates if r.repeats)
        if len(seeds) > 1 or None in seeds:
            return f"has {repeated} runs that hold the same results"
        which = f"seed {runs[0].seed}" if repeated == len(runs) else "a seed"
        return f"has {repeated} runs that repeat {which}"

    if not (arms := [arm for arm in contest.ranked if any(r.repeats for r in arm.replicates)]):
        return
    message = f"{clauses({a.name: told(a) for a in arms})}; each set is averaged and counted once."
    doubt = _unlike_repeats(contest, arms)
    severity: Severity = "warning" if doubt else "note"
    yield Caveat("duplicate_runs", severity, tuple(arm.name for arm in arms), message + doubt)


def _unlike_repeats(contest: Contest, arms: Sequence[Arm]) -> str:
    """Two runs of one seed that lie further apart than seeds or arms do were not the same run."""
    margin = contest.ruling.lead.value if contest.ruling.lead else math.inf
    seed_range = max(max(arm.values) - min(arm.values) for arm in contest.ranked[:2])
    for replicate in (r for arm in arms for r in arm.replicates if r.repeats):
        entries = (replicate.entry, *replicate.repeats)
        values = {entry.metric.value: entry.run.name for entry in entries if entry.metric}
        low, high = min(values), max(values)
        if seed_range and high - low > max(margin, 2 * seed_range):
            low_text, high_text = scores(low, high)
            return (
                f" Yet {values[low]} scored {low_text} and {values[high]} {high_text}. "
                "If one replaces the other, leave the old one out."
            )
    return ""


def _constant_over_seeds(contest: Contest) -> Iterator[Caveat]:
    """Equal scores are counted as seeds. They may also mean that the seed was never set."""
    arms = [arm for arm in contest.ranked if arm.ignores_its_seed]
    repeated = [arm for arm in contest.ranked if len(arm.values) > 1]
    if contest.ruling.kind in ("clear", "likely"):
        # A win whose interval reflects nothing but rounding.
        behind = contest.ranked[:2] if contest.leader in repeated else repeated
        if all(arm.is_constant for arm in behind):
            arms = list(dict.fromkeys([*behind, *arms]))
    if arms and len(contest.ranked) > 1:
        told = {
            arm.name: f"scored {score(arm.value)} {in_runs(len(arm.values), len(arm.values))}"
            for arm in arms
        }
        message = f"{clauses(told)}. Unless that is expected, check that the seed takes effect."
        yield Caveat("duplicate_runs", "warning", tuple(told), message)
