"""What a comparison asks and what it finds. Every view is drawn from a `Comparison`."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from hermes_nb.compare.stats import Estimate
from hermes_nb.model import Aggregate, Config, Direction, LayoutChange, Metric, Roles, Run, Status

Severity: TypeAlias = Literal["blocker", "warning", "note"]
VerdictKind: TypeAlias = Literal[
    "clear",
    "likely",
    "too_close",
    "ahead_on_test_set",
    "unreplicated",
    "not_comparable",
    "single_arm",
    "unconfirmed",
]
# "stated_seeds" is a file's sd beside its count of seeds; "stated" is an sd over who knows what.
EvidenceKind: TypeAlias = Literal[
    "seeds", "folds", "samples", "stderr", "count", "stated_seeds", "stated", "conditions", "none"
]
REFERENCE = "reference"  # the status of an arm that sets the scale, and so is not ranked
_LINES = re.compile(r"(\n[A-Za-z ]+: (%runs |df\.ledger\.).*)+\Z")
_WITH_LINES = ("layout_doubt", "layout_changed", "assumed_seeds")


@dataclass(frozen=True)
class Request:
    """What to rank, once the runs are chosen and grouped."""

    title: str = ""  # the family or families
    metric: str | None = None
    direction: Direction | None = None
    baseline: str | None = None
    at: str | float | None = None  # final, best, mean, last:N or a step; else the kept model
    select: str | None = None
    overall: Aggregate | None = None
    fallbacks: tuple[str, ...] = ()  # under `overall`, for the conditions that lack the metric
    normalize: str | None = None
    tune: tuple[str, ...] = ()
    cost: str | None = None
    include: frozenset[Status] = frozenset()
    acknowledge: frozenset[str] = frozenset()
    varies: tuple[str, ...] = ()
    directions: Mapping[str, Direction] = field(default_factory=dict)  # the user's declarations
    by: tuple[str, ...] = ()  # the settings that the user made the arms from: these are never split
    # For the lines that are offered to paste: the question as a magic or, on a frame, as the
    # arguments of `df.ledger.compare`, and apart from either the roles that it pins.
    command: str = ""
    arguments: str = ""
    roles: Roles = field(default_factory=dict)
    narrowed: str = ""  # what a kept family leaves out
    layout_change: LayoutChange | None = None  # since it was last compared
    is_verdict_only: bool = False  # a slow check that can change no verdict is left out


@dataclass(frozen=True)
class Caveat:
    code: str
    severity: Severity
    arms: tuple[str, ...]
    message: str
    # A sentence that a warning adds to the verdict of a win, which is then at most `likely`.
    doubt: str = ""
    changes_numbers: bool = False  # so it is never folded away, whatever its severity

    @property
    def prose(self) -> str:
        found = _LINES.search(self.message) if self.code in _WITH_LINES else None
        return self.message[: found.start()] if found else self.message

    @property
    def lines(self) -> tuple[tuple[str, str], ...]:
        """The lines to paste that end its message, each after its label."""
        parts = (line.partition(": ") for line in self.message[len(self.prose) :].split("\n")[1:])
        return tuple((label, line) for label, _, line in parts)


@dataclass(frozen=True)
class CorpusCheck:
    """Whether the arms saw the same data."""

    state: Literal["same", "differ", "unverified"]
    text: str
    suggestion: str = ""  # manifest lines that would settle it
    is_worth_settling: bool = False  # so the lines are offered unasked


@dataclass(frozen=True)
class Verdict:
    """How far one condition's ranking can be believed."""

    condition: str | None
    kind: VerdictKind
    leader: str | None  # None only when no arm can be ranked
    contenders: tuple[str, ...]
    margin: float | None  # the leader's lead over the runner-up, in the metric's units
    interval: tuple[float, float] | None
    text: str
    corpus: CorpusCheck
    caveats: tuple[Caveat, ...]  # most important first
    shown: tuple[Caveat, ...] = ()  # the caveats that earn a banner; the rest are folded
    checked: str = ""  # one quiet line: what was checked, and what was not recorded
    evidence: EvidenceKind = "none"  # what the margin's interval rests on
    more_seeds: int | None = None  # seeds per arm that would probably settle a close call
    tied: tuple[str, ...] = ()  # the arms that share the best score, when there are several

    @property
    def is_tie(self) -> bool:
        """Whether the arms can be compared, and none is ahead."""
        return bool(self.tied) and self.kind in ("too_close", "unreplicated")


