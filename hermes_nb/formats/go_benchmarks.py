"""The lines that `go test -bench` prints: a name, a count, and then each value before its unit."""

from __future__ import annotations

import re
from typing import NamedTuple

from hermes_nb.formats.numbers import NUMBER

_LINE = re.compile(rf"(Benchmark(?![a-z])\S*)\s+\d+((?:\s+{NUMBER} \S+)+)\s*")
_PROCESSORS = re.compile(r"-\d+$")


class Timing(NamedTuple):
    name: str
    values: dict[str, str]  # by unit
    line: int  # from 0


def timings_in(lines: list[str]) -> list[Timing]:
    """Names lose the count of processors that closes them, where all have the same."""
    timings = []
    for place, line in enumerate(lines):
        if line.startswith("Benchmark") and (found := _LINE.fullmatch(line)):
            words = found[2].split()
            timings.append(Timing(found[1], dict(zip(words[1::2], words[::2], strict=True)), place))
    if len({"".join(_PROCESSORS.findall(timing.name)) for timing in timings}) > 1:
        return timings
    return [timing._replace(name=_PROCESSORS.sub("", timing.name)) for timing in timings]
