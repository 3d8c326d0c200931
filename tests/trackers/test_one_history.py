"""The one rule for steps that go back, and the joining of runs. These files are typed."""

import json
import sqlite3
import struct
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from log_bytes import event, event_file, field, items, wandb_file

from hermes_nb.formats.sqlite import database_uri
from hermes_nb.model import Curve, Metric, Run
from hermes_nb.trackers.fields import script_in
from hermes_nb.trackers.processes import join_processes
from hermes_nb.trackers.random_names import without_drawn_names
from hermes_nb.vocabulary.history import one_history


@pytest.mark.parametrize(
    ("steps", "places", "history"),
    [
        ([0, 0, 1, 1], [0, 1, 2, 3], None),
        ([0, 1, 2, 3, 2, 3, 4], [0, 1, 4, 5, 6], "resumed"),
        ([0, 1, 2, 3, 2], [0, 1, 4], "resumed"),
        ([1, 2, 3, 4, 1, 2], [4, 5], "restarted"),
        ([0, 0, 1, 1, 0, 0, 1], [4, 5, 6], "restarted"),
        ([5, 10, 15, 0], [0, 1, 2], "stray"),
        ([0, 1, 2, 0, 0, 0], [0, 1, 2], "stray"),
        ([1, 2, 0, 3, 4, 0, 5], [0, 1, 3, 4, 6], "stray"),
        ([9, 7, 5, 3, 1], [0, 1, 2, 3, 4], None),
    ],
)
def test_the_points_that_count(steps, places, history):
    curve, told = one_history(Curve(steps, range(len(steps))))
    assert (list(curve.values), told) == (places, history)


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(2, 300)), min_size=1, max_size=4))
def test_any_resumes_leave_each_step_once_with_its_latest_value(sittings):
    steps, values, expected = [], [], []
    for sitting, (share, length) in enumerate(sittings):
        start = min(int(share * len(expected)), max(len(expected) - 3, 0))
        steps += range(start, start + length + 1)
        values += [sitting] * (length + 1)
        expected[start:] = [sitting] * (length + 1)
    curve, _ = one_history(Curve(steps, values))
    assert (list(curve.steps), list(curve.values)) == (list(range(len(expected))), expected)


def events(start, rows):
    """An event file that was begun at a time, with a row a second."""
    stamped = (
        b"\x09" + struct.pack("<d", start + n) + event(step, row.items())[9:]
        for n, (step, row) in enumerate(rows)
    )
    return event_file(list(stamped))


def as_log(rows):
    return {"ox.log": "".join(f"Epoch {e} | val_loss: {v:.3f}\n" for e, v in rows)}


def as_table(rows):
    return {"ox.csv": "epoch,val_loss\n" + "".join(f"{e},{v:.3f}\n" for e, v in rows)}


def as_events(rows):
    return {"ox/events.out.tfevents.1": event_file([event(e, [("val_loss", v)]) for e, v in rows])}


def as_ultralytics(rows):
    lines = "".join(f"{e},1,0.5,{v}\n" for e, v in rows)
    return {"runs/ox/results.csv": f"epoch,train/loss,metrics/recall(B),val_loss\n{lines}"}


def as_mlflow(rows):
    run = f"mlruns/1/{'a' * 32}"
    lines = "".join(f"{time} {v} {e}\n" for time, (e, v) in enumerate(rows))
    return {f"{run}/meta.yaml": "status: 3", f"{run}/metrics/val_loss": lines}


def as_mlflow_db(rows):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(
            """CREATE TABLE experiments AS SELECT 1 experiment_id, 'ox' name, '' lifecycle_stage;
            CREATE TABLE runs AS SELECT 'a' run_uuid, 1 experiment_id, 'ox' name,
                'FINISHED' status, 1 start_time, 2 end_time, '' lifecycle_stage;
            CREATE TABLE params (run_uuid, key, value); CREATE TABLE tags (run_uuid, key, value);
            CREATE TABLE metrics (run_uuid, key, is_nan, timestamp, step, value);
            CREATE VIEW latest_metrics AS SELECT * FROM metrics ORDER BY step DESC LIMIT 1;"""
        )
        points = [(time, *row) for time, row in enumerate(rows)]
        db.executemany("INSERT INTO metrics VALUES ('a', 'val_loss', 0, ?, ?, ?)", points)
        db.commit()
        return {"mlflow.db": db.serialize()}


