"""Settings picked on validation, curves averaged, and cost."""

import pandas as pd
import pytest
from verdict_builders import NAN, also, caveat, compared, curve, rows, run, seeds

from hermes_nb import LedgerError

# By model and rate: the validation score, then the test score.
SCORES = {
    "mlp": {0.001: (0.70, 0.95), 0.01: (0.80, 0.78), 0.1: (0.75, 0.74)},
    "cnn": {0.001: (0.72, 0.71), 0.01: (0.78, 0.77), 0.1: (0.86, 0.85)},
}


def sweep(scores=SCORES):
    return pd.DataFrame(
        {"model": m, "lr": lr, "seed": s, "val_acc": val + s / 997, "test_acc": test + s / 991}
        for m, rates in scores.items()
        for lr, (val, test) in rates.items()
        for s in range(3)
    )


def codes(frame):
    return {c.code: c for c in frame.ledger.verdict.caveats}


def test_each_arm_is_picked_on_validation_and_reported_on_test():
    tuned = sweep().ledger.compare(tune="lr")
    assert tuned[["arm", "config.lr", "trials", "seeds"]].values.tolist() == [
        ["cnn", 0.1, 3, 3],
        ["mlp", 0.01, 3, 3],
    ]
    assert list(tuned.value) == pytest.approx([0.851, 0.781], abs=1e-4)
    assert tuned.ledger.verdict.kind == "clear"
    assert list(codes(tuned)) == ["edge_of_sweep"]
    assert codes(tuned)["edge_of_sweep"].arms == ("cnn",)


def test_a_rate_of_one_is_an_edge_too():
    frame = sweep().assign(lr=lambda rows: rows.lr * 10)
    assert "largest lr (1)" in codes(frame.ledger.compare(tune="lr"))["edge_of_sweep"].message


def test_a_sweep_ranked_on_test_is_no_clear_winner_and_gives_the_line():
    frame = sweep()
    plain = frame.ledger.compare()
    assert plain.ledger.verdict.kind == "likely"
    line = codes(plain)["tuned_on_test"].message.rpartition(": ")[2]
    assert eval(line, {"df": frame}).ledger.verdict.leader == "cnn"
    assert frame.drop(columns="val_acc").ledger.compare().ledger.verdict.kind == "clear"


def test_two_methods_with_rates_of_their_own_are_no_sweep():
    own = sweep({"mlp": {0.01: (0.7, 0.7)}, "cnn": {0.1: (0.8, 0.8)}})
    assert "tuned_on_test" not in codes(own.ledger.compare())


def test_each_condition_has_its_own_pick():
    other = {m: dict(zip(r, reversed(r.values()), strict=True)) for m, r in SCORES.items()}
    frame = pd.concat([sweep().assign(dataset="mnist"), sweep(other).assign(dataset="svhn")])
    tuned = frame.ledger.compare(tune="lr")
    assert list(tuned["config.lr"]) == [0.1, 0.01, 0.001, 0.01]
    assert list(frame.ledger.compare(tune="lr", overall="mean").arm) == ["cnn", "mlp"]


def test_a_tie_on_validation_is_not_settled_by_test():
    tied = sweep({"mlp": {0.01: (0.8, 0.7), 0.1: (0.8, 0.9)}, "cnn": SCORES["cnn"]})
    assert tied.ledger.compare(tune="lr").set_index("arm")["config.lr"]["mlp"] == 0.01


def test_a_setting_that_diverged_is_not_picked_for_its_survivors():
    frame = sweep()
    frame.loc[
        (frame.model == "cnn") & (frame.lr == 0.1) & (frame.seed > 0), ["val_acc", "test_acc"]
    ] = NAN
    assert frame.ledger.compare(tune="lr").set_index("arm")["config.lr"]["cnn"] == 0.01


