"""Records as DataFrames that show themselves. Each is built by columns, which keeps it quick."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from hermes_nb import compare as engine
from hermes_nb.compare.report import Comparison
from hermes_nb.compare.wording import counted
from hermes_nb.errors import listing
from hermes_nb.metrics.directions import direction_of
from hermes_nb.metrics.roles import split_in
from hermes_nb.model import Direction, Metric, Run, replace, setting_text
from hermes_nb.views.columns import counts, floats, seeds, spread, texts, typed
from hermes_nb.views.listing import Differences, Listing
from hermes_nb.views.ranking import Ranking
from hermes_nb.views.run_views import Curves, Detail, run_facts, run_files
from hermes_nb.views.shown import shown, view_of
from hermes_nb.views.tether import Again, tie
from hermes_nb.views.wording import roots_of

_NO_RUNS = "No runs. `%runs scan DIR` reads a folder, and `%runs families` shows what was read."
_CLAIM_COLUMNS = ("location", "run", "metric", "claimed", "recorded", "result")


def table(
    rows: Sequence[Mapping[str, Any]] | Mapping[str, Sequence[Any]],
    columns: Sequence[str],
    *,
    title: str = "",
    notes: Iterable[str] = (),
    empty: str = "",
    roots: Iterable[str] = (),
) -> pd.DataFrame:
    """Any rows, or any columns, as a frame. None shows as `?`, and an empty string as nothing.

    What follows ": " in the title is shown quietly, and a note of several lines verbatim. Paths
    under one of the `roots` are displayed relative to it.
    """
    if not isinstance(rows, Mapping):
        rows = {name: [row.get(name) for row in rows] for name in columns}
    view = Listing(title, tuple(notes), empty, tuple(map(str, roots)))
    return shown({name: typed(list(rows.get(name, ()))) for name in columns}, view)


def _field(records: Iterable[object], name: str) -> list[Any]:
    return list(map(attrgetter(name), records))


def _identity(runs: Sequence[Run]) -> dict[str, Any]:
    names = {name: texts(_field(runs, name)) for name in ("project", "name", "family", "arm")}
    columns = {**names, "seed": seeds(_field(runs, "seed"))}
    if any(run.fold is not None for run in runs):
        columns["fold"] = seeds(_field(runs, "fold"))
    return {**columns, "status": texts(_field(runs, "status"))}


def _repeated(columns: Mapping[str, Any], times: Sequence[int]) -> dict[str, Any]:
    places = np.repeat(np.arange(len(times)), np.array(times, dtype=np.intp))
    return {name: column.take(places) for name, column in columns.items()}


def _of_runs(
    columns: Mapping[str, Any],
    runs: Sequence[Run],
    title: str,
    preferred: str,
    folders: Sequence[str],
    empty: str | None,
) -> pd.DataFrame:
    roots = roots_of(runs)
    view = Listing(title, (), empty or _NO_RUNS, roots, tuple(preferred.split()))
    return tie(shown(columns, view), title, roots=roots, folders=tuple(folders))


def _scores(run: Run) -> dict[str, float]:
    if len({metric.condition for metric in run.metrics}) < 2:
        return {metric.name: metric.value for metric in run.metrics}
    return {_qualified(metric): metric.value for metric in run.metrics}


def _qualified(metric: Metric) -> str:
    return metric.name if metric.condition is None else f"{metric.condition}.{metric.name}"


def runs_frame(
    runs: Sequence[Run],
    headlines: Sequence[Metric | None],
    corpora: Sequence[str | None],
    folders: Sequence[str] = (),
    empty: str | None = None,
) -> pd.DataFrame:
    """One row per run, with a column for each metric and each setting."""
    conditions = [{metric.condition for metric in run.metrics} for run in runs]
    columns = {
        **_identity(runs),
        "started": texts(_field(runs, "started")),
        "headline_metric": texts([metric.name if metric else None for metric in headlines]),
        "headline_value": floats([metric.value if metric else None for metric in headlines]),
        "corpus": texts(corpora),
        "adapter": texts(_field(runs, "adapter")),
        "source_path": texts([run.path_of() for run in runs]),
    }
    # A run scored under one condition names it here; with several, they are in the column names.
    only = [found.pop() if len(found) == 1 else None for found in conditions]
    if any(condition is not None for condition in only):
        columns["condition"] = texts(only)
    scores = spread("metrics.", [_scores(run) for run in runs])
    columns |= {name: np.asarray(column, dtype=float) for name, column in scores.items()}
    columns |= spread("config.", _field(runs, "config"))
    preferred = "name headline_metric headline_value status family arm seed project "
    preferred += "condition " * ("condition" in columns) + "corpus started adapter source_path"
    return _of_runs(columns, runs, f"Runs: {len(runs):,}", preferred, folders, empty)


def metrics_frame(
    runs: Sequence[Run], folders: Sequence[str] = (), empty: str | None = None
) -> pd.DataFrame:
    """One row per run, condition and metric."""
    metrics = [metric for run in runs for metric in run.metrics]
    sizes = [len(run.metrics) for run in runs]
    own = {**_identity(runs), "source_path": texts([run.path_of() for run in runs])}
    columns = _repeated(own, sizes)
    paths = columns.pop("source_path")
    if any(map(attrgetter("source"), metrics)):
        paths = texts([path for run in runs for path in _metric_paths(run)])
    names = _field(metrics, "name")
    named = {name: split_in(name) for name in set(names)}
    columns |= {
        "condition": texts(_field(metrics, "condition")),
        "metric": texts(names),
        "split": texts([metric.split or named[metric.name] for metric in metrics]),
        **{name: floats(_field(metrics, name)) for name in ("value", "step", "min", "max")},
        **{name: counts(_field(metrics, name)) for name in ("points", "n")},
        "stderr": floats(_field(metrics, "stderr")),
        "source_path": paths,
    }
    title = f"Metrics: {counted(len(metrics), 'value')} from {counted(len(runs), 'run')}"
    preferred = "name metric value condition step min max n stderr points status split family arm "
    return _of_runs(columns, runs, title, preferred + "seed project source_path", folders, empty)


def _metric_paths(run: Run) -> list[str]:
    by_source = {metric.source: metric for metric in run.metrics}
    paths = {source: run.path_of(metric) for source, metric in by_source.items()}
    return [paths[metric.source] for metric in run.metrics]


def curves_frame(
    runs: Sequence[Run],
    metric: str | None,
    directions: Mapping[str, Direction] | None = None,
    compare: Callable[[], Comparison] | None = None,
) -> pd.DataFrame:
    """One row per point of each run's curve of a metric, or of every metric.

    `compare` gives the comparison whose verdict a plot of these curves should carry.
    """
    found = [
        (run, each, each.curve)
        for run in runs
        for each in run.metrics
        if each.curve is not None and metric in (None, each.name)
    ]
    own = {
        **_identity([run for run, _, _ in found]),
        "condition": texts([each.condition for _, each, _ in found]),
        "metric": texts([each.name for _, each, _ in found]),
        "source_path": texts([run.path_of(each) for run, each, _ in found]),
    }
    columns = _repeated(own, [len(curve.values) for _, _, curve in found])
    paths = columns.pop("source_path")
    columns["step"] = np.concatenate([floats([]), *(curve.steps for _, _, curve in found)])
    columns["value"] = np.concatenate([floats([]), *(curve.values for _, _, curve in found)])
    families = listing(dict.fromkeys(run.family for run in runs if run.family), 3)
    title = f"{families or 'Curves'}: {metric or 'every metric'} by step"
    known = {each.name: direction_of(each.name, directions or {}) for _, each, _ in found}
    frame = shown({**columns, "source_path": paths}, Curves(title))
    return tie(frame, title, roots=roots_of(runs), directions=known, compare=compare)


def holds_curves(frame: pd.DataFrame) -> bool:
    """Whether the rows are points of curves, and not, as in `metrics`, one summary of each."""
    needed = {"name", "arm", "condition", "metric", "step", "value"}
    return needed <= {*frame} and "points" not in frame


def detail_frame(run: Run) -> pd.DataFrame:
    """One row for each thing known of a run. `value` is text, and `number` its number, if any."""
    files = [replace(run, source_path=path).path_of() for path in run_files(run)]
    rows: list[tuple[str, str, object]] = [
        *(("run", name, value) for name, value in run_facts(run).items()),
        *(("source", "source_path", path) for path in files),
        *([("notes", "notes", run.notes)] if run.notes else []),
        *(("metric", _qualified(metric), metric.value) for metric in run.metrics),
        *(("config", key, value) for key, value in run.config.items()),
    ]
    values = [value for _, _, value in rows]
    columns = {
        "section": texts([section for section, _, _ in rows]),
        "key": texts([key for _, key, _ in rows]),
        "value": texts([None if value is None else str(value) for value in values]),
        "number": floats([_number(value) for value in values]),
    }
    return shown(columns, Detail(run))


def _number(value: object) -> float | None:
    is_number = isinstance(value, float) or (type(value) is int and value.bit_length() < 1000)
    return value if is_number else None  # type: ignore[return-value]


def claims_frame(claims: Sequence[object]) -> pd.DataFrame:
    """One row per claim, from records with the fields of the contract and any others."""
    rows = [msgspec.to_builtins(claim) for claim in claims]
    columns = list(dict.fromkeys([*_CLAIM_COLUMNS, *(key for row in rows for key in row)]))
    results = Counter(row["result"] for row in rows)
    tally = ", ".join(f"{count:,} {result}" for result, count in results.most_common())
    example = "<!-- claim: PROJECT/RUN metric=NAME value=NUMBER -->"
    title = f"Claims: {tally}" if rows else "Claims"
    return table(rows, columns, title=title, empty=f"None found. A claim looks like {example}")


def comparison_frame(comparison: Comparison, again: Again | None = None) -> pd.DataFrame:
    """One row per condition and arm. `again` ranks some of its runs anew, after an edit."""
    rows = comparison.rows
    columns = {
        "condition": texts(_field(rows, "condition")),
        "rank": counts(_field(rows, "rank")),
        "arm": texts(_field(rows, "arm")),
        **{name: floats(_field(rows, name)) for name in ("value", "sd")},
        "seeds": np.array(_field(rows, "seeds"), dtype=np.int64),
        **{name: floats(_field(rows, name)) for name in ("gap", "gap_low", "gap_high", "step")},
        "corpus": texts(_field(rows, "corpus")),
        "flags": texts([", ".join(row.flags) for row in rows]),
        "runs": pd.Series(_field(rows, "runs"), dtype=object).array,
        "source_path": texts([next(iter(row.source_paths), None) or None for row in rows]),
        **spread("config.", _field(rows, "config")),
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
        arm
        for arm in dict.fromkeys([*_field(comparison.rows, "arm"), *settings])
        if arm in settings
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
