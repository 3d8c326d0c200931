"""What one row of a table is: a step of a curve, a scored item, or a run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from hermes_nb.adapters.files.columns import Rows as Rows
from hermes_nb.adapters.files.entries import Entry, Labels, as_measure, setting_of
from hermes_nb.adapters.files.reshaping import with_metrics_as_columns
from hermes_nb.limits import ROWS
from hermes_nb.metrics.directions import built_in_name
from hermes_nb.metrics.labels import is_method, label_kind, mostly
from hermes_nb.metrics.roles import METRIC_ROLES, is_incidental, role_of
from hermes_nb.metrics.summary import from_curve, from_samples
from hermes_nb.metrics.values import is_round, whole
from hermes_nb.metrics.words import WORDS, joined, leaf, words
from hermes_nb.model import Curve, Samples, setting_text

RowReader = Callable[[Mapping[str, Any]], list[Entry]]

_LONGEST_LABEL = 120
_MANY_ROWS = 200
_OUTCOMES = {"success", "correct", "iscorrect", "passed", "pass", "solved", "match", "em", "won"}


def read_rows(rows: Rows, read_row: RowReader) -> list[Entry]:
    if not rows.size:
        return []
    if _are_items(rows):
        return _read_items(rows)
    rows = with_metrics_as_columns(rows)
    if entries := _read_curves(rows):
        return entries
    return _read_runs(rows, read_row)


def _scores(rows: Rows) -> list[str]:
    return [n for n in rows.numeric if role_of(n) in METRIC_ROLES and n not in rows.settings]


def _outcomes(rows: Rows) -> list[str]:
    """Yes-or-no columns that score an item."""
    return [
        name
        for name in rows.truths
        if (_OUTCOMES.intersection(words(leaf(name))) or built_in_name(name))
        and name not in rows.settings
    ]


def _grouping_columns(rows: Rows, with_seeds: bool = True) -> list[str]:
    """Columns that say which run a row belongs to."""
    return [
        name
        for name in rows.columns
        if 1 < rows.distinct(name) <= rows.size / 2
        and (
            (label_kind(name) in ("families", "conditions", "arms") and name not in _scores(rows))
            or (with_seeds and role_of(name) in ("seed", "fold"))
            or (label_kind(name) == "tuned" and name in rows.texts)
        )
    ]


def _labels(names: Sequence[str], cells: Sequence[Any]) -> Labels:
    return tuple(
        (
            "" if name.startswith(("column ", "Unnamed")) else name,
            cell.strip() if isinstance(cell, str) else setting_text(setting_of(cell)),
        )
        for name, cell in zip(names, cells, strict=True)
        if cell is not None and cell != ""
    )


def _shared_entry(rows: Rows, names: list[str], key: Sequence[Any], places: list[int]) -> Entry:
    """An entry for some rows, with the settings on which they all agree."""
    entry = Entry(_labels(names, key))
    for name, cells in rows.columns.items():
        is_setting = name not in rows.numeric or role_of(name) in ("setting", "seed", "fold")
        if is_setting or name in names or name in rows.settings or role_of(name) == "count":
            found = {cells[place] for place in places} - {None}
            if len(found) == 1 and name not in _outcomes(rows):
                if role_of(name) == "count":
                    entry.add(name, found.pop())
                else:
                    entry.config[name] = setting_of(found.pop())
    return entry


def _number(cell: Any) -> float | None:
    if type(cell) is float:
        return cell
    measure = as_measure(cell)
    return measure.value if measure else float(cell) if isinstance(cell, bool) else None


def _are_items(rows: Rows) -> bool:
    """Whether each row scores one question, utterance or episode."""
    if rows.size < 2 or any(
        role_of(name) == "count" and joined(name) != "total" for name in rows.numeric
    ):
        return False
    ids = rows.named("samples")
    evidence = [name for name in rows.named("sample_evidence") if rows.distinct(name) > 1]
    per_group = rows.size / len(rows.groups(_grouping_columns(rows, with_seeds=False)))
    if any(label_kind(n) == "arms" and rows.distinct(n) == rows.size for n in rows.texts):
        return bool(evidence) and rows.size >= 20
    if evidence and (len(evidence) > 1 or ids or _outcomes(rows)):
        return per_group >= 2
    has_step = any(
        role_of(name) == "step" and not joined(name).endswith("s") for name in rows.numeric
    )
    if _outcomes(rows) and not any(map(_is_aggregate, _scores(rows))):
        return per_group >= 5 or bool(ids)
    is_swept = any(label_kind(name) == "tuned" and rows.distinct(name) > 1 for name in rows.columns)
    named_ids = [
        name for name in ids if joined(name) not in ("id", "idx", "index") or rows.size >= 20
    ]
    return (
        bool(named_ids)
        and not has_step
        and not is_swept
        and per_group >= 3
        and not any(
            mostly(is_method, map(str, rows.columns[name])) for name in ids if name in rows.texts
        )
    )


def _is_aggregate(name: str) -> bool:
    return not {"acc", "accuracy", "rate", "mean", "avg", "auc"}.isdisjoint(words(name))


def _read_items(rows: Rows) -> list[Entry]:
    """One run for each arm, holding the mean of each score over its items."""
    not_scores = {*rows.named("sample_evidence"), *rows.named("samples")}
    scores = [name for name in (*_outcomes(rows), *_scores(rows)) if name not in not_scores]
    if not any(role_of(name) != "cost" for name in scores):
        return []
    scores += [
        name
        for name in rows.numeric
        if role_of(name) == "unknown" and name not in not_scores and not _is_level(rows, name)
    ]
    seeds = [name for name in rows.columns if role_of(name) == "seed"]
    ids = [*rows.named("samples"), *seeds, *(n for n in rows.numeric if role_of(n) == "step")]
    names = [n for n in _grouping_columns(rows, bool(rows.named("samples"))) if n not in not_scores]
    # A subject or category that parts the items of a single run is a breakdown, not a condition.
    names = [
        n for n in names if joined(n) not in ("category", "subject", "label", "name", "target")
    ]
    entries = []
    for key, places in rows.groups(names).items():
        entry = _shared_entry(rows, names, key, places)
        for name in scores:
            scored = [p for p in places if _number(rows.columns[name][p]) is not None]
            if scored:
                entry.add_metric(from_samples(name, _samples(rows, name, ids, scored)))
        entries.append(entry)
    return entries


def _samples(rows: Rows, name: str, ids: list[str], places: list[int]) -> Samples:
    def texts(column: str) -> list[str]:
        return [setting_text(rows.columns[column][place]) for place in places]

    identity = next((found for c in ids if len(set(found := texts(c))) == len(places)), None)
    clusters = next(map(texts, rows.named("clusters")), None)
    reference = next((c for c in rows.texts if joined(c) in ("target", "reference", "ref")), None)
    weights = None
    if reference and built_in_name(name) in ("wer", "cer"):
        by_word = built_in_name(name) == "wer"
        weights = [float(len(text.split() if by_word else text)) for text in texts(reference)]
    values = [_number(rows.columns[name][place]) or 0.0 for place in places]
    return Samples(identity, values, clusters, weights)


def _read_curves(rows: Rows) -> list[Entry]:
    """One run for each group of rows that a step column orders, or nothing if none does."""
    order = WORDS["role"]["steps"]
    steps = [name for name in rows.numeric if role_of(name) == "step" and name not in rows.settings]
    steps.sort(key=lambda name: order.get(joined(name), order.get(joined(leaf(name)), 0)))
    names = _grouping_columns(rows)
    if not steps:
        return [] if names or not _is_bare_history(rows) else [_curves(rows, [], (), None)]
    if any(label_kind(n) == "arms" and rows.distinct(n) * 2 > rows.size > 1 for n in rows.texts):
        return []
    for extra in ([], _swept_columns(rows, names)):
        groups = rows.groups(names + extra)
        if len(groups) * 2 > rows.size > 1:
            break
        for step in steps:
            if all(_is_ordered(rows.columns[step], places) for places in groups.values()):
                if rows.size > 1 and rows.distinct(step) == 1 and step != steps[-1]:
                    continue
                if _is_budget(rows, step):
                    return []
                return [_curves(rows, names + extra, key, step, groups[key]) for key in groups]
    # A resumed or restarted job goes back in its steps. The last row written is still its end.
    groups = rows.groups(names)
    if (
        not _swept_columns(rows, names)
        and rows.distinct(steps[0]) > 2
        and not _is_budget(rows, steps[0])
    ):
        return [_curves(rows, names, key, steps[0], places) for key, places in groups.items()]
    return []


def _is_budget(rows: Rows, step: str) -> bool:
    """`epochs` beside other settings, or one `epoch` for all rows, is a setting of each run."""
    if rows.size > 1 and rows.distinct(step) == 1:
        return True
    varied = [
        n for n in rows.columns if n != step and rows.distinct(n) > 1 and n not in _scores(rows)
    ]
    is_plural = joined(step).endswith("s") and "total" not in joined(step)
    return (
        is_plural
        and rows.size < 30
        and any(label_kind(n) and n not in _grouping_columns(rows) for n in varied)
    )


def _is_bare_history(rows: Rows) -> bool:
    """Rows of a training loss, with nothing that could tell one run from another."""
    scores = _scores(rows)
    others = [n for n in rows.columns if n not in scores and rows.distinct(n) > 1]
    is_training = any(built_in_name(name) in ("loss", "reward", "return") for name in scores)
    unlabelled = all(
        n.startswith(("column ", "Unnamed")) or joined(n) in ("lr", "learningrate", "timestamp")
        for n in others
    )
    is_sweep = rows.size < 20 and any(joined(name) in ("lr", "learningrate") for name in others)
    return (
        rows.size > 2
        and is_training
        and unlabelled
        and not is_sweep
        and not set(others) & set(rows.texts)
    )


def _swept_columns(rows: Rows, names: list[str]) -> list[str]:
    """Further columns that take few values, and so could part the rows into several curves."""
    return [
        name
        for name in rows.columns
        if name not in names
        and 1 < rows.distinct(name) <= rows.size / 2
        and (
            role_of(name) == "setting"
            or name in rows.texts
            or name in rows.settings
            or _is_level(rows, name)
        )
        and not is_incidental(name)
    ]


def _is_level(rows: Rows, name: str) -> bool:
    cells = {_number(cell) for cell in rows.columns[name]}
    return role_of(name) == "unknown" and all(c is not None and is_round(c) for c in cells)


def _is_ordered(cells: list[Any], places: list[int]) -> bool:
    steps = [step for place in places if (step := _number(cells[place])) is not None]
    return 2 * len(steps) >= len(places) and all(a <= b for a, b in pairwise(steps))


def _curves(
    rows: Rows,
    names: list[str],
    key: Sequence[Any],
    step: str | None,
    places: list[int] | None = None,
) -> Entry:
    places = places or list(range(rows.size))
    entry = _shared_entry(rows, names, key, places)
    steps, last = [], 0.0
    for count, place in enumerate(places):
        stated = _number(rows.columns[step][place]) if step else float(count)
        steps.append(last := last if stated is None or stated != stated else stated)
    for name in rows.numeric:
        if name in entry.config or role_of(name) not in (*METRIC_ROLES, "unknown", "spread"):
            continue
        cells = rows.columns[name]
        points = [
            (s, v)
            for s, p in zip(steps, places, strict=True)
            if cells[p] is not None and (v := _number(cells[p])) is not None
        ]
        if not points or name.startswith(("column ", "Unnamed")):
            continue
        if role_of(name) == "spread":
            entry.add(name, points[-1][1])
        elif role_of(name) == "unknown" and len({v for _, v in points}) == 1 and len(points) > 1:
            entry.config[name] = whole(points[0][1])
        else:
            entry.add_metric(from_curve(name, Curve(*zip(*points, strict=True))))
            if role_of(name) == "unknown":
                entry.reasons[name] = "it is logged step by step"
    entry.settle()
    return entry


def _read_runs(rows: Rows, read_row: RowReader) -> list[Entry]:
    """One run for each row, labelled by the columns that tell the rows apart."""
    if rows.size > _MANY_ROWS and not _scores(rows) and not rows.named("arms"):
        return []  # a dataset
    ROWS.check(rows.size)
    names = _identity(rows)
    entries = []
    for key, places in rows.groups(names).items():
        for repeat, place in enumerate(places, 1):
            labels = _labels(names, key)
            if len(places) > 1 or (not labels and rows.size > 1):
                labels += (("row", str(repeat)),)
            for entry in read_row(rows.records[place]):
                entry.labels = labels + entry.labels
                entries.append(entry)
    return entries if any(e.metrics or e.undecided or e.unnamed for e in entries) else []


def _identity(rows: Rows) -> list[str]:
    """Names first, then seeds, then only as many settings as it takes."""
    varying = [
        name
        for name in rows.columns
        if rows.distinct(name) > 1 or (rows.distinct(name) and None in rows.columns[name])
    ]
    scores = set(_scores(rows))
    texts = [
        name
        for name in varying
        if name in rows.texts
        and (label_kind(name) or not is_incidental(name))
        and joined(name) not in WORDS["label"]["statuses"]
        and role_of(name) not in METRIC_ROLES - {"score"}
        and all(len(str(cell)) <= _LONGEST_LABEL for cell in rows.columns[name])
    ]
    named = [name for name in texts if label_kind(name) in ("families", "conditions", "arms")]
    chosen = named + [name for name in varying if role_of(name) in ("seed", "fold")]
    others = [
        name
        for name in varying
        if name not in scores and name not in rows.texts and not is_incidental(name)
    ]
    candidates = [
        *texts,
        *(name for name in others if label_kind(name) == "tuned"),
        *(
            name
            for name in others
            if role_of(name) in ("setting", "step", "count")
            or name in rows.settings
            or name in rows.truths
        ),
        *(name for name in others if _is_level(rows, name)),
        *(name for name in varying if name in rows.texts and role_of(name) == "unknown"),
    ]
    count = len(rows.groups(chosen))
    for name in candidates:
        if (
            count < rows.size
            and name not in chosen
            and (more := len(rows.groups([*chosen, name]))) > count
        ):
            chosen.append(name)
            count = more
    return [name for name in rows.columns if name in chosen]
