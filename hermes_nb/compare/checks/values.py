"""Checks on whether the numbers are results, and mean the same for every arm."""

from __future__ import annotations

from collections.abc import Iterator

from hermes_nb.compare.contest import Contest
from hermes_nb.compare.direction import goal_against
from hermes_nb.compare.entries import FLAWS, IMPOSSIBLE, PADDING, PLACEHOLDER
from hermes_nb.compare.placeholders import CODE, is_clear_of_zero
from hermes_nb.compare.report import Caveat
from hermes_nb.compare.wording import agreeing, names, score
from hermes_nb.quoting import option
from hermes_nb.vocabulary.ranges import is_sentinel

_FINDINGS = {
    IMPOSSIBLE: "is outside the range of {}",
    PLACEHOLDER: "looks like a placeholder for a missing {}",
    PADDING: "pads the curve of {}",
}
_OTHER_UNIT = 30  # times apart, where a missing unit is likelier to be another one


def impossible_value(contest: Contest) -> Iterator[Caveat]:
    metric = contest.target.metric
    for flaw in FLAWS:
        found = {arm.name: e.metric for arm in contest.arms for e in arm.reasons(flaw) if e.metric}
        if found:
            told = names(f"{each.value:.6g} in {arm}" for arm, each in found.items())
            finding = _FINDINGS[flaw].format(metric)
            retry = "Try --at best, or" if flaw == PADDING else "If it is real,"
            message = (
                f"{f'Each of {told}' if len(found) > 1 else told} {finding}, "
                f"so it counts as a failure. {retry} acknowledge {CODE}."
            )
            yield Caveat(CODE, "note", tuple(found), message, changes_numbers=True)
    if len(contest.ranked) > 1 and not any(contest.leader.values):
        others = [value for arm in contest.ranked[1:] for value in arm.values]
        if all(others) and is_clear_of_zero(metric, others):
            leader = contest.leader.name
            message = (
                f"{leader} has {metric} of exactly 0, far from every other arm. "
                f"If it is exact, acknowledge {CODE}."
            )
            yield Caveat(CODE, "warning", (leader,), message, doubt="That 0 may be a placeholder.")


def negated_arms(contest: Contest) -> Iterator[Caveat]:
    """An arm saved with the other sign is not ranked, and might have won."""
    negated = [
        arm.name
        for arm in contest.unranked
        if (values := [e.metric.value for e in arm.reasons(IMPOSSIBLE) if e.metric])
        and all(value < 0 and not is_sentinel(value) for value in values)
    ]
    if negated and contest.ranked:
        message = (
            f"{names(negated)} {agreeing(negated, 'has', 'have')} {contest.target.metric} with a "
            "minus sign, and the others without. Write them all with one sign."
        )
        yield Caveat("scale_mismatch", "blocker", tuple(negated), message)


def missing_units(contest: Contest) -> Iterator[Caveat]:
    """`0.85%` beside `0.051`, or `900 ms` beside `1.2`."""
    found = [
        (arm.name, r.value, r.entry.run.units.get(contest.target.metric, ""))
        for arm in contest.ranked
        for r in arm.replicates
        if r.value
    ]
    marked = [each for each in found if each[2]]
    bare = [(arm, value) for arm, value, unit in found if not unit]
    if not marked or not bare:
        return
    arm, value, unit = marked[0]
    other, plain = min(bare, key=lambda each: abs(each[1]))
    is_alike = abs(plain) > 1 if unit == "%" else 1 / _OTHER_UNIT < abs(plain / value) < _OTHER_UNIT
    if not is_alike:
        message = (
            f"{arm} has {value:.6g}{unit} and {'another of its runs' if other == arm else other} "
            f"has {score(plain)}, with no unit. Write them on one scale, or acknowledge "
            "scale_mismatch."
        )
        arms = tuple(dict.fromkeys(name for name, _, _ in found))
        yield Caveat("scale_mismatch", "blocker", arms, message)


def goal_differs(contest: Contest) -> Iterator[Caveat]:
    """A declaration holds for every project, and a tracker's goal for these very runs."""
    name, direction = contest.target.metric, contest.target.direction
    runs = (run for arm in contest.ranked for run in arm.runs)
    if contest.request.direction is None and (goal := goal_against(name, direction, runs)):
        message = (
            f"{name} is declared better {direction}, but {goal}. "
            f"Settle it with {option('--direction', direction)}, or the opposite."
        )
        arms = tuple(arm.name for arm in contest.ranked)
        yield Caveat("goal_differs", "warning", arms, message, doubt="The order may be backwards.")
