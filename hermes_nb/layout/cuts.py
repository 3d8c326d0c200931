"""Names cut into the parts that vary by themselves."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import partial

from hermes_nb.layout import marks
from hermes_nb.layout.marks import are_counters
from hermes_nb.layout.tokens import MODIFIERS, between, spans, tokens, without_dataset
from hermes_nb.vocabulary.labels import SEPARATORS, cut_out, label_kind
from hermes_nb.vocabulary.roles import role_of

_MANY_NAMES = 8
_KEYED_NUMBER = re.compile(r"(?<=[_\- ])([a-z]+)[_=]?\d+(?:\.\d+)?(?:e-?\d+)?(?![^_\- ])")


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
    return _names_setting(min(last)) or not are_counters(tails)


def _moved_left(text: str, head: str) -> tuple[str, str]:
    at = len(tokens(head)) - 1
    return between(text, 0, at), between(text, at)


def _is_numeric(text: str) -> bool:
    return text.strip(SEPARATORS).isdecimal()


def _splits_a_pair(heads: set[str], tails: set[str]) -> bool:
    """`no_norm` against `more_norm`, or `lr_0.1` against `wd_0.1`, is one axis and not two."""
    last = [tokens(head)[-1].lower() for head in heads]
    if all(word in MODIFIERS for word in last):
        return True
    return (
        all(label_kind(word) == "tuned" for word in last)
        and all(t[0].isdigit() for t in tails)
        and len(set(last)) > 1
    )


def _names_setting(name: str) -> bool:
    """Whether a name ends in a word such as `layers`, so that a number after it is no repeat."""
    last = "".join(tokens(name)[-1:])
    return label_kind(last) == "tuned" or (role_of(last) == "setting" and not label_kind(last))


def parts_of(
    values: list[str], is_written_whole: bool = False, is_part: bool = False
) -> Iterator[list[str]]:
    """Names as the parts that they are made of: `cifar_resnet_lr0.1` may be three.

    Of names that were written to be read whole, only data and repeats are cut out.
    """
    names = set(values)
    cutters = (
        _stamp_cuts,
        _repeat_cuts,
        _cuts_from_zero,
        *(() if is_written_whole else (_slot_cuts, crossing)),
        _dataset_cuts,
        *(() if is_written_whole else (_keyed_number_cuts,)),
        partial(_counter_cuts, is_part=is_part),
    )
    is_plain = len(names) < 2 or all(map(marks.is_opaque, names))
    cuts = None if is_plain else next(filter(None, (cut(names) for cut in cutters)), None)
    if cuts is None:
        yield values
        return
    for side in (0, 1):
        yield from parts_of([cuts[text][side] for text in values], is_part=True)


def _stamp_cuts(names: set[str]) -> dict[str, tuple[str, str]] | None:
    cuts = {text: marks.stamp_in(text) for text in names}
    return cuts if 2 * sum(map(all, cuts.values())) > len(cuts) else None


def _repeat_cuts(names: set[str]) -> dict[str, tuple[str, str]] | None:
    """Each name as the rest and its `run2`, when some rests have several."""
    cuts = {text: marks.repeat_in(text) for text in names}
    sizes = Counter(rest for rest, repeat in cuts.values() if rest and repeat)
    return cuts if sum(size > 1 for size in sizes.values()) > 1 else None


def _cuts_from_zero(names: set[str]) -> dict[str, tuple[str, str]] | None:
    """A closing count from 0 is the surest cut, so it is made before any grid is looked for."""
    cuts = _counter_cuts(names, is_part=False) or {}
    return cuts if any(number == "0" for _, number in cuts.values()) else None


def _counter_cuts(names: set[str], is_part: bool) -> dict[str, tuple[str, str]] | None:
    """Each name as the rest and a closing number, when those count repeats of every rest."""
    parts = {text: re.fullmatch(r"(.+)(?:[_-]|(?<=[A-Za-z])\.)(\d+)", text) for text in names}
    cuts = {text: (found[1], found[2]) for text, found in parts.items() if found}
    rests, numbers = ({cut[side] for cut in cuts.values()} for side in (0, 1))
    is_full = len(names) == len(cuts) >= 0.75 * len(rests) * len(numbers)
    is_seeds = is_full and marks.are_counters(numbers) and not any(map(_names_setting, rests))
    # `Llama-2` and `Llama-3` are versions. Repeats after a hyphen count from 0.
    is_seeds &= all(text[len(rest)] == "_" for text, (rest, _) in cuts.items()) or "0" in numbers
    return cuts if is_seeds and (len(rests) > 1 or is_part or max(map(int, numbers)) > 41) else None


def _slot_cuts(names: set[str]) -> dict[str, tuple[str, str]] | None:
    """Names of equally many words, after the first, when half of all combinations were run."""
    lengths = {len(tokens(text)) for text in names}
    if len(lengths) > 1 or min(lengths) < 3 or len(names) < _MANY_NAMES:
        return None
    cuts = {text: (between(text, 0, 1), between(text, 1)) for text in names}
    heads, tails = map(set, zip(*cuts.values(), strict=True))
    is_grid = 2 * len(names) >= len(heads) * len(tails) and min(len(heads), len(tails)) > 2
    return cuts if is_grid and not _splits_a_pair(heads, tails) else None


def _keyed_number_cuts(names: set[str]) -> dict[str, tuple[str, str]] | None:
    """Each name as the rest and its `len_24`, when all have that key and rests recur."""
    found = {text: {m[1]: m for m in _KEYED_NUMBER.finditer(text)} for text in names}
    for key in sorted(set.intersection(*map(set, found.values()))):
        cuts = {text: (cut_out(text, *own[key].span()), own[key][0]) for text, own in found.items()}
        # Scripts often spell the number twice, once without its key.
        bare = {t: _without_last(rest, pair.lstrip(key + "_=")) for t, (rest, pair) in cuts.items()}
        if all(bare[text] != rest for text, (rest, _) in cuts.items()):
            cuts = {text: (bare[text], pair) for text, (_, pair) in cuts.items()}
        sizes = Counter(rest for rest, _ in cuts.values())
        if "" not in sizes and sum(size > 1 for size in sizes.values()) > 1:
            return cuts
    return None


def _without_last(text: str, token: str) -> str:
    places = [span for span in spans(text) if text[slice(*span)] == token]
    return cut_out(text, *places[-1]) if places else text


def _dataset_cuts(names: set[str]) -> dict[str, tuple[str, str]] | None:
    """Each name as a dataset and the rest, when most name one and some rest recurs across them."""
    cuts = {text: without_dataset(text) for text in names}
    datasets, rests = map(set, zip(*cuts.values(), strict=True))
    if len(datasets - {""}) < 2 or 2 * sum(bool(found) for found, _ in cuts.values()) < len(names):
        return None
    homes = Counter(rest for found, rest in set(cuts.values()) if found and rest)
    return cuts if len(rests) > 1 and max(homes.values(), default=0) > 1 else None