@pytest.mark.parametrize(
    "written", [as_log, as_table, as_events, as_ultralytics, as_mlflow, as_mlflow_db]
)
@pytest.mark.parametrize(("again", "best"), [(1, 0.75), (4, 0.5)])
def test_every_format_drops_the_points_that_were_replaced(scan, written, again, best):
    first = list(enumerate([1, 0.875, 0.5, 0.25, 0.125, 0.125], 1))
    second = list(enumerate([1, 0.75, 0.875], again))
    ledger = scan(written(first + second))
    (family,) = ledger.runs()["family"]
    table = ledger.compare(family, "val_loss", at="best")
    assert list(table["value"]) == [best]
    assert list(ledger.compare(family, "val_loss")["value"]) == [0.875]
    assert bool(table.ledger.verdict.shown) == (again == 1)


def test_a_resumed_log_runs_over_its_epochs_and_is_called_by_them(scan):
    epochs = [1, 2, 3, 4, 3, 4, 5]
    lines = (f"Epoch {e} step {s} loss: {1 / e:.3f}\n" for e in epochs for s in (10, 20))
    table = scan({"logs/ox.log": "".join(lines)}).compare("logs", at=4)
    assert (list(table["value"]), table.ledger.verdict.shown) == ([0.25], ())
    assert "value at epoch 4" in str(table)


def test_trainings_of_one_log_that_each_print_a_result_stay_apart(scan):
    text = as_log([(1, 0.9), (2, 0.8), (3, 0.7), (4, 0.6)])["ox.log"]
    ledger = scan({"ox.log": f"{text}test_acc: 0.81\n{text}test_acc: 0.85\n"})
    assert sorted(ledger.metrics().query("metric == 'test_acc'")["value"]) == [0.81, 0.85]


def test_a_restart_takes_the_earlier_trainings_test_score_with_it(scores):
    curve = [(step, {"loss": 4 - step}) for step in range(4)]
    files = {
        "ox/events.out.tfevents.1": events(100, [*curve, (3, {"test_acc": 0.5})]),
        "ox/events.out.tfevents.2": events(200, curve[:2]),
    }
    assert scores(files) == {("ox", "loss"): 3}


def test_event_files_written_at_once_are_no_restart(scan):
    files = {
        f"ox/events.out.tfevents.{rank}": events(100, [(n, {"loss": rank + 1}) for n in range(9)])
        for rank in range(2)
    }
    table = scan(files).metrics()
    assert table[["value", "points"]].values.tolist() == [[1, 9]]


def test_yolov5_is_ranked_by_map(scan):
    names = "epoch, train/box_loss, metrics/precision, metrics/mAP_0.5,metrics/mAP_0.5:0.95"
    ledger = scan({"runs/train/ox/results.csv": f"{names}\n0,1,0.6,0.4,0.2\n1,1,0.7,0.5,0.3\n"})
    assert list(ledger.runs()["headline_metric"]) == ["metrics/mAP_0.5:0.95"]
    assert list(ledger.compare(ledger.runs()["family"].item())["value"]) == [0.3]


@pytest.mark.parametrize("closing", [[], [{"train/global_step": 30, "eval/loss": 0.25}]])
def test_the_kept_checkpoint_is_known_in_a_log_that_the_trainer_reported_to(scan, closing):
    config = {"load_best_model_at_end": True, "metric_for_best_model": "loss"}
    rows = [
        {"train/global_step": step, "eval/loss": loss}
        for step, loss in ((10, 0.5), (20, 0.25), (30, 0.75))
    ]
    rows += [{"train/global_step": 30, "train/train_runtime": 9}, *closing]
    records = [
        field(17, field(3, "tuning") + field(4, items(config, by_path=False))),
        field(12, field(2, "*") + field(4, "train/global_step")),
        *(field(2, items(row | {"_step": n})) for n, row in enumerate(rows)),
        field(18, b""),
    ]
    ledger = scan({"run-ox.wandb": wandb_file(records)})
    assert list(ledger.compare("tuning")["value"]) == [0.25]
    assert list(ledger.compare("tuning", at="final")["value"]) == [0.75]


def process(number, title=None, start=0, end=59, **config):
    started, ended = (f"2026-01-01T10:{minute:02}:00+00:00" for minute in (start, end))
    return Run(
        name=f"run{number}",
        source_path=f"run{number}",
        metrics=(Metric("loss", number),),
        title=title,
        config=config,
        started=started,
        ended=ended,
    )


