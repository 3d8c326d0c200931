import json
import os
import pickle

import pytest

from hermes_nb.views.export import as_data

BINARY = pickle.dumps({"val_acc": 0.95}) + b"\0\0"


def ablation(folder="results", shape="{arm}_seed{seed}.json"):
    return {
        f"{folder}/{shape.format(arm=arm, seed=seed)}": {"val_acc": score + seed / 1000}
        for arm, score in {"base": 0.7012, "wide": 0.8034}.items()
        for seed in range(3)
    }


def problems(ledger):
    rows = ledger.problems()
    paths = (path.partition(f"{os.sep}project{os.sep}")[2] for path in rows["path"])
    return dict(zip(paths, rows["reason"], strict=True))


def judged(ledger, family="results"):
    """The verdict's kind, and the severity of its caveat on unread files."""
    verdict = as_data(ledger.compare(family))["verdicts"][0]
    found = [c["severity"] for c in verdict["caveats"] if c["code"] == "unread_files"]
    return verdict["kind"], found


def seeds(ledger):
    return ledger.runs().groupby("arm")["seed"].count().to_dict()


@pytest.mark.parametrize(
    "folder",
    ["data", "data/raw", "datasets", ".benchmarks", ".results/v2", "build", "tmp", "tests",
     "checkpoints", "cache", "docs", "examples", "env", "assets", "vendor", "config"],
)  # fmt: skip
def test_results_are_read_under_any_folder_name(scan, folder):
    ledger = scan(ablation(folder))
    assert seeds(ledger) == {"base": 3, "wide": 3}
    assert problems(ledger) == {}


@pytest.mark.parametrize("folder", [".git", ".venv3", ".ipynb_checkpoints", ".Trash-1000", ".aws"])
def test_the_hidden_folders_of_tools_are_not_entered(scan, folder):
    ledger = scan(ablation() | ablation(folder, "{arm}x_seed{seed}.json"))
    assert seeds(ledger) == {"base": 3, "wide": 3}
    assert problems(ledger) == {}


@pytest.mark.parametrize("folder", [".aim", ".neptune", ".old_results", ".eval_cache"])
def test_such_a_folder_is_a_problem_if_it_could_hold_results(scan, write, folder):
    ledger = scan(ablation())
    write(ablation(folder))
    assert list(problems(ledger)) == [folder]


def test_hidden_folders_at_home_are_not_entered(ledger, write, monkeypatch):
    home = write(ablation() | ablation(".sometool", "{arm}x_seed{seed}.json"))
    monkeypatch.setenv("HOME", str(home))
    ledger.scan(home)
    assert seeds(ledger) == {"base": 3, "wide": 3}


def test_a_hidden_folder_that_appears_is_noticed(scan, write):
    ledger = scan(ablation())
    write(ablation(".benchmarks", "{arm}x_seed{seed}.json"))
    assert len(ledger.runs()) == 12


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("deep_seed0.pkl", BINARY, "pickles are never loaded"),
        ("deep_seed0.pkl.gz", BINARY, "pickles are never loaded"),
        ("deep_seed0.npz", BINARY, "not a whole NumPy file"),
        ("deep_seed0.json.zst", BINARY, "unpack it"),
        ("deep.tar.gz", BINARY, "unpack it"),
        ("deep.zip", BINARY, "unpack it"),
        ("deep_seed0.xls", BINARY, "save it as .xlsx"),
        ("deep_seed0", BINARY, "is not text"),
        ("deep_seed0.dat", "val_acc 0.95", "no reader knows its suffix"),
        ("deep_seed0.json.bak", '{"val_acc": 0.95}', "no reader knows its suffix"),
        (".deep_seed0.json", '{"val_acc": 0.95}', "rename it"),
        ("deep_seed0.json", '{"val_acc": 0.95', "not valid JSON"),
        ("wide_seed3.json", "", "it is empty"),
    ],
)
def test_an_unread_rival_is_a_problem_and_caps_the_verdict(scan, name, content, reason):
    ledger = scan(ablation() | {f"results/{name}": content})
    assert reason in problems(ledger)[f"results/{name}"]
    assert judged(ledger) == ("likely", ["warning"])
    assert name in repr(ledger.compare("results"))


def test_an_unread_rival_in_a_folder_of_its_own_caps_the_verdict(scan):
    files = ablation(shape="{arm}/seed{seed}/metrics.json")
    ledger = scan(files | {"results/deep/seed0/metrics.pkl": BINARY})
    assert judged(ledger) == ("likely", ["warning"])


