"""What is particular to one tool. Hand-written files stand only for what cannot be run offline."""

import json
import math
import shutil
import sqlite3
from contextlib import closing

import pytest
from log_bytes import event, event_file, field, wandb_file

import hermes_nb
from hermes_nb.adapter import Unit
from hermes_nb.formats.framing import wandb_payloads
from hermes_nb.trackers import optuna_db

ONLINE_RUN = "wandb/run-20260101_120000-abcd1234"
ONLINE_FILES = {
    f"{ONLINE_RUN}/files/wandb-summary.json": {
        "val/loss": 0.5,
        "_step": 7,
        "_wandb": {"runtime": 3},
        "samples": {"_type": "images/separated", "count": 4},
    },
    f"{ONLINE_RUN}/files/config.yaml": "_wandb:\n  value: {}\nlr:\n  desc: null\n  value: 1e-3\n",
    f"{ONLINE_RUN}/files/wandb-metadata.json": {"codePath": "fit.py"},
}


def rows_of(recorded, project, part):
    rows = recorded.metrics(project)
    return rows[rows["name"].str.contains(part)].set_index("metric")


@pytest.mark.parametrize("log", [{}, {f"{ONLINE_RUN}/run-abcd1234.wandb": b""}])
def test_wandb_the_plain_files_of_an_online_run(scan, log):
    ledger = scan(ONLINE_FILES | log)
    (run,) = ledger.runs().to_dict("records")
    assert (run["family"], run["status"], run["config.lr"]) == ("fit", "unknown", 0.001)
    assert run["source_path"].endswith("wandb-summary.json")
    assert ledger.metrics()[["metric", "value"]].values.tolist() == [["val/loss", 0.5]]


def test_wandb_latest_run_is_no_second_run(recorded, copy_of, ledger):
    root = copy_of("wandb")
    shutil.copytree(max(root.glob("wandb/offline-*")), root / "wandb/latest-run")
    ledger.scan(root)
    assert len(ledger.runs()) == len(recorded.runs("wandb"))


@pytest.mark.parametrize("project", ["wandb", "wandb-0.19", "wandb-0.17"])
def test_wandb_a_summarised_minimum_is_not_the_final_value(recorded, project):
    rows = rows_of(recorded, project, "oddities")
    assert rows.loc["val/loss.min", "value"] == rows.loc["val/loss", "min"]
    assert rows.loc["val/loss", "value"] > rows.loc["val/loss", "min"]
    assert not rows.index.str.contains("spread").any()  # a histogram


def test_wandb_a_dataset_artifact_is_kept(recorded):
    (name,) = set(rows_of(recorded, "wandb", "oddities")["name"])
    assert "digits" in str(recorded.detail("wandb", name))


@pytest.mark.parametrize("project", ["mlflow-db", "mlflow-files"])
def test_mlflow_nested_runs_are_a_family_and_their_empty_parent_is_no_run(recorded, project):
    assert list(recorded.compare("accidents/search", project=project)["arm"]) == ["adam", "sgd"]
    assert not recorded.runs(project)["name"].str.contains("search").any()


def edit_mlflow(root, script):
    with closing(sqlite3.connect(root / "mlflow.db")) as connection:
        connection.executescript(script)


def test_mlflow_nested_seeds_are_the_replicates_of_their_parent(copy_of, ledger):
    root = copy_of("mlflow-db")
    edit_mlflow(
        root,
        """UPDATE params SET value = iif(key = 'seed', '1', 'adam') WHERE key != 'lr'
           AND run_uuid = (SELECT run_uuid FROM runs WHERE name = 'child_sgd');
           UPDATE runs SET name = iif(name = 'child_sgd', 'calm-owl-7', 'brisk-fox-2')
           WHERE name LIKE 'child%';""",
    )
    ledger.scan(root)
    assert ledger.compare("accidents").set_index("arm").loc["search", "seeds"] == 2