@pytest.mark.parametrize(
    ("runs", "kept"),
    [
        ([process(n, local_rank=3 - n, device=f"cuda:{n}") for n in range(4)], [3]),
        ([process(n, f"ox-rank{n}", seed=7 + n) for n in range(4)], [0]),
        ([process(n, rank=n % 2, seed=n // 2, group="ox") for n in range(4)], [0, 2]),
        ([process(n, start=n // 2, local_rank=n % 2) for n in range(4)], [0, 2]),
        ([process(n, f"gpu{n}", seed=7, group="ox") for n in range(4)], [0]),
        ([process(n, f"seed{n}", seed=7, group="ox") for n in range(3)], [0, 1, 2]),
        ([process(n, rank=4 << n, group="lora") for n in range(3)], [0, 1, 2]),
        ([process(n, start=n, end=n + 1, rank=n) for n in range(3)], [0, 1, 2]),
        ([process(n, group="unseeded") for n in range(3)], [0, 1, 2]),
        ([process(n, local_rank=n, lr=n) for n in range(3)], [0, 1, 2]),
        ([process(n, local_rank=0, seed=n) for n in range(3)], [0, 1, 2]),
    ],
)
def test_which_runs_are_processes_of_one_training(runs, kept):
    assert [run.metrics[0].value for run in join_processes(runs)] == kept


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        (["calm-ox-7", "able-gnu-512"], [None, None]),
        (["calm-ox-7", "able-gnu-512", "ours"], ["lr=0", "lr=1", "ours"]),
        (["wide-net-1", "wide-net-2"], ["wide-net-1", "wide-net-2"]),
        (["wide-net-1", "deep-net-1"], ["wide-net-1", "deep-net-1"]),
    ],
)
def test_which_names_were_drawn(titles, expected):
    runs = [
        Run(name=title, source_path="", title=title, adapter="mlflow", config={"lr": n})
        for n, title in enumerate(titles)
    ]
    assert [run.title for run in without_drawn_names(runs)] == expected


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\a b\x.db"), "file:////server/share/a%20b/x.db"),
        (PureWindowsPath(r"\\?\UNC\server\share\x.db"), "file:////server/share/x.db"),
        (PureWindowsPath(r"C:\runs\x.db"), "file:///C:/runs/x.db"),
        (PurePosixPath("/a?/#1/x.db"), "file:///a%3F/%231/x.db"),
    ],
)
def test_a_databases_uri_names_no_host(path, uri):
    assert database_uri(path) == uri


def test_sqlite_opens_a_path_of_that_form(tmp_path):
    uri = database_uri(PurePosixPath(f"/{tmp_path.as_posix()}/x.db"))
    with closing(sqlite3.connect(uri, uri=True)) as connection:
        connection.execute("CREATE TABLE t (x)")
    assert (tmp_path / "x.db").exists()


@pytest.mark.parametrize(
    ("command", "script", "argv"),
    [
        (r"python src\train.py --data data\raw", "src/train.py", ("--data", "data/raw")),
        (r'python.exe "C:\My Work\.hidden\train.py"', "C:/My Work/.hidden/train.py", ()),
        (r"python \\server\share\train.py", "//server/share/train.py", ()),
        (r"python my\ train.py a\"b", "my train.py", ('a"b',)),
    ],
)
def test_a_scripts_path_keeps_its_folders(command, script, argv):
    assert script_in(command) == (script, argv)


def test_a_wandb_run_from_windows_is_named_by_its_script(scan):
    folder = "wandb/run-20260101_120000-abcd1234/files"
    about = json.dumps({"program": r"C:\work\fit.py"})
    files = {f"{folder}/wandb-summary.json": {"loss": 1}, f"{folder}/wandb-metadata.json": about}
    assert list(scan(files).runs()["family"]) == ["fit"]


def with_validation_batches(epochs):
    """As Lightning logs `on_step=True` in a validation: by a count of its own, with no epoch."""
    rows = (
        f",{2 * n},,1\n,{2 * n + 1},,1\n{epoch},{4 * epoch + 3},{1 / (epoch + 1)},\n"
        for n, epoch in enumerate(epochs)
    )
    return "epoch,step,val_loss_epoch,val_loss_step\n" + "".join(rows)


def with_own_step(epochs):
    """As it logs after `self.log("step", epoch)`. Only the closing test has an epoch."""
    rows = "".join(f",{epoch},{1 / (epoch + 1)},\n" for epoch in epochs)
    return f"epoch,step,val_loss_epoch,test_loss\n{rows}{epochs.stop},{4 * epochs.stop},,0.5\n"


@pytest.mark.parametrize("written", [with_validation_batches, with_own_step])
@pytest.mark.parametrize(("again", "points"), [(4, [8]), (0, [4, 8])])
def test_lightning_resumes_whatever_its_steps_count(scan, written, again, points):
    versions = enumerate([range(4), range(again, 8)])
    ledger = scan({f"logs/version_{n}/metrics.csv": written(epochs) for n, epochs in versions})
    assert sorted(ledger.metrics().query("metric == 'val_loss_epoch'")["points"]) == points
