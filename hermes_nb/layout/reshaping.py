"""Pins that change what a run is.

Curves, items, tasks and metrics are folded inside a run. A pin on one of those axes unfolds it,
into a run for each level. A pin that makes an axis a step, an item, a metric or a statistic
folds the runs along it into one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hermes_nb.errors import LedgerError, listing
from hermes_nb.formats.numbers import as_number, typed
from hermes_nb.layout.axes import Axis
from hermes_nb.layout.choice import Layout
from hermes_nb.layout.members import with_condition
from hermes_nb.layout.series import INDEX
from hermes_nb.layout.tokens import number_in
from hermes_nb.limits import ROWS
from hermes_nb.model import (
    AxisRole,
    Curve,
    Metric,
    Roles,
    Run,
    Samples,
    replace,
    setting_text,
)
from hermes_nb.readers.arms_in_names import arm_and_metric
from hermes_nb.readers.columns import HEADER
from hermes_nb.readers.entries import UNNAMED_SCORE
from hermes_nb.readers.naming import metric_in
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.summary import from_curve, from_samples
from hermes_nb.vocabulary.values import whole
from hermes_nb.vocabulary.words import WORDS, joined, words

FOLDING: tuple[AxisRole, ...] = ("statistic", "metric", "item", "step")
_CENTRES = ("mean", "avg", "average", "value")


class Inner(NamedTuple):
    """An axis that lies inside each run."""

    name: str
    role: AxisRole
    origin: str
    reason: str
    split: Callable[[Run, Metric], Iterator[tuple[str, Metric]]]  # a metric by level
    needs_details: bool = False


def inner_axes(runs: Sequence[Run]) -> list[Inner]:
    metrics = [(run, metric) for run in runs for metric in run.metrics]
    settings = {key for run in runs for key in run.config}

    def unused(*names: str) -> str:
        return next(
            name for name in (*names, f"{names[-1]}_in_run") if name and name not in settings
        )

    is_listed = any(metric.listed for _, metric in metrics)
    found = []
    if any(metric.condition != run.condition for run, metric in metrics):
        reason = "each run has scores for several of them"
        found.append(Inner(unused("task"), "condition", "key", reason, _by_task))
    if stepped := next((run for run, metric in metrics if metric.points), None):
        reason = "each run's scores follow one another along it"
        name = unused(INDEX if is_listed else stepped.step_axis or "", "step")
        found.append(Inner(name, "step", "curve", reason, _by_step, needs_details=True))
    if sampled := next((run for run, metric in metrics if metric.basis == "samples"), None):
        reason = "each run's score is its mean over them"
        name = unused(INDEX if is_listed else sampled.item_axis, "item")
        found.append(Inner(name, "item", "rows", reason, _by_item, needs_details=True))
    if metrics:
        reason = "these are the names of the scores"
        found.append(Inner(unused("metric"), "metric", "names of scores", reason, _by_name))
    return found


def _by_task(run: Run, metric: Metric) -> Iterator[tuple[str, Metric]]:
    yield metric.condition or "", replace(metric, condition=None)


def _by_step(run: Run, metric: Metric) -> Iterator[tuple[str, Metric]]:
    curve = metric.curve or Curve([], [])
    for step, value in dict(zip(curve.steps, curve.values, strict=True)).items():
        yield setting_text(float(step)), _single(metric, value)
    if metric.curve is None:
        yield "" if metric.step is None else setting_text(metric.step), metric


def _by_item(run: Run, metric: Metric) -> Iterator[tuple[str, Metric]]:
    samples = metric.samples or Samples(None, [])
    for item, value in zip(samples.ids or range(len(samples.values)), samples.values, strict=True):
        yield str(item), _single(metric, value)
    if metric.samples is None:
        yield "", metric


def _by_name(run: Run, metric: Metric) -> Iterator[tuple[str, Metric]]:
    """`north_acc` is the `acc` of `north`. A score that is all its name keeps it only if alone."""
    level, score = arm_and_metric(metric.name) or (metric.name, "")
    names = {each.name for each in run.metrics}
    if len(names) == 1 and not score and role_of(metric.name) != "unknown":
        score = metric.name
    elif score and any((arm_and_metric(name) or ("", ""))[1] != score for name in names):
        level, score = metric.name, ""
    yield level, replace(metric, name=score or metric_in(run.source_path) or UNNAMED_SCORE)


def _single(metric: Metric, value: float) -> Metric:
    return Metric(
        metric.name,
        float(value),
        split=metric.split,
        condition=metric.condition,
        source=metric.source,
    )


def reshapes(runs: Sequence[Run], roles: Roles) -> bool:
    """Whether these pins would give other runs, and not only place the same ones."""
    inside = {joined(inner.name) for inner in inner_axes(runs)}
    inside |= {joined(metric.name) for run in runs for metric in run.metrics}
    return any(role in FOLDING or joined(name) in inside for name, role in roles.items())


def unfolded(
    runs: Sequence[Run], roles: Roles, details: Callable[[Sequence[Run]], Sequence[Run]]
) -> tuple[Sequence[Run], Roles]:
    """The runs with each pinned inner axis as a setting, and the pins that are still to apply."""
    left = dict(roles)
    for name, role in roles.items():
        names = {metric.name for run in runs for metric in run.metrics}
        inner = next((axis for axis in inner_axes(runs) if joined(axis.name) == joined(name)), None)
        if name == HEADER and not any(HEADER in run.config for run in runs):
            inner = next((axis for axis in inner_axes(runs) if axis.role == "metric"), None)
        if (inner and inner.role == role) or (name in names and role == "metric"):
            del left[name]
        elif inner:
            detailed = details(runs) if inner.needs_details else runs
            if role == "condition":
                detailed = [replace(run, part_of=run.part_of or run.name) for run in detailed]
            runs = [part for run in detailed for part in _parts(run, inner, name)]
            ROWS.check(len(runs))
        elif name in names:
            runs = [_score_as_setting(run, name) for run in runs]
        elif role == "metric" and _is_numeric_setting(runs, name):
            runs = [_setting_as_score(run, name) for run in runs]
            del left[name]
    return runs, left


def _parts(run: Run, inner: Inner, name: str) -> list[Run]:
    run = with_condition(run, None) if run.given else run
    by_level: dict[str, list[Metric]] = defaultdict(list)
    for metric in run.metrics:
        for level, part in inner.split(run, metric):
            by_level[level].append(part)
    return [
        replace(
            run, metrics=tuple(metrics), config=run.config | ({name: typed(level)} if level else {})
        )
        for level, metrics in by_level.items()
    ] or [run]


def _score_as_setting(run: Run, name: str) -> Run:
    found = {m.name: whole(m.value) for m in run.metrics if m.name == name}
    metrics = tuple(metric for metric in run.metrics if metric.name != name)
    return replace(run, metrics=metrics, config=run.config | found)


def _is_numeric_setting(runs: Sequence[Run], name: str) -> bool:
    values = [run.config[name] for run in runs if run.config.get(name) is not None]
    return bool(values) and all(isinstance(v, bool) or as_number(v) is not None for v in values)


def _setting_as_score(run: Run, name: str) -> Run:
    value = run.config.get(name)
    if (number := float(value) if isinstance(value, bool) else as_number(value)) is None:
        return run
    return replace(
        run,
        metrics=(*run.metrics, Metric(name, number, condition=run.condition)),
        config={key: setting for key, setting in run.config.items() if key != name},
        labels=tuple((key, text) if key != name else ("row", "") for key, text in run.labels),
    )


def folded(layout: Layout, runs: Sequence[Run]) -> list[Run]:
    """The layout's placed runs, those that differ only along a folding axis made one."""
    axes = [axis for role in FOLDING for axis in layout.having(role)]
    places = [[axis.values[place] for axis in axes] for place in range(len(runs))]
    rows = list(zip(runs, places, strict=True))
    for axis in axes:
        groups: dict[tuple[object, ...], list[tuple[Run, list[str]]]] = defaultdict(list)
        seen: dict[tuple[object, ...], int] = defaultdict(int)
        for run, (level, *rest) in rows:
            cell = (run.arm, run.seed, run.fold, run.condition, *rest)
            # A level that comes twice in a cell starts another run, so nothing is overwritten.
            finding = tuple((metric.name, metric.condition) for metric in run.metrics[:1])
            seen[*cell, level, finding] += 1
            groups[*cell, seen[*cell, level, finding]].append((run, [level, *rest]))
        role = layout.decisions[axis].role
        rows = [(_fold(axis, role, group), group[0][1][1:]) for group in groups.values()]
    return _uniquely_named([run for run, _ in rows], layout)


