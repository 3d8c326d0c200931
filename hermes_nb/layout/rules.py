"""The evidence for each role: small rules, and one table of what each weighs.

A rule looks at one axis. It is tried for the role that the table gives it, and a whole reading
scores the sum of the rules that fire. What the authors state outweighs structure, and structure
and several known words outweigh any one word. Scores weigh less than `MARGIN`, so they can pick
the reading that is shown, or raise a doubt, and never settle one.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import fmean
from typing import Literal, TypeAlias

from hermes_nb.formats.numbers import typed
from hermes_nb.layout import marks, tokens
from hermes_nb.layout.axes import Axis, cells, crosses, determines, recurs
from hermes_nb.layout.grid import Grid
from hermes_nb.layout.members import lone_arm
from hermes_nb.model import AxisRole
from hermes_nb.vocabulary import labels
from hermes_nb.vocabulary.labels import label_kind, mostly
from hermes_nb.vocabulary.words import WORDS, joined, leaf

MARGIN = 2.5  # a reading that trails by less could well be the right one
Source: TypeAlias = Literal["stated", "words", "context", "structure", "scores"]
Assignment: TypeAlias = Mapping[Axis, AxisRole]

_LEANS = 2  # the weight from which an axis counts as known
_SOME = 4  # one level in this many
_SLIGHT = 0.02  # of the mean: levels that differ by less are not easier and harder data
_DOMINANT = 3  # times the variation that any other axis explains
_SAMPLE = 5000


class Evidence:
    """What the rules may ask about a family whose `axes` are to be given roles."""

    def __init__(self, grid: Grid, axes: Sequence[Axis], pinned: Assignment) -> None:
        self.grid, self.axes, self.pinned = grid, axes, pinned
        self.keys = cache(self._keys)
        self.words = cache(self._words)
        self.leaning = cache(self._leaning)
        self.share = cache(self._share)
        self.fires = cache(self._fires)

    def others(self, axis: Axis) -> list[Axis]:
        return [other for other in self.axes if other is not axis]

    def _fires(self, rule: Rule, axis: Axis) -> bool:
        # Once the authors have said what an axis is, its levels may be called anything.
        is_said = not {"arms", "conditions"}.isdisjoint(_kinds(axis, self)) and bool(axis.key)
        is_muted = is_said and rule.source == "words" and rule.test is not lists_ablations
        return not is_muted and rule.test(axis, self)

    def _keys(self, axis: Axis) -> list[str]:
        """What the authors call it: its own key, the `lr` of `lr0.1`, or a setting it spells."""
        if axis.key:
            return [axis.key]
        levels = axis.levels - {""}
        spelled = {marks.key_of(level) or "" for level in tokens.without_shared(levels).values()}
        keys = [other.key for other in self.grid.settings_like(axis) if _spells(axis, other)]
        openings = {tokens.tokens(level)[0] for level in levels if tokens.tokens(level)}
        if len(openings) == 1 and joined(min(openings)) in (
            "dataset",
            "task",
            "env",
            "method",
            "algo",
        ):
            keys += openings  # `dataset_north` beside `dataset_south`
        return keys + ([*spelled] if len(spelled) == 1 and "" not in spelled else [])

    def _words(self, axis: Axis) -> list[str]:
        """Its levels less the words that all have: `resnet` in each tells none from another."""
        levels = sorted(axis.levels - {""})
        shared = set.intersection(*(set(tokens.tokens(level)) for level in levels))
        rests = ["_".join(t for t in tokens.tokens(level) if t not in shared) for level in levels]
        are_versions = all(not r or r[0].isdigit() for r in rests)
        return levels if len(levels) < 2 or not shared or are_versions else rests

    def _leaning(self, axis: Axis) -> AxisRole | None:
        """The role that its own name and levels speak for, whatever the other axes are."""
        if axis in self.pinned:
            return self.pinned[axis]
        weights: dict[AxisRole, float] = defaultdict(float)
        for rule in RULES:
            if rule.source in ("stated", "words") and self.fires(rule, axis):
                weights[rule.role] += rule.weight
        role = max(weights, key=weights.__getitem__, default=None)
        return role if role and weights[role] >= _LEANS else None

    @cached_property
    def scores(self) -> list[tuple[int, float]]:
        """The values of one score, each with the place of its member."""
        members = self.grid.members
        name = min(next((member.scores for member in members if member.scores), {""}))
        return [
            (place, metric.value)
            for place in range(0, len(members), len(members) // _SAMPLE + 1)
            for metric in members[place].run.metrics
            if metric.name == name and abs(metric.value) < 1e100
        ]

    def _share(self, axis: Axis) -> float:
        """The share of the score's variation that lies between the axis's levels."""
        by_level: dict[str, list[float]] = defaultdict(list)
        for place, value in self.scores:
            by_level[axis.values[place]].append(value)
        if not by_level:
            return 0.0
        mean = fmean(value for _, value in self.scores)
        total = sum((value - mean) ** 2 for _, value in self.scores)
        between = sum(len(group) * (fmean(group) - mean) ** 2 for group in by_level.values())
        is_slight = between < len(self.scores) * (_SLIGHT * mean) ** 2
        return between / total if total and not is_slight else 0.0


def _spells(axis: Axis, setting: Axis) -> bool:
    """Between two runs every setting mirrors the name, so most of its values must be in it."""
    pairs = set(zip(axis.values, setting.values, strict=True))
    spelled = sum(
        bool(joined(name) and joined(value))
        and (joined(leaf(value)) in joined(name) or joined(name) in joined(value))
        for name, value in pairs
    )
    return 2 * spelled >= len(pairs)


def _is_vague(key: str) -> bool:
    return joined(leaf(key)).removesuffix("s") in WORDS["label"]["vague"]


def _kinds(axis: Axis, evidence: Evidence, vague: bool = False) -> set[str | None]:
    return {label_kind(key) for key in evidence.keys(axis) if _is_vague(key) == vague}


def _is_numeric(axis: Axis) -> bool:
    """Whether the levels are numbers, bare or after one key."""
    levels = tokens.without_shared(axis.levels - {""}).values()
    keys = {marks.key_of(level) for level in levels}
    return all(map(marks.is_opaque, levels)) or (len(keys) == 1 and None not in keys)


def _method_words(axis: Axis, evidence: Evidence) -> float:
    """How many levels name a known method. An everyday word, such as `forest`, counts half."""
    return sum(
        1.0 if "+" in text else 0.5 if labels.is_everyday(text) else 1.0
        for text in evidence.words(axis)
        if labels.is_method(text) or "+" in text
    )


def _datasets(axis: Axis) -> int:
    """How many levels name a known dataset. All of one dataset, or only everyday words, are one."""
    found = [tokens.dataset_in(level) or level for level in axis.levels if labels.is_dataset(level)]
    is_sure = len(found) == len(axis.levels - {""}) or not all(map(labels.is_everyday_data, found))
    return len(found) if len(set(found)) > 1 and is_sure else min(len(found), 1)


def recorded_as_arm(axis: Axis, evidence: Evidence) -> bool:
    return axis.origin == "recorded" and not axis.key


def recorded_as_condition(axis: Axis, evidence: Evidence) -> bool:
    return axis.origin == "recorded" and axis.key == "condition"


def called_a_method(axis: Axis, evidence: Evidence) -> bool:
    is_called = "arms" in _kinds(axis, evidence)
    return is_called and (
        bool(axis.key or evidence.grid.data) or not mostly_datasets(axis, evidence)
    )


def called_data(axis: Axis, evidence: Evidence) -> bool:
    is_data = "conditions" in _kinds(axis, evidence) and not own_data(axis, evidence)
    return is_data and not lists_ablations(axis, evidence)


def called_a_repeat(axis: Axis, evidence: Evidence) -> bool:
    return marks.counts_repeats(axis.key) and recurs([axis], *evidence.others(axis))


def called_tuned(axis: Axis, evidence: Evidence) -> bool:
    levels = evidence.words(axis)
    is_switch = all(isinstance(typed(level), bool) for level in levels)
    is_spelled = mostly(marks.is_tuned, levels) or mostly(marks.is_size, levels)
    return "tuned" in _kinds(axis, evidence) or is_switch or (is_spelled and not axis.key)


def vaguely_called_an_arm(axis: Axis, evidence: Evidence) -> bool:
    """`name` or `setting` is the arm, unless a column such as `method` crosses it."""
    methods = [other for other in evidence.others(axis) if called_a_method(other, evidence)]
    is_called = "arms" in _kinds(axis, evidence, vague=True) or joined(axis.key) == "description"
    return is_called and not crosses(methods, axis) and not _is_recurring_counter(axis, evidence)


def vaguely_called_data(axis: Axis, evidence: Evidence) -> bool:
    is_called = "conditions" in _kinds(axis, evidence, vague=True)
    return is_called and not lists_ablations(axis, evidence)


def rows_of_a_table(axis: Axis, evidence: Evidence) -> bool:
    """Whether the rows of a write-up's table part the runs as the axis does."""
    rows = [member.run.written_as for member in evidence.grid.members]

    def follows_rows(each: Axis) -> bool:
        pairs = {(row, level) for row, level in zip(rows, each.values, strict=True) if row}
        return len({level for _, level in pairs}) > 1 and len(pairs) == len(set(rows) - {""})

    known = (other for other in evidence.others(axis) if evidence.leaning(other) == "arm")
    if evidence.leaning(axis) == "condition" and len(axis.levels) < len(set(rows) - {""}):
        return False  # it only says on which data each row was scored
    return any(rows) and follows_rows(axis) and all(map(follows_rows, known))


