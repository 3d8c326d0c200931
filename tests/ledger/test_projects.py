import shutil

import pytest

from hermes_nb import Ledger, LedgerError


@pytest.fixture
def workspace(write, sweep, tmp_path):
    write({**sweep(), "pyproject.toml": ""}, "ws/alpha")
    write(sweep(family="other"), "ws/beta")
    return tmp_path / "ws"


def test_a_folder_of_marked_folders_is_a_workspace(ledger, workspace):
    assert ledger.scan(workspace)["project"].tolist() == ["alpha", "beta"]


def test_a_marked_folder_is_one_project_unless_told_otherwise(ledger, workspace):
    (workspace / ".git").mkdir()
    assert ledger.scan(workspace)["project"].tolist() == ["ws"]
    assert ledger.scan(workspace, workspace=True)["project"].tolist() == ["alpha", "beta"]
    assert ledger.names("project") == ["alpha", "beta"]
    ledger.scan(workspace)
    assert ledger.names("project") == ["ws"]


def test_requirements_saved_with_each_run_make_no_workspace(ledger, write):
    files = {f"{arm}/metrics.json": {"val_loss": len(arm)} for arm in ("base", "wider")}
    root = write({**files, "base/requirements.txt": "numpy", "wider/requirements.txt": "numpy"})
    assert ledger.scan(root)[["project", "runs"]].values.tolist() == [["project", 2]]


def test_results_lying_loose_in_a_workspace_are_not_lost(ledger, workspace, write, sweep):
    write(sweep(".", "loose"), "ws")
    assert dict(ledger.scan(workspace)[["project", "runs"]].values) == {
        "alpha": 6,
        "beta": 6,
        "ws": 6,
    }
    assert len(ledger.runs()) == 18


def test_one_project_of_a_workspace(ledger, workspace):
    assert ledger.scan(workspace, project="Beta")["project"].tolist() == ["beta"]
    with pytest.raises(LedgerError, match="Nearest: alpha"):
        ledger.scan(workspace, project="alpah")


def test_a_project_scanned_alone_keeps_its_workspaces_declarations(ledger, workspace):
    (workspace / "families.toml").write_text('[family.abl]\nbaseline = "base"\n')
    ledger.scan(workspace)
    ledger.scan(workspace / "alpha")
    assert ledger.compare("abl").set_index("arm")["gap"]["wide"] == -1


def test_folders_of_one_name_stay_two_projects(ledger, write, sweep):
    ledger.scan(write(sweep(), "first/exp"))
    second = write(sweep(base=5.0, wide=7.0), "second/exp")
    assert ledger.scan(second)["project"].tolist() == ["exp@second"]
    with pytest.raises(LedgerError, match=r"exp, exp@second.*--project"):
        ledger.compare("abl")
    assert ledger.compare("abl", project="exp")["arm"][0] == "wide"
    assert ledger.compare("abl", project="exp@second")["arm"][0] == "base"
    assert ledger.compare("abl", project=str(second))["arm"][0] == "base"


@pytest.mark.parametrize("order", [1, -1])
def test_a_folder_and_its_subfolder_repeat_no_run(ledger, write, sweep, order):
    root = write({**sweep(), **sweep("old", "old")})
    for folder in [root, root / "results"][::order]:
        ledger.scan(folder)
    assert len(ledger.runs()) == 12
    assert ledger.compare("abl")["seeds"].tolist() == [3, 3]
    assert len(ledger.runs(project="results")) == 6


def test_a_kernel_that_scans_a_subfolder_sees_the_same_whatever_came_before(ledger, write, sweep):
    root = write({**sweep(), **sweep("old", "old")})
    ledger.scan(root)
    kernel = Ledger(ledger.path)
    assert len(kernel.scoped().runs()) == 12
    kernel.scan(root / "results")
    assert kernel.scoped().names("project") == ["results"]
    assert set(kernel.scoped().runs()["project"]) == {"results"}
    with pytest.raises(LedgerError, match="--project project"):
        kernel.scoped().compare("old")


