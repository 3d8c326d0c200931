"""Every view agrees with the table: curves, an opened arm, the overview, settings and exports."""

import csv
import io
import json
from dataclasses import replace

import matplotlib
import pandas as pd
import pytest
from matplotlib import pyplot

from hermes_nb.compare import compare
from hermes_nb.compare.report import Caveat, Request
from hermes_nb.model import Curve, Metric, Run
from hermes_nb.views import frames
from hermes_nb.views.export import FORMATS, as_data, render
from hermes_nb.views.plots import plot_curves
from hermes_nb.views.provenance import CurveTables


@pytest.fixture(autouse=True)
def no_windows():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def caption(ax):
    return " ".join(" ".join(text.get_text() for text in ax.texts).split())


def ends(ax):
    """The last value of each arm's line, by its name in the legend."""
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    means = [line for line in ax.lines if line.get_linewidth() > 1]
    return dict(zip(names, (line.get_ydata()[-1] for line in means), strict=False))


def history(metric, values, **fields):
    steps = [{"step": n, metric: v, "train_loss": v / 2} for n, v in enumerate(values, 1)]
    return {**fields, "history": steps}


def training(metric="val_loss"):
    """`ours` was run at two rates, and a failed run of `base` ended on a flattering value."""
    files = {"results/fit_base_seed3.json": history(metric, [2, 1, 0.01], status="failed")}
    for seed in range(3):
        noise = seed / 100
        files[f"results/fit_base_seed{seed}.json"] = history(
            metric, [2, 0.3 + noise, 0.8 + noise], status="finished", lr=0.1
        )
        for first, lr, last in ((0, 0.1, 0.7), (3, 0.5, 1.5)):
            files[f"results/fit_ours_seed{first + seed}.json"] = history(
                metric, [2, 1, last + noise], status="finished", lr=lr
            )
    return files


@pytest.mark.parametrize("metric", ["val_loss", "zest_score"])
def test_each_curve_ends_at_its_arms_value_in_the_table(scan, metric):
    ledger = scan(training(metric))
    table = ledger.compare("fit", metric, direction="lower")
    expected = dict(zip(table["arm"], table["value"], strict=True))
    assert expected.keys() == {"base", "ours (lr=0.1)", "ours (lr=0.5)"}
    points = ledger.curves("fit", metric)
    assert set(points["arm"]) == expected.keys() and "failed" in set(points["status"])
    for frame in (points, points[points["step"] > 1]):
        ax = frame.ledger.plot()
        assert ends(ax) == pytest.approx(expected)
        assert "fit_base_seed3 (failed)" in caption(ax)


def test_curves_that_lost_their_runs_still_leave_out_a_failed_one(scan):
    points = scan(training()).curves("fit", "val_loss")
    assert ends(pd.DataFrame(points.to_dict("list")).ledger.plot())["base"] == pytest.approx(0.81)


def test_curves_of_every_metric_draw_the_one_that_the_table_ranks(scan):
    ax = scan(training()).curves("fit").ledger.plot()
    assert ax.get_ylabel().startswith("val_loss") and "train_loss" in caption(ax)
    assert ends(ax)["base"] == pytest.approx(0.81)


def drawn(*specs):
    """The plot and the table of runs given as (arm, seed, status, curve)."""
    runs = [
        Run(
            name=f"run{n}",
            source_path=f"run{n}",
            arm=arm,
            seed=seed,
            status=status,
            metrics=(Metric("loss", curve[-1], curve=Curve(range(len(curve)), curve)),),
        )
        for n, (arm, seed, status, curve) in enumerate(specs)
    ]
    table = compare(runs, Request("study", "loss"))
    tables = CurveTables("loss", lambda *_: table)
    return frames.curves_frame(runs, "loss", tables=tables).ledger.plot(), table


