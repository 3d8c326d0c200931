"""Write one case, scan it, and hold what comes out against the experiment."""

from __future__ import annotations

import random
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import hermes_nb
from benchmarks.layouts.experiment import GRIDS, NAMES, STRENGTHS, Experiment
from benchmarks.layouts.writers import LAYOUTS, unrelated
from benchmarks.wild.cases import close, has, longest, names_metric
from benchmarks.wild.judging import CONFIDENT, Ranking, Reading, Row

CHANGES = ["renamed", "reordered", "unrelated"]


@dataclass(frozen=True)
class Case:
    layout: str
    names: str
    grid: str
    strength: str
    seed: str

    def __str__(self) -> str:
        return ":".join(vars(self).values())

    def write(self, root: Path, change: str = "") -> Experiment:
        experiment = Experiment(
            self.names,
            self.grid,
            self.strength,
            str(self),
            renamed=change == "renamed",
            reordered=change == "reordered",
        )
        files = LAYOUTS[self.layout].write(experiment)
        for name, text in (
            files | (unrelated(experiment) if change == "unrelated" else {})
        ).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")
        return experiment


def cases(seed: int, every: bool = False) -> Iterator[Case]:
    """Each layout with each kind of names. Grids and strengths are dealt out, unless `every`."""
    for name, layout in LAYOUTS.items():
        shapes = list(product(GRIDS, STRENGTHS))
        random.Random(f"{seed} {name}").shuffle(shapes)
        for number, names in enumerate(NAMES):
            if names != "swapped" or layout.is_stated:
                for shape in shapes if every else [shapes[number % len(shapes)]]:
                    yield Case(name, names, *shape, str(seed))


@dataclass(frozen=True)
class Answer:
    """What the families give with no hint but the metric."""

    is_right: bool
    is_doubted: bool
    wrong: str  # a confident verdict that is wrong
    leaders: frozenset[tuple[str | None, float]]  # each confident verdict's task and top value
    seen: str


@dataclass(frozen=True)
class Report:
    case: Case
    answer: Answer
    is_right_after_pins: bool
    changed: dict[str, Answer]

    @property
    def wrong(self) -> list[str]:
        answers = {"as written": self.answer, **self.changed}
        return [f"{change}, {answer.wrong}" for change, answer in answers.items() if answer.wrong]

    @property
    def flips(self) -> list[str]:
        """The changes that turn one confident answer into another. Gaining doubt is no flip."""
        return [change for change, after in self.changed.items() if _differ(self.answer, after)]


def _differ(one: Answer, other: Answer) -> bool:
    lost = {task for task, _ in one.leaders - other.leaders}
    gained = {task for task, _ in other.leaders - one.leaders}
    # True verdicts on two different tasks do not disagree.
    return bool(lost and gained and (lost & gained or None in lost | gained))


def check(case: Case, changes: list[str] = CHANGES) -> Report:
    answers, pinned = {}, False
    for change in ["", *changes]:
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, "study").resolve()
            experiment = case.write(root, change)
            ledger = hermes_nb.Ledger(db=Path(scratch, "hermes.db"))
            ledger.scan(root)
            reading = Reading(ledger, root)
            answers[change] = answer = _unaided(experiment, reading)
            if not change:
                sure = answer.is_right and not answer.is_doubted
                pinned = sure or _after_pins(experiment, reading)
    return Report(case, answers.pop(""), pinned, answers)


def _metrics(reading: Reading) -> dict[str, str | None]:
    """The experiment's families, each with its name for accuracy if it has one."""
    found: dict[str, str | None] = {}
    for number in reading.numbers:
        if number.source.startswith("results") and not found.get(number.family):
            name = number.metric.removesuffix("_per_seed")
            found[number.family] = number.metric if names_metric("accuracy", name) else None
    return found


