"""Running the checks, and choosing the few caveats that earn a banner."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from hermes_nb.compare.checks import CHECKS
from hermes_nb.compare.contest import Contest
from hermes_nb.compare.report import Caveat, Request
from hermes_nb.errors import unknown_name

_MOST_WARNINGS = 2
_SEVERITIES = ("blocker", "warning", "note")


def check_codes(acknowledged: Iterable[str]) -> None:
    for code in sorted(acknowledged):
        if code not in CHECKS:
            raise unknown_name("caveat code", code, CHECKS, "Mend acknowledge in families.toml.")


def find(contest: Contest, from_guard: Iterable[Caveat]) -> tuple[Caveat, ...]:
    """Every caveat, most important first. An acknowledged one stays, as a note."""
    ours = [caveat for check in CHECKS.values() if check for caveat in check(contest)]
    return by_importance(acknowledged([*from_guard, *ours], contest.request))


def acknowledged(found: Iterable[Caveat], request: Request) -> list[Caveat]:
    return [
        replace(caveat, severity="note", message=_acknowledged(caveat))
        if caveat.code in request.acknowledge
        else caveat
        for caveat in found
    ]


def by_importance(caveats: Iterable[Caveat]) -> tuple[Caveat, ...]:
    found = list(caveats)
    order = {code: place for place, code in enumerate(CHECKS)}
    found.sort(key=lambda c: (_SEVERITIES.index(c.severity), order.get(c.code, len(order))))
    return tuple(found)


def _acknowledged(caveat: Caveat) -> str:
    return f"{caveat.prose} (Acknowledged.){caveat.message.removeprefix(caveat.prose)}"


def worth_a_banner(caveats: Sequence[Caveat], contest: Contest) -> tuple[Caveat, ...]:
    """Every blocker, the first warnings about arms in play, and all that changed what is shown."""
    in_play = [*contest.ruling.contenders, *contest.ranked[:2], *contest.unranked]
    names = {arm.name for arm in in_play} | {contest.baseline.name if contest.baseline else ""}
    warnings = [
        caveat
        for caveat in caveats
        if caveat.severity == "warning" and (not caveat.arms or not names.isdisjoint(caveat.arms))
    ]
    return tuple(
        caveat
        for caveat in caveats
        if caveat.severity == "blocker"
        or caveat in warnings[:_MOST_WARNINGS]
        or caveat.changes_numbers
        or (caveat.severity == "warning" and caveat.doubt in contest.ruling.doubts)
    )
