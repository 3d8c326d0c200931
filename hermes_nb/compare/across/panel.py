"""The arms and conditions that an overall score is taken over, and whether they share a scale."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hermes_nb.compare.metric_kinds import WORDS, is_bounded
from hermes_nb.compare.report import Comparison, Part, Request, Row
from hermes_nb.compare.wording import names, score
from hermes_nb.errors import LedgerError
from hermes_nb.vocabulary.words import natural_order, words

_WIDEST_RATIO = 4  # between the largest scores of two conditions that count as on one scale
_RANK_OR_SCALE = (
    "Use --overall rank, or give them one scale: --normalize LOW:HIGH with two reference arms or "
    "two numbers, or --normalize minmax."
)


@dataclass(frozen=True)
class Panel:
    """Every arm here has a score in every condition here."""

    arms: Sequence[str]
    parts: Sequence[Part]
    unshared: Sequence[Part]  # the conditions that some of these arms lack
    others: Sequence[str]  # the arms that are not ranked
    foreign: Sequence[Part] = ()  # the conditions that none of these arms has

    def rows(self, arm: str) -> list[Row]:
        return [part.rows[arm] for part in self.parts]


def parts_of(comparisons: Sequence[Comparison]) -> list[Part]:
    rows: dict[str | None, dict[str, Row]] = {}
    for comparison in comparisons:
        for row in comparison.rows:
            rows.setdefault(row.condition, {})[row.arm] = row
    parts = [
        Part(verdict, comparison.metric, comparison.direction, rows[verdict.condition])
        for comparison in comparisons
        for verdict in comparison.verdicts
    ]
    return sorted(parts, key=lambda part: natural_order(part.verdict.condition))


def choose_panel(parts: Sequence[Part], baseline: str | None) -> Panel:
    """Only shared conditions count. An arm that would cost the rest half of them is set aside."""
    everyone = list(dict.fromkeys(arm for part in parts for arm in part.rows))
    held = {arm: frozenset(n for n, p in enumerate(parts) if p.has(arm)) for arm in everyone}
    used = _shared_conditions([own for own in held.values() if own], held.get(baseline or ""))
    arms = [arm for arm in everyone if used <= held[arm]]
    if len(used) < 2:
        raise _too_few(parts, sorted(everyone, key=lambda arm: -len(held[arm]))[:2], held)
    unshared = [p for n, p in enumerate(parts) if n not in used and any(map(p.has, arms))]
    foreign = [part for part in parts if not any(map(part.has, arms))]
    others = [arm for arm in everyone if arm not in arms]
    return Panel(arms, [parts[n] for n in sorted(used)], unshared, others, foreign)


def _shared_conditions(
    arms: Sequence[frozenset[int]], baseline: frozenset[int] | None
) -> frozenset[int]:
    """From the arm that overlaps the others most, take in whichever costs the fewest conditions."""
    if len(arms) < 2:
        return arms[0] if arms else frozenset()
    holders = Counter(condition for own in arms for condition in own)
    shared = max(arms, key=lambda own: (sum(holders[n] - 1 for n in own), own == baseline))
    left = list(dict.fromkeys(own for own, n in Counter(arms).items() if own != shared or n > 1))
    floor = None
    while left:
        nearest = max(left, key=lambda own: (len(own & shared), own == baseline))
        if floor is not None and len(nearest & shared) < floor:
            break
        shared &= nearest
        floor = floor or max(2, len(shared) / 2)
        left = [own for own in left if not shared <= own]
    return shared


def _too_few(
    parts: Sequence[Part], arms: Sequence[str], held: Mapping[str, frozenset[int]]
) -> Exception:
    if len(parts) < 2:
        return LedgerError(
            "--overall needs two conditions or more, and this comparison has one. If tasks or "
            "datasets vary in it, name their axis with --per; %runs layout lists the axes. If each "
            "has a column, add --role metric=condition"
        )
    told = "; ".join(f"{a} has {names(parts[n].name for n in sorted(held[a]))}" for a in arms)
    return LedgerError(
        f"No two arms share two conditions, so there is no overall score ({told or 'none ran'}). "
        "%runs layout shows what was taken for an arm."
    )


def unlike_scales(panel: Panel, request: Request) -> str:
    """Why the conditions' scores cannot be added up; empty when they can."""
    if request.normalize:
        return ""
    first = panel.parts[0]
    if other := next((part for part in panel.parts if part.metric != first.metric), None):
        return f"{first.name} is scored by {first.metric} and {other.name} by {other.metric}"
    if not WORDS["metric"]["normalised"].keys().isdisjoint(words(first.metric)):
        return ""
    # Of an error, the best arm shows the scale: one that diverged says nothing about it.
    pick = min if first.direction == "lower" and not is_bounded(first.metric) else max
    sizes = [(pick((p.rows[a].value for a in panel.arms), key=abs), p.name) for p in panel.parts]
    (small, here), (large, there) = (end(sizes, key=lambda s: abs(s[0])) for end in (min, max))
    if is_bounded(first.metric):
        is_alike = abs(large) <= 1 or abs(small) > 1
    else:
        is_one_sign = len({size > 0 for size, _ in sizes}) == 1
        is_alike = is_one_sign and abs(large) <= _WIDEST_RATIO * abs(small)
        if not is_one_sign:
            (small, here), (large, there) = min(sizes), max(sizes)
    told = f"{first.metric} is about {score(small)} on {here} and {score(large)} on {there}"
    return "" if is_alike else told


def check_scales(panel: Panel, request: Request) -> None:
    """Refuse an aggregate that these scores cannot bear."""
    if request.overall == "geomean":
        if len({part.direction for part in panel.parts}) > 1:
            raise LedgerError(f"These conditions' metrics run opposite ways. {_RANK_OR_SCALE}")
        for row in (row for arm in panel.arms for row in panel.rows(arm) if row.value <= 0):
            raise LedgerError(
                f"A geometric mean needs scores above zero, and {row.arm} has {score(row.value)} "
                f"on {row.condition}. Use --overall rank, mean or iqm."
            )
    elif request.overall != "rank" and (reason := unlike_scales(panel, request)):
        raise LedgerError(
            f"These conditions are not on one scale, so their {request.overall} would mislead: "
            f"{reason}. {_RANK_OR_SCALE}"
        )
