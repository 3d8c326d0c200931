"""Hugging Face's Trainer: an output folder, with all its checkpoints, is one run."""

from __future__ import annotations

import pickletools
import re
import zipfile
import zlib
from collections.abc import Container, Iterator
from posixpath import basename, dirname
from typing import Any

from hermes_nb.adapter import Adapter, Tree, Unit, join
from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import flatten, load_json
from hermes_nb.formats.numbers import as_number
from hermes_nb.limits import FILE_MB
from hermes_nb.model import Config, Direction, Metric, Reading, Remark, Run, Status, replace
from hermes_nb.trackers.claiming import present
from hermes_nb.trackers.fields import folder_name, from_epoch, load_optional, mapping, sequence
from hermes_nb.trackers.kept_checkpoints import as_kept, is_evaluated
from hermes_nb.trackers.logged_points import Series, numbers_in, results
from hermes_nb.trackers.tensorboard_events import is_event_file, read_events

_STATE, _ARGUMENTS = "trainer_state.json", "training_args.bin"
_ADAPTER, _MODEL = "adapter_config.json", "config.json"
_RESULTS = ("all_results.json", "train_results.json", "eval_results.json", "test_results.json",
            "predict_results.json")  # fmt: skip
_SAVED_BESIDE = ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "vocab.json",
                 "added_tokens.json", "generation_config.json", "preprocessor_config.json",
                 "merges.txt", "vocab.txt", "trainer_log.jsonl")  # fmt: skip
_CHECKPOINT = re.compile(r"(?:tmp-)?checkpoint-(\d+)")
_COPY = re.compile(r"(checkpoint[-_])?(best|last|final|latest)([-_](model|checkpoint))?")
# Only these are taken from the pickled arguments, which also hold `hub_token`.
_SETTINGS = frozenset(
    """seed data_seed learning_rate weight_decay adam_beta1 adam_beta2 adam_epsilon max_grad_norm
    num_train_epochs max_steps warmup_ratio warmup_steps lr_scheduler_type optim fp16 bf16
    per_device_train_batch_size gradient_accumulation_steps label_smoothing_factor
    metric_for_best_model greater_is_better load_best_model_at_end neftune_noise_alpha
    save_total_limit max_length max_seq_length beta loss_type""".split()  # noqa: SIM905
)
_PEFT_SETTINGS = ("peft_type", "r", "lora_alpha", "lora_dropout", "use_dora", "target_modules")
_CLASS, _OTHER = object(), object()
_CONSTANTS = {"NEWTRUE": True, "NEWFALSE": False, "NONE": None, "GLOBAL": _CLASS}
_LITERALS = ("BINUNICODE", "SHORT_BINUNICODE", "BININT", "BININT1", "BININT2", "BINFLOAT", "LONG1")


def claim(tree: Tree) -> Iterator[Unit]:
    saves: dict[str, list[str]] = {}
    for folder, names in tree.folders.items():
        if _STATE in names:
            is_checkpoint = _CHECKPOINT.fullmatch(basename(folder))
            saves.setdefault(dirname(folder) if is_checkpoint else folder, []).append(folder)
    for output, folders in saves.items():
        newest = sorted(folders, key=_step_of, reverse=True)
        if output and dirname(output) in saves and _COPY.fullmatch(basename(output)):
            yield Unit(tree.root, output, (), tuple(tree.under(output)))
            continue
        newest = newest[: 2 + (output in folders)]
        places = list(dict.fromkeys([output, *newest]))
        files = [join(folder, _STATE) for folder in newest]
        for name in (_ARGUMENTS, _ADAPTER, _MODEL):
            files += [file for place in places for file in present(tree, place, name)][:1]
        files += present(tree, output, *_RESULTS)
        events = sorted(filter(is_event_file, tree.under(join(output, "runs"))), key=basename)
        covers = [*present(tree, output, *_SAVED_BESIDE), *events[1:-1]]
        for child in tree.children.get(output, ()):
            covers += tree.under(child) if _CHECKPOINT.fullmatch(basename(child)) else ()
        yield Unit(
            tree.root, output, (*files, *dict.fromkeys(events[:1] + events[-1:])), tuple(covers)
        )


