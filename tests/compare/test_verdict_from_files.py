"""The verdict through a scan, where curves and samples are read again from the files."""

import runpy

import numpy as np
import pytest


def history(*losses):
    return "step,val_loss,test_loss\n" + "".join(
        f"{100 * place},{loss},{loss + 0.01}\n" for place, loss in enumerate(losses, 1)
    )


BUDGETS = {
    "runs/long/metrics.csv": history(0.91, 0.62, 0.23, 0.34),
    "runs/short/metrics.csv": history(0.83, 0.54),
}


def test_checkpoints_are_read_from_the_source_files(ledger, write):
    ledger.scan(write(BUDGETS))
    (family,) = ledger.families().family
    final, early, best = (
        ledger.compare(family, "test_loss", at=at) for at in ("final", 200, "best")
    )
    assert "at 200, short leads" in final.ledger.verdict.shown[0].message
    assert (list(early.arm), early.ledger.verdict.caveats) == (["short", "long"], ())
    assert (best.value.iloc[0], best.step.iloc[0]) == (pytest.approx(0.24), 300)


def test_curves_are_one_row_per_run_metric_and_step(ledger, write):
    ledger.scan(write(BUDGETS))
    (family,) = ledger.families().family
    points = ledger.curves(family, "val_loss")
    short = points[points.arm == "short"]
    assert list(zip(short.step, short.value, strict=True)) == [(100, 0.83), (200, 0.54)]
    assert (len(points), len(ledger.curves(family))) == (6, 12)


def test_a_family_can_acknowledge_a_code(ledger, write):
    root = write(BUDGETS)
    ledger.scan(root)
    (family,) = ledger.families().family
    write({"families.toml": f'[family."{family}"]\nacknowledge = ["steps_differ"]\n'})
    found = ledger.compare(family)
    assert found.ledger.verdict.shown == ()
    assert "steps_differ" in found["flags"].iloc[0]


def test_by_pools_the_other_settings_and_says_so(ledger, write):
    files = {
        f"grid_{optimizer}_{size}.json": {
            "optimizer": optimizer,
            "batch_size": size,
            "acc": acc + size / 1000,
        }
        for optimizer, acc in (("sgd", 0.8), ("adam", 0.9))
        for size in (8, 16, 32)
    }
    ledger.scan(write(files))
    found = ledger.compare("grid", by="optimizer")
    assert (list(found.arm), list(found.seeds)) == (["adam", "sgd"], [3, 3])
    assert [c.code for c in found.ledger.verdict.shown] == ["mixed_arm"]
    assert "3 runs each" in found.ledger.verdict.text


def test_per_sample_files_are_paired(ledger, fixtures):
    ledger.scan(fixtures / "research" / "digits")
    found = ledger.compare("eval").ledger.verdict
    assert (found.kind, found.leader, found.evidence) == ("ahead_on_test_set", "svm", "samples")
    assert found.margin == pytest.approx(6 / 360)


def test_the_simulation_finds_few_false_winners_and_most_true_ones(fixtures):
    simulation = runpy.run_path(str(fixtures.parent / "benchmarks" / "verdict_simulation.py"))
    rate, ladder, rng = simulation["clear_rate"], simulation["ladder"], np.random.default_rng(0)
    assert 0 < rate(ladder(arms=2, seeds=3, gap=0), 400, rng) <= 0.055
    assert rate(ladder(arms=2, seeds=5, gap=3), 200, rng) >= 0.95
