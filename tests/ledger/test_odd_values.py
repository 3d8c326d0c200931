"""No value in a file ends a scan, or costs the file its scores."""

import pytest

import hermes_nb
from hermes_nb import RunRecord
from hermes_nb.scan import scanner

HUGE = str(2**70)
VALUES = {
    "above 2^63": str(2**63 + 1),
    "above 2^64": HUGE,
    "below -2^64": f"-{HUGE}",
    "above any float": "9" * 400,
    "infinite": "1e999",
    "NUL": r'"a/b\u0000c.txt"',
    "half a pair": r'"a\ud83db"',
    "empty": '""',
    "list": f"[{HUGE}, null, {{}}]",
}
KEYS = ("seed", "n", "n_samples", "step", "lr", "model", "dataset", "data_path", "vocab_size",
        "timestamp", "odd", "", r"a\u0000b")  # fmt: skip


def assert_read(ledger, report, values):
    assert "scan failed" not in report["note"][0]
    assert "reader failed" not in ledger.problems().to_csv()
    metrics = ledger.metrics()
    assert set(values) <= set(metrics["value"][metrics["metric"] == "val_loss"])
    assert repr(ledger.runs())


@pytest.mark.parametrize("value", VALUES.values(), ids=VALUES)
def test_in_json(ledger, write, value):
    files = {
        f"r{number}/abl_{arm}.json": f'{{"{key}": {value}, "val_loss": {number + loss}}}'
        for number, key in enumerate(KEYS)
        for arm, loss in (("base", 0.5), ("wide", 0.25))
    }
    assert_read(ledger, ledger.scan(write(files)), [n + 0.5 for n in range(len(KEYS))])


@pytest.mark.parametrize("cell", [HUGE, "9" * 400, "9" * 5000, "1e999"], ids=len)
def test_in_a_table(ledger, write, cell):
    files = {
        f"r{number}/results.csv": f"method,{key},val_loss\na,{cell},{number}.5\nb,7,{number}.25\n"
        for number, key in enumerate(KEYS[:-2])
    }
    assert_read(ledger, ledger.scan(write(files)), [n + 0.5 for n in range(len(KEYS) - 2)])


@pytest.mark.parametrize(
    "line",
    ["1: a", "null: a", "true: a", "2024-01-02: a", f"{HUGE}: a", f"seed: {HUGE}", 'a: "\\0"',
     ".nan: a", ".inf: a", "a: !!binary /w==", "a: " + "[" * 20 + "]" * 20],
)  # fmt: skip
def test_in_yaml(ledger, write, line):
    files = {"configs/wide.yaml": f"lr: 0.1\n{line}\n", "results/wide.json": {"val_loss": 0.5}}
    assert_read(ledger, ledger.scan(write(files)), [0.5])
    assert ledger.runs()["config.lr"].tolist() == [0.1]


def test_nesting_beyond_the_limit_costs_one_file(ledger, write, sweep):
    deep = '{"a":' * 5000 + "1" + "}" * 5000
    assert ledger.scan(write({**sweep(), "results/deep.json": deep}))["runs"].tolist() == [6]
    assert len(ledger.problems()) == 1


def test_in_a_script_or_a_manifest(ledger, write, sweep):
    script = 'from datasets import load_dataset\nload_dataset("a\\ud83d")\n'
    manifest = f'[corpus.c]\nsplits.train.n_tokens = {HUGE}\n[assign]\nfamily.fit = "c"\n'
    files = {**sweep(), **sweep("more", "fit"), "abl.py": script, "corpora.toml": manifest}
    assert_read(ledger, ledger.scan(write(files)), [1.0, 2.0])
    assert len(ledger.runs()) == 12


def test_from_a_plug_in(ledger, write):
    def discover(root):
        yield RunRecord("a\ud83d", "a.bin", {"val_loss": 0.5}, {"id": 2**70, 3: b"\xff"})

    hermes_nb.register_adapter(discover)
    assert_read(ledger, ledger.scan(write({"a.bin": ""})), [0.5])
    assert ledger.runs()["config.id"].tolist() == [HUGE]


def test_a_fault_in_storing_costs_one_project(ledger, write, sweep, monkeypatch, tmp_path):
    def save(connection, project, contents, real=scanner.save_project):
        real(connection, project, contents if project.name == "good" else None)

    monkeypatch.setattr(scanner, "save_project", save)
    for name in ("bad", "good"):
        write(sweep(), f"ws/{name}")
    report = ledger.scan(tmp_path / "ws", workspace=True)
    assert report["runs"].tolist() == [0, 6]
    assert report["note"][0].startswith("the scan failed")
