"""Whether a file's entries are results, or only numbers."""

from __future__ import annotations

from functools import lru_cache

from hermes_nb.formats.rounding import is_round
from hermes_nb.readers import naming
from hermes_nb.readers.columns import HEADER
from hermes_nb.readers.entries import Entry
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import is_method, label_kind, mostly
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import WORDS, joined, leaf, words


def has_measured_score(entry: Entry) -> bool:
    return any(
        built_in_name(metric.name)
        and role_of(metric.name) == "score"
        and (metric.basis == "samples" or not is_round(metric.value))
        for metric in entry.metrics.values()
    )


def holds_results(path: str, entries: list[Entry]) -> bool:
    """A known score is enough. Any other number needs a path or a shape that says "results"."""
    if any(_is_known_score(name) for entry in entries for name, _ in entry.metrics):
        return True
    names = {name for entry in entries for name, _ in entry.metrics}
    if any(map(_is_one_item, entries)) or naming.describes_inputs(path):
        return False
    has_score = any(role_of(name) == "score" for name in names)
    if has_score and any(role_of(key) in ("seed", "fold") for e in entries for key, _ in e.labels):
        return True
    measured = [v for e in entries for v in e.undecided.values() if not is_round(v) and v != v // 1]
    if naming.looks_like_results(path) or lists_models(entries):
        return bool(names or measured) or _is_ranking(entries)
    if any(word in ("data", "dataset", "datasets") for word in words(naming.folder_of(path))):
        return False
    is_small = len(entries) <= 500
    return is_small and (
        bool(names) or (bool(measured) and naming.suffix_of(path) in (".json", ""))
    )


@lru_cache(maxsize=1 << 14)
def _is_known_score(name: str) -> bool:
    is_known = built_in_name(name) not in (None, *WORDS["role"]["ordinary"])
    return is_known and role_of(name) == "score"


def _is_ranking(entries: list[Entry]) -> bool:
    """Named rows of one number each, rounded as for a paper: `87.9`, `92.2`, `90.6`."""
    values = {
        v for e in entries if e.labels and len(e.undecided) == 1 for v in e.undecided.values()
    }
    return 2 * sum(value % 1 > 0 for value in values) > len(entries) > 2


def _is_one_item(entry: Entry) -> bool:
    """What a model answered to one input, with its confidence."""
    said = (joined(leaf(key)) for key, value in entry.config.items() if isinstance(value, str))
    return not entry.labels and any(key in WORDS["label"]["one_item"] for key in said)


def lists_models(entries: list[Entry]) -> bool:
    arms = [
        text
        for entry in entries
        for key, text in entry.labels
        if label_kind(key) == "arms" or key == HEADER
    ]
    return mostly(lambda text: is_method(text) or "/" in text, arms)
