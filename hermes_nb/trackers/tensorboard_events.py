"""The scalars and hyperparameters in the event files of one folder."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any

import numpy as np

from hermes_nb.adapter import Unit
from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import as_setting
from hermes_nb.formats.framing import event_payloads
from hermes_nb.formats.protobuf import Schema, text
from hermes_nb.model import Config, Remark
from hermes_nb.trackers.logged_points import Series

_TENSOR = {
    "dtype": (1, "int32"),
    "content": (4, "bytes"),
    "floats": (5, ["float"]),
    "doubles": (6, ["double"]),
    "ints": (7, ["int32"]),
    "longs": (10, ["int64"]),
}
_VALUE = {
    "tag": (1, "bytes"),
    "simple": (2, "float"),
    "tensor": (8, _TENSOR),
    "metadata": (9, {"plugin": (1, {"name": (1, "bytes"), "content": (2, "bytes")})}),
}
_EVENT = Schema(
    time=(1, "double"),
    step=(2, "int64"),
    summary=(5, {"values": (1, [_VALUE])}),
    session=(7, {"status": (1, "int32")}),
)
_COLUMNS = Schema(
    time=(1, "double"),
    steps=(2, ["int64"]),
    summary=(5, {"value": (1, {"tags": (1, ["bytes"]), "simple": (2, ["float"])})}),
)
_HPARAM = {"number": (2, "double"), "text": (3, "bytes"), "flag": (4, "bool")}
_HPARAMS = Schema(start=(3, {"entries": (1, [{"key": (1, "bytes"), "value": (2, _HPARAM)}])}))

_DTYPES = {1: "<f4", 2: "<f8", 3: "<i4", 9: "<i8", 19: "<f2"}
_WRITTEN_FLOAT = np.dtype([("field", "u1"), ("value", "<f4")])
_SHORT_TAG = 128  # bytes; below it, a length is written as one byte
_SESSION_START = 1
_CLOCK_SECONDS = 1  # two files that overlap by less were written one after the other
_EMPTY_EVENT_BYTES = 22  # at most: a time, a step and a summary with no value
_BATCHES = (4096, 256, 16)  # a batch with an odd event is tried again in parts of the next size
_OPENING = 256  # events


@dataclass
class EventLog:
    series: Series = field(default_factory=Series)
    config: Config = field(default_factory=dict)
    started: float | None = None
    ended: float = 0
    purge: int | None = None  # the step from which its writer said that it would log again
    _plugins: dict[bytes, bytes] = field(default_factory=dict)

    def continue_with(self, later: EventLog) -> None:
        """Add the folder's next file: a later sitting, or another process of the same one."""
        if self.series and later.series and (later.started or 0) < self.ended - _CLOCK_SECONDS:
            self.series.add_process(later.series)
        else:
            self.series.continue_with(later.series, later.purge)
        self.config |= later.config
        self.started = later.started if self.started is None else self.started
        self.ended = max(self.ended, later.ended)

    def add(self, payloads: list[bytes], sizes: tuple[int, ...] = _BATCHES) -> None:
        if not sizes:
            for payload in payloads:
                self._add_event(_EVENT.parse(payload))
            return
        for start in range(0, len(payloads), sizes[0]):
            batch = payloads[start : start + sizes[0]]
            if self.started is None or not self._add_columns(batch):
                self.add(batch, sizes[1:])

    def _add_columns(self, batch: list[bytes]) -> bool:
        """Add a batch at once, if each event is one step, one tag, one float and nothing else."""
        if min(map(len, batch)) <= _EMPTY_EVENT_BYTES:
            return False
        events = _COLUMNS.parse(b"".join(batch))
        value = events.summary.value
        if not len(batch) == len(events.steps) == len(value.tags) == len(value.simple):
            return False
        size = events.ByteSize()
        events.DiscardUnknownFields()
        if events.ByteSize() != size:
            return False
        self.ended = events.time
        steps = np.fromiter(events.steps[:], np.int64, len(batch)).astype(float)
        # Written out again, the tags and then the floats are read with no object made for each.
        written = value.SerializeToString()
        floats_at = len(written) - len(batch) * _WRITTEN_FLOAT.itemsize
        with np.errstate(invalid="ignore"):  # a signalling NaN
            values = np.frombuffer(written, _WRITTEN_FLOAT, offset=floats_at)["value"].astype(float)
        for tag, places in _places(value.tags, written[:floats_at]).items():
            known_steps, known_values = self.series[text(tag)]
            known_steps.frombytes(steps[places].tobytes())
            known_values.frombytes(values[places].tobytes())
        return True

    def _add_event(self, event: Any) -> None:
        if self.started is None:
            self.started = event.time
        self.ended = event.time
        if event.session.status == _SESSION_START:
            self.purge = event.step
        for value in event.summary.values:
            if value.HasField("simple"):
                self.series.add(text(value.tag), event.step, value.simple)
                continue
            plugin = value.metadata.plugin  # may come with a tag's first event only
            kind = self._plugins[value.tag] = plugin.name or self._plugins.get(value.tag, b"")
            if kind == b"scalars" and (number := _scalar(value.tensor)) is not None:
                self.series.add(text(value.tag), event.step, number)
            elif kind == b"hparams":
                for entry in _HPARAMS.parse(plugin.content).start.entries:
                    self.config[text(entry.key)] = as_setting(_hparam(entry.value))


