"""Names cut into words, and the word lists that give them meaning."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from importlib.resources import files

_WORD = re.compile(r"[^\W_]+")
_RATE = re.compile(
    r"(?<![a-z])(m?s|secs?|min)/(step|epoch|iter|it|batch)$|^\w+/[a-z]$", re.IGNORECASE
)
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]|[A-Z]{2})|(?<=[A-Z]{2})(?=Test|Train|Val|Loss)")


def load_words(package: str, file: str = "words.toml") -> dict[str, dict[str, Mapping[str, int]]]:
    """A package's word lists: each as a mapping from word to its place in the list."""
    tables = tomllib.loads(files(package).joinpath(file).read_text(encoding="utf-8"))
    return {
        section: {name: {w: i for i, w in enumerate(text.split())} for name, text in lists.items()}
        for section, lists in tables.items()
    }


WORDS = load_words("hermes_nb.vocabulary")


@lru_cache(maxsize=1 << 16)
def words(name: str) -> tuple[str, ...]:
    name = name.replace("²", "2")
    lower = name.lower()
    return tuple(_WORD.findall(lower if lower == name else _HUMP.sub(" ", name).lower()))


@lru_cache(maxsize=1 << 16)
def joined(name: str) -> str:
    """A name without its case and punctuation: `Learning Rate` and `learning_rate` are one."""
    return "".join(words(name))


@lru_cache(maxsize=1 << 16)
def leaf(name: str) -> str:
    """The last part of a nested name. `mAP@0.5`, `ms/step` and `Cost ($/h)` do not nest."""
    if _RATE.search(name):
        return name
    return re.split(r"(?<!\s)/(?!\s|s$|sec|[^()]*\))|\.(?![\d\s]|$)", name)[-1]


def natural_order(name: str | None) -> list[tuple[str, float]]:
    """A sort key under which `task2` comes before `task10`, and `0.25` before `0.5`."""
    parts = re.findall(r"([^0-9]*)(?:((?<![.\d])0\.[0-9]+(?![.\d]))|([0-9]{0,18}))", name or "")
    return [(text.casefold(), float(x) if x else int(digits or -1)) for text, x, digits in parts]
