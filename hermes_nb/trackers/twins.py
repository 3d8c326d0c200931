"""One execution that two tools recorded, made one run.

Four kinds of evidence are accepted, each only when it singles out one partner: one record lies in
the other's folder; both hold the same losses to the last digit, at their ends or as far as the
shorter goes; an Optuna trial's parameters and value were also logged; or a Hydra job, which keeps
no results, has the settings of a run logged beside it. Equal numbers never join records that give
different seeds, folds or settings.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from posixpath import dirname

from hermes_nb.model import Run, replace
from hermes_nb.trackers.claiming import upwards
from hermes_nb.trackers.hydra import STAMP
from hermes_nb.trackers.merging import absorb, are_other_draws
from hermes_nb.vocabulary.roles import is_incidental
from hermes_nb.vocabulary.words import words

# Of two records, the earlier in this list names the run and wins where they differ.
_LOGGERS = ("mlflow", "mlflow-files", "wandb", "trackio", "lightning", "dvclive", "tensorboard")
_PRECEDENCE = ("hydra", "dvc", "sacred", "ultralytics", "trainer", "stable-baselines3", *_LOGGERS)
# What comes before one of these in a path is the folder that the script ran in.
_STORE = re.compile(
    r"(.*/|)(?:\.?wandb|mlruns|mlflow\.db|trackio|dvclive|sacred|tensorboard|tb|(?:\w+_)?logs|runs)"
    r"(?:/|$)"
)
_Pair = tuple[int, int]  # places in the list of runs: the one that stays, the one that joins it


def join_twins(runs: Sequence[Run]) -> list[Run]:
    """The trackers' runs, with each execution once."""
    found = list(runs)
    if len({run.adapter for run in found}) > 1:
        found = _lend_settings(_joined(found, _nested(found)))
        found = _joined(found, _one_to_one(_logged_trials(found)))
        found = _joined(found, _same_losses(found))
        found = _joined(found, _same_openings(found))
        found = _joined(found, _one_to_one(_same_settings(found)))
    return found


def _rank(run: Run) -> int:
    return _PRECEDENCE.index(run.adapter) if run.adapter in _PRECEDENCE else len(_PRECEDENCE)


def _joined(runs: list[Run], pairs: Iterable[_Pair]) -> list[Run]:
    kept: dict[int, Run] = dict(enumerate(runs))
    for host, guest in list(pairs):
        if host in kept and guest in kept:
            kept[host] = _one(kept[host], kept.pop(guest))
    return list(kept.values())


def _one(host: Run, guest: Run) -> Run:
    if not host.metrics:
        # The numbers, and so their file and the meaning of "final", are the guest's.
        fields = ("name", "family", "title", "labels", "home")
        names = {field: value for field in fields if (value := getattr(host, field))}
        host, guest = replace(guest, **names), host
    lengths = {(m.name, m.condition): m.points or 0 for m in guest.metrics}
    if any(_shares_opening(ours, theirs) for ours, theirs in product(host.marks, guest.marks)):
        # A tool that was not flushed before the end holds the shorter curve.
        whole = (
            m
            for m in host.metrics
            if not 0 < (m.points or 0) < lengths.get((m.name, m.condition), 0)
        )
        host = replace(host, metrics=tuple(whole))
    joined = absorb(host, guest)
    return replace(joined, status="failed") if guest.status == "failed" else joined


def _guests(runs: list[Run]) -> dict[int, list[int]]:
    """The runs of other tools in each run's own folder, deepest folder first."""
    homes: dict[str, list[int]] = defaultdict(list)
    for at in sorted(range(len(runs)), key=lambda at: _rank(runs[at])):
        if home := runs[at].home:
            homes[home].append(at)
    guests: dict[int, list[int]] = defaultdict(list)
    for at, run in enumerate(runs):
        if run.adapter == "hydra":
            continue
        around = (host for up in upwards(dirname(run.source_path)) for host in homes.get(up, ()))
        if (host := next((h for h in around if _can_hold(runs[h], run)), None)) is not None:
            guests[host].append(at)
    order = sorted(guests, key=lambda at: (len(runs[at].home or ""), _rank(runs[at])), reverse=True)
    return {host: guests[host] for host in order}


def _can_hold(host: Run, guest: Run) -> bool:
    if host.adapter == guest.adapter or guest.adapter not in _PRECEDENCE:
        return False
    if host.adapter == "hydra" or host.home == guest.home:
        return _rank(host) < _rank(guest)
    return guest.adapter in _LOGGERS and (guest.home is None or _rank(host) < _rank(guest))


def _nested(runs: list[Run]) -> Iterator[_Pair]:
    for host, guests in _guests(runs).items():
        counts = Counter(runs[at].adapter for at in guests)
        if max(counts.values()) == 1:
            yield from ((host, at) for at in sorted(guests, key=lambda at: _rank(runs[at])))


def _lend_settings(runs: list[Run]) -> list[Run]:
    """Several runs in one Hydra job, such as its folds, all had the job's settings.

    Only a folder named by its time is known to have held no other job.
    """
    kept = dict(enumerate(runs))
    for at, guests in _guests(runs).items():
        job = runs[at]
        if job.adapter == "hydra" and not job.metrics and STAMP.search(job.home or ""):
            for guest in guests:
                lent = absorb(runs[guest], replace(job, home=None))
                kept[guest] = replace(lent, family=job.family or lent.family)
            del kept[at]
    return list(kept.values())


def _are_neighbours(one: Run, other: Run) -> bool:
    stores = ((_STORE.match(a.source_path), b) for a, b in ((one, other), (other, one)))
    return any(store and run.source_path.startswith(store[1]) for store, run in stores)


