"""The sittings of one W&B run as one history, on the axes that its author chose."""

from __future__ import annotations

from array import array
from collections.abc import Sequence

import numpy as np

from hermes_nb.trackers.logged_points import Series, numbers_in
from hermes_nb.trackers.wandb_log import Sitting
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of

_CLOCK_SECONDS = 2  # starts and run times are rounded
_EXTREMES = ("min", "max")


def whole_run(sittings: Sequence[Sitting]) -> tuple[Sitting, dict[str, str]]:
    """The run, and the step metric of each series that has one."""
    declared = {name: axis for sitting in sittings for name, axis in sitting.axes.items()}
    axes: dict[str, str] = {}
    for sitting in sittings:
        axes |= _move_to_axes(sitting.history, declared)
    run, *others = sittings
    for later in others:
        if run.start and later.start and later.start < run.end - _CLOCK_SECONDS:
            run.history.add_process(later.history)  # it ran meanwhile, under the same id
            run.summary = later.summary | run.summary
        else:
            _resume(run, later, axes)
    for axis in set(axes.values()):
        if role_of(axis) not in METRIC_ROLES:  # a counter
            run.history.pop(axis, None)
            run.summary.pop(axis, None)
    if others:
        _mend_extremes(run)
    return run, axes


def _axis_of(name: str, declared: dict[str, str]) -> str | None:
    """W&B's globs end in `*`. The longest that fits says most."""
    globs = [glob for glob in declared if glob.endswith("*") and name.startswith(glob[:-1])]
    return declared.get(name) or declared.get(max(globs, key=len, default=""))


def _move_to_axes(history: Series, declared: dict[str, str]) -> dict[str, str]:
    """Put each point at the latest value of its step metric, as W&B's charts do."""
    used = set(declared.values())
    moved = {}
    for name in list(history) if declared else ():
        axis = _axis_of(name, declared)
        if axis and axis in history and name not in used and role_of(name) != "step":
            rows, places = map(np.asarray, history[axis])
            latest = np.searchsorted(rows, history[name][0], side="right") - 1
            steps = np.where(latest < 0, min(0, places[0]), places[latest])
            if np.isfinite(steps).all():
                history[name] = array("d", steps.tobytes()), history[name][1]
                moved[name] = axis
    return moved


def _resume(run: Sitting, later: Sitting, axes: dict[str, str]) -> None:
    if shift := _rows_before(run.history, later.history, axes):
        for name, (steps, values) in later.history.items():
            if name not in axes:
                later.history[name] = array("d", (np.asarray(steps) + shift).tobytes()), values
    # A sitting that was killed may have logged a key again without summarising it.
    kept = {k: v for k, v in numbers_in(run.summary).items() if k not in later.history}
    kept = {} if run.history.goes_back(later.history) else kept
    run.history.continue_with(later.history)
    run.summary = kept | numbers_in(later.summary)
    run.about |= {k: v for k, v in later.about.items() if k != "started" or k not in run.about}
    run.argv = run.argv or later.argv
    run.config |= later.config
    run.goals |= later.goals
    run.datasets |= later.datasets
    run.exit_code, run.has_records = later.exit_code, later.has_records


def _rows_before(before: Series, after: Series, axes: dict[str, str]) -> float:
    """Offline, W&B numbers a resumed run's rows from 0 again. This many came before them."""
    old, new = (
        {name: points for name, points in series.items() if name not in axes}
        for series in (before, after)
    )
    if not old or not new or min(steps[0] for steps, _ in new.values()) > 0:
        return 0
    end = max(steps[-1] for steps, _ in old.values()) + 1
    counters = [n for n in old if n in new and (role_of(n) == "step" or n in axes.values())]
    if counters:  # the script's own says where it went on
        finest = max(counters, key=lambda name: len(set(old[name][1])))
        (rows, counts), first = old[finest], new[finest][1][0]
        if first <= counts[0]:
            return 0
        return next((row for row, count in zip(rows, counts, strict=True) if count >= first), end)
    shared = [name for name in old if name in new and role_of(name) == "score"]
    is_replay = bool(shared) and all(old[name][1][:2] == new[name][1][:2] for name in shared)
    return 0 if is_replay else end


def _mend_extremes(run: Sitting) -> None:
    """A summarised `min` or `max` covers only its own sitting."""
    summaries = {metric.name: metric for metric in run.history.metrics()}
    for key in run.summary:
        name, _, kind = key.rpartition(".")
        if kind in _EXTREMES and name in summaries and key not in summaries:
            run.summary[key] = getattr(summaries[name], kind)
