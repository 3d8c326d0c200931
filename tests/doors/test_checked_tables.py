import json

import pytest

from hermes_nb.cli import main

ACCURACY = {"resnet": 0.9123, "vit": 0.9347, "mlp": 0.8461, "random_forest": 0.7789}
OFFSETS = (-0.004, 0.0, 0.004)
RUNS = {
    f"results/{arm}_seed{seed}.json": {"test_acc": acc + offset, "test_loss": 1.1 - acc + offset}
    for arm, acc in ACCURACY.items()
    for seed, offset in enumerate(OFFSETS)
}
README = """# Herds

| Model | Accuracy (%) | Loss |
|---|---|---|
| ResNet | 91.2 ± 0.4 | 0.188 |
| ViT (ours) | **93.5** ± 0.4 | 0.165 |
| MLP | 84.6 ± 0.4 | 0.254 |
| Random Forest | 77.9 ± 0.4 | 0.321 |
"""


@pytest.fixture
def checked(write, ledger):
    def check(text, runs=RUNS, name="README.md"):
        root = write({**runs, name: text})
        ledger.scan(root)
        return ledger.check(root / name, tables=True)

    return check


def not_supported(rows):
    return {row.claimed: row.result for row in rows.itertuples() if row.result != "supported"}


def note_on(rows, claimed):
    (note,) = rows.loc[rows["claimed"] == claimed, "note"]
    return note


def test_a_true_table_is_supported_and_says_how(checked):
    rows = checked(README)
    assert rows["result"].tolist() == ["supported"] * 8
    assert "the mean of 3 seeds, in results/vit_seed0.json" in note_on(rows, 93.5)
    assert not rows["note"].str.contains("Warning").any()
    assert rows["location"].iloc[0].endswith("README.md:5")


def test_a_stale_number_is_contradicted_with_the_right_one(checked):
    rows = checked(README.replace("84.6", "85.3"))
    assert not_supported(rows) == {85.3: "contradicted"}
    (row,) = rows[rows["result"] == "contradicted"].itertuples()
    assert (row.metric, row.recorded) == ("test_acc", pytest.approx(84.61))
    assert "It is 84.6" in row.note
    assert "results/mlp_seed2.json" in row.note


def test_a_whole_stale_row_is_found_by_its_name(checked):
    rows = checked(README.replace("84.6", "82.0").replace("0.254", "0.301"))
    assert not_supported(rows) == {82.0: "contradicted", 0.301: "contradicted"}


def test_a_number_from_the_wrong_row_is_contradicted(checked):
    assert not_supported(checked(README.replace("84.6", "77.9"))) == {77.9: "contradicted"}


def test_one_column_and_a_turned_table_are_checked_too(checked):
    column = "|Model|Acc|\n|-|-|\n|ResNet|0.912|\n|ViT|0.935|\n|MLP|0.856|\n|RF|0.779|\n"
    turned = "||ResNet|ViT|MLP|\n|-|-|-|-|\n|Accuracy|91.2|93.5|84.6|\n|Loss|0.188|0.175|0.254|\n"
    rows = checked(f"{column}\n{turned}")
    assert not_supported(rows) == {0.856: "contradicted", 0.175: "contradicted"}


@pytest.mark.parametrize("name", ["ResNet (He et al.)", "ResNet + mixup", "ResNet-152", "Human"])
def test_a_row_of_something_else_is_not_accused(checked, name):
    row = f"{name} | 92.6 | 0.171"
    for text in (f"{README}| {row} |", README.replace("ResNet | 91.2 ± 0.4 | 0.188", row)):
        assert not_supported(checked(text)) == {92.6: "unsupported", 0.171: "unsupported"}


def test_a_table_of_another_experiment_is_not_accused(checked):
    text = "|Model|Accuracy|\n|-|-|\n|ResNet|71.3|\n|ViT|73.9|\n|MLP|52.8|\n"
    assert set(checked(text)["result"]) == {"unsupported"}


def test_the_best_seed_among_means_is_supported_with_a_warning(checked):
    rows = checked(README.replace("93.5", "93.9"))
    assert not not_supported(rows)
    assert "best single seed, and the mean is 93.47" in note_on(rows, 93.9)


