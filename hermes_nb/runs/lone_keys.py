"""Keys that only their siblings explain: the one task or method that an object happens to hold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from hermes_nb.formats.file_names import without_suffix
from hermes_nb.model import Run, replace
from hermes_nb.readers import naming
from hermes_nb.vocabulary.labels import take_seed


def with_keys_read_alike(runs: Sequence[Run]) -> list[Run]:
    """In one folder, a key is a label everywhere if it is one anywhere.

    Alone in its object, `valley` can only be taken for the start of a name, `valley.acc`. And
    known datasets fold into one run as its conditions, which unknown ones beside them do not.
    """
    runs = _with_keys_as_columns(_with_lone_labels(runs))
    labels: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        if run.labels and run.metrics:
            last = next((v for k, v in reversed(run.labels) if not k and take_seed(v)[0]), None)
            labels[naming.folder_of(run.source_path)].update([last] if last else ())
    conditions: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        for metric in run.metrics:
            if metric.condition:
                conditions[naming.folder_of(run.source_path)].add(metric.condition)
    if not labels and not conditions:
        return list(runs)
    found = []
    for run in runs:
        folder = naming.folder_of(run.source_path)
        known = labels.get(folder, set())
        run = _with_lone_key(run, known | conditions.get(folder, set()))
        is_split = any(metric.condition in known for metric in run.metrics)
        found += _by_condition(run) if is_split and all(m.condition for m in run.metrics) else [run]
    return found


def _with_lone_labels(runs: Sequence[Run]) -> Sequence[Run]:
    """A log with one heading, or a table with one column, beside those with that and others."""
    if not any(run.lone_label for run in runs):
        return runs
    known = {(naming.folder_of(run.source_path), label) for run in runs for label in run.labels}
    return [
        replace(run, name=f"{without_suffix(run.source_path)}/{label[1]}", labels=(label,))
        if (label := run.lone_label)
        and not run.labels
        and (naming.folder_of(run.source_path), label) in known
        else run
        for run in runs
    ]


def _with_keys_as_columns(runs: Sequence[Run]) -> Sequence[Run]:
    """In `{"runs": [{"model": "a"}], "summary": {"a": ...}}`, the keys are the column `model`."""
    levels: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    both: set[tuple[str, str]] = set()  # a row with the keys and the column has two axes
    scores: dict[tuple[str, str], set[str]] = defaultdict(set)
    for run in runs:
        for column, value in run.labels:
            levels[run.source_path][column].add(value)
        if any(not column for column, _ in run.labels):
            both.update((run.source_path, column) for column, _ in run.labels)
    for run in runs:
        if (run.source_path, "") in both:
            for column, _ in run.labels:
                scores[run.source_path, column].update(metric.name for metric in run.metrics)
    names = {}
    for path, columns in levels.items():
        if len(keys := columns.get("", set())) > 1:
            holders = [c for c, own in columns.items() if keys <= own and (path, c) not in both]
            # With other scores, the keyed objects are a table of their own.
            if len(holders) == 1 and scores[path, ""] & scores[path, holders[0]]:
                names[path] = holders[0]
    return [
        replace(run, labels=tuple((column or name, value) for column, value in run.labels))
        if (name := names.get(run.source_path)) and [c for c, _ in run.labels].count("") == 1
        else run
        for run in runs
    ]


def _with_lone_key(run: Run, known: set[str]) -> Run:
    starts = {metric.name.partition(".")[0] for metric in run.metrics} if known else set()
    if len(starts) != 1 or (key := starts.pop()) not in known:
        return run
    if any(metric.condition or metric.name == key for metric in run.metrics):
        return run
    metrics = (replace(m, name=m.name.removeprefix(f"{key}."), condition=key) for m in run.metrics)
    return replace(run, metrics=tuple(metrics))


def _by_condition(run: Run) -> list[Run]:
    name = run.name if run.labels else without_suffix(run.source_path)
    return [
        replace(
            run,
            name=f"{name}/{key}",
            labels=(*run.labels, ("", key or "")),
            metrics=tuple(replace(m, condition=None) for m in run.metrics if m.condition == key),
        )
        for key in dict.fromkeys(metric.condition for metric in run.metrics)
    ]
