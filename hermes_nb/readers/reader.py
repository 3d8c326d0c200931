"""One plain file to runs: its content decides how it is read, whatever its suffix."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from hermes_nb.adapter import Tree, Unit, join
from hermes_nb.errors import Unreadable, listing
from hermes_nb.formats import documents, sheets
from hermes_nb.formats.file_names import unpacked
from hermes_nb.formats.go_benchmarks import timings_in
from hermes_nb.formats.logs import clean_line
from hermes_nb.formats.numbers import as_number
from hermes_nb.formats.tables import Table, parse_table, table_from_cells
from hermes_nb.model import ExactReading, Metric, Reading, Remark, Run
from hermes_nb.readers import naming
from hermes_nb.readers.arrays import ARRAYS, could_hold_scores, read_array_file
from hermes_nb.readers.bare_numbers import with_names
from hermes_nb.readers.columns import Rows
from hermes_nb.readers.entries import Entry
from hermes_nb.readers.logs import read_log
from hermes_nb.readers.long_texts import PROSE, SHORTEST_PROSE, is_prose, noting_cuts
from hermes_nb.readers.nested_tables import keyed_items
from hermes_nb.readers.number_lists import mark_bare_lists
from hermes_nb.readers.objects import read_document, read_table
from hermes_nb.readers.result_evidence import has_measured_score, holds_results, lists_models
from hermes_nb.readers.runs import config_run, result_runs
from hermes_nb.readers.tables import read_delimited
from hermes_nb.text import (
    LFS_POINTER,
    can_be_read_whole,
    decoded,
    have_same_bytes,
    is_binary,
    read_head,
    read_text,
    stream_lines,
)
from hermes_nb.trackers import go_benchmark
from hermes_nb.trackers.by_content import read_recognised
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of

_JSON = (".json", ".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv")
_TEXTS = (".log", ".txt", ".out", ".stdout", ".res", ".result", ".results", ".eval", ".metrics")
_LINES = (*_TEXTS, "", ".jsonl", ".ndjson")
READ_WHOLE = (".json", *naming.CONFIG_SUFFIXES, *_TABLES)
LOG_SUFFIXES = (".log", ".txt", ".out", ".stdout")
_MAYBE_PROSE = (".txt", "")
SUFFIXES = (*_JSON, *naming.CONFIG_SUFFIXES, *_TABLES, *_TEXTS, ".parquet", ".xlsx")
# A rotated log, a backup or a download in progress: `train.log.1`, `a.json.tmp_7`.
_LEFTOVER = re.compile(rf"(?:{'|'.join(map(re.escape, SUFFIXES))})[.\-_~ ]|~$", re.IGNORECASE)
NO_SUFFIX_NO_TEXT = "it has no suffix, and is not text"
_PATIENCE = 3000  # lines of a text with no number, after which it is taken for prose or data


def passed_over(path: str) -> str:
    """Why a file is not opened; empty when it is."""
    name, suffix = path.rpartition("/")[2], naming.suffix_of(path)
    if suffix in ARRAYS:
        if unpacked(path) != path or not could_hold_scores(path):
            return "it is an array that is compressed, or neither named nor placed as scores"
    elif suffix not in SUFFIXES and (suffix or _LEFTOVER.search(name)):
        return f"only files with no suffix or with one of {', '.join(SUFFIXES)} are opened"
    if name.startswith((".", "~$")):
        return "it is a hidden or temporary file"
    return naming.why_not_results(path) or ""


def claim(tree: Tree) -> Iterator[Unit]:
    """A file and its compressed twins are one unit, under the name of the plain one."""
    for folder, names in tree.folders.items():
        twins: dict[str, list[str]] = {}
        for name in names:
            if not passed_over(path := join(folder, name)):
                twins.setdefault(unpacked(path), []).append(path)
        for plain, paths in twins.items():
            # A plain twin that is there, and was not offered, is another adapter's.
            if paths[0] == plain or not os.path.isfile(os.path.join(tree.root, plain)):
                yield Unit(tree.root, paths[0], tuple(paths))


def read(unit: Unit, detailed: Container[str]) -> Reading:
    reading = _read_file(unit)
    if len(unit.files) == 1:
        return reading
    return Reading(reading.runs, [*reading.remarks, *(_twin(unit, p) for p in unit.files[1:])])


def _twin(unit: Unit, path: str) -> Remark:
    name = unit.key.rpartition("/")[2]
    with suppress(Unreadable):
        if have_same_bytes(unit.path(unit.key), unit.path(path)):
            return Remark(path, f"a compressed copy of {name}", is_problem=False)
    return Remark(path, f"it differs from {name}, which was read instead; rename it to read both")


def _read_file(unit: Unit) -> Reading:
    path, suffix = unit.key, naming.suffix_of(unit.key)
    if unit.content is not None:
        return _read_whole(decoded(unit.content), path, suffix)
    location = unit.path(path)
    if suffix == ".parquet":
        return _read_table(sheets.read_parquet(location), path)
    if suffix in ARRAYS:
        return _reading(path, *read_array_file(location, path))
    if suffix == ".xlsx":
        return read_sheets(sheets.read_workbook(location), path)
    if not suffix:
        return _read_unsuffixed(location, path)
    if suffix in _LINES or (suffix == ".json" and _is_packed_json_lines(location, path)):
        return _read_lines(location, path)
    return _read_whole(read_text(location), path, suffix)


def _read_whole(text: str, path: str, suffix: str) -> Reading:
    _checked(text)
    if suffix in _TABLES:
        return _read_table(parse_table(text), path)
    if suffix == ".json":
        return _read_json(text, path)
    parse = documents.parse_toml if suffix == ".toml" else documents.parse_yaml
    return _read_document(parse(text), path, documents.comment_header(text))


def _is_packed_json_lines(location: str, path: str) -> bool:
    """Datasets come as compressed shards of one record a line, and their start shows it."""
    if unpacked(path) == path:
        return False
    head = list(islice(stream_lines(location), 20))
    return len(head) == 20 and _is_json_lines(head)


def _read_unsuffixed(location: str, path: str) -> Reading:
    """Most such files are programs, notes or keys, so only scores are taken from one."""
    head = read_head(location, 1024)
    if head.startswith((b"#!", b"\x7fELF")):
        return Reading(remarks=[Remark(path, "it is a program", is_problem=False)])
    if is_binary(head):
        return Reading(remarks=[Remark(path, NO_SUFFIX_NO_TEXT, is_problem=False)])
    reading = _read_lines(location, path)
    if any(run.status == "planned" for run in reading.runs) and not naming.is_named_as_config(path):
        return _reading(path, [], [])
    return reading


def _checked(text: str) -> str:
    if text.startswith(LFS_POINTER):
        raise Unreadable("it is a Git LFS pointer, not the file; run git lfs pull")
    if not text or text.isspace():
        raise Unreadable("it is empty")
    return text


def _read_json(text: str, path: str) -> Reading:
    try:
        document = documents.parse_json(text)
    except Unreadable:
        lines = text.splitlines()
        if _is_json_lines(lines[:20]):
            return _read_json_lines(iter(lines), path)
        if not (document := documents.parse_appended(text)):
            raise
    if _is_all_floats(document) and _are_just_scores(tuple(document)) and _names_only_a_run(path):
        return _as_scores(document, path)
    return _read_document(document, path)


def _is_all_floats(document: Any) -> bool:
    return type(document) is dict and set(map(type, document.values())) == {float}


@lru_cache(maxsize=1 << 8)
def _are_just_scores(keys: tuple[str, ...]) -> bool:
    """Whether floats under these keys are one run's metrics and no more. Siblings ask once.

    The answer is the full reader's, on a path that does nothing to make them look like results.
    """
    probe, path = dict.fromkeys(keys, 0.123456789), "data/probe.json"
    if not all(role_of(key) in METRIC_ROLES for key in keys):
        return False
    reading = _read_document(probe, path)
    return not reading.remarks and reading.runs == _as_scores(probe, path).runs


def _names_only_a_run(path: str) -> bool:
    if naming.is_named_as_config(path) or naming.is_named_as_predictions(path):
        return False
    return naming.place_of(path).step is None and not naming.metric_in(path)


def _as_scores(document: dict[str, float], path: str) -> Reading:
    metrics = tuple(map(Metric, document, document.values()))
    return ExactReading([Run(name=naming.place_of(path).name, source_path=path, metrics=metrics)])


def _is_json_lines(head: list[str]) -> bool:
    bad: list[int] = []
    values = list(documents.parse_json_lines(head, bad))
    return len(values) >= max(len(bad), 1) and all(isinstance(value, dict) for value in values)


def _read_json_lines(lines: Iterator[str], path: str) -> Reading:
    bad: list[int] = []
    values = documents.parse_json_lines(lines, bad)
    head = [value for value in islice(values, 200) if isinstance(value, dict)]
    if len(head) == 200 and not any(entry.metrics for entry in read_table(Rows(head))):
        return _reading(path, [], [])  # a dataset or a dump of predictions, of any size
    rows = Rows.from_stream(chain(head, (_shortened(v) for v in values if isinstance(v, dict))))
    faults = [f"not JSON, and left out: line {listing(map(str, bad), 5)}"] if bad else []
    if rows.size == 1 and not faults:
        return _read_document(rows.records[0], path)
    if len(head) < 200 and not faults and (keyed := keyed_items(head)):
        return _read_document(keyed, path)
    return _reading(path, read_table(rows), faults)


def _shortened(record: dict[str, Any]) -> dict[str, Any]:
    """Long texts are neither scores nor labels, and would fill the memory."""
    return {k: v for k, v in record.items() if not isinstance(v, str) or len(v) < 1000}


def _read_lines(location: str, path: str) -> Reading:
    lines = stream_lines(location)
    head = list(islice(lines, 20))
    opening = "".join(head).lstrip()
    if not opening and naming.suffix_of(path) in (*_TEXTS, ""):
        return Reading(remarks=[Remark(path, "it is empty", is_problem=False)])
    _checked(opening)
    if _is_json_lines(head):
        return _read_json_lines(chain(head, lines), path)
    if naming.suffix_of(path) in _JSON:
        return _read_json(read_text(location), path)
    if "\0" in opening[:256].strip("\0"):
        raise Unreadable("it is not text; if it holds results, save them as JSON or CSV")
    is_small = can_be_read_whole(location)
    if is_small and opening.startswith(("{", "[")):
        for parse in (documents.parse_json, documents.parse_printed):
            with suppress(Unreadable):  # a log's lines can open with a bracket too
                return _read_document(parse(read_text(location)), path)
    if is_small and (timings_in(head) or "goos: " in opening):
        text = read_text(location).splitlines()
        if runs := go_benchmark.runs(timings_in(text), path):
            return Reading(runs)
    if is_small and _is_delimited(head):
        reading = _read_table(parse_table(read_text(location)), path)
        if reading.runs:
            return reading
    if is_small and (cells := _headed_numbers(head, location)):
        return _read_table(table_from_cells(cells), path)
    if _are_bare_numbers(head):
        if is_small and naming.metric_in(path):
            return _read_bare_lines(read_text(location), path)
        return _reading(path, [Entry(unnamed=[""])], [])
    is_log = naming.suffix_of(path) not in _MAYBE_PROSE or naming.looks_like_results(path)
    if is_small and _is_long_prose(location, path):
        return Reading(remarks=[Remark(path, PROSE, is_problem=False)])
    faults: list[str] = []
    entries = read_log(noting_cuts(chain(head, lines), faults), None if is_log else _PATIENCE)
    needs_known_score = not is_log or not naming.suffix_of(path)
    if needs_known_score and not any(built_in_name(name) for e in entries for name, _ in e.metrics):
        entries = []
    return _reading(path, [entry for entry in entries if entry.metrics], faults)


def _is_long_prose(location: str, path: str) -> bool:
    if naming.suffix_of(path) not in _MAYBE_PROSE or os.path.getsize(location) < SHORTEST_PROSE:
        return False
    if naming.looks_like_results(naming.stem_of(path)):
        return False
    with suppress(Unreadable):  # a log may have any bytes in it
        return is_prose(read_text(location))
    return False


def _are_bare_numbers(head: list[str]) -> bool:
    cells = "".join(head).split()
    return all(as_number(cell) is not None for cell in cells) and "." in "".join(cells)


def _headed_numbers(head: list[str], location: str) -> list[list[str]]:
    """Columns of numbers below a line of their names, as `numpy.savetxt` writes them."""
    lines = [line for line in head if line.strip()]
    start = next((at for at, line in enumerate(lines) if not line.startswith("#")), 0) or 1
    if not lines[start:] or not _are_bare_numbers(lines[start:]):
        return []
    names = lines[start - 1].lstrip("#").rpartition(": ")[2].split()
    if len(names) < 2 or any(as_number(name) is not None for name in names):
        return []
    below = [line.split() for line in read_text(location).splitlines() if line.strip()][start:]
    is_table = all(len(cells) == len(names) for cells in below[:-1] or below)
    return [names, *below] if is_table else []


def _read_bare_lines(text: str, path: str) -> Reading:
    lines = [line.split() for line in text.splitlines() if line.strip()]
    if len(lines) == 1 or all(len(cells) == 1 for cells in lines):
        return _read_document([as_number(cell) for cell in chain(*lines)], path)
    return _reading(path, *read_delimited(table_from_cells(lines), path))


def _is_delimited(head: list[str]) -> bool:
    rows = [line for line in head if line.strip()]
    if len(rows) < 2 or any(mark in rows[-1] for mark in (": ", "=")):
        return False
    if clean_line(rows[0]) != rows[0].rstrip():  # a logger wrote it, so it is no bare header
        return False
    return any(
        rows[0].count(d) > 0 and {row.count(d) for row in rows} == {rows[0].count(d)}
        for d in ",\t;"
    )


def _read_table(table: Table, path: str) -> Reading:
    if runs := read_recognised(table, path, naming.place_of(path).name):
        return Reading(runs, [Remark(path, fault) for fault in table.faults])
    return _reading(path, *read_delimited(table, path))


def read_sheets(tables: dict[str, Table], path: str) -> Reading:
    entries, faults = [], []
    read = {name: read_delimited(t, path) for name, t in tables.items()}
    has_several = sum(any(entry.metrics for entry in found) for found, _ in read.values()) > 1
    for sheet, (found, left_out) in read.items():
        if not any(entry.metrics or entry.unnamed for entry in found):
            found = []  # notes
        for entry in found if has_several else ():
            entry.labels = (("sheet", sheet), *entry.labels)
        entries += found
        faults += [f"sheet {sheet}: {fault}" for fault in left_out]
    return _reading(path, entries, faults)


def _read_document(document: Any, path: str, header: str | None = None) -> Reading:
    if runs := read_recognised(document, path, naming.place_of(path).name):
        return Reading(runs)
    is_config = isinstance(document, dict) and naming.is_named_as_config(path)
    if is_config and naming.suffix_of(path) in naming.CONFIG_SUFFIXES:
        return ExactReading([config_run(path, documents.flatten(document), header)])
    entries = read_document(document if is_config else with_names(document, naming.metric_in(path)))
    is_settings = naming.suffix_of(path) in naming.CONFIG_SUFFIXES and isinstance(document, dict)
    if is_settings:
        sections = (str(key) for key, value in document.items() if isinstance(value, dict))
        is_settings = not lists_models(entries) and not naming.says_results(path, sections)
    if is_config or is_settings:
        # A config may name a score as its target. Only a measured value makes it a result.
        entries = entries if any(map(has_measured_score, entries)) else []
    reading = _reading(path, entries, [], header)
    if reading.runs or not isinstance(document, dict) or any(r.is_problem for r in reading.remarks):
        return reading
    return Reading([config_run(path, documents.flatten(document), header)])


def _reading(
    path: str, entries: list[Entry], faults: list[str], notes: str | None = None
) -> Reading:
    unnamed = list(dict.fromkeys(key or "the top level" for e in entries for key in e.unnamed))
    is_dump = naming.is_named_as_predictions(path)
    is_result = any(map(has_measured_score, entries)) if is_dump else holds_results(path, entries)
    if unnamed and naming.looks_like_results(path) and not is_dump:
        faults = [
            *faults,
            (
                f"the numbers under {listing(unnamed, 3)} have no names, so they were not read; "
                "save them as name: value, or register an adapter"
            ),
        ]
    remarks = [Remark(path, fault) for fault in faults]
    if is_result:
        mark_bare_lists(entries)
        return Reading(result_runs(path, entries, notes), remarks)
    reason = (
        "it holds predictions, and no scores" if is_dump else "nothing in it is named as a score"
    )
    is_missed = not is_dump and naming.suffix_of(path) in _TABLES and naming.is_called_results(path)
    return Reading(remarks=remarks or [Remark(path, reason, is_problem=is_missed)])
