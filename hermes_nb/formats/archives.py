"""JSON documents inside a zip archive, which may be packed with Zstandard."""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Sequence
from lzma import LZMAError
from typing import Any
from zipfile import BadZipFile

from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import parse_json
from hermes_nb.limits import FILE_MB
from hermes_nb.text import check_expansion, read_head

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

# What damage raises. `RuntimeError` is for encryption, or for an unknown way of packing.
ZIP_ERRORS = (BadZipFile, zlib.error, ZstdError, LZMAError, EOFError, RuntimeError)


def is_zip(path: str) -> bool:
    return read_head(path, 4) == b"PK\x03\x04"


def load_members(path: str, names: Sequence[str]) -> dict[str, Any]:
    """Those of the named members that it has. No other is unpacked."""
    found = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for name in set(names).intersection(archive.namelist()):
                size = archive.getinfo(name).file_size
                FILE_MB.check(size / 1e6)
                check_expansion(os.path.getsize(path), size)
                with archive.open(name) as member:
                    found[name] = parse_json(member.read(size).decode(errors="replace"))
    except (*ZIP_ERRORS, zipfile.BadZipFile, UnicodeError) as error:
        raise Unreadable(
            f"a damaged archive, or one that is still being written: {error}"
        ) from None
    return found