def test_mlflow_names_that_it_drew_give_way_to_the_settings(copy_of, ledger):
    root = copy_of("mlflow-db")
    edit_mlflow(root, "UPDATE runs SET name = 'calm-owl-' || (rowid * 37) WHERE experiment_id = 1")
    ledger.scan(root)
    assert list(ledger.compare("optimizers")["arm"]) == ["adam", "momentum", "sgd"]


def test_mlflow_a_metric_line_that_is_still_being_written_is_left_out(copy_of, ledger):
    root = copy_of("mlflow-files")
    for path in root.rglob("metrics/val/acc"):
        path.write_bytes(path.read_bytes() + b"1800000000000 0.9")
    ledger.scan(root)
    assert ledger.compare("optimizers")["value"].max() == pytest.approx(0.880235)
    assert ledger.problems().empty


def test_sacred_a_result_is_a_metric_in_each_form(recorded):
    metrics = recorded.metrics("sacred").set_index(["name", "metric"])["value"]
    for run, name in (("scratch/4", "result"), ("scratch/5", "score")):  # NumPy's, and a dict
        values = metrics[f"accidents@{run}"]
        assert values[name] == pytest.approx(values["val/acc"])


def test_sacred_lists_in_info_are_curves(copy_of, scan):
    copy_of("sacred/my_runs/1", "any name/1")
    info = {
        "test_return": [1, {"py/object": "numpy.float64", "value": 2.5}],
        "test_return_T": [5, 9],
    }
    row = scan({"any name/1/info.json": info}).metrics().set_index("metric").loc["test_return"]
    assert (row["value"], row["step"], row["points"]) == (2.5, 9, 2)


def test_sacred_info_with_steps_is_a_curve_whatever_its_name(copy_of, scan):
    copy_of("sacred/my_runs/1", "any name/1")
    info = {"hallway": [0.5, 0.75], "hallway_T": [5, 9], "shape": [3, 4]}
    metrics = set(scan({"any name/1/info.json": info}).metrics()["metric"])
    assert metrics & set(info) == {"hallway"}


def test_dvc_each_stage_has_its_own_swept_value(recorded):
    runs = recorded.runs("dvc").set_index("name")
    assert list(runs.loc[["rate@0.001", "rate@0.1", "rate@1e-05"], "config.rates"]) == [
        1e-3,
        0.1,
        1e-5,
    ]
    assert runs.loc["recipe@slow-sgd", "config.recipes.lr"] == 0.01
    assert runs.loc["listed@1", "config.item.optimizer"] == "adam"
    assert runs.loc["composite@recipe0-3", "config.recipe.optimizer"] == "sgd"
    assert runs.loc["diverged", "config.train.steps"] == 8


def test_dvc_a_stage_with_no_metrics_is_no_run_and_its_outputs_are_no_results(recorded, projects):
    assert "majority_accuracy" in (projects / "dvc/data/stats.json").read_text()
    assert "majority_accuracy" not in set(recorded.metrics("dvc")["metric"])
    statuses = recorded.runs("dvc").set_index("name")["status"]
    assert "prepare" not in statuses
    assert statuses["crashed"] == "planned"


def test_dvc_an_edited_metrics_file_is_read_and_flagged(copy_of, scan):
    copy_of("dvc")
    table = scan({"metrics/sgd-0.json": {"val": {"acc": 0.5}}}).compare("optimizers")
    assert "is not the file that dvc.lock recorded" in " ".join(table.ledger.caveats()["message"])


def test_dvc_metrics_that_were_not_pulled_are_a_problem(copy_of, ledger):
    root = copy_of("dvc")
    (root / "diverged.json").unlink()
    ledger.scan(root)
    assert "try `dvc pull`" in ledger.problems()["reason"].item()


def test_dvc_a_stage_that_logs_with_dvclive_is_one_run_with_curves(copy_of, scan):
    copy_of("dvclive/optimizers/adam_s0", "dvclive")
    ledger = scan(
        {"dvc.yaml": "stages: {fit: {cmd: python fit.py, metrics: [dvclive/metrics.json]}}"}
    )
    assert list(ledger.runs()["name"]) == ["fit"]
    assert len(ledger.curves("fit", "val/loss")) == 8


