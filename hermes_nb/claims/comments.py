"""The `<!-- claim: ... -->` comments of a Markdown file or a notebook, and LaTeX's `% claim:`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path

from hermes_nb.errors import LedgerError, Unreadable
from hermes_nb.formats.documents import parse_json
from hermes_nb.formats.numbers import NUMBER
from hermes_nb.formats.written.latex import COMMENT, VERBATIM, blanked
from hermes_nb.text import read_text

FORM = "<!-- claim: PROJECT/RUN metric=NAME value=NUMBER -->"
_RUN_KEYS = ("metric", "value", "tol", "split", "step", "condition", "as_of")
_ARM_KEYS = ("metric", "arm", "value", "tol", "condition", "as_of")
_WINNER_KEYS = ("metric", "winner", "condition", "as_of")
_FENCED = r"^[ \t>]*(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?s:.*?)^[ \t>]*(?P=fence)[`~]*[ \t]*$"
_IN_BACKTICKS = r"(?<![`\\])(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`)"
# Without its colon it is still a claim, if PROJECT/ follows. An open one ends at the next.
_CLAIM = r"<!--+\s*claim(?:\s*:|\s+(?=\S+/))(?P<body>(?s:(?!<!--|-->).)*)(?P<end>-->)?"
_LATEX_CLAIM = re.compile(r"[%\s]*claim(?:\s*:|\s+(?=\S+/))(?P<body>.*)", re.IGNORECASE)
# Code is matched too, and dropped: a claim that is shown as code is an example.
_CODE_OR_CLAIM = re.compile(f"{_FENCED}|{_IN_BACKTICKS}|{_CLAIM}", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Comment:
    location: str  # file:line
    body: str
    is_closed: bool


@dataclass(frozen=True)
class Statement:
    """What a well-formed comment says: the value of a run or an arm, or a family's winner."""

    target: str
    metric: str
    value: Decimal | None
    arm: str | None
    winner: str | None
    tolerance: Decimal | None
    split: str | None
    step: float | None
    condition: str | None
    as_of: date | None


def find_comments(path: Path) -> Iterator[Comment]:
    for place, text in _markdown(path):
        text, line, counted = text.replace("\r\n", "\n"), 1, 0
        if path.suffix.lower() == ".tex":
            yield from _latex_comments(place, text)
        for found in _CODE_OR_CLAIM.finditer(text):
            if found["body"] is not None:
                line += text.count("\n", counted, found.start())
                counted = found.start()
                yield Comment(f"{place}:{line}", found["body"], bool(found["end"]))


def _latex_comments(place: str, text: str) -> Iterator[Comment]:
    for number, line in enumerate(blanked(VERBATIM, text).split("\n"), 1):
        if (comment := COMMENT.search(line)) and (found := _LATEX_CLAIM.match(comment[2])):
            yield Comment(f"{place}:{number}", found["body"], is_closed=True)


def _markdown(path: Path) -> list[tuple[str, str]]:
    """The file's text, or each Markdown cell's, with the name of the place."""
    if not path.is_file():
        what = "is a folder" if path.is_dir() else "does not exist"
        raise LedgerError(f"{path} {what}. Name a Markdown file, a notebook or a .tex file.")
    try:
        text = read_text(path)
        if path.suffix.lower() != ".ipynb":
            return [(str(path), text)]
        return [
            (f"{path}:cell {number}", "".join(cell["source"]))
            for number, cell in enumerate(parse_json(text)["cells"], 1)
            if cell["cell_type"] == "markdown"
        ]
    except (OSError, Unreadable) as error:
        raise LedgerError(f"{path} cannot be read: {error}.") from None
    except (KeyError, TypeError):
        raise LedgerError(f"{path} is not a notebook of format 4. Save it from Jupyter.") from None


def parse_comment(comment: Comment) -> Statement:
    """Raises `LedgerError` with what is malformed."""
    if not comment.is_closed:
        raise LedgerError("The comment is not closed with -->.")
    target, *words = _words(comment.body) or [""]
    if not re.fullmatch(r"[^/=]+/.+", target):
        raise LedgerError(f"It must start with PROJECT/RUN, as in {FORM}")
    fields = _fields(words)
    if "metric" not in fields or not {"value", "winner"} & fields.keys():
        raise LedgerError("It needs metric=NAME, and value=NUMBER or winner=ARM.")
    tolerance, step = _number(fields, "tol"), _number(fields, "step")
    if tolerance is not None and tolerance < 0:
        raise LedgerError("tol cannot be negative.")
    return Statement(
        target=target,
        metric=fields["metric"],
        value=_number(fields, "value"),
        arm=fields.get("arm"),
        winner=fields.get("winner"),
        tolerance=tolerance,
        split=fields.get("split"),
        step=None if step is None else float(step),
        condition=fields.get("condition"),
        as_of=_day(fields.get("as_of")),
    )


def _words(body: str) -> list[str]:
    lexer = shlex.shlex(re.sub("[“”]", '"', body), posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    lexer.whitespace += "\u00a0"
    try:
        return list(lexer)
    except ValueError:
        raise LedgerError("A quote is not closed.") from None


def _fields(words: list[str]) -> dict[str, str]:
    allowed = _allowed_keys({word.partition("=")[0] for word in words})
    fields: dict[str, str] = {}
    for word in words:
        key, _, value = word.partition("=")
        if not key or not value:
            raise LedgerError(
                f"{word!r} is not KEY=VALUE. Put no space around =, and quotes around a name "
                "with spaces."
            )
        if key not in allowed:
            raise LedgerError(f"This claim has no {key}=; it takes {', '.join(allowed)}.")
        if key in fields:
            raise LedgerError(f"{key}= is given twice.")
        fields[key] = value
    return fields


def _allowed_keys(given: set[str]) -> tuple[str, ...]:
    if "winner" in given:
        return _WINNER_KEYS
    return _ARM_KEYS if "arm" in given else _RUN_KEYS


def _number(fields: dict[str, str], key: str) -> Decimal | None:
    """A decimal, because it remembers how many digits were written."""
    if key not in fields:
        return None
    text = fields[key].replace("−", "-")
    if not re.fullmatch(NUMBER, text) or re.search(r"[eE][-+]?\d{4}", text):
        raise LedgerError(f"{key}= takes a plain number, as the run records it, not {text!r}.")
    return Decimal(text)


def _day(text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text)
    except ValueError:
        raise LedgerError(f"as_of= takes a date as YYYY-MM-DD, not {text!r}.") from None
