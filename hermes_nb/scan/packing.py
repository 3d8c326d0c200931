"""A reading as bytes, for the cache and for the way back from a worker.

Whatever a reader or a plug-in gives passes through `pack`, so this is where secrets are masked.
"""

from __future__ import annotations

import math
import os
import re
import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import attrgetter
from sys import intern
from typing import Any

import msgspec
from msgspec.structs import force_setattr

from hermes_nb.masking import masked_reading, masked_remark, may_hold_secret, real_path, shown_path
from hermes_nb.model import ExactReading, Reading, replace

# What msgpack, JSON and SQLite raise for a value that they cannot hold.
UNSTORABLE = (UnicodeEncodeError, OverflowError)
_INTEGERS = range(-(1 << 63), 1 << 63)
_NO_BYTE = re.compile("[\ud800-\udc7f\udd00-\udfff]")


def _plain(value: Any) -> object:
    """NumPy's scalars, dates and the like, which a reader or a plug-in may hand over."""
    return value.item() if hasattr(value, "item") else str(value)


_name_of = attrgetter("name")
_ENCODER = msgspec.msgpack.Encoder(enc_hook=_plain)
_DECODER = msgspec.msgpack.Decoder(Reading)


def printable(text: str) -> str:
    """Valid Unicode: a byte that is not UTF-8 is written `\\xe9`, and half a pair `\\ud83d`."""
    if text.isascii():
        return text
    text = _NO_BYTE.sub(lambda half: f"\\u{ord(half[0]):x}", text)
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def shown(root: str, path: str) -> str:
    """A path in a project, as the ledger spells it."""
    return printable(shown_path(root, path))


def all_shown(root: str, paths: list[str]) -> list[str]:
    return paths if _are_plain(paths) else [shown(root, path) for path in paths]


def _are_plain(paths: Sequence[str]) -> bool:
    """Whether none needs masking or escaping. That is asked of a thousand paths at a time."""
    batches = ("\0".join(paths[at : at + 1000]) for at in range(0, len(paths), 1000))
    return all(text.isascii() and not may_hold_secret(text) for text in batches)


def pack(reading: Reading, root: str) -> bytes:
    """Without its secrets. `root` is the folder that its paths start from."""
    return pack_and_keep(reading, root)[0]


def pack_and_keep(reading: Reading, root: str) -> tuple[bytes, Reading | None]:
    """As `pack`, with what the bytes unpack to if masking has had to make that anyway."""
    if reading.remarks:  # what they quote has lost its key, so no quick test can clear them
        reading = replace(reading, remarks=[masked_remark(r, root) for r in reading.remarks])
    packed = pack_as_is(reading)
    if not may_hold_secret(packed):
        return packed, None
    masked = masked_reading(unpack(packed), root)
    try:
        return _ENCODER.encode(masked), masked
    except UNSTORABLE:
        return pack_as_is(masked), None


def pack_if_harmless(reading: ExactReading) -> bytes | None:
    """None where `pack` might mask or mend something in it."""
    try:
        packed = searched = _ENCODER.encode(reading)
        if len(reading.runs) == 1 and (run := reading.runs[0]).metrics:
            # The bytes of its numbers would be searched as so many words that were never seen.
            if _may_name_a_secret(tuple(map(_name_of, run.metrics))):
                return None
            searched = _ENCODER.encode(replace(run, metrics=()))
    except UNSTORABLE:
        return None
    return None if reading.remarks or may_hold_secret(searched) else packed


@lru_cache(maxsize=1 << 8)  # siblings have the same metrics
def _may_name_a_secret(names: tuple[str, ...]) -> bool:
    return may_hold_secret(" ".join(names))


def pack_as_is(reading: Reading) -> bytes:
    """For a reading that is already masked, or is yet to pass through `pack`."""
    try:
        return _ENCODER.encode(reading)
    except UNSTORABLE:
        return _ENCODER.encode(storable(reading))


def unpack(packed: bytes) -> Reading:
    reading = _DECODER.decode(packed)
    # A million metrics have a few dozen names. Shared, those take less memory and hash once.
    for run in reading.runs:
        force_setattr(run, "adapter", intern(run.adapter))
        force_setattr(run, "final", intern(run.final))
        for metric in run.metrics:
            force_setattr(metric, "name", intern(metric.name))
    return reading


def storable(value: Any, kind: str = "str") -> Any:
    """Any record, with valid Unicode and no integer beyond 64 bits.

    Such an integer keeps its digits where `kind`, the annotation of its place, allows a text.
    Else it becomes a float, or is unknown if it was a count.
    """
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, int) and value not in _INTEGERS:
        return _oversized(value, kind)
    if isinstance(value, msgspec.Struct):
        kinds = type(value).__annotations__
        fields = msgspec.structs.asdict(value)
        return replace(value, **{f: storable(v, kinds[f]) for f, v in fields.items()})
    if isinstance(value, dict):
        kind = kind.rpartition(",")[2]
        return {storable(key): storable(item, kind) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(storable(item, kind) for item in value)
    return value


def _oversized(number: int, kind: str) -> str | float | None:
    fits = abs(number) <= sys.float_info.max
    if "float" in kind:
        return float(number) if fits else math.inf if number > 0 else -math.inf
    if "int" in kind:
        return None
    return str(number) if fits else hex(number)  # Python refuses to write very long decimals


def pack_paths(root: str, paths: Iterable[str]) -> bytes:
    """Paths with their exact bytes but for secrets, so that they can be opened again."""
    joined = "\0".join(paths)
    if may_hold_secret(joined):
        joined = "\0".join(shown_path(root, path) for path in joined.split("\0"))
    return os.fsencode(joined)


def pack_all_paths(root: str, groups: Sequence[Sequence[str]]) -> list[bytes]:
    joined = list(map("\0".join, groups))
    if _are_plain(joined):
        return list(map(str.encode, joined))
    return [pack_paths(root, paths) for paths in groups]


def unpack_paths(root: str, packed: bytes) -> list[str]:
    return [real_path(root, path) for path in os.fsdecode(packed).split("\0")] if packed else []
