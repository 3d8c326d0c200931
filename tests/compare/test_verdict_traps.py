"""Results that look like a confident win and are not, and sentences that could mislead."""

import numpy as np
import pytest
from verdict_builders import (
    HIGH,
    LOW,
    NAN,
    also,
    caveat,
    curve,
    folds,
    rows,
    run,
    scored,
    seeds,
    single,
    verdict,
)

from hermes_nb.compare.wording import amounts, clauses
from hermes_nb.model import Metric, replace

PI, OTHER = 0.3141592653, 0.3141692611


def unseeded(arm, loss):
    """Three runs that each record their own seed, and all score alike."""
    return [run(arm, Metric("loss", loss), seed=seed, config={"seed": seed}) for seed in range(3)]


def trained(arm, ends, loss=0.3, every=100, **fields):
    def history(seed, end):
        steps = list(range(every, end + 1, every))
        return curve("val_loss", [loss + seed / 100 + 50 / step for step in steps], steps)

    return [run(arm, history(seed, end), seed=seed, **fields) for seed, end in enumerate(ends)]


def test_seeds_that_changed_nothing_give_no_clear_winner():
    found = verdict(unseeded("A", PI) + unseeded("B", OTHER))
    assert found.kind == "likely"
    assert "nothing measures luck" in found.text
    assert "95%" not in found.text
    assert "check that the seed takes effect" in found.shown[0].message


def test_a_deterministic_rival_can_be_beaten_and_is_pointed_out():
    found = verdict(seeds("A", [0.21, 0.22, 0.23], "loss") + unseeded("B", PI))
    assert (found.kind, [c.arms for c in found.shown]) == ("clear", [("B",)])


def test_an_equal_score_beside_others_that_vary_is_no_sign_of_an_unset_seed():
    runs = also(unseeded("A", PI), "acc", HIGH) + seeds("B", [0.41, 0.42, 0.43], "loss")
    assert caveat(runs, "duplicate_runs", metric="loss") is None


def test_a_win_with_no_spread_on_either_side_warns():
    found = verdict(seeds("A", [500] * 3, "reward") + seeds("B", [200] * 3, "reward"))
    assert found.kind == "clear"
    assert found.shown[0].message.startswith("A scored 500 in all 3 runs, and B scored 200")


def test_runs_that_could_be_copies_all_count_and_give_no_clear_winner():
    runs = seeds("A", [PI] * 3, "loss") + seeds("B", [0.41, 0.42, 0.43], "loss")
    assert (rows(runs)["A"].seeds, verdict(runs).kind) == (3, "likely")


def test_accuracies_that_tie_on_a_large_test_set_are_not_copies():
    tied = 1754 / 1797
    assert rows([run("A", Metric("acc", tied), name=name) for name in "xyz"])["A"].seeds == 3
    assert caveat([single("A", tied), single("B", tied)], "identical_arms") is None


def test_two_runs_of_one_seed_that_disagree_are_a_warning():
    runs = [*seeds("A", [95.1, 95.3, 95.2]), *seeds("B", LOW), *seeds("C", [89.9, 90.0, 90.2])]
    runs += [run("C", Metric("acc", 60.0), seed=0, name="before the fix")]
    found = caveat(runs, "duplicate_runs")
    assert found.severity == "warning"
    assert "before the fix scored 60.0 and C_s0 89.9" in found.message


def test_rounding_is_not_precision_however_many_items_there_are():
    def kind(ours, theirs):
        counted = {"n": 10_000}
        runs = seeds("A", [ours] * 3, of_metric=counted)
        return verdict(runs + seeds("B", [theirs] * 3, of_metric=counted)).kind

    assert (kind(0.91, 0.90), kind(1.0, 0.0)) == ("too_close", "clear")


def test_the_digits_that_float32_adds_are_not_precision():
    ours, theirs = ([float(np.float32(value))] * 3 for value in (0.91, 0.90))
    assert verdict(seeds("A", ours, "f1") + seeds("B", theirs, "f1")).kind == "too_close"


def test_a_tie_in_every_run_does_not_ask_for_more_seeds():
    assert verdict(seeds("A", [1] * 3) + seeds("B", [1] * 3)).text == (
        "A and B share the highest acc, 1, in every run (3 seeds each). "
        "This metric has not told them apart; try a finer one."
    )


def test_two_single_runs_say_whose_spread_they_borrow():
    found = verdict([single("A", 92.5), single("B", 90.0), *seeds("C", [50.1, 50.2, 50.3])])
    assert found.kind == "likely"
    assert "no noisier than C; three seeds of A and B" in found.text


def test_a_stated_spread_is_not_replaced_by_a_narrower_borrowed_one():
    runs = [single("A", 92.5, sd=3), single("B", 90.0, sd=3), *seeds("C", [50.1, 50.2, 50.3])]
    assert verdict(runs).kind == "too_close"


