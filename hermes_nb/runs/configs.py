"""Config files, joined to their results. One that has none is a planned run."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from hermes_nb.model import Metric, Reading, Remark, Run, replace
from hermes_nb.readers import naming
from hermes_nb.trackers.merging import absorb
from hermes_nb.vocabulary.labels import has_seed, is_generic, label_kind, take_fold, take_seed
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import joined, leaf, words

_NAME_KEYS = ("run_name", "experiment_name", "exp_name", "name", "experiment")


def recognise_results(runs: Sequence[Run]) -> Reading:
    """A file like its siblings is a run, though its scores are as round as settings, or `"OOM"`."""
    doubtful = [run for run in runs if run.status == "planned" and _could_be_result(run)]
    schemas = dict.fromkeys(  # in the runs' order, so that every scan picks the same one
        (frozenset(run.config), frozenset(metric.name for metric in run.metrics))
        for run in (runs if doubtful else ())
        if run.metrics and not run.labels
    )
    results = {}
    for run in doubtful:
        for settings, metrics in schemas:
            if not metrics.isdisjoint(run.config) and run.config.keys() <= settings | metrics:
                results[id(run)] = _as_result(run, metrics)
    return Reading([results.get(id(run), run) for run in runs])


def _could_be_result(run: Run) -> bool:
    path = run.source_path
    scores = [run.config[key] for key in _keys_in_role(tuple(run.config), "score")]
    if not scores or naming.is_named_as_config(path):
        return False
    return naming.suffix_of(path) == ".json" or all(type(v) in (int, float) for v in scores)


def _as_result(run: Run, metrics: frozenset[str]) -> Run:
    numbers = {k: float(v) for k, v in run.config.items() if type(v) is int or type(v) is float}
    names = [k for k in run.config if k in metrics and (k in numbers or role_of(k) == "score")]
    return replace(
        run,
        status="unknown",
        metrics=tuple(Metric(name, numbers.get(name, math.nan)) for name in names),
        config={key: value for key, value in run.config.items() if key not in metrics},
        reasons={n: f"the file has {run.config[n]!r} for it" for n in names if n not in numbers},
    )


def join_configs(runs: Sequence[Run]) -> Reading:
    configs = [run for run in runs if run.status == "planned"]
    if not configs:
        return Reading(runs)
    by_key: dict[str, list[Run]] = defaultdict(list)
    for config in configs:
        for key in set(_keys(config)):
            by_key[key].append(config)
    by_folder = {config.name: config for config in configs if _speaks_for_folder(config)}
    # Where configs lie beside their own results, one with none is not another folder's.
    homes = {naming.folder_of(run.name) for run in runs if _lies_beside_its_config(run)}
    used: set[str] = set()
    results = []
    for run in runs:
        if run.status == "planned":
            continue
        for found in (_by_name(run, by_key, homes), _by_folder(run, by_folder)):
            if found:
                used.add(found.source_path)
                run = absorb(run, _without_seed(found, run))
        results.append(run)
    left = [config for config in configs if config.source_path not in used]
    reason = "it holds no scores, and no result has its name"
    planned = _input_decks(left) | {c.source_path for c in left if _is_experiment(c)}
    return Reading(
        results + [config for config in left if config.source_path in planned],
        [Remark(c.source_path, reason, False) for c in left if c.source_path not in planned],
    )


def _input_decks(configs: Sequence[Run]) -> set[str]:
    """Files of settings in any field's words: several alike in a folder, or one with a header."""
    folders: dict[str, list[Run]] = defaultdict(list)
    for config in configs:
        path = config.source_path
        numbers = sum(type(value) in (int, float) for value in config.config.values())
        is_written = naming.suffix_of(path) in naming.CONFIG_SUFFIXES
        if is_written and numbers >= 2 and 3 * numbers >= len(config.config) and "/" in path:
            folders[naming.folder_of(path)].append(config)

    def has_a_sibling(deck: Run, decks: list[Run]) -> bool:
        keys = deck.config.keys()
        others = (other.config for other in decks[:20] if other is not deck)
        return any(2 * len(keys & other.keys()) >= len(keys | other.keys()) for other in others)

    return {
        deck.source_path
        for decks in folders.values()
        for deck in decks
        if deck.notes or has_a_sibling(deck, decks)
    }


