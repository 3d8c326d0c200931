"""The keys that users name in `--where`, `--by` and `--per`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.formats.numbers import typed
from hermes_nb.model import Run, replace, setting_text
from hermes_nb.vocabulary.words import joined, leaf

FIELDS = ("arm", "seed", "fold", "status", "family", "name", "project", "adapter", "condition")


def reader_of(runs: Sequence[Run], key: str) -> tuple[str, Callable[[Run], object]]:
    """The setting or field that a user's key means, and how to read it from a run."""
    settings = {name for run in runs for name in run.config}
    if key in FIELDS and (key not in settings or key in ("arm", "seed", "status")):
        return key, lambda run: getattr(run, key)
    if names := _settings_named(runs, key):
        return names[0], partial(_first_setting, names)
    raise unknown_name("setting", key, settings | {"arm", "seed", "status", "condition"})


def setting_named(runs: Sequence[Run], key: str) -> str | None:
    """The one setting that a user's key means, if any. Seeds and statuses are fields."""
    names = [] if key in ("seed", "fold", "status") else _settings_named(runs, key)
    return names[0] if names else None


def _settings_named(runs: Sequence[Run], key: str) -> list[str]:
    """The spellings of one setting."""
    settings = {name for run in runs for name in run.config}
    bare = key.removeprefix("config.").removeprefix("params.")
    for found in (
        {key, bare} & settings,
        {name for name in settings if joined(name) == joined(bare)},
        {name for name in settings if joined(leaf(name)) == joined(bare) and key not in FIELDS},
    ):
        names = sorted(found)
        values = ({str(run.config[name]) for name in names if name in run.config} for run in runs)
        if len(names) > 1 and any(len(held) > 1 for held in values):
            raise LedgerError(f"{key!r} could be {listing(names)}. Name one in full.")
        if names:
            return names
    return []


def _first_setting(names: list[str], run: Run) -> object:
    return next((run.config[name] for name in names if name in run.config), "")


def _comparable(value: object) -> object:
    """`1e-3` is 0.001, and case does not count."""
    value = typed(value) if isinstance(value, str) else value
    return None if value is None else setting_text(value).casefold()


def select(runs: Sequence[Run], where: Mapping[str, object]) -> list[Run]:
    """The runs that have all of these values. A list offers several for one key."""
    kept = list(runs)
    for key, wanted in where.items() if runs else ():
        options = wanted if isinstance(wanted, list | tuple | set | frozenset) else [wanted]
        accepted = set(map(_comparable, options))
        if _means_condition(runs, key):
            kept = _in_conditions(kept, accepted)
        else:
            read = reader_of(runs, key)[1]
            kept = [run for run in kept if _comparable(read(run)) in accepted]
    return kept


def values_of(runs: Sequence[Run], key: str) -> list[str]:
    """The values that `select` can find for a key, in the order of the runs."""
    values: list[object]
    if _means_condition(runs, key):
        values = [metric.condition for run in runs for metric in run.metrics]
    else:
        values = list(map(reader_of(runs, key)[1], runs))
    return list(dict.fromkeys(setting_text(value) for value in values if value not in (None, "")))


def _means_condition(runs: Sequence[Run], key: str) -> bool:
    if key not in ("condition", "task") or any(key in run.config for run in runs):
        return False
    return key == "condition" or any(metric.condition for run in runs for metric in run.metrics)


def _in_conditions(runs: Sequence[Run], accepted: set[object]) -> list[Run]:
    narrowed = (
        replace(run, metrics=tuple(m for m in run.metrics if _comparable(m.condition) in accepted))
        for run in runs
    )
    return [run for run in narrowed if run.metrics or _comparable(run.condition) in accepted]
