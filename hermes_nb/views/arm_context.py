"""What stands beside the arms' scores: their corpus, their settings and their files.

Each is a column where it fits whole, and otherwise a line below the table.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import PurePath

from hermes_nb.compare.report import Row
from hermes_nb.errors import listing
from hermes_nb.views.formatting import (
    path_pattern,
    shared_start,
    short_cells,
    short_labels,
    shortened,
    shown_setting,
    without_roots,
)
from hermes_nb.views.page import UNKNOWN, Cell, Column
from hermes_nb.views.plain import width_of

SEE_DIFF = " See df.ledger.diff()"
_MOST_SETTING_COLUMNS = 5
_MOST_CHANGES, _MOST_HINTED = 8, 12
_NARROWEST_CHANGES, _WIDEST_CHANGES = 30, 64
_WIDEST_SOURCE = 56


def context(
    rows: Sequence[Row], roots: Sequence[str], spare: int
) -> tuple[list[Column], list[str]]:
    """Columns that take at most `spare` characters, and lines for what is left."""
    columns, lines = [], []
    # An arm with no score may have no corpus either; that is no difference between the rest.
    if len({row.corpus for row in rows if row.rank is not None}) > 1:
        names = [without_roots(row.corpus or UNKNOWN, roots) for row in rows]
        columns.append(Column("corpus", short_cells(names, 28)))

    def left() -> int:
        return spare - sum(map(width_of, columns))

    settings = _settings(rows, roots)
    each = _setting_columns(settings)
    if len(each) <= _MOST_SETTING_COLUMNS and sum(map(width_of, each)) <= left():
        columns += each
    elif settings:
        if left() >= _NARROWEST_CHANGES:
            columns.append(_changes(settings, min(left() - 2, _WIDEST_CHANGES)))
        keys = listing(_short_names(settings), 6)
        lines.append(f"Settings that differ: {keys}.{SEE_DIFF}")
    paths = [[without_roots(path, roots) for path in row.source_paths if path] for row in rows]
    source, source_lines = _sources(paths, min(left() - 2, _WIDEST_SOURCE))
    return [*columns, *source], [*lines, *source_lines]


def _settings(rows: Sequence[Row], roots: Sequence[str]) -> dict[str, list[str]]:
    """Each setting that differs here, by arm, unless the arms' names already say as much."""

    def text(row: Row, key: str) -> str:
        if key not in row.config:
            return UNKNOWN
        return without_roots(shown_setting(row.config[key]), roots)

    settings = {}
    for key in dict.fromkeys(key for row in rows for key in row.config):
        texts = [text(row, key) for row in rows]
        is_in_names = all(_is_named(row.arm, key, x) for row, x in zip(rows, texts, strict=True))
        if len(set(texts)) > 1 and not is_in_names:
            settings[key] = texts
    return settings


def _is_named(arm: str, key: str, value: str) -> bool:
    arm, key, value = arm.casefold(), key.casefold(), value.casefold()
    return arm == value or f"{key}={value}" in arm.replace(",", " ").split()


def _setting_columns(settings: dict[str, list[str]]) -> list[Column]:
    headers = short_labels([f"config.{key}" for key in settings], 26)
    return [
        Column(header, short_cells(texts, 22))
        for header, texts in zip(headers, settings.values(), strict=True)
    ]


def _short_names(keys: Collection[str]) -> list[str]:
    """The last part of each nested key, where no other ends alike."""
    leaves = [key.rpartition(".")[2] for key in keys]
    uses = Counter(leaves)
    return [leaf if uses[leaf] == 1 else key for leaf, key in zip(leaves, keys, strict=True)]


def _changes(settings: dict[str, list[str]], width: int) -> Column:
    """Too many settings for a column each: how every arm departs from the first."""
    names = _short_names(settings)
    first, *others = zip(*settings.values(), strict=True)
    cells = [Cell()]
    for values in others:
        changed = [
            (name, value)
            for name, value, base in zip(names, values, first, strict=True)
            if value != base
        ]
        # A long value is mostly a path or an id, which says less than the number beside it.
        changed.sort(key=lambda change: (change[1] == UNKNOWN, len(change[1]) > 12))
        cells.append(_changes_cell([f"{name}={value}" for name, value in changed], width))
    return Column("changes from the first row", cells)


def _changes_cell(changes: Sequence[str], width: int) -> Cell:
    if not changes:
        return Cell("no change")
    count = min(len(changes), _MOST_CHANGES)
    while count > 1 and len(", ".join(changes[:count])) >= width - 4:
        count -= 1
    more = f" +{len(changes) - count}" if len(changes) > count else ""
    text = shortened(", ".join(changes[:count]), width - len(more)) + more
    hinted = [*changes[:_MOST_HINTED], *(["…"] if changes[_MOST_HINTED:] else [])]
    return Cell(text, hint="" if text == ", ".join(changes) else "\n".join(hinted))


def _sources(paths: Sequence[Sequence[str]], width: int) -> tuple[list[Column], list[str]]:
    """A path is never cut short: the part that went would be the one that tells arms apart."""
    if not any(paths):
        return [], []
    patterns = [path_pattern(each) for each in paths]
    if len(set(patterns)) > 1:
        if max(map(len, patterns)) <= width:
            return [_source_column(patterns)], []
        folders = shared_start(pattern.split(os.sep)[:-1] for pattern in patterns)
        folder = "".join(name + os.sep for name in folders)
        inside = [pattern.removeprefix(folder) for pattern in patterns]
        if max(map(len, inside)) <= width:
            return [_source_column(inside)], [f"Sources are in {folder}"]
    return [], [f"Source: {listing(_kinds_of_path([p for each in paths for p in each]), 3)}"]


def _source_column(patterns: Sequence[str]) -> Column:
    return Column("source", [Cell(pattern, "quiet") for pattern in patterns])


def _kinds_of_path(paths: Sequence[str]) -> list[str]:
    """A pattern for each depth and file type, since one for unlike paths is a bare `*`."""
    kinds: dict[tuple[int, str], list[str]] = {}
    for path in paths:
        kinds.setdefault((path.count(os.sep), PurePath(path).suffix), []).append(path)
    return [path_pattern(each) for each in kinds.values()]
