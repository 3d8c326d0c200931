"""Which way a metric is ranked: as declared, unless its runs say otherwise."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from hermes_nb.errors import LedgerError, UndeclaredDirection
from hermes_nb.model import Direction, Metric, Run
from hermes_nb.quoting import command_line
from hermes_nb.vocabulary.directions import meaning_of, opposite, other_use, suggested_direction
from hermes_nb.vocabulary.ranges import is_kind, is_sentinel, may_be_signed, range_of
from hermes_nb.vocabulary.roles import is_unnamed

_FEWEST_POINTS = 3


def defined_direction(name: str, runs: Sequence[Run]) -> Direction | None:
    """What the files' format defines. A rate and a time under one name have no ranking."""
    files = {m.better: run.source_path for run in runs for m in _metrics(name, [run]) if m.better}
    if len(files) > 1:
        raise LedgerError(
            f"{name} is better higher in {files['higher']} and lower in {files['lower']}, so they "
            "measure different things. Compare the files of one kind."
        )
    return next(iter(files), None)


def goal_against(name: str, direction: Direction, runs: Iterable[Run]) -> str:
    """What a tracker was told, where that is the other way."""
    other = opposite(direction)
    run = next((run for run in runs if run.goals.get(name) == other), None)
    return f"the tracker's goal in {run.source_path} is {other}" if run else ""


def sign_against(name: str, runs: Sequence[Run]) -> str:
    """What shows the values to have been saved with another sign than their name's."""
    found = (metric.value for metric in _metrics(name, runs))
    values = [value for value in found if value and math.isfinite(value) and not is_sentinel(value)]
    if not values:
        return ""
    low, high = range_of(name)
    if high == 0 and min(values) > 0:
        return "its values are positive, so their sign has been turned back"
    if max(values) < 0 and (low >= 0 or (_is_loss(name) and any(map(_negates_losses, runs)))):
        return "its values are negative, as when a score is negated to suit an optimiser"
    if min(values) < 0 and may_be_signed(name):
        return "its values have both signs"
    return ""


def use_against(name: str, runs: Sequence[Run]) -> str:
    """What shows the name to stand for another quantity than the table's."""
    if reason := other_use(name, {metric.name for run in runs for metric in run.metrics}):
        return reason
    if is_kind(name, "also_losses") and meaning_of(name).direction == "higher":
        curves = [m for m in _metrics(name, runs) if (m.points or 0) >= _FEWEST_POINTS]
        if curves and all(map(_falls, curves)):
            return "it falls in every run, as a loss or an error does"
    return ""


def _metrics(name: str, runs: Iterable[Run]) -> Iterable[Metric]:
    return (metric for run in runs for metric in run.metrics if metric.name == name)


def _is_loss(name: str) -> bool:
    return meaning_of(name).direction == "lower"


def _negates_losses(run: Run) -> bool:
    """Whether scikit-learn scored it: a `neg_` scorer, or a row of `cv_results_`."""
    is_searched = any(metric.name == "mean_score_time" for metric in run.metrics)
    return is_searched or any(str(value).startswith("neg_") for value in run.config.values())


def _falls(metric: Metric) -> bool:
    """Whether a curve ends near its lowest point, and well below its highest."""
    low, high = metric.min or 0, metric.max or 0
    return 0 < metric.value <= low + (high - low) / 10 and metric.value < high * 0.8


def contradicted(
    name: str, direction: Direction, source: str, objections: Iterable[str], otherwise: str
) -> UndeclaredDirection:
    """The refusal when these runs contradict a declaration.

    It offers no `%runs direction`, which would turn the name round in every other project too.
    """
    other = opposite(direction)
    question = (
        f"Is lower or higher better for {name} here? {source} says {direction}, but "
        f"{', and '.join(objections)}."
    )
    advice = f"To go on, {otherwise.format(f'{other} (or {direction})')}."
    return UndeclaredDirection(f"{question} {advice}", name, other, contradiction=question)


def undeclared(name: str, runs: Iterable[Run], otherwise: str) -> UndeclaredDirection:
    """The refusal to rank. `otherwise` is a second way out, with a slot for the direction."""
    goals = {run.goals[name] for run in runs if name in run.goals}
    source = "The tracker's goal" if len(goals) == 1 else "Its name"
    hint = goals.pop() if len(goals) == 1 else suggested_direction(name)
    word = hint or "lower"
    if is_unnamed(name):  # declaring it would rank every other unnamed score too
        way = otherwise.format(word if hint else "lower (or higher)")
        question = "Is lower or higher better here? The file does not say what its numbers measure."
        return UndeclaredDirection(f"{question} To go on, {way}.", name, hint)
    return UndeclaredDirection(
        f"Is lower or higher better for {name}? "
        + f"{meaning_of(name).conflict or 'Nothing declares it.'} "
        + (f"{source} suggests {hint}. " if hint else "")
        + f"Type `{command_line('%runs direction', name, word)}`"
        + f"{'' if hint else ' (or higher)'}, "
        + f"or {otherwise.format(word)}.",
        name,
        hint,
    )
