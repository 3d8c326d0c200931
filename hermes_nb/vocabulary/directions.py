"""Whether lower or higher is better. It is declared, by a table or by the user, never guessed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from hermes_nb.model import Direction
from hermes_nb.vocabulary.words import WORDS, leaf, load_words, words

TABLE = load_words("hermes_nb.vocabulary", "directions.toml")
_DIRECTIONS: tuple[Direction, ...] = ("lower", "higher")
_NAME, _UNIT = TABLE["name"], TABLE["unit"]


def _entries(*lists: str) -> dict[str, Direction]:
    return {name: way for key in lists for way in _DIRECTIONS for name in TABLE[way][key]}


BUILT_IN = _entries("scores", "costs", "specialised")
COSTS = {*_entries("costs")}
NAMED_COSTS = _entries("named_costs")
CHANGERS = _NAME["changers"]
_DIRECTED = BUILT_IN | NAMED_COSTS | _entries("named_scores")
_HEADS = _entries("heads")
_SPLITS = {word for names in WORDS["split"].values() for word in names}
_QUALIFIERS = _SPLITS | set(_NAME["qualifiers"])
_NO_UNITS = _QUALIFIERS - {"epoch", "min"}
_RATE_CHANGERS = {*CHANGERS, *_NAME["reversers"]} - {"time", *_UNIT["work"]}
_ANY_UNIT = {*_NAME["units"], *_UNIT["time"], *_UNIT["length"], *_UNIT["other"], "per"}
# `@10`, `_at_5`, `AP_0.5`, a unit or box kind in brackets, and lm-evaluation-harness's `,filter`.
_CUTOFF = re.compile(r"(?:@|[_ ]at[_ ]?|(?<=AP)_(?=0\.))(?:\d[\d.:\-]*|k\b)")
_DECORATION = re.compile(rf"{_CUTOFF.pattern}|[(\[]\s*(?:\w{{1,3}}|%)\s*[)\]]|,.*$")
_MARKS: Mapping[Direction, re.Pattern[str]] = {
    way: re.compile(rf"[{arrows}]|\\{arrow}arrow|(?:{than})[ _]+(?:is[ _]+)?better", re.IGNORECASE)
    for way, arrows, arrow, than in (
        (_DIRECTIONS[0], "↓⬇", "down", "lower|smaller"),
        (_DIRECTIONS[1], "↑⬆", "up", "higher|larger|bigger"),
    )
}
_MINUS = re.compile(r"(?:^|(?<=[/(]))\s*[-−](?=\s*[^\W\d])|^1\s*[-−/]")
_PER_ITEM = re.compile(
    rf"(?<![^\W_])per[_ -](?:{'|'.join(_NAME['items'])})(?![^\W_])", re.IGNORECASE
)
_DOMAIN = re.compile(r"(?<![^\W_])(in|out([_ -]of)?|cross)[_ -]domain", re.IGNORECASE)
_INITIAL = re.compile(r"(?<![^\W_])(r|p|ar)(?=@\d)", re.IGNORECASE)
_OVER_UNIT = re.compile(rf"\s*/\s*(?=(?:{'|'.join(_UNIT['time'])})\W*$)", re.IGNORECASE)
_TWO_MEANINGS = {
    name: meanings
    for key, meanings in {
        "flops": "lower as a model's cost, and higher as a speed",
        "hr": "higher as a hit ratio, but is also hours, a heart rate or a hazard ratio",
        "toks": "higher as a speed, but is also a count of tokens",
    }.items()
    for name in TABLE["two_meanings"][key]
}


class Meaning(NamedTuple):
    """What a metric's name alone says of it."""

    direction: Direction | None = None
    entry: str | None = None  # of the table
    is_negated: bool = False  # as scikit-learn's `neg_` scores are
    conflict: str = ""  # why a name that looks known has no direction, as a sentence


def opposite(direction: Direction) -> Direction:
    return "lower" if direction == "higher" else "higher"


def _cores(name: str) -> Iterator[str]:
    """The name, joined, with more and more of its qualifiers removed."""
    parts = [word for word in words(_DECORATION.sub(" ", name)) if word not in _QUALIFIERS]
    yield (core := "".join(parts))
    if len(parts) > 1 and parts[-1] in _NAME["units"]:
        yield "".join(parts[:-1])
    if core.endswith("s"):
        yield from _singulars(core)


def _singulars(word: str) -> tuple[str, ...]:
    return word[:-1], word.removesuffix("es"), word.removesuffix("ies") + "y"


@lru_cache(maxsize=1 << 16)
def built_in_name(name: str) -> str | None:
    """The entry of the built-in table that a metric's name comes down to, if any.

    That shows the number to be a metric. Its direction is `meaning_of`'s to give.
    """
    if found := next((core for core in _cores(name) if core in BUILT_IN), None):
        return found
    last = leaf(name)
    if last == name or any(word in CHANGERS for word in words(name[: -len(last)])):
        return None
    return built_in_name(last)