@pytest.mark.parametrize(
    ("values", "told"),
    [
        ([95.1, 95.3, 10.0], "1 run of B lies far from the rest; look at B_s2"),
        ([88.1, 88.4, 88.2, 10.0, 10.2], "2 runs of B lie far from the rest; look at B_s3"),
        ([89.0, 91.4, 91.5], "seeds each"),
    ],
)
def test_a_close_call_that_stray_runs_cause_names_them(values, told):
    found = verdict(seeds("A", HIGH) + seeds("B", values))
    assert found.kind == "too_close"
    assert told in found.text.rpartition("could be best")[2]


def test_a_poor_third_arm_does_not_hide_a_fraction_among_percentages():
    top = [single("A", 91.2), single("B", 0.93)]
    assert caveat([*top, single("C", 10.0)], "scale_mismatch")
    assert caveat([*top, single("C", 1.4)], "scale_mismatch") is None


def test_the_standard_error_of_a_fraction_is_not_used_for_a_percentage():
    runs = [single(arm, acc, n=1000, stderr=0.012) for arm, acc in (("A", 80.1), ("B", 79.1))]
    assert (verdict(runs).kind, verdict(runs).evidence) == ("too_close", "count")


@pytest.mark.parametrize(("misses", "warns"), [(5, True), (6, False)])
def test_a_lead_that_rests_on_a_handful_of_items_warns(misses, warns):
    runs = [scored("A", [1] * 40), scored("B", [0] * misses + [1] * (40 - misses))]
    assert verdict(runs).kind == "ahead_on_test_set"
    assert (caveat(runs, "small_sample") is not None) == warns


def test_one_seed_in_ten_that_was_cut_short_is_named():
    full, ends = trained("A", [1000] * 10), [100] + [1000] * 9
    message = caveat(full + trained("B", ends, 0.4), "steps_differ").message
    assert message.startswith("B_s0 stopped at step 100, and most runs of B at 1,000.")
    assert caveat(full + trained("B", ends, 0.4, config={"patience": 3}), "steps_differ") is None


def test_unequal_steps_are_told_as_steps_that_runs_reached():
    runs = trained("A", [1000] * 3) + trained("B", [300, 400, 600], 0.4)
    assert caveat(runs, "steps_differ").message.startswith("A ran to step 1,000 and B to 300-600;")


def test_a_step_between_one_arms_evaluations_offers_a_shared_one():
    runs = trained("A", [1000] * 3) + trained("B", [1000] * 3, 0.29, every=500)
    assert caveat(runs, "steps_differ", at=900).message == (
        "A was last scored at step 900 and B at 500. Try --at 500."
    )


def test_a_best_checkpoint_does_not_hide_a_later_divergence():
    runs = [
        run("A", curve("val_loss", [0.5, 0.1, NAN])),
        run("B", curve("val_loss", [0.5, 0.4, 0.3])),
    ]
    found = verdict(runs, at="best")
    assert found.leader == "A"
    assert found.shown[0].message.startswith("A diverged after that checkpoint in its only run.")


def test_a_fold_reversal_that_was_acknowledged_names_who_leads_like_for_like():
    runs = folds("A", {0: 0.811, 1: 0.852, 2: 0.931})
    runs += folds("B", {0: 0.823, 1: 0.861, 2: 0.945, 3: 0.402})
    assert verdict(runs, acknowledge=frozenset({"eval_size_differs"})).text == (
        "A has the highest acc, but like for like B leads by 0.012 (95% interval 0.005 to 0.018; "
        "paired on 3 folds). Score both on the same data to settle it."
    )


def test_a_failed_fold_is_told_once():
    ours, theirs = [0.811, 0.852, 0.931, 0.99], [0.803, 0.841, 0.915, NAN]
    runs = folds("A", dict(enumerate(ours))) + folds("B", dict(enumerate(theirs)))
    assert [c.code for c in verdict(runs).shown] == ["failed_runs"]


def test_the_trials_of_a_random_search_are_not_seeds():
    runs = seeds("A", HIGH) + seeds("B", LOW)
    trials = [replace(each, config={"lr": place / 10}) for place, each in enumerate(runs, 1)]
    assert (verdict(trials).kind, len(rows(trials))) == ("unreplicated", 6)


def test_a_rival_scored_on_another_split_is_not_left_out_quietly():
    found = verdict(seeds("A", HIGH, "test_acc") + seeds("B", LOW, "val_acc"), metric="test_acc")
    assert "B has no test_acc (only val_acc)" in found.shown[0].message


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ((1.31, 1.29, 1.33), ["1.31", "1.29", "1.33"]),
        ((0.5, 0.0000002, 1.0), ["0.5", "2e-07", "1.0"]),
        ((0.009, 0.002, 0.015), ["0.009", "0.002", "0.015"]),
    ],
)
def test_a_gap_and_its_bounds_get_the_digits_that_they_need(values, texts):
    assert amounts(*values) == texts


def test_what_holds_for_several_arms_is_said_once():
    assert clauses({"a": "failed", "b": "was NaN", "c": "failed"}) == (
        "Each of a and c failed, and b was NaN"
    )
    assert clauses({name: f"lost {name}" for name in "12345"}).endswith("and likewise 2 more")
