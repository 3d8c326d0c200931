"""pytest-benchmark's JSON, exported or saved under `.benchmarks/`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from hermes_nb.adapter import Format
from hermes_nb.formats.numbers import as_number
from hermes_nb.model import Metric, Run
from hermes_nb.trackers.fields import has_keys, mapping, optional_text, records, sequence
from hermes_nb.trackers.logged_points import numbers_in
from hermes_nb.trackers.timings import as_runs, sized_case, stated_mean


def fits(document: Any) -> bool:
    return has_keys(document, "machine_info", "benchmarks")


def runs(document: Mapping[str, Any], path: str, _name: str) -> Iterator[Run]:
    rows = records(document["benchmarks"])
    names = Counter(row.get("name") for row in rows)
    cases = []
    for row in rows:
        name = row.get("name") if names[row.get("name")] == 1 else row.get("fullname")
        parameters, stats = mapping(row.get("params")), mapping(row.get("stats"))
        # A function or an array among the parameters is known only by pytest's id for it.
        if any(
            not isinstance(v, int | float | str) or "UNSERIALIZABLE" in str(v)
            for v in parameters.values()
        ):
            sizes = {k: v for k, v in parameters.items() if as_number(v) is not None}
            said = [
                word
                for word in str(row.get("param")).split("-")
                if word not in map(str, sizes.values())
            ]
            parameters = sizes | {"param": "-".join(said)}
        case = sized_case({"name": str(name).partition("[")[0]}, parameters)
        case.condition = (
            "/".join(filter(None, (optional_text(row.get("group")), case.condition))) or None
        )
        times = (as_number(seconds) for seconds in sequence(stats.get("data")))
        case.repetitions = [{"time": seconds} for seconds in times if seconds is not None]
        if not case.repetitions:
            case.overall = stated_mean("time", *map(stats.get, ("mean", "stddev", "rounds")))
        others = {f"{key}_time": stats.get(key) for key in ("min", "median", "max")}
        case.overall += (
            Metric(*pair) for pair in numbers_in(others | mapping(row.get("extra_info"))).items()
        )
        cases.append(case)
    commit = optional_text(mapping(document.get("commit_info")).get("id"))
    return as_runs(path, cases, None if commit in ("unversioned", "unknown") else commit)


FORMAT = Format("pytest-benchmark", "one call's time, in s", fits, runs)
