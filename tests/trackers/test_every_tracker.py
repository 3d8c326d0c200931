"""What holds for each tracker alike."""

import math
import re
from pathlib import Path

import pytest

from hermes_nb.trackers import TRACKERS

PROJECTS = sorted(
    p.name for p in (Path(__file__).parents[2] / "fixtures/trackers/projects").iterdir()
)
SWEEPS = [name for name in PROJECTS if name not in ("stable-baselines3", "ultralytics")]
LOSS = {"dvc": "val.loss", "trainer": "eval_loss"}


@pytest.mark.parametrize("project", SWEEPS)
def test_the_sweep_has_three_arms_of_two_seeds_and_the_same_leader(recorded, project):
    table = recorded.compare("optimizers", LOSS.get(project, "val/loss"), project=project)
    assert list(table["arm"]) == ["adam", "momentum", "sgd"]
    assert list(table["seeds"]) == [2, 2, 2]
    assert list(table["value"]) == pytest.approx([0.494478, 1.829524, 2.170163], abs=1e-5)
    assert table.ledger.verdict.leader == "adam"
    assert sorted(recorded.runs(project, "optimizers")["seed"]) == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("project", SWEEPS)
def test_a_comparison_names_its_reader_and_its_final_value_once(recorded, project):
    (reader,) = set(recorded.runs(project, "optimizers")["adapter"])
    final = next(adapter.final for adapter in TRACKERS if adapter.name == reader)
    shown = " ".join(str(recorded.compare("optimizers", project=project)).split())
    assert shown.count(final) == 1
    assert f"Reader: {reader}" in shown


def test_every_reader_has_a_recorded_project_and_a_row_in_the_manual(recorded):
    names = {adapter.name for adapter in TRACKERS}
    assert set(recorded.runs()["adapter"]) == names
    manual = (Path(__file__).parents[2] / "docs/trackers.md").read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_no_name_is_only_a_hash_or_a_time(recorded):
    for name in recorded.runs()["name"]:
        assert re.search("optimizer|accident|sgd|adam|momentum|[a-z]{4,}[/@=]|^[a-z]+$", name), name


@pytest.mark.parametrize(
    ("project", "left_out"),
    [
        ("wandb", {"crashed": "failed", "killed": "unfinished"}),
        ("wandb-0.17", {"crashed": "failed", "killed": "unfinished"}),
        ("mlflow-db", {"crashed": "failed", "killed": "failed", "abandoned": "unfinished"}),
        ("mlflow-files", {"crashed": "failed", "killed": "failed", "abandoned": "unfinished"}),
        ("sacred", {"accident=crash": "failed", "accident=interrupt": "failed"}),
        ("optuna-db", {"trial_1": "failed", "trial_3": "failed"}),
        ("optuna-journal", {"trial_1": "failed", "trial_3": "failed"}),
        ("trainer", {"crashed": "unfinished"}),
    ],
)
def test_a_failed_killed_or_pruned_run_is_shown_and_never_ranked(recorded, project, left_out):
    runs = recorded.runs(project, "accidents")
    table = recorded.compare("accidents", direction="lower", project=project).set_index("arm")
    for part, status in left_out.items():
        (run,) = runs[runs["name"].str.contains(part)].to_dict("records")
        assert run["status"] == status
        assert math.isfinite(run["headline_value"])
        assert table["rank"].isna()[run["arm"]]


@pytest.mark.parametrize(
    "project",
    ["wandb", "wandb-0.17", "mlflow-db", "mlflow-files", "dvclive", "trackio", "tensorboard"],
)
def test_a_diverged_run_keeps_its_nan_and_has_no_rank(recorded, project):
    row = recorded.metrics(project).query("arm == 'diverged' and metric == 'val/loss'").squeeze()
    assert math.isnan(row["value"])
    assert row["min"] == pytest.approx(0.917509, abs=1e-6)
    table = recorded.compare("accidents", "val/loss", project=project).set_index("arm")
    assert table["rank"].isna()["diverged"]


