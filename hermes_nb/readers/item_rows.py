"""Tables with one row for each question, utterance or episode: a mean for each run."""

from __future__ import annotations

import math
from itertools import pairwise
from statistics import fmean

from hermes_nb.model import Samples, setting_text
from hermes_nb.readers.columns import Rows, number
from hermes_nb.readers.entries import Entry
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import is_method, label_kind, mostly
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.summary import from_samples
from hermes_nb.vocabulary.trends import are_smooth, rises
from hermes_nb.vocabulary.words import WORDS, joined, words

_MANY = 20
_FEW_EPISODES, _MOST_EPISODES = 5, 100
_AGGREGATES = {"acc", "accuracy", "rate", "mean", "avg", "auc"}
_BARE_IDS = ("id", "idx", "index")
_RUN_THINGS = ("job", "slurm", "wandb", "gpu", "seed", "sim", "simulation", "cfg", "candidate")
# These part the items of one run. They are a breakdown, and not whose items they are.
_TOPICS = ("category", "subject", "label", "name", "target")


def are_items(rows: Rows) -> bool:
    if rows.having("item"):
        return True
    if (
        any(joined(name) in WORDS["label"]["samples"] for name in rows.given_labels)
        and len(rows.groups(rows.run_columns())) == rows.size
    ):
        return False
    if rows.size < 2 or any(joined(name) != "total" for name in rows.with_role("count")):
        return False
    if rows.have_error_bars:
        return False
    if _are_test_episodes(rows):
        return True
    if rows.size < _MANY and _have_own_averages(rows):
        return False
    ids = _ids(rows)
    evidence = [name for name in _contents(rows) if rows.distinct(name) > 1]
    if any(label_kind(name) == "arms" and rows.distinct(name) == rows.size for name in rows.texts):
        return bool(evidence or (rows.outcomes and not rows.numeric)) and rows.size >= _MANY
    per_run = rows.size / len(rows.groups(rows.run_columns(with_seeds=False)))
    if evidence and (len(evidence) > 1 or ids or rows.outcomes):
        return per_run >= 2
    if rows.outcomes and all(_AGGREGATES.isdisjoint(words(name)) for name in rows.scores):
        return per_run >= 5 or bool(ids)
    return per_run >= 3 and _ids_alone_say_items(rows, ids)


def _have_own_averages(rows: Rows) -> bool:
    """No single item has an accuracy of 0.91, or a `prompt` that is only `short`."""
    averages = (n for n in rows.scores if built_in_name(n) in WORDS["role"]["averages"])
    if any(not set(rows.columns[name]) <= {0, 1, 100, None} for name in averages):
        return True
    named = {*rows.named("samples"), *rows.named("sample_evidence")}
    return len(named) == 1 and all(
        joined(name) in ("prompt", "input")
        and max(len(words(str(c))) for c in rows.columns[name]) < 4
        for name in named
    )


def _are_test_episodes(rows: Rows) -> bool:
    """A few episodes, with no sign of learning in their columns or in their rewards."""
    rewards = [name for name in rows.scores if built_in_name(name) in WORDS["role"]["rewards"]]
    if not rewards or list(map(joined, rows.with_role("step"))) != ["episode"]:
        return False
    learning = WORDS["role"]["learning"]
    if any(word in learning for name in rows.columns for word in words(name)):
        return False
    groups = rows.groups(rows.run_columns()).values()
    if not all(_FEW_EPISODES <= len(places) <= _MOST_EPISODES for places in groups):
        return False
    episodes, series = (
        [
            [v for p in places if (v := number(rows.columns[name][p])) is not None]
            for places in groups
        ]
        for name in (*rows.with_role("step"), rewards[0])
    )
    if are_smooth(series) or any(b - a != 1 for run in episodes for a, b in pairwise(run)):
        return False
    found = rises(series)
    # By chance alone, the share of rises has a spread of about 1 / (3 * sqrt(n)).
    return not found or abs(fmean(found) - 0.5) < 1 / math.sqrt(rows.size)


