import subprocess
import sys

import pytest

from hermes_nb import LedgerError, UndeclaredDirection


@pytest.fixture
def root(ledger, write, sweep):
    root = write({**sweep(base=2.0, wide=1.0, deep=1.5), **sweep("ref", "ref", tiny=3.0, big=0.5)})
    ledger.scan(root)
    return root


def test_importing_gives_the_accessor_and_nothing_heavy():
    code = (
        "import sys, hermes_nb, pandas; hermes_nb.Ledger(); pandas.DataFrame().ledger;"
        "print({'scipy', 'matplotlib', 'ipywidgets', 'joblib', 'IPython', 'google.protobuf'}"
        " & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_an_empty_ledger_answers_and_is_not_created(ledger):
    for question in (ledger.families, ledger.runs, ledger.metrics, ledger.problems):
        assert question().empty
    assert ledger.directions().empty
    assert ledger.names("family") == ledger.names("corpus") == []
    with pytest.raises(LedgerError, match="%runs scan"):
        ledger.compare("abl")
    assert not ledger.path.parent.exists()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda ledger: ledger.compare("alb"), "Nearest: abl"),
        (lambda ledger: ledger.compare("abl", "val_los"), "Nearest: val_loss"),
        (lambda ledger: ledger.compare("abl", exclude="wdie"), "Nearest: wide"),
        (lambda ledger: ledger.compare("abl", include="unfinshed"), "Nearest: unfinished"),
        (lambda ledger: ledger.compare("abl", at="last"), "'last:N' or a step"),
        (lambda ledger: ledger.compare("abl", direction="up"), "lower or higher"),
        (lambda ledger: ledger.compare("abl", exclude=["base", "wide", "deep"]), "No run is left"),
        (lambda ledger: ledger.compare([]), "Name a family"),
        (lambda ledger: ledger.runs(project="projcet"), "Nearest: project"),
        (lambda ledger: ledger.runs(family="alb"), "Nearest: abl"),
        (lambda ledger: ledger.detail(None, "abl_wide_sed0"), "abl_wide_seed0"),
        (lambda ledger: ledger.forget("projcet"), "Nearest: project"),
        (lambda ledger: ledger.why("results/abl_wide_sed0.json"), "abl_wide_seed0.json"),
    ],
)
def test_a_mistake_gets_the_nearest_names(ledger, root, ask, message):
    with pytest.raises(LedgerError, match=message):
        ask(ledger)


def test_families(ledger, root):
    found = ledger.families()[["family", "runs", "arms", "seeds", "metric"]]
    assert found.values.tolist() == [["abl", 9, 3, 3, "val_loss"], ["ref", 6, 2, 3, "val_loss"]]


def test_a_family_is_found_in_any_case(ledger, write, sweep):
    ledger.scan(write(sweep(family="lm_size")))
    assert ledger.compare("LM-Size")["arm"].tolist() == ["wide", "base"]


def test_runs_are_filtered_and_cut(ledger, root):
    found = ledger.runs(family="abl", where={"arm": "wide"}, limit=2)
    assert found["headline_value"].tolist() == [1.0, 1.0 + 1 / 64]
    assert set(found["headline_metric"]) == {"val_loss"}


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"seed": [8, 9]}, "No run has seed=8 or 9. Values of seed: 0, 1, 2."),
        ({"seed": 0, "arm": "tall"}, "No run has arm=tall. Values of arm: base, deep, wide."),
    ],
)
def test_a_filter_that_leaves_nothing_is_named(ledger, root, where, message):
    with pytest.raises(LedgerError, match=message):
        ledger.compare("abl", where=where)
    for frame in (ledger.runs(family="abl", where=where), ledger.metrics(None, "abl", where)):
        assert frame.empty
        assert message in repr(frame)


def test_several_families_make_one_table(ledger, root):
    assert ledger.compare(["abl", "ref"], exclude="deep")["arm"].tolist() == [
        "big", "wide", "base", "tiny",
    ]  # fmt: skip


def test_a_pattern_makes_a_family_that_the_scan_did_not(ledger, root):
    found = ledger.compare("mine", pattern="ref/ref_<arm>_seed<seed>.json")
    assert found["arm"].tolist() == ["big", "tiny"]


