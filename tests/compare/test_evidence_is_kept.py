"""Runs are dropped, merged or averaged only on evidence other than their scores, and it is said."""

import io
import json
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from verdict_builders import HIGH, LOW, caveat, run, seeds, verdict

import hermes_nb
from hermes_nb.model import Metric, Run
from hermes_nb.readers import summary_rows
from hermes_nb.trackers import join_twins

COLLAPSED = -0.032667968348576715
SWEEP = {
    f"runs/{arm}_seed{seed}.json": {"acc": base + seed / 1000}
    for arm, base in (("base", 0.801), ("x", 0.851))
    for seed in range(3)
}


def compared(ledger, *arguments):
    (family,) = ledger.families().family
    return ledger.compare(family, *arguments)


def seeds_of(frame):
    return dict(zip(frame.arm, frame.seeds, strict=True))


def said(frame):
    return " ".join(each.message for each in frame.ledger.verdict.shown)


@pytest.fixture(params=["file", "frame"])
def from_table(request, scan):
    def compare(text, *arguments):
        if request.param == "file":
            return compared(scan({"results.csv": text}), *arguments)
        return pd.read_csv(io.StringIO(text)).ledger.compare(*arguments)

    return compare


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


LAYOUTS = {
    "a file each": lambda rows: {f"runs/{a}_seed{s}.json": {"reward": v} for a, s, v in rows},
    "a folder each": lambda rows: {f"runs/{a}/s{s}/eval.json": {"reward": v} for a, s, v in rows},
    "one table": lambda rows: {"runs.csv": table("method,seed,reward", rows)},
    "records": lambda rows: {
        "runs.json": [{"method": a, "seed": s, "reward": v} for a, s, v in rows]
    },
    "nested": lambda rows: {
        "runs.json": {
            arm: {f"seed{s}": {"reward": v} for a, s, v in rows if a == arm} for arm, _, _ in rows
        }
    },
    "a table a seed": lambda rows: {
        f"runs/all_seed{seed}.csv": table(
            "method,reward", [(a, v) for a, s, v in rows if s == seed]
        )
        for _, seed, _ in rows
    },
}


@st.composite
def tied_sweeps(draw):
    """Scores from a pool of one to three values, so that most of them are equal."""
    names = st.sampled_from(["mean", "max", "sum", "cls", "attn", "ours", "base"])
    arms = draw(st.lists(names, min_size=2, max_size=4, unique=True))
    values = st.sampled_from([COLLAPSED, 0.0, 0.5, 1.0, 0.7134567891, 21.0])
    pool = st.sampled_from(draw(st.lists(values, min_size=1, max_size=3)))
    count = draw(st.integers(2, 5))
    return [(arm, seed, draw(pool)) for arm in arms for seed in range(count)]


def scanned(files):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            path = Path(folder, "project", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        ledger = hermes_nb.Ledger(db=Path(folder, "hermes.db"))
        ledger.scan(Path(folder, "project"))
        return compared(ledger, "reward")


def expected_seeds(rows):
    return pd.Series([arm for arm, _, _ in rows]).value_counts().to_dict()


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=12)
@given(rows=tied_sweeps())
def test_equal_scores_never_change_the_number_of_seeds_in_files(layout, rows):
    assert seeds_of(scanned(LAYOUTS[layout](rows))) == expected_seeds(rows)


@given(rows=tied_sweeps(), draw=st.sampled_from(["seed", "fold"]))
def test_equal_scores_never_change_the_number_of_seeds_in_a_frame(rows, draw):
    frame = pd.DataFrame(rows, columns=["method", draw, "reward"])
    found = frame.ledger.compare("reward")
    assert seeds_of(found) == expected_seeds(rows)
    means = frame.groupby("method").reward.mean()
    assert list(found.value) == pytest.approx(list(means[found.arm]))


