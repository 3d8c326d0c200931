"""Frozen records that every layer shares. Change one with `replace`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace as replace

Status: TypeAlias = Literal["finished", "failed", "unfinished", "planned", "unknown"]
Direction: TypeAlias = Literal["lower", "higher"]
Aggregate: TypeAlias = Literal["mean", "median", "iqm", "geomean", "rank"]
History: TypeAlias = Literal["resumed", "restarted", "stray", "trimmed"]
Setting: TypeAlias = str | bool | int | float | None
Config: TypeAlias = dict[str, Setting]
AxisRole: TypeAlias = Literal[
    "arm", "condition", "seed", "fold", "step", "item", "metric", "setting", "statistic", "ignore"
]
Roles: TypeAlias = dict[str, AxisRole]  # by the name of an axis
Progress: TypeAlias = Callable[[int, int | None, str], None]  # done, total, what

RANKED_STATUSES: frozenset[Status] = frozenset({"finished", "unknown"})


class Curve(Struct, frozen=True):
    """A metric's points, in the order in which they count: the last is the final one."""

    steps: Sequence[float]
    values: Sequence[float]


class Samples(Struct, frozen=True):
    """The per-item scores behind a mean. `ids` is None when the items have no identity."""

    ids: Sequence[str] | None
    values: Sequence[float]
    groups: Sequence[str] | None = None  # speaker or passage: items that are not independent
    weights: Sequence[float] | None = None  # reference length, for a corpus-level error rate


class Listed(Struct, frozen=True, array_like=True):
    """A list of scores that has no steps, summed up both as a curve and as repeats."""

    count: int
    last: float
    min: float | None
    max: float | None
    mean: float
    stderr: float | None
    climbs: bool  # by itself it is clearly a history
    values: tuple[float, ...]  # of a short list


class Origin(Struct, frozen=True, array_like=True):
    """Where a curve or its samples can be read again, in the adapter's own names."""

    unit: str
    run: str
    metric: str
    condition: str | None = None


