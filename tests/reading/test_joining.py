import pytest

from hermes_nb.model import Metric, Run
from hermes_nb.runs.lone_keys import with_keys_read_alike

HEADER = "# Exp 2: low rank\n#   We expect <b>less</b> overfitting."


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("configs/exp2_lora.yaml", f"{HEADER}\nlr: 1e-4\n"),
        ("configs/exp2_lora.toml", f"{HEADER}\nlr = 1e-4\n"),
        ("configs/second.yaml", f"{HEADER}\r\nrun_name: exp2_lora\r\nlr: 1e-4\r\n"),
    ],
)
def test_a_config_joins_every_seed_of_its_result(scan, path, text):
    ledger = scan(
        {path: text, **{f"results/exp2_lora_seed{s}.json": {"loss": 1.5} for s in (1, 2)}}
    )
    runs = ledger.runs()
    assert list(runs["config.lr"]) == [1e-4, 1e-4]
    assert HEADER in ledger.detail("project", runs["name"][0]).to_numpy()


def test_a_config_with_no_result_is_a_planned_arm(scan):
    files = {f"results/init_{arm}.json": {"loss": 1.5} for arm in ("he", "lecun")}
    runs = scan({**files, "configs/init_ortho.yaml": "lr: 0.1\ntarget_acc: 0.9\n"}).runs()
    planned = runs[runs["status"] == "planned"]
    assert planned[["family", "arm"]].values.tolist() == [["init", "ortho"]]


def test_a_folder_is_one_run(scan):
    ledger = scan(
        {
            "runs/wide/config.json": {"width": 512},
            "runs/wide/metrics.json": {"val_loss": 0.5},
            "runs/wide/logs/history.csv": "epoch,val_loss\n1,0.75\n2,0.5\n",
        }
    )
    assert ledger.runs()[["name", "config.width"]].values.tolist() == [["runs/wide", 512]]
    assert ledger.metrics()[["metric", "points"]].values.tolist() == [["val_loss", 2]]


def test_one_name_in_two_files_keeps_both_numbers_in_every_run(scores):
    found = scores(
        {
            "runs/p/val_results.json": {"acc": 0.5},
            "runs/p/test_results.json": {"acc": 0.25},
            "runs/q/val_results.json": {"acc": 0.75},
        }
    )
    assert found == {("p", "val.acc"): 0.5, ("p", "test.acc"): 0.25, ("q", "val.acc"): 0.75}


def test_a_rollup_adds_no_runs(scan):
    rows = [{"model": m, "seed": s, "acc": 0.5 + s / 100} for m in "pq" for s in (1, 2)]
    files = {f"out/{row['model']}_s{row['seed']}.json": row for row in rows}
    assert len(scan({**files, "out/all_results.json": rows}).runs()) == 4


def test_equal_scores_in_two_files_stay_two_runs(scan):
    assert len(scan({"r/p.json": {"acc": 0.5}, "r/q.json": {"acc": 0.5}}).runs()) == 2


def test_the_same_name_in_two_folders_is_never_averaged(scan):
    files = {
        f"{d}/{a}.json": {"acc": v}
        for d, v in [("results", 0.5), ("results_new", 0.75)]
        for a in "pq"
    }
    ledger = scan(files)
    assert len(ledger.runs()) == 4
    for family in set(ledger.runs()["family"]):
        assert set(ledger.compare(family)["value"]) <= {0.5, 0.75}


def test_a_name_does_not_change_when_a_sibling_appears(scan):
    (name,) = scan({"results/abl_no_norm_log.json": {"loss": 1.5}}).runs()["name"]
    assert name in set(scan({"results/abl_wide_log.json": {"loss": 1.25}}).runs()["name"])


def test_siblings_tell_an_unknown_score_from_an_unknown_setting(scan):
    files = {
        f"r/{arm}_seed{seed}.json": {"acc": 0.5, "fanout": fanout, "hops": 130 + seed + fanout}
        for arm, fanout in [("p", 15), ("q", 25)]
        for seed in range(3)
    }
    ledger = scan(files)
    assert set(ledger.metrics()["metric"]) == {"acc", "hops"}
    assert set(ledger.runs()["config.fanout"]) == {15, 25}
    assert "differs between the seeds" in ledger.why("r/p_seed0.json").to_string()


def test_epochs_that_early_stopping_chose_do_not_split_an_arm(scan):
    files = {
        f"r/{a}_s{s}.json": {"acc": s / 10, "num_epochs": 10 * s + len(a)}
        for a in ("p", "qq")
        for s in (1, 2, 3)
    }
    assert list(scan(files).compare("r")["seeds"]) == [3, 3]


@pytest.mark.parametrize(("mean", "runs"), [(0.625, 2), (0.9, 3)])
def test_a_file_named_mean_is_a_run_unless_it_sums_up_the_seeds(scan, mean, runs):
    values = {"seed0": 0.5, "seed1": 0.75, "mean": mean, "std": 0.125}
    ledger = scan({f"results/pool_{name}.json": {"acc": acc} for name, acc in values.items()})
    assert len(ledger.runs()) == runs


