"""An overall verdict in words, with its two claims kept apart."""

from __future__ import annotations

from collections.abc import Sequence

from hermes_nb.compare.across.claims import FEWEST_CONDITIONS, Duel, Standings
from hermes_nb.compare.report import Caveat, VerdictKind
from hermes_nb.compare.sentences import BLOCKED_BY
from hermes_nb.compare.wording import agreeing, amounts, names, p_text, score, scores

_OPENINGS = {"clear": "wins", "likely": "is likely ahead", "ahead_on_test_set": "is ahead"}


def overall_text(
    standings: Standings,
    kind: VerdictKind,
    measure: str,
    blockers: Sequence[Caveat],
    doubts: Sequence[str],
) -> str:
    leader, *rivals = standings.order
    if not rivals:
        return (
            f"{leader} is the only arm with a score ({score(standings.values[leader])}), so there "
            "is nothing to compare it with."
        )
    top = f"{names(standings.tied)} share" if standings.tied else f"{leader} has"
    top += f" the best {measure}"
    if kind == "not_comparable":
        reasons = dict.fromkeys(BLOCKED_BY.get(b.code, "a check failed") for b in blockers)
        return f"No winner. {top}, but {names(reasons)}."
    if kind == "unconfirmed":
        return (
            f"No winner yet: the files can be read in more than one way. As shown, {top}. Run the "
            "line for the reading that is right."
        )
    ours, theirs = scores(standings.values[leader], standings.values[rivals[0]])
    figures = f"{ours}, against {theirs} for {rivals[0]}"
    if standings.tied:
        return f"{top}, {ours}."
    if kind in _OPENINGS:
        opening = f"{leader} {_OPENINGS[kind]} overall: its {measure} is {figures}."
    else:
        others = names(standings.contenders[1:], last="or")
        opening = f"{top}, {figures}; {others} could be best."
    return " ".join([opening, _again(standings), _elsewhere(standings), *doubts])


def _again(standings: Standings) -> str:
    leader, duels = standings.order[0], standings.rivals
    where = f"On these {len(standings.panel.parts):,} conditions"
    if open_ := [rival for rival, duel in duels.items() if duel.again() is False]:
        lead = _lead(standings, open_[0])
        return f"{where}, other seeds could put {names(open_, last='or')} ahead{lead}."
    unseeded = [rival for rival, duel in duels.items() if duel.seeds is None]
    if not unseeded:
        return f"{where} it would win again with new seeds{_lead(standings, standings.order[1])}."
    single = [arm for arm in (leader, *unseeded) if standings.over_seeds[arm] is None]
    if not single:
        return f"No seed changed a score of {names([leader, *unseeded])}."
    whom = "" if len(single) == len(standings.order) else f" of {names(single)}"
    if any(map(standings.is_one_model, single)):
        whom = f"{names(single)} {agreeing(single, 'is', 'are each')}" if whom else "Each arm is"
        return f"{whom} one run on all conditions: retraining could change this."
    limit = f"With one run{whom} in a condition, new seeds are untested"
    if standings.kind in _OPENINGS:
        return f"{limit}."
    return f"{limit}; three each would say more."


def _lead(standings: Standings, rival: str) -> str:
    leader = standings.order[0]
    if not standings.is_over_seeds or not (interval := standings.lead_interval(leader, rival)):
        return ""
    gap, low, high = amounts(standings.lead(leader, rival), *interval)
    return f" (its lead over {rival} is {gap}, 95% interval {low} to {high})"


def _elsewhere(standings: Standings) -> str:
    count = standings.tasks
    open_ = {rival: duel for rival, duel in standings.rivals.items() if not duel.elsewhere()}
    if count < FEWEST_CONDITIONS:
        few = f"{count} conditions are"
        if count < len(standings.panel.parts):
            few = f"They are variants of {count} tasks, which are"
        return (
            f"{few} too few to say that it would win on others like them; that "
            f"takes {FEWEST_CONDITIONS}."
        )
    if open_:
        rival = next(iter(open_))
        record = _record(standings, rival, open_[rival])
        return f"It is not shown to win on other conditions like these: it {record}."
    rival, duel = max(standings.rivals.items(), key=lambda pair: pair[1].p)
    closest = ", its closest rival," if len(standings.rivals) > 1 else ""
    record = _record(standings, rival + closest, duel)
    return f"It would win on other conditions like these: it {record}."


def _record(standings: Standings, rival: str, duel: Duel) -> str:
    test = "signed-rank test" if standings.uses_sizes else "sign test"
    count = f"{standings.tasks:,}"
    if standings.tasks < len(standings.panel.parts):
        count += " tasks, each with its variants as one"
    return f"beats {rival} on {duel.wins:,} of {count} ({test}, {p_text(duel.p)})"
