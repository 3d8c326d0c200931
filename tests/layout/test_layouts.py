"""Repeats, studies and held factors, wherever a layout puts them."""

import random
from itertools import product

import pytest
from layout_builders import arms, cells, results

THREE_EACH = {(None, "ox"): 3, (None, "elk"): 3}


def table(header, rows):
    return header + "".join(f"\n{row},{0.5 + place / 997}" for place, row in enumerate(rows))


@pytest.mark.parametrize(
    "layout",
    [
        "r/{arm}/9f3a{n}c1e7b.json",
        "r/{arm}_20260101_1{n}1500/metrics.json",
        "r/{arm}/2026-01-01_1{n}-15-00/metrics.json",
        "r/{arm}_123{n}.json",
    ],
)
def test_as_many_times_hashes_or_runs_for_each_arm_are_repeats(scan, layout):
    ledger = scan(results(layout.format(arm=a, n=n) for a, n in product(["ox", "elk"], (4, 5, 6))))
    assert cells(ledger) == THREE_EACH
    assert "(assumed)" in str(ledger.compare(*arms(ledger)))


def test_reruns_in_unequal_numbers_are_not_averaged(scan):
    days = [("ox", 1), ("ox", 2), ("ox", 3), ("elk", 4)]
    found = cells(scan(results(f"r/{arm}_2026010{day}_101500.json" for arm, day in days)))
    assert list(found.values()) == [1, 1, 1, 1]
    assert (None, "elk") in found


def test_a_number_that_is_the_recorded_seed_is_no_condition(scan):
    files = {
        f"r/{arm}_{seed}.json": {"acc": (len(arm) + seed) / 997, "seed": seed}
        for arm, seed in product(["ox", "elk"], (17, 58, 91))
    }
    assert cells(scan(files)) == THREE_EACH


@pytest.mark.parametrize(("header", "row"), [("model,run", "{},{}"), ("run_name", "{}_{}")])
def test_a_column_that_counts_runs(scan, header, row):
    rows = [row.format(*cell) for cell in product(["ox", "elk"], range(3))]
    assert cells(scan({"r.csv": table(f"{header},acc", rows)})) == THREE_EACH


@pytest.mark.parametrize(("numbers", "seeds"), [((42, 123, 456), [3, 3]), ((1, 2, 3), [1] * 6)])
def test_tables_that_end_in_usual_seeds_are_repeats(scan, numbers, seeds):
    files = {f"r/results_{n}.csv": f"model,acc\nox,0.5{n}\nelk,0.6{n}" for n in numbers}
    assert list(cells(scan(files)).values()) == seeds


def test_epochs_that_stopped_early_do_not_part_seeds(scan):
    rows = [
        f"{model},{width},{seed},{101 + 37 * place % 50}"
        for place, (model, width, seed) in enumerate(product(["ox", "elk"], (8, 16), (0, 1)))
    ]
    found = cells(scan({"r.csv": table("model,latent,seed,epochs,auc", rows)}))
    assert list(found.values()) == [2, 2, 2, 2]


def test_studies_keyed_in_one_file_are_families(scan):
    studies = {"depth": ["2", "4"], "activation": ["relu", "gelu"]}
    document = {study: results(names) for study, names in studies.items()}
    assert arms(scan({"r/all.json": document})) == {
        "depth": ["2", "4"],
        "activation": ["gelu", "relu"],
    }


def test_a_baseline_beside_a_group_of_ablations_keeps_its_name(scan):
    document = {"baseline": {"acc": 0.912}, "ablations": results(["ox", "elk"])}
    assert arms(scan({"r/all.json": document})) == {"r": ["baseline", "elk", "ox"]}


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("r/full r/ablations/no_a r/ablations/no_b", ["full", "no_a", "no_b"]),
        ("results/metrics results/baseline/metrics", ["baseline", "results"]),
        ("r/ox r/elk r/emu/emu_v2 r/yak/yak_big", ["elk", "emu", "ox", "yak"]),
        ("svm/raw/metrics svm/scaled/metrics", ["raw", "scaled"]),
    ],
)
def test_neighbours_with_the_same_scores_are_one_family(scan, paths, expected):
    assert list(arms(scan(results(f"{path}.json" for path in paths.split()))).values()) == [
        expected
    ]


def test_a_copy_of_the_best_run_joins_no_family(scan):
    files = results(["results/ox/metrics.json", "results/elk/metrics.json"])
    found = arms(scan(files | {"results/metrics.json": files["results/elk/metrics.json"]}))
    assert ["elk", "ox"] in found.values()