def _step_of(folder: str) -> float:
    """The state saved at the top comes first in line, since it is saved after training."""
    return int(found[1]) if (found := _CHECKPOINT.fullmatch(basename(folder))) else float("inf")


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    if not unit.files:
        reason = "a copy of a checkpoint of the run above"
        return Reading(remarks=[Remark(unit.key, reason, is_problem=False)])
    remarks: list[Remark] = []
    source, state = _newest_state(unit, remarks)
    history = _history(state)
    config = _settings(unit, state, remarks)
    # The events repeat the history. The name of the first file says when the run began.
    events = list(filter(is_event_file, unit.files))
    began = re.search(r"tfevents\.(\d+)", events[0]) if events else None
    status, kept = _status(state, history), _restored_step(state, config)
    is_trimmed = status == "unfinished" and _is_all_that_is_left(unit, source, state, config)
    saved = _saved_results(unit, source, state, remarks)
    if is_trimmed and (not events or _tells_its_end(unit, events[-1], remarks)):
        status = "finished"
    metrics = _metrics(history, saved, kept if status == "finished" else None)
    if is_trimmed and status == "finished":
        metrics = tuple(replace(m, last_step=None, history="trimmed") for m in metrics)
    run = Run(
        name=folder_name(unit, unit.key),
        source_path=source,
        files=tuple(file for file in unit.files if file != source),
        metrics=metrics,
        config=config,
        status=status,
        started=from_epoch(int(began[1])) if began else None,
        home=unit.key or None,
        goals=_goal(config),
    )
    return Reading([run], remarks)


def _history(state: dict[str, Any]) -> list[dict[str, Any]]:
    return [mapping(entry) for entry in sequence(state.get("log_history"))]


def _newest_state(unit: Unit, remarks: list[Remark]) -> tuple[str, dict[str, Any]]:
    """A job that was killed while it saved leaves a broken state, and a good one before it."""
    files = [file for file in unit.files if basename(file) == _STATE]
    for at, file in enumerate(files):
        if not (state := mapping(load_optional(unit, file, load_json, remarks))):
            continue
        step = as_number(state.get("global_step")) or 0
        for later in (other for other in files[at + 1 :] if _step_of(dirname(other)) > step):
            # A checkpoint past the top's state either resumed it, or is left from another training.
            resumed = mapping(load_optional(unit, later, load_json, remarks))
            if resumed and repr(_history(resumed)[:1]) == repr(_history(state)[:1]):
                return later, resumed
        return file, state
    raise Unreadable(f"{_STATE} is {remarks[0].reason if remarks else 'empty'}")


def _restored_step(state: dict[str, Any], config: Config) -> int | None:
    """The step of the checkpoint that the Trainer goes back to when it ends, if it does."""
    best = _CHECKPOINT.search(str(state.get("best_model_checkpoint"))[-32:])
    # Without the arguments: naming a best checkpoint is what the option has always done.
    is_restored = config.get("load_best_model_at_end", True) is True
    return int(best[1]) if best and is_restored else None


def _is_all_that_is_left(unit: Unit, source: str, state: dict[str, Any], config: Config) -> bool:
    """With room for one checkpoint, the Trainer ends by deleting all but the best."""
    is_alone = sum(basename(file) == _STATE for file in unit.files) == 1
    is_best = _restored_step(state, config) == _step_of(dirname(source))
    return is_alone and is_best and config.get("save_total_limit") == 1


def _tells_its_end(unit: Unit, file: str, remarks: list[Remark]) -> bool:
    """Whether an event file holds the end of training, or only an evaluation after it."""
    logged = read_events(unit, [file], remarks).series
    return "train/train_runtime" in logged or (bool(logged) and "train/loss" not in logged)


def _saved_results(
    unit: Unit, source: str, state: dict[str, Any], remarks: list[Remark]
) -> dict[str, Metric]:
    """What `save_metrics` wrote, unless the training was resumed and went on since."""
    found: dict[str, Metric] = {}
    is_resumed = dirname(source) != unit.key and join(unit.key, _STATE) in unit.files
    for file in (join(unit.key, name) for name in _RESULTS):
        saved = numbers_in(mapping(load_optional(unit, file, load_json, remarks)))
        if is_resumed and saved and saved.get("epoch", 0) < (as_number(state.get("epoch")) or 0):
            remarks.append(Remark(file, "saved before the run was resumed", is_problem=False))
        else:
            found |= {name: Metric(name, value, source=file) for name, value in saved.items()}
    return found


