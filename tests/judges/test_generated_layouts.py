"""A quick slice of `make layouts`, and proof that its checks can fail."""

from dataclasses import replace

import pytest

from benchmarks.layouts import checks
from benchmarks.layouts.__main__ import main
from benchmarks.layouts.checks import CHANGES, Case, cases, check
from benchmarks.layouts.experiment import Experiment
from benchmarks.layouts.writers import LAYOUTS

# `make layouts ARGS=-v` still reports these layouts, and a few cases with swapped names.
UNMET = {"two-header-rows", "wide-arms-metric"}
# With six cases to a layout, a step of five reaches every layout and every kind of names.
SLICE = [case for case in cases(seed=0) if case.layout not in UNMET and case.names != "swapped"][
    ::5
]
PLAIN = Case("long-csv", "known", "full", "strong", "0")


@pytest.mark.parametrize(("number", "case"), list(enumerate(SLICE)), ids=map(str, SLICE))
def test_a_layout_is_right_or_unsure_and_pins_mend_it(number, case):
    report = check(case, [CHANGES[number % len(CHANGES)]])
    assert report.wrong == [] and report.flips == []
    assert report.is_right_after_pins
    if LAYOUTS[case.layout].is_stated:
        assert report.answer.is_right and not report.answer.is_doubted, report.answer.seen


def test_tasks_ranked_as_arms_are_caught(monkeypatch):
    def mislabelled(e):
        e.arm_word, e.task_word = "dataset", "method"
        return LAYOUTS["long-csv"].write(e)

    layout = replace(LAYOUTS["long-csv"], write=mislabelled)
    monkeypatch.setattr(checks, "LAYOUTS", {"long-csv": layout})
    report = check(replace(PLAIN, names="madeup"), [])
    assert report.wrong and not report.answer.is_right


def test_only_another_confident_leader_is_a_flip():
    report = check(PLAIN, [])
    task, value = min(report.answer.leaders)
    changed = {
        "doubted": replace(report.answer, leaders=frozenset()),
        "other leader": replace(report.answer, leaders=frozenset({(task, value - 0.1)})),
        "other arms": replace(report.answer, leaders=frozenset({(None, 0.1)})),
    }
    assert replace(report, changed=changed).flips == ["other leader", "other arms"]


@pytest.mark.parametrize("change", ["renamed", "reordered"])
def test_a_change_keeps_the_scores(change):
    before = Experiment("known", "gaps", "weak", "1")
    after = Experiment("known", "gaps", "weak", "1", **{change: True})
    assert after.results != before.results
    assert {(r.key, r.accuracy) for r in after.results} == {
        (r.key, r.accuracy) for r in before.results
    }


def test_a_case_is_written_by_its_id(tmp_path, capsys):
    main([str(PLAIN), "--write", str(tmp_path / "case")])
    task = capsys.readouterr().out.partition(":")[0]
    assert task in (tmp_path / "case" / "results" / "results.csv").read_text()
