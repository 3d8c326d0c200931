"""The stem and suffix of a POSIX path. A compressed file has those of its plain twin."""

from __future__ import annotations

import re
from functools import lru_cache

from hermes_nb.text import COMPRESSIONS, compression_of

_LAST_OF_COMPRESSIONS = {case(end[-1]) for end in COMPRESSIONS for case in (str.lower, str.upper)}
_SUFFIX = re.compile(r"\.(?:[A-Za-z][A-Za-z0-9]*~?|7z)")


def unpacked(path: str) -> str:
    """The path of a compressed file's plain twin. Any other path is its own."""
    if path[-1:] not in _LAST_OF_COMPRESSIONS:
        return path
    return path[: len(path) - len(compression_of(path))]


@lru_cache(maxsize=1 << 14)
def _split_suffix(path: str) -> tuple[str, str, str]:
    """The path without its suffix, the suffix, and the stem."""
    path = unpacked(path)
    dot, start = path.rfind("."), path.rfind("/") + 1
    if dot > start and _SUFFIX.fullmatch(path, dot):
        return path[:dot], path[dot:].lower(), path[start:dot]
    return path, "", path[start:]


def without_suffix(path: str) -> str:
    return _split_suffix(path)[0]


def stem_of(path: str) -> str:
    return _split_suffix(path)[2]


def suffix_of(path: str) -> str:
    """The `.json` of `a.JSON` and of `a.json.gz`. `lr0.01` has none."""
    return _split_suffix(path)[1]