def own_data(axis: Axis, evidence: Evidence) -> bool:
    """Runs that differ only in their data are arms, for the corpus guard to speak about."""
    grid = evidence.grid
    if axis.origin == "column" or axis in grid.data or lone_arm(grid.members):
        return False
    if axis.origin == "template" and not all(axis.key in m.run.config for m in grid.members):
        return False  # the guard knows only the data that the runs record
    keys = [axis.key, *(other.key for other in grid.settings_like(axis))]
    is_alone = all(determines([axis], other) for other in evidence.others(axis))
    return is_alone and any(label_kind(key) == "conditions" for key in keys)


def follows_a_method(axis: Axis, evidence: Evidence) -> bool:
    like = () if evidence.keys(axis) else evidence.grid.settings_like(axis)
    return any(labels.names_method(other.key) for other in like)


def follows_a_tuned_setting(axis: Axis, evidence: Evidence) -> bool:
    like = () if evidence.keys(axis) else evidence.grid.settings_like(axis)
    return any(label_kind(other.key) == "tuned" for other in like)


def lists_ablations(axis: Axis, evidence: Evidence) -> bool:
    return labels.are_ablations(axis.key, axis.levels)


def mostly_datasets(axis: Axis, evidence: Evidence) -> bool:
    levels, found = axis.levels - {""}, _datasets(axis)
    is_listed = found > 1 and found >= 0.75 * len(levels) and found > _method_words(axis, evidence)
    return is_listed or labels.are_slices(evidence.words(axis))


