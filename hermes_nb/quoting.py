"""Users' names as harmless text on a screen, and as words of a line that is offered to paste.

A quoted word means the same in a magic and in a shell. For Python, `repr` does the job.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

# These move a terminal's cursor, recolour it or reorder its text, or cannot be encoded.
_CONTROL = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_CONTROLS = re.compile(_CONTROL)
_BARE = re.compile(r"(?!=)[\w@%+=:,./-]+", re.ASCII)
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(rf'["$`\\!{{}}]|{_CONTROL}')
# A magic fills in `{x}` and undoubles `}}` even in quotes, but never across two pairs of them.
_PIECE_ENDS = re.compile(rf"('+|{_CONTROL}+)|(?<=\{{)|(?<=\}})(?=\}})")


def printable(text: str, keep: str = "") -> str:
    """Text with its control characters spelt out, other than those in `keep`."""
    return _CONTROLS.sub(
        lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text
    )


def argument(name: str) -> str:
    """A name as one word. Use `option` or `command_line` where it could start with a dash."""
    if _BARE.fullmatch(name):
        return name
    if "'" in name and not _SPECIAL_IN_DOUBLE_QUOTES.search(name):
        return f'"{name}"'
    return "".join(map(_quoted_piece, filter(None, _PIECE_ENDS.split(name)))) or "''"


def _quoted_piece(piece: str) -> str:
    if _CONTROLS.match(piece):
        escapes = "".join(f"\\x{byte:02x}" for byte in piece.encode(errors="surrogatepass"))
        return f"$'{escapes}'"
    return f'"{piece}"' if piece.startswith("'") else f"'{piece}'"


def option(flag: str, value: str) -> str:
    """A flag such as `--metric`, with its value."""
    return f"{flag}{'=' if value.startswith('-') else ' '}{argument(value)}"


def command_line(command: str, *names: str, typed: Sequence[str] = (), **flags: str) -> str:
    """A command such as `%runs compare`, with its positional names and its flags.

    `typed` are further flags and values, word by word.
    """
    words = list(map(argument, names))
    options = [option(f"--{flag}", value) for flag, value in flags.items()]
    options += map(argument, typed)
    if any(name.startswith(("-", "–", "—")) for name in names):
        return " ".join([command, *options, "--", *words])
    return " ".join([command, *words, *options])
