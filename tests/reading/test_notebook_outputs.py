import pandas as pd
import pytest

FRAME = pd.DataFrame({"model": ["ox", "yak"], "acc": [0.8123, 0.8456]})
EXPECTED = {("ox", "acc"): 0.8123, ("yak", "acc"): 0.8456}


def notebook(*cells):
    return {"cells": list(cells), "nbformat": 4, "nbformat_minor": 5, "metadata": {}}


def prose(text):
    return {"cell_type": "markdown", "source": text}


def prints(text, source="train()"):
    output = {"output_type": "stream", "name": "stdout", "text": text.splitlines(keepends=True)}
    return {"cell_type": "code", "source": [source], "outputs": [output]}


def shows(frame, source="table"):
    data = {"text/html": frame._repr_html_(), "text/plain": repr(frame)}
    output = {"output_type": "execute_result", "data": data}
    return {"cell_type": "code", "source": source, "outputs": [output]}


def training(*accuracies):
    return prints("".join(f"Epoch {n} val_acc: {a}\n" for n, a in enumerate(accuracies, 1)))


@pytest.mark.parametrize(
    "cell",
    [
        shows(FRAME),
        shows(FRAME.set_index("model")),
        shows(FRAME.style.format(precision=4)),
        prints(FRAME.to_string()),
        prints(repr(FRAME.set_index("model")["acc"])),
        prints("ox: acc=0.8123\nyak: acc=0.8456"),
    ],
    ids=["frame", "index", "styled", "printed", "series", "lines"],
)
def test_a_table_in_any_form_is_read_once(scores, cell):
    assert scores({"study.ipynb": notebook(cell)}) == EXPECTED


def test_grouped_means_keep_their_conditions(scan):
    rows = pd.DataFrame(
        {"dataset": ["mnist"] * 4 + ["svhn"] * 4, "model": ["ox", "ox", "yak", "yak"] * 2}
    ).assign(acc=[0.91, 0.93, 0.95, 0.97, 0.71, 0.73, 0.61, 0.63])
    summary = rows.groupby(["dataset", "model"]).agg(["mean", "std"])
    table = scan({"study.ipynb": notebook(shows(summary))}).compare("study.ipynb")
    assert [(row.condition, row.arm, row.value) for row in table.itertuples()] == [
        ("mnist", "yak", 0.96),
        ("mnist", "ox", 0.92),
        ("svhn", "ox", 0.72),
        ("svhn", "yak", 0.62),
    ]


def test_headings_part_trainings_and_cells_are_the_source(scan):
    cells = [prose("# Herds")]
    for arm, curve, test in (("ox", (0.5, 0.9, 0.7), 0.61), ("yak", (0.5, 0.6, 0.8), 0.72)):
        cells += [prose(f"## {arm}\n### Train"), training(*curve)]
        cells += [prose("### Evaluate"), prints(f"Test accuracy {test}")]
    ledger = scan({"study.ipynb": notebook(*cells)})
    table = ledger.compare("study.ipynb")
    assert list(zip(table["arm"], table["value"], strict=True)) == [("yak", 0.72), ("ox", 0.61)]
    assert any(
        "study.ipynb (cells 3, 5)" in each.message for each in table.ledger.verdicts[0].caveats
    )
    assert ledger.compare("study.ipynb", "val_acc", at="best")["value"].tolist() == [0.9, 0.8]


def test_trainings_that_nothing_names_are_not_averaged(scan):
    ledger = scan({"study.ipynb": notebook(training(0.5, 0.6), training(0.5, 0.8))})
    assert ledger.compare("study.ipynb")["value"].tolist() == [0.8, 0.6]


def test_sibling_notebooks_are_arms(scores):
    files = {"ox.ipynb": notebook(training(0.5, 0.6)), "yak.ipynb": notebook(training(0.5, 0.8))}
    assert scores(files) == {("ox", "val_acc"): 0.6, ("yak", "val_acc"): 0.8}


def test_a_notebook_is_no_further_seed_of_the_files_that_it_wrote(scan):
    files = {f"{arm}_seed0.json": {"val_acc": acc} for arm, acc in (("ox", 0.6), ("yak", 0.8))}
    ledger = scan({**files, "ox_seed1.ipynb": notebook(training(0.5, 0.6))})
    assert ledger.families()["family"].tolist() == ["project", "ox_seed1.ipynb"]
    assert ledger.compare("project")["seeds"].tolist() == [1, 1]


@pytest.mark.parametrize(
    "files",
    [
        {"a.ipynb": notebook(shows(FRAME, "%runs compare sweep"))},
        {"a.ipynb": notebook(shows(FRAME, "df.ledger.compare('acc')"))},
        {"a.ipynb": notebook(prints("", "best = %runs compare x"), shows(FRAME, "best[['acc']]"))},
        {"a.ipynb": notebook(prints("", "from hermes_nb import Ledger as L"), shows(FRAME, "L()"))},
        {"a.ipynb": notebook(shows(FRAME, "results.head(2)"))},
        {".ipynb_checkpoints/a-checkpoint.ipynb": notebook(shows(FRAME))},
    ],
    ids=["magic", "accessor", "variable", "import", "preview", "checkpoint"],
)
def test_our_own_output_previews_and_checkpoints_are_not_read(scan, files):
    assert scan(files).runs().empty


def test_the_authors_cells_beside_ours_are_read(scores):
    cells = prints("", "%load_ext hermes_nb"), shows(FRAME)
    assert scores({"a.ipynb": notebook(*cells)}) == EXPECTED


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ('{"cells": [', "JSON"),
        ({"worksheets": []}, "format 4"),
        (notebook(shows(pd.concat([FRAME] * 50, ignore_index=True))), "shown in part"),
    ],
    ids=["cut", "old", "long"],
)
def test_what_cannot_be_read_is_a_problem(scan, content, reason):
    ledger = scan({"a.ipynb": content})
    (found,) = ledger.problems()["reason"]
    assert reason in found
    assert ledger.runs().empty


def test_printed_titles_that_differ_in_a_name_part_the_runs(scan):
    text = "Xavier init:\n  accuracy: 0.71\n\nOx init:\n  accuracy: 0.82\n"
    table = scan({"a.ipynb": notebook(prints(text))}).compare("a.ipynb")
    assert list(zip(table["arm"], table["value"], strict=True)) == [
        ("Ox", 0.82),
        ("Xavier", 0.71),
    ]


def test_notebooks_that_name_their_dataset_are_ranked_within_it(scan):
    files = {
        f"{arm}_{data}_dataset.ipynb": notebook(training(0.5, top + more))
        for arm, top in (("ox", 0.6), ("yak", 0.7))
        for data, more in (("whole", 0.0), ("cut", 0.15))
    }
    table = scan(files).compare("*.ipynb")
    assert set(table["condition"]) == {"whole", "cut"}
    assert table["arm"].tolist() == ["yak", "ox"] * 2


def test_a_series_that_is_printed_before_more_text_is_read(scores):
    series = pd.Series({"vit": 0.91, "cnn": 0.92}, name="accuracy")
    found = scores({"a.ipynb": notebook(prints(f"{series} \n\nDone\n"))})
    assert found == {("vit", "accuracy"): 0.91, ("cnn", "accuracy"): 0.92}