def some_datasets(axis: Axis, evidence: Evidence) -> bool:
    found = _datasets(axis)
    is_enough = (
        found > 1
        and 4 * _method_words(axis, evidence) < found
        and _SOME * found >= len(axis.levels)
    )
    return is_enough and not mostly_datasets(axis, evidence)


def one_dataset(axis: Axis, evidence: Evidence) -> bool:
    return _datasets(axis) > 0


def several_methods(axis: Axis, evidence: Evidence) -> bool:
    found = _method_words(axis, evidence)
    return found >= max(2, _datasets(axis)) and _SOME * found >= len(axis.levels)


def one_method(axis: Axis, evidence: Evidence) -> bool:
    return _method_words(axis, evidence) > 0


def has_a_baseline(axis: Axis, evidence: Evidence) -> bool:
    found = sum(map(labels.names_a_rival, axis.levels))
    return 0 < found < len(axis.levels) or any(map(labels.names_a_rival, evidence.words(axis)))


def has_a_rival_of_its_own(axis: Axis, evidence: Evidence) -> bool:
    """`ours` or `no_dropout`, which nothing but an arm is called."""
    return has_a_baseline(axis, evidence) and any(
        labels.names_a_rival(level) and not labels.is_plain_baseline(level) for level in axis.levels
    )


