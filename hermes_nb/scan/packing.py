"""A reading as bytes, for the cache and for the way back from a worker."""

from __future__ import annotations

import os
from collections.abc import Iterable
from sys import intern
from typing import Any

import msgspec
from msgspec.structs import force_setattr

from hermes_nb.model import Reading


def _plain(value: Any) -> object:
    """NumPy's scalars, which a reader or a plug-in may hand over."""
    return value.item()


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_plain)
_DECODER = msgspec.msgpack.Decoder(Reading)


def printable(text: str) -> str:
    """A name whose bytes are not UTF-8, with those bytes written as `\\xe9`."""
    return text if text.isascii() else os.fsencode(text).decode(errors="backslashreplace")


def pack(reading: Reading) -> bytes:
    try:
        return _ENCODER.encode(reading)
    except UnicodeEncodeError:
        return _ENCODER.encode(_all_printable(msgspec.to_builtins(reading, enc_hook=_plain)))


def unpack(packed: bytes) -> Reading:
    reading = _DECODER.decode(packed)
    # A million metrics have a few dozen names. Shared, those take less memory and hash once.
    for run in reading.runs:
        force_setattr(run, "adapter", intern(run.adapter))
        force_setattr(run, "final", intern(run.final))
        for metric in run.metrics:
            force_setattr(metric, "name", intern(metric.name))
    return reading


def _all_printable(value: object) -> object:
    if isinstance(value, dict):
        return {_all_printable(key): _all_printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_all_printable(item) for item in value]
    return printable(value) if isinstance(value, str) else value


def pack_paths(paths: Iterable[str]) -> bytes:
    """Paths with their exact bytes, so that they can be opened again."""
    return os.fsencode("\0".join(paths))


def unpack_paths(packed: bytes) -> list[str]:
    return os.fsdecode(packed).split("\0") if packed else []
