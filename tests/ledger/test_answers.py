"""The first screen: families by importance, with verdicts that are kept and never stale."""

import os
import pickle
import time

import pytest

from hermes_nb import Ledger, LedgerError
from hermes_nb.queries import standings
from hermes_nb.views.export import as_data


def answers(ledger):
    frame = ledger.families().astype(object)
    rows = frame.where(frame.notna(), None).itertuples()
    return {row.family: (row.leader, row.verdict) for row in rows}


@pytest.fixture
def ranked(monkeypatch):
    """The families whose verdict was worked out."""
    names, judged = [], standings._judged

    def listening(catalog, project, family):
        names.append(family)
        return judged(catalog, project, family)

    monkeypatch.setattr(standings, "_judged", listening)
    return names


def test_the_replicated_comparison_comes_first_and_a_lone_run_is_folded(scan, sweep):
    ledger = scan({
        "a_debug/smoke.json": {"val_loss": 9.0},
        "b/quick_relu.json": {"val_loss": 1.0},
        "b/quick_tanh.json": {"val_loss": 2.0},
        **sweep("z", "width"),
    })  # fmt: skip
    frame = ledger.families()
    assert frame["runs"].tolist() == [6, 2, 1]
    assert frame["leader"].tolist()[:2] == ["wide", "relu"]
    assert frame["verdict"].tolist() == ["clear", "unreplicated", "single_arm"]
    assert frame["minor"].tolist() == [False, False, True]
    assert "1 minor family in the frame" in repr(frame)
    assert "smoke" in frame._repr_html_().partition("<details")[2]
    assert ledger.compare().equals(ledger.compare("width"))


def test_of_two_alike_the_recent_one_comes_first(write, ledger, sweep):
    root = write(sweep("a", "first") | sweep("b", "second", base=3.0, deep=4.0))
    for path in (root / "a").iterdir():
        os.utime(path, (time.time() - 60 * 86400,) * 2)
    ledger.scan(root)
    assert ledger.families()["leader"].tolist() == ["base", "wide"]


def test_one_that_is_named_as_set_aside_comes_later(scan, sweep):
    ledger = scan(sweep(family="debug", a=1.0, b=2.0, c=3.0) | sweep(family="width"))
    assert ledger.families()["family"].tolist() == ["width", "debug"]


def test_a_scan_ends_with_the_answers_and_the_lines_that_open_them(write, ledger, sweep):
    files = {"lone/smoke.json": {"val_loss": 9.0}}
    for number, name in enumerate(["depth", "width", "norm", "drop"]):
        files |= sweep(name, name, **{f"base{name}": 2.0 + number, f"new{name}": 1.0 + number})
    frame = ledger.scan(write(files))
    told = as_data(frame)["answers"]
    assert [each["family"] for each in told] == ledger.families()["family"].tolist()[:3]
    for each in told:
        assert (each["leader"], each["verdict"]) == (f"new{each['family']}", "clear")
        assert each["command"] == f"%runs compare {each['family']}"
        assert each["command"] in repr(frame)
        assert f"{each['leader']} wins" in repr(frame)


def test_the_line_names_the_project_when_another_has_that_family(write, ledger, sweep):
    ledger.scan(write(sweep(), "one"))
    frame = ledger.scan(write(sweep(base=5.0, deep=4.0), "two"))
    assert "%runs compare abl --project two" in repr(frame)
    assert ledger.compare(project="two")["arm"][0] == "deep"


def test_an_empty_ledger_offers_the_current_folder(ledger):
    assert "`%runs scan .`" in repr(ledger.families())
    with pytest.raises(LedgerError, match="current folder"):
        ledger.compare()
    assert not ledger.path.exists()


