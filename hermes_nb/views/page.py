"""What a view consists of, before it is HTML or text. Every string here is plain text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

Tone: TypeAlias = Literal["good", "info", "warn", "bad", "quiet"]
UNKNOWN = "?"
NONE = "none"  # a setting that was recorded as none or null, which is known


@dataclass(frozen=True)
class Room:
    """How much a view may show. What does not fit is folded or counted, never just dropped."""

    width: int = 110  # in characters
    rows: int = 30
    folded_rows: int = 0  # more rows, behind a click
    is_final: bool = False  # the reader has no frame to look into


@dataclass(frozen=True)
class Bar:
    """A stretch of a track that runs from 0 to 1, with an optional interval around its end."""

    zero: float
    end: float
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Cell:
    text: str = ""
    tone: Tone | None = None
    strong: bool = False
    hint: str = ""  # the full text, where `text` is cut short
    bar: Bar | None = None


@dataclass(frozen=True)
class Column:
    header: str
    cells: Sequence[Cell]
    kind: Literal["word", "number", "prose"] = "word"


@dataclass(frozen=True)
class Grid:
    columns: Sequence[Column]
    tints: Sequence[Tone | None] = ()  # by row


@dataclass(frozen=True)
class Title:
    name: str
    detail: str = ""
    is_section: bool = False


@dataclass(frozen=True)
class Banner:
    word: str
    tone: Tone
    text: str
    is_headline: bool = False
    lines: Sequence[tuple[str, str]] = ()  # lines to paste, each after its label


@dataclass(frozen=True)
class Quiet:
    text: str


@dataclass(frozen=True)
class Verbatim:
    text: str


@dataclass(frozen=True)
class Fold:
    """Blocks behind a click. Plain text has no clicks, so it shows `instead` if there is one.

    With no blocks it is a line for plain text alone.
    """

    summary: str
    blocks: Sequence[Block]
    instead: str | None = None


Block: TypeAlias = Title | Banner | Grid | Quiet | Verbatim | Fold
