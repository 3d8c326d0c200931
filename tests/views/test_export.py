import csv
import io
import json
import math
import re

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from hermes_nb import LedgerError
from hermes_nb.views import frames
from hermes_nb.views.export import as_data, render

HOSTILE = [
    r"\input{missing} 50% a_b #1 {x",
    "[0.5] & $x^2$ ~ }",
    "*star* | <b>`tick`</b>",
    '(trim) --flag "q" !`',
    "α=0.1 λ Δ µ² naïve ß",
    "模型 🚀 \u202e\x00",
    "_under_ [link](x) &amp; \\",
    "two\n\nparagraphs",
]


@pytest.fixture
def hostile(ranked):
    arms = {
        arm: {task: [n, n + 0.1, n + 0.3] for task in HOSTILE[:3]} for n, arm in enumerate(HOSTILE)
    }
    return ranked(arms, HOSTILE[0], title=HOSTILE[1], direction="lower")


def test_latex_compiles_with_hostile_names(hostile, compiled):
    log = compiled(hostile.ledger.to_latex(label="tab:a_b"))
    assert "Output written" in log and "Missing character" not in log


def test_latex_of_any_frame_compiles(compiled):
    frame = pd.DataFrame({name: [*HOSTILE] for name in HOSTILE[:2]} | {"n": [1e-9, math.nan] * 4})
    rows = [frame.iloc[n:].ledger.to_latex(HOSTILE[n]) for n in range(len(HOSTILE))]
    assert "Output written" in compiled("\n".join([*rows, frame.head(0).ledger.to_latex()]))


def test_many_conditions_become_tables_that_fit_the_page(ranked, compiled):
    tasks = [f"task_number_{n}" for n in range(10)]
    arms = {arm: dict.fromkeys(tasks, (v, v + 0.01, v + 0.03)) for arm, v in [("a", 1), ("b", 2)]}
    latex = ranked(arms).ledger.to_latex()
    assert all(task.replace("_", r"\_") in latex for task in tasks)
    assert "Overfull" not in compiled(latex)


def test_bold_goes_only_to_a_clear_winner(clear, close, ranked):
    assert re.findall(r"\\mathbf\{(.*?)\}", clear.ledger.to_latex()) == ["91.53"]
    assert "| **91.53** ± 0.35 |" in clear.ledger.to_markdown()
    for frame in (close, ranked({"a": [1], "b": [2]}), ranked({"a": [1, 1.1], "b": [9, 9.1]})):
        assert "mathbf" not in frame.ledger.to_latex()
        assert "| **" not in frame.ledger.to_markdown()
    assert close.ledger.to_latex().count(r"\rlap{$^\dagger$}") == 2


def test_conditions_are_columns_and_both_forms_carry_verdict_and_corpus(two_tasks):
    assert r"{arm} & {easy} & {hard} \\" in two_tasks.ledger.to_latex()
    for text in (two_tasks.ledger.to_latex(), two_tasks.ledger.to_markdown()):
        assert "On easy. Clear winner: wide" in text and "On hard. Too close: base" in text
        assert text.count("Corpus: unverified") == 1


def test_an_export_of_a_filtered_table_speaks_of_the_remaining_arms(clear):
    markdown = clear.tail(2).ledger.to_markdown()
    assert "wide" not in markdown and "Clear winner: base" in markdown


def test_a_label_cannot_hold_markup(clear):
    with pytest.raises(LedgerError, match="tab:ablation"):
        clear.ledger.to_latex(label=r"x}\input{y")


def test_markdown_keeps_names_as_text(hostile):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(hostile.ledger.to_markdown())
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for line in inline for child in line} == {
        "text",
        "strong_open",
        "strong_close",
    }
    texts = ["".join(child.content for child in line) for line in inline]
    assert all(name in texts for name in HOSTILE if name.isprintable())


def test_json_is_strict_and_holds_the_verdict_as_structure(ranked):
    frame = ranked({"a": [1, 1.1, 1.2], "b": [2, 2.1, math.nan], "c": [math.inf] * 3}, "loss")
    data = json.loads(render(frame, "json"), parse_constant=pytest.fail)
    assert data == as_data(frame)
    (verdict,) = data["verdicts"]
    assert (data["metric"], data["direction"], verdict["leader"]) == ("loss", "lower", "a")
    assert verdict["corpus"]["state"] == "unverified"
    assert "failed_runs" in [caveat["code"] for caveat in verdict["caveats"]]
    assert [(row["rank"], row["value"] is None) for row in data["rows"]][1:] == [
        (2, False),
        (None, True),
    ]


def test_csv_text_cannot_become_a_formula_and_numbers_stay_numbers():
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "\r=1"]
    frame = frames.table({"=h": [*texts, "-1e-3", "a,\r=b"], "n": [-0.1] * 9}, ["=h", "n"])
    header, *rows = csv.reader(io.StringIO(render(frame, "csv"), newline=""))
    assert header == ["'=h", "n"]
    assert [text for text, _ in rows] == [*(f"'{text}" for text in texts), "-1e-3", "a,\r=b"]
    assert {number for _, number in rows} == {"-0.1"}


def test_csv_keeps_every_digit(clear):
    rows = csv.DictReader(io.StringIO(render(clear, "csv")))
    assert [float(row["value"]) for row in rows] == clear["value"].tolist()


def test_an_unknown_format_lists_the_known_ones(clear):
    with pytest.raises(LedgerError, match="markdown"):
        render(clear, "docx")


def test_one_run_as_data_has_plain_keys_and_the_seed_of_its_listing(research):
    run = as_data(research.detail("digits", "init_he_seed0"))["run"]
    assert all(key.isidentifier() for key in run) and run["final"]
    assert run["seed"] == 0


def test_a_table_with_a_caption_of_its_own_still_says_what_its_numbers_are(two_tasks):
    for text in (two_tasks.ledger.to_latex("Ours."), two_tasks.ledger.to_markdown("Ours.")):
        assert "accuracy, higher is better, final value, mean of 3 seeds." in text
