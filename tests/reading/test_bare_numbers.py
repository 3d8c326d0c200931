"""Numbers that only a file's name explains, and series that have no steps."""

import json
import random
from statistics import fmean

import pytest

from hermes_nb.readers.naming import metric_in

RISING = [0.512, 0.631, 0.702, 0.748, 0.771, 0.793, 0.801, 0.812, 0.809, 0.817]
LEVEL = [0.812, 0.794, 0.831, 0.803, 0.789, 0.822, 0.808, 0.797, 0.826, 0.801]


def lines(values):
    return "".join(f"{value}\n" for value in values)


@pytest.mark.parametrize(
    ("stem", "metric"),
    [
        ("wide_val_acc", "val_acc"),
        ("run-wide-tag-accuracy", "accuracy"),
        ("loss_train_wide", "loss_train"),
        ("test_rmse_100_epochs", "test_rmse"),
        ("loss_vs_acc", None),
        ("accuracy_drop", None),
        ("wide_std_acc", None),
        ("loss_ablation", None),
        ("results_per_class", None),
    ],
)
def test_the_score_in_a_file_name(stem, metric):
    assert metric_in(f"results/{stem}.txt") == metric


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("txt", lines(RISING)),
        ("txt", " ".join(map(str, RISING))),
        ("csv", lines(RISING)),
        ("csv", lines(f"{step},{value}" for step, value in enumerate(RISING))),
        ("csv", "Wall time,Step,Value\n" + lines(f"1.7e9,{s},{v}" for s, v in enumerate(RISING))),
        ("json", json.dumps(RISING)),
        ("json", json.dumps([[1.7e9 + step, step, value] for step, value in enumerate(RISING)])),
    ],
)
def test_a_bare_curve_takes_its_name_from_the_file(scan, suffix, content):
    ledger = scan({f"r/wide_val_acc.{suffix}": content, "r/wide_loss.txt": "0.375"})
    rows = ledger.metrics().set_index("metric")
    assert list(ledger.runs()["name"]) == ["r/wide"]
    assert rows["value"].to_dict() == {"val_acc": 0.817, "loss": 0.375}
    assert rows.loc["val_acc", "points"] == 10


def test_a_series_that_goes_nowhere_is_averaged(scan):
    row = scan({"r/wide_test_acc.txt": lines(LEVEL)}).metrics().iloc[0]
    assert (row["value"], row["n"]) == (pytest.approx(fmean(LEVEL)), 10)


@pytest.mark.parametrize(
    "document",
    [
        {"train_acc": LEVEL},
        {"rewards": LEVEL},
        {"history": {"val_acc": LEVEL}},
        {"val_acc": LEVEL, "loss": LEVEL},
        {"val_acc": [0.1, *LEVEL]},
    ],
)
def test_a_sign_of_training_keeps_a_level_series_a_curve(scan, document):
    assert set(scan({"r/wide.json": document}).metrics()["value"]) == {LEVEL[-1]}


def test_a_few_bare_values_could_be_folds_or_epochs(scan):
    ledger = scan({"results/wide_acc.txt": lines(LEVEL[:5])})
    assert ledger.runs().empty
    assert "have no names" in ledger.problems()["reason"].item()


def test_short_lists_are_judged_over_all_arms(scores):
    lists = {"ox": LEVEL[:5], "elk": LEVEL[5:], "emu": LEVEL[2:7], "yak": LEVEL[4:9]}
    found = scores({"r.json": {arm: {"test_acc": values} for arm, values in lists.items()}})
    assert found == {(arm, "test_acc"): pytest.approx(fmean(v)) for arm, v in lists.items()}


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"acc": [0.912, 0.004], "reward": [180.5, 60.2]}, {"acc": 0.912, "reward": 180.5}),
        (
            {"val_mse": [0.52, 0.08], "train_loss": [2.31, 0.41]},
            {"val_mse": 0.08, "train_loss": 0.41},
        ),
        ({"val_mse": [0.52, 0.08]}, {}),
    ],
)
def test_a_pair_is_a_mean_and_its_spread_or_two_epochs_or_reported(scan, document, expected):
    ledger = scan({"results/a.json": document})
    rows = ledger.metrics()
    assert dict(zip(rows["metric"], rows["value"], strict=True)) == expected
    assert len(ledger.problems()) == (not expected)


