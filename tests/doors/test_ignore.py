import gzip
import sqlite3
import tomllib
from contextlib import closing

import pytest

from hermes_nb import Ledger, LedgerError, RunRecord, home, register_adapter
from hermes_nb.cli import main
from hermes_nb.scan import plugins
from hermes_nb.views.export import as_data

JUNK = {
    "debug/probe_a.json": {"acc": 0.11},
    "debug/probe_b.json.gz": gzip.compress(b'{"acc": 0.12}'),
    "debug/broken_results.json": "{",
    "debug/scores.pkl": b"\x80\x04\0\0",
}


@pytest.fixture
def root(study, write, ledger):
    ledger.scan(write(JUNK, "study"))
    return study


def counts(frame):
    return dict(zip(frame["glob"], frame["files"], strict=True))


def stored(ledger):
    """Asked of the file, since any question would bring the ledger up to date."""
    with closing(sqlite3.connect(ledger.path)) as connection:
        return connection.execute("SELECT count(*) FROM runs").fetchone()[0]


def caveats(ledger, family):
    verdict = as_data(ledger.compare(family))["verdicts"][0]
    return verdict["kind"], {c["code"] for c in verdict["caveats"] if c["code"].endswith("_files")}


def test_it_holds_at_once_and_lasts_until_it_is_taken_back(ledger, root, tmp_path):
    before = sorted(root.rglob("*"))
    assert (stored(ledger), len(ledger.problems())) == (14, 2)
    assert counts(ledger.ignore("debug/")) == {"debug/": 4}
    assert (stored(ledger), len(ledger.problems())) == (12, 0)
    assert Ledger(tmp_path / "other.db").scan(root)["runs"].tolist() == [12]
    assert sorted(root.rglob("*")) == before
    assert ledger.ignore("debug/", undo=True).empty
    assert (stored(ledger), len(ledger.problems())) == (14, 2)


def test_ignored_files_are_counted_and_explained(ledger, root, write):
    ledger.ignore("debug/")
    assert "4 files are ignored" in ledger.scan(root)["note"][0]
    write({"debug/more.json": {"acc": 0.5}}, "study")
    assert "5 files are ignored" in repr(ledger.problems())
    assert counts(ledger.ignore()) == {"debug/": 5}
    for path in ("debug", "debug/probe_a.json"):
        assert "ignored, by debug/ at ~/.hermes/projects/study-" in ledger.why(path)["reason"][0]


def test_the_printed_line_does_the_same_for_a_colleague(ledger, root):
    (root / "families.toml").write_text('ignore = "*.pkl"\n[family.depth]\nmetric = "test_loss"\n')
    line = as_data(ledger.ignore("debug/"))["notes"][-1]
    assert tomllib.loads(line) == {"ignore": ["*.pkl", "debug/"]}
    ledger.ignore("debug/", undo=True)
    (root / "families.toml").write_text(f'{line}[family.depth]\nmetric = "test_loss"\n')
    assert len(ledger.runs()) == 12
    assert as_data(ledger.compare("depth"))["metric"] == "test_loss"
    with pytest.raises(LedgerError, match=r"families.toml:1. Remove it there"):
        ledger.ignore("debug/", undo=True)


@pytest.mark.parametrize(
    ("globs", "left"),
    [
        (["probe_*.json"], 12),
        (["**/debug/*_a.*"], 13),
        (["/debug"], 12),
        (["debug/*", "!probe_a.json"], 13),
        (["*_seed2.json", "debug"], 8),
    ],
)
def test_globs_are_those_of_gitignore(ledger, root, globs, left):
    ledger.ignore(globs)
    assert stored(ledger) == left


@pytest.mark.parametrize("name", ["a[1].json", "#a.json", "!a.json", "a b's.json", "é.json"])
def test_a_path_means_that_file_however_it_is_given(ledger, root, write, monkeypatch, name):
    write({name: {"acc": 0.3}, "a1.json": {"acc": 0.4}}, "study")
    monkeypatch.chdir(root / "debug")
    for typed in (root / name, f"../{name}", name):
        assert ledger.ignore(typed)["example"].tolist() == [name]
        assert stored(ledger) == 15
        assert ledger.ignore(typed, undo=True).empty


