"""What a number is, as far as its name can tell."""

from __future__ import annotations

import re
from collections.abc import Container
from functools import lru_cache
from typing import Literal, TypeAlias

from hermes_nb.model import Metric
from hermes_nb.vocabulary.directions import BUILT_IN, COSTS, built_in_name
from hermes_nb.vocabulary.words import WORDS, joined, leaf, words

Role: TypeAlias = Literal[
    "score", "cost", "position", "spread", "count", "step", "seed", "fold", "setting", "unknown"
]
METRIC_ROLES: frozenset[Role] = frozenset({"score", "cost", "position"})

_ROLE = WORDS["role"]
_SCORE_WORDS = ({*BUILT_IN} - COSTS - {*_ROLE["weak"]}) | {*_ROLE["scores"]}
_COST_WORDS = (COSTS - {*_ROLE["weak"]}) | {*_ROLE["costs"]}
SPREAD_WORDS = {*_ROLE["stderr"], *_ROLE["sd"], *_ROLE["interval"]}
_SPLIT_OF_WORD = {word: split for split, names in WORDS["split"].items() for word in names}
_NAMED_THINGS = WORDS["label"]["named_things"]
_NESTED_STEPS = ("step", "epoch", "iteration", "globalstep", "totaltimesteps")
_MACHINERY = ("wandb", "hardware", "slurm")
_UNDER_SPREAD = re.compile(r"(^|[./])(stds?|stdd?ev|stderr)[./]", re.IGNORECASE)
_COUNTER = re.compile(
    r"(server|comm|communication|current|outer|env|train|training)(step|epoch|iter|iteration|round)"
    r"|(step|epoch|iter|iteration|round)(num|number|no|idx|index|id)"
)
_POSITION = re.compile(
    r"(best|stop|stopped|stopping|earlystop|last|final|converged?|convergence)(val)?(epoch|step|iter|"
    r"iteration|round)|(n|num)?(epochs|steps)(run|trained|completed|done|used)"
    r"|(actual|trained|used|completed|effective)(epochs|steps)"
)


@lru_cache(maxsize=1 << 16)
def role_of(name: str) -> Role:
    return explain_role(name)[0]


@lru_cache(maxsize=1 << 16)
def explain_role(name: str) -> tuple[Role, str]:
    """The role that a name gives its number, and the reason in a few words."""
    whole, last, parts = joined(name), joined(leaf(name)), words(leaf(name))
    if not parts:
        return "unknown", "its name has no words"
    is_seed = parts[-1] == "seed" or last in _ROLE["seeds"] or last in _ROLE["replicates"]
    if is_seed and "per" not in parts:
        return "seed", "it names a seed or a repeat"
    if last in _ROLE["folds"]:
        return "fold", "it names a fold"
    if whole in _ROLE["steps"] or last in _NESTED_STEPS:
        return "step", "it names a step"
    if _COUNTER.fullmatch(last):
        return "step", "it counts steps"
    if SPREAD_WORDS.intersection(parts) or _UNDER_SPREAD.search(name):
        return "spread", "it names an error bar"
    if last in _ROLE["counts"]:
        return "count", "it counts the items scored"
    if entry := built_in_name(name):
        kind: Role = "cost" if entry in COSTS else "score"
        return kind, f"it is the common {kind} {entry}"
    if is_unnamed(name):
        return "score", "it is the value of its row"
    if _POSITION.fullmatch(last):
        return "position", "it is a place on the curve"
    return _role_by_words(name, last, parts)


def _role_by_words(name: str, last: str, parts: tuple[str, ...]) -> tuple[Role, str]:
    if last in _ROLE["settings"]:
        return "setting", "it is a common setting"
    score = _first_in(words(name), _SCORE_WORDS)
    if len(parts) > 1 and parts[-1] in _ROLE["tallies"] and parts[0] not in ("max", "allowed"):
        return "score", "it counts an outcome"
    if parts[0] in _ROLE["setting_first"] and len(parts) > 1:
        return "setting", f"it starts with {parts[0]}"
    if parts[-1] in _ROLE["setting_last"] and not {"mean", "avg", "per"}.intersection(parts):
        return "setting", f"it ends in {parts[-1]}"
    if cost := _first_in(parts, _COST_WORDS):
        return "cost", f"it has the word {cost}"
    if (setting := _first_in(words(name), _ROLE["setting_inside"])) and score in (None, "rate"):
        return "setting", f"it has the word {setting}"
    if score == "rate" and (setting := _first_in(parts, _ROLE["chosen_rates"])):
        return "setting", f"a {setting} rate is chosen"
    if score:
        return "score", f"it has the word {score}"
    return "unknown", "its name does not say"


def _first_in(parts: tuple[str, ...], known: Container[str]) -> str | None:
    """The first word that is known, as it is, in the singular or without its number."""
    for word in parts:
        for form in (
            word,
            word.rstrip("0123456789"),
            word.removesuffix("s"),
            word.removesuffix("es"),
        ):
            if form in known:
                return form
    return None


@lru_cache(maxsize=1 << 16)
def split_in(name: str) -> str | None:
    """train, val or test, when the words of a name say exactly one. `eval_test_acc` is test."""
    named = [word for word in words(name) if word in _SPLIT_OF_WORD]
    splits = {_SPLIT_OF_WORD[w] for w in named if len(named) == 1 or not w.startswith("eval")}
    if name.startswith("rollout/"):
        return "train"
    return splits.pop() if len(splits) == 1 else None


def split_of(metric: Metric) -> str | None:
    return metric.split or split_in(metric.name)


@lru_cache(maxsize=1 << 16)
def is_unnamed(metric: str) -> bool:
    """Whether a score's name says nothing of what it measures."""
    return joined(metric) == "value"


@lru_cache(maxsize=1 << 16)
def is_incidental(key: str) -> bool:
    """Whether a setting differs between runs without being what was varied: a path, id or seed."""
    parts = words(leaf(key))
    if not parts or role_of(key) in ("seed", "fold"):
        return True
    if role_of(key) == "step" and not parts[-1].endswith("s"):
        return True  # where a score was taken, and not how long the run was meant to be
    if parts[-1] in ("name", "id", "path") and len(parts) > 1:
        return parts[0] not in _NAMED_THINGS
    if joined(leaf(key)) in ("name", "id", "path") and "." in key:
        return words(key)[-2] not in _NAMED_THINGS
    incidental = WORDS["label"]["incidental"]
    return parts[-1] in incidental or parts[0] in incidental or words(key)[0] in _MACHINERY
