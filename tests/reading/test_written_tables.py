import io
from decimal import Decimal

import openpyxl
import pytest

from hermes_nb.formats.written.cells import parse_figure

TABLE = """
| Model | Accuracy ↑ | Params |
|---|--:|--:|
| [ox](https://example.org)† | 81.2 ± 0.4 | 11M |
| **yak** | **84.5** ± 0.3 | 25M |
"""
GRID = {
    ("ox", "MNIST", "Acc"): 98.1,
    ("ox", "MNIST", "F1"): 97.2,
    ("ox", "SVHN", "Acc"): 91.3,
    ("ox", "SVHN", "F1"): 90.4,
    ("yak", "MNIST", "Acc"): 99.5,
    ("yak", "MNIST", "F1"): 98.6,
    ("yak", "SVHN", "Acc"): 89.7,
    ("yak", "SVHN", "F1"): 88.8,
}
REVERSED = (
    ["F1", "Acc", "F1", "Acc", None],
    [90.4, 91.3, 97.2, 98.1, "ox"],
    [88.8, 89.7, 98.6, 99.5, "yak"],
)
RUNS = {
    f"results/{arm}_seed{seed}.json": {"accuracy": value + seed / 1000}
    for arm, value in (("ox", 0.811), ("yak", 0.844))
    for seed in range(3)
}


def numbers(ledger):
    rows = ledger.metrics().fillna({"condition": ""})
    return {(row.arm, row.condition, row.metric): row.value for row in rows.itertuples()}


def workbook(*rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "value", "spread"),
    [
        ("91.20", "91.20", None),
        ("91.2 ± 0.30†", "91.2", "0.30"),
        ("91.2 (0.3)", "91.2", "0.3"),
        ("92.5(+0.5)", "92.5", None),
        ("92.5 ↑1.2", "92.5", None),
        ("*93.7", "93.7", None),
        ("0.91^a", "0.91", None),
        ("0.91² 🏆", "0.91", None),
        ("≈ −5", "-5", None),
        ("1.2 × 10⁻³", "0.0012", None),
        ("1,204.5", "1204.5", None),
        ("0,912", "0.912", None),
        ("９８．１０", "98.10", None),
        ("85.0% (17/20)", "85.0", None),
    ],
)
def test_a_cell_keeps_the_digits_of_its_number(text, value, spread):
    figure = parse_figure(text)
    assert figure.value.as_tuple() == Decimal(value).as_tuple()
    assert figure.spread == (spread and Decimal(spread))


@pytest.mark.parametrize(
    "text", ["5500–6000", "0.9 / 0.8", "ResNet-50", "1.2.3", "<0.001", "1e999"]
)
def test_a_cell_that_is_not_one_number(text):
    assert parse_figure(text) is None


def test_a_markdown_table_is_ranked_as_reported(scan):
    ledger = scan({"README.md": f"# Herds\n{TABLE}"})
    table = ledger.compare("README.md")
    assert list(zip(table["arm"], table["value"], strict=True)) == [("yak", 84.5), ("ox", 81.2)]
    (caveat,) = [
        each for each in table.ledger.verdicts[0].caveats if each.code == "reported_numbers"
    ]
    assert "README.md (line 3)" in caveat.message
    assert table.ledger.verdicts[0].kind != "clear"


