"""Checks on how a swept setting was, or would be, picked."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hermes_nb.compare import stats
from hermes_nb.compare.arms import Arm
from hermes_nb.compare.checks.layout import line_for
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.differences import NUMBER, changed_between, is_a, settings_in_name
from hermes_nb.compare.metric_kinds import WORDS, validation_twin
from hermes_nb.compare.report import Caveat, Request
from hermes_nb.compare.wording import names
from hermes_nb.model import Config
from hermes_nb.quoting import option
from hermes_nb.vocabulary.roles import split_of

_FEWEST_SWEPT = 3  # values of a number that is not known to be a hyperparameter


def tuned_on_test(contest: Contest) -> Iterator[Caveat]:
    if len(contest.ranked) < 2:
        return
    leader = contest.leader
    first = leader.replicates[0]
    if leader.tuning and len(leader.tuning.tried) > 1 and leader.tuning.on in first.entry.metrics:
        chooser = first.entry.metrics[leader.tuning.on]
        if chooser.name == contest.target.metric or split_of(chooser) == "test":
            message = (
                f"{leader.name} is the best of {len(leader.tuning.tried):,} trials by "
                f"{chooser.name}, which flatters its {contest.target.metric}. Pick on validation, "
                "and rank a test score."
            )
            doubt = "Its setting was picked on the data that it is ranked on."
            yield Caveat("tuned_on_test", "warning", (leader.name,), message, doubt)
            return
    is_test = split_of(first.metric) == "test"
    twin = validation_twin(first.metric, first.entry.metrics.values()) if is_test else None
    keys = _swept(contest) if twin else []
    if keys and {*keys} != {*contest.request.by} and not {*keys} <= {*contest.request.varies}:
        message = (
            f"Ranking by {contest.target.metric} picks {names(keys)} on the test set. To pick on "
            f"{twin} and report test: {_tune_line(contest.request, keys)}"
        )
        doubt = f"Its {names(keys)} would be picked on the test set, which flatters it."
        yield Caveat("tuned_on_test", "warning", (leader.name,), message, doubt)


def _settings(arm: Arm) -> Config:
    """Those that it records, and the hyperparameters that only its name does."""
    return settings_in_name(arm.name, WORDS["setting"]["tuned"]) | arm.choices


def _swept(contest: Contest) -> list[str]:
    """The numbers in which alone some other arms differ from the leader."""
    ours = _settings(contest.leader)
    values: dict[str, set[object]] = {}
    for arm in contest.ranked[1:]:
        theirs = _settings(arm)
        changed = changed_between(ours, theirs)
        are_numbers = all(type(each[k]) in (int, float) for k in changed for each in (ours, theirs))
        if are_numbers and _stem(arm) == _stem(contest.leader):
            for key in changed:
                values.setdefault(key, {ours[key]}).add(theirs[key])
    return [k for k, tried in values.items() if is_a(k, "tuned") or len(tried) >= _FEWEST_SWEPT]


def _stem(arm: Arm) -> str:
    """Its name without numbers. Two methods are no sweep, though each has its own rate."""
    return re.sub(NUMBER, "", arm.name)


def _tune_line(request: Request, keys: Sequence[str]) -> str:
    keys = [*request.tune, *keys]
    if not request.command:
        arguments = f"{request.arguments}tune={keys!r}"
        return f"df.ledger.compare({arguments}{f', roles={request.roles!r}' * bool(request.roles)})"
    command, dashes, rest = request.command.partition(" -- ")
    flags = [flag for key in keys if (flag := option("--tune", key)) not in command]
    return line_for(replace(request, command=" ".join([command, *flags]) + dashes + rest), {})


def tuning_luck(contest: Contest) -> Iterator[Caveat]:
    if contest.ruling.kind not in ("clear", "likely"):
        return
    leader = contest.leader
    if not leader.tuning or not leader.tuning.held_out:
        return
    if stats.same_value(stats.mean(leader.tuning.held_out), leader.value):
        return
    step, sign = contest.evidence.step, contest.target.sign
    ours = stats.mean_of([sign * value for value in leader.tuning.held_out], step)
    open_ = [
        rival.name
        for rival in contest.ranked[1:]
        if len(rival.values) > 1
        and not stats.welch(
            ours, stats.mean_of([sign * v for v in rival.values], step)
        ).above_zero()
    ]
    if open_:
        yield luck_in_tuning(leader.name, open_)


def luck_in_tuning(leader: str, rivals: Sequence[str]) -> Caveat:
    message = (
        f"When each seed of {leader} takes the setting that its other seeds pick, its lead over "
        f"{names(rivals)} is no longer shown. Run new seeds at the chosen setting."
    )
    doubt = "The seeds that picked its setting also gave its score."
    return Caveat("tuning_luck", "warning", (leader,), message, doubt)
