"""A progress bar for work that turns out to be slow. It leaves nothing behind."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hermes_nb.quoting import printable

_PATIENCE_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 24


def _line(done: int, total: int | None, what: str) -> str:
    if not total:
        return f"{printable(what)}: {done:,}"
    filled = min(_BAR_WIDTH, _BAR_WIDTH * done // total)
    return f"{'█' * filled}{'░' * (_BAR_WIDTH - filled)} {printable(what)}: {done:,}/{total:,}"


class _Terminal:
    def __init__(self) -> None:
        self.drawn = 0

    def draw(self, line: str) -> None:
        line = line[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:<{self.drawn}}", end="", file=sys.stderr, flush=True)
        self.drawn = len(line)

    def erase(self) -> None:
        if self.drawn:
            print(f"\r{'':<{self.drawn}}\r", end="", file=sys.stderr, flush=True)


class _Notebook:
    """One output, updated in place. Clearing the cell would take the user's own output too."""

    def __init__(self) -> None:
        self.handle: Any = None

    def draw(self, line: str) -> None:
        from IPython.display import display

        if self.handle is None:
            # Born empty and filled by updates, it is the same output however long the work took.
            self.handle = display({}, raw=True, display_id=True)  # type: ignore[no-untyped-call]
        self.handle.update({"text/plain": line}, raw=True)

    def erase(self) -> None:
        if self.handle is not None:
            self.handle.update({}, raw=True)


def _screen() -> _Terminal | _Notebook | None:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _Notebook()
    return _Terminal() if sys.stderr and sys.stderr.isatty() else None


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int | None, str], None]]:
    """Gives a `progress(done, total, what)` callback, which draws only after the first second."""
    screen = _screen()
    due = time.monotonic() + _PATIENCE_SECONDS

    def progress(done: int, total: int | None, what: str) -> None:
        nonlocal due
        if screen and (now := time.monotonic()) >= due:
            due = now + _REDRAW_SECONDS
            screen.draw(_line(done, total, what))

    try:
        yield progress
    finally:
        if screen:
            screen.erase()