def extends_a_plain_run(axis: Axis, evidence: Evidence) -> bool:
    """`cbam` beside `cbam_aug`, or a folder that only some runs have."""
    is_bare = "" in axis.levels or "" in evidence.words(axis)
    return is_bare and not axis.key and not _datasets(axis)


def _is_recurring_counter(axis: Axis, evidence: Evidence) -> bool:
    if axis.key and not marks.counts_repeats(axis.key):
        return False  # an `experiment` number that several rows share is a study
    return marks.is_counter(axis.key, axis.levels) and recurs([axis], *evidence.others(axis))


def _is_outermost(axis: Axis, evidence: Evidence) -> bool:
    is_bare = all(level.isdecimal() for level in axis.levels - {""})
    return not is_bare and evidence.grid.named[:1] == [axis]


def counts_from_one(axis: Axis, evidence: Evidence) -> bool:
    """Folders `run_0` to `run_5`, with only tasks inside, are arms. Bare numbers never are."""
    if not _is_recurring_counter(axis, evidence) or numbers_experiments(axis, evidence):
        return False
    kinds = {evidence.leaning(other) for other in evidence.others(axis)}
    if all(level.isdecimal() for level in axis.levels - {""}):
        return True
    return kinds != {"condition"} and (not _is_outermost(axis, evidence) or "arm" in kinds)


def could_count_repeats(axis: Axis, evidence: Evidence) -> bool:
    is_open = not counts_from_one(axis, evidence) and not numbers_experiments(axis, evidence)
    return is_open and _is_recurring_counter(axis, evidence)


def numbers_experiments(axis: Axis, evidence: Evidence) -> bool:
    """A `run_3` that has repeats of its own inside is no repeat."""
    inner = any(_is_recurring_counter(other, evidence) for other in evidence.others(axis))
    return inner and _is_outermost(axis, evidence) and _is_recurring_counter(axis, evidence)


def beside_a_method_column(axis: Axis, evidence: Evidence) -> bool:
    """Where each table lists the methods, a file's name says what they were tried on."""
    columns = [other for other in evidence.others(axis) if other.origin == "column"]
    methods = [other for other in columns if called_a_method(other, evidence)]
    return (
        not axis.key
        and recurs(methods, axis)
        and not (called_tuned(axis, evidence) or counts_from_one(axis, evidence))
    )


def only_axis_left(axis: Axis, evidence: Evidence) -> bool:
    """Where data is held and nothing is known to be the arm, the unknown names are."""
    kinds = {evidence.leaning(other) for other in evidence.others(axis)}
    is_unknown = evidence.leaning(axis) is None and not counts_from_one(axis, evidence)
    has_words = any(
        evidence.leaning(other) is None and not _is_numeric(other)
        for other in evidence.others(axis)
    )
    is_outranked = _is_numeric(axis) and has_words
    return is_unknown and "condition" in kinds and "arm" not in kinds and not is_outranked


def grid_of_numbers(axis: Axis, evidence: Evidence) -> bool:
    free = [other for other in evidence.axes if evidence.leaning(other) != "condition"]
    return axis in free and all(map(_is_numeric, free)) and not counts_from_one(axis, evidence)


def words_among_numbers(axis: Axis, evidence: Evidence) -> bool:
    others = evidence.others(axis)
    others = [other for other in others if not _is_recurring_counter(other, evidence)]
    return bool(others) and not _is_numeric(axis) and all(map(_is_numeric, others))


