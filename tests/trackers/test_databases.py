"""Another program's database is read as it stands, and its folder is left as it was."""

import json
import sqlite3
from contextlib import closing

import pytest

from hermes_nb.formats.sqlite import read_database

LOG = """INSERT INTO metrics (run_id, run_name, timestamp, step, metrics)
         VALUES ('late', 'late', '2030-01-01T00:00:00+00:00', 3, ?)"""


def state_of(root):
    files = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    return files, {path: path.stat().st_mtime_ns for path in root.rglob("*")}


@pytest.mark.parametrize("project", ["trackio", "mlflow-db", "optuna-db"])
def test_a_scan_leaves_no_trace(copy_of, ledger, project):
    root = copy_of(project)
    before = state_of(root)
    ledger.scan(root)
    assert len(ledger.curves("optimizers"))
    assert state_of(root) == before


def test_a_live_database_is_read_with_its_write_ahead_log_and_left_untouched(copy_of, ledger):
    root = copy_of("trackio")
    with closing(sqlite3.connect(root / "trackio/optimizers.db")) as writer:
        writer.execute(LOG, [json.dumps({"val/loss": 0.25})])
        writer.commit()
        writer.execute(LOG, [json.dumps({"val/loss": 9.0})])  # not committed
        assert (root / "trackio/optimizers.db-wal").stat().st_size
        before = state_of(root)
        ledger.scan(root)
        assert list(ledger.metrics().query("arm == 'late'")["value"]) == [0.25]
        assert state_of(root) == before


def test_a_writer_that_holds_the_lock_does_not_hold_up_a_scan(copy_of, ledger):
    root = copy_of("mlflow-db")
    with closing(sqlite3.connect(root / "mlflow.db")) as writer:
        writer.executescript("BEGIN EXCLUSIVE; UPDATE runs SET lifecycle_stage = 'deleted';")
        ledger.scan(root)
        assert len(ledger.runs(family="optimizers")) == 6


def test_an_answer_counts_only_if_nobody_wrote_meanwhile(copy_of):
    path = copy_of("optuna-db") / "studies.sqlite3"
    counts = []

    def count_while_another_deletes(connection):
        counts.append(connection.execute("SELECT count(*) FROM trials").fetchone()[0])
        if len(counts) == 1:
            with closing(sqlite3.connect(path)) as writer:
                writer.executescript("DELETE FROM trials; VACUUM;")
        return counts[-1]

    assert read_database(str(path), count_while_another_deletes) == 0
    assert counts == [16, 0]


def test_a_store_is_known_by_its_tables_under_any_name(projects, scan):
    ledger = scan(
        {
            "what? #1/backend.sqlite": (projects / "mlflow-db/mlflow.db").read_bytes(),
            "search.db": (projects / "optuna-db/studies.sqlite3").read_bytes(),
            "Thumbs.db": b"not SQLite at all",
        }
    )
    assert set(ledger.runs()["adapter"]) == {"mlflow", "optuna"}
    assert ledger.problems().empty


def test_a_database_cut_short_is_a_problem(projects, scan):
    ledger = scan({"mlflow.db": (projects / "mlflow-db/mlflow.db").read_bytes()[:20_000]})
    assert "the database cannot be read" in ledger.problems()["reason"].item()
