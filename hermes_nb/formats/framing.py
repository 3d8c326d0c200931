"""The record framing of TensorBoard and W&B logs, streamed in batches of payloads.

A log that ends inside a record is normal, since its writer may be alive or may have been killed:
the records before it are given, and nothing is raised. A record whose checksum fails raises
`Damaged` after them.
"""

from __future__ import annotations

import os
import struct
import zlib
from collections.abc import Iterator

import google_crc32c
import numpy as np

from hermes_nb.errors import Unreadable
from hermes_nb.limits import LOG_MB

_WANDB_MAGIC = b":W&B\xe1\xbe"
_BLOCK = 1 << 15
_READ_BYTES = 32 * _BLOCK
_CHUNK = struct.Struct("<IHB")
_WHOLE, _FIRST, _LAST = 1, 2, 4
_LENGTH = struct.Struct("<Q")


class Damaged(Unreadable):
    """A log cannot be read past some point."""

    def __init__(self) -> None:
        super().__init__("a record is damaged; only those before it were read")


def event_payloads(path: str) -> Iterator[list[bytes]]:
    """The payloads of a TensorBoard event file."""
    size = os.path.getsize(path)
    LOG_MB.check(size / 1e6)
    with open(path, "rb") as file:
        data, wanted = b"", _READ_BYTES
        while more := file.read(wanted):
            data += more
            payloads, ends = _split_events(data)
            whole = _count_intact(data, payloads, ends)
            yield payloads[:whole]
            data = data[ends[whole - 1] + 4 :] if whole else data
            if len(data) < 12:
                continue
            if whole < len(payloads) or _mask(google_crc32c.value(data[:8])) != _u32(data, 8):
                if data.strip(b"\0"):  # a crash can leave zeros where a write never landed
                    raise Damaged
                return
            wanted = min(max(_READ_BYTES, _LENGTH.unpack_from(data)[0]), size)


def _split_events(data: bytes) -> tuple[list[bytes], list[int]]:
    """The complete records' payloads, and the offset at which each ends."""
    payloads: list[bytes] = []
    ends: list[int] = []
    length_at, last, at = _LENGTH.unpack_from, len(data) - 4, 0
    while at + 12 <= last:
        end = at + 12 + length_at(data, at)[0]
        if end > last:
            break
        payloads.append(data[at + 12 : end])
        ends.append(end)
        at = end + 4
    return payloads, ends


def _count_intact(data: bytes, payloads: list[bytes], ends: list[int]) -> int:
    computed = np.fromiter(map(google_crc32c.value, payloads), np.int64, len(payloads))
    places = np.array(ends, np.int64)[:, None] + np.arange(4)
    stored = np.frombuffer(data, np.uint8)[places].view("<u4").ravel()
    wrong = np.flatnonzero(_mask(computed) != stored)
    return int(wrong[0]) if len(wrong) else len(payloads)


def _mask(crc: int | np.ndarray) -> int | np.ndarray:
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _u32(data: bytes, at: int) -> int:
    return int.from_bytes(data[at : at + 4], "little")


def wandb_payloads(path: str) -> Iterator[list[bytes]]:
    """The payloads of a `.wandb` log."""
    LOG_MB.check(os.path.getsize(path) / 1e6)
    with open(path, "rb") as file:
        data, at = file.read(_READ_BYTES), len(_WANDB_MAGIC) + 1
        if not _WANDB_MAGIC.startswith(data[: len(_WANDB_MAGIC)]):
            raise Unreadable("not a W&B log: it does not start with :W&B")
        parts: list[bytes] = []
        while data:
            payloads: list[bytes] = []
            intact = all(
                _read_block(data[start : start + _BLOCK], 0 if start else at, parts, payloads)
                for start in range(0, len(data), _BLOCK)
            )
            yield payloads
            if not intact:
                raise Damaged
            # A short read ends the log: what a live writer adds next would start inside a block.
            data, at = file.read(_READ_BYTES) if len(data) == _READ_BYTES else b"", 0


def _read_block(block: bytes, at: int, parts: list[bytes], payloads: list[bytes]) -> bool:
    """Add a block's records to `payloads`, keeping an open one in `parts`. False if damaged."""
    header_at, crc32, size = _CHUNK.unpack_from, zlib.crc32, len(block)
    while at + 7 <= size:
        checksum, length, kind = header_at(block, at)
        end = at + 7 + length
        if end > size:
            return bool(end <= _BLOCK)
        if crc32(block[at + 6 : end]) != checksum:
            return not block[at:].strip(b"\0")
        if kind == _WHOLE:
            payloads.append(block[at + 7 : end])
        elif kind == _FIRST:
            parts[:] = [block[at + 7 : end]]
        elif parts:
            parts.append(block[at + 7 : end])
            if kind == _LAST:
                payloads.append(b"".join(parts))
                parts.clear()
        else:
            return False
        at = end
    return True
