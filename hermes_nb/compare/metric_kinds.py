"""What a metric's name says about the numbers that it can take."""

from __future__ import annotations

import re
from collections.abc import Iterable

from hermes_nb.compare.stats import is_distinctive
from hermes_nb.model import Direction, Metric
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.roles import role_of, split_in, split_of
from hermes_nb.vocabulary.words import load_words, words

WORDS = load_words("hermes_nb.compare")
_SUMMARY_WORDS = {"best", "final", "last", "max", "min"}
_LEVELS = re.compile(r"[./]|(?:(?<=class)|(?<=cls)|(?<=label))_?(?=\d)|(?<=class)_")


def is_share(name: str) -> bool:
    """Whether it is a plain mean of right-or-wrong outcomes."""
    reweighted = not WORDS["metric"]["reweighted"].keys().isdisjoint(words(name))
    return built_in_name(name) in WORDS["metric"]["shares"] and not reweighted


def is_score(name: str) -> bool:
    """Whether it measures quality, unlike a time or a place on the curve."""
    return role_of(name) not in ("cost", "position")


def breakdowns(names: Iterable[str], ranked: str) -> set[str]:
    """The metrics that score one class or subset, such as `val.0.recall`, `iou/car` or `f1_class2`.

    Some arm is nearly always better on one of many. Those beside `ranked` are its peers, not parts.
    """
    groups: dict[tuple[str, ...], dict[str, str]] = {}
    for name in names:
        levels = _LEVELS.split(name)
        for place, level in enumerate(levels):
            if level and _could_be_a_class(level):
                groups.setdefault((*levels[:place], "*", *levels[place + 1 :]), {})[name] = level
    return {
        name
        for rest, group in groups.items()
        if ranked not in group and rest != ("*",) and (len(group) > 2 or "0" in group.values())
        for name in group
    }


def _could_be_a_class(level: str) -> bool:
    is_whole = not WORDS["metric"]["aggregates"].keys().isdisjoint(words(level))
    return not (is_whole or split_in(level) or built_in_name(level))


def is_rarely_tied(name: str, value: float) -> bool:
    """Whether two separate runs would hardly ever both score this. Accuracies often tie."""
    return not is_share(name) and is_distinctive(value)


def is_bounded(name: str) -> bool:
    """Whether people write it both as a fraction and as a percentage."""
    entry = built_in_name(name)
    return entry in WORDS["metric"]["shares"] or entry in WORDS["metric"]["bounded"]


def names_a_best(name: str, direction: Direction) -> bool:
    """`best_acc`, `max_acc` and `min_loss` do. `max_error` is a worst case."""
    return not {"best", "max" if direction == "higher" else "min"}.isdisjoint(words(name))


def stem(name: str) -> tuple[str, ...]:
    """The words that `best_val_acc`, `final_val_acc` and `val_accs` have in common."""
    return tuple(
        word.replace("losses", "loss").removesuffix("s")
        for word in words(name)
        if word not in _SUMMARY_WORDS
    )


def quantity(name: str) -> tuple[str, ...]:
    """The words that `val_acc` and `best_test_acc` have in common."""
    return tuple(word for word in stem(name) if split_in(word) is None)


def validation_twin(metric: Metric, others: Iterable[Metric]) -> str | None:
    """`val_acc` for `test_acc`, or for an `acc` of no stated split."""
    twins = [
        other.name
        for other in others
        if split_of(other) == "val" and quantity(other.name) == quantity(metric.name)
    ]
    return min(twins, key=len, default=None) if split_of(metric) in ("test", None) else None
