import json
import os
import time

import pytest

from hermes_nb import LedgerError

DEEP = "study/depth_deep_seed0"


@pytest.fixture
def check(ledger, study, tmp_path):
    """Judge one claim about the scanned study, and return its row."""

    def judge(body):
        (tmp_path / "N.md").write_text(f"Text. <!-- claim: {body} -->\n", encoding="utf-8")
        (row,) = ledger.check(tmp_path / "N.md").itertuples()
        return row

    ledger.scan(study)
    return judge


@pytest.mark.parametrize(
    ("body", "result", "told"),
    [
        (f"{DEEP} metric=val_loss value=0.501", "supported", ""),
        (f"{DEEP} metric=val_loss value=.5", "supported", ""),
        (f"{DEEP} metric=val_loss value=0.50", "supported", ""),
        (f"{DEEP} metric=val_loss value=5.01e-1", "supported", ""),
        (f"{DEEP} metric=val_loss value=0.500", "contradicted", "records 0.501"),
        (f"{DEEP} metric=val_loss value=−0.501", "contradicted", "records 0.501"),
        (f"{DEEP} metric=val_loss value=0.511 tol=0.01", "supported", ""),
        (f"{DEEP} metric=val_loss value=0.5111 tol=0.01", "contradicted", ""),
        (f"{DEEP} metric=val_loss value=0.5 tol=0", "contradicted", ""),
        ("study/depth_deep_seed2 metric=val_loss value=0.51", "supported", ""),
        ("study/depth_deep_seed2 metric=val_loss value=0.50", "supported", ""),
        (f'{DEEP}\n  metric="Val Loss"\n  value=0.501', "supported", ""),
        (f"{DEEP} metric=“Val Loss” value=0.501", "supported", ""),
        (f"{DEEP} metric = val_loss value=0.501", "malformed", "no space around ="),
        (f"{DEEP} metric=loss split=test value=0.601", "supported", ""),
        (f"{DEEP} metric=loss split=validation value=0.601", "contradicted", ""),
        (f"{DEEP} metric=loss value=0.501", "ambiguous", "add split="),
        (f"{DEEP} metric=val_loss split=test value=0.501", "unsupported", "test_loss"),
        (f"{DEEP} metric=loss split=train value=0.501", "unsupported", "train"),
        (f"{DEEP}* metric=val_loss value=0.501", "supported", ""),
        ("study/depth_deep* metric=val_loss value=0.501", "ambiguous", "3 runs match"),
        ("study/depth_deep metric=val_loss value=0.501", "unsupported", "depth_deep_seed0"),
        (f"{DEEP} metric=val_los value=0.501", "unsupported", "val_loss"),
        ("stud/depth_deep_seed0 metric=val_loss value=0.501", "unsupported", "study"),
        (f"{DEEP} metric=val_loss value=0.501 step=3", "unsupported", "step 3"),
        (f"{DEEP} metric=val_loss value=0.501 as_of=2999-01-01", "supported", ""),
        (f"{DEEP} metric=val_loss value=0.501 as_of=2001-01-01", "stale", "after 2001-01-01"),
        (f"{DEEP} metric=val_loss value=0.9 as_of=2001-01-01", "contradicted", ""),
        ("study/depth metric=val_loss winner=deep", "supported", "deep"),
        ("study/depth metric=val_loss winner=deep as_of=2001-01-01", "stale", "changed on"),
        ("study/depth metric=val_loss winner=shallow", "contradicted", "deep"),
        ("study/width metric=val_loss winner=wide", "unsupported", "too_close"),
        ("study/width metric=val_loss winner=narrow", "unsupported", "too_close"),
        ("study/depth metric=val_loss winner=depe", "unsupported", "deep"),
        ("study/depth metric=val_regret winner=deep", "unsupported", "%runs direction"),
        ("study/depth_deep* metric=val_loss value=0.5", "ambiguous", "mean: study/depth arm=deep"),
        ("study/depth metric=val_loss arm=deep value=0.506", "supported", "mean of 3 seeds"),
        ("study/depth metric=val_loss arm=deep value=0.506 tol=0", "supported", ""),
        ("study/depth metric=val_loss arm=deep value=0.501", "contradicted", "records 0.506"),
        ("study/depth metric=val_loss arm=deep value=0.51 as_of=2001-01-01", "stale", "changed"),
        ("study/depth metric=val_loss arm=depe value=0.506", "unsupported", "Nearest: deep"),
        ("study/depth metric=val_loss arm=deep value=0.506 step=3", "malformed", "no step="),
        ("study/depth metric=val_loss arm=deep", "malformed", "value=NUMBER"),
        ("", "malformed", "PROJECT/RUN"),
        ("depth_deep_seed0 metric=val/loss value=1", "malformed", "PROJECT/RUN"),
        (f"{DEEP} value=1", "malformed", "metric=NAME"),
        (f"{DEEP} metric=val_loss", "malformed", "value=NUMBER"),
        (f"{DEEP} metric=val loss value=1", "malformed", "quotes"),
        (f"{DEEP} metric=val_loss value=50%", "malformed", "plain number"),
        (f"{DEEP} metric=val_loss value=0,5", "malformed", "plain number"),
        (f"{DEEP} metric=val_loss value=nan", "malformed", "plain number"),
        (f"{DEEP} metric=val_loss value=1 value=2", "malformed", "twice"),
        (f"{DEEP} metric=val_loss value=1 tolerance=2", "malformed", "tol"),
        (f"{DEEP} metric=val_loss value=1 tol=-1", "malformed", "negative"),
        (f"{DEEP} metric=val_loss value=1 as_of=1/2/2024", "malformed", "YYYY-MM-DD"),
        (f"{DEEP} metric=val_loss value=1 winner=deep", "malformed", "no value="),
        (f"{DEEP} metric='val_loss value=1", "malformed", "quote"),
    ],
)
def test_a_claim(check, body, result, told):
    row = check(body)
    assert row.result == result, row.note
    assert told in row.note