def _fold(axis: Axis, role: AxisRole, group: Sequence[tuple[Run, list[str]]]) -> Run:
    first = group[0][0]
    by_name: dict[tuple[str, str | None], dict[str, Metric]] = defaultdict(dict)
    for run, (level, *_) in group:
        for metric in run.metrics:
            source = metric.source or (run.source_path if run is not first else None)
            by_name[metric.name, metric.condition][level] = replace(metric, source=source)
    is_alone = len({name for name, _ in by_name}) == 1
    metrics: list[Metric] = []
    for found in by_name.values():
        if role == "metric":
            metrics += (_named_by(level, metric, is_alone) for level, metric in found.items())
        else:
            metrics.append(_summed_up(axis, role, found))
    config = {k: v for k, v in first.config.items() if all(r.config.get(k) == v for r, _ in group)}
    files = dict.fromkeys(path for run, _ in group for path in (run.source_path, *run.files))
    return replace(
        first,
        metrics=tuple(metrics),
        config=config | ({axis.key: None} if axis.key in first.config.keys() - config else {}),
        files=tuple(path for path in files if path != first.source_path),
        step_axis=axis.name if role == "step" else first.step_axis,
    )


def _named_by(level: str, metric: Metric, is_alone: bool) -> Metric:
    """`f1` over `value` is `f1`, and `test` over `loss` is `test.loss`."""
    is_whole = metric.name == UNNAMED_SCORE or (is_alone and role_of(level) != "unknown")
    return (
        replace(metric, name=level if is_whole else f"{level}.{metric.name}") if level else metric
    )


