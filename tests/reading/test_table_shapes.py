import json
import random
import sys

import pandas as pd
import pytest

CLEAN = "model,accuracy,loss\nwide,91.2,0.25\ndeep,89.5,1.5\n"
EXPECTED = {
    ("wide", "accuracy"): 91.2,
    ("wide", "loss"): 0.25,
    ("deep", "accuracy"): 89.5,
    ("deep", "loss"): 1.5,
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",,\n"),
        EUROPEAN,
        "sep=;\n" + EUROPEAN,
        EUROPEAN.replace(";", "\t"),
        "Résumé of the sweep\n\n".encode("cp1252") + CLEAN.encode(),
        f"```csv\n{CLEAN}```\n",
        "Our results,,\n,,\n" + CLEAN,
        "# made by eval.py, version 2\n" + CLEAN,
        'model,accuracy,loss\nwide,"91,2","0,25"\ndeep,"89,5","1,5"\n',
        "model,accuracy,loss\nwide,91.2%,2.5e-1\ndeep,89.5 %,1.5\n",
        "model,accuracy,loss\nwide,91.2 ± 0.2,0.25\ndeep,89.5 +/- 0.1,1.5\n",
        "model,accuracy,loss\nwide,91.2,0.25\nmodel,accuracy,loss\ndeep,89.5,1.5\n",
        ",model,accuracy,loss\n0,wide,91.2,0.25\n1,deep,89.5,1.5\n",
        ",accuracy,loss\nwide,91.2,0.25\ndeep,89.5,1.5\n",
        "metric,wide,deep\naccuracy,91.2,89.5\nloss,0.25,1.5\n",
        "model,metric,value\nwide,accuracy,91.2\nwide,loss,0.25\ndeep,accuracy,89.5\ndeep,loss,1.5\n",
    ],
)
def test_a_table_as_people_save_it(scores, ledger, saved):
    assert scores({"results.csv": saved}) == EXPECTED
    assert ledger.problems().empty


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("model\tloss\na\t1,234\nb\t2,345\n", "decimal comma or a thousands separator"),
        ("model;loss\na;0,25\nb;0.5\n", "mixes decimal commas"),
        ("model,loss\na,0,25\nb,0,5\n", "more cells than the header"),
        ("0.1234,0.2345\n0.3456,0.4567\n", "no names"),
        ("model,loss\n", "no rows"),
        ("", "empty"),
    ],
)
def test_an_ambiguous_table_is_a_problem_that_names_the_cause(scan, saved, cause):
    ledger = scan({"results.csv": saved})
    assert ledger.metrics().empty
    assert cause in ledger.problems()["reason"].item()


def test_a_word_among_scores_is_reported_and_its_arm_kept(scan):
    ledger = scan({"results.csv": "model,acc\na,0.5\nb,OOM\nc,0.7\n"})
    assert "'OOM'" in ledger.problems()["reason"].item()
    assert list(ledger.compare("results")["arm"]) == ["c", "a", "b"]


def test_units_and_separators_keep_their_size(scores):
    found = scores({"r.csv": 'model,latency,params\na,900 ms,1.5M\nb,1.2 s,"300,000"\n'})
    assert found == {
        ("a", "latency"): 900,
        ("b", "latency"): pytest.approx(1200),
        ("a", "params"): 1_500_000,
        ("b", "params"): 300_000,
    }


def test_an_arm_called_none_is_kept(scores):
    assert scores({"r.csv": "variant,mae\nnone,1.5\nsin,1.25\n"})["none", "mae"] == 1.5


def test_a_study_column_gives_families_and_a_twin_counts_once(scan):
    rows = [
        {"Study": study, "Variant": f"{study}{i}", "MAE": 0.3 + i / 100}
        for study in ("pos", "win")
        for i in range(2)
    ]
    csv = pd.DataFrame(rows).to_csv(index=False)
    runs = scan({"t.csv": csv, "t.json": json.dumps(rows)}).runs()
    assert runs.groupby("family").size().to_dict() == {"pos": 2, "win": 2}


def test_a_curve_ends_at_each_columns_last_filled_cell(scan):
    rows = scan({"a.csv": "round,lr,test_acc,loss\n1,0.1,30.2,2.5\n2,0.05,,2.25\n"}).metrics()
    assert rows[["metric", "value", "step"]].values.tolist() == [
        ["test_acc", 30.2, 1],
        ["loss", 2.25, 2],
    ]


