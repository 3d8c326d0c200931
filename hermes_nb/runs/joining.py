"""The several files of one run, made one run."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import reduce
from itertools import pairwise

from hermes_nb.formats.rounding import agree
from hermes_nb.model import Curve, Metric, Run, replace
from hermes_nb.readers import naming
from hermes_nb.trackers.merging import absorb, are_other_draws
from hermes_nb.vocabulary.labels import is_generic, take_fold, take_seed
from hermes_nb.vocabulary.roles import role_of, split_in
from hermes_nb.vocabulary.summary import from_curve
from hermes_nb.vocabulary.words import WORDS, words

# Which of a run's files states its scores best: a summary before a table, a table before a log.
_SUFFIX_ORDER = {".json": 0, ".yaml": 1, ".yml": 1, ".toml": 1, ".csv": 2, ".tsv": 2, ".jsonl": 3}
_RUN_NAMES = {"run", "run_name", "run_id"}
_CHECKPOINTS = {"best", "last", "latest"}
_QUALIFIERS = _CHECKPOINTS | {word for names in WORDS["split"].values() for word in names}


def join_files(runs: Sequence[Run]) -> list[Run]:
    by_name: dict[str, list[Run]] = defaultdict(list)
    for run in _gather_folders(_under_recorded_names(runs)):
        by_name[run.name].append(run)
    parts = [
        _join_steps(together) if len(group) > 1 else group
        for group in by_name.values()
        for together in _one_execution_each(group)
    ]
    # A name must mean the same in every run, so a clash anywhere renames it everywhere.
    clashes = {clash for group in parts if len(group) > 1 for clash in _clashes(group)}
    if clashes:
        parts = [[_qualified(run, clashes) for run in group] for group in parts]
    return [_merged(group) if len(group) > 1 else group[0] for group in parts]


def _under_recorded_names(runs: Sequence[Run]) -> Sequence[Run]:
    """Files of other scores each, which all record their folder as their run's name, are one."""
    folders: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        if run.metrics and not run.labels and not _RUN_NAMES.isdisjoint(run.config):
            folder = naming.folder_of(run.name)
            if folder.rpartition("/")[2] in map(run.config.get, _RUN_NAMES):
                folders[folder].append(run)
    moved = {
        id(run): folder
        for folder, files in folders.items()
        if len(names := [m.name for run in files for m in run.metrics]) == len(set(names))
        for run in files
    }
    return [replace(r, name=moved[id(r)]) if id(r) in moved else r for r in runs] if moved else runs


def _gather_folders(runs: Sequence[Run]) -> list[Run]:
    """In a folder that is one run's, a file that sibling folders have too is part of that run."""
    own = Counter(run.name for run in runs if run.name == naming.folder_of(run.source_path))
    if not own:
        return list(runs)
    scored = {run.name for run in runs if run.metrics and run.name in own}
    inside = [run for run in runs if not run.labels and naming.folder_of(run.name) in scored]
    recurring = Counter(_name_in_siblings(run) for run in inside)
    names = defaultdict(list)
    for run in inside:
        names[naming.folder_of(run.name)].append({metric.name for metric in run.metrics})
    parts = {
        id(run)
        for run in inside
        if recurring[_name_in_siblings(run)] > 1
        and not is_generic(naming.folder_of(run.name).rpartition("/")[2])
        and take_seed(run.name.rpartition("/")[2])[1] is None
        and (own[naming.folder_of(run.name)] > 1 or _all_differ(names[naming.folder_of(run.name)]))
    }
    return [replace(r, name=naming.folder_of(r.name)) if id(r) in parts else r for r in runs]


def _name_in_siblings(run: Run) -> tuple[str, str]:
    folder, _, name = run.name.rpartition("/")
    return naming.folder_of(folder), name


def _all_differ(schemas: list[set[str]]) -> bool:
    return len(set(map(frozenset, schemas))) == len(schemas)


