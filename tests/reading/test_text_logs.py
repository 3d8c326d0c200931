import pytest


def numbers(ledger):
    rows = ledger.metrics()
    return dict(zip(rows["metric"], rows["value"], strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("step:50/50 val_loss:3.28 time:722ms", {"val_loss": 3.28, "time": 722}),
        ("train_loss = 0.47", {"train_loss": 0.47}),
        ("2026-01-02 03:04:05,678 INFO Test Accuracy: 91.2%", {"Test Accuracy": 91.2}),
        ("\x1b[32mEpoch [3/9]\x1b[0m, Loss: 0.25, lr: 1e-4", {"Loss": 0.25}),
        ("{'loss': 0.51, 'learning_rate': 2e-05, 'epoch': 1.0}", {"loss": 0.51}),
        ("| epoch 3 | valid loss 4.52 | valid ppl 91.84", {"valid loss": 4.52, "valid ppl": 91.84}),
        ("9/9 [====] - 1s - loss: 0.31 - val_acc: 0.88", {"loss": 0.31, "val_acc": 0.88}),
        (
            "Test set: Average loss: 0.03, Accuracy: 97/100 (97%)",
            {"test.Average loss": 0.03, "test.Accuracy": 97},
        ),
        ("Training is done. Final F1: 0.91 ± 0.02", {"Final F1": 0.91}),
    ],
)
def test_lines_as_programs_print_them(scan, text, expected):
    assert numbers(scan({"a.log": text + "\n"})) == expected


def test_a_powershell_redirect(scan):
    assert numbers(scan({"a.log": "acc: 0.9\r\n".encode("utf-16")})) == {"acc": 0.9}


def test_files_that_differ_by_a_step_are_one_run(scan):
    ledger = scan(
        {
            "logs/eval_step_2000.log": "a.wav WER=0.5\nN=50 mean WER=0.0433\n",
            "logs/eval_step_22000.log": "a.wav WER=0.9\nN=50 mean WER=0.0512\n",
        }
    )
    (row,) = ledger.metrics().itertuples()
    assert (row.metric, row.value, row.step, row.min, row.n) == ("WER", 0.0512, 22000, 0.0433, 50)
    assert list(ledger.curves(row.family)["value"]) == [0.0433, 0.0512]


def test_source_code_at_the_top_is_not_results(scan):
    code = "import os\ndef train():\n    best_acc = 0.5\nval_loss = 0.0\n"
    assert numbers(scan({"a.log": code + "step:1 val_loss:3.5\nstep:2 val_loss:3.25\n"})) == {
        "val_loss": 3.25
    }


def test_epochs_order_a_log_whose_batches_restart(scan):
    text = "".join(f"Epoch {e} batch {b} loss: {3 - e}.{9 - b}\n" for e in (1, 2) for b in (1, 2))
    (row,) = scan({"a.log": text}).metrics().itertuples()
    assert (row.value, row.step, row.points) == (1.7, 2, 4)


@pytest.mark.parametrize(
    "text",
    [
        "Model: p\nAccuracy: 0.5\nModel: q\nAccuracy: 0.75\n",
        "=== p ===\nAccuracy: 0.5\n\n=== q ===\nAccuracy: 0.75\n",
        "p: Accuracy=0.5\nq: Accuracy=0.75\n",
        "| Model | Accuracy |\n|---|---|\n| p | 0.5 |\n| q | 0.75 |\n",
        "Summary\n\nModel    Accuracy\n-----\np        0.5\nq        0.75\n",
    ],
)
def test_several_arms_in_one_log_are_never_one_curve(scores, text):
    assert scores({"results.txt": text}) == {("p", "Accuracy"): 0.5, ("q", "Accuracy"): 0.75}


def test_a_log_that_ends_in_a_traceback_failed(scan):
    text = "epoch 1 loss: 0.5\nTraceback (most recent call last):\n  File 'x'\nMemoryError\n"
    assert scan({"a.log": text}).runs()["status"].item() == "failed"


def test_times_in_different_units_are_not_compared(scan):
    rows = scan({"a.log": "acc: 0.5 time: 900ms\n", "b.log": "acc: 0.6 time: 1.2s\n"}).metrics()
    assert set(rows["metric"]) == {"acc", "time (ms)", "time (s)"}


def test_a_keras_log_is_one_run_with_a_point_for_each_epoch(scan):
    epoch = (
        "Epoch {0}/2\n 32/64 [====>.....] - ETA: {0}s - loss: 9.0 - acc: 0.1\n"
        "64/64 [==========] - 2s 24us/step - loss: 0.{0}5 - acc: 0.9 - val_acc: 0.8{0}\n"
    )
    rows = scan({"logs/cnn.log": epoch.format(1) + epoch.format(2)}).metrics().set_index("metric")
    assert rows.loc["loss", ["value", "max", "points"]].tolist() == [0.25, 0.25, 2]
    assert rows.loc["val_acc", "value"] == 0.82


