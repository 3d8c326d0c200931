"""A reading is right or openly unsure, and one line mends it."""

import shlex
from itertools import permutations, product

import pandas as pd
import pytest
from layout_builders import arms, cells, results

from hermes_nb import LedgerError, cli

METHODS = {"kestrel": 0.0, "heron": 0.03, "plover": 0.06}
TASKS = {"forest": 0.5, "valley": 0.7}


def accuracy(method, task, seed):
    return round(METHODS[method] + TASKS[task] + seed / 997, 5)


def nested(*order):
    """The experiment as one object, with its keys in that order."""
    document = {}
    for method, task, seed in product(METHODS, TASKS, range(3)):
        keys = {"method": method, "task": task, "seed": f"seed{seed}", "metric": "accuracy"}
        *outer, last = (keys[name] for name in order)
        place = document
        for key in outer:
            place = place.setdefault(key, {})
        place[last] = accuracy(method, task, seed)
    return document


def kinds(table):
    return {verdict.kind for verdict in table.ledger.verdicts}


def axis_with(ledger, family, level):
    (name,) = (row.axis for row in ledger.layout(family).itertuples() if level in row.levels)
    return name


def assert_is_the_experiment(table):
    found = {
        (row.condition, row.arm.rpartition("=")[2]): (row.value, row.seeds)
        for row in table.itertuples()
    }
    assert found == {
        (task, method): (pytest.approx(accuracy(method, task, 1), abs=1e-5), 3)
        for task, method in product(TASKS, METHODS)
    }
    assert kinds(table) == {"clear"}


@pytest.mark.parametrize(
    "order",
    [o for o in permutations(["method", "task", "seed", "metric"]) if o.index("metric") in (0, 3)],
)
def test_keys_that_nothing_explains_are_unconfirmed_until_one_pin(scan, order):
    ledger = scan({"results/all.json": nested(*order)})
    (family,) = arms(ledger)
    assert kinds(ledger.compare(family)) == {"unconfirmed"}
    assert set(ledger.layout(family).query("basis == 'doubtful'")["role"]) == {"arm", "condition"}
    task = axis_with(ledger, family, "forest")
    assert_is_the_experiment(ledger.compare(family, roles={task: "condition"}))
    assert_is_the_experiment(ledger.compare(family, per=task))
    assert_is_the_experiment(ledger.compare(family, by=axis_with(ledger, family, "heron")))


def test_each_line_of_a_doubt_settles_it(scan, capsys):
    ledger = scan({"my results.json": nested("method", "task", "seed", "metric")})
    (family,) = arms(ledger)
    (doubt,) = ledger.compare(family, baseline="heron").ledger.verdicts[0].shown
    assert doubt.code == "layout_doubt"
    lines = [line.partition("%")[2] for line in doubt.message.splitlines()[1:]]
    assert len(lines) == 2
    leaders = set()
    for line in lines:
        words = [word for word in shlex.split(line) if word not in ("--baseline", "heron")]
        assert cli.main([*words, "--db", str(ledger.path), "--format", "json"]) == 0
        printed = capsys.readouterr().out
        assert "unconfirmed" not in printed
        leaders |= {name for name in ("plover", "valley") if f'"leader": "{name}"' in printed}
    assert leaders == {"plover", "valley"}


def test_declared_roles_hold_and_a_flag_goes_over_them(scan):
    declared = '[family.all]\nroles = { key1 = "arm", key2 = "condition" }\n'
    ledger = scan({"a/all.json": nested("method", "task", "seed", "metric")})
    (family,) = arms(ledger)
    ledger = scan({"families.toml": declared.replace("all", family)})
    assert_is_the_experiment(ledger.compare(family))
    assert list(ledger.layout(family)["basis"][:2]) == ["declared"] * 2
    turned = ledger.compare(family, roles={"key1": "condition", "key2": "arm"})
    assert set(turned["arm"]) == set(TASKS)


def test_a_frame_is_doubted_and_pinned_as_a_file_is():
    cells_ = product(METHODS, TASKS, range(3))
    frame = pd.DataFrame([(*c, accuracy(*c)) for c in cells_], columns=["a1", "b1", "seed", "acc"])
    doubted = frame.ledger.compare()
    assert kinds(doubted) == {"unconfirmed"}
    assert "df.ledger.compare(roles={'a1': 'arm'" in doubted.ledger.verdicts[0].shown[0].message
    assert_is_the_experiment(frame.ledger.compare(roles={"b1": "condition"}))
    assert_is_the_experiment(doubted.ledger.compare(roles={"b1": "condition"}))


