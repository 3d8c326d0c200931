"""Small files that would take unbounded time or memory are read, or refused by name."""

import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.lib import format as npy

from hermes_nb.formats.written.cells import Cell, WrittenTable
from hermes_nb.formats.written.latex import latex_tables
from hermes_nb.layout.scripts import templates_in

TABULAR = r"\begin{tabular}{ll} Model & Accuracy \\ svm & 0.5 \\ %s & 0.6 \end{tabular}"
HTML = "<table><tr><th>model<th>accuracy<tr><td>svm<td>0.5<tr><td>%s<td>0.6</table>"
MARKDOWN = "|model|accuracy|\n|-|-|\n|svm|0.5|\n|mlp|0.6|\n\n"
GOOD = {"good/results.json": {"accuracy": 0.9}}


def saved(save, *arguments):
    save(file := io.BytesIO(), *arguments)
    return file.getvalue()


def header(shape, kind="<f8"):
    return saved(
        npy.write_array_header_1_0, {"descr": kind, "fortran_order": False, "shape": shape}
    )


def evaluations(timesteps):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("timesteps.npy", timesteps)
        for name in ("results.npy", "ep_lengths.npy"):
            archive.writestr(name, saved(np.save, np.ones((2, 2))))
    return file.getvalue()


def workbook(last_cell):
    book = openpyxl.Workbook()
    for row in (["model", "accuracy"], ["svm", 0.5], ["mlp", 0.6]):
        book.active.append(row)
    book.active["XFD1"] = last_cell
    book.active["XFD1"].number_format = "0.0"
    return saved(book.save)


REFUSED = {
    "merged/README.md": (
        "<table>" + "<tr><td colspan=200 rowspan=9999>1" * 2000 + "</table>",
        "LEDGER_MAX_WRITTEN_CELLS",
    ),
    "ragged/README.md": (
        "<table><tr>" + "<td>1" * 1000 + "<tr><td>1" * 1000 + "</table>",
        "LEDGER_MAX_WRITTEN_CELLS",
    ),
    "deep.tex": (TABULAR % ("{" * 2000), "nested too deeply"),
    "negative/evaluations.npz": (evaluations(header((-5,))), "its shape is (-5,)"),
    "empty/evaluations.npz": (evaluations(header((10**10, 0))), "LEDGER_MAX_ARRAY_VALUES"),
    "field/accuracy.npy": (header((2,), [("acc", "u1", (10**7,))]), "LEDGER_MAX_ARRAY_VALUES"),
    "torn/results.xlsx": (
        workbook(None).replace(b"xl/workbook.xml", b"xl/workbohk.xml"),
        "not an Excel workbook",
    ),
    "text/accuracy.npy": (
        header((1,), [("model", "<U1"), ("accuracy", "<f4")]) + b"\xff" * 8,
        "its text is not Unicode",
    ),
    "torn/accuracy.npy": (header((2,)).replace(b"}", b"("), "not a whole NumPy file"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_a_problem_row_that_names_the_cause(scan, name):
    content, cause = REFUSED[name]
    ledger = scan({name: content} | GOOD)
    assert list(ledger.problems()["path"].str.endswith(name)) == [True]
    assert cause in ledger.problems()["reason"][0]
    assert len(ledger.runs()) == 1


READ = {
    "verbatim.tex": TABULAR % "mlp" + r"\begin{verbatim}" * 50_000,
    "rules.tex": TABULAR % "mlp" + r"\cmidrule[" * 100_000,
    "sections.tex": TABULAR % "mlp" + r"\section{" * 20_000,
    "blank/README.md": "|" + "\n" * 200_000 + MARKDOWN,
    "tags/README.md": HTML % "mlp" + "<a " * 200_000,
    "marked/README.md": HTML % "mlp" + "<![if x",
    "formatted.xlsx": workbook(None),
}


@pytest.mark.parametrize("name", READ)
def test_its_table_is_read(scores, name):
    found = scores({name: READ[name]})
    assert {arm: value for (arm, _), value in found.items()} == {"svm": 0.5, "mlp": 0.6}


def test_a_macro_that_repeats_itself_is_expanded_once_for_each_depth():
    (table,) = latex_tables(r"\newcommand{\ours}{" + r"\ours" * 100 + "}" + TABULAR % r"\ours")
    assert table.rows[2][0].text.startswith("oursours")
    assert table.rows[2][1].text == "0.6"


def test_a_sheet_and_a_parquet_file_count_their_cells(scan, monkeypatch):
    monkeypatch.setenv("LEDGER_MAX_CELLS", "1000")
    frame = pd.DataFrame({"model": "svm", "accuracy": np.zeros(501)})
    files = {"a.xlsx": workbook("x"), "b.xlsx": workbook(None), "c.parquet": frame.to_parquet()}
    problems = scan(files).problems()
    assert [Path(path).name for path in problems["path"]] == ["a.xlsx", "c.parquet"]
    assert problems["reason"].str.contains("LEDGER_MAX_CELLS").all()


def test_a_table_knows_the_size_of_its_grid():
    table = WrittenTable([[Cell(columns=2, rows=9), Cell()], [Cell(), Cell()], []])
    assert table.size() == sum(map(len, table.grid())) == 12


@pytest.mark.parametrize(
    ("name", "first", "double", "use"),
    [
        ("a.py", 'x = "res/"', "x = x + x", 'open(f"out/{method}.json", "w")'),
        ("a.sh", "x=res/", "x=$x$x", "a" * 200_000 + "\nrun > out/$method.json"),
    ],
    ids=["python", "shell"],
)
def test_a_script_whose_path_doubles_still_gives_its_template(write, name, first, double, use):
    script = write({name: "\n".join([first, *[double] * 60, use])}) / name
    assert {template.segments[0] for template in templates_in(str(script))} == {("out",)}


def test_a_field_with_several_values_costs_only_itself(scan):
    fields = [("model", "U3"), ("accuracy", "f8"), ("losses", "f8", (2,))]
    table = np.array([("svm", 0.5, [2, 1]), ("mlp", 0.6, [3, 1])], fields)
    ledger = scan({"results/scores.npy": saved(np.save, table)})
    assert ledger.compare().set_index("arm")["value"].to_dict() == {"mlp": 0.6, "svm": 0.5}
    assert "the field losses has several values" in ledger.problems()["reason"][0]


def test_an_odd_aggregate_costs_no_other_benchmark(scan):
    row = {
        "name": "BM_a",
        "run_type": "iteration",
        "time_unit": "ns",
        "real_time": 2,
        "cpu_time": 1,
    }
    ledger = scan({"bench.json": {"benchmarks": [row, row | {"aggregate_name": [1]}]}})
    assert len(ledger.runs()) == 1
    assert ledger.problems().empty