def test_files_named_after_their_folder_are_that_arm(scan):
    files = {
        f"r/{arm}/{arm}_{test}.json": {metric: len(arm) / 97}
        for arm in ("aug_crop", "aug_colour")
        for test, metric in (("knn", "top1"), ("linear", "acc"))
    }
    assert list(arms(scan(files)).values()) == [["colour", "crop"]]


@pytest.mark.parametrize(
    ("header", "row", "held"),
    [
        ("model,language", "{},{}", ["de", "fr"]),
        ("experiment", "{1}_{0}", ["mnist", "svhn"]),
    ],
)
def test_languages_and_datasets_in_a_column_are_held(scan, header, row, held):
    rows = [row.format(*cell) for cell in product(["ox", "elk"], held)]
    assert set(cells(scan({"r.csv": table(f"{header},acc", rows)}))) == set(
        product(held, ["ox", "elk"])
    )


def test_models_crossed_with_a_baseline_and_its_variants_are_held(scan):
    pairs = set(product(["resnet", "vit"], ["baseline", "mixup", "cutmix"]))
    assert set(cells(scan(results(f"r/{a}/{b}.json" for a, b in sorted(pairs))))) == pairs


def test_two_unknown_axes_that_cross_leave_the_verdict_unconfirmed(scan):
    ledger = scan(results(f"r/{a}_{b}.json" for a, b in product(["ox", "elk"], "pq")))
    assert {verdict.kind for verdict in ledger.compare("r").ledger.verdicts} == {"unconfirmed"}


def test_a_grid_of_unknown_settings_is_one_table(scan):
    names = (f"r/cod_{a}_clu_{b}.json" for a, b in product((10, 15, 20), (24, 48)))
    assert {condition for condition, _ in cells(scan(results(names)))} == {None}


def test_openings_with_the_same_rests_are_one_family(scan):
    rests = ["d=1_l=2", "d=2_l=2", "d=4_l=8"]
    paths = (f"r/{data}-{rest}.json" for data, rest in product(["ox_web", "elk"], rests))
    assert len(arms(scan(results(paths)))) == 1


@pytest.mark.parametrize("tails", [("layers_1", "layers_2", "layers_3"), ("125m", "350m")])
def test_settings_and_sizes_after_a_model_are_neither_seeds_nor_conditions(scan, tails):
    names = [f"{model}_{tail}" for model, tail in product(["gcn", "gat"], tails)]
    assert cells(scan(results(f"r/{n}.json" for n in names))) == {(None, n): 1 for n in names}


def test_parts_of_a_test_set_are_held(scan):
    files = {f"r/{arm}.json": results(["easy", "medium", "hard"]) for arm in ("ox", "elk")}
    assert set(cells(scan(files))) == set(product(["easy", "medium", "hard"], ["ox", "elk"]))


def test_tables_with_and_without_a_change_are_one_family(scan):
    files = {f"r/{name}.csv": table("model,acc", ["ox", "elk"]) for name in ("with_aug", "no_aug")}
    assert set(cells(scan(files))) == set(product(["with_aug", "no_aug"], ["ox", "elk"]))


def test_a_run_number_inside_a_name_counts_repeats(scan):
    paths = (f"r/{arm}_run{n}_short.json" for arm, n in product(["ox", "elk"], range(3)))
    assert cells(scan(results(paths))) == THREE_EACH


@pytest.mark.parametrize(
    ("stamp", "config"), [("20260101_1{}1500", {"seed": 42}), ("2026010{}_101500", {})]
)
def test_reruns_of_one_seed_or_on_other_days_are_not_taken_for_seeds(scan, stamp, config):
    paths = (f"r/{arm}_{stamp.format(n)}.json" for arm, n in product(["ox", "elk"], (1, 2, 3)))
    assert set(cells(scan(results(paths, **config))).values()) == {1}


@pytest.mark.parametrize(
    "paths",
    [
        "r/mnist_baseline r/mnist_wide r/svhn_ours r/svhn_deep",
        "r/ox/ox_v2 r/elk/elk_big r/mnist r/svhn",
        "r/baseline r/svhn/wide r/svhn/deep",
    ],
)
def test_other_datasets_are_no_neighbours(scan, paths):
    assert len(arms(scan(results(f"{path}.json" for path in paths.split())))) == 2


def test_an_unknown_factor_that_moves_the_score_is_held(scan):
    scores = {"north_ox": 0.61, "north_elk": 0.71, "south_ox": 0.72, "south_elk": 0.83}
    found = cells(scan({f"r/{name}.json": {"acc": acc} for name, acc in scores.items()}))
    assert set(found) == set(product(["north", "south"], ["ox", "elk"]))