def test_a_row_holds_both_numbers(check):
    row = check(f"{DEEP} metric=val_loss value=0.4")
    assert (row.run, row.metric, row.claimed, row.recorded) == (DEEP, "val_loss", 0.4, 0.501)


def test_a_claim_whose_file_is_gone_is_stale_until_the_ledger_drops_the_run(check, study):
    (study / "results/depth_deep_seed0.json").unlink()
    row = check(f"{DEEP} metric=val_loss value=0.501")
    assert (row.result, row.note) == ("stale", "results/depth_deep_seed0.json is gone.")
    assert check(f"{DEEP} metric=val_loss value=0.501").result == "unsupported"


def test_a_file_that_changed_since_the_scan_is_read_again(check, study):
    (study / "results/depth_deep_seed0.json").write_text('{"seed": 0, "val_loss": 0.75}')
    assert check(f"{DEEP} metric=val_loss value=0.501").result == "contradicted"


def test_a_broken_settings_file_is_an_error_and_no_claims_fault(check, study):
    (study / "families.toml").write_text("[family.depth\n")
    with pytest.raises(LedgerError, match=r"families\.toml:1"):
        check(f"{DEEP} metric=val_loss value=0.501")


def test_a_file_from_the_very_day_is_not_stale(check, study):
    noon = time.mktime((2024, 3, 1, 12, 0, 0, 0, 0, -1))
    os.utime(study / "results/depth_deep_seed0.json", (noon, noon))
    assert check(f"{DEEP} metric=val_loss value=0.501 as_of=2024-03-01").result == "supported"
    assert check(f"{DEEP} metric=val_loss value=0.501 as_of=2024-02-29").result == "stale"


def test_steps_are_read_from_the_curve_and_nan_agrees_with_nothing(check, ledger, write):
    ledger.scan(write({"run/metrics.csv": "step,val_loss\n10,0.9\n20,0.7\n30,nan\n"}))
    assert check("project/run metric=val_loss step=20 value=0.7").result == "supported"
    assert check("project/run metric=val_loss step=10 value=0.7").result == "contradicted"
    assert check("project/run metric=val_loss value=0.7 tol=9").result == "contradicted"
    assert "nearest is 20" in check("project/run metric=val_loss step=22 value=0.7").note