def test_a_best_epoch_and_the_test_score_at_it_are_derived(checked):
    def curve(top):
        return f"epoch,val_acc,test_acc\n1,0.5,0.4\n2,{top},{top - 0.0211}\n3,0.6,0.95\n"

    runs = {"logs/ox.csv": curve(0.8123), "logs/yak.csv": curve(0.8456)}
    rows = checked("|Model|Val acc|Test acc|\n|-|-|-|\n|ox|81.23|79.12|\n|yak|84.56|82.45|", runs)
    assert not not_supported(rows)
    assert "the best epoch" in note_on(rows, 81.23)
    assert "the epoch of the best val_acc" in note_on(rows, 79.12)


def test_conditions_and_their_average_are_matched(checked):
    scores = {"ox": (0.9812, 0.9134), "yak": (0.9957, 0.8971), "emu": (0.9431, 0.8013)}
    lines = [
        f"{a},{d},{v}"
        for a, vs in scores.items()
        for d, v in zip(("mnist", "svhn"), vs, strict=True)
    ]
    text = r"""\begin{tabular}{lrrr} Model & MNIST & SVHN & Avg. \\ \hline
ox & 98.1 & 91.3 & 94.7 \\
yak & 99.6 & 89.1 & 94.6 \\
emu & 94.3 & 80.1 & 87.2 \end{tabular}"""
    rows = checked(text, {"results.csv": "\n".join(["model,dataset,acc", *lines])}, "paper.tex")
    assert not_supported(rows) == {89.1: "contradicted"}
    assert rows.loc[rows["claimed"] == 89.1, "location"].item().endswith("paper.tex:3")
    assert "the mean of 2 conditions" in note_on(rows, 94.7)


def test_a_cut_off_digit_and_a_wrong_spread_are_warnings(checked):
    rows = checked(README.replace("77.9", "77.8").replace("91.2 ± 0.4", "91.2 ± 1.5"))
    assert not not_supported(rows)
    assert "not rounded" in note_on(rows, 77.8)
    assert "the spread is 0.4, not 1.5" in note_on(rows, 91.2)


def test_a_bold_loser_and_a_bold_lead_within_noise_are_flagged(checked):
    rows = checked(README.replace("**93.5**", "93.5").replace("91.2", "**91.2**"))
    assert "bold, but vit is ahead" in note_on(rows, 91.2)
    close = {
        f"results/mlp_seed{seed}.json": {"test_acc": 0.9336 + offset * 3, "test_loss": 0.254}
        for seed, offset in enumerate(OFFSETS)
    }
    rows = checked(README.replace("84.6", "93.4"), RUNS | close)
    assert "bold, but its lead is not shown" in note_on(rows, 93.5)


def test_a_write_up_is_no_evidence_for_another(checked):
    assert set(checked(README, {"OLD.md": README, "a.json": {"acc": 0.5}})["result"]) == {
        "unsupported"
    }


def test_a_notebooks_table_is_held_against_the_runs(checked):
    cells = [{"cell_type": "markdown", "source": README.replace("0.165", "0.156")}]
    rows = checked(json.dumps({"cells": cells}), name="paper.ipynb")
    assert not_supported(rows) == {0.156: "contradicted"}
    assert rows["location"].iloc[0].endswith("paper.ipynb:cell 1:5")


def test_the_checkout_that_holds_the_file_answers(write, ledger):
    ledger.scan(write({**RUNS, "README.md": README}, "old"))
    rerun = {name: {**run, "test_acc": 0.5} for name, run in RUNS.items() if "mlp" in name}
    new = write({**RUNS, **rerun, "README.md": README}, "new")
    assert not_supported(ledger.check(new / "README.md", tables=True)) == {84.6: "contradicted"}


def test_only_a_contradicted_cell_fails_in_a_shell(write, capsys):
    root = write({**RUNS, "README.md": README + "| Human | 96.3 | 0.1 |"})
    main(["runs", "scan", str(root)])
    assert main(["runs", "check", str(root / "README.md"), "--tables"]) == 0
    write({"README.md": README.replace("84.6", "85.3")})
    assert main(["runs", "check", str(root / "README.md")]) == 0
    assert main(["runs", "check", str(root / "README.md"), "--tables"]) == 1
    assert "1 contradicted" in capsys.readouterr().err


