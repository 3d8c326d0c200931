"""`${a.b[0]}` references, as Hydra and DVC both write them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

_REFERENCE = re.compile(r"(?<!\\)\$\{\s*([^${}:\s]+)\s*\}")
# References that lead to references can loop, or double a text at each turn.
_MOST_HOPS = 4
_LONGEST_TEXT = 4096
_ABSENT = object()


def resolve(value: Any, context: Mapping[str, Any], hops: int = _MOST_HOPS) -> Any:
    """A text with its references filled in. One that cannot be followed stays as it is written."""
    if not isinstance(value, str) or "${" not in value or not hops or len(value) > _LONGEST_TEXT:
        return value
    if whole := _REFERENCE.fullmatch(value):
        found = _look_up(whole[1], context)
        return value if found is _ABSENT else resolve(found, context, hops - 1)

    def fill(reference: re.Match[str]) -> str:
        found = _look_up(reference[1], context)
        return reference[0] if found is _ABSENT or isinstance(found, dict | list) else spell(found)

    return resolve(_REFERENCE.sub(fill, value), context, hops - 1)


def spell(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _look_up(path: str, found: Any) -> Any:
    for part in path.replace("[", ".").replace("]", "").split("."):
        if isinstance(found, list) and part.isdecimal() and int(part) < len(found):
            found = found[int(part)]
        elif isinstance(found, Mapping) and part in found:
            found = found[part]
        else:
            return _ABSENT
    return found
