import math

import pytest


def test_settings_beside_scores_go_to_config(scan):
    ledger = scan({"r/a.json": {"tag": "ortho", "seed": 42, "n_layers": 6, "best_val_loss": 5.09}})
    assert list(ledger.metrics()["metric"]) == ["best_val_loss"]
    run = ledger.runs().iloc[0]
    assert (run["config.n_layers"], run["seed"], run["metrics.best_val_loss"]) == (6, 42, 5.09)


def test_a_settings_subtree_never_gives_metrics(scan):
    ledger = scan({"a.json": {"args": {"lr": 0.001, "kl": 0.25}, "test": {"loss": 2.91}}})
    assert list(ledger.metrics()["metric"]) == ["test.loss"]
    assert ledger.runs().iloc[0]["config.kl"] == 0.25


def test_per_sample_records_are_one_run_with_mean_n_and_error(scan):
    records = [
        {"file": f"{i}.wav", "target": f"a {i}", "transcript": f"b {i}", "wer": w, "cer": w / 2}
        for i, w in enumerate([0.0, 0.1, 0.2, 0.5])
    ]
    ledger = scan({"asr.json": records})
    wer = ledger.metrics().set_index("metric").loc["wer"]
    assert len(ledger.runs()) == 1
    assert (wer["value"], wer["n"]) == (pytest.approx(0.2), 4)
    assert wer["stderr"] == pytest.approx(math.sqrt(0.14 / 3 / 4))


def test_a_stated_summary_beats_the_sample_below_it(scan):
    details = [{"id": i, "prediction": str(i), "acc": float(i % 2)} for i in range(4)]
    row = scan({"m.json": {"acc": 0.61, "total": 500, "details": details}}).metrics()
    assert row[["metric", "value", "n"]].values.tolist() == [["acc", 0.61, 500]]


def test_each_part_of_a_composite_key_works_with_where(scan):
    cases = {f"{n}|0.1|{m}": {"rhf": -152.0624890867 - n} for n in (2, 4) for m in ("dimer", "ion")}
    ledger = scan({"energies.json": cases})
    assert len(ledger.runs()) == 4
    chosen = ledger.metrics(where={"key1": 2, "key3": "dimer"})
    assert list(chosen["value"]) == [-152.0624890867 - 2]


def test_curves_in_lists_and_in_records(scan):
    history = [{"step": 5, "val acc": 0.4}, {"step": 10, "val acc": 0.6, "test acc": 0.55}]
    rows = scan({"a.json": {"val_losses": [2.1, 1.7, 1.8], "history": history}}).metrics()
    rows = rows.set_index("metric")
    assert rows.loc["val_losses", ["value", "min", "points"]].tolist() == [1.8, 1.7, 3]
    assert rows.loc["test acc", ["value", "step"]].tolist() == [0.55, 10]


def test_keys_that_name_arms(scores):
    found = scores({"ablation.json": {"none": {"ppl": 5.3}, "posenc": {"ppl": 6.5}}})
    assert found == {("none", "ppl"): 5.3, ("posenc", "ppl"): 6.5}


def test_keys_that_name_splits_are_one_run(scan):
    ledger = scan({"m.json": {"train": {"loss": 0.11}, "test": {"loss": 0.31}}})
    assert len(ledger.runs()) == 1
    assert ledger.metrics()[["metric", "split"]].values.tolist() == [
        ["train.loss", "train"],
        ["test.loss", "test"],
    ]


def test_keys_that_name_tasks_are_conditions_of_one_run(scan):
    ledger = scan({"m.json": {"hellaswag": {"acc": 0.51}, "piqa": {"acc": 0.71}}})
    assert len(ledger.runs()) == 1
    assert list(ledger.metrics()["condition"]) == ["hellaswag", "piqa"]


def test_per_seed_records_under_each_arm(scan):
    arms = {a: [{"seed": s, "MAE": m + s / 100} for s in range(3)] for a, m in [("p", 1), ("q", 2)]}
    table = scan({"stability.json": arms}).compare("stability")
    assert table[["arm", "seeds"]].values.tolist() == [["p", 3], ["q", 3]]
    assert table["value"].iloc[0] == pytest.approx(1.01)


