"""A value is stated only when every call agrees on it. Otherwise the candidates are hints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from hermes_nb.corpus.detection.calls import Clue
from hermes_nb.corpus.names import fold

SEVERAL = "one of several candidates"
_PICKS_THE_DATASET = ("source", "config", "version", "selection")
OF_THE_DATASET = (*_PICKS_THE_DATASET, "split", "path")


def settled(clues: Sequence[Clue]) -> list[Clue]:
    calls: dict[int, list[Clue]] = {}
    for clue in clues:
        if clue.call:
            calls.setdefault(clue.call, []).append(clue)
    disputed = {
        field
        for field in _PICKS_THE_DATASET
        if len({_values(call, field) for call in calls.values()}) > 1
        or _is_disputed([clue for clue in clues if clue.field == field and clue.call])
    }
    if "source" in disputed or any(clue.value is None for clue in clues if clue.field == "source"):
        # Nothing that a call says of its own dataset holds for the script.
        disputed.update(OF_THE_DATASET)
    if _has_rival_paths(list(calls.values())):
        disputed.add("path")
    disputed |= {
        field
        for field in ("tokenizer", "seq_len")
        if _is_disputed([clue for clue in clues if clue.field == field])
    }
    found = [
        replace(clue, is_stated=False, doubt=SEVERAL) if clue.field in disputed else clue
        for clue in clues
    ]
    stated = {(clue.field, clue.value) for clue in found if clue.is_stated}
    first: dict[tuple[str, str | None, str | None], Clue] = {}
    for clue in found:
        if clue.is_stated or (clue.field, clue.value) not in stated:
            first.setdefault((clue.field, clue.value, clue.role), replace(clue, call=0))
    return list(first.values())


def _values(call: Sequence[Clue], field: str) -> frozenset[str | None]:
    return frozenset(clue.value and fold(clue.value) for clue in call if clue.field == field)


def _is_disputed(clues: Sequence[Clue]) -> bool:
    """Two values, or a literal beside a default that a flag can change."""
    values = {clue.value and fold(clue.value) for clue in clues}
    return len(values) > 1 or len({clue.flag is None for clue in clues}) > 1


def _has_rival_paths(calls: Sequence[Sequence[Clue]]) -> bool:
    """Calls that each load another split are one corpus."""
    by_role: dict[str | None, set[frozenset[str | None]]] = {}
    for call in calls:
        paths = [clue for clue in call if clue.field == "path"]
        for role in {clue.role for clue in paths}:
            values = frozenset(clue.value for clue in paths if clue.role == role)
            by_role.setdefault(role, set()).add(values)
    is_unresolved = any(None in values for held in by_role.values() for values in held)
    return any(len(held) > 1 for held in by_role.values()) or (is_unresolved and len(by_role) > 1)
