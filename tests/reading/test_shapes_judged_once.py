"""What is remembered of a shape gives what reading each file in full would."""

import json
import random

from hermes_nb.readers import reader

KEYS = ["acc", "val_loss", "test/f1", "time", "value", "score", "vit_acc", "mlp_acc", "acc_std",
        " loss", "lr", "best_epoch", "n", "seed", "spin", "error", "reward", "mean"]  # fmt: skip
VALUES = [0.0, 1.0, 0.5, 0.912345, -1.0, 250.0, float("nan"), float("inf")]
PATHS = ["results/wide_seed1.json", "data/train/0001.json", "configs/wide.json", "wide_acc.json",
         "runs/wide/step_100.json", "wide_predictions.json", "runs/wide/metrics.json",
         "metadata.json", "inputs/stats.json"]  # fmt: skip


def test_a_flat_object_reads_as_it_would_in_full(monkeypatch):
    noise = random.Random(0)
    shapes = [noise.sample(KEYS, noise.randint(1, 3)) for _ in range(150)]
    documents = [{key: noise.choice(VALUES) for key in keys} for keys in shapes * 2]
    cases = [(json.dumps(document), path) for document in documents for path in PATHS]
    quick = [repr(list(reader._read_json(*case).runs)) for case in cases]
    assert sum(reader._are_just_scores(tuple(keys)) for keys in shapes) > 10
    monkeypatch.setattr(reader, "_are_just_scores", lambda keys: False)
    assert quick == [repr(list(reader._read_json(*case).runs)) for case in cases]
