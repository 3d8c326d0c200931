"""The final value, the best checkpoint or a given step: the same choice for every run."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hermes_nb.compare import stats
from hermes_nb.compare.detail_cache import Sources
from hermes_nb.compare.entries import PLACEHOLDER, Entry, step_axis
from hermes_nb.compare.metric_kinds import names_a_best, stem, validation_twin
from hermes_nb.compare.placeholders import real_points
from hermes_nb.compare.report import Request
from hermes_nb.compare.target import Target, as_declared
from hermes_nb.compare.wording import names, step_text
from hermes_nb.errors import LedgerError
from hermes_nb.model import RANKED_STATUSES, Curve, Metric, replace
from hermes_nb.quoting import option
from hermes_nb.vocabulary.metric_choice import find_metric
from hermes_nb.vocabulary.roles import split_of


@dataclass(frozen=True)
class Checkpoint:
    """Which point of each run is ranked. With no step and no `select`, its end."""

    step: float | None = None
    select: Target | None = None
    is_kept: bool = False  # the end is the checkpoint that every run's tool restored
    axis: str = "step"  # what the steps count
    window: float | None = None  # the mean of so many last points; of all, when it is infinite

    @property
    def is_final(self) -> bool:
        return self.step is None and self.select is None and self.window is None


def window_of(at: object) -> float | None:
    """How many points `mean` or `last:N` averages."""
    last = re.fullmatch(r"last:([1-9]\d{0,9})", str(at), re.ASCII)
    return math.inf if at == "mean" else int(last[1]) if last else None


def choose_checkpoint(entries: Sequence[Entry], target: Target, request: Request) -> Checkpoint:
    axis = step_axis(entries)
    picks_a_step = request.select is not None and not request.tune
    if request.at is not None and request.at not in ("final", "best"):
        if picks_a_step:
            raise LedgerError("--select chooses the best step, so it goes with --at best.")
        if window := window_of(request.at):
            return Checkpoint(window=window, axis=axis)
        if isinstance(request.at, str) or not math.isfinite(request.at):
            raise LedgerError(f"--at takes final, best or a step, not {request.at!r}.")
        return Checkpoint(step=float(request.at), axis=axis)
    if request.at != "best" and not picks_a_step:
        ended = {e.metric.basis for e in entries if e.metric and e.run.status in RANKED_STATUSES}
        return Checkpoint(is_kept=request.at is None and ended == {"kept"}, axis=axis)
    held = {name: metric for entry in entries for name, metric in entry.metrics.items()}
    twin = _validation_twin(held[target.metric], held.values())
    name = find_metric(request.select, held) if request.select else twin or target.metric
    if name in (target.metric, twin):
        return Checkpoint(select=dataclasses.replace(target, metric=name, only=None), axis=axis)
    runs = [entry.run for entry in entries]
    return Checkpoint(select=as_declared(name, runs, request, "--select another metric"), axis=axis)


def _validation_twin(metric: Metric, others: Iterable[Metric]) -> str | None:
    is_test = split_of(metric) == "test"
    return validation_twin(metric, filter(_has_curve, others)) if is_test else None


def _has_curve(metric: Metric) -> bool:
    return (len(metric.curve.values) if metric.curve else metric.points or 0) > 1


def move_to(
    checkpoint: Checkpoint, entries: Sequence[Entry], target: Target, sources: Sources
) -> list[Entry]:
    """The entries with every metric read at the checkpoint."""
    if checkpoint.is_kept:
        return list(entries)
    if checkpoint.is_final:
        sources.load((e.run, e.metric) for e in entries if e.metric and e.metric.basis == "kept")
        return _finals([_past_the_kept(entry, sources) for entry in entries], sources)
    sources.load((e.run, m) for e in entries if e.metric for m in e.metrics.values() if m.points)
    if checkpoint.window is not None:
        return [_averaged(entry, checkpoint.window, target, sources) for entry in entries]
    if checkpoint.step is not None:
        return [at_step(entry, checkpoint.step, sources) for entry in entries]
    return [_at_best(entry, checkpoint.select or target, target, sources) for entry in entries]


def _past_the_kept(entry: Entry, sources: Sources) -> Entry:
    """A run's last evaluation, in place of that of the checkpoint that it went back to."""
    if entry.metric is None or entry.metric.basis != "kept":
        return entry
    metrics = {}
    for name, metric in entry.metrics.items():
        if metric.basis != "kept":
            metrics[name] = metric
        elif metric.last_step is not None and (curve := sources.curve(entry.run, metric)):
            value, step = curve.values[-1], metric.last_step
            metrics[name] = replace(metric, value=value, step=step, basis="curve")
    ranked = metrics.get(entry.metric.name)
    lacks = "" if ranked else "only its kept checkpoint is recorded"
    return Entry(entry.run, metrics, ranked, entry.last_step, lacks)


def _finals(entries: Sequence[Entry], sources: Sources) -> list[Entry]:
    """Where a tracker kept the best value of only some runs, their curves give the last one."""
    kept = [(e.run, e.metric) for e in entries if e.metric and e.metric.basis == "best"]
    if len(kept) in (0, sum(entry.metric is not None for entry in entries)):
        return list(entries)
    sources.load(kept)
    finals = []
    for entry in entries:
        metric = entry.metric
        if metric and metric.basis == "best" and (curve := sources.curve(entry.run, metric)):
            last = replace(metric, value=curve.values[-1], step=curve.steps[-1], basis="curve")
            entry = Entry(entry.run, entry.metrics | {last.name: last}, last, last.step)
        finals.append(entry)
    return finals