def _one_execution_each(group: list[Run]) -> list[list[Run]]:
    """Files of one name that record different seeds or models are different runs after all."""
    if len(group) == 1:
        return [group]
    keys = ("seed", "model", "method", "tag", "run_name")
    scored = [run for run in group if run.metrics and naming.place_of(run.source_path).step is None]
    is_one = all(len({run.config[key] for run in scored if key in run.config}) < 2 for key in keys)
    if is_one and not any(are_other_draws(*pair) for pair in pairwise(scored)):
        return _one_for_each_step(group) if _are_trainings(group) else [group]
    return [
        [
            replace(
                run,
                name=run.source_path
                if not run.labels
                else f"{run.name}{naming.suffix_of(run.source_path)}",
            )
        ]
        for run in group
    ]


def _are_trainings(group: list[Run]) -> bool:
    """Whether files named by a step have curves that end elsewhere, so that it is no checkpoint."""
    ends = {
        (step, metric.step)
        for run in group
        if (step := _step_of(run)) is not None
        and naming.suffix_of(run.source_path) in _SUFFIX_ORDER
        for metric in run.metrics
        if metric.points and metric.step is not None
    }
    return len({step for step, _ in ends}) > 1 and all(abs(step - end) > 1 for step, end in ends)


def _one_for_each_step(group: list[Run]) -> list[list[Run]]:
    by_step: dict[int | None, list[Run]] = defaultdict(list)
    for run in group:
        step = _step_of(run)
        by_step[step].append(run if step is None else replace(run, name=f"{run.name}_step_{step}"))
    return list(by_step.values())


def _part(run: Run) -> str:
    """The word that sets a run's file apart from its other files."""
    place = naming.place_of(run.source_path)
    if run.labels:
        return naming.suffix_of(run.source_path)[1:]
    if place.name != run.name:
        return place.name.rpartition("/")[2]
    qualifiers = [word for word in words(place.part) if word in _QUALIFIERS]
    return "_".join(qualifiers) or place.part or naming.suffix_of(run.source_path)[1:]


def _step_of(run: Run) -> int | None:
    return naming.place_of(run.source_path).step


def _join_steps(group: list[Run]) -> list[Run]:
    """Files that differ only by a step become one, whose scores are curves."""
    stepped: dict[str, list[Run]] = defaultdict(list)
    for run in group:
        if _step_of(run) is not None and run.metrics:
            stepped[_part(run)].append(run)
    joined = [run for run in group if _step_of(run) is None or not run.metrics]
    for files in stepped.values():
        files.sort(key=lambda run: -(_step_of(run) or 0))
        points: dict[tuple[str, str | None], list[tuple[int, float]]] = defaultdict(list)
        for run in reversed(files):
            for metric in run.metrics:
                points[metric.name, metric.condition].append((_step_of(run) or 0, metric.value))
        last = reduce(absorb, files)
        metrics = [_over_steps(m, points[m.name, m.condition]) for m in last.metrics]
        joined.append(replace(last, metrics=tuple(metrics)))
    return sorted(joined, key=_authority)


def _over_steps(last: Metric, points: list[tuple[int, float]]) -> Metric:
    if last.points:
        return last
    steps, values = zip(*points, strict=True)
    # No single file holds this curve, so it is the one kind that stays with its metric.
    curve = from_curve(last.name, Curve([float(step) for step in steps], list(values)))
    return replace(
        curve,
        condition=last.condition,
        n=last.n,
        stderr=last.stderr,
        sd=last.sd,
        source=last.source,
    )


def _authority(run: Run) -> tuple[object, ...]:
    is_stated = any(metric.basis == "stated" for metric in run.metrics)
    is_own = naming.place_of(run.source_path).name == run.name
    order = _SUFFIX_ORDER.get(naming.suffix_of(run.source_path), 9)
    is_best = "best" in words(_part(run))
    return not run.metrics, not is_own, not is_stated, is_best, order, run.source_path


