"""Stable-Baselines3: a logger's `progress.csv`, or the episodes of `Monitor` files."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from posixpath import basename

import numpy as np
from numpy.typing import NDArray

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.documents import flatten, parse_json
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Reading, Remark, Run, replace
from hermes_nb.text import stream_lines
from hermes_nb.trackers.claiming import peek, present
from hermes_nb.trackers.fields import folder_name, from_epoch, mapping
from hermes_nb.trackers.logged_points import Series
from hermes_nb.trackers.tensorboard_events import is_event_file
from hermes_nb.trackers.text_logs import read_columns

_PROGRESS, _MONITOR = "progress.csv", "monitor.csv"
_STEPS = ("time/total_timesteps", "time/total timesteps")
_CLOCK_SECONDS = 1  # a smaller step back is the system clock being set
_WINDOW = 100  # episodes in SB3's own `ep_rew_mean`
_INSTANT = 1e-6  # keeps an episode that has no time after the one before it
_LOGGED_AS = {
    "r": "rollout/ep_rew_mean",
    "l": "rollout/ep_len_mean",
    "is_success": "rollout/success_rate",
}


def claim(tree: Tree) -> Iterator[Unit]:
    for folder, names in tree.folders.items():
        monitors = [
            join(folder, name)
            for name in names
            if name.endswith(_MONITOR) and peek(tree, _is_monitor, join(folder, name))
        ]
        if _PROGRESS in names and peek(tree, _is_progress, join(folder, _PROGRESS)):
            repeats = [n for n in names if is_event_file(n) or n in ("progress.json", "log.txt")]
            files = (join(folder, _PROGRESS), *monitors)
            yield Unit(tree.root, folder, files, present(tree, folder, *repeats))
        elif monitors:
            yield Unit(tree.root, folder, tuple(monitors))


def _is_progress(path: str) -> bool:
    header = next(stream_lines(path), "")
    return any(step in header for step in _STEPS)


def _is_monitor(path: str) -> bool:
    return "t_start" in _heading(path)


def _heading(path: str) -> dict[str, object]:
    line = next(stream_lines(path), "")
    return mapping(parse_json(line[1:])) if line.startswith("#{") else {}


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    headings = {file: _heading(unit.path(file)) for file in unit.files if file.endswith(_MONITOR)}
    starts = {file: as_number(heading.get("t_start")) or 0 for file, heading in headings.items()}
    environment = next((heading.get("env_id") for heading in headings.values()), None)
    common = Run(
        name=folder_name(unit, unit.key),
        source_path=unit.files[0],
        files=unit.files[1:],
        config=flatten({"env_id": environment}) if environment not in (None, "None") else {},
        started=from_epoch(min(starts.values(), default=None)),
        step_axis="timestep",
        home=unit.key or None,
    )
    # `0.monitor.csv`, `1.monitor.csv`, ... are one run's environments. Other names are other runs.
    named: dict[str, dict[str, float]] = {}
    for file, start in starts.items():
        prefix = basename(file).removesuffix(_MONITOR).strip("._")
        named.setdefault("" if prefix.isdecimal() else prefix, {})[file] = start
    if unit.files[0].endswith(_PROGRESS):
        logged = read_columns(unit, unit.files[0], _STEPS, remarks)
        for prefix, files in named.items():
            if not any(_has_extras(unit.path(file)) for file in files):
                continue
            if prefix:
                reason = f"its extra columns are left out: it may not be of the run in {_PROGRESS}"
                remarks += (Remark(file, reason) for file in files)
            else:
                extras = _episodes(unit, files, remarks)
                logged.update({name: extras[name] for name in extras if name not in logged})
        return Reading([replace(common, metrics=logged.metrics())], remarks)
    runs = []
    for prefix, files in named.items():
        source, *others = files
        run = replace(
            common,
            source_path=source,
            files=tuple(others),
            metrics=_episodes(unit, files, remarks).metrics(),
            final=f"the mean of the last {_WINDOW} episodes",
        )
        runs.append(replace(run, name=join(unit.key, prefix), home=None) if prefix else run)
    return Reading(runs, remarks)


def _has_extras(path: str) -> bool:
    header = next((line for line in stream_lines(path) if line.strip() and line[0] != "#"), "")
    return header.count(",") > 2


def _episodes(unit: Unit, starts: dict[str, float], remarks: list[Remark]) -> Series:
    """The running means that SB3 would log, over the episodes in the order in which they ended."""
    episodes = [
        (start + seconds, episode)
        for file, start in starts.items()
        for seconds, episode in _monitored(unit, file, remarks)
    ]
    episodes.sort(key=lambda each: (each[0], each[1]["r"], each[1]["l"]))
    columns, timestep = Series(), 0.0
    for _, episode in episodes:
        timestep += episode["l"]
        for column, value in episode.items():
            columns.add(column, timestep, value)
    series = Series()
    for column, (steps, values) in columns.items():
        sums = np.convolve(values, np.ones(_WINDOW))[: len(values)]
        counts = np.minimum(np.arange(len(values)) + 1, _WINDOW)
        series.extend(_LOGGED_AS.get(column, f"rollout/{column}"), steps, sums / counts)
    return series


def _monitored(
    unit: Unit, file: str, remarks: list[Remark]
) -> Iterator[tuple[float, dict[str, float]]]:
    """The second at which each episode of a file ended, and its numbers by column."""
    rows: dict[float, dict[str, float]] = {}
    for column, (places, values) in read_columns(unit, file, [], remarks, with_flags=True).items():
        if not values:
            remarks.append(Remark(file, f"its column {column} holds no numbers", is_problem=False))
        for place, value in zip(places, values, strict=True):
            rows.setdefault(place, {})[column] = value
    episodes = [row for _, row in sorted(rows.items()) if "r" in row and "l" in row]
    times: list[float] = []
    for episode in episodes:
        times.append(episode.pop("t", times[-1] + _INSTANT if times else 0))
    return zip(_one_clock(times), episodes, strict=True)


def _one_clock(times: Sequence[float]) -> NDArray[np.float64]:
    """A monitor that appends to its file counts its seconds from 0 again, under the old heading."""
    clock = np.array(times, dtype=float)
    clock[1:] += np.cumsum(np.where(clock[1:] < clock[:-1] - _CLOCK_SECONDS, clock[:-1], 0))
    return clock


ADAPTER = Adapter("stable-baselines3", 4, "the last value logged", claim, read)
