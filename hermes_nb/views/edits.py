"""From a comparison that the user has filtered or relabelled, back to the runs that remain."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pandas as pd

from hermes_nb.compare.report import Comparison, Request, Row
from hermes_nb.errors import LedgerError
from hermes_nb.model import Run, replace
from hermes_nb.views.typed_columns import field, plain_values

_RANKING_COLUMNS = ({"arm"}, {"value"}, {"gap", "gap_low", "gap_high"}, {"seeds", "rank"})
_AFRESH = "Compare again from the ledger, with --exclude ARM or --where K=V to leave arms out."


def is_ranking(frame: pd.DataFrame) -> bool:
    """Whether the rows are arms that were ranked, and so must not be taken for runs."""
    names = {*frame.columns, *frame.index.names}
    return all(names & alternatives for alternatives in _RANKING_COLUMNS)


def cut_off() -> LedgerError:
    return LedgerError(
        "These rows are arms' means, and the runs behind them did not come along: the frame was "
        f"loaded from a file or combined with another. {_AFRESH}"
    )


def _matched(frame: pd.DataFrame, comparison: Comparison) -> Iterator[tuple[Row, str]]:
    """The original row behind each of the frame's, and the arm's name now."""
    by_arm = {(row.condition, row.arm): row for row in comparison.rows}
    by_runs: dict[object, list[Row]] = {}
    for row in comparison.rows:
        by_runs.setdefault((row.condition, row.runs), []).append(row)
    for condition, arm, runs in _identities(frame, comparison):
        found = by_arm.get((condition, arm))
        # Its runs identify a row better than its name does, which the user may have changed.
        if isinstance(runs, tuple | list):
            alike = by_runs.get((condition, tuple(runs)), [])
            if found not in alike:
                found = alike[0] if len(alike) == 1 else None
        if found is None or arm is None:
            where = "" if condition is None else f" on {condition!r}"
            raise LedgerError(
                f"{arm!r}{where} is not from this comparison, so has no runs. {_AFRESH}"
            )
        yield found, str(arm)


def _identities(frame: pd.DataFrame, comparison: Comparison) -> Iterator[tuple[Any, Any, Any]]:
    """Each row's condition, arm and runs, whether they are columns or in the index."""
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    if frame.empty:
        raise LedgerError("No arms are left in this frame, so there is nothing to rank.")
    for name in ("arm", "condition") if len(comparison.verdicts) > 1 else ("arm",):
        if name not in frame:
            raise LedgerError(f"Without its {name} column the runs cannot be found. {_AFRESH}")

    def column(name: str, default: object = None) -> list[Any]:
        return plain_values(frame[name]) if name in frame else [default] * len(frame)

    conditions = column("condition", comparison.verdicts[0].condition)
    return zip(conditions, column("arm"), column("runs"), strict=True)


def has_edited_values(frame: pd.DataFrame, comparison: Comparison) -> bool:
    rows = [row for row, _ in _matched(frame, comparison)]
    return any(
        plain_values(field(rows, name)) != plain_values(frame[name])
        for name in ("value", "sd")
        if name in frame
    )


def remaining(frame: pd.DataFrame, comparison: Comparison) -> tuple[list[Run], Request]:
    """The runs of the arms that are still in the frame, under the names they have now."""
    names: dict[str, str] = {}
    kept: dict[str, set[str | None]] = {}
    for row, name in _matched(frame, comparison):
        if names.setdefault(row.arm, name) != name:
            raise LedgerError(f"The arm {row.arm!r} has been given two names. Give it one.")
        kept.setdefault(row.arm, set()).add(row.condition)
    if len(set(names.values())) < len(names):
        raise LedgerError("Two arms have been given one name. To merge arms, compare with by=.")
    ranked = {verdict.condition for verdict in comparison.verdicts}
    for ruler in comparison.references:  # the scale needs them, under their own names
        names[ruler], kept[ruler] = ruler, ranked
    known = {row.arm for row in comparison.rows}
    runs = []
    for run in comparison.runs:
        arm = run.arm if run.arm in known else _part_of(run, comparison)
        if arm is not None and arm in kept:
            dropped = ranked - kept[arm]
            metrics = tuple(metric for metric in run.metrics if metric.condition not in dropped)
            if metrics or not run.metrics:
                runs.append(replace(run, arm=names[arm], metrics=metrics))
    request = comparison.request
    baseline = names.get(request.baseline) if request.baseline else None
    metric = request.metric if comparison.overall else comparison.metric
    return runs, dataclasses.replace(request, metric=metric, baseline=baseline)


def _part_of(run: Run, comparison: Comparison) -> str | None:
    """A run's row, where its arm was split by a setting. A failed run is in no row's list."""
    parts = [row for row in comparison.rows if row.arm.startswith(f"{run.arm} (")]
    listing = (row for row in parts if run.name in row.runs)
    fitting = (row for row in parts if row.config.items() <= run.config.items())
    return next((row.arm for row in chain(listing, fitting)), None if run.arm else run.name)