@pytest.mark.parametrize("glob", ["dbug/", "", " ", "# a note", "!", "a\\", "[z-a]", "/no/x"])
def test_a_mistake_saves_nothing(ledger, root, scratch_home, glob):
    with pytest.raises(LedgerError, match="matches no file in study"):
        ledger.ignore(["debug/", glob])
    assert list(scratch_home.rglob("*.toml")) == []


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("\nignore = [3]", r"families.toml:2: ignore takes globs"),
        ('[family.depth]\nignore = ["a"]', r"families.toml:2: ignore goes at the top"),
    ],
)
def test_a_malformed_entry_names_its_line(ledger, root, text, told):
    (root / "families.toml").write_text(text)
    with pytest.raises(LedgerError, match=told):
        ledger.scan(root)


def test_it_is_kept_for_one_project_only(ledger, root, write, monkeypatch):
    twin = write(JUNK, "elsewhere/study")
    ledger.scan(twin)
    with pytest.raises(LedgerError, match="Add --project"):
        ledger.ignore("debug/")
    ledger.ignore("debug/", project="study")
    assert ledger.rescan()["runs"].tolist() == [12, 2]
    monkeypatch.chdir(twin)
    assert ledger.ignore("probe_a.json")["project"].tolist() == ["study@elsewhere"]


def test_it_follows_a_project_that_moves(ledger, root):
    ledger.ignore("debug/")
    assert ledger.scan(root.rename(root.with_name("renamed")))["runs"].tolist() == [12]


def test_a_workspaces_own_file_can_be_ignored_and_brought_back(ledger, write):
    top = write({"scores.json": {"acc": 0.5}, "one/scores.json": {"acc": 0.6}})
    ledger.scan(top, workspace=True)
    ledger.ignore(top / "scores.json")
    assert ledger.metrics()["value"].tolist() == [0.6]
    ledger.ignore(top / "scores.json", undo=True)
    assert stored(ledger) == 2


def test_a_comparison_and_its_exports_name_an_ignored_seed(ledger, root):
    ledger.ignore(["debug/", "depth_deep_seed2.json"])
    assert caveats(ledger, "depth")[1] == {"ignored_files"}
    assert caveats(ledger, "width")[1] == set()
    frame = ledger.compare("depth")
    for text in (repr(frame), frame.ledger.to_markdown(), frame.ledger.to_latex()):
        assert "depth_deep_seed2.json" in text.replace("\\_", "_")


def test_ignoring_an_unread_file_lifts_its_doubt(ledger, root, write):
    write({"results/depth_huge_seed0.pkl": b"\x80\x04\0\0"}, "study")
    assert caveats(ledger, "depth") == ("likely", {"unread_files"})
    ledger.ignore("*.pkl")
    assert caveats(ledger, "depth") == ("clear", set())


def test_a_plugins_runs_are_ignored_too(ledger, write, monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {})
    register_adapter(lambda root: [RunRecord(p.name, p, {"acc": 0.5}) for p in root.iterdir()])
    ledger.scan(write({"a.own": "", "b.own": "", "c/part.own": ""}))
    ledger.ignore(["a.own", "c/"])
    assert ledger.runs()["name"].tolist() == ["b.own"]


def test_other_entries_and_comments_of_the_kept_file_stay(ledger, root):
    path = home.project_folder(root) / "families.toml"
    with home.editing(path) as document:
        document["family"] = {"depth": {"metric": "test_loss"}}
    path.write_text(f"# mine\n{path.read_text()}")
    ledger.ignore("debug/")
    assert "# mine" in path.read_text()
    assert stored(ledger) == 12
    assert as_data(ledger.compare("depth"))["metric"] == "test_loss"


def test_the_magic_and_the_line_that_takes_it_back(run, study):
    run("%runs scan study")
    notes = as_data(run("%runs ignore 'width_*' '*deep_seed0.json'"))["notes"]
    assert len(run("%runs list")) == 5
    run(next(note for note in notes if "--undo" in note).partition(": ")[2])
    assert len(run("%runs list")) == 12


def test_the_shell_command(ledger, root, capsys):
    assert main(["runs", "ignore", "debug/", "--db", str(ledger.path)]) == 0
    assert 'ignore = ["debug/"]' in capsys.readouterr().out
    assert stored(ledger) == 12