def test_curves_of_several_arms_in_one_table(scores):
    text = "method,epoch,acc\n" + "".join(
        f"{m},{e},0.{e}{i}\n" for i, m in enumerate("pq") for e in (1, 2, 3)
    )
    assert scores({"r.csv": text}) == {("p", "acc"): 0.3, ("q", "acc"): 0.31}


def test_an_epoch_column_beside_arms_is_no_curve(scores):
    assert len(scores({"r.csv": "model,epoch,acc\np,3,0.5\nq,7,0.6\nr,9,0.7\n"})) == 3


def test_a_split_column_goes_into_the_name(scores):
    text = "epoch,phase,loss\n1,train,0.9\n1,val,1.1\n2,train,0.7\n2,val,1.2\n"
    assert scores({"a.csv": text}) == {("a", "train.loss"): 0.7, ("a", "val.loss"): 1.2}


def test_episodes_are_items_and_not_seeds(scan):
    text = "policy,seed,success\n" + "".join(
        f"{p},{s},{s < k}\n" for p, k in [("p", 8), ("q", 3)] for s in range(10)
    )
    rows = scan({"episodes.csv": text}).metrics()
    assert rows[["arm", "value", "n"]].values.tolist() == [["p", 0.8, 10], ["q", 0.3, 10]]


def test_a_headerless_table_keeps_its_first_row_and_asks_for_the_direction(scan):
    ledger = scan({"benchmarks.csv": "rust,sort,0.25\nrust,fib,1.5\nlua,sort,0.5\nlua,fib,1.25\n"})
    with pytest.raises(Exception, match="direction"):
        ledger.compare("benchmarks")
    table = ledger.compare("benchmarks", direction="lower")
    assert table[table["rank"] == 1][["condition", "arm"]].values.tolist() == [
        ["fib", "lua"],
        ["sort", "rust"],
    ]


@pytest.mark.parametrize("name", ["results.parquet", "results.xlsx"])
def test_parquet_and_excel(tmp_path, scores, name):
    frame = pd.DataFrame({"model": ["wide", "deep"], "accuracy": [91.2, 89.5], "loss": [0.25, 1.5]})
    save = frame.to_parquet if name.endswith("parquet") else frame.to_excel
    save(tmp_path / name, index=False)
    assert scores({name: (tmp_path / name).read_bytes()}) == EXPECTED


@pytest.mark.parametrize(("name", "engine"), [("r.parquet", "pyarrow"), ("r.xlsx", "openpyxl")])
def test_a_missing_engine_says_what_to_install(scan, monkeypatch, name, engine):
    def without_engine(*arguments, **options):
        raise ImportError

    monkeypatch.setattr(pd, "read_parquet", without_engine)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert f"pip install {engine}" in scan({name: b"x"}).problems()["reason"].item()


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (
            "model,seed,acc\na,0,0.81\na,1,0.83\na,mean,0.82\na,std,0.01\nb,0,0.7\nb,mean,0.7\n",
            [0.7, 0.81, 0.83],
        ),
        ("fold,acc\n1,0.81\n2,0.83\nMean ± Std,0.82 ± 0.01\n", [0.81, 0.83]),
        (",acc\nFold 1,0.81\nFold 2,0.83\nMedian,0.82\n", [0.81, 0.83]),
        ("model,acc\nvit,0.811\nmlp,0.836\ncnn,0.7\nAverage,0.782\n", [0.7, 0.811, 0.836]),
        ("model,acc\nvit,0.81\nmlp,0.83\nTOTAL,1.64\n", [0.81, 0.83]),
        ("epoch,loss\n1,0.9\n2,0.5\n3,0.1\nmean,0.5\n", [0.1]),
        ("pooling,acc\nmean,0.811\ncls,0.823\nlast,0.85\nmax,0.85\n", [0.811, 0.823, 0.85, 0.85]),
        (
            "dataset,model,acc\nmnist,a,0.9\ncifar,a,0.7\nAverage,a,0.8\nmnist,b,0.6\n",
            [0.6, 0.7, 0.8, 0.9],
        ),
    ],
)
def test_a_row_that_sums_up_the_others_is_no_run(scan, table, expected):
    assert sorted(scan({"results/table.csv": table}).metrics()["value"]) == expected


def test_a_total_is_not_one_more_item(scan):
    table = "file,target,transcript,wer\na,x y,x z,0.5\nb,x,x,0\nc,p,q,1\nTOTAL,,,0.4\n"
    row = scan({"results/asr.csv": table}).metrics().iloc[0]
    assert (row["value"], row["n"]) == (0.5, 3)


