"""The numbers in a write-up's tables, held against the runs with no annotation."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, pairwise
from pathlib import Path
from statistics import pstdev, stdev

from hermes_nb.claims.judging import Claim, Records
from hermes_nb.compare.report import Comparison
from hermes_nb.compare.wording import counted
from hermes_nb.errors import LedgerError, Unreadable, listing
from hermes_nb.formats.file_names import suffix_of
from hermes_nb.formats.rounding import last_place
from hermes_nb.formats.written.documents import read_document
from hermes_nb.model import RANKED_STATUSES, Run
from hermes_nb.readers.reported import WRITEUP
from hermes_nb.text import stream_lines
from hermes_nb.vocabulary.directions import direction_of
from hermes_nb.writeups import Derived, Match, Number, Pool, match_table, numbers_in
from hermes_nb.writeups.derived import FINAL
from hermes_nb.writeups.support import agrees
from hermes_nb.writeups.terms import tokens

_MOST_CURVES = 300  # runs whose curves are read again
_STRUCTURED = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx", ".npy", ".npz", ".db")
_DECIMAL = re.compile(r"-?(?<!\d)\d+\.\d+(?:e-?\d{1,2})?")
_VERSION = re.compile(r"(?<![^\W_])[vV](\d+(?:[._]\d+)*)")
_NO_MATCH = "No recorded number fits both its labels and its digits."
_STATISTICS = {"mean": "the mean", "median": "the median", "max": "the highest",
               "min": "the lowest", "sd": "the standard deviation",
               "sd0": "the standard deviation"}  # fmt: skip
_SHOWN_TO_LEAD = ("clear", "likely", "ahead_on_test_set")


def check_tables(path: Path, projects: Sequence[str], records: Records) -> list[Claim]:
    """A claim for each number in the tables that the author wrote."""
    try:
        tables = read_document(path).written
        mentioned = _versions(stream_lines(path))
    except (OSError, Unreadable) as error:
        raise LedgerError(f"{path} cannot be read: {error}.") from None
    found = [(table, *numbers_in(table)) for table in tables]
    needed = projects if any(numbers for _, numbers, _ in found) else ()
    runs = [run for project in needed for run in _evidence(project, records)]
    pool, logs = Pool(runs), _shared_logs(runs)
    records = replace(records, compare_arms=cache(records.compare_arms))
    claims = []
    for table, numbers, others in found:
        place = f"{path}:cell {table.cell}" if table.cell else str(path)
        matches = match_table(numbers, pool)
        versions = _versions((path.name, *table.headings, table.caption)) or mentioned
        for number, match in matches.items():
            if match.state == "differs" and (
                _is_of_another_version(match, versions) or _was_logged(number, match, numbers, logs)
            ):
                matches[number] = replace(match, state="unsure")
        doubts = dict(_bold_doubts(matches, records))
        rows = [
            (number.line, _claim(f"{place}:{number.line}", number, match, doubts))
            for number, match in matches.items()
        ]
        rows += [
            (line, Claim(f"{place}:{line}", result="unsupported", note=f"{text}: Not one number."))
            for line, text in others
        ]
        if table.fault:
            note = f"This table was not read: {table.fault}."
            claims.append(Claim(f"{place}:{table.line}", result="unsupported", note=note))
        claims += [claim for _, claim in sorted(rows, key=lambda row: row[0])]
    return claims


def _evidence(project: str, records: Records) -> list[Run]:
    """One write-up is no evidence for another."""
    runs = [run for run in records.runs(project) if run.adapter != WRITEUP]
    curved = [run for run in runs if sum(bool(metric.points) for metric in run.metrics) > 1]
    detailed = {}
    if len(curved) <= _MOST_CURVES:
        with suppress(LedgerError):
            detailed = {run.name: run for run in records.details(curved)}
    return [detailed.get(run.name, run) for run in runs]


def _claim(location: str, number: Number, match: Match, doubts: dict[Number, str]) -> Claim:
    cell = ", ".join(filter(None, (" ".join(number.row_names), " ".join(number.column_names))))
    if match.link is None:
        return Claim(
            location, None, None, number.value, None, "unsupported", f"{cell}: {_NO_MATCH}"
        )
    derived, value = match.link.derived, match.link.value
    subject, runs = derived.subject, derived.subject.runs
    whose = runs[0].name if len(runs) == 1 else subject.family
    if len(runs) > 1 and subject.arm:
        whose += f" arm={subject.arm}"
    if len(runs) > 1 and subject.condition:
        whose += f" condition={subject.condition}"
    claim = Claim(location, f"{runs[0].project}/{whose}", derived.metric, number.value, value)
    source = f"{_how(derived)}, in {_files(derived)}"
    if not match.is_supported:
        right = f"{value:.{max(0, -last_place(number.figure.value))}f}"
        if match.state == "differs":
            return replace(claim, result="contradicted", note=f"{cell}: It is {right}, {source}.")
        note = f"{cell}: If it means {source}, it should be {right}. That match is not sure."
        return replace(claim, result="unsupported", note=note)
    notes = [*_warnings(number, match, derived), doubts.get(number), f"{cell}: It is {source}."]
    stale = next((run.stale for run in runs if run.stale), None)
    note = " ".join(filter(None, (*notes, stale)))
    return replace(claim, result="stale" if stale else "supported", note=note)


def _versions(texts: Iterable[str]) -> set[str]:
    return {found.replace("_", ".") for text in texts for found in _VERSION.findall(text)}


def _is_of_another_version(match: Match, said: set[str]) -> bool:
    """Whether a write-up says `v1.3`, and the runs are kept under `v1_1`."""
    assert match.link is not None
    kept = _versions(run.source_path for run in match.link.derived.subject.runs)
    return bool(said and kept) and said.isdisjoint(kept)


def _shared_logs(runs: Sequence[Run]) -> set[str]:
    """The logs and notebooks of several runs, in which a run is easily taken for another."""
    shared = (run for run in runs if run.labels or run.is_reported)
    return {run.path_of() for run in shared if suffix_of(run.source_path) not in _STRUCTURED}


def _was_logged(number: Number, match: Match, numbers: Sequence[Number], logs: set[str]) -> bool:
    """Whether its runs once had the number, their log has it, or any has it with its neighbour."""
    assert match.link is not None
    derived, scale = match.link.derived, match.link.scale
    runs = derived.subject.runs
    earlier = (value for run in runs for value in run.replaced.get(derived.metric, ()))
    if any(agrees(number, value * scale) for value in earlier):
        return True
    own = _shared_logs(runs)
    beside = [n for n in numbers if abs(n.row - number.row) + abs(n.column - number.column) == 1]
    for path in logs:
        with suppress(OSError, Unreadable):
            found, expected = [], []
            for above, line in pairwise(chain([""], stream_lines(path))):
                values = [float(text) for text in _DECIMAL.findall(line)]
                if derived.value in values:
                    expected.append((above, line))
                if any(agrees(number, value * scale) for value in values):
                    if any(agrees(n, value * scale) for n in beside for value in values):
                        return True
                    found.append((above, line))
            # Only a table that agrees all round the cell shows that the runs were told apart.
            known = expected if match.is_framed else []
            if path in own and not all(any(_is_apart(number, f, k) for k in known) for f in found):
                return True
    return False


def _is_apart(number: Number, found: tuple[str, str], expected: tuple[str, str]) -> bool:
    """Whether two log lines that open alike, with those above, differ in both a cell's names."""
    if _DECIMAL.split(found[1])[0] != _DECIMAL.split(expected[1])[0]:
        return False
    there, here = (
        {word for line in lines for word in tokens(_DECIMAL.sub(" ", line))}
        for lines in (found, expected)
    )
    return all(
        not (here - there).isdisjoint(tokens(" ".join(names)))
        for names in (number.row_names, number.column_names)
    )