def _keys(run: Run) -> Iterator[str]:
    """The names that a config and its result could share, the most exact first."""
    segments = run.name.rsplit("/", 2)
    stated = map(str, filter(None, map(run.config.get, _NAME_KEYS)))
    names = (
        ["_".join(segments[-2:]), segments[-1], *stated]
        if not run.labels
        else [value for _, value in run.labels]
    )
    yield from filter(None, map(_as_key, names))
    for name in names if run.status != "planned" else ():
        yield from filter(None, [_as_key(take_fold(take_seed(name)[0])[0])])


@lru_cache(maxsize=1 << 14)
def _as_key(name: str) -> str:
    return "" if is_generic(name) else "_".join(words(name))


def _lies_beside_its_config(run: Run) -> bool:
    return any(path.rpartition(".")[0] == run.name for path in run.files) and any(
        naming.suffix_of(path) in naming.CONFIG_SUFFIXES for path in run.files
    )


def _by_name(run: Run, by_key: dict[str, list[Run]], homes: set[str]) -> Run | None:
    for key in _keys(run):
        candidates = [c for c in by_key.get(key, ()) if not _contradicts(c, run)]
        if homes:
            own = ("", naming.folder_of(run.name))
            places = ((c, naming.folder_of(c.name)) for c in candidates)
            candidates = [c for c, folder in places if folder in own or folder not in homes]
        if len(candidates) > 1:
            shared = [len(set(words(c.name)) & set(words(run.name))) for c in candidates]
            candidates = [c for c, n in zip(candidates, shared, strict=True) if n == max(shared)]
        if len(candidates) == 1:
            return candidates[0]
    return None


def _contradicts(config: Run, run: Run) -> bool:
    """A run's own folder holds its config. That of another run's folder is never this one's."""
    if not _speaks_for_folder(config) or config.name == naming.folder_of(run.source_path):
        return False
    return (
        config.name.rpartition("/")[2] == run.name.rpartition("/")[2]
        and config.name.count("/") == run.name.count("/") > 1
    )


def _speaks_for_folder(config: Run) -> bool:
    return config.name == naming.folder_of(config.source_path)


def _by_folder(run: Run, by_folder: dict[str, Run]) -> Run | None:
    """The config beside a run's file, or above its seed's folder. One at the top is a default."""
    if not by_folder:
        return None
    folder = naming.folder_of(run.source_path)
    if folder not in by_folder and not take_seed(folder.rpartition("/")[2])[0]:
        folder = naming.folder_of(folder)
    return by_folder.get(folder)


def _without_seed(config: Run, run: Run) -> Run:
    """A config that several seeds share does not say which seed a run had."""
    seeds = _keys_in_role(tuple(config.config), "seed")
    if not seeds or not has_seed(run.name):
        return config
    settings = config.config.copy()
    for key in seeds:
        del settings[key]
    return replace(config, config=settings)


@lru_cache(maxsize=1 << 8)  # siblings have the same keys
def _keys_in_role(keys: tuple[str, ...], role: str) -> list[str]:
    return [key for key in keys if role_of(key) == role]


def _is_experiment(config: Run) -> bool:
    """Whether settings describe one run: not a tool, a model, or the project's defaults."""
    path = config.source_path
    is_named = naming.is_named_as_config(path)
    if "transformers_version" in config.config or ("/" not in path and is_generic(config.name)):
        return False
    if naming.suffix_of(path) == ".json" and not is_named and "run_name" not in config.config:
        return False
    telling = [
        key
        for key in config.config
        if (label_kind(key) in ("tuned", "conditions") and len(leaf(key)) > 1)
        or role_of(key) == "seed"
        or joined(leaf(key)) in ("runname", "model", "experimentname")
    ]
    return len(telling) >= (1 if is_named or config.notes else 2)
