"""Benchmarking tools. All but JMH's files are real output, held against the tool's own means."""

import json
from pathlib import Path

import pytest

from hermes_nb.errors import LedgerError

RECORDED = Path(__file__).parents[2] / "fixtures/trackers/harnesses"


def values(table):
    rows = table.dropna(subset="value").to_dict("records")
    return {(row["arm"], row.get("condition")): row["value"] for row in rows}


@pytest.fixture
def alone(scan):
    """The comparison of one recorded file."""

    def compare(tool, name, *metric):
        ledger = scan({name: (RECORDED / tool / name).read_bytes()})
        assert ledger.problems().empty
        return ledger.compare(name.partition(".")[0], *metric)

    return compare


@pytest.mark.parametrize(
    ("tool", "name", "replicates"),
    [
        ("google-benchmark", "counts.json", 3),
        ("google-benchmark", "means.json", 1),
        ("go-benchmark", "naps.txt", 3),
        ("hyperfine", "naps.json", 5),
        ("hyperfine", "table.csv", 1),
        ("pytest-benchmark", "sums.json", 8),
    ],
)
def test_each_mean_is_the_tools_own(alone, tool, name, replicates):
    answers = json.loads((RECORDED / f"{tool}.json").read_text())
    theirs = {
        (answer.get("arm") or answer["config"]["method"], answer.get("condition")): answer["value"]
        for answer in answers
        if name.startswith(answer["family"])
    }
    table = alone(tool, name)
    assert values(table) == pytest.approx(theirs, rel=1e-9)
    assert set(table.dropna(subset="value")["seeds"]) == {replicates}


@pytest.mark.parametrize("name", ["counts.json", "means.json", "table.csv"])
def test_milliseconds_do_not_beat_nanoseconds_and_an_error_is_no_time(alone, name):
    table = alone("google-benchmark", name, "cpu_time")
    leaders = {verdict.condition: verdict.leader for verdict in table.ledger.verdicts}
    assert leaders == {"8": "BM_fast", "512": "BM_fast"}
    assert table.query("arm == 'BM_broken'")["rank"].isna().all()


def test_a_command_that_fails_is_not_the_fastest(alone):
    assert values(alone("hyperfine", "broken.json")).keys() == {("sleep 0.01", None)}


def test_commands_are_compared_at_each_scanned_value(alone):
    cells = {(arm, f"n={n}") for arm in ("sleep {n}", "env sleep {n}") for n in (1, 5)}
    assert values(alone("hyperfine", "scan.json")).keys() == cells


def test_saved_sessions_are_arms(ledger):
    ledger.scan(RECORDED / "pytest-benchmark")
    verdicts = ledger.compare("Linux-CPython-3.11-64bit").ledger.verdicts
    assert [(v.condition, v.leader, v.evidence) for v in verdicts] == [
        (f"size={size}", "0002_after", "stated_seeds") for size in (100, 10_000)
    ]


def test_thousands_of_repetitions_are_a_mean_with_its_spread(scan):
    rows = [
        {"command": name, "mean": t, "user": 0, "system": 0, "times": [t - 0.25, t + 0.25] * 1000}
        for name, t in (("quick", 1.0), ("slow", 2.0))
    ]
    ledger = scan({"times.json": {"results": rows}})
    assert len(ledger.runs()) == 2
    verdict = ledger.compare("times").ledger.verdict
    assert (verdict.leader, verdict.margin, verdict.evidence) == ("quick", 1, "stated_seeds")


def jmh(name, forks, unit="ns/op", **params):
    """Typed from JMH's JSONResultFormat."""
    score = sum(map(sum, forks)) / sum(map(len, forks))
    return {
        "benchmark": f"org.example.Sorts.{name}",
        "mode": "thrpt" if unit.startswith("ops") else "avgt",
        "threads": 1,
        "params": params,
        "primaryMetric": {"score": score, "scoreError": "NaN", "scoreUnit": unit, "rawData": forks},
        "secondaryMetrics": {},
    }


FORKS = [[1.0, 3.0], [2.0, 4.0], [3.0, 5.0]]


@pytest.mark.parametrize(
    ("units", "expected"),
    [
        (("ns/op", "us/op"), {("quick", None): 3, ("merge", None): 3000}),
        (("ops/ms", "ops/s"), {("quick", None): 3000, ("merge", None): 3}),
    ],
)
def test_jmh_forks_are_replicates_in_one_unit(scan, units, expected):
    rows = [jmh(name, FORKS, unit) for name, unit in zip(("quick", "merge"), units, strict=True)]
    table = scan({"sorts.json": rows}).compare("sorts")
    assert values(table) == pytest.approx(expected)
    assert (table.ledger.verdict.leader, list(table["seeds"])) == ("quick", [3, 3])


