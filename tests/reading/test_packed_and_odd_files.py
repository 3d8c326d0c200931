import bz2
import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import openpyxl
import pytest
import yaml

from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import parse_yaml

PACKERS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".GZ": gzip.compress}
RESULTS = {
    "runs/base_seed0.json": '{"val_acc": 0.81}',
    "runs/wide_seed0.json": '{"val_acc": 0.85}',
    "tables/norms.csv": "model,seed,acc\nlayer,0,0.7\nbatch,0,0.6\n",
    "curves/lr0.1.jsonl": "".join(f'{{"step": {n}, "loss": {1 / n}}}\n' for n in range(1, 30)),
    "lines/deep.json": "".join(f'{{"step": {n}, "loss": {2 / n}}}\n' for n in range(1, 30)),
    "logs/tall.log": "Epoch 1 | val_loss: 0.9\nEpoch 2 | val_loss: 0.31\n",
    "evals/eval_step_10.json": '{"bleu": 11.5}',
    "evals/eval_step_20.json": '{"bleu": 12.5}',
}
COLUMNS = ["name", "arm", "seed", "metric", "value"]


def numbers(ledger, root):
    ledger.scan(root)
    return ledger.metrics(project=root.name)[COLUMNS].astype(str).values.tolist()


def reasons(ledger):
    rows = ledger.problems()
    return {p.rpartition("/")[2]: r for p, r in zip(rows["path"], rows["reason"], strict=True)}


@pytest.mark.parametrize("ending", PACKERS)
def test_compressed_results_give_the_runs_of_plain_ones(ledger, write, ending):
    packed = {path + ending: PACKERS[ending](text.encode()) for path, text in RESULTS.items()}
    plain = numbers(ledger, write(RESULTS, "plain"))
    assert len(plain) == 8
    assert numbers(ledger, write(packed, "packed")) == plain
    assert numbers(ledger, write(RESULTS | packed, "both")) == plain
    assert reasons(ledger) == {}


def test_a_curve_is_read_again_from_its_compressed_file(scan):
    ledger = scan({"fit_a.csv.xz": lzma.compress(b"epoch,loss\n1,3\n2,1\n3,2\n")})
    assert ledger.compare(ledger.runs()["family"][0], at="best")["value"].tolist() == [1]


def test_a_compressed_twin_that_differs_is_a_problem(scan):
    ledger = scan({"a.json": {"acc": 0.9}, "a.json.gz": gzip.compress(b'{"acc": 0.5}')})
    assert ledger.metrics()["value"].tolist() == [0.9]
    assert "differs from a.json" in reasons(ledger)["a.json.gz"]


@pytest.mark.parametrize("ending", [".gz", ".bz2", ".xz"])
def test_a_damaged_compressed_file_is_a_problem(scan, ending):
    cut = PACKERS[ending](b"val_loss: 0.31\n" * 99)[:-9]
    found = reasons(scan({f"cut.log{ending}": cut, f"plain.json{ending}": '{"acc": 0.9}' * 9}))
    assert "cut short" in found[f"cut.log{ending}"]
    assert f"not a valid {ending} file" in found[f"plain.json{ending}"]


@pytest.mark.parametrize("name", ["a.json.gz", "a.csv.gz", "a.log.gz", "a.jsonl.gz", "a.gz"])
def test_a_bomb_is_refused(scan, name):
    opening = b'{"step": 1, "loss": 2}\n' * 20
    bomb = gzip.compress(opening) + gzip.compress(b" " * 1_000_000) * 3000
    assert "LEDGER_MAX_" in reasons(scan({name: bomb}))[name]


def test_a_workbook_that_is_a_bomb_is_refused(scan):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 20_000_000)
    assert "LEDGER_MAX_EXPANSION" in reasons(scan({"a.xlsx": data.getvalue()}))["a.xlsx"]


def test_results_with_no_suffix_give_the_runs_of_suffixed_ones(ledger, write):
    bare = {path.rpartition(".")[0]: text for path, text in RESULTS.items()}
    assert numbers(ledger, write(bare, "bare")) == numbers(ledger, write(RESULTS, "plain"))


def test_other_files_with_no_suffix_are_no_runs(scan):
    ledger = scan(
        {
            "results/launch": "#!/bin/sh\nval_loss=0.31\n",
            "results/notes": "width: 0.31\nheight: 0.77\n",
            "results/token": {"model": "x", "lr": 0.1, "run_name": "y"},
            "Makefile": "loss = 0.31\n",
            "bin/solver": b"\x7fELF\x02\0\0\0acc: 0.93\n",
            "blobs/9f2c": b"\x80\x04\0\0acc: 0.93\n",
        }
    )
    assert ledger.runs().empty
    assert reasons(ledger) == {}


@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!", "#N/A", "#VALUE!"])
def test_an_error_cell_costs_only_itself(scores, error):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in [["model", "acc", "f1"], ["a", 0.9, error], ["b", 0.8, 0.7], ["c", 0.6, 0.5]]:
        book.active.append(row)
    book.save(data)
    assert scores({"results.xlsx": data.getvalue()}) == {
        ("a", "acc"): 0.9, ("b", "acc"): 0.8, ("b", "f1"): 0.7, ("c", "acc"): 0.6, ("c", "f1"): 0.5
    }  # fmt: skip


