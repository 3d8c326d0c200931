"""Each rule, on a family where it fires and on one where it must not."""

from itertools import product

import pytest

from hermes_nb.layout import rules
from hermes_nb.layout.grid import Grid
from hermes_nb.layout.members import members_of
from hermes_nb.model import Metric, Run, replace

OWN = "ox elk"


def folders(*levels, score=lambda *cell: 0.5):
    """A run in nested folders for each combination. The axis in question is the first."""
    return [
        Run(name="/".join(cell), source_path="/".join(cell) + "/metrics.json",
            metrics=(Metric("acc", score(*cell)),))
        for cell in product(*map(str.split, levels))
    ]  # fmt: skip


def columns(**levels):
    return [
        Run(name="t/" + "/".join(cell), source_path="t.csv", metrics=(Metric("acc", 0.5),),
            labels=tuple(zip(levels, cell, strict=True)))
        for cell in product(*map(str.split, levels.values()))
    ]  # fmt: skip


def tables(names):
    rows_ = product(names.split(), columns(method=OWN))
    return [replace(run, source_path=f"{name}.csv") for name, run in rows_]


def recording(key, runs, values="p q"):
    return [replace(run, config={key: v}) for run, v in zip(runs, values.split(), strict=True)]


def stating(field, runs):
    return [replace(run, **{field: run.name}) for run in runs]


def evidence_of(runs):
    grid = Grid(members_of(runs))
    return rules.Evidence(grid, [*grid.data, *grid.named], {})


def by_first(first, second):
    return 0.2 + 0.5 * (first == "ox") + 0.01 * len(second)


def reordering(level, arm):
    return int(level) + 0.1 * ((arm == "ox") == (level in "02"))


CASES = {
    "rows_of_a_table": (
        [replace(run, written_as=run.name.split("/")[0]) for run in folders(OWN, "p q")],
        [replace(run, written_as=run.name.split("/")[1]) for run in folders(OWN, "p q")],
    ),
    "recorded_as_arm": (stating("arm", folders(OWN)), folders(OWN)),
    "recorded_as_condition": (stating("condition", folders(OWN)), stating("arm", folders(OWN))),
    "called_a_method": (columns(method=OWN), columns(name=OWN)),
    "called_data": (columns(dataset=OWN), columns(dataset="no_a no_b full")),
    "own_data": (recording("dataset", folders(OWN)), columns(dataset=OWN)),
    "called_a_repeat": (columns(attempt="3 9", model=OWN), columns(attempt="3 9")),
    "called_tuned": (folders("lr0.1 lr0.5"), folders("gain0.1 gain0.5")),
    "vaguely_called_data": (columns(subset=OWN), columns(dataset=OWN)),
    "vaguely_called_an_arm": (columns(setup=OWN), columns(setup=OWN, method="p q")),
    "lists_ablations": (folders("no_ox no_elk full"), folders("ox elk no_emu")),
    "mostly_datasets": (folders("mnist svhn"), folders("mnist_ox mnist_elk")),
    "several_methods": (folders("resnet vit"), folders("forest ridge valley")),
    "some_datasets": (folders("mnist svhn ox elk"), folders("mnist ox elk")),
    "has_a_baseline": (folders("baseline ox"), folders("baseline_ox baseline_elk")),
    "has_a_rival_of_its_own": (folders("no_norm ox"), folders("baseline ox")),
    "extends_a_plain_run": (folders("ox ox_big"), folders("imagenet imagenet-r")),
    "follows_a_method": (recording("model", folders(OWN)), recording("colour", folders(OWN))),
    "follows_a_tuned_setting": (recording("lr", folders(OWN)), recording("colour", folders(OWN))),
    "one_method": (folders("forest valley"), folders("resnet_ox resnet_elk")),
    "one_dataset": (folders("mnist ox"), folders(OWN)),
    "backbones": (folders("resnet vit", "baseline mixup cutmix"), folders("resnet vit", "p q u")),
    "counts_from_one": (folders("0 1 2", OWN), folders("16 32 64", OWN)),
    "could_count_repeats": (folders("run_0 run_1", OWN), folders("run_0 run_1", "resnet vit")),
    "numbers_experiments": (folders("run_0 run_1", OWN, "0 1"), folders("run_0 run_1", OWN)),
    "beside_a_method_column": (tables("first baseline_2 third"), tables("lr0.1 lr0.5")),
    "could_set_the_difficulty": (columns(k="1 10", method=OWN), columns(lr="1 10", method=OWN)),
    "only_axis_left": (folders(OWN, "mnist svhn"), folders(OWN, "mnist svhn", "resnet vit")),
    "grid_of_numbers": (folders("0.1 0.5", "16 64"), folders("0.1 0.5", OWN)),
    "words_among_numbers": (folders(OWN, "16 64"), folders(OWN, "p q")),
    "shifts_every_arm": (
        folders("0 1 2 3", OWN, score=reordering),
        folders("0 1 2 3", OWN, score=lambda level, arm: int(level) + 0.1 * len(arm)),
    ),
    "moves_the_scores": (folders(OWN, "p qq", score=by_first), folders(OWN, "p qq")),
}


@pytest.mark.parametrize(("name", "fires"), list(product(CASES, (True, False))))
def test_a_rule(name, fires):
    evidence = evidence_of(CASES[name][not fires])
    assert getattr(rules, name)(evidence.axes[0], evidence) is fires


def rows(*pairs):
    return [run for task, arm in map(str.split, pairs) for run in columns(spot=task, method=arm)]


GRID, OWN_ARMS = rows("p ox", "p elk", "q ox", "q elk"), rows("p ox", "p elk", "q emu", "q yak")
JOINT_CASES = {
    "crosses_the_arms": (GRID, OWN_ARMS),
    "shares_no_arm": (OWN_ARMS, GRID),
    "leaves_each_arm_alone": (rows("p ox", "q elk"), OWN_ARMS),
}


@pytest.mark.parametrize(("name", "fires"), list(product(JOINT_CASES, (True, False))))
def test_a_joint_rule(name, fires):
    evidence = evidence_of(JOINT_CASES[name][not fires])
    held, arm = evidence.axes
    assert getattr(rules, name)(held, evidence, {held: "condition", arm: "arm"}) is fires


def test_every_rule_has_its_cases():
    names = {rule.test.__name__ for rule in (*rules.RULES, *rules.JOINT_RULES)}
    assert names - {"anything_may_be_an_arm"} == {*CASES, *JOINT_CASES}


def test_neither_scores_nor_one_listed_word_can_settle_a_reading():
    weak = [r for r in rules.RULES if r.source == "scores" or r.test.__name__.startswith("one_")]
    assert len(weak) == 4
    assert all(rule.weight < rules.MARGIN for rule in weak)