def _same_losses(runs: list[Run]) -> Iterator[_Pair]:
    holders: dict[str, set[int]] = defaultdict(set)
    for at, run in enumerate(runs):
        for metric in run.metrics:
            if "loss" in words(metric.name) and _is_distinctive(metric.value):
                holders[_digits(metric.value)].add(at)
    for sharing in holders.values():
        if len(sharing) > 1 and len({runs[at].adapter for at in sharing}) == len(sharing):
            host, *guests = sorted(sharing, key=lambda at: _rank(runs[at]))
            for guest in guests:
                if _are_neighbours(runs[host], runs[guest]) and _agree(runs[host], runs[guest]):
                    yield host, guest


def _same_openings(runs: list[Run]) -> Iterator[_Pair]:
    holders: dict[int, dict[str, list[tuple[int, tuple[int, ...]]]]] = defaultdict(dict)
    for at, run in enumerate(runs):
        for marks in run.marks:
            holders[marks[0]].setdefault(run.adapter, []).append((at, marks))
    candidates: dict[tuple[str, str], set[_Pair]] = defaultdict(set)
    for by_tool in holders.values():
        for tools in combinations(sorted(by_tool, key=lambda t: _rank(runs[by_tool[t][0][0]])), 2):
            for (host, ours), (guest, theirs) in product(*map(by_tool.__getitem__, tools)):
                if _shares_opening(ours, theirs) and _could_be_one(runs[host], runs[guest]):
                    candidates[tools].add((host, guest))
    for pairs in candidates.values():
        yield from _one_to_one(pairs)


def _shares_opening(ours: tuple[int, ...], theirs: tuple[int, ...]) -> bool:
    return ours[: len(theirs)] == theirs[: len(ours)]


def _could_be_one(one: Run, other: Run) -> bool:
    """Curves that end at the same step must end alike."""
    ends = {(metric.name, metric.points) for metric in other.metrics}
    level = replace(one, metrics=tuple(m for m in one.metrics if (m.name, m.points) in ends))
    return _are_neighbours(one, other) and _agree(level, other)


def _is_distinctive(value: float) -> bool:
    """A round number could be anyone's."""
    return math.isfinite(value) and value != round(value, 4)


def _digits(value: float) -> str:
    """The digits that every tool keeps: event files have about seven."""
    return f"{value:.5e}"


def _agree(one: Run, other: Run) -> bool:
    # A kept checkpoint's value says nothing of where another tool's curve ends.
    values = {(m.name, m.basis == "kept"): m.value for m in one.metrics}
    ends = (((m.name, m.basis == "kept"), m.value) for m in other.metrics)
    shared = [(values[key], value) for key, value in ends if key in values]
    # Tools write text in their own ways, but a number that both record is the same number.
    shared += [
        (value, theirs)
        for key, value in one.config.items()
        if isinstance(value, int | float)
        and isinstance(theirs := other.config.get(key), int | float)
        and not is_incidental(key)
    ]
    return not are_other_draws(one, other) and all(
        math.isclose(a, b, rel_tol=1e-5) or (math.isnan(a) and math.isnan(b)) for a, b in shared
    )


def _one_to_one(candidates: Iterable[_Pair]) -> list[_Pair]:
    pairs = set(candidates)
    uses = Counter(at for pair in pairs for at in pair)
    return sorted(pair for pair in pairs if uses[pair[0]] == uses[pair[1]] == 1)


def _logged_trials(runs: list[Run]) -> Iterator[_Pair]:
    """Optuna's callbacks for MLflow and W&B log each trial's parameters and value as a run."""
    trials: dict[str, list[int]] = defaultdict(list)
    for at, run in enumerate(runs):
        if run.adapter.startswith("optuna"):
            for metric in run.metrics:
                if metric.name in run.goals:  # an objective
                    trials[_digits(metric.value)].append(at)
    for at, run in enumerate(runs):
        if trials and run.adapter in _LOGGERS:
            for digits in {_digits(metric.value) for metric in run.metrics}:
                for trial in trials.get(digits, ()):
                    if _has_parameters_of(runs[trial], run):
                        yield trial, at


def _has_parameters_of(trial: Run, logged: Run) -> bool:
    shared = trial.config.keys() & logged.config.keys()
    is_most = bool(shared) and 2 * len(shared) >= len(trial.config)
    is_alike = is_most and all(trial.config[key] == logged.config[key] for key in shared)
    return is_alike and not are_other_draws(trial, logged)


def _same_settings(runs: list[Run]) -> Iterator[_Pair]:
    jobs: dict[frozenset[str], list[int]] = defaultdict(list)
    logged: dict[frozenset[str], list[int]] = defaultdict(list)
    for at, run in enumerate(runs):
        keys = frozenset(key for key, value in run.config.items() if "${" not in str(value))
        if run.adapter == "hydra":
            jobs[keys].append(at)
        elif run.adapter in _LOGGERS and "/.hydra/" not in "".join(run.files):
            logged[keys].append(at)
    for job_keys, logged_keys in product(jobs, logged):
        shared = sorted(job_keys & logged_keys)
        if shared and 2 * len(shared) >= len(job_keys):
            by_values: dict[object, list[int]] = defaultdict(list)
            for at in logged[logged_keys]:
                by_values[tuple(map(runs[at].config.get, shared))].append(at)
            for job in jobs[job_keys]:
                matches = by_values.get(tuple(map(runs[job].config.get, shared)), [])
                for at in matches[:2]:  # two are enough to show that none is singled out
                    if _are_neighbours(runs[job], runs[at]):
                        yield job, at