def test_hydra_single_runs_custom_folders_and_a_second_sweep(recorded):
    assert sorted(recorded.runs("hydra", "accidents")["arm"]) == [
        "accident=crash",
        "accident=nan",
        *("lr=0.01", "lr=0.2", "lr=0.3", "lr=0.5"),
    ]


def test_hydra_jobs_that_override_only_the_seed_are_one_arm(copy_of, ledger):
    root = copy_of("hydra")
    for path in root.rglob("overrides.yaml"):
        path.write_text(path.read_text().replace("- optimizer=adam\n", ""))
    ledger.scan(root)
    table = ledger.compare("optimizers")
    assert list(table["arm"]) == ["default", "momentum", "sgd"]
    assert list(table["seeds"]) == [2, 2, 2]


def test_tensorboard_a_writer_for_each_split_is_one_run(scores):
    files = {
        f"logs/{arm}/{split}/events.out.tfevents.1.host": event_file([event(1, [("loss", value)])])
        for arm, split, value in [
            ("cnn", "train", 0.25),
            ("cnn", "validation", 0.5),
            ("rnn", "train", 1),
        ]
    }
    assert scores(files) == {
        ("cnn", "train/loss"): 0.25,
        ("cnn", "validation/loss"): 0.5,
        ("rnn", "train/loss"): 1,
    }


def test_lightning_counters_and_the_placeholder_are_no_metrics(recorded):
    logged = {"train/loss_step", "train/loss_epoch", "val/loss", "val/acc"}
    assert set(recorded.metrics("lightning-csv")["metric"]) == logged
    assert set(recorded.metrics("lightning-events")["metric"]) == logged


def test_lightning_a_logged_learning_rate_is_never_the_default_metric(scan):
    table = "lr-AdamW,step,train_loss_step\n0.001,49,\n,49,1.9\n"
    ledger = scan({"lightning_logs/version_0/metrics.csv": table})
    assert list(ledger.runs()["headline_metric"]) == ["train_loss_step"]


def test_trainer_the_newest_checkpoint_speaks_for_the_run(copy_of, ledger):
    root = copy_of("trainer/accidents/checkpoints_only", "out")
    (root / "out/checkpoint-8").rename(root / "out/checkpoint-10")  # after 4 only as a number
    ledger.scan(root)
    assert list(ledger.runs()["name"]) == ["out"]
    assert set(ledger.metrics()["step"]) == {8}


def test_trainer_a_broken_last_state_gives_way_to_the_one_before(copy_of, scan):
    copy_of("trainer/accidents/checkpoints_only", "out")
    ledger = scan({"out/checkpoint-8/trainer_state.json": '{"log_history": ['})
    assert set(ledger.metrics()["step"]) == {4}
    assert list(ledger.runs()["status"]) == ["unfinished"]
    assert len(ledger.problems()) == 1


@pytest.mark.parametrize("metric", ["loss", "train_loss"])
def test_trainer_a_diverged_loss_of_zero_does_not_win(recorded, projects, metric):
    state = json.loads((projects / "trainer/accidents/diverged/trainer_state.json").read_text())
    assert [entry["loss"] for entry in state["log_history"] if "loss" in entry][-1] == 0
    assert math.isnan(rows_of(recorded, "trainer", "diverged$").loc[metric, "value"])
    table = recorded.compare("accidents", metric, project="trainer")
    assert not table.dropna(subset="rank")["arm"].str.contains("diverged").any()


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ({"train/loss": 0, "train/grad_norm": math.nan}, math.nan),
        ({"train/loss": 0, "eval/loss": math.nan}, math.nan),
        ({"train/loss": 0, "train/grad_norm": 0.001}, 0),
        ({"train/loss": 0.5, "train/grad_norm": math.inf}, 0.5),
    ],
)
def test_trainer_its_zero_is_known_in_another_tools_log(scores, last, expected):
    log = event_file([event(1, [("train/loss", 2)]), event(2, last.items())])
    found = scores({"run/events.out.tfevents.1.host": log})["run", "train/loss"]
    assert found == pytest.approx(expected, nan_ok=True)


