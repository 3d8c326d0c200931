"""What the name of a column, or a piece of a run's name, says about the run."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Container, Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Literal, TypeAlias

from hermes_nb.vocabulary.words import WORDS, joined, leaf, words

LabelKind: TypeAlias = Literal["families", "conditions", "arms", "tuned"]

_KNOWN, _LABEL = WORDS["known"], WORDS["label"]
_KINDS: tuple[LabelKind, ...] = ("families", "conditions", "arms", "tuned")
_EDGE = r"(?<![A-Za-z0-9.])"
_END = r"(?![A-Za-z0-9]|\.\d)"
_SEED = re.compile(
    r"(?=[rs.])"  # most places fail here, at once
    rf"(?:{_EDGE}(?:(?:random[_-]?)?seeds?[_\-=: ]?|rep(?:eat|licate)?[_\-= ]?|(?<=[_\-/ ,])s=?)"
    rf"|(?<=[a-z0-9])\.?seed[_\-=]?|{_EDGE}random[_-]?state[_\-=]?)(\d+){_END}",
    re.IGNORECASE,
)
_FOLD = re.compile(rf"{_EDGE}(?:fold|cv|split(?=[_\-=]?\d\b))[_\-=: ]?(\d+){_END}", re.IGNORECASE)
_STEP = re.compile(
    rf"{_EDGE}(?:global[_-]?step|step|epoch|iter|iteration|checkpoint|ckpt)[_\-= ]?(\d+)(k?){_END}",
    re.IGNORECASE,
)
_STEP_WORD = re.compile("step|epoch|iter|checkpoint|ckpt")
_DIGIT = re.compile(r"\d")
SEPARATORS = "_- ,/|"
_ROLES = {*_KNOWN["file_roles"], *_KNOWN["folder_roles"], *_KNOWN["config_roles"]}
_ROLES_IN_FILES = _ROLES.union(_KNOWN["checkpoint_roles"])


@lru_cache(maxsize=1 << 14)
def label_kind(key: str) -> LabelKind | None:
    """Whether a column or setting of this name tells families, conditions or arms apart."""
    if key.endswith("_target_"):  # Hydra's name for the class to build
        return "arms"
    parts = words(key)
    forms = [joined(key), joined(leaf(key))]
    if len(parts) > 1 and parts[-1] in ("name", "id", "type", "label", "class", "family"):
        forms.insert(1, parts[-2])
    if key.startswith(("param_", "params_")):  # as scikit-learn and Optuna name their columns
        return label_kind(key.partition("_")[2]) or "tuned"
    forms += [form.removesuffix("s") for form in forms]
    for form in forms:
        if kind := next((kind for kind in _KINDS if form in _LABEL[kind]), None):
            return kind
    if len(parts) > 1 and parts[-1] in ("condition", "scenario", "task", "env", "benchmark"):
        return "conditions"
    return "arms" if parts and parts[-1] in ("model", "method", "variant", "tag") else None


def _unnumbered(word: str) -> str:
    return re.sub(r"(?<=[a-z])\d\w*$", "", word)


@lru_cache(maxsize=1 << 14)
def is_dataset(text: str) -> bool:
    parts = words(text)
    forms = [*parts, *map("".join, pairwise(parts))]
    known = _KNOWN["datasets"]
    if re.fullmatch(
        r"(dataset|task|env|site|hospital|subject|scene)(?!s$)[_ -]?([a-z]|\d+)",
        text,
        re.IGNORECASE,
    ):
        return True
    return any(form in known or _unnumbered(form) in known for form in forms)


@lru_cache(maxsize=1 << 14)
def is_method(text: str) -> bool:
    is_numbered = re.fullmatch(
        r"(method|model|algo|algorithm)[_ -]?(\d+|[a-z](?<!s))", text, re.IGNORECASE
    )
    return bool(is_numbered) or is_model(text) or _has_word(text, _KNOWN["methods"])


@lru_cache(maxsize=1 << 14)
def is_model(text: str) -> bool:
    is_net = any(word.endswith("net") for word in words(text)) and not is_dataset(text)
    return is_net or _has_word(text, _KNOWN["models"])


def _has_word(text: str, known: Container[str]) -> bool:
    return any(form in known or _unnumbered(form) in known for form in (*words(text), joined(text)))


def mostly(test: Callable[[str], bool], texts: Iterable[str]) -> bool:
    """Whether at least half of the distinct texts pass."""
    distinct = set(texts)
    return bool(distinct) and 2 * sum(map(test, distinct)) >= len(distinct)


def cut_out(text: str, start: int, end: int) -> str:
    """The text without one of its pieces, and without the separator that led to it."""
    before, after = text[:start].rstrip(SEPARATORS), text[end:]
    return before + after if before else after.lstrip(SEPARATORS)


def _take(pattern: re.Pattern[str], text: str) -> tuple[str, str | None]:
    numbers = []
    while _DIGIT.search(text) and (found := pattern.search(text)):
        numbers.append(str(int(found[1])))
        text = cut_out(text, *found.span())
    return text, "/".join(numbers) or None


@lru_cache(maxsize=1 << 14)
def take_seed(text: str) -> tuple[str, str | None]:
    """A name without its `seed42`, `_s42` or `rep=2`, and that number."""
    if text[:1] == "s" and text[1:].isdecimal():
        return "", str(int(text[1:]))
    return _take(_SEED, text)


def has_seed(text: str) -> bool:
    """Whether `take_seed` would find one."""
    name = text.rpartition("/")[2]  # where it mostly is, and the layout will ask about it too
    if name[:1] != "s" and take_seed(name)[1] is not None:
        return True
    return take_seed(text)[1] is not None


@lru_cache(maxsize=1 << 14)
def take_fold(text: str) -> tuple[str, str | None]:
    return _take(_FOLD, text)


@lru_cache(maxsize=1 << 10)
def take_step(text: str) -> tuple[str, int | None]:
    """A name without its `step_2000` or `checkpoint-500`, and that number."""
    is_plainly_none = text.isascii() and not _STEP_WORD.search(text.lower())
    if is_plainly_none or not (found := _STEP.search(text)):
        return text, None
    return cut_out(text, *found.span()), int(found[1]) * (1000 if found[2] else 1)


@lru_cache(maxsize=1 << 14)
def is_generic(segment: str) -> bool:
    """Whether a file or folder name, such as `eval_results`, only says what is in it."""
    parts = words(segment)
    is_file = not _KNOWN["file_roles"].keys().isdisjoint(parts)
    return (_ROLES_IN_FILES if is_file else _ROLES).issuperset(parts)


def names_statistic(text: str) -> bool:
    """Whether a label, such as `Mean ± Std`, only says which statistic it holds."""
    parts = words(text) if len(text) < 30 else ()
    return bool(parts) and all(word in _LABEL["statistics"] for word in parts)


def is_ablation(text: str) -> bool:
    return any(word in _KNOWN["ablations"] for word in words(text))


def are_slices(texts: Collection[str]) -> bool:
    """Languages or parts of a test set. `de` or `hard` alone could be anything, so most must be."""
    known = (_KNOWN["languages"], _KNOWN["slices"])
    found = sum(
        any(joined(text) in kind or all(w in kind for w in words(text) or "?") for kind in known)
        for text in texts
    )
    return found > 1 and found >= 0.75 * len(texts)


def is_reference(text: str) -> bool:
    return joined(text) in _KNOWN["references"]


def names_method(key: str) -> bool:
    """Whether a key such as `model` says what was run, and is not just a name for the run."""
    return label_kind(key) == "arms" and words(key)[0] in _LABEL["named_things"]


def are_data(texts: Collection[str]) -> bool:
    return are_slices(texts) or mostly(is_dataset, texts)


def is_amount(key: str) -> bool:
    """Whether a name such as `response_length` suits an outcome as well as a setting."""
    if key in ("p", "r"):  # a share or a correlation, as well as a probability or a rank
        return True
    return (words(key) or ("",))[-1] in WORDS["role"]["amounts"] and label_kind(key) is None


def is_baseline(text: str) -> bool:
    return any(word in _KNOWN["baselines"] for word in words(text))


def is_everyday(text: str) -> bool:
    """Whether a known method's name is only so by a word, such as `forest`, with other uses."""
    known = [word for word in words(text) if is_method(word)]
    return len(known) == 1 and known[0] in _KNOWN["everyday"] and len(words(text)) == 1


def is_everyday_data(text: str) -> bool:
    return joined(text) in _KNOWN["everyday_data"]


def names_a_rival(text: str) -> bool:
    """Whether a name is one that only an arm has: `baseline`, `ours` or `no_dropout`."""
    parts = words(text)
    is_ablated = len(parts) > 1 and (parts[0] in ("no", "without", "wo") or parts[:2] == ("w", "o"))
    return is_ablated or any(word in _KNOWN["rivals"] for word in parts)


def is_plain_baseline(text: str) -> bool:
    """Whether only `baseline` or `vanilla` marks a name. A scenario may be called that too."""
    rest = [word for word in words(text) if word not in ("baseline", "baselines", "vanilla")]
    return not names_a_rival("_".join(rest))


def are_ablations(key: str, levels: Collection[str]) -> bool:
    """A column such as `subset` or `condition` can hold what was left out, and not the data."""
    if joined(key) in ("condition", "function") and not any(map(is_dataset, levels)):
        return mostly(is_method, levels)
    return len(levels) > 2 and mostly(is_ablation, levels)