def test_a_seed_that_was_run_twice_weighs_as_in_the_table():
    ax, table = drawn(*(("a", s, "finished", [9, v]) for s, v in [("0", 1), ("0", 2), ("1", 6)]))
    assert ends(ax) == {"a": table.rows[0].value} and table.rows[0].seeds == 2


def test_an_arm_that_is_not_ranked_has_its_runs_and_no_mean():
    ax, _ = drawn(
        ("a", "0", "finished", [3, 2]), ("b", "0", "unfinished", [1]), ("b", "1", "unfinished", [5])
    )
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "b (unfinished)"]
    assert [list(line.get_ydata()) for line in ax.lines] == [[3, 2], [1], [5]]
    assert all(line.get_marker() == "o" for line in ax.lines)


@pytest.mark.parametrize(("at", "values"), [("best", [0.3, 0.31, 0.32]), (1, [2, 2, 2])])
def test_an_opened_arm_lists_the_values_that_were_ranked(scan, at, values):
    comparison = frames.comparison_of(scan(training()).compare("fit", at=at))
    runs = frames.arm_frame(comparison, "base")
    assert runs["counted"].tolist() == ["yes", "yes", "yes", "no: failed"]
    assert runs["value"].tolist()[:3] == pytest.approx(values) and "final" not in repr(runs)
    assert len(frames.arm_frame(comparison, "ours (lr=0.5)")) == 3


def test_the_settings_that_differ_are_those_of_the_tables_arms(scan):
    table = scan(training()).compare("fit")
    assert table.ledger.diff()[["arm", "config.lr"]].equals(table[["arm", "config.lr"]])


@pytest.mark.parametrize("seeds", [1, 3])
def test_an_exact_tie_in_the_overview_is_a_tie(ranked, seeds):
    tasks = {task: [0.5, 0.6, 0.7][:seeds] for task in ("t1", "t2", "t3", "t4")}
    frame = ranked({"a": tasks, "b": tasks | {"t4": [0.1, 0.11, 0.12][:seeds]}})
    lines = {line.split()[0]: line.split()[1:] for line in repr(frame).splitlines() if "  " in line}
    assert lines["t1"][:4] == ["tie", "a", "=", "b"] and "tie" not in lines["t4"]
    assert "A tie on t1, t2 and t3." in " ".join(repr(frame).split())
    assert [verdict["tied"] for verdict in as_data(frame)["verdicts"]] == [["a", "b"]] * 3 + [[]]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("lacking", [["zoo"], [f"zoo{letter}" for letter in "abcdefg"]])
def test_every_export_names_each_condition_that_lacks_the_metric(make_runs, format, lacking):
    runs = make_runs({"a": {"iris": [1, 2]}, "b": {"iris": [3, 4]}})
    runs += make_runs({"a": dict.fromkeys(lacking, (1, 2))}, "rmse")
    frame = frames.comparison_frame(compare(runs, Request("study", "accuracy")))
    assert all(name in render(frame, format) for name in lacking)
    assert all(name in caption(frame.ledger.plot()) for name in lacking)


def noted(ranked, conditions):
    """A comparison in whose last condition a note changed the number of the last arm."""
    tasks = [f"t{n}" for n in range(conditions)]
    frame = ranked({f"a{n}": dict.fromkeys(tasks, (n, n + 0.1)) for n in range(9)})
    comparison = frames.comparison_of(frame)
    note = Caveat("repeated", "note", ("a0",), "Halved.", changes_numbers=True)
    *others, last = comparison.verdicts
    last = replace(last, caveats=(*last.caveats, note), shown=(*last.shown, note))
    return frames.comparison_frame(replace(comparison, verdicts=(*others, last)))