def test_a_hidden_subfolder_scanned_by_name_is_not_taken_for_a_repeat(ledger, write, sweep):
    root = write({**sweep(), **sweep(".archive", "old")})
    ledger.scan(root)
    ledger.scan(root / ".archive")
    assert len(ledger.runs()) == 12


@pytest.mark.parametrize("place", ["elsewhere/project", "renamed"])
def test_a_moved_folder_replaces_its_old_self(ledger, write, sweep, tmp_path, place):
    ledger.scan(root := write(sweep()))
    (tmp_path / "elsewhere").mkdir()
    moved = root.rename(tmp_path / place)
    ledger.scan(moved)
    assert ledger.names("project") == [moved.name]
    assert all(path.startswith(str(moved)) for path in ledger.runs()["source_path"])


def test_a_project_renamed_within_its_workspace_is_one_project(ledger, workspace):
    (workspace / "docs").mkdir()
    ledger.scan(workspace)
    (workspace / "beta").rename(workspace / "gamma")
    (workspace / "docs").rmdir()
    assert ledger.scan(workspace)["project"].tolist() == ["alpha", "gamma"]
    assert ledger.names("project") == ["alpha", "gamma"]


def test_a_moved_workspace_keeps_its_projects_names(ledger, workspace):
    (workspace / "docs").mkdir()
    ledger.scan(workspace)
    ledger.scan(workspace.rename(workspace.with_name("moved")))
    assert ledger.names("project") == ["alpha", "beta", "docs"]


def test_other_results_under_the_same_name_are_no_move(ledger, write, sweep):
    ledger.scan(root := write(sweep()))
    shutil.rmtree(root)
    ledger.scan(write(sweep(base=5.0, wide=7.0), "new/project"))
    assert ledger.names("project") == ["project", "project@new"]


def test_a_link_a_tilde_and_a_dot_name_the_same_project(
    ledger, sweep, write, monkeypatch, tmp_path
):
    root = write(sweep())
    (tmp_path / "link").symlink_to(root)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(root)
    for spelling in (tmp_path / "link", "~/project/", ".", "results/.."):
        assert ledger.scan(spelling)["project"].tolist() == ["project"]
    assert ledger.known_roots() == [str(root)]


def test_a_file_is_read_with_its_siblings_only(ledger, write, sweep):
    root = write({**sweep(), **sweep("results/deeper", "deep")})
    report = ledger.scan(root / "results/abl_base_seed0.json")
    assert report[["project", "runs"]].values.tolist() == [["results", 6]]
    assert "subfolders were not read" in repr(report)
    assert ledger.scan(root / "results")["runs"].tolist() == [12]


def test_a_file_of_a_known_project_rescans_that_project(ledger, write, sweep):
    ledger.scan(root := write(sweep()))
    assert ledger.scan(root / "results/abl_base_seed0.json")["project"].tolist() == ["project"]


def test_a_mistyped_folder_gets_the_nearest_and_creates_nothing(ledger, workspace):
    with pytest.raises(LedgerError, match="Nearest: alpha"):
        ledger.scan(workspace / "alpah")
    assert not ledger.path.exists()


def test_a_rescan_finds_a_workspaces_new_project(ledger, workspace, write, sweep):
    ledger.scan(workspace)
    write(sweep(), "ws/gamma")
    assert Ledger(ledger.path).rescan()["project"].tolist() == ["alpha", "beta", "gamma"]


def test_forget_drops_rows_and_no_file(ledger, workspace, rows):
    ledger.scan(workspace)
    ledger.forget("alpha")
    assert ledger.scoped().names("project") == ["beta"]
    assert "alpha" not in repr(rows(ledger))
    assert ledger.scan(workspace)["runs"].tolist() == [6, 6]