def test_seeds_that_collapsed_to_one_score_weigh_on_their_arm(scan):
    values = {"ours": [COLLAPSED] * 5 + [0.95, 0.96, 0.97], "base": [0.5, 0.52, 0.54]}
    rows = [(arm, seed, v) for arm in values for seed, v in enumerate(values[arm])]
    found = compared(scan(LAYOUTS["a file each"](rows)))
    assert list(zip(found.arm, found.seeds, strict=True)) == [("base", 3), ("ours", 8)]
    assert found.value.iloc[1] == pytest.approx(sum(values["ours"]) / 8)
    assert "in 5 of 8 runs" in said(found)


def test_one_name_with_two_recorded_seeds_is_two_draws():
    runs = [run("A", Metric("acc", 0.9), seed=0, name=f"r{n}", config={"seed": n}) for n in (1, 2)]
    assert caveat(runs, "duplicate_runs") is None


@pytest.mark.parametrize(
    "text",
    [
        "pooling,acc\ncls,0.80\nattn,0.84\nmean,0.82\n",
        "method,acc\ncls,0.80\nattn,0.84\nmean,0.82\n",
        "method,acc\nVote,0.80\nStack,0.84\nAverage,0.82\n",
        "readout,acc\ncls,0.80\nattn,0.84\nMean,0.82\n",
        "method,acc\ncls,0\nattn,0\nsum,0\n",
        "model,acc\nvit,0.8\nmlp,0.8\nmax,0.8\n",
    ],
)
def test_an_arm_named_as_a_statistic_stays_whatever_it_scores(from_table, text):
    assert len(from_table(text, "acc")) == 3


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("method,acc\nox,0.8\nelk,0.84\nmean,0.82\nstd,0.02\nmax,0.84\n", [0.8, 0.84]),
        ("method,seed,acc\nox,0,0.8\nelk,0,0.84\nmean,,0.82\n", [0.8, 0.84]),
        ("run,acc\n1,0.8\n2,0.84\nmean,0.82\n", [0.8, 0.84]),
        ("model,seed,acc\nox,0,0.8\nox,mean,0.8\n", [0.8]),
    ],
)
def test_the_form_of_a_table_marks_its_summaries(scan, text, values):
    assert sorted(scan({"results.csv": text}).metrics().value) == values


def test_each_row_is_read_a_bounded_number_of_times(scan, monkeypatch):
    calls = []
    monkeypatch.setattr(summary_rows, "number", lambda cell: calls.append(cell) or cell)
    rows = [(arm, 0.5 + n / 1e4) for arm in ("cls", "attn", "max") for n in range(200)]
    rows.append(("Overall", 0.51))
    assert len(scan({"results.csv": table("method,acc", rows)}).runs()) == 600
    assert 0 < len(calls) < 10 * len(rows)


COPIES = [
    "x_seed2 copy.json",
    "x_seed2 copy 2.json",
    "x_seed2 (1).json",
    "x_seed2(1).json",
    "x_seed2 - Copy (2).json",
    "x_seed2 - Kopie.json",
    "Copy of x_seed2.json",
    "Copy of x_seed2 (1).json",
    "x_seed2-Copy1.json",
    "x_seed2.bak.json",
    "x_seed2 (Ann's conflicted copy 2024-05-01).json",
]


@pytest.mark.parametrize("name", [*COPIES, "x_seed2_copy.json", "x_seed2 2.json"])
def test_a_copy_counts_once_and_is_named(scan, name):
    ledger = scan(SWEEP | {f"runs/{name}": SWEEP["runs/x_seed2.json"]})
    found = compared(ledger)
    assert (seeds_of(found), found.ledger.verdict.kind) == ({"x": 3, "base": 3}, "clear")
    assert name in said(found)
    assert ledger.problems().empty


@pytest.mark.parametrize("name", COPIES[::3])
def test_a_copy_that_differs_is_a_problem_and_a_doubt(scan, name):
    ledger = scan(SWEEP | {f"runs/{name}": {"acc": 0.99}})
    found = compared(ledger)
    assert (seeds_of(found), found.ledger.verdict.kind) == ({"x": 3, "base": 3}, "likely")
    assert name in said(found)
    assert "differs" in ledger.problems().reason.item()


def test_a_copied_folder_counts_once(scan):
    copied = {path.replace("runs/", "runs copy/"): content for path, content in SWEEP.items()}
    assert len(scan(SWEEP | copied).runs()) == 6