def test_a_score_column_with_numbers_that_were_not_understood_is_a_problem(scan):
    ledger = scan({"results/a.csv": "step,loss,reward\n1,0.5,(12.5)\n2,0.4,3.25\n"})
    assert "(12.5)" in ledger.problems()["reason"].item()


SEEDED = pd.DataFrame({"model": ["a", "a", "b", "b"], "acc": [0.5, 0.75, 0.25, 0.75]})
SUMMED = SEEDED.assign(f1=0.5).groupby("model").agg(["mean", "std"])


@pytest.mark.parametrize(
    "table",
    [
        SUMMED.to_csv(),
        SUMMED.reset_index().to_csv(index=False),
        SEEDED.groupby("model").describe().to_csv(),
        "model,acc,\n,mean,std\na,0.625,0.18\nb,0.5,0.35\n",
        "model,stat,acc\na,mean,0.625\na,std,0.18\nb,mean,0.5\nb,std,0.35\n",
    ],
    ids=["agg", "agg without index", "describe", "merged cells", "statistic column"],
)
def test_a_table_of_statistics_ranks_by_its_means(scan, table):
    ledger = scan({"results/models.csv": table})
    ranked = ledger.compare("models", "acc")
    assert list(zip(ranked["arm"], ranked["value"], strict=True)) == [("a", 0.625), ("b", 0.5)]
    assert ledger.problems().empty


def test_the_rows_of_describe_are_one_run(scan):
    ledger = scan({"results/mlp.csv": SEEDED.describe().to_csv()})
    assert ledger.runs()["headline_value"].tolist() == [0.5625]


def test_names_under_merged_cells_keep_their_group(scores):
    table = "Model,clean,,noisy,\n,acc,f1,acc,f1\nvit,0.9,0.8,0.7,0.6\nmlp,0.5,0.4,0.3,0.2\n"
    found = scores({"results/models.csv": table})
    assert (found["vit", "clean.acc"], found["mlp", "noisy.f1"]) == (0.9, 0.2)


@pytest.mark.parametrize(
    "table",
    [
        "Ablation, second try,\nmodel,acc,f1\nvit,0.9,0.8\nmlp,0.5,0.4\n",
        "model,acc,f1\ncnn,n/a,n/a\nvit,0.9,0.8\nmlp,0.5,0.4\n",
    ],
)
def test_a_title_or_an_empty_first_row_is_no_second_header(scores, table):
    assert scores({"results/models.csv": table})["vit", "acc"] == 0.9


def test_a_column_for_each_seed_gives_replicates(scan):
    table = "method,acc_seed0,acc_seed1,params\nwide,0.5,0.75,10\ndeep,0.25,0.5,20\n"
    ranked = scan({"results/sizes.csv": table}).compare("sizes")
    assert ranked[["arm", "value", "seeds"]].values.tolist() == [
        ["wide", 0.625, 2],
        ["deep", 0.375, 2],
    ]


def test_a_row_with_no_name_is_unknown_and_reported(scan):
    ledger = scan({"results/sizes.csv": "method,acc\nwide,0.5\n,0.9\ndeep,0.25\n"})
    assert sorted(ledger.runs()["arm"]) == ["?", "deep", "wide"]
    assert "method is blank in 1 of 3 rows" in ledger.problems()["reason"].item()


def test_a_few_marked_answers_are_items_and_no_seeds(scan):
    row = scan({"eval/a.csv": "id,correct\n0,1\n1,0\n2,1\n3,1\n"}).metrics().squeeze()
    assert (row["value"], row["n"]) == (0.75, 4)


@pytest.mark.parametrize(("gain", "seeds"), [(0, 10), (0.05, 1)])
def test_iterations_are_repeats_only_when_no_score_moves_along_them(scan, gain, seeds):
    noise = random.Random(0)
    rows = [
        f"{model},{data},{at},{0.3 + gain * at + noise.random() / 20:.4f}"
        for model in ("mlp", "cnn", "lstm")
        for data in ("iris", "wine", "digits")
        for at in range(10)
    ]
    ledger = scan({"results/archive.csv": "\n".join(["model,dataset,iteration,accuracy", *rows])})
    assert set(ledger.compare("archive")["seeds"]) == {seeds}