def test_tasks_in_the_header_of_a_file_named_for_its_score(scan):
    lines = [
        f"{method},{seed}," + ",".join(str(accuracy(method, task, seed)) for task in TASKS)
        for method, seed in product(METHODS, range(3))
    ]
    table = "\n".join(["method,seed,forest,valley", *lines])
    assert_is_the_experiment(scan({"accuracy.csv": table}).compare("accuracy"))


def test_scores_named_after_tasks_become_conditions_by_a_pin(scan):
    rows = [
        {"method": method, "seed": seed} | {task: accuracy(method, task, seed) for task in TASKS}
        for method, seed in product(METHODS, range(3))
    ]
    ledger = scan({"results/t.json": rows})
    assert_is_the_experiment(ledger.compare("t", direction="higher", roles={"metric": "condition"}))


@pytest.mark.parametrize(
    "files",
    [
        {"r.csv": "batch,accuracy\n16,0.912\n32,0.934\n64,0.921\n"},
        {f"r/epoch{n}/seed0/metrics.json": {"accuracy": v}
         for n, v in [(16, 0.912), (32, 0.934), (64, 0.921)]},
    ],
)  # fmt: skip
def test_a_sweep_is_no_curve(scan, files):
    table = scan(files).compare("r")
    assert list(table["value"]) == [0.934, 0.921, 0.912]
    assert table["arm"][0].endswith("32")


def test_steps_become_arms_and_arms_steps_by_a_pin(scan):
    ledger = scan(
        {
            "a.csv": "epoch,acc\n1,0.51\n2,0.72\n3,0.63\n",
            "b.csv": "pass_no,acc\n1,0.51\n3,0.63\n2,0.72\n",
        }
    )
    assert list(ledger.layout("a.csv").query("axis == 'epoch'").iloc[0][["levels", "role"]]) == [
        ["1", "2", "3"],
        "step",
    ]
    assert list(ledger.compare("a.csv", by="epoch")["arm"]) == ["epoch=2", "epoch=3", "epoch=1"]
    folded = {"pass_no": "step"}
    assert list(ledger.compare("b.csv", roles=folded)["value"]) == [0.63]
    assert list(ledger.compare("b.csv", roles=folded, at="best")["value"]) == [0.72]


def test_rows_fold_into_metrics_statistics_and_items(scan):
    def ranked(levels, role, metric):
        rows = [
            {"model": model, "kind": level, "reading": base + lift}
            for model, base in [("ox", 0.111), ("elk", 0.222)]
            for level, lift in levels.items()
        ]
        frame = pd.DataFrame(rows)
        roles = {"kind": role, "reading": "metric"}
        return frame.ledger.compare(metric, roles=roles, direction="higher").iloc[0]

    assert ranked({"hns": 0, "top": 0.5}, "metric", "top.reading").value == pytest.approx(0.722)
    stated = ranked({"mean": 0.5, "std": -0.1}, "statistic", "reading")
    assert (stated.value, stated.sd) == pytest.approx((0.722, 0.122))
    assert ranked({"q1": 0, "q2": 0.5}, "item", "reading").value == pytest.approx(0.472)


@pytest.mark.parametrize("kinds_", [("p", "q"), (3, 8)])
def test_a_pin_reaches_a_column_that_the_reader_summed_over(scan, kinds_):
    rows = [
        f"{item},{kind},{int(item < 10 + 15 * place)}"
        for place, kind in enumerate(kinds_)
        for item in range(40)
    ]
    ledger = scan({"results/t.csv": "\n".join(["question_id,flavour,accuracy", *rows])})
    assert len(ledger.compare("t")) == 1
    assert list(ledger.compare("t", roles={"flavour": "arm"})["value"]) == [0.625, 0.25]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_order_of_columns_never_matters(scan, order):
    rows = [("method", "stability", "accuracy"), ("cnn", "0.5", "0.912"), ("mlp", "0.7", "0.884")]
    ledger = scan({"r.csv": "\n".join(",".join(row[at] for at in order) for row in rows)})
    assert set(ledger.metrics()["metric"]) == {"stability", "accuracy"}
    assert list(ledger.compare("r", "stability", direction="higher")["arm"]) == ["mlp", "cnn"]


def test_methods_in_the_header_are_paired_by_fold(scan):
    rows = [f"{n},{0.71 + n / 31:.4f},{0.73 + n / 30:.4f}" for n in range(5)]
    table = scan({"cv_scores.csv": "\n".join(["CV_split,Method1,Method2", *rows])}).compare(
        "cv_scores", direction="higher"
    )
    assert list(table["arm"]) == ["Method2", "Method1"]
    assert table.ledger.verdict.evidence == "folds"


