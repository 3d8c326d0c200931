import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from verdict_builders import HIGH, LOW, NEAR, compared, folds, rows, seeds, single, verdict

from hermes_nb import LedgerError


def test_a_lead_beyond_the_noise_is_clear():
    found = verdict(seeds("A", HIGH) + seeds("B", LOW))
    assert (found.kind, found.leader, found.contenders) == ("clear", "A", ("A",))
    assert found.interval == pytest.approx((0.445, 1.888), abs=5e-4)
    assert found.text == "A wins, ahead of B by 1.2 (95% interval 0.4 to 1.9; 3 seeds each)."


def test_a_lead_within_the_noise_says_how_many_seeds_would_show_it():
    found = verdict(seeds("A", HIGH) + seeds("B", NEAR))
    assert (found.kind, found.contenders, found.more_seeds) == ("too_close", ("A", "B"), 13)
    assert found.interval == pytest.approx((-0.398, 1.332), abs=5e-4)
    assert "B could be best. If the gap is real, about 13 seeds each" in found.text


def test_a_tiny_gap_is_not_worth_more_seeds():
    found = verdict(seeds("A", HIGH) + seeds("B", [91.1, 91.5, 91.9]))
    assert found.more_seeds is None
    assert "more than 20 seeds each" in found.text


def test_one_collapsed_run_does_not_shield_a_poor_arm():
    found = verdict(seeds("A", HIGH) + seeds("B", [88.1, 88.4, 10.0]))
    assert (found.kind, found.interval) == ("clear", None)
    assert "even its best run is 3.1 behind" in found.text


def test_a_collapsed_rival_whose_other_runs_are_close_is_not_beaten():
    assert verdict(seeds("A", HIGH) + seeds("B", [91.3, 91.4, 10.0])).kind == "too_close"


def test_equal_scores_on_a_coarse_metric_are_not_certainty():
    def kind(items):
        counted = {"n": items}
        runs = seeds("A", [96] * 3, of_metric=counted) + seeds("B", [94] * 3, of_metric=counted)
        return verdict(runs).kind

    assert (kind(50), kind(5000)) == ("too_close", "clear")


@pytest.mark.parametrize("digits", [5, 16])
def test_the_number_of_items_is_seen_in_the_scores_when_it_is_not_recorded(digits):
    ours, theirs = ([round(right / 360, digits)] * 3 for right in (350, 349))
    assert verdict(seeds("A", ours) + seeds("B", theirs)).kind == "too_close"


@pytest.mark.parametrize("seed", range(20))
def test_intervals_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    a, b = (rng.normal(5, rng.uniform(0.1, 2), rng.integers(3, 12)) for _ in range(2))
    table = rows(seeds("a", a, "loss") + seeds("b", b, "loss"), baseline="b")
    expected = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert (table["a"].gap_low, table["a"].gap_high) == pytest.approx(tuple(expected), rel=1e-9)
    assert table["a"].sd == pytest.approx(a.std(ddof=1))


def test_the_winner_must_beat_every_rival_and_not_only_the_second():
    found = verdict(seeds("A", HIGH) + seeds("B", LOW) + seeds("noisy", [85.0, 90.0, 95.0]))
    assert (found.kind, found.contenders) == ("too_close", ("A", "noisy"))
    assert found.interval[0] > 0
    assert "but noisy could be best" in found.text


def test_a_wide_field_keeps_a_narrowly_beaten_arm_among_the_contenders():
    top = seeds("A", HIGH) + seeds("B", NEAR) + seeds("C", LOW)
    field = [run for i in range(10) for run in seeds(f"far{i}", [v - 20 - i for v in HIGH])]
    assert verdict(top).contenders == ("A", "B")
    assert verdict(top + field).contenders == ("A", "B", "C")


def test_two_seeds_borrow_the_spread_of_the_family_and_are_never_clear():
    a, b = [95.1, 95.4], [90.1, 90.4, 90.6]
    found = verdict(seeds("A", a) + seeds("B", b))
    assert found.kind == "likely"
    assert found.interval == pytest.approx(tuple(stats.ttest_ind(a, b).confidence_interval()))
    assert "three seeds of A" in found.text


