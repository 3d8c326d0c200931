"""The views of one run in full, and of many runs' curves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hermes_nb.compare.wording import counted
from hermes_nb.masking import shown_settings
from hermes_nb.model import Run
from hermes_nb.views.formatting import short_cells, shown_setting, without_roots
from hermes_nb.views.listing import Listing
from hermes_nb.views.page import UNKNOWN, Banner, Block, Cell, Column, Grid, Room, Title, Verbatim
from hermes_nb.views.paging import paged
from hermes_nb.views.typed_columns import plain_values, seeds, typed
from hermes_nb.vocabulary.history import TOLD
from hermes_nb.vocabulary.roles import split_of

_LEVELS = "▁▂▃▄▅▆▇█"
_SPARK_WIDTH = 16
_FIGURES = ("step", "min", "max", "points", "n", "stderr", "sd")


def run_facts(run: Run) -> dict[str, str | None]:
    """What is known of a run, apart from its numbers and settings."""
    always = ("project", "name", "family", "arm", "seed", "status", "started", "adapter")
    optional = {
        "fold": run.fold,
        "title": run.title,
        "commit": run.commit,
        "command": " ".join(filter(None, (run.script, *(run.argv or ())))),
        "final": run.final,
        "steps": run.step_axis,
        "history": "; ".join(dict.fromkeys(TOLD[m.history] for m in run.metrics if m.history)),
        "processes": str(run.processes) if run.processes > 1 else None,
        "grouping": run.rule,
        "stale": run.stale,
    }
    return {
        **{name: getattr(run, name) or None for name in always},
        **{name: value for name, value in optional.items() if value},
    }


def run_files(run: Run) -> list[str]:
    others = (*run.files, *(metric.source for metric in run.metrics if metric.source))
    return [path for path in dict.fromkeys((run.source_path, *others)) if path]


def _metric_records(run: Run) -> list[dict[str, Any]]:
    return [
        {
            "condition": metric.condition,
            "metric": metric.name,
            "split": split_of(metric),
            "value": metric.value,
            **{figure: getattr(metric, figure) for figure in _FIGURES},
        }
        for metric in run.metrics
    ]


@dataclass(frozen=True)
class Detail:
    run: Run

    def data(self) -> dict[str, object]:
        run = self.run
        facts = {**run_facts(run), "source_path": run.path_of(), "notes": run.notes}
        facts["seed"] = plain_values(seeds([run.seed]))[0]  # typed as in a frame of runs
        return {"run": {**facts, "config": shown_settings(run), "metrics": _metric_records(run)}}

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        run = self.run
        facts = run_facts(run)
        blocks: list[Block] = [Title(run.name, run.project)]
        if run.stale:
            blocks.append(Banner("warning", "warn", without_roots(run.stale, [run.root])))
        if run.notes:
            blocks.append(Verbatim(run.notes))
        rest = [
            ("final value" if key == "final" else key, value)
            for key, value in facts.items()
            if key not in ("project", "name", "stale")
        ]
        files = run_files(run)
        rest += [("source" if not n else "", path) for n, path in enumerate(files[:8])]
        if len(files) > 8:
            rest.append(("", f"and {counted(len(files) - 8, 'more file')}"))
        data = [
            (f"data {f.field}", f"{f.value} ({f.grade}: {f.evidence})") for f in run.corpus_facts
        ]
        blocks.append(self._pairs([*rest, *data]))
        # A run is opened to be read in full, so it gets more rows than a list does.
        room = replace(room, rows=room.rows * 2)
        if records := _metric_records(run):
            columns = {key: [record[key] for record in records] for key in records[0]}
            known = {k: typed(v) for k, v in columns.items() if any(x is not None for x in v)}
            blocks.append(Title("Metrics", f"{len(records):,}", is_section=True))
            blocks += Listing().table(pd.DataFrame(known), room)
        if config := shown_settings(run):
            settings = self._pairs([(k, shown_setting(v)) for k, v in config.items()])
            title = Title("Settings", f"{len(config):,}", is_section=True)
            blocks += [title, *paged(settings, len(config), room, "setting")]
        return blocks

    def _pairs(self, pairs: Sequence[tuple[str, str | None]]) -> Grid:
        values = [UNKNOWN if v is None else without_roots(v, [self.run.root]) for _, v in pairs]
        keys = [Cell(key, "quiet") for key, _ in pairs]
        return Grid([Column("", keys), Column("", short_cells(values, 600), "prose")])


@dataclass(frozen=True)
class Curves:
    """Thousands of points say little as rows, so each curve is shown as one line."""

    title: str

    def data(self) -> dict[str, object]:
        return {"title": self.title}

    def blocks(self, frame: pd.DataFrame, room: Room) -> list[Block]:
        if frame.empty:
            empty = "No curves: these runs record one value of each metric, not one for each step."
            return Listing(self.title, empty=empty).blocks(frame, room)
        keys = ["name", "arm", "seed", "condition", "metric"]
        lines = (
            frame.groupby(keys, dropna=False, sort=False)
            .agg(
                points=("step", "size"),
                step=("step", "last"),
                curve=("value", sparkline),
                value=("value", lambda values: values.iloc[-1]),
                min=("value", "min"),
                max=("value", "max"),
            )
            .reset_index()
        )
        note = (
            f"One line for each curve, ending at step and value. The frame has all "
            f"{counted(len(frame), 'point')}; df.ledger.plot() draws them."
        )
        preferred = ("arm", "curve", "value", "metric", "condition", "seed", "step", "points")
        view = Listing(self.title, (note,), preferred=(*preferred, "min", "max", "name"))
        return view.blocks(lines, room)


def sparkline(values: Sequence[float]) -> str:
    """A curve's shape on its own scale, with `×` where it was not a number."""
    parts = np.array_split(np.asarray(values, dtype=float), min(len(values), _SPARK_WIDTH))
    means = [float(part.mean()) if np.isfinite(part).all() else math.nan for part in parts]
    finite = [mean for mean in means if math.isfinite(mean)] or [0.0]
    low, span = min(finite), (max(finite) - min(finite)) or 1.0
    return "".join(
        _LEVELS[round((mean - low) / span * (len(_LEVELS) - 1))] if math.isfinite(mean) else "×"
        for mean in means
    )