def _summed_up(axis: Axis, role: AxisRole, found: dict[str, Metric]) -> Metric:
    first = next(iter(found.values()))
    if role == "item":
        made = from_samples(first.name, Samples(list(found), [m.value for m in found.values()]))
    elif role == "step":
        steps = {level: number_in(level) for level in found}
        if odd := [level for level, step in steps.items() if step is None]:
            raise LedgerError(f"{axis.name} cannot be the step: {odd[0]!r} has no number in it.")
        points = sorted((steps[level] or 0.0, metric.value) for level, metric in found.items())
        made = from_curve(first.name, Curve(*zip(*points, strict=True)))
    else:
        return _with_spread(axis, found)
    return replace(made, split=first.split, condition=first.condition, source=first.source)


def _with_spread(axis: Axis, found: dict[str, Metric]) -> Metric:
    def of(kinds: Sequence[str]) -> Metric | None:
        levels = [level for level in found if set(words(level)) & {*kinds}]
        if len(levels) > 1:
            raise LedgerError(f"{axis.name} cannot be the statistic: {listing(levels)} are alike.")
        return found[levels[0]] if levels else None

    if (centre := of(_CENTRES) or of(["median"])) is None:
        raise LedgerError(
            f"{axis.name} cannot be the statistic: none of {listing(found)} is a mean."
        )
    sd, stderr = (of(list(WORDS["role"][kind])) for kind in ("sd", "stderr"))
    return replace(
        centre, sd=sd.value if sd else centre.sd, stderr=stderr.value if stderr else centre.stderr
    )


def _uniquely_named(runs: list[Run], layout: Layout) -> list[Run]:
    """The parts of an unfolded run are named by their levels."""
    if len({run.name for run in runs}) == len(runs):
        return runs
    keys = [
        a.key
        for a, d in layout.decisions.items()
        if a.origin == "setting" and d.basis == "declared"
    ]
    return [
        replace(
            run,
            name="/".join(
                [run.name, *(f"{k}={setting_text(run.config[k])}" for k in keys if k in run.config)]
            ),
        )
        for run in runs
    ]
