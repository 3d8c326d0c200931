"""Names cut at their separators, and what sibling names share."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import takewhile

from hermes_nb.formats.numbers import as_number
from hermes_nb.layout.marks import key_of
from hermes_nb.vocabulary.labels import cut_out, is_dataset, label_kind
from hermes_nb.vocabulary.words import WORDS, words

# A date, a time, `1e-4` and `gain=-2` are each one token. A dot after a letter parts two.
_TOKEN = re.compile(
    r"\d{4}-\d\d-\d\d(?:[_T-]\d\d[-:]?\d\d(?:[-:]?\d\d)?)?|\d{8}[_-]\d{4,6}|\d\d-\d\d-\d\d"
    r"|(?:(?<=\de)-(?=\d)|(?<==)-|[^_\- ,/.]|(?<![A-Za-z])\.|\.(?=[^_\- ,/]*=))+"
)
_PLAIN_NAME = re.compile(r"[\w.-]+", re.ASCII)
MODIFIERS = {"no", "non", "with", "without", "wo", "w", "more", "less", "fewer"}


@lru_cache(maxsize=1 << 17)
def spans(text: str) -> tuple[tuple[int, int], ...]:
    if "=" in text and "," in text:  # `a_b=1,c_d=2`: the underscores are inside the keys
        return tuple(found.span() for found in re.finditer(r"[^, ]+", text))
    return tuple(found.span() for found in _TOKEN.finditer(text))


@lru_cache(maxsize=1 << 17)
def tokens(text: str) -> tuple[str, ...]:
    return tuple(text[start:end] for start, end in spans(text))


def between(text: str, start: int, end: int | None = None) -> str:
    """The tokens from `start` to `end`, with the separators that the text has between them."""
    chosen = spans(text)[start:end]
    return text[chosen[0][0] : chosen[-1][1]] if chosen else ""


def _common(names: list[tuple[str, ...]]) -> list[str]:
    pairs = zip(min(names, default=()), max(names, default=()), strict=False)
    return [first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def shared_start(texts: Collection[str]) -> int:
    """How many tokens open every text. A closing `no` or `with` belongs to what follows it."""
    shared = _common([tokens(text) for text in texts])
    while shared and shared[-1].lower() in MODIFIERS:
        shared.pop()
    return len(shared)


def without_shared(texts: Collection[str]) -> dict[str, str]:
    """Each text without the opening and closing that all have, while a readable label is left."""
    named = [text for text in texts if text]
    is_one_setting = all("=" in text for text in named) and len(set(map(key_of, named))) == 1
    if len(named) < 2 or (is_one_setting and key_of(named[0])):
        return {text: text for text in texts}
    shortest = min(len(tokens(text)) for text in named)
    start = max(0, min(shared_start(named), shortest - 1))
    end = len(_common([tokens(text)[::-1] for text in named]))
    end = max(0, min(end, shortest - start - 1))
    if end and any(tokens(text)[-end - 1].lower() in MODIFIERS for text in named):
        end -= 1
    if end and all(between(t, start, len(tokens(t)) - end).isdecimal() for t in named):
        end -= 1  # `3_step`, and not `3`
    if start and all(re.match(r"[\d.]+(e-?\d+)?($|[_\-])", between(t, start)) for t in named):
        start -= 1
    short = {text: between(text, start, len(tokens(text)) - end) or text for text in texts}
    return short if len(set(short.values())) == len(texts) else {text: text for text in texts}


@lru_cache(maxsize=1 << 14)
def without_value(text: str, value: str) -> str:
    """A name without the place where it spells a value, alone or as `key=value`."""
    pieces = re.findall(r"[^\W\d_]+|\d+", value.rpartition("/")[2])
    if not pieces:
        return text
    if text.isascii() and value.isascii() and not all(p.lower() in text.lower() for p in pieces):
        return text  # which spares compiling a pattern
    if len(pieces) == 1 and pieces[0].isalpha() and _PLAIN_NAME.fullmatch(text + pieces[0]):
        # One word in a name without keys needs no pattern of its own either.
        at = f"_{text.replace('-', '_')}_".lower().find(f"_{pieces[0].lower()}_")
        return text if at < 0 else cut_out(text, at, at + len(pieces[0]))
    spelled = r"[_\-. ]?".join(map(re.escape, pieces))
    key = r"[\w.]+=" if "," in text else r"[A-Za-z.]+=|[A-Za-z]+(?=\d)"
    found = re.search(rf"(?<![^_\-, /])(?:{key})?{spelled}(?![^_\-, /])", text, re.IGNORECASE)
    return cut_out(text, *found.span()) if found else text


@lru_cache(maxsize=1 << 14)
def dataset_in(text: str) -> str:
    """The part of a name that is a well-known dataset, such as `cifar_10` or `CartPole-v1`."""
    parts = tokens(text)
    for place, part in enumerate(parts):
        pair = "".join(parts[place : place + 2])
        if is_dataset(part) or (is_dataset(pair) and not is_dataset(pair[len(part) :])):
            after = parts[place + 1] if place + 1 < len(parts) else ""
            is_longer = not is_dataset(part) or re.fullmatch(
                r"v\d|10|100|103|easy|challenge", after
            )
            return between(text, place, place + 1 + bool(is_longer))
    return ""


def without_dataset(text: str) -> tuple[str, str]:
    """The well-known dataset in a name, and the name without it, however often it is there."""
    dataset, rest = dataset_in(text), text
    while dataset and (shorter := without_value(rest, dataset)) != rest:
        rest = shorter
    return dataset, rest


@lru_cache(maxsize=1 << 14)
def is_study(text: str) -> bool:
    """Whether a name, such as `ablation`, `exp2` or `init`, says what is studied."""
    return any(
        re.sub(r"\d+[a-z]?$", "", word) in WORDS["known"]["studies"]
        or (len(word) > 1 and word.isalpha() and label_kind(word) == "tuned")
        for word in words(text)
    )


def number_in(text: str) -> float | None:
    """The last number in a name: the 2000 of `step_2k`."""
    found = re.findall(r"(\d+(?:\.\d+)?(?:e-?\d+)?)([kKM](?![a-zA-Z]))?", text)
    if (plain := as_number(text)) is not None or not found:
        return plain
    digits, size = found[-1]
    return float(digits) * {"": 1, "k": 1e3, "K": 1e3, "M": 1e6}[size]
