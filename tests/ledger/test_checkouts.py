"""One folder is one project, and the folder that holds a note answers its claims."""

import shutil

import pytest

from hermes_nb import Ledger

NOTE = "<!-- claim: exp/abl metric=val_loss winner=wide -->"


@pytest.fixture
def copies(write, sweep):
    """Two checkouts: the note is true in the first, and false in the second."""

    def make(second="second/exp"):
        changed = {**sweep(base=1.0, wide=2.0), "docs/N.md": NOTE}
        return write({**sweep(), "docs/N.md": NOTE}, "first/exp"), write(changed, second)

    return make


def result(ledger, note):
    return ledger.check(note)["result"].item()


@pytest.mark.parametrize("second", ["second/exp", "second/exp-v2", "first/exp/.trees/exp"])
@pytest.mark.parametrize("scanned", [(0, 1), (1, 0), (0,)])
def test_the_checkout_that_holds_the_note_answers(ledger, copies, second, scanned):
    roots = copies(second)
    (roots[0] / ".git").mkdir()
    (roots[1] / ".git").write_text(f"gitdir: {roots[0]}/.git/worktrees/exp\n")
    for place in scanned:
        ledger.scan(roots[place])
    assert [result(ledger, root / "docs/N.md") for root in roots] == ["supported", "contradicted"]


ORIGIN = '[remote "origin"]\n\turl = {}\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n'


@pytest.mark.parametrize(
    ("marks", "runs"),
    [
        ({".git": "gitdir: ../../.git/worktrees/v2\n"}, 6),
        ({".git": "gitdir: /before/the/move/.git/worktrees/v2\n"}, 6),
        ({".git/config": ORIGIN.format("git@git.example:lab/exp")}, 6),
        ({".git/config": ORIGIN.format("../..")}, 6),
        ({".git/config": ORIGIN.format("git@git.example:lab/rival.git")}, 12),
        ({".git": "gitdir: ../../.git/modules/v2\n"}, 12),
    ],
)
def test_a_checkout_inside_its_project_is_listed_and_not_read(ledger, write, sweep, marks, runs):
    root = write({**sweep(), ".git/config": ORIGIN.format("git@git.example:lab/exp.git")})
    inner = write(sweep(base=1.0, wide=2.0) | marks, "project/trees/v2")
    assert ledger.scan(root)["runs"].tolist() == [runs]
    assert ledger.problems()["path"].tolist() == ([str(inner)] if runs == 6 else [])
    ledger.scan(inner)
    assert len(ledger.runs()) == 12


def test_a_branch_that_holds_only_results_is_read(ledger, write, sweep):
    root = write({".git/config": "", "train.py": ""})
    write({**sweep(), ".git": "gitdir: ../.git/worktrees/scores\n"}, "project/scores")
    assert ledger.scan(root)["runs"].tolist() == [6]


def test_an_unmarked_checkout_answers_through_a_link(ledger, copies, tmp_path, monkeypatch):
    first, second = copies()
    ledger.scan(first)
    (tmp_path / "link").symlink_to(second / "docs")
    monkeypatch.chdir(tmp_path)
    assert result(ledger, "link/N.md") == "contradicted"


def test_a_checkout_without_results_borrows_none(ledger, copies, write):
    ledger.scan(copies()[0])
    empty = write({"N.md": NOTE, "pyproject.toml": ""}, "third/exp")
    assert result(ledger, empty / "N.md") == "unsupported"


@pytest.mark.parametrize("place", ["papers/exp", "first/exp/exp", "elsewhere"])
def test_a_folder_of_notes_is_no_checkout(ledger, copies, write, place):
    ledger.scan(copies()[0])
    assert result(ledger, write({"N.md": NOTE}, place) / "N.md") == "supported"
    assert ledger.names("project") == ["exp"]


def test_a_note_may_cite_another_project_of_the_same_layout(ledger, copies, write, sweep):
    ledger.scan(copies()[0])
    ledger.scan(other := write({**sweep(base=1.0, wide=2.0), "CITES.md": NOTE}, "other"))
    assert result(ledger, other / "CITES.md") == "supported"


def test_a_note_outside_two_checkouts_must_name_one(ledger, copies, tmp_path):
    for root in copies():
        ledger.scan(root)
    (note := tmp_path / "N.md").write_text(NOTE)
    (row,) = ledger.check(note).itertuples()
    assert row.result == "ambiguous"
    assert "exp@first, exp@second" in row.note
    note.write_text(NOTE.replace("exp", "exp@first") + NOTE.replace("exp", "exp@second"))
    assert ledger.check(note)["result"].tolist() == ["supported", "contradicted"]
    assert result(ledger, shutil.copy(root / "docs/N.md", root.parent)) == "contradicted"


@pytest.mark.parametrize("place", ["first/renamed", "second/moved"])
@pytest.mark.parametrize("is_scanned", [True, False])
def test_a_moved_project_answers_to_its_old_name(ledger, copies, tmp_path, place, is_scanned):
    ledger.scan(root := copies()[0])
    moved = root.rename(tmp_path / place)
    if is_scanned:
        ledger.scan(moved)
    assert result(ledger, moved / "docs/N.md") == "supported"
    assert ledger.names("project") == [moved.name]
    assert len(ledger.runs(project="exp")) == 6


def test_a_project_that_moved_and_was_mostly_rerun_is_one_project(ledger, write, sweep, tmp_path):
    ledger.scan(root := write(sweep(base=2.0, wide=1.0, deep=3.0)))
    root.rename(tmp_path / "moved")
    ledger.scan(write(sweep(base=4.0, wide=5.0), "moved"))
    assert len(ledger.runs()) == 9


@pytest.mark.parametrize("left", ["link", "new folder"])
def test_what_is_left_in_the_old_place_doubles_nothing(ledger, write, sweep, tmp_path, left):
    ledger.scan(root := write(sweep()))
    moved = root.rename(tmp_path / "moved")
    root.symlink_to(moved) if left == "link" else root.mkdir()
    ledger.scan(moved)
    assert ledger.names("project") == ["moved"]
    assert len(ledger.runs()) == 6


def test_a_rescan_follows_the_link_that_a_move_left(ledger, write, sweep, tmp_path):
    ledger.scan(root := write(sweep()))
    root.symlink_to(root.rename(tmp_path / "moved"))
    assert ledger.rescan()["project"].tolist() == ["moved"]


def test_a_copy_whose_original_is_deleted_later_has_moved(ledger, write, sweep, tmp_path):
    ledger.scan(root := write(sweep()))
    ledger.scan(shutil.copytree(root, tmp_path / "disk/project"))
    shutil.rmtree(root)
    Ledger(ledger.path).rescan()
    assert len(ledger.runs(project="project")) == len(ledger.runs()) == 6


def test_results_linked_into_another_project_count_once(ledger, write, sweep, tmp_path):
    owner = write(sweep(), "ws/owner")
    (write(sweep("own", "fit"), "ws/borrower") / "results").symlink_to(owner / "results")
    ledger.scan(tmp_path / "ws", workspace=True)
    assert ledger.runs().groupby("project").size().to_dict() == {"borrower": 6, "owner": 6}
    assert ledger.compare("abl")["seeds"].tolist() == [3, 3]
    assert len(ledger.runs(project="borrower")) == 12
