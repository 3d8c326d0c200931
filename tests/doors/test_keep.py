"""`--keep`: a comparison's flags as a family, at every door and in a later session."""

import tomllib
from dataclasses import fields
from itertools import product

import numpy as np
import pandas as pd
import pytest

from hermes_nb import Ledger, LedgerError
from hermes_nb.cli import main
from hermes_nb.queries.comparing import Question
from hermes_nb.settings import FamilyDeclaration

SCORES = {"ox": 0.9, "elk": 0.7, "debug": 0.99}


def runs(arms=SCORES, sizes=(1, 2), folder="results"):
    return {
        f"{folder}/{arm}_w{size}_seed{seed}.csv": "step,acc,val_regard,method,width\n"
        + "".join(
            f"{step},{score - (3 - step) / 10 - size / 50 - seed / 997},"
            f"{score + seed / 91 + step / 77},{arm},{size}\n"
            for step in (1, 2, 3)
        )
        for (arm, score), size, seed in product(arms.items(), sizes, range(3))
    }


FLAGS = {"by": "method", "where": {"width": np.int64(1)}, "exclude": "debug", "baseline": "elk"}


def same(one, other):
    pd.testing.assert_frame_equal(pd.DataFrame(one), pd.DataFrame(other))


def lines_of(frame):
    return "[family." + str(frame).partition("[family.")[2].replace("\n    ", "\n")


@pytest.mark.parametrize(
    "flags",
    [
        FLAGS,
        {"metric": "val_regard", "direction": "lower", "per": "width"},
        {"roles": {"width": "condition"}, "at": 2, "include": "unfinished"},
        {"at": "best", "select": "acc", "where": {"seed": [0, 1]}},
        {"per": "width", "overall": "mean", "normalize": "minmax", "metric": ["acc", "val_regard"]},
        {"tune": "width", "select": "acc", "at": "last:2", "cost": "width"},
        {"pattern": "results/<arm>_w<condition>_seed<seed>.csv"},
    ],
)
@pytest.mark.parametrize("name", ["main", "results"])
def test_a_kept_family_gives_the_comparison_later_and_from_the_lines(
    scan, write, tmp_path, scratch_home, flags, name
):
    ledger = scan(runs())
    kept = ledger.compare("results", keep=name, **flags)
    same(Ledger(ledger.path).compare(name), kept)
    assert not (tmp_path / "project" / "families.toml").exists()

    (saved,) = scratch_home.glob(".hermes/projects/*/families.toml")
    assert tomllib.loads(lines_of(kept)) == tomllib.loads(saved.read_text())
    saved.unlink()
    write({"families.toml": lines_of(kept)})
    same(ledger.compare(name), kept)
    assert ledger.problems().empty


def test_every_flag_is_a_key_of_the_same_name():
    flags = {field.name for field in fields(Question)} - {"family", "project"}
    assert flags <= set(FamilyDeclaration.__struct_fields__)


def test_it_is_listed_gains_runs_and_takes_none_from_their_own_family(scan, write):
    ledger = scan(runs())
    ledger.compare("results", keep="main", **FLAGS)
    write(runs({"yak": 0.8}))
    assert list(ledger.compare("main").arm) == ["ox", "yak", "elk"]
    families = ledger.families().set_index("family")
    assert dict(families.runs) == {"main": 9, "results": 24}
    assert ledger.names("arm", family="main") == ["elk", "ox", "yak"]
    assert set(ledger.runs(family="main").headline_metric) == {"acc"}
    for frame in (ledger.runs(family="main"), ledger.metrics(family="main"), ledger.curves("main")):
        assert set(frame.arm) == {"elk", "ox", "yak"}
    assert "only width=1, without debug" in " ".join(str(ledger.compare("main")).split())


def test_claims_name_a_kept_family(scan, write):
    ledger = scan(runs())
    ledger.compare("results", keep="main", **FLAGS)
    note = write({"a.md": "<!-- claim: project/main metric=acc winner=ox -->"}) / "a.md"
    assert list(ledger.check(note).result) == ["supported"]


def test_a_flag_goes_over_what_is_kept_and_can_be_kept_in_turn(scan):
    ledger = scan(runs())
    ledger.compare("results", "val_regard", direction="lower", keep="main", **FLAGS)
    assert list(ledger.compare("main").arm) == ["elk", "ox"]
    wider = ledger.compare("main", "acc", where={"width": 2}, keep="main")
    assert list(wider.arm) == ["ox", "elk"]  # the direction was that of val_regard
    assert wider.value[0] == pytest.approx(0.86, abs=0.002)
    same(ledger.compare("main"), wider)


