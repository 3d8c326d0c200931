"""Which runs are meant to be compared, and what each family is called."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, count

from hermes_nb.layout.folders import (
    Family,
    merged_across_folders,
    with_baselines,
    with_lone_arms,
    with_references,
)
from hermes_nb.layout.marks import is_opaque, is_tuned
from hermes_nb.layout.members import Member
from hermes_nb.layout.prefixes import split_by_prefix
from hermes_nb.layout.tokens import between, is_study, shared_start
from hermes_nb.model import Run, fold_name
from hermes_nb.vocabulary.labels import (
    is_dataset,
    is_generic,
    is_method,
    label_kind,
    mostly,
    take_fold,
    take_seed,
)
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import WORDS, joined

_MAYBE_STUDY = (
    "experiment",
    "exp",
    "ablation",
    "group",
    "experimentname",
    "sheet",
    *WORDS["label"]["swept"],
)


def find_families(members: Sequence[Member], project: str) -> list[Family]:
    stated: dict[str, list[Member]] = defaultdict(list)
    shelves: dict[tuple[tuple[str, ...], bool], list[Member]] = defaultdict(list)
    for member in members:
        if member.given.family is not None:
            stated[fold_name(member.given.family)].append(member)
        else:
            shelves[member.shelf, bool(member.labels)].append(member)
    found = [
        family
        for (home, is_table), shelf in shelves.items()
        for family in _on_shelf(shelf, home, is_table)
    ]
    found = with_baselines(with_references(with_lone_arms(merged_across_folders(found))))
    for family in found:
        _name(family, project)
    named = [
        Family(group, (), name=group[0].run.family or "", basis=_stated_by(group[0].run))
        for group in stated.values()
    ]
    _tell_apart(found, {fold_name(family.name) for family in named})
    return named + found


def _stated_by(run: Run) -> str:
    if not run.is_reported:
        return f"as {run.adapter} records it"
    return "printed by notebook cells" if run.is_printed else f"reported at {run.place}"


def _on_shelf(members: list[Member], home: tuple[str, ...], is_table: bool) -> list[Family]:
    column = _study_column(members)
    if column is not None:
        studies: dict[str, list[Member]] = defaultdict(list)
        for member in members:
            stated = dict(member.labels).get(column) or member.run.config.get(column) or ""
            studies[str(stated)].append(member)
        return [
            Family(group, home, is_table, name, f"same {column}" if name else "", is_split=True)
            for name, group in studies.items()
        ]
    if is_table and (keyed := _keyed_studies(members)):
        basis = f"one key of {'/'.join(home)}"
        return [Family(group, home, True, name, basis, True) for name, group in keyed.items()]
    if is_table:
        main, details = _main_and_details(members)
        name, basis = f"{home[-1]}/details", f"tables inside the rows of {'/'.join(home)}"
        found = [Family(main, home, is_table), Family(details, home, is_table, name, basis)]
        return [family for family in found if family.members]
    groups = split_by_prefix(members)
    return [Family(group, home, is_split=len(groups) > 1) for group in groups]


def _keyed_studies(members: list[Member]) -> dict[str, list[Member]]:
    """`{"lr_sweep": {...}, "pooling": {...}}`: outer keys that name what is studied."""
    studies: dict[str, list[Member]] = defaultdict(list)
    for member in members:
        key, name = member.labels[0]
        studies[name if len(member.labels) > 1 and not key else ""].append(member)
    several = [name for name, group in studies.items() if name and len(group) > 1]
    if len(several) < 2 or not mostly(is_study, several) or mostly(is_tuned, several):
        return {}
    leaves = [{member.labels[1:] for member in studies[name]} for name in several]
    if 2 * len(set.intersection(*leaves)) > min(map(len, leaves)):
        return {}  # the same arms under each, so the keys are one more axis
    found: dict[str, list[Member]] = defaultdict(list)
    for name, group in studies.items():
        found[name if name in several else ""] += group
    return found


def _main_and_details(members: list[Member]) -> tuple[list[Member], list[Member]]:
    """A table inside a run's own entry, with other scores, breaks it down and is no rival."""
    scores = {member.run.labels: member.scores for member in members}

    def is_detail(member: Member) -> bool:
        labels = member.run.labels
        above = (scores.get(labels[:depth]) for depth in range(1, len(labels)))
        key, value = labels[-1]
        is_repeat = role_of(key) in ("seed", "fold") or not take_fold(take_seed(value)[0])[0]
        return not is_repeat and any(outer and outer.isdisjoint(member.scores) for outer in above)

    details = [member for member in members if member.scores and is_detail(member)]
    apart = set(map(id, details))
    return [member for member in members if id(member) not in apart], details


def _study_column(members: list[Member]) -> str | None:
    """A column or setting that names each run's study."""
    for key in members[0].run.config:
        if label_kind(key) != "families" and joined(key) not in _MAYBE_STUDY:
            continue
        sizes = Counter(member.run.config.get(key) for member in members)
        names = [name for name in sizes if isinstance(name, str)]
        if 2 * sum(sizes[name] > 1 for name in names) <= len(sizes):
            continue
        if label_kind(key) == "families" or _parts_arms_into_studies(members, key, names):
            return key
    return None


def _parts_arms_into_studies(members: list[Member], key: str, names: list[str]) -> bool:
    """A column such as `experiment` may name the arm. It is the study if another column does."""
    if key not in dict(members[0].labels) or mostly(is_method, names) or mostly(is_dataset, names):
        return False
    others = {" ".join(v for slot, v in m.labels if slot not in (key, "row")) for m in members}
    rows = {tuple(v for slot, v in m.labels if slot != "row") for m in members}
    return len(rows) >= 2 * len(names) > 2 and not mostly(is_dataset, others)


def _name(family: Family, project: str) -> None:
    """The study that the names begin with, else the nearest folder that has a name of its own."""
    if family.name:
        return
    place = "/".join(family.home) + ("" if family.is_table else "/")
    readable = [name for name in reversed(family.home) if not is_opaque(name)]
    folder = next((name for name in readable if not is_generic(name)), "")
    names = {"".join(m.path[len(family.home) :][:1]) or m.name for m in family.members}
    prefix = "" if family.is_table else between(min(names), 0, shared_start(names))
    is_telling = not is_generic(prefix) and not all(map(is_opaque, names))
    is_better = is_study(prefix) and not is_study(folder) and len(names) > 1
    if is_telling and (family.is_split or family.home[-1:] != (folder,) or is_better):
        family.name, family.basis = (
            prefix,
            f"names that begin {prefix} in {place.lstrip('/') or 'the project'}",
        )
    else:
        hint = "" if is_generic(family.hint) else family.hint
        family.name = hint or folder or next(iter(readable), project)
        kind = "rows of" if family.is_table else "runs in"
        family.basis = f"{kind} {place.lstrip('/') or 'the project'}"


def _tell_apart(families: list[Family], stated: set[str]) -> None:
    """Two families of one name stay two: the larger keeps it, and the other gets its path."""
    taken = set(stated)
    for family in sorted(families, key=lambda family: (-len(family.members), family.home)):
        home = family.home if family.name in family.home else (*family.home, family.name)
        paths = ("/".join(home[start:]) for start in reversed(range(len(home))))
        numbered = (f"{family.name}~{number}" for number in count(2))
        options = chain([family.name], (path for path in paths if "/" in path), numbered)
        family.name = next(name for name in options if fold_name(name) not in taken)
        taken.add(fold_name(family.name))
