"""What is said of a project and its families without loading their runs."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import median_high
from types import MappingProxyType

from hermes_nb.errors import listing
from hermes_nb.model import Direction, Metric, Remark, Run, fold_name, replace
from hermes_nb.readers.reported import WRITEUP
from hermes_nb.scan.packing import printable
from hermes_nb.store.records import FamilySummary, Project
from hermes_nb.vocabulary.directions import direction_of
from hermes_nb.vocabulary.metric_choice import default_metric
from hermes_nb.vocabulary.roles import split_of


def by_family(runs: Iterable[Run]) -> dict[str, list[Run]]:
    """Runs by their family's folded name."""
    spelled: dict[str, list[Run]] = {}
    for run in runs:
        spelled.setdefault(run.family or "", []).append(run)
    families: dict[str, list[Run]] = {}
    for name, members in spelled.items():
        families.setdefault(fold_name(name), []).extend(members)
    return families


def summarise_family(
    runs: Sequence[Run],
    directions: Mapping[str, Direction],
    root: str = "",
    modified: Mapping[str, float] = MappingProxyType({}),
) -> FamilySummary:
    """`modified` has the times of the files that were just seen, which need no second look."""
    runs = [run for run in runs if not run.is_summary] or runs
    arms: dict[str, list[Metric]] = {}
    seeds: dict[str | None, set[str | None]] = {}
    for run in runs:
        arms.setdefault(run.arm or "", []).extend(run.metrics)
        seeds.setdefault(run.arm, set()).add(run.seed)
    conditions = {metric.condition for metrics in arms.values() for metric in metrics}
    headline = default_metric(arms.values(), directions)
    scores = [(run.arm, m) for run in runs for m in run.metrics if m.name == headline]
    cells = Counter((arm, metric.condition) for arm, metric in scores)
    return FamilySummary(
        name=runs[0].family or "",
        runs=len(runs),
        seeds=max(len(found - {None}) for found in seeds.values()),
        arms=tuple(sorted(arms)),
        conditions=tuple(sorted(filter(None, conditions))),
        metrics=tuple(sorted({metric.name for metrics in arms.values() for metric in metrics})),
        settings=tuple(sorted(set().union(*(run.config for run in runs)))),
        default_metric=headline,
        rule=runs[0].rule,
        is_reported=runs[0].is_reported,
        written_in=max(run.written_in for run in runs),
        rivals=max(Counter(condition for _, condition in cells).values(), default=0),
        repeats=median_high(cells.values()) if cells else 0,
        split=split_of(scores[0][1]) if scores else None,
        has_direction=bool(headline and direction_of(headline, directions)),
        table_in=runs[0].source_path if runs[0].adapter == WRITEUP else "",
        modified=max(
            int(modified.get(path) or _modified(f"{folder}/{path}"))
            for folder, path in {(run.root or root, run.source_path) for run in runs}
        ),
        rests_on_files=any(_may_be_opened(m) for each in arms.values() for m in each if m.origin),
    )


def _may_be_opened(metric: Metric) -> bool:
    """A plain verdict reads samples, and a curve whose value was picked or may be a placeholder."""
    return metric.basis != "curve" or metric.listed is not None or metric.value == 0


def _modified(path: str) -> int:
    try:
        return int(os.path.getmtime(path))
    except (OSError, ValueError):
        return 0


def summarise_project(
    project: Project,
    runs: Sequence[Run],
    remarks: Sequence[Remark],
    folders: Mapping[str, list[str]],
) -> Project:
    # An absolute path is that of a declaration which other projects share, and may well match.
    problems = [r for r in remarks if r.is_problem and not os.path.isabs(r.path)]
    stale = sum(run.stale is not None for run in runs)
    notes = [
        "" if runs else f"no results among {_seen(folders)}",
        "configs only, no results yet" if {run.status for run in runs} == {"planned"} else "",
        _problems(problems),
        *(r.reason for r in remarks if not r.path and not r.is_problem),
        f"{_count(stale, 'run')} may be out of date" if stale else "",
    ]
    return replace(
        project,
        status="unsupported" if not runs else "partial" if problems or stale else "ok",
        note="; ".join(filter(None, notes)),
        runs=len(runs),
        families=len({fold_name(name or "") for name in {run.family for run in runs}}),
        skipped=len({remark.path for remark in problems}),
    )


def _problems(problems: Sequence[Remark]) -> str:
    if len(problems) == 1:
        return ": ".join(filter(None, (problems[0].path, problems[0].reason)))
    return f"{len(problems):,} problems: see %runs problems" if problems else ""


def _seen(folders: Mapping[str, list[str]]) -> str:
    kinds = Counter(
        printable(os.path.splitext(name)[1].lower()) or "without a suffix"
        for names in folders.values()
        for name in names
    )
    common = sorted(kinds.items(), key=lambda item: (-item[1], item[0]))
    found = listing((f"{count:,} {kind}" for kind, count in common), 6)
    return _count(kinds.total(), "file") + (f" ({found})" if found else "")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