@pytest.mark.parametrize(
    "project",
    ["wandb", "wandb-0.19", "wandb-0.17", "mlflow-db", "mlflow-files", "dvclive", "trackio"],
)
def test_a_resumed_run_is_one_run_with_one_curve(recorded, project):
    curve = recorded.curves("accidents", "val/loss", project=project)
    curve = curve[curve["arm"] == "resumed"]
    assert curve["name"].nunique() == 1
    assert list(curve["step"]) == list(range(8))


def test_what_was_deleted_stays_out(recorded):
    assert [name for name in recorded.runs()["name"] if re.search("deleted|dropped", name)] == []


@pytest.mark.parametrize(
    "project",
    ["wandb", "wandb-0.19", "wandb-0.17", "mlflow-db", "mlflow-files", "sacred", "trackio"],
)
def test_the_script_and_the_commit_are_kept(recorded, project):
    shown = str(recorded.detail(project, recorded.runs(project, "optimizers")["name"].iloc[0]))
    assert "train.py" in shown
    assert re.search("[0-9a-f]{40}", shown)


@pytest.mark.parametrize("project", ["mlflow-db", "mlflow-files", "sacred", "dvc", "hydra"])
def test_recorded_data_reaches_the_corpus_guard(recorded, project):
    assert recorded.compare("optimizers", project=project).ledger.verdict.corpus.state == "same"


@pytest.mark.parametrize("project", PROJECTS)
@pytest.mark.parametrize("content", [b"", b"[1]\n", b'{"new": {"key": [null]}}\n'])
def test_files_with_nothing_known_in_them_break_no_reader(copy_of, ledger, project, content):
    """Every other file is replaced, so that sound files meet strange ones."""
    root = copy_of(project)
    for path in sorted(filter(Path.is_file, root.rglob("*")))[len(content) % 2 :: 2]:
        path.write_bytes(content)
    ledger.scan(root)
    assert [why for why in ledger.problems()["reason"] if "reader failed" in why] == []


def test_empty_folders_give_no_run_and_no_problem(tmp_path, ledger):
    folders = ["wandb/run-20260101_000000-abcd1234/files", "mlruns/0", "dvclive/plots/metrics"]
    folders += ["outputs/.hydra", "lightning_logs/version_0", "out/checkpoint-1", "trackio/inbox"]
    for folder in folders:
        (tmp_path / "project" / folder).mkdir(parents=True)
    assert list(ledger.scan(tmp_path / "project")["runs"]) == [0]
    assert ledger.problems().empty


@pytest.mark.parametrize(
    ("project", "optional"),
    [
        ("wandb-0.17", "wandb-*.json"),
        ("mlflow-files", "params/*"),
        ("sacred", "metrics.json"),
        ("dvc", "dvc.lock"),
        ("dvclive", "params.yaml"),
        ("hydra", "hydra.yaml"),
        ("lightning-csv", "hparams.yaml"),
        ("trainer", "training_args.bin"),
        ("ultralytics", "args.yaml"),
    ],
)
def test_a_missing_optional_file_costs_no_run(recorded, copy_of, ledger, project, optional):
    root = copy_of(project)
    paths = list(root.rglob(optional))
    assert paths
    for path in filter(Path.is_file, paths):
        path.unlink()
    ledger.scan(root)
    assert len(ledger.runs()) == len(recorded.runs(project))
    assert ledger.problems().empty


@pytest.mark.parametrize(
    "project",
    ["mlflow-files", "sacred", "dvc", "dvclive", "hydra", "lightning-csv", "optuna-journal"],
)
def test_a_checkout_with_windows_line_ends_gives_the_same_rows(recorded, copy_of, ledger, project):
    root = copy_of(project)
    for path in filter(Path.is_file, root.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    ledger.scan(root)
    columns = ["name", "arm", "seed", "status", "metric", "value", "step", "points"]
    assert ledger.metrics()[columns].to_csv() == recorded.metrics(project)[columns].to_csv()
    assert ledger.problems().empty
