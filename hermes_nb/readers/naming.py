"""A run's name from the path of its file, and what else the path says."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from hermes_nb.formats.file_names import stem_of as stem_of
from hermes_nb.formats.file_names import suffix_of as suffix_of
from hermes_nb.vocabulary.directions import CHANGERS, built_in_name
from hermes_nb.vocabulary.labels import is_generic, take_seed, take_step
from hermes_nb.vocabulary.roles import SPREAD_WORDS, role_of, split_in
from hermes_nb.vocabulary.words import WORDS, joined, words

_KNOWN = WORDS["known"]
CONFIG_SUFFIXES = (".yaml", ".yml", ".toml")
_OUTRIGHT = frozenset(("result", "results", "metrics", "scores"))
_RESULT_WORDS = {"results", "result", "metrics", "scores", "summary"}
_RESULT_STEMS = tuple(_KNOWN["result_stems"])
_TOOL_FILE_OPENINGS = (("requirements",), ("license",))
_QUALIFIERS = {"best", "final", "mean", "avg", "macro", "micro"}
_BREAKDOWN = re.compile(r"(?<![a-z])per[_-]?(?:class|label|category)(?![a-z])", re.IGNORECASE)
_PIECE = re.compile(r"[^_\-. ]+")
_CONFIG_FOLDERS = {"config", "configs", "conf", "cfg", "cfgs"}
_ROLE_WORDS = "|".join([*_KNOWN["file_roles"], *_KNOWN["config_roles"]])
# At the end of a name, `all` and `out` are more often part of an arm: `no_norm_all`, `drop_out`.
_OPENING = re.compile(rf"^(?:(?:{_ROLE_WORDS})[_\-. ]+)+", re.IGNORECASE)
_CLOSING = re.compile(
    rf"(?:[_\-. ]+(?!(?:all|out|res|output)\b)(?:{_ROLE_WORDS}))+$", re.IGNORECASE
)


class Place(NamedTuple):
    name: str  # shared by the files of one run
    part: str  # what sets this file apart among them, such as `test` or `history`
    step: int | None


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


@lru_cache(maxsize=1 << 12)
def place_of(path: str) -> Place:
    """`runs/wide/eval/metrics.json` and `runs/wide_log.json` are both the run `runs/wide`."""
    folder, written = folder_of(path), stem_of(path)
    is_seed = "epoch" in folder.lower() and bool(written) and not take_seed(written)[0]
    folders, step = _folders_less_steps(folder, is_seed)
    stem, bare, found = _stem_less_roles(written)
    step = step if found is None else found
    if bare:
        if folders and not is_generic(folders[-1]) and joined(bare) == joined(folders[-1]):
            return Place("/".join(folders), stem.replace(bare, "").strip("_-. "), step)
        return Place("/".join([*folders, bare]), stem.replace(bare, "", 1).strip("_-. "), step)
    named = [place for place, folder in enumerate(folders) if not is_generic(folder)]
    if named:
        kept, dropped = folders[: named[-1] + 1], folders[named[-1] + 1 :]
        return Place("/".join(kept), "_".join([*dropped, stem]).strip("_"), step)
    name = "/".join([*folders, stem] if step is not None or not folders else folders)
    return Place(name.strip("/") or stem_of(path), stem, step)


@lru_cache(maxsize=1 << 10)
def _folders_less_steps(folder: str, holds_seed: bool) -> tuple[tuple[str, ...], int | None]:
    """Its names without their steps, and the last of those. `holds_seed`: the file is `seed0`."""
    segments, step = [], None
    for segment, inner in pairwise([*filter(None, folder.split("/")), ""]):
        # A checkpoint lies inside its run, so `epoch50/seed0` is how long that run was trained.
        is_above_seed = not take_seed(inner)[0] if inner else holds_seed
        is_budget = is_above_seed and "epoch" in segment.lower()
        rest, found = (segment, None) if is_budget else take_step(segment)
        step = step if found is None else found
        segments.append(rest)
    return tuple(filter(None, segments)), step


@lru_cache(maxsize=1 << 14)
def _stem_less_roles(written: str) -> tuple[str, str, int | None]:
    """A stem without its step; what of that names a run, which may be nothing; and the step."""
    stem, step = take_step(written)
    folded = stem.casefold()
    stem = _BREAKDOWN.sub("metrics", stem) if "per" in folded else stem
    if is_generic(stem):
        return stem, "", step
    could_open_with_role = not stem.isascii() or _may_be_role(folded[:2])
    bare = _OPENING.sub("", stem) if could_open_with_role else stem
    return stem, (_CLOSING.sub("", bare) if folded[-1].isalpha() else bare) or stem, step


@lru_cache(maxsize=1 << 10)
def _may_be_role(opening: str) -> bool:
    return any(opening.startswith(word[:2]) for word in _ROLE_WORDS.split("|"))


def is_called_results(path: str) -> bool:
    return joined(stem_of(path)) in _OUTRIGHT


def says_results(path: str, sections: Iterable[str]) -> bool:
    """Whether the file, its folder or one of its sections is called results or metrics outright."""
    folder = joined(folder_of(path).rpartition("/")[2])
    return not _OUTRIGHT.isdisjoint((folder, *words(stem_of(path)), *map(joined, sections)))


def is_named_as_config(path: str) -> bool:
    parts = words(stem_of(path)) or ("",)
    if not _RESULT_WORDS.isdisjoint(parts):
        return False
    if parts[-1] in _KNOWN["config_roles"] or parts[0] in _CONFIG_FOLDERS:
        return True
    return _is_among_configs(folder_of(path))


@lru_cache(maxsize=1 << 10)
def _is_among_configs(folder: str) -> bool:
    return any(joined(name) in _CONFIG_FOLDERS for name in folder.split("/"))


def is_named_as_predictions(path: str) -> bool:
    parts = words(stem_of(path))
    is_dump = not _KNOWN["prediction_words"].keys().isdisjoint(parts)
    return is_dump and _RESULT_WORDS.isdisjoint(parts)


def is_named_as_weights(path: str) -> bool:
    """Whether a name says that its file holds a model or a training's state, and no scores."""
    return bool(weight_words_in(path)) and not is_named_as_results(path)


