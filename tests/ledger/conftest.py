import sqlite3
import sys
from contextlib import closing, contextmanager

import pytest

from hermes_nb.scan import plugins

_listeners = []


def _hear(event, arguments):
    if event in ("open", "sqlite3.connect"):
        for heard in _listeners:
            heard.append(str(arguments[0]))


sys.addaudithook(_hear)


@pytest.fixture
def opened():
    """`with opened(root) as paths` collects the files that this process opens under a folder."""

    @contextmanager
    def listen(root):
        heard, paths = [], set()
        _listeners.append(heard)
        try:
            yield paths
        finally:
            _listeners.pop()
            paths.update(path.partition(f"{root}/")[2] for path in heard if f"{root}/" in path)

    return listen


@pytest.fixture
def sweep():
    """The files of one family: an arm for each name, with three seeds."""

    def files(folder="results", family="abl", **arms):
        return {
            f"{folder}/{family}_{arm}_seed{seed}.json": {"seed": seed, "val_loss": loss + seed / 64}
            for arm, loss in (arms or {"base": 2.0, "wide": 1.0}).items()
            for seed in range(3)
        }

    return files


@pytest.fixture
def rows():
    """Every row that a ledger promises, straight from its file."""
    queries = (
        "SELECT name, root, workspace, status, note, runs, families, skipped FROM projects",
        "SELECT * FROM runs",
        "SELECT * FROM run_metrics",
        "SELECT * FROM families ORDER BY project, family_key",
        "SELECT * FROM remarks ORDER BY project, path, reason",
    )

    def dump(ledger):
        with closing(sqlite3.connect(ledger.path)) as connection:
            return [connection.execute(query).fetchall() for query in queries]

    return dump


@pytest.fixture(autouse=True)
def no_plugins_left_over(monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {})
