"""Numbers as people write them."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from hermes_nb.model import Setting

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_PLAIN = re.compile(rf"{NUMBER}|[-+]?(?:nan|inf|infinity)", re.IGNORECASE | re.ASCII)
_INTEGER = re.compile(r"[-+]?(?:0|[1-9]\d{0,17})", re.ASCII)
_GROUPED = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:[,'’ \u00a0\u202f]\d{3})+(?![\d,])")
_UNIT = r"\s*(%|[kKMB]\b|[mµun]?s\b|sec\b|min\b|h\b|[KMG]i?B\b|dB\b|x\b|×)?"
_MEASURE = re.compile(
    rf"\**(?:tensor\(|np\.float\d+\()?({NUMBER}){_UNIT}(?:,[^)]*=[^)]*(?=\)))?\)?"
    rf"(?:\s*(?:\(\s*±?|±|\+/?-|\$?\\pm\$?)\s*({NUMBER}){_UNIT}\)?)?\**",
    re.ASCII,
)
_WITH_INTERVAL = re.compile(
    rf"({NUMBER}%?) *[(\[](?:95% CI:? *)?{NUMBER}%?(?: *[,;–] *| ?- ?| to ){NUMBER}%?[)\]]",
    re.ASCII,
)
_WITH_TALLY = re.compile(rf"\d+ ?/ ?\d+ *[=(] *({NUMBER}%)\)?", re.ASCII)
# A typeset minus, and what a Chinese or Japanese keyboard types.
AS_ASCII = str.maketrans("−－＋．％０１２３４５６７８９", "--+.%0123456789")
_WORDS: dict[str, Setting] = {"true": True, "false": False, "none": None, "null": None}
_BLANKS = {"", "-", "--", "—", "–", "?", "n/a", "na", "n.a.", "#n/a", "none", "null", "<na>"}


class Measure(NamedTuple):
    value: float
    spread: float | None = None  # the figure after ±
    unit: str = ""


def is_blank(text: str) -> bool:
    """Whether a cell says "no value here". `nan` does not: it says that a run diverged."""
    return text.strip().lower() in _BLANKS


@lru_cache(maxsize=1 << 14)
def typed(text: str) -> Setting:
    """The number, truth value or None that a setting's text spells, else the text."""
    text = text.strip()
    if _INTEGER.fullmatch(text):
        return int(text)
    # Digits such as 007, and hashes such as 1234e56, are names.
    if _PLAIN.fullmatch(text) and not re.fullmatch(r"[-+]?\d+|\d{3,}e\d+|\d+e\d{3,}", text):
        return float(text)
    return _WORDS.get(text.lower(), text)


def parse_measure(text: str, decimal_comma: bool = False) -> Measure | None:
    """`0.91`, `91.2%`, `1,200`, `722ms` or `0.91 ± 0.02`. A unit is reported, never applied."""
    text = text.strip()
    text = text if text.isascii() else text.translate(AS_ASCII)
    if text[:1].isalpha() and not text.lower().startswith(("n", "inf", "tensor(")):
        return None  # words, which may be many
    if decimal_comma:
        text = re.sub(r"(?<=\d)\.(?=\d{3}(?!\d))", "", text).replace(",", ".")
    if _PLAIN.fullmatch(text):
        return Measure(float(text))
    if (stated := _WITH_INTERVAL.fullmatch(text) or _WITH_TALLY.fullmatch(text)) is not None:
        text = stated[1]
    text = _GROUPED.sub(lambda digits: re.sub(r"\D", "", digits[0]), text)
    if not (found := _MEASURE.fullmatch(text)):
        return None
    value, unit, spread, spread_unit = found.groups()
    return Measure(float(value), float(spread) if spread else None, unit or spread_unit or "")


def as_number(value: object) -> float | None:
    """A number, or text that spells one, as a float. Truth values are not numbers."""
    if isinstance(value, str):
        value = typed(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if isinstance(value, float) or value.bit_length() < 1024 else None


@lru_cache(maxsize=1 << 14)
def is_version(key: str) -> bool:
    """Whether text under this key stays text: version 1.10 is not 1.1."""
    return key.lower().endswith(("version", "revision"))
