"""One afternoon in real JupyterLab. Each step waits for what it expects, never for a time."""

import shutil

import nbformat
import pytest
from jupyter_lab import BROWSERS, NOTEBOOK, running_lab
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
    widget.get_by_label("metric", exact=True).select_option("val_accuracy")
    expect(widget).to_contain_text("--metric val_accuracy")
    expect(first_row.locator("td").nth(1)).to_have_text("he")
    widget.get_by_label("metric", exact=True).select_option("val_loss")
    expect(first_row.locator("td").nth(1)).to_have_text("xavier")
    expect(widget.locator("img")).to_be_visible()

    # The static copy follows the widget, and stays out of sight for as long as that lives.
    copy = lab.output(EXPLORE).locator(".hermes-saved")
    expect(copy).to_contain_text("xavier leads")
    expect(copy).to_be_hidden()
    saved = lab.saved("results.ipynb").cells[EXPLORE].outputs[-1].data
    assert "xavier leads" in saved["text/html"] and "--metric val_loss" in saved["text/plain"]


LONG_NAMES = """
import json, pathlib
for project in ("sequential-recommendation-under-sparsity", "zeroshot-classification-benchmark"):
    for family in ("long_term_forecast_ETTh1_iTransformer", "MetaMathQA_llama-3.2-3B-Instruct"):
        folder = pathlib.Path("work", project, "experiments", "results", family)
        folder.mkdir(parents=True)
        for rank in range(12):
            for seed in range(3):
                arm = f"closure_difsr_pl512_dm8_nh3_df2048_rank{rank}_ebtimeF_dtTrue_projection"
                scores = {"test_accuracy": 0.7 + rank / 50 + seed / 100, "dataset": "ag_news"}
                (folder / f"{arm}_seed{seed}.json").write_text(json.dumps(scores))
%load_ext hermes_nb
%runs scan work --workspace
"""
ONE = "MetaMathQA_llama-3.2-3B-Instruct --project zeroshot-classification-benchmark"
TABLES = [LONG_NAMES, "%runs", "%corpus verify", "%runs list --limit 9", f"%runs compare {ONE}"]
TALLEST_ROW_PX = 84  # four lines and their padding
CELL_SIZES = """cells => cells.filter(cell => cell.offsetHeight).map(
    cell => [cell.offsetHeight, cell.offsetWidth, getComputedStyle(cell).textAlign])"""


def test_rows_stay_short_at_any_width_in_both_themes_trusted_or_not(lab):
    lab.create("tables.ipynb", [*TABLES, f"%runs plot {ONE}"])
    for number in range(len(TABLES) + 1):
        lab.run(number)
    expect(lab.output(len(TABLES)).locator("img")).to_have_count(1)
    expect(lab.output(len(TABLES))).not_to_contain_text("Axes")

    def sizes():
        found = {}
        for width in (800, 1024, 1366):
            lab.page.set_viewport_size({"width": width, "height": 1400})
            lab.page.wait_for_function(
                f"Math.abs({NOTEBOOK}.node.offsetWidth - {width}) < 100"  # it has been laid out
            )
            for number in range(len(TABLES)):
                expect(lab.output(number).locator("td").first).to_be_visible()
                cells = lab.output(number).locator("td").evaluate_all(CELL_SIZES)
                assert max(height for height, _, _ in cells) <= TALLEST_ROW_PX, (width, number)
                found[width, number] = cells
        return found

    trusted = sizes()
    lab.theme("Dark")
    sizes()
    lab.theme("Light")
    # A notebook that was changed on disk is no longer trusted, and its HTML is sanitised.
    notebook = lab.saved("tables.ipynb")
    notebook.cells[1].source += " "
    nbformat.write(notebook, lab.folder / "shared.ipynb")
    lab.open("shared.ipynb")
    assert not lab.page.evaluate(f"{NOTEBOOK}.content.model.cells.get(1).trusted")
    assert sizes() == trusted


def test_the_explorer_tunes_and_ranks_overall(lab, fixtures):
    shutil.copytree(fixtures / "sweep", lab.folder / "sweep")
    lab.create("sweep.ipynb", ["%load_ext hermes_nb\n%runs scan sweep", "%runs explore"])
    lab.run(0)
    lab.run(1)
    widget = lab.output(1).locator(".hermes-explorer")
    widget.get_by_label("overall", exact=True).select_option("mean")
    expect(widget).to_contain_text("--overall mean")
    widget.get_by_label("tune", exact=True).select_option("lr")
    expect(widget).to_contain_text("lr picked on val_accuracy")
    expect(widget).to_contain_text("--overall mean --tune lr")
    expect(widget.locator("img")).to_be_visible()
