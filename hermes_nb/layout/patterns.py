"""A path pattern, such as `results/<condition>_pe_<arm>_s<seed>.json`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from hermes_nb.errors import LedgerError
from hermes_nb.formats.numbers import typed
from hermes_nb.model import Roles, Run, replace

_PIECE = re.compile(r"(<[A-Za-z_][A-Za-z0-9_]*>|\*\*/|\*+)")
_MOST_GAPS = 8  # more would let a failing match take minutes
_FIELDS = ("arm", "seed", "fold", "condition")


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """`<name>` and `*` match within one folder or file name, and `**/` any number of folders."""
    pieces = _PIECE.split(pattern.replace("\\", "/").removeprefix("./"))
    names = [piece[1:-1] for piece in pieces[1::2] if piece.startswith("<")]
    if not names or any("<" in text or ">" in text for text in pieces[::2]):
        raise LedgerError(
            f"The pattern {pattern!r} needs slots in angle brackets, "
            "as in 'results/<condition>_<arm>_s<seed>.json'."
        )
    if len(pieces) // 2 > _MOST_GAPS:
        raise LedgerError(f"The pattern {pattern!r} has more than {_MOST_GAPS} slots and stars.")
    seen: set[str] = set()
    parts = []
    for place, piece in enumerate(pieces):
        name = piece[1:-1]
        if place % 2 == 0:
            parts.append(re.escape(piece))
        elif piece.startswith("*"):
            parts.append("(?:[^/]+/)*?" if piece == "**/" else "[^/]*?")
        elif name in seen:
            parts.append(f"(?P={name})")
        else:
            seen.add(name)
            parts.append(f"(?P<{name}>{'[^/_]+?' if name in ('seed', 'fold') else '[^/]+?'})")
    return re.compile(f"(?:^|/){''.join(parts)}/?$")


def fitting(runs: Sequence[Run], pattern: str) -> list[Run]:
    """The runs whose file or name the pattern fits, with its slots as their template."""
    compiled = compile_pattern(pattern)
    matched = []
    for run in runs:
        paths = (run.source_path, run.name, run.source_path.rpartition("/")[0], *run.files)
        if found := next(filter(None, map(compiled.search, paths)), None):
            slots = found.groupdict()
            settings = {name: typed(text) for name, text in slots.items() if name not in _FIELDS}
            matched.append(
                replace(run, template=tuple(slots.items()), config=run.config | settings)
            )
    return matched


def roles_in(pattern: str) -> Roles:
    """A slot that is no condition, seed or fold joins the arm."""
    slots = [name for name in compile_pattern(pattern).groupindex if name not in ("seed", "fold")]
    return {name: "condition" if name == "condition" else "arm" for name in slots}
