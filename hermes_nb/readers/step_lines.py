"""Most of a long log is one line again and again, with other digits. Its words are read once."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import takewhile

from hermes_nb.formats.logs import Pair, number_pairs, shape_of
from hermes_nb.formats.numbers import NUMBER, Measure
from hermes_nb.readers.log_lines import Line, depends_on_value, read_line

_SHORT_LOG = 200  # lines, too few to repay the learning
_MOST_SHAPES = 4096
_NUMBERED_WORD = re.compile(r"(?<![\w.])[^\W\d][\w.+-]*\d")


@dataclass(frozen=True)
class Form:
    """Where the numbers stand in the lines of one shape."""

    steps: list[tuple[str, slice]]
    measures: list[tuple[str, slice, str]]  # with the unit
    names: list[tuple[str, int]]  # those with digits, since `top1` and `top5` have one shape
    epoch: slice | None

    def fill(self, text: str) -> Line | None:
        for name, start in self.names:
            if not text.startswith(name, start):
                return None
        line = Line()
        for kind, place in self.steps:
            line.steps[kind] = float(text[place])
        for name, place, unit in self.measures:
            line.measures[name] = Measure(float(text[place]), None, unit)
        return line


class StepLines:
    """Gives the steps and measures that `read_line` would. A step's other numbers never count."""

    def __init__(self) -> None:
        self._forms: dict[bytes, Form | None] = {}
        self._count = 0

    def form_of(self, shape: bytes) -> Form | None:
        return self._forms.get(shape)

    def read(self, text: str) -> Line:
        shape = shape_of(text)
        if (form := self._forms.get(shape)) and (line := form.fill(text)):
            return line
        line = read_line(text)
        self._count += 1
        has_room = self._count > _SHORT_LOG and len(self._forms) < _MOST_SHAPES
        if has_room and line.steps and shape not in self._forms:
            pairs = list(number_pairs(text))
            # A number's place is found by its value, so the line to learn from has no two alike.
            if len({pair.measure.value for pair in pairs}) == len(pairs):
                self._forms[shape] = _form_of(text, line, pairs)
        return line


def _form_of(text: str, line: Line, pairs: list[Pair]) -> Form | None:
    """None when other digits could give the line another meaning."""
    steps = set(line.steps.values())
    before_step = takewhile(lambda pair: pair.measure.value not in steps, pairs)
    if line.labels or any(map(depends_on_value, before_step)):
        return None
    if any(pair.out_of is not None and pair.measure.value not in steps for pair in pairs):
        return None
    places = {pair.measure.value: at for pair in pairs if (at := _bare_number(text, pair))}
    if not places.keys() >= steps | {measure.value for measure in line.measures.values()}:
        return None
    names = [(pair.name, pair.start) for pair in pairs if re.search(r"\d", pair.name)]
    return Form(
        [(kind, places[step]) for kind, step in line.steps.items()],
        [(name, places[m.value], m.unit) for name, m in line.measures.items()],
        names + [(word[0], word.start()) for word in _NUMBERED_WORD.finditer(text)],
        places[line.steps["epoch"]] if "epoch" in line.steps else None,
    )


def _bare_number(text: str, pair: Pair) -> slice | None:
    """Where a pair's value stands, if it is one number with at most a unit after it."""
    written = text[pair.value_at]
    number = re.match(NUMBER, written)
    if number and written[number.end() :].strip() == pair.measure.unit:
        is_same = float(number[0]) == pair.measure.value
        return slice(pair.value_at.start, pair.value_at.start + number.end()) if is_same else None
    return None