def _clashes(group: list[Run]) -> Iterable[tuple[str, str]]:
    """The (part, metric) pairs that give one name another value than an earlier file does."""
    first: dict[tuple[str, str | None], tuple[Run, Metric]] = {}
    for run in group:
        for metric in run.metrics:
            holder, held = first.setdefault((metric.name, metric.condition), (run, metric))
            if holder is run or agree(held.value, metric.value):
                continue
            if metric.basis == "samples" and _part(run) == _part(holder):
                continue
            yield _part(run), metric.name
            if split_in(_part(holder)) and split_in(_part(run)) and not split_in(metric.name):
                yield _part(holder), metric.name


def _qualified(run: Run, clashes: set[tuple[str, str]]) -> Run:
    if not run.metrics or run.adapter not in ("", "files"):
        return run
    part = _part(run)
    metrics = [
        replace(m, name=f"{part}.{m.name}") if (part, m.name) in clashes else m for m in run.metrics
    ]
    return replace(run, metrics=tuple(metrics))


def _merged(group: list[Run]) -> Run:
    run = group[0]
    for other in group[1:]:
        run = absorb(_with_detail(run, other), _without_overlap(run, other))
    return run


def _with_detail(run: Run, other: Run) -> Run:
    """A stated score takes the curve or the samples that another file has for the same number."""
    detailed = {(m.name, m.condition): m for m in other.metrics if m.basis != "stated"}
    metrics = [
        replace(twin, value=m.value, source=twin.source or other.source_path)
        if m.basis == "stated"
        and (twin := detailed.get((m.name, m.condition)))
        and agree(m.value, twin.value)
        else m
        for m in run.metrics
    ]
    return replace(run, metrics=tuple(metrics))


def _without_overlap(run: Run, other: Run) -> Run:
    """Two files of the same part that still disagree both keep their numbers."""
    held = {(metric.name, metric.condition): metric.value for metric in run.metrics}
    label = other.source_path.rpartition("/")[2].replace(".", "_")
    metrics = [
        replace(m, name=f"{label}.{m.name}")
        if not agree(held.get((m.name, m.condition), m.value), m.value) and m.basis != "samples"
        else m
        for m in other.metrics
    ]
    return replace(other, metrics=tuple(metrics))


def join_homes(tracked: Sequence[Run], plain: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    """Give each tracker's run the plain results in its own folder. Returns both lists anew."""
    tracked = list(tracked)
    counts = Counter(run.home for run in tracked)
    homes = {r.home: place for place, r in enumerate(tracked) if r.home and counts[r.home] == 1}
    if not homes:
        return tracked, list(plain)
    rest = []
    folders = [_home_around(run, homes) for run in plain]
    draws: dict[str, set[tuple[str | None, str | None]]] = defaultdict(set)
    for run, folder in zip(plain, folders, strict=True):
        if folder and run.metrics and any(draw := _draw_within(folder, run)):
            draws[folder].add(draw)
    for run, folder in zip(plain, folders, strict=True):
        is_repeat = len(draws[folder]) > 1 and run.metrics and any(_draw_within(folder, run))
        is_stray = run.status == "planned" and not naming.is_named_as_config(run.source_path)
        if folder and not run.labels and not is_stray and not is_repeat:
            host = tracked[homes[folder]]
            if not host.metrics and run.metrics:
                status = "unknown" if host.status == "planned" else host.status
                moved = (host.source_path, *host.files)
                host = replace(host, source_path=run.source_path, files=moved, status=status)
            tracked[homes[folder]] = absorb(host, _without_overlap(host, run))
        else:
            host_config = tracked[homes[folder]].config if folder and not is_stray else {}
            if is_repeat:
                host_config = {k: v for k, v in host_config.items() if role_of(k) != "seed"}
            rest.append(replace(run, config=host_config | run.config) if host_config else run)
    return tracked, rest


def _home_around(run: Run, homes: Container[str]) -> str:
    folder = naming.folder_of(run.source_path)
    while folder and folder not in homes:
        folder = naming.folder_of(folder)
    return folder


def _draw_within(home: str, run: Run) -> tuple[str | None, str | None]:
    """The seed and fold that a file's path adds. A job that loops over them holds several runs."""
    inner = run.source_path.removeprefix(home).rpartition(".")[0]
    return take_seed(inner)[1], take_fold(inner)[1]
