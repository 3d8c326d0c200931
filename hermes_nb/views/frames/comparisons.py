"""A comparison as frames: its ranking, its caveats, its settings and the runs of one arm."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from hermes_nb.compare.differences import arm_settings, only_differing
from hermes_nb.compare.report import Comparison, Member
from hermes_nb.model import Run, setting_text
from hermes_nb.views.differences import Differences
from hermes_nb.views.formatting import roots_of
from hermes_nb.views.frames.tables import table
from hermes_nb.views.provenance import Again, tie
from hermes_nb.views.ranking import Ranking
from hermes_nb.views.shown_frame import shown, view_of
from hermes_nb.views.typed_columns import counts, field, floats, setting_columns, texts


def comparison_frame(comparison: Comparison, again: Again | None = None) -> pd.DataFrame:
    """One row per condition and arm. `again` ranks some of its runs anew, after an edit."""
    rows = comparison.rows
    settings, nones = setting_columns(field(rows, "config"))
    columns = {
        "condition": texts(field(rows, "condition")),
        "rank": counts(field(rows, "rank")),
        "arm": texts(field(rows, "arm")),
        **{name: floats(field(rows, name)) for name in ("value", "sd")},
        "seeds": np.array(field(rows, "seeds"), dtype=np.int64),
        **{name: floats(field(rows, name)) for name in ("gap", "gap_low", "gap_high", "step")},
        "corpus": texts(field(rows, "corpus")),
        "flags": texts([", ".join(row.flags) for row in rows]),
        "runs": pd.Series(field(rows, "runs"), dtype=object).array,
        "source_path": texts([next(iter(row.source_paths), None) or None for row in rows]),
        **_asked_for(comparison),
        **settings,
    }
    at = comparison.request.at
    place = "" if at is None else f" at {setting_text(at)}"
    label = f"{comparison.request.title}: {comparison.shown_metric}{place}"
    roots = roots_of(comparison.runs)
    frame = shown(columns, Ranking(comparison), nones)
    return tie(frame, label, roots=roots, comparison=comparison, again=again)


def _asked_for(comparison: Comparison) -> dict[str, Any]:
    """The columns that `overall`, `tune` and `cost` add."""
    rows = comparison.rows
    columns: dict[str, Any] = {}
    if comparison.overall:
        records = field(rows, "record")
        columns |= {name: counts(field(records, name)) for name in ("conditions", "wins")}
        for side, name in enumerate(("low", "high")):
            columns[name] = floats([row.interval[side] if row.interval else None for row in rows])
        for name in ("mean_rank", "p_improve", "p_value"):
            columns[name] = floats(field(records, name))
    if comparison.request.tune:
        columns["trials"] = counts(field(rows, "trials"))
    if comparison.cost_name:
        columns["cost"] = floats(field(rows, "cost"))
        columns["pareto"] = pd.array(field(rows, "pareto"), dtype="boolean")
    return columns


def comparison_of(frame: pd.DataFrame) -> Comparison | None:
    """The comparison that a frame shows, unless it is another kind of frame or was edited."""
    view = view_of(frame)
    return view.comparison if isinstance(view, Ranking) else None


def caveats_frame(comparison: Comparison) -> pd.DataFrame:
    rows = [
        {"condition": verdict.condition, **asdict(caveat)}
        for verdict in comparison.verdicts
        for caveat in verdict.caveats
    ]
    return table(
        rows,
        ["condition", "code", "severity", "arms", "message"],
        title=f"Caveats: {comparison.request.title}",
        empty="None.",
        roots=roots_of(comparison.runs),
    )


def diff_frame(comparison: Comparison) -> pd.DataFrame:
    """One row per arm, best first, with a column for each setting in which the arms differ."""
    runs: dict[str, list[Run]] = {}
    for row in comparison.rows:
        runs.setdefault(row.arm, []).extend(member.run for member in row.members)
    settings = only_differing({arm: arm_settings(members) for arm, members in runs.items()})
    columns, nones = setting_columns(list(settings.values()))
    view = Differences(comparison.request.title, roots_of(comparison.runs))
    return shown({"arm": texts(list(settings)), **columns}, view, nones)


def arm_frame(comparison: Comparison, arm: str) -> pd.DataFrame:
    """The runs behind one arm, with the values that were ranked and why any was left out."""
    found = [(row, member) for row in comparison.rows if row.arm == arm for member in row.members]
    listed = {member.run.name for row in comparison.rows for member in row.members}
    records = [_member_record(row.condition, member) for row, member in found]
    records += [
        _member_record(run.condition, Member(run, None, run.status))
        for run in comparison.runs
        if run.arm == arm and run.name not in listed
    ]
    columns = ["name", "condition", "seed", "status", "metric", "value", "step", "counted"]
    if all(record["step"] is None for record in records):
        columns.remove("step")
    title = f"{arm}: {comparison.basis}"
    return table(records, [*columns, "source_path"], title=title, roots=roots_of(comparison.runs))


def _member_record(condition: str | None, member: Member) -> dict[str, Any]:
    run, metric = member.run, member.metric
    counted = f"as one with {member.repeats}" if member.repeats else "yes"
    return {
        "name": run.name,
        "condition": condition,
        "seed": run.seed,
        "status": run.status,
        "metric": metric and metric.name,
        "value": metric and metric.value,
        "step": metric and metric.step,
        "counted": f"no: {member.left_out}" if member.left_out else counted,
        "source_path": run.path_of(metric),
    }
