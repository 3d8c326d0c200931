from itertools import product

import pytest
from layout_builders import arms, cells, results

from hermes_nb import LedgerError


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            "abl_no_dropout_log abl_more_heads_log abl_no_norm_log",
            {"abl": ["more_heads", "no_dropout", "no_norm"]},
        ),
        ("abl_no_a abl_no_b", {"abl": ["no_a", "no_b"]}),
        ("lora--base-r32 ia3--base-r32", {"results": ["ia3", "lora"]}),
        ("m-rank32 m-rank32-dora", {"m-rank32": ["rank32", "rank32-dora"]}),
        (
            "init_he init_ortho act_relu act_gelu",
            {"init": ["he", "ortho"], "act": ["gelu", "relu"]},
        ),
        ("ox_p ox_q ox_u elk_r elk_t elk_v", {"ox": ["p", "q", "u"], "elk": ["r", "t", "v"]}),
        ("ox_p ox_q elk_r elk_t", {"results": ["elk_r", "elk_t", "ox_p", "ox_q"]}),
        (
            "resnet_18 resnet_50 vgg_16 vgg_19",
            {"results": ["resnet_18", "resnet_50", "vgg_16", "vgg_19"]},
        ),
        ("baseline lr_1 lr_5 wd_2 wd_3", {"results": ["baseline", "lr_1", "lr_5", "wd_2", "wd_3"]}),
        ("lr_1e-4 lr_3e-4", {"lr": ["lr_1e-4", "lr_3e-4"]}),
    ],
)
def test_families_and_arms_from_sibling_names(scan, names, expected):
    assert arms(scan(results(f"results/{name}.json" for name in names.split()))) == expected


@pytest.mark.parametrize(
    "layout",
    [
        "r/{arm}_s{seed}.json",
        "r/seed={seed}_{arm}.json",
        "r/{arm}_{seed}.json",
        "r/{arm}_run{seed}.json",
        "r/{arm}/seed{seed}/metrics.json",
        "r/{arm}/{seed}/metrics.json",
        "r/seed_{seed}/{arm}.json",
    ],
)
def test_seeds_wherever_they_are(scan, layout):
    paths = [layout.format(arm=a, seed=s) for a, s in product(["big_rope", "plain"], (1, 2, 3))]
    assert cells(scan(results(paths))) == {(None, "big_rope"): 3, (None, "plain"): 3}


@pytest.mark.parametrize(
    "layout",
    [
        "r/{data}_{arm}_s{seed}.json",
        "r/{arm}_{data}_s{seed}.json",
        "r/{data}_net_{arm}_{seed}.json",
        "r/{data}/{arm}/seed{seed}/metrics.json",
        "r/{arm}/{data}/seed{seed}/metrics.json",
    ],
)
@pytest.mark.parametrize(
    ("datasets", "methods"),
    [(["cifar10", "mnist"], ["foo", "quux"]), (["north", "south"], ["baseline", "ours"])],
)
def test_datasets_are_never_ranked_together(scan, layout, datasets, methods):
    paths = [layout.format(data=d, arm=a, seed=s) for d, a, s in product(datasets, methods, (0, 1))]
    ledger = scan(results(paths))
    for family, found in arms(ledger).items():
        assert found == methods
        table = ledger.compare(family)
        assert all(
            len({d for d in datasets for run in runs if d in run}) == 1 for runs in table["runs"]
        )
        assert set(table["seeds"]) == {2}
        assert table["rank"].max() == 2


def test_with_no_known_word_the_factor_that_moves_the_score_most_is_held(scan):
    files = {
        f"r/{arm}_{site}.json": {"acc": base + lift}
        for arm, lift in [("foo", 0.01), ("quux", 0.02)]
        for site, base in [("north", 0.2), ("south", 0.9), ("west", 0.5)]
    }
    assert {condition for condition, _ in cells(scan(files))} == {"north", "south", "west"}


def test_arms_that_each_saw_other_data_stay_in_one_table(scan):
    files = {f"r/on_{d}.json": {"dataset": d, "loss": 1.5} for d in ("stories", "recipes")}
    assert cells(scan(files)) == {(None, "recipes"): 1, (None, "stories"): 1}


def test_tuned_factors_make_arms_and_others_are_held(scan):
    tuned = results(f"a/{m}_lr={v}.json" for m, v in product(("sgd", "adam"), (0.1, 0.5)))
    held = results(f"b/{m}_gain={v}.json" for m, v in product(("foo", "quux"), (0.1, 0.5)))
    assert arms(scan(tuned | held)) == {
        "a": ["adam_lr=0.1", "adam_lr=0.5", "sgd_lr=0.1", "sgd_lr=0.5"],
        "b": ["foo", "quux"],
    }


def test_unnamed_runs_get_their_arms_from_the_settings_that_differ(scan):
    files = {}
    for number, (lr, seed) in enumerate(product((0.1, 0.5), (7, 8))):
        folder = f"sweep/2026-01-0{number + 1}_10-00-00"
        files[f"{folder}/config.json"] = {"lr": lr, "seed": seed, "out_dir": folder, "width": 8}
        files[f"{folder}/metrics.json"] = {"acc": lr + seed / 100}
    assert cells(scan(files)) == {(None, "lr=0.5"): 2, (None, "lr=0.1"): 2}