def test_versions_of_a_model_are_no_seeds(scan):
    rows = [f"{model} {n}" for model, n in product(["Llama", "Gemma"], (1, 2, 3))]
    assert len(cells(scan({"r.csv": table("name,acc", rows)}))) == 6


def test_an_id_for_each_row_does_not_part_seeds(scan):
    rows = [f"r{n}x,{n % 3},{0.1 if n < 3 else 0.2}" for n in range(6)]
    assert list(cells(scan({"r.csv": table("id,seed,lr,acc", rows)})).values()) == [3, 3]


def test_test_episodes_are_averaged_within_each_seed(scan):
    rows = [
        f"{agent},{seed},{episode},{len(agent) + seed + episode % 2}"
        for agent, seed, episode in product(["ox", "elk"], range(3), range(10))
    ]
    assert cells(scan({"r.csv": "\n".join(["agent,seed,episode,reward", *rows])})) == THREE_EACH


def test_names_of_three_words_are_cut_though_the_grid_has_holes(scan):
    tails = [f"{data}_{task}" for data in ("cmv", "rr", "both") for task in ("binary", "multi")]
    names = [f"{arm}_{tail}" for arm in ("bert", "pet", "ipet") for tail in tails]
    names += [
        "gpt_cmv_binary",
        "gpt_rr_binary",
        "manual_cmv_binary",
        "manual_rr_multi",
        "auto_rr_binary",
    ]
    conditions = {condition for condition, _ in cells(scan(results(f"r/{n}.json" for n in names)))}
    assert all(("binary" in condition) != ("multi" in condition) for condition in conditions)


def test_levels_that_are_not_round_are_not_averaged(scan):
    rows = [f"{arm},{n / 12}" for arm, n in product(["ox", "elk", "emu", "yak"], (1, 2, 5))]
    assert list(cells(scan({"r.csv": table("model,missing,mse", rows)})).values()) == [1] * 12


def test_a_seed_in_a_name_and_in_a_column_is_one_seed(scan):
    rows = [f"{arm}_s{n},{n}" for arm, n in product(["ox", "elk"], range(3))]
    assert set(scan({"r.csv": table("name,seed,acc", rows)}).runs()["seed"]) == {0, 1, 2}


def test_the_function_that_trained_a_model_is_no_dataset(scan):
    functions = {
        "mlp": "bin.nn",
        "resnet": "bin.nn",
        "xgboost": "bin.xgboost",
        "catboost": "bin.catboost",
    }
    files = {
        f"r/{arm}.json": {"function": function, "lr": lr, "acc": len(arm) / 97}
        for (arm, function), lr in zip(functions.items(), (0.1, 0.2, 0.1, 0.2), strict=True)
    }
    assert set(cells(scan(files))) == {(None, arm) for arm in functions}


def test_methods_beside_an_unnamed_index_are_ranked_on_each_row(scan):
    text = ",resnet,nne\nadiac,85.16,83.37\nbeef,76.61,80.12\nyoga,88.16,89.33\n"
    rows = scan({"results/all.csv": text}).metrics()
    assert {(r.condition, r.arm): r.value for r in rows.itertuples()}["beef", "nne"] == 80.12


@pytest.mark.parametrize(
    ("column", "values", "seeds"),
    [
        ("temperature", [1.1576, 1.0976, 1.2133], [3, 3]),
        ("lr", [0.5, 1.0, 2.0], [1] * 6),
        ("n_servers_used", [9, 10, 9], [3, 3]),
    ],
)
def test_what_each_seed_arrived_at_does_not_part_an_arm(scan, column, values, seeds):
    rows = [f"{arm},{n},{values[n]}" for arm, n in product(["ox", "elk"], range(3))]
    found = cells(scan({"r.csv": table(f"method,seed,{column},acc", rows)}))
    assert list(found.values()) == seeds


def test_a_table_of_means_is_attached_to_its_runs(scan):
    values = {"ox": [0.511, 0.522, 0.539], "elk": [0.611, 0.622, 0.639]}
    files = {f"r/{a}_seed{n}.json": {"acc": v[n]} for a, v in values.items() for n in range(3)}
    ledger = scan(files | {"tables/main.csv": "model,acc_mean\nox,0.524\nelk,0.624\n"})
    assert list(ledger.families()[["family", "runs"]].iloc[0]) == ["r", 6]
    assert cells(ledger) == THREE_EACH
    for family in ("r", "tables/main.csv"):
        assert list(ledger.compare(family, "acc_mean")["value"]) == [0.624, 0.524]


