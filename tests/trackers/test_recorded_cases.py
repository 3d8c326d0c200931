"""Each tool's odd corners, recorded with the real tool and held against its own answers."""

import json
import math
import shutil
from pathlib import Path

import pytest

import hermes_nb

CASES = Path(__file__).parents[2] / "fixtures/trackers/cases"
MLFLOW = pytest.mark.parametrize("case", ["mlflow-models-db", "mlflow-models-files"])


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        ledger = hermes_nb.Ledger(db=tmp_path_factory.mktemp("cases") / "hermes.db")
        for folder in filter(Path.is_dir, CASES.iterdir()):
            ledger.scan(folder)
    return ledger


def answers(case, **wanted):
    found = json.loads((CASES / f"{case}.json").read_text())
    return [answer for answer in found if wanted.items() <= answer.items()]


def values(table):
    return dict(zip(table["arm"], table["value"], strict=True))


def codes(table):
    return list(table.ledger.caveats()["code"])


def points(curves, **wanted):
    rows = curves.to_dict("records")
    return [(row["step"], row["value"]) for row in rows if wanted.items() <= row.items()]


def logged(key, **wanted):
    """What each sitting of a W&B run logged under a key."""
    sittings = answers("wandb-histories", **wanted)
    return [[row[key] for row in sitting["rows"] if key in row] for sitting in sittings]


def test_every_case_is_read_without_a_problem(cases):
    assert cases.problems().to_dict("records") == []


def test_wandb_steps_are_on_the_declared_axis_and_called_by_it(cases):
    table = cases.compare("axes", "val/loss", at=5)
    assert values(table) == {
        arm: logged("val/loss", project="axes", name=arm)[0][5] for arm in ("sgd", "adam")
    }
    assert "value at epoch 5" in str(table)
    assert "steps_differ" not in codes(cases.compare("axes", "val/loss"))
    assert cases.curves("axes", "val/loss").ledger.plot().get_xlabel() == "epoch"
    assert "at trainer/global_step 30" in str(cases.compare("axes", "train/loss", at=30))


def test_wandb_an_offline_resume_is_one_curve(cases):
    curves = cases.curves("resumes", "val/loss")
    first, second = logged("val/loss", name="uncounted")
    assert points(curves, arm="uncounted") == list(enumerate(first + second))
    first, second = logged("val/loss", name="counted")
    assert points(curves, arm="counted") == list(enumerate(first[:3] + second))
    best = values(cases.compare("resumes", "val/loss", at="best"))
    assert best["uncounted"] == best["counted"] == min(first + second)
    highest = values(cases.compare("resumes", "val/acc.max"))["uncounted"]
    assert highest == max(map(max, logged("val/acc", name="uncounted")))


def test_wandb_a_restart_replaces_the_training_and_says_so(cases):
    table = cases.compare("resumes", "val/loss", at="best")
    assert values(table)["restarted"] == min(logged("val/loss", name="restarted")[1])
    assert "began again from nothing" in str(table)


@pytest.mark.parametrize("project", ["first", "second"])
def test_wandb_one_id_in_two_projects_is_two_runs(cases, project):
    assert list(cases.compare(project, "val/loss")["value"]) == [
        logged("val/loss", project=project)[0][-1]
    ]


def test_wandb_ranks_are_one_run_with_the_values_of_the_first(cases):
    table = cases.compare("ranked", "train/loss")
    firsts = [a for a in answers("wandb-histories", project="ranked") if not a["config"]["rank"]]
    assert values(table) == {a["config"]["optimizer"]: a["rows"][-1]["train/loss"] for a in firsts}
    assert len(cases.runs(family="ranked")) == 2


def test_wandb_a_group_is_one_run_only_when_it_has_one_seed(cases):
    assert sorted(cases.runs(family="unranked")["arm"]) == ["adam", "sgd"]
    assert list(cases.compare("seeds", "val/loss")["seeds"]) == [2, 2]


@MLFLOW
def test_mlflow_logged_models_on_their_datasets(cases, case):
    table = cases.compare("models", "loss", project=case)
    ours = table.set_index(["arm", "condition"])["value"].to_dict()
    for answer in answers(case, experiment="models"):
        for dataset, loss in answer["loss"].items():
            # The database answers 0.0 for a NaN.
            expected = math.nan if answer["model"] == "diverged" else loss
            assert ours.pop((answer["model"], dataset)) == pytest.approx(expected, nan_ok=True)
    assert ours == {}


@MLFLOW
def test_mlflow_checkpoints_logged_as_models_are_one_curve(cases, case):
    losses = [answer["loss"][""] for answer in answers(case, experiment="checkpoints")]
    curves = cases.curves("checkpoints", "loss", project=case)
    assert points(curves, arm="adam") == list(enumerate(losses))


@MLFLOW
def test_mlflow_drawn_names_name_no_arm(cases, case):
    assert cases.runs(case, "drawn")["name"].str.contains("-ox-").any()
    table = cases.compare("drawn", project=case)
    assert list(table["arm"]) == ["adam", "momentum", "sgd"]
    assert list(table["seeds"]) == [2, 2, 2]


