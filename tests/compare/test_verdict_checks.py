"""Every code has runs that fire it, and a near miss that does not."""

import pytest
from verdict_builders import (
    HIGH,
    LOW,
    NAN,
    NEAR,
    also,
    caveat,
    compared,
    curve,
    rows,
    run,
    scored,
    seeds,
    single,
    verdict,
)

from hermes_nb import LedgerError
from hermes_nb.compare.checks import CHECKS
from hermes_nb.model import Doubt, Metric, Unread, replace

FAR = [80.1, 80.4, 80.6]
RIGHT = [1, 1, 0, 1] * 10


def pair(first=None, second=None, metric="acc", **shared):
    """A clear win of A over B, each with some fields of its own."""
    return seeds("A", HIGH, metric, **(first or shared)) + seeds(
        "B", LOW, metric, **(second or shared)
    )


def of_metrics(first, second):
    return pair({"of_metric": first}, {"of_metric": second})


def configured(first, second):
    return pair({"config": first}, {"config": second})


def sweep(key, scores):
    return [single(f"{key}={value}", score, config={key: value}) for value, score in scores.items()]


def search(**tries):
    return [
        single(f"{method}{i}", 90 - place - i / 10, config={"method": method, "lr": i})
        for place, (method, count) in enumerate(tries.items())
        for i in range(count)
    ]


def with_rates(*rates):
    ours = [
        replace(r, config={"lr": rate}) for r, rate in zip(seeds("A", HIGH), rates, strict=True)
    ]
    return ours + seeds("B", LOW, config={"lr": 0.1})


CASES = {
    "history_replaced": (
        "note",
        of_metrics({"history": "restarted"}, {"history": None}),
        of_metrics({"history": "resumed"}, {"history": None}),
    ),
    "failed_runs": (
        "warning",
        pair() + seeds("C", [*FAR, NAN]),
        [*pair(), run("A", seed=0, name="first try", status="failed")],
    ),
    "corpus_differs": (
        "blocker",
        configured({"dataset": "mnist"}, {"dataset": "cifar10"}),
        pair(config={"dataset": "mnist"}),
    ),
    "split_differs": (
        "blocker",
        of_metrics({"split": "test"}, {"split": "val"}),
        of_metrics({"split": "test"}, {}),
    ),
    "duplicate_runs": (
        "note",
        [*pair(), run("A", Metric("acc", 91.4), seed=0, name="again")],
        seeds("A", [91.5] * 3) + seeds("B", LOW),
    ),
    "seed_not_varied": (
        "warning",
        pair(config={"seed": 0}),
        pair(config={"split_seed": 0}),
    ),
    "arm_spelling": (
        "warning",
        seeds("A", HIGH) + seeds("a", LOW),
        seeds("A", HIGH) + seeds("A*", LOW),
    ),
    "scale_mismatch": (
        "blocker",
        [single("A", 91.2), single("B", 0.9)],
        [single("A", 91.2, "reward"), single("B", 0.9, "reward")],
    ),
    "mixed_checkpoints": (
        "blocker",
        of_metrics({"basis": "best"}, {}),
        pair(of_metric={"basis": "best"}),
    ),
    "mixed_readings": (
        "warning",
        of_metrics({"basis": "samples"}, {"basis": "curve"}),
        of_metrics({"basis": "stated"}, {"basis": "curve"}),
    ),
    "steps_differ": (
        "warning",
        of_metrics({"step": 1000}, {"step": 890}),
        of_metrics({"step": 1000}, {"step": 910}),
    ),
    "picked_on_test": ("warning", pair(metric="best_test_acc"), pair(metric="best_val_acc")),
    "confounded": (
        "warning",
        configured({"lr": 0.1, "batch_size": 8}, {"lr": 0.2, "batch_size": 16}),
        configured({"lr": 0.1, "batch_size": 8}, {"lr": 0.2, "batch_size": 16})
        + seeds("C", FAR, config={"lr": 0.1, "batch_size": 16}),
    ),
    "eval_size_differs": (
        "blocker",
        of_metrics({"n": 200}, {"n": 2620}),
        of_metrics({"n": 2620}, {}),
    ),
    "train_metric": ("warning", pair(metric="train_acc"), pair(metric="val_acc")),
    "metrics_disagree": (
        "warning",
        also(pair(), "wer", [0.31, 0.32, 0.33, 0.11, 0.12, 0.13]),
        also(pair(), "wer", [0.31, 0.32, 0.33, 0.30, 0.31, 0.33]),
    ),
    "mixed_arm": ("warning", with_rates(0.1, 0.1, 0.2), with_rates(0.1, 0.1, 0.1)),
    "identical_arms": (
        "warning",
        seeds("A", HIGH) + seeds("B", HIGH),
        seeds("A", HIGH) + seeds("B", HIGH[::-1]),
    ),
    "code_differs": (
        "warning",
        pair({"commit": "3f2a1c0"}, {"commit": "9be0440"}),
        pair({"commit": "3f2a1c0"}, {"commit": "3f2a1c0ffee"}),
    ),
    "edge_of_sweep": (
        "note",
        sweep("lr", {0.1: 1, 0.2: 2, 0.4: 3}),
        sweep("lr", {0.1: 1, 0.2: 3, 0.4: 2}),
    ),
    "unequal_search": ("note", search(sgd=8, adam=4), search(sgd=7, adam=4)),
    "missing_metric": (
        "note",
        [*pair(), single("C", 3, "time")],
        [*pair(), single("B", 3, "time")],
    ),
    "best_differs": (
        "warning",
        [run("A", curve("val_acc", [50.0, 70.0])), run("B", curve("val_acc", [75.8, 21.0]))],
        [run("A", curve("val_acc", [50.0, 70.0])), run("B", curve("val_acc", [69.8, 21.0]))],
    ),
    "small_sample": ("warning", pair(of_metric={"n": 29}), pair(of_metric={"n": 30})),
    "impossible_value": ("note", pair() + seeds("C", [-1] * 3), pair() + seeds("C", [0] * 3)),
    "goal_differs": ("warning", pair(goals={"acc": "lower"}), pair(goals={"acc": "higher"})),
    "stale_source": ("warning", pair({"stale": "its file is gone"}), pair()),
}


