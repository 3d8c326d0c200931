"""What a name is when it is no word: a time, a hash, a counter, a size or `key=value`."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable

from hermes_nb.formats.numbers import as_number
from hermes_nb.formats.rounding import is_round
from hermes_nb.vocabulary.labels import cut_out, is_method, label_kind, mostly
from hermes_nb.vocabulary.words import WORDS, joined, leaf

_OPAQUE = re.compile(
    r"(?:(?:version|run|exp|experiment|trial|job|slurm|train|v)[_\- ]?)?"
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
_COUNTER = re.compile(r"(?:(?:run|trial|try|attempt)[_\-= ]?)?(\d{1,6})", re.IGNORECASE)
_KEYED = re.compile(r"([A-Za-z][\w.]*?)[=_\-]?(-?\d[\d.p]*(?:e-?\d+)?[kKmM]?)|([\w.]+)=([^=]+)")
_AMOUNT = re.compile(r".*\..*|\d{1,7}")  # a longer number is a job, a time or a hash
_NAME_KEYS = ("run", "runid", "runname", "name", "trial", "id", "idx")
_FIRST_SEEDS = (0, 1, 42, 100, 123, 1000, 1234, 1337)
_USUAL_SEEDS = {0, 1, 2, 3, 7, 13, 21, *range(42, 47), 123, 456, 777, 789, 999, 1234, 1337, 3407}
_USUAL_SEEDS |= {*range(2020, 2027), 2345, 3456, 4567, 12345, 1111, 2222, 3333}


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


def day_in(stamp: str) -> str:
    """The day of a time, as digits. A hash has none."""
    digits = re.sub(r"[-_:T .]", "", stamp)
    if not digits.isdecimal():
        return ""
    if digits.startswith("1"):
        return str(int(digits[:10]) // 86400)
    return digits[:8] if digits.startswith("20") else digits[:6]


def repeat_in(text: str) -> tuple[str, str]:
    """A name without its `run2` or `trial_2`, and that."""
    found = re.search(
        r"(?<![^_\- /])(?:run|trial|try|attempt)[_\- ]?\d{1,3}(?![^_\- /])", text, re.IGNORECASE
    )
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
    are_years = min(numbers) >= 2020 and max(numbers) < 2030
    return _USUAL_SEEDS.issuperset(numbers) and max(numbers) > 21 and not are_years


def key_of(text: str) -> str | None:
    """The `lr` of `lr=0.1`, `lr_0.1` or `lr0.1`."""
    found = _KEYED.fullmatch(text)
    return (found[1] or found[3]) if found else None


def is_tuned(text: str) -> bool:
    return label_kind(key_of(text) or "") == "tuned"


def counts_repeats(key: str) -> bool:
    """Whether a key, such as `try`, counts the repeats of a run without calling them seeds."""
    return joined(leaf(key)) in WORDS["label"]["repeats"]


def is_counter(key: str, levels: Collection[str]) -> bool:
    """Whether these levels only number runs. Under a key such as `depth`, 1 to 3 were chosen."""
    named = [level for level in levels if level]
    could_count = not key or joined(key) in _NAME_KEYS or counts_repeats(key)
    is_numbered = joined(key) in WORDS["label"]["run_numbers"] and all(map(str.isdecimal, named))
    return (could_count or is_numbered) and are_counters(named)


def are_ids(key: str, levels: Collection[str]) -> bool:
    """Counters, times, hashes and a tracker's drawn names say nothing about what differs."""
    named = [level for level in levels if level]
    if is_counter(key, named):
        return True
    if key and joined(key) not in (*_NAME_KEYS, *WORDS["label"]["run_numbers"]):
        return bool(named) and all(is_hash(level) or not stamp_in(level)[0] for level in named)
    if all(map(is_random_name, named)) and not mostly(is_method, named):
        return True
    return all(map(is_opaque, named)) and bool(key or not any(map(_AMOUNT.fullmatch, named)))


def are_chosen(numbers: Collection[str]) -> bool:
    return all(is_round(as_number(text) or math.nan) for text in numbers if text not in ("", "0"))