def _metrics(
    history: list[dict[str, Any]], saved: dict[str, Metric], kept: int | None
) -> tuple[Metric, ...]:
    """`kept` is the step of the restored checkpoint, which all later evaluations are of."""
    series, closing = Series(), dict[str, Metric]()
    last = max((at for at, entry in enumerate(history) if "loss" in entry), default=0)
    ends = (at for at, entry in enumerate(history) if "train_runtime" in entry and at >= last)
    ended = next(ends, len(history))
    for at, entry in enumerate(history):
        numbers = numbers_in(entry)
        for name in filter(is_evaluated, list(numbers)) if at > ended and kept is not None else ():
            closing[name] = Metric(name, numbers.pop(name))
        series.add_row(numbers.get("step", 0), numbers)
    series.pop("learning_rate", None)  # the schedule
    found = {metric.name: metric for metric in series.metrics()}
    if kept is not None:
        found |= {name: as_kept(found[name], kept) for name in filter(is_evaluated, found)}
    scored_afterwards = {name for entry in history[ended + 1 :] for name in entry}
    for name, metric in (saved | closing).items():
        if name not in found:
            found[name] = metric
        elif name in closing or (name.startswith("eval_") and name not in scored_afterwards):
            # The closing evaluation may be on more data, and may come after the state was saved.
            found[name] = replace(found[name], value=metric.value, source=metric.source)
        if kept is not None and is_evaluated(name) and found[name].basis != "kept":
            end = found[name].step
            found[name] = replace(found[name], basis="kept", step=kept, last_step=end)
    return results(found.values())


def _status(state: dict[str, Any], history: list[dict[str, Any]]) -> Status:
    control = mapping(mapping(state.get("stateful_callbacks")).get("TrainerControl"))
    step, last = as_number(state.get("global_step")), as_number(state.get("max_steps"))
    has_ended = any("train_runtime" in entry and entry.get("step") == step for entry in history)
    if has_ended or mapping(control.get("args")).get("should_training_stop"):
        return "finished"
    if step is None or not last:
        return "unknown"
    return "finished" if step >= last else "unfinished"


def _settings(unit: Unit, state: dict[str, Any], remarks: list[Remark]) -> Config:
    files = {basename(file): file for file in unit.files}
    arguments = mapping(load_optional(unit, files.get(_ARGUMENTS, ""), _arguments, remarks))
    peft = mapping(load_optional(unit, files.get(_ADAPTER, ""), load_json, remarks))
    model = mapping(load_optional(unit, files.get(_MODEL, ""), load_json, remarks))
    if isinstance(peft.get("target_modules"), list):  # a set, saved in no fixed order
        peft["target_modules"] = sorted(map(str, peft["target_modules"]))
    base = peft.get("base_model_name_or_path") or model.get("_name_or_path")
    planned = ("max_steps", "num_train_epochs", "train_batch_size")
    return flatten(
        ({} if "model_type" in model else model)  # then it is the script's own config.json
        | (arguments or {key: state[key] for key in planned if key in state})
        | {key: peft[key] for key in _PEFT_SETTINGS if key in peft}
        | ({"model": base} if base else {})
        | mapping(state.get("trial_params"))
    )


def _arguments(path: str) -> dict[str, Any]:
    """Plain settings from a pickle that is listed, never loaded: a key comes before its value."""
    try:
        with zipfile.ZipFile(path) as archive:
            member = next(m for m in archive.infolist() if m.filename.endswith("/data.pkl"))
            FILE_MB.check(member.file_size / 1e6)
            values = list(_pickled_values(archive.read(member)))
    except (zipfile.BadZipFile, zlib.error, StopIteration, ValueError):
        raise Unreadable("not arguments that torch saved, so the seed is unknown") from None
    found: dict[str, Any] = {}
    for at, key in enumerate(values[:-2]):
        if isinstance(key, str) and key in _SETTINGS and key not in found:
            # An enumeration is a class, and then the text that it is made from.
            value = values[at + 2] if values[at + 1] is _CLASS else values[at + 1]
            if value is not _CLASS and value is not _OTHER:
                found[key] = value
    return found


def _pickled_values(data: bytes) -> Iterator[object]:
    memo: dict[object, object] = {}
    value = _OTHER
    for opcode, argument, _ in pickletools.genops(data):
        if opcode.name.endswith("PUT"):
            memo[argument] = value
            continue
        if opcode.name.endswith("GET"):
            value = memo.get(argument, _OTHER)
        else:
            value = argument if opcode.name in _LITERALS else _CONSTANTS.get(opcode.name, _OTHER)
        yield value


def _goal(config: Config) -> dict[str, Direction]:
    name, greater = config.get("metric_for_best_model"), config.get("greater_is_better")
    if not isinstance(name, str) or not isinstance(greater, bool):
        return {}
    return {f"eval_{name.removeprefix('eval_')}": "higher" if greater else "lower"}


ADAPTER = Adapter("trainer", 2, "the last entry of the Trainer's history", claim, read)
