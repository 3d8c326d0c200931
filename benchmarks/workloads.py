"""Generated folders of results. The numbers are seeded noise: only their shape matters."""

import json
import random
from itertools import product

SCORES = ("loss", "acc", "f1", "precision", "recall", "auc", "mae", "rmse", "ece", "nll")
METRICS = [f"val_{score}" for score in SCORES]
SEEDS = 5


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def word(number):
    """A name of letters alone, so that it is not taken for a setting or a seed."""
    letters = ""
    for _ in range(3):
        number, syllable = divmod(number, 50)
        letters += "bdfgklmnrz"[syllable // 5] + "aeiou"[syllable % 5]
    return letters


def settings(arm, seed):
    return {
        "seed": seed,
        "lr": (arm + 1) / 100_000,
        "optimizer": "adamw",
        "batch_size": 64,
        "epochs": 20,
        "dropout": 0.1,
        "n_layers": 6,
        "n_heads": 8,
        "d_model": 512,
        "weight_decay": 0.01,
        "warmup_steps": 500,
        "scheduler": "cosine",
        "activation": "gelu",
        "grad_clip": 1.0,
        "dataset": "wikitext2",
    }


def json_results(folder, runs, family_size=50, one_folder=False):
    """A JSON file of 20 metrics and a YAML file of 15 settings for each run."""
    noise = random.Random(0)
    names = [*METRICS, *(f"test_{score}" for score in SCORES)]
    for number in range(runs):
        family, place = divmod(number, family_size)
        arm, seed = divmod(place, SEEDS)
        stem = f"{word(family)}_{word(arm + 60_000)}_seed{seed}"
        stem = stem if one_folder else f"{word(family)}/{stem}"
        write(folder / f"results/{stem}.json", json.dumps({n: noise.random() for n in names}))
        lines = (f"{key}: {value}\n" for key, value in settings(arm, seed).items())
        write(folder / f"configs/{stem}.yaml", "".join(lines))


def tracked_runs(runs, steps):
    """Each run's name, settings and rows of ten metrics, for a tracker to record."""
    noise = random.Random(0)
    for number in range(runs):
        arm, seed = divmod(number, SEEDS)
        rows = [{name: noise.random() for name in METRICS} for _ in range(steps)]
        yield f"{word(arm)}_seed{seed}", dict(list(settings(arm, seed).items())[:5]), rows


def images(folder, count):
    """A small project with a dataset in it."""
    json_results(folder, 50)
    for label, number in product(range(100), range(count // 100)):
        write(folder / f"data/train/{word(label)}/{number}.jpg", "")


def big_file(folder, name, megabytes):
    """A small project with one file of predictions, or one training log."""
    json_results(folder, 50)
    noise = random.Random(0)

    def line(number):
        if name.endswith(".log"):
            return f"step {number} | loss={noise.random():.4f} | acc={noise.random():.4f}\n"
        text = " ".join(word(noise.randrange(9999)) for _ in range(12))
        if name.endswith(".csv"):
            return f"{number},{text},{text},{number % 3 // 2}\n"
        record = {"id": number, "prediction": text, "target": text, "correct": number % 3 // 2}
        return json.dumps(record) + ("\n" if name.endswith(".jsonl") else ",")

    suffix = name.partition(".")[2]
    with open(folder / name, "w") as file:
        size = file.write({"json": "[", "csv": "id,prediction,target,correct\n"}.get(suffix, ""))
        number = 0
        while size < megabytes * 1e6:
            size += file.write(line(number := number + 1))
        file.write(line(0)[:-1] + "]" if suffix == "json" else "")


def long_logs(folder, lines):
    """Two arms' training logs, with so many step lines between them."""
    noise = random.Random(0)
    for arm in ("baseline", "ours"):
        steps = (
            f"step {step} | loss={noise.random():.4f} | acc={noise.random():.4f}\n"
            for step in range(1, lines // 2 + 1)
        )
        write(folder / f"logs/{arm}.log", "".join(steps))
