"""Whether a Sacred run ended. These files are typed from its observer's source."""

import pytest


def observed(number, steps, status="RUNNING", hour=1, **config):
    times = {"start_time": f"2026-01-01T0{hour}:00:00", "heartbeat": f"2026-01-01T0{hour}:30:00"}
    curve = {"steps": list(steps), "values": [number + 1 / (step + 1) for step in steps]}
    return {
        f"sacred/{number}/run.json": {"status": status, "experiment": {"name": "marl"}} | times,
        f"sacred/{number}/config.json": {"seed": number} | config,
        f"sacred/{number}/metrics.json": {"loss": curve},
    }


def statuses(ledger):
    return list(ledger.runs().sort_values("source_path")["status"])


@pytest.mark.parametrize(
    ("steps", "budget", "status"),
    [
        (range(40, 205_000, 10_020), {"t_max": 205_000}, "finished"),
        (range(40, 150_000, 10_020), {"t_max": 205_000}, "unfinished"),
        (range(5), {"epochs": 5}, "finished"),
        (range(1, 6), {"epochs": 5}, "finished"),
        (range(1, 5), {"epochs": 5}, "unfinished"),
        (range(100, 900, 100), {"epochs": 5}, "unfinished"),
        (range(1, 6), {"warmup_epochs": 5}, "unfinished"),
    ],
)
def test_a_run_that_reached_its_budget_is_finished(scan, steps, budget, status):
    assert statuses(scan(observed(1, steps, **budget))) == [status]


def test_a_script_that_records_completions_is_believed(scan):
    files = observed(1, range(5), "COMPLETED", epochs=5) | observed(2, range(5), epochs=5)
    assert statuses(scan(files)) == ["finished", "unfinished"]


@pytest.mark.parametrize(
    ("hour", "budget", "status"),
    [(2, {}, "unknown"), (1, {}, "unfinished"), (2, {"epochs": 50}, "unfinished")],
)
def test_runs_that_stopped_at_one_step_one_after_another_are_ranked(scan, hour, budget, status):
    files = observed(1, range(8), **budget) | observed(2, range(8), hour=hour, **budget)
    files |= observed(3, range(4), hour=3, **budget)
    assert statuses(scan(files)) == [status, status, "unfinished"]


def test_a_custom_interrupt_is_a_failure(scan):
    assert statuses(scan(observed(1, range(5), "DIVERGED"))) == ["failed"]
