"""From a condition's runs to its arms: mixed arms split, repeats counted once, best first."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from hermes_nb.compare import stats
from hermes_nb.compare.differences import (
    arm_settings,
    is_a,
    is_circumstance,
    takes_effect,
    values_by_key,
    without_outputs,
)
from hermes_nb.compare.entries import FLAWS, Entry, Replicate
from hermes_nb.compare.metric_kinds import is_rarely_tied, is_score
from hermes_nb.compare.repeats import draw_of, without_repeats
from hermes_nb.compare.report import Request
from hermes_nb.formats.rounding import without_noise
from hermes_nb.model import RANKED_STATUSES, Config, Metric, Run, Status, setting_text
from hermes_nb.vocabulary.labels import label_kind
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import natural_order

_FEWEST_ITEMS_STATED = 30


@dataclass(frozen=True)
class Tuning:
    chosen: Config
    tried: tuple[Config, ...]
    on: str  # the metric that chose
    held_out: tuple[float, ...]


@dataclass(eq=False)
class Arm:
    name: str
    replicates: list[Replicate] = field(default_factory=list)
    left_out: list[tuple[Entry, str]] = field(default_factory=list)  # each with its reason
    parent: str | None = None  # the arm that it was split from
    mixed: tuple[str, ...] = ()  # the settings that varied within it, or within its parent
    tuning: Tuning | None = None

    @cached_property
    def values(self) -> list[float]:
        return [replicate.value for replicate in self.replicates]

    @cached_property
    def value(self) -> float:
        return stats.mean(self.values) if self.values else math.nan

    @cached_property
    def entries(self) -> list[Entry]:
        """The entries behind its value or, when it has none, those that were left out."""
        counted = [e for r in self.replicates for e in (r.entry, *r.repeats)]
        return counted or [entry for entry, _ in self.left_out]

    @property
    def runs(self) -> list[Run]:
        return [entry.run for entry in self.entries]

    @cached_property
    def settings(self) -> Config:
        return arm_settings(self.runs)

    @cached_property
    def choices(self) -> Config:
        """The settings that were chosen, and neither tuned nor written down afterwards."""
        tuned = self.tuning.chosen if self.tuning else {}
        chosen = without_outputs(self.name, self.settings)
        return {key: value for key, value in chosen.items() if key not in tuned}

    @cached_property
    def items(self) -> int | None:
        """How many items it was scored on. A small n beside a stated sd may count seeds."""
        metrics = (replicate.metric for replicate in self.replicates)
        return min((m.n for m in metrics if m.n and not may_count_seeds(m)), default=None)

    @property
    def is_constant(self) -> bool:
        """Whether it has several replicates, all with one score."""
        return len(self.values) > 1 and len(set(self.values)) == 1

    @cached_property
    def ignores_its_seed(self) -> bool:
        """Whether its replicates agree to more digits than separate trainings could."""
        if not self.is_constant:
            return False
        first, *rest = (
            {name: metric.value for name, metric in r.entry.metrics.items() if is_score(name)}
            for r in self.replicates
        )
        is_alike = all(scores == first for scores in rest)
        return is_alike and any(is_rarely_tied(name, value) for name, value in first.items())

    @cached_property
    def folds(self) -> dict[str, float]:
        """Its mean on each fold. Empty unless every run names one."""
        folds: dict[str, list[float]] = {}
        for replicate in self.replicates:
            if replicate.entry.run.fold is None:
                return {}
            folds.setdefault(replicate.entry.run.fold, []).append(replicate.value)
        return {fold: stats.mean(values) for fold, values in folds.items()}

    def reasons(self, *wanted: str) -> list[Entry]:
        return [entry for entry, reason in self.left_out if reason in wanted]


def replicate_noun(arms: Sequence[Arm]) -> str:
    """ "seed" or "fold" when that alone tells each arm's replicates apart, else "run"."""
    for noun in ("seed", "fold"):
        marks = [[getattr(r.entry.run, noun) for r in arm.replicates] for arm in arms]
        if all(None not in found and len(set(found)) == len(found) for found in marks):
            return noun
    return "run"


def may_count_seeds(metric: Metric) -> bool:
    has_spread = metric.sd is not None or metric.stderr is not None
    return metric.basis == "stated" and has_spread and 0 < (metric.n or 0) < _FEWEST_ITEMS_STATED