def weight_words_in(path: str) -> list[str]:
    return [word for word in words(stem_of(path)) if word in _KNOWN["weight_words"]]


def is_named_as_tool_file(path: str) -> bool:
    """Whether it has a name such as `package.json` or `LICENSE`, which no result has."""
    return _is_tool_file(stem_of(path))


def _is_tool_file(stem: str) -> bool:
    return joined(stem) in _KNOWN["not_results"] or words(stem)[:1] in _TOOL_FILE_OPENINGS


def is_named_as_results(path: str) -> bool:
    return not _RESULT_WORDS.isdisjoint(words(stem_of(path)))


def describes_inputs(path: str) -> bool:
    """Whether a name, such as `dataset_stats` or `filter_weights`, speaks of data or of a model."""
    parts = ("", "", *words(stem_of(path)))
    is_data = parts[-2] in ("data", "dataset", "datasets", "corpus")
    return parts[-1] == "weights" or (is_data and parts[-1] in ("stats", "statistics", "summary"))


def looks_like_results(path: str) -> bool:
    return any(
        word.startswith(_RESULT_STEMS) or word in _KNOWN["result_places"] for word in words(path)
    )


def why_not_results(path: str) -> str | None:
    """The reason, when a file's name alone shows that it holds no results."""
    return _why_not_results(stem_of(path))


@lru_cache(maxsize=1 << 14)
def _why_not_results(stem: str) -> str | None:
    parts = words(stem) or ("",)
    if _is_tool_file(stem):
        return "files of this name are not results"
    for word in (parts[-1], parts[0]):
        if word in _KNOWN["not_result_words"] and _RESULT_WORDS.isdisjoint(parts):
            return f"its name says that it holds {word}, not results"
    return None


@lru_cache(maxsize=1 << 12)
def metric_in(path: str) -> str | None:
    """The one well-known score that a file's name spells, such as the `val_acc` of `a_val_acc`."""
    stem = stem_of(path)
    if not any(map(_is_plain_metric, _PIECE.findall(stem))):
        return None
    pieces = list(_PIECE.finditer(stem))
    known = [place for place, piece in enumerate(pieces) if _is_plain_metric(piece[0])]
    scores = [place for place in known if role_of(pieces[place][0]) == "score"] or known
    if len(scores) != 1:
        return None
    first = last = scores[0]
    if first and pieces[first][0] == "map" and pieces[first - 1][0].lower() in _KNOWN["mapped"]:
        return None
    while first and _qualifies(pieces[first - 1][0]):
        first -= 1
    while last + 1 < len(pieces) and split_in(pieces[last + 1][0]):
        last += 1
    after = pieces[last + 1][0].lower() if last + 1 < len(pieces) else ""
    if after in CHANGERS or after == "series":
        return None
    if not SPREAD_WORDS.isdisjoint(words(stem)):
        return None
    # In a study's name, a word such as `loss` is what was varied, and not what was measured.
    is_tried = built_in_name(pieces[scores[0]][0]) in WORDS["role"]["tried"]
    if is_tried and any(word in _KNOWN["studies"] for word in words(stem)):
        return None
    return stem[pieces[first].start() : pieces[last].end()]


@lru_cache(maxsize=1 << 14)
def _is_plain_metric(word: str) -> bool:
    return built_in_name(word) not in (None, *WORDS["role"]["weak"])


def _qualifies(word: str) -> bool:
    return bool(split_in(word)) or word.lower() in _QUALIFIERS


def without_metric(path: str) -> str:
    """The path that a file would have if its name did not spell its score."""
    folder, slash, name = path.rpartition("/")
    return folder + slash + name.replace(metric_in(path) or "metrics", "metrics", 1)
