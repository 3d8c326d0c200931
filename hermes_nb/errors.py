"""Errors that a user can mend."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches

from hermes_nb.quoting import printable


class LedgerError(Exception):
    """A user's mistake, in one line: what was wrong, what exists, what to type."""

    def __str__(self) -> str:
        return printable(super().__str__(), keep="\n")


class UndeclaredDirection(LedgerError):
    """Nothing declares whether lower or higher is better, or the runs contradict what does."""

    def __init__(
        self,
        message: str,
        metric: str = "",
        suggestion: str | None = None,
        *,
        contradiction: str = "",
    ) -> None:
        super().__init__(message)
        self.metric = metric
        self.suggestion = suggestion
        self.contradiction = contradiction  # the message without its advice, if the runs object


class Unreadable(LedgerError):
    """A file could not be read. The message is the reason, without the path."""


def listing(names: Iterable[str], most: int = 8) -> str:
    """Names for a message, cut to the first few."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def unknown_name(kind: str, name: str, known: Iterable[str], advice: str = "") -> LedgerError:
    """The error for a name that does not exist, with the nearest ones that do."""
    by_folded = {other.lower(): other for other in sorted(set(known))}
    near = get_close_matches(name.lower(), by_folded, n=3, cutoff=0.6)
    near += [other for other in by_folded if name.lower() in other and other not in near]
    if near:
        exists = f"Nearest: {listing((by_folded[other] for other in near), 5)}."
    elif by_folded:
        exists = f"Known: {listing(by_folded.values())}."
    else:
        exists = "" if advice else "There are none."
    return LedgerError(" ".join(filter(None, [f"No {kind} {name!r}.", exists, advice])))
