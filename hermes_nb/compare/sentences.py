"""The verdict in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from hermes_nb.compare import stats
from hermes_nb.compare.arms import Arm, replicate_noun
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.evidence import Lead, stated_repeats
from hermes_nb.compare.metric_kinds import is_share
from hermes_nb.compare.report import Caveat, EvidenceKind
from hermes_nb.compare.ruling import MOST_SEEDS_ADVISED, unmeasured_rival
from hermes_nb.compare.wording import agreeing, amount, amounts, counted, names, score, scores
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.roles import role_of

BLOCKED_BY = {
    "failed_runs": "its failed runs are not in that score",
    "corpus_differs": "the arms did not see the same data",
    "split_differs": "the arms were not scored on the same split",
    "scale_mismatch": "the scores seem to be on different scales",
    "eval_size_differs": "the arms were not scored on the same items",
    "duplicate_runs": "runs of one seed disagree on that",
    "mixed_checkpoints": "best and final values are mixed",
}
_ONE_RUN = "One run each: retraining could change this."
_LIMITS: Mapping[EvidenceKind, str] = {
    "samples": _ONE_RUN,
    "stderr": _ONE_RUN,
    "count": _ONE_RUN,
    "stated": "The file does not say whether that spread is over seeds or items; "
    "one row per seed would.",
    "stated_seeds": "One row per seed would check that.",
}
_SHARPER: Mapping[EvidenceKind, str] = {
    "samples": "One run each; more test items or three seeds each would say more.",
    "stderr": "One run each; saved per-sample scores would give a sharper test.",
    "count": "One run each; saved per-sample scores would give a sharper test.",
    "stated_seeds": "One row per seed would say how many more it takes.",
}
_ON_A_TEST_SET: tuple[EvidenceKind, ...] = ("samples", "stderr", "count")
_CROWD = 10


def verdict_text(contest: Contest, blockers: Sequence[Caveat]) -> str:
    if not contest.ranked:
        return _nothing_ranked(contest)
    leader, lead = contest.leader, contest.ruling.lead
    if lead is None:
        runs = f", the mean of {_runs_each([leader])}" if len(leader.values) > 1 else ""
        return (
            f"{leader.name} is the only arm with a score ({score(leader.value)}{runs}), "
            "so there is nothing to compare it with."
        )
    if blockers:
        reasons = dict.fromkeys(BLOCKED_BY.get(b.code, "a check failed") for b in blockers)
        top = f"{names(contest.tied)} share" if contest.tied else f"{leader.name} has"
        return f"No winner. {top} {_top_score(contest)}, but {names(reasons)}."
    if contest.ruling.kind == "unreplicated":
        text = _untested(contest, lead)
    elif contest.ruling.kind == "too_close":
        text = f"{_close_call(contest, lead)} {_what_would_settle(contest, lead)}"
    else:
        text = _win(contest, lead)
    return " ".join(filter(None, (text, _against_baseline(contest), _at_corpus_level(contest))))


def unconfirmed_text(contest: Contest) -> str:
    top = f"{names(contest.tied)} share" if contest.tied else f"{contest.leader.name} has"
    return (
        f"No winner yet: the files can be read in more than one way. As shown, {top} "
        f"{_top_score(contest)}. Pin the reading that is right."
    )


def _nothing_ranked(contest: Contest) -> str:
    reasons = Counter(reason for arm in contest.unranked for _, reason in arm.left_out)
    tally = names(f"{count} {reason}" for reason, count in reasons.most_common())
    held = (e.run.status for arm in contest.unranked for e in arm.entries if e.metric)
    status = next((status for status in held if status in reasons), None)
    advice = f" Add --include {status} to rank them anyway." if status else ""
    return f"No arm can be ranked on {contest.target.metric} (runs: {tally}).{advice}"


def _top_score(contest: Contest) -> str:
    word = "highest" if contest.target.direction == "higher" else "lowest"
    return f"the {word} {contest.target.metric}"


def _runs_each(arms: Sequence[Arm]) -> str:
    counts = [len(arm.values) for arm in arms]
    noun = replicate_noun(arms)
    if len(set(counts)) > 1:
        return f"{counted(counts[0], noun)} against {counts[1]:,}"
    return counted(counts[0], noun) + (" each" if len(arms) > 1 else "")


def _grounds(arm: Arm, other: Arm, lead: Lead) -> str:
    """What an interval rests on."""
    if lead.kind == "seeds":
        return _runs_each([arm, other])
    if lead.kind in ("folds", "samples"):
        return f"paired on {counted(lead.pairs, 'fold' if lead.kind == 'folds' else 'item')}"
    if lead.kind == "stderr":
        return "from the standard errors"
    if lead.kind == "stated_seeds":
        stated = [found for each in (arm, other) if (found := stated_repeats(each))]
        nouns = names(dict.fromkeys(found.noun for found in stated), last="or")
        return f"from the stated spread of {_sizes(found.size for found in stated)} {nouns}"
    sizes = _sizes(each.replicates[0].metric.n for each in (arm, other))
    if lead.kind == "count":
        return f"from the count of {sizes} items"
    return f"from the stated spread and n = {sizes}" if sizes else "from the stated spread"


def _sizes(counts: Iterable[int | None]) -> str:
    return names(dict.fromkeys(f"{count:,}" for count in counts if count))


def _by(lead: Lead, grounds: str = "") -> str:
    """`1.2 (95% interval 0.4 to 1.9; 3 seeds each)`, or `1.2 (0.4 to 1.9)` with no grounds."""
    if lead.estimate is None:
        return amount(lead.value)
    gap, low, high = amounts(lead.value, *lead.estimate.interval())
    return (
        f"{gap} (95% interval {low} to {high}; {grounds})"
        if grounds
        else f"{gap} ({low} to {high})"
    )


def _win(contest: Contest, lead: Lead) -> str:
    leader, second, kind = contest.leader, contest.runner_up, contest.ruling.kind
    grounds = _grounds(leader, second, lead)
    if lead.over_best_run is not None:
        verb = "wins" if kind == "clear" else "is likely ahead"
        text = (
            f"{leader.name} {verb}: one run of {second.name} lies far from the rest, and even its "
            f"best run is {amount(lead.over_best_run)} behind ({grounds})."
        )
    elif second is unmeasured_rival(contest.ranked):
        text = f"{leader.name} is likely ahead of {second.name}, by {amount(lead.value)}."
    elif kind == "clear":
        text = f"{leader.name} wins, ahead of {second.name} by {_by(lead, grounds)}."
    elif kind == "likely":
        text = f"{leader.name} is likely ahead of {second.name}, by {_by(lead, grounds)}."
    else:
        where = " on this test set" if lead.kind in _ON_A_TEST_SET else ""
        text = f"{leader.name} is ahead of {second.name}{where} by {_by(lead, grounds)}."
    limits = [] if kind == "clear" or contest.ruling.is_capped else [_why_not_clear(contest, lead)]
    return " ".join([text, *contest.ruling.doubts, *limits])


def _why_not_clear(contest: Contest, lead: Lead) -> str:
    if not contest.evidence.replicated:
        return _LIMITS[lead.kind]
    if contest.evidence.has_rows_like_items:
        return (
            "Every row is 0 or 1: if those are one run's test items, retraining could change this. "
            "A column of item ids or of seeds would tell."
        )
    if rival := unmeasured_rival(contest.ranked):
        return (
            f"No seed changed the score of {contest.leader.name} or {rival.name}, so nothing "
            "measures luck between them."
        )
    if lead.kind == "folds" and lead.pairs < stats.ENOUGH_SEEDS:
        return "Three folds each would check that."
    few = [arm.name for arm in contest.ranked if len(arm.values) < stats.ENOUGH_SEEDS]
    whose = "each" if len(few) == len(contest.ranked) else f"of {names(few)}"
    assumed = "all arms are equally noisy"
    if len(contest.leader.values) == len(contest.runner_up.values) == 1:
        lenders = names(arm.name for arm in contest.ranked if len(arm.values) > 1)
        assumed = f"they are no noisier than {lenders}"
    return f"That assumes {assumed}; three seeds {whose} would check it."


def _always_tie(contest: Contest) -> bool:
    pair = contest.leader, contest.runner_up
    return all(arm.is_constant for arm in pair) and bool(contest.tied)


def _close_call(contest: Contest, lead: Lead) -> str:
    leader, second = contest.leader, contest.runner_up
    grounds = _grounds(leader, second, lead)
    rivals = [arm.name for arm in contest.ruling.contenders[1:]]
    if tied := contest.tied:
        others = rivals[len(tied) - 1 :]
        also = f"; {names(others, last='or')} could also be best" if others else ""
        gap = f": a gap of {_by(lead, grounds)}"
        if _always_tie(contest):
            gap = f", in every run ({grounds})"
        return f"{names(tied)} share {_top_score(contest)}, {score(leader.value)}{gap}{also}."
    if lead.value < 0:
        return (
            f"{leader.name} has {_top_score(contest)}, but like for like {second.name} leads by "
            f"{_by(contest.evidence.lead(second, leader), grounds)}."
        )
    opening = f"{leader.name} leads {second.name} by {_by(lead, grounds)}"
    if lead.is_shown():
        open_rival = contest.ruling.unbeaten[0]
        other = _by(contest.evidence.lead(leader, open_rival))
        return f"{opening}, but {open_rival.name} could be best: the lead over it is {other}."
    return f"{opening}; {names(rivals, last='or')} could be best."


def _what_would_settle(contest: Contest, lead: Lead) -> str:
    if lead.value < 0:
        return "Score both on the same data to settle it."
    if not contest.evidence.replicated:
        has_items = all(map(contest.evidence.items, contest.ranked[:2]))
        return _SHARPER.get("samples" if has_items else lead.kind) or _LIMITS[lead.kind]
    if _always_tie(contest):
        return "This metric has not told them apart; try a finer one."
    if lead.kind == "seeds" and (strays := _stray_runs(contest)):
        return strays
    unit = "folds" if lead.kind == "folds" else "seeds"
    leader, rivals = contest.leader, contest.ruling.unbeaten
    most = max(min(len(leader.values), len(rival.values)) for rival in rivals)
    if most >= MOST_SEEDS_ADVISED:
        return f"Even {most:,} {unit} each do not show a gap; choose on other grounds."
    needed = contest.ruling.more_seeds
    # An arm that already has that many is not asked for them.
    short = [a.name for a in (leader, *rivals) if len(a.values) < (needed or MOST_SEEDS_ADVISED)]
    whose = "each" if len(short) > len(rivals) else f"of {names(short)}"
    if needed:
        return f"If the gap is real, about {needed} {unit} {whose} would show it."
    return f"A gap this small would take more than {MOST_SEEDS_ADVISED} {unit} {whose}."


def _stray_runs(contest: Contest) -> str:
    """When a few runs make the interval so wide, more seeds are not the first thing to try."""
    pair = contest.leader, contest.ruling.unbeaten[0]
    if any(len(arm.values) < stats.ENOUGH_SEEDS for arm in pair):
        return ""
    for arm, other in (pair, pair[::-1]):
        usual_range = max(max(other.values) - min(other.values), contest.evidence.step)
        if strays := stats.outliers(arm.values, usual_range):
            run = next(r.entry.run for r in arm.replicates if r.value == strays[0])
            return (
                f"{counted(len(strays), 'run')} of {arm.name} {agreeing(strays, 'lies', 'lie')} "
                f"far from the rest; look at {run.name} ({score(strays[0])}) before adding seeds."
            )
    return ""


def _untested(contest: Contest, lead: Lead) -> str:
    leader, second = contest.leader, contest.runner_up
    if lead.estimate is not None:
        bare = [arm.name for arm in contest.ruling.unbeaten]
        return (
            f"{leader.name} leads {second.name} by {_by(lead, _grounds(leader, second, lead))}, "
            f"but {names(bare)} {agreeing(bare, 'has', 'have')} no error bar to test against. "
            "Three seeds each would give a first answer."
        )
    if tied := contest.tied:
        opening = f"{names(tied)} share {_top_score(contest)}, {score(leader.value)}."
        luck, whose = "One run each cannot tell them apart.", "each"
    else:
        ours, theirs = scores(leader.value, second.value)
        opening = (
            f"{leader.name} has {_top_score(contest)}: {ours}, against {theirs} for {second.name}."
        )
        luck, whose = "With one run each there is no way to tell this from luck.", "of both"
        if len(contest.ranked) >= _CROWD:
            whose = "of the top few"
    spreads = [arm.replicates[0].metric.sd for arm in (leader, second)]
    if None not in spreads:
        stated = " and ".join(amounts(*(sd or 0.0 for sd in spreads)))
        return (
            f"{opening} The stated sds ({stated}) do not say what they are over, or of how many, "
            "so luck cannot be ruled out. One row per seed would give an answer."
        )
    if is_share(contest.target.metric) and leader.items and second.items and not tied:
        luck = "With one run each, and too few hits or misses for an interval, it may be luck."
    return f"{opening} {luck} Three {_repeats(contest)} {whose} would give a first answer."


def _repeats(contest: Contest) -> str:
    """A timing, or a number that is no model's score, may have no seed to vary."""
    metric = contest.target.metric
    is_score = built_in_name(metric) is not None and role_of(metric) == "score"
    return "seeds" if is_score or contest.leader.runs[0].seed else "repeats"


def _against_baseline(contest: Contest) -> str:
    baseline = contest.baseline
    if baseline is None or baseline in contest.ranked[:2]:
        return ""
    lead = contest.evidence.lead(contest.leader, baseline)
    return f"{contest.leader.name} leads the baseline, {baseline.name}, by {_by(lead)}."


def _at_corpus_level(contest: Contest) -> str:
    leader, second = contest.leader, contest.runner_up
    ours, theirs = map(contest.evidence.corpus_rate, (leader, second))
    if ours is None or theirs is None:
        return ""
    text = f"Corpus-level {contest.target.metric}: {' against '.join(scores(ours, theirs))}"
    is_reversed = contest.target.sign * (ours - theirs) < 0
    ahead, behind = (second, leader) if is_reversed else (leader, second)
    if estimate := contest.evidence.corpus_lead(ahead, behind):
        whose = f" for {ahead.name}" if is_reversed else ""
        text += f", a lead of {_by(Lead(estimate.value, estimate))}{whose}"
    return f"{text}."
