"""Detection on a file or a folder that the user names."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hermes_nb.corpus.detection.calls import Clue
from hermes_nb.corpus.detection.modules import Sources
from hermes_nb.corpus.detection.tracing import detect
from hermes_nb.corpus.names import is_within, located
from hermes_nb.errors import LedgerError, Unreadable, listing
from hermes_nb.settings import CORPORA

_SUFFIXES = (".py", ".ipynb")
_MARKERS = (".git", "pyproject.toml", "setup.py", "requirements.txt", CORPORA)
_NOT_OWN = ("site-packages", "node_modules", "__pycache__")


def project_folder(path: str, roots: Sequence[str]) -> str:
    """The scanned project that holds a path, else the nearest folder that looks like one."""
    if holders := [root for root in roots if is_within(path, root)]:
        return max(holders, key=len)
    start = folder = path if os.path.isdir(path) else os.path.dirname(path)
    while not any(os.path.exists(os.path.join(folder, marker)) for marker in _MARKERS):
        if folder == (folder := os.path.dirname(folder)):
            # Without a marker, a script in experiments/ may still import from the folder above.
            return start if os.path.isdir(path) else os.path.dirname(start)
    return folder


def survey(path: str, root: str, measured: Sequence[str]) -> tuple[list[Clue], list[str]]:
    """The clues that have values, and notes. Evidence is relative to `root`."""
    is_folder = os.path.isdir(path)
    if not is_folder and not path.endswith(_SUFFIXES):
        raise LedgerError(f"{path} is not a .py or .ipynb file.")
    sources, clues, notes = Sources(root), list[Clue](), list[str]()

    def is_measured(data: str) -> bool:
        return any(is_within(os.path.realpath(located(data, root)), m) for m in measured)

    for script in _scripts(path) if is_folder else [path]:
        try:
            detection = detect(script, sources, is_measured)
        except (OSError, Unreadable) as error:
            reason = f"{script} cannot be read: {getattr(error, 'strerror', None) or error}."
            if not is_folder:
                raise LedgerError(reason) from None
            notes.append(reason)
            continue
        clues += detection.clues
        if cells := listing(map(str, detection.skipped_cells)):
            notes.append(
                f"In {script}, these code cells are not Python and were left out: {cells}."
            )
    prefix = os.path.join(root, "")
    clues = [replace(clue, evidence=clue.evidence.removeprefix(prefix)) for clue in clues]
    unresolved = dict.fromkeys(f"{c.field} at {c.evidence}" for c in clues if c.value is None)
    if unresolved:
        notes.append(f"Known only when it runs: {listing(unresolved, 4)}.")
    # A loader module's own reading of a line gives way to that of a driver that calls it.
    best = {(c.field, c.value, c.evidence): c for c in sorted(clues, key=lambda c: c.is_stated)}
    order = dict.fromkeys((c.field, c.value, c.evidence) for c in clues if c.value is not None)
    return [best[key] for key in order], notes


def _scripts(path: str) -> Iterator[str]:
    for folder, folders, names in os.walk(path):
        is_own = "pyvenv.cfg" not in names
        folders[:] = sorted(f for f in folders if is_own and f[0] != "." and f not in _NOT_OWN)
        yield from (
            os.path.join(folder, name) for name in sorted(names) if name.endswith(_SUFFIXES)
        )
