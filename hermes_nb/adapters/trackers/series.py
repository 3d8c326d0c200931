"""Logged points to metrics, the same way for every tracker."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, islice
from typing import Any

from hermes_nb.adapters.base import Unit
from hermes_nb.errors import Unreadable, listing
from hermes_nb.formats.documents import parse_json_lines
from hermes_nb.formats.numbers import as_number
from hermes_nb.formats.tables import parse_table
from hermes_nb.limits import METRICS
from hermes_nb.metrics.summary import from_curve
from hermes_nb.model import Curve, Metric, Remark, replace
from hermes_nb.text import stream_lines

# Frameworks log these beside their metrics, to say where the run is.
_POSITIONS = frozenset(
    {"step", "epoch", "global_step", "trainer/global_step", "train/global_step", "train/epoch"}
)
# A loss that rounds to 0.0 after one above this did not get there by learning.
_CLIFF = 0.01
_ROWS_AT_ONCE = 50_000
_NUMBERS = (int, float)


class Series(dict[str, tuple["array[float]", "array[float]"]]):
    """The steps and values of each name, in the order in which they were logged."""

    def __missing__(self, name: str) -> tuple[array[float], array[float]]:
        METRICS.check(len(self) + 1)
        return self.setdefault(name, (array("d"), array("d")))

    def add(self, name: str, step: float, value: float) -> None:
        steps, values = self[name]
        steps.append(step)
        values.append(value)

    def add_row(self, step: float, row: Mapping[str, object]) -> None:
        for name, value in numbers_in(row).items():
            self.add(name, step, value)

    def extend(self, name: str, steps: Iterable[float], values: Iterable[float]) -> None:
        self[name][0].extend(steps)
        self[name][1].extend(values)

    def metrics(self, stated: Mapping[str, float] | None = None) -> tuple[Metric, ...]:
        """Each series' last point, unless the tool states a final value of its own."""
        found = {name: _last_point(name, *self[name]) for name in self if self[name][1]}
        for name, value in (stated or {}).items():
            if name not in found:
                found[name] = Metric(name, value)
            elif not _same(value, found[name].value):
                found[name] = replace(found[name], value=value, step=None, basis="stated")
        return results(found.values())


def _last_point(name: str, steps: Sequence[float], values: Sequence[float]) -> Metric:
    metric = from_curve(name, Curve(steps, values))
    return replace(metric, step=int(steps[-1])) if steps[-1] % 1 == 0 else metric


def _same(one: float, other: float) -> bool:
    return one == other or (math.isnan(one) and math.isnan(other))


def numbers_in(tree: Mapping[str, object], joint: str = ".") -> dict[str, float]:
    """The numbers of a nested mapping. Media, which trackers mark with `_type`, has none."""
    found: dict[str, float] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            if "_type" not in value:
                found |= {f"{key}{joint}{k}": v for k, v in numbers_in(value, joint).items()}
        elif (number := as_number(value)) is not None:
            found[str(key)] = number
    return found


def results(metrics: Iterable[Metric]) -> tuple[Metric, ...]:
    """A run's metrics without its counters, and with a divergence that was hidden put back."""
    found = {metric.name: metric for metric in metrics if metric.name not in _POSITIONS}
    for loss, norm, held_out, means in (
        ("loss", "grad_norm", "eval_loss", ("train_loss",)),
        ("train/loss", "train/grad_norm", "eval/loss", ("train/train_loss", "train_loss")),
    ):
        if loss in found and _hides_nan(found[loss], found.get(norm), found.get(held_out)):
            for name in found.keys() & {loss, *means}:
                found[name] = _diverged(found[name])
    return tuple(found.values())


def _hides_nan(loss: Metric, norm: Metric | None, held_out: Metric | None) -> bool:
    """Hugging Face's Trainer leaves out non-finite losses, and logs the empty mean as 0.0."""
    evaluated_nan = held_out is not None and not math.isfinite(held_out.value)
    if norm is None:
        before = [value for value in loss.curve.values if value] if loss.curve else []
        fell = held_out is None and bool(before) and before[-1] > _CLIFF and loss.name == "loss"
        return loss.value == 0 and (evaluated_nan or fell)
    # One overflow of the norm is routine in half precision, so it needs a second witness.
    return not math.isfinite(norm.value) and (loss.value == 0 or evaluated_nan)


def _diverged(metric: Metric) -> Metric:
    if metric.curve is None:
        return replace(metric, value=math.nan, min=None)
    values = [value or math.nan for value in metric.curve.values[:-1]]
    return _last_point(metric.name, metric.curve.steps, [*values, math.nan])


def read_columns(unit: Unit, file: str, step_names: Sequence[str], remarks: list[Remark]) -> Series:
    """The filled cells of a table that a tool writes a row at a time, streamed in slices.

    Its step is the first of `step_names` that it has, else the row's number.
    """
    series, rows, step = Series(), 0, 0.0
    lines = (line for line in stream_lines(unit.path(file)) if line.strip() and line[0] != "#")
    header = next(lines, "")
    while body := "".join(islice(lines, _ROWS_AT_ONCE)):
        table = parse_table(header + body)
        if not table.has_header:
            raise Unreadable("its first row does not name the columns")
        remarks += (Remark(file, fault) for fault in table.faults)
        step_name = next((name for name in step_names if name in table.columns), "")
        cells = table.columns.pop(step_name, None) or range(rows, rows + len(table))
        steps = [step := cell if type(cell) in _NUMBERS else step for cell in cells]
        for name, column in table.columns.items():
            filled = [type(cell) in _NUMBERS for cell in column]
            series.extend(name, compress(steps, filled), compress(column, filled))
        rows += len(steps)
    return series


def json_records(unit: Unit, file: str, remarks: list[Remark]) -> Iterator[dict[str, Any]]:
    """The objects of a JSON Lines log. A last line that is still being written is no fault."""
    bad_lines: list[int] = []
    whole = (
        line for line in stream_lines(unit.path(file)) if line.endswith("\n") or _is_json(line)
    )
    yield from (record for record in parse_json_lines(whole, bad_lines) if isinstance(record, dict))
    if bad_lines:
        remarks.append(Remark(file, f"not JSON, and left out: line {listing(map(str, bad_lines))}"))


def _is_json(line: str) -> bool:
    return bool(list(parse_json_lines([line], [])))