def test_without_validation_it_asks_and_a_pick_on_test_is_not_clear():
    frame = sweep().drop(columns="val_acc")
    with pytest.raises(LedgerError, match="--select"):
        frame.ledger.compare(tune="lr")
    picked = frame.ledger.compare(tune="lr", select="test_acc")
    assert picked.ledger.verdict.kind == "likely" and "tuned_on_test" in codes(picked)


def test_unequal_numbers_of_trials_are_a_warning():
    uneven = sweep({"mlp": {0.01: (0.8, 0.7)}, "cnn": SCORES["cnn"]}).ledger.compare(tune="lr")
    assert codes(uneven)["unequal_search"].severity == "warning"


def test_a_lead_that_only_the_picking_seeds_show_is_not_clear():
    scores = {
        ("a", 0.1): [0.82, 0.82, 0.821],
        ("a", 0.2): [0.85, 0.85, 0.70],
        ("b", 0.1): [0.80, 0.801, 0.802],
    }
    frame = pd.DataFrame(
        {"model": m, "lr": lr, "seed": s, "val_acc": v - 0.01, "test_acc": v}
        for (m, lr), values in scores.items()
        for s, v in enumerate(values)
    )
    tuned = frame.ledger.compare(tune="lr")
    assert tuned.ledger.verdict.kind == "likely" and "tuning_luck" in codes(tuned)


@pytest.mark.parametrize("name", ["{model}_lr{lr}", "{model}_lr_{lr}", "{model}/lr={lr}/run"])
def test_a_rate_in_the_names_of_files(ledger, write, name):
    files = {
        f"results/{name.format(**r)}_seed{r.seed}.json": r[["val_acc", "test_acc"]].to_json()
        for _, r in sweep().iterrows()
    }
    ledger.scan(write(files))
    assert "--tune lr" in codes(ledger.compare("results"))["tuned_on_test"].message
    tuned = ledger.compare("results", tune="lr", baseline="mlp")
    assert tuned[["arm", "config.lr"]].values.tolist() == [["cnn", 0.1], ["mlp", 0.01]]


def test_families_toml_holds_the_options(ledger, write):
    toml = '[family.sweep]\ntune = "lr"\nselect = "val_acc"\n'
    ledger.scan(write({"sweep.csv": sweep().to_csv(index=False), "families.toml": toml}))
    assert list(ledger.compare("sweep").arm) == ["cnn", "mlp"]
    assert len(ledger.compare("sweep", tune="none")) == 6


CURVES = [run("A", curve("reward", [1, 2, 9, 3])), run("B", curve("reward", [2, 2, 2, 4]))]


@pytest.mark.parametrize(
    ("at", "expected"), [("mean", (3.75, 2.5)), ("last:2", (6, 3)), ("last:1", (3, 4))]
)
def test_the_mean_of_a_curve_or_of_its_end(at, expected):
    found = rows(CURVES, at=at)
    assert (found["A"].value, found["B"].value) == expected


def test_a_curve_that_is_short_or_diverged_is_not_averaged():
    others = [run("C", curve("reward", [9, 9])), run("D", curve("reward", [9, NAN, 9, 9]))]
    found = rows(CURVES + others, at="last:3")
    assert (found["C"].status, found["D"].status) == ("only 2 points", "NaN")
    assert caveat(CURVES + others[:1], "steps_differ", at="mean")
    with pytest.raises(LedgerError, match="enough steps"):
        compared(CURVES, at="last:9")


@pytest.mark.parametrize(
    ("cost", "front"), [("train_time", ["big", "small"]), ("throughput", ["big", "slow"])]
)
def test_the_pareto_front(cost, front):
    arms = {"big": (0.9, 50), "slow": (0.8, 60), "small": (0.8, 10), "poor": (0.7, 10)}
    runs = [r for arm, (acc, c) in arms.items() for r in also(seeds(arm, [acc]), cost, [c])]
    found = rows(runs + seeds("untimed", [0.5]), cost=cost)
    assert [arm for arm, row in found.items() if row.pareto] == front
    assert (found["big"].cost, found["untimed"].cost, found["untimed"].pareto) == (50, None, None)
