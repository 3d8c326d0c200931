"""From a comparison that the user has filtered or relabelled, back to the runs that remain."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from itertools import chain

import pandas as pd

from hermes_nb.compare.report import Comparison, Request, Row
from hermes_nb.errors import LedgerError
from hermes_nb.model import Run, replace
from hermes_nb.views.columns import plain_values

_AFRESH = "Compare again from the ledger, with --exclude ARM or --where K=V to leave arms out."


def is_ranking(frame: pd.DataFrame) -> bool:
    """Whether the rows are arms that were ranked, and so must not be taken for runs."""
    names = {*frame.columns, *frame.index.names}
    return (
        {"arm", "value"} <= names
        and not names.isdisjoint({"gap_low", "gap_high", "gap"})
        and (not names.isdisjoint({"seeds", "rank"}))
    )


def cut_off() -> LedgerError:
    return LedgerError(
        "These rows are arms' means, and the runs behind them did not come along: the frame was "
        f"loaded from a file or combined with another. {_AFRESH}"
    )


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reset_index([name for name in frame.index.names if name and name not in frame])


def _matched(frame: pd.DataFrame, comparison: Comparison) -> Iterator[tuple[Row, str]]:
    """The original row behind each of the frame's, and the arm's name now."""
    frame = _flat(frame)
    if frame.empty:
        raise LedgerError("No arms are left in this frame, so there is nothing to rank.")
    needed = ["arm"] + ["condition"] * (len(comparison.verdicts) > 1)
    if missing := [name for name in needed if name not in frame]:
        raise LedgerError(f"Without its {missing[0]} column the runs cannot be found. {_AFRESH}")

    def column(name: str, default: object = None) -> list[object]:
        return plain_values(frame[name]) if name in frame else [default] * len(frame)

    by_arm = {(row.condition, row.arm): row for row in comparison.rows}
    by_runs: dict[object, list[Row]] = {}
    for row in comparison.rows:
        by_runs.setdefault((row.condition, row.runs), []).append(row)
    conditions = column("condition", comparison.verdicts[0].condition)
    for condition, arm, runs in zip(conditions, column("arm"), column("runs"), strict=True):
        named = by_arm.get((condition, arm))  # type: ignore[arg-type]
        rows = (
            by_runs.get((condition, tuple(runs)), []) if isinstance(runs, tuple | list) else [named]
        )
        found = named if named in rows else rows[0] if len(rows) == 1 else None
        if found is None or arm is None:
            where = "" if condition is None else f" on {condition!r}"
            raise LedgerError(
                f"{arm!r}{where} is not from this comparison, so has no runs. {_AFRESH}"
            )
        yield found, str(arm)


def has_edited_values(frame: pd.DataFrame, comparison: Comparison) -> bool:
    if "value" not in frame:
        return False
    built = plain_values(row.value for row, _ in _matched(frame, comparison))
    return built != plain_values(frame["value"])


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
    return runs, dataclasses.replace(request, metric=comparison.metric, baseline=baseline)


def _part_of(run: Run, comparison: Comparison) -> str | None:
    """A run's row, where its arm was split by a setting. A failed run is in no row's list."""
    parts = [row for row in comparison.rows if row.arm.startswith(f"{run.arm} (")]
    listing = (row for row in parts if run.name in row.runs)
    fitting = (row for row in parts if row.config.items() <= run.config.items())
    return next((row.arm for row in chain(listing, fitting)), None if run.arm else run.name)
