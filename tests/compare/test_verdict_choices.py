"""Which metric, which runs, which checkpoint and which conditions."""

import math

import pytest
from verdict_builders import (
    HIGH,
    LOW,
    NAN,
    also,
    caveat,
    compared,
    curve,
    rows,
    run,
    seeds,
    single,
    verdict,
)

from hermes_nb import LedgerError, UndeclaredDirection
from hermes_nb.model import Metric, replace


def test_the_default_metric_is_held_out_and_not_a_cost():
    metrics = (Metric("train_loss", 0.1), Metric("time", 3.0), Metric("val_loss", 0.4))
    assert compared([run("A", *metrics), run("B", *metrics)]).metric == "val_loss"


def test_costs_alone_must_be_named():
    with pytest.raises(LedgerError, match="--metric latency"):
        compared([single("A", 3, "latency"), single("B", 4, "latency")])


def test_an_undeclared_direction_is_refused_with_the_line_to_type():
    runs = [single("A", 3, "my regret"), single("B", 4, "my regret")]
    with pytest.raises(UndeclaredDirection, match="%runs direction 'my regret' lower") as refusal:
        compared(runs)
    assert (refusal.value.metric, refusal.value.suggestion) == ("my regret", None)
    assert verdict(runs, direction="higher").leader == "B"
    assert verdict(runs, directions={"my regret": "lower"}).leader == "A"


def test_a_hint_is_offered_and_never_applied():
    with pytest.raises(UndeclaredDirection, match="Its name suggests lower"):
        compared([single("A", 3, "mae_vm")])
    with pytest.raises(UndeclaredDirection, match="tracker's goal suggests higher") as refusal:
        compared([run("A", Metric("score", 1.0), goals={"score": "higher"})])
    assert refusal.value.suggestion == "higher"


def test_nothing_to_rank_is_an_error_that_says_why():
    with pytest.raises(LedgerError, match="status: planned"):
        compared([run("A", status="planned")])
    with pytest.raises(LedgerError, match="Nearest: acc"):
        compared([single("A", 1)], metric="accc")


def test_arms_that_cannot_be_ranked_come_last_with_the_reason():
    runs = [
        *seeds("crashed", [99.0], status="failed"),
        *seeds("diverged", [NAN]),
        *seeds("going", [99.0], status="unfinished"),
        run("idea", status="planned"),
        single("other", 0.3, "loss"),
        *seeds("z", LOW),
    ]
    found = compared(runs, metric="acc").rows
    assert [row.rank for row in found] == [1, *[None] * 5]
    assert [row.status for row in found] == ["", "failed", "NaN", "unfinished", "planned", "no acc"]
    assert all(math.isnan(row.value) and row.runs for row in found[1:])
    assert verdict(runs, metric="acc", include=frozenset({"unfinished"})).leader == "going"


def test_when_no_arm_can_be_ranked_there_is_no_leader():
    found = verdict(seeds("A", HIGH, status="unfinished"))
    assert (found.kind, found.leader) == ("not_comparable", None)
    assert "--include unfinished" in found.text


def test_a_nan_fails_a_run_on_that_metric_alone():
    runs = also(seeds("A", HIGH) + seeds("B", LOW), "loss", [0.11, 0.12, 0.13, 0.3, NAN, 0.32])
    assert (rows(runs, metric="acc")["B"].seeds, rows(runs, metric="loss")["B"].seeds) == (3, 2)
    assert verdict(runs, metric="acc").caveats == ()


def test_a_run_that_holds_other_metrics_is_neither_a_failure_nor_a_replicate():
    runs = [*seeds("A", HIGH), *seeds("B", LOW), single("A", 0.2, "toxicity")]
    assert verdict(runs, metric="acc").caveats == ()
    assert rows(runs, metric="acc")["A"].seeds == 3


