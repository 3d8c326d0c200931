"""Names cut at their separators, and what sibling names share."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import takewhile

from hermes_nb.metrics.labels import SEPARATORS, cut_out, is_dataset, label_kind
from hermes_nb.metrics.roles import role_of

# A date, a time, `1e-4` and `gain=-2` are each one token.
_TOKEN = re.compile(
    r"\d{4}-\d\d-\d\d(?:[_T-]\d\d[-:]?\d\d(?:[-:]?\d\d)?)?|\d{8}[_-]\d{4,6}|\d\d-\d\d-\d\d"
    r"|(?:(?<=\de)-(?=\d)|(?<==)-|[^_\- ,/])+"
)
_OPAQUE = re.compile(
    r"(?:(?:version|run|exp|experiment|trial|job|train|v)[_\- ]?)?"
    r"(?:[\d_\-:.T/ ]+|(?=[a-f-]*\d)[0-9a-f]{6,}(?:-[0-9a-f]{4,})*|[\d_-]{8,}-[a-z0-9]{8})",
    re.IGNORECASE,
)
# A date alone can be a model's version, so a stamp has the time of day too.
_STAMP = re.compile(
    r"(?<![^_\- /])(?:20\d\d[-_]?\d\d[-_]?\d\d[_T -]?\d\d[-_:]?\d\d(?:[-_:]?\d\d(?:\.\d{3,6})?)?"
    r"|\d\d[01]\d[0-3]\d[_-][0-2]\d{5}|1[5-9]\d{8}(?:\.?\d{3,7})?"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{8,})"
    r"(?![^_\- /])"
)
_COUNTER = re.compile(r"(?:(?:run|trial)[_\- ]?)?(\d{1,6})", re.IGNORECASE)
_KEYED = re.compile(r"([A-Za-z][\w.]*?)[=_\-]?(-?\d[\d.p]*(?:e-?\d+)?[kKmM]?)|([\w.]+)=([^=]+)")
_BOILERPLATE = 4  # words
_MODIFIERS = {"no", "non", "with", "without", "wo", "w", "more", "less", "fewer"}
_FIRST_SEEDS = (0, 1, 42, 100, 123, 1000, 1234, 1337)
_USUAL_SEEDS = {
    *range(4),
    *range(42, 47),
    7,
    11,
    13,
    21,
    22,
    33,
    123,
    456,
    777,
    789,
    999,
    1234,
    1337,
    3407,
}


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
    while shared and shared[-1].lower() in _MODIFIERS:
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
    if end and any(tokens(text)[-end - 1].lower() in _MODIFIERS for text in named):
        end -= 1
    if start and all(re.match(r"[\d.]+(e-?\d+)?($|[_\-])", between(t, start)) for t in named):
        start -= 1
    short = {text: between(text, start, len(tokens(text)) - end) or text for text in texts}
    return short if len(set(short.values())) == len(texts) else {text: text for text in texts}


def without_boilerplate(texts: set[str]) -> set[str]:
    """Of long names, only the words that differ: `Transformer` in all of them tells nothing."""
    shared = set.intersection(*(set(tokens(text)) for text in texts)) if len(texts) > 1 else set()
    if len(shared) < _BOILERPLATE:
        return texts
    return {"_".join(token for token in tokens(text) if token not in shared) for text in texts}


@lru_cache(maxsize=1 << 14)
def without_value(text: str, value: str) -> str:
    """A name without the place where it spells a value, alone or as `key=value`."""
    pieces = re.findall(r"[^\W\d_]+|\d+", value.rpartition("/")[2])
    if not pieces:
        return text
    spelled = r"[_\-. ]?".join(map(re.escape, pieces))
    key = r"[\w.]+=" if "," in text else r"[A-Za-z.]+=|[A-Za-z]+(?=\d)"
    found = re.search(rf"(?<![^_\-, /])(?:{key})?{spelled}(?![^_\-, /])", text, re.IGNORECASE)
    return cut_out(text, *found.span()) if found else text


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


def is_opaque(text: str) -> bool:
    """Whether a name is only a number, a time or a hash."""
    return _OPAQUE.fullmatch(text) is not None


def is_size(text: str) -> bool:
    """Whether a name is a count of parameters, such as `125m` or `7B`."""
    return re.fullmatch(r"\d+(\.\d+)?[mb]", text, re.IGNORECASE) is not None


def is_hash(text: str) -> bool:
    return re.fullmatch(r"(?=.*[a-df])(?=.*\d)[0-9a-f]{7,}", text) is not None


def stamp_in(text: str) -> tuple[str, str]:
    """A name without the time or the hash that it carries, and that."""
    found = _STAMP.search(text)
    return (cut_out(text, *found.span()), found[0]) if found else (text, "")


def repeat_in(text: str) -> tuple[str, str]:
    """A name without its `run2` or `trial_2`, and that."""
    found = re.search(r"(?<![^_\- /])(?:run|trial)[_\- ]?\d{1,3}(?![^_\- /])", text, re.IGNORECASE)
    return (cut_out(text, *found.span()), found[0]) if found else (text, "")


def is_random_name(text: str) -> bool:
    """Whether a name is one that a tracker made up, such as `brisk-owl-12`."""
    return re.fullmatch(r"[a-z]{3,}-[a-z]{3,}-\d+(-[0-9a-z]{8})?", text) is not None


def are_counters(texts: Iterable[str]) -> bool:
    """Whether names count repeats: 0 or 1 upwards, or the seeds that people like."""
    found = [_COUNTER.fullmatch(text) for text in set(texts)]
    numbers = sorted({int(match[1]) for match in found if match})
    if len(numbers) < max(len(found), 2):
        return False
    is_range = numbers[0] in _FIRST_SEEDS and numbers[-1] - numbers[0] == len(numbers) - 1
    return is_range or are_usual_seeds(numbers)


def are_usual_seeds(numbers: Collection[int]) -> bool:
    return _USUAL_SEEDS.issuperset(numbers) and max(numbers) > 21


def key_of(text: str) -> str | None:
    """The `lr` of `lr=0.1`, `lr_0.1` or `lr0.1`."""
    found = _KEYED.fullmatch(text)
    return (found[1] or found[3]) if found else None


def is_tuned(text: str) -> bool:
    return label_kind(key_of(text) or "") == "tuned"


def crossing(texts: Collection[str]) -> dict[str, tuple[str, str]] | None:
    """Each name as a head and a tail, when heads and tails recur in all their combinations."""
    if len(texts) < 4:
        return None
    cuts = {
        text: [(between(text, 0, at), between(text, at)) for at in range(1, len(tokens(text)))]
        for text in texts
    }
    tails: dict[str, int] = defaultdict(int)
    heads: dict[str, int] = defaultdict(int)
    for options in cuts.values():
        for head, tail in options:
            tails[head] += 1
            heads[tail] += 1
    chosen = {}
    for text, options in cuts.items():
        usable = [(head, tail) for head, tail in options if tails[head] > 1 and heads[tail] > 1]
        if usable:
            chosen[text] = max(
                usable,
                key=lambda cut: (tails[cut[0]] * heads[cut[1]], len(cut[0]) * _is_numeric(cut[1])),
            )
    known_heads = {head for head, _ in chosen.values()}
    known_tails = {tail for _, tail in chosen.values()}
    if len(chosen) < 0.6 * len(texts) or len(chosen) < 0.4 * len(known_heads) * len(known_tails):
        return None
    if len(known_heads) < 2 or len(known_tails) < 2 or _splits_a_pair(known_heads, known_tails):
        return None
    if _part_keys_from_values(known_heads, known_tails):
        chosen = {text: _moved_left(text, head) for text, (head, _) in chosen.items()}
        known_heads, known_tails = map(set, zip(*chosen.values(), strict=True))
    for text in texts:
        known = (cut for cut in cuts[text] if cut[0] in known_heads or cut[1] in known_tails)
        alone = ("", text) if text in known_tails else (text, "")
        chosen.setdefault(text, alone if text in known_heads | known_tails else next(known, alone))
    return chosen


def _part_keys_from_values(heads: set[str], tails: set[str]) -> bool:
    """Whether the cut falls inside the `width_64` of every name."""
    last = {tokens(head)[-1] for head in heads}
    if len(last) > 1 or not min(last).isalpha() or not all(tail[0].isdigit() for tail in tails):
        return False
    return names_setting(min(last)) or not are_counters(tails)


def names_setting(name: str) -> bool:
    """Whether a name ends in a word such as `layers`, so that a number after it is no repeat."""
    last = "".join(tokens(name)[-1:])
    return label_kind(last) == "tuned" or (role_of(last) == "setting" and not label_kind(last))


def _moved_left(text: str, head: str) -> tuple[str, str]:
    at = len(tokens(head)) - 1
    return between(text, 0, at), between(text, at)


def _is_numeric(text: str) -> bool:
    return text.strip(SEPARATORS).isdecimal()


def _splits_a_pair(heads: set[str], tails: set[str]) -> bool:
    """`no_norm` against `more_norm`, or `lr_0.1` against `wd_0.1`, is one factor and not two."""
    last = [tokens(head)[-1].lower() for head in heads]
    if all(word in _MODIFIERS for word in last):
        return True
    return (
        all(label_kind(word) == "tuned" for word in last)
        and all(t[0].isdigit() for t in tails)
        and len(set(last)) > 1
    )
