"""Detectron2: `metrics.json`, a line for each logged iteration, beside `config.yaml`."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.formats.documents import flatten, load_yaml, parse_json
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Reading, Remark, Run, Status, replace
from hermes_nb.text import read_head
from hermes_nb.trackers.claiming import peek, present
from hermes_nb.trackers.fields import folder_name, has_keys, load_optional, mapping
from hermes_nb.trackers.logged_points import Series
from hermes_nb.trackers.tensorboard_events import is_event_file
from hermes_nb.trackers.text_logs import json_records
from hermes_nb.vocabulary.roles import role_of, split_in

_LOG, _CONFIG = "metrics.json", "config.yaml"
# Each evaluator's main score, the most specific task first. A second test set puts its name before.
_HEADLINES = ("panoptic_seg/PQ", "keypoints/AP", "segm/AP", "bbox/AP", "sem_seg/mIoU")
_EVALUATED = re.compile(r"(?:^|/)(?:bbox|segm|keypoints|sem_seg|panoptic_seg|box_proposals)/")
_PREDICTIONS = re.compile(r"(?:_instances_results|predictions|_evaluation|_coco_format)\.\w+$")
_NO_RESULTS = ("iteration", "eta_seconds", "lr")


def claim(tree: Tree) -> Iterator[Unit]:
    for folder, names in tree.folders.items():
        if _LOG in names and peek(tree, _is_its_log, join(folder, _LOG)):
            repeats = [
                n for n in names if is_event_file(n) or n.startswith(("log.txt", "last_check"))
            ]
            dumps = filter(_PREDICTIONS.search, tree.under(join(folder, "inference")))
            covers = (*present(tree, folder, *repeats), *dumps)
            yield Unit(tree.root, folder, present(tree, folder, _LOG, _CONFIG), covers)


def _is_its_log(path: str) -> bool:
    line = read_head(path, 1 << 13).partition(b"\n")[0]
    return b'"total_loss"' in line and has_keys(
        parse_json(line.decode(errors="replace")), "iteration", "data_time"
    )


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    remarks: list[Remark] = []
    series, step = Series(), 0.0
    for row in json_records(unit, unit.files[0], remarks):
        step = as_number(row.get("iteration")) or 0
        series.add_row(step, {key: value for key, value in row.items() if key not in _NO_RESULTS})
    config = flatten(mapping(load_optional(unit, join(unit.key, _CONFIG), load_yaml, remarks)))
    if config.get("SEED") == -1:  # drawn afresh each time
        del config["SEED"]
    ends = (end for end in _HEADLINES if any(name.endswith(end) for name in series))
    headline = next(ends, None)
    metrics = []
    for metric in series.metrics():
        split = "val" if _EVALUATED.search(metric.name) else split_in(metric.name)
        split = split or (None if role_of(metric.name) == "cost" else "train")
        is_headline = bool(headline and metric.name.endswith(headline))
        metrics.append(replace(metric, split=split, is_headline=is_headline))
    planned = as_number(config.get("SOLVER.MAX_ITER"))
    status: Status = (
        "unknown" if not planned else "finished" if step + 1 >= planned else "unfinished"
    )
    run = Run(
        name=folder_name(unit, unit.key),
        source_path=unit.files[0],
        files=unit.files[1:],
        metrics=tuple(metrics),
        config=config,
        status=status,
        home=unit.key or None,
        step_axis="iteration",
    )
    return Reading([run], remarks)


ADAPTER = Adapter("detectron2", 1, "the last value logged", claim, read)