TWO_HEADER_ROWS = {
    "README.md": """
| | MNIST | | SVHN | |
|---|---|---|---|---|
| Model | Acc | F1 | Acc | F1 |
| ox | 98.1 | 97.2 | $91.3$ | 90.4 |
| yak | <b>99.5</b> | 98.6 | 89.7 | 88.8 |
""",
    "page.md": """
<table><tr><th rowspan="2">Model</th><th colspan="2">MNIST</th><th colspan="2">SVHN</th></tr>

<tr><th>Acc<th>F1<th>Acc<th>F1
<tr><td>ox<td>98.1<sup>1</sup><td>97.2<td>91.3<td>90.4
<tr><td>yak<td>**99.5**<td>98.6<td>89.7<td>88.8</table>
""",
    "paper.tex": r"""
\newcommand{\ours}{yak\xspace}
\begin{table}[t]\caption{Scores, in \%.}\label{tab:main}
\begin{tabular}{@{}lcccc@{}}\toprule
\multirow{2}{*}{Model} & \multicolumn{2}{c}{MNIST} & \multicolumn{2}{c}{\textsc{SVHN}} \\
\cmidrule(lr){2-3}\cmidrule(lr){4-5}
 & Acc & F1 & Acc & F1 \\ \midrule
ox~\citep{herd} & $98.1_{\pm 0.2}$ & 97.2$^\dagger$ & {\bf 91.3} & \underline{90.4} \\[2pt]
% old & 1.1 & 2.2 & 3.3 & 4.4 \\
\rowcolor{gray!10}\ours & $\mathbf{99.5}$ & 98.6{\tiny$\pm$0.1} & \textcolor{red}{89.7} & 88.8 \\
\bottomrule\end{tabular}\end{table}
""",
    "scores.xlsx": workbook(
        ["Model", "MNIST", None, "SVHN", None],
        [None, "Acc", "F1", "Acc", "F1"],
        ["ox", 98.1, 97.2, 91.3, 90.4],
        ["yak", 99.5, 98.6, 89.7, 88.8],
    ),
    "titled.xlsx": workbook(
        ["Model", "MNIST", None, "SVHN", None],
        ["Herd report"],
        [None, "Acc", "F1", "Acc", "F1"],
        ["ox", 98.1, 97.2, 91.3, 90.4],
        ["yak", 99.5, 98.6, 89.7, 88.8],
    ),
    "metrics_above.xlsx": workbook(
        ["Model", "Acc", None, "F1", None],
        [None, "MNIST", "SVHN", "MNIST", "SVHN"],
        ["ox", 98.1, 91.3, 97.2, 90.4],
        ["yak", 99.5, 89.7, 98.6, 88.8],
    ),
    "names_last.xlsx": workbook(["SVHN", None, "MNIST", None, "Model"], *REVERSED),
    "mirrored.xlsx": workbook([None, "SVHN", None, "MNIST", "Model"], *REVERSED),
    "headings.md": """
## MNIST
| Model | Acc | F1 |
|---|---|---|
| ox | 98.1 | 97.2 |
| yak | 99.5 | 98.6 |
## SVHN
```
+-------+------+------+
| Model | Acc  | F1   |
+-------+------+------+
| ox    | 91.3 | 90.4 |
| yak   | 89.7 | 88.8 |
```
""",
    "captions.tex": r"""
\begin{table}\begin{tabular}{l|rr} Model & Acc & F1 \\ \hline
ox & 98.1 & 97.2 \\ yak & 99.5 & 98.6 \end{tabular}\caption{Results on MNIST.}\end{table}
\begin{table}\caption{Results on SVHN.}\begin{tabular}{l|rr} Model & Acc & F1 \\ \hline
ox & 91.3 & 90.4 \\ yak & 89.7 & 88.8 \end{tabular}\end{table}
""",
    "merged.md": """
| Dataset | Model | Acc | F1 |
|---|---|---|---|
| MNIST | ox | 98.1 | 97.2 |
| | yak | 99.5 | 98.6 |
| SVHN | ox | 91.3 | 90.4 |
| | yak | 89.7 | 88.8 |
""",
}


@pytest.mark.parametrize("name", TWO_HEADER_ROWS)
def test_headers_headings_and_captions_are_axes(scan, name):
    assert numbers(scan({name: TWO_HEADER_ROWS[name]})) == GRID


def test_header_rows_that_do_not_line_up_are_a_problem(scan):
    ledger = scan({"scores.xlsx": workbook(["Model", "MNIST", None, "SVHN", None], *REVERSED)})
    (reason,) = ledger.problems()["reason"]
    assert "do not line up" in reason
    assert ledger.metrics().empty


def test_a_caption_names_the_score_and_rows_are_rivals(scan):
    text = (
        "Test accuracy:\n\n| | hill | dale |\n|-|-|-|\n| ox | 0.71 | 0.52 |\n| yak | 0.73 | 0.54 |"
    )
    assert numbers(scan({"notes.md": text}))["yak", "dale", "Test accuracy"] == 0.54