@pytest.mark.parametrize(
    "files",
    [
        {"r/baselines.csv": table("model,acc", ["ox", "elk"]),
         "r/ours.csv": table("model,acc", ["emu", "yak"])},
        {
            f"r/{'kept' if arm == 'ox' else 'tried'}/9f3a{n}c1e.json": {"model": arm, "acc": n / 7}
            for n, arm in enumerate(["ox", "elk", "emu", "yak"])
        },
    ],
)  # fmt: skip
def test_a_baseline_kept_apart_joins_its_rivals(scan, files):
    assert {arm for _, arm in cells(scan(files))} == {"ox", "elk", "emu", "yak"}


def test_a_task_that_one_object_holds_alone_is_still_a_task(scan):
    files = {
        "r/baseline.json": results(["north", "south"]),
        "r/ours.json": results(["north", "south"]),
        "r/no_norm.json": results(["north"]),
    }
    assert cells(scan(files))["north", "no_norm"] == 1


def test_a_column_for_each_run_under_its_settings(scan):
    def turned(rmse):
        rows = ["dataset,wine,wine", "lr,0.1,0.1", "seed,0,1", f"RMSETest,{rmse}1,{rmse}3"]
        return "\n".join([",0,1", *rows])

    table_ = scan({"r/ox/test.csv": turned(0.51), "r/elk/test.csv": turned(0.41)}).compare("r")
    assert list(zip(table_["arm"], table_["seeds"], strict=True)) == [("elk", 2), ("ox", 2)]


def test_the_tasks_of_one_agent_are_never_ranked(scan):
    files = {
        f"curves/dmc_{task}.csv": table(
            "agent,task,seed,reward", [f"drq,{task},{n}" for n in (1, 2)]
        )
        for task in ("walker_run", "walker_stand", "quadruped_run")
    }
    assert {arm for _, arm in cells(scan(files))} == {"drq"}


def test_printed_tables_that_differ_by_a_number_in_their_title_are_all_kept(scan):
    text = "".join(
        f"ECL - {horizon}:\nmodel    mse\nox    0.1{horizon}\nelk   0.2{horizon}\n\n"
        for horizon in (96, 192)
    )
    assert len(cells(scan({"results.txt": text}))) == 4


@pytest.mark.parametrize(
    "files",
    [
        {"r/knn.log": "Results for iris\nacc: 0.51\nResults for wine\nacc: 0.62\n",
         "r/svm.log": "Results for iris\nacc: 0.53\nResults for wine\nacc: 0.64\n",
         "r/mlp.log": "Results for iris\nacc: 0.55\n"},
        {"r/iris.csv": "metric,knn,svm,mlp\nacc,0.51,0.53,0.55\nloss,0.41,0.42,0.43",
         "r/wine.csv": "metric,knn,svm\nacc,0.62,0.64\nloss,0.31,0.32",
         "r/digits.csv": "metric,mlp\nacc,0.71\nloss,0.21"},
    ],
)  # fmt: skip
def test_a_files_only_heading_is_a_label_if_its_siblings_have_it(scan, files):
    assert cells(scan(files))["iris", "mlp"] == 1


def test_a_keyed_number_that_all_names_have_is_an_axis_of_its_own(scan):
    names = ["DLinear_pl_{}", "PatchTST_pl_{}_id_a", "TimesNet_wide_pl_{}_b"]
    found = cells(scan(results(f"r/{name.format(n)}.json" for name in names for n in (24, 96))))
    assert {condition for condition, _ in found} == {"pl_24", "pl_96"}
    assert len(found) == 6


def test_models_are_not_held_for_variants_that_few_of_them_have(scan):
    tried = {
        "baseline": ["resnet", "vit", "mlp"],
        "deep": [f"{model}_d{depth}" for model in ("resnet", "vit") for depth in (4, 8, 16)],
        "encodings": ["resnet_laplacian", "resnet_walk", "resnet_sine"],
    }
    paths = [
        f"results/{folder}/{data}_{name}_s{seed}.json"
        for folder, names in tried.items()
        for name, data, seed in product(names, ("mnist", "svhn"), (42, 123))
    ]
    assert {condition for condition, _ in cells(scan(results(paths)))} == {"mnist", "svhn"}


def test_folders_whose_runs_each_record_another_task_are_arms(scan):
    files = {
        f"out_{arm}/{task}_50.json": {"problem": task, "error": task / 7 + len(arm)}
        for arm, task in product(["ox", "elk"], (3, 11, 14))
    }
    assert set(cells(scan(files))) == set(product(["3", "11", "14"], ["ox", "elk"]))


