"""Names that a tracker drew for runs that nobody named, such as `calm-owl-7`, name no arm."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from hermes_nb.model import Run, replace, setting_text, varying_keys
from hermes_nb.trackers.fields import given_name
from hermes_nb.vocabulary.labels import is_method
from hermes_nb.vocabulary.roles import is_incidental

_SHAPE = re.compile(r"([a-z]{2,})-([a-z]{2,})-(\d+)")
_TOOLS = ("mlflow", "mlflow-files", "wandb", "trackio")
_MOST_SETTINGS = 4


def without_drawn_names(runs: Sequence[Run]) -> list[Run]:
    """The runs without such titles. Beside named runs, their settings take the title's place."""
    families: dict[tuple[str, str | None], list[Run]] = defaultdict(list)
    for run in runs:
        if run.adapter in _TOOLS:
            families[run.adapter, run.family].append(run)
    titles: dict[int, str | None] = {}
    for family in families.values():
        drawn = _drawn(family)
        if len(drawn) == sum(run.title is not None for run in family):
            titles |= {id(run): None for run in drawn}
        elif drawn and (keys := _varied(drawn) or _varied(family)):
            for run in drawn:
                said = (f"{key}={setting_text(run.config.get(key))}" for key in keys)
                titles[id(run)] = ",".join(said) if len(keys) <= _MOST_SETTINGS else None
    return [replace(run, title=titles[id(run)]) if id(run) in titles else run for run in runs]


def _drawn(family: list[Run]) -> list[Run]:
    """People use the shape too, but they repeat their words, and take them from their work."""
    shaped = [(run, found) for run in family if (found := _SHAPE.fullmatch(run.title or ""))]
    chosen = sum(
        is_method(found[0]) or bool(run.config and given_name(run.title, run.config))
        for run, found in shaped
    )
    adjectives, numbers = ({found[part] for _, found in shaped} for part in (1, 3))
    is_varied = 2 * min(len(adjectives), len(numbers)) > len(shaped) > 1
    return [run for run, _ in shaped] if is_varied and 2 * chosen < len(shaped) else []


def _varied(runs: list[Run]) -> list[str]:
    keys = varying_keys([run.config for run in runs], repr)
    return [key for key in keys if not is_incidental(key)]
