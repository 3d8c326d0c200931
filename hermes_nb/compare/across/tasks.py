"""Which conditions are one task under several settings, and so one piece of evidence."""

from __future__ import annotations

import re
from collections.abc import Sequence

_BETWEEN_AXES = re.compile(r",(?! )")


def tasks_of(conditions: Sequence[str]) -> list[str]:
    """Each condition's task: `wine` for `wine,noise=0.1`.

    Of several axes, it is the one with the most levels, and a setting only if all are settings.
    """
    levels = [_BETWEEN_AXES.split(condition) for condition in conditions]
    if len(set(map(len, levels))) != 1:
        return list(conditions)
    axes = list(zip(*levels, strict=True))
    varying = [axis for axis in axes if len(set(axis)) > 1] or axes
    named = [axis for axis in varying if not any("=" in level for level in axis)]
    return list(max(named or varying, key=lambda axis: len(set(axis))))