@pytest.mark.parametrize("counter", ["server_round", "epoch_num", "Train Step"])
def test_a_step_under_a_longer_name_makes_a_curve(scan, counter):
    row = scan({"logs/a.csv": f"{counter},acc\n1,0.5\n2,0.6\n3,0.7\n"}).metrics().squeeze()
    assert (row["value"], row["step"]) == (0.7, 3)


def test_a_long_table_of_predictions_by_id_is_no_sweep(scan):
    rows = [f"{user},{rank},0.{user}{rank}13" for user in range(8) for rank in (1, 2, 3)]
    assert scan({"results/top.csv": "\n".join(["user_id,rank,pred_score", *rows])}).runs().empty


@pytest.mark.parametrize(
    ("models", "runs"), [(("whisper", "lab/scribe"), 2), (("Golf", "Polo"), 0)]
)
def test_a_table_among_data_is_results_only_if_it_lists_models(scan, models, runs):
    table = "model,calls,talks\n{},6.35,2.31\n{},9.48,4.12\n".format(*models)
    assert len(scan({"data/table.csv": table}).runs()) == runs


def test_a_leaderboard_of_items_by_method_ranks_its_methods(scan):
    header = "file,CNN,KNN,Kermut,HBOS,OFA,series_span"
    rows = [
        f"s{at}.csv,0.{at}11,0.{at}52,0.{at}73,0.{at}34,0.{at}25,{at}6.37" for at in range(1, 7)
    ]
    ledger = scan({"results/f1.csv": "\n".join([header, *rows])})
    assert list(ledger.compare("f1")["arm"]) == ["Kermut", "KNN", "HBOS", "OFA", "CNN"]


def test_a_long_series_by_date_is_data(scan):
    rows = [f"2015-09-08 {at // 60}:{at % 60},{at},0.{at}13" for at in range(300)]
    table = "\n".join(["timestamp,value,anomaly_score", *rows])
    assert scan({"results/speed.csv": table}).runs().empty


@pytest.mark.parametrize(
    "files",
    [
        {"results/a.csv": "model,data_version,acc\na,1.10,0.91\nb,1.1,0.82\n"},
        {
            f"results/{n}.json": {"data_version": v, "acc": 0.9}
            for n, v in [("a", "1.10"), ("b", "1.1")]
        },
    ],
)
def test_version_1_10_is_not_version_1_1(scan, files):
    assert list(scan(files).runs()["config.data_version"]) == ["1.10", "1.1"]


@pytest.mark.parametrize("top", [",acc\n", ",acc\nresnet,n/a\n", "Details,Values\n,acc\n"])
def test_a_header_may_leave_its_corner_blank(scores, top):
    found = scores({"results/series.csv": f"{top}vit,0.874\nmlp,0.731\n"})
    assert found == {("vit", "acc"): 0.874, ("mlp", "acc"): 0.731}


def test_an_agents_frames_are_its_steps(scan):
    table = "frame,episode_reward\n0,3.5\n20000,80.25\n40000,310.75\n"
    row = scan({"curves/walker.csv": table}).metrics().squeeze()
    assert (row["value"], row["step"]) == (310.75, 40000)


@pytest.mark.parametrize("header", ["fpr,tpr", "precision,recall", "feature,weight_in_model"])
def test_the_points_of_a_diagnostic_plot_are_no_runs(scan, header):
    rows = [f"0.{at}13,0.{at}77" for at in range(30)]
    assert scan({"results/svm.csv": "\n".join([header, *rows])}).runs().empty


@pytest.mark.parametrize("form", ["{:03}", "{}/12", "[{}/12]"])
def test_a_padded_or_counted_epoch_is_a_step(scan, form):
    rows = [f"{form.format(epoch)},0.{99 - epoch}" for epoch in range(1, 13)]
    row = scan({"logs/wrn.csv": "\n".join(["epoch,test_error", *rows])}).metrics().squeeze()
    assert (row["value"], row["step"], row["points"]) == (0.87, 12, 12)


def test_columns_beside_a_row_for_each_dataset_are_the_arms(scan):
    table = "dataset,Hydra,Hydra+Rocket\nAdiac,0.8157,0.8077\nYoga,0.9211,0.9348\n"
    verdicts = scan({"results/accuracy.csv": table}).compare("accuracy").ledger.verdicts
    assert {v.condition: v.leader for v in verdicts} == {"Adiac": "Hydra", "Yoga": "Hydra+Rocket"}


def test_timesteps_under_any_heading_are_the_step(scan):
    table = "misc/total_timesteps,eprewmean\n" + "".join(f"{n},{n / 7}\n" for n in range(1, 41))
    assert scan({"results/a.csv": table}).metrics()["points"].tolist() == [40]


