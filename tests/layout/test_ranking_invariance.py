"""A ranking follows the numbers, not the names, the order, or what else was scanned."""

import json
import random

import pytest

import hermes_nb

LAYOUTS = ["results/study_{arm}_seed{seed}.json", "runs/{arm}/s{seed}/metrics.json", "table"]


def sweep(generator):
    return [
        (arm, seed, round(generator.random(), 6))
        for arm in range(generator.randint(2, 6))
        for seed in range(3)
    ]


def new_names(generator):
    def word():
        return "".join(generator.choices("bcdfghjkmpqvwxz", k=generator.randint(4, 7)))

    return [
        generator.choice("_-").join(word() for _ in range(generator.randint(1, 3)))
        for _ in range(6)
    ]


def ranking(write, project, layout, rows, names, beside=None):
    if layout == "table":
        files = {
            "t.csv": "method,seed,acc\n" + "".join(f"{names[a]},{s},{v}\n" for a, s, v in rows)
        }
    else:
        files = {layout.format(arm=names[a], seed=s): json.dumps({"acc": v}) for a, s, v in rows}
    root = write(files, f"{project}/mine")
    ledger = hermes_nb.Ledger(db=root.parent.parent / f"{project}.db")
    if beside:
        write(beside, f"{project}/other")
    ledger.scan(root.parent, workspace=True)
    (family,) = set(ledger.runs(project="mine")["family"])
    table = ledger.compare(family, project="mine")
    return [
        (names.index(arm), round(value, 9))
        for arm, value in zip(table["arm"], table["value"], strict=True)
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", range(6))
def test_renaming_reordering_and_a_neighbour_change_nothing(write, layout, seed):
    generator = random.Random(seed)
    rows, names = sweep(generator), new_names(generator)
    expected = ranking(write, "first", layout, rows, names)
    assert [value for _, value in expected] == sorted((v for _, v in expected), reverse=True)
    assert len(expected) == len(rows) // 3

    assert ranking(write, "renamed", layout, rows, new_names(generator)) == expected
    assert ranking(write, "shuffled", layout, generator.sample(rows, len(rows)), names) == expected
    other = {f"results/study_{names[0]}_seed{s}.json": {"acc": 0.999} for s in range(4)}
    assert ranking(write, "beside", layout, rows, names, other) == expected