@pytest.mark.parametrize("conditions", [1, 2, 6])
def test_a_note_that_changed_a_number_is_in_sight_and_in_every_export(ranked, conditions):
    frame = noted(ranked, conditions)
    assert [format for format in FORMATS if "Halved." not in render(frame, format)] == []
    assert "Halved." in repr(frame) and "Halved." in frame._repr_html_().partition("<details")[0]
    rows = csv.DictReader(io.StringIO(render(frame, "csv")))
    with_note = [(row["condition"], row["arm"]) for row in rows if row["notes"]]
    assert with_note == [(f"t{conditions - 1}", "a0")]


def ablation(values):
    return {
        f"results/abl_{arm}_seed{seed}.json": {
            "config": {"dropout": value},
            "val_acc": 0.7 + place / 10 + seed / 100,
        }
        for place, (arm, value) in enumerate(zip(["aa", "bb", "cc"], values, strict=True))
        for seed in range(3)
    }


def ticks(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


@pytest.mark.parametrize("control", ["none", "None", "null", None, "off"])
@pytest.mark.parametrize("others", [["layer", "batch"], [0.1, 0.05]])
def test_a_setting_of_none_is_the_control_arm(scan, control, others):
    ledger = scan(ablation([control, *others]))
    word, table = "off" if control == "off" else "none", ledger.compare("abl")
    (line,) = (line for line in repr(table).splitlines() if line.startswith("   3  aa"))
    assert word in line.split() and "?" not in line
    for frame in (table, table.ledger.diff(), ledger.runs()):
        rows = json.loads(render(frame, "json"))["rows"]
        assert {row["config.dropout"] for row in rows if row["arm"] == "aa"} == {word}
    assert word in repr(table.ledger.diff())
    ax = table.ledger.plot("dropout")
    assert ticks(ax) == [word, *map(str, sorted(others))] and "Not drawn" not in caption(ax)
    assert ax.lines[0].get_ydata()[0] == pytest.approx(0.71)


@pytest.mark.parametrize("control", ["none", "None", "null"])
def test_so_is_a_cell_of_none_among_numbers(scan, control):
    rows = [f"{v},{s},0.{n}{s}" for n, v in enumerate([control, 0.1, 0.2], 5) for s in range(3)]
    ledger = scan({"abl.csv": "\n".join(["dropout,seed,val_acc", *rows])})
    table = ledger.compare("abl")
    assert table["arm"][2].casefold().endswith("none")
    assert ticks(table.ledger.plot("dropout")) == ["none", "0.1", "0.2"]


def test_a_setting_that_was_not_recorded_stays_unknown(ranked):
    config = {"a": {"clip": None, "d": 1}, "b": {"clip": 0.5, "d": 1}, "c": {"d": 1}}
    frame = ranked({"a": [3], "b": [2], "c": [1]}, config=config)
    assert [row["config.clip"] for row in as_data(frame)["rows"]] == ["none", 0.5, None]
    assert frame["config.clip"].dtype == float
    assert "Not drawn: c (no clip)" in caption(frame.ledger.plot("clip"))


def test_a_failure_that_moved_a_mean_is_told_even_far_down_the_table(ranked):
    arms = {f"a{n}": [n, n + 0.1, n + 0.2] for n in range(1, 5)}
    frame = ranked(arms | {"a0": [0, 0.1, float("nan")]})
    assert "a0 was NaN" in repr(frame)
    assert [format for format in FORMATS if "a0 was NaN" not in render(frame, format)] == []


def test_curves_follow_a_table_that_was_filtered_or_split_into_conditions(scan):
    ledger = scan(training())
    points = ledger.curves("fit", "val_loss")
    fewer = frames.comparison_of(ledger.compare("fit", where={"lr": 0.5}))
    assert ends(plot_curves(points, None, None, fewer)) == pytest.approx({"ours": 1.51})
    split = frames.comparison_of(ledger.compare("fit", per="lr"))
    first = next(row.condition for row in split.rows if "0.1" in (row.condition or ""))
    drawn = ends(plot_curves(points, first, None, split))
    assert drawn == pytest.approx({"ours": 0.71, "base": 0.81})
