"""Checks on how sure the reading of the files is. A verdict is no surer than that."""

from __future__ import annotations

from collections.abc import Iterator

from hermes_nb.compare.contest import Contest
from hermes_nb.compare.report import Caveat, Request
from hermes_nb.layout.series import INDEX
from hermes_nb.model import Doubt, Roles
from hermes_nb.quoting import option


def layout_doubt(contest: Contest) -> Iterator[Caveat]:
    if len(contest.ranked) < 2:
        return
    doubts = {d.reason: d for arm in contest.ranked for run in arm.runs for d in run.doubts}
    ranks_lists = any(e.metric and e.metric.listed for arm in contest.ranked for e in arm.entries)
    for doubt in doubts.values():
        if doubt.readings[0].keys() == {INDEX} and not ranks_lists:
            continue  # it is about another score
        lines = "".join(
            f"\n{label}: {line}" for label, line in reading_lines(contest.request, doubt)
        )
        yield Caveat("layout_doubt", "warning", (), doubt.reason + lines, changes_numbers=True)


def reading_lines(request: Request, doubt: Doubt) -> list[tuple[str, str]]:
    """The line that settles each reading, after its label."""
    lines = (line_for(request, roles) for roles in doubt.readings)
    return [("Or" if place else "As shown", line) for place, line in enumerate(lines)]


def layout_changed(contest: Contest) -> Iterator[Caveat]:
    if change := contest.request.layout_change:
        message = f"New runs have changed the layout since the last comparison. {change.reason}"
        if change.earlier:
            message += f"\nAs before: {line_for(contest.request, change.earlier)}"
        else:
            message += " %runs layout shows how they are read now."
        yield Caveat("layout_changed", "warning", (), message, changes_numbers=True)


def assumed_seeds(contest: Contest) -> Iterator[Caveat]:
    runs = [run for arm in contest.ranked if len(arm.values) > 1 for run in arm.runs]
    doubted = {axis for run in runs for doubt in run.doubts for axis in doubt.readings[0]}
    axes = {run.assumed for run in runs} - doubted
    for axis in sorted(axes - {""}) if len(contest.ranked) > 1 else ():
        message = (
            f"The runs of an arm differ only in {axis}, which is assumed to count repeats.\n"
            f"If it does: {line_for(contest.request, {axis: 'seed'})}"
        )
        doubt = "Its repeats are assumed: nothing in the files calls them seeds."
        yield Caveat("assumed_seeds", "warning", (), message, doubt=doubt)


def line_for(request: Request, roles: Roles) -> str:
    """The same question with these pins, as a line to paste."""
    if not request.command:
        return f"df.ledger.compare({request.arguments}roles={request.roles | roles!r})"
    pins = (option("--role", f"{axis}={role}") for axis, role in (request.roles | roles).items())
    command, dashes, names = request.command.partition(" -- ")
    return " ".join([command, *pins]) + dashes + names