@pytest.mark.parametrize(
    ("layout", "key"), [("r/{arm}_9f3a{n}c1e7b.json", None), ("r/{arm}{n}x/metrics.json", "try")]
)
def test_assumed_seeds_give_at_most_likely_until_they_are_pinned(scan, layout, key):
    files = {
        layout.format(arm=arm, n=n): {"acc": base + n / 997}
        | ({key: n, "model": arm} if key else {})
        for (arm, base), n in product([("ox", 0.5), ("elk", 0.9)], range(3))
    }
    if key:
        files = {f"r/{place:08x}a1/metrics.json": file for place, file in enumerate(files.values())}
    ledger = scan(files)
    verdict = ledger.compare("r").ledger.verdict
    assert (verdict.kind, verdict.leader) == ("likely", "elk")
    assert "assumed" in verdict.text
    assert kinds(ledger.compare("r", roles={key or "name2": "seed"})) == {"clear"}


def test_lists_get_one_reading_in_a_family(scan):
    flat = [0.801, 0.79, 0.807, 0.785, 0.805, 0.779, 0.8, 0.789, 0.783, 0.812]
    rising = [0.4 + 0.046 * n for n in range(10)]
    ledger = scan({"r/ox.json": {"val_acc": flat}, "r/elk.json": {"val_acc": rising}})
    assert list(ledger.compare("r")["value"]) == pytest.approx([0.814, 0.812])
    averaged = ledger.compare("r", roles={"index": "seed"})
    assert list(averaged["value"]) == pytest.approx([0.7951, 0.607])
    assert list(averaged["seeds"]) == [10, 10]


def test_short_lists_that_rank_otherwise_as_seeds_are_unconfirmed(scan):
    ledger = scan(
        {"r.json": {"ox": {"acc": [0.81, 0.84, 0.78]}, "elk": {"acc": [0.77, 0.75, 0.8]}}}
    )
    assert kinds(ledger.compare("r")) == {"unconfirmed"}
    assert ledger.compare("r", roles={"index": "seed"})["arm"][0] == "ox"
    assert kinds(ledger.compare("r", roles={"index": "step"})) == {"unreplicated"}


def test_only_siblings_tell_a_setting_from_a_score(scan):
    files = {f"sweep/{name}.json": {"spin": v, "acc": v / 3} for name, v in [("p", 1), ("q", 2)]}
    ledger = scan(files | {"other/results.json": {"metrics": {"spin": 0.1234, "acc": 0.4321}}})
    assert set(ledger.metrics(family="sweep")["metric"]) == {"acc"}


def test_arms_with_one_opening_are_a_family_beside_another_log(scan):
    names = ["plain", "no_norm", "no_bias", "wide", "deep", "tied", "rope", "alibi", "gelu"]
    files = {f"logs/quartz_{n}.json": {"val_loss": 2 + at / 97} for at, n in enumerate(names)}
    files |= {f"configs/quartz_{name}.yaml": f"variant: {name}\nlr: 0.1\n" for name in names}
    files |= {f"logs/auto_eval_step_{n}.log": f"val_loss: 3.{n}1\n" for n in (100, 200)}
    assert arms(scan(files))["quartz"] == sorted(names)


def test_input_decks_in_any_fields_words_are_planned_runs(scan):
    decks = {
        f"examples/{n}.toml": f"# The {n} case\nspin = 0.{len(n)}\nsites = 8\n"
        for n in ("chain", "ladder")
    }
    ledger = scan(decks | {"tools/site.yaml": "title: Notes\ndepth: 2\n"})
    assert list(ledger.runs()["status"]) == ["planned"] * 2
    assert "The chain case" in str(ledger.detail(None, "chain"))


@pytest.mark.parametrize(
    "wanted", ["r/init_", "init", "INIT_", "r/init_*.json", "**/init_*", "./r/../r/init*"]
)
def test_a_family_may_be_a_prefix_or_a_glob(scan, wanted):
    ledger = scan(results(["r/init_he.json", "r/init_ortho.json", "r/baseline.json"]))
    assert sorted(ledger.compare(wanted)["arm"]) == ["he", "ortho"]
    assert len(ledger.runs(family=wanted)) == 2