@pytest.mark.parametrize("code", CASES)
def test_a_check_fires_and_flags_its_rows(code):
    severity, runs, _ = CASES[code]
    found = compared(runs, directions={"acc": "higher"})
    (raised,) = (c for c in found.verdicts[0].caveats if c.code == code)
    assert raised.severity == severity
    assert {row.arm for row in found.rows if code in row.flags} == set(raised.arms) != set()
    assert (found.verdicts[0].kind == "not_comparable") == (severity == "blocker")
    assert found.rows[0].rank == 1


@pytest.mark.parametrize("code", CASES)
def test_a_near_miss_does_not_fire(code):
    assert caveat(CASES[code][2], code) is None


BESIDE = {"unread_files": Unread("c.pkl", True), "ignored_files": Unread("c.json", True, True)}


@pytest.mark.parametrize("code", BESIDE)
def test_a_check_on_files_beside_the_runs_flags_no_row(code):
    assert caveat(pair(unread=(BESIDE[code],)), code).arms == ()
    assert caveat(pair(unread=tuple(v for k, v in BESIDE.items() if k != code)), code) is None


OF_THE_READING = {
    "assumed_seeds": ("likely", {"assumed": "name2"}),
    "layout_doubt": ("unconfirmed", {"doubts": (Doubt("Or tasks.", ({"key1": "arm"},)),)}),
}


@pytest.mark.parametrize("code", OF_THE_READING)
def test_a_check_on_the_reading_lowers_the_verdict_and_flags_no_row(code):
    kind, fields = OF_THE_READING[code]
    assert (verdict(pair(**fields)).kind, caveat(pair(**fields), code).arms) == (kind, ())
    assert (verdict(pair()).kind, caveat(pair(), code)) == ("clear", None)


