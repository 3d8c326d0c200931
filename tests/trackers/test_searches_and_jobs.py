"""Searches, vision toolboxes and Slurm: what each tool reports as its result."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

from hermes_nb.trackers import slurm
from hermes_nb.trackers.by_content import FORMATS

ROOT = Path(__file__).parents[2]
SEARCHES = ROOT / "fixtures/trackers/harnesses/scikit-learn"


def test_every_format_has_a_row_in_the_manual():
    manual = (ROOT / "docs/trackers.md").read_text(encoding="utf-8")
    assert [tool.name for tool in (*FORMATS, slurm.ADAPTER) if f"`{tool.name}`" not in manual] == []


@pytest.mark.parametrize(
    ("family", "metric"),
    [("neighbours", "test_score"), ("ridge", "test_mae"), ("ridge", "test_r2")],
)
def test_candidates_are_ranked_as_scikit_learn_ranks_them_and_paired_by_fold(
    ledger, family, metric
):
    ledger.scan(SEARCHES)
    answers = json.loads(SEARCHES.with_suffix(".json").read_text())
    theirs = {
        ",".join(f"{key}={value}" for key, value in answer["config"].items()): answer
        for answer in answers
        if (answer["family"], answer["metric"]) == (family, metric)
    }
    table = ledger.compare(family, f"mean_{metric}", direction="higher")
    assert set(table["arm"]) == set(theirs)
    assert list(table["value"]) == pytest.approx([theirs[arm]["value"] for arm in table["arm"]])
    assert list(table["rank"]) == [theirs[arm]["rank"] for arm in table["arm"]]
    assert table.ledger.verdict.evidence == "folds"


@pytest.mark.parametrize("orient", ["list", "dict", "records"])
def test_cv_results_as_json(scan, orient):
    frame = pd.read_csv(SEARCHES / "ridge.csv", index_col=0)
    table = scan({"ridge.json": frame.to_dict(orient)}).compare("ridge", "test_r2")
    assert list(table["value"]) == pytest.approx(sorted(frame["mean_test_r2"], reverse=True))
    assert list(table["seeds"]) == [5, 5, 5]


def test_a_fold_whose_fit_failed_is_no_score_and_none_is_a_choice(scan):
    frame = pd.read_csv(SEARCHES / "ridge.csv", index_col=0)
    frame.loc[0, ["param_alpha", "params"]] = None, "{'alpha': None}"
    frame.loc[1, "split0_test_r2"] = None
    text = io.StringIO()
    frame.to_csv(text)
    ledger = scan({"ridge.csv": text.getvalue()})
    assert set(ledger.runs()["arm"]) == {"alpha=None", "alpha=100", "alpha=10000"}
    assert ledger.metrics().query("metric == 'test_r2'")["value"].isna().sum() == 1


@pytest.mark.parametrize(
    ("project", "metric"),
    [
        ("ray-tune", "val/loss"),
        ("keras-tuner", "val/loss"),
        ("mmengine", "val/loss"),
        ("detectron2", "bbox/AP"),
    ],
)
def test_the_default_metric_is_the_tools_own(copy_of, ledger, project, metric):
    ledger.scan(copy_of(project))
    assert str(ledger.compare("optimizers")).startswith(f"optimizers: {metric}, ")


def test_ray_trials_without_their_experiments_state(copy_of, ledger):
    root = copy_of("ray-tune")
    for path in list(root.rglob("experiment_state-*")):
        path.unlink()
    ledger.scan(root)
    assert list(ledger.compare("optimizers")["seeds"]) == [2, 2, 2]
    assert sorted(ledger.runs(family="accidents")["status"]) == ["failed", "unknown", "unknown"]


def test_mmengine_launches_with_other_settings_in_one_folder_are_other_runs(copy_of, ledger):
    for arm in ("adam_seed0", "sgd_seed0"):
        root = copy_of(f"mmengine/work_dirs/optimizers/{arm}", "work_dirs/digits")
    ledger.scan(root)
    assert len(ledger.compare("digits")) == 2


def test_a_config_is_parsed_and_never_run(copy_of, ledger):
    root = copy_of("mmengine/work_dirs/optimizers/adam_seed0", "work_dirs/adam")
    (config,) = root.rglob("config.py")
    config.write_text("size = len('four')\nmodel = dict(depth=50)\nraise SystemExit\n")
    ledger.scan(root)
    (run,) = ledger.runs().to_dict("records")
    assert (run["config.size"], run["config.model.depth"]) == ("len('four')", 50)


def epochs(*numbers):
    return "".join(f"Epoch {n} val_acc: 0.{n}125\n" for n in numbers)


# Typed from Slurm's source.
CANCELLED = "slurmstepd: error: *** JOB 4815 ON n1 CANCELLED AT 2026-01-05T10:00:00{} ***\n"
TIMED_OUT = CANCELLED.format(" DUE TO TIME LIMIT")
ENDINGS = [
    CANCELLED.format(""),
    TIMED_OUT,
    CANCELLED.format(" DUE TO PREEMPTION"),
    "[2026-01-05T10:00:00.001] error: Detected 1 oom_kill event in StepId=4815.batch. Some of the "
    "step tasks have been OOM Killed.\n",
    "slurmstepd: error: Detected 2 oom-kill event(s) in step 4815.batch cgroup.\n",
    "srun: error: n1: task 0: Out Of Memory\n",
]


@pytest.mark.parametrize(
    ("log", "status"),
    [
        *((epochs(1, 2) + ending, "failed") for ending in ENDINGS),
        (epochs(1, 2) + TIMED_OUT + epochs(3), "failed"),
        (epochs(1, 2) + TIMED_OUT + "Resuming from last.pt\n" + epochs(3, 4), "unknown"),
        (epochs(1, 2) + CANCELLED.format(" DUE TO JOB REQUEUE") + epochs(3, 4), "unknown"),
        (epochs(1, 2) + "slurmstepd: error: couldn't chdir to /scratch\n", "unknown"),
    ],
)
def test_how_slurm_ended_a_job_is_its_status(scan, log, status):
    assert list(scan({"slurm-4815.out": log}).runs()["status"]) == [status]


@pytest.mark.parametrize("errors", ["logs/train_4816.err", "errors/train_4816.err"])
def test_the_ending_may_be_in_the_error_file(scan, errors):
    logs = {"logs/train_4815.out": epochs(1, 2, 3), "logs/train_4816.out": epochs(7, 8)}
    ledger = scan(logs | {errors: TIMED_OUT})
    assert list(ledger.runs().sort_values("name")["status"]) == ["unknown", "failed"]
    assert ledger.problems().empty


@pytest.mark.parametrize("store", [".aim", ".neptune"])
def test_a_store_that_is_not_read_is_a_problem(scan, store):
    problems = scan({f"{store}/meta/index": b"\0"}).problems()
    assert [Path(path).name for path in problems["path"]] == [store]
    assert "not read" in problems["reason"].iloc[0]
