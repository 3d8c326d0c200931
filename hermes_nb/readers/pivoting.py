"""Tables that name their metrics in cells, turned so that each metric is a column."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

from hermes_nb.formats.rounding import agree
from hermes_nb.model import setting_text
from hermes_nb.readers.columns import HEADER, Rows, number
from hermes_nb.readers.entries import UNNAMED_SCORE
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import is_method, label_kind, names_statistic, take_fold, take_seed
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of, split_in
from hermes_nb.vocabulary.words import WORDS, joined

_MOST_STATISTICS = 12
_REPORT_AVERAGES = ("macroavg", "weightedavg", "avgtotal")


def with_metrics_as_columns(rows: Rows) -> Rows:
    for reshape in (
        _from_turned,
        _from_report,
        _from_statistic_column,
        _from_metric_column,
        _from_split_column,
        _from_repeat_columns,
    ):
        rows = (reshape(rows) or rows).pinned(rows.pins)
    return rows


def _cells(rows: Rows, name: str) -> set[str]:
    return {str(cell) for cell in rows.columns[name] if cell is not None}


def _is_metric(name: str) -> bool:
    return role_of(name) in METRIC_ROLES


def _from_turned(rows: Rows) -> Rows | None:
    """A column for each run, in which settings of all types stand above the scores."""
    first, *others = rows.columns or [""]
    if not others or first not in rows.texts or first in rows.pins or label_kind(first):
        return None
    names = [str(cell) for cell in rows.columns[first]]
    if len(set(names)) < rows.size or not any(map(built_in_name, names)):
        return None
    by_row = list(zip(*(rows.columns[name] for name in others), strict=True))
    kinds = [{number(cell) is None for cell in row if cell is not None} for row in by_row]
    if {True} not in kinds or any(len(kind) > 1 for kind in kinds):
        return None
    if sum(role_of(name) in ("setting", "seed") or bool(label_kind(name)) for name in names) < 2:
        return None
    turned = [
        ({} if column.isdecimal() else {HEADER: column})
        | {
            name: cell
            for name, cell in zip(names, rows.columns[column], strict=True)
            if cell is not None
        }
        for column in others
    ]
    return Rows(turned).pinned({HEADER: "arm"})


def _from_report(rows: Rows) -> Rows | None:
    """A row for each class, with averages below, is one run."""
    first = next(iter(rows.columns), None)
    if (
        first is None
        or first in rows.pins
        or not (
            joined(first) in ("class", "classname", "classid")
            or (joined(first) in ("label", "category") and _are_by_class(rows, first))
            or any(joined(cell) in _REPORT_AVERAGES for cell in _cells(rows, first))
        )
    ):
        return None
    if rows.distinct(first) < rows.size:
        return None
    record: dict[str, Any] = {}
    for place, label in enumerate(rows.columns[first]):
        for name in rows.numeric:
            if name != first and (label != "accuracy" or label not in record):
                key = label if label == "accuracy" else f"{setting_text(label)}.{name}"
                record[key] = rows.columns[name][place]
    return Rows([record])


def _are_by_class(rows: Rows, first: str) -> bool:
    scores = {built_in_name(name) for name in rows.with_role("score")}
    are_parts = bool(scores) and scores <= {*WORDS["role"]["in_parts"]} - {"loss", "reward"}
    return are_parts and not any(map(is_method, _cells(rows, first)))


def _from_statistic_column(rows: Rows) -> Rows | None:
    """A column that says mean or std, as `describe()` gives, makes `acc.mean` of `acc`."""
    for name in (name for name in rows.texts if name not in rows.pins):
        cells = _cells(rows, name) if rows.distinct(name) <= _MOST_STATISTICS else set()
        has_spread = any(role_of(cell) == "spread" for cell in cells)
        if len(cells) > 1 and has_spread and all(map(_is_statistic, cells)):
            numbers = rows.with_role(*METRIC_ROLES, "unknown")
            return _pivot(rows, name, {score: (f"{score}.", "") for score in numbers})
    return None


def _is_statistic(cell: str) -> bool:
    return names_statistic(cell) or role_of(cell) == "count" or cell.endswith("%")


def _from_metric_column(rows: Rows) -> Rows | None:
    """A column of metric names, beside one column of values or one column for each arm."""
    if any(map(built_in_name, rows.with_role("score"))):
        return None
    naming = next((name for name in rows.texts if _names_metrics(rows, name)), None)
    if naming is None:
        return None
    values = [name for name in rows.named("values") if name != naming][:1]
    free = rows.with_role("unknown", "score", "cost")
    rivals = [
        n for n in free if n not in values and not names_statistic(n) and not rows.is_round(n)
    ]
    if values and len(rivals) > 1 and names_statistic(values[0]) and not rows.with_role("spread"):
        # `mean` beside several other columns is their average, or one more arm.
        free, values = rivals if _averages(rows, values[0], rivals) else free, []
    if values or len(free) == 1:
        value = (values or free)[0]
        spreads = rows.with_role("spread")
        return _pivot(
            rows, naming, {value: ("", ""), **{name: ("", f"_{name}") for name in spreads}}
        )
    if not free or rows.distinct(naming) < rows.size:
        return None
    names = [str(cell) for cell in rows.columns[naming]]
    if all(map(split_in, free)):
        return Rows(
            [{f"{c}.{n}": v for c in free for n, v in zip(names, rows.columns[c], strict=True)}]
        )
    turned = [{HEADER: c, **dict(zip(names, rows.columns[c], strict=True))} for c in free]
    return Rows(turned).pinned({HEADER: "arm"})


def _averages(rows: Rows, name: str, others: list[str]) -> bool:
    stated = number(rows.columns[name][0])
    found = [value for other in others if (value := number(rows.columns[other][0])) is not None]
    return stated is not None and bool(found) and agree(stated, fmean(found))


def _names_metrics(rows: Rows, name: str) -> bool:
    cells = _cells(rows, name)
    if name in rows.pins:
        return False  # the layout folds it
    if joined(name) in ("metric", "metrics", "metricname", "measure"):
        return True
    is_label = label_kind(name) is not None and joined(name) not in ("name", "tag")
    return (
        not is_label
        and len(cells) < 500
        and any(map(built_in_name, cells))
        and (3 * sum(map(_is_metric, cells)) >= len(cells))
    )


def _from_split_column(rows: Rows) -> Rows | None:
    """A column that says train, val or test makes `val.loss` of `loss`."""
    for name in rows.named("splits"):
        cells = _cells(rows, name)
        scores = rows.with_role(*METRIC_ROLES, "spread", "count")
        if len(cells) > 1 and all(map(split_in, cells)) and not any(map(split_in, scores)):
            return (
                _pivot(rows, name, {score: ("", f".{score}") for score in scores})
                if scores
                else None
            )
    return None


def _from_repeat_columns(rows: Rows) -> Rows | None:
    """Columns such as `acc_seed0` or `fold_1` make a row of each seed or fold."""
    for kind, take in (("seed", take_seed), ("fold", take_fold)):
        repeats: dict[str, dict[str, str]] = {}
        for column in rows.numeric:
            metric, count = take(column)
            if count and kind in column.lower() and "." not in column:
                repeats.setdefault(count, {})[column] = metric or UNNAMED_SCORE
        if len(repeats) > 1:
            return Rows([r for record in rows.records for r in _repeats(record, kind, repeats)])
    return None


def _repeats(
    record: Mapping[str, Any], kind: str, repeats: Mapping[str, Mapping[str, str]]
) -> Iterator[dict[str, Any]]:
    numbered = {column for columns in repeats.values() for column in columns}
    rest = {name: cell for name, cell in record.items() if name not in numbered}
    for count, columns in repeats.items():
        scores = {metric: record[name] for name, metric in columns.items() if name in record}
        yield {**rest, kind: count, **scores}
        # The row's other numbers are given once, or they would pass for replicates.
        rest = {name: cell for name, cell in rest.items() if not _is_result(name)}


def _is_result(name: str) -> bool:
    return _is_metric(name) or names_statistic(name) or role_of(name) == "spread"


def _pivot(rows: Rows, naming: str, affixes: dict[str, tuple[str, str]]) -> Rows:
    """One record for the rows that differ only in `naming`. A repeat starts another record.

    `affixes` gives, for each column of values, the text before and after the cell of `naming`.
    """
    others = [name for name in rows.columns if name != naming and name not in affixes]
    identity = [
        name
        for name in others
        if role_of(name) in ("step", "seed", "fold")
        or label_kind(name)
        or name in rows.pins
        or (name in rows.texts and _could_group(rows, name, naming))
        or (role_of(name) == "setting" and rows.distinct(name) * 2 <= rows.size)
    ]
    records: list[dict[str, Any]] = []
    for places in rows.groups(identity).values():
        record: dict[str, Any] = {}
        for place in places:
            label = rows.columns[naming][place]
            cells = {
                f"{before}{label}{after}": rows.columns[name][place]
                for name, (before, after) in affixes.items()
            }
            if label is None:
                continue
            if not record or not record.keys().isdisjoint(cells):
                record = {name: rows.columns[name][place] for name in identity}
                records.append(record)
            record |= cells
    return Rows(records)


def _could_group(rows: Rows, name: str, naming: str) -> bool:
    """Not a time stamp, which is new in each row, nor a unit, which follows the metric."""
    return rows.distinct(name) < rows.size and len(rows.groups([name, naming])) > rows.distinct(
        naming
    )