class Metric(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One number of one run: the final value, and a summary of what led to it.

    The ledger stores these fields by position, so a new field goes last.
    """

    name: str
    value: float
    step: float | None = None
    split: str | None = None  # train, val or test; None when only the name could tell
    condition: str | None = None
    n: int | None = None  # items scored
    stderr: float | None = None
    sd: float | None = None  # a spread that the file states
    min: float | None = None
    max: float | None = None
    points: int | None = None  # on the curve
    # "best": the tool kept an extreme, not the last value. "samples": our mean of the items.
    # "kept": the value of the checkpoint that the tool restored at the end, which `step` names.
    basis: Literal["stated", "curve", "samples", "best", "kept"] = "stated"
    source: str | None = None  # its file, when that is not the run's `source_path`
    origin: Origin | None = None  # set by the scan when there is a curve or there are samples
    curve: Curve | None = None  # never stored
    samples: Samples | None = None  # never stored
    is_headline: bool = False  # its tool, or a write-up, reports it as the result
    history: History | None = None  # why its curve is not all that was logged
    last_step: float | None = None  # where the curve of a kept value ends
    step_axis: str | None = None  # what its steps count, when that is not the run's `step_axis`
    listed: Listed | None = None  # it may be a curve or repeats, and the layout says which
    is_overall: bool = False  # a figure over all the repetitions in its file, kept with the first
    better: Direction | None = None  # where its format defines that, as JMH's mode does


class CorpusFact(Struct, frozen=True, omit_defaults=True):
    """One thing known about a run's data, beyond what its settings say."""

    field: str  # source, config, path, version, split, tokenizer, seq_len, fingerprint, ...
    value: str
    evidence: str  # a file, `file:line`, or a tracker's field
    grade: Literal["recorded", "declared", "measured", "inferred"] = "recorded"
    role: str | None = None  # train or eval, when known
    condition: str | None = None
    kind: str | None = None  # of a fingerprint, such as dvc_md5 or mlflow_digest


class Unread(Struct, frozen=True, array_like=True):
    """A file beside a run's own that could hold results and gave none; or its own, read in part."""

    path: str
    could_be_run: bool  # it is placed and named like one more arm or seed
    is_ignored: bool = False  # at the user's wish


class Pins(Struct, frozen=True, omit_defaults=True):
    """The roles that were given, and so are not inferred."""

    roles: Roles = {}
    by: tuple[str, ...] = ()  # the only axes that make an arm
    pattern: str | None = None

    def __bool__(self) -> bool:
        return bool(self.roles or self.by or self.pattern)


class Doubt(Struct, frozen=True):
    """Why a family could well be read otherwise."""

    reason: str
    readings: tuple[Roles, ...]  # the pins that settle each reading; the first is the one shown


class LayoutChange(Struct, frozen=True):
    """How new runs have changed the reading of a family."""

    reason: str
    earlier: Roles  # the pins that give the earlier reading; empty if none do


class Given(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """What a run's own files state of its place, kept so that it can be laid out again."""

    family: str | None = None
    arm: str | None = None
    seed: str | None = None
    fold: str | None = None
    condition: str | None = None


class Run(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One execution's results. Paths are POSIX and relative to `root`."""

    name: str
    source_path: str
    metrics: tuple[Metric, ...] = ()
    config: Config = {}  # flat: nested keys are joined with "."
    masked: tuple[str, ...] = ()  # the keys of the settings whose values are secrets
    status: Status = "unknown"
    started: str | None = None  # ISO 8601
    ended: str | None = None  # when it last logged anything
    notes: str | None = None  # prose, such as a config's comment header

    # An adapter sets these only where its files state them. The layout gives the rest.
    family: str | None = None
    arm: str | None = None
    seed: str | None = None
    fold: str | None = None
    title: str | None = None  # a name that a person gave the run, such as a tracker's run name
    labels: tuple[tuple[str, str], ...] = ()  # its place inside its file: (column or "", value)

    step_axis: str | None = None  # the name of what its curves run over
    adapter: str = ""
    final: str = ""  # what "final value" means for its reader, in a few words
    files: tuple[str, ...] = ()  # the other files that it was read from
    home: str | None = None  # a folder that is this run's alone: plain results there are its own
    script: str | None = None
    argv: tuple[str, ...] | None = None
    commit: str | None = None
    goals: dict[str, Direction] = {}  # a tracker's own direction by metric: offered, never applied
    corpus_facts: tuple[CorpusFact, ...] = ()
    stale: str | None = None  # why these numbers may be older than their file
    copies: tuple[Remark, ...] = ()  # files named as copies of its own; a problem if they differ
    replaced: dict[str, list[float]] = {}  # by metric: final values before a rerun in its file
    processes: int = 1  # how many logged it, each as a run of its own
    marks: tuple[tuple[int, ...], ...] = ()  # checksums of how a few of its curves begin
    undecided: dict[str, float] = {}  # numbers that only sibling runs can tell from settings
    units: dict[str, str] = {}  # by metric, where the file wrote one beside the value
    reasons: dict[str, str] = {}  # why a key got its role, where its name alone did not decide

    is_reported: bool = False  # a write-up or a notebook shows it, so it may repeat other runs
    is_printed: bool = False  # of those: a notebook's own log, and no table
    place: str = ""  # of those: its line or its cells
    written_in: str = ""  # the write-up that has a table of its family
    written_as: str = ""  # the row that stands for it in a write-up's table
    item_axis: str = ""  # what its samples run over, where its file names that
    lone_label: tuple[str, str] | None = None  # its file's one heading: a label if siblings have it
    template: tuple[tuple[str, str], ...] = ()  # the variables of the script that wrote its path

    given: Given | None = None  # None until it is laid out
    pins: Pins | None = None
    is_summary: bool = False  # it states the means of other runs of its family
    doubts: tuple[Doubt, ...] = ()
    assumed: str = ""  # the axis that was taken for its seed, although nothing calls it one
    written_arm: str | None = None  # its own spelling, where a comparison gave its arm another
    part_of: str = ""  # the run that a pin split into this one and those of other conditions
    condition: str | None = None  # what the layout put before each metric's own condition
    rule: str = ""  # how its family, arm, seed and condition were found, in one line
    unread: tuple[Unread, ...] = ()  # the first few
    project: str = ""
    root: str = ""  # the project's absolute folder; empty for the rows of a plain DataFrame

    def paths(self) -> set[str]:
        """Every file or folder that it was read from."""
        return {self.source_path, *self.files, *(m.source for m in self.metrics if m.source)}

    def axis_of(self, metric: Metric) -> str:
        """What a metric's steps count, in the author's word."""
        return metric.step_axis or self.step_axis or "step"

    def path_of(self, metric: Metric | None = None) -> str:
        """The absolute path of the run's file, or of the file that holds one of its metrics."""
        path = (metric and metric.source) or self.source_path
        return os.path.normpath(os.path.join(self.root, path)) if self.root else path


class Remark(Struct, frozen=True):
    """Why a file, or a part of it, gave no run. A problem is one that the user should see."""

    path: str
    reason: str
    is_problem: bool = True


class Reading(Struct, frozen=True):
    """Runs, with what was left out on the way to them."""

    runs: Sequence[Run] = ()
    remarks: Sequence[Remark] = ()


class ExactReading(Reading, frozen=True):
    """Runs with no curves, samples or remarks, whose values have exactly their fields' types.

    A metric in them has only a name and a value. The scan uses them as they are. Any other reading
    is first read back from its bytes.
    """


class DataFile(Struct, frozen=True, array_like=True, gc=False):
    """One file of a measured corpus."""

    path: str  # relative to the measured folder; empty when the file itself was measured
    size: int
    modified_ns: int
    split: str
    sha256: str | None = None


class DataSplit(Struct, frozen=True):
    """A part of a measured corpus. A count is None unless every file gave one."""

    name: str
    role: str | None  # train, val, test or eval
    n_files: int
    n_bytes: int
    n_records: int | None = None
    n_tokens: int | None = None
    fingerprint: str = ""
    formats: tuple[str, ...] = ()
    detail: str = ""  # columns, classes, or shape and dtype


WHOLE_FILE = "the whole file"  # what an overlap is matched on when two files are identical


class Overlap(Struct, frozen=True):
    """How many records of one held-out split also occur in train."""

    split: str
    role: str | None
    records: int
    in_train: int
    matched_on: str
    skipped: int = 0  # blank or too short to tell anything
    examples: tuple[str, ...] = ()  # `file:record`
    is_partial: bool = False  # some of train could not be read


class Measurement(Struct, frozen=True, kw_only=True):
    """A data folder or file, as it was at one moment."""

    name: str
    path: str  # absolute
    measured_at: float  # seconds since the epoch
    fingerprint: str
    kind: Literal["size_mtime", "file_sha256", "dir_sha256"]
    files: tuple[DataFile, ...]
    splits: tuple[DataSplit, ...]
    is_named: bool = False  # the user gave the name
    notes: tuple[str, ...] = ()
    overlaps: tuple[Overlap, ...] = ()


@dataclass(frozen=True)
class RunRecord:
    """A run as a plug-in adapter reports it."""

    name: str
    source_path: str | os.PathLike[str]
    metrics: Mapping[str, float] | Sequence[Metric]
    config: Mapping[str, object] = field(default_factory=dict)
    family: str | None = None
    arm: str | None = None
    seed: int | str | None = None
    status: Status = "unknown"
    started: datetime | str | None = None
    notes: str | None = None


@lru_cache(maxsize=1 << 12)
def fold_name(name: str) -> str:
    """A family's name as it is looked up: case and `-` against `_` do not count."""
    return name.strip().casefold().replace("-", "_")


def setting_text(value: object) -> str:
    """A setting or label as people write it: `3` for 3.0, and no float noise."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def varying_keys(configs: Sequence[Config], spell: Callable[[object], str] = str) -> list[str]:
    """The keys whose values are not spelt alike in every config, in order of appearance."""
    keys = dict.fromkeys(key for config in configs for key in config)
    return [key for key in keys if len({spell(config.get(key)) for config in configs}) > 1]