@pytest.mark.parametrize("family", ["red/shared", "blue/shared"])
def test_mlflow_workspaces_are_kept_apart(cases, family):
    (answer,) = answers("mlflow-models-db", experiment=family)
    assert list(cases.compare(family)["value"]) == [answer["loss"]]


@pytest.mark.parametrize("answer", answers("optuna-constraints"), ids=lambda a: a["study"])
def test_optuna_the_leader_is_the_best_trial(cases, answer):
    table = cases.compare(answer["study"], direction="lower")
    assert table["value"].iloc[0] == answer["best"] > answer["lowest"]


def test_dvc_stages_are_named_as_dvc_names_them(cases):
    ours = cases.metrics("dvc-words").set_index("name")["value"].to_dict()
    assert ours == {answer["run"]: answer["loss"] for answer in answers("dvc-words")}


def test_sacred_and_its_events_are_one_run_with_the_longer_curve(cases):
    for file in CASES.glob("sacred-events/results/sacred/*/metrics.json"):
        assert 1 < len(json.loads(file.read_text())["val/loss"]["values"]) < 8
    assert len(cases.runs("sacred-events")) == 6
    curves = cases.curves("optimizers", "val/loss", project="sacred-events")
    for answer in answers("sacred-events"):
        ours = points(curves, arm=answer["optimizer"], seed=answer["seed"])
        assert [value for _, value in ours] == pytest.approx(answer["val/loss"])
    table = cases.compare("optimizers", "val/loss", project="sacred-events")
    assert list(table["seeds"]) == [2, 2, 2]


def trained(family):
    found = answers("trainer-checkpoints")
    return {a["run"].partition("/")[2]: a for a in found if a["run"].startswith(family)}


@pytest.mark.parametrize("family", ["kept", "evaluated", "trimmed"])
def test_trainer_the_result_is_the_model_that_it_holds(cases, family):
    table = cases.compare(family, "eval_loss", direction="higher")
    assert values(table) == pytest.approx({arm: a["held"] for arm, a in trained(family).items()})
    assert "value of the kept checkpoint" in str(table)
    assert set(cases.runs(family=family)["status"]) == {"finished"}


@pytest.mark.parametrize("family", ["kept", "evaluated"])
def test_trainer_final_is_its_last_evaluation(cases, family):
    table = cases.compare(family, "eval_loss", direction="higher", at="final")
    assert values(table) == {arm: a["curve"][-1][1] for arm, a in trained(family).items()}
    assert "final value" in str(table)


def test_trainer_one_checkpoint_tells_no_final_value(cases):
    with pytest.raises(hermes_nb.LedgerError, match="only its kept checkpoint is recorded"):
        cases.compare("trimmed", "eval_loss", direction="higher", at="final")


def test_trainer_events_that_stop_short_show_that_it_did_not_end(ledger, tmp_path):
    root = shutil.copytree(CASES / "trainer-checkpoints/trimmed", tmp_path / "project")
    (events,) = root.glob("adam/runs/*/events*")
    events.write_bytes(events.read_bytes().partition(b"train/train_runtime")[0])
    ledger.scan(root)
    assert ledger.runs().set_index("name").loc["adam", "status"] == "unfinished"


def test_trainer_a_resume_outdates_the_saved_state_and_results(cases):
    rows = cases.metrics("trainer-checkpoints").set_index(["name", "metric"])
    row = rows.loc["resumed/adam", "eval_loss"]
    assert (row["step"], row["value"]) == (8, pytest.approx(trained("resumed")["adam"]["held"]))


@pytest.mark.parametrize("family", ["table", "events"])
def test_lightning_a_resume_is_one_run_and_numpy_values_are_numbers(cases, family):
    runs = cases.runs("lightning-resumed", family)
    assert list(runs["config.betas"]) == [0.9] * 4
    curves = cases.curves(family, "val/loss")
    for answer in answers("lightning-resumed"):
        steps, losses = zip(*points(curves, arm=answer["optimizer"], seed=answer["seed"]))  # noqa: B905
        assert (list(steps), list(losses)) == (list(range(8)), pytest.approx(answer["val/loss"]))


@pytest.mark.parametrize("run", ["purged", "overlapping", "again"])
def test_tensorboard_curves_are_those_that_it_shows(cases, run):
    (answer,) = answers("tensorboard-resumed", run=f"runs/{run}")
    curves = cases.curves("runs", "val/loss", project="tensorboard-resumed")
    assert points(curves, arm=run) == list(map(tuple, answer["val/loss"]))


def test_tensorboard_a_test_loss_with_no_step_does_not_end_the_curve(cases):
    table = cases.compare("runs", "val/loss", project="tensorboard-resumed").set_index("arm")
    assert (table.loc["tested", "step"], table.loc["tested", "value"]) == (
        7,
        pytest.approx(0.509248, abs=1e-6),
    )
