import os
import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest

from hermes_nb import LedgerError, Metric, RunRecord, register_adapter
from hermes_nb.scan import plugins


def discover(root):
    return [
        RunRecord(
            path.stem, path, {"wobble": float(path.read_text())}, family="mine", arm=path.stem
        )
        for path in sorted(root.glob("*.out"))
    ]


@pytest.fixture
def root(write):
    return write({"a.out": "1.5", "b.out": "0.5"})


def test_a_plugins_runs_are_ranked_by_its_directions(ledger, root):
    register_adapter(discover, directions={"wobble": "lower"})
    ledger.scan(root)
    assert ledger.compare("mine")["arm"].tolist() == ["b", "a"]
    assert ledger.runs()["adapter"].tolist() == ["discover", "discover"]
    ledger.declare("wobble", "higher")
    assert ledger.compare("mine")["arm"].tolist() == ["a", "b"]


@pytest.mark.parametrize("directions", [["wobble"], {"wobble": "down"}])
def test_bad_directions_are_refused(directions):
    with pytest.raises(LedgerError, match="lower"):
        register_adapter(discover, directions)


def test_it_runs_on_every_scan_and_registering_again_replaces_it(ledger, root):
    def counted(root):
        calls.append(root)
        return [RunRecord("a", "a.out", {"acc": len(calls)})]

    calls = []
    register_adapter(counted)
    register_adapter(counted)
    ledger.scan(root)
    ledger.scan(root)
    assert calls == [root, root]
    assert ledger.metrics()["value"].tolist() == [2]


@pytest.mark.parametrize("source", ["run/metrics.json", "run"])
def test_its_sources_are_not_read_twice(ledger, write, source):
    root = write({"run/metrics.json": {"val_loss": 1.0}})
    ledger.scan(root)
    register_adapter(lambda root: [RunRecord("mine", root / source, {"val_loss": 2.0})])
    ledger.scan(root)
    assert ledger.metrics()[["name", "value"]].values.tolist() == [["mine", 2.0]]


def test_every_field_of_a_record_arrives(ledger, root):
    metric = Metric("acc", np.float32(0.5), step=np.int64(7), split="test", condition="x", n=10)
    config = {"opt": {"lr": np.float64(0.1)}, "layers": np.int64(2)}
    started = datetime(2025, 1, 2, 3, 4)
    record = RunRecord("r", "a.out", [metric], config, "f", "arm", 3, "failed", started, "why")
    register_adapter(lambda root: [record])
    ledger.scan(root)
    columns = ["family", "arm", "seed", "status", "config.opt.lr", "config.layers", "started"]
    assert ledger.runs()[columns].values.tolist() == [
        ["f", "arm", 3, "failed", 0.1, 2, "2025-01-02T03:04:00"]
    ]
    columns = ["value", "step", "split", "condition", "n"]
    assert ledger.metrics()[columns].values.tolist() == [[0.5, 7, "test", "x", 10]]


def test_values_at_several_steps_make_a_curve(ledger, root):
    points = [Metric("val_loss", value, step) for step, value in {30: 2, 10: 3, 20: 1}.items()]
    register_adapter(lambda root: [RunRecord("r", "a.out", points, family="mine", arm="a")])
    ledger.scan(root)
    assert ledger.metrics()[["value", "step", "min", "points"]].values.tolist() == [[2, 30, 1, 3]]
    assert ledger.curves("mine")["value"].tolist() == [3, 1, 2]
    assert ledger.compare("mine", at=10)["value"].tolist() == [3]
    plugins._registered.clear()
    assert ledger.compare("mine")["value"].tolist() == [2]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ([RunRecord("x", "b.out", {"acc": "high"})], "acc must be a number"),
        ([RunRecord("x", "b.out", {}, status="done")], "status is one of"),
        ([RunRecord("x", "gone.out", {})], "does not exist"),
        ([RunRecord("x", "b.out", [0.5])], "a list of Metric, not of float"),
        ([RunRecord("x", "b.out", [Metric("acc", 1), Metric("acc", 2)])], "its own step"),
        (
            [RunRecord("x", "b.out", [Metric("acc", 1, split=s) for s in ("val", "test")])],
            "name each apart",
        ),
        ([{"name": "x"}], "RunRecord was expected"),
        ([RunRecord("x", "b.out", {"acc": n}) for n in (1, 2)], "calls 2 runs 'x'"),
    ],
)
def test_a_bad_record_costs_only_itself(ledger, root, bad, reason):
    register_adapter(lambda root: [RunRecord("good", "a.out", {"acc": 1}), *bad])
    ledger.scan(root)
    assert ledger.runs()["name"].tolist() == ["good"]
    assert ledger.problems()["reason"].str.contains(reason).any()


def test_a_plugin_that_raises_is_a_problem_row_and_keeps_its_last_runs(ledger, root, write, sweep):
    register_adapter(discover, {"wobble": "lower"})
    ledger.scan(write(sweep()))
    (root / "a.out").write_text("")
    assert ledger.scan(root)[["status", "runs"]].values.tolist() == [["partial", 8]]
    assert "the plug-in discover failed: ValueError" in ledger.problems()["reason"][0]
    assert "stale_source" in ledger.compare("mine")["flags"][0]


def test_a_question_from_a_kernel_without_the_plugin_drops_none_of_its_runs(ledger, root):
    register_adapter(discover)
    ledger.scan(root)
    plugins._registered.clear()
    (root / "notes.md").write_text("")
    assert "stale_source" not in ledger.compare("mine", direction="lower")["flags"][0]
    (root / "a.out").write_text("0.25")
    assert "stale_source" in ledger.compare("mine", direction="lower")["flags"][0]


def test_an_installed_plugin_is_found_through_its_entry_point(write, root, tmp_path):
    site = write(
        {
            "lab.py": "from hermes_nb import RunRecord\n"
            "def find(root):\n"
            "    return [RunRecord(p.stem, p, {'wobble': float(p.read_text())}, family='mine',"
            " arm=p.stem) for p in root.glob('*.out')]\n"
            "find.directions = {'wobble': 'lower'}\n",
            "lab-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n",
            "lab-1.0.dist-info/entry_points.txt": "[hermes_nb.adapters]\nlab = lab:find\n"
            "broken = not_installed:find\n",
        },
        "site",
    )
    code = (
        "import sys, hermes_nb; ledger = hermes_nb.Ledger(); ledger.scan(sys.argv[1]);"
        "print(*ledger.compare('mine')['arm'], *ledger.problems()['reason'], sep='|')"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", code, root], text=True, env={**os.environ, "PYTHONPATH": str(site)}
    )
    assert output.startswith("b|a|the plug-in broken cannot be loaded: ModuleNotFoundError")


def test_a_file_belongs_to_the_last_plugin_that_names_it(ledger, root):
    register_adapter(discover)
    register_adapter(lambda root: discover(root)[:1])
    ledger.scan(root)
    found = ledger.runs()[["name", "adapter"]].values.tolist()
    assert found == [["a", "lambda_2"], ["b", "discover"]]
    register_adapter(discover)
    ledger.scan(root)
    assert ledger.runs()["adapter"].tolist() == ["discover", "discover"]