def test_a_loggers_name_is_no_split_and_the_words_before_a_step_are(scores):
    start = "2024-04-26 13:03:56,472 - INFO - mt.training - "
    log = f"{start}Epoch 1, loss: 3.25\n{start}Validation result at epoch 1: loss: 4.75\n"
    assert scores({"logs/pre.log": log}) == {
        ("pre", "loss"): 3.25,
        ("pre", "validation.loss"): 4.75,
    }


def test_a_bare_name_above_scores_says_whose_they_are(scores):
    log = "wide_pl96\nmse:0.41, mae:0.32\n\ndeep_pl96\nmse:0.37, mae:0.29\n"
    found = scores({"result.txt": log})
    assert (found["wide_pl96", "mse"], found["deep_pl96", "mse"]) == (0.41, 0.37)


def test_arguments_and_devices_printed_before_a_training_are_no_runs(scan):
    log = (
        "Namespace(mask_rate=0.25, lr=0.001, model='cnn')\n"
        "name: Tesla major: 3 memoryClockRate(GHz): 0.732\n"
        "Epoch: 1 | Train Loss: 0.61\nEpoch: 2 | Train Loss: 0.52\nmse:0.41, dtw:0\n"
    )
    run = scan({"logs/cnn.log": log}).runs().squeeze()
    assert (run["metrics.mse"], run["config.mask_rate"]) == (0.41, 0.25)


def test_a_models_summary_and_a_checkpoints_name_are_no_runs(scores):
    log = (
        "  | Name    | Type     | Params\n0 | net     | ResNet   | 11.2 M\n"
        "1 | val_acc | Accuracy | 0\n\nTrainable params: 11.2 M\nModel: CBAM\n"
        "INFO:__main__: Best Validation Accuracy: 0.9721\n"
        "Pictures saved to: figures/best-epoch=22-val_acc=0.9721\n"
    )
    assert scores({"logs/cbam.log": log}) == {
        ("cbam", "Trainable params"): 11.2e6,
        ("cbam", "Best Validation Accuracy"): 0.9721,
    }


def test_epochs_inside_rounds_do_not_start_new_runs(scores):
    epochs = "".join(f"Epoch {epoch} loss: 0.{9 - epoch}1\n" for epoch in range(4))
    log = "".join(f"Round {at}\n{epochs}Accuracy: 0.{at + 5}25\n" for at in range(4))
    assert scores({"logs/fedavg.log": log})["fedavg", "Accuracy"] == 0.825


def test_the_words_that_open_a_result_give_its_split(scores):
    found = scores({"logs/base.log": "Evaluation result (beam search) bleu:  18.26, ppl: 21.03\n"})
    assert found == {("base", "evaluation.bleu"): 18.26, ("base", "evaluation.ppl"): 21.03}


def test_a_ratio_after_a_score_is_no_arm(scores):
    log = "acc: 50.5, yes_ratio: 100\nacc: 81.25, yes_ratio: 50\n"
    assert scores({"logs/llava.log": log}) == {("llava", "acc"): 81.25}


def test_an_arm_before_an_arrow_may_hold_a_number(scores):
    log = "qwen 0-shot -> Accuracy: 0.5158\nqwen 3-shot -> Accuracy: 0.6743\n"
    assert scores({"results/summary.txt": log}) == {
        ("qwen 0-shot", "Accuracy"): 0.5158,
        ("qwen 3-shot", "Accuracy"): 0.6743,
    }


def test_several_bare_names_above_a_score_are_one_label(scores):
    log = "".join(f"Done\n {arm} \n sciie \n F1:0.{len(arm)}5\n\n" for arm in ("houlsby", "lora"))
    assert scores({"results/all.txt": log}) == {
        ("houlsby sciie", "F1"): 0.75,
        ("lora sciie", "F1"): 0.45,
    }


def test_a_printed_table_of_models_needs_no_known_score(scores):
    table = (
        "Model  1-shot        5-shot\n"
        "conv4  34.11+/-0.17  62.19+/-0.17\n"
        "vit    52.01+/-0.21  74.39+/-0.16\n"
    )
    assert scores({"results/summary.txt": table})["vit", "5-shot"] == 74.39


def test_a_file_of_bare_numbers_is_reported(scan):
    ledger = scan({"results/test_rmse.txt": "1.0209\n0.7684\n0.7360\n"})
    assert "have no names" in ledger.problems()["reason"].item()


def test_a_second_table_of_the_same_rows_does_not_replace_the_first(scan):
    table = "Table {}: {} epoch\nmodel  acc\nvit  0.{}1\nmlp  0.{}2\n\n"
    ledger = scan(
        {"results/all.txt": table.format(1, "best", 9, 8) + table.format(2, "last", 7, 6)}
    )
    assert list(ledger.compare("all")["value"]) == [0.91, 0.82, 0.71, 0.62]
    assert ledger.compare("all")["condition"].nunique() == 2


