import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:" + "4d" * 32 + "\nsize 12345\n"


def reasons(ledger):
    return {
        os.path.basename(path): why for path, why in ledger.problems()[["path", "reason"]].values
    }


def test_links_neither_loop_nor_repeat_a_run(ledger, write, sweep):
    root = write(sweep())
    write(sweep("results", "neighbour"), "beside")
    (root / "results/again").symlink_to(root)
    (root / "results/up").symlink_to(root.parent)
    (root / "a_copy").symlink_to("results")
    (root / "results/best.json").symlink_to("abl_wide_seed0.json")
    (root / "ping").symlink_to("pong")
    (root / "pong").symlink_to("ping")
    ledger.scan(root)
    assert set(ledger.runs()["source_path"]) == {str(root / path) for path in sweep()}
    assert set(reasons(ledger)) == {"ping", "pong"}


def test_a_link_into_a_content_store_is_read(ledger, write):
    root = write({".git/annex/objects/abc": {"val_loss": 1.5}})
    (root / "run.json").symlink_to(".git/annex/objects/abc")
    ledger.scan(root)
    assert ledger.metrics()["value"].tolist() == [1.5]


def test_runs_may_share_a_config_through_a_link(ledger, write):
    files = {f"runs/{arm}/metrics.json": {"val_loss": ord(arm)} for arm in "ab"}
    root = write({**files, "runs/a/config.yaml": "lr: 0.5"})
    (root / "runs/b/config.yaml").symlink_to("../a/config.yaml")
    ledger.scan(root)
    assert ledger.runs()["config.lr"].tolist() == [0.5, 0.5]


def test_dangling_links_and_pipes_are_listed_and_never_opened(ledger, write, sweep):
    root = write(sweep())
    (root / "results/gone.json").symlink_to("nowhere.json")
    (root / "latest-run").symlink_to("nowhere")
    os.mkfifo(root / "results/live.csv")
    os.mkfifo(root / "train.py")
    os.mkfifo(root / "families.toml")
    assert ledger.scan(root)["runs"].tolist() == [6]
    found = reasons(ledger)
    assert set(found) == {"gone.json", "live.csv"}
    assert "leads nowhere" in found["gone.json"]
    assert "pipe" in found["live.csv"]


@pytest.mark.parametrize(
    "name",
    ["m.json", "m.csv", "m.log", "m.jsonl", "m.parquet", "mlflow.db", "events.out.tfevents.1.h"],
)
def test_a_git_lfs_pointer_is_named_as_one(ledger, write, name):
    assert ledger.scan(write({f"results/{name}": LFS}))["runs"].tolist() == [0]
    assert "git lfs pull" in reasons(ledger)[name]


@pytest.mark.parametrize("arm", [b"caf\xe9", b"a\nb", "überᾮ".encode(), b"it's \"%;--", b"a\\b"])
def test_odd_bytes_in_names(ledger, write, arm):
    curve = "step,val_loss\n1,3\n2,2\n3,1\n"
    name = os.fsdecode(arm)
    root = write(
        {f"fit_{name}.csv": curve, "fit_plain.csv": curve + "4,2\n", f"{name}/x.json": "{"}
    )
    assert ledger.scan(root)[["runs", "skipped"]].values.tolist() == [[2, 1]]
    assert ledger.compare("fit")["value"].tolist() == [1, 2]
    assert len(ledger.curves("fit")) == 7
    for frame in (ledger.runs(), ledger.problems(), ledger.why(root / f"fit_{name}.csv")):
        assert repr(frame).encode()


def test_a_project_folder_with_odd_bytes_does_not_stop_its_workspace(
    ledger, write, sweep, tmp_path
):
    write(sweep(), "ws/good")
    write(sweep(), os.fsdecode(b"ws/caf\xe9"))
    report = ledger.scan(tmp_path / "ws", workspace=True)
    assert report["status"].tolist() == ["unsupported", "ok"]
    assert "UTF-8" in report["note"][0]


def test_very_deep_folders(ledger, write, sweep):
    assert ledger.scan(write(sweep("/".join("d" * 400))))["runs"].tolist() == [6]


def test_a_dataset_of_images_is_listed_but_not_opened(ledger, write, sweep, opened):
    root = write({**sweep(), **{f"data/class{n % 10}/{n}.jpg": b"" for n in range(2000)}})
    with opened(root) as paths:
        assert ledger.scan(root)[["status", "runs"]].values.tolist() == [["ok", 6]]
    assert paths == set(sweep())


