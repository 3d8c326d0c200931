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
from typing import BinaryIO

import google_crc32c
import numpy as np

from hermes_nb.errors import Unreadable
from hermes_nb.limits import LOG_MB

_WANDB_MAGIC = b":W&B\xe1\xbe"
_BLOCK = 1 << 15
_READ_BYTES = 32 * _BLOCK
_CHUNK = struct.Struct("<IHB")  # checksum, length, kind
_WHOLE, _FIRST, _LAST = 1, 2, 4
_EVENT_HEAD = struct.Struct("<QI")  # the length, and its checksum
_CHECKSUM_BYTES = 4
_MASK_OFFSET = 0xA282EAD8
_RESET = 0x9BE09BAB  # the four bytes whose CRC-32C is 0, like that of no bytes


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
            intact = _count_intact(data, payloads, ends)
            yield payloads[:intact]
            if intact:
                data = data[ends[intact - 1] + _CHECKSUM_BYTES :]
            if len(data) < _EVENT_HEAD.size:
                continue
            length, checksum = _EVENT_HEAD.unpack_from(data)
            if intact < len(payloads) or _mask(google_crc32c.value(data[:8])) != checksum:
                _expect_only_zeros(data, file)
                return
            wanted = min(max(_READ_BYTES, length), size)


def _expect_only_zeros(data: bytes, file: BinaryIO) -> None:
    """A crash can leave zeros where the last writes never landed. Anything else is damage."""
    while data:
        if data.strip(b"\0"):
            raise Damaged
        data = file.read(_READ_BYTES)


def _short_events(data: bytes) -> tuple[list[int], list[int]]:
    """Where the payloads start and end, for as long as the records are as short as scalars are.

    All that could be a length below 256 is found at once. Each must start where the last one ends.
    """
    if len(data) < _EVENT_HEAD.size:
        return [], []
    each_byte = np.frombuffer(data, np.uint8)
    zeros = each_byte == 0
    for shift in (1, 2, 3):  # now whether two, four and seven zeros start here
        zeros = zeros[:-shift] & zeros[shift:]
    heads = np.flatnonzero((each_byte[:-7] != 0) & zeros[1:])
    starts = heads + _EVENT_HEAD.size
    ends = starts + each_byte[heads]
    after = ends + _CHECKSUM_BYTES
    follows = (heads == np.append(0, after)[:-1]) & (after <= len(data))
    count = len(heads) if follows.all() else follows.argmin()
    return starts[:count].tolist(), ends[:count].tolist()


def _split_events(data: bytes) -> tuple[list[bytes], list[int]]:
    """The complete records' payloads, and the offset at which each ends."""
    starts, ends = _short_events(data)
    payloads = [data[start:end] for start, end in zip(starts, ends, strict=True)]
    head_at, head = _EVENT_HEAD.unpack_from, _EVENT_HEAD.size
    at, last = ends[-1] + _CHECKSUM_BYTES if ends else 0, len(data) - _CHECKSUM_BYTES
    while (start := at + head) <= last:
        end = start + head_at(data, at)[0]
        if end > last:
            break
        payloads.append(data[start:end])
        ends.append(end)
        at = end + _CHECKSUM_BYTES
    return payloads, ends


def _count_intact(data: bytes, payloads: list[bytes], ends: list[int]) -> int:
    if not payloads:
        return 0
    offsets = np.fromiter(ends, np.int64, len(ends))
    if _all_intact(data, offsets):
        return len(payloads)
    computed = np.fromiter(map(google_crc32c.value, payloads), np.int64, len(payloads))
    at_each_byte = np.ndarray(len(data) - _CHECKSUM_BYTES + 1, "<u4", data, strides=(1,))
    stored = at_each_byte[offsets]
    wrong = np.flatnonzero(_mask(computed) != stored)
    return int(wrong[0]) if len(wrong) else len(payloads)


def _all_intact(data: bytes, ends: np.ndarray) -> bool:
    """Whether every length and payload has its checksum, in one pass over them all.

    Any bytes, followed by their CRC xor `_RESET`, have a CRC of 0, so what follows starts afresh.
    """
    records = bytearray(memoryview(data)[: ends[-1] + _CHECKSUM_BYTES])
    at_each_byte = np.ndarray(len(records) - _CHECKSUM_BYTES + 1, "<u4", records, strides=(1,))
    places = np.concatenate(
        [[_EVENT_HEAD.size - _CHECKSUM_BYTES], ends[:-1] + _EVENT_HEAD.size, ends]
    )
    rotated = at_each_byte[places] - np.uint32(_MASK_OFFSET)
    at_each_byte[places] = (rotated << 15 | rotated >> 17) ^ np.uint32(_RESET)
    return not google_crc32c.value(bytes(records))


def _mask(crc: int | np.ndarray) -> int | np.ndarray:
    return ((crc >> 15 | crc << 17) + _MASK_OFFSET) & 0xFFFFFFFF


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
            for start in range(0, len(data), _BLOCK):
                fault = _read_block(data[start : start + _BLOCK], at, parts, payloads)
                if fault is not None:
                    yield payloads
                    _expect_only_zeros(data[start + fault :], file)
                    return
                at = 0
            yield payloads
            # A short read ends the log: what a live writer adds next would start inside a block.
            data = file.read(_READ_BYTES) if len(data) == _READ_BYTES else b""


def _read_block(block: bytes, at: int, parts: list[bytes], payloads: list[bytes]) -> int | None:
    """Add a block's records to `payloads`, keeping an open one in `parts`.

    Returns the offset of the first chunk that is not sound, if there is one.
    """
    header_at, crc32, size = _CHUNK.unpack_from, zlib.crc32, len(block)
    while at + 7 <= size:
        checksum, length, kind = header_at(block, at)
        end = at + 7 + length
        if end > size:
            return None if end <= _BLOCK else at
        if crc32(block[at + 6 : end]) != checksum:
            return at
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
            return at
        at = end
    return None