def test_numbered_runs_with_nothing_recorded_are_not_replicates(scan):
    assert len(cells(scan(results(f"r/run_{n}/metrics.json" for n in range(3))))) == 3


def test_a_number_that_contradicts_the_recorded_seed_is_no_seed(scan):
    assert len(cells(scan(results(["r/vit_s8.json", "r/vit_s16.json"], seed=0)))) == 2


def test_one_arms_scores_spread_over_several_files(scan):
    files = {f"r/safety_{a}.json": {"precision": v} for a, v in [("p", 0.5), ("q", 0.75)]}
    files |= {f"r/quality_{a}.json": {"bleu": v} for a, v in [("p", 30.5), ("q", 20.5)]}
    ledger = scan(files)
    assert list(ledger.compare("r", "bleu")["arm"]) == ["p", "q"]
    assert list(ledger.compare("r", "precision")["arm"]) == ["q", "p"]


@pytest.fixture
def sweep(scan):
    rows = "".join(
        f"{m},{lr},{s},0.{s}{i}\n" for i, (m, lr, s) in enumerate(product("pq", (0.1, 0.5), (1, 2)))
    )
    return scan({"sweep.csv": "model,lr,seed,acc\n" + rows})


def test_per_and_where_mend_a_grouping(sweep):
    assert len(sweep.compare("sweep")) == 4
    assert sorted(sweep.compare("sweep", per="lr")["condition"]) == ["0.1", "0.1", "0.5", "0.5"]
    assert len(sweep.compare("sweep", where={"lr": "5e-1"})) == 2
    assert set(sweep.compare("sweep", by="lr", per="model")["arm"]) == {"lr=0.1", "lr=0.5"}


def test_an_unknown_key_gets_the_nearest(sweep):
    with pytest.raises(LedgerError, match="Nearest: model"):
        sweep.compare("sweep", by="modle")


def test_a_pattern_mends_a_number_taken_for_a_seed_and_a_declaration_keeps_it(scan):
    ledger = scan(results(f"grid/{arm}_{level}.json" for arm, level in product("pq", range(3))))
    assert "assumed" in repr(ledger.compare("grid"))
    assert len(ledger.compare("grid", pattern="grid/<arm>_<condition>.json")) == 6
    ledger = scan({"families.toml": '[family.noise]\npattern = "grid/<arm>_<condition>.json"\n'})
    assert cells(ledger) == dict.fromkeys(product("012", "pq"), 1)


def test_a_declaration_that_fits_nothing_is_reported(scan):
    ledger = scan(
        {**results(["r/p.json"]), "families.toml": '[family.x]\npattern = "no/<arm>.csv"\n'}
    )
    assert "no run's path fits" in ledger.problems()["reason"].item()


def test_several_families_reach_a_baseline_kept_elsewhere(scan):
    ledger = scan(results(["abl/p.json", "abl/q.json", "sweep/p.json", "sweep/r.json"]))
    assert set(ledger.compare(["abl", "sweep"])["arm"]) == {"abl/p", "q", "sweep/p", "r"}


def test_a_grid_of_two_tuned_settings_is_one_family(scan):
    names = [f"sweep/alpha_{a}_temp_{t}.json" for a, t in product((0.3, 0.5), (2, 5))]
    assert len(cells(scan(results(names)))) == 4


def test_an_arm_with_one_more_variant_stays_with_its_rivals(scan):
    folders = ["mlp/tuned", "cnn/tuned", "vit/tuned", "vit/default"]
    names = [f"out/{folder}/seed{seed}/stats.json" for folder in folders for seed in (0, 1)]
    assert list(cells(scan(results(names))).values()) == [2] * 4


def test_ablations_are_arms_whatever_their_column_is_called(scan):
    rows = product(("no_pose", "no_motion", "eye_only"), ("svm", "knn"))
    table = [{"subset": s, "model": m, "f1": 0.5 + at / 97} for at, (s, m) in enumerate(rows)]
    assert {condition for condition, _ in cells(scan({"results/features.json": table}))} == {None}


def test_keys_that_every_method_repeats_are_held(scan):
    files = {
        f"results/{method}/metrics.json": {
            pairing: {
                f"pool_{size}": {"mrr": (len(method + pairing) + size) / 997} for size in (10, 50)
            }
            for pairing in ("cross_compiler", "cross_language")
        }
        for method in ("baseline", "palm", "jtrans")
    }
    assert {arm for _, arm in cells(scan(files))} == {"baseline", "palm", "jtrans"}


def test_what_a_run_arrived_at_is_not_its_arm(scan):
    table = "loss,used_epochs,n_updates,hidden_layer_size\n0.51,48,4817,64\n0.42,34,3391,128\n"
    found = cells(scan({"results/sizes.csv": table}))
    assert {arm for _, arm in found} == {"hidden_layer_size=64", "hidden_layer_size=128"}