def test_a_list_beside_its_seeds_is_replicates_and_not_a_curve(scan):
    files = {
        f"r/{a}.json": {"seeds": [1, 2, 3], "acc": [v, v + 0.03, v]}
        for a, v in [("p", 0.5), ("q", 0.7)]
    }
    table = scan(files).compare("r")
    assert table["value"].tolist() == pytest.approx([0.71, 0.51])


def test_a_list_of_folds_is_averaged(scores):
    assert scores({"a.json": {"fold_accuracy": [0.5, 0.7, 0.9]}}) == {
        ("a", "fold_accuracy"): pytest.approx(0.7)
    }


def test_a_classification_report_is_one_run(scan):
    scores = {"precision": 0.81, "recall": 0.72, "support": 10}
    report = {"cat": scores, "dog": scores, "accuracy": 0.77, "macro avg": scores}
    ledger = scan({"svm.json": report})
    assert len(ledger.runs()) == 1
    assert "macro avg.recall" in set(ledger.metrics()["metric"])


def test_unnamed_vectors_are_reported_and_not_guessed(scan):
    ledger = scan({"results/m.json": {"m0": {"mean": [0.1911, 0.2822, 0.5733]}}})
    assert ledger.runs().empty
    assert "have no names" in ledger.problems()["reason"].item()


@pytest.mark.parametrize(
    "stated",
    [
        {"acc": 0.9, "acc_stderr": 0.01, "n": 200},
        {"acc": {"mean": 0.9, "stderr": 0.01}, "num_examples": 200},
        {"acc": 0.9, "acc_ci95_low": 0.8804, "acc_ci95_high": 0.9196, "total": 200},
    ],
)
def test_error_bars_and_counts_attach_to_their_metric(scan, stated):
    (row,) = scan({"a.json": stated}).metrics().itertuples()
    assert (row.metric, row.value, row.n) == ("acc", 0.9, 200)
    assert row.stderr == pytest.approx(0.01, rel=1e-3)


def test_a_diverged_run_keeps_its_nan(scores):
    found = scores({"a.jsonl": '{"step": 1, "loss": 2.5}\n{"step": 2, "loss": NaN}\n'})
    assert math.isnan(found["a", "loss"])


def test_a_torn_last_line_is_reported_and_the_rest_kept(scan):
    ledger = scan(
        {"a.jsonl": '{"step": 1, "loss": 2.5}\n{"step": 2, "loss": 2.1}\n{"step": 3, "lo'}
    )
    assert ledger.metrics()["value"].item() == 2.1
    assert "line 3" in ledger.problems()["reason"].item()


@pytest.mark.parametrize(
    "text", ['{"acc": 0.9}', '{"step": 1, "acc": 0.5}\n{"step": 2, "acc": 0.9}']
)
def test_json_saved_as_txt(scores, text):
    assert scores({"a.txt": text}) == {("a", "acc"): 0.9}


def test_a_table_as_pandas_writes_it(scores):
    table = {"model": {"0": "p", "1": "q"}, "rmse": {"0": 1.5, "1": 2.5}}
    assert scores({"t.json": table}) == {("p", "rmse"): 1.5, ("q", "rmse"): 2.5}