def scores(*cells):
    rows = [
        f"{task},{method},{seed},{value + seed / 512}"
        for task, *values in cells
        for method, value in zip(("ours", "baseline"), values, strict=True)
        for seed in range(3)
    ]
    return {"scores.csv": "\n".join(["dataset,method,seed,accuracy", *rows])}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([("mnist", 0.9, 0.5), ("svhn", 0.8, 0.4)], ("ours", "clear")),
        ([("mnist", 0.9, 0.5), ("svhn", 0.8001, 0.8)], ("ours", "too_close")),
        ([("mnist", 0.9, 0.5), ("svhn", 0.4, 0.4), ("cifar10", 0.3, 0.3)], ("ours", "mixed")),
        ([("mnist", 0.9, 0.5), ("svhn", 0.4, 0.8)], (None, "mixed")),
        ([("mnist", 0.9, 0.5), ("svhn", 0.4, 0.8), ("cifar10", 0.7, 0.3)], ("ours", "mixed")),
    ],
)
def test_several_conditions_are_no_surer_than_the_least_sure(scan, cells, expected):
    assert list(answers(scan(scores(*cells))).values()) == [expected]


def test_only_a_family_that_changed_is_ranked_again(write, ledger, sweep, ranked):
    root = write(sweep() | sweep(family="norm", batch=4.0, layer=3.0))
    repr(ledger.scan(root))
    ranked.clear()
    assert answers(Ledger(ledger.path)) == {"abl": ("wide", "clear"), "norm": ("layer", "clear")}
    assert ranked == []
    write(sweep(deep=0.5))
    assert answers(ledger) == {"abl": ("deep", "clear"), "norm": ("layer", "clear")}
    assert ranked == ["abl"]


@pytest.mark.parametrize("noticed_by", ["scan", "question"])
def test_a_family_that_was_never_shown_is_ranked_before_it_changes(
    write, ledger, sweep, ranked, noticed_by
):
    root = write(sweep() | sweep(family="norm", batch=4.0, layer=3.0))
    ledger.scan(root)
    assert ranked == []
    write(sweep(deep=0.5))
    ledger.scan(root) if noticed_by == "scan" else ledger.runs()
    assert set(ranked) == {"abl"}
    moves = ledger.changes().query("change == 'leader'")
    assert moves[["family", "before", "after"]].values.tolist() == [["abl", "wide", "deep"]]


def test_a_copy_of_a_scan_keeps_its_answers_without_the_ledger(write, ledger, sweep):
    copied = pickle.dumps(ledger.scan(write(sweep()), progress=lambda *_: None))
    ledger.path.unlink()
    assert as_data(pickle.loads(copied))["answers"][0]["leader"] == "wide"


def test_a_declaration_changes_the_kept_verdict(scan, sweep):
    files = {
        p: {"seed": run["seed"], "wobble_score": run["val_loss"]} for p, run in sweep().items()
    }
    ledger = scan(files)
    assert answers(ledger) == {"abl": (None, "needs_direction")}
    assert "%runs direction wobble_score" in repr(ledger.families())
    ledger.declare("wobble_score", "lower")
    assert answers(ledger) == {"abl": ("wide", "clear")}
    ledger.declare("wobble_score", "higher")
    assert answers(ledger) == {"abl": ("base", "clear")}


def test_samples_that_change_under_the_same_means_change_the_verdict(write, ledger):
    def items(right):
        return "\n".join(["id,correct", *(f"q{n},{int(n in right)}" for n in range(100))])

    files = {"eval_new.csv": items(range(58)), "eval_old.csv": items(range(50))}
    ledger.scan(write(files))
    assert list(answers(ledger).values()) == [("new", "ahead_on_test_set")]
    write({"eval_old.csv": items(range(50, 100))})
    assert list(answers(ledger).values()) == [("new", ledger.compare().ledger.verdict.kind)]
    assert ledger.compare().ledger.verdict.kind != "ahead_on_test_set"


def test_data_that_is_rewritten_between_runs_is_noticed(write, ledger, sweep, tmp_path, ranked):
    data = write({"train.txt": "one\n"}, "shakespeare_clean") / "train.txt"
    files = {path: run | {"data_path": str(data)} for path, run in sweep().items()}
    root = write(files)
    for path in root.glob("results/*"):
        os.utime(path, (2e6 if "base" in path.name else 4e6,) * 2)
    os.utime(data, (1e6, 1e6))
    ledger.scan(root)
    ledger.families()
    assert ranked == ["abl"]
    os.utime(data, (3e6, 3e6))
    assert answers(ledger)["abl"][1] == ledger.compare().ledger.verdict.kind
    assert ranked == ["abl", "abl"]


