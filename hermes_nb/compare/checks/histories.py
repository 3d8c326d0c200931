"""The check on curves from which logged points were left out."""

from __future__ import annotations

from collections.abc import Iterator

from hermes_nb.compare.contest import Contest
from hermes_nb.compare.entries import Entry
from hermes_nb.compare.report import Caveat
from hermes_nb.model import History
from hermes_nb.vocabulary.history import TOLD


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
