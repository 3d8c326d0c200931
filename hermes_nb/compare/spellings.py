"""Arm names that are one name, written in several ways."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from hermes_nb.model import Run, replace

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_EMPHASIS = re.compile(
    r"(\*{1,3}|__|`)(?P<markdown>.+)\1"
    r"|\\(?:textbf|textit|emph|underline|texttt|textsc)\{(?P<latex>[^{}]+)\}"
    r"|<(b|i|strong|em)>(?P<html>.+)</\4>"
)
_SEPARATOR = re.compile(r"(?<=[^\W_])[_\- ](?=[^\W_])")


@lru_cache(maxsize=1 << 14)
def plain_name(name: str) -> str:
    """A name without what only styles or encodes it."""
    visible = (c for c in _COLOUR.sub("", name) if unicodedata.category(c) != "Cf")
    text = " ".join(unicodedata.normalize("NFC", "".join(visible)).split())
    while found := _EMPHASIS.fullmatch(text):
        text = found["markdown"] or found["latex"] or found["html"]
    return text or name


@lru_cache(maxsize=1 << 14)
def loose_name(name: str) -> str:
    """A name without its case and its choice of separator, which may or may not mean something."""
    return _SEPARATOR.sub(" ", plain_name(name)).casefold()


def alike_names(names: Iterable[str], key: Callable[[str], str] = loose_name) -> list[list[str]]:
    """Each set of several names that share a key."""
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault(key(name), []).append(name)
    return [spellings for spellings in found.values() if len(spellings) > 1]


def with_one_spelling(runs: Sequence[Run]) -> list[Run]:
    """The runs, with each arm under its commonest spelling.

    Styling never parts two arms. Case and separators do when both spellings have a score for the
    same seed, fold and condition, since nobody then needs them to be one.
    """
    by_arm: dict[str, list[Run]] = {}
    for run in runs:
        if run.arm is not None:
            by_arm.setdefault(run.arm, []).append(run)
    chosen: dict[str, str] = {}
    for spellings in alike_names(by_arm):
        is_one = _complete_each_other([run for name in spellings for run in by_arm[name]])
        for same in [spellings] if is_one else alike_names(spellings, plain_name):
            usual = plain_name(max(sorted(same), key=lambda name: len(by_arm[name])))
            chosen |= {name: usual for name in same if name != usual}
    return [_respelled(run, chosen[run.arm]) if run.arm in chosen else run for run in runs]


def _complete_each_other(runs: Sequence[Run]) -> bool:
    holders: dict[object, str] = {}
    return all(
        holders.setdefault((run.seed, run.fold, metric.condition), name) == name
        for run in runs
        for name in [plain_name(run.arm or "")]
        for metric in run.metrics
    )


def _respelled(run: Run, arm: str) -> Run:
    """The settings that spell the arm follow it, or they would split it again."""
    pieces = {loose_name(piece): piece for piece in (*re.split(r"[,/=]", arm), arm)}
    config = {
        key: pieces.get(loose_name(value), value)
        if isinstance(value, str) and value.strip() in (run.arm or "")
        else value
        for key, value in run.config.items()
    }
    return replace(run, arm=arm, written_arm=run.arm, config=config)