def _how(derived: Derived) -> str:
    if derived.across == "setting":
        return "a setting"
    if derived.subject.kind == "line":
        return f"the mean of {len(derived.values)} other cells as the runs have them"
    better = _better(derived)
    axis = derived.subject.runs[0].step_axis or "step"
    along = {FINAL: "", "max": f"the highest {axis}", "min": f"the lowest {axis}"}
    along |= {better: f"the best {axis}"} if better else {}
    at = along.get(derived.along, f"the {axis} of the best {derived.along}")
    if len(derived.values) == 1 and derived.across in ("mean", "run"):
        is_one_of_several = derived.subject.kind == "run"
        return (at or "the final value") + (" of a single seed" * is_one_of_several)
    if derived.subject.kind == "overall":
        summed = counted(len(derived.values), "condition")
    else:
        summed = counted(len(derived.values), "fold" if derived.subject.runs[0].fold else "seed")
    return f"{_statistic(derived)} of {summed}" + (f", each at {at}" if at else "")


def _better(derived: Derived) -> str | None:
    return {"higher": "max", "lower": "min"}.get(direction_of(derived.metric, {}) or "")


def _statistic(derived: Derived) -> str:
    return "the best" if derived.across == _better(derived) else _STATISTICS[derived.across]


def _files(derived: Derived) -> str:
    paths = (
        next((m.source for m in run.metrics if m.name == derived.metric and m.source), None)
        or run.source_path + (f" ({run.place})" if run.place else "")
        for run in derived.subject.runs
    )
    return listing(dict.fromkeys(paths), 5)


