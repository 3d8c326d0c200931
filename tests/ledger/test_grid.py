"""What to run next, and the lines for it."""

import shlex
from itertools import product

import pytest

from hermes_nb.model import Run
from hermes_nb.planning.command_lines import CommandLines


def needs(frame, *columns):
    frame = frame[list(columns or ("arm", "seed", "reason"))].astype(object)
    return [tuple(row) for row in frame.where(frame.notna(), None).values]


def losses(**arms):
    return {
        f"results/abl_{arm}_seed{seed}.json": {"seed": seed, "val_loss": loss}
        for arm, values in arms.items()
        for seed, loss in enumerate(values)
    }


def test_a_whole_and_settled_family_needs_nothing(scan, sweep):
    frame = scan(sweep()).grid()
    assert frame.empty
    assert "nothing to run" in repr(frame)


def test_failed_diverged_and_missing_seeds(scan, sweep):
    files = sweep(base=2.0, wide=1.0, deep=3.0, tall=4.0)
    files["results/abl_base_seed1.json"] |= {"status": "failed"}
    files["results/abl_deep_seed0.json"] |= {"val_loss": float("nan")}
    del files["results/abl_tall_seed1.json"]
    assert needs(scan(files).grid("abl"), "arm", "seed", "reason", "run") == [
        ("base", 1, "failed", "results/abl_base_seed1"),
        ("deep", 0, "val_loss is NaN", "results/abl_deep_seed0"),
        ("tall", 1, "missing seed", None),
    ]


def test_an_arm_that_lacks_a_condition(scan):
    cells = product(("mnist", "svhn"), enumerate(("cnn", "mlp", "vit")), (7, 8, 9))
    rows = [
        f"{task},{model},{seed},{0.5 + place / 8 + seed / 999}"
        for task, (place, model), seed in cells
        if (task, model) != ("svhn", "mlp")
    ]
    frame = scan({"scores.csv": "\n".join(["dataset,model,seed,accuracy", *rows])}).grid()
    assert needs(frame, "arm", "condition", "seed", "reason") == [
        ("mlp", "svhn", seed, "missing cell") for seed in (7, 8, 9)
    ]


@pytest.mark.parametrize(
    ("absent", "expected"),
    [({(0.1, 64)}, {(0.1, 64)}), ({(0.1, 64), (0.01, 64)}, set())],
    ids=["a gap in a grid", "one setting at a time"],
)
def test_untried_settings(scan, absent, expected):
    cells = [cell for cell in product((0.001, 0.01, 0.1), (32, 64)) if cell not in absent]
    rows = [
        f"{lr},{width},{seed},{place + 1 + seed / 99}"
        for (place, (lr, width)), seed in product(enumerate(cells), range(3))
    ]
    ledger = scan({"sweep.csv": "\n".join(["lr,width,seed,val_loss", *rows])})
    frame = ledger.grid(by=["lr", "width"])
    assert len(frame) == 3 * len(expected)
    assert frame.empty or set(needs(frame, "config.lr", "config.width")) == expected


def test_a_close_call_gets_the_advised_seeds_for_contenders_only(scan):
    ledger = scan(losses(wide=[1.0, 1.1, 1.22], deep=[1.15, 1.2, 1.33], base=[3.0, 3.1, 3.2]))
    advised = ledger.compare().ledger.verdict.more_seeds
    assert advised > 3
    assert needs(ledger.grid()) == [
        (arm, seed, "close call") for arm in ("wide", "deep") for seed in range(3, advised)
    ]


def test_a_hopeless_close_call_gets_none_and_says_why(scan):
    frame = scan(losses(wide=[1.0, 1.5, 2.0], deep=[1.01, 1.52, 1.99])).grid()
    assert frame.empty
    assert "more than 20 seeds" in repr(frame)


def test_single_runs_are_repeated_for_the_leading_arms(scan):
    frame = scan(losses(a=[1.0], b=[2.0], c=[3.0], d=[4.0])).grid()
    assert needs(frame) == [(arm, seed, "unreplicated") for arm in "abc" for seed in (1, 2)]


def test_the_line_for_a_missing_hydra_job_is_quoted(scan):
    files = {}
    for job, (model, seed) in enumerate(product(("cnn", "mlp"), range(3))):
        if (model, seed) != ("mlp", 2):
            words = [f"model={model}", f"seed={seed}", "+note=a; touch b"]
            files[f"multirun/{job}/.hydra/overrides.yaml"] = "".join(f"- {w}\n" for w in words)
            files[f"multirun/{job}/.hydra/config.yaml"] = f"model: {model}\nseed: {seed}\n"
            files[f"multirun/{job}/.hydra/hydra.yaml"] = "hydra:\n  job:\n    name: train\n"
            files[f"multirun/{job}/metrics.json"] = {"val_loss": 1 + job // 3 + seed / 64}
    frame = scan(files).grid()
    (line,) = frame["command"]
    assert shlex.split(line) == ["model=mlp", "seed=2", "+note=a; touch b"]
    assert line in repr(frame)


def line_for(
    wanted, template, seeds="012", cells=(("cnn", "mnist"), ("cnn", "svhn"), ("mlp", "mnist"))
):
    runs = [
        (
            (seed, None, task, arm),
            Run(name=f"{arm}{task}{seed}", source_path="", script="train.py",
                argv=tuple(template(arm, task, seed).split())),
        )
        for (arm, task), seed in product(cells, seeds)
    ]  # fmt: skip
    arm, task, seed = wanted
    return CommandLines(runs).at((seed, None, task, arm))


@pytest.mark.parametrize("wanted", [("cnn", "svhn", "10"), ("mlp", "svhn", "0")])
@pytest.mark.parametrize(
    "template",
    [
        lambda a, t, s: f"--model {a} --data {t} --seed {s} --epochs 1 --lr 0.1",
        lambda a, t, s: f"--model={a} --seed={s} --out runs/{t}/{a}_s{s} --data {t}",
        lambda a, t, s: f"{a} {t} {s}",
        lambda a, t, s: f"--classes {len(t)} --seed {s} --shift -1" + " --conv" * (a == "cnn"),
        lambda a, t, s: f"--seed {s} --config configs/{a}_{t}.yaml --out results/",
    ],
)
def test_each_argument_follows_its_own_axis(template, wanted):
    assert line_for(wanted, template) == f"python train.py {template(*wanted)}"


@pytest.mark.parametrize(
    ("template", "seeds"),
    [
        (lambda a, t, s: f"--model {a} --data {t}", "012"),
        (lambda a, t, s: f"--model {a} --data {t} --seed {s} --id {int(s) * 37 + len(t)}x", "012"),
        (lambda a, t, s: f"--model {a} --data {t} --seed {s} --out runs/{a}_{t}", "0"),
    ],
    ids=["the seed is not on the line", "an argument follows no rule", "it would overwrite"],
)
def test_no_line_is_made_up(template, seeds):
    assert line_for(("cnn", "mnist", "5"), template, seeds) is None


def test_a_seed_that_never_varied_is_known_by_its_flag():
    line = line_for(("cnn", "svhn", "43"), lambda a, t, s: f"{a} {t} --seed {s}", ["42"])
    assert line == "python train.py cnn svhn --seed 43"
