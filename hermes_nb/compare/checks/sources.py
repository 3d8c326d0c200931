"""Checks on where the numbers came from, and on what was left out in reading them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hermes_nb.compare.contest import Contest
from hermes_nb.compare.entries import Entry
from hermes_nb.compare.report import Caveat
from hermes_nb.compare.wording import agreeing, names
from hermes_nb.errors import listing
from hermes_nb.model import History, Run, Unread
from hermes_nb.vocabulary.history import TOLD

_NAMED = 3
_ADVICE = "%runs problems gives the reason."


def unread_files(contest: Contest) -> Iterator[Caveat]:
    files = [file for file in _beside(contest) if not file.is_ignored]
    sources = {run.source_path for run in _runs(contest)}
    if own := sorted(file.path for file in files if file.path in sources):
        message = f"{_first_few(own)} {agreeing(own, 'was', 'were')} read only in part. {_ADVICE}"
        yield Caveat("unread_files", "warning", (), message)
    files = [file for file in files if file.path not in sources]
    if not files:
        return
    rivals = sorted(file.path for file in files if file.could_be_run)
    paths = rivals or sorted(file.path for file in files)
    message = f"{_lying_beside(paths)}, unread"
    if rivals:
        message += f", and could be {agreeing(paths, 'another arm or seed', 'more arms or seeds')}."
        doubt = "A file that could be another arm or seed was not read."
        yield Caveat("unread_files", "warning", (), f"{message} {_ADVICE}", doubt)
    else:
        yield Caveat("unread_files", "note", (), f"{message}. {_ADVICE}")


def ignored_files(contest: Contest) -> Iterator[Caveat]:
    if paths := sorted(file.path for file in _beside(contest) if file.is_ignored):
        message = f"{_lying_beside(paths)}, ignored. %runs ignore lists the globs."
        yield Caveat("ignored_files", "note", (), message, changes_numbers=True)


def _runs(contest: Contest) -> list[Run]:
    return [run for arm in contest.arms for run in (*arm.runs, *(e.run for e, _ in arm.left_out))]


def _beside(contest: Contest) -> set[Unread]:
    return {file for run in _runs(contest) for file in run.unread}


def _lying_beside(paths: Sequence[str]) -> str:
    return f"{_first_few(paths)} {agreeing(paths, 'lies', 'lie')} beside these runs"


def _first_few(paths: Sequence[str]) -> str:
    return names([*paths[:_NAMED], "others"] if len(paths) > _NAMED else paths)


def history_replaced(contest: Contest) -> Iterator[Caveat]:
    """A resume is routine. Anything else may not be what its author remembers."""
    found: dict[History, list[tuple[str, Entry]]] = {}
    for arm in contest.ranked:
        for entry in arm.entries:
            history = entry.metric.history if entry.metric else None
            is_told = contest.target.metric in entry.run.replaced  # by the check on duplicates
            if history and history != "resumed" and not is_told:
                found.setdefault(history, []).append((arm.name, entry))
    for history, ((_, first), *others) in found.items():
        also = f" So did {len(others):,} more." if others else ""
        arms = tuple(dict.fromkeys(arm for arm, _ in found[history]))
        message = f"{first.run.name} {TOLD[history]}.{also}"
        yield Caveat("history_replaced", "note", arms, message, changes_numbers=True)


def reported_numbers(contest: Contest) -> Iterator[Caveat]:
    runs = [run for arm in contest.ranked for run in arm.runs if run.is_reported]
    places = listing(dict.fromkeys(f"{run.source_path} ({run.place})" for run in runs), 3)
    if any(not run.is_printed for run in runs):
        message = (
            f"These are reported numbers, from {places}. The runs behind them were not seen, and "
            "they may be rounded or out of date."
        )
        doubt = "The numbers are only reported."
        yield Caveat("reported_numbers", "warning", (), message, doubt, changes_numbers=True)
    elif runs:
        message = f"These numbers were printed in {places}. Running a cell again replaces them."
        yield Caveat("reported_numbers", "note", (), message)
