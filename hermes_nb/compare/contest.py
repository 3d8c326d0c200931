"""One condition's arms and ruling: all that a check or a sentence may look at."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median_high

from hermes_nb.compare.arms import Arm
from hermes_nb.compare.checkpoints import Checkpoint
from hermes_nb.compare.detail_cache import Sources
from hermes_nb.compare.evidence import Evidence
from hermes_nb.compare.report import Request
from hermes_nb.compare.ruling import Ruling
from hermes_nb.compare.stats import same_value
from hermes_nb.compare.target import Target

_EARLIEST_SHARE = 0.2


@dataclass(frozen=True)
class Contest:
    condition: str | None
    request: Request
    target: Target
    checkpoint: Checkpoint
    ranked: Sequence[Arm]  # best first
    unranked: Sequence[Arm]
    baseline: Arm | None  # None too where the named baseline has no value
    evidence: Evidence
    ruling: Ruling
    sources: Sources

    @property
    def arms(self) -> list[Arm]:
        return [*self.ranked, *self.unranked]

    @property
    def leader(self) -> Arm:
        return self.ranked[0]

    @property
    def tied(self) -> list[str]:
        """The arms that share the best score, when there are several."""
        best = [arm.name for arm in self.ranked if same_value(arm.value, self.leader.value)]
        return best if len(best) > 1 else []

    def step_to_try(self, ends: Iterable[float | None]) -> float | None:
        """The earliest of these steps that is far enough into training to be worth ranking at."""
        steps = list(filter(None, ends))
        ranked = [e.last_step for arm in self.ranked for e in arm.entries if e.last_step]
        usual = median_high(ranked) if ranked else max(steps, default=0)
        return min((step for step in steps if step >= usual * _EARLIEST_SHARE), default=None)

    @property
    def runner_up(self) -> Arm:
        return self.ranked[1]
