"""Whether lower or higher is better. It is declared, by a table or by the user, never guessed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from hermes_nb.metrics.words import WORDS, leaf, load_words, words
from hermes_nb.model import Direction

_TABLE = load_words("hermes_nb.metrics", "directions.toml")
_DIRECTIONS: tuple[Direction, ...] = ("lower", "higher")
BUILT_IN: dict[str, Direction] = {
    name: direction
    for direction in _DIRECTIONS
    for names in _TABLE[direction].values()
    for name in names
}
COSTS = {*_TABLE["lower"]["costs"], *_TABLE["higher"]["costs"]}
CHANGERS = _TABLE["name"]["changers"]
_SPLITS = {word for names in WORDS["split"].values() for word in names}
_QUALIFIERS = _SPLITS | set(_TABLE["name"]["qualifiers"])
# `@10`, `_at_5`, a unit or box kind in brackets, and lm-evaluation-harness's `,filter`.
_DECORATION = re.compile(r"(?:@|[_ ]at[_ ]?)(?:\d[\d.:\-]*|k\b)|[(\[]\s*(?:\w{1,3}|%)\s*[)\]]|,.*$")


def _cores(name: str) -> Iterator[str]:
    """The name, joined, with more and more of its qualifiers removed."""
    parts = [word for word in words(_DECORATION.sub(" ", name)) if word not in _QUALIFIERS]
    yield (core := "".join(parts))
    if len(parts) > 1 and parts[-1] in _TABLE["name"]["units"]:
        yield "".join(parts[:-1])
    if core.endswith("s"):
        yield from (core[:-1], core.removesuffix("es"), core.removesuffix("ies") + "y")


@lru_cache(maxsize=1 << 16)
def built_in_name(name: str) -> str | None:
    """The entry of the built-in table that a metric's name comes down to, if any."""
    if found := next((core for core in _cores(name) if core in BUILT_IN), None):
        return found
    last = leaf(name)
    if last == name or any(w in CHANGERS for w in words(name[: -len(last)])):
        return None
    return built_in_name(last)


def direction_of(name: str, declared: Mapping[str, Direction]) -> Direction | None:
    """The user's entry for the name, or for the name less its qualifiers, else the table's."""
    if (entry := declared_entry(name, declared)) is not None:
        return declared[entry]
    return BUILT_IN.get(built_in_name(name) or "")


def declared_entry(name: str, declared: Mapping[str, object]) -> str | None:
    """The key of `declared` that speaks for a metric."""
    if not declared or name in declared:
        return name if declared else None
    by_words = {"".join(words(key)): key for key in reversed(list(declared))}
    forms = ("".join(words(name)), *_cores(name))
    return next((by_words[form] for form in forms if form and form in by_words), None)


def suggested_direction(name: str) -> Direction | None:
    """What the words of an undeclared name hint at. For a refusal to offer, never to apply."""
    parts = words(name)
    if any(word in CHANGERS for word in parts):
        return None
    hints = {BUILT_IN[w] for w in parts if w in BUILT_IN and w not in WORDS["role"]["weak"]}
    return hints.pop() if len(hints) == 1 else None
