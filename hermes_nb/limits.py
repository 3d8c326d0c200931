"""Limits on what one file may cost. Each can be raised through its environment variable."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from hermes_nb.errors import LedgerError, Unreadable

_FIXED: ContextVar[Mapping[str, int] | None] = ContextVar("limits", default=None)


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int
    unit: str

    @property
    def value(self) -> int:
        if (fixed := _FIXED.get()) and self.variable in fixed:
            return fixed[self.variable]
        text = os.environ.get(self.variable)
        if text is None:
            return self.default
        if not text.strip().isdecimal():
            raise LedgerError(f"{self.variable} must be a whole number, not {text!r}.")
        return int(text)

    def check(self, amount: float) -> None:
        if amount > self.value:
            raise self.exceeded()

    def exceeded(self) -> Unreadable:
        return Unreadable(
            f"over the limit of {self.value:,} {self.unit}; set {self.variable} to raise it"
        )


FILE_MB = Limit("LEDGER_MAX_FILE_MB", 64, "MB for a file that is read whole")
LOG_MB = Limit("LEDGER_MAX_LOG_MB", 2048, "MB for a log that is streamed")
EXPANSION = Limit("LEDGER_MAX_EXPANSION", 200, "times its size for a file that is unpacked")
DEPTH = Limit("LEDGER_MAX_DEPTH", 64, "levels of nesting")
YAML_NODES = Limit("LEDGER_MAX_YAML_NODES", 1_000_000, "values after expanding YAML aliases")
METRICS = Limit("LEDGER_MAX_METRICS", 20_000, "metrics in one run")
ROWS = Limit("LEDGER_MAX_RUNS_PER_FILE", 200_000, "runs in one file")
SETTINGS = Limit("LEDGER_MAX_SHARED_SETTINGS", 5_000_000, "settings that one file's runs share")
ARRAY_VALUES = Limit("LEDGER_MAX_ARRAY_VALUES", 2_000_000, "scores in one NumPy file")
WRITEUP_MB = Limit("LEDGER_MAX_WRITEUP_MB", 2, "MB for a Markdown or LaTeX file")
WRITTEN_CELLS = Limit("LEDGER_MAX_WRITTEN_CELLS", 200_000, "table cells in a write-up or notebook")
CELLS = Limit("LEDGER_MAX_CELLS", 20_000_000, "cells in a sheet or a Parquet file")
COUNTED_MB = Limit("LEDGER_MAX_COUNTED_MB", 256, "MB of text that is counted without --hash")
LIMITS = (
    FILE_MB,
    LOG_MB,
    EXPANSION,
    DEPTH,
    YAML_NODES,
    METRICS,
    ROWS,
    SETTINGS,
    ARRAY_VALUES,
    WRITEUP_MB,
    WRITTEN_CELLS,
    CELLS,
    COUNTED_MB,
)


def current_limits() -> dict[str, int]:
    return {limit.variable: limit.value for limit in LIMITS}


@contextmanager
def fixed_limits(values: Mapping[str, int]) -> Iterator[None]:
    """Apply these limits, whatever the environment says. It is slow to ask for every file."""
    token = _FIXED.set(values)
    try:
        yield
    finally:
        _FIXED.reset(token)
