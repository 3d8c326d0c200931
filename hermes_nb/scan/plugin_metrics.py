"""The numbers of a plug-in's record, as one `Metric` for each name and condition."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hermes_nb.errors import Unreadable
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Curve, Metric, RunRecord, replace
from hermes_nb.vocabulary.summary import from_curve


def metrics_of(record: RunRecord) -> tuple[Metric, ...]:
    """Values of one metric at several steps become its curve."""
    if isinstance(record.metrics, Mapping):
        given = [Metric(str(name), value) for name, value in record.metrics.items()]
    else:
        given = list(record.metrics)
    series: dict[tuple[str, str | None], list[Metric]] = {}
    for metric in map(_checked, given):
        series.setdefault((metric.name, metric.condition), []).append(metric)
    return tuple(points[0] if len(points) == 1 else _curve(points) for points in series.values())


def as_python(value: object) -> object:
    """A NumPy scalar or a tensor of one number, as Python's own."""
    return value.item() if hasattr(value, "item") and getattr(value, "ndim", 0) == 0 else value


def _checked(metric: Metric) -> Metric:
    if not isinstance(metric, Metric):
        raise Unreadable(f"metrics is a dict or a list of Metric, not of {type(metric).__name__}")
    value = as_number(as_python(metric.value))
    if value is None:
        raise Unreadable(f"{metric.name} must be a number, not {metric.value!r:.60}")
    return replace(metric, value=value)


def _curve(points: Sequence[Metric]) -> Metric:
    name = points[0].name
    if len({point.split for point in points}) > 1:
        raise Unreadable(f"{name} is given for several splits; name each apart, as in val_{name}")
    by_step = {float(point.step): point for point in points if point.step is not None}
    if len(by_step) < len(points):
        raise Unreadable(f"{name} is given {len(points)} times; give each its own step")
    steps = sorted(by_step)
    last = by_step[steps[-1]]
    curve = Curve(steps, [by_step[step].value for step in steps])
    summary = from_curve(name, curve, split=last.split)
    return replace(summary, condition=last.condition, n=last.n, stderr=last.stderr)
