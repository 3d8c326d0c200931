"""Files and folders whose names hold a secret, as those that are named after overrides do.

Only the masked name is kept. The real one is found again by masking the names in its folder.
"""

from __future__ import annotations

import os
from collections import Counter
from functools import lru_cache

from hermes_nb.masking.keys import MASK
from hermes_nb.masking.texts import masked_text, may_hold_secret, secrets_in


def shown_path(root: str, path: str) -> str:
    """A POSIX path under `root`, as it may be stored. Two files never get the same one."""
    if not may_hold_secret(path):
        return path
    names = path.split("/")
    shown = list(names)
    for place, name in enumerate(names):
        if secrets_in(name, True):
            folder = os.path.join(root, "/".join(names[:place]))
            shown[place] = (root and _other_name(folder, name)) or masked_text(name, True)
    return "/".join(shown)


def real_path(root: str, shown: str) -> str:
    """The path under `root` that is shown so. One that is gone stays masked."""
    if MASK not in shown:
        return shown
    names = shown.split("/")
    for place, name in enumerate(names):
        if MASK in name:
            names[place] = _other_name(os.path.join(root, "/".join(names[:place])), name) or name
    return "/".join(names)


def _other_name(folder: str, name: str) -> str | None:
    """The masked name of a real one in the folder, or the real name of a masked one."""
    try:
        changed = os.stat(folder).st_ctime_ns
        if name not in _name_pairs(folder, changed):
            _name_pairs.cache_clear()  # two changes in one tick of the clock leave one time
        return _name_pairs(folder, changed).get(name)
    except OSError:
        return None


@lru_cache(maxsize=64)
def _name_pairs(folder: str, _changed: int) -> dict[str, str]:
    """Names that differ only in their secrets are told apart by a count."""
    seen: Counter[str] = Counter()
    pairs = {}
    for name in sorted(os.listdir(folder)):
        if (masked := masked_text(name, True)) != name:
            seen[masked] += 1
            count = f"~{seen[masked]}" if seen[masked] > 1 else ""
            shown = masked.replace(MASK, MASK + count, 1)
            pairs[name], pairs[shown] = shown, name
    return pairs
