"""The guard on `df.ledger.compare`, where a row shows less than the ledger knows."""

import pandas as pd
import pytest

MANIFEST = """[corpus.wiki]
source = "wikitext"
tokenizer = "gpt2"
seq_len = 256
[assign]
family.lm = "wiki"
"""


def state(frame, metric="accuracy", **keywords):
    return frame.ledger.compare(metric, **keywords).ledger.verdict.corpus.state


@pytest.mark.parametrize("listing", ["runs", "metrics"])
@pytest.mark.parametrize(("dataset", "expected"), [("wikitext", "same"), ("c4", "unverified")])
def test_a_listing_is_guarded_as_its_runs_are(study, ledger, listing, dataset, expected):
    study({arm: {"dataset": dataset} for arm in ("base", "wide")}, {"corpora.toml": MANIFEST})
    frame = getattr(ledger, listing)()
    for rows in (frame, frame[frame["seed"] == 0].drop(columns="source_path")):
        assert state(rows) == state(rows, "val_loss") == expected


def test_hashes_that_no_column_shows_still_count(study, ledger):
    arms = {arm: {"dataset": "toy", "data_path": f"d/{arm}.txt"} for arm in ("base", "wide")}
    root = study(arms, {"d/base.txt": "one", "d/wide.txt": "two"})
    ledger.corpus.scan(root / "d", hash=True)
    assert state(ledger.runs().drop(columns="config.data_path")) == "differ"


@pytest.mark.parametrize("column", ["config.dataset", "corpus"])
def test_an_edited_row_speaks_for_itself(study, ledger, column):
    study({arm: {"dataset": "wikitext"} for arm in ("base", "wide")})
    frame = ledger.runs()
    assert state(frame) == "same"
    frame.loc[frame["arm"] == "wide", column] = "c4"
    assert state(frame, by="arm") != "same"


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, "unverified"),
        ({"dataset": ["CIFAR10", "cifar-10"]}, "same"),
        ({"dataset": ["cifar10", None]}, "unverified"),
        ({"dataset": "cifar10", "test_size": [0.1, 0.2]}, "unverified"),
        ({"dataset": "wikitext", "seq_len": [128, 256]}, "differ"),
        ({"dataset": "wikitext", "max_eval_samples": [100, 1000]}, "differ"),
        ({"dataset": "wikitext", "n_test": [100, 1000]}, "unverified"),
        ({"dataset": "wikitext", "data_fraction": [0.5, 1]}, "unverified"),
        ({"dataset": "glue", "task": ["rte", "mrpc"]}, "unverified"),
    ],
)
def test_any_frame_is_guarded_by_its_columns(columns, expected):
    frame = pd.DataFrame({"model": ["a", "b"], "accuracy": [0.8, 0.9], **columns})
    assert state(frame, by="model") == expected
