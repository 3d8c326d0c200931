"""Checks on whether the experiment can answer its question."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from hermes_nb.compare import stats
from hermes_nb.compare.arms import Arm
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.differences import changed_between, is_a, is_circumstance
from hermes_nb.compare.report import Caveat, Severity
from hermes_nb.compare.wording import names
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import setting_text
from hermes_nb.vocabulary.roles import role_of


def confounded(contest: Contest) -> Iterator[Caveat]:
    if len(contest.ranked) < 2:
        return
    pair = contest.leader, contest.runner_up
    keys = _changed_by_design(*pair)
    if len(keys) < 2:
        return
    for other in contest.ranked[2:]:
        for arm in pair:
            changed = _changed_by_design(arm, other)
            if len(changed) == 1 and changed[0] in keys:
                return
    which = f"both {names(keys)}; either" if len(keys) == 2 else f"{names(keys)}; any of them"
    message = (
        f"{pair[0].name} and {pair[1].name} differ in {which} could explain the gap. "
        "Run an arm that changes only one."
    )
    yield Caveat("confounded", "warning", (pair[0].name, pair[1].name), message)


def _changed_by_design(first: Arm, second: Arm) -> list[str]:
    keys = changed_between(first.choices, second.choices)
    return [key for key in keys if not is_circumstance(key)]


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


def _edges_of_grids(contest: Contest) -> Iterator[Caveat]:
    edges: dict[str, list[str]] = {}
    for arm in contest.ranked:
        for key, value in arm.tuning.chosen.items() if arm.tuning else ():
            tried = (as_number(trial[key]) for trial in arm.tuning.tried) if arm.tuning else ()
            best = as_number(value)
            others = {number for number in tried if number is not None and number != best}
            if best is None or not others:
                continue
            # After 0.1, a 1 is the next power of ten and no whole share.
            if _is_at_open_end(best, others) or best > 3 * max(others) > 0:
                end = "largest" if best > max(others) else "smallest"
                edges.setdefault(f"the {end} {key} ({setting_text(best)})", []).append(arm.name)
    if edges:
        told = "; ".join(f"{names(arms)} took {edge}" for edge, arms in edges.items())
        message = f"At the edge of the grid: {told}. A value beyond it may do better."
        arms = tuple(dict.fromkeys(arm for arms in edges.values() for arm in arms))
        yield Caveat("edge_of_sweep", "warning", arms, message)


def edge_of_sweep(contest: Contest) -> Iterator[Caveat]:
    yield from _edges_of_grids(contest)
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
        if best is not None and len(others) > 1 and _is_at_open_end(best, others):
            end, beyond = ("largest", "larger") if best > max(others) else ("smallest", "smaller")
            message = (
                f"The best {key}, {setting_text(best)}, is the {end} that was tried. "
                f"Try a {beyond} one."
            )
            yield Caveat("edge_of_sweep", "note", (leader.name,), message)
            return


def _is_at_open_end(best: float, others: set[float]) -> bool:
    """Whether the best value is at an end of the range, and something lies beyond it."""
    if best > max(others):
        is_whole_share = best == 1 and min(others) >= 0
        return not is_whole_share
    is_least_count = best == 1 and all(value.is_integer() for value in others)
    return best < min(others) and best != 0 and not is_least_count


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
        severity: Severity = "warning" if contest.request.tune else "note"
        yield Caveat("unequal_search", severity, (leader.name, rival.name), message)


def _stated_trials(arm: Arm) -> int | None:
    if arm.tuning:
        return len(arm.tuning.tried)
    counts = (value for key, value in arm.settings.items() if is_a(key, "trial_counts"))
    return next((count for count in counts if isinstance(count, int) and count > 0), None)
