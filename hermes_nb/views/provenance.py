"""What lets a filtered frame, which is a plain DataFrame, find its way back to its runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import pandas as pd

from hermes_nb.compare.report import Comparison, Request, Row
from hermes_nb.errors import LedgerError
from hermes_nb.model import Direction, Run

Again: TypeAlias = Callable[[Sequence[Run], Request], Comparison]
_KEY = "ledger"


@dataclass(frozen=True)
class CurveTables:
    """The comparisons of the runs behind a frame of curves, one for each metric."""

    metric: str  # the one to draw, when the frame holds several
    compare: Callable[[str, Direction | None], Comparison]

    def ranking(self, metric: str) -> Comparison | None:
        with suppress(LedgerError):  # such as a metric of undeclared direction
            return self.compare(metric, None)
        return None

    def rows(self, metric: str) -> Sequence[Row]:
        """The arms and their runs, which are the same whichever direction is better."""
        with suppress(LedgerError):
            return (self.ranking(metric) or self.compare(metric, "lower")).rows
        return ()


@dataclass(frozen=True)
class Provenance:
    roots: tuple[str, ...] = ()  # the projects' folders
    folders: tuple[str, ...] = ()  # where the runs' directions are declared, the winning one first
    comparison: Comparison | None = None  # as it was built, before any edit
    again: Again | None = None
    directions: Mapping[str, Direction | None] = field(default_factory=dict)  # of curves
    step_axes: Mapping[str, str] = field(default_factory=dict)  # what each curve runs over
    tables: CurveTables | None = None
    smooth: int = 1  # the points that each value of a curve is the mean of
    unsure: Mapping[tuple[str, str], Run] = field(default_factory=dict)  # by project and name


class _Label(str):
    """A string for `attrs`, which pandas copies on every operation and writes to Parquet.

    A copy is the label itself, so it costs nothing; in a file it is only its text.
    """

    provenance: Provenance

    def __deepcopy__(self, memo: object) -> _Label:
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def tie(frame: pd.DataFrame, text: str, **provenance: Any) -> pd.DataFrame:
    frame.attrs[_KEY] = label = _Label(text)
    label.provenance = Provenance(**provenance)
    return frame


def ranked_by(frame: pd.DataFrame, again: Again) -> pd.DataFrame:
    """Have a tied frame of runs ranked by `again`."""
    frame.attrs[_KEY].provenance = replace(provenance_of(frame), again=again)
    return frame


def provenance_of(frame: pd.DataFrame) -> Provenance:
    label = frame.attrs.get(_KEY)
    return label.provenance if isinstance(label, _Label) else Provenance()