def test_shared_folds_are_paired():
    a, b = [0.712, 0.853, 0.934, 0.641], [0.701, 0.843, 0.921, 0.629]
    found = verdict(folds("A", dict(enumerate(a))) + folds("B", dict(reversed(list(enumerate(b))))))
    assert (found.kind, found.evidence) == ("clear", "folds")
    assert found.interval == pytest.approx(tuple(stats.ttest_rel(a, b).confidence_interval()))
    assert verdict(seeds("A", a) + seeds("B", b)).kind == "too_close"


def test_skipping_the_hardest_fold_does_not_win():
    found = verdict(
        folds("A", {0: 0.811, 1: 0.852, 2: 0.931})
        + folds("B", {0: 0.823, 1: 0.861, 2: 0.945, 3: 0.402})
    )
    assert (found.leader, found.kind) == ("A", "not_comparable")
    assert found.margin < 0
    assert "on the 3 they share, B leads" in found.shown[0].message


def test_lower_is_better_keeps_gaps_in_the_metrics_own_sign():
    runs = seeds("A", HIGH, "loss") + seeds("B", LOW, "loss")
    table = rows(runs)
    assert (table["B"].rank, table["B"].gap) == (1, 0)
    assert (table["A"].gap_low, table["A"].gap_high) == pytest.approx((0.445, 1.888), abs=5e-4)
    assert verdict(runs).margin == pytest.approx(table["A"].gap)


def test_a_baseline_moves_the_gaps_and_not_the_verdict():
    runs = seeds("A", HIGH) + seeds("B", NEAR) + seeds("no_aug", LOW)
    table, found = rows(runs, baseline="No-Aug"), verdict(runs, baseline="no_aug")
    assert (table["no_aug"].gap, table["no_aug"].gap_low) == (0, None)
    assert (table["A"].gap_low, table["A"].gap_high) == pytest.approx((0.445, 1.888), abs=5e-4)
    assert (found.kind, found.interval) == ("too_close", verdict(runs).interval)
    assert found.text.endswith("A leads the baseline, no_aug, by 1.2 (0.4 to 1.9).")


def test_an_unknown_baseline_gets_the_nearest_names():
    with pytest.raises(LedgerError, match="Nearest: dropout"):
        compared(seeds("dropout", HIGH) + seeds("B", LOW), baseline="dropuot")


def test_a_baseline_with_no_value_gives_no_gaps_and_says_so():
    found = compared(seeds("A", HIGH) + seeds("B", LOW) + seeds("C", [math.nan]), baseline="C")
    assert [row.gap for row in found.rows] == [None] * 3
    assert any("baseline, C" in c.message for c in found.verdicts[0].shown)


def test_exact_ties_share_a_rank_despite_float_noise():
    runs = seeds("b", [0.1, 0.2, 0.6]) + seeds("a", [0.3, 0.3, 0.3]) + seeds("c", [0.1] * 3)
    assert [(row.arm, row.rank) for row in compared(runs).rows] == [("a", 1), ("b", 1), ("c", 3)]
    found = verdict(runs)
    assert (found.kind, found.margin) == ("too_close", 0)
    assert found.text.startswith("a and b share the highest acc, 0.300")


def test_scores_get_enough_digits_to_differ():
    found = verdict([single("A", 27.36801, "loss"), single("B", 27.36809, "loss")])
    assert "27.3680, against 27.3681" in found.text


finite = st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300)
arms = st.lists(
    st.lists(st.one_of(finite, st.floats()), min_size=1, max_size=4), min_size=1, max_size=4
)


@given(arms, st.sampled_from(["acc", "loss"]), st.randoms())
def test_any_numbers_give_a_verdict_that_ignores_the_order_of_the_runs(groups, metric, random):
    runs = [run for i, values in enumerate(groups) for run in seeds(f"arm{i}", values, metric)]
    direction = "higher" if metric == "acc" else "lower"  # or a negative accuracy is refused
    first = verdict(runs, direction=direction)
    random.shuffle(runs)
    second = verdict(runs, direction=direction)
    assert (first.kind, first.leader, first.text) == (second.kind, second.leader, second.text)
    if first.kind == "clear":
        assert all(row.seeds >= 3 for row in rows(runs, direction=direction).values() if row.rank)


def test_scipy_is_not_imported_with_the_package():
    check = "import sys, hermes_nb; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
