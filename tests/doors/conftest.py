import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


@pytest.fixture
def study(write):
    """A project whose family `depth` has a clear winner, and whose `width` is a tie."""
    losses = {
        "depth_deep": (0.501, 0.512, 0.505),
        "depth_shallow": (0.702, 0.711, 0.694),
        "width_wide": (0.601, 0.642, 0.583),
        "width_narrow": (0.612, 0.595, 0.634),
    }
    files = {
        f"results/{name}_seed{seed}.json": {
            "seed": seed,
            "lr": 0.1 if "deep" in name else 0.2,
            "val_loss": loss,
            "test_loss": round(loss + 0.1, 3),
            "val_regret": round(1 - loss, 3),
        }
        for name, values in losses.items()
        for seed, loss in enumerate(values)
    }
    return write(files, "study")


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """A real IPython shell in a scratch folder, with the extension loaded."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.run_cell("%load_ext hermes_nb").raise_error()
    yield shell
    shell.run_line_magic("unload_ext", "hermes_nb")
    InteractiveShell.clear_instance()


@pytest.fixture
def run(shell):
    """Run a cell and return its value."""

    def run_cell(cell):
        result = shell.run_cell(cell, store_history=True)
        result.raise_error()
        return result.result

    return run_cell


@pytest.fixture
def refusal(shell, capsys):
    """Run a cell that must be refused in one line, and return that line."""

    def run_refused(cell):
        capsys.readouterr()
        assert not shell.run_cell(cell).success
        printed = capsys.readouterr()
        assert printed.out == ""
        (line,) = printed.err.splitlines()
        assert line.startswith("UsageError: ")
        return line.removeprefix("UsageError: ")

    return run_refused