def workbook(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def test_a_sheet_of_notes_changes_nothing(ledger, write):
    data, notes = [["model", "acc"], ["a", 0.9], ["b", 0.8]], [["Notes"], ["run on Monday"]]
    plain = numbers(ledger, write({"results.xlsx": workbook(data=data)}, "plain"))
    assert numbers(ledger, write({"results.xlsx": workbook(notes=notes, data=data)})) == plain
    assert "config.sheet" not in ledger.runs()


@pytest.mark.parametrize(
    ("rows", "told"),
    [([], "a header and no rows"), ([["a", 0.9, "=B2/2"], ["b", 0.8, "=B3/2"]], "formulas")],
)
def test_scores_that_a_workbook_lacks_are_a_problem(scan, rows, told):
    ledger = scan({"results.xlsx": workbook(data=[["model", "acc", "f1"], *rows])})
    assert told in reasons(ledger)["results.xlsx"]
    assert len(ledger.runs()) == len(rows)


def test_a_very_long_cell_costs_nothing(scores):
    text = f'model,answer,acc\na,"{"so, " * 50_000}",0.9\nb,no,0.8\n'
    assert sorted(scores({"results.csv": text}).values()) == [0.8, 0.9]


@pytest.mark.parametrize("after", [1, 20_000])
def test_an_open_quote_is_a_problem_and_the_rows_above_it_are_read(scan, after):
    text = 'model,acc,note\na,0.9,x\nb,0.8,x\nc,0.7,"so\n' + "d,0.99,x\n" * after
    ledger = scan({"results.csv": text})
    assert ledger.metrics()["value"].tolist() == [0.9, 0.8]
    assert "a quote in row 4 is never closed" in reasons(ledger)["results.csv"]


def test_full_width_digits_are_numbers(scores):
    found = scores({"results.csv": "model,acc\na,０．９\nb,0.8\n"})
    assert found == {("a", "acc"): 0.9, ("b", "acc"): 0.8}


def test_toml_with_old_mac_line_ends(scores):
    assert scores({"a_results.toml": "lr = 0.1\racc = 0.9123\r"}) == {("a", "acc"): 0.9123}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "x: !!bool maybe"),
        ("a.yaml", "x: 0b_"),
        ("a.toml", f"x = {'9' * 5000}"),
        ("a.json", f"[{'9' * 5000}]"),
    ],
    ids=lambda text: text[:9],
)
def test_a_value_that_its_parser_refuses_costs_one_file(scan, name, text):
    ledger = scan({name: text, "b.json": {"acc": 0.9}})
    assert reasons(ledger)[name].startswith("not valid")
    assert ledger.metrics()["value"].tolist() == [0.9]


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".txt"])
@pytest.mark.parametrize("text", ["hi \ud83d", "\udc00 hi", "\ud83d\ud83d\ude00"], ids=ascii)
def test_half_a_surrogate_pair_costs_only_itself(scan, suffix, text):
    ledger = scan({f"a_results{suffix}": json.dumps({"acc": 0.85, "worst": text, text: 1})})
    assert ledger.metrics().query("metric == 'acc'")["value"].tolist() == [0.85]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("'todo: !important'", "todo: !important"),
        ("wow, !nice", "wow, !nice"),
        ("|\n  !pip install x\n", "!pip install x\n"),
        ("[!ref 3, 'b, !c', !ref '4']", [3, "b, !c", "4"]),
        ("!!python/tuple [1, 2]", [1, 2]),
        ("!!python/name:torch.nn.ReLU ''", "torch.nn.ReLU"),
        ("!!python/object:argparse.Namespace {lr: 0.1}", {"lr": 0.1}),
        ("!!python/object/apply:os.system [exit 1]", ["exit 1"]),
        ("!new:Model\n  <<: {a: 1}\n  b: !ref <a>", {"a": 1, "b": "<a>"}),
        ("\n  ? !!python/tuple [1, 2]\n  : 3", {"[1, 2]": 3}),
        ("2024-13-45", "2024-13-45"),
        ("=", "="),
    ],
)
def test_yaml_tags_give_way_to_their_data_and_text_stays_text(text, value):
    assert parse_yaml(f"key: {text}") == {"key": value}


def test_numpy_scalars_in_yaml_are_numbers():
    dumped = yaml.dump({"lr": np.float32(0.1), "wd": np.float64(0.01), "depth": np.int64(4)})
    assert parse_yaml(dumped) == {"lr": 0.1, "wd": 0.01, "depth": 4}


def test_tagged_yaml_cannot_multiply_through_merges():
    lines = [f"k{n}: &k{n} {{<<: [*k{n - 1}, *k{n - 1}]}}" for n in range(1, 40)]
    with pytest.raises(Unreadable, match="LEDGER_MAX_"):
        parse_yaml("\n".join(["k0: &k0 {a: !ref 1}", *lines]))
