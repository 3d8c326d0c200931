import dataclasses
import gc
import math
import pickle

import pandas as pd
import pytest

from hermes_nb import LedgerError, UndeclaredDirection


@pytest.fixture
def tidy():
    scores = {"a": [0.91, 0.92, 0.93], "b": [0.81, 0.82, 0.84]}
    rows = [(arm, seed, v) for arm, values in scores.items() for seed, v in enumerate(values)]
    return pd.DataFrame(rows, columns=["method", "seed", "accuracy"])


def test_a_plain_frame_is_ranked_and_can_be_filtered_in_turn(tidy):
    frame = tidy.ledger.compare()
    assert (frame.ledger.verdict.kind, frame.ledger.verdict.leader) == ("clear", "a")
    assert frame.tail(1).ledger.verdict.kind == "single_arm"
    assert tidy.ledger.verdict == frame.ledger.verdict


def test_a_plain_frame_follows_the_declared_directions(tidy, ledger):
    tidy = tidy.rename(columns={"accuracy": "zest"})
    with pytest.raises(UndeclaredDirection):
        tidy.ledger.compare("zest")
    assert tidy.ledger.compare("zest", direction="higher").ledger.verdict.leader == "a"
    ledger.declare("zest", "lower")
    assert tidy.ledger.compare("zest").ledger.verdict.leader == "b"


def test_listed_runs_follow_the_directions_of_their_workspace(ledger, write, tmp_path):
    files = {f"r/{arm}.json": {"zest_score": v} for arm, v in [("x_a", 1.5), ("x_b", 2.5)]}
    write(files | {"pyproject.toml": ""}, "space/one")
    write({"metric_direction.toml": '[metric_direction]\nzest_score = "lower_is_better"'}, "space")
    ledger.scan(tmp_path / "space", workspace=True)
    assert ledger.runs().head(2).ledger.compare("zest_score")["value"].tolist() == [1.5, 2.5]


def test_dropping_an_arm_ranks_the_rest_again_from_their_runs(close):
    again = close[close["arm"] != "base"].ledger.compare()
    assert close.ledger.verdict.kind == "too_close"
    assert (again.ledger.verdict.kind, again["seeds"].tolist()) == ("clear", [3, 3])


def test_the_runs_outlive_the_frame_that_was_filtered(ranked):
    rest = ranked({"a": [3, 3.1], "b": [2, 2.1], "c": [1, 1.1]}).tail(2)
    gc.collect()
    assert rest.ledger.compare()["rank"].tolist() == [1, 2]


def test_a_failed_run_is_still_reported_after_a_filter(ranked):
    frame = ranked({"a": [3, 3.1, math.nan], "b": [2, 2.1, 2.2], "c": [1, 1.1, 1.2]})
    assert "failed_runs" in frame.head(2).ledger.caveats()["code"].tolist()


def test_renamed_arms_keep_their_runs_and_their_baseline(ranked):
    frame = ranked({"a": [3, 3.1, 3.2], "b": [2, 2.1, 2.2]}, baseline="b")
    again = frame.assign(arm=frame["arm"].map({"a": "b", "b": "Ours"})).ledger.compare()
    assert dict(zip(again["arm"], again["gap"], strict=True)) == {"b": pytest.approx(1), "Ours": 0}


def test_a_few_columns_or_an_index_are_enough(clear):
    for edited in (clear[["arm", "value"]].tail(2), clear.set_index("arm").tail(2)):
        assert edited.ledger.verdict.leader == "base"


def test_one_condition_of_several_has_one_verdict(two_tasks):
    with pytest.raises(LedgerError, match="easy, hard"):
        _ = two_tasks.ledger.verdict
    assert [verdict.kind for verdict in two_tasks.ledger.verdicts] == ["clear", "too_close"]
    alone, among = (
        two_tasks.query("condition == 'hard'").ledger.verdict,
        two_tasks.ledger.verdicts[1],
    )
    # The lines suggested for corpora.toml depend on which other conditions are in view.
    assert alone.corpus.text == among.corpus.text
    assert dataclasses.replace(alone, corpus=among.corpus) == among


def test_an_arm_dropped_from_one_condition_is_not_ranked_there(two_tasks):
    again = two_tasks.drop(index=0).ledger.compare()
    assert [verdict.leader for verdict in again.ledger.verdicts] == ["base", "base"]
    assert again.dropna(subset="rank").groupby("condition").size().tolist() == [2, 3]


def test_a_direction_given_for_one_metric_is_not_applied_to_another(research):
    frame = research.compare("activation", "val_loss", direction="lower")
    assert frame.ledger.compare("test_accuracy")["arm"][0] == "relu"


@pytest.mark.parametrize("column", ["value", "sd"])
def test_edited_values_get_no_verdict_until_ranked_again(clear, column):
    clear.loc[0, column] = 0.0
    with pytest.raises(LedgerError, match="were edited"):
        clear.ledger.to_latex()
    assert clear.ledger.compare()["value"][0] == pytest.approx(91.533, abs=1e-3)


def test_it_says_why_it_cannot_rank_again(clear, ranked, tmp_path):
    clear.to_csv(tmp_path / "table.csv")
    other = ranked({"x": [1], "y": [2]})
    for edited, reason in [
        (pd.read_csv(tmp_path / "table.csv"), "did not come along"),
        (pickle.loads(pickle.dumps(clear)), "did not come along"),
        (pd.concat([clear, ranked({"wide": [1], "base": [2]}, "loss")]), "did not come along"),
        (pd.concat([clear, other]), "'y' is not from this comparison"),
        (clear.drop(columns="arm"), "arm column"),
        (clear.head(0), "No arms are left"),
        (clear.assign(arm="same"), "one name"),
    ]:
        with pytest.raises(LedgerError, match=reason):
            edited.ledger.compare()


def test_a_pickled_comparison_keeps_its_verdict(clear):
    assert pickle.loads(pickle.dumps(clear)).ledger.verdict == clear.ledger.verdict


def test_diff_has_a_row_for_each_arm_best_first(clear):
    assert clear.ledger.diff().to_dict("list") == {
        "arm": ["wide", "base", "thin"],
        "config.d": [512, 256, 64],
    }


def test_the_styler_carries_the_verdict_and_marks_the_winner(clear):
    page = clear.ledger.style().to_html()
    assert "Clear winner: wide" in page and "font-weight: bold" in page and "91.53<" in page


def test_a_plain_frame_takes_the_checkpoint_and_statuses_that_its_caveats_suggest():
    rows = [("a", 1, 2.0), ("a", 2, 1.0), ("a", 3, 3.0), ("b", 1, 2.5), ("b", 2, 1.5)]
    log = pd.DataFrame(rows, columns=["arm", "epoch", "val_loss"])
    assert log.ledger.compare(at=1)["value"].tolist() == [2.0, 2.5]
    assert log.ledger.compare(at="best")["value"].tolist() == [1.0, 1.5]
    runs = pd.DataFrame({"arm": ["a", "b"], "status": ["finished", "running"], "loss": [2.0, 1.0]})
    assert runs.ledger.verdict.leader == "a"
    assert runs.ledger.compare(include="unfinished").ledger.verdict.leader == "b"