def test_a_table_of_epochs_may_have_a_time_stamp_on_each_line(scan):
    lines = ["Epoch \t LR \t Test Acc", "0 \t 0.1 \t 0.41", "1 \t 0.1 \t 0.52", "2 \t 0.01 \t 0.63"]
    log = "".join(f"[2020/01/31 12:00:0{at}] - {line}\n" for at, line in enumerate(lines))
    row = scan({"runs/cutout/output.log": log}).metrics().squeeze()
    assert (row["metric"], row["value"], row["step"]) == ("Test Acc", 0.63, 2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The test accuracy is 0.912", {"test accuracy": 0.912}),
        ("Mean reward over 100 episodes: 9.5", {"Mean reward over 100 episodes": 9.5}),
        ("Kappa: 0.8121\nOA: 0.9312", {"Kappa": 0.8121, "OA": 0.9312}),
        (
            "| epoch 1 | loss 2.51\n| epoch 1 | valid on 'valid' subset | loss 2.73",
            {"loss": 2.51, "valid.loss": 2.73},
        ),
        (
            " Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = 0.371\n"
            " Average Recall     (AR) @[ IoU=0.50:0.95 | area= small | maxDets=100 ] = 0.294",
            {"AP@0.50:0.95": 0.371, "small.AR@100": 0.294},
        ),
        (
            "epoch 1 loss 0.912\nwandb: Run summary:\nwandb:   eval/acc 0.834\nwandb:   lr 0.0005",
            {"loss": 0.912, "eval/acc": 0.834},
        ),
        (
            "10:00:01 - INFO - lib.writer -       Training | Validation\n"
            "10:00:01 - INFO - lib.writer - loss | 0.581 | 0.672",
            {"Training.loss": 0.581, "Validation.loss": 0.672},
        ),
    ],
)
def test_sentences_and_what_common_tools_print(scan, text, expected):
    assert numbers(scan({"logs/a.log": text})) == expected


def test_one_training_keeps_what_is_printed_around_it(scan):
    steps = "".join(f"epoch {n} loss {1 / n:.3f}\n[timing] rollout={n}00\n" for n in range(1, 8))
    ledger = scan({"logs/a.log": f"{steps}cat: acc=0.912\ndog: acc=0.834\n"})
    assert numbers(ledger) == {"loss": 0.143, "cat.acc": 0.912, "dog.acc": 0.834}
    assert "config.rollout" not in ledger.runs()


def test_headings_of_two_styles_nest(scan):
    text = "".join(
        f"=== {data} ===\n--- ox ---\nacc: 0.{n}12\n--- elk ---\nacc: 0.{n}34\n"
        for data, n in (("mnist", 9), ("svhn", 8))
    )
    rows = scan({"logs/all.log": text}).metrics()
    assert {(row.condition, row.arm): row.value for row in rows.itertuples()} == {
        ("mnist", "ox"): 0.912,
        ("mnist", "elk"): 0.934,
        ("svhn", "ox"): 0.812,
        ("svhn", "elk"): 0.834,
    }


def test_recalling_the_best_epoch_does_not_end_the_curve(scan):
    steps = "".join(f"Epoch {n} - val_f1={v}\n" for n, v in enumerate((0.412, 0.523, 0.521), 1))
    ledger = scan({"logs/a.log": f"{steps}Loading best model from epoch 2 (val_f1=0.523)\n"})
    assert numbers(ledger) == {"val_f1": 0.521, "best.val_f1": 0.523}


@pytest.mark.parametrize(
    "opening", ["I0411 08:54:34.428942 10647 solver.cpp:237]", "[train.py:88]"]
)
def test_a_source_line_before_the_message_is_no_number(scan, opening):
    text = "".join(f"{opening} Iteration {n}, loss = 0.{9 - n}12\n" for n in range(3))
    assert numbers(scan({"logs/a.log": text})) == {"loss": 0.712}


@pytest.mark.parametrize("word", ["Epoch", "step"])
def test_a_step_before_a_name_is_not_part_of_it(scan, word):
    text = "".join(f"{word} {n} loss: 0.{9 - n}12\n" for n in range(1, 4))
    assert numbers(scan({"logs/a.log": text})) == {"loss": 0.612}


def test_an_unknown_name_among_known_ones_starts_a_run(scores):
    found = {"ResNet": 0.912, "Ox": 0.551, "ViT": 0.853}
    text = "".join(
        f"Evaluating {name}...\nacc: {acc}\nTesting done\n" for name, acc in found.items()
    )
    assert scores({"logs/all.log": text}) == {(name, "acc"): acc for name, acc in found.items()}


