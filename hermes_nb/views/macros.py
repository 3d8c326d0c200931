"""A table's numbers as LaTeX commands, so that a paper's prose follows its runs."""

from __future__ import annotations

import hashlib
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from hermes_nb.compare.report import Part
from hermes_nb.errors import LedgerError
from hermes_nb.model import setting_text
from hermes_nb.views.escaping import for_latex
from hermes_nb.views.main_table import MainTable, writer
from hermes_nb.views.typesetting import latex_number

_FIRST_LINE = "% Written by hermes-nb runs table. Edits are lost when it is run again."
_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
_PIECE = re.compile(r"[A-Za-z]+|\d|(?<=\d)\.(?=\d)|(?<=[=e])-(?=\d)|\+", re.ASCII)
_SIGNS = {".": "Point", "-": "Minus", "+": "Plus"}
_MISSING = r"\textbf{??}"
_Key = tuple[str, ...]


def _spelt(name: str) -> str:
    """A command's name holds only letters."""
    pieces = _PIECE.findall(unicodedata.normalize("NFKD", name))
    return "".join(
        _DIGITS[int(p)] if p.isdigit() else _SIGNS.get(p, p[0].upper() + p[1:]) for p in pieces
    )


def _tag(key: _Key) -> str:
    """Letters that depend on these names alone, and so survive a change in the ranking."""
    digest = hashlib.sha256(ascii(key).encode()).digest()
    return "X" + "".join(chr(ord("a") + byte % 26) for byte in digest[:5])


def _numbers(table: MainTable, part: Part, place: _Key) -> Iterator[tuple[_Key, str]]:
    write = writer(list(part.rows.values()), table.digits)

    def number(value: float) -> str:
        return rf"\ensuremath{{{latex_number(write(value))}}}" if math.isfinite(value) else _MISSING

    for arm in sorted(table.arms):
        row = part.rows.get(arm)
        yield (arm, *place), number(row.value if row else math.nan)
        if row is None or row.rank is None:
            continue
        low, high = row.interval or (None, None)
        for name, value in (("sd", row.sd), ("low", low), ("high", high), ("gap", row.gap)):
            if value is not None:
                yield (arm, *place, name), number(value)
        if row.record:
            yield (arm, *place, "wins"), str(row.record.wins)
            yield (arm, *place, "conditions"), str(row.record.conditions)
        for key in table.comparisons[0].request.tune:
            if key in row.config and not row.record:
                yield (arm, *place, key), for_latex(setting_text(row.config[key]))


def macro_text(table: MainTable) -> str:
    r"""`\resultFamilyArmConditionMetric`, and with `Sd`, `Low`, `High` or `Gap` after it."""
    places = [(part, (part.verdict.condition or "", part.metric)) for part in table.cells]
    for total in table.totals:
        places.append((total, ("overall", total.metric if table.totals[1:] else "")))
    family = _spelt(table.comparisons[0].request.title)
    numbers = dict(pair for part, place in places for pair in _numbers(table, part, place))
    names = {key: "result" + family + "".join(map(_spelt, key)) for key in numbers}
    uses = Counter(names.values())
    lines = [_FIRST_LINE]
    for key, body in numbers.items():
        name = names[key] + (_tag(key) if uses[names[key]] > 1 else "")
        about = for_latex(", ".join(filter(None, key)))
        lines.append(rf"\newcommand{{\{name}}}{{{body}}} % {about}")
    return "\n".join([*lines, ""])


def write_macros(table: MainTable, file: str | Path) -> None:
    """Only a file that this wrote is ever replaced."""
    path = Path(file).expanduser()
    try:
        held = path.read_bytes() if path.exists() else b""
        if held.strip() and not held.startswith(_FIRST_LINE.encode()):
            raise LedgerError(
                f"{file} holds something else, and was left as it is. Give --macros a file of its "
                "own, such as numbers.tex, and \\input that."
            )
        path.write_text(macro_text(table), "ascii")
    except OSError as error:
        raise LedgerError(f"The macros cannot be written to {file}: {error.strerror}.") from None
