"""What only the other runs can tell: whether a number is a score, and whether units agree."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import pairwise

from hermes_nb.formats.file_names import stem_of
from hermes_nb.formats.numbers import as_number
from hermes_nb.formats.rounding import is_round
from hermes_nb.model import Metric, Run, Setting, replace, setting_text
from hermes_nb.vocabulary.labels import is_amount, is_generic, label_kind, take_seed
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.values import whole
from hermes_nb.vocabulary.words import words

_RECENT_KINDS = 200
_MANY_SEEDS = 3
_LENGTH = re.compile(r"(epochs|steps|iterations|iters|rounds|updates)$", re.IGNORECASE)


def decide_roles(runs: Sequence[Run]) -> list[Run]:
    """Make each undecided number a metric or a setting: the same in all siblings that have it."""
    planned = (run for run in runs if run.status == "planned")
    configured = set[tuple[str, Setting]]().union(*(run.config.items() for run in planned))
    decided = list(runs)
    for places in _siblings(runs):
        siblings = _among_siblings([runs[place] for place in places], configured)
        for place, run in zip(places, siblings, strict=True):
            decided[place] = run
    return decided


def _siblings(runs: Sequence[Run]) -> list[list[int]]:
    """The places of runs that one script could have written: nearby, with much the same keys."""
    kinds: dict[tuple[str, str, frozenset[str]], list[int]] = defaultdict(list)
    as_set = cache(frozenset[str])  # siblings share one, which is hashed once
    for place, run in enumerate(runs):
        top, _, rest = run.source_path.partition("/")
        keys = as_set((*run.config, *run.undecided, *[metric.name for metric in run.metrics]))
        kinds[top if rest else "", rest if "/" not in rest else "", keys].append(place)
    groups: list[tuple[set[str], frozenset[str], list[int]]] = []
    known: dict[tuple[str, frozenset[str]], int] = {}
    for (top, file, keys), places in kinds.items():
        # Files of one generic name are neighbours too, in whatever folder.
        marks = {top, f"/{file}"} if is_generic(stem_of(file)) and file else {top}
        at = known.get((top, keys))
        for recent in range(len(groups) - 1, -1, -1)[:_RECENT_KINDS] if at is None else ():
            near, theirs, _ = groups[recent]
            if near & marks and 2 * len(keys & theirs) >= len(keys | theirs):
                at = recent
                break
        if at is None:
            at = len(groups)
            groups.append((set(), keys, []))
        known[top, keys] = at
        groups[at][0].update(marks)
        groups[at][2].extend(places)
    return [places for _, _, places in groups]


def _among_siblings(runs: Sequence[Run], configured: set[tuple[str, Setting]]) -> Sequence[Run]:
    runs = _with_outcomes_undecided(runs)
    holders: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        for key in run.undecided:
            holders[key].append(run)
    if not holders:
        return runs
    settings = {
        key
        for run in runs
        for key in holders
        if isinstance(run.config.get(key), int | float)
        or (key in run.undecided and (key, run.undecided[key]) in configured)
    }
    metrics = {metric.name for run in runs for metric in run.metrics}
    decisions = {key: _decide(key, found, settings, metrics) for key, found in holders.items()}
    return [_decided(run, decisions) if run.undecided else run for run in runs]


def _with_outcomes_undecided(runs: Sequence[Run]) -> Sequence[Run]:
    """Some names suit a setting and an outcome alike, and only the values tell."""
    keys = set[str]().union(*(run.config for run in runs))
    for key in sorted(key for key in keys if _was_arrived_at(key, runs)):
        runs = [_undecided(run, key) for run in runs]
    for key in sorted(key for key in keys if _LENGTH.search(key) or is_amount(key)):
        values = {run.name: v for run in runs if type(v := run.config.get(key)) in (int, float)}
        # A length that differs from seed to seed, as under early stopping, is an outcome.
        is_outcome = len(set(values.values())) > 2 and _varies_by_seed(values)
        if is_outcome or (is_amount(key) and _look_measured(set(values.values()))):
            runs = [_undecided(run, key) for run in runs]
    return runs


def _was_arrived_at(key: str, runs: Sequence[Run]) -> bool:
    """`n_active_servers`, where rows that name their arm and their seed differ in it by seed."""
    if words(key)[:1] not in (("n",), ("num",)) or role_of(key) != "setting" or label_kind(key):
        return False
    by_arm: dict[tuple[object, ...], dict[str, Setting]] = defaultdict(dict)
    for run in runs:
        labels = dict(run.labels)
        seed = next((labels.pop(name) for name in list(labels) if role_of(name) == "seed"), None)
        if seed is None or key in labels:
            return False
        by_arm[run.source_path, *labels.items()][seed] = run.config.get(key)
    many = [list(found.values()) for found in by_arm.values() if len(found) >= _MANY_SEEDS]
    # A setting changes once, between one batch of seeds and the next.
    return any(sum(a != b for a, b in pairwise(values)) > 1 for values in many)


def _look_measured(values: Collection[Setting]) -> bool:
    odd = [v for v in values if isinstance(v, float) and not v.is_integer() and not is_round(v)]
    return 2 * len(odd) > len(values) > 1


def _undecided(run: Run, key: str) -> Run:
    if (value := as_number(run.config.get(key))) is None:
        return run
    config = {name: setting for name, setting in run.config.items() if name != key}
    return replace(run, config=config, undecided=run.undecided | {key: value})


def _decide(key: str, runs: list[Run], settings: set[str], metrics: set[str]) -> tuple[bool, str]:
    """Whether a number is a metric, and why."""
    values = [run.undecided[key] for run in runs]
    if key in metrics:
        return True, "other runs have it among their results"
    if key in settings:
        return False, "a config or a label has it too"
    if all(f"={setting_text(value)}" in run.name for run, value in zip(runs, values, strict=True)):
        return False, "its value is in the run's name"
    is_whole = all(value == value // 1 for value in values)
    if role_of(key) == "setting" and words(key)[0] in ("n", "num") and not _LENGTH.search(key):
        return True, "it differs between the seeds of one arm"
    if _varies_by_seed({run.name: run.undecided[key] for run in runs}):
        return True, "it differs between the seeds of one arm"
    if len(runs) > 1 and len(set(values)) == 1 and all(run.metrics for run in runs):
        return False, "it is the same in every run"
    if not any(run.metrics for run in runs) and all(len(run.undecided) == 1 for run in runs):
        return True, "it is the run's only number"
    if not {"mean", "avg", "average", "median"}.isdisjoint(words(key)):
        return True, "it is an average"
    if all(map(is_round, values)):
        return False, "its values are round, as chosen ones are"
    if is_whole and (len(runs) == 1 or len(set(values)) * 2 <= len(values)):
        return False, "it takes a few whole values"
    return True, "its values look measured"


def _varies_by_seed(values: Mapping[str, object]) -> bool:
    """Whether a number, given by run name, differs between the seeds of most arms."""
    by_arm: dict[str, set[object]] = defaultdict(set)
    for name, value in values.items():
        arm, seed = take_seed(name)
        if seed is not None:
            by_arm[arm].add(value)
    return 2 * sum(len(found) > 1 for found in by_arm.values()) > len(by_arm)


def _decided(run: Run, decisions: dict[str, tuple[bool, str]]) -> Run:
    numbers = run.undecided.items()
    return replace(
        run,
        metrics=(
            *run.metrics,
            *(Metric(key, value) for key, value in numbers if decisions[key][0]),
        ),
        config=run.config | {key: whole(value) for key, value in numbers if not decisions[key][0]},
        reasons=run.reasons | {key: decisions[key][1] for key in run.undecided},
        undecided={},
    )


def name_units(runs: Sequence[Run]) -> list[Run]:
    """A time in ms here and in s there is two metrics, each with its unit in its name."""
    units: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        for name, unit in run.units.items():
            units[name].add(unit)
    mixed = {name for name, found in units.items() if len(found - {"%"}) > 1}
    return [
        replace(
            run,
            metrics=tuple(
                replace(m, name=f"{m.name} ({run.units[m.name]})")
                if m.name in mixed and m.name in run.units
                else m
                for m in run.metrics
            ),
        )
        if not mixed.isdisjoint(run.units)
        else run
        for run in runs
    ]