def test_another_model_after_a_training_is_another_run(scan):
    steps = "".join(f"epoch {n} loss {1 / n:.3f}\n" for n in range(1, 6))
    rows = scan({"logs/a.log": f"{steps}acc: 0.812\nmodel: svm\nacc: 0.612\n"}).metrics()
    assert rows.loc[rows["arm"] == "svm", "value"].tolist() == [0.612]
    assert set(rows["metric"]) == {"loss", "acc"}


def test_boxes_and_masks_are_two_scores_and_no_objects_is_none(scan):
    row = " Average Precision  (AP) @[ IoU=0.50 | area={} | maxDets=100 ] = {}\n"
    text = "".join(
        f"Evaluate annotation type *{task}*\n{row.format('all', ap)}{row.format('small', '-1.000')}"
        for task, ap in (("bbox", 0.374), ("segm", 0.341))
    )
    assert numbers(scan({"logs/a.log": text})) == {"AP@0.50": 0.374, "segm.AP@0.50": 0.341}


def training(name, end):
    epochs = (f"Epoch {n}, Test accuracy: {end - (3 - n) / 16}\n" for n in (1, 2, 3))
    return f"{name}\nThe data is ready\n{''.join(epochs)}"


def test_a_word_before_each_training_names_it(scores):
    log = training("Teacher", 0.875) + training("Small::train", 0.75) + training("Tiny", 0.625)
    found = {arm: value for (arm, _), value in scores({"train.log": log}).items()}
    assert found == {"Teacher": 0.875, "Small::train": 0.75, "Tiny": 0.625}


def test_one_word_before_every_training_names_none(scan):
    runs = scan({"train.log": training("cuda", 0.875) + training("cuda", 0.75)}).runs()
    assert not any("cuda" in name for name in runs["name"])


def test_scores_under_each_evaluated_dataset_are_conditions(scan):
    log = "Evaluating on north...\ntest acc: {}\nEvaluating on south...\ntest acc: {}\n"
    ledger = scan({"logs/ox.log": log.format(0.9, 0.5), "logs/elk.log": log.format(0.8, 0.6)})
    verdicts = ledger.compare("logs", "test acc").ledger.verdicts
    assert {v.condition: v.leader for v in verdicts} == {"north": "ox", "south": "elk"}


@pytest.mark.parametrize("place", ["north", "cuda"])
def test_one_evaluated_dataset_renames_nothing(scores, place):
    assert scores({"ox.log": f"Evaluating on {place}\naccuracy: 0.91\n"}) == {
        ("ox", "accuracy"): 0.91
    }


def test_a_word_before_a_seed_names_the_arm(scan):
    lines = [f"{arm} seed={n} acc=0.{len(arm)}{n}5\n" for arm in ("ox", "elk") for n in range(3)]
    table = scan({"results.txt": "".join(lines)}).compare()
    assert list(zip(table["arm"], table["seeds"], strict=True)) == [("elk", 3), ("ox", 3)]


@pytest.mark.parametrize(
    "line",
    ["img_{0}.png PSNR: {1}", "out/{0}.jpg - PSNR: {1} dB", "Test episode {0}: reward = {1}"],
)
def test_a_line_for_each_item_gives_their_mean(scores, line):
    log = "".join(line.format(n, score) + "\n" for n, score in enumerate((30.5, 31.5, 35.5)))
    assert list(scores({"logs/ox.log": log}).values()) == [32.5]


def test_the_mean_that_a_log_states_stands_for_its_items(scores):
    log = "a.png PSNR: 30.5\nb.png PSNR: 31.5\nPSNR: 29.25\n"
    assert scores({"logs/ox.log": log}) == {("ox", "PSNR"): 29.25}


def test_the_episodes_of_a_training_stay_a_curve(scores):
    log = "".join(
        f"Episode {n}: reward = {n}.5\nEval episode {n}: reward = {n}.25\n" for n in (1, 2)
    )
    assert sorted(scores({"logs/ox.log": log}).values()) == [2.25, 2.5]


def test_an_ordered_dict_is_read(scores):
    log = "test result: OrderedDict([('recall@10', 0.2512), ('ndcg@10', 0.1934)])\n"
    assert sorted(scores({"logs/ox.log": log}).values()) == [0.1934, 0.2512]


def test_a_round_number_is_a_step_and_a_numbered_run_a_repeat(scan):
    rounds = "".join(f"----Round number: {n}----\nTest accuracy: 0.{n}5\n" for n in (1, 2, 3))
    runs = "".join(f"Run: 0{r}, Epoch: {e}, acc: 0.{r}{e}\n" for r in (1, 2) for e in (1, 2, 3))
    found = scan({"a/fed.log": rounds, "b/gcn.log": runs}).metrics()
    assert sorted(found["value"]) == [0.13, 0.23, 0.35]