def test_a_kept_family_comes_first_and_follows_its_runs(write, ledger, sweep):
    ledger.scan(write(sweep(base=2.0, wide=1.0, cheat=0.1)))
    ledger.compare("abl", exclude="cheat", keep="fair")
    assert list(answers(ledger).items()) == [
        ("fair", ("wide", "clear")),
        ("abl", ("cheat", "clear")),
    ]
    write(sweep(deep=0.5))
    assert answers(ledger)["fair"] == ("deep", "clear")
    moved = ledger.changes().query("change == 'leader'")
    assert moved[["family", "before", "after"]].values.tolist() == [["fair", "wide", "deep"]]


def test_families_that_matter_alike_are_in_natural_order(scan):
    ledger = scan({f"study{n}.csv": f"model,acc\na{n},0.{n}1\nb{n},0.{n}7\n" for n in (10, 2, 1)})
    assert ledger.families()["family"].tolist() == ["study1", "study2", "study10"]


def test_a_long_tie_is_not_cut_into_one_name(scan):
    rows = "model,acc\nllama3b_4bit_replay0pct,0.88\nllama3b_8bit_replay0pct,0.88\nbase,0.1\n"
    frame = scan({"scores.csv": rows}).families()
    assert frame["leader"].tolist() == ["llama3b_4bit_replay0pct = llama3b_8bit_replay0pct"]
    assert "2 tied" in repr(frame)


def test_a_scan_gives_no_answer_twice(write, ledger):
    rows = "model,acc\nforest,0.7254\nlinear,0.7149\n"
    root = write({"final.csv": rows, "play.csv": rows, "watch.csv": "model,f1\na,0.31\nb,0.42\n"})
    told = as_data(ledger.scan(root))["answers"]
    assert [answer["family"] for answer in told] == ["final", "watch"]
    assert len(ledger.families()) == 3


def test_numbers_with_no_name_get_a_direction_for_their_family_alone(scan, tmp_path):
    rows = "task,control,ours\nWall,50.4±6.5,83.6±3.6\nReacher,82.8±7.2,87.2±6.4\n"
    ledger = scan({"results/ablation.csv": rows})
    listed = " ".join(repr(ledger.families()).split())
    assert "%runs compare ablation --direction" in listed
    assert "%runs direction" not in listed
    with pytest.raises(LedgerError, match="%runs compare ablation --direction"):
        ledger.report(save=tmp_path / "report.html")
    ledger.compare("ablation", direction="higher", keep="ablation")
    assert ledger.report(save=tmp_path / "report.html")["leader"].tolist() == ["ours"]


def test_conditions_that_are_fractions_are_in_order_of_size(scan):
    cells = [(m, s) for m in ("forest", "linear") for s in (0.5, 0.25, 1, 0.75)]
    rows = "".join(f"{m},{s},0.{71 + n}3\n" for n, (m, s) in enumerate(cells))
    found = scan({"r.csv": f"model,share,acc\n{rows}"}).compare("r", per="share")
    assert [v.condition for v in found.ledger.verdicts] == ["0.25", "0.5", "0.75", "1"]


@pytest.mark.parametrize(
    ("header", "rival", "is_minor"),
    [("Accuracy", "Tuned RF", True), ("Accuracy", "Boosting", False), ("F1", "Tuned RF", False)],
)
def test_a_table_that_retells_result_files_is_folded(scan, header, rival, is_minor):
    table = f"| Model | {header} |\n|---|---|\n| {rival} | 0.612 |\n| Linear | 0.633 |\n"
    rows = "model,accuracy\ntuned_rf,0.7254\nlinear,0.7149\n"
    frame = scan({"scores.csv": rows, "README.md": f"# Results\n\n{table}"}).families()
    assert frame["minor"].tolist() == [False, is_minor]


def test_one_that_is_called_main_comes_first(scan, sweep):
    ledger = scan(sweep("extra", "extra", a=1.0, b=2.0, c=3.0) | sweep("main", "main"))
    assert ledger.families()["family"].tolist() == ["main", "extra"]
