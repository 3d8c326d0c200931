"""How often `--overall` and `--tune` crown a false winner, and how long `--overall` takes.

Usage: python benchmarks/overall_simulation.py [--trials N] [--seed S] [--only TEXT]

Two arms are truly equal unless a scenario gives a gap. Scores are normal, and each experiment goes
through the comparison engine. The exit status is 1 when a target is missed.
"""

import argparse
import math
import sys
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hermes_nb import Metric
from hermes_nb.compare import compare
from hermes_nb.compare.report import Request
from hermes_nb.model import Pins, Run

MOST_FALSE, MOST_SLOWDOWN = 0.055, 2


@dataclass(frozen=True)
class Scenario:
    """Spreads are in sds of one run."""

    name: str
    overall: str | None = "mean"
    tasks: int = 10
    seeds: int = 3
    shared: float = 0  # the correlation of one model's scores on two tasks
    uneven: float = 0  # how much an arm's true score varies from task to task
    gap: float = 0
    trials: int = 1  # the first arm's settings, all equal; the second arm has one
    alike: float = 0  # the correlation of a run's validation and test scores
    normalize: str | None = None
    one_run: bool = False  # a model's scores are recorded as one run
    has_target: bool = True


ONE_MODEL = "one model scored on every task"
SCENARIOS = (
    Scenario("3 tasks", tasks=3),
    Scenario("10 tasks"),
    Scenario("10 tasks, 1 seed", seeds=1),
    *(Scenario(ONE_MODEL, how, shared=0.6) for how in ("mean", "median", "iqm", "geomean", "rank")),
    Scenario(f"{ONE_MODEL}, 5 seeds", seeds=5, shared=0.6),
    Scenario(f"{ONE_MODEL}, minmax", shared=0.6, normalize="minmax"),
    Scenario(f"{ONE_MODEL}, 1 seed, as one run", seeds=1, shared=0.6, one_run=True),
    Scenario(f"{ONE_MODEL}, 1 seed, as separate runs", seeds=1, shared=0.6),
    Scenario("equal over all tasks, but not on each", uneven=2),
    Scenario("tuned, 8 trials against 1", None, tasks=1, trials=8),
    Scenario("tuned, 32 trials against 1", None, tasks=1, trials=32),
    Scenario("the same, val and test correlate at 0.7", None, tasks=1, trials=32, alike=0.7),
    Scenario("tuned on 6 tasks, 8 trials against 1, at 0.7", tasks=6, trials=8, alike=0.7),
    Scenario("a true gap of 1 sd", gap=1, has_target=False),
    Scenario("a true gap of 2 sd", gap=2, has_target=False),
)


def runs_of(scenario, rng):
    tuned = Pins({"lr": "setting"}) if scenario.trials > 1 else None
    for arm, trials, gap in (("a", scenario.trials, scenario.gap), ("b", 1, 0)):
        shape = trials, scenario.seeds, scenario.tasks
        luck = math.sqrt(scenario.shared) * rng.normal(size=(*shape[:2], 1))
        luck = luck + math.sqrt(1 - scenario.shared) * rng.normal(size=shape)
        other = scenario.alike * luck + math.sqrt(1 - scenario.alike**2) * rng.normal(size=shape)
        truth = 100 + 3 * np.arange(scenario.tasks) + gap + rng.normal(0, scenario.uneven, shape[2])
        for trial, seed in np.ndindex(shape[:2]):
            scores = {"test_reward": truth + luck[trial, seed]}
            scores |= {"val_reward": truth + other[trial, seed]} if tuned else {}
            by_task = [
                tuple(Metric(m, float(v[task]), condition=f"t{task}") for m, v in scores.items())
                for task in range(scenario.tasks)
            ]
            for part, metrics in enumerate([sum(by_task, ())] if scenario.one_run else by_task):
                name, config = f"{arm}_{trial}_{seed}_{part}", {"lr": trial + 1} if tuned else {}
                yield Run(name=name, source_path=name, arm=arm, seed=str(seed), metrics=metrics,
                          config=config, pins=tuned)  # fmt: skip


def kinds(scenario, trials, rng):
    request = Request(
        metric="test_reward",
        overall=scenario.overall,
        normalize=scenario.normalize,
        tune=("lr",) * (scenario.trials > 1),
    )
    verdicts = (compare(list(runs_of(scenario, rng)), request).verdicts[0] for _ in range(trials))
    return Counter(v.kind for v in verdicts if not scenario.gap or v.leader == "a")


def seconds(rng):
    """The least CPU time of three comparisons of 30 arms by 100 conditions by 10 seeds."""
    levels = [[f"model{n}" for n in range(30)], [f"set{n}" for n in range(100)], range(10)]
    frame = pd.MultiIndex.from_product(levels, names=["model", "dataset", "seed"]).to_frame(False)
    frame["accuracy"] = rng.normal(0.8, 0.02, len(frame))
    times = {how: [] for how in (None, "mean", "iqm", "rank")}
    for how in [*times] * 3:
        start = time.process_time()
        frame.ledger.compare(overall=how)
        times[how].append(time.process_time() - start)
    return {how: min(taken) for how, taken in times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=1000, help="experiments per scenario")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="scenarios with this in their name, or 'time'")
    options = parser.parse_args()
    missed = False
    print("| Scenario | `--overall` | Clear | Clear or likely | Target |\n|---|---|---|---|---|")
    for place, scenario in enumerate(SCENARIOS):
        if options.only not in scenario.name:
            continue
        trials = max(options.trials // 5, 1) if scenario.gap else options.trials
        found = kinds(scenario, trials, np.random.default_rng([options.seed, place]))
        clear, either = found["clear"] / trials, (found["clear"] + found["likely"]) / trials
        target = ("met" if clear <= MOST_FALSE else "MISSED") * scenario.has_target
        missed = missed or target == "MISSED"
        row = scenario.name, scenario.overall or "", f"{clear:.1%}", f"{either:.1%}", target
        print(f"| {' | '.join(row)} |", flush=True)
    if options.only in ("", "time"):
        times = seconds(np.random.default_rng(options.seed))
        print("\n" + ", ".join(f"{how or 'plain'} {taken:.2f} s" for how, taken in times.items()))
        missed = missed or max(times.values()) > MOST_SLOWDOWN * times[None]
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
