"""One HTML file for someone who has no notebook."""

import re

import pytest

from hermes_nb import LedgerError


@pytest.fixture
def study(scan, sweep):
    files = sweep() | sweep(family="norm", **{"<img src=x>": 4.0, "layer": 3.0})
    files["results/abl_base_seed3.json"] = {"seed": 3, "val_loss": 9.0, "status": "failed"}
    files = {
        path: run | {"dataset": "cifar10", "token": "hunter2hunter2"} for path, run in files.items()
    }
    unknown = {f"odd/{arm}.json": {"wobble_score": n + 0.5} for n, arm in enumerate(("ox", "yak"))}
    return scan(files | unknown | {"smoke/one.json": {"val_loss": 1.5}, "torn/results.json": "{"})


def test_it_holds_the_answers_and_names_what_it_leaves_out(study, tmp_path):
    frame = study.report(save=tmp_path / "report.html")
    assert frame[["family", "leader"]].values.tolist() == [["abl", "wide"], ["norm", "layer"]]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    verdict = study.compare("abl").ledger.verdict
    text = re.sub(r"<[^>]+>", "", page).replace("&#x27;", "'")
    for told in (verdict.text, *(caveat.message for caveat in verdict.caveats)):
        assert told.replace(f"{tmp_path}/project/", "") in text
    for told in ("results/abl_wide_seed2.json", "cifar10", "wobble_score", "torn/results.json"):
        assert told in text
    assert "Other families: " in text
    assert "<details" not in page, "what is folded would not print"
    assert "hunter2" not in page
    assert str(tmp_path) not in page
    # It fetches and runs nothing, whatever an arm is called.
    sources = re.findall(r"<img [^>]*src=\"?([^,>]*)", page)
    assert sources == ["data:image/png;base64"] * 2
    assert not re.search(r"<script|<link|href=|url\(|@import", page)


def test_named_families_and_mistakes(study, tmp_path):
    assert study.report("norm", tmp_path / "r.html")["family"].tolist() == ["norm"]
    before = (tmp_path / "r.html").read_bytes()
    with pytest.raises(LedgerError, match="No family 'nrom'"):
        study.report(["abl", "nrom"], tmp_path / "r.html")
    assert (tmp_path / "r.html").read_bytes() == before
    with pytest.raises(LedgerError, match="HTML file"):
        study.report(save=tmp_path / "project/results/abl_wide_seed0.json")
    with pytest.raises(LedgerError, match="no such folder"):
        study.report(save=tmp_path / "absent/r.html")


def test_an_empty_ledger_writes_nothing(ledger, tmp_path):
    with pytest.raises(LedgerError, match="Nothing has been scanned"):
        ledger.report(save=tmp_path / "r.html")
    assert not (tmp_path / "r.html").exists()


def test_a_warning_of_one_of_many_conditions_is_not_behind_a_click(scan, tmp_path):
    tasks = ("mnist", "svhn", "cifar10", "stl10", "imagenet")
    rows = [
        f"{task},{model},{seed},{0.5 + place / 8 + seed / 999 + n / 77},{steps}"
        for n, task in enumerate(tasks)
        for place, model in enumerate(("cnn", "mlp"))
        for seed in range(3)
        for steps in [9000 if (task, model) == ("svhn", "mlp") else 1000]
    ]
    ledger = scan({"scores.csv": "\n".join(["dataset,model,seed,accuracy,step", *rows])})
    (caveat, *_) = {v.condition: v for v in ledger.compare().ledger.verdicts}["svhn"].shown
    ledger.report(save=tmp_path / "r.html")
    printed, _, folded = (tmp_path / "r.html").read_text(encoding="utf-8").partition("<details")
    assert f"On svhn. {caveat.message}"[:40] in printed
    assert all(task in folded for task in tasks)
    assert "Not plotted: " in folded


def test_it_points_to_no_frame(scan, tmp_path):
    rows = [
        {"model": name, "acc": 0.71 + n / 9} | {f"{key}_size": 8 * (n + 1) for key in "abcdefg"}
        for n, name in enumerate(("forest", "linear"))
    ]
    ledger = scan({"results.json": rows})
    assert "df.ledger.diff()" in repr(ledger.compare())
    ledger.report(save=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Settings that differ" in page
    assert "df.ledger" not in page