@lru_cache(maxsize=1 << 16)
def meaning_of(name: str) -> Meaning:
    """The direction on which every part of a name agrees: entry, namespace, sign, unit, arrow."""
    marks = [way for way, mark in _MARKS.items() if mark.search(name)]
    for mark in _MARKS.values():
        name = mark.sub("", name)
    meaning = _unmarked_meaning(name.strip())
    if len(marks) != 1:
        return meaning
    if meaning.direction in (None, marks[0]):
        return meaning._replace(direction=marks[0], conflict="")
    return _conflict(meaning.entry or name, f"it is marked as better {marks[0]}")


def _spelled(name: str) -> str:
    """The name, with a word for each sign that changes what it means."""
    return _OVER_UNIT.sub(" per ", _MINUS.sub("minus ", name))


def _unmarked_meaning(name: str) -> Meaning:
    spelled = _spelled(name)
    if rate := _rate(spelled):
        return rate
    if negated := _negated(words(leaf(spelled))):
        return negated
    if words(spelled)[-2:-1] == ("per",) and words(spelled)[-1] in _UNIT["time"]:
        return Meaning()  # a rate of something other than work
    spelled = _DOMAIN.sub(" ", _PER_ITEM.sub(" ", spelled))
    spelled = _INITIAL.sub(lambda found: "precision" if found[1] in "pP" else "recall", spelled)
    entry = built_in_name(spelled) or _entry_in(spelled)
    if entry is None:
        known = built_in_name(name) if _MINUS.search(name) else None
        return _conflict(known, "its name has a sign that turns it round") if known else Meaning()
    if entry in _TWO_MEANINGS and not _CUTOFF.search(name):
        return Meaning(conflict=f"It is better {_TWO_MEANINGS[entry]}.")
    if objection := _objection(spelled, entry):
        return _conflict(entry, objection)
    return Meaning(_DIRECTED.get(entry), entry)


def _conflict(entry: str, objection: str) -> Meaning:
    usual = _DIRECTED.get(entry, "higher")
    return Meaning(conflict=f"The built-in table says {usual} for {entry}, but {objection}.")


def _rate(name: str) -> Meaning | None:
    """Work over time is a throughput, and time over work a latency."""
    parts = [word for word in words(name.replace("/", " per ")) if word not in _NO_UNITS]
    if len(parts) < 3 or parts[-2] != "per" or _first(parts, _RATE_CHANGERS):
        return None
    above, below = parts[-3], parts[-1]
    if above in _UNIT["work"] and below in _UNIT["time"]:
        is_cost = any(_DIRECTED.get(word) == "lower" for word in parts[:-3] if word != "per")
        is_timer = parts[0] == "time"  # a heading for all that concerns speed
        return Meaning() if is_cost and not is_timer else Meaning("higher", "throughput")
    is_time = above in _UNIT["time"] or (above in ("time", "latency") and "/" not in name)
    return Meaning("lower", "time") if is_time and below in _UNIT["work"] else None


def _negated(parts: Sequence[str]) -> Meaning | None:
    """`neg_` before an error that cannot be negative by itself."""
    if "neg" not in parts:
        return None
    place = parts.index("neg")
    entry = built_in_name(" ".join(parts[place + 1 :]))
    is_plain = _QUALIFIERS.issuperset(parts[:place])
    if is_plain and BUILT_IN.get(entry or "") == "lower" and entry in TABLE["range"]["magnitudes"]:
        return Meaning("higher", entry, is_negated=True)
    return None


def _entry_in(name: str) -> str | None:
    """An entry under further qualifiers, or the head of a compound such as `box_loss`."""
    for part in dict.fromkeys((name, leaf(name))):
        skipped = _QUALIFIERS | _NAME["summaries"].keys()
        parts = [word for word in words(_DECORATION.sub(" ", part)) if word not in skipped]
        while len(parts) > 1 and parts[-1] in _ANY_UNIT and "".join(parts) not in _DIRECTED:
            parts.pop()
        whole = "".join(parts)
        if whole in _DIRECTED or whole in _TWO_MEANINGS:
            return whole
    if _first(parts[:-1], _NAME["links"]) or "".join(parts[-2:]) in TABLE["kind"]["false_heads"]:
        return None
    ends = ("".join(parts[-2:]), "".join(parts[-1:]))
    return next((end for end in ends if end in _HEADS), None)