def test_every_check_has_a_case():
    from_files = {"tuned_on_test", "tuning_luck", "reported_numbers", "layout_changed"}
    here = {*CASES, *BESIDE, *OF_THE_READING}
    assert {code for code, check in CHECKS.items() if check} - from_files <= here


@pytest.mark.parametrize("leaked", [True, False])
def test_a_measured_overlap_reaches_the_verdict(ledger, write, leaked):
    train = [f"this is training sentence number {i}" for i in range(30)]
    test = [f"and here is a held-out sentence, {i}" for i in range(10)] + train[: 3 * leaked]
    files = {"data/prose/train.txt": "\n".join(train), "data/prose/test.txt": "\n".join(test)}
    for arm, loss in (("wide", 0.51), ("narrow", 0.72)):
        files[f"results/width_{arm}.json"] = {"data_path": "data/prose", "test_loss": loss}
    root = write(files)
    ledger.scan(root)
    ledger.corpus.scan(root / "data" / "prose")
    ledger.corpus.overlap("prose")
    codes = [c.code for c in ledger.compare("width").ledger.verdict.shown]
    assert codes == ["train_test_overlap"] * leaked


def test_a_clean_ablation_has_no_caveats():
    def arm(name, values, **changed):
        config = {"tag": name, "dropout": 0.1, "norm": True, "checkpoint": f"out/{name}.pt"}
        stated = {"step": 500, "n": 1000}
        return seeds(name, values, "val_acc", stated, config=config | changed, commit="abc1234")

    found = verdict(
        arm("no_dropout", HIGH, dropout=0.0) + arm("no_norm", LOW, norm=False) + arm("base", FAR)
    )
    assert (found.kind, found.caveats) == ("clear", ())
    assert (
        found.checked
        == "Checked: steps, split, items scored, settings, commit. Not recorded: status."
    )


def test_a_leader_that_failed_more_than_its_rival_is_blocked():
    flaky = seeds("A", [*HIGH, NAN, float("inf")])
    found = verdict(flaky + seeds("B", LOW))
    assert (found.kind, found.leader, found.interval) == ("not_comparable", "A", None)
    assert found.shown[0].message.startswith("A failed in 2 of 5 runs; its score counts only the 3")
    assert verdict(flaky + seeds("B", [*LOW, NAN, NAN])).kind == "clear"


def test_a_run_that_is_still_going_warns_and_does_not_block():
    going = run("A", Metric("acc", 50.0, step=40), seed=9, status="unfinished")
    found = verdict([*pair(), going])
    assert found.kind == "clear"
    assert "--include unfinished --at 40" in found.shown[0].message


def test_repeats_are_averaged_into_one_seed():
    runs = [run("A", Metric("acc", v), seed=0, name=f"try{v}") for v in HIGH] + seeds("B", FAR)
    assert (rows(runs)["A"].seeds, len(rows(runs)["A"].runs)) == (1, 3)
    assert rows(runs)["A"].value == pytest.approx(sum(HIGH) / 3)
    assert verdict(runs).kind == "likely"
    assert "A has 3 runs that repeat seed 0" in caveat(runs, "duplicate_runs").message


def test_equal_results_under_other_seeds_count_and_are_pointed_out():
    copies = [run("A", Metric("acc", 0.9), Metric("loss", 0.3141592653), seed=s) for s in range(3)]
    vectors = [scored("A", RIGHT, seed=s) for s in range(3)]
    shuffled = [scored("A", RIGHT[s:] + RIGHT[:s], seed=s) for s in range(3)]
    for runs in (copies, vectors, shuffled):
        assert rows(runs, metric="acc")["A"].seeds == 3
        found = caveat(runs + seeds("B", [0.1, 0.2, 0.3]), "duplicate_runs", metric="acc")
        assert (found is None) == (runs is shuffled)


