import csv
import io
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from hermes_nb import register_adapter
from hermes_nb.cli import main
from hermes_nb.scan import plugins


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command line, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


@pytest.fixture
def scanned(cli, study):
    assert cli("runs scan study")[0] == 0


def strict_json(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def test_text_is_the_default(cli, scanned):
    status, out, err = cli("runs compare depth")
    assert (status, err) == (0, "")
    assert "CLEAR" in out
    assert out.rindex("deep") < out.rindex("shallow")


def test_json_is_strict_and_has_the_verdict_as_structure(cli, study):
    (study / "results/depth_huge_seed0.json").write_text('{"seed": 0, "test_loss": NaN}')
    cli("runs scan study")
    data = strict_json(cli("runs compare depth --format json")[1])
    (verdict,) = data["verdicts"]
    assert (verdict["leader"], verdict["corpus"]["state"]) == ("deep", "unverified")
    assert any("huge" in caveat["arms"] for caveat in verdict["caveats"])
    assert [(row["arm"], row["rank"]) for row in data["rows"]][-1] == ("huge", None)


def test_csv_text_cannot_become_a_formula(cli, write):
    write({"a_seed0.json": {"val_loss": -1.5, "optimizer": "=1+1"}})
    cli("runs scan project")
    (row,) = csv.DictReader(io.StringIO(cli("runs list --format csv")[1]))
    assert (row["config.optimizer"], row["metrics.val_loss"]) == ("'=1+1", "-1.5")


@pytest.mark.parametrize(
    ("style", "mark"), [("markdown", "| "), ("latex", r"\toprule"), ("html", "<table")]
)
@pytest.mark.parametrize("command", ["compare depth", "list", "families", "show depth_deep_seed0"])
def test_every_format_serves_every_kind_of_frame(cli, scanned, command, style, mark):
    status, out, _ = cli(f"runs {command} --format {style}")
    assert status == 0
    assert mark in out
    assert "deep" in out or command == "families"


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("runs compare depht", "depth"),
        ("runs layout", "hermes-nb runs layout --help"),
        ("runs compare depth --metric val_regret", "hermes-nb runs direction val_regret"),
        ("runs list --format xml", "text, json, csv"),
        ("compare depth", "Did you mean hermes-nb runs compare?"),
        ("--format json runs list", "first word is runs, corpus or mcp"),
        ("--db x runs list", "Flags go after the command"),
        ("runs --format json list", "before its flags: hermes-nb runs list --format"),
        ("runs compare caf\udce9", "No family 'caf"),
        ("runs explore", "needs a notebook"),
        ("runs plot depth", "--save"),
        ("mcp --port 80", "It has --db"),
    ],
)
def test_a_mistake_is_one_line_on_standard_error(cli, scanned, line, told):
    status, out, err = cli(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert told in err
    assert "%runs" not in err
    assert not err.startswith("hermes-nb: hermes-nb")


@pytest.mark.parametrize("line", ["", "--help", "runs --help", "corpus scan -h", "mcp --help"])
def test_help_speaks_of_the_program(cli, line):
    status, out, _ = cli(line)
    assert status == 0
    assert "hermes-nb " in out
    assert "%" not in out


def test_help_goes_as_deep_as_its_words(cli):
    assert cli("help runs compare") == cli("runs compare --help")


def test_what_a_plugin_prints_stays_out_of_the_output(cli, study, monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {})
    register_adapter(lambda root: print("reading") or [])
    _, out, err = cli("runs scan study --format json")
    assert (strict_json(out)["rows"][0]["runs"], err) == (12, "reading\n")


def test_a_value_may_begin_with_a_dash(cli, write):
    write({"ablation.csv": "variant,val_loss\nfull,1\n-dropout,2\n-norm,3\n"})
    cli("runs scan project")
    out = cli("runs compare ablation --exclude -dropout --baseline -norm --format json")[1]
    assert [(row["arm"], row["gap"]) for row in strict_json(out)["rows"]] == [
        ("full", -2),
        ("-norm", 0),
    ]


def test_db_names_the_ledger(cli, study, scratch_home):
    cli("runs scan study --db mine.db")
    assert strict_json(cli("runs list --format json")[1])["rows"] == []
    assert len(strict_json(cli("runs list --db mine.db --format json")[1])["rows"]) == 12
    assert not (scratch_home / ".hermes").exists()


@pytest.mark.parametrize(
    ("claim", "result", "status"),
    [
        ("value=0.50", "supported", 0),
        ("value=0.50 as_of=2001-01-01", "stale", 0),
        ("value=0.60", "contradicted", 1),
        ("value=0.50 step=7", "unsupported", 1),
        ("value=half", "malformed", 1),
    ],
)
def test_check_fails_unless_every_claim_agrees(cli, scanned, claim, result, status):
    Path("N.md").write_text(f"<!-- claim: study/depth_deep_seed0 metric=val_loss {claim} -->")
    returned, out, err = cli("runs check N.md --format json")
    assert (returned, strict_json(out)["rows"][0]["result"]) == (status, result)
    assert (f"1 {result}" in err) == bool(status)


def test_verify_fails_on_a_change_or_a_loss(cli, write):
    data = write({"train.txt": "a\n"}, "data")
    cli("corpus scan --data data --hash")
    assert cli("corpus verify")[0] == 0
    (data / "train.txt").write_text("b\n")
    assert cli("corpus verify")[::2] == (1, "hermes-nb: verify failed: 1 changed.\n")
    data.rename(data.with_name("moved"))
    assert cli("corpus verify")[::2] == (1, "hermes-nb: verify failed: 1 missing.\n")


def test_plot_writes_its_file(cli, scanned):
    assert cli("runs plot depth --save arms.png") == (0, "", "")
    assert Path("arms.png").read_bytes().startswith(b"\x89PNG")


def test_a_missing_sdk_says_what_to_install(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "hermes_nb.mcp", raising=False)
    monkeypatch.setitem(sys.modules, "mcp.server.mcpserver", None)
    status, _, err = cli("mcp")
    assert status == 2
    assert "pip install" in err


def test_the_installed_program_and_the_module_agree_in_any_locale(cli, scanned):
    expected = cli("runs compare width")[1]
    program = Path(sys.executable).with_name("hermes-nb")
    for start in ([program], [sys.executable, "-m", "hermes_nb"]):
        env = os.environ | {"PYTHONIOENCODING": "ascii"}
        out = subprocess.check_output([*start, "runs", "compare", "width"], env=env)
        assert out.decode() == expected


def test_a_closed_pipe_is_no_traceback(scanned):
    command = [sys.executable, "-m", "hermes_nb", "runs", "list"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_one_line(cli, monkeypatch):
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        status, _, err = cli("runs list")
    assert (status, err.count("\n")) == (2, 1)
    assert "No space left" in err
