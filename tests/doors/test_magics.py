import json
import subprocess
import sys

import pandas as pd
import pytest

from hermes_nb.commands.parsing import Call, parse
from hermes_nb.commands.table import GROUPS
from hermes_nb.notebook.line import split_line

COMMANDS = [(group, command) for group in GROUPS.values() for command in group.commands]
each_command = pytest.mark.parametrize(
    ("group", "command"), COMMANDS, ids=[f"{g.name} {c.name}" for g, c in COMMANDS]
)


@pytest.fixture
def scanned(run, study):
    run("%runs scan study")


def test_scan_then_compare_returns_a_frame_with_its_verdict(run, scanned):
    frame = run("df = %runs compare depth --metric val_loss\ndf")
    assert isinstance(frame, pd.DataFrame)
    assert list(frame["arm"]) == ["deep", "shallow"]
    assert frame["value"][0] == pytest.approx(0.506)
    assert frame.ledger.verdict.kind == "clear"


def test_a_bare_magic_lists(run, scanned):
    assert list(run("%runs")["family"]) == ["depth", "width"]
    assert run("%runs --project study").equals(run("%runs families"))
    assert run("%corpus").equals(run("%corpus list"))


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("list --family depth --limit 2", "runs(family='depth', limit=2)"),
        ("list --where lr=0.1 --where seed=1", "runs(where={'lr': 0.1, 'seed': 1})"),
        ("list --where seed=0 --where seed=2", "runs(where={'seed': [0, 2]})"),
        ("metrics --project study --where arm=deep", "metrics('study', where={'arm': 'deep'})"),
        ("compare depth --baseline shallow", "compare('depth', baseline='shallow')"),
        ("compare --metric=val_loss depth", "compare('depth', 'val_loss')"),
        ("compare depth --by lr --include failed", "compare('depth', by='lr', include='failed')"),
        ("compare width --exclude wide", "compare('width', exclude=['wide'])"),
        ("compare depth width --at final", "compare(['depth', 'width'])"),
        (
            "compare depth --metric val_regret --direction higher",
            "compare('depth', 'val_regret', direction='higher')",
        ),
        (
            "compare all --pattern 'results/<condition>_<arm>_seed<seed>.json'",
            "compare('all', pattern='results/<condition>_<arm>_seed<seed>.json')",
        ),
        ("show depth_deep_seed0", "detail('study', 'depth_deep_seed0')"),
        ("why study/results/depth_deep_seed0.json", "why('study/results/depth_deep_seed0.json')"),
        ("direction", "directions()"),
    ],
)
def test_a_magic_gives_what_its_method_gives(run, scanned, line, call):
    expected = run(f"import hermes_nb\nhermes_nb.Ledger().{call}")
    assert len(expected)
    pd.testing.assert_frame_equal(run(f"%runs {line}"), expected)


def test_corpus_commands(run, write):
    leaked = "the quick brown fox jumps over the lazy dog\n"
    data = write({"train.txt": leaked * 2, "test.txt": leaked}, "my data")
    write({"train.py": "from datasets import load_dataset\nload_dataset('imdb')\n"})
    run("%corpus scan --data 'my data' --hash --name mine")
    assert list(run("%corpus list")["name"]) == ["mine"]
    assert "dir_sha256" in repr(run("%corpus show mine"))
    assert len(run("%corpus overlap mine")) == 1
    assert list(run("%corpus verify")["result"]) == ["verified"]
    (data / "test.txt").write_text("other\n")
    assert list(run("%corpus verify mine")["result"]) == ["changed"]
    assert "imdb" in list(run("%corpus detect project/train.py")["value"])


def test_plot_returns_its_axes_and_can_save(run, refusal, scanned, tmp_path):
    from matplotlib import pyplot

    axes = run("%runs plot depth --save arms.svg")
    assert "test_loss" in axes.get_xlabel()
    assert "<svg" in (tmp_path / "arms.svg").read_text()
    assert "cannot be saved" in refusal("%runs plot depth --save nowhere/arms.png")
    pyplot.close("all")


def test_variables_with_spaces_and_function_locals(run, study):
    study.rename(study.with_name("my study"))
    run("from pathlib import Path\nfolder = Path('my study')\n%runs scan $folder")
    frame = run(
        "def rank(family):\n"
        "    df = %runs compare {family} --project {folder.name}\n"
        "    return df\n"
        "rank('width')"
    )
    assert set(frame["arm"]) == {"wide", "narrow"}


def test_a_comment_is_dropped_and_a_semicolon_silences(run, study):
    assert run("%runs scan study;  # don't show it") is None
    assert len(run("%runs list --limit 3  # it's enough")) == 3


def test_a_windows_path_arrives_whole(refusal):
    assert r"C:\new\table" in refusal(r"%runs scan C:\new\table")


def test_a_kernel_shows_only_what_it_scanned(run, study, write):
    write({"a_seed0.json": {"val_loss": 1.0}}, "other")
    run("import hermes_nb\nhermes_nb.Ledger().scan('other')")
    assert set(run("%runs list")["project"]) == {"other"}
    run("%runs scan study")
    assert set(run("%runs list")["project"]) == {"study"}
    assert set(run("%runs list --all")["project"]) == {"other", "study"}
    run("%runs forget other")
    assert set(run("%runs list --all")["project"]) == {"study"}