def _ids(rows: Rows) -> list[str]:
    """Columns that name an item. In a long table, so does `user_id` or `pair_id`."""
    ids = [*rows.having("item"), *rows.named("samples")]
    for name in rows.columns if rows.size >= _MANY else ():
        parts = words(name)
        is_id = len(parts) > 1 and parts[-1] == "id" and parts[-2] not in _RUN_THINGS
        if (
            is_id
            and name not in (*ids, *rows.pins)
            and not label_kind(name)
            and role_of(name) == "setting"
        ):
            ids.append(name)
    return ids


def _contents(rows: Rows) -> list[str]:
    """Columns that hold what was asked, answered or true of an item."""
    contents = rows.named("sample_evidence")
    for name in rows.columns if rows.size >= _MANY else ():
        parts = words(name)
        is_answer = len(parts) > 1 and parts[0] in ("pred", "predicted", "gt")
        if is_answer and not label_kind(name) and not any(map(built_in_name, parts)):
            contents.append(name)
    return list(dict.fromkeys(contents))


def _ids_alone_say_items(rows: Rows, ids: list[str]) -> bool:
    """An id could number runs as well, so nothing else may look like a run's."""
    if any(not joined(name).endswith("s") for name in rows.with_role("step")):
        return False
    if any(label_kind(name) == "tuned" and rows.distinct(name) > 1 for name in rows.columns):
        return False
    if any(mostly(is_method, map(str, rows.columns[name])) for name in ids if name in rows.texts):
        return False
    is_marked = any(set(rows.columns[name]) <= {0, 1, None} for name in rows.scores)
    return any(joined(name) not in _BARE_IDS or rows.size >= _MANY or is_marked for name in ids)


def read_items(rows: Rows) -> list[Entry]:
    ids = _ids(rows)
    content = {*_contents(rows), *ids}
    scores = [name for name in (*rows.outcomes, *rows.scores) if name not in content]
    if all(role_of(name) == "cost" for name in scores) and not rows.having("metric"):
        return []
    scores += [n for n in rows.with_role("unknown") if n not in content and not rows.is_level(n)]
    # With no id of their own, episodes are known by their seed.
    names = rows.run_columns(with_seeds=bool(ids) or _are_test_episodes(rows))
    names = [
        name
        for name in names
        if name in rows.pins
        or not (name in content or joined(name) in _TOPICS or _describes_items(rows, name, ids))
    ]
    ids += rows.with_role("seed", "step")
    entries = []
    for key, places in rows.groups(names).items():
        entry = rows.shared_entry(names, key, places)
        entry.item_axis = ids[0] if ids else ""
        for name in scores:
            if scored := [p for p in places if number(rows.columns[name][p]) is not None]:
                entry.add_metric(from_samples(name, _samples(rows, name, ids, scored)))
        entries.append(entry)
    return entries


def _describes_items(rows: Rows, name: str, ids: list[str]) -> bool:
    """A `modality` that each item has under every model is the item's, and no choice."""
    if label_kind(name) != "tuned" or not ids or not rows.repeats(ids[0]):
        return False
    return len(rows.groups([ids[0], name])) == rows.distinct(ids[0])


def _samples(rows: Rows, name: str, ids: list[str], places: list[int]) -> Samples:
    def texts(column: str) -> list[str]:
        return [setting_text(rows.columns[column][place]) for place in places]

    identity = next((found for found in map(texts, ids) if len(set(found)) == len(places)), None)
    clusters = next(map(texts, rows.named("clusters")), None)
    reference = next((c for c in rows.texts if joined(c) in ("target", "reference", "ref")), None)
    weights = None
    if reference and built_in_name(name) in ("wer", "cer"):
        by_word = built_in_name(name) == "wer"
        weights = [float(len(text.split() if by_word else text)) for text in texts(reference)]
    values = [number(rows.columns[name][place]) or 0.0 for place in places]
    return Samples(identity, values, clusters, weights)
