"""Means saved beside the seeds that they average. They are kept, never as seeds or rivals."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from hermes_nb.formats.rounding import agree, is_round
from hermes_nb.model import Metric, Run, replace
from hermes_nb.vocabulary.labels import names_statistic
from hermes_nb.vocabulary.words import words


def set_means_aside(runs: Sequence[Run]) -> list[Run]:
    """One family's runs, with `mean.` before the metrics of each that only averages the others."""
    loose = {run.arm for run in runs if run.seed is None and run.fold is None}
    seeded: dict[tuple[object, ...], list[float]] = defaultdict(list)
    for run in runs:
        if run.arm in loose and (run.seed is not None or run.fold is not None):
            for metric in run.metrics:
                seeded[run.arm, metric.condition, metric.name].append(metric.value)
    return [_renamed(run) if seeded and _is_mean(run, seeded) else run for run in runs]


def _is_mean(run: Run, seeded: dict[tuple[object, ...], list[float]]) -> bool:
    if run.seed is not None or run.fold is not None:
        return False
    is_said = _is_named_as_mean(run) or all(metric.sd is not None for metric in run.metrics)
    pairs = [(m.value, seeded.get((run.arm, m.condition, m.name), [])) for m in run.metrics]
    # Where the seeds all tie, one more run with their score is no sign of an average.
    matches = [
        agree(value, sum(seeds) / len(seeds))
        for value, seeds in pairs
        if len(set(seeds)) > 1 or (len(seeds) > 1 and is_said)
    ]
    return 2 * sum(matches) > len(matches)


def _is_named_as_mean(run: Run) -> bool:
    name = words(run.source_path.rpartition("/")[2])
    return any(names_statistic(word) or word in ("summary", "aggregate") for word in name)


def _renamed(run: Run) -> Run:
    metrics = tuple(replace(metric, name=f"mean.{metric.name}") for metric in run.metrics)
    reasons = {metric.name: "the mean of seeds that are runs of their own" for metric in metrics}
    return replace(run, metrics=metrics, reasons=run.reasons | reasons)


def with_summaries_attached(families: Sequence[Sequence[Run]]) -> list[Run]:
    """All runs. A family whose every run names an arm of another, and states its mean, joins it."""
    means: dict[frozenset[str], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    unreplicated = [runs for runs in families if len(runs) > 1 and not _has_repeats(runs)]
    wanted = {cell for runs in unreplicated for run in runs for cell in _cells(run)}
    for place, runs in enumerate(families) if unreplicated else ():
        named = [run for run in runs if not wanted.isdisjoint(_cells(run))]
        for (cell, _), values in _by_cell(named).items() if _has_repeats(runs) else ():
            means[cell][place].append(math.fsum(values) / len(values))
    hosts = {id(runs): _summed_up(runs, means) for runs in unreplicated}
    return [
        run
        if (host := hosts.get(id(runs))) is None
        else replace(run, family=families[host][0].family, is_summary=True)
        for runs in families
        for run in runs
    ]


def _has_repeats(runs: Sequence[Run]) -> bool:
    return len({(run.seed, run.fold) for run in runs}) > 1


def _cell(run: Run, metric: Metric) -> frozenset[str]:
    """The words of an arm and a condition, whichever of the two a table put them in."""
    return frozenset(words(f"{run.arm} {metric.condition or ''}"))


def _cells(run: Run) -> list[frozenset[str]]:
    return [_cell(run, metric) for metric in {m.condition: m for m in run.metrics}.values()]


def _by_cell(runs: Sequence[Run]) -> dict[tuple[frozenset[str], str], list[float]]:
    found: dict[tuple[str | None, str | None, str], list[float]] = defaultdict(list)
    for run in runs:
        for metric in run.metrics:
            if abs(metric.value) < 1e100:
                found[run.arm, metric.condition, metric.name].append(metric.value)
    return {
        (frozenset(words(f"{arm} {condition or ''}")), name): values
        for (arm, condition, name), values in found.items()
    }


def _summed_up(
    runs: Sequence[Run], means: Mapping[frozenset[str], Mapping[int, list[float]]]
) -> int | None:
    """The place of the family whose means these runs state. Round numbers agree by chance."""
    hosts: set[int] | None = None
    is_telling = False
    for run in runs:
        found = set()
        for metric in run.metrics:
            for place, values in means.get(_cell(run, metric), {}).items():
                if any(agree(metric.value, mean) for mean in values):
                    found.add(place)
                    is_telling |= not is_round(metric.value)
        hosts = found if hosts is None else hosts & found
        if not hosts:
            return None
    return min(hosts) if hosts and is_telling else None


def for_ranking(runs: Sequence[Run], metric: str | None = None) -> list[Run]:
    """Runs without their summaries, which answer only alone or for a metric of their own."""
    real = [run for run in runs if not run.is_summary]
    summaries = [run for run in runs if run.is_summary]

    def have_it(chosen: list[Run]) -> bool:
        return any(each.name == metric for run in chosen for each in run.metrics)

    return summaries if not real or (have_it(summaries) and not have_it(real)) else real