@pytest.mark.parametrize(
    ("name", "whole", "torn", "rest"),
    [
        ("log.jsonl", '{"step":1,"loss":3}\n{"step":2,"loss":2}\n', '{"step":3,"lo', 'ss":1}\n'),
        ("log.csv", "step,acc,loss\n1,0.1,3\n2,0.2,2\n", "3,0.", "3,1\n"),
    ],
)
def test_a_job_still_writing_its_last_line(ledger, write, name, whole, torn, rest):
    ledger.scan(write({name: whole + torn}))
    assert set(ledger.metrics()["step"]) == {2}
    write({name: whole + torn + rest})
    assert ledger.metrics().query("metric == 'loss'")["value"].tolist() == [1]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_tracker_database_in_use(ledger, fixtures, write, journal):
    root = write({})
    shutil.copy(next((fixtures / "trackers").rglob("mlflow.db")), root)
    with closing(sqlite3.connect(root / "mlflow.db", isolation_level=None)) as live:
        live.execute(f"PRAGMA journal_mode = {journal}")
        live.execute("UPDATE latest_metrics SET value = 7")
        live.execute("BEGIN IMMEDIATE")
        live.execute("UPDATE latest_metrics SET value = 8")
        names = set(os.listdir(root))
        code = "import sys, hermes_nb; hermes_nb.Ledger(sys.argv[1]).scan(sys.argv[2])"
        subprocess.run([sys.executable, "-c", code, ledger.path, root], check=True)
        assert set(os.listdir(root)) == names
        live.execute("COMMIT")
        with closing(sqlite3.connect(ledger.path)) as stored:
            assert stored.execute("SELECT max(value) FROM run_metrics").fetchone() == (7,)
        assert ledger.metrics()["value"].max() == 8


BOMB = "a0: &a0 [1, 2]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}0]\n" for n in range(12))


def test_files_past_a_limit_are_quick_problem_rows(ledger, write, sweep):
    root = write(
        {
            **sweep(),
            "deep.json": '{"a":' * 100 + '{"val_loss":1}' + "}" * 100,
            "abyss.json": '{"a":' * 200_000 + "1" + "}" * 200_000,
            "abyss.yaml": "a: " + "[" * 200_000 + "]" * 200_000,
            "bomb.yaml": BOMB,
            "wide.json": {f"loss_{n}": n / 7 for n in range(30_000)},
            "huge.json": '{"val_loss": 1, "predictions": [' + "0.25, " * 20_000,
            "huge.log": "step 1 loss=0.5\n" * 10_000,
        }
    )
    os.truncate(root / "huge.json", 300_000_000)
    os.truncate(root / "huge.log", 50_000_000_000)
    code = (
        "import json, resource, sys, hermes_nb; ledger = hermes_nb.Ledger(sys.argv[1])\n"
        "resource.setrlimit(resource.RLIMIT_CPU, (30, 30))\n"
        "resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))\n"
        "assert ledger.scan(sys.argv[2])['runs'].tolist() == [6]"
    )
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", code, ledger.path, root], check=True, env=environment)
    limits = {name: why.partition("set ")[2].split(" ")[0] for name, why in reasons(ledger).items()}
    assert limits == {
        "deep.json": "LEDGER_MAX_DEPTH",
        "abyss.json": "LEDGER_MAX_DEPTH",
        "abyss.yaml": "LEDGER_MAX_DEPTH",
        "bomb.yaml": "LEDGER_MAX_YAML_NODES",
        "wide.json": "LEDGER_MAX_METRICS",
        "huge.json": "LEDGER_MAX_FILE_MB",
        "huge.log": "LEDGER_MAX_LOG_MB",
    }


def test_raising_a_limit_reads_the_file(ledger, write, monkeypatch):
    root = write({"run.json": json.dumps({"val_loss": 1, "val_acc": 0.5})})
    monkeypatch.setenv("LEDGER_MAX_METRICS", "1")
    assert "LEDGER_MAX_METRICS" in ledger.scan(root)["note"][0]
    monkeypatch.setenv("LEDGER_MAX_METRICS", "2")
    assert ledger.scan(root)["runs"].tolist() == [1]


def test_settings_times_runs_are_limited(ledger, write, monkeypatch):
    document = {f"note_{n}": "x" for n in range(30)} | {
        f"arm{n}": {"acc": n / 97} for n in range(9)
    }
    monkeypatch.setenv("LEDGER_MAX_SHARED_SETTINGS", "200")
    assert "LEDGER_MAX_SHARED_SETTINGS" in ledger.scan(write({"r.json": document}))["note"][0]


def test_items_are_not_held_to_the_limit_on_runs(ledger, write, monkeypatch):
    items = [{"id": n, "prediction": f"p{n}", "correct": n % 4 > 0} for n in range(400)]
    items[0]["f1"], items[-1]["bleu"] = 0.5, 0.25
    monkeypatch.setenv("LEDGER_MAX_RUNS_PER_FILE", "100")
    ledger.scan(write({"predictions.jsonl": "\n".join(map(json.dumps, items))}))
    found = sorted(ledger.metrics()[["metric", "value", "n"]].values.tolist())
    assert found == [["bleu", 0.25, 1], ["correct", 0.75, 400], ["f1", 0.5, 1]]
