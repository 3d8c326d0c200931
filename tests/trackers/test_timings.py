"""Benchmarking tools. All but JMH's files are real output, held against the tool's own means."""

import json
from pathlib import Path

import pytest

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
