import dataclasses
import math
import shutil

import pytest
from pandas.testing import assert_frame_equal

from hermes_nb import Ledger, LedgerError, layout
from hermes_nb.adapter import Adapter, Unit
from hermes_nb.runs import assembling


def snapshot(root):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in (root, *root.rglob("*"))
    }


def test_a_scan_reports_each_project(ledger, write, sweep):
    report = ledger.scan(write(sweep()))
    assert report.to_dict("records") == [
        {"project": "project", "status": "ok", "runs": 6, "families": 1, "skipped": 0, "note": ""}
    ]


def test_two_scans_give_identical_rows(ledger, tmp_path, fixtures, rows):
    ledger.scan(fixtures / "research")
    first, frame = rows(ledger), ledger.runs()
    ledger.scan(fixtures / "research")
    other = Ledger(tmp_path / "other.db")
    other.scan(fixtures / "research")
    assert first[1]
    assert rows(ledger) == first == rows(other)
    assert_frame_equal(other.runs(), frame)


def test_a_scanned_folder_is_unchanged(ledger, tmp_path, fixtures):
    root = shutil.copytree(fixtures, tmp_path / "copy", symlinks=True)
    before = snapshot(root)
    ledger.scan(root / "research")
    ledger.scan(root / "trackers", workspace=True)
    for project, family in ledger.families()[["project", "family"]].itertuples(index=False):
        ledger.curves(family, project=project)
    assert snapshot(root) == before


def test_an_unsupported_project_says_what_was_seen(ledger, write):
    root = write({"train.py": "", "model.py": "", "plots/loss.png": b"\x89PNG"})
    (report,) = ledger.scan(root).to_dict("records")
    assert report["status"] == "unsupported"
    assert report["note"] == "no results among 3 files (2 .py, 1 .png)"


def test_an_unreadable_file_is_a_problem_and_the_scan_goes_on(ledger, write, sweep):
    root = write({**sweep(), "results/abl_deep_seed0.json": '{"val_loss": 0.'})
    (report,) = ledger.scan(root).to_dict("records")
    assert (report["status"], report["runs"], report["skipped"]) == ("partial", 6, 1)
    (problem,) = ledger.problems().to_dict("records")
    assert problem["path"] == str(root / "results/abl_deep_seed0.json")
    assert "JSON" in problem["reason"]


@pytest.mark.parametrize("stage", ["claim", "read"])
def test_a_fault_in_an_adapter_is_a_problem_row(ledger, write, sweep, monkeypatch, stage):
    def claim(tree):
        return [Unit(tree.root, "x.odd", ("x.odd",))]

    broken = Adapter("odd", 1, "", claim, lambda unit, wanted: None)
    broken = dataclasses.replace(broken, **{stage: lambda *arguments: 1 / 0})
    monkeypatch.setattr(assembling, "ADAPTERS", (broken, *assembling.ADAPTERS))
    assert ledger.scan(write({**sweep(), "x.odd": "?"}))["runs"].tolist() == [6]
    assert ledger.problems()["reason"].tolist() == [
        "the odd reader failed: ZeroDivisionError: division by zero"
    ]


@pytest.mark.parametrize(
    ("folder", "marker"),
    [(".git", "HEAD"), ("node_modules", "x"), ("env", "pyvenv.cfg"), ("c", "CACHEDIR.TAG")],
)
def test_the_walk_stays_out_of_tools_folders(ledger, write, sweep, folder, marker):
    root = write({**sweep(), **sweep(f"{folder}/results", "other"), f"{folder}/{marker}": ""})
    assert ledger.scan(root)["runs"].tolist() == [6]
    (reason,) = ledger.why(root / folder / "results/other_base_seed0.json")["reason"]
    assert "environment" in reason or "cache" in reason or "does not enter" in reason


def test_numbers_survive_the_store_exactly(ledger, write):
    values = {"a": 0.1 + 0.2, "b": math.inf, "c": -math.inf, "d": 5e-324, "e": math.nan}
    ledger.scan(
        write({f"run_{k}.json": {"val_loss": v, "max_norm": math.inf} for k, v in values.items()})
    )
    stored = ledger.metrics().query("metric == 'val_loss'")["value"].tolist()
    assert list(map(repr, stored)) == list(map(repr, values.values()))


def test_a_ledger_inside_the_project_is_not_one_of_its_files(write, sweep, opened):
    root = write(sweep())
    ledger = Ledger(root / "results" / "hermes.db")
    ledger.scan(root)
    assert ledger.scan(root)[["runs", "skipped"]].values.tolist() == [[6, 0]]
    ledger.compare("abl")  # the first one remembers its layout
    written = ledger.path.stat().st_mtime_ns
    ledger.compare("abl")
    assert ledger.path.stat().st_mtime_ns == written


def test_an_interrupted_scan_keeps_the_projects_that_it_finished(ledger, write, sweep, tmp_path):
    for name in "ab":
        write(sweep(), f"ws/{name}")
    ledger.scan(tmp_path / "ws", workspace=True)
    for name in "ab":
        write(sweep(deep=0.5), f"ws/{name}")

    def interrupt(done, total, what):
        if what == "Reading b":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ledger.scan(tmp_path / "ws", workspace=True, progress=interrupt)
    assert ledger.names("arm", "a") == ["base", "deep", "wide"]
    assert ledger.names("arm", "b") == ["base", "wide"]


def test_a_fault_in_grouping_costs_one_project_and_none_of_its_rows(
    ledger, write, sweep, monkeypatch
):
    def group(runs, project, declared, real=layout.group):
        return real(runs, project, declared) if project == "good" else [][0]

    root = write(sweep(), "ws/bad").parent
    ledger.scan(root, workspace=True)
    write(sweep(deep=0.5), "ws/bad")
    write(sweep(), "ws/good")
    monkeypatch.setattr(layout, "group", group)
    report = ledger.scan(root, workspace=True)
    assert report[["status", "runs"]].values.tolist() == [["partial", 6], ["ok", 6]]
    assert report["note"][0].startswith("the scan failed: IndexError")


def test_a_malformed_declaration_names_its_line_and_changes_nothing(ledger, write, sweep, rows):
    root = write(sweep())
    ledger.scan(root)
    before = rows(ledger)
    write({**sweep(deep=0.5), "families.toml": "[family.abl]\nmetric = \n"})
    with pytest.raises(LedgerError, match=r"families\.toml:2"):
        ledger.scan(root)
    assert rows(ledger) == before


def test_a_declaration_that_matches_nothing_is_reported(ledger, write, sweep):
    root = write(
        {
            **sweep(),
            "metric_direction.toml": '[metric_direction]\nval_loss = "lower"\nregert = "lower"\n',
            "families.toml": '[family.alb]\nmetric = "val_loss"\n',
        }
    )
    ledger.scan(root)
    problems = dict(ledger.problems()[["path", "reason"]].values)
    assert set(problems) == {f"{root}/metric_direction.toml:3", f"{root}/families.toml:1"}
    assert "regert" in problems[f"{root}/metric_direction.toml:3"]


def test_a_shared_declaration_need_only_match_in_one_project(ledger, write, sweep):
    write(sweep(), "ws/a")
    write({"run_x.json": {"regret": 1.0, "val_acc": 0.5}}, "ws/b")
    declared = '[metric_direction]\nval_loss = "lower"\nnowhere = "lower"\n'
    root = write({"metric_direction.toml": declared}, "ws")
    assert ledger.scan(root, workspace=True)["status"].tolist() == ["ok", "ok"]
    assert ledger.problems()["path"].tolist() == [f"{root}/metric_direction.toml:3"]
