"""Path templates in scripts name the parts of the runs' paths, and only where they surely do."""

from itertools import product

import pytest
from layout_builders import results

from hermes_nb.layout.scripts import templates_in

METHODS, DATA = ["ox", "red_elk", "yak"], ["hill", "salt_lake"]
GRID = results(f"results/{m}_{d}_run{i}.json" for m, d, i in product(METHODS, DATA, range(2)))
PLAIN = results(f"results/{a}_{b}.json" for a, b in product(["ox", "elk"], ["hill", "lake"]))
PATH = 'f"results/{method}_{dataset}_run{i}.json"'


def named(ledger, family="results"):
    rows = ledger.layout(family)
    return {r.axis: (r.role, r.levels) for r in rows.itertuples() if r.origin == "template"}


def notebook(*cells):
    return {"cells": [{"cell_type": "code", "source": cell} for cell in cells]}


SCRIPTS = {
    "f-string": f"open({PATH}, 'w')",
    "format": "p = 'results/{}_{}_run{}.json'.format(method, dataset, i)",
    "named format": "T = 'results/{method}_{dataset}_run{n}.json'\nT.format(**vars(args))",
    "percent": "p = 'results/%s_%s_run%d.json' % (method, dataset, i)",
    "plus": "p = 'results/' + method + '_' + dataset + '_run' + str(i) + '.json'",
    "join": "OUT = 'results'\nos.path.join(OUT, '_'.join([method, dataset, f'run{i}']) + '.json')",
    "pathlib": "p = Path(__file__).parent / 'results' / f'{method}_{dataset}_run{i}.json'",
    "members": "p = f'results/{args.method}_{cfg[\"dataset\"]}_run{self.i}.json'",
    "assigned": "m = args.method\nname = f'{m}_{dataset}'\nname += f'_run{i}'\n"
    "p = f'results/{name}.json'",
    "loops": "for m, d in product(METHODS, all_datasets):\n  for j in range(n_runs):\n"
    "    p = f'results/{m}_{d}_run{j + 1}.json'",
    "argument": "def save(name):\n  open(f'results/{name}.json', 'w')\n"
    "save(f'{method}_{dataset}_run{i}')",
    "moved": "p = f'/content/drive/out/{method}_{dataset}_run{i}.json'",
}
FORMS = {name: {"train.py": text} for name, text in SCRIPTS.items()} | {
    "notebook": {"train.ipynb": notebook("!pip install x\nout = 'results'", f"p = {PATH}")},
    "shell": {
        "go.sh": 'OUT=results\nfor m in "${METHODS[@]}"; do\n'
        '  python t.py > "$OUT/${m}_${DATASET}_run$i.json"\ndone'
    },
}


@pytest.mark.parametrize("script", FORMS.values(), ids=FORMS)
def test_each_way_of_building_a_path_names_its_parts(scan, script):
    ledger = scan(GRID | script)
    assert named(ledger) == {
        "method": ("arm", METHODS),
        "dataset": ("condition", DATA),
        "run": ("seed", ["0", "1"]),
    }
    frame = ledger.compare("results")
    assert set(zip(frame.arm, frame.condition, strict=True)) == set(product(METHODS, DATA))
    assert set(frame.seeds) == {2}
    assert "unconfirmed" not in {verdict.kind for verdict in frame.ledger.verdicts}


def test_the_script_decides_which_part_is_the_arm_and_an_edit_refreshes_it(scan, write):
    ledger = scan(PLAIN | {"src/deep/t.py": "p = f'results/{method}_{task}.json'"})
    assert set(ledger.compare("results").arm) == {"ox", "elk"}
    write({"src/deep/t.py": "p = f'results/{task}_{method}.json'"})
    assert set(ledger.compare("results").arm) == {"hill", "lake"}


def test_a_list_in_the_script_settles_a_cut_that_the_names_leave_open(scan, write):
    files = results(f"results/{a}_{b}_{c}.json" for a, b, c in product("abc", "pq", ["xx", "yy"]))
    path = "p = f'results/{method}_{dataset}.json'"
    ledger = scan(files | {"t.py": path})
    assert named(ledger) == {}
    write({"t.py": f"for dataset in ['xx', 'yy']:\n  {path}"})
    assert named(ledger)["dataset"] == ("condition", ["xx", "yy"])


