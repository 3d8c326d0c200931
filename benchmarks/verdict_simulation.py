"""How often the verdict crowns a false winner, and how often it finds a true one.

Usage: python benchmarks/verdict_simulation.py [--trials N] [--seed S]

Scores are drawn from normal distributions and ranked by `DataFrame.ledger.compare`, with each
simulated experiment as one condition. The exit status is 1 when a target is missed.
"""

import argparse
import math
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

import hermes_nb  # noqa: F401  (it registers df.ledger)

MOST_FALSE, LEAST_POWER = 0.055, 0.95
BATCH = 500


@dataclass(frozen=True)
class Scenario:
    """Arms by their true means and sds. The first is the best, unless the second equals it."""

    name: str
    means: tuple[float, ...]
    seeds: tuple[int, ...]
    sds: tuple[float, ...]
    has_target: bool = False

    @property
    def is_tie(self):
        return self.means[0] == self.means[1]


def ladder(arms, seeds, gap, has_target=False):
    """The runner-up is `gap` sds behind, and each further arm one sd more.

    In a tie the others are far behind, where they cannot stand in a false winner's way.
    """
    means = (0.0, *(-gap - place * (1 if gap else 20) for place in range(arms - 1)))
    name = f"{f'gap of {gap} sd' if gap else 'top two tie'}, {arms} arms, {seeds} seeds"
    return Scenario(name, means, (seeds,) * arms, (1.0,) * arms, has_target)


SCENARIOS = (
    *(ladder(arms, seeds, 0, has_target=True) for arms in (2, 5) for seeds in (3, 5, 10)),
    Scenario("top two tie, one 10 times as noisy, 3 seeds", (0, 0), (3, 3), (1, 10)),
    Scenario("top two tie, 3 seeds against 10", (0, 0), (3, 10), (1, 1)),
    *(ladder(arms, 5, 3, has_target=True) for arms in (2, 5)),
    ladder(5, 3, 3),
    ladder(5, 5, 2),
    ladder(5, 5, 1),
)


def verdicts(scenario, trials, rng):
    arm = np.repeat(np.arange(len(scenario.means)), scenario.seeds)
    seed = np.concatenate([np.arange(count) for count in scenario.seeds])
    for done in range(0, trials, BATCH):
        size = min(BATCH, trials - done)
        scores = rng.normal(
            np.take(scenario.means, arm), np.take(scenario.sds, arm), (size, len(arm))
        )
        frame = pd.DataFrame(
            {
                "condition": np.repeat(np.arange(size), len(arm)),
                "arm": [f"arm{index}" for index in np.tile(arm, size)],
                "seed": np.tile(seed, size),
                "metrics.reward": scores.ravel(),
            }
        )
        yield from frame.ledger.compare("reward").ledger.verdicts


def clear_rate(scenario, trials, rng):
    """In a tie, the share of clear winners. Otherwise the share in which the best arm is one."""
    winners = [v.leader for v in verdicts(scenario, trials, rng) if v.kind == "clear"]
    return (len(winners) if scenario.is_tie else winners.count("arm0")) / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=10_000, help="experiments per tie")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    missed = False
    print("| Scenario | Clear winner | Target |\n|---|---|---|")
    for place, scenario in enumerate(SCENARIOS):
        # A false rate of 5% lies close to its target, and takes more trials to tell from it.
        trials = options.trials if scenario.is_tie else max(options.trials // 5, 1)
        rate = clear_rate(scenario, trials, np.random.default_rng([options.seed, place]))
        error = 1.96 * math.sqrt(rate * (1 - rate) / trials)
        target = ""
        if scenario.has_target:
            is_met = rate <= MOST_FALSE if scenario.is_tie else rate >= LEAST_POWER
            bound = (
                f"at most {MOST_FALSE:.1%}" if scenario.is_tie else f"at least {LEAST_POWER:.0%}"
            )
            target = f"{bound}: {'met' if is_met else 'MISSED'}"
            missed = missed or not is_met
        print(f"| {scenario.name} | {rate:.1%} ± {100 * error:.1f} | {target} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
