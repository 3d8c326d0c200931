"""The many ways to write the same two arms into one file."""

import json
import random
from statistics import fmean

import pytest

RESNET, VIT = {"acc": 0.912}, {"acc": 0.834}
ROWS = [{"model": "resnet", **RESNET}, {"model": "vit", **VIT}]


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("json", [["model", "acc"], ["resnet", 0.912], ["vit", 0.834]]),
        ("json", {"columns": ["model", "acc"], "data": [["resnet", 0.912], ["vit", 0.834]]}),
        ("json", [["resnet", RESNET], ["vit", VIT]]),
        ("json", [{"resnet": RESNET}, {"vit": VIT}]),
        ("json", {"conditions": {"resnet": RESNET, "vit": VIT}}),
        ("json", {"acc": {"resnet": [0.512, 0.912], "vit": [0.434, 0.834]}}),
        ("json", "".join(json.dumps(row, indent=2) + "\n" for row in ROWS)),
        ("jsonl", f"{json.dumps({'resnet': RESNET})}\n{json.dumps({'vit': VIT})}\n"),
        ("yml", "- model: resnet\n  acc: 0.912\n- model: vit\n  acc: 0.834\n"),
        ("txt", str({"resnet": RESNET, "vit": VIT})),
        ("txt", "Results for resnet\nacc: 0.912\n\nResults for vit\nacc: 0.834\n"),
        ("txt", "Training resnet...\nacc: 0.912\nTraining vit...\nacc: 0.834\n"),
        ("csv", "model,acc\n**resnet**,**0.912**\nvit,0.834\n"),
        ("csv", 'model,acc\nresnet,"0.912 [0.9, 0.93]"\nvit,0.834 (0.81-0.85)\n'),
        ("csv", "model,bleu,acc\nresnet,\r,0.912\nvit,\r,0.834\n"),
        ("csv", "model,acc\n\x1b[32mresnet\x1b[0m,0.912\nvit,0.834\n"),
        ("csv", "模型,acc\nresnet,0.912\nvit,0.834\n"),
        (
            "csv",
            "Step,resnet - acc,resnet - acc__MIN,vit - acc\n1,0.5,0.5,0.4\n2,0.912,0.9,0.834\n",
        ),
    ],
)
def test_each_gives_the_same_scores(scores, suffix, content):
    found = scores({f"results/all.{suffix}": content})
    assert found == {("resnet", "acc"): 0.912, ("vit", "acc"): 0.834}


@pytest.mark.parametrize("name", ["{}_acc", "acc_{}", "acc for {}"])
def test_methods_in_the_names_of_scores_are_arms_too(scan, name):
    document = {name.format("resnet"): 0.912, name.format("vit"): 0.834}
    ledger = scan({"results/final.json": document})
    table = ledger.compare("final")
    assert dict(zip(table["arm"], table["value"], strict=True)) == {"resnet": 0.912, "vit": 0.834}
    assert set(document) < set(ledger.metrics()["metric"])


@pytest.mark.parametrize(
    "document",
    [
        {"box_loss": 0.912, "cls_loss": 0.834},
        {"acc": 0.951, "teacher_acc": 0.912, "baseline_acc": 0.834},
        {"f1": {"cat": 0.912, "dog": 0.834}, "recall": {"cat": 0.812, "dog": 0.734}},
        {"cat": {"recall": 0.912, "support": 40}, "dog": {"recall": 0.834, "support": 60}},
    ],
)
def test_terms_references_and_classes_stay_one_run(scan, document):
    assert len(scan({"results/a.json": document}).runs()) == 1


@pytest.mark.parametrize("is_turned", [False, True])
def test_a_grid_of_methods_and_tasks(scan, is_turned):
    cells = {("resnet", "mnist"): 0.991, ("resnet", "svhn"): 0.934}
    cells |= {("vit", "mnist"): 0.982, ("vit", "svhn"): 0.951}
    grid = {}
    for names, value in cells.items():
        outer, inner = reversed(names) if is_turned else names
        grid.setdefault(outer, {})[inner] = value
    rows = scan({"results/grid.json": {"acc": grid}}).metrics()
    assert {(r.arm, r.condition): r.value for r in rows.itertuples()} == cells
    assert set(rows["metric"]) == {"acc"}