def test_reloading_keeps_the_scope_and_doubles_nothing(run, shell, study, write, recwarn):
    write({"a_seed0.json": {"val_loss": 1.0}}, "other")
    run("import hermes_nb\nhermes_nb.Ledger().scan('other')\n%runs scan study")
    run("%reload_ext hermes_nb\n%reload_ext hermes_nb\n%load_ext hermes_nb")
    assert set(run("%runs list")["project"]) == {"study"}
    assert len(shell.Completer.custom_matchers) == 1
    assert not recwarn.list


def test_unloading_removes_the_magics_and_completion(run, shell):
    run("%unload_ext hermes_nb")
    assert (shell.find_line_magic("runs"), shell.Completer.custom_matchers) == (None, [])


def test_the_ledger_follows_its_variable(run, scanned, monkeypatch, tmp_path):
    monkeypatch.setenv("LEDGER_DB", str(tmp_path / "second.db"))
    assert run("%runs list").empty
    monkeypatch.delenv("LEDGER_DB")
    assert len(run("%runs list")) == 12


def test_loading_and_looking_create_no_file(run, study, scratch_home):
    run("%runs\n%runs list\n%runs problems\n%corpus\n%runs --help")
    assert not (scratch_home / ".hermes").exists()


def test_loading_imports_no_heavy_library():
    code = (
        "import json, sys; from IPython import InteractiveShell\n"
        "InteractiveShell.instance().run_line_magic('load_ext', 'hermes_nb')\n"
        "print(json.dumps(list(sys.modules)))"
    )
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert "hermes_nb.notebook.magics" in loaded
    assert not {"scipy", "matplotlib", "ipywidgets", "google.protobuf", "joblib", "mcp"} & {*loaded}


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("%runs compar depth", "Did you mean %runs compare?"),
        ("%runs verify", "Did you mean %corpus verify?"),
        ("%runs depth", "It has scan, compare,"),
        ("%runs layout", "needs FAMILY, as in `%runs layout sweep`"),
        ("%runs compare depht", "depth"),
        ("%runs compare depth --metric val_los", "val_loss"),
        ("%runs compare depth --met val_loss", "Did you mean --metric?"),
        ("%runs compare depth -m val_loss", "Did you mean --metric?"),
        ("%runs compare depth —metric val_loss", "Did you mean --metric?"),
        ("%runs compare depth --zzz", "It has --metric, --direction"),
        ("%runs compare depth --metric", "needs a value for --metric M"),
        ("%runs compare depth --metric --at best", "needs a value for --metric M"),
        ("%runs compare depth --metric a --metric b", "takes one --metric, and was given a and b"),
        ("%runs compare depth --metric val loss", "goes in quotes"),
        ("%runs compare depth --by lr wd", "Repeat the flag: --by lr --by wd"),
        ("%runs compare depth --at last", "or a step"),
        ("%runs compare depth --direction up", "lower or higher"),
        ("%runs compare depth --include running", "unfinished"),
        ("%runs compare 'depth", "quote is not closed"),
        ("%runs compare $nope", "$nope was left as typed"),
        ("%runs scan {1/0}/x", "{1/0} was left as typed"),
        ("flag = '--at best'\n%runs compare depth $flag", "two words"),
        ("%runs compare depth --db x", "It has --metric"),
        ("%runs --all list", "before its flags: %runs list --all"),
        ("%runs list depth", "--family F"),
        ("%runs list --limit ten", "whole number"),
        ("%runs list --limit -1", "whole number"),
        ("%runs list --where lr", "KEY=VALUE"),
        ("%runs list --where lr>=0.1", "filter the DataFrame"),
        ("%runs list --all=yes", "--all"),
        ("%runs scan my study", "quotes around a value that has spaces"),
        ("%runs scan nowhere", "nowhere"),
        ("%runs scan study --jobs 0", "-1 for all"),
        ("%runs direction val_regret down", "lower or higher"),
        ("%runs forget stud", "study"),
        ("%runs check NOTES.md", "does not exist"),
        ("%corpus scan data", "--data DIR"),
        ("%corpus scan", "needs --data DIR"),
    ],
)
def test_a_mistake_is_one_line_that_teaches(refusal, scanned, line, told):
    assert told in refusal(line)


@each_command
def test_help_shows_every_argument_and_examples_that_parse(run, capsys, group, command):
    assert run(f"%{group.name} {command.name} --help") is None
    text = capsys.readouterr().out
    assert all(argument.spelling in text for argument in command.arguments)
    examples = [line.split(maxsplit=1)[1] for line in text.splitlines() if line.startswith("  %")]
    assert examples
    for example in examples:
        call = parse(group, split_line(example).values({}))
        assert isinstance(call, Call)
        assert call.command.name == command.name


@pytest.mark.parametrize("cell", ["%runs --help", "%runs -h", "%runs help", "%runs?"])
def test_the_overview_names_every_command(run, shell, capsys, cell):
    shell.display_page = True
    run(cell)
    text = capsys.readouterr().out
    assert all(command.summary in " ".join(text.split()) for command in GROUPS["runs"].commands)
    assert "%runs scan ~/research" in text