def test_a_curve_that_rises_and_falls_is_no_set_of_repeats(scores):
    curve = [0.52, 0.55, 0.70, 0.80, 0.85, 0.86, 0.84, 0.80, 0.74, 0.69, 0.66, 0.62]
    assert scores({"r/a.json": {"val_acc": curve}}) == {("a", "val_acc"): 0.62}


def test_many_unordered_values_are_items(scores):
    generator = random.Random(0)
    values = [round(generator.gauss(30, 3), 3) for _ in range(200)]
    assert scores({"r/a_psnr.txt": lines(values)}) == {("a", "psnr"): pytest.approx(fmean(values))}


@pytest.mark.parametrize(
    "table",
    [
        "episode,reward\n1000,20\n2000,150\n3000,400\n4000,480\n5000,470\n6000,460\n",
        "steps,reward_mean\n1000,20\n2000,150\n3000,400\n3500,460\n",
        "steps,acc\n1000,20\n2000,150\n3000,400\n3500,460\n",
    ],
)
def test_short_curves_stay_curves(scan, table):
    assert scan({"r/a.csv": table}).metrics()["value"].item() == 460


def test_a_long_sweep_is_no_curve(scan):
    table = lines(["C,acc", *(f"{1.13**n:.5f},{0.5 + n / 197}" for n in range(40))])
    assert scan({"r/a.csv": table}).runs()["arm"].nunique() == 40


@pytest.mark.parametrize(
    "files",
    [
        {"r/accuracy.json": {"ox": 0.912, "elk": 0.834}},
        {"r/accuracy.csv": "epoch,ox,elk\n1,0.512,0.434\n2,0.912,0.834\n"},
    ],
)
def test_names_in_a_file_of_one_score_are_arms(scores, files):
    assert scores(files) == {("ox", "accuracy"): 0.912, ("elk", "accuracy"): 0.834}


def test_names_in_a_file_of_losses_may_be_its_terms(scan):
    ledger = scan({"r/losses.json": {"recon": RISING, "prior": LEVEL}})
    assert set(ledger.metrics()["metric"]) == {"losses.recon", "losses.prior"}


def test_well_known_tasks_are_conditions(scan):
    rows = scan({"results/ox.json": {"Pong": 14.6, "Breakout": 83.7}}).metrics()
    assert dict(zip(rows["condition"], rows["value"], strict=True)) == {
        "Pong": 14.6,
        "Breakout": 83.7,
    }


def test_lists_as_long_as_a_history_are_curves(scan):
    steps = list(range(0, 1000, 100))
    rows = scan({"results/a.json": {"xs": steps, "ys": RISING, "val_pde": LEVEL}}).metrics()
    assert dict(zip(rows["metric"], rows["value"], strict=True)) == {"ys": 0.817, "val_pde": 0.801}
    assert set(rows["step"]) == {900}


@pytest.mark.parametrize(
    ("header", "rewards", "expected"),
    [
        ("episode,reward", LEVEL, fmean(LEVEL)),
        ("episode,reward", RISING, RISING[-1]),
        ("episode,train_reward", LEVEL, LEVEL[-1]),
    ],
)
def test_a_few_level_episodes_are_an_evaluation(scan, header, rewards, expected):
    table = lines([header, *(f"{episode},{reward}" for episode, reward in enumerate(rewards))])
    assert scan({"r/a.csv": table}).metrics()["value"].item() == pytest.approx(expected)


def test_a_long_rising_column_is_one_run(scan):
    ledger = scan({"r/a.csv": lines(["val_acc", *(step / 97 for step in range(60))])})
    assert ledger.metrics()[["value", "points"]].values.tolist() == [[59 / 97, 60]]


def test_a_table_of_one_cost_has_a_column_for_each_arm(scan):
    rows = scan(
        {"r/train_time.csv": "dataset,ox,elk\nadiac,0.274,6.008\nbeef,0.035,0.891\n"}
    ).metrics()
    assert set(rows["metric"]) == {"train_time"}
    assert {(r.condition, r.arm): r.value for r in rows.itertuples()}["beef", "elk"] == 0.891
