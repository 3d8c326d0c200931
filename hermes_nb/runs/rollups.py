"""Files that the others show to be no runs: roll-ups, which would invent replicates, and strays."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from hermes_nb.formats.rounding import is_round
from hermes_nb.model import Metric, Reading, Remark, Run, setting_text
from hermes_nb.readers import naming
from hermes_nb.trackers.merging import are_other_draws
from hermes_nb.vocabulary.labels import (
    is_dataset,
    is_generic,
    label_kind,
    names_statistic,
    take_fold,
    take_seed,
)
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.values import is_statistic
from hermes_nb.vocabulary.words import leaf, words

_Print = frozenset[tuple[str, float]]


def drop_rollups(runs: Sequence[Run]) -> Reading:
    """Leave out each table whose every row is also a file of its own, or a row of another table."""
    tables: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        if run.labels and run.metrics:
            tables[run.source_path].append(run)
    if not tables:
        return Reading(runs)
    holders: dict[_Print, list[Run]] = defaultdict(list)
    tabled = {mark for rows in tables.values() for row in rows for mark in _fingerprint(row)}
    for run in runs:
        first = next((m for m in run.metrics if role_of(m.name) != "cost"), None)
        if first is None or _mark(first) in tabled:
            holders[_fingerprint(run)].append(run)
    dropped: dict[str, str] = {}
    for path in sorted(tables):
        if any(label_kind(key) == "families" for key, _ in tables[path][0].labels):
            continue
        originals: dict[int, Run] = {}  # each stands for one row at most
        for row in tables[path]:
            others = (r for r in holders[_fingerprint(row)] if id(r) not in originals)
            original = next(
                (r for r in others if r.source_path not in dropped and _repeats(row, r)), None
            )
            if original is None:
                break
            originals[id(original)] = original
        else:
            dropped[path] = next(iter(originals.values())).source_path
    return Reading(
        [run for run in runs if run.source_path not in dropped or not run.labels],
        [
            Remark(
                path,
                f"each of its rows repeats a run recorded elsewhere, such as in {first}",
                False,
            )
            for path, first in dropped.items()
        ],
    )


def drop_statistics(runs: Sequence[Run]) -> Reading:
    """Leave out `wide_mean.json` and `wide_std.json` where they sum up `wide_seed*.json`."""
    named = [(run, arm) for run in runs if not run.labels and (arm := _arm_summed_up(run.name))]
    repeats: dict[str, list[Run]] = defaultdict(list)
    for run in runs if named else ():
        repeats[take_fold(take_seed(run.name)[0])[0]].append(run)
    dropped = {run.source_path: arm for run, arm in named if _sums_up(run, repeats[arm])}
    return Reading(
        [run for run in runs if run.source_path not in dropped or run.labels],
        [Remark(path, f"it sums up the runs of {arm}", False) for path, arm in dropped.items()],
    )


def _arm_summed_up(name: str) -> str:
    found = name[-1:].isalpha() and re.fullmatch(r"(.+?)[_\-./ ](?:seeds?_)?([A-Za-z]+)", name)
    return found[1] if found and (names_statistic(found[2]) or found[2] == "all") else ""


def _sums_up(summary: Run, repeats: list[Run]) -> bool:
    values: dict[tuple[str, str | None], list[float]] = defaultdict(list)
    for run in repeats:
        for metric in run.metrics:
            values[metric.name, metric.condition].append(metric.value)
    label = words(summary.name)[-1]
    label = "mean" if label == "all" else label
    matches = [is_statistic(m.value, label, values[m.name, m.condition]) for m in summary.metrics]
    return 2 * sum(matches) > len(matches)


def drop_best_copies(runs: Sequence[Run]) -> Reading:
    """Leave out a `best.json` or `latest/` that has just the numbers of a run beside it."""
    named = [r for r in runs if r.metrics and r.name.rpartition("/")[2] in ("best", "latest")]
    folders = {naming.folder_of(run.name) for run in named if not run.labels}
    others = {
        (folder, _fingerprint(run)): run.source_path
        for folder in folders
        for run in runs
        if run.name.startswith(folder) and not any(run is copy for copy in named)
    }
    copies = {
        run.source_path: original
        for run in named
        if not run.labels
        and (original := others.get((naming.folder_of(run.name), _fingerprint(run))))
    }
    return Reading(
        [run for run in runs if run.source_path not in copies],
        [Remark(path, f"it is a copy of {first}", False) for path, first in copies.items()],
    )


def drop_strays(runs: Sequence[Run]) -> Reading:
    """Leave out an object of numbers that no name, path or sibling marks as results."""
    doubtful = [
        run
        for run in runs
        if run.metrics
        and not run.labels
        and all(role_of(metric.name) == "unknown" for metric in run.metrics)
        and not naming.looks_like_results(run.source_path)
    ]
    holders = Counter(metric.name for run in runs for metric in run.metrics) if doubtful else {}
    strays = {run.source_path for run in doubtful if all(holders[m.name] == 1 for m in run.metrics)}
    reason = "nothing in it is named as a score, and no other file has its numbers"
    return Reading(
        [run for run in runs if run.source_path not in strays],
        [Remark(path, reason, is_problem=False) for path in sorted(strays)],
    )


def _fingerprint(run: Run) -> _Print:
    scores = [m for m in run.metrics if role_of(m.name) != "cost"] or run.metrics
    return frozenset(map(_mark, scores))


def _mark(metric: Metric) -> tuple[str, float]:
    return leaf(metric.name), round(metric.value, 9) if metric.value == metric.value else -1.0


def _repeats(row: Run, other: Run) -> bool:
    """Equal scores are not enough: what the row calls itself must be true of the other too."""
    if other.source_path == row.source_path:
        return False
    if not naming.folder_of(other.source_path).startswith(naming.folder_of(row.source_path)):
        return False
    if any(other.config.get(key, value) != value for key, value in row.config.items()):
        return False
    if are_other_draws(row, other) or _names_other_data(row, other):
        return False
    # Scores such as 0 and 1.0 tie by chance, and then `ox` is not `ox_big`.
    if all(is_round(m.value) for m in row.metrics) and _has_longer_name(other, row):
        return False
    # A table of its own name is a study of its own, whatever other tables hold.
    if other.labels and not _gathers(row.source_path, other.source_path):
        return False
    return all(
        key in other.config or key == "row" or _spells(other.name, value)
        for key, value in row.labels
    )


def _described_by(run: Run) -> set[str]:
    texts = (run.name, *run.config, *map(setting_text, run.config.values()))
    return {word for text in texts for word in words(text)}


def _names_other_data(row: Run, other: Run) -> bool:
    ours, theirs = (set(filter(is_dataset, _described_by(run))) for run in (row, other))
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _has_longer_name(other: Run, row: Run) -> bool:
    own = take_fold(take_seed(other.name)[0])[0].rpartition("/")[2]
    return not all(map(is_generic, set(words(own)) - _described_by(row)))


def _gathers(table: str, other: str) -> bool:
    """Whether a table is named as the whole of which another is a part."""
    ours, theirs = ("all" in words(naming.stem_of(path)) for path in (table, other))
    return ours and not (theirs and naming.folder_of(table) == naming.folder_of(other))


def _spells(name: str, label: str) -> bool:
    """Whether a name holds a label, and not merely a longer number that has its digits."""
    pieces = re.findall(r"\d+|[^\W\d_]", label.lower())
    pattern = r"[\W_]*".join(rf"(?<!\d)0*{p}(?!\d)" if p.isdecimal() else p for p in pieces)
    return re.search(pattern, name.lower()) is not None
