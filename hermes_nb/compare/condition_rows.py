"""One condition's rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import median_low

from hermes_nb.compare import stats
from hermes_nb.compare.arms import Arm
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.differences import only_differing
from hermes_nb.compare.report import Caveat, Member, Row
from hermes_nb.model import Config


def table_rows(
    contest: Contest,
    caveats: Sequence[Caveat],
    corpora: Mapping[str, str | None],
    *,
    with_intervals: bool,
) -> list[Row]:
    flags: dict[str, dict[str, None]] = {}
    for caveat in caveats:
        for name in caveat.arms:
            flags.setdefault(name, {})[caveat.code] = None
    settings = only_differing({arm.name: arm.settings for arm in contest.arms})
    ranks = _ranks(contest.ranked)
    rows = []
    for arm in contest.arms:
        gap, low, high = _gap(contest, arm)
        steps = [r.metric.step for r in arm.replicates if r.metric.step is not None]
        paths = (entry.run.path_of(entry.metric) for entry in arm.entries)
        rows.append(
            Row(
                condition=contest.condition,
                rank=ranks.get(arm),
                arm=arm.name,
                value=arm.value,
                sd=_sd(arm),
                seeds=len(arm.values),
                gap=gap,
                gap_low=low if with_intervals else None,
                gap_high=high if with_intervals else None,
                step=median_low(steps) if steps else None,
                corpus=corpora.get(arm.name),
                flags=tuple(flags.get(arm.name, ())),
                runs=tuple(run.name for run in arm.runs),
                source_paths=tuple(dict.fromkeys(filter(None, paths))),
                config=settings[arm.name] | _tuned(arm),
                values=tuple(arm.values),
                interval=contest.evidence.interval(arm) if arm.values else None,
                status="" if arm.values else why_unranked(arm, contest.target.metric),
                corpus_rate=contest.evidence.corpus_rate(arm) if arm.values else None,
                members=tuple(_members(arm)),
                trials=len(arm.tuning.tried) if arm.tuning else None,
                held_out=arm.tuning.held_out if arm.tuning else (),
            )
        )
    return rows


def _tuned(arm: Arm) -> Config:
    chosen = arm.tuning.chosen if arm.tuning else {}
    return {key: value for key, value in chosen.items() if key in arm.runs[0].config}


def _members(arm: Arm) -> Iterator[Member]:
    for replicate in arm.replicates:
        first = replicate.entry
        yield Member(first.run, first.metric)
        yield from (Member(e.run, e.metric, repeats=first.run.name) for e in replicate.repeats)
    yield from (Member(entry.run, entry.metric, reason) for entry, reason in arm.left_out)


def why_unranked(arm: Arm, metric: str) -> str:
    reasons = Counter(reason for _, reason in arm.left_out if reason != "missing")
    if reasons:
        return reasons.most_common(1)[0][0]
    return f"no {metric}" if arm.left_out else "not run"


def _ranks(ranked: Sequence[Arm]) -> dict[Arm, int]:
    """Arms that tie share a rank: 1, 1, 3."""
    ranks: dict[Arm, int] = {}
    for place, arm in enumerate(ranked):
        tied = place > 0 and stats.same_value(arm.value, ranked[place - 1].value)
        ranks[arm] = ranks[ranked[place - 1]] if tied else place + 1
    return ranks


def _sd(arm: Arm) -> float | None:
    """Over its replicates or, for a single row, what the file states."""
    if len(arm.values) > 1:
        return stats.sample_sd(arm.values)
    return arm.replicates[0].metric.sd if arm.values else None


def _gap(contest: Contest, arm: Arm) -> tuple[float | None, float | None, float | None]:
    """The arm's value less the reference's, with its interval, in the metric's own sign."""
    if not arm.values or (contest.request.baseline is not None and contest.baseline is None):
        return None, None, None
    reference = contest.baseline or contest.leader
    if arm is reference:
        return 0.0, None, None
    lead, flip = contest.evidence.lead(reference, arm), -contest.target.sign
    gap = flip * lead.value if lead.value else 0.0
    if lead.estimate is None:
        return gap, None, None
    low, high = sorted(flip * bound for bound in lead.estimate.interval())
    return gap, low, high
