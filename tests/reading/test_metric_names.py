import pytest

from hermes_nb.errors import LedgerError
from hermes_nb.formats.numbers import Measure, parse_measure, typed
from hermes_nb.model import Metric
from hermes_nb.vocabulary.directions import direction_of, suggested_direction
from hermes_nb.vocabulary.labels import take_seed, take_step
from hermes_nb.vocabulary.metric_choice import default_metric, find_metric
from hermes_nb.vocabulary.roles import is_incidental, role_of, split_in

LOWER = [
    "val/loss",
    "Loss/train",
    "val_losses",
    "best_valid_loss",
    "MAE",
    "Latency (ms)",
    "val_ppls",
]
HIGHER = [
    "max_val_acc",
    "test_macro_f1",
    "R²",
    "mAP@0.5:0.95",
    "metrics/mAP50-95(B)",
    "tokens / sec",
]
UNDECLARED = [
    "step_val_acc_99",
    "loss_scale",
    "accuracy_drop",
    "score",
    "mean",
    "r",
    "std/accuracy",
]


@pytest.mark.parametrize(
    ("names", "direction"), [(LOWER, "lower"), (HIGHER, "higher"), (UNDECLARED, None)]
)
def test_only_a_name_that_comes_down_to_the_table_is_declared(names, direction):
    assert {name: direction_of(name, {}) for name in names} == dict.fromkeys(names, direction)


def test_a_users_direction_covers_its_qualified_names_and_beats_the_table():
    declared = {"regret": "lower", "loss": "higher"}
    assert direction_of("val/Regret", declared) == "lower"
    assert direction_of("val_loss", declared) == "higher"
    assert direction_of("regret_drop", declared) is None


def test_a_suggestion_is_not_made_for_a_misleading_name():
    assert suggested_direction("mae_voltage") == "lower"
    assert suggested_direction("accuracy_drop") is None


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("setting", "lr d_model dropout_rate batch_size num_fewshot loss_weight max_grad_norm"),
        ("count", "total episodes num_examples"),
        ("spread", "std_accuracy acc_stderr success_ci95_low"),
        ("cost", "train_time_s Params speedup"),
        ("position", "best_epoch"),
        ("seed", "seed data_seed random_state"),
        ("score", "success_rate forgetting avg_token_f1"),
    ],
)
def test_roles(role, names):
    assert {name: role_of(name) for name in names.split()} == dict.fromkeys(names.split(), role)


def test_splits_and_incidental_settings():
    assert [split_in(n) for n in ("valLoss", "eval_test_acc", "latest_acc")] == [
        "val",
        "test",
        None,
    ]
    assert all(map(is_incidental, ["output_dir", "run_name", "seed", "wandb.project"]))
    assert not any(map(is_incidental, ["model_name", "lr", "optimizer.name"]))


@pytest.mark.parametrize(
    ("name", "rest", "seed"),
    [
        ("big_rope_s42", "big_rope", "42"),
        ("Seed=4_wide", "wide", "4"),
        ("a_seed_007_b", "a_b", "7"),
        ("layers2", "layers2", None),
        ("scale-s2.0", "scale-s2.0", None),
    ],
)
def test_seeds_in_names(name, rest, seed):
    assert take_seed(name) == (rest, seed)


def test_steps_in_names():
    assert take_step("eval_step_2k") == ("eval", 2000)
    assert take_step("epochs50") == ("epochs50", None)


def test_numbers_as_people_write_them():
    assert parse_measure("−1,234.5") == Measure(-1234.5)
    assert parse_measure("1.234,5", decimal_comma=True) == Measure(1234.5)
    assert parse_measure("91.2% ± 0.3%") == Measure(91.2, 0.3, "%")
    assert [typed(text) for text in ("1e-4", "007", "1234e56", "None")] == [
        1e-4,
        "007",
        "1234e56",
        None,
    ]


def test_the_default_is_held_out_and_never_a_cost():
    def default(*names):
        return default_metric([[Metric(name, 1.0) for name in names]], {})

    assert default("train_loss", "time", "val_loss") == "val_loss"
    assert default("score", "train_loss", "test_acc") == "test_acc"
    assert default("time") is None


def test_a_metric_is_found_in_any_case_but_never_among_several():
    assert find_metric("wer", ["mean WER", "CER"]) == "mean WER"
    with pytest.raises(LedgerError, match="could be"):
        find_metric("loss", ["train.loss", "val.loss"])