@pytest.mark.parametrize(
    ("names", "mean", "arms"),
    [
        (("cls", "attn"), 0.873, {"cls", "attn", "mean"}),
        (("cls", "attn"), VIT["acc"], {"cls", "attn", "mean"}),
        (("resnet", "vit"), 0.951, {"resnet", "vit", "mean"}),
        (("resnet", "vit"), 0.873, {"resnet", "vit"}),
    ],
)
def test_mean_is_an_arm_unless_names_and_numbers_say_otherwise(scan, names, mean, arms):
    others = dict(zip(names, (RESNET, VIT), strict=True))
    rows = scan({"r/scores.json": others | {"mean": {"acc": mean}}}).metrics()
    assert set(rows.loc[rows["metric"] == "acc", "arm"]) == arms


def test_items_keyed_by_id_are_no_runs(scan):
    items = {n: {"answer": str(n), "prediction": "7", "correct": n % 4 == 0} for n in range(40)}
    ledger = scan({"results/t5.json": {"acc": 0.25, "results": items}})
    assert list(ledger.runs()["name"]) == ["results/t5"]
    assert set(ledger.metrics()["value"]) == {0.25}


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("results/img_1/info.json", {"predicted_class": "cat", "probability": 0.3957}),
        ("results/contrasts.csv", "a,b,gap,p_value\nox,elk,0.0712,0.081\nox,emu,0.2251,0.002\n"),
    ],
)
def test_one_prediction_and_tests_of_significance_are_no_runs(scan, path, content):
    assert scan({path: content, "results/a.json": RESNET}).runs()["name"].tolist() == ["results/a"]


@pytest.mark.parametrize("names", [{"focal", "mse", "dice"}, {"baseline", "final"}])
def test_keys_that_look_just_like_a_method_are_arms(scan, names):
    document = {
        name: {"acc": len(name) / 97 + place / 7} for place, name in enumerate(sorted(names))
    }
    assert set(scan({"results/r.json": document}).runs()["arm"]) == names


def test_scores_by_class_join_their_run(scores):
    files = {"r/ox.json": RESNET, "r/ox_per_class.csv": "class,f1\ncat,0.812\ndog,0.734\n"}
    assert scores(files) == {("ox", "acc"): 0.912, ("ox", "cat.f1"): 0.812, ("ox", "dog.f1"): 0.734}


@pytest.mark.parametrize("key", ["scenarios", "conditions"])
def test_keys_that_every_arm_repeats_are_held_whatever_they_are_called(scan, key):
    rows = scan(
        {f"r/{arm}.json": {key: {"fog": RESNET, "rain": VIT}} for arm in ("resnet", "vit")}
    ).metrics()
    assert set(rows["condition"]) == {"fog", "rain"}


def test_scores_keyed_by_item_number_are_averaged(scores):
    generator = random.Random(0)
    items = {name: [generator.random() for _ in range(60)] for name in ("gt_loss", "rouge_recall")}
    found = scores({"r/a.json": {name: dict(enumerate(values)) for name, values in items.items()}})
    assert found == {("a", name): pytest.approx(fmean(values)) for name, values in items.items()}


def test_named_episodes_with_only_an_outcome_are_items(scores):
    items = [{"name": f"env_{n}", "is_success": n % 4 > 0} for n in range(40)]
    assert scores({"r/a.json": items}) == {("a", "is_success"): 0.75}


def test_a_column_that_describes_items_does_not_part_a_model(scores):
    items = [
        {"item": n, "modality": ("photo", "diagram")[n % 2], "model": model, "correct": n < right}
        for n in range(20)
        for model, right in (("ox", 15), ("elk", 10))
    ]
    assert scores({"r/all.json": items}) == {("ox", "correct"): 0.75, ("elk", "correct"): 0.5}


def test_a_row_with_error_bars_is_no_item(scan):
    table = "task_id,k16\n" + "".join(f"T{n},0.{n}38+/-0.031\n" for n in range(1, 7))
    rows = scan({f"results/{arm}.csv": table for arm in ("knn", "svm")}).metrics()
    assert rows.loc[rows["condition"] == "T5", "value"].tolist() == [0.538, 0.538]