def test_seeds_on_different_machines_are_one_arm():
    def on(driver, draws):
        config = {"environment.devices.driver": driver}
        return [
            run("A", Metric("acc", 0.9 + s / 99), seed=s, name=f"A{driver}_{s}", config=config)
            for s in draws
        ]

    rival = seeds("B", [0.5, 0.51, 0.52])
    assert len(compared(on("v440", [0, 1]) + on("v450", [2, 3]) + rival).rows) == 2
    assert len(compared(on("v440", [0, 1]) + on("v450", [0, 1]) + rival).rows) == 3


def test_a_mixed_arm_is_split_unless_the_user_grouped_it():
    runs = with_rates(0.1, 0.1, 0.2)
    assert {arm: row.seeds for arm, row in rows(runs).items()} == {
        "A (lr=0.2)": 1,
        "A (lr=0.1)": 2,
        "B": 3,
    }
    assert rows(runs, by=("method",))["A"].config == {"lr": "0.1 or 0.2"}
    assert "averaged as if they were seeds" in caveat(runs, "mixed_arm", by=("method",)).message


def test_a_setting_that_follows_the_seed_in_every_arm_splits_nothing():
    runs = [replace(r, config={"best_threshold": i / 10}) for i, r in enumerate(pair())]
    assert list(rows(runs)) == ["A", "B"]


@pytest.mark.parametrize(("key", "arms"), [("picked", 2), ("batch_size", 4)])
def test_what_two_seeds_happened_to_share_splits_an_arm_only_if_it_was_chosen(key, arms):
    runs = [replace(r, config={key: 8 if i % 3 else 16}) for i, r in enumerate(pair())]
    assert len(rows(runs)) == arms


def test_two_scales_inside_one_arm_are_caught():
    assert (
        "another of its runs" in caveat(seeds("A", [91.2, 0.915, 91.9]), "scale_mismatch").message
    )


def test_a_run_that_fell_to_chance_is_not_a_fraction():
    assert caveat(seeds("A", [76.2, 1.0, 75.9]), "scale_mismatch") is None
    runs = [run("A", curve("acc", [30.0, 76.2])), run("B", curve("acc", [28.0, 1.0]))]
    assert caveat(runs, "scale_mismatch") is None


def test_unequal_steps_say_who_led_at_the_last_shared_one():
    long = run("A", curve("val_loss", [0.9, 0.1], [22_000, 50_000]))
    short = run("B", curve("val_loss", [0.8, 0.5], [1000, 22_000]))
    assert caveat([long, short], "steps_differ").message == (
        "A ran to step 50,000 and B to 22,000; at 22,000, B leads. Try --at 22000."
    )
    assert caveat([long, short], "steps_differ", at=22_000) is None


@pytest.mark.parametrize(
    ("first", "second", "fires"),
    [
        ({"patience": 5}, {"patience": 5}, False),
        ({"early_stopping": False}, {"early_stopping": False}, True),
        ({"lr_patience": 5}, {"lr_patience": 5}, True),
        ({"epochs": 50}, {"epochs": 5}, False),
        ({"epochs": 50, "lr": 0.1}, {"epochs": 5, "lr": 0.2}, True),
        ({"epochs": 5, "batch_size": 8}, {"epochs": 5, "batch_size": 80}, False),
    ],
)
def test_unequal_steps_that_were_meant_do_not_warn(first, second, fires):
    runs = [single("A", 0.9, config=first, step=500), single("B", 0.8, config=second, step=50)]
    assert (caveat(runs, "steps_differ") is not None) == fires


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"init": "he", "model.init": "he"}, {"init": "zero", "model.init": "zero"}),
        ({"no_bias": True, "net.use_bias": False}, {"no_bias": False, "net.use_bias": True}),
        ({"opt": "sgd", "opt.lr": 0.1}, {"opt": "adam", "opt.lr": 0.001}),
        ({"method": "lora", "rank": 8}, {"method": "full"}),
    ],
)
def test_one_change_recorded_twice_is_not_confounding(first, second):
    assert caveat(configured(first, second), "confounded") is None