def _objection(name: str, entry: str) -> str:
    """What in the rest of a name speaks against its entry's direction."""
    direction, parts = _DIRECTED[entry], words(name)
    rest = _besides(parts, entry)
    is_cost = entry in COSTS or entry in NAMED_COSTS
    if direction == "higher" and is_cost:
        rest = [word for word in rest if word != "time"]  # a heading for all that concerns speed
    # The loss or the squared error of a score is still to be minimised: `dice_loss`.
    is_of_anything = entry in TABLE["kind"]["of_anything"] and parts[-1] == entry
    if not is_of_anything and (word := _opponent(rest, direction)):
        return f"{word} says {opposite(direction)}"
    if entry == "loss" and (word := _first(rest, _NAME["players"])):
        return f"a lower {word} loss need not mean a better model"
    if entry == "err" and leaf(name) == name and (word := _first(rest, _HEADS)):
        return f"this may be the error bar of {word}"
    changers = (CHANGERS.keys() - _NAME["summaries"].keys()) | _NAME["reversers"].keys()
    if word := _first(rest, changers - {"time"} if is_cost else changers):
        return f"{word} makes it another quantity"
    if word := _first(rest, _NAME["lifetimes" if is_cost else "adverse"]):
        return f"with {word} either can be the aim"
    if parts[-1] in ("epoch", "step", "batch") and _first(rest, ("best", "max", "min", "peak")):
        return f"this may be the {parts[-1]} at which it was best"
    if entry == "fps" and "FPs" in name:
        return "FPs are false positives"
    if entry == "per" and "per" in parts[:-1] and parts[-1] not in _SPLITS:
        return "here it reads as a word"
    if unit := _foreign_unit(name, entry, rest):
        return f"{unit} is not a unit of it"
    return ""


def _opponent(parts: Iterable[str], direction: Direction) -> str | None:
    """The first word that by itself runs the other way."""
    for word in parts:
        forms = (word, *_singulars(word)) if word.endswith("s") else (word,)
        is_known = word not in WORDS["role"]["weak"]
        other = next((_DIRECTED[form] for form in forms if is_known and form in _DIRECTED), None)
        if other == opposite(direction) or (direction == "higher" and word in _NAME["penalties"]):
            return word
    return None


def _besides(parts: Sequence[str], entry: str) -> list[str]:
    """The words of a name that do not spell its entry."""
    kept = [word for word in parts if word not in _QUALIFIERS]
    for start in reversed(range(len(kept))):
        for stop in range(start + 1, len(kept) + 1):
            if entry in ((spelling := "".join(kept[start:stop])), *_singulars(spelling)):
                return [word for word in parts if word not in kept[start:stop]]
    return [word for word in parts if word not in entry]


def _foreign_unit(name: str, entry: str, rest: Sequence[str]) -> str | None:
    """A unit in which the metric cannot be measured, such as an accuracy in metres."""
    if _DIRECTED[entry] == "lower":
        return _first(rest, _UNIT["frequency"]) if entry in COSTS else None
    last = words(name)[-1]
    if last not in rest or last in _QUALIFIERS:
        return None
    if last in _UNIT["length"]:
        return last if entry in ("acc", "accuracy", "precision") else None
    # After a score, a lone letter is more often a size or a subset than a time.
    return last if last in _UNIT["time"] and (len(last) > 1 or entry in COSTS) else None


def other_use(name: str, siblings: Iterable[str]) -> str:
    """Why the metrics recorded beside this one show its name to mean something else."""
    entry = meaning_of(name).entry or ""
    signs = TABLE["other_use"].get(entry, ())
    sibling = next((s for s in sorted(siblings) if signs and _first(words(s), signs)), None)
    return f"beside {sibling} it is likely to be something else" if sibling else ""


def _first(parts: Iterable[str], known: Iterable[str]) -> str | None:
    known = set(known)
    return next((word for word in parts if word in known), None)


def direction_of(name: str, declared: Mapping[str, Direction]) -> Direction | None:
    """The user's entry for the name, or for the name less its qualifiers, else the table's."""
    if (entry := declared_entry(name, declared)) is not None:
        return declared[entry]
    return meaning_of(name).direction


def declared_entry(name: str, declared: Mapping[str, object]) -> str | None:
    """The key of `declared` that speaks for a metric."""
    if not declared or name in declared:
        return name if declared else None
    by_words = {"".join(words(_spelled(key))): key for key in reversed(list(declared))}
    forms = ("".join(words(_spelled(name))), *_cores(_spelled(name)))
    return next((by_words[form] for form in forms if form and form in by_words), None)


def suggested_direction(name: str) -> Direction | None:
    """What the words of an undeclared name hint at. For a refusal to offer, never to apply."""
    parts = words(name)
    if meaning_of(name).conflict or _first(parts, (*CHANGERS, *_NAME["reversers"])):
        return None
    hints = {BUILT_IN[w] for w in parts if w in BUILT_IN and w not in WORDS["role"]["weak"]}
    return hints.pop() if len(hints) == 1 else None