def test_trainer_only_listed_arguments_are_read(recorded):
    columns = set(recorded.runs("trainer").columns)
    assert {"config.seed", "config.lr_scheduler_type"} <= columns
    assert not [name for name in columns if "token" in name]


@pytest.mark.parametrize("project", ["optuna-db", "optuna-journal"])
def test_optuna_a_goal_is_offered_and_never_applied(recorded, project):
    with pytest.raises(hermes_nb.UndeclaredDirection, match="direction values_1 higher"):
        recorded.compare("pareto", "values_1", project=project)
    table = recorded.compare("pareto", "values_1", direction="lower", project=project)
    assert table["value"].is_monotonic_increasing


def test_trainer_a_goal_against_the_table_is_a_question(recorded):
    assert recorded.runs("trainer")["config.greater_is_better"].any()  # said of eval_loss
    with pytest.raises(hermes_nb.UndeclaredDirection, match=r"says lower.*stopped_early.*higher"):
        recorded.compare("accidents", "eval_loss", project="trainer")
    table = recorded.compare("accidents", "eval_loss", project="trainer", direction="lower")
    assert table.dropna(subset="rank")["arm"].iloc[-1] == "stopped_early"


def test_wandb_a_goal_is_offered_and_never_applied(projects, scan):
    (real,) = projects.glob("wandb-0.19/wandb/*-noname12/*.wandb")
    payloads = [p.replace(b"val/acc", b"val/zzz") for b in wandb_payloads(str(real)) for p in b]
    goal = field(12, field(1, "val/zzz") + field(8, 2))
    ledger = scan({real.name: wandb_file([*payloads, goal])})
    with pytest.raises(hermes_nb.UndeclaredDirection, match="goal suggests higher"):
        ledger.compare("accidents", "val/zzz")


@pytest.mark.parametrize(("version", "in_utc"), [("5.1.0", True), ("4.2.1", False)])
def test_optuna_times_are_in_utc_since_version_5(copy_of, version, in_utc):
    root = copy_of("optuna-db")
    with closing(sqlite3.connect(root / "studies.sqlite3")) as connection, connection:
        connection.execute("UPDATE version_info SET library_version = ?", [version])
    run, *_ = optuna_db.read(Unit(str(root), "studies.sqlite3", ()), ()).runs
    assert run.started.endswith("+00:00") == in_utc


@pytest.mark.parametrize("wrong", ['"step":"x"', '"step":[1]', f'"step":{10**400}'], ids=len)
def test_optuna_a_strange_operation_is_named(projects, scan, wrong):
    journal = (projects / "optuna-journal/studies.log").read_text().replace('"step":1', wrong)
    problems = scan({"studies.log": journal}).problems()
    assert "is not as Optuna writes it" in problems["reason"].item()


def test_sacred_numbers_too_large_to_keep_cost_only_themselves(copy_of, scan):
    copy_of("sacred/my_runs/1", "runs/1")
    logged = {"loss": {"steps": [1, 2**70, 3], "values": [2, 0.5, 10**400]}}
    metrics = scan({"runs/1/metrics.json": logged}).metrics().set_index("metric")
    assert metrics.loc["loss", "value"] == 0.5


def test_optuna_a_journal_that_is_being_written_loses_only_its_last_line(projects, scan):
    ledger = scan({"studies.log": (projects / "optuna-journal/studies.log").read_bytes()[:-9]})
    assert list(ledger.runs(family="pareto")["status"]) == ["finished", "unfinished"]
    assert ledger.problems().empty


@pytest.mark.parametrize(
    ("project", "headline"),
    [("stable-baselines3", "rollout/ep_rew_mean"), ("ultralytics", "metrics/accuracy_top1")],
)
def test_a_framework_is_ranked_on_its_own_headline(recorded, project, headline):
    assert set(recorded.runs(project)["headline_metric"]) == {headline}


def test_lightning_a_row_that_is_cut_short_is_left_out_and_named(scan):
    ledger = scan({"version_0/metrics.csv": "epoch,val_loss,step\n0,0.5,0\n1,0."})
    assert list(ledger.metrics()["value"]) == [0.5]
    assert "cut short" in ledger.problems()["reason"].item()


