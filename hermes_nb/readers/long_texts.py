"""Text that is not read line by line: prose, and the ends of very long lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from hermes_nb.errors import listing
from hermes_nb.formats.logs import LONGEST_LINE
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.roles import role_of

PROSE = "it is prose, and no line of it states a score"
SHORTEST_PROSE = 16_000  # bytes; a shorter text is as quickly read as judged
_OPENING = 4000  # characters
_LINKING_WORDS = {"the", "of", "and", "to", "in", "a", "is", "that", "for", "we", "with", "on"}
_VALUE = re.compile(r"""[:=] {0,20}['"]?(-?\d*\.\d+|\d+(?= ?%))""")
_NAME = re.compile(r"""(?<![\w@/.-])([^\W\d][\w@/.-]*)(?: ?\([^()]*\))?['"]? *$""")
_LONGEST_NAME = 60


def is_prose(text: str) -> bool:
    """Whether it opens as running text, and has a `name: value` score only inside sentences."""
    lines = text[:_OPENING].splitlines()
    if 3 * sum(len(line) for line in lines if _is_sentence(line)) < 2 * sum(map(len, lines)):
        return False
    for at, _ in _scores_in(text):
        start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at)
        if not _is_sentence(line := text[start : end if end >= 0 else None]) or ":" in line:
            return False
    return True


def _is_sentence(line: str) -> bool:
    parts = line.split()
    is_worded = len(parts) >= 8 and 10 * sum(map(str.isdigit, line)) < len(line)
    return is_worded and not _LINKING_WORDS.isdisjoint(parts)


def _scores_in(text: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """The start and end of each value that stands after the name of a well-known score."""
    for value in _VALUE.finditer(text, start):
        at = value.start()
        name = _NAME.search(text, max(0, at - _LONGEST_NAME), at)
        if name and role_of(name[1]) == "score" and built_in_name(name[1]):
            yield value.span()


def noting_cuts(lines: Iterable[str], faults: list[str]) -> Iterator[str]:
    """The lines. At their end, `faults` gains one if a score stood past what is read of a line."""
    cut = []
    for number, line in enumerate(lines, 1):
        if len(line) > LONGEST_LINE and _loses_score(line):
            cut.append(str(number))
        yield line
    if cut:
        faults.append(
            f"only the first {LONGEST_LINE:,} characters of a line are read, and a score stands "
            f"after them on line {listing(cut, 5)}; print it on a line of its own"
        )


def _loses_score(line: str) -> bool:
    return any(end > LONGEST_LINE for _, end in _scores_in(line, LONGEST_LINE - _LONGEST_NAME))
