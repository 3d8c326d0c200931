import shutil

import pytest

import hermes_nb


@pytest.fixture(scope="session")
def projects(fixtures):
    """The folder of the projects that the real tools wrote."""
    return fixtures / "trackers" / "projects"


@pytest.fixture(scope="session")
def recorded(projects, tmp_path_factory):
    """A ledger of all those projects."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        ledger = hermes_nb.Ledger(db=tmp_path_factory.mktemp("recorded") / "hermes.db")
        ledger.scan(projects, workspace=True)
    return ledger


@pytest.fixture
def copy_of(projects, tmp_path):
    """Copy a recorded project, or a part of one, into the folder that `write` and `scan` use."""

    def copy(source, target=""):
        shutil.copytree(projects / source, tmp_path / "project" / target, dirs_exist_ok=True)
        return tmp_path / "project"

    return copy