def test_hydra_the_last_override_of_a_key_names_the_arm(scan):
    files = {}
    for job, (overrides, lr) in enumerate([("[+lr=0.3, lr=0.1]", 0.1), ("[+lr=0.3]", 0.3)]):
        files[f"multirun/{job}/.hydra/overrides.yaml"] = overrides
        files[f"multirun/{job}/.hydra/config.yaml"] = f"lr: {lr}"
        files[f"multirun/{job}/.hydra/hydra.yaml"] = "hydra: {job: {name: fit}}"
        files[f"multirun/{job}/scores.json"] = {"acc": lr}
    table = scan(files).compare("fit")
    assert table[["arm", "value"]].values.tolist() == [["lr=0.3", 0.3], ["lr=0.1", 0.1]]


def test_dvclive_a_curve_under_any_name(scan):
    series = "timestamp\tstep\t#errors\n1700000000000\t0\t9\n1700000000001\t1\t4\n"
    metrics = scan({"dvclive/plots/metrics/#errors.tsv": series}).metrics()
    assert metrics[["metric", "value", "points"]].values.tolist() == [["#errors", 4, 2]]


def test_sacred_commands_are_arms(scan):
    files = {}
    for n, (command, seed) in enumerate([("plain", 1), ("plain", 2), ("ours", 1), ("ours", 2)], 1):
        about = {"status": "COMPLETED", "experiment": {"name": "study"}, "command": command}
        files[f"runs/{n}/run.json"] = about | {"result": {"acc": n / 8}}
        files[f"runs/{n}/config.json"] = {"seed": seed}
    table = scan(files).compare("study")
    assert table[["arm", "value"]].values.tolist() == [["ours", 0.4375], ["plain", 0.1875]]


def monitor(header, rows):
    return f'#{{"t_start": 1}}\n{header}\n' + "".join(f"{row}\n" for row in rows)


def test_a_monitors_extra_columns_are_means_of_the_last_episodes(scan):
    rows = [f"1,10,{t},{t > 125},{'' if t % 2 else t},maze" for t in range(1, 151)]
    ledger = scan({"ppo/monitor.csv": monitor("r,l,t,is_success,cost,level", rows)})
    assert ledger.metrics().set_index("metric")["value"].to_dict() == {
        "rollout/ep_rew_mean": 1,
        "rollout/ep_len_mean": 10,
        "rollout/success_rate": 0.25,
        "rollout/cost": 76,  # of the 75 episodes that have one
    }


def test_extra_columns_follow_their_episodes_across_environments(scan):
    late = [f"1,10,{t},True" for t in range(101, 181)]
    early = [f"1,10,{t},False" for t in range(1, 101)]
    header = "r,l,t,is_success"
    files = {
        "ppo/0.monitor.csv": monitor(header, late),
        "ppo/1.monitor.csv": monitor(header, early),
    }
    assert scan(files).metrics().set_index("metric").loc["rollout/success_rate", "value"] == 0.8


def test_a_monitor_adds_only_what_the_progress_file_lacks(scan):
    files = {
        "ppo/progress.csv": "time/total_timesteps,rollout/ep_rew_mean\n10,3\n20,7\n",
        "ppo/monitor.csv": monitor("r,l,t,is_success", ["1,10,1,True", "1,10,2,False"]),
    }
    values = scan(files).metrics().set_index("metric")["value"]
    assert (values["rollout/ep_rew_mean"], values["rollout/success_rate"]) == (7, 0.5)


def test_a_monitor_that_was_appended_to_ends_with_its_later_episodes(scan):
    first = "".join(f"1,10,{t}\n" for t in range(1, 301))
    resumed = "".join(f"5,10,{t}\n" for t in range(1, 101))
    metrics = scan({"ppo/monitor.csv": f'#{{"t_start": 1}}\nr,l,t\n{first}{resumed}'}).metrics()
    assert metrics.set_index("metric").loc["rollout/ep_rew_mean", "value"] == 5