def test_latex_comments_are_claims(write, ledger):
    text = r"""ViT wins. % claim: project/results metric=test_acc winner=vit
It is 5\% claim: not/one
%% Claim: project/results metric=test_acc arm=mlp value=0.9
\begin{verbatim}
% claim: an/example
\end{verbatim}"""
    root = write({**RUNS, "paper.tex": text})
    ledger.scan(root)
    rows = ledger.check(root / "paper.tex")
    assert [(row.location[-1], row.result) for row in rows.itertuples()] == [
        ("1", "supported"),
        ("3", "contradicted"),
    ]


def test_padded_zeros_are_no_digits(checked):
    times = {"ox": (16.37, 0.724), "yak": (43.31, 2.71), "emu": (12.83, 0.355), "gnu": (1.94, 20.2)}
    runs = {f"results/{arm}.json": {"fit_time": a, "latency": b} for arm, (a, b) in times.items()}
    rows = "|ox|16.0|0.72|\n|yak|43.0|2.7|\n|emu|13.0|0.36|\n|gnu|1.9|20.0|"
    assert not not_supported(checked(f"|Model|Fit time|Latency|\n|-|-|-|\n{rows}", runs))


def test_a_column_that_differs_throughout_is_not_accused(checked):
    text = README
    for old, new in (
        ("0.188", "0.388"),
        ("0.165", "0.365"),
        ("0.254", "0.454"),
        ("0.321", "0.521"),
    ):
        text = text.replace(old, new)
    assert list(not_supported(checked(text)).values()) == ["unsupported"] * 4


def test_a_row_that_another_family_bears_out_is_not_accused(checked):
    other = {"first_try/a.json": {"test_acc": 0.8234, "test_loss": 0.2871, "f1": 0.5}}
    rows = checked(README.replace("84.6", "82.3").replace("0.254", "0.287"), RUNS | other)
    assert "contradicted" not in set(rows["result"])


def test_a_cell_that_is_not_one_number_is_listed(checked):
    rows = checked(README.replace("0.321", "0.3 to 0.4"))
    assert rows["note"].iloc[-1] == "0.3 to 0.4: Not one number."
    assert rows["claimed"].dtype == float


def test_what_a_notebook_printed_is_evidence(checked):
    printed = "".join(f"{arm}: acc={value}\n" for arm, value in ACCURACY.items())
    cell = {"cell_type": "code", "source": "run()", "outputs": [{"text": printed}]}
    table = "|Model|Acc|\n|-|-|\n" + "".join(f"|{arm}|{v}|\n" for arm, v in ACCURACY.items())
    rows = checked(table, {"study.ipynb": {"cells": [cell]}})
    assert not not_supported(rows)
    assert "study.ipynb (cell 1)" in note_on(rows, 0.9123)


TASKS = {"ox": (0.9812, 0.9134, 0.41), "yak": (0.9957, 0.8971, 0.32), "emu": (0.9431, 0.8013, 0.23)}
BY_TASK = {
    "results.csv": "model,dataset,acc\n"
    + "".join(
        f"{arm},{task},{value}\n"
        for arm, values in TASKS.items()
        for task, value in zip(("mnist", "svhn", "cifar10"), values, strict=True)
    )
}


def test_an_average_of_the_conditions_shown_is_checked(checked):
    text = """|Model|MNIST|SVHN|Average|\n|-|-|-|-|
|ox|98.12|91.34|94.73|\n|yak|99.57|89.71|94.64|\n|emu|94.31|80.13|88.22|"""
    rows = checked(text, BY_TASK)
    assert not_supported(rows) == {88.22: "contradicted"}
    assert "It is 87.22, the mean of 2 other cells" in note_on(rows, 88.22)


def test_a_weighted_average_is_not_accused(checked):
    text = """|Model|MNIST|SVHN|Average|\n|-|-|-|-|
|ox|98.12|91.34|95.86|\n|yak|99.57|89.71|96.28|\n|emu|94.31|80.13|89.58|"""
    assert set(not_supported(checked(text, BY_TASK)).values()) == {"unsupported"}


