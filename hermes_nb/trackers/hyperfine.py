"""hyperfine's JSON and CSV exports: a command is an arm, and each of its runs a repetition."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hermes_nb.adapter import Format
from hermes_nb.formats.numbers import as_number
from hermes_nb.formats.tables import Table
from hermes_nb.model import Metric, Run
from hermes_nb.trackers.fields import has_keys, mapping, records, sequence
from hermes_nb.trackers.logged_points import numbers_in
from hermes_nb.trackers.timings import Case, as_runs, sized_case, stated_mean

_LISTS = {"time": "times", "memory": "memory_usage_byte"}
_OVERALL = ("median", "min", "max", "user", "system")


def fits(content: Any) -> bool:
    rows = [content] if isinstance(content, Table) else sequence(mapping(content).get("results"))
    return any(has_keys(row, "command", "mean", "user", "system") for row in rows[:1])


def runs(content: Table | dict[str, Any], path: str, _name: str) -> Iterator[Run]:
    rows = records(content if isinstance(content, Table) else content["results"])
    cases = _cases(rows)
    for case, row in zip(cases, rows, strict=True):
        for place in range(len(sequence(row.get("times")))):
            own = {name: sequence(row.get(key))[place : place + 1] for name, key in _LISTS.items()}
            case.repetitions.append(numbers_in({name: v[0] for name, v in own.items() if v}))
        case.failures = {n for n, code in enumerate(sequence(row.get("exit_codes"))) if code != 0}
        if not case.repetitions:
            case.overall = stated_mean("time", row.get("mean"), row.get("stddev"), None)
        others = numbers_in({f"{key}_time": row.get(key) for key in _OVERALL})
        case.overall += (Metric(*pair) for pair in others.items())
    return as_runs(path, cases)


def _parameters(row: Mapping[str, Any]) -> dict[str, Any]:
    columns = {
        k.removeprefix("parameter_"): v for k, v in row.items() if k.startswith("parameter_")
    }
    return mapping(row.get("parameters")) | columns


def _cases(rows: list[dict[str, Any]]) -> list[Case]:
    """A scanned number is a condition where several commands were timed at each of its values."""
    scanned = [
        {k: v for k, v in _parameters(row).items() if as_number(v) is not None} for row in rows
    ]
    places = [str(numbers) for numbers in scanned]
    if not all(scanned) or len(set(places)) in (1, len(rows)):
        return [Case({"variant": row.get("command")}) for row in rows]
    seen: Counter[str] = Counter()
    turns = []  # the commands come in the same order at each value
    for place in places:
        turns.append(seen[place])
        seen[place] += 1
    commands = {
        turn: _template([row for row, n in zip(rows, turns, strict=True) if n == turn], scanned[0])
        for turn in set(turns)
    }
    if len(set(commands.values())) < len(commands):
        commands = {turn: f"{command} ({turn + 1})" for turn, command in commands.items()}
    return [sized_case({"variant": commands[n]}, s) for n, s in zip(turns, scanned, strict=True)]


def _template(rows: list[dict[str, Any]], keys: Iterable[str]) -> str:
    """The words that these commands share, with a slot for each word that differs."""
    words = zip(*(str(row.get("command")).split() for row in rows), strict=False)
    slot = "{" + ",".join(keys) + "}"
    return " ".join(same[0] if len(set(same)) == 1 else slot for same in words)


FORMAT = Format("hyperfine", "one run's wall time, in s", fits, runs)
