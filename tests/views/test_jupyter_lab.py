"""One afternoon in real JupyterLab. Each step waits for what it expects, never for a time."""

import shutil

import pytest
from jupyter_lab import BROWSERS, running_lab
from playwright.sync_api import expect

SCAN, COMPARE, EXPLORE = range(3)
CELLS = ["%load_ext hermes_nb\n%runs scan digits", "", "%runs explore"]


@pytest.fixture
def lab(program, fixtures, tmp_path, scratch_home):
    shutil.copytree(fixtures / "research" / "digits", tmp_path / "digits")
    with running_lab(program(*BROWSERS), tmp_path, scratch_home) as running:
        running.create("results.ipynb", CELLS)
        yield running


def test_scan_complete_explore_and_save(lab):
    lab.run(SCAN)
    expect(lab.output(SCAN).locator("tbody tr")).to_contain_text(["digits"])

    editor = lab.cell(COMPARE).locator(".cm-content")
    editor.click()
    lab.page.keyboard.insert_text("%runs compare acti")
    lab.wait_for_kernel()
    lab.page.keyboard.press("Tab")
    expect(lab.page.locator(".jp-Completer-item:visible")).to_contain_text(["activation"])
    lab.page.keyboard.press("Enter")
    expect(editor).to_have_text("%runs compare activation")
    lab.run(COMPARE)
    expect(lab.output(COMPARE)).to_contain_text("CLEAR WINNER relu wins")

    lab.run(EXPLORE)
    widget = lab.output(EXPLORE).locator(".hermes-explorer")
    first_row = widget.locator("tbody tr").first
    widget.get_by_label("family").select_option("init")
    expect(widget).to_contain_text("%runs compare init")
    widget.get_by_label("metric").select_option("val_accuracy")
    expect(widget).to_contain_text("--metric val_accuracy")
    expect(first_row.locator("td").nth(1)).to_have_text("he")
    widget.get_by_label("metric").select_option("val_loss")
    expect(first_row.locator("td").nth(1)).to_have_text("xavier")
    expect(widget.locator("img")).to_be_visible()

    # The static copy follows the widget, and stays out of sight for as long as that lives.
    copy = lab.output(EXPLORE).locator(".hermes-saved")
    expect(copy).to_contain_text("xavier leads")
    expect(copy).to_be_hidden()
    saved = lab.saved("results.ipynb").cells[EXPLORE].outputs[-1].data
    assert "xavier leads" in saved["text/html"] and "--metric val_loss" in saved["text/plain"]