def test_a_copied_tracker_folder_counts_once(scan):
    state = {"log_history": [{"step": 10, "eval_loss": 0.5}], "global_step": 10, "max_steps": 10}
    files = {f"out/{name}/trainer_state.json": state for name in ("ox", "ox (1)", "elk")}
    assert sorted(scan(files).runs().arm) == ["elk", "ox"]


@pytest.mark.parametrize(
    "files",
    [
        {"r/lstm.json": {"acc": 0.5}, "r/lstm_copy.json": {"acc": 0.6}},
        {"r/ox.json": {"acc": 0.5}, "r/ox 2.json": {"acc": 0.5}},
        {"r/ox/seed0.json": {"acc": 0.0}, "r/ox_old/seed0.json": {"acc": 0.0}},
        {"r/a (1).json": {"acc": 0.5}, "r/a (2).json": {"acc": 0.5}},
        {"r/a.json": {"acc": 0.5, "lr": 0.1}, "r/a (1).json": {"acc": 0.5, "lr": 0.2}},
        {"r/a.json": {"acc": 0.5, "seed": 0}, "r/a (1).json": {"acc": 0.5, "seed": 1}},
    ],
)
def test_what_only_resembles_a_copy_is_a_run(scan, files):
    assert len(scan(files).runs()) == 2


def test_a_longer_version_of_a_table_is_kept_and_pointed_out(scan):
    text = "model,acc\nox,0.5\nelk,0.6\n"
    ledger = scan({"scores.csv": text, "scores (1).csv": text + "emu,0.7\n"})
    assert 0.7 in set(ledger.metrics().value)
    family = ledger.runs().set_index("name").family["scores/ox"]
    assert "scores (1).csv" in said(ledger.compare(family))


def rerun(first):
    blocks = (("base", 0.8), ("ours", first), ("ours", 0.86))
    return [(arm, seed, level + seed / 1000) for arm, level in blocks for seed in range(3)]


@pytest.mark.parametrize("draw", ["seed", "fold"])
@pytest.mark.parametrize(("first", "kind"), [(0.6, "likely"), (0.85, "clear")])
def test_the_later_rows_of_a_rerun_count(from_table, draw, first, kind):
    found = from_table(table(f"model,{draw},acc", rerun(first)))
    assert (list(found.value), list(found.seeds)) == (pytest.approx([0.861, 0.801]), [3, 3])
    assert found.ledger.verdict.kind == kind
    assert "only the last of each" in said(found)


RERUNS = {
    "a log": lambda rows: {"r.log": "".join(f"model={a} seed={s} acc={v}\n" for a, s, v in rows)},
    "a table of curves": lambda rows: {
        "r.csv": table(
            "model,seed,epoch,acc",
            [(a, s, epoch, v - (4 - epoch) / 10) for a, s, v in rows for epoch in range(5)],
        )
    },
}


@pytest.mark.parametrize("layout", RERUNS)
@pytest.mark.parametrize(("first", "kind"), [(0.6, "likely"), (0.95, "clear")])
def test_a_rerun_inside_a_log_or_a_curve_replaces_the_first(scan, layout, first, kind):
    ledger = scan(RERUNS[layout](rerun(first)))
    found = compared(ledger)
    assert (list(found.value), found.ledger.verdict.kind) == (pytest.approx([0.861, 0.801]), kind)
    assert f"0.860 in place of {first:.3f}" in said(found)
    if layout != "a log":
        assert ledger.compare("r", at="best").value.iloc[0] == pytest.approx(0.861)


def test_a_recap_and_a_false_start_replace_nothing(scan):
    rows = rerun(0.86)
    curves = RERUNS["a table of curves"](rows[:6])["r.csv"]
    curves = curves.replace("acc\n", "acc\nours,0,0,0.1\nours,0,1,0.2\n")
    ledger = scan(RERUNS["a log"](rows) | {"curves.csv": curves})
    for family, codes in (("r", []), ("curves", ["history_replaced"])):
        found = ledger.compare(family).ledger.verdict
        assert (found.kind, [caveat.code for caveat in found.shown]) == ("clear", codes)


