"""Checks on how the scores were measured."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hermes_nb.compare.arms import Arm
from hermes_nb.compare.checkpoints import is_best
from hermes_nb.compare.checks.values import missing_units, negated_arms
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.entries import Replicate
from hermes_nb.compare.metric_kinds import is_bounded, is_score
from hermes_nb.compare.report import Caveat, Severity
from hermes_nb.compare.stats import ENOUGH_SEEDS
from hermes_nb.compare.wording import agreeing, counted, names, score
from hermes_nb.quoting import option
from hermes_nb.vocabulary.metric_choice import default_metric
from hermes_nb.vocabulary.roles import split_of
from hermes_nb.vocabulary.words import words

_TOLERATED_SIZE_GAP = 0.1
_SMALL_SAMPLE = 30
# Five items that all go one way do so by chance one time in 16.
_FEWEST_DISAGREEMENTS = 6
# With one of these, `best` in a name is about the checkpoint, and not about the test score.
_CHECKPOINT_WORDS = {"model", "epoch", "step", "checkpoint", "ckpt", "at"}


def _all_of(groups: Mapping[str, Mapping[str, None]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(arm for arms in groups.values() for arm in arms))


def split_differs(contest: Contest) -> Iterator[Caveat]:
    splits: dict[str, dict[str, None]] = {}
    for arm in contest.ranked:
        for replicate in arm.replicates:
            if split := split_of(replicate.metric):
                splits.setdefault(split, {})[arm.name] = None
    if len(splits) > 1:
        told = "; ".join(f"{names(arms)} on {split}" for split, arms in splits.items())
        message = f"The arms were scored on different splits: {told}. Score them all on one."
        yield Caveat("split_differs", "blocker", _all_of(splits), message)


def scale_mismatch(contest: Contest) -> Iterator[Caveat]:
    yield from negated_arms(contest)
    yield from list(missing_units(contest)) or _percent_beside_fraction(contest)


def _percent_beside_fraction(contest: Contest) -> Iterator[Caveat]:
    if not is_bounded(contest.target.metric):
        return
    fractions: dict[str, float] = {}
    percents: dict[str, float] = {}
    for arm in contest.ranked:
        top = max(arm.values)
        # A run that fell to 1% is in percent, as the rest of its curve shows.
        small = [r.value for r in arm.replicates if max(r.value, r.metric.max or 0) <= 1]
        if 1 < top <= 100:
            percents[arm.name] = top
            # Among an arm's own runs it takes a close match, since one may have stayed at chance.
            small = [value for value in small if math.isclose(100 * value, top, rel_tol=0.1)]
        if small:
            fractions[arm.name] = max(small)
    if not fractions or not percents:
        return
    low = max(fractions, key=fractions.__getitem__)
    # Scores that climb through 1 by small steps are all in percent, and some are just poor.
    if fractions[low] <= 0 or min(percents.values()) < 5 * fractions[low]:
        return
    matches = [name for name, top in percents.items() if 30 <= top / fractions[low] <= 300]
    if matches:
        high = low if low in matches else matches[0]
        other = low if low != high else "another of its runs"
        message = (
            f"{high} looks like a percentage ({score(percents[high])}) and {other} like a fraction "
            f"({score(fractions[low])}). Write them on one scale, or acknowledge scale_mismatch."
        )
        yield Caveat("scale_mismatch", "blocker", tuple(percents | fractions), message)


def mixed_checkpoints(contest: Contest) -> Iterator[Caveat]:
    kinds: dict[str, dict[str, None]] = {"best": {}, "other": {}}
    for arm in contest.ranked:
        for replicate in arm.replicates:
            kinds["best" if is_best(replicate.metric, contest.target) else "other"][arm.name] = None
    if not all(kinds.values()):
        return
    kept, others = (names(arms) for arms in kinds.values())
    if contest.checkpoint.select:
        message = (
            f"For {kept} the best value is the one recorded; for {others} it is from the curve."
        )
        yield Caveat("mixed_checkpoints", "note", tuple(kinds["best"]), message)
    else:
        message = (
            f"Only the best value was kept for {kept}, against the final one for {others}. "
            "Try --at best."
        )
        yield Caveat("mixed_checkpoints", "blocker", _all_of(kinds), message)


def mixed_readings(contest: Contest) -> Iterator[Caveat]:
    kinds: dict[str, dict[str, None]] = {"samples": {}, "curve": {}}
    for arm in contest.ranked:
        for replicate in arm.replicates:
            kinds.get(replicate.metric.basis, {})[arm.name] = None
    if all(kinds.values()):
        means, ends = (names(arms) for arms in kinds.values())
        message = (
            f"The value is a mean of records for {means}, but the last point of a curve for "
            f"{ends}. %runs why PATH tells how each file was read."
        )
        yield Caveat("mixed_readings", "warning", _all_of(kinds), message)


def picked_on_test(contest: Contest) -> Iterator[Caveat]:
    select = contest.checkpoint.select

    def is_picked(replicate: Replicate) -> bool:
        metric, entry = replicate.metric, replicate.entry
        if select and entry.looks:
            chooser = entry.metrics[select.metric]
            return entry.looks > 1 and split_of(chooser) == "test"
        about_score = _CHECKPOINT_WORDS.isdisjoint(words(metric.name))
        return split_of(metric) == "test" and is_best(metric, contest.target) and about_score

    arms = [arm for arm in contest.ranked if any(map(is_picked, arm.replicates))]
    if not arms:
        return
    looks = max(replicate.entry.looks for replicate in arms[0].replicates)
    whose = f"The score of {names(arm.name for arm in arms)}"
    if len(arms) == len(contest.ranked) > 1:
        whose = "Each arm's score"
    how = f"the best of {looks:,} looks" if looks else "the best of its looks"
    message = (
        f"{whose} is {how} at the test set, which flatters it. "
        "Rank the final value, or choose the step on validation with --select."
    )
    yield Caveat("picked_on_test", "warning", tuple(arm.name for arm in arms), message)


class _Mismatch(NamedTuple):
    severity: Severity
    finding: str
    advice: str


def eval_size_differs(contest: Contest) -> Iterator[Caveat]:
    """One caveat, for the worst mismatch between the leader and a rival."""
    found = {
        rival: mismatch
        for rival in contest.ranked[1:]
        if (mismatch := _other_folds(contest, rival) or _other_items(contest, rival))
    }
    if found:
        order: Sequence[Severity] = ("blocker", "warning", "note")
        worst = min(found, key=lambda rival: order.index(found[rival].severity))
        severity, finding, advice = found[worst]
        if others := [rival.name for rival in found if rival is not worst]:
            finding += f". {names(others)} {agreeing(others, 'differs', 'differ')} too"
        arms = (contest.leader.name, *(rival.name for rival in found))
        yield Caveat("eval_size_differs", severity, arms, f"{finding}. {advice}.")


def _other_folds(contest: Contest, rival: Arm) -> _Mismatch | None:
    leader = contest.leader
    ours, theirs = leader.folds, rival.folds
    if not ours or not theirs or ours.keys() == theirs.keys():
        return None
    told = f"{leader.name} ran on {_folds(ours)} and {rival.name} on {_folds(theirs)}"
    lead = contest.evidence.lead(leader, rival)
    advice = "Run both on the same folds"
    if lead.kind != "folds":
        # Enough splits drawn afresh for each arm are plain replicates.
        redrawn = ours.keys().isdisjoint(theirs) and min(len(ours), len(theirs)) >= ENOUGH_SEEDS
        return _Mismatch("warning" if redrawn else "blocker", told, advice)
    if lead.value < 0:
        reversal = f"on the {lead.pairs} they share, {rival.name} leads"
        return _Mismatch("blocker", f"{told}; {reversal}", advice)
    # A fold that failed has a caveat of its own.
    lost = {entry.run.fold for arm in (leader, rival) for entry, _ in arm.left_out}
    severity: Severity = "note" if ours.keys() ^ theirs.keys() <= lost else "warning"
    return _Mismatch(severity, f"{told}; the gap is over the {lead.pairs} they share", advice)


def _folds(folds: Mapping[str, float]) -> str:
    return f"{agreeing(list(folds), 'fold', 'folds')} {names(sorted(folds), 5)}"


def _other_items(contest: Contest, rival: Arm) -> _Mismatch | None:
    leader, evidence = contest.leader, contest.evidence
    ours, theirs = ({}, {}) if evidence.replicated else map(evidence.items, (leader, rival))
    sizes = (len(ours), len(theirs)) if ours and theirs else (leader.items, rival.items)
    if not sizes[0] or not sizes[1]:
        return None
    most, shared = max(sizes[0], sizes[1]), min(sizes[0], sizes[1])
    if ours and theirs:
        shared = len(ours.keys() & theirs.keys())
    if shared == most:
        return None
    told = (
        f"{leader.name} was scored on {counted(sizes[0], 'item')} and {rival.name} on {sizes[1]:,}"
    )
    advice = "Score both on the same items"
    large = 1 - shared / most > _TOLERATED_SIZE_GAP
    lead = evidence.lead(leader, rival)
    if lead.kind != "samples":
        matched = f", with {shared or 'no'} ids in common" if ours and theirs else ""
        if large:
            return _Mismatch(
                "blocker", told + matched, f"{advice}, or acknowledge eval_size_differs"
            )
        return _Mismatch("warning", told + matched, advice)
    if lead.value < 0 and large:
        reversal = f"on the {shared:,} they share, {rival.name} leads"
        return _Mismatch("blocker", f"{told}; {reversal}", advice)
    dropped = sizes[0] + sizes[1] - 2 * shared
    used = f"the gap is over the {shared:,} they share, leaving out {dropped:,}"
    return _Mismatch("warning" if large else "note", f"{told}; {used}", advice)


def train_metric(contest: Contest) -> Iterator[Caveat]:
    metric = contest.target.metric
    replicates = [replicate for arm in contest.ranked for replicate in arm.replicates]
    if len(contest.ranked) < 2 or not is_score(metric):
        return
    if all(split_of(replicate.metric) == "train" for replicate in replicates):
        held_out = [
            m for m in replicates[0].entry.metrics.values() if split_of(m) in ("val", "test")
        ]
        other = default_metric([held_out], contest.request.directions)
        advice = f"Try {option('--metric', other)}." if other else "Record a held-out score."
        message = f"{metric} shows fit to the training data, not results on new data. {advice}"
        yield Caveat("train_metric", "warning", tuple(a.name for a in contest.ranked), message)


def small_sample(contest: Contest) -> Iterator[Caveat]:
    small = [arm for arm in contest.ranked if arm.items and arm.items < _SMALL_SAMPLE]
    if small and small[0] is contest.leader:
        message = (
            f"{small[0].name} was scored on only {counted(small[0].items or 0, 'item')}. "
            f"Score on {_SMALL_SAMPLE} or more before relying on it."
        )
        yield Caveat("small_sample", "warning", tuple(arm.name for arm in small), message)
    elif (lead := contest.ruling.lead) and lead.kind == "samples" and lead.is_shown():
        leader, second = contest.leader, contest.runner_up
        if (count := contest.evidence.disagreements(leader, second)) < _FEWEST_DISAGREEMENTS:
            message = (
                f"{leader.name} and {second.name} differ on only {count} of {lead.pairs:,} items, "
                "so the interval is too narrow. Score on more items before relying on it."
            )
            yield Caveat("small_sample", "warning", (leader.name, second.name), message)