def test_tables_of_other_arms_under_other_headings_are_not_ranked_together(scan):
    other = TABLE.replace("ox", "emu").replace("yak", "gnu").replace("81.2", "61.2")
    families = scan({"README.md": f"## Vision\n{TABLE}\n## Speech\n{other}"}).families()
    assert set(families["family"]) == {"README.md/vision", "README.md/speech"}


@pytest.mark.parametrize(
    "text",
    [
        "## Hyperparameters\n| Name | Value |\n|-|-|\n| lr | 0.001 |\n| dropout | 0.15 |",
        "## Results\n| Model | lr | batch |\n|-|-|-|\n| ox | 0.001 | 32 |\n| yak | 0.01 | 64 |",
        "## Install\n| CUDA | torch | Python |\n|-|-|-|\n|11.8|2.1|3.10|\n|12.1|2.3|3.11|",
        "| Option | Default |\n|-|-|\n| `--loss-weight` | 0.5 |\n| `--accuracy` | 0.9 |",
        "# Benchmark\n| Dataset | Train | Test |\n|-|-|-|\n|MNIST|60,000|900|\n|SVHN|7|2|",
        f"<!--\n{TABLE}\n-->",
    ],
)
def test_other_tables_are_no_family(scan, text):
    assert scan({"README.md": text, **RUNS}).families()["family"].tolist() == ["results"]


def test_reported_numbers_leave_the_runs_as_they_are(scan):
    ledger = scan({**RUNS, "results/README.md": TABLE, "A.md": TABLE.replace("11M", "12M")})
    first, *reported = ledger.families()["family"]
    assert (first, sorted(reported)) == ("results", ["A.md", "results/README.md"])
    for family in ("results", "results/*", "."):
        table = ledger.compare(family)
        assert list(zip(table["arm"], table["seeds"], strict=True)) == [("yak", 3), ("ox", 3)]
        assert table.ledger.verdicts[0].kind == "clear"


def test_a_translation_of_a_table_counts_once(scan):
    ledger = scan({"README.md": TABLE, "README_fr.md": TABLE.replace("Model", "Modèle")})
    assert ledger.families()["family"].tolist() == ["README.md"]


def test_pages_of_one_method_each_are_one_family(scan):
    def page(method, score):
        rows = "".join(f"| {no} | {method} | {score + no / 10} |\n" for no in (1, 2, 3))
        return f"| no | method | acc |\n|-|-|-|\n{rows}"

    table = scan({"docs/a.md": page("ox", 70), "docs/b.md": page("yak", 80)}).compare("docs/*.md")
    assert table["arm"].tolist() == ["yak", "ox"]
    assert table["value"].tolist() == pytest.approx([80.2, 70.2])


def test_groups_of_measurements_in_a_sheet_are_their_means(scan):
    sheet = workbook(
        ["time (ms)", "loss"], ["ox", None, "yak"], [1.5, 0.25, 4.5, 0.5], [2.5, 0.75, 5.5, 1.5]
    )
    assert numbers(scan({"bench.xlsx": sheet}))["yak", "", "time (ms)"] == 5


def test_tables_side_by_side_are_named_by_their_corners(scan):
    sheet = workbook(
        ["F1", "MNIST", "SVHN", None, "Latency", "MNIST", "SVHN"],
        ["ox", 97.2, 90.4, None, "ox", 1.5, 2.5],
        ["yak", 98.6, 88.8, None, "yak", 3.5, 4.5],
    )
    found = numbers(scan({"bench.xlsx": sheet}))
    assert (found["yak", "SVHN", "F1"], found["ox", "MNIST", "Latency"]) == (88.8, 1.5)


def test_a_document_over_the_limit_is_a_problem(scan, monkeypatch):
    monkeypatch.setenv("LEDGER_MAX_WRITEUP_MB", "0")
    (reason,) = scan({"README.md": TABLE}).problems()["reason"]
    assert "LEDGER_MAX_WRITEUP_MB" in reason


@pytest.mark.parametrize(
    "tail", [r"\begin{tabular}{ll} a & {1.5 \\", r"\end{tabular}", r"\section{"]
)
def test_broken_latex_costs_no_other_table(scan, tail):
    assert numbers(scan({"paper.tex": TWO_HEADER_ROWS["paper.tex"] + tail})) == GRID


