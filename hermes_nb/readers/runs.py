"""A file's entries as runs."""

from __future__ import annotations

from collections import defaultdict
from datetime import UTC, datetime
from functools import lru_cache

from hermes_nb.formats.file_names import without_suffix
from hermes_nb.formats.numbers import typed
from hermes_nb.model import Config, Metric, Run, Setting, Status, replace
from hermes_nb.readers import naming
from hermes_nb.readers.arms_in_names import with_arms_apart
from hermes_nb.readers.columns import is_unnamed
from hermes_nb.readers.entries import UNNAMED_SCORE, Entry, Labels
from hermes_nb.vocabulary.labels import is_method, mostly, take_step
from hermes_nb.vocabulary.words import WORDS, joined, leaf, words

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(WORDS["status"]["finished"], "finished"),
    **dict.fromkeys(WORDS["status"]["failed"], "failed"),
    **dict.fromkeys(WORDS["status"]["unfinished"], "unfinished"),
}


def result_runs(path: str, entries: list[Entry], notes: str | None) -> list[Run]:
    place = naming.place_of(path)
    entries = with_arms_apart(_methods_as_arms(entries))
    labelled = any(entry.labels for entry in entries)
    row_names = _row_names(path, entries) if labelled else {}
    runs = []
    for entry in entries:
        if not (entry.metrics or entry.labels or (entry.undecided and not labelled)):
            continue
        if not entry.metrics and not entry.undecided and entry.unnamed:
            continue
        metrics = _named_by_file(path, tuple(entry.metrics.values()))
        name = row_names[entry.labels] if entry.labels else _own_name(path, metrics)
        if place.step is not None:
            metrics = tuple(m if m.points else replace(m, step=place.step) for m in metrics)
        labels = {
            key: typed(value) for key, value in entry.labels if key not in ("", "row", "part")
        }
        run = Run(
            name=name,
            source_path=path,
            metrics=metrics,
            config=labels | {k: v for k, v in entry.config.items() if not is_unnamed(k)},
            labels=entry.labels,
            notes=notes,
            replaced=entry.replaced,
            undecided=entry.undecided,
            units=entry.units,
            step_axis=entry.step_axis or None,
            item_axis=entry.item_axis,
            lone_label=entry.lone_label,
            reasons=entry.reasons,
        )
        runs.append(_with_bookkeeping(run))
    return runs


def _row_names(path: str, entries: list[Entry]) -> dict[Labels, str]:
    """Where blanks leave two rows the same words, each word gets its column's name."""
    table = without_suffix(path)
    table = take_step(table)[0] or table
    names = {e.labels: "/".join([table, *map(_label_text, e.labels)]) for e in entries}
    kinds: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for labels, name in names.items():
        kinds[name].add(tuple(key for key, _ in labels if key))
    return {
        labels: "/".join([table, *map("=".join, labels)]) if len(kinds[name] - {()}) > 1 else name
        for labels, name in names.items()
    }


def _label_text(label: tuple[str, str]) -> str:
    key, value = label
    return (
        value
        if not key or key.startswith("key") or isinstance(typed(value), str)
        else f"{key}={value}"
    )


def _methods_as_arms(entries: list[Entry]) -> list[Entry]:
    """An object of numbers that are keyed by methods is an arm for each key."""
    if len(entries) != 1 or entries[0].metrics:
        return entries
    entry = entries[0]
    if len(entry.undecided) < 2 or not mostly(is_method, entry.undecided):
        return entries
    return [
        Entry(
            (("", arm),), dict(entry.config), {(UNNAMED_SCORE, None): Metric(UNNAMED_SCORE, value)}
        )
        for arm, value in entry.undecided.items()
    ]


def _named_by_file(path: str, metrics: tuple[Metric, ...]) -> tuple[Metric, ...]:
    """The bare values in `accuracy.csv` are accuracies."""
    named = naming.metric_in(path)
    if not named or any(joined(metric.name) == joined(named) for metric in metrics):
        return metrics
    return tuple(replace(m, name=named) if m.name.lower() == UNNAMED_SCORE else m for m in metrics)


def _own_name(path: str, metrics: tuple[Metric, ...]) -> str:
    """`wide_val_acc.txt`, which holds nothing else, is one of the files of the run `wide`."""
    is_named = len(metrics) == 1 and metrics[0].name == naming.metric_in(path)
    return naming.place_of(naming.without_metric(path) if is_named else path).name


def config_run(path: str, config: Config, header: str | None) -> Run:
    """Settings with no result yet. They are joined to their results, or stay `planned`."""
    name = naming.place_of(path).name
    run = Run(name=name, source_path=path, config=config, notes=header, status="planned")
    run = _with_bookkeeping(run)
    # A file that has no scores because its run failed, or is still going, says so.
    return replace(run, status="planned") if run.status == "finished" else run


@lru_cache(maxsize=1 << 14)
def _bookkeeping_kind(key: str) -> str | None:
    last = joined(leaf(key))
    if key.count(".") > 1:
        return None
    if last in ("error", "exception", "diverged", "failed") and "." not in key:
        return "error"
    return next((k for k in ("statuses", "starts", "commits") if last in WORDS["label"][k]), None)


def _with_bookkeeping(run: Run) -> Run:
    """Take the status, start time and commit out of the settings."""
    config = run.config
    for key in filter(_bookkeeping_kind, config):
        kind, value = _bookkeeping_kind(key), config[key]
        if kind == "statuses" and (status := _STATUSES.get(next(iter(words(str(value))), ""))):
            rest = {name: setting for name, setting in run.config.items() if name != key}
            run = replace(run, status=status, config=rest)
        elif kind == "error" and (value is True or (isinstance(value, str) and " " in value)):
            run = replace(run, status="failed")
        elif kind == "starts" and not run.started:
            run = replace(run, started=_moment(value))
        elif kind == "commits" and value:
            run = replace(run, commit=str(value))
    return run


def _moment(value: Setting) -> str | None:
    if isinstance(value, int | float) and 1e9 < value < 4e9:
        return datetime.fromtimestamp(value, UTC).isoformat(timespec="seconds")
    try:
        return datetime.fromisoformat(value).isoformat() if isinstance(value, str) else None
    except ValueError:
        return None
