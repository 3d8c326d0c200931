"""A comparison as frames: its ranking, its caveats, its settings and the runs of one arm."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from hermes_nb import compare as engine
from hermes_nb.compare.report import Comparison
from hermes_nb.model import Metric, Run, setting_text
from hermes_nb.views.columns import counts, field, floats, spread, texts
from hermes_nb.views.differences import Differences
from hermes_nb.views.frames.tables import table
from hermes_nb.views.ranking import Ranking
from hermes_nb.views.shown import shown, view_of
from hermes_nb.views.tether import Again, tie
from hermes_nb.views.wording import roots_of


def comparison_frame(comparison: Comparison, again: Again | None = None) -> pd.DataFrame:
    """One row per condition and arm. `again` ranks some of its runs anew, after an edit."""
    rows = comparison.rows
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
        **spread("config.", field(rows, "config")),
    }
    label = (
        f"{comparison.request.title}: {comparison.metric} at {setting_text(comparison.request.at)}"
    )
    roots = roots_of(comparison.runs)
    frame = shown(columns, Ranking(comparison))
    return tie(frame, label, roots=roots, comparison=comparison, again=again)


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
    settings = engine.differing_settings(comparison.runs)
    arms = [
        arm for arm in dict.fromkeys([*field(comparison.rows, "arm"), *settings]) if arm in settings
    ]
    columns = {"arm": texts(arms), **spread("config.", [settings[arm] for arm in arms])}
    return shown(columns, Differences(comparison.request.title, roots_of(comparison.runs)))


def arm_frame(comparison: Comparison, arm: str) -> pd.DataFrame:
    """The runs behind one arm, including those that its value leaves out."""
    rows = [row for row in comparison.rows if row.arm == arm]
    wanted = {(comparison.metric, row.condition) for row in rows}
    listed = {name for row in rows for name in row.runs}
    found: list[tuple[Run, Metric | None]] = []
    for run in comparison.runs:
        if run.arm == arm or run.name in listed:
            scores = [each for each in run.metrics if (each.name, each.condition) in wanted]
            found += [(run, score) for score in scores] or [(run, None)]
    columns: dict[str, list[Any]] = {
        "name": [run.name for run, _ in found],
        "condition": [metric and metric.condition for _, metric in found],
        "seed": [run.seed for run, _ in found],
        "status": [run.status for run, _ in found],
        "metric": [metric and metric.name for _, metric in found],
        "value": [metric and metric.value for _, metric in found],
        "source_path": [run.path_of(metric) for run, metric in found],
    }
    title = f"{arm}: the final value of each run"
    return table(columns, list(columns), title=title, roots=roots_of(comparison.runs))