def test_a_second_column_of_names_owns_the_numbers_after_it(checked):
    scores = "model,dataset,acc,f1\n" + "".join(
        f"{arm},{task},{acc},{1.3 - acc if task == 'svhn' else acc - 0.1:.4f}\n"
        for arm, values in TASKS.items()
        for task, acc in zip(("mnist", "svhn", "cifar10"), values, strict=True)
    )
    text = """|Task|Best model|Acc|Best F1 model|F1|\n|-|-|-|-|-|
|MNIST|yak|0.9957|yak|0.8957|\n|SVHN|ox|0.9134|emu|0.4987|\n|CIFAR10|ox|0.4100|ox|0.3100|"""
    rows = checked(text, {"results.csv": scores})
    assert "contradicted" not in set(rows["result"])
    assert note_on(rows, 0.4987).startswith("SVHN emu, F1: It is")


@pytest.mark.parametrize(("version", "result"), [("v1.1", "contradicted"), ("v1.3", "unsupported")])
def test_a_table_of_another_version_is_not_accused(checked, version, result):
    runs = {f"v1_1/{name}": run for name, run in RUNS.items()}
    text = README.replace("Herds", f"Herds {version}").replace("84.6", "85.3")
    assert not_supported(checked(text, runs)) == {85.3: result}


def test_whole_percentages_bear_each_other_out(checked):
    rates = {"ox": (98, 16, 52, 34), "yak": (74, 36, 22, 68), "emu": (86, 44, 58, 12)}
    weathers = ("calm", "windy", "dark", "wet")
    runs = {
        f"{study}.csv": "model,dataset,success_rate\n"
        + "".join(
            f"{arm},{weather},{value - shift}\n"
            for arm, values in rates.items()
            for weather, value in zip(weathers, values, strict=True)
        )
        for study, shift in (("final/results", 0), ("pilot/scores", 7), ("first/evals", 9))
    }
    lines = "".join(f"|{arm}|{'|'.join(map(str, values))}|\n" for arm, values in rates.items())
    text = f"|Model|{'|'.join(weathers)}|\n|-|-|-|-|-|\n{lines}"
    assert not_supported(checked(text.replace("68", "73"), runs)) == {73: "contradicted"}


def test_one_number_that_agrees_by_chance_is_not_supported(checked):
    rows = "".join(f"|{rank}|{60 + rank * 1.37:.2f}|\n" for rank in range(1, 6))
    text = f"|Rank of the adapter|Accuracy|\n|-|-|\n{rows}|6|84.61|"
    assert set(checked(text)["result"]) == {"unsupported"}


def test_a_column_of_another_measure_than_its_rows_is_checked(checked):
    arms, tasks = ("ox", "yak", "emu", "gnu"), ("arc", "boolq", "piqa", "hellaswag")
    acc = {(a, t): 0.5113 + 0.0731 * i + 0.0217 * j for i, a in enumerate(arms)
           for j, t in enumerate(tasks)}  # fmt: skip
    records = "".join(f"{a},{t},{v:.4f},{v + 0.1009:.4f}\n" for (a, t), v in acc.items())
    shown = {key: f"{100 * v + 10.09 * (key[1] == 'hellaswag'):.2f}" for key, v in acc.items()}
    shown["yak", "hellaswag"] = "71.11"
    lines = "".join(f"|{a}|{'|'.join(shown[a, t] for t in tasks)}|\n" for a in arms)
    text = f"|Model|{'|'.join(tasks)}|\n|-|-|-|-|-|\n{lines}"
    rows = checked(text, {"results.csv": f"model,task,acc,acc_norm\n{records}"})
    assert not_supported(rows) == {71.11: "contradicted"}
    assert "It is 75.04" in note_on(rows, 71.11)


def test_a_mean_that_pools_two_arms_is_supported_with_a_warning(checked):
    reset = {
        f"results/mlp_reset_seed{seed}.json": {"test_acc": 0.8061 + offset, "test_loss": 0.254}
        for seed, offset in enumerate(OFFSETS)
    }
    rows = checked(README.replace("84.6 ± 0.4", "82.6"), RUNS | reset)
    assert not not_supported(rows)
    assert "it pools two arms, mlp and mlp_reset" in note_on(rows, 82.6)


