"""The one recorded number that a claim is about."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from shlex import quote

from hermes_nb.claims.comments import Statement
from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.model import Metric, Run, setting_text
from hermes_nb.vocabulary.metric_choice import find_metric
from hermes_nb.vocabulary.roles import split_in, split_of
from hermes_nb.vocabulary.words import leaf, words


class Ambiguous(LedgerError):
    """A claim fits more than one number."""


def split_target(target: str, find_project: Callable[[str], str]) -> tuple[str, str]:
    """The project and the rest. Both may hold a slash, so each cut is tried."""
    refusals = []
    for cut in (place for place, letter in enumerate(target) if letter == "/"):
        try:
            return find_project(target[:cut]), target[cut + 1 :]
        except LedgerError as error:
            refusals.append(error)
    raise refusals[0]


def find_value(
    runs: Sequence[Run],
    name: str,
    said: Statement,
    details: Callable[[Sequence[Run]], Sequence[Run]],
) -> tuple[Run, float, str]:
    """The run, its value and the value's file."""
    found = _metrics(_runs_named(runs, name), said)
    if len(names := dict.fromkeys(run.name for run, _ in found)) > 1:
        raise Ambiguous(f"{len(names)} runs match: {listing(names, 4)}. {_one_or_mean(found)}")
    if len(conditions := dict.fromkeys(str(metric.condition) for _, metric in found)) > 1:
        raise Ambiguous(f"It is recorded for {listing(conditions)}. Add condition=NAME.")
    if len(found) > 1:
        spellings = listing(metric.name for _, metric in found)
        raise Ambiguous(f"It could be {spellings}. Name one in full, or add split=.")
    run, metric = found[0]
    if said.step is None or said.step == metric.step:
        return run, metric.value, run.path_of(metric)
    return run, _at_step(details([run])[0], metric, said.step), run.path_of(metric)


def _one_or_mean(found: Sequence[tuple[Run, Metric]]) -> str:
    run = found[0][0]
    if all((other.family, other.arm) == (run.family, run.arm) for other, _ in found):
        target, arm = quote(f"{run.project}/{run.family}"), quote(str(run.arm))
        return f"Name one, or claim their mean: {target} arm={arm}"
    return "Name one."


def _runs_named(runs: Sequence[Run], name: str) -> list[Run]:
    """By the whole name, else by the name less its folders."""

    def fits(candidate: str) -> bool:
        return candidate.startswith(name[:-1]) if name.endswith("*") else candidate == name

    named = [run for run in runs if fits(run.name)]
    named = named or [run for run in runs if fits(run.name.rpartition("/")[2])]
    if not named:
        raise unknown_name("run", name, (run.name for run in runs))
    return named


def _metrics(runs: Sequence[Run], said: Statement) -> list[tuple[Run, Metric]]:
    found = [(run, metric) for run in runs for metric in run.metrics]
    if said.condition is not None:
        conditions = {metric.condition for _, metric in found if metric.condition}
        if said.condition not in conditions:
            raise unknown_name("condition", said.condition, conditions)
        found = [(run, metric) for run, metric in found if metric.condition == said.condition]
    if said.split is not None:
        split = split_in(said.split) or said.split
        found = [(run, metric) for run, metric in found if split_of(metric) == split]
        if not found:
            raise LedgerError(f"No metric is known to be of the split {said.split!r}.")
    names = _metric_names(said.metric, {metric.name for _, metric in found})
    return [(run, metric) for run, metric in found if metric.name in names]


def _metric_names(wanted: str, names: set[str]) -> set[str]:
    """As `compare` finds a metric, else all that could be meant: `val_loss` for `loss`."""
    try:
        return {find_metric(wanted, names)}
    except LedgerError:
        if fitting := {name for name in names if words(wanted) in _short_forms(name)}:
            return fitting
        raise


def _short_forms(name: str) -> tuple[tuple[str, ...], ...]:
    return words(leaf(name)), tuple(word for word in words(name) if not split_in(word))


def _at_step(run: Run, wanted: Metric, step: float) -> float:
    for metric in run.metrics:
        if (metric.name, metric.condition) == (wanted.name, wanted.condition) and metric.curve:
            points = dict(zip(metric.curve.steps, metric.curve.values, strict=True))
            if step in points:
                return float(points[step])
            nearest = setting_text(float(min(points, key=lambda other: abs(other - step))))
            raise LedgerError(f"No value at step {setting_text(step)}. The nearest is {nearest}.")
    raise LedgerError(f"{wanted.name} is not recorded at step {setting_text(step)}.")
