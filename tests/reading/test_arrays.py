import io
import json

import numpy as np
import pytest

import hermes_nb


def npy(values, **options):
    file = io.BytesIO()
    np.save(file, np.asarray(values, **options))
    return file.getvalue()


def npz(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def ranking(ledger, *arguments, **options):
    (family,) = ledger.families()["family"]
    table = ledger.compare(family, *arguments, **options)
    return [(row.arm, round(row.value, 6), row.seeds) for row in table.itertuples()]


def test_a_file_named_for_its_score_is_a_curve(scan):
    ledger = scan(
        {
            f"out/{arm}_seed{seed}_val_acc.npy": npy(np.linspace(0.1, top + seed / 50, 20))
            for arm, top in (("wide", 0.8), ("deep", 0.7))
            for seed in (0, 1)
        }
    )
    assert ranking(ledger) == [("wide", 0.81, 2), ("deep", 0.71, 2)]
    assert ranking(ledger, at=0) == [("deep", 0.1, 2), ("wide", 0.1, 2)]


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_the_short_dimension_of_unnamed_scores_is_an_axis(scan, turn):
    def curves(top):
        return npy(turn([np.linspace(0, top + seed, 30) for seed in range(3)]))

    ledger = scan({"results/ppo.npy": curves(100.5), "results/dqn.npy": curves(50.5)})
    with pytest.raises(hermes_nb.UndeclaredDirection, match="does not say what its numbers"):
        ranking(ledger)
    assert ranking(ledger, direction="higher") == [("ppo", 101.5, 3), ("dqn", 51.5, 3)]


def test_lists_beside_a_grid_name_its_dimensions(scan):
    grid = [[0.91, 0.92, 0.93], [0.81, 0.82, 0.83]]
    ledger = scan({"grid.npz": npz(acc=grid, methods=["ox", "yak"], seeds=[7, 8, 9], lr=0.1)})
    assert ranking(ledger) == [("ox", 0.92, 3), ("yak", 0.82, 3)]
    assert set(ledger.runs()["config.lr"]) == {0.1}


def test_keys_that_name_no_score_are_arms(scan):
    ledger = scan({"accuracy.npz": npz(ox=[0.91, 0.93], yak=[0.81, 0.83])})
    assert ranking(ledger) == [("ox", 0.92, 2), ("yak", 0.82, 2)]


def test_an_archive_reads_as_the_same_json(scores):
    content = {"epochs": [1, 2, 3], "val_loss": [0.9, 0.5, 0.4], "test_acc": 0.75}
    found = scores({"runs/a.npz": npz(**content), "runs/b.json": json.dumps(content)})
    assert found == {
        (arm, name): value
        for arm in "ab"
        for name, value in (("val_loss", 0.4), ("test_acc", 0.75))
    }


def test_a_structured_array_is_a_table(scores):
    rows = npy([("ox", 0.91), ("yak", 0.81)], dtype=[("model", "S8"), ("acc", "f4")])
    assert scores({"results.npy": rows}) == {("ox", "acc"): 0.91, ("yak", "acc"): 0.81}


def test_the_numbers_of_a_metrics_file_are_not_averaged(scores):
    found = scores({f"results/{arm}/metrics.npy": npy([0.41, 0.38]) for arm in ("ox", "yak")})
    assert found["ox", "value1"] == 0.41
    assert found["ox", "value2"] == 0.38


def test_evaluations_of_stable_baselines_are_means_of_episodes(scan):
    def evaluations(last):
        returns = [[0.0, 2.0], [500.0, 502.0], [last - 1, last + 1]]
        return npz(timesteps=[100, 200, 300], results=returns, ep_lengths=np.full((3, 2), 9))

    ledger = scan(
        {
            f"runs/{arm}/seed_{seed}/evaluations.npz": evaluations(last + seed)
            for arm, last in (("ppo", 200), ("a2c", 100))
            for seed in (0, 1)
        }
    )
    assert ranking(ledger, direction="higher") == [("ppo", 200.5, 2), ("a2c", 100.5, 2)]
    assert {value for _, value, _ in ranking(ledger, direction="higher", at=200)} == {501}


def test_weights_data_and_predictions_are_no_runs(scan):
    noise = np.random.default_rng(0).random
    ledger = scan(
        {
            "data/train.npy": npy(noise(50)),
            "results/y_true.npy": npy(noise(50)),
            "results/pred.npy": npy(noise(50)),
            "results/ppo.npy": npy(noise((200, 200))),
            "results/net.npz": npz(weight=noise((4, 4)), bias=noise(4)),
        }
    )
    assert ledger.runs().empty


def test_a_huge_array_is_judged_by_its_header(scan):
    file = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(file, header)
    (reason,) = scan({"val_loss.npy": file.getvalue()}).problems()["reason"]
    assert "LEDGER_MAX_ARRAY_VALUES" in reason


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (npy({"acc": 0.9}, dtype=object), "pickled objects"),
        (npy(np.linspace(0, 1, 50))[:-40], "not a whole NumPy file"),
        (b"", "not a whole NumPy file"),
    ],
    ids=["pickle", "cut", "empty"],
)
def test_what_cannot_be_read_is_a_problem(scan, content, reason):
    (found,) = scan({"results/wide_acc.npy": content}).problems()["reason"]
    assert reason in found


def test_a_map_of_classes_or_of_depth_is_no_average_precision(scan):
    values = [0.2543, 0.1741, 0.8833]
    files = {"label_class_map.json": {"ox": values, "yak": values[::-1]}}
    assert scan(files | {"depth_map.npy": npy(values)}).runs().empty
