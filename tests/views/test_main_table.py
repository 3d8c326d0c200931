"""`%runs table`, its macros, effects, and the pictures that go with them."""

import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hermes_nb import LedgerError
from hermes_nb.cli import main
from hermes_nb.views.export import render


def results(arms=("cnn", "mlp", "svm"), tasks=6, seeds=3):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "model": arm,
            "dataset": f"set{task}",
            "seed": seed,
            "accuracy": 0.9 - task / 1000 - place / 50 + rng.normal(0, 0.002),
            "loss": 0.3 + place / 50 + rng.normal(0, 0.002),
            "train_time": 100 - 10 * place,
        }
        for place, arm in enumerate(arms)
        for task in range(tasks)
        for seed in range(seeds)
    )


def test_the_cells_are_the_means_and_sds_of_pandas():
    frame = results()
    table = frame.ledger.table(overall="mean").set_index("arm")
    cells = frame.groupby(["model", "dataset"]).accuracy
    assert np.allclose(table[[f"set{n}" for n in range(6)]], cells.mean().unstack())
    assert np.allclose(table[[f"set{n} sd" for n in range(6)]], cells.std().unstack())
    assert np.allclose(table.overall, frame.groupby("model").accuracy.mean())
    turned = frame.ledger.table(overall="mean", transpose=True).set_index("condition")
    assert list(turned.cnn) == list(table.loc["cnn", turned.index])


def test_digits_labels_and_bold():
    table = results(tasks=2).ledger.table(overall="rank", digits=2, labels={"cnn": "Ours & co"})
    line = next(line for line in table.ledger.to_latex().splitlines() if line.startswith("Ours"))
    # Each condition has a clear winner. Two are too few for one overall.
    assert line.startswith(r"Ours \& co & $\mathbf{0.90} \pm 0.00$ & $\mathbf{0.90}")
    assert line.endswith(r"$1.00$\rlap{$^\dagger$} \\")
    assert r"Ours \& co is likely ahead overall" in table.ledger.to_latex()
    for labels, message in (({"cn": "x"}, "Nearest: cnn"), ({"cnn": "mlp"}, "one label")):
        with pytest.raises(LedgerError, match=message):
            results().ledger.table(labels=labels)


def test_several_metrics_each_run_their_own_way(compiled):
    table = results(tasks=2).ledger.table(["accuracy", "loss"], overall="mean", digits=3)
    assert [name for name in table if not name.endswith(" sd")] == [
        "arm",
        *(f"set{n} {metric}" for n in range(2) for metric in ("accuracy", "loss")),
        "overall mean of accuracy",
        "overall mean of loss",
    ]
    assert "Overfull" not in compiled(table.ledger.to_latex())
    assert "loss ↓" in render(table, "markdown")


def test_conditions_with_metrics_of_their_own_share_one_table():
    frame = results(tasks=2).drop(columns=["loss", "train_time"])
    errors = results(tasks=1).assign(dataset="houses").rename(columns={"loss": "rmse"})
    both = pd.concat([frame, errors[["model", "dataset", "seed", "rmse"]]])
    for options in ({}, {"overall": "rank"}, {"overall": "rank", "metric": ["accuracy", "rmse"]}):
        assert {"houses rmse", "set0 accuracy"} <= {*both.ledger.table(**options)}


def test_one_pick_serves_every_metric():
    frame = pd.DataFrame(
        {"model": m, "lr": lr, "val_acc": v, "test_acc": v - 0.1, "val_loss": v, "test_loss": v + 1}
        for m in ("mlp", "cnn")
        for lr, v in ((0.1, 0.9), (0.2, 0.5))
    )
    table = frame.ledger.table(["test_acc", "test_loss"], tune="lr")
    assert list(table.test_loss) == [1.9, 1.9]


@pytest.mark.parametrize(("arms", "tasks"), [(3, 12), (9, 85), (30, 40)])
def test_a_large_table_is_one_that_fits_its_pages(arms, tasks, compiled):
    frame = results([f"method{n}" for n in range(arms)], tasks, 2)
    latex = frame.ledger.table(overall="rank", digits=3).ledger.to_latex(label="tab:main")
    assert latex.count(r"\caption") == latex.count(r"\label") == 1
    assert latex.count(r"\begin{table}") <= {3: 1, 9: 4, 30: 10}[arms]
    assert len(re.findall(r"0\.[2-9]\d\d\}?(?:\$| \\pm)", latex)) >= arms * tasks
    log = compiled(latex)
    assert "Overfull" not in log and "Float too large" not in log