def test_old_and_current_lm_eval(scan):
    old = {
        "results": {"taskone": {"acc": 0.5, "acc_stderr": 0.01}, "tasktwo": {"acc": 0.6}},
        "versions": {"taskone": 0},
        "config": {"model": "hf", "model_args": "pretrained=org/old,dtype=auto", "num_fewshot": 0},
    }
    current = {
        "results": {"taskone": {"alias": "taskone", "acc,none": 0.7, "acc_stderr,none": "N/A"}},
        "n-samples": {"taskone": {"original": 900, "effective": 100}},
        "model_name": "org/new",
    }
    ledger = scan(
        {"evals/old.json": old, "evals/org__new/results_2026-01-02T03-04-05.6.json": current}
    )
    assert sorted(ledger.runs()["config.model"]) == ["org/new", "org/old"]
    rows = ledger.metrics().set_index("value")
    assert set(rows["metric"]) == {"acc"}
    assert rows.loc[0.5, ["condition", "stderr"]].tolist() == ["taskone", 0.01]
    assert rows.loc[0.7, "n"] == 100


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("package.json", {"name": "x", "version": "1.0.0", "score": 1.5}),
        ("model/tokenizer.json", {"model": {"vocab": {"loss": 1, "acc": 2}}}),
        (
            "data/houses.csv",
            "area,rooms,price\n" + "".join(f"{i}.37,3,{i}9.5\n" for i in range(50)),
        ),
        ("results/predictions.csv", "id,actual,predicted\n1,0.3123,0.3311\n2,0.5123,0.4911\n"),
        ("results/feature_importance.csv", "feature,score\nage,0.3123\nsex,0.1234\n"),
        ("data/train.jsonl", '{"text": "a", "label": 1}\n{"text": "b", "label": 0}\n'),
        ("notes.txt", "We met on day 3 and spoke of step 2.\n"),
        ("docker-stack.yml", "services:\n  web:\n    replicas: 2\n"),
    ],
)
def test_other_files_are_not_runs(scan, path, content):
    assert scan({path: content}).runs().empty


def test_a_std_beside_a_mean_is_its_spread_and_no_fold(scan):
    folds = {"fold_0": {"acc": 0.5}, "fold_1": {"acc": 0.75}}
    ledger = scan({"results/vit.json": folds | {"mean": {"acc": 0.625}, "std": {"acc": 0.125}}})
    rows = ledger.metrics()
    assert sorted(zip(rows["metric"], rows["value"], strict=True)) == [
        ("acc", 0.5),
        ("acc", 0.75),
        ("mean.acc", 0.625),
    ]


def test_an_arm_can_be_called_std(scores):
    found = scores({"results/training.json": {"std": {"acc": 0.91}, "adv": {"acc": 0.83}}})
    assert found == {("std", "acc"): 0.91, ("adv", "acc"): 0.83}


def test_lists_beside_class_names_are_one_runs_breakdown(scores):
    found = scores(
        {"results/cnn.json": {"labels": ["cat", "dog"], "f1": [0.81, 0.72], "acc": 0.77}}
    )
    assert found == {("cnn", "cat.f1"): 0.81, ("cnn", "dog.f1"): 0.72, ("cnn", "acc"): 0.77}


@pytest.mark.parametrize(
    "files",
    [
        {"output/detections.json": {"iou": 0.45, "boxes": [{"confidence": 0.7791}] * 3}},
        {
            "data/cases.json": {
                "cases": [{"name": "add", "return": 3}, {"name": "mul", "return": 2}]
            }
        },
    ],
)
def test_a_threshold_or_an_everyday_word_does_not_make_results(scan, files):
    assert scan(files).runs().empty


def test_a_mixed_list_under_a_held_out_score_is_no_setting(scan):
    ledger = scan({"results/a.json": {"rmse": 0.31, "test_crps_gain": [0.72, "up"]}})
    assert "config.test_crps_gain" not in ledger.runs()
    assert "test_crps_gain" in ledger.problems()["reason"].item()


def test_a_score_may_state_its_own_name(scores):
    found = scores({"results/lstm.json": {"primary": {"name": "val_acc", "value": 0.743}}})
    assert found == {("lstm", "val_acc"): 0.743}


def test_an_average_is_a_metric_even_when_it_is_round(scores):
    found = scores({"results/rag.csv": "variant,bleu,avg_slips\na,0.311,0.96\nb,0.352,0.68\n"})
    assert found["b", "avg_slips"] == 0.68


def test_a_yaml_list_of_models_with_scores_is_results(scores):
    board = "- model: qwen-q4\n  pass_rate_1: 54.1\n- model: qwen-q2\n  pass_rate_1: 48.9\n"
    assert scores({"site/quant.yml": board})["qwen-q2", "pass_rate_1"] == 48.9


def test_statistics_of_unknown_names_beside_a_score_are_scores(scores):
    names = {"reward": 3.26, "ticks": 8.61, "invalid_moves": 1.65}
    document = {name: {"mean": mean, "std": 0.4} for name, mean in names.items()}
    assert scores({"r/a.json": document}) == {("a", name): mean for name, mean in names.items()}
