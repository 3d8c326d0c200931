"""Jobs for the peers' environment: the trackers write their workloads, and read them back."""

import glob
import json
import os
import sqlite3
from contextlib import closing

import pandas as pd
from timing import serve, timed
from workloads import tracked_runs

MLFLOW_RUNS, MLFLOW_STEPS = 2000, 100


def record_mlflow(uri, add_history):
    """MLflow logs each run and its last point. The rest is added in bulk, which saves an hour."""
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param

    client = MlflowClient(uri)
    experiment = client.create_experiment("sweep")
    for name, settings, rows in tracked_runs(MLFLOW_RUNS, MLFLOW_STEPS):
        run = client.create_run(experiment, run_name=name).info
        end = len(rows) - 1
        last = [Metric(key, value, run.start_time + end, end) for key, value in rows[end].items()]
        client.log_batch(run.run_id, last, [Param(k, str(v)) for k, v in settings.items()])
        client.set_terminated(run.run_id)
        add_history(run, rows[:end])


def write_mlflow_files(folder):
    def add_history(run, rows):
        for key in rows[0]:
            path = folder / "mlruns" / run.experiment_id / run.run_id / "metrics" / key
            lines = (
                f"{run.start_time + step} {row[key]} {step}\n" for step, row in enumerate(rows)
            )
            path.write_text("".join(lines) + path.read_text())

    record_mlflow((folder / "mlruns").as_uri(), add_history)


def write_mlflow_db(folder):
    points = []

    def add_history(run, rows):
        for step, row in enumerate(rows):
            points.extend((k, v, run.start_time + step, run.run_id, step) for k, v in row.items())

    record_mlflow(f"sqlite:///{folder}/mlflow.db", add_history)
    with closing(sqlite3.connect(folder / "mlflow.db")) as connection, connection:
        connection.executemany(
            "INSERT INTO metrics (key, value, timestamp, run_uuid, step, is_nan) "
            "VALUES (?, ?, ?, ?, ?, 0)",
            points,
        )


def write_tensorboard(folder):
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.proto.summary_pb2 import Summary
    from tensorboard.summary.writer.event_file_writer import EventFileWriter

    for name, _, rows in tracked_runs(20, 2000):
        writer = EventFileWriter(str(folder / "runs" / name), max_queue_size=100_000)
        for step, row in enumerate(rows):
            for tag, value in row.items():  # one event a scalar, as PyTorch's `add_scalar` writes
                summary = Summary(value=[Summary.Value(tag=tag, simple_value=value)])
                writer.add_event(Event(wall_time=1.7e9 + step, step=step, summary=summary))
        writer.close()


def write_wandb(folder):
    import wandb

    for name, settings, rows in tracked_runs(5, 20_000):
        with wandb.init(dir=folder, project="sweep", name=name, config=settings) as run:
            for row in rows:
                run.log(row)


def hand_loop(folder):
    import yaml

    def read():
        rows = []
        for path in glob.glob(f"{folder}/results/**/*.json", recursive=True):
            twin = f"{folder}/configs/{os.path.relpath(path, folder / 'results')[:-4]}yaml"
            with open(path) as result, open(twin) as config:
                rows.append({**yaml.safe_load(config), **json.load(result)})
        return pd.DataFrame(rows)

    seconds, frame = timed(read)
    return seconds, frame["val_loss"].sum()


def search_runs(folder):
    import mlflow
    import mlflow.store.tracking.file_store
    import mlflow.store.tracking.sqlalchemy_store

    database = folder / "mlflow.db"
    uri = f"sqlite:///{database}" if database.exists() else (folder / "mlruns").as_uri()
    mlflow.set_tracking_uri(uri)
    mlflow.search_experiments()  # connecting imports much, and checks the schema
    seconds, frame = timed(lambda: mlflow.search_runs(experiment_names=["sweep"]))
    return seconds, frame["metrics.val_loss"].sum()


def tbparse(folder):
    from tbparse import SummaryReader

    def read():
        scalars = SummaryReader(str(folder), extra_columns={"dir_name"}).scalars
        return scalars.groupby(["dir_name", "tag"])["value"].last().unstack()

    seconds, frame = timed(read)
    return seconds, frame["val_loss"].sum()


def datastore(folder):
    from wandb.proto.wandb_internal_pb2 import Record
    from wandb.sdk.internal.datastore import DataStore

    def final_values(path):
        store, last = DataStore(), {}
        store.open_for_scan(str(path))
        while (data := store.scan_data()) is not None:
            for item in Record.FromString(data).history.item:
                last[item.key or ".".join(item.nested_key)] = item.value_json
        return {key: json.loads(text) for key, text in last.items()}

    logs = "wandb/offline-run-*/*.wandb"
    seconds, frame = timed(lambda: pd.DataFrame(map(final_values, folder.glob(logs))))
    return seconds, frame["val_loss"].sum()


if __name__ == "__main__":
    writers = [write_mlflow_files, write_mlflow_db, write_tensorboard, write_wandb]
    serve([*writers, hand_loop, search_runs, tbparse, datastore])
