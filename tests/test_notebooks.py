"""What nbval cannot see: it skips a cell that was never run, and accepts a saved error."""

import re
from pathlib import Path

import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))
ABSOLUTE_PATH = re.compile(
    r"(?<![\w.~/<>*}-])/(?:home|Users|root|tmp|var|private|work|mnt|opt|usr)/|\b[A-Z]:\\\w"
)

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(path):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


def texts(cell):
    for output in cell.outputs:
        yield output.get("text", "")
        yield from output.get("traceback", ())
        yield from (text for kind, text in output.get("data", {}).items() if "text/" in kind)


def test_there_are_tutorials():
    assert NOTEBOOKS


@each_notebook
def test_it_is_valid_and_was_run_once_from_the_top(path):
    nbformat.validate(nbformat.read(path, as_version=4))
    counts = [cell.execution_count for cell in code_cells(path)]
    assert counts == list(range(1, len(counts) + 1))


@each_notebook
def test_only_a_cell_tagged_raises_exception_shows_an_error(path):
    for cell in code_cells(path):
        shows_error = any(
            output.output_type == "error" or output.get("name") == "stderr"
            for output in cell.outputs
        )
        assert shows_error == ("raises-exception" in cell.metadata.get("tags", ())), cell.source


@each_notebook
def test_no_output_holds_an_absolute_path(path):
    for cell in code_cells(path):
        for text in texts(cell):
            assert not ABSOLUTE_PATH.search(text.replace(">", "> ")), cell.source


@each_notebook
def test_it_uses_a_scratch_ledger_and_asserts_what_it_tells(path):
    cells = code_cells(path)
    assert "LEDGER_DB" in cells[0].source
    assert any(re.search(r"^\s*assert ", cell.source, re.MULTILINE) for cell in cells)
