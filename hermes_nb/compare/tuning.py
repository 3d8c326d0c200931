"""`--tune`: each arm at the setting that did best on validation."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import TypeAlias

from hermes_nb import layout
from hermes_nb.compare import stats
from hermes_nb.compare.arms import Arm, Tuning, build_arms
from hermes_nb.compare.detail_cache import Details
from hermes_nb.compare.differences import is_circumstance, settings_in_name, takes_effect
from hermes_nb.compare.entries import FLAWS, Entry, Replicate
from hermes_nb.compare.metric_kinds import WORDS, validation_twin
from hermes_nb.compare.placeholders import Peers
from hermes_nb.compare.report import Comparison, Request
from hermes_nb.compare.target import Target, as_declared
from hermes_nb.errors import LedgerError, listing
from hermes_nb.formats.numbers import typed
from hermes_nb.formats.rounding import without_noise
from hermes_nb.layout.pinning import lay_out
from hermes_nb.layout.selection import setting_named
from hermes_nb.model import Config, Pins, Run, Setting, replace, setting_text
from hermes_nb.vocabulary.metric_choice import find_metric
from hermes_nb.vocabulary.roles import split_of
from hermes_nb.vocabulary.words import natural_order

_Trial: TypeAlias = tuple[Setting, ...]
_Seed: TypeAlias = tuple[str | None, str | None]
_DIVERGED = ("NaN", "infinite", *FLAWS)


def with_trials(
    runs: Sequence[Run], tuned: Sequence[str], details: Details | None = None
) -> tuple[list[Run], tuple[str, ...]]:
    """The runs with the tuned axes out of their arms and in their settings, and those settings."""
    roles = runs[0].pins.roles if runs and runs[0].pins else {}
    recorded = {key for run in runs for key in run.config}
    if not runs or all(roles.get(name) == "setting" and name in recorded for name in tuned):
        return list(runs), tuple(tuned)
    for name in tuned:
        runs = runs if setting_named(runs, name) else [_with_named(run, name) for run in runs]
    pins = Pins(dict.fromkeys(tuned, "setting"))
    found = lay_out(runs, layout.over(runs[0].pins, pins), details)
    keys: list[str] = []
    added: dict[tuple[str, str], Config] = {}
    for name in tuned:
        key = setting_named(runs, name)
        axis = found.grid.find(name) or found.grid.find(key or name)
        keys.append(key := key or (axis.name if axis else name))
        for member, value in zip(found.grid.members, axis.values if axis else (), strict=False):
            if value and key not in member.run.config:
                added.setdefault((member.run.project, member.run.name), {})[key] = typed(value)
    return [
        replace(run, config=run.config | added.get((run.project, run.name), {}))
        for run in layout.regroup(runs, pins, details)
    ], tuple(keys)


def _with_named(run: Run, key: str) -> Run:
    """With the setting that only its name records, as `mlp_lr0.01` does."""
    named = settings_in_name(f"{run.title or ''}/{run.name}", [key])
    return replace(run, config=run.config | {key: [*named.values()][-1]}) if named else run


def tunable(comparison: Comparison) -> tuple[str, ...]:
    """The numbers that vary among a condition's arms, if a validation score could pick them."""
    held = {metric.name: metric for run in comparison.runs for metric in run.metrics}
    ranked, request = held[comparison.metric], comparison.request
    if not (request.select or validation_twin(ranked, held.values())):
        return ()
    parts = comparison.overall.parts if comparison.overall else ()
    values: dict[tuple[str, str | None], set[Setting]] = {}
    for row in [row for part in parts for row in part.rows.values()] or comparison.rows:
        named = settings_in_name(row.arm, WORDS["setting"]["tuned"])
        for key, value in (row.config or named).items():
            if type(value) in (int, float) and takes_effect(key) and not is_circumstance(key):
                values.setdefault((key, row.condition), set()).add(value)
    swept = (key for (key, _), tried in values.items() if len(tried) > 1)
    return tuple(dict.fromkeys([*request.tune, *swept]))


def choose_selector(entries: Sequence[Entry], target: Target, request: Request) -> Target:
    """The metric that picks a setting. Only `--select` can make it a test score."""
    held = {name: metric for entry in entries for name, metric in entry.metrics.items()}
    ranked = held[target.metric]
    twin = validation_twin(ranked, held.values())
    if request.select:
        name = find_metric(request.select, held)
    elif twin or split_of(ranked) == "val":
        name = twin or target.metric
    else:
        others = sorted(held, key=lambda name: (split_of(held[name]) != "val", name))
        raise LedgerError(
            f"--tune picks on a validation score, and none goes with {target.metric}. Name the "
            f"metric to pick on with --select, from {listing(others)}."
        )
    if name in (target.metric, twin):
        return dataclasses.replace(target, metric=name, only=None)
    return as_declared(name, [e.run for e in entries], request, "--select another metric")