def _unaided(experiment: Experiment, reading: Reading) -> Answer:
    right, doubted, wrong, leaders, seen = False, False, "", set(), []
    for family, metric in _metrics(reading).items():
        try:
            rankings = reading.compare("study", family, metric, "higher")
        except hermes_nb.LedgerError as error:
            seen.append(f"{family}: {error}")
            continue
        seen.append(f"{family}: {_describe(rankings[0]) if rankings else 'nothing is ranked'}")
        if _is_right(experiment, rankings):
            right, doubted = True, any(ranking.kind == "unconfirmed" for ranking in rankings)
        for ranking in rankings:
            if ranking.kind in CONFIDENT:
                task = _task(experiment, ranking)
                leaders.add((task, round(ranking.rows[0].value, 9)))
                if task is None:
                    wrong = f"{family}: {_describe(ranking)}"
    told = "; ".join(seen[:2]) + (f"; {len(seen)} families" if len(seen) > 2 else "")
    return Answer(right, doubted, wrong, frozenset(leaders), told or "nothing is read")


def _describe(ranking: Ranking) -> str:
    arms = " > ".join(row.label for row in ranking.rows[:4])
    more = f" ({len(ranking.rows)} arms)" if len(ranking.rows) > 4 else ""
    return f"{ranking.kind}, {arms}{more}" + (f" on {ranking.condition}" * bool(ranking.condition))


def _arm(experiment: Experiment, row: Row) -> str:
    return longest(experiment.arms, re.sub(r"\W+", "_", row.label)) or ""


def _task(experiment: Experiment, ranking: Ranking) -> str | None:
    """The task whose arms a ranking holds, each under its name and with its mean."""

    def fits(row: Row, means: dict[str, float]) -> bool:
        arm = _arm(experiment, row)
        return arm in means and close(row.value, means[arm])

    for task, means in experiment.means().items():
        if all(fits(row, means) for row in ranking.rows):
            return task
    return None


def _is_right(experiment: Experiment, rankings: list[Ranking]) -> bool:
    """Whether each task has one ranking, of all its arms, with the best first."""
    found = [
        (
            _task(experiment, ranking) or "",
            len(ranking.rows),
            _arm(experiment, ranking.rows[0]),
        )
        for ranking in rankings
    ]
    wanted = [(task, len(m), max(m, key=m.__getitem__)) for task, m in experiment.means().items()]
    return sorted(found, key=str) == sorted(wanted, key=str)


def _after_pins(experiment: Experiment, reading: Reading) -> bool:
    """Whether one call with the true roles is right, and leaves no doubt."""
    metrics = _metrics(reading)
    targets: list[Any] = [*(list(metrics) if len(metrics) == 1 else [list(metrics)]), "results"]
    for target in filter(None, targets):
        for roles, metric in product(
            _true_roles(experiment, reading, target),
            dict.fromkeys([*metrics.values(), "accuracy", None]),
        ):
            try:
                rankings = reading.compare("study", target, metric, "higher", roles=roles)
            except hermes_nb.LedgerError:
                continue
            if _is_right(experiment, rankings) and all(r.kind != "unconfirmed" for r in rankings):
                return True
    return False


def _true_roles(experiment: Experiment, reading: Reading, target: Any) -> list[dict[str, str]]:
    """Each axis gets the role that its levels show. Counters and hashes are tried in several."""
    try:
        layout = reading.ledger.layout(target)
    except hermes_nb.LedgerError:
        return []
    names = {"arm": experiment.arms, "condition": experiment.tasks, "metric": ["accuracy", "loss"]}
    known, rest = {}, []
    for axis, levels in zip(layout["axis"], layout["levels"], strict=True):
        levels = [str(level) for level in levels if str(level)]
        roles = [
            role
            for role, words in names.items()
            if all(any(has(w, level) or has(level, w) for w in words) for level in levels)
        ]
        if len(levels) > 1 and roles:
            known[axis] = roles[0]
        elif len(levels) > 1 and axis not in ("epoch", "step"):
            rest.append(axis)
    tries = [known, known | dict.fromkeys(rest, "seed")]
    tries += [known | dict.fromkeys(rest, "ignore") | {axis: "seed"} for axis in rest]
    return [roles for number, roles in enumerate(tries) if roles not in tries[:number]]