def test_several_conditions_need_one_named(check, ledger, write):
    scores = {
        ("iris", "svm"): 0.9,
        ("iris", "knn"): 0.5,
        ("wine", "svm"): 0.4,
        ("wine", "knn"): 0.8,
    }
    rows = [
        f"{model},{data},{seed},{score + seed / 100}"
        for (data, model), score in scores.items()
        for seed in range(3)
    ]
    ledger.scan(write({"bench.csv": "\n".join(["model,dataset,seed,accuracy", *rows])}))
    claim = "project/bench metric=accuracy winner=svm"
    assert check(claim).result == "ambiguous"
    assert check(f"{claim} condition=iris").result == "supported"
    assert check(f"{claim} condition=wine").result == "contradicted"
    assert check(f"{claim} condition=mnist").result == "unsupported"
    mean = "project/bench metric=accuracy arm=svm value=0.41"
    assert check(mean).result == "ambiguous"
    assert check(f"{mean} condition=wine").result == "supported"


def test_an_arm_that_diverged_has_no_mean(check, ledger, write):
    ledger.scan(write({"opt_a.json": {"val_loss": 0.1}, "opt_b.json": '{"val_loss": NaN}'}))
    row = check("project/opt metric=val_loss arm=b value=0.1")
    assert (row.result, row.note.startswith("b has no value")) == ("unsupported", True)


def test_one_run_each_supports_no_winner_and_rules_none_out(check, ledger, write):
    ledger.scan(write({"opt_a.json": {"val_loss": 0.1}, "opt_b.json": {"val_loss": 0.9}}))
    assert {check(f"project/opt metric=val_loss winner={arm}").result for arm in "ab"} == {
        "unsupported"
    }


NOTES = f"""# Résumé
<!-- claim: {DEEP} metric=val_loss value=0.5 --> and <!--claim:{DEEP} metric=val_loss value=0.9-->
Write `<!-- claim: PROJECT/RUN -->`, <!-- claims go here --> or:
```markdown
<!-- claim: an/example metric=m value=1 -->
```
| cell <!-- Claim {DEEP} metric=val_loss value=0.5 --> |
<!-- claim: {DEEP} metric=val_loss value=0.5
<!-- claim: {DEEP} metric=val_loss value=0.5 -->
"""
FOUND = [
    (2, "supported"),
    (2, "contradicted"),
    (7, "supported"),
    (8, "malformed"),
    (9, "supported"),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_claim_has_its_line_and_the_file_is_untouched(
    check, ledger, tmp_path, encoding, newline
):
    path, saved = tmp_path / "INDEX.md", NOTES.replace("\n", newline).encode(encoding)
    path.write_bytes(saved)
    frame = ledger.check(path)
    assert list(frame["location"]) == [f"{path}:{line}" for line, _ in FOUND]
    assert list(frame["result"]) == [result for _, result in FOUND]
    assert path.read_bytes() == saved


def test_only_a_notebooks_markdown_cells_are_read(check, ledger, tmp_path):
    cells = [
        {"cell_type": kind, "source": NOTES.splitlines(keepends=True)}
        for kind in ("code", "markdown", "raw")
    ]
    path = tmp_path / "paper.ipynb"
    path.write_text(json.dumps({"cells": cells, "nbformat": 4}))
    assert list(ledger.check(path)["location"]) == [f"{path}:cell 2:{line}" for line, _ in FOUND]


def test_a_file_without_claims_shows_the_form(ledger, write):
    frame = ledger.check(write({"N.md": "Nothing yet."}) / "N.md")
    assert frame.empty
    assert "<!-- claim:" in repr(frame)


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("", "is a folder"),
        ("x.md", "not exist"),
        ("a.ipynb", "JSON"),
        ("b.ipynb", "not a notebook"),
    ],
)
def test_a_file_that_cannot_be_checked_is_an_error(ledger, write, name, told):
    with pytest.raises(LedgerError, match=told):
        ledger.check(write({"a.ipynb": "{", "b.ipynb": "[]"}) / name)