def build_arms(entries: Sequence[Entry], request: Request) -> list[Arm]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.arm, []).append(entry)
    statuses = RANKED_STATUSES | request.include
    mixed = _mixed_settings(groups, statuses)
    arms = []
    for name, members in groups.items():
        keys = mixed.get(name, ())
        parts = _split(name, members, keys) if keys and not request.by else {name: members}
        for label, part in parts.items():
            arm = Arm(label, parent=name if label != name else None, mixed=keys)
            _fill(arm, part, statuses)
            arms.append(arm)
    return arms


def best_first(arms: Sequence[Arm], sign: int) -> list[Arm]:
    """The arms that have a value. Names settle the order within a tie."""
    ranked = sorted((arm for arm in arms if arm.replicates), key=lambda a: natural_order(a.name))
    return sorted(ranked, key=lambda arm: -sign * without_noise(arm.value))


def _mixed_settings(
    groups: dict[str, list[Entry]], statuses: Collection[Status]
) -> dict[str, tuple[str, ...]]:
    """The settings that vary within each arm, less those that merely follow the seed.

    A tuned setting never does: a random search also gives each trial a seed of its own. One of
    unknown name that differs between the seeds of most arms is something that the runs found.
    """
    varying: dict[str, list[str]] = {}
    follows_seed: dict[str, bool] = {}
    repeated = 0
    for name, members in groups.items():
        runs = [entry.run for entry in members if entry.metric and entry.run.status in statuses]
        if len(runs) < 2:
            continue
        repeated += 1
        draws = len({(run.seed, run.fold) for run in runs})
        for key, values in values_by_key(run.config for run in runs).items():
            if len(values) < 2 or (draws == len(runs) and is_circumstance(key)):
                continue  # seeds that ran on different machines are still one arm's
            if takes_effect(key) and not _is_pinned(key, runs[0]):
                varying.setdefault(key, []).append(name)
                is_chosen = role_of(key) != "unknown" or label_kind(key) is not None
                seeded = [run.config.get(key) for run in runs if run.seed is not None]
                is_own = len(values) == draws or len(set(seeded)) == len(seeded) > 2
                each_its_own = draws == len(runs) and (is_own or not is_chosen)
                follows_seed[key] = follows_seed.get(key, True) and each_its_own
    mixed: dict[str, tuple[str, ...]] = {}
    for key, arms in varying.items():
        is_usual = len(arms) == repeated or (role_of(key) == "unknown" and 2 * len(arms) > repeated)
        if is_a(key, "tuned") or not (follows_seed[key] and is_usual and len(arms) > 1):
            for name in arms:
                mixed[name] = (*mixed.get(name, ()), key)
    return mixed


def _is_pinned(key: str, run: Run) -> bool:
    """A setting that the layout took for repeats, or was told to pass over, parts no arm."""
    role = (run.pins.roles if run.pins else {}).get(key)
    return key == run.assumed or role in ("seed", "fold", "ignore")


def _split(name: str, members: Sequence[Entry], keys: Sequence[str]) -> dict[str, list[Entry]]:
    """One arm for each combination of values, named by the settings that it takes to tell."""
    splitting: list[str] = []
    for key in keys:
        before = {tuple(entry.run.config.get(k) for k in splitting) for entry in members}
        after = {tuple(entry.run.config.get(k) for k in (*splitting, key)) for entry in members}
        if len(after) > len(before):
            splitting.append(key)
    parts: dict[str, list[Entry]] = {}
    for entry in members:
        told = ", ".join(
            f"{key}={setting_text(entry.run.config.get(key, '?'))}" for key in splitting
        )
        parts.setdefault(f"{name} ({told})", []).append(entry)
    return parts


def _fill(arm: Arm, members: Sequence[Entry], statuses: Collection[Status]) -> None:
    replicates = []
    # The other repetitions in its file are inside such a figure, and so do not lack it.
    whole = {e.run.source_path for e in members if e.metric and e.metric.is_overall}
    for entry in members:
        if reason := entry.left_out(statuses):
            if reason != "missing" or entry.run.source_path not in whole:
                arm.left_out.append((entry, reason))
        elif entry.metric:
            replicates.append(Replicate(entry.metric.value, entry.metric, entry))
    arm.replicates = without_repeats(replicates, arm.mixed)
    if not arm.left_out:
        return
    # A crashed attempt at a seed that later finished has lost nothing. A NaN is a result.
    done = {draw_of(r.entry.run) for r in replicates if r.entry.run.seed is not None}
    arm.left_out = [
        (entry, reason)
        for entry, reason in arm.left_out
        if reason in ("NaN", "infinite", *FLAWS) or draw_of(entry.run) not in done
    ]