def tuned_arms(entries: Sequence[Entry], selector: Target, request: Request) -> list[Arm]:
    """One condition's arms, each made of the runs of its best trial."""
    by_trial: dict[_Trial, list[Entry]] = {}
    for entry in entries:
        by_trial.setdefault(tuple(map(entry.run.config.get, request.tune)), []).append(entry)
    trials: dict[str, dict[_Trial, Arm]] = {}
    for trial in sorted(by_trial, key=_in_order):
        for arm in build_arms(by_trial[trial], request):
            trials.setdefault(arm.name, {})[trial] = arm
    chooser = _Chooser(entries, selector)
    return [chooser.best(tried, request.tune) for tried in trials.values()]


def _in_order(trial: _Trial) -> list[tuple[float, object]]:
    """Ties go to the smallest value, and never to the better test score."""
    return [
        (value if isinstance(value, int | float) else math.inf, natural_order(setting_text(value)))
        for value in trial
    ]


def _seed(replicate: Replicate) -> _Seed:
    return replicate.entry.run.seed, replicate.entry.run.fold


class _Chooser:
    def __init__(self, entries: Sequence[Entry], selector: Target) -> None:
        self._selector = selector
        scores = (e.metrics[selector.metric].value for e in entries if selector.metric in e.metrics)
        self._peers = Peers(selector, scores)

    def _merit(self, entry: Entry) -> float | None:
        if (metric := entry.metrics.get(self._selector.metric)) is None:
            return None
        is_flawed = not self._selector.trusts_values and self._peers.flaw(metric.value)
        is_real = math.isfinite(metric.value) and not is_flawed
        return self._selector.sign * metric.value if is_real else math.nan

    def _merits(self, arm: Arm) -> list[tuple[_Seed, float]]:
        """By seed. A run that was scored on validation alone has a say too."""
        untested = [e for e in arm.reasons("missing") if e.metric is None]
        entries = [*(r.entry for r in arm.replicates), *untested, *arm.reasons(*_DIVERGED)]
        found = (((e.run.seed, e.run.fold), self._merit(e)) for e in entries)
        return [(seed, merit) for seed, merit in found if merit is not None]

    def best(self, tried: dict[_Trial, Arm], keys: Sequence[str]) -> Arm:
        merits = {trial: self._merits(arm) for trial, arm in tried.items()}
        chosen = _pick(merits)
        if chosen is None and len(tried) > 1:
            reason = f"no {self._selector.metric}"
            arms = list(tried.values())
            left_out = [(e, reason) for arm in arms for e in arm.entries if arm.values]
            return Arm(arms[0].name, [], left_out + [p for arm in arms for p in arm.left_out])
        chosen = next(iter(tried)) if chosen is None else chosen
        arm = tried[chosen]
        ran = [t for t, each in tried.items() if each.values or not each.reasons("planned")]
        arm.tuning = Tuning(
            chosen=dict(zip(keys, chosen, strict=True)),
            tried=tuple(dict(zip(keys, trial, strict=True)) for trial in ran),
            on=self._selector.metric,
            held_out=_held_out(arm, tried, merits) if len(tried) > 1 else (),
        )
        return arm


def _pick(merits: dict[_Trial, list[tuple[_Seed, float]]]) -> _Trial | None:
    """The best mean. A trial in which a seed diverged has none, and is the last resort."""

    def standing(trial: _Trial) -> tuple[float, float]:
        real = [merit for _, merit in merits[trial] if not math.isnan(merit)]
        return len(real) / len(merits[trial]), without_noise(stats.mean(real))

    scored = [t for t, found in merits.items() if any(not math.isnan(m) for _, m in found)]
    return max(scored, key=standing, default=None)


def _held_out(
    arm: Arm, tried: dict[_Trial, Arm], merits: dict[_Trial, list[tuple[_Seed, float]]]
) -> tuple[float, ...]:
    """Each seed's score under the setting that the other seeds pick.

    A seed that is lucky on validation tends to be lucky on test, and this undoes that.
    """
    seeds = list(map(_seed, arm.replicates))
    if len(set(seeds)) < max(len(seeds), 2):
        return ()
    scores = {trial: {_seed(r): r.value for r in each.replicates} for trial, each in tried.items()}
    values = []
    for seed, own in zip(seeds, arm.values, strict=True):
        others = {
            trial: [pair for pair in found if pair[0] != seed]
            for trial, found in merits.items()
            if seed in scores[trial]
        }
        picked = _pick(others)
        values.append(own if picked is None else scores[picked][seed])
    return tuple(values)
