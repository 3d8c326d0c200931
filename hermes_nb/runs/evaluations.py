"""Evaluation harnesses' runs, placed: models are arms, and tasks are conditions.

A file names its model and its tasks. Only its siblings tell which models are rivals, and what
parts two evaluations of one model on one task.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import TypeVar

from hermes_nb.formats.file_names import without_suffix
from hermes_nb.model import Reading, Remark, Run, replace, setting_text
from hermes_nb.trackers import HARNESSES
from hermes_nb.trackers.harness_tasks import STAMP
from hermes_nb.trackers.merging import absorb
from hermes_nb.vocabulary.labels import is_generic, take_seed
from hermes_nb.vocabulary.roles import is_incidental
from hermes_nb.vocabulary.words import joined

T = TypeVar("T")
_Path = tuple[str, ...]

READERS = frozenset(adapter.name for adapter in HARNESSES)


@dataclass(eq=False)
class _Evaluation:
    run: Run
    model: str
    seed: str | None
    folders: _Path  # less those that the harness named after the model
    label: str  # what a person put in its file's name
    marks: list[str] = field(default_factory=list)  # what parts it from others of its model

    @property
    def place(self) -> list[str]:
        return [*self.folders, *filter(None, [self.label])]

    @property
    def tasks(self) -> set[str | None]:
        run = self.run
        return {m.condition for m in run.metrics} or {fact.condition for fact in run.corpus_facts}


def place_evaluations(runs: Sequence[Run]) -> Reading:
    """The runs, with a family and an arm on each evaluation of a named model."""
    others, evaluations = [], []
    for run in runs:
        # Evaluations of checkpoints that were joined into a curve are named by their training.
        if (
            run.adapter in READERS
            and run.config.get("model")
            and not any(m.points for m in run.metrics)
        ):
            evaluations.append(_evaluation(run))
        else:
            others.append(run)
    remarks: list[Remark] = []
    for family, members in _families(evaluations).items():
        members = list(_without_retried(members, remarks))
        is_one_model = len({each.model for each in members}) == 1
        _part_set_ups(members, as_arms=is_one_model)
        for same in _by(members, lambda each: each.model).values():
            _part_variants(same)
        names = _short_names({each.model for each in members})
        placed = []
        for each in members:
            marks = ",".join(each.marks)
            arm = f"{names[each.model]} ({marks})" if marks else names[each.model]
            arm = marks if marks and is_one_model else arm
            config = each.run.config | {"model": each.model}
            placed.append(replace(each.run, family=family, arm=arm, seed=each.seed, config=config))
        others += _joined(placed)
    return Reading(others, remarks)


def _by(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _evaluation(run: Run) -> _Evaluation:
    seeds = []

    def unseeded(text: str) -> str:
        rest, seed = take_seed(text) if "seed" in text.lower() else (text, None)
        seeds.append(seed)
        return rest

    model = setting_text(run.config["model"])
    *folders, stem = without_suffix(run.source_path).split("/")
    spans = ((a, b) for b in range(len(folders), 0, -1) for a in range(b))
    own = next((s for s in spans if joined("".join(folders[s[0] : s[1]])) == joined(model)), None)
    label = STAMP.sub("", stem).strip("_-")
    if run.adapter in ("inspect-ai", "mteb") or is_generic(label):
        label = ""  # these two name a file by its task
    if own:
        folders, label = folders[: own[0]], "/".join(filter(None, (*folders[own[1] :], label)))
    model = "/".join(part and unseeded(part) for part in model.split("/")).rstrip("/") or model
    place, label = tuple(filter(None, map(unseeded, folders))), unseeded(label)
    return _Evaluation(
        run, model, "/".join(dict.fromkeys(filter(None, seeds))) or None, place, label
    )


def _families(evaluations: Sequence[_Evaluation]) -> dict[str, list[_Evaluation]]:
    """A family is the nearest folder with a second model. Siblings that share a model are one."""
    models: dict[_Path, set[str]] = defaultdict(set)
    for each in evaluations:
        for depth in range(len(each.folders) + 1):
            models[each.folders[:depth]].add(each.model)
    shared = tuple(posixpath.commonprefix([list(each.folders) for each in evaluations]))

    def nearest(folder: _Path) -> _Path:
        return folder if len(models[folder]) > 1 or folder == shared else nearest(folder[:-1])

    homes = {each.folders: nearest(each.folders) for each in evaluations}
    tasks: dict[_Path, set[tuple[str, str | None]]] = defaultdict(set)
    for each in evaluations:
        tasks[homes[each.folders]].update((each.model, task) for task in each.tasks)
    scored = Counter((home[:-1], *pair) for home, pairs in tasks.items() for pair in pairs)
    rivals = Counter((home[:-1], model) for home in tasks for model in models[home])

    def widest(home: _Path) -> _Path:
        """A folder for each task is a slice. One that scores the same tasks again is a study."""
        is_slice = all(scored[home[:-1], *pair] == 1 for pair in tasks[home])
        return (
            home[:-1] if is_slice and any(rivals[home[:-1], m] > 1 for m in models[home]) else home
        )

    wider = {home: widest(home) for home in tasks}
    titles = {
        home: next((name for name in reversed(home) if not is_generic(name)), "/".join(home[-1:]))
        for home in wider.values()
    }
    taken = Counter(titles.values())
    families: dict[str, list[_Evaluation]] = defaultdict(list)
    for each in evaluations:
        home = wider[homes[each.folders]]
        title = titles[home] if taken[titles[home]] == 1 else "/".join(home)
        families[title or each.run.adapter].append(each)
    return families


def _without_retried(
    members: Sequence[_Evaluation], remarks: list[Remark]
) -> Iterator[_Evaluation]:
    def attempt(each: _Evaluation) -> Hashable:
        return frozenset(each.run.config.items()), frozenset(each.tasks), each.folders

    done = {attempt(each): each.run for each in members if each.run.status == "finished"}
    for each in members:
        retry = done.get(attempt(each))
        if retry and not each.run.metrics and (each.run.started or "") <= (retry.started or ""):
            reason = f"an attempt that gave no score, and was run again in {retry.source_path}"
            remarks.append(Remark(each.run.source_path, reason, is_problem=False))
        else:
            yield each


def _part_set_ups(members: Sequence[_Evaluation], as_arms: bool) -> None:
    """What one model was scored under in several ways, such as shots, parts a task for every model.

    With no second model, it is what is being compared. Any other difference is the guard's to tell.
    """
    set_ups: dict[str | None, dict[_Evaluation, dict[str, str]]] = defaultdict(dict)
    for each in members:
        for fact in each.run.corpus_facts:
            if fact.field != "task_hash":  # it follows from the others
                set_ups[fact.condition].setdefault(each, {})[fact.kind or fact.field] = fact.value
    renamed: dict[_Evaluation, dict[str | None, str]] = defaultdict(dict)
    for task, stated in set_ups.items():
        keys: dict[str, None] = {}
        for same in _by(stated, lambda each: each.model).values():
            for key in (key for each in same for key in stated[each]):
                keys |= {key: None} if len({stated[each].get(key) for each in same}) > 1 else {}
        for each, own in stated.items():
            marks = [f"{key}={own[key]}" for key in keys if own.get(key, "all") != "all"]
            if as_arms:
                each.marks += [mark for mark in marks if mark not in each.marks]
            elif marks:
                renamed[each][task] = f"{task}/{','.join(marks)}"
    for each, names in renamed.items():
        run = each.run
        metrics = (replace(m, condition=names.get(m.condition, m.condition)) for m in run.metrics)
        facts = (
            replace(f, condition=names.get(f.condition, f.condition)) for f in run.corpus_facts
        )
        each.run = replace(run, metrics=tuple(metrics), corpus_facts=tuple(facts))


def _part_variants(same: Sequence[_Evaluation]) -> None:
    """Evaluations of one model on one task are arms if a person filed or set them apart."""
    by_task: dict[Hashable, list[_Evaluation]] = defaultdict(list)
    for each in same:
        for task in each.tasks:
            by_task[task, *each.marks].append(each)
    marks: dict[_Evaluation, dict[str, None]] = defaultdict(dict)
    for rivals in dict.fromkeys(tuple(group) for group in by_task.values() if len(group) > 1):
        for each, words in _unshared({each: each.place for each in rivals}).items():
            marks[each] |= dict.fromkeys(words)
        for alike in _by(rivals, lambda each: tuple(each.place)).values():
            for each, words in _unshared({each: _choices(each.run) for each in alike}).items():
                marks[each] |= dict.fromkeys(words)
    for each, own in marks.items():
        each.marks += own


def _choices(run: Run) -> list[str]:
    """Its settings, less what only describes the model."""
    return [
        f"{key.rpartition('.')[2]}={setting_text(value)}"
        for key, value in run.config.items()
        if key != "model" and not key.startswith("model.") and not is_incidental(key)
    ]


def _unshared(words: dict[_Evaluation, list[str]]) -> dict[_Evaluation, list[str]]:
    shared = set.intersection(*map(set, words.values()))
    return {each: [word for word in own if word not in shared] for each, own in words.items()}


def _short_names(models: set[str]) -> dict[str, str]:
    """Models that are paths lose the folders that they share. A hub's names stay whole."""
    paths = {
        model: re.split(r"[/\\]", model) for model in models if re.match(r"[./~]|\w:\\", model)
    }
    shared = len(posixpath.commonprefix([parts[:-1] for parts in paths.values()]))
    if paths and all(is_generic("/".join(parts[shared:])) for parts in paths.values()):
        shared = max(shared - 1, 0)
    short = {
        model: "/".join(paths[model][shared:]) if model in paths else model for model in models
    }
    return short if len(set(short.values())) == len(models) else {model: model for model in models}


def _joined(runs: Sequence[Run]) -> Iterator[Run]:
    """Files of one folder that score one model alike, each on other tasks, are one run."""

    def evaluation(run: Run) -> Hashable:
        folder = posixpath.dirname(run.source_path)
        return folder, run.arm, run.seed, run.status, run.commit, frozenset(run.config.items())

    for files in _by(runs, evaluation).values():
        tasks = Counter(task for run in files for task in {m.condition for m in run.metrics})
        if files[1:] and all(run.metrics for run in files) and max(tasks.values()) == 1:
            yield reduce(absorb, files)
        else:
            yield from files
