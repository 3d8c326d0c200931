"""`df.ledger.compare()` on frames that are not comparisons."""

import io

import numpy as np
import pandas as pd
import pytest

from hermes_nb import LedgerError

SCORES = {"mixup": [91.2, 91.5, 91.9], "plain": [90.1, 90.4, 90.6]}
INTERVAL = pytest.approx((0.445, 1.888), abs=5e-4)


def wide():
    cells = [(arm, seed, v) for arm, values in SCORES.items() for seed, v in enumerate(values)]
    return pd.DataFrame(cells, columns=["method", "seed", "acc"])


SAME_TABLE = {
    "wide": wide(),
    "no seed column": wide().drop(columns="seed"),
    "long": wide().melt(["method", "seed"], var_name="metric"),
    "melted": wide().assign(time=3.5).melt(["method", "seed"]),
    "saved with its index": pd.read_csv(io.StringIO(wide().to_csv())),
    "indexed": wide().set_index(["method", "seed"]),
    "nullable": wide().convert_dtypes(),
    "narrow types": wide().astype({"method": "category", "acc": "float32", "seed": float}),
    "text": wide().astype(str),
    "percent signs": wide().assign(acc=lambda df: df.acc.astype(str) + "%"),
    "a column twice": pd.concat([wide(), wide().acc], axis=1),
    "unhashable": wide().assign(tags=[["x"]] * 6, args=[{"lr": 0.1}] * 6, w=[np.ones(2)] * 6),
    "paths and ids": wide().assign(path=[f"out/{i}" for i in range(6)], id=range(6)),
    "times": wide().assign(date=pd.date_range("2025-01-01", periods=6), time=pd.Timedelta("3s")),
    "curves": pd.concat([wide().assign(epoch=e, acc=wide().acc - 3 + e) for e in (1, 2, 3)]),
    "json_normalize": wide().rename(columns={"acc": "metrics.acc"}),
}


@pytest.mark.parametrize("shape", SAME_TABLE)
def test_one_table_in_any_shape_gives_one_answer(shape):
    before = SAME_TABLE[shape].copy()
    found = SAME_TABLE[shape].ledger.compare()
    assert (list(found.arm), list(found.seeds)) == (["mixup", "plain"], [3, 3])
    assert found.ledger.verdict.interval == INTERVAL
    assert found.ledger.verdict.caveats == ()
    assert list(before.columns) == list(SAME_TABLE[shape].columns)


@pytest.mark.parametrize("names", [("epochs", "id", "lr"), ("arm", "x", "y"), ("name", "run", "n")])
def test_named_roles_beat_what_the_column_names_suggest(names):
    by, seed, metric = names
    found = (
        wide().set_axis(names, axis=1).ledger.compare(metric, by=by, seed=seed, direction="higher")
    )
    assert found.ledger.verdict.interval == INTERVAL


def test_datasets_are_conditions_and_per_names_any_other_column():
    swapped = wide().acc[::-1].to_numpy()

    def both(column):
        return pd.concat(
            [wide().assign(**{column: "x"}), wide().assign(**{column: "y"}, acc=swapped)]
        )

    for found in (both("dataset").ledger.compare(), both("lr").ledger.compare(per="lr")):
        assert [(v.condition, v.leader) for v in found.ledger.verdicts] == [
            ("x", "mixup"),
            ("y", "plain"),
        ]


@pytest.mark.parametrize("frame", [wide(), wide().convert_dtypes()])
def test_a_missing_score_is_a_failed_run(frame):
    frame = frame.assign(acc=frame.acc.mask(frame.index == 0))
    assert frame.ledger.verdict.kind == "not_comparable"


def test_a_metric_that_belongs_to_another_task_is_no_failure():
    frame = pd.concat(
        [wide().assign(task="vision"), wide().rename(columns={"acc": "bleu"}).assign(task="mt")]
    )
    assert [(v.condition, v.kind) for v in frame.ledger.compare("acc").ledger.verdicts] == [
        ("vision", "clear")
    ]


def test_a_curve_that_ends_in_nan_has_diverged_and_a_sparse_one_has_not():
    def frame(a, b):
        return pd.DataFrame(
            {"model": [*"aaaa", *"bbbb"], "step": [1, 2, 3, 4] * 2, "val_loss": a + b}
        )

    diverged = frame([0.9, 0.1, None, None], [0.9, 0.8, 0.7, 0.6]).ledger.compare()
    sparse = frame([None, 0.2, None, 0.1], [None, 0.8, None, 0.6]).ledger.compare()
    assert (list(diverged.arm), list(diverged.seeds)) == (["b", "a"], [1, 0])
    assert list(sparse.value) == [0.1, 0.6]


def test_a_groupby_summary_gets_the_same_interval_and_a_weaker_verdict():
    found = wide().groupby("method")[["acc"]].agg(["mean", "std", "count"]).ledger.verdict
    assert (found.kind, found.interval) == ("ahead_on_test_set", INTERVAL)


