"""A file's bytes, unpacked if it is compressed, and those bytes as text."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from typing import Any, TypeAlias

import chardet

from hermes_nb.errors import Unreadable
from hermes_nb.limits import EXPANSION, FILE_MB, LOG_MB

_Path: TypeAlias = str | os.PathLike[str]

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
COMPRESSIONS = tuple(_UNPACKERS)
HEAD_BYTES = 1 << 16
LFS_POINTER = "version https://git-lfs"
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_LONGEST_LINE = 1 << 20
_HARMLESS_BYTES = 16_000_000  # so much may come out of a packed file, however small it is


def compression_of(path: str) -> str:
    """The `.gz`, `.bz2` or `.xz` that ends a name, in lower case; else empty."""
    ending = path[path.rfind(".") :].lower()
    return ending if ending in _UNPACKERS else ""


def is_lfs_pointer(path: _Path) -> bool:
    """Whether a file is what Git LFS leaves in place of one that was not fetched."""
    with open(path, "rb") as file:
        return file.read(len(LFS_POINTER)) == LFS_POINTER.encode()


def check_expansion(packed: int, unpacked: int) -> None:
    """Refuse a file that unpacks to far more than results do."""
    if unpacked > _HARMLESS_BYTES:
        EXPANSION.check(unpacked / max(packed, 1))


@contextmanager
def _open_bytes(path: _Path) -> Iterator[io.BufferedReader]:
    ending = compression_of(os.fspath(path))
    with open(path, "rb") as file:
        if not ending:
            yield file
            return
        try:
            with _UNPACKERS[ending](file) as unpacked:
                yield unpacked
        except EOFError:
            raise Unreadable("it is cut short, or is still being compressed") from None
        except (OSError, zlib.error, lzma.LZMAError) as error:
            raise Unreadable(f"not a valid {ending} file: {error}") from None


def read_head(path: _Path, size: int = HEAD_BYTES) -> bytes:
    with _open_bytes(path) as file:
        return file.read(size)


def read_bytes(path: _Path) -> bytes:
    FILE_MB.check(os.path.getsize(path) / 1e6)
    with _open_bytes(path) as file:
        if not compression_of(os.fspath(path)):
            return file.read()
        data = file.read(FILE_MB.value * 1_000_000 + 1)
    FILE_MB.check(len(data) / 1e6)
    check_expansion(os.path.getsize(path), len(data))
    return data


def read_if_small(path: str) -> bytes | None:
    """A file that fits in one read. None leaves it, and any error, to the ordinary way."""
    try:
        descriptor = os.open(path, _READ_ONLY)  # a file object costs more than the read
        try:
            data = os.read(descriptor, HEAD_BYTES)
            return data if FILE_MB.value and not os.read(descriptor, 1) else None
        finally:
            os.close(descriptor)
    except OSError:
        return None


def can_be_read_whole(path: _Path) -> bool:
    most = FILE_MB.value * 1_000_000
    if os.path.getsize(path) > most:
        return False
    return not compression_of(os.fspath(path)) or len(read_head(path, most + 1)) <= most


def have_same_bytes(first: _Path, second: _Path) -> bool:
    """Whether two files unpack alike. No more of either is read than the shorter one holds."""
    with _open_bytes(first) as one, _open_bytes(second) as other:
        while (piece := one.read(HEAD_BYTES)) == other.read(HEAD_BYTES):
            if not piece:
                return True
            LOG_MB.check(one.tell() / 1e6)
    return False


def encoding_of(data: bytes) -> str:
    """The codec for these bytes, and for a stream that starts with them."""
    if _is_plainly_utf8(data):
        return "utf-8"
    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["cp874", "tis-620"],  # Thai, for which a table of ± is mistaken
        max_bytes=len(data) + 1,
    )["encoding"]
    # ASCII says nothing of what follows it, and a progress bar's control codes look binary.
    return "utf-8" if found in (None, "ascii") else str(found)


def _is_plainly_utf8(data: bytes) -> bool:
    """UTF-16 and ISO-2022 can be valid UTF-8 too, but have NULs or an escape."""
    if 0 in data or (0x1B in data and b"\x1b$" in data) or data.startswith(codecs.BOM_UTF8):
        return False
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeError:
        return False


def read_text(path: _Path) -> str:
    return decoded(read_bytes(path))


def decoded(data: bytes) -> str:
    try:
        return data.decode(encoding_of(data))
    except UnicodeError:
        raise Unreadable("not text in any known encoding; save it as UTF-8") from None


def is_binary(head: bytes) -> bool:
    """Whether a file that opens so is no text. A crash can leave NULs later in a log."""
    return "\0" in head.decode(encoding_of(head), errors="replace")[:256].strip("\0")


def stream_lines(path: _Path) -> Iterator[str]:
    """The lines of a file of any size. A carriage return ends one, and so does great length."""
    size, seen = os.path.getsize(path), 0
    LOG_MB.check(size / 1e6)
    with _open_bytes(path) as file:
        encoding = encoding_of(file.read(HEAD_BYTES))
        file.seek(0)
        with io.TextIOWrapper(file, encoding, errors="replace") as lines:
            if not compression_of(os.fspath(path)):
                pieces = iter(partial(lines.readline, _LONGEST_LINE), "")
                yield from map(str.lstrip, pieces, repeat("\ufeff"))
                return
            due = size + _LONGEST_LINE
            while line := lines.readline(_LONGEST_LINE):
                if (seen := seen + len(line)) > due:
                    due += _LONGEST_LINE
                    LOG_MB.check(seen / 1e6)
                    check_expansion(size, seen)
                yield line.lstrip("\ufeff")
