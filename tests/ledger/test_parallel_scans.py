import joblib
import pytest
from distributed import Client, LocalCluster

from hermes_nb import Ledger, LedgerError


@pytest.fixture
def serial(fixtures, tmp_path, rows):
    ledger = Ledger(tmp_path / "serial.db")
    ledger.scan(fixtures)
    assert len(ledger.runs()["adapter"].unique()) > 5
    return rows(ledger)


def test_worker_processes_give_the_rows_of_a_serial_scan(ledger, fixtures, rows, serial, opened):
    with opened(fixtures) as paths:
        ledger.scan(fixtures, n_jobs=2)
    assert rows(ledger) == serial
    assert not [path for path in paths if path.endswith(".csv") and "research" in path]


def test_workers_that_are_already_running_apply_the_scans_limits(ledger, write, sweep, monkeypatch):
    ledger.scan(write(sweep(), "first"), n_jobs=2)
    monkeypatch.setenv("LEDGER_MAX_METRICS", "0")
    assert ledger.scan(write(sweep(), "second"), n_jobs=2)["skipped"].tolist() == [6]


def test_a_dask_cluster_gives_the_rows_of_a_serial_scan(ledger, fixtures, rows, serial, tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **local,
        ) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        ledger.scan(fixtures, n_jobs=-1)
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(done.values()) > 1
    assert rows(ledger) == serial


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_bad_number_of_jobs(ledger, write, sweep, n_jobs):
    with pytest.raises(LedgerError, match="n_jobs"):
        ledger.scan(write(sweep()), n_jobs=n_jobs)