def test_a_family_may_be_a_folder_or_a_file(scan):
    table = "model,acc\nox,0.511\nelk,0.622\n"
    ledger = scan(
        {"out/tables/north.csv": table, "out/tables/south.csv": table.replace("0.", "0.1")}
    )
    assert set(cells(ledger)) == set(product(["north", "south"], ["ox", "elk"]))
    root = ledger.known_roots()[0]
    for wanted, rows in [("out/tables/", 4), ("north", 2), ("out/tables/north.csv", 2), (root, 4)]:
        assert len(ledger.compare(wanted)) == rows


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"roles": {"name3": "arm"}}, "Nearest: name"),
        ({"roles": {"name1": "conditon"}}, "Nearest: condition"),
        ({"roles": {"name1": "seed"}, "by": "name1"}, "two roles"),
        ({"roles": ["name1"]}, "roles is a dict"),
        ({"roles": {"name1": "step"}}, "has no number in it"),
    ],
)
def test_a_pin_that_cannot_hold_is_refused(scan, flags, message):
    with pytest.raises(LedgerError, match=message):
        scan(results(["r/ox.json", "r/elk.json"])).compare("r", **flags)


def in_folders():
    return {
        f"r/{task}/{method}_seed{seed}.json": {"accuracy": accuracy(method, task, seed)}
        for method, task, seed in product(METHODS, TASKS, range(3))
    }


def test_several_folders_are_laid_out_as_one(scan):
    ledger = scan(in_folders())
    assert kinds(ledger.compare(["r/forest", "r/valley"])) == {"unconfirmed"}
    assert_is_the_experiment(ledger.compare(["r/forest", "r/valley"], per="folder2"))


@pytest.mark.parametrize("listing", ["runs", "metrics"])
def test_a_doubt_survives_a_frame_of_runs(scan, listing):
    doubted = getattr(scan(in_folders()), listing)().ledger.compare()
    assert kinds(doubted) == {"unconfirmed"}
    assert "%runs compare r --role" in doubted.ledger.verdicts[0].shown[0].message


def test_confirming_a_role_changes_nothing(scan):
    files = {
        f"r/9f3a{n}c1e7b.json": {"method": method, "seed": seed, "acc": 0.5 + n / 97}
        for n, (method, seed) in enumerate(product(METHODS, range(3)))
    }
    ledger = scan(files)
    for row in ledger.layout("r").itertuples():
        pinned = ledger.compare("r", roles={row.axis: row.role})
        assert list(pinned["arm"]) == ["plover", "heron", "kestrel"], row.axis


def test_a_score_keeps_its_direction_when_its_names_become_conditions(scan):
    rows = [
        {"method": method, "seed": n} | {f"{task}_acc": accuracy(method, task, n) for task in TASKS}
        for method, n in product(METHODS, range(3))
    ]
    assert_is_the_experiment(scan({"r.json": rows}).compare("r", roles={"metric": "condition"}))


def test_baselines_in_a_folder_of_their_own_join_the_others(scan):
    paths = [f"{'baselines' if a == 'erm' else 'tried'}/{data}/{a}.json"
             for data, a in product(["mnist", "svhn"], ["ox", "elk", "erm"])]  # fmt: skip
    assert set(cells(scan(results(paths)))) == set(product(["mnist", "svhn"], ["ox", "elk", "erm"]))


def test_a_best_copy_and_a_mean_over_all_seeds_are_no_runs(scan):
    files = {
        f"r/{a}/seed{n}.json": {"acc": len(a) / 10 + n / 997}
        for a in ("ox", "elk")
        for n in range(3)
    }
    files |= {
        "r/best.json": files["r/elk/seed2.json"],
        "r/ox/seed_all.json": files["r/ox/seed1.json"],
    }
    assert cells(scan(files)) == {(None, "ox"): 3, (None, "elk"): 3}


def test_datasets_over_their_statistics_in_a_header(scan):
    header = ",mnist,mnist,svhn,svhn\n,mean,std,mean,std\n"
    text = header + "ox,0.511,0.01,0.67,0.02\nelk,0.647,0.03,0.7,0.04"
    table = scan({"accuracy.csv": text}).compare("accuracy")
    assert list(table["condition"]) == ["mnist", "mnist", "svhn", "svhn"]
    assert list(table["sd"]) == [0.03, 0.01, 0.04, 0.02]


def test_doubt_about_a_list_leaves_the_other_scores_alone(scan):
    lists = {"ox": [0.5, 0.9, 0.6], "elk": [0.7, 0.5, 0.65]}
    ledger = scan({f"r/{arm}.json": {"acc": f1[0], "f1": f1} for arm, f1 in lists.items()})
    kinds = [ledger.compare("r", name).ledger.verdicts[0].kind for name in ("f1", "acc")]
    assert kinds == ["unconfirmed", "unreplicated"]
