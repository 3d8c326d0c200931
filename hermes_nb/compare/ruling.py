"""The rule: a winner must be shown to lead every other arm."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hermes_nb.compare.arms import Arm
from hermes_nb.compare.evidence import Evidence, Lead
from hermes_nb.compare.report import Caveat, VerdictKind
from hermes_nb.compare.stats import ENOUGH_SEEDS, ONE_SIDED_LEVEL, seeds_to_show

MOST_SEEDS_ADVISED = 20


@dataclass(frozen=True)
class Ruling:
    """What the numbers alone support, before any check has blocked it."""

    kind: VerdictKind
    contenders: Sequence[Arm]  # the leader first
    lead: Lead | None = None  # over the runner-up
    unbeaten: Sequence[Arm] = ()
    more_seeds: int | None = None  # None when it would take more than MOST_SEEDS_ADVISED
    doubts: Sequence[str] = ()  # what the checks hold against a win, a sentence each
    is_capped: bool = False  # but for those, it would be clear


def rule(ranked: Sequence[Arm], evidence: Evidence) -> Ruling:
    if len(ranked) < 2:
        return Ruling("single_arm" if ranked else "not_comparable", ranked)
    leader, *rivals = ranked
    leads = {rival: evidence.lead(leader, rival) for rival in rivals}
    margin = leads[rivals[0]]
    unbeaten = [rival for rival in rivals if not leads[rival].is_shown()]
    if not unbeaten:
        return Ruling(_kind_of_win(ranked, list(leads.values()), evidence), [leader], margin)
    # The set must hold the best arm whichever it is, so this level does shrink with the field.
    level = min(ONE_SIDED_LEVEL, 2 * ONE_SIDED_LEVEL / len(rivals))
    contenders = [leader, *(rival for rival in rivals if not leads[rival].is_shown(level))]
    if margin.estimate is None or all(leads[rival].estimate is None for rival in unbeaten):
        return Ruling("unreplicated", contenders, margin, unbeaten)
    needed = math.inf
    if evidence.replicated:
        now = min(len(arm.values) for arm in (leader, *unbeaten))
        wanted = (seeds_to_show(leads[rival].value, leads[rival].spread) for rival in unbeaten)
        needed = max(now + 1, *wanted)
    more_seeds = int(needed) if needed <= MOST_SEEDS_ADVISED else None
    return Ruling("too_close", contenders, margin, unbeaten, more_seeds)


def with_doubts(ruling: Ruling, caveats: Sequence[Caveat]) -> Ruling:
    """A win is no surer than the runs under it. An acknowledged caveat no longer counts."""
    doubts = tuple(dict.fromkeys(c.doubt for c in caveats if c.doubt and c.severity == "warning"))
    if not doubts or ruling.kind not in ("clear", "likely", "ahead_on_test_set"):
        return ruling
    if ruling.kind == "clear":
        return replace(ruling, kind="likely", doubts=doubts, is_capped=True)
    return replace(ruling, doubts=doubts)


def _kind_of_win(ranked: Sequence[Arm], leads: Sequence[Lead], evidence: Evidence) -> VerdictKind:
    if not evidence.replicated:
        is_over_seeds = all(lead.kind == "stated_seeds" for lead in leads)
        return "likely" if is_over_seeds else "ahead_on_test_set"
    is_short = any(len(arm.values) < ENOUGH_SEEDS for arm in ranked)
    is_doubtful = evidence.has_rows_like_items or unmeasured_rival(ranked) is not None
    return "likely" if is_short or is_doubtful else "clear"


def unmeasured_rival(ranked: Sequence[Arm]) -> Arm | None:
    """A rival against which nothing measures luck, since both arms ignore their seeds."""
    leader, *rivals = ranked
    return next((r for r in rivals if leader.ignores_its_seed and r.ignores_its_seed), None)