@dataclass(frozen=True)
class OverallVerdict(Verdict):
    """Its two claims are None where nothing could test them."""

    wins_again: bool | None = None  # on these conditions, with new seeds
    wins_elsewhere: bool | None = None  # on other conditions like them


@dataclass(frozen=True)
class Record:
    """How an arm did across conditions. Each `p` is against the reference arm."""

    conditions: int
    wins: int | None = None
    mean_rank: float | None = None
    p_improve: float | None = None
    p_value: float | None = None
    over_seeds: Estimate | None = None  # a median's error does not follow from the row's sd


@dataclass(frozen=True)
class Member:
    """One run's part in a row, so that no view has to decide again which runs count."""

    run: Run
    metric: Metric | None  # at the checkpoint that was ranked
    left_out: str = ""  # why it does not count, in a word or two
    repeats: str | None = None  # the run with which it counts as one result


@dataclass(frozen=True)
class Row:
    """One arm within one condition."""

    condition: str | None
    rank: int | None
    arm: str
    value: float  # NaN when the arm cannot be ranked
    sd: float | None
    seeds: int
    gap: float | None  # value minus the reference's (the baseline, else the leader)
    gap_low: float | None
    gap_high: float | None
    step: float | None  # the median over its replicates
    corpus: str | None
    flags: tuple[str, ...]  # caveat codes
    runs: tuple[str, ...]
    source_paths: tuple[str, ...]  # absolute
    config: Config  # only the settings that differ between arms
    values: tuple[float, ...] = ()  # one per counted replicate
    interval: tuple[float, float] | None = None  # about 95%, of `value`
    status: str = ""  # why the arm is not ranked, in a word or two
    corpus_rate: float | None = None  # errors over reference length, where `value` is a mean rate
    members: tuple[Member, ...] = field(default=(), repr=False)
    trials: int | None = None  # the settings that it was tuned over
    held_out: tuple[float, ...] = ()  # `values`, each at the setting that the other seeds pick
    cost: float | None = None
    pareto: bool | None = None
    record: Record | None = None


def blank_row(condition: str | None, arm: str) -> Row:
    """Of an arm that has no score."""
    return Row(
        condition, None, arm, math.nan, None, 0, None, None, None, None, None, (), (), (), {}
    )


@dataclass(frozen=True)
class Part:
    """One condition's ranking, as a column of a larger table."""

    verdict: Verdict
    metric: str
    direction: Direction
    rows: Mapping[str, Row]  # by arm

    @property
    def name(self) -> str:
        return "(no condition)" if self.verdict.condition is None else self.verdict.condition

    def has(self, arm: str) -> bool:
        return arm in self.rows and self.rows[arm].rank is not None


@dataclass(frozen=True)
class Overall:
    """What a ranking across conditions was made from."""

    parts: tuple[Part, ...]
    basis: str  # of the value in each condition
    used: tuple[str, ...]  # the conditions that every ranked arm has
    interval_over: Literal["seeds", "conditions"]
    test: Literal["signed-rank", "sign"]
    friedman_p: float | None
    critical_difference: float | None


@dataclass(frozen=True)
class Comparison:
    request: Request
    metric: str
    direction: Direction
    basis: str  # such as "final value, mean of 3 seeds"
    grouping: str  # the rule, in a line
    reader: str  # which reader, and its definition of "final"
    summary: str  # who leads where, and which conditions lack the metric; may be empty
    rows: tuple[Row, ...]  # by condition, best first
    verdicts: tuple[Verdict, ...]
    runs: tuple[Run, ...]  # what it was made from, so that it can be made again
    step_axis: str = "step"  # what the ranked metric's steps count
    unscored: tuple[str | None, ...] = ()  # the conditions that lack the metric, and have no rows
    kept: tuple[str, str] | None = None  # where it was just saved, and the lines to commit
    baseline: str | None = None  # the arm that the request's baseline names
    picked_by: str | None = None  # the metric that chose each checkpoint or setting
    score_name: str = ""  # what the values are, when they are not the metric as it was recorded
    unscaled: Mapping[str | None, str] = field(default_factory=dict)  # why each has no rows
    scales: Mapping[str | None, tuple[float, float]] = field(default_factory=dict)  # offset, factor
    references: tuple[str, ...] = ()  # the arms that set the scale
    cost_name: str = ""
    cost_sign: int = -1
    overall: Overall | None = None

    @property
    def shown_metric(self) -> str:
        return self.score_name or self.metric
