"""The check on files that lie beside a comparison's sources and were not read."""

from __future__ import annotations

from collections.abc import Iterator

from hermes_nb.compare.contest import Contest
from hermes_nb.compare.report import Caveat
from hermes_nb.compare.wording import agreeing, names

_NAMED = 3
_ADVICE = "%runs problems gives the reason."


def unread_files(contest: Contest) -> Iterator[Caveat]:
    runs = [run for arm in contest.arms for run in (*arm.runs, *(e.run for e, _ in arm.left_out))]
    files = {file for run in runs for file in run.unread}
    if not files:
        return
    rivals = sorted(file.path for file in files if file.could_be_run)
    paths = rivals or sorted(file.path for file in files)
    told = names([*paths[:_NAMED], "others"] if len(paths) > _NAMED else paths)
    message = f"{told} {agreeing(paths, 'lies', 'lie')} beside these runs, unread"
    if rivals:
        message += f", and could be {agreeing(paths, 'another arm or seed', 'more arms or seeds')}."
        doubt = "A file that could be another arm or seed was not read."
        yield Caveat("unread_files", "warning", (), f"{message} {_ADVICE}", doubt)
    else:
        yield Caveat("unread_files", "note", (), f"{message}. {_ADVICE}")