@pytest.mark.parametrize(
    ("frame", "arguments", "message"),
    [
        (wide()[:0], {}, "no rows"),
        (wide()[[]], {}, "no columns"),
        (wide()[["method"]], {}, "No column of the frame holds scores"),
        (pd.concat([wide(), wide().acc * 2], axis=1), {}, "Two columns are called 'acc'"),
        (wide(), {"by": "metod"}, "Nearest: method"),
        (wide(), {"seed": "sed"}, "Nearest: seed"),
        (wide(), {"metric": "method"}, "holds no numbers"),
        (wide(), {"metric": "acc", "by": "acc"}, "both the metric"),
    ],
)
def test_a_frame_that_cannot_be_ranked_says_why(frame, arguments, message):
    with pytest.raises(LedgerError, match=message):
        frame.ledger.compare(**arguments)


@pytest.fixture
def searched(fixtures):
    """`mlflow.search_runs()`, saved by the script beside it."""
    return pd.read_json(fixtures / "frames" / "search_runs.json", orient="table")


def test_mlflow_arms_come_from_the_params_and_not_from_generated_names(searched):
    found = searched.ledger.compare()
    finished = searched[searched.status == "FINISHED"]
    means = finished.groupby("params.lr")["metrics.val_loss"].mean().sort_values()
    assert list(found.arm) == [*(f"lr={lr}" for lr in means.index), "lr=50"]
    assert list(found.value[:-1]) == pytest.approx(list(means))
    assert (list(found.seeds), found["flags"].iloc[-1]) == ([3, 3, 3, 0], "failed_runs")


def test_mlflow_columns_can_be_named_as_the_frame_spells_them(searched):
    named = searched.ledger.compare("metrics.val_loss", by="params.lr", seed="params.seed")
    assert list(named.value[:3]) == list(searched.ledger.compare().value[:3])


def test_a_few_mlflow_columns_rank_as_the_whole_frame_does(searched):
    found = searched[["status", "params.lr", "params.seed", "metrics.val_loss"]].ledger.compare()
    assert list(found.arm) == list(searched.ledger.compare().arm)
    assert found.ledger.verdict.text == searched.ledger.verdict.text


def test_two_mlflow_experiments_are_not_averaged_together(searched):
    later = searched.assign(experiment_id="2", run_id=searched.run_id.str[::-1])
    later["metrics.val_loss"] += 1
    found = pd.concat([searched, later]).ledger.compare()
    assert list(found.arm[:2]) == ["experiment=1,lr=0.1", "experiment=2,lr=0.1"]
    assert found.gap.iloc[1] == pytest.approx(1)


def test_a_word_in_place_of_a_seeds_score_is_not_dropped_in_silence():
    frame = wide().astype(str).replace("91.5", "OOM")
    assert "1 of 3 runs" in frame.ledger.verdict.shown[0].message


def test_hits_and_misses_without_ids_are_not_taken_for_seeds():
    frame = pd.DataFrame({"model": [*"a" * 50, *"b" * 50], "correct": [1] * 65 + [0] * 35})
    assert frame.ledger.verdict.kind == "likely"
    assert "one run's test items" in frame.ledger.verdict.text


@pytest.mark.parametrize("family", ["activation", "lr_sweep", "out", "corpus"])
def test_our_own_listings_rank_as_the_ledger_does(ledger, fixtures, family):
    ledger.scan(fixtures / "research")
    expected = ledger.compare(family)
    for listing in (ledger.runs(family=family), ledger.metrics(family=family)):
        found = listing.ledger.compare()
        assert (list(found.arm), list(found.value)) == (list(expected.arm), list(expected.value))


def test_a_filtered_listing_and_a_column_of_ones_own_are_ranked(ledger, fixtures):
    ledger.scan(fixtures / "research" / "digits")
    runs = ledger.runs(family="activation")
    runs = runs[runs.seed < 3].assign(error=1 - runs["metrics.test_accuracy"])
    found = runs.ledger.compare("error")
    assert (found.arm.iloc[0], set(found.seeds)) == ("relu", {3})


def test_tasks_in_column_names_are_conditions_again(ledger, write):
    files = {
        f"evals/{arm}.json": {"results": {"arc_easy": {"acc": arc}, "piqa": {"acc": piqa}}}
        for arm, arc, piqa in (("small", 0.51, 0.72), ("large", 0.63, 0.71))
    }
    ledger.scan(write(files))
    found = ledger.runs().ledger.verdicts
    assert [(v.condition, v.leader) for v in found] == [("arc_easy", "large"), ("piqa", "small")]


def test_corpora_that_only_a_manifest_tells_apart_still_differ_in_a_listing(ledger, write):
    manifest = (
        '[corpus.books]\nsource = "pg19"\n[corpus.code]\nsource = "the-stack"\n'
        '[assign]\nrun.lm_wide = "books"\nrun.lm_deep = "code"\n'
    )
    files = {"lm_wide.json": {"val_loss": 3.1}, "lm_deep.json": {"val_loss": 1.2}}
    ledger.scan(write(files | {"corpora.toml": manifest}))
    assert ledger.runs().ledger.verdict.corpus.state == "differ"
