"""A run as grouping sees it: where it lies, and its name less its seed and fold."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from functools import lru_cache

from hermes_nb.formats.file_names import without_suffix
from hermes_nb.metrics.labels import is_dataset, names_method, take_fold, take_seed
from hermes_nb.metrics.roles import role_of
from hermes_nb.model import Run, setting_text

# Slots that come from a path or a key, and so have no column name, start with this mark.
UNNAMED = "~"
NAME, STATED = "~name", "~stated"
_RARE = 10  # one name in this many


@dataclass(slots=True)
class Member:
    run: Run
    shelf: tuple[str, ...]  # its folder, or the file of which it is one row
    slots: dict[str, str]
    seed: str | None
    fold: str | None
    trusts_bare_seeds: bool = True

    @property
    def scores(self) -> frozenset[str]:
        return _scores_among(tuple([metric.name for metric in self.run.metrics]))

    @property
    def findings(self) -> set[tuple[str, str | None]]:
        """Its scores with their conditions: what another run would repeat if it had them too."""
        scores = self.scores
        return {(m.name, m.condition) for m in self.run.metrics if m.name in scores}


@lru_cache(maxsize=1 << 8)  # siblings have the same names
def _scores_among(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(name for name in names if role_of(name) != "cost") or frozenset(names)


def are_disjoint(findings: Iterable[AbstractSet[object]]) -> bool:
    """Whether no two sets share anything, so that their files add up to one evaluation."""
    seen: set[object] = set()
    for found in findings:
        if not found or not seen.isdisjoint(found):
            return False
        seen |= found
    return True


def members_of(runs: Sequence[Run]) -> list[Member]:
    """Where few of many names have a `_s24`, it is part of a model's name and no seed."""
    members = [member_of(run) for run in runs]
    _restore_plain_folders(members)
    sizes = Counter(member.shelf for member in members)
    seeded = Counter(member.shelf for member in members if member.seed)
    return [
        member_of(member.run, trusts_bare_seeds=False)
        if member.seed and seeded[member.shelf] * _RARE < sizes[member.shelf]
        else member
        for member in members
    ]


def _restore_plain_folders(members: list[Member]) -> None:
    """`svm/raw/metrics.json` is named `svm`. Beside `svm/scaled/metrics.json`, `raw` is an arm."""
    shelves = {member.shelf for member in members}
    lifted = [m for m in members if NAME in m.slots and (*m.shelf, m.slots[NAME]) in shelves]
    paths = {(m.shelf, m.run.source_path.rpartition("/")[2]) for m in members} if lifted else ()
    for member in lifted:
        *folders, file = member.run.source_path.split("/")
        shelf = (*member.shelf, member.slots[NAME])
        if tuple(folders[:-1]) == shelf and (shelf, file) in paths:
            member.shelf, member.slots[NAME] = shelf, folders[-1]


def member_of(run: Run, trusts_bare_seeds: bool = True) -> Member:
    member = Member(run, (), {}, run.seed, run.fold, trusts_bare_seeds)
    path = without_suffix(run.source_path) if run.labels and run.family is None else run.name
    bare = [_bare(member, segment) for segment in path.split("/")] if run.family is None else []
    segments = tuple(filter(None, bare))
    if run.arm is not None:
        member.slots[STATED] = run.arm
    elif run.labels:
        _add_labels(member)
    elif run.title:
        member.slots[NAME] = _bare(member, run.title)
    else:
        member.slots[NAME] = (
            segments[-1] if segments else _bare(member, run.name.rpartition("/")[2])
        )
    member.shelf = segments if run.labels else segments[:-1]
    return member


def _add_labels(member: Member) -> None:
    has_column = False
    for place, (key, value) in enumerate(member.run.labels):
        if role_of(key) == "seed":
            # A name may spell the same seed. Two columns are two seeds, even when equal.
            is_same = not has_column and member.seed == value
            member.seed = f"{member.seed}/{value}" if member.seed and not is_same else value
            has_column = True
        elif role_of(key) == "fold":
            member.fold = value
        else:
            is_new = key and key not in member.slots
            member.slots[key if is_new else f"{UNNAMED}key{place}"] = _bare(member, value)


def _bare(member: Member, text: str) -> str:
    """A piece of a name without the seed and the fold in it, which go to the member."""
    rest, seed = take_seed(text)
    if seed is not None and not _is_seed(seed, text, member):
        rest = text
    elif seed is not None:
        both = f"{member.seed}/{seed}" if member.seed not in (None, seed) else seed
        member.seed = member.run.seed or both
    rest, fold = take_fold(rest)
    member.fold = member.fold or fold
    return rest


def _is_seed(number: str, text: str, member: Member) -> bool:
    """A bare `_s8` is no seed if the run records another, and `_s1200` more likely counts steps."""
    if re.search("seed|rep", text.lower()):
        return True
    if stated := recorded_seed(member.run):
        return number in stated.split("/")
    return member.trusts_bare_seeds and not number.endswith("00")


def recorded_seed(run: Run, keys: Sequence[str] | None = None) -> str | None:
    keys = [key for key in run.config if role_of(key) == "seed"] if keys is None else keys
    values = (run.config.get(key) for key in keys)
    return "/".join(dict.fromkeys(setting_text(v) for v in values if v is not None)) or None


def fill_seeds(members: Sequence[Member], varying: Sequence[str], keys: Sequence[str]) -> None:
    """Take the seeds and folds that names did not give from the settings."""
    seeds = [key for key in varying if role_of(key) == "seed"]
    seeds = seeds or sorted((key for key in keys if role_of(key) == "seed"), key=len)[:1]
    folds = [key for key in keys if role_of(key) == "fold"][:1]
    for member in members:
        member.seed = member.seed or (recorded_seed(member.run, seeds) if seeds else None)
        member.fold = member.fold or (recorded_seed(member.run, folds) if folds else None)


def lone_arm(members: Sequence[Member]) -> str | None:
    """The one method that a table's column, such as `agent`, names on all of its rows."""
    # A row's own columns come after the settings of a config that was joined to it.
    for key, value in reversed(members[0].run.config.items()) if members[0].run.labels else ():
        is_method = names_method(key) and isinstance(value, str) and not is_dataset(value)
        if is_method and all(member.run.config.get(key) == value for member in members):
            return str(value)
    return None
