"""Which script made a run, and what it suggests about the run's data."""

from __future__ import annotations

from collections.abc import Sequence

from hermes_nb.model import Run


def link_drivers(root: str, scripts: Sequence[str], runs: Sequence[Run]) -> list[Run]:
    return list(runs)