def backbones(axis: Axis, evidence: Evidence) -> bool:
    """Where models are crossed with a baseline and its variants, each model tests those."""
    keys = [axis.key, *(other.key for other in evidence.grid.settings_like(axis))]
    is_called = any(joined(leaf(key)) in WORDS["label"]["backbones"] for key in keys)
    if not is_called and (
        axis.key or not several_methods(axis, evidence) or not mostly(labels.is_model, axis.levels)
    ):
        return False
    variants = [
        other
        for other in evidence.others(axis)
        if evidence.leaning(other) == "arm" and not any(map(labels.is_model, other.levels))
        if not (
            axis.key and lists_ablations(other, evidence) and not called_a_method(other, evidence)
        )
    ]
    has_baseline = cells(variants) > 2 and any(has_a_baseline(o, evidence) for o in variants)
    # Beside a `method` or a `solver`, the `model` is what those were tried on.
    are_named = any(joined(leaf(other.key)) in WORDS["label"]["procedures"] for other in variants)
    is_tried = has_baseline or (are_named and is_called)
    return is_tried and crosses(variants, axis) and _mostly_hold_several(axis, variants)


def _mostly_hold_several(axis: Axis, arms: Sequence[Axis]) -> bool:
    tried = Counter(
        level for level, *_ in set(zip(axis.values, *(a.values for a in arms), strict=True))
    )
    return 2 * sum(count > 1 for count in tried.values()) > len(tried)


def could_set_the_difficulty(axis: Axis, evidence: Evidence) -> bool:
    """`k` or `alpha` may be tuned, or may say how hard the problem is."""
    methods = [other for other in evidence.others(axis) if not _is_numeric(other)]
    known = [other for other in methods if evidence.leaning(other) == "arm"]
    methods = known or [other for other in methods if evidence.leaning(other) is None]
    is_open = any(
        joined(leaf(key)) in WORDS["label"]["difficulties"] for key in evidence.keys(axis)
    )
    return is_open and crosses(methods, axis)


def anything_may_be_an_arm(axis: Axis, evidence: Evidence) -> bool:
    return True


def moves_the_scores(axis: Axis, evidence: Evidence) -> bool:
    others = [o for o in evidence.others(axis) if evidence.leaning(o) != "condition"]
    share = evidence.share(axis)
    return bool(others) and all(share > _DOMINANT * evidence.share(other) for other in others)


def shifts_every_arm(axis: Axis, evidence: Evidence) -> bool:
    """Seeds scatter. A number that moves all arms together, and changes their order, was set."""
    others = evidence.others(axis)
    if not counts_from_one(axis, evidence) or evidence.share(axis) < 0.5:
        return False
    by_level: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
    for place, value in evidence.scores:
        by_level[axis.values[place]][tuple(other.values[place] for other in others)] = value
    orders = {tuple(sorted(found, key=found.__getitem__)) for found in by_level.values()}
    return len(orders) > 1 and cells(others) * len(axis.levels) >= 8


@dataclass(frozen=True)
class Rule:
    test: Callable[[Axis, Evidence], bool]
    role: AxisRole
    weight: float
    source: Source
    sentence: str


