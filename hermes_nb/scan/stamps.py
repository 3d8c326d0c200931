"""Telling that something changed without opening it."""

from __future__ import annotations

import hashlib
import os
import time

_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


def stamp(status: os.stat_result) -> int:
    """The change time catches an edit whose size and modification time were kept."""
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def stamp_at(path: str) -> int:
    """The stamp of whatever is at the path now; 0 when nothing can be reached there."""
    try:
        return stamp(os.stat(path))
    except OSError:
        return 0


def digest(*parts: object) -> str:
    text = "\0".join(map(str, parts))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def let_clock_tick(newest_ns: int) -> None:
    """Wait until a further write to the newest file would get a later time than the one we saw.

    File times advance in ticks, so two writes in one tick leave one stamp. Reading only after the
    tick means that whatever we miss changes the stamp.
    """
    tick = _FINE_TICK_NS if newest_ns % 1_000_000_000 else _COARSE_TICK_NS
    age = time.time_ns() - newest_ns
    if -tick < age < tick:
        time.sleep((tick - max(age, 0)) / 1e9)