def _places(tags: Sequence[bytes], written: bytes) -> Mapping[bytes, slice | list[int]]:
    """Where each tag occurs. `written` is the same tags, each after two bytes if it is short."""
    turn = [tags[0], *takewhile(tags[0].__ne__, islice(tags, 1, None))]
    if len(set(turn)) == len(turn) and max(map(len, turn)) < _SHORT_TAG:
        size = sum(map(len, turn)) + 2 * len(turn)
        if written.startswith(written[size:]):  # the same tags in turn, as a loop logs them
            return {tag: slice(at, None, len(turn)) for at, tag in enumerate(turn)}
    places = defaultdict(list)
    for at, tag in enumerate(tags[:]):
        places[tag].append(at)
    return places


def _scalar(tensor: Any) -> float | None:
    numbers = tensor.floats or tensor.doubles or tensor.ints or tensor.longs
    dtype = _DTYPES.get(tensor.dtype)
    if not numbers and dtype and len(tensor.content) == np.dtype(dtype).itemsize:
        numbers = np.frombuffer(tensor.content, dtype)
    return float(numbers[0]) if len(numbers) == 1 else None


def _hparam(value: Any) -> object:
    if value.HasField("number"):  # integers are stored as doubles
        return int(value.number) if value.number.is_integer() else value.number
    return value.flag if value.HasField("flag") else text(value.text)


def is_event_file(path: str) -> bool:
    return "tfevents" in path.rpartition("/")[2] and not path.endswith(".profile-empty")


def first_steps(path: str) -> tuple[float, float | None] | None:
    """The steps of the first metric and of the first `epoch` in an event file of Lightning."""
    log = EventLog()
    for payloads in event_payloads(path):
        log.add(payloads[:_OPENING])
        break
    firsts = {name: steps[0] for name, (steps, _) in log.series.items() if name != "hp_metric"}
    return (next(iter(firsts.values())), firsts.get("epoch")) if firsts else None


def read_events(unit: Unit, files: Iterable[str], remarks: list[Remark]) -> EventLog:
    """One folder's files, in the order in which they began. A damaged one gives what it can."""
    log, sittings = EventLog(), []
    for file in sorted(files):
        sittings.append(EventLog(_plugins=log._plugins))
        try:
            for payloads in event_payloads(unit.path(file)):
                sittings[-1].add(payloads)
        except Unreadable as error:
            remarks.append(Remark(file, str(error)))
    for sitting in sorted(sittings, key=lambda sitting: sitting.started or 0):
        log.continue_with(sitting)
    # Lightning logs -1 under this name, only to make TensorBoard show the hyperparameters.
    for step, value in zip(*log.series.pop("hp_metric", ((), ())), strict=True):
        if value != -1:
            log.series.add("hp_metric", step, value)
    return log
