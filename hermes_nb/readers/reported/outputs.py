"""What a notebook's cells showed: frames, printed tables and the logs of its trainings."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from hermes_nb.formats.numbers import NUMBER
from hermes_nb.formats.rounding import agree
from hermes_nb.formats.written.cells import Cell, WrittenTable
from hermes_nb.formats.written.notebooks import Document, Printed
from hermes_nb.readers.entries import Entry, Labels
from hermes_nb.readers.logs import read_log
from hermes_nb.readers.number_lists import mark_bare_lists
from hermes_nb.readers.reported.blocks import Block, title, without_shared_ends
from hermes_nb.readers.reported.tables import read_tables
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import WORDS, words

_PRINTED_PAIR = re.compile(rf"\s*([^\W\d][\w -]{{0,50}}[^\W_]) ({NUMBER} ?%?)\s*")
_TITLE = re.compile(r"([^\W\d][\w +-]{1,70}):\s*")
_SERIES_END = re.compile(r"Name: (.+?), (?:Length: \d+, )?dtype: float\d+\s*")
_SERIES_ROW = re.compile(rf"(\S.*?) {{2,}}({NUMBER})")
_CUT = "..."


@dataclass(frozen=True)
class _Logged:
    """A cell that printed one run's numbers."""

    printed: Printed
    entry: Entry


def read_outputs(notebook: Document, path: str) -> tuple[list[Block], list[str]]:
    """The blocks among a notebook's outputs, and the faults to report."""
    tables, blocks, logged = list(notebook.shown), [], []
    for printed in notebook.printed:
        lines = printed.text.splitlines()
        tables += _take_series(lines, printed)
        entries = [entry for entry in read_log(_as_logged(lines)) if _has_scores(entry)]
        mark_bare_lists(entries)
        logged += [_Logged(printed, entry) for entry in entries if not entry.labels]
        alike: dict[frozenset[str], list[Entry]] = defaultdict(list)
        for entry in (entry for entry in entries if entry.labels):
            names = frozenset(name for name, _ in entry.metrics)
            alike[next((known for known in alike if known & names), names)].append(entry)
        for schema, rows in alike.items():
            place = f"cell {printed.cell}"
            blocks.append(Block(rows, schema, place, printed.headings, is_printed=True))
    cut = [table for table in tables if _is_cut(table)]
    faults = [
        f"the frame in {block.place} is shown in part, and was not read; save it as CSV"
        for block in read_tables(cut, path)
    ]
    blocks = read_tables([table for table in tables if not _is_cut(table)], path) + blocks
    if logged:
        entries = _distinct(list(_runs(logged, 0, ())))
        blocks.insert(0, Block(entries, None, entries[0].place, is_printed=True, is_log=True))
    return blocks, faults


def _is_cut(table: WrittenTable) -> bool:
    return any(row and all(cell.text == _CUT for cell in row) for row in table.rows)


def _as_logged(lines: list[str]) -> Iterator[str]:
    """Titles such as `Xavier init:` and `Zero init:`, which differ in a name, are headings."""
    titles = {line: found[1].split() for line in lines if (found := _TITLE.fullmatch(line))}
    names: dict[str, str] = {}
    for end in (0, -1):
        alike: dict[str, list[str]] = defaultdict(list)
        for line, parts in titles.items():
            is_named = not any(role_of(word) == "step" for word in parts)
            if len(parts) > 1 and is_named and line not in names:
                alike[parts[end]].append(line)
        for group in (group for group in alike.values() if len(group) > 1):
            bare = without_shared_ends([" ".join(titles[line]) for line in group])
            names |= dict(zip(group, bare, strict=True))
    return (f"=== {names[line]} ===" if line in names else _with_colon(line) for line in lines)


def _with_colon(line: str) -> str:
    """`print("F1 score", f1)` puts only a space between them."""
    found = _PRINTED_PAIR.fullmatch(line) if len(line) < 90 else None
    is_pair = found and "." in found[2] and not re.search(r" \d", found[1])
    return f"{found[1]}: {found[2]}" if found and is_pair and role_of(found[1]) == "score" else line


def _has_scores(entry: Entry) -> bool:
    scores = [name for name, _ in entry.metrics if role_of(name) == "score"]
    known = {built_in_name(name) or built_in_name(words(name)[-1]) for name in scores}
    is_curve = any(m.points and role_of(m.name) == "score" for m in entry.metrics.values())
    return is_curve or bool(known - {None, *WORDS["role"]["ordinary"]})


def _take_series(lines: list[str], printed: Printed) -> Iterator[WrittenTable]:
    """Each pandas Series that was printed with its name. Its lines are blanked."""
    for end, line in enumerate(lines):
        if not line.startswith("Name: ") or not (named := _SERIES_END.fullmatch(line)):
            continue
        start, rows = end, []
        while start and (row := _SERIES_ROW.fullmatch(lines[start - 1])):
            rows.append([Cell(row[1]), Cell(row[2])])
            start -= 1
        above = lines[start - 1] if start else ""
        lines[start : end + 1] = [""] * (end + 1 - start)
        if len(rows) > 1 and "Length: " not in line:
            index, caption = ("", above) if " " in above else (above, "")
            rows = [[Cell(index), Cell(named[1])], *reversed(rows)]
            yield WrittenTable(rows, 1, printed.headings, caption, printed.cell)


def _runs(cells: Sequence[_Logged], depth: int, labels: Labels) -> Iterator[Entry]:
    """One run for as long as no score comes twice; else a run for each heading, or each cell."""
    if len(turns := _turns(cells)) == 1:
        yield _joined(cells, labels)
    elif all(len(cell.printed.headings) <= depth for cell in cells):
        for turn in turns:
            yield _joined(turn, labels)
    else:
        sections = [
            (title("".join(heading)), list(group))
            for heading, group in groupby(cells, lambda c: c.printed.headings[depth : depth + 1])
        ]
        for name, group in sections:
            is_telling = name and len(sections) > 1
            yield from _runs(group, depth + 1, (*labels, ("", name)) if is_telling else labels)


def _turns(cells: Sequence[_Logged]) -> list[list[_Logged]]:
    turns: list[list[_Logged]] = [[]]
    seen: dict[tuple[str, bool], float] = {}
    for cell in cells:
        metrics = (m for m in cell.entry.metrics.values() if role_of(m.name) == "score")
        own = {(metric.name, bool(metric.points)): metric.value for metric in metrics}
        if any(not agree(seen[key], own[key]) for key in seen.keys() & own.keys()):
            turns.append([])
            seen = {}
        turns[-1].append(cell)
        seen |= own
    return turns


def _joined(cells: Sequence[_Logged], labels: Labels) -> Entry:
    whole = Entry(labels)
    for cell in cells:
        whole.take(cell.entry)
    numbers = list(dict.fromkeys(str(cell.printed.cell) for cell in cells))
    whole.place = f"cell{'s' * (len(numbers) > 1)} {', '.join(numbers)}"
    return whole


def _distinct(entries: list[Entry]) -> list[Entry]:
    """Runs that no heading tells apart are named by their first cell."""
    labels = [entry.labels for entry in entries]
    for entry in entries:
        if labels.count(entry.labels) > 1 or (not entry.labels and len(entries) > 1):
            first = entry.place.split()[1].rstrip(",")
            *outer, (_, last) = entry.labels or (("", ""),)
            entry.labels = (*outer, ("", f"{last} (cell {first})".strip()))
    return entries
