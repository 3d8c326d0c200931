"""One execution, recorded by two tools."""

import shutil

import pytest

SWEEP = {"adam": 2, "momentum": 2, "sgd": 2}
KEYS = ("optimizer:", "seed:", "lr:")


def arms_and_seeds(ledger, metric="val/loss"):
    table = ledger.compare("optimizers", metric)
    return dict(zip(table["arm"], table["seeds"], strict=True))


def test_hydra_with_wandb_in_the_jobs_folder(recorded):
    runs = recorded.runs("hydra-wandb")
    assert len(runs) == 6
    assert set(runs["status"]) == {"finished"}  # which only W&B knows
    assert set(runs["config.dataset.name"]) == {"digits"}  # which only Hydra knows


def test_trainer_with_tensorboard(recorded, projects):
    assert list(projects.glob("trainer/optimizers/*/runs/*/events*"))
    assert list(recorded.runs("trainer", "optimizers")["adapter"]) == ["trainer"] * 6


def test_dvc_files_under_metrics(recorded, projects):
    assert len(list(projects.glob("dvc/metrics/*.json"))) == 6
    assert set(recorded.runs("dvc")["adapter"]) == {"dvc"}


def test_lightning_with_both_its_loggers(copy_of, ledger):
    copy_of("lightning-csv/optimizers", "optimizers")
    ledger.scan(copy_of("lightning-events/optimizers", "optimizers"))
    assert arms_and_seeds(ledger) == SWEEP


def test_two_loggers_side_by_side_are_joined_by_their_losses(copy_of, ledger):
    copy_of("trackio-inbox")
    ledger.scan(copy_of("tensorboard/optimizers", "runs"))
    assert len(ledger.runs()) == 6
    assert arms_and_seeds(ledger, "hp/acc") == SWEEP  # which only the event files hold


@pytest.mark.parametrize("store", ["optuna-db", "optuna-journal"])
def test_an_optuna_trial_that_was_also_logged(copy_of, ledger, store):
    copy_of("trackio-inbox")
    ledger.scan(copy_of(store))
    assert arms_and_seeds(ledger, "train/loss") == SWEEP  # which only trackio holds
    assert ledger.runs(family="optimizers")["name"].str.contains("trial_").all()


def test_hydra_jobs_with_no_results_are_joined_by_their_settings(copy_of, ledger):
    root = copy_of("hydra-wandb")
    for store in list(root.glob("multirun/*/*/*/wandb")):
        shutil.rmtree(store)
    for config in root.rglob("config.yaml"):  # the script logs these three to its tracker
        kept = [line for line in config.read_text().splitlines(True) if line.startswith(KEYS)]
        config.write_text("".join(kept))
    ledger.scan(copy_of("trackio-inbox"))
    assert len(ledger.runs()) == 6
    assert arms_and_seeds(ledger) == SWEEP


def test_equal_losses_that_single_out_no_partner_join_nothing(copy_of, ledger):
    copy_of("trackio-inbox")
    copy_of("tensorboard/optimizers/adam_s0", "runs/first")
    ledger.scan(copy_of("tensorboard/optimizers/adam_s0", "runs/second"))
    assert len(ledger.runs()) == 8


def test_a_project_with_results_and_wandb_gives_both(copy_of, scan):
    copy_of("wandb")
    ledger = scan({f"results/{arm}.json": {"f1": f1} for arm, f1 in (("cnn", 0.8), ("rnn", 0.7))})
    assert ledger.runs()["adapter"].value_counts().to_dict() == {"wandb": 12, "files": 2}