def _points(entry: Entry, metric: Metric, sources: Sources) -> dict[float, float]:
    """Value by step. Where a resumed run logged a step twice, the later one counts."""
    curve = sources.curve(entry.run, metric) if metric.points or metric.curve else None
    if curve is None:
        dated = metric.step is not None and metric.basis != "best"
        curve = Curve([metric.step or 0], [metric.value]) if dated else Curve([], [])
    return dict(zip(curve.steps, curve.values, strict=True))


def _read_at(entry: Entry, step: float, sources: Sources) -> dict[str, Metric]:
    """The metrics that were logged at exactly that step."""
    found = {}
    for name, metric in entry.metrics.items():
        if metric.step == step and metric.basis != "best":
            found[name] = metric
        elif (value := _points(entry, metric, sources).get(step)) is not None:
            # An error bar or a list of items describes the final value only.
            found[name] = replace(
                metric, value=value, step=step, stderr=None, sd=None, samples=None, basis="curve"
            )
    return found


def at_step(entry: Entry, step: float, sources: Sources) -> Entry:
    """The last evaluation up to a step, of a run that got that far."""
    if entry.metric is None:
        return entry
    points = _points(entry, entry.metric, sources)
    logged = max((logged for logged in points if logged <= step), default=None)
    if not points:
        lacks = "no curve"
    elif max(points) < step:
        lacks = f"ends at {entry.step_axis} {step_text(max(points))}"
    elif logged is None:
        lacks = f"first logged at {entry.step_axis} {step_text(min(points))}"
    else:
        metrics = _read_at(entry, logged, sources)
        return Entry(entry.run, metrics, metrics[entry.metric.name], logged)
    return Entry(entry.run, {}, last_step=entry.last_step, lacks=lacks)


def _averaged(entry: Entry, window: float, target: Target, sources: Sources) -> Entry:
    """Each curve as the mean of its last points. A point that is no result spoils the mean."""
    if entry.metric is None:
        return entry
    metrics, lacks, flaw = {}, "no curve", ""
    for name, metric in entry.metrics.items():
        points = _points(entry, metric, sources) if _has_curve(metric) else {}
        if points and len(points) < window < math.inf:
            lacks = f"only {len(points):,} points" if name == target.metric else lacks
        elif points:
            last = dict(list(points.items())[-int(min(window, len(points))) :])
            values = list(last.values())
            value = stats.mean(values) if all(map(math.isfinite, values)) else math.nan
            if name == target.metric and not last.keys() <= real_points(points, target).keys():
                flaw = PLACEHOLDER
            metrics[name] = replace(
                metric, value=value, step=max(last), stderr=None, sd=None, samples=None, n=None
            )
            metrics[name] = replace(metrics[name], basis="curve")
    ranked = metrics.get(target.metric)
    end = ranked.step if ranked else entry.last_step
    return Entry(entry.run, metrics, ranked, end, "" if ranked else lacks, flaw=flaw)


def _at_best(entry: Entry, select: Target, target: Target, sources: Sources) -> Entry:
    if entry.metric is None:
        return entry
    chooser = entry.metrics.get(select.metric)
    points = _points(entry, chooser, sources) if chooser else {}
    finite = real_points(points, select)
    if len(points) > 1 and finite:
        step = max(finite, key=lambda step: select.sign * finite[step])
        metrics = _read_at(entry, step, sources)
        ranked = metrics.get(target.metric)
        lacks = "" if ranked else f"not logged at its best {entry.step_axis} ({step_text(step)})"
        end = None if entry.metric.history == "trimmed" else max(points)
        return Entry(entry.run, metrics, ranked, end, lacks, len(finite))
    if select.metric == target.metric:
        if stated := stated_best(entry, target):
            best = replace(stated, basis="best", step=None)
            return Entry(entry.run, {target.metric: best}, best, entry.last_step)
        if not math.isfinite(entry.metric.value):
            return entry
    lacks = "no curve" if select.metric == target.metric else f"no {select.metric} curve"
    return Entry(entry.run, {}, last_step=entry.last_step, lacks=lacks)


def stated_best(entry: Entry, target: Target) -> Metric | None:
    """The run's own record of the metric's best value, such as `best_val_acc` for `val_acc`."""
    if entry.metric and is_best(entry.metric, target):
        return entry.metric
    wanted = stem(target.metric)
    bests = (m for name, m in entry.metrics.items() if names_a_best(name, target.direction))
    return next((metric for metric in bests if stem(metric.name) == wanted), None)


def is_best(metric: Metric, target: Target) -> bool:
    return metric.basis == "best" or names_a_best(metric.name, target.direction)


def unreachable(checkpoint: Checkpoint, entries: Sequence[Entry], target: Target) -> LedgerError:
    """The error for a checkpoint that no run has."""
    reasons = names(dict.fromkeys(entry.lacks for entry in entries if entry.lacks), last="or")
    ends = [entry.last_step for entry in entries if entry.last_step is not None]
    if checkpoint.step is not None:
        advice = f"Try --at {min(ends):.12g}." if ends else "Leave out --at."
        where = f"{checkpoint.axis} {step_text(checkpoint.step)}"
    elif checkpoint.window is not None:
        where, advice = "enough steps to average", "Leave out --at, or average fewer."
    elif checkpoint.is_final:
        where, advice = "its last step", "Leave out --at, or try --at best."
    else:
        selected = checkpoint.select.metric if checkpoint.select else target.metric
        other = f", or rank {option('--metric', selected)}" if selected != target.metric else ""
        where, advice = "a best step", f"Leave out --at{other}."
    return LedgerError(f"No run has {target.metric} at {where} ({reasons}). {advice}")
