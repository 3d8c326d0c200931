import io
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from hermes_nb.views import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def drawn_on(stream, monkeypatch, patience):
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", patience)
    with pytest.raises(KeyboardInterrupt), progress.progress_bar() as report:
        report(500, 2000, "Reading")
        raise KeyboardInterrupt
    return stream.getvalue()


def test_a_terminal_gets_a_bar_that_is_erased_even_by_an_interrupt(monkeypatch):
    _, bar, blank, rest = drawn_on(Terminal(), monkeypatch, 0).split("\r")
    assert bar == f"{'█' * 6}{'░' * 18} Reading: 500/2,000"
    assert (blank, rest) == (" " * len(bar), "")


def test_quick_work_and_pipes_get_nothing(monkeypatch):
    assert drawn_on(Terminal(), monkeypatch, 3600) == drawn_on(io.StringIO(), monkeypatch, 0) == ""


def test_a_notebook_saves_the_users_output_and_nothing_of_the_bar():
    source = """
from hermes_nb.views import progress
progress._PATIENCE_SECONDS = 0
print("mine")
with progress.progress_bar() as report:
    report(1, None, "Listing")
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    client = NotebookClient(notebook)
    messages, process = [], client.process_message
    client.process_message = lambda m, *rest: (messages.append(str(m)), process(m, *rest))[1]
    printed, bar = client.execute().cells[0].outputs
    assert any("Listing: 1" in message for message in messages)
    assert (printed.text, bar.data) == ("mine\n", {})
