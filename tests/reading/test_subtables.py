"""A sheet of several tables gives what one long table would."""

import csv

import openpyxl
import pytest

NORTH, SOUTH = "vit,0.91,0.9\ncnn,0.92,0.91\n", "vit,0.81,0.8\ncnn,0.72,0.71\n"
HEADER = "Model,acc,f1\n"
ACCURACY = {
    ("north", "vit"): 0.91,
    ("north", "cnn"): 0.92,
    ("south", "vit"): 0.81,
    ("south", "cnn"): 0.72,
}
SHEETS = {
    "stacked": f"north,,\n{HEADER}{NORTH},,\nsouth,,\n{HEADER}{SOUTH}",
    "under comments": f"# north\n{HEADER}{NORTH}# south\n{HEADER}{SOUTH}",
    "with dates": f"Our results\nnorth,,1 May\n{HEADER}{NORTH}south,,2 May\n{HEADER}{SOUTH}",
    "in another case": f"north\n{HEADER}{NORTH}south\n{HEADER.upper()}{SOUTH}",
    "in sections": f"{HEADER}north,,\n{NORTH}south,,\n{SOUTH}",
    "in another order": f"north\n{HEADER}{NORTH}south\nModel,f1,acc\nvit,0.8,0.81\ncnn,0.71,0.72\n",
    "side by side": (
        "north,,,,south,,\nModel,acc,f1,,Model,acc,f1\n"
        "vit,0.91,0.9,,cnn,0.72,0.71\ncnn,0.92,0.91,,vit,0.81,0.8\n"
    ),
}


def by_condition(table):
    return {(row.condition, row.arm): row.value for row in table.itertuples()}


@pytest.mark.parametrize("sheet", SHEETS)
def test_titled_tables_are_ranked_apart(scan, sheet):
    ledger = scan({"results.csv": SHEETS[sheet]})
    assert by_condition(ledger.compare("results", "acc")) == ACCURACY
    assert ledger.problems().empty


@pytest.mark.parametrize("sheet", SHEETS)
def test_a_workbook_gives_the_same(write, ledger, sheet):
    root, book = write({"notes.txt": "none"}), openpyxl.Workbook()
    for row in csv.reader(SHEETS[sheet].splitlines()):
        book.active.append(row)
    book.save(root / "results.xlsx")
    ledger.scan(root)
    assert by_condition(ledger.compare("results", "acc")) == ACCURACY


def test_a_later_header_names_the_columns_below_it(scores):
    found = scores({"results.csv": f"{HEADER}{NORTH}Model,f1,loss\nmlp,0.95,0.3\n"})
    assert {name: value for (arm, name), value in found.items() if arm == "mlp"} == {
        "f1": 0.95,
        "loss": 0.3,
    }
    assert found["vit", "acc"] == 0.91


def test_arms_with_no_scores_are_no_titles(scan):
    table = scan({"results.csv": f"{HEADER}mlp,,\nvit,0.91,0.9\nrnn,,\ncnn,0.92,0.91\n"}).compare()
    assert set(table["arm"]) == {"mlp", "vit", "rnn", "cnn"}
    assert table["condition"].isna().all()


def test_a_blank_column_within_one_table_parts_nothing(scores):
    found = scores({"results.csv": "Model,acc,,f1,auc\nvit,0.91,,0.9,0.5\ncnn,0.92,,0.91,0.6\n"})
    assert (found["cnn", "acc"], found["cnn", "auc"]) == (0.92, 0.6)


def test_the_words_of_a_title_keep_their_spaces(scan):
    titles = [f"{site} {shift}" for site in ("north", "south") for shift in ("day", "night")]
    ledger = scan({"results.csv": "".join(f"{title}\n{HEADER}{NORTH}" for title in titles)})
    assert set(ledger.compare("results", "acc")["condition"]) == set(titles)