def test_the_caveat_comes_and_goes_with_the_file(scan, write):
    ledger = scan(ablation())
    assert judged(ledger) == ("clear", [])
    rival = write({"results/deep_seed0.pkl": BINARY}) / "results/deep_seed0.pkl"
    assert judged(ledger) == ("likely", ["warning"])
    rival.unlink()
    assert judged(ledger) == ("clear", [])


@pytest.mark.parametrize("name", ["wide_seed0.pkl", "wide_seed0_confusion.npy"])
def test_a_runs_own_by_product_is_only_noted(scan, name):
    ledger = scan(ablation() | {f"results/{name}": BINARY})
    assert list(problems(ledger)) == [f"results/{name}"]
    assert judged(ledger) == ("clear", ["note"])


def test_a_source_that_was_read_in_part_is_named(scan):
    ledger = scan({"results.csv": 'model,acc,note\na,0.9,x\nb,0.8,x\nc,0.7,"so\nd,0.99,x\n'})
    (family,) = ledger.names("family")
    assert "results.csv was read only in part" in repr(ledger.compare(family))


def test_an_unread_file_elsewhere_leaves_a_comparison_alone(scan):
    ledger = scan(ablation() | {"older/scores.pkl": BINARY})
    assert list(problems(ledger)) == ["older/scores.pkl"]
    assert judged(ledger) == ("clear", [])


def test_code_figures_weights_and_datasets_are_no_problems(scan):
    others = ["results/plot.py", "results/curve.pdf", "results/wide_seed0.pt", "results/model.pkl",
              "checkpoints/wide_seed0.pkl", "data/train.npy", "results/.DS_Store"]  # fmt: skip
    ledger = scan(ablation() | dict.fromkeys(others, BINARY) | {"README.md": "accuracy 0.8"})
    assert problems(ledger) == {}
    assert judged(ledger) == ("clear", [])


def test_scores_that_a_notebook_or_a_write_up_only_mentions_are_a_problem(scan):
    def notebook(source, printed):
        return json.dumps({"cells": [{"source": [source], "outputs": [{"text": [printed]}]}]})

    ledger = scan(
        {
            "train.ipynb": notebook("fit()", "The accuracy came to about 0.93 in the end"),
            "look.ipynb": notebook("%runs compare x", "accuracy: 0.93"),
            "shapes.ipynb": notebook("x.shape", "(3, 4)"),
            "README.md": "| model | accuracy |\n|---|---|\n| a | 0.93 |",
        }
    )
    assert sorted(problems(ledger)) == ["README.md", "train.ipynb"]


def test_many_files_of_one_kind_are_one_row_with_their_number(scan):
    ledger = scan({f"results/run{n}.pkl": BINARY for n in range(40)})
    (reason,) = problems(ledger).values()
    assert "39 more files in results" in reason


@pytest.mark.parametrize("pointer", ["best", "latest", "a_last", "champion"])
@pytest.mark.parametrize("inside", [True, False])
@pytest.mark.parametrize(
    ("shape", "link", "target"),
    [
        ("{arm}_seed{seed}.json", "{}.json", "wide_seed2.json"),
        ("{arm}_seed{seed}/metrics.json", "{}", "wide_seed2"),
        ("{arm}/seed{seed}/metrics.json", "{}", "wide/seed2"),
        ("{arm}/seed{seed}/metrics.json", "base/{}", "seed2"),
    ],
)
def test_a_link_to_one_of_the_runs_is_no_run(ledger, write, pointer, inside, shape, link, target):
    results = write(ablation(shape=shape), "project" if inside else "scratch") / "results"
    (results / link.format(pointer)).symlink_to(target)
    if not inside:
        (write({}) / "results").symlink_to(results)
    ledger.scan(write({}))
    assert seeds(ledger) == {"base": 3, "wide": 3}
    assert problems(ledger) == {}


@pytest.mark.parametrize("shape", ["{arm}_seed{seed}.json", "{arm}_seed{seed}/metrics.json"])
def test_runs_linked_in_one_by_one_keep_their_own_names(ledger, write, shape):
    outside, results = write(ablation(shape=shape), "scratch") / "results", write({}) / "results"
    results.mkdir()
    for entry in outside.iterdir():
        (results / entry.name).symlink_to(entry)
    (results / f"best{entry.suffix}").symlink_to(entry)
    ledger.scan(results.parent)
    assert seeds(ledger) == {"base": 3, "wide": 3}


def test_seeds_that_share_a_blob_of_a_content_store_all_count(ledger, write):
    root = write(
        {".git/annex/9f.json": {"val_acc": 0.5}, "results/base_seed0.json": {"val_acc": 1}}
    )
    for seed in range(3):
        (root / f"results/wide_seed{seed}.json").symlink_to(root / ".git/annex/9f.json")
    ledger.scan(root)
    assert seeds(ledger) == {"base": 1, "wide": 3}