def test_a_declared_baseline_yields_to_the_flags(ledger, root):
    (root / "families.toml").write_text('[family.abl]\nbaseline = "base"\n')
    assert ledger.compare("abl").set_index("arm")["gap"]["wide"] == -1
    assert ledger.compare("abl", baseline="deep").set_index("arm")["gap"]["wide"] == -0.5
    assert ledger.compare("abl", exclude="base").set_index("arm")["gap"]["deep"] == 0.5


@pytest.mark.parametrize("entry", ['metric = "val_los"', 'baseline = "wdie"', 'by = ["nope"]'])
def test_a_mistake_in_a_declaration_names_its_file(ledger, root, entry):
    (root / "families.toml").write_text(f"[family.abl]\n{entry}\n")
    with pytest.raises(LedgerError, match=r"families.toml:\d asks for '\w+'. No "):
        ledger.compare("abl")
    assert len(ledger.compare("abl", "val_loss", baseline="base", by="arm")) == 3


def test_a_run_is_found_by_its_name_or_its_file(ledger, root):
    for name in (
        "abl_wide_seed0",
        "results/abl_wide_seed0.json",
        f"{root}/results/abl_wide_seed0.json",
    ):
        assert "abl_wide_seed0.json" in repr(ledger.detail(None, name))


def test_curves_are_read_from_the_source(ledger, write):
    files = {
        f"logs/fit_{arm}.csv": f"step,val_loss\n1,3\n2,{end}\n3,{end}"
        for arm, end in (("a", 1), ("b", 2))
    }
    ledger.scan(write(files))
    curves = ledger.curves("fit", "val_loss")
    assert curves[["arm", "step", "value"]].values.tolist() == [
        ["a", 1, 3], ["a", 2, 1], ["a", 3, 1], ["b", 1, 3], ["b", 2, 2], ["b", 3, 2],
    ]  # fmt: skip


def test_a_direction_is_refused_until_it_is_declared(ledger, write):
    ledger.scan(write({f"r_{arm}.json": {"wobble_score": len(arm)} for arm in ("a", "bb")}))
    assert ledger.directions()["source"].tolist() == ["undeclared"]
    with pytest.raises(UndeclaredDirection):
        ledger.compare("r", "wobble_score")
    assert 'wobble_score = "higher_is_better"' in repr(ledger.declare("wobble_score", "higher"))
    assert ledger.compare("r", "wobble_score")["arm"].tolist() == ["bb", "a"]
    assert ledger.directions()["direction"].tolist() == ["higher"]


def test_a_declaration_says_when_it_is_overruled_or_matches_nothing(ledger, root):
    (root / "metric_direction.toml").write_text('[metric_direction]\nval_loss = "lower"\n')
    assert "says otherwise" in repr(ledger.declare("val_loss", "higher"))
    assert "Nearest: val_loss" in repr(ledger.declare("val_lsos", "lower"))


def test_why_explains_a_run_a_problem_and_a_file_passed_over(ledger, root, write):
    write({"results/torn.json": '{"val_loss": ', "train.py": ""})
    roles = dict(ledger.why("results/abl_wide_seed1.json")[["key", "value"]].values)
    assert (roles["family"], roles["arm"], roles["val_loss"]) == ("abl", "wide", "1.015625")
    assert ledger.why(root / "results/torn.json")["role"].tolist() == ["problem"]
    assert ledger.why(root / "train.py")["role"].tolist() == ["passed over"]
    with pytest.raises(LedgerError, match="in no scanned project"):
        ledger.why(root.parent)


def test_names_never_look_at_the_disk(ledger, root, write, sweep):
    write(sweep(new=9.0))
    assert ledger.names("arm", family="abl") == ["base", "deep", "wide"]
    assert ledger.names("family") == ["abl", "ref"]
    assert ledger.names("metric", project="project") == ["val_loss"]
    assert len(ledger.names("run", family="ref")) == 6


def test_claims_are_checked_against_the_runs(ledger, root):
    notes = root / "NOTES.md"
    notes.write_text("<!-- claim: project/abl metric=val_loss winner=wide -->\n")
    assert ledger.check(notes)["result"].tolist() == ["supported"]
