"""What to say when a user's `where` leaves no run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from hermes_nb import layout
from hermes_nb.errors import listing
from hermes_nb.layout.selection import values_of
from hermes_nb.model import Run, setting_text

Where: TypeAlias = Mapping[str, object] | None


def why_none_match(runs: Sequence[Run], where: Mapping[str, object]) -> str:
    """The first filter that no run passes, with the values that the runs do have."""
    for key, wanted in where.items():
        if not layout.select(runs, {key: wanted}):
            known = listing(values_of(runs, key)) or "none"
            return f"No run has {_written(key, wanted)}. Values of {key}: {known}."
    return f"No run has {' and '.join(_written(*item) for item in where.items())} together."


def _written(key: str, wanted: object) -> str:
    options = wanted if isinstance(wanted, list | tuple | set | frozenset) else [wanted]
    return f"{key}={' or '.join(map(setting_text, options))}"