def test_iterations_count_repeats_under_a_factor_of_unknown_name(scan):
    draw = random.Random(0)
    cases = product(["ox", "elk", "yak"], [f"d{n}" for n in range(12)], (10, 100), (1, 2, 3))
    rows = [f"{arm},{data},{share},{n},{draw.random()}" for arm, data, share, n in cases]
    ledger = scan({"results.csv": "\n".join(["model,dataset,percent,iteration,mse", *rows])})
    assert set(cells(ledger).values()) == {3}


def jobs(numbers, **factors):
    """A numbered folder for each seed of each combination of settings."""
    files = {}
    for number, (*levels, seed) in zip(numbers, product(*factors.values(), (0, 1, 2)), strict=True):
        files[f"exp/{number}/config.json"] = dict(zip(factors, levels, strict=True), seed=seed)
        files[f"exp/{number}/results.yaml"] = f"test_acc: 0.{81 + len(files) // 2}\n"
    return files


@pytest.mark.parametrize(
    "numbers", [(0, 1, 2, 4, 5, 6), (48211, 48230, 48231, 48300, 48302, 48377)]
)
def test_the_numbers_of_jobs_name_no_arm_and_a_round_score_is_a_result(scan, numbers):
    assert cells(scan(jobs(numbers, model=["ox", "elk"]))) == THREE_EACH


def test_numbered_jobs_are_held_by_the_size_of_their_data(scan):
    found = cells(scan(jobs(range(12), model=["ox", "elk"], n_train=[100, 500])))
    assert list(found.values()) == [3] * 4
    assert {arm for _, arm in found} == {"ox", "elk"}


def test_a_config_with_no_result_adds_no_axis_under_a_pin(scan):
    files = results(f"r/abl_{arm}_seed{n}.json" for arm, n in product(["ox", "elk"], (0, 1)))
    ledger = scan(files | {"configs/abl_yak.yaml": "lr: 0.1\ndepth: 2\n"})
    assert set(ledger.layout("abl")["axis"]) == {"name1", "seed", "metric"}
    assert set(ledger.compare("abl", roles={"seed": "seed"})["arm"]) == {"ox", "elk", "yak"}


def test_a_count_that_every_seed_ran_under_parts_numbered_jobs(scan):
    found = cells(scan(jobs(range(12), model=["ox", "elk"], n_samples=[100, 500])))
    assert list(found.values()) == [3] * 4


@pytest.mark.parametrize("name", ["slurm-{}.out", "sweep_{}.log"])
def test_logs_that_are_named_by_their_job_are_laid_out_by_their_settings(scan, name):
    log = "Namespace(model='{}', seed={})\nTest accuracy: 0.8{}1\n"
    tried = enumerate(product(["ox", "elk"], (0, 1, 2)))
    files = {f"logs/{name.format(88100 + 3 * n)}": log.format(*each, n) for n, each in tried}
    assert cells(scan(files)) == THREE_EACH


def test_a_number_that_a_name_spells_twice_is_one_axis(scan):
    cases = product(["Informer", "DLinear"], (96, 192))
    found = cells(scan(results(f"r/96_{n}_{arm}_sl96_pl{n}_dm512.json" for arm, n in cases)))
    assert len({condition for condition, _ in found}) == len({arm for _, arm in found}) == 2


def test_ensembles_beside_the_folders_of_seeds_do_not_make_those_conditions(scan):
    files = {}
    for arm, seed in product(["mlp", "resnet"], range(4)):
        files[f"out/{arm}/tuned/{seed}/stats.json"] = {
            "seed": seed,
            "acc": len(arm) / 7 + seed / 97,
        }
        files[f"out/{arm}/ensemble/{seed // 2}_3/stats.json"] = {"acc": len(arm) / 9 + seed / 97}
    found = cells(scan(files))
    assert {condition for condition, _ in found} == {None}
    assert [count for (_, arm), count in found.items() if "tuned" in arm] == [4, 4]


def test_a_dataset_that_one_arm_records_by_its_path_is_the_same_condition(scan):
    files = {
        f"r/{arm}_{n}.json": {"model": arm, "dataset": prefix + data, "acc": (len(arm) + n) / 7}
        for arm, prefix in (("ox", ""), ("gnus", ""), ("elk", "data/"))
        for n, data in enumerate(("north", "south"))
    }
    assert {condition for condition, _ in cells(scan(files))} == {"north", "south"}