def test_macros_compile_and_keep_their_names_when_the_ranking_changes(tmp_path, compiled):
    path, names = tmp_path / "numbers.tex", ("lr=0.1", "a_b", "a-b", "模型", "50% $x$")
    frame = results(names, tasks=2)
    table = frame.ledger.table(by="model", overall="mean", digits=3, macros=path)
    text = path.read_text()
    defined = dict(re.findall(r"\\newcommand\{(\\\w+)\}\{(.*)\} %", text))
    assert len(defined) == text.count("newcommand")
    assert defined[r"\resultLrZeroPointOneOverall"] == rf"\ensuremath{{{table.overall[0]:.3f}}}"
    assert "Output written" in compiled(text + " ".join(defined))
    results(names[::-1], tasks=2).ledger.table(by="model", overall="mean", digits=3, macros=path)
    assert re.findall(r"\\newcommand\{(\\\w+)", path.read_text()) == list(defined)


def test_macros_never_replace_a_file_of_the_users(tmp_path):
    (paper := tmp_path / "paper.tex").write_text("My paper")
    with pytest.raises(LedgerError, match="left as it is"):
        results().ledger.table(macros=paper)
    assert paper.read_text() == "My paper"


def test_families_toml_and_the_shell(ledger, write, capsys):
    toml = '[family.runs]\noverall = "rank"\ndigits = 1\nlabels = { cnn = "CNN", gone = "x" }\n'
    root = write({"runs.csv": results().to_csv(index=False), "families.toml": toml})
    ledger.scan(root)
    assert main(["runs", "table", "runs", "--format", "latex", "--db", str(ledger.path)]) == 0
    assert r"$\mathbf{1.0}$" in (latex := capsys.readouterr().out) and "CNN" in latex
    (root / "families.toml").write_text(toml + 'macros = "numbers.tex"')
    ledger.table("runs")
    assert r"\resultRunsCnnOverallWins}{6}" in (root / "numbers.tex").read_text()
    (root / "families.toml").write_text(toml + 'macros = "../numbers.tex"')
    with pytest.raises(LedgerError, match=r"must be a \.tex file under"):
        ledger.table("runs")


def factorial(keep=lambda *levels: True, factors=("dropout", "augment", "ema"), seeds=4):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            **dict(zip(factors, map(bool, on), strict=True)),
            "seed": seed,
            "accuracy": 80 + 2 * on[0] + on[1] + 3 * on[0] * on[1] + rng.normal(0, 0.1),
        }
        for on in itertools.product((0, 1), repeat=len(factors))
        for seed in range(seeds)
        if keep(*on)
    )


def test_effects_are_those_of_least_squares():
    frame = factorial()
    found = frame.ledger.effects().set_index("term")
    a, b, c = (frame[name] - 0.5 for name in ("dropout", "augment", "ema"))
    design = np.column_stack([a, b, c, a * b, a * c, b * c, a * b * c, np.ones(len(a))])
    fit, (residual,), *_ = np.linalg.lstsq(design, frame.accuracy, rcond=None)
    errors = np.sqrt(residual / 24 * np.diag(np.linalg.inv(design.T @ design)))
    terms = ["dropout=True", "augment=True", "ema=True", "dropout=True × augment=True"]
    assert np.allclose(found.effect[terms], fit[:4])
    reach = (found.high - found.effect)[terms]
    assert np.allclose(reach, stats.t.ppf(0.975, 24) * errors[:4], rtol=0.05)
    assert found.low["ema=True"] < 0 < found.high["ema=True"] and len(found) == 6


def test_factors_that_change_together_are_refused():
    found = factorial(lambda a, b, c: a == b).ledger.effects().set_index("term")
    assert found.effect.isna().to_dict() == {
        "ema=True": False,
        "dropout=True": True,
        "augment=True": True,
    }
    assert found.note["dropout=True"] == "is confounded with augment"
    with pytest.raises(LedgerError, match="confounds every factor"):
        factorial(lambda a, b, c: (a + b + c) % 2).ledger.effects()


def test_one_factor_at_a_time_gives_no_interactions():
    frame = factorial(lambda *on: sum(on) < 2).ledger.effects()
    found = frame.set_index("term")
    assert len(found) == 3 and found.effect["dropout=True"] == pytest.approx(2, abs=0.2)
    assert found.note["dropout=True"] == "only at augment=False and ema=False"
    assert "cannot show these interactions" in repr(frame)