@pytest.mark.parametrize(("lengths", "runs"), [((2, 4), 1), ((10, 10), 2)])
def test_folders_named_by_step_are_checkpoints_only_if_their_curves_end_there(scan, lengths, runs):
    files = {
        f"runs/prune_step_{step}/history.json": {"val_loss": [1 / (step + at) for at in range(n)]}
        for step, n in zip((2, 4), lengths, strict=True)
    }
    assert len(scan(files).runs()) == runs


@pytest.mark.parametrize("lost", [None, "OOM"])
def test_a_seed_that_lost_its_score_still_counts_against_its_arm(scan, lost):
    losses = {"wide": [0.11, 0.12, 0.13, lost], "deep": [0.51, 0.52, 0.53, 0.54]}
    files = {
        f"results/size_{arm}_seed{seed}.json": {"seed": seed, "val_loss": loss}
        for arm in losses
        for seed, loss in enumerate(losses[arm])
    }
    caveats = scan(files).compare("size").ledger.verdict.caveats
    assert ("failed_runs", ("wide",)) in [(caveat.code, caveat.arms) for caveat in caveats]


def test_scores_of_the_best_and_the_last_weights_are_one_run(scores):
    files = {"runs/wide/best_metrics.json": {"acc": 0.91}, "runs/wide/metrics.json": {"acc": 0.87}}
    assert scores(files) == {("wide", "best.acc"): 0.91, ("wide", "acc"): 0.87}


def test_a_measured_number_that_one_file_of_a_run_lacks(scores):
    files = {
        f"r/{arm}.json": {"acc": 0.912, "p": p} for arm, p in (("ox", 0.0312), ("elk", 0.4127))
    }
    found = scores(files | {"r/ox.csv": "epoch,loss\n1,0.712\n2,0.634\n"})
    assert (found["ox", "p"], found["ox", "loss"]) == (0.0312, 0.634)


@pytest.mark.parametrize("column", ["variant", "model"])
def test_a_summary_by_key_beside_its_rows_is_no_seed_and_no_condition(scan, column):
    scores = {"Full (A + B)": [0.62, 0.66, 0.67], "-Both": [0.51, 0.53, 0.58], "Fixed": [0.21] * 3}
    rows = [
        {column: arm, "seed": seed, "test_f1": value}
        for arm, values in scores.items()
        for seed, value in enumerate(values)
    ]
    means = {arm: {"test_f1": {"mean": sum(v) / 3, "std": 0.02}} for arm, v in scores.items()}
    found = scan({"results/parts.json": {"per_run": rows, "summary": means}}).compare("parts")
    assert dict(zip(found["arm"], found["seeds"], strict=True)) == dict.fromkeys(scores, 3)
    assert [verdict.kind for verdict in found.ledger.verdicts] == ["clear"]


def test_a_round_score_in_yaml_is_a_result_beside_its_siblings(scan):
    files = {f"out/ox_seed{n}.yaml": f"accuracy: {v}\n" for n, v in enumerate((0.8123, 0.81, 0.8))}
    assert list(scan(files).metrics()["value"]) == [0.8123, 0.81, 0.8]


def test_a_section_of_metrics_makes_a_toml_file_a_result(scores):
    text = "[config]\nlr = 0.1\n[metrics]\naccuracy = 0.81\n"
    assert scores({"runs/ox.toml": text}) == {("ox", "accuracy"): 0.81}


def test_keys_with_other_scores_are_no_column_of_the_rows_beside_them():
    def labels(score):
        def row(label, name):
            return Run(name="", source_path="f", labels=(label,), metrics=(Metric(name, 0.5),))

        rows = [row(("salt", salt), "rmse") for salt in "ab"]
        return with_keys_read_alike([*rows, *(row(("", salt), score) for salt in "ab")])[-1].labels

    assert (labels("rmse"), labels("gap")) == ((("salt", "b"),), (("", "b"),))


def test_files_that_record_their_folder_as_their_run_are_one(scan):
    files = {}
    for arm in ("ox", "elk"):
        files[f"runs/{arm}/task.json"] = {"run": arm, "task": "sql", "exact_match": 86.4}
        files[f"runs/{arm}/forgetting.json"] = {"run": arm, "perplexity": 6.54}
    found = scan(files).metrics()
    assert sorted(found["name"]) == ["runs/elk", "runs/elk", "runs/ox", "runs/ox"]


def test_a_config_whose_job_never_ran_is_not_that_of_another_folders_run(scan):
    files = {"out/node/default/1.toml": "seed = 1\ndepth = 6\nlr = 0.1\n"}
    for arm, seed in (("node", 0), ("catboost", 0), ("catboost", 1)):
        files[f"out/{arm}/default/{seed}.toml"] = f"seed = {seed}\n"
        files[f"out/{arm}/default/{seed}/stats.json"] = {"acc": 0.5 + len(arm) / 97 + seed / 89}
    runs = scan(files).runs().set_index("name")
    assert runs["config.depth"].dropna().index.tolist() == ["out/node/default/1"]
