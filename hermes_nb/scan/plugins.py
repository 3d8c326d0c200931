"""Adapters that users write: one function from a project's folder to its run records."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TypeAlias, TypeVar, get_args

from hermes_nb.errors import LedgerError, Unreadable, listing
from hermes_nb.formats.documents import flatten
from hermes_nb.limits import METRICS
from hermes_nb.model import Direction, Reading, Remark, Run, RunRecord, Status
from hermes_nb.scan.packing import pack_as_is, unpack
from hermes_nb.scan.plugin_metrics import as_python, metrics_of
from hermes_nb.scan.units import failure
from hermes_nb.settings import parse_direction

Discover: TypeAlias = Callable[[Path], Iterable[RunRecord]]
_D = TypeVar("_D", bound=Discover)

ENTRY_POINT_GROUP = "hermes_nb.adapters"
UNIT_PREFIX = "plug-in:"
FINAL = "the value that the plug-in gave"


@dataclass(frozen=True)
class Plugin:
    name: str
    discover: Discover
    directions: Mapping[str, Direction]


_registered: dict[str, Plugin] = {}


def register_adapter(discover: _D, directions: Mapping[str, str] | None = None) -> _D:
    """Have every scan call `discover(root)`, which returns that project's `RunRecord`s.

    The files that the records name are no longer offered to the built-in readers. `directions`
    maps metric names to "lower" or "higher", and yields to the user's own declarations. A function
    of the same name replaces the earlier one, so a notebook cell can be run again.
    """
    if not callable(discover):
        raise LedgerError(f"An adapter is a function discover(root), not {discover!r}.")
    name = getattr(discover, "__name__", type(discover).__name__)
    if name == "<lambda>":
        name = f"lambda_{len(_registered) + 1}"
    _registered.pop(name, None)  # the last one registered wins a file
    _registered[name] = _plugin(name, discover, directions)
    return discover


def _plugin(name: str, discover: Discover, directions: Mapping[str, str] | None) -> Plugin:
    if not isinstance(directions, Mapping | None):
        raise LedgerError(
            f'directions is a dict such as {{"regret": "lower"}}, not {directions!r}.'
        )
    parsed = {metric: parse_direction(word) for metric, word in (directions or {}).items()}
    return Plugin(name, discover, parsed)


@cache
def _installed() -> tuple[Plugin, ...]:
    return tuple(map(_load, sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda p: p.name)))


def _load(point: EntryPoint) -> Plugin:
    try:
        discover = point.load()
        return _plugin(point.name, discover, getattr(discover, "directions", None))
    except Exception as error:
        reason = f"the plug-in {point.name} cannot be loaded: {type(error).__name__}: {error}"

    def refuse(root: Path) -> Iterable[RunRecord]:
        raise Unreadable(reason)

    return Plugin(point.name, refuse, {})


def plugins() -> list[Plugin]:
    """The installed ones, then those registered here. A module may do both for one function."""
    installed = _installed()
    functions = [plugin.discover for plugin in _registered.values()]
    others = [p for p in installed if p.discover not in functions and p.name not in _registered]
    return [*others, *_registered.values()]


def read_with(plugin: Plugin, root: str) -> Reading:
    """A plug-in's runs. A bad record is a problem row, and costs only itself."""
    try:
        records = list(plugin.discover(Path(root)) or ())
    except (Exception, SystemExit) as error:
        reason = f"the plug-in {plugin.name} failed: {type(error).__name__}: {error}"
        return Reading((), [Remark("", str(error) if isinstance(error, Unreadable) else reason)])
    runs, remarks = [], []
    for record in records:
        try:
            runs.append(_as_run(record, root))
        except Exception as error:
            path = _source(record, root) if isinstance(record, RunRecord) else ""
            cause = error if isinstance(error, LedgerError) else failure(plugin.name, error)
            remarks.append(Remark(path, f"a record of the plug-in {plugin.name}: {cause}"))
    counts = Counter(run.name for run in runs)
    for run in runs:
        if counts[run.name] > 1:
            reason = f"the plug-in {plugin.name} calls {counts[run.name]} runs {run.name!r}"
            remarks.append(Remark(run.source_path, f"{reason}; give each a name of its own"))
    return Reading([run for run in runs if counts[run.name] == 1], remarks)


def _source(record: RunRecord, root: str) -> str:
    path = os.path.join(root, str(record.source_path))
    with suppress(ValueError):  # it is on another drive
        path = os.path.relpath(path, root)
    return Path(path).as_posix()


def _as_run(record: RunRecord, root: str) -> Run:
    if not isinstance(record, RunRecord):
        raise Unreadable(f"a hermes_nb.RunRecord was expected, not {type(record).__name__}")
    if record.status not in get_args(Status):
        raise Unreadable(f"status is one of {listing(get_args(Status))}, not {record.status!r}")
    if not os.path.exists(os.path.join(root, record.source_path)):
        raise Unreadable("its source_path does not exist")
    metrics = metrics_of(record)
    METRICS.check(len(metrics))
    started = record.started
    run = Run(
        name=str(record.name),
        source_path=_source(record, root),
        metrics=metrics,
        config=flatten({key: as_python(value) for key, value in record.config.items()}),
        status=record.status,
        started=started.isoformat() if isinstance(started, date) else started,
        notes=record.notes,
        family=_text(record.family),
        arm=_text(record.arm),
        seed=_text(record.seed),
    )
    return unpack(pack_as_is(Reading([run]))).runs[0]  # which checks the type of every field


def _text(value: object) -> str | None:
    return None if value is None else str(value)