@pytest.mark.parametrize(("last", "is_arm"), [("runtime,2254.9", False), ("time,80.5", True)])
def test_a_closing_row_of_cost_on_another_scale_is_no_arm(scores, last, is_arm):
    found = scores({"tables/main.csv": f",accuracy\nox,88.7\nelk,90.3\nyak,86.6\n{last}\n"})
    assert found["elk", "accuracy"] == 90.3
    assert len(found) == 3 + is_arm


def test_merged_cells_stand_for_the_rows_below_them(scan):
    rows = ["north,vit,0,0.5", ",,1,0.75", ",cnn,0,0.25", ",,1,0.5"]
    rows += ["south,vit,0,0.125", ",,1,0.375", ",cnn,0,0.75", ",,1,1.0"]
    ledger = scan({"results.csv": "\n".join(["Dataset,Model,Seed,Acc", *rows])})
    assert {(r.condition, r.arm): r.value for r in ledger.compare("results").itertuples()} == {
        ("north", "vit"): 0.625,
        ("north", "cnn"): 0.375,
        ("south", "vit"): 0.25,
        ("south", "cnn"): 0.875,
    }
    assert ledger.problems().empty


def test_a_blank_dataset_that_is_no_merged_cell_is_a_problem(scan):
    ledger = scan({"results.csv": "Dataset,Model,Acc\nnorth,vit,0.5\n,cnn,0.6\nsouth,mlp,0.7\n"})
    assert "Dataset is blank in 1 of 3 rows" in ledger.problems()["reason"].item()


@pytest.mark.parametrize("header", ["# epoch acc", "epoch acc", "# A test\n# Columns: epoch acc"])
def test_numbers_below_a_line_of_names_are_a_table_of_any_length(scores, header):
    rows = "".join(f"{epoch:.6e} {epoch / 1000:.6e}\n" for epoch in range(1, 601))
    assert scores({"results/wide.txt": f"{header}\n{rows}"}) == {("wide", "acc"): 0.6}


def test_the_last_client_of_a_round_does_not_stand_for_all(scan):
    rows = [f"{step},{client},{step / 8 + client / 16}" for step in (1, 2, 3) for client in (0, 1)]
    ledger = scan({"fedavg.csv": "\n".join(["round,client,acc", *rows])})
    assert sorted(ledger.metrics()["value"]) == [0.375, 0.4375]


@pytest.mark.parametrize("order", [range(12, 0, -1), sorted(range(1, 13), key=str)])
def test_a_history_that_was_sorted_still_ends_at_its_last_step(scores, order):
    rows = "".join(f"{epoch},{epoch / 16}\n" for epoch in order)
    assert scores({"ox.csv": f"epoch,val_acc\n{rows}"}) == {("ox", "val_acc"): 0.75}


def test_a_table_called_results_that_gives_none_is_a_problem(scan):
    ledger = scan({"results.csv": "model,grade\nox,good\nelk,poor\n"})
    assert "named as a score" in ledger.problems()["reason"].item()


def test_a_merged_dataset_may_stand_after_the_models(scan):
    ledger = scan(
        {"r.csv": "Model,Dataset,Acc\nvit,north,0.5\ncnn,,0.6\nvit,south,0.8\ncnn,,0.7\n"}
    )
    leaders = {v.condition: v.leader for v in ledger.compare("r").ledger.verdicts}
    assert leaders == {"north": "cnn", "south": "vit"}


@pytest.mark.parametrize(
    ("column", "cells", "is_arm"),
    [
        ("ours_lambda_0", ("93.2±1.1", "72.4±3.6"), True),
        ("ours_lambda_0", ("93.2", "72.4"), True),
        ("hidden_dim", ("101", "103"), False),
        ("lambda", ("0.1", "0.2"), False),
        ("matched_delta", ("+9.2", "+33.2"), False),
        ("gain", ("91.3", "66.7"), True),
    ],
)
def test_a_third_column_beside_two_methods(scan, column, cells, is_arm):
    rows = zip(("Room,88.8±3.0,98.1±1.4", "Wall,50.4±6.5,83.6±3.6"), cells, strict=True)
    table = "\n".join([f"task,plain,full,{column}", *map(",".join, rows)])
    assert set(scan({"results/main.csv": table}).runs()["arm"]) == {
        "plain", "full", *[column] * is_arm
    }  # fmt: skip