@pytest.mark.parametrize(
    "scripts",
    [
        ["f'results/{method}_{task}.json'", "f'results/{task}_{method}.json'"],
        ["pd.read_json(f'{data_dir}/{dataset}_{split}.json')"],
        ["df.to_json(f'{data_dir}/{dataset}_{split}.json')"],
        ["open(f'{dataset}.json', 'w')"],
        ["f'results/{model}.json'"],
        ["f'results/{name}_{x}.json'"],
        ["for task in ['mnist', 'svhn']:\n  f'results/{task}_{method}.json'"],
        ["f'results/{method}_{task}.json' this is no Python"],
    ],
)
def test_a_template_that_may_fit_by_chance_names_nothing(scan, scripts):
    assert named(scan(PLAIN | {f"s{n}.py": text for n, text in enumerate(scripts)})) == {}


def test_a_dataset_does_not_swallow_the_ending_of_a_variant(scan):
    files = results(f"results/acc_{data}{end}.json" for data in DATA for end in ("", "_private"))
    assert named(scan(files | {"t.py": "f'results/acc_{dataset}.json'"}), "results/") == {}


def test_runs_that_record_their_data_and_differ_in_nothing_else_stay_arms(scan):
    files = {
        f"results/lm_{data}_seed{seed}.json": {"dataset": data, "loss": loss + seed / 97}
        for (data, loss), seed in product({"hill": 0.513, "lake": 0.721}.items(), range(3))
    }
    ledger = scan(files | {"train.py": 'open(f"results/lm_{dataset}_seed{seed}.json", "w")'})
    assert named(ledger, "results/")["dataset"] == ("arm", ["hill", "lake"])
    assert ledger.compare().ledger.verdict.kind == "not_comparable"


def test_two_names_for_one_kind_of_thing_agree(scan):
    scripts = {"a.py": "f'results/{algo}_{env}.json'", "b.py": "f'results/{method}_{place}.json'"}
    assert named(scan(PLAIN | scripts)).keys() == {"algo", "env"}


def test_a_script_does_not_speak_for_another_study(scan):
    files = {f"{study}/{path}": v for study in ("one", "two") for path, v in PLAIN.items()}
    ledger = scan(files | {"one/t.py": "f'results/{method}_{task}.json'"})
    assert named(ledger, "one/results").keys() == {"method", "task"}
    assert named(ledger, "two/results") == {}


def test_names_from_one_template_are_one_family(scan):
    files = results(f"logs/{n}_step_td_experiment_{i}/r.json" for n in (1, 3) for i in range(4))
    script = "for e in range(n_experiments):\n  d = f'logs/{n_step}_step_td_experiment_{e}'"
    ledger = scan(files | {"t.py": script})
    (family,) = ledger.families().family
    frame = ledger.compare(family)
    assert dict(zip(frame.arm, frame.seeds, strict=True)) == {"n_step=1": 4, "n_step=3": 4}


def test_a_script_is_parsed_once_and_only_if_it_names_a_place_of_results(scan, write, monkeypatch):
    parsed = []
    monkeypatch.setattr(
        "hermes_nb.scan.scripts.templates_in", lambda p: parsed.append(p) or templates_in(p)
    )
    ledger = scan(GRID | {"train.py": f"p = {PATH}", "model.py": "name = f'{a}_{b}'"})
    write({"results/gnu_hill_run0.json": {"acc": 0.1}})
    assert "gnu" in named(ledger)["method"][1]
    assert [path.rpartition("/")[2] for path in parsed] == ["train.py"]


def test_a_script_is_not_run_and_its_secrets_are_not_stored(scan, tmp_path):
    key = "sk-" + "Zq7Lm2Xv9Rt4Bn8Kc3Wd6Hf1Js5Gp0Ya"
    script = (
        f"open({str(tmp_path / 'ran')!r}, 'w')\npassword = 'hunter2hunter2'\nx = {key!r}\n"
        "a = f'results/{method}_{password}.json'\nb = f'results/{method}_{x}.json'\n"
    )
    stored = scan(GRID | {"train.py": script}).path.read_bytes()
    assert not (tmp_path / "ran").exists()
    assert b"hunter2" not in stored
    assert key.encode() not in stored