def test_rows_hold_only_the_settings_that_differ():
    runs = [
        *seeds("A", HIGH, config={"lr": 0.1, "depth": 2, "output_dir": "a"}),
        *seeds("B", LOW, config={"lr": 0.2, "depth": 2, "output_dir": "b"}),
    ]
    assert rows(runs)["A"].config == {"lr": 0.1}
    assert rows(runs)["B"].config == {"lr": 0.2}


PEAKED = [
    run("A", curve("val_acc", [0.5, 0.9, 0.6]), curve("test_acc", [0.95, 0.8, 0.55])),
    run("B", curve("val_acc", [0.4, 0.6, 0.7]), curve("test_acc", [0.4, 0.6, 0.7])),
]


def test_best_reports_the_test_score_of_the_step_chosen_on_validation():
    found = compared(PEAKED, metric="test_acc", at="best")
    assert [(row.arm, row.value, row.step) for row in found.rows] == [("A", 0.8, 2), ("B", 0.7, 3)]
    assert found.basis == "value at the best val_acc, one run each"
    assert found.verdicts[0].caveats == ()


def test_selecting_on_test_is_allowed_and_flagged():
    found = compared(PEAKED, metric="test_acc", at="best", select="test_acc")
    assert (found.rows[0].value, found.rows[0].flags) == (0.95, ("picked_on_test",))
    assert "best of 3 looks" in found.verdicts[0].shown[0].message


def test_select_has_a_direction_of_its_own():
    runs = [
        run(
            "A",
            curve("val_acc", [0.5, 0.9]),
            curve("val_loss", [0.1, 0.2]),
            curve("odd", [1.0, 2.0]),
        )
    ]
    assert rows(runs, metric="val_acc", select="val_loss")["A"].value == 0.5
    with pytest.raises(UndeclaredDirection, match="odd"):
        compared(runs, metric="val_acc", at="best", select="odd")


def test_best_passes_over_a_late_divergence():
    assert rows([run("A", curve("val_loss", [0.5, 0.3, NAN]))], at="best")["A"].value == 0.3


def test_a_final_value_is_never_ranked_among_best_ones():
    found = compared([*PEAKED, single("flat", 0.99, "val_acc")], metric="val_acc", at="best")
    assert (found.rows[-1].arm, found.rows[-1].rank, found.rows[-1].status) == (
        "flat",
        None,
        "no curve",
    )
    assert "flat (no curve)" in found.verdicts[0].shown[0].message


def test_a_recorded_best_stands_in_for_a_curve_and_is_named():
    kept = run("kept", Metric("val_acc", 0.5), Metric("best_val_acc", 0.95))
    assert rows([*PEAKED, kept], metric="val_acc", at="best")["kept"].value == 0.95
    assert caveat([*PEAKED, kept], "mixed_checkpoints", metric="val_acc", at="best").arms == (
        "kept",
    )


def test_a_trackers_best_gives_way_to_the_end_of_its_curve_beside_final_values():
    kept = run("kept", replace(curve("val_acc", [0.5, 0.99, 0.1]), value=0.99, basis="best"))
    assert rows([*PEAKED, kept], metric="val_acc")["kept"].value == 0.1


def test_a_score_that_was_not_logged_at_the_best_step_is_not_taken_from_another():
    late = run("late", curve("val_acc", [0.5, 0.9, 0.6]), Metric("test_acc", 0.99, step=3))
    assert rows([*PEAKED, late], metric="test_acc", at="best")["late"].rank is None


def test_a_step_compares_at_an_equal_budget():
    runs = [
        run("long", curve("val_loss", [0.9, 0.6, 0.1], [10, 20, 30])),
        run("going", curve("val_loss", [0.8, 0.5], [10, 20]), status="unfinished"),
        run("short", curve("val_loss", [0.2], [10])),
    ]
    table = rows(runs, at=25, include=frozenset({"unfinished"}))
    assert (table["long"].value, table["long"].step) == (0.6, 20)
    assert compared(runs, at=25).basis.startswith("last value up to step 25")
    assert table["going"].status == "ends at step 20"
    found = compared(runs, at=20, include=frozenset({"unfinished"}))
    assert [(row.arm, row.rank) for row in found.rows] == [
        ("going", 1),
        ("long", 2),
        ("short", None),
    ]
    assert found.basis == "value at step 20, one run each, unfinished runs included"
    assert verdict(runs, at=20).leader == "long"