def test_a_saved_mean_that_is_not_counted_is_named(scan):
    found = compared(scan(SWEEP | {"runs/x.json": {"acc": 0.852}}))
    assert seeds_of(found) == {"x": 3, "base": 3}
    assert "saved mean of the seeds: runs/x." in said(found)


def test_a_time_orders_reruns_before_their_place_does(from_table):
    rows = [(*row, f"2024-05-{20 - n}T10:00:00") for n, row in enumerate(rerun(0.9))]
    found = from_table(table("model,seed,acc,timestamp", rows))
    assert list(found.value) == pytest.approx([0.901, 0.801])


def test_separate_reruns_that_would_change_the_leader_block_the_verdict():
    old = [run("A", Metric("acc", 80.0 + n / 10), seed=n, name=f"old{n}") for n in range(3)]
    found = verdict([*seeds("A", HIGH), *old, *seeds("B", LOW)])
    assert found.kind == "not_comparable"
    assert "runs of one seed disagree" in found.text


@pytest.mark.parametrize(
    ("recorded", "kind"),
    [
        (lambda seed: {"seed": 0}, "likely"),
        (lambda seed: {"config": {"random_state": 42}}, "likely"),
        (lambda seed: {"seed": min(seed, 1)}, "likely"),
        (lambda seed: {"seed": 100 + seed}, "clear"),
        (lambda seed: {"data_seed": 0}, "clear"),
        (lambda seed: {"seed": 0, "init_seed": seed}, "clear"),
    ],
)
def test_a_recorded_seed_that_never_varies_caps_the_win(scan, recorded, kind):
    found = compared(scan({path: v | recorded(int(path[-6])) for path, v in SWEEP.items()}))
    assert (found.ledger.verdict.kind, list(found.seeds)) == (kind, [3, 3])
    assert ("seed_not_varied" in found["flags"].iloc[0]) == (kind == "likely")


@pytest.mark.parametrize(
    "other",
    [
        "Café_net",
        "café-net",
        "**café_net**",
        "cafe\u0301_net",
        "\x1b[32mcafé_net\x1b[0m",
        "\\textbf{café_net}",
        "café_net\u200b",
    ],
)
def test_spellings_that_share_out_the_seeds_are_one_arm(scan, other):
    arms = [("base", 0), ("base", 1), ("café_net", 0), ("café_net", 1), (other, 2)]
    records = [{"model": a, "seed": s, "acc": 0.5 + n / 50} for n, (a, s) in enumerate(arms)]
    for found in (compared(scan({"r.json": records})), pd.DataFrame(records).ledger.compare()):
        assert seeds_of(found) == {"café_net": 3, "base": 2}
        assert "is also written" in said(found)


def test_spellings_with_the_same_seeds_stay_apart_under_a_warning():
    found = verdict(seeds("LoRA", HIGH) + seeds("lora", LOW))
    assert (found.leader, found.shown[0].code) == ("LoRA", "arm_spelling")


@pytest.mark.parametrize("pair", [("A", "A*"), ("t=1", "t=-1"), ("1-2", "12"), ("x2", "x²")])
def test_names_that_differ_in_more_than_spelling_are_two_arms(pair):
    runs = [run(arm, Metric("acc", 0.5 + n / 10), seed=n) for n, arm in enumerate(pair)]
    assert caveat(runs, "arm_spelling") is None


@pytest.mark.parametrize("count", ["n", "n_samples", "n_test", "count"])
def test_an_sd_is_not_divided_by_the_size_of_a_dataset(from_table, count):
    found = from_table(f"model,rmse,rmse_std,{count}\nox,3.1,0.4,5000\nelk,3.2,0.4,5000\n")
    assert (found.ledger.verdict.kind, found.ledger.verdict.interval) == ("unreplicated", None)