def test_a_small_difference_in_size_only_warns():
    assert caveat(of_metrics({"n": 1000}, {"n": 950}), "eval_size_differs").severity == "warning"


def test_unmatched_items_are_left_out_and_counted():
    runs = [scored("A", [1] * 39 + [0]), scored("B", RIGHT + [0] * 20)]
    found = caveat(runs, "eval_size_differs")
    assert (verdict(runs).kind, found.severity) == ("ahead_on_test_set", "warning")
    assert "the 40 they share, leaving out 20" in found.message


def test_a_lead_that_comes_from_easier_items_is_blocked():
    runs = [scored("A", RIGHT), scored("B", [1] * 40 + [0] * 40)]
    assert "on the 40 they share, B leads" in caveat(runs, "eval_size_differs").message
    other_items = [scored("A", RIGHT), scored("B", [0, 1] * 20, ids=range(100, 140))]
    assert verdict(runs).kind == verdict(other_items).kind == "not_comparable"


@pytest.mark.parametrize(
    "runs",
    [
        sweep("dropout", {0.0: 3, 0.1: 2, 0.2: 1}),
        sweep("depth", {1: 3, 2: 2, 4: 1}),
        sweep("fraction", {0.1: 1, 0.5: 2, 1.0: 3}),
        sweep("lr", {0.1: 1, 0.2: 2, 0.4: 3, 9.0: NAN}),
    ],
)
def test_a_natural_limit_or_a_diverged_neighbour_is_no_open_edge(runs):
    assert caveat(runs, "edge_of_sweep") is None


def test_one_equal_accuracy_is_chance_and_one_equal_loss_is_not():
    assert caveat([single("A", 35 / 36), single("B", 35 / 36)], "identical_arms") is None
    assert caveat([single(a, 0.31415926535, "loss") for a in "AB"], "identical_arms")
    assert caveat([scored(a, RIGHT) for a in "AB"], "identical_arms")


def test_a_blank_among_an_arms_seeds_warns():
    runs = [*also(pair(), "time", [1.0] * 6), run("A", Metric("time", 1.0), seed=7)]
    assert "missing from 1 of 4 runs of A" in verdict(runs).shown[0].message


def test_best_values_that_only_reorder_a_close_call_are_a_note():
    def arm(name, finals, peak):
        return [
            run(name, curve("val_acc", [peak + i / 10, v]), seed=i) for i, v in enumerate(finals)
        ]

    assert caveat(arm("A", HIGH, 92.0) + arm("B", NEAR, 92.1), "best_differs").severity == "note"
    assert caveat(arm("A", HIGH, 92.0) + arm("B", NEAR, 99.0), "best_differs").severity == "warning"


def test_every_blocker_shows_but_only_two_warnings():
    first = {
        "of_metric": {"n": 12, "step": 10, "split": "test"},
        "commit": "a" * 7,
        "stale": "gone",
    }
    second = {"of_metric": {"n": 20, "step": 99, "split": "val"}, "commit": "b" * 7}
    found = verdict(pair(first, second))
    assert [c.severity for c in found.shown] == ["blocker", "blocker", "warning", "warning"]
    assert len(found.caveats) == 6


def test_a_warning_about_an_arm_far_behind_is_folded():
    found = verdict(pair() + seeds("C", FAR, stale="its file is gone"))
    assert ([c.code for c in found.caveats], found.shown) == (["stale_source"], ())


def test_an_acknowledged_code_neither_shows_nor_blocks():
    found = verdict(CASES["eval_size_differs"][1], acknowledge=frozenset({"eval_size_differs"}))
    assert (found.kind, found.shown, found.caveats[0].severity) == ("clear", (), "note")
    with pytest.raises(LedgerError, match="Nearest: confounded"):
        verdict(pair(), acknowledge=frozenset({"confunded"}))


def test_what_a_run_ended_with_splits_no_arm():
    runs = [replace(r, config={"final K": 9 if i == 0 else 7}) for i, r in enumerate(pair())]
    assert list(rows(runs)) == ["A", "B"]
