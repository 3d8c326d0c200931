import json
import os
from pathlib import Path

import matplotlib.font_manager
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("quick")
# In each scratch home, matplotlib would list the fonts again, and say so on a slow machine.
os.environ["MPLCONFIGDIR"] = matplotlib.get_cachedir()


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """No test sees or touches the real home folder's ledger and declarations."""
    home = tmp_path_factory.mktemp("home")
    for variable in [name for name in os.environ if name.startswith("LEDGER_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    return home


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).parent.parent / "fixtures"


@pytest.fixture
def write(tmp_path):
    """Write {path: text, bytes or a JSON value} under one project folder, and return the folder."""

    def write_files(files, project="project"):
        root = tmp_path / project
        root.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if not isinstance(content, str | bytes):
                content = json.dumps(content)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return root

    return write_files


@pytest.fixture
def ledger(tmp_path):
    import hermes_nb

    return hermes_nb.Ledger(db=tmp_path / "ledger" / "hermes.db")


@pytest.fixture
def scan(write, ledger):
    """Write files into a project, scan it, and return the ledger."""

    def scan_files(files):
        ledger.scan(write(files))
        return ledger

    return scan_files


@pytest.fixture
def scores(scan):
    """The numbers that files give, as {(arm, metric): value}."""

    def scores_in(files):
        rows = scan(files).metrics()
        found = dict(zip(zip(rows["arm"], rows["metric"], strict=True), rows["value"], strict=True))
        assert len(found) == len(rows), "an arm has one metric twice"
        return found

    return scores_in
