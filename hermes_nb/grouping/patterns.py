"""Grouping by a path pattern, such as `results/<condition>_pe_<arm>_s<seed>.json`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from hermes_nb.errors import LedgerError
from hermes_nb.formats.numbers import typed
from hermes_nb.grouping.placing import with_condition
from hermes_nb.model import Run, replace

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


def apply_pattern(runs: Sequence[Run], pattern: str) -> list[Run]:
    """The runs whose file or name the pattern fits. Any other slot becomes a setting."""
    compiled = compile_pattern(pattern)
    matched = []
    for run in runs:
        paths = (run.source_path, run.name, run.source_path.rpartition("/")[0], *run.files)
        if found := next(filter(None, map(compiled.search, paths)), None):
            matched.append(_placed(run, found.groupdict(), pattern))
    return matched


def _placed(run: Run, slots: dict[str, str], pattern: str) -> Run:
    settings = {name: value for name, value in slots.items() if name not in _FIELDS}
    label = [slots.get("arm", ""), *(f"{name}={value}" for name, value in settings.items())]
    arm = ",".join(filter(None, label))
    if run.labels:  # the rows of a file keep what tells them apart
        arm = ",".join(filter(None, (arm, run.arm)))
    is_assumed = run.rule.endswith("(assumed)")
    placed = replace(
        run,
        arm=arm or run.arm,
        seed=slots.get("seed", None if is_assumed else run.seed),
        fold=slots.get("fold", run.fold),
        config=run.config | {name: typed(value) for name, value in settings.items()},
        rule=f"by the pattern {pattern}",
    )
    return with_condition(placed, slots.get("condition", run.condition if run.labels else None))
