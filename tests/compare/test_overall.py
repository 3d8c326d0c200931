"""One ranking across conditions: its scores, its two claims, and what it refuses."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from verdict_builders import NAN, compared, rows, run, verdict

from hermes_nb import LedgerError
from hermes_nb.model import Doubt, Metric, replace
from hermes_nb.views.export import as_data


def grid(metric="acc", **arms):
    """Each arm is a list of conditions, each a list of seeds' scores or one score."""
    return [
        run(arm, Metric(metric, float(v), condition=f"t{t}"), seed=s, name=f"{arm}_t{t}_s{s}")
        for arm, tasks in arms.items()
        for t, values in enumerate(tasks)
        for s, v in enumerate([] if values is None else np.atleast_1d(values))
    ]


def noisy(gap, tasks=8, seeds=3, sd=0.002, seed=0):
    base = np.linspace(0.6, 0.9, tasks)[:, None]
    return (
        base + np.reshape(gap, (-1, 1)) + np.random.default_rng(seed).normal(0, sd, (tasks, seeds))
    )


def pair(gap=0.02, **shape):
    return grid(A=noisy(gap, **shape), B=noisy(0, seed=1, **shape))


def frame_of(**arms):
    return pd.DataFrame(
        {"model": r.arm, "dataset": m.condition, "seed": int(r.seed), "accuracy": m.value}
        for r in grid(**arms)
        for m in r.metrics
    )


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("mean", lambda a: a.mean()),
        ("median", lambda a: np.median(a.mean(axis=1))),
        ("iqm", lambda a: stats.trim_mean(a, 0.25, axis=None)),
        ("geomean", lambda a: stats.gmean(a.mean(axis=1))),
    ],
)
def test_each_aggregate(how, expected):
    ours = noisy(0.02, tasks=7, sd=0.03)
    found = rows(grid(A=ours, B=noisy(0, tasks=7)), overall=how)["A"]
    assert found.value == pytest.approx(expected(ours), abs=1e-12)
    assert found.interval[0] < found.value < found.interval[1]


@pytest.mark.parametrize("how", ["mean", "median", "iqm", "rank"])
def test_it_agrees_with_rliable_and_autorank(how, fixtures):
    """On a sweep that was really run. record_references.py wrote their answers."""
    answers = json.loads(Path(__file__).with_name("references.json").read_text())
    runs = pd.read_csv(fixtures / "sweep/results.csv").query("lr == 0.01")
    runs = runs.assign(model=runs.model + "_" + runs.inputs).drop(columns="inputs")
    frame = runs.ledger.compare(overall=how, baseline="linear_raw")
    table, tests = frame.set_index("arm"), as_data(frame)["overall"]
    assert table.value.to_dict() == pytest.approx(answers[how], abs=1e-12)
    assert table.p_improve.dropna().to_dict() == pytest.approx(answers["p_improve"])
    # autorank's signed-rank test is one-sided.
    assert (table.p_value.dropna() / 2).to_dict() == pytest.approx(answers["p_value"])
    assert tests["friedman_p"] == pytest.approx(answers["friedman_p"])
    assert tests["critical_difference"] == pytest.approx(answers["critical_difference"], abs=2e-3)


def test_ranks_share_ties_and_a_tie_is_no_win():
    found = rows(grid(A=[0.9, 0.8, 0.7], B=[0.9, 0.7, 0.8], C=[0.5, 0.5, 0.5]), overall="rank")
    assert [(r.rank, r.value, r.record.wins) for r in found.values()] == [
        (1, 1.5, 1),
        (1, 1.5, 1),
        (3, 3, 0),
    ]


def test_more_seeds_on_an_easy_condition_do_not_raise_the_iqm():
    few = rows(grid(A=[[0.2] * 2, [0.8] * 2], B=[0.1, 0.1]), overall="iqm")["A"]
    many = rows(grid(A=[[0.2] * 2, [0.8] * 18], B=[0.1, 0.1]), overall="iqm")["A"]
    assert few.value == pytest.approx(0.5) == many.value


