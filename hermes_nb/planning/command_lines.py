"""The command line of a run that does not exist, from those that its neighbours recorded.

Each argument must follow from a run's place, by one rule that holds for every recorded line. Where
one does not, or the run would write over another's output, there is no line.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple, TypeAlias

from hermes_nb.model import Run
from hermes_nb.quoting import argument
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import words

Place: TypeAlias = tuple[str | None, ...]  # seed, fold, condition, and the arm or its settings
_Words: TypeAlias = tuple[str, ...]  # a flag with its values; empty where a line lacks the flag
_Slot: TypeAlias = tuple[str, int]  # a flag's name, and how often it came before
_SCRIPT: _Slot = ("", 0)
_FLAG = re.compile(r"--?([A-Za-z][\w.-]*)(=.*)?|[+~]*([A-Za-z][\w./@-]*)=.*", re.DOTALL)
_OUTPUT_WORDS = {"out", "output", "outdir", "o", "save", "savedir", "logdir", "log", "name", "id",
                 "dir", "folder", "path", "file", "workdir", "ckpt", "checkpoint", "results", "exp",
                 "tag", "resume"}  # fmt: skip
_MOST_AXES = 6


def recorded_line(run: Run) -> str:
    return _quoted(_slots(run).values())


def _quoted(parts: Iterable[_Words]) -> str:
    return " ".join(argument(word) for part in parts for word in part)


def _slots(run: Run) -> dict[_Slot, _Words]:
    script = run.script or ""
    found: dict[_Slot, _Words] = {_SCRIPT: ("python", script) if script.endswith(".py") else ()}
    seen = Counter([""])
    slot = None  # the flag that is still taking values
    for word in run.argv or ():
        flag = _FLAG.fullmatch(word)
        if slot and not flag:
            found[slot] += (word,)
            continue
        name = flag[1] or flag[3] if flag else ""
        found[name, seen[name]] = (word,)
        slot = (name, seen[name]) if flag and flag[1] and not flag[2] else None
        seen[name] += 1
    return found


class _Rule(NamedTuple):
    """Runs that agree on the `held` axes have the same words, but for the `spelled` values."""

    held: tuple[int, ...]
    spelled: tuple[int, ...]
    examples: dict[Place, tuple[Place, _Words]]

    def words_at(self, place: Place) -> _Words | None:
        example = self.examples.get(tuple(place[axis] for axis in self.held))
        return example and _respelled(*example, place, self.spelled)


def _respelled(old: Place, said: _Words, new: Place, axes: Sequence[int]) -> _Words | None:
    """None unless each value that changes is spelled out in the words."""
    swaps: dict[str, str] = {}
    for before, after in ((old[axis], new[axis]) for axis in axes):
        if before != after:
            if not before or not after:
                return None
            # A setting names its level as `lr=0.1`.
            before, after = before.rpartition("=")[2], after.rpartition("=")[2]
            if not before or swaps.setdefault(before, after) != after:
                return None
    if not swaps:
        return said
    pattern = re.compile("|".join(map(_whole, sorted(swaps, key=len, reverse=True))))
    if {found for word in said for found in pattern.findall(word)} != swaps.keys():
        return None
    return tuple(pattern.sub(lambda found: swaps[found[0]], word) for word in said)


def _whole(value: str) -> str:
    if value[0].isdigit():
        return rf"(?<!\d)(?<!\d\.){re.escape(value)}(?!\.?\d)"
    return rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"


class CommandLines:
    def __init__(self, runs: Iterable[tuple[Place, Run]]) -> None:
        recorded = {(place, run.name): run for place, run in runs if run.argv is not None}
        self._lines = [(place, _slots(run)) for (place, _), run in recorded.items()]

    def at(self, place: Place) -> str | None:
        parts: dict[_Slot, _Words] = {}
        for slot, rules in self._rules.items():
            said = (
                self._by_rules(rules, place) if slot not in self._seeds else self._seed(slot, place)
            )
            if said is None or self._would_overwrite(slot, said):
                return None
            parts[slot] = said
        line = {slot: said for slot, said in parts.items() if said}
        # A line that does not spell what is new would only repeat another run.
        return (
            _quoted(line.values()) if line and frozenset(line.items()) not in self._known else None
        )

    @cached_property
    def _known(self) -> set[frozenset[tuple[_Slot, _Words]]]:
        return {frozenset(item for item in line.items() if item[1]) for _, line in self._lines}

    @cached_property
    def _rules(self) -> dict[_Slot, list[_Rule]]:
        places = [place for place, _ in self._lines]
        axes = [n for n, levels in enumerate(zip(*places, strict=True)) if len(set(levels)) > 1]
        if len(axes) > _MOST_AXES:
            return {}
        slots = dict.fromkeys(slot for _, line in self._lines for slot in line)
        return {slot: list(self._rules_of(slot, axes)) for slot in slots}

    def _rules_of(self, slot: _Slot, axes: Sequence[int]) -> Iterator[_Rule]:
        said = [(place, line.get(slot, ())) for place, line in self._lines]
        if len({each for _, each in said}) == 1:
            axes = []
        for uses in product(("ignored", "held", "spelled"), repeat=len(axes)):
            held, spelled = (
                tuple(axis for axis, use in zip(axes, uses, strict=True) if use == wanted)
                for wanted in ("held", "spelled")
            )
            rule, borne_out = _Rule(held, spelled, {}), set()
            for place, own in said:
                key = tuple(place[axis] for axis in held)
                first, _ = rule.examples.setdefault(key, (place, own))
                if rule.words_at(place) != own:
                    break
                borne_out |= {axis for axis in spelled if first[axis] != place[axis]}
            else:
                if borne_out == set(spelled):
                    yield rule

    def _by_rules(self, rules: Sequence[_Rule], place: Place) -> _Words | None:
        """What the simplest rules that reach the place say, if they agree."""
        by_size: dict[int, set[_Words]] = {}
        for rule in rules:
            if (said := rule.words_at(place)) is not None:
                by_size.setdefault(len(rule.held) + len(rule.spelled), set()).add(said)
        answers = by_size[min(by_size)] if by_size else set()
        return answers.pop() if len(answers) == 1 else None

    @cached_property
    def _seeds(self) -> set[_Slot]:
        """A seed's own flag is known by its name, even where every run had the same seed."""
        return {
            slot
            for slot in self._rules
            if role_of(slot[0]) == "seed"
            and all(
                line.get(slot, ("",))[-1].rpartition("=")[2] == place[0]
                for place, line in self._lines
            )
        }

    def _seed(self, slot: _Slot, place: Place) -> _Words | None:
        *flag, value = self._lines[0][1][slot]
        return (*flag, "".join(value.rpartition("=")[:2]) + place[0]) if place[0] else None

    @cached_property
    def _uses(self) -> Counter[_Words]:
        return Counter(said for _, line in self._lines for said in line.values())

    def _would_overwrite(self, slot: _Slot, said: _Words) -> bool:
        """An output that is one run's alone. Those that runs already share can be shared again."""
        is_path = slot != _SCRIPT and any("/" in word for word in said)
        is_output = is_path or not _OUTPUT_WORDS.isdisjoint(words(slot[0]))
        return is_output and self._uses[said] == 1
