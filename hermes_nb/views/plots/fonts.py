"""Fonts for names that matplotlib's own font cannot draw, such as Chinese ones."""

from __future__ import annotations

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text


def drawable(text: str) -> str:
    """A character that no installed font has is written as its code point, and not as a box."""
    if text.isascii():
        return text
    return "".join(
        each if _is_in_default(each) or _family_with(each) else f"[U+{ord(each):04X}]"
        for each in text
    )


def add_fallbacks(ax: Axes) -> None:
    """Give each text the further fonts that it needs."""
    for text in (*ax.get_xticklabels(), *ax.get_yticklabels(), *ax.findobj(Text)):
        lacking = (each for each in text.get_text() if not _is_in_default(each))
        if families := list(filter(None, map(_family_with, lacking))):
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
            text.set_fontweight("normal")  # such a font often has no bold, and matplotlib warns


def _is_in_default(character: str) -> bool:
    return character.isascii() or _has(font_manager.findfont(FontProperties()), character)


@cache
def _family_with(character: str) -> str | None:
    for path in _system_fonts():
        if _has(path, character):
            return _registered(path)
    return None


@cache
def _system_fonts() -> list[str]:
    """From the disk, since matplotlib's list misses those installed after its first use."""
    paths = (path for path in font_manager.findSystemFonts() if "lastresort" not in path.lower())
    return sorted(
        paths, key=lambda path: ("sans" not in path.lower(), "bold" in path.lower(), path)
    )


@cache
def _registered(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return font_manager.get_font(path).family_name


def _has(path: str, character: str) -> bool:
    with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps
        font = font_manager.get_font(path)
        return font.scalable and bool(font.get_char_index(ord(character)))
    return False