def test_a_checkpoint_that_no_run_has_is_an_error():
    with pytest.raises(LedgerError, match=r"ends at step 3\)\. Try --at 3"):
        compared(PEAKED, at=50)
    with pytest.raises(LedgerError, match="no curve"):
        compared([single("A", 0.5)], at="best")
    with pytest.raises(LedgerError, match="goes with --at best"):
        compared(PEAKED, at=2, select="val_acc")


def test_the_default_metric_for_a_checkpoint_has_a_curve():
    runs = [run("A", curve("val_acc", [0.5, 0.9]), Metric("test_acc", 0.8))]
    assert (compared(runs).metric, compared(runs, at="best").metric) == ("test_acc", "val_acc")


def tasks(arm, metric="acc", **values):
    return run(arm, *(Metric(metric, v, condition=task, stderr=0.01) for task, v in values.items()))


def test_each_condition_has_its_own_verdict_under_one_summary():
    found = compared([tasks("A", t1=0.9, t2=0.1, t10=0.5), tasks("B", t1=0.5, t2=0.3, t10=0.49)])
    assert [(v.condition, v.leader) for v in found.verdicts] == [
        ("t1", "A"),
        ("t2", "B"),
        ("t10", "A"),
    ]
    assert found.summary == "Ahead, by one run each: A on t1; B on t2. Too close to call on t10."


def test_a_condition_that_lacks_the_metric_is_named_with_one_that_it_has():
    runs = [
        replace(r, metrics=(*r.metrics, Metric("exact_match", 0.2, condition="gsm8k")))
        for r in (tasks("A", arc=0.9, piqa=0.8), tasks("B", arc=0.5, piqa=0.4))
    ]
    assert compared(runs).summary.endswith(
        "gsm8k has no acc and is not shown; try --metric exact_match."
    )
    assert compared(runs, metric="gsm8k").metric == "exact_match"
    assert [v.condition for v in compared(runs, metric="metrics.arc.acc").verdicts] == ["arc"]


def test_a_condition_can_be_named_in_place_of_a_nameless_metric():
    runs = [tasks("c", "value", sort=0.26, parse=0.1), tasks("rust", "value", sort=0.25, parse=0.2)]
    with pytest.raises(UndeclaredDirection, match="%runs direction sort"):
        compared(runs, metric="sort")
    assert verdict(runs, metric="sort", directions={"sort": "lower"}).leader == "rust"
    with pytest.raises(LedgerError, match="name a condition: parse, sort"):
        compared(runs, metric="srot")


def test_an_arm_is_listed_where_it_was_not_run():
    found = compared([tasks("A", t1=0.9, t2=0.1), tasks("B", t1=0.5)])
    assert (found.rows[-1].condition, found.rows[-1].arm, found.rows[-1].status) == (
        "t2",
        "B",
        "not run",
    )


@pytest.mark.parametrize(
    "clue", [{"condition": "iris"}, {"config": {"dataset": "iris"}}, {"name": "iris_B"}]
)
def test_a_crashed_run_counts_against_its_own_condition_only(clue):
    runs = [
        replace(tasks(arm, **{task: value}), name=f"{task}_{arm}_0")
        for arm, value in (("A", 0.9), ("B", 0.5))
        for task in ("iris", "wine")
    ]
    found = compared([*runs, run("B", status="failed", **clue)])
    assert [[c.code for c in v.caveats] for v in found.verdicts] == [["failed_runs"], []]
