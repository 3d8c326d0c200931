"""Bytes to text, as editors and shells save it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from io import BufferedIOBase

import charset_normalizer

from hermes_nb.errors import Unreadable
from hermes_nb.limits import FILE_MB, LOG_MB

_HEAD_BYTES = 1 << 16
_LONGEST_LINE = 1 << 20
# Without the short list, a small cp1252 table is taken for cp1250.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# The quickest answer, but the start of a stream cannot give it for the rest.
_WHOLE_FILE_ENCODINGS = ["ascii", *_ENCODINGS]


def _match(data: bytes, encodings: list[str]) -> charset_normalizer.CharsetMatch:
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=encodings, threshold=1.0, preemptive_behaviour=False
    )
    # By its own ranking, UTF-8 with a true minus is cp1252.
    match = max(
        matches, key=lambda m: m.encoding == "utf_8" and len(str(m)) < len(data), default=None
    )
    if match is None:
        raise Unreadable("not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return match


def read_text(path: str | os.PathLike[str]) -> str:
    with open(path, "rb", buffering=0) as file:
        FILE_MB.check(os.fstat(file.fileno()).st_size / 1e6)
        return str(_match(file.readall(), _WHOLE_FILE_ENCODINGS))


def encoding_of(file: BufferedIOBase) -> str:
    """The encoding of a stream, from its start."""
    head = file.read(_HEAD_BYTES)
    # The cut can fall inside a character, and in UTF-8 an ASCII byte never is inside one.
    whole = head if len(head) < _HEAD_BYTES or 0 in head else head.rstrip(bytes(range(128, 256)))
    return _match(whole, _ENCODINGS).encoding


def stream_lines(path: str | os.PathLike[str]) -> Iterator[str]:
    """The lines of a file of any size. A carriage return ends one, and so does great length."""
    LOG_MB.check(os.path.getsize(path) / 1e6)
    with open(path, "rb") as file:
        encoding = encoding_of(file)
    with open(path, encoding=encoding, errors="replace") as lines:
        while line := lines.readline(_LONGEST_LINE):
            yield line.lstrip("\ufeff")