RULES = (
    Rule(recorded_as_arm, "arm", 20, "stated", "its files record it as the arm"),
    Rule(recorded_as_condition, "condition", 20, "stated", "it is recorded as the condition"),
    Rule(called_a_method, "arm", 9, "stated", "its name says that it is the method"),
    Rule(called_data, "condition", 9, "stated", "its name says that it is the data or the task"),
    Rule(own_data, "arm", 9, "stated", "the runs differ in nothing but their data"),
    Rule(called_a_repeat, "seed", 7, "stated", "its name says that it counts repeats"),
    Rule(called_tuned, "arm", 5, "stated", "it is a setting that people tune"),
    Rule(vaguely_called_data, "condition", 4, "stated", "its name often means the data"),
    Rule(vaguely_called_an_arm, "arm", 3, "stated", "its name often means the arm"),
    Rule(lists_ablations, "arm", 6, "words", "its levels say what was left out"),
    Rule(mostly_datasets, "condition", 5.5, "words", "its levels are known datasets or slices"),
    Rule(several_methods, "arm", 4.5, "words", "several of its levels are known methods"),
    Rule(some_datasets, "condition", 4, "words", "several of its levels are known datasets"),
    Rule(has_a_rival_of_its_own, "arm", 2, "words", "one level is an ablation or the authors' own"),
    Rule(has_a_baseline, "arm", 1.25, "words", "one of its levels is a baseline"),
    Rule(extends_a_plain_run, "arm", 3, "words", "it marks variants of a plain run"),
    Rule(follows_a_method, "arm", 3, "words", "the recorded method changes with it"),
    Rule(follows_a_tuned_setting, "arm", 1.5, "words", "a tuned setting changes with it"),
    Rule(one_method, "arm", 0.5, "words", "one of its levels could be a method"),
    Rule(one_dataset, "condition", 0.5, "words", "one of its levels could be a dataset"),
    Rule(backbones, "condition", 15, "context", "each model is tried with the same variants"),
    Rule(counts_from_one, "seed", 5, "context", "it counts the runs of every arm"),
    Rule(numbers_experiments, "arm", 5, "context", "it numbers runs that have repeats inside"),
    Rule(beside_a_method_column, "condition", 6, "context", "each table lists the same methods"),
    Rule(could_set_the_difficulty, "condition", 5.5, "context", "it may set the difficulty"),
    Rule(could_count_repeats, "seed", 2, "context", "it could count repeats"),
    Rule(only_axis_left, "arm", 4, "context", "the data is held, and this is what is left"),
    Rule(rows_of_a_table, "arm", 4, "context", "a write-up's table has a row for each level"),
    Rule(grid_of_numbers, "arm", 3, "context", "only numbers vary, as in a sweep"),
    Rule(words_among_numbers, "arm", 1.5, "context", "it has names, and the rest are numbers"),
    Rule(anything_may_be_an_arm, "arm", 0.25, "context", "it tells the runs apart"),
    Rule(shifts_every_arm, "condition", 2, "scores", "it moves all arms, and changes their order"),
    Rule(moves_the_scores, "condition", 1, "scores", "it moves the scores most, as tasks do"),
)


def having(role: AxisRole, roles: Assignment) -> list[Axis]:
    return [axis for axis, its in roles.items() if its == role]


def crosses_the_arms(axis: Axis, evidence: Evidence, roles: Assignment) -> bool:
    """Ranking within an axis is never wrong, so one of unknown kind is held."""
    if evidence.leaning(axis) is not None:
        return False
    arms = having("arm", roles)
    known = [arm for arm in arms if evidence.leaning(arm) == "arm"]
    return crosses(known or arms, axis)


def shares_no_arm(axis: Axis, evidence: Evidence, roles: Assignment) -> bool:
    arms, others = having("arm", roles), [a for a in having("condition", roles) if a is not axis]
    return cells(arms) > 1 and determines(arms, axis) and not determines(others, axis)


def leaves_each_arm_alone(axis: Axis, evidence: Evidence, roles: Assignment) -> bool:
    known = [arm for arm in having("arm", roles) if evidence.leaning(arm) == "arm"]
    return cells(known) > 1 and all(determines([axis], arm) for arm in having("arm", roles))


def has_rivals(roles: Assignment) -> bool:
    conditions = having("condition", roles)
    return cells([*having("arm", roles), *conditions]) > cells(conditions)


@dataclass(frozen=True)
class JointRule:
    """A rule about a condition that depends on the roles of the other axes."""

    test: Callable[[Axis, Evidence, Assignment], bool]
    weight: float
    sentence: str


JOINT_RULES = (
    JointRule(crosses_the_arms, 1.5, "the same arms recur under each of its levels"),
    JointRule(shares_no_arm, -4.5, "no arm is under two of its levels"),
    JointRule(leaves_each_arm_alone, -10, "each of its levels has one known arm, and no rival"),
)
NO_RIVALS = -4.0  # for a reading that leaves nothing to compare


def findings(
    axis: Axis, evidence: Evidence, roles: Assignment
) -> Iterator[tuple[float, Source, str]]:
    """The weight, source and sentence of each rule that speaks of an axis in its role."""
    role = roles[axis]
    for rule in RULES:
        if rule.role == role and evidence.fires(rule, axis):
            yield rule.weight, rule.source, rule.sentence
    for joint in JOINT_RULES if role == "condition" else ():
        if joint.test(axis, evidence, roles):
            yield joint.weight, "structure", joint.sentence
