"""Numbers that are no result never win, and runs that contradict a direction stop the ranking."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from verdict_builders import also, caveat, compared, curve, rows, run, seeds, verdict

from hermes_nb import UndeclaredDirection

BASE, WIDE = [0.5, 0.494, 0.5013], [0.4497, 0.4522, 0.4596]
GOOD, POOR = [0.912, 0.915, 0.919], [0.801, 0.804, 0.806]


def table(metric, **arms):
    lines = (f"{a},{seed},{v}\n" for a, values in arms.items() for seed, v in enumerate(values))
    return {"results.csv": f"model,seed,{metric}\n" + "".join(lines)}


def compare_files(scan, files, *args, **flags):
    ledger = scan(files)
    (family,) = ledger.families().family
    return ledger.compare(family, *args, **flags)


def negated(values):
    return [-value for value in values]


@pytest.mark.parametrize(
    ("metric", "value", "leader"),
    [
        ("rmse", -1, "wide"),
        ("val/forces_mae", -999, "wide"),
        ("latency_ms", -1, "wide"),
        ("wer", -1, "wide"),
        ("val_loss", -1, "wide"),
        ("val_loss", -100, "wide"),
        ("val_loss", -1e9, "wide"),
        ("val_loss", 0, "wide"),
        ("rmse", 9999, "wide"),
        ("rmse", 3.4028234663852886e38, "wide"),
        ("accuracy", 250, "base"),
        ("accuracy", -1, "base"),
        ("psnr", 999, "base"),
        ("r2", -1, "base"),
        ("reward", 99999, "base"),
    ],
)
def test_an_arm_of_placeholders_is_not_ranked(scan, metric, value, leader):
    files = table(metric, base=BASE, wide=WIDE, deep=[value] * 3)
    found = compare_files(scan, files, metric)
    assert (found.ledger.verdict.leader, found.arm.iloc[-1]) == (leader, "deep")
    assert pd.isna(found.value.iloc[-1])
    assert {c.code for c in found.ledger.verdict.shown} == {"failed_runs", "impossible_value"}
    assert f"{value:.6g} in deep" in found.ledger.to_markdown()


@pytest.mark.parametrize(
    ("metric", "others", "odd"),
    [
        ("auc", GOOD, 1.3),
        ("r2", GOOD, 1.7),
        ("ppl", [21.3, 22.1, 21.7], 0.0),
        ("rmse", BASE, 0.0),
        ("pearson", GOOD, -1.0),
    ],
)
def test_one_seed_with_no_result_is_a_failure_and_no_part_of_the_mean(metric, others, odd):
    runs = seeds("A", [*others, odd], metric) + seeds("B", others, metric)
    found = rows(runs)["A"]
    assert (found.values, "failed_runs" in found.flags) == (tuple(others), True)


@pytest.mark.parametrize(
    ("metric", "first", "second"),
    [
        ("reward", [-1, -1, -1], BASE),
        ("return", [-99, -3, -5], [-4, -6, -2]),
        ("loss", [-1.31, -1.29, -1.3], BASE),
        ("log_rmse", negated(BASE), negated(WIDE)),
        ("r2", [-3.2, -140.5, -0.2], GOOD),
        ("mcc", [-0.02, 0.0, 0.01], GOOD),
        ("accuracy", [1.0000001, 1.0, 0.99], GOOD),
        ("accuracy", [0.0, 0.0, 0.0], GOOD),
        ("bleu", [0.6, 0.9, 1.4], [0.7, 0.8, 0.9]),
        ("precision", [140.2, 151.9, 148.3], [101.5, 99.2, 120.4]),
        ("fid", [-1e-6, 12.1, 14.2], [20.5, 21.5, 22.7]),
        ("wer", [0.0, 0.0125, 0.025], [0.05, 0.0375, 0.025]),
        ("train_loss", [0.0, 0.0, 0.0], BASE),
        ("losses", [0, 0, 0], [3, 4, 3]),
        ("params", [1e9] * 3, [7e6] * 3),
        ("latency", [999, 1012, 987], [850, 861, 870]),
    ],
)
def test_an_odd_value_that_can_be_real_is_counted(metric, first, second):
    found = rows(seeds("A", first, metric) + seeds("B", second, metric), metric=metric)
    assert (found["A"].values, found["B"].values) == (tuple(first), tuple(second))


def test_a_placeholder_fails_its_metric_only():
    runs = also(seeds("A", GOOD), "rmse", BASE) + also(seeds("B", POOR), "rmse", [-1.0] * 3)
    found = verdict(runs, metric="acc")
    assert (found.kind, found.caveats) == ("clear", ())


def test_a_metric_of_the_users_own_has_sentinels_too():
    runs = seeds("A", [120, 135, 128], "swaps") + seeds("B", [-1, -1, -1], "swaps")
    assert rows(runs, metric="swaps", direction="lower")["B"].status == "a placeholder"


def test_acknowledged_values_are_ranked_as_they_are():
    runs = seeds("A", BASE, "loss") + seeds("B", [-1] * 3, "loss")
    assert verdict(runs, acknowledge=frozenset({"impossible_value"})).leader == "B"


def test_an_error_of_exactly_zero_is_never_a_clear_win():
    found = verdict(
        seeds("A", BASE, "rmse") + seeds("B", WIDE, "rmse") + seeds("C", [0] * 3, "rmse")
    )
    assert found.kind == "likely" and "may be a placeholder" in found.text


def test_a_row_of_zeros_is_a_placeholder_on_each_metric():
    runs = also(seeds("A", [*GOOD, 0]), "loss", [*BASE, 0.0]) + seeds("B", POOR)
    assert rows(runs, metric="acc")["A"].values == tuple(GOOD)


@pytest.mark.parametrize(
    ("metric", "whole", "cut"),
    [
        ("val_loss", [0.9, 0.6, 0.4, 0.3], [0.9, 0.7, 0.0, 0.0]),
        ("val_loss", [0.9, 0.6, 0.4, 0.3], [0.9, 0.7, -1.0, -1.0]),
        ("val_rmse", [0.9, 0.6, 0.4, 0.3], [0.8, 0.7, 0.0, 0.0]),
        ("val_acc", [0.5, 0.6, 0.7, 0.8], [0.5, 0.7, 0.0, 0.0]),
    ],
)
def test_padding_is_neither_the_final_value_nor_the_best(scan, metric, whole, cut):
    files = {
        f"runs/{arm}/log.csv": f"epoch,{metric}\n" + "".join(f"{i},{v}\n" for i, v in enumerate(c))
        for arm, c in {"whole": whole, "cut": cut}.items()
    }
    final, best = (compare_files(scan, files, at=at) for at in ("final", "best"))
    assert list(final.arm) == list(best.arm) == ["whole", "cut"]
    assert pd.isna(final.value.iloc[1]) and best.value.iloc[1] == 0.7


def test_a_curve_may_come_down_to_zero():
    runs = [
        run("A", curve("loss", [0.9, 0.01, 0.0002, 0.0001, 0.0])),
        run("B", curve("loss", BASE)),
    ]
    assert rows(runs)["A"].value == 0


def test_a_placeholder_on_a_curve_is_nobodys_best_step():
    runs = [run("A", curve("rmse", [0.6, 0.4])), run("B", curve("rmse", [-1.0, 0.5]))]
    assert caveat(runs, "best_differs") is None


@pytest.mark.parametrize(
    "metric", ["mse", "test_rmse", "mean_test_mae", "log_loss", "dice", "time"]
)
def test_negated_values_are_refused_by_their_sign(scan, metric):
    files = table(metric, base=negated(BASE), wide=negated(WIDE))
    with pytest.raises(UndeclaredDirection, match="values are negative") as refusal:
        compare_files(scan, files, metric)
    assert "%runs direction" not in str(refusal.value)
    answered = compare_files(scan, files, metric, direction=refusal.value.suggestion)
    assert answered.arm.iloc[0] == ("base" if metric == "dice" else "wide")
    assert answered.value.notna().all()


def test_a_declaration_of_the_name_does_not_answer_for_the_sign():
    runs = seeds("A", negated(BASE), "mse") + seeds("B", negated(WIDE), "mse")
    with pytest.raises(UndeclaredDirection, match="Your declaration says lower"):
        compared(runs, directions={"mse": "lower"})
    assert verdict(runs, directions={"mse": "higher"}).leader == "B"


def test_a_search_of_scikit_learn_is_not_ranked_backwards(scan):
    text = (
        "mean_fit_time,mean_score_time,param_alpha,mean_test_mae,std_test_mae,mean_test_rmse\n"
        "0.014,0.022,0.01,-44.29,1.9,-54.73\n0.011,0.021,1,-48.71,1.7,-58.12\n"
        "0.012,0.023,100,-65.14,2.1,-76.41\n"
    )
    with pytest.raises(UndeclaredDirection, match="values are negative"):
        compare_files(scan, {"cv_results.csv": text})
    found = compare_files(scan, {"cv_results.csv": text}, "mean_test_mae", direction="higher")
    assert found.value.iloc[0] == -44.29 and "metrics_disagree" not in found["flags"].iloc[0]


def test_a_name_that_says_it_is_negated_is_ranked_so():
    name = "test_neg_mean_squared_error"
    assert verdict(seeds("A", negated(BASE), name) + seeds("B", negated(WIDE), name)).leader == "B"
    with pytest.raises(UndeclaredDirection, match="values are positive"):
        compared(seeds("A", BASE, name) + seeds("B", WIDE, name))


def test_a_negative_loss_is_refused_only_under_a_negating_scorer():
    def runs(**config):
        arms = {"A": negated(BASE), "B": negated(WIDE)}
        return [
            r for arm, values in arms.items() for r in seeds(arm, values, "loss", config=config)
        ]

    assert verdict(runs()).leader == "A"
    with pytest.raises(UndeclaredDirection, match="values are negative"):
        compared(runs(scoring="neg_log_loss"))


def test_a_signed_error_is_refused():
    with pytest.raises(UndeclaredDirection, match="both signs"):
        compared(seeds("A", [-0.3, -0.2], "error") + seeds("B", [0.01, 0.02], "error"))


def test_one_negated_arm_blocks_the_verdict():
    runs = seeds("A", GOOD, "mse") + seeds("B", POOR, "mse") + seeds("C", negated(BASE), "mse")
    assert verdict(runs).kind == "not_comparable"


@pytest.mark.parametrize(
    ("metric", "goal", "table_says"), [("rmse", "higher", "lower"), ("acc", "lower", "higher")]
)
def test_a_trackers_goal_against_the_table_is_refused(metric, goal, table_says):
    goals = {metric: goal}
    runs = seeds("A", BASE, metric, goals=goals) + seeds("B", WIDE, metric, goals=goals)
    with pytest.raises(UndeclaredDirection, match=f"table says {table_says}.* goal .* is {goal}"):
        compared(runs)
    assert verdict(runs, direction=table_says).kind == "clear"
    assert verdict(runs, directions={metric: table_says}).kind == "likely"


def test_the_metric_that_selects_a_step_is_questioned_too():
    runs = [run(arm, curve("acc", GOOD), curve("mse", negated(BASE))) for arm in "AB"]
    with pytest.raises(UndeclaredDirection, match="values are negative"):
        compared(runs, metric="acc", at="best", select="mse")


@pytest.mark.parametrize("metric", ["val/dice", "top1"])
def test_a_score_that_falls_in_every_run_is_refused(metric):
    falling = [run(arm, curve(metric, [0.9, 0.5, end])) for arm, end in (("A", 0.2), ("B", 0.3))]
    with pytest.raises(UndeclaredDirection, match="falls in every run"):
        compared(falling)
    assert verdict([*falling, run("C", curve(metric, [0.2, 0.5, 0.9]))]).leader == "C"


def test_other_metrics_can_show_another_use_of_a_name():
    runs = seeds("A", GOOD, "PER") + seeds("B", POOR, "PER")
    assert verdict(runs).leader == "B"
    with pytest.raises(UndeclaredDirection, match="beside LOC"):
        compared(also(runs, "LOC", GOOD + POOR), metric="PER")


@pytest.mark.parametrize(
    "files",
    [
        table("error", a=["0.85%", "0.86%", "0.87%"], b=[0.051, 0.052, 0.053]),
        table("mape", a=["8.5%", "8.6%", "8.7%"], b=[0.151, 0.152, 0.153]),
        {"r/x_a.json": {"wer": "0.85%"}, "r/x_b.json": {"wer": 0.051}},
        {"r/x_a.log": "test error: 0.85%\n", "r/x_b.log": "test error: 0.051\n"},
        {
            "r/a/log.csv": "epoch,val_error\n1,0.95%\n2,0.9%\n3,0.85%\n",
            "r/b/log.csv": "epoch,val_error\n1,0.071\n2,0.061\n3,0.051\n",
        },
        {"r/x_a.json": {"mae": "900 ms"}, "r/x_b.json": {"mae": 1.2}},
    ],
)
def test_a_unit_beside_a_bare_number_blocks(scan, files):
    found = compare_files(scan, files).ledger.verdict
    assert (found.kind, found.shown[0].code) == ("not_comparable", "scale_mismatch")


def test_a_percent_sign_counts_in_a_plain_frame():
    frame = pd.DataFrame({"model": ["a", "b"], "error": ["0.85%", "0.051"]})
    assert frame.ledger.compare("error").ledger.verdict.kind == "not_comparable"


def test_percentages_with_and_without_their_sign_are_one_scale(scan):
    files = table("acc", a=["91.2%", "91.5%", "91.9%"], b=[80.1, 80.4, 80.6])
    assert compare_files(scan, files).ledger.verdict.kind == "clear"


errors = st.lists(st.floats(0.01, 50).map(lambda v: v + 0.001), min_size=1, max_size=4)


@given(errors, errors, st.sampled_from([-1, -999, -0.5, 9999, 1e10]))
def test_a_placeholder_never_changes_a_mean(first, second, placeholder):
    clean = rows(seeds("A", first, "rmse") + seeds("B", second, "rmse"))
    marred = rows(seeds("A", [*first, placeholder], "rmse") + seeds("B", second, "rmse"))
    assert {arm: row.value for arm, row in marred.items()} == {
        arm: row.value for arm, row in clean.items()
    }