def test_pages_may_call_one_column_by_two_names(scan):
    def page(method, column, score):
        rows = f"|{method}|small|{score}|\n|{method}|large|{score + 1.5}|"
        return f"|method|{column}|acc|\n|-|-|-|\n{rows}"

    pages = {"a.md": page("ox", "student", 70.25), "b.md": page("yak", "student", 71.25)}
    found = numbers(scan({**pages, "c.md": page("emu", "model", 72.25)}))
    assert found["emu", "large", "acc"] == 73.75


BORDERED = """+-------+------+
| Model | Acc  |
+-------+------+
| ox    | 81.2 |
+-------+------+
| yak   | 84.5 |
+-------+------+
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pre.md", f"<pre>\n{BORDERED}</pre>"),
        ("pandoc.md", BORDERED),
        ("short_rule.md", "| Model | Acc |\n|---|\n| ox | 81.2 |\n| yak | **84.5** |"),
        ("mac.tex", "% old\r\\begin{tabular}{lr}Model&Acc\\\\ox&81.2\\\\yak&84.5\\end{tabular}"),
    ],
)
def test_tables_that_a_renderer_would_not_show(scan, name, text):
    assert numbers(scan({name: text})) == {("ox", "", "Acc"): 81.2, ("yak", "", "Acc"): 84.5}


def test_a_header_wider_than_its_table_is_a_problem(scan):
    ledger = scan({"README.md": TABLE.replace("Params |", "Params | FLOPs |")})
    (reason,) = ledger.problems()["reason"]
    assert "line 2 was not read" in reason


def test_a_score_that_is_not_one_number_is_a_problem(scan):
    ledger = scan({"README.md": f"{TABLE}| emu | 70 to 75 | 1M |\n| gnu | - | 1M or 2M |"})
    (reason,) = ledger.problems()["reason"]
    assert reason.endswith("left out: '70 to 75'")


def test_a_cell_of_several_named_scores_gives_each(scores):
    rows = "| vit | WER 13.5 [9 / 72] <br> CER: 6.1% |\n| cnn | WER 15.8 <br> CER: 7.2% |\n"
    found = scores({"README.md": f"# Results\n\n| Model | Test |\n|--|--|\n{rows}"})
    assert sorted(found.values()) == [6.1, 7.2, 13.5, 15.8]
    assert [value for (arm, name), value in found.items() if "WER" in name] == [15.8, 13.5]


def test_pasted_go_benchmarks_are_named_by_their_commands(scan):
    block = (
        "```\n# go test -db {}\nBenchmarkRead-8  50  {} ns/op\nBenchmarkPut-8  9  {} ns/op\n```\n"
    )
    text = "## Performance\n\n" + block.format("ox", 387, 20) + block.format("elk", 616, 10)
    leaders = scan({"README.md": text}).compare("README.md").ledger.verdicts
    assert {v.condition: v.leader for v in leaders} == {
        "BenchmarkRead": "ox",
        "BenchmarkPut": "elk",
    }


@pytest.mark.parametrize(
    ("captions", "conditions"), [(("From scratch", "Transfer"), 1), (("MNIST", "SVHN"), 2)]
)
def test_tables_under_one_heading_are_one_family_with_their_captions(scan, captions, conditions):
    table = "*{}*\n| Model | Accuracy |\n|--|--|\n| {} | 60.1 |\n| {} | 61.5 |\n\n"
    text = table.format(captions[0], "ox", "elk") + table.format(captions[1], "yak", "gnu")
    found = scan({"README.md": "## Results\n\n" + text}).compare("README.md")
    assert set(found["arm"]) == {"ox", "elk", "yak", "gnu"}
    assert len(found.ledger.verdicts) == conditions


def test_a_caption_keeps_the_word_that_rescales_its_score(scores):
    table = "| Dataset | GAN | SMOTE |\n|--|--|--|\n| adult | 0.99 | 0.97 |\n"
    found = scores({"README.md": f"Normalized ROC AUC scores:\n\n{table}"})
    assert {name for _, name in found} == {"Normalized ROC AUC"}


def test_a_papers_column_saved_as_csv_is_read_though_rounded(scan):
    ledger = scan({"tables/main.csv": ",birds\nox,87.9\nyak,92.2\nemu,87.0\ngnu,90.6\n"})
    assert numbers(ledger)["yak", "", "birds"] == 92.2