def test_jmh_sizes_are_conditions_and_other_parameters_arms(scan):
    rows = [
        jmh("add", [[size * cost]], impl=impl, size=str(size))
        for impl, cost in (("array", 1.0), ("linked", 2.0))
        for size in (10, 1000)
    ]
    assert values(scan({"lists.json": rows}).compare("lists")) == {
        ("array", "size=10"): 10,
        ("linked", "size=10"): 20,
        ("array", "size=1000"): 1000,
        ("linked", "size=1000"): 2000,
    }


def test_the_same_benchmarks_in_two_files_compare_the_files(scan):
    files = {
        f"results/{name}.json": [jmh("quick", [[cost]]), jmh("merge", [[10 * cost]])]
        for name, cost in (("main", 2.0), ("patched", 1.0))
    }
    verdicts = scan(files).compare("results").ledger.verdicts
    assert {v.condition: v.leader for v in verdicts} == {"merge": "patched", "quick": "patched"}


def test_jmh_as_csv(scan):
    text = (
        '"Benchmark","Mode","Threads","Samples","Score","Score Error (99.9%)","Unit"\n'
        '"org.Sorts.quick","avgt",1,25,886.000000,12.000000,"ns/op"\n'
        '"org.Sorts.quick:gc.alloc.rate.norm","avgt",1,25,64.000000,0.001000,"B/op"\n'
        '"org.Sorts.merge","avgt",1,25,2.500000,0.100000,"ms/op"\n'
    )
    table = scan({"sorts.csv": text}).compare("sorts")
    assert values(table) == {("quick", None): 886, ("merge", None): 2.5e6}


@pytest.mark.parametrize(("unit", "leader"), [("ops/s", "big"), ("ns/op", "small")])
def test_jmh_keeps_its_name_and_its_mode_gives_the_direction(scan, unit, leader):
    ledger = scan({"sorts.json": [jmh("small", FORKS, unit), jmh("big", [[8.0], [9.0]], unit)]})
    for metric in (None, "primaryMetric"):
        table = ledger.compare("sorts", metric)
        assert table.ledger.verdict.leader == leader
        assert "sorts: primaryMetric," in str(table)
    assert values(ledger.compare("sorts", "primaryMetric.score")) == values(table)


def test_jmh_modes_in_one_file_are_never_pooled(scan):
    rows = [jmh("quick", [[2.0]]), jmh("merge", [[4.0]])]
    rows += [jmh("quick", [[5e8]], "ops/s"), jmh("merge", [[2.5e8]], "ops/s")]
    ledger = scan({"sorts.json": rows})
    for mode, value in (("avgt", 2), ("thrpt", 5e8)):
        first = ledger.compare("sorts", f"primaryMetric ({mode})").iloc[0]
        assert (first["arm"], first["value"]) == ("quick", value)


@pytest.mark.parametrize("direction", [None, "higher"])
def test_jmh_a_rate_is_not_ranked_against_a_time(scan, direction):
    units = {"main": "ops/s", "patched": "ns/op"}
    ledger = scan({f"results/{n}.json": [jmh("quick", FORKS, unit)] for n, unit in units.items()})
    with pytest.raises(LedgerError, match="measure different things"):
        ledger.compare("results", direction=direction)


def test_a_figure_over_all_repetitions_is_missing_from_none(alone):
    rows = json.loads((RECORDED / "hyperfine/naps.json").read_text())["results"]
    table = alone("hyperfine", "naps.json", "median_time")
    assert values(table) == {(row["command"], None): row["median"] for row in rows}
    assert "missing" not in str(table)
    assert "one figure over each arm's repetitions" in str(table)


def test_a_mean_fit_time_is_missing_from_no_fold(scan):
    text = (
        "mean_fit_time,std_fit_time,param_C,split0_test_score,split1_test_score,rank_test_score\n"
        "0.5,0.01,1,0.8,0.7,2\n0.25,0.01,10,0.9,0.8,1\n"
    )
    table = scan({"search.csv": text}).compare("search", "mean_fit_time")
    assert values(table) == {("C=10", None): 0.25, ("C=1", None): 0.5}
    assert "missing" not in str(table)