def test_effects_are_one_table_on_paper(compiled):
    latex = factorial().ledger.effects().ledger.to_latex()
    assert latex.count(r"\begin{table}") == 1 and "$+3.52$" in latex and "$ to $" in latex
    assert "Overfull" not in compiled(latex)


def test_a_half_fraction_gives_main_effects_and_no_aliased_pairs():
    half = factorial(lambda *on: sum(on) % 2 == 0, ("dropout", "augment", "ema", "mixup"))
    found = half.ledger.effects().set_index("term")
    assert len(found) == 4 and found.effect["dropout=True"] == pytest.approx(3.5, abs=0.2)


def test_factors_in_the_names_of_files(ledger, write):
    files = {
        f"results/{act}_{norm}_seed{seed}.json": json.dumps({"accuracy": 80 + a + 3 * n + seed / 9})
        for a, act in enumerate(("gelu", "relu"))
        for n, norm in enumerate(("batchnorm", "layernorm"))
        for seed in range(3)
    }
    ledger.scan(write(files))
    assert list(ledger.effects("results").effect) == pytest.approx([3, 1, 0])
    assert list(ledger.effects("results", baseline="relu_layernorm").effect[:2]) == pytest.approx(
        [-3, -1]
    )


@pytest.fixture
def pyplot():
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


def test_the_critical_difference_diagram_joins_what_it_cannot_part(pyplot):
    ax = results().ledger.plot(kind="ranks")
    bars = [list(line.get_xdata()) for line in ax.lines if line.get_linewidth() > 3]
    assert bars == [[1, 2], [2, 3]]
    assert "critical difference 1.35" in " ".join(ax.texts[-1].get_text().split())


def test_a_profile_is_the_share_of_runs_above_each_score(pyplot):
    frame = results()
    scores, shares = frame.ledger.plot(kind="profile").lines[0].get_data()
    own = frame[frame.model == "cnn"].accuracy
    assert np.allclose(shares, [(own > score).mean() for score in scores])


def test_cost_and_effects_are_drawn(pyplot):
    ax = results().ledger.compare(overall="mean", cost="train_time").ledger.plot()
    assert list(ax.lines[0].get_xdata()) == [80, 90, 100]
    ax = factorial().ledger.plot(kind="effects")
    assert ax.get_yticklabels()[0].get_text() == "dropout=True"


@pytest.fixture
def curves(ledger, write):
    lines = ["agent,env,lr,seed,step,val_reward,test_reward"]
    for agent, env, lr, seed, step in itertools.product(
        (1, 2), (1, 2), (1, 2), range(3), range(1, 5)
    ):
        reward = 10 + agent * env * lr * step + seed
        lines.append(f"{('ppo', 'sac')[agent - 1]},env{env},0.{lr},{seed},{step},{reward},{reward}")
    ledger.scan(write({"log.csv": "\n".join(lines)}))
    return lambda **flags: ledger.curves("log", "test_reward", **flags)


def test_curves_take_the_flags_of_compare(curves):
    own = curves(tune="lr", exclude="ppo", where={"condition": "env1"}, smooth=2)
    assert list(own[own.seed == 0].value) == [14, 16, 20, 24]
    overall = curves(tune="lr", overall="mean", normalize="10:110")
    assert list(overall.query("arm == 'sac' and seed == 0").value) == pytest.approx(
        [0.06, 0.12, 0.18, 0.24]
    )


@pytest.mark.parametrize("flags", [{"where": {"condition": "env1"}}, {"overall": "mean"}])
def test_a_band_is_the_interval_over_seeds(curves, pyplot, flags):
    ax = curves(tune="lr", **flags).ledger.plot()
    band = ax.collections[0].get_paths()[0].vertices
    assert np.ptp(band[band[:, 0] == 1, 1]) == pytest.approx(2 * stats.t.ppf(0.975, 2) / 3**0.5)


@pytest.mark.parametrize("kind", ["arms", "ranks", "profile"])
def test_a_picture_for_a_paper_has_no_caption(two_tasks, pyplot, kind):
    full, bare = (two_tasks.ledger.plot(kind=kind, caption=wanted) for wanted in (True, False))
    told = [
        any("Corpus" in t.get_text() for a in ax.figure.axes for t in a.texts)
        for ax in (full, bare)
    ]
    assert told == [True, False]
    assert 1 < bare.figure.get_figheight() < full.figure.get_figheight()
