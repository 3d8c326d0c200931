"""Our rows against what each tool's own read API answered about the same files."""

import json
import math
import re
import sys
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest

ANSWERS = {
    # MLflow's database answers with the largest number where an infinity was logged.
    path.stem: json.loads(path.read_text().replace(repr(sys.float_info.max), "Infinity"))
    for path in sorted((Path(__file__).parents[2] / "fixtures/trackers/answers").glob("*.json"))
}
STATUSES = {
    "finished": ("finished", "FINISHED", "COMPLETED", "COMPLETE", "TERMINATED"),
    "failed": ("failed", "FAILED", "KILLED", "INTERRUPTED", "FAIL", "PRUNED", "ERROR"),
    "unfinished": ("running", "RUNNING", "PENDING"),  # Ray saves a running trial as pending
    "planned": ("WAITING",),
}
# Where we differ from a tool on purpose. A test of its own gives our value for each.
NO_RUN = {"search"}  # an MLflow parent that only holds nested runs
NEVER_RAN = {"dvc": ["crashed"]}  # DVC has no metrics to show for it; we list it as planned
HIDDEN_NAN = {"loss", "train_loss"}  # the Trainer reports these as finite after it diverged
COUNTERS = {"step", "epoch"}

each_project = pytest.mark.parametrize("project", ANSWERS)


def pairs(recorded, project):
    """Each answer with our one row for it. A tool's name for a run is a whole part of ours."""
    rows = recorded.runs(project).to_dict("records")
    for answer in ANSWERS[project]:
        if answer["run"] not in NO_RUN:
            own = re.compile(rf"(^|[/@]|\d-){re.escape(answer['run'])}($|/)")
            (row,) = [row for row in rows if own.search(row["name"])]
            yield answer, row


def comparable(answer, kind):
    hidden = HIDDEN_NAN if answer["run"].startswith("accidents/diverged") else set()
    return {k: v for k, v in answer.get(kind, {}).items() if k not in hidden | COUNTERS}


def same(value, project):
    # Lightning answers in float64, and its event files hold float32.
    rel = 1e-6 if project == "lightning-events" else 1e-12
    return pytest.approx(value, rel=rel, abs=0, nan_ok=True)


def flat(config, prefix=""):
    for key, value in config.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def test_every_project_has_answers(projects):
    assert sorted(path.name for path in projects.iterdir()) == sorted(ANSWERS)


def test_every_project_is_read_without_a_problem(recorded):
    assert recorded.problems().to_dict("records") == []


@each_project
def test_the_runs_are_the_tools_runs(recorded, project):
    matched = [row["name"] for _, row in pairs(recorded, project)]
    assert sorted(matched + NEVER_RAN.get(project, [])) == sorted(recorded.runs(project)["name"])


@each_project
def test_final_values(recorded, project):
    ours = recorded.metrics(project).set_index(["name", "metric"])["value"].to_dict()
    theirs = {
        (row["name"], metric): value
        for answer, row in pairs(recorded, project)
        for metric, value in comparable(answer, "final").items()
    }
    assert theirs
    assert {key: ours.get(key) for key in theirs} == same(theirs, project)


@each_project
def test_settings(recorded, project):
    for answer, row in pairs(recorded, project):
        for key, value in flat(answer.get("config", {})):
            ours = row[f"config.{key}"]
            if value in (None, "none"):  # text that spells a value is read as that value
                assert ours == "none", (row["name"], key)
            elif str(value) == "nan":
                assert ours == "nan", (row["name"], key)
            elif project.startswith("mlflow") and not isinstance(ours, str):  # it keeps text
                assert ours == float(value), (row["name"], key)
            else:
                assert ours == value, (row["name"], key)


@each_project
def test_status_and_start(recorded, project):
    for answer, row in pairs(recorded, project):
        if "status" in answer:
            assert answer["status"] in STATUSES[row["status"]], row["name"]
        if answer.get("started"):
            started = datetime.fromisoformat(str(row["started"])).timestamp()
            assert started == math.floor(answer["started"]), row["name"]


@each_project
def test_script_commit_and_data(recorded, project):
    for answer, row in pairs(recorded, project):
        wanted = [answer[key] for key in ("script", "commit") if key in answer]
        wanted += answer.get("digests", [])
        if wanted:
            shown = str(recorded.detail(project, row["name"]))
            assert [word for word in wanted if word not in shown] == [], row["name"]


def curves_in(answer, project):
    curves = comparable(answer, "curves")
    if answer.get("reported"):
        objective = next(iter(answer["goals"]))
        returned_another = answer["final"].get(objective) == math.inf
        curves["intermediate_value" if returned_another else objective] = answer["reported"]
    if project.startswith("mlflow"):  # it lists points in no order, and takes the largest as final
        curves = {
            name: sorted(points, key=lambda point: point[0]) for name, points in curves.items()
        }
    else:
        curves = {name: as_one_history(points) for name, points in curves.items()}
    if answer["run"] == "accidents/stopped_early":  # its closing evaluation is of the first step
        curves |= {name: curves[name][:-1] for name in ("eval_loss", "eval_accuracy")}
    return curves


def as_one_history(points):
    """These tools list every point that was written, also those that a resume replaced."""
    kept = []
    for step, value in points:
        if kept and step < kept[-1][0]:
            kept = [point for point in kept if point[0] < step]
        kept.append((step, value))
    return kept


@pytest.mark.parametrize(
    "project", [p for p in ANSWERS if any(curves_in(answer, p) for answer in ANSWERS[p])]
)
def test_curves_with_their_steps_and_extremes(recorded, project):
    families = recorded.runs(project).groupby("family")["name"]
    points = pd.concat(
        pd.DataFrame(recorded.curves(family, project=project)) for family in families.groups
    )
    ours = dict(iter(points.groupby(["name", "metric"])))
    summaries = recorded.metrics(project).set_index(["name", "metric"]).to_dict("index")
    for answer, row in pairs(recorded, project):
        for metric, theirs in curves_in(answer, project).items():
            key = row["name"], metric
            curve, summary = ours[key], summaries[key]
            assert summary["points"] == len(curve), key
            numbers = curve["value"].dropna()
            assert [summary["min"], summary["max"]] == same([numbers.min(), numbers.max()], project)
            is_kept = answer["run"] == "accidents/stopped_early" and summary["step"] == 1
            assert is_kept or summary["step"] == curve["step"].iloc[-1], key
            if project == "wandb-0.17":  # leet misses the row that `finish` flushes
                curve = curve[curve["step"].isin([step for step, _ in theirs])]
            steps, values = zip(*theirs, strict=True)
            assert list(curve["step"]) == list(steps), key
            assert list(curve["value"]) == same(list(values), project), key


@pytest.mark.parametrize("family", ["optimizers", "accidents"])
def test_the_rows_that_leet_misses_are_those_of_the_same_script_in_a_newer_wandb(recorded, family):
    def points(project):
        rows = pd.DataFrame(recorded.curves(family, "val/acc", project=project))
        rows = rows[~rows["name"].str.startswith("killed")]  # each version flushes on its own
        return sorted(zip(rows["arm"].str[:4], rows["step"], rows["value"], strict=True))

    assert points("wandb-0.17") == points("wandb")