def test_the_step_of_each_folds_best_checkpoint_does_not_part_an_arm(scan):
    table = "variant,fold,step,f1\na,0,784,0.91\na,1,1568,0.93\nb,0,2352,0.81\nb,1,784,0.84\n"
    assert cells(scan({"results/folds.csv": table})) == {(None, "a"): 2, (None, "b"): 2}


def test_a_run_id_that_spells_method_and_data_is_not_the_arm(scan):
    pairs = list(product(("ecg", "power"), ("naive", "replay")))
    table = [
        {"run_id": f"{data}_{method}_04{at}7", "method": method, "dataset": data, "acc": at / 7}
        for at, (data, method) in enumerate(pairs)
    ]
    assert set(cells(scan({"results/continual.json": table}))) == set(pairs)


def test_arms_with_variants_are_one_family(scan):
    names = ["plain", "plain_aug", "cbam", "cbam_aug", "se_block", "se_block_tuned"]
    assert arms(scan(results(f"logs/{name}.json" for name in names))) == {"logs": sorted(names)}


def test_sampled_settings_are_labelled_with_few_digits(scan):
    table = "lr,acc\n0.00198130123418,0.9\n0.0316227766017,0.8\n"
    assert arms(scan({"results/search.csv": table})) == {"search": ["lr=0.00198", "lr=0.0316"]}


def test_a_swept_column_with_a_metrics_word_makes_arms_and_no_replicates(scan):
    grid = product((2, 4), (8, 16))
    table = [{"time_span": t, "depth": d, "loss": 1 / (t + d + 0.3)} for t, d in grid]
    assert list(cells(scan({"results/sweep.json": table})).values()) == [1] * 4


def test_a_trackers_made_up_names_in_a_column_are_no_arms(scan):
    names = ["brisk-owl-1", "calm-fox-2", "dark-elk-3", "easy-yak-4"]
    table = [
        {"run_name": name, "model_class": model, "seed": seed, "rmse": 1 / (at + 3)}
        for at, (name, (model, seed)) in enumerate(zip(names, product("ab", (0, 1)), strict=True))
    ]
    assert cells(scan({"results/sweep.json": table})) == {(None, "a"): 2, (None, "b"): 2}


def test_a_rerun_does_not_turn_every_label_into_a_hash(scan):
    models = {"17053186": "lstm", "1bf2c63b": "prophet", "83e99949": "prophet"}
    files = {
        f"runs/{run}/result.json": {"model": model, "rmse": 1 / (at + 3)}
        for at, (run, model) in enumerate(models.items())
    }
    assert arms(scan(files)) == {"runs": ["lstm", "prophet,1bf2c63b", "prophet,83e99949"]}


def test_a_history_in_a_cell_does_not_part_the_seeds_of_an_arm(scan):
    rows = [f'{m},{s},0.{s}{len(m)}1,"[0.9, 0.{s}5]"' for m, s in product(("mlp", "lstm"), (1, 2))]
    table = "\n".join(["model,seed,rmse,val_losses", *rows])
    assert cells(scan({"results/sweep.csv": table})) == {(None, "mlp"): 2, (None, "lstm"): 2}


def test_round_hundreds_after_a_bare_s_are_no_seeds(scan):
    found = cells(scan(results(["out/frozen_s1200.json", "out/frozen_s2400.json"])))
    assert found == {(None, "s1200"): 1, (None, "s2400"): 1}


def test_the_value_of_a_swept_parameter_is_no_score(scan):
    table = "param,value,recall\nnprobe,4,0.713\nnprobe,16,0.892\n"
    assert cells(scan({"results/ivf.csv": table})) == {(None, "value=4"): 1, (None, "value=16"): 1}


def test_a_rare_s_and_number_in_a_leaderboard_is_part_of_a_name(scan):
    models = [f"net{size}" for size in range(30)] + ["former_s12", "former_s24"]
    table = [{"model": model, "top1": 0.5 + at / 97} for at, model in enumerate(models)]
    assert arms(scan({"results/board.json": table})) == {"board": sorted(models)}


def test_imagenet_is_data_although_it_ends_in_net(scan):
    files = {
        f"results/{data}.csv": f"model,top1\nvit,0.{len(data)}1\ncnn,0.{len(data)}2\n"
        for data in ("imagenet", "imagenet-r")
    }
    assert {condition for condition, _ in cells(scan(files))} == {"imagenet", "imagenet-r"}


def test_a_breakdown_inside_each_arm_is_a_family_of_its_own(scan):
    def entry(acc):
        return {
            "acc": acc,
            "topics": [{"topic": t, "recall": acc / len(t)} for t in ("law", "math")],
        }

    ledger = scan({"results/prompts.json": {"plain": entry(0.713), "cot": entry(0.802)}})
    assert arms(ledger).keys() == {"prompts", "prompts/details"}
    assert list(ledger.compare("prompts")["arm"]) == ["cot", "plain"]
