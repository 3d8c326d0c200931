"""The official client against `hermes-nb mcp`, over stdio."""

import json
import os
import re
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client

from hermes_nb import Ledger
from hermes_nb.commands.table import RUNS


class Session:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def __call__(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error
        return result.content[0].text


@contextmanager
def serving(db):
    words = ["-m", "hermes_nb", "mcp", "--db", str(db)]
    server = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    connection = Client(stdio_client(server), read_timeout_seconds=120)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(connection) as client:
        yield Session(portal, client)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "ledger" / "hermes.db"


@pytest.fixture
def call(db):
    with serving(db) as session:
        yield session


def test_the_tools_and_their_arguments_are_those_of_the_manual(call):
    tools = call.tools()
    arguments = {name: list(tool.input_schema["properties"]) for name, tool in tools.items()}
    page = (Path(__file__).parents[2] / "docs" / "agents.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| (.+?) \|", page, re.MULTILINE)
    assert arguments == {name: re.findall(r"\w+", cell) for name, cell in rows}
    flags = {argument.parameter for argument in RUNS.find("compare").arguments} - {"all"}
    assert flags <= set(arguments["runs_compare"])
    writers = [name for name, tool in tools.items() if not tool.annotations.read_only_hint]
    assert writers == ["runs_scan", "runs_compare", "runs_report", "runs_ignore"]
    assert all(tool.description for tool in tools.values())


def test_an_agent_keeps_a_comparison(call, study):
    call("runs_scan", root=str(study), confirm=True)
    kept = call("runs_compare", family="depth", metric="test_loss", keep="main")
    assert '[family.main]\nruns = ["depth"]\nmetric = "test_loss"' in kept["kept"]
    assert call("runs_compare", family="main")["rows"] == kept["rows"]


def test_an_agent_asks_for_news_needs_and_a_report(call, study, tmp_path):
    call("runs_scan", root=str(study), confirm=True)
    (study / "results/depth_deep_seed2.json").unlink()
    assert "removed" in [row["change"] for row in call("runs_changes", since="1h")["rows"]]
    (need,) = call("runs_grid", family="depth")["rows"]
    assert (need["arm"], need["seed"]) == ("deep", 2)
    assert "outside" in call.refusal("runs_report", save=str(study / "report.html"))
    call("runs_report", families="depth", save=str(tmp_path / "report.html"))
    assert "a new file" in call.refusal("runs_report", save=str(tmp_path / "report.html"))


def test_an_agent_ignores_files_and_takes_it_back(call, study):
    call("runs_scan", root=str(study), confirm=True)
    answer = call("runs_ignore", glob="width_*")
    assert [(row["glob"], row["files"]) for row in answer["rows"]] == [("width_*", 6)]
    assert 'ignore = ["width_*"]\n' in answer["notes"]
    assert call("runs_list")["total"] == 6
    assert "matches no file" in call.refusal("runs_ignore", glob="widht_*")
    assert call("runs_ignore", glob=["width_*"], undo=True)["rows"] == []
    assert call("runs_list")["total"] == 12


def test_a_scan_changes_nothing_until_it_is_confirmed(call, db, study):
    assert "Give root" in call.refusal("runs_scan", confirm=True)
    assert "No folder" in call.refusal("runs_scan", root=str(study / "nowhere"))
    assert "No folder" in call.refusal("runs_scan", root="", confirm=True)
    preview = call("runs_scan", root=str(study))
    assert (preview["scanned"], preview["roots"]) == (False, [str(study)])
    assert call("runs_list")["rows"] == []
    assert not db.exists()

    assert call("runs_scan", root=str(study), confirm=True)["rows"][0]["runs"] == 12
    (study / "results/depth_deep_seed3.json").write_text('{"seed": 3, "val_loss": 0.5}')
    before = db.read_bytes()
    assert call("runs_scan")["roots"] == [str(study)]
    assert db.read_bytes() == before
    assert call("runs_scan", confirm=True)["rows"][0]["runs"] == 13
    assert "study" in call.refusal("runs_scan", project="stud")
    assert "needs root" in call.refusal("runs_scan", workspace=True, confirm=True)


def test_answers_are_structure_and_say_when_they_are_cut(call, db, study):
    Ledger(db).scan(study)
    assert [row["family"] for row in call("runs_families")["rows"]] == ["depth", "width"]
    for limit, rows, truncated in ((5, 5, True), (12, 12, False), (20, 12, False)):
        found = call("runs_list", limit=limit)
        assert (len(found["rows"]), found["total"], found["truncated"]) == (rows, 12, truncated)
    assert call("runs_list", family="depth", where={"lr": 0.1})["total"] == 3

    found = call("runs_compare", family="depth", metric="val_loss", baseline="shallow", limit=1)
    (verdict,) = found["verdicts"]
    assert (verdict["kind"], verdict["leader"]) == ("clear", "deep")
    assert (verdict["corpus"]["state"], found["truncated"]) == ("unverified", True)
    assert found["rows"][0]["gap"] == pytest.approx(-0.19633, abs=1e-5)
    assert call("runs_compare", family=["depth", "width"])["total"] == 4

    run = call("runs_detail", project="study", name="depth_deep_seed0")["run"]
    assert run["config"]["lr"] == 0.1
    assert {metric["metric"]: metric["value"] for metric in run["metrics"]}["val_loss"] == 0.501
    assert call("runs_problems")["rows"] == []


def test_corpus_tools(call, db, write):
    data = write({"train.txt": "a\n"}, "tiny")
    Ledger(db).corpus.scan(data, hash=True)
    assert [row["name"] for row in call("corpus_list")["rows"]] == ["tiny"]
    assert "dir_sha256" in json.dumps(call("corpus_detail", name="tiny")["rows"])
    assert call("corpus_verify")["rows"][0]["result"] == "verified"
    (data / "train.txt").write_text("b\n")
    assert call("corpus_verify", name="tiny")["rows"][0]["result"] == "changed"
    assert "tiny" in call.refusal("corpus_detail", name="tin")


def test_a_refusal_is_a_tool_error_that_names_the_fix(call, db, study):
    assert "runs_scan" in call.refusal("runs_compare", family="depth")
    Ledger(db).scan(study)
    assert "depth" in call.refusal("runs_compare", family="depht")
    assert "Nearest: metric" in call.refusal("runs_compare", family="depth", metrics="val_loss")
    assert "limit" in call.refusal("runs_list", limit=0)
    assert "runs_compare" in call.refusal("run_compare")
    assert 'direction="lower"' in call.refusal("runs_compare", family="depth", metric="val_regret")
    found = call("runs_compare", family="depth", metric="val_regret", direction="lower")
    assert found["verdicts"][0]["leader"] == "shallow"
