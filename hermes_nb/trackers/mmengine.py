"""MMEngine and the OpenMMLab toolboxes: `WORK_DIR/TIME/`, one folder for each launch."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from posixpath import basename, dirname

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.documents import flatten, load_json, parse_assignments
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Config, Metric, Reading, Remark, Run, Status, replace
from hermes_nb.text import read_text
from hermes_nb.trackers.claiming import present
from hermes_nb.trackers.fields import folder_name, from_iso, load_optional, mapping
from hermes_nb.trackers.logged_points import Series, numbers_in
from hermes_nb.trackers.tensorboard_events import is_event_file
from hermes_nb.trackers.text_logs import json_records

_LAUNCH = re.compile(r"\d{8}_\d{6}")
_SCALARS, _CONFIG = "vis_data/scalars.json", "vis_data/config.py"
_TIMES = ("time", "data_time")
_NO_RESULTS = re.compile(r"step|iter|epoch|(?:.*[_.])?(?:lr|momentum)")
_OF_THE_LAUNCH = ("resume", "load_from", "launcher")


@dataclass
class _Training:
    """One launch, with those that resumed it, began it again or tested it."""

    launch: str
    config: Config
    files: list[str] = field(default_factory=list)
    trained: Series = field(default_factory=Series)
    validated: Series = field(default_factory=Series)
    tested: dict[str, Metric] = field(default_factory=dict)
    reached: dict[str, float] = field(default_factory=dict)


def claim(tree: Tree) -> Iterator[Unit]:
    launches = defaultdict(list)
    for folder in tree.folders:
        stamp, data = basename(folder), join(folder, "vis_data")
        if _LAUNCH.fullmatch(stamp) and data in tree.folders:
            launches[dirname(folder)].append((folder, stamp, data))
    for work_dir, found in launches.items():
        files: list[str] = []
        covers = list(present(tree, work_dir, "last_checkpoint"))
        for folder, stamp, data in sorted(found):
            files += present(tree, data, "scalars.json", "config.py") + present(
                tree, folder, f"{stamp}.json"
            )
            covers += (join(folder, n) for n in tree.folders[folder] if n.startswith(stamp))
            covers += (
                join(data, n) for n in tree.folders[data] if n.startswith(stamp) or is_event_file(n)
            )
        if files:
            yield Unit(tree.root, work_dir, tuple(files), tuple(covers))


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    trainings: list[_Training] = []
    for launch in dict.fromkeys(
        dirname(path).removesuffix("vis_data").rstrip("/") for path in unit.files
    ):
        stated = mapping(load_optional(unit, join(launch, _CONFIG), _load_config, remarks))
        config = flatten({k: v for k, v in stated.items() if k not in _OF_THE_LAUNCH})
        config |= {} if stated.get("resume") else flatten({"load_from": stated.get("load_from")})
        scalars, test = join(launch, _SCALARS), join(launch, f"{basename(launch)}.json")
        if scalars not in unit.files and test not in unit.files:
            continue  # it ended before its first line
        goes_on = stated.get("resume") or scalars not in unit.files
        own = next((t for t in reversed(trainings) if goes_on or t.config == config), None)
        if own is None or not own.trained:
            trainings.append(own := _Training(launch, config))
        own.files += (path for path in unit.files if path.startswith(f"{launch}/"))
        if scalars in unit.files:
            own.config, own.tested = own.config | config, {}
            _add_scalars(own, json_records(unit, scalars, remarks))
        for name, value in numbers_in(
            mapping(load_optional(unit, test, load_json, remarks))
        ).items():
            if name not in _TIMES:
                name = f"test/{name}" if name in own.validated else name
                own.tested[name] = Metric(name, value, split="test", source=test)
    is_alone = len(trainings) == 1
    return Reading(
        [_as_run(unit, each, unit.key if is_alone else each.launch) for each in trainings], remarks
    )


def _load_config(path: str) -> dict[str, object]:
    return parse_assignments(read_text(path))


def _add_scalars(training: _Training, rows: Iterator[dict[str, object]]) -> None:
    trained, validated = Series(), Series()
    for row in rows:
        is_training = any(key in row for key in ("iter", "lr", "base_lr"))
        numbers = {
            k: v
            for k, v in row.items()
            if not _NO_RESULTS.fullmatch(k) and (is_training or k not in _TIMES)
        }
        (trained if is_training else validated).add_row(as_number(row.get("step")) or 0, numbers)
        if is_training:
            training.reached = numbers_in({"epochs": row.get("epoch"), "iters": row.get("step")})
    if training.trained.goes_back(trained):
        training.validated = Series()
    training.trained.continue_with(trained)
    training.validated.continue_with(validated)


def _as_run(unit: Unit, training: _Training, folder: str) -> Run:
    config, held_out = training.config, [*training.validated, *training.tested]
    wanted = str(config.get("default_hooks.checkpoint.save_best"))
    headline = next((n for end in (wanted, "mIoU", "") for n in held_out if n.endswith(end)), None)
    by_epoch = config.get("default_hooks.logger.log_metric_by_epoch", "epochs" in training.reached)
    metrics = [
        *(
            replace(m, split="val", step_axis="epoch" if by_epoch else None)
            for m in training.validated.metrics()
        ),
        *training.tested.values(),
        *(
            replace(m, name=f"train/{m.name}" if m.name in held_out else m.name, split="train")
            for m in training.trained.metrics()
        ),
    ]
    source, *files = sorted(training.files, key=lambda path: path.endswith(".py"))
    return Run(
        name=folder_name(unit, folder),
        source_path=source,
        files=tuple(files),
        metrics=tuple(replace(m, is_headline=m.name == headline) for m in metrics),
        config=config,
        status=_status(training),
        started=from_iso(basename(training.launch).replace("_", "T"), utc=False),
        home=folder or None,
        step_axis="iter",
    )


def _status(training: _Training) -> Status:
    """A line is logged only every `interval` iterations, so the last few leave none."""
    slack = as_number(training.config.get("default_hooks.logger.interval")) or 10
    for unit, reached in training.reached.items():
        if planned := as_number(training.config.get(f"train_cfg.max_{unit}")):
            is_there = reached >= planned if unit == "epochs" else reached + slack > planned
            return "finished" if is_there else "unfinished"
    return "unknown"


ADAPTER = Adapter("mmengine", 1, "the last value logged", claim, read)