def test_the_interval_is_welch_on_each_seeds_overall_score():
    ours, theirs = noisy(0.02, seeds=4), noisy(0, seeds=4, seed=1)
    expected = stats.ttest_ind(ours.mean(0), theirs.mean(0), equal_var=False).confidence_interval()
    assert verdict(grid(A=ours, B=theirs), overall="mean").interval == pytest.approx(expected)


@pytest.mark.parametrize(
    ("how", "of_a_seed"), [("mean", np.mean), ("median", np.median), ("geomean", stats.gmean)]
)
def test_the_sd_is_that_of_each_seeds_overall_score(how, of_a_seed):
    ours = noisy(0, seeds=5, sd=0.03)
    found = rows(grid(A=ours, B=noisy(0)), overall=how)["A"]
    assert found.sd == pytest.approx(of_a_seed(ours, axis=0).std(ddof=1))


def test_the_tests_over_conditions_are_scipys():
    arms = {name: noisy(n / 100, tasks=12, sd=0.03, seed=n) for n, name in enumerate("ABC")}
    found = compared(grid(**arms), overall="rank", baseline="A")
    means = {name: each.mean(axis=1) for name, each in arms.items()}
    record = next(row.record for row in found.rows if row.arm == "C")
    shares = [
        stats.mannwhitneyu(c, a).statistic / 9 for c, a in zip(arms["C"], arms["A"], strict=True)
    ]
    assert record.p_value == pytest.approx(stats.wilcoxon(means["C"], means["A"]).pvalue)
    assert record.p_improve == pytest.approx(np.mean(shares))
    assert found.overall.friedman_p == pytest.approx(
        stats.friedmanchisquare(*means.values()).pvalue
    )
    assert found.overall.critical_difference == pytest.approx(2.343 * (12 / 72) ** 0.5, abs=1e-3)


@pytest.mark.parametrize("how", ["mean", "median", "iqm", "geomean", "rank"])
def test_a_clear_winner_holds_both_claims(how):
    found = verdict(pair(), overall=how)
    assert (found.kind, found.leader, found.wins_again, found.wins_elsewhere) == (
        "clear",
        "A",
        True,
        True,
    )


def test_a_win_on_these_conditions_alone_is_only_likely():
    mixed = verdict(pair([0.08, -0.01] * 4), overall="mean")
    assert (mixed.kind, mixed.wins_again, mixed.wins_elsewhere) == ("likely", True, False)
    few = verdict(pair(tasks=5), overall="mean")
    assert few.kind == "likely" and "5 conditions are too few" in few.text