def test_a_path_is_kept_as_the_project_spells_it(scan, tmp_path, monkeypatch):
    ledger = scan(runs(folder="a/new") | runs({"yak": 0.5}, folder="b/old"))
    monkeypatch.chdir(tmp_path / "project" / "a")
    kept = ledger.compare([tmp_path / "project/b/old", "./new/"], per="width", keep="all")
    assert 'runs = ["b/old/", "a/new/"]' in str(kept)
    monkeypatch.chdir(tmp_path)
    same(ledger.compare("all"), kept)


def test_two_kept_families_make_one_table(scan):
    ledger = scan(runs())
    for name, arm in (("one", "ox"), ("two", "elk")):
        ledger.compare("results", by="method", where={"method": arm, "width": 1}, keep=name)
    assert list(ledger.compare(["one", "two"]).arm) == ["ox", "elk"]


def test_deleted_runs_are_said_and_break_nothing_else(scan, tmp_path):
    ledger = scan(runs() | runs(folder="other/deep"))
    ledger.compare("results/", keep="main", **FLAGS)
    for path in tmp_path.glob("project/results/debug*"):
        path.unlink()
    assert "debug, which is no arm now" in " ".join(str(ledger.compare("main")).split())
    for path in tmp_path.glob("project/results/*"):
        path.unlink()
    with pytest.raises(LedgerError, match=r"families\.toml:\d+ asks for 'results/'"):
        ledger.compare("main")
    assert ledger.families().set_index("family").runs["main"] == 0
    assert "no family, folder, file or run fits 'results/'" in ledger.problems().reason[0]


def test_nothing_is_kept_that_would_not_hold(scan, scratch_home):
    files = runs() | {"bench/x.json": {"f1": 0.5}, "bench/y.json": {"f1": 0.6}}
    ledger = scan(files | {"families.toml": '[family.paper]\nruns = "bench"\n'})
    for flags, message in [
        ({"keep": "bench"}, "already has a family 'bench'"),
        ({"keep": "paper"}, r"families.toml:2: \[family.paper\] sets runs, and wins"),
        ({"keep": " "}, "keep takes a name"),
        ({"keep": "main", "baseline": "gnu"}, "No baseline arm 'gnu'"),
    ]:
        with pytest.raises(LedgerError, match=message):
            ledger.compare("results", **flags)
    assert not (scratch_home / ".hermes").exists()


def test_a_kept_family_is_its_projects_alone(ledger, write):
    for project in ("one", "two"):
        ledger.scan(write(runs(), project))
    ledger.compare("results", project="two", keep="main")
    assert ledger.names("family", "one") == ["results"]
    assert "/two/" in ledger.compare("main").source_path[0]


def test_keeping_and_ignoring_share_a_file(scan):
    ledger = scan(runs())
    ledger.compare("results", by="method", per="width", keep="main")
    ledger.ignore("debug_*")
    ledger.compare("main", where={"width": 1}, keep="narrow")
    assert [len(ledger.compare(name)) for name in ("main", "narrow")] == [4, 2]


def test_the_shell_keeps_and_a_kernel_answers(write, run, capsys):
    root = write(runs())
    assert main(["runs", "scan", str(root)]) == 0
    flags = ["--by", "method", "--where", "width=1", "--keep", "my best"]
    assert main(["runs", "compare", "results", *flags]) == 0
    assert '[family."my best"]' in capsys.readouterr().out
    assert list(run("%runs compare 'my best'").arm) == ["debug", "ox", "elk"]


@pytest.mark.parametrize("family", ["results/", "results/ox_*", "ox", "results/ox_w1_seed0.csv"])
def test_every_command_takes_a_family_in_every_form(scan, family):
    ledger = scan(runs())
    names = {name for names in ledger.compare(family).runs for name in names}
    for frame in (ledger.runs(family=family), ledger.metrics(family=family), ledger.curves(family)):
        assert set(frame["name"]) == names


def test_curves_take_roles(scan):
    curves = scan(runs()).curves("results", "acc", roles={"width": "condition"})
    assert set(zip(curves.arm, curves.condition, strict=True)) == set(product(SCORES, "12"))