def _warnings(number: Number, match: Match, derived: Derived) -> Iterator[str]:
    assert match.link is not None
    said = " ".join((*number.row_names, *number.column_names)).lower()
    if derived.across in ("max", "min") and derived.across not in said.split():
        mean = sum(derived.values) / len(derived.values) * match.link.scale
        yield f"Warning: this is {_statistic(derived)} single seed, and the mean is {mean:.4g}."
    run = derived.subject.runs[0]
    if derived.subject.kind == "run" and not any(d and d in said for d in (run.seed, run.fold)):
        yield "Warning: this is a single seed of several."
    if derived.subject.kind == "pooled":
        yield f"Warning: it pools two arms, {derived.subject.arm}."
    if match.state == "loose":
        yield "Warning: its last digit is not rounded to the nearest."
    if statuses := {run.status for run in derived.subject.runs} - RANKED_STATUSES:
        yield f"Warning: it counts a run that is {listing(sorted(statuses))}."
    spreads = [spread * match.link.scale for spread in _spreads(derived)]
    if (written := number.figure.spread) is not None and spreads:
        unit = 10.0 ** last_place(written)
        if all(abs(spread - float(written)) >= unit for spread in spreads):
            yield f"Warning: the spread is {spreads[0]:.2g}, not {written}."


def _spreads(derived: Derived) -> list[float]:
    """What `±` can mean: a standard deviation or error, a 95% interval, or half the range."""
    values, size = derived.values, len(derived.values)
    if size < 2 or derived.subject.kind != "arm":
        return []
    from scipy.special import stdtrit

    deviations = [stdev(values), pstdev(values)]
    widths = (1, 1.96, 2, float(stdtrit(size - 1, 0.975)))
    errors = [width * each / math.sqrt(size) for each in deviations for width in widths]
    return [*deviations, *errors, (max(values) - min(values)) / 2]


def _bold_doubts(matches: dict[Number, Match], records: Records) -> Iterator[tuple[Number, str]]:
    """Each bold cell that the runs do not show to beat the other arms of its row or column."""
    contests: dict[tuple[object, ...], dict[Number, Derived]] = defaultdict(dict)
    for number, match in matches.items():
        if match.link and match.state != "unsure" and match.link.derived.subject.kind == "arm":
            derived = match.link.derived
            measure = derived.subject.family, derived.metric, derived.subject.condition
            for line in (("row", number.row), ("column", number.column)):
                contests[*measure, line][number] = derived
    for rivals in contests.values():
        bold = [number for number in rivals if number.is_bold]
        arms = frozenset(derived.subject.arm for derived in rivals.values())
        if not 0 < len(bold) < len(arms) or rivals[bold[0]].across in ("setting", "sd", "sd0"):
            continue
        first = rivals[bold[0]]
        project, family = first.subject.runs[0].project, first.subject.family
        try:
            comparison = records.compare_arms(project, family, first.metric, arms)
        except LedgerError:
            continue  # with no direction, nothing is a winner
        marked = [rivals[number].subject.arm for number in bold]
        for number in bold:
            if doubt := _doubt(comparison, rivals[number], marked):
                yield number, f"Warning: it is bold, but {doubt}"


def _doubt(comparison: Comparison, derived: Derived, marked: Sequence[str]) -> str:
    subject = derived.subject
    verdict = next(
        (v for v in comparison.verdicts if (v.condition or "") == subject.condition), None
    )
    if verdict is None or verdict.leader is None:
        return ""
    if derived.along != FINAL and verdict.leader != subject.arm:
        return f"at the end of training {verdict.leader} is ahead."
    if not {verdict.leader, *verdict.tied} & set(marked):
        return f"{verdict.leader} is ahead."
    if verdict.kind in _SHOWN_TO_LEAD or len(marked) > 1:
        return ""
    return f"its lead is not shown: the verdict is {verdict.kind}."
