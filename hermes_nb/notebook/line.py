"""A magic's line as words.

`shlex` cannot serve: it drops the quotes inside `{paths["a"]}`, and takes an apostrophe in a
comment for an open quote. A backslash is never an escape, so Windows paths arrive whole.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pandas.api.types import is_list_like

from hermes_nb.errors import LedgerError

# Braces hold an expression, whose own strings and spaces end nothing.
_INNER_STRING = r"""(?<=[\[(/,+ ])(?:'[^'{}]*'|"[^"{}]*")"""
_BRACES = rf"""\{{(?:[^{{}}'"]|{_INNER_STRING})*\}}"""
# A word is pieces that touch, as in --metric="val loss". `;#` ends it, and `run#3` does not.
_DOUBLE_QUOTED = rf'"(?:{_BRACES}|[^"])*+"'
_SINGLE_QUOTED = rf"'(?:{_BRACES}|[^'])*+'"
_UNQUOTED = rf"""(?:{_BRACES}|(?<!;)#|[^\s"'#])++"""
_BYTES = r"\$'(?:\\x[0-9a-f]{2})+'"  # a control character, as a shell spells it
_PIECE = re.compile(f"{_BYTES}|{_DOUBLE_QUOTED}|{_SINGLE_QUOTED}|{_UNQUOTED}")
_WORD = re.compile(f"(?:{_PIECE.pattern})++")
# What is filled in: a doubled brace, `{expression}` or `$name.attribute`.
_DOLLAR_NAME = r"\$(?P<name>[^\W\d]\w*)(?P<dotted>(?:\.\w+)*)"
_FIELD = re.compile(r"\{\{|\}\}|" + rf"\$?(?P<braces>{_BRACES})|{_DOLLAR_NAME}")
_VARIABLE = re.compile(r"\$(\w+)|\{(\w+)\}")
_FLAG = re.compile(r"--[a-z]+")


@dataclass(frozen=True)
class Line:
    words: list[str]  # as typed, with their quotes
    silenced: bool  # it ends in a semicolon
    unclosed: str  # the rest of the line, from a word whose quote is not closed

    def values(self, variables: Mapping[str, object]) -> list[str]:
        """The words without quotes, and with variables filled in. Text is never split.

        A list gives a word for each item. After a flag it repeats the flag, and None drops it.
        """
        if self.unclosed:
            raise LedgerError(
                f"A quote is not closed in {self.unclosed}. "
                "Close it, or put a name that has an apostrophe in double quotes."
            )
        variables = {**os.environ, **variables}
        found: list[str] = []
        for word in self.words:
            flag = found[-1] if found and _FLAG.fullmatch(found[-1]) else None
            items = _items(word, variables, is_optional=flag is not None)
            if items is None:
                found.append("".join(_fill(piece, variables) for piece in _PIECE.findall(word)))
            elif flag:
                found[-1:] = [each for item in items for each in (flag, item)]
            else:
                found += items
        return found

    def unfilled_in(self, message: str) -> list[str]:
        """The variables of this line that a message repeats as they were typed."""
        fields = (field for word in self.words for field in _FIELD.finditer(word))
        return [field[0] for field in fields if field.lastgroup and field[0] in message]


def split_line(text: str) -> Line:
    words: list[str] = []
    while (text := text.lstrip()) and not text.startswith("#"):
        word = _WORD.match(text)
        if word is None or text[word.end() :].startswith(("'", '"')):
            return Line(words, silenced=False, unclosed=text)
        words.append(word[0])
        text = text[word.end() :]
    silenced = bool(words) and words[-1].endswith(";")
    if silenced and (last := words.pop().rstrip(";")):
        words.append(last)
    return Line(words, silenced, unclosed="")


def _items(word: str, variables: dict[str, object], is_optional: bool) -> list[str] | None:
    """The items, when the whole word is a variable that holds several values or none."""
    alone = _VARIABLE.fullmatch(word)
    if alone is None:
        return None
    value: Any = variables.get(alone[1] or alone[2], word)
    if value is None and is_optional:
        return []
    return [str(item) for item in value] if is_list_like(value) else None


def _fill(piece: str, variables: dict[str, object]) -> str:
    """As elsewhere in IPython, `$name` stays in single quotes, and so does an unknown name."""

    def filled(field: re.Match[str]) -> str:
        if field[0] in ("{{", "}}"):
            return field[0][0]
        if field[0].startswith("$") and piece[0] == "'":
            return "$" + _FIELD.sub(filled, field[0][1:])
        # `$args.folder` is an attribute, and `$name.csv` is not.
        name, dotted, braces = field.group("name", "dotted", "braces")
        for template in [braces] if braces else [f"{{{name}{dotted}}}", f"{{{name}}}{dotted}"]:
            with suppress(Exception):  # the user's own expression, or no expression at all
                return str(eval(f"f{template!r}", variables))
        return field[0]

    if re.fullmatch(_BYTES, piece):
        with suppress(UnicodeError):
            return bytes.fromhex(piece[2:-1].replace("\\x", "")).decode(errors="surrogatepass")
    return _FIELD.sub(filled, piece[1:-1] if piece[0] in "'\"" else piece)
