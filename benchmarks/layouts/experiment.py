"""A seeded experiment: arms on tasks, with seeds. Its scores never depend on names or order."""

from __future__ import annotations

import hashlib
import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from statistics import fmean
from typing import Any, TypeVar

T = TypeVar("T")

_KNOWN = [
    (["resnet", "vit", "mlp", "vgg"], ["mnist", "cifar10", "svhn", "imagenet"]),
    (["ppo", "sac", "td3", "ddpg"], ["hopper", "walker2d", "halfcheetah", "ant"]),
    (["knn", "random_forest", "svm", "xgboost"], ["iris", "wine", "breast_cancer", "digits"]),
    (["bert", "roberta", "lstm", "gpt2"], ["sst2", "mnli", "qqp", "rte"]),
]
_LIKE_ARMS = ["forest", "ridge", "linear", "tree", "transformer"]
_LIKE_OTHER_THINGS = ["iris", "wine", "adult", "mean", "max", "small"]
# The authors' own words for the arm, the task and the seed.
_WORDS = [
    ("method", "dataset", "seed"),
    ("model", "task", "seed"),
    ("agent", "env", "run"),
    ("algorithm", "benchmark", "rep"),
    ("variant", "dataset", "seed"),
]

# "swapped" gives every arm a dataset's name and every task a model's. Only a layout that names
# its axes can be told from the ordinary one, so only those layouts get it.
NAMES = ["known", "madeup", "knownarms", "knowntasks", "oddtask", "oddboth", "swapped"]
GRIDS = ["full", "gaps", "onetask"]
# How far apart neighbouring arms and neighbouring tasks score. The noise has an sd of 0.004.
STRENGTHS = {"strong": (0.08, 0.02), "weak": (0.012, 0.1)}


@dataclass(frozen=True)
class Result:
    arm: str
    task: str
    seed: int
    accuracy: float
    key: str  # a hash, as a launcher would give it

    @property
    def loss(self) -> float:
        return round(1.7 * (1 - self.accuracy), 6)

    @property
    def scores(self) -> dict[str, float]:
        return {"accuracy": self.accuracy, "loss": self.loss}

    def curve(self) -> list[dict[str, float]]:
        """Five epochs that end at its scores."""
        shares = [0.5, 0.75, 0.88, 0.96, 1]
        return [
            {
                "epoch": epoch,
                "accuracy": round(self.accuracy * x, 6),
                "loss": round(self.loss / x, 6),
            }
            for epoch, x in enumerate(shares, 1)
        ]


class Experiment:
    def __init__(
        self,
        names: str,
        grid: str,
        strength: str,
        seed: str,
        *,
        renamed: bool = False,
        reordered: bool = False,
    ) -> None:
        draw = random.Random(seed)
        self.arm_word, self.task_word, self.seed_word = draw.choice(_WORDS)
        n_arms, n_tasks = draw.choice([3, 4]), draw.choice([2, 3, 4])
        seeds = range(draw.choice([3, 5]))
        n_tasks = 1 if grid == "onetask" else n_tasks
        arms, tasks = _names("madeup" if renamed else names, random.Random(f"{seed} {renamed}"))
        self.arms, self.tasks = draw.sample(arms[:n_arms], n_arms), tasks[:n_tasks]
        draw.shuffle(self.tasks)
        self._reordered = reordered

        cells = list(product(range(n_arms), range(n_tasks), seeds))
        if grid == "gaps":
            # One arm was never run on one task, and another lost a seed there or elsewhere.
            absent, short = draw.sample(range(n_arms), 2)
            lost = (short, draw.randrange(n_tasks), draw.choice(seeds))
            without = (absent, draw.randrange(n_tasks))
            cells = [cell for cell in cells if cell[:2] != without and cell != lost]
        arm_step, task_step = STRENGTHS[strength]
        places = draw.sample(range(n_arms), n_arms)
        self.results = [
            Result(
                self.arms[arm],
                self.tasks[task],
                repeat,
                round(0.55 + arm_step * places[arm] + task_step * task + draw.gauss(0, 0.004), 6),
                hashlib.sha256(f"{seed} {arm} {task} {repeat}".encode()).hexdigest()[:8],
            )
            for arm, task, repeat in cells
        ]
        if reordered:
            draw.shuffle(self.results)

    def means(self) -> dict[str, dict[str, float]]:
        """The right answer: each task's arms, with their mean accuracy."""
        return {
            task: {arm: fmean(r.accuracy for r in runs) for (arm,), runs in by(of_task, "arm")}
            for (task,), of_task in by(self.results, "task")
        }

    def named(self, result: Result, *axes: str) -> dict[str, Any]:
        """A result's coordinates, under the authors' words."""
        words = {"arm": self.arm_word, "task": self.task_word, "seed": self.seed_word}
        return {words[axis]: getattr(result, axis) for axis in axes or words}

    def order(self, items: Iterable[T]) -> list[T]:
        """Columns or keys, in the order in which they are written."""
        return list(items)[:: -1 if self._reordered else 1]


def by(results: Iterable[Result], *axes: str) -> list[tuple[tuple[Any, ...], list[Result]]]:
    groups = defaultdict(list)
    for result in results:
        groups[tuple(getattr(result, axis) for axis in axes)].append(result)
    return list(groups.items())


def _names(kind: str, draw: random.Random) -> tuple[list[str], list[str]]:
    """Four arms and four tasks. A misleading name comes first, so that it is always used."""
    syllables = draw.sample([c + v for c in "bdfgklmnprtvz" for v in "aeiou"], 24)
    words = ["".join(syllables[start : start + 3]) for start in range(0, 24, 3)]
    arms, tasks = words[:4], words[4:]
    known_arms, known_tasks = map(list, draw.choice(_KNOWN))
    odd_arms = [draw.choice(_LIKE_OTHER_THINGS), *arms[1:]]
    odd_tasks = [draw.choice(_LIKE_ARMS), *tasks[1:]]
    return {
        "known": (known_arms, known_tasks),
        "madeup": (arms, tasks),
        "knownarms": (known_arms, tasks),
        "knowntasks": (arms, known_tasks),
        "oddtask": (arms, odd_tasks),
        "oddboth": (odd_arms, odd_tasks),
        "swapped": (known_tasks, known_arms),
    }[kind]