@pytest.mark.parametrize(("count", "evidence"), [("n", "none"), ("count", "stated")])
def test_a_bare_mean_and_sd_go_only_with_a_summarys_own_count(scan, count, evidence):
    ledger = scan({"r.csv": f"model,mean,sd,{count}\nox,3.1,0.4,5000\nelk,3.2,0.4,5000\n"})
    assert ledger.compare("r", direction="lower").ledger.verdict.evidence == evidence


@pytest.mark.parametrize(
    ("columns", "cells", "half_width"),
    [
        ("n_samples,n_folds", "5000,5", 0.583),
        ("n,n_seeds,n_folds", "5000,5,10", 0.583),
        ("n", "5", 0.583),
        ("n_episodes", "100", 0.111),
        ("count", "5", 0.583),
    ],
)
def test_an_sd_is_divided_by_the_count_that_it_is_over(from_table, columns, cells, half_width):
    text = f"model,reward,reward_std,{columns}\nox,3.1,0.4,{cells}\nelk,3.2,0.4,{cells}\n"
    low, high = from_table(text).ledger.verdict.interval
    assert (high - low) / 2 == pytest.approx(half_width, abs=1e-3)


@pytest.mark.parametrize(("sd", "evidence"), [(0.05, "none"), (0.001, "count"), (0.39, "stated")])
def test_an_accuracy_is_no_surer_than_its_stated_sd(from_table, sd, evidence):
    found = from_table(f"model,acc,acc_std,n\nox,0.80,{sd},5000\nelk,0.82,{sd},5000\n")
    assert found.ledger.verdict.evidence == evidence


@pytest.mark.parametrize(
    "files",
    [
        {"r/ox_seed10.json": {"acc": 0.5}, "r/t.csv": "model,seed,acc\nox,0,0.5\nox,1,0.5\n"},
        {"r/ox.json": {"acc": 0.5}, "r/t.csv": "model,acc\nox,0.5\nox,0.5\n"},
        {
            "r/t.csv": "model,acc\nox,1.0\nelk,1.0\n",
            "r/ox_big.json": {"acc": 1.0},
            "r/elk_big.json": {"acc": 1.0},
        },
        {
            "r/mnist.csv": "model,acc\nox,0.987\nelk,0.987\n",
            "r/svhn/ox.json": {"acc": 0.987},
            "r/svhn/elk.json": {"acc": 0.987},
        },
        {
            "r/ox_seed0.json": {"acc": 0.5},
            "r/t_seed1.csv": "model,acc\nox,0.5\nelk,0.5\n",
            "r/elk_seed0.json": {"acc": 0.5},
        },
    ],
)
def test_a_table_of_other_runs_with_equal_scores_is_no_rollup(scan, files):
    assert len(scan(files).runs()) == len(files) + 1


def test_seeds_inside_one_hydra_job_are_each_a_run(scan):
    files = {}
    for job, arm in enumerate(("ox", "elk")):
        home = f"multirun/2024-05-01/10-00-00/{job}"
        files[f"{home}/.hydra/config.yaml"] = f"model: {arm}\nseed: 0\n"
        files[f"{home}/.hydra/overrides.yaml"] = f"- model={arm}\n"
        files |= {f"{home}/seed{seed}/metrics.json": {"acc": 0.5} for seed in range(3)}
    assert len(scan(files).metrics()) == 6


@pytest.mark.parametrize(
    ("names", "configs", "count"),
    [
        (("a", "b"), ({"lr": 0.1}, {"lr": 0.1}), 1),
        (("a", "b"), ({"lr": 0.1}, {"lr": 0.2}), 2),
        (("a", "b"), ({"random_state": 1}, {"random_state": 2}), 2),
        (("a_seed1", "a_seed2"), ({}, {}), 2),
        (("a_seed1", "b"), ({}, {"seed": 2}), 2),
    ],
)
def test_equal_losses_never_join_records_that_contradict_each_other(names, configs, count):
    loss = (Metric("loss", 0.6931471805),)
    runs = [
        Run(name=name, source_path=f"{store}/{name}/log", adapter=tool, config=config, metrics=loss)
        for name, config, (tool, store) in zip(
            names, configs, (("wandb", "wandb"), ("tensorboard", "runs")), strict=True
        )
    ]
    assert len(join_twins(runs)) == count