def test_a_heading_does_not_make_a_chance_agreement_a_named_one(checked):
    runs = {name.replace("results/", "results/herd_"): run for name, run in RUNS.items()}
    runs |= {name.replace("herd_", "flock_herd_"): {"test_acc": 0.5} for name in runs}
    rows = "".join(f"|{rank}|{60 + rank * 1.37:.2f}|\n" for rank in range(1, 6))
    text = f"# Herd\n|Rank of the adapter|Accuracy|\n|-|-|\n{rows}|6|84.61|"
    assert set(checked(text, runs)["result"]) == {"unsupported"}


ARMS, SUITE = ("ox", "yak", "emu", "gnu"), ("arc", "boolq", "piqa", "race")
GRID = {
    (arm, task): round(0.5113 + 0.0731 * i + 0.0217 * j + 0.0013 * i * j, 4)
    for i, arm in enumerate(ARMS)
    for j, task in enumerate(SUITE)
}


def grid(values, columns=SUITE):
    lines = "".join(f"|{a}|{'|'.join(f'{values[a, t]:g}' for t in SUITE)}|\n" for a in ARMS)
    return f"|Model|{'|'.join(columns)}|\n|-|-|-|-|-|\n{lines}"


def test_a_column_of_short_numbers_is_known_by_its_name_and_its_cells(checked):
    rates = {key: round(100 * value) for key, value in GRID.items()}
    rates |= {(arm, "race"): rate for arm, rate in zip(ARMS, (0, 6, 0, 72), strict=True)}
    records = "".join(f"{arm},{task},{rate}\n" for (arm, task), rate in rates.items())
    runs = {"results.csv": f"model,task,success_rate\n{records}"}
    text = grid(rates | {("gnu", "race"): 67}, (*SUITE[:3], "race (long)"))
    assert not_supported(checked(text, runs)) == {67: "contradicted"}


def test_a_cell_of_another_metric_than_its_row_and_column_is_contradicted(checked):
    records = "".join(f"{a},{t},{v},{v + 0.1009:.4f}\n" for (a, t), v in GRID.items())
    runs = {"results.csv": f"model,task,f1,accuracy\n{records}"}
    rows = checked(grid(GRID | {("yak", "piqa"): 0.7313}), runs)
    assert not_supported(rows) == {0.7313: "contradicted"}
    assert "It is 0.6304" in note_on(rows, 0.7313)


def test_a_cell_of_a_variant_of_its_metric_is_not_accused(checked):
    records = "".join(f"{a},{t},{v},{v + 0.1009:.4f}\n" for (a, t), v in GRID.items())
    runs = {"results.csv": f"model,task,acc,acc_norm\n{records}"}
    assert not not_supported(checked(grid(GRID | {("yak", "piqa"): 0.7313}), runs))


@pytest.mark.parametrize(
    ("first", "expected"), [("gnu_arc", {0.6621: "contradicted"}), ("yak_piqa", {})]
)
def test_a_number_in_a_shared_log_excuses_only_its_own_runs(checked, first, expected):
    entries = [(first, 0.6621), *((f"{a}_{t}", v) for (a, t), v in GRID.items())]
    log = "".join(f"forecast_{name}_0\nmse:{v}, mae:{v / 3:.4f}\n\n" for name, v in entries)
    rows = checked(grid(GRID | {("yak", "piqa"): 0.6621}), {"result_forecast.txt": log})
    assert not_supported(rows) == expected


def test_what_a_column_leaves_unsaid_is_the_same_in_each_row(checked):
    records = "".join(
        f"{arm},{task}_{size},{value - shift:.4f}\n"
        for (arm, task), value in GRID.items()
        for size, shift in (("full", 0), ("smoke", 0.1507))
    )
    shown = GRID | {("yak", "piqa"): 0.6621}
    text = "|Task|yak|\n|-|-|\n" + "".join(f"|{t}|{shown['yak', t]}|\n" for t in SUITE)
    rows = checked(text, {"results.csv": f"model,task,acc\n{records}"})
    assert not_supported(rows) == {0.6621: "contradicted"}
    assert "It is 0.6304" in note_on(rows, 0.6621)