def test_variants_of_a_task_count_as_one():
    frame = frame_of(A=noisy(0.02, tasks=12), B=noisy(0, tasks=12, seed=1))
    place = frame.dataset.str[1:].astype(int)
    few = frame.assign(dataset="d" + (place % 3).astype(str), horizon=96 * (1 + place // 3))
    found = few.ledger.compare(per=["dataset", "horizon"], overall="mean").ledger.verdict
    assert (found.kind, found.wins_elsewhere) == ("likely", False) and "3 tasks" in found.text
    assert "sign test" not in repr(few.ledger.compare(per=["dataset", "horizon"]))
    enough = frame.assign(dataset="d" + (place % 6).astype(str), horizon=96 * (1 + place // 6))
    table = enough.ledger.compare(per=["dataset", "horizon"], overall="mean")
    assert table.ledger.verdict.kind == "clear" and table.p_value[1] == pytest.approx(2 / 2**6)


def test_the_arm_to_exclude_wins_a_condition_back():
    runs = grid(A=[None, *noisy(0.02)[1:]], B=noisy(0, seed=1), C=[*noisy(-0.02)[:-1], None])
    told = next(c for c in verdict(runs, overall="mean").caveats if c.code == "missing_cells")
    assert told.message.endswith("or add --exclude C.")


def test_one_lucky_model_scored_everywhere_is_no_winner():
    found = verdict(
        grid(A=noisy(0) + np.array([0.06, -0.01, 0]), B=noisy(0, seed=1)), overall="mean"
    )
    assert (found.kind, found.wins_again, found.wins_elsewhere) == ("too_close", False, True)


def test_ten_wins_of_ten_with_one_run_each():
    runs = pair(tasks=10, seeds=1)
    summary = compared(runs).summary
    assert "all 10 conditions" in summary and "p = 0.002" in summary and "luck" not in summary
    found = verdict(runs, overall="rank")
    assert (found.kind, found.wins_again) == ("likely", None) and found.wins_elsewhere
    assert verdict(runs, overall="rank", acknowledge=frozenset({"one_run_each"})).kind == "clear"
    assert "may be luck" in compared(pair(tasks=5, seeds=1)).summary
    assert verdict(pair(tasks=5, seeds=1), overall="rank").kind == "unreplicated"


def test_one_model_each_on_ten_tasks_is_only_ahead():
    runs = [
        run(arm, *(Metric("acc", 0.5 + t / 50 + gap, condition=f"t{t}") for t in range(10)))
        for arm, gap in (("A", 0.02), ("B", 0))
    ]
    assert verdict(runs, overall="mean").kind == "ahead_on_test_set"


def test_skipping_a_hard_condition_gains_nothing():
    runs = grid(A=[None, *noisy(0)[1:]], B=noisy(0.01, seed=1))
    found = compared(runs, overall="mean")
    assert [(row.arm, row.record.conditions) for row in found.rows] == [("B", 7), ("A", 7)]
    assert "t0 counts for no arm" in found.verdicts[0].shown[0].message


def test_a_leader_that_lacks_a_condition_is_not_clear_and_one_that_failed_there_is_blocked():
    rival = noisy(0, seed=1)
    assert verdict(grid(A=[None, *noisy(0.02)[1:]], B=rival), overall="mean").kind == "likely"
    for failed in ([NAN] * 3, [0.62, 0.62, NAN]):
        runs = grid(A=[failed, *noisy(0.02)[1:]], B=rival)
        assert verdict(runs, overall="mean").kind == "not_comparable"


def test_an_arm_with_few_conditions_costs_the_others_none():
    found = rows(pair() + grid(C=[0.1, 0.1]), overall="mean")
    assert found["A"].record.conditions == 8
    assert (found["C"].rank, found["C"].status) == (None, "2 of 8 conditions")
    assert verdict(pair() + grid(C=[0.99, 0.99]), overall="mean").kind == "likely"


def test_an_arm_on_other_conditions_pushes_no_one_out():
    nearly = grid(C=[None, *noisy(-0.02, seed=2)[1:]])
    apart = grid(D=[None] * 8 + [0.5] * 8)
    found = compared(pair() + nearly + apart, overall="mean")
    assert [row.arm for row in found.rows if row.rank] == ["A", "B", "C"]
    assert found.verdicts[0].kind == "likely" and "not shown to beat D" in found.verdicts[0].text
    with pytest.raises(LedgerError, match="No two arms share"):
        compared(grid(A=[0.9, 0.8], B=[None, None, 0.7, 0.6]), overall="mean")


def test_unlike_scales_are_not_averaged():
    for runs in (
        grid("reward", A=[20, 9000], B=[10, 9500]),
        grid(A=[0.9, 85], B=[0.8, 86]),
        grid("rmse", A=[0.5, 8.8], B=[0.6, 8.9]),
    ):
        with pytest.raises(LedgerError, match=r"not on one scale.*--normalize"):
            compared(runs, overall="mean")
        assert compared(runs, overall="rank").overall.test == "sign"


def two_metrics():
    errors = grid("rmse", A=[None, None, 3.0], B=[None, None, 4.0])
    return grid(A=[0.9, 0.8], B=[0.8, 0.7]) + errors


def test_each_condition_runs_its_own_way():
    assert rows(two_metrics(), overall="rank")["A"].record.wins == 3
    assert rows(two_metrics(), overall="mean", normalize="minmax")["A"].value == 1
    with pytest.raises(LedgerError, match="scored by acc and t2 by rmse"):
        compared(two_metrics(), overall="mean")
    assert compared(two_metrics(), overall="rank", metric="acc").unscored == ("t2",)
    named = rows(two_metrics(), overall="rank", metric="acc", fallbacks=("rmse",))
    assert named["A"].record.conditions == 3


def test_scores_between_two_reference_arms():
    runs = grid("rmse", naive=[10, 100, 5], oracle=[2, 20, 6], A=[4, 60, 1], B=[6, 80, 1])
    found = compared(runs, overall="mean", normalize="naive:oracle")
    assert [(row.arm, row.rank, row.value) for row in found.rows][:2] == [
        ("A", 1, 0.625),
        ("B", 2, 0.375),
    ]
    assert {row.arm: row.value for row in found.rows if row.status} == {"naive": 0, "oracle": 1}
    assert found.direction == "higher" and "t2 (oracle is no better than naive)" in found.summary
    each = compared(runs, normalize="naive:oracle")
    assert [(row.value, row.gap) for row in each.rows[:2]] == [(0.75, 0), (0.5, -0.25)]
    assert (
        rows(runs, overall="mean", normalize="naive:oracle", baseline="oracle")["oracle"].rank == 1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalize": "A"}, "LOW:HIGH"),
        ({"normalize": "A:bee"}, "No reference arm 'bee'"),
        ({"normalize": "1:0"}, "LOW is the worse end"),
        ({"normalize": "B:A"}, "nothing is left"),
        ({"overall": "avg"}, "No overall score"),
        ({"overall": "geomean", "normalize": "minmax"}, "above zero"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(LedgerError, match=message):
        frame_of(A=noisy(0.02), B=noisy(0)).ledger.compare(**options)


def test_one_condition_has_no_overall():
    with pytest.raises(LedgerError, match="--per"):
        compared(grid(A=[0.9], B=[0.8]), overall="mean")


def test_a_column_for_each_task():
    wide = frame_of(A=noisy(0.02), B=noisy(0)).groupby(["model", "dataset"]).accuracy.mean()
    wide = wide.unstack().reset_index()
    table = wide.ledger.compare(roles={"metric": "condition"}, direction="higher", overall="rank")
    assert list(table.wins) == [8, 0] and table.ledger.verdict.kind == "ahead_on_test_set"


def test_a_doubtful_reading_reaches_the_overall_verdict():
    doubt = Doubt("It could be otherwise.", ({"a": "arm"}, {"a": "condition"}))
    unsure = [replace(each, doubts=(doubt,)) for each in pair(tasks=10)]
    assert verdict(unsure, overall="mean").kind == "unconfirmed"
    assert "sign test" not in compared(unsure).summary
    assumed = verdict([replace(each, assumed="hash") for each in pair()], overall="rank")
    assert assumed.kind == "likely" and "repeats are assumed" in assumed.text


def test_a_frame_of_ones_own_and_its_edits():
    frame = frame_of(A=noisy(0.04), B=noisy(0.02, seed=1), C=noisy(0, seed=2))
    table = frame.ledger.compare(overall="rank")
    assert table[["arm", "value", "conditions", "wins"]].values.tolist() == [
        ["A", 1, 8, 8],
        ["B", 2, 8, 0],
        ["C", 3, 8, 0],
    ]
    assert as_data(table)["verdicts"][0]["wins_elsewhere"] is True
    rest = table[table.arm != "A"].ledger.compare()
    assert (rest.ledger.verdict.leader, list(rest.value)) == ("B", [1, 2])
    assert len(table.ledger.compare(overall="none")) == 24


def test_a_plain_comparison_opens_with_arms_by_conditions():
    text = repr(frame_of(A=[0.9, 0.8], B=[0.7, 0.6]).ledger.compare())
    assert "arm t0 t1 A 0.9 0.8 B 0.7 0.6" in " ".join(text.split())
