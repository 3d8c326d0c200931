"""Checks on whether the runs' other numbers tell the same story."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence

from hermes_nb.compare import stats
from hermes_nb.compare.arms import Arm
from hermes_nb.compare.checkpoints import is_best, stated_best
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.detail_cache import Sources
from hermes_nb.compare.entries import Entry, Replicate
from hermes_nb.compare.evidence import Evidence
from hermes_nb.compare.metric_kinds import breakdowns, is_rarely_tied, is_score
from hermes_nb.compare.placeholders import Peers, is_clear_of_zero, with_flaws
from hermes_nb.compare.report import Caveat, Severity
from hermes_nb.compare.target import Target, as_declared
from hermes_nb.compare.wording import names, score, scores
from hermes_nb.errors import UndeclaredDirection
from hermes_nb.model import replace
from hermes_nb.quoting import option
from hermes_nb.vocabulary.directions import direction_of
from hermes_nb.vocabulary.roles import split_of

_RIVALS_ASKED = 20


def metrics_disagree(contest: Contest) -> Iterator[Caveat]:
    if len(contest.ranked) < 2 or not is_score(contest.target.metric):
        return
    yield from _corpus_rate_disagrees(contest)
    if contest.request.is_verdict_only:
        return
    leader, better = contest.leader, {}
    metrics = leader.replicates[0].entry.metrics
    parts = breakdowns(metrics, contest.target.metric)
    for name, metric in metrics.items():
        direction = direction_of(name, contest.request.directions)
        is_other = name != contest.target.metric and is_score(name) and name not in parts
        held_out = is_other and split_of(metric) != "train"
        if held_out and direction and (found := _better_on(contest, Target(name, direction))):
            better[name] = found
    if not better:
        return
    name, (rival, ours) = next(iter(better.items()))
    theirs_text, ours_text = scores(rival.value, ours.value)
    also = f"; {leader.name} also trails on {names(list(better)[1:])}" if len(better) > 1 else ""
    message = (
        f"{leader.name} leads on {contest.target.metric}, but {rival.name} is better on {name} "
        f"({theirs_text} against {ours_text}){also}. Try {option('--metric', name)}."
    )
    arms = dict.fromkeys([leader.name, *(rival.name for rival, _ in better.values())])
    yield Caveat("metrics_disagree", "warning", tuple(arms), message)


def _better_on(contest: Contest, target: Target) -> tuple[Arm, Arm] | None:
    """The best of the top rivals that beats the leader on another metric, and the leader."""
    arms = [_rescored(arm, target.metric) for arm in contest.ranked[: _RIVALS_ASKED + 1]]
    if not any(target.sign * (arm.value - arms[0].value) > 0 for arm in arms):
        return None
    runs = [run for arm in arms for run in arm.runs]
    try:
        target = as_declared(target.metric, runs, contest.request, "")
    except UndeclaredDirection:
        return None
    arms = _without_flaws(arms, target, contest.sources)
    leader, arms = arms[0], [arm for arm in arms if arm.values]
    ahead = [arm for arm in arms if target.sign * (arm.value - leader.value) > 0]
    if not ahead:
        return None
    evidence = Evidence(arms, target, contest.sources)
    shown = [arm for arm in ahead if evidence.lead(arm, leader).is_shown()]
    return (max(shown, key=lambda arm: target.sign * arm.value), leader) if shown else None


def _rescored(arm: Arm, name: str) -> Arm:
    found = ((r.entry.metrics.get(name), r.entry) for r in arm.replicates)
    return Arm(
        arm.name, [Replicate(m.value, m, e) for m, e in found if m and math.isfinite(m.value)]
    )


def _without_flaws(arms: Sequence[Arm], target: Target, sources: Sources) -> list[Arm]:
    entries = [Entry(r.entry.run, r.entry.metrics, r.metric) for a in arms for r in a.replicates]
    marked = iter(with_flaws(entries, target, sources))
    return [Arm(arm.name, [r for r in arm.replicates if not next(marked).flaw]) for arm in arms]


def _corpus_rate_disagrees(contest: Contest) -> Iterator[Caveat]:
    leader, sign = contest.leader, contest.target.sign
    rates = {
        a: rate for a in contest.ranked if (rate := contest.evidence.corpus_rate(a)) is not None
    }
    best = max(rates, key=lambda arm: sign * rates[arm], default=leader)
    if leader in rates and not stats.same_value(rates[best], rates[leader]):
        theirs, ours = scores(rates[best], rates[leader])
        message = (
            f"{leader.name} leads on mean per-item {contest.target.metric}, but {best.name} leads "
            f"over the whole corpus ({theirs} against {ours}). Say which one you report."
        )
        yield Caveat("metrics_disagree", "warning", (leader.name, best.name), message)


def identical_arms(contest: Contest) -> Iterator[Caveat]:
    alike = _groups(contest.ranked, lambda arm: tuple(sorted(arm.values)))
    twins = [same for group in alike for same in _groups(group, lambda arm: _results(contest, arm))]
    if twins:
        first, *rest = (names(arm.name for arm in group) for group in twins[:2])
        message = (
            f"{first} gave identical results{'; so did ' + rest[0] if rest else ''}. "
            "Check that the setting took effect, and that these are not copies of one run."
        )
        arms = tuple(arm.name for group in twins for arm in group)
        yield Caveat("identical_arms", "warning", arms, message)


def _groups(arms: Sequence[Arm], mark: Callable[[Arm], Hashable]) -> list[list[Arm]]:
    found: dict[Hashable, list[Arm]] = {}
    for arm in arms:
        found.setdefault(mark(arm), []).append(arm)
    return [group for key, group in found.items() if key is not None and len(group) > 1]


def _results(contest: Contest, arm: Arm) -> Hashable:
    """All that an arm scored; None when that is so little that a tie could be chance."""
    first = arm.replicates[0]
    if len(arm.values) == 1 and (samples := contest.sources.samples(first.entry.run, first.metric)):
        items = frozenset(
            zip(samples.ids or range(len(samples.values)), samples.values, strict=True)
        )
        return items if len(set(samples.values)) > 1 else None
    results = frozenset(
        (r.entry.run.seed, r.entry.run.fold, name, metric.value)
        for r in arm.replicates
        for name, metric in r.entry.metrics.items()
        if metric is r.metric or (is_score(name) and not math.isnan(metric.value))
    )
    is_varied = len({value for *_, value in results} - {0.0, 1.0, 100.0}) > 1
    return (
        results if is_varied or any(is_rarely_tied(n, value) for *_, n, value in results) else None
    )


def best_differs(contest: Contest) -> Iterator[Caveat]:
    target = contest.target
    if len(contest.ranked) < 2 or not contest.checkpoint.is_final or not is_score(target.metric):
        return
    leader = contest.leader
    peaks = {arm: peak for arm in contest.ranked if (peak := _at_its_peaks(arm, target))}
    peers = Peers(target, (value for arm in contest.ranked for value in arm.values))
    peaks = {
        a: peak
        for a, peak in peaks.items()
        if all(_is_real(v, peers, a, target) for v in peak.values)
    }
    best = max(peaks, key=lambda arm: target.sign * peaks[arm].value, default=leader)
    if leader not in peaks or stats.same_value(peaks[best].value, peaks[leader].value):
        return
    theirs, ours = scores(peaks[best].value, peaks[leader].value)
    message = (
        f"{best.name} leads at its best step ({theirs}, against {ours} for {leader.name}) but ends "
        f"at {score(best.value)}. Try --at best."
    )
    # Two arms that cannot be told apart either way will trade places by chance.
    severity: Severity = "warning"
    if contest.ruling.kind == "too_close" and best in contest.ruling.contenders:
        lead = Evidence(list(peaks.values()), target, contest.sources).lead(
            peaks[best], peaks[leader]
        )
        severity = "note" if lead.estimate and not lead.is_shown() else "warning"
    yield Caveat("best_differs", severity, (leader.name, best.name), message)


def _is_real(peak: float, peers: Peers, arm: Arm, target: Target) -> bool:
    return not peers.flaw(peak) and (peak != 0 or not is_clear_of_zero(target.metric, arm.values))


def _at_its_peaks(arm: Arm, target: Target) -> Arm | None:
    """The arm with each run's best value, when every run has one."""
    peaks = []
    for replicate in arm.replicates:
        metric = replicate.metric
        peak = metric.max if target.direction == "higher" else metric.min
        if not metric.points:
            stated = stated_best(replicate.entry, target)
            peak = stated.value if stated else None
        if peak is None or not math.isfinite(peak) or is_best(metric, target):
            return None
        peaks.append(Replicate(peak, replace(metric, value=peak), replicate.entry))
    return Arm(arm.name, peaks)
