"""Ray Tune: an experiment's folder of trials, each with `params.json` and `result.json`."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Container, Iterator
from posixpath import basename, dirname
from typing import Any

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.documents import flatten, load_json, parse_json
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Reading, Remark, Run, Status, replace
from hermes_nb.text import stream_lines
from hermes_nb.trackers.claiming import peek, present
from hermes_nb.trackers.fields import from_epoch, has_keys, load_optional, mapping, sequence
from hermes_nb.trackers.logged_points import Series, numbers_in
from hermes_nb.trackers.tensorboard_events import is_event_file
from hermes_nb.trackers.text_logs import json_records

_RESULTS, _SETTINGS, _ERROR = "result.json", "params.json", "error.txt"
_STATE, _STEP = "experiment_state-", "training_iteration"
_REPEATS = ("progress.csv", "params.pkl", "error.pkl", "trial_metadata.json")
_BOOKKEEPING = (_STATE, "basic-variant-state-", "search_gen_state-", "searcher-state-",
                "callback-states-", "tuner.pkl", "trainable.pkl", "trainer.pkl")  # fmt: skip
# What Tune adds to each result.
_ADDED = frozenset({
    _STEP, "config", "trial_id", "experiment_id", "experiment_tag", "timestamp", "pid", "hostname",
    "time_this_iter_s", "time_since_restore", "iterations_since_restore", "warmup_time",
    "timesteps_since_restore", "checkpoint_dir_name", "perf", "hist_stats", "sampler_perf",
})  # fmt: skip
_STATUS: dict[str, Status] = {"TERMINATED": "finished", "ERROR": "failed"}
_RETURNS = ("evaluation/env_runners/episode_return_mean", "evaluation/episode_reward_mean",
            "env_runners/episode_return_mean", "episode_reward_mean")  # fmt: skip


def claim(tree: Tree) -> Iterator[Unit]:
    experiments = defaultdict(list)
    for folder, names in tree.folders.items():
        if _SETTINGS not in names or _RESULTS not in names:
            continue
        if "params.pkl" in names or peek(tree, _is_result, join(folder, _RESULTS)):
            experiments[dirname(folder)].append(folder)
    for folder, trials in experiments.items():
        held = tree.folders[folder]
        states = [join(folder, name) for name in held if name.startswith(_STATE)]
        files = [
            path for trial in trials for path in present(tree, trial, _RESULTS, _SETTINGS, _ERROR)
        ]
        covers = [join(folder, name) for name in held if name.startswith(_BOOKKEEPING)]
        for trial in trials:
            covers += (
                join(trial, n) for n in tree.folders[trial] if n in _REPEATS or is_event_file(n)
            )
        yield Unit(tree.root, folder, (*files, *states), tuple(covers))


def _is_result(path: str) -> bool:
    return has_keys(parse_json(next(stream_lines(path), "")), _STEP, "time_total_s")


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    statuses: dict[str, Status] = {}
    objective = None
    for path in (path for path in unit.files if basename(path).startswith(_STATE)):  # oldest first
        state = mapping(load_optional(unit, path, load_json, remarks))
        objective = mapping(state.get("runner_data")).get("_metric")
        for trial in map(
            _trial_state, sequence(state.get("trial_data") or state.get("checkpoints"))
        ):
            folder = basename(str(trial.get("relative_logdir") or trial.get("logdir")))
            statuses[folder] = _STATUS.get(str(trial.get("status")), "unfinished")
    folders = (dirname(path) for path in unit.files if basename(path) == _RESULTS)
    runs = [_trial(unit, f, statuses.get(basename(f)), objective, remarks) for f in folders]
    return Reading(runs, remarks)


def _trial_state(entry: Any) -> dict[str, Any]:
    """JSON text, alone or before the trial's metadata. The pickles in it stay hexadecimal text."""
    text = entry[0] if isinstance(entry, list) and entry else entry
    return mapping(parse_json(text) if isinstance(text, str) else text)


def _trial(
    unit: Unit, folder: str, status: Status | None, objective: object, remarks: list[Remark]
) -> Run:
    series, started, is_done, trial_id = Series(), None, False, ""
    for place, row in enumerate(json_records(unit, join(folder, _RESULTS), remarks), 1):
        own = {key: value for key, value in row.items() if key not in _ADDED}
        series.add_row(as_number(row.get(_STEP)) or place, numbers_in(own, "/"))
        started, is_done = started or row.get("timestamp"), row.get("done") is True
        trial_id = str(row.get("trial_id", ""))
    has_error = join(folder, _ERROR) in unit.files
    headline = next((name for name in (objective, *_RETURNS) if name in list(series)), None)
    settings = load_optional(unit, join(folder, _SETTINGS), load_json, remarks)
    return Run(
        name=folder or os.path.basename(unit.root),
        source_path=join(folder, _RESULTS),
        files=(join(folder, _SETTINGS),),
        metrics=tuple(replace(m, is_headline=m.name == headline) for m in series.metrics()),
        config=flatten(mapping(settings)),
        status="finished" if is_done else status or ("failed" if has_error else "unknown"),
        started=from_epoch(started),
        family=basename(unit.key) or os.path.basename(unit.root),
        title=f"trial_{trial_id.replace('_', '') or 0}",  # its folder repeats its settings
        home=folder or None,
        step_axis=_STEP,
    )


ADAPTER = Adapter("ray-tune", 1, "the trial's last result", claim, read)
