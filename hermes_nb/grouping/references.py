"""A baseline that lies alone, one folder above the runs that it is the baseline of."""

from __future__ import annotations

from hermes_nb.grouping.family import Family
from hermes_nb.grouping.members import NAME, Member
from hermes_nb.metrics.labels import is_dataset, is_generic, is_reference


def with_references(families: list[Family]) -> list[Family]:
    """`results/metrics.json` or `results/baseline.json` joins the one family that it could."""
    kept = list(families)
    for lone in families:
        if lone.is_table or lone.name or len(lone.leaves) > 1 or lone not in kept:
            continue
        name = lone.members[0].slots.get(NAME, "")
        if not (is_generic(name) or is_reference(name)):
            continue
        folder = (*lone.home, name) if is_generic(name) else lone.home
        hosts = [other for other in kept if other is not lone and _could_host(other, lone, folder)]
        if len(hosts) == 1:
            for member in lone.members:
                member.slots = dict.fromkeys(hosts[0].members[0].slots, "") | {NAME: name}
            hosts[0].add(lone.members)
            kept.remove(lone)
    return kept


def _could_host(host: Family, lone: Family, folder: tuple[str, ...]) -> bool:
    if host.is_table or host.home[: len(folder)] != folder or len(host.home) > len(folder) + 1:
        return False
    if any(map(is_dataset, host.home[len(folder) :])):
        return False
    if len(host.members[0].slots) > 1 + host.is_gathered or host.scores != lone.scores:
        return False
    # With the numbers of a run below it, it is a copy of the best or the latest.
    own = _numbers(lone.members[0])
    return bool(own) and not host.leaves & lone.leaves and own not in map(_numbers, host.members)


def _numbers(member: Member) -> set[tuple[str, float]]:
    scores = member.scores
    return {(metric.name, metric.value) for metric in member.run.metrics if metric.name in scores}
