"""The settings that tell runs and arms apart."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from hermes_nb.compare.metric_kinds import WORDS
from hermes_nb.compare.wording import names
from hermes_nb.formats.numbers import typed
from hermes_nb.model import Config, Run, Setting, setting_text
from hermes_nb.vocabulary.roles import is_incidental, role_of
from hermes_nb.vocabulary.words import joined, leaf, words

_FILE = re.compile(r"[/\\].*\.[a-z]{2,11}$")
NUMBER = r"\d*\.?\d+(?:e[-+]?\d+)?"
_SWITCHES = WORDS["setting"]["switches"]


def is_a(key: str, kind: str) -> bool:
    """Whether a setting is in one of the lists under `[setting]` in words.toml."""
    return joined(leaf(key)) in WORDS["setting"][kind]


@lru_cache(maxsize=1 << 16)
def takes_effect(key: str) -> bool:
    """Whether a setting could change a result, unlike a path, a tag or a tally."""
    is_tally = not {"stats", "statistics"}.isdisjoint(words(key.rpartition(".")[0]))
    is_found = words(key)[:1] == ("final",) and role_of(key) == "unknown"
    return not (is_tally or is_found or is_incidental(key) or is_a(key, "labels"))


def is_circumstance(key: str) -> bool:
    """Whether a setting tells where a run happened or was stored, which nobody sets to test."""
    said = words(key)
    if not WORDS["setting"]["circumstances"].keys().isdisjoint(said):
        return True
    is_of_the_study = not WORDS["setting"]["versioned"].keys().isdisjoint(said)
    return said[-1:] == ("version",) and len(said) > 1 and not is_of_the_study


def settings_in_name(name: str, keys: Iterable[str]) -> Config:
    """The numbers that follow these keys, as in `mlp_lr0.01` or `lr_1e-3`."""
    pattern = rf"(?<![a-z])({'|'.join(map(re.escape, keys))})[=_-]?({NUMBER})"
    return {key: typed(value) for key, value in re.findall(pattern, name, re.IGNORECASE)}


def values_by_key(configs: Iterable[Config]) -> dict[str, dict[Setting, None]]:
    """The values that each setting takes, in order of appearance, less seeds, paths and ids."""
    found: dict[str, dict[Setting, None]] = {}
    for config in configs:
        for key, value in config.items():
            found.setdefault(key, {})[value if value == value else "NaN"] = None
    return {key: values for key, values in found.items() if not is_incidental(key)}


def arm_settings(runs: Iterable[Run]) -> Config:
    """An arm's settings. One that varies among its runs lists its values."""
    return {
        key: names(map(setting_text, values), last="or") if len(values) > 1 else next(iter(values))
        for key, values in values_by_key(run.config for run in runs).items()
    }


def without_outputs(arm: str, settings: Config) -> Config:
    """Less the paths that are named after the arm, such as where its weights were saved."""

    def is_output(value: str) -> bool:
        return arm != value and arm.casefold() in value.casefold() and bool(_FILE.search(value))

    return {k: v for k, v in settings.items() if not (isinstance(v, str) and is_output(v))}


def only_differing(settings: Mapping[str, Config]) -> dict[str, Config]:
    """Each arm's settings, less those that all share. An arm that records none has no say."""
    configs = [config for config in settings.values() if config]
    differing = {
        key
        for key, values in values_by_key(configs).items()
        if len(values) > 1 or any(key not in config for config in configs)
    }
    return {
        arm: {key: value for key, value in config.items() if key in differing}
        for arm, config in settings.items()
    }


def changed_between(first: Config, second: Config) -> list[str]:
    """The settings that both record, with different values. Two spellings of one count once."""
    keys = [key for key, value in first.items() if second.get(key, value) != value]
    changed = set(keys)
    changes: dict[object, str] = {}
    for key in keys:
        # Choosing `data` in a composed config changes everything under `data.` with it.
        if not takes_effect(key) or ("." in key and key.partition(".")[0] in changed):
            continue
        values = first[key], second[key]
        if isinstance(values[0], bool):
            changes.setdefault(frozenset(words(leaf(key))).difference(_SWITCHES), key)
        else:
            changes.setdefault(values if isinstance(values[0], str) else (leaf(key), values), key)
    return list(changes.values())
