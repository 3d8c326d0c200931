"""Which runs are meant to be compared, and what each family is called."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

from hermes_nb.grouping.factors import varying_settings
from hermes_nb.grouping.members import NAME, UNNAMED, Member, are_disjoint
from hermes_nb.grouping.prefixes import is_study, split_by_prefix
from hermes_nb.grouping.tokens import are_counters, between, is_opaque, is_tuned, shared_start
from hermes_nb.metrics.labels import is_dataset, is_generic, is_method, label_kind, mostly
from hermes_nb.metrics.roles import is_incidental
from hermes_nb.metrics.words import joined
from hermes_nb.model import fold_name

_PATH = f"{UNNAMED}folder"
_MAYBE_STUDY = ("experiment", "exp", "ablation", "group", "experimentname", "sheet")


@dataclass
class Family:
    members: list[Member]
    home: tuple[str, ...]  # the folder, or the table's path
    is_table: bool = False
    name: str = ""
    basis: str = ""  # why these runs are one family
    is_split: bool = False  # it shares its folder or table with other families
    is_gathered: bool = False  # from folders of one arm each
    hint: str = ""  # the name that its tables share

    @cached_property
    def leaves(self) -> frozenset[tuple[str, ...]]:
        return frozenset(tuple(member.slots.values()) for member in self.members)

    @cached_property
    def scores(self) -> frozenset[str]:
        return frozenset().union(*(member.scores for member in self.members[:50]))

    @cached_property
    def is_one_arm(self) -> bool:
        """One name, one model's tasks, or only times and counters over settings that agree."""
        if len(self.leaves) == 1:
            return True
        if all(metric.condition for member in self.members for metric in member.run.metrics):
            return self.is_gathered or are_disjoint(member.findings for member in self.members)
        if not all(is_opaque(text) for leaf in self.leaves for text in leaf):
            return False
        return all(map(is_incidental, varying_settings(self.members)))


def find_families(members: Sequence[Member], project: str) -> list[Family]:
    stated: dict[str, list[Member]] = defaultdict(list)
    shelves: dict[tuple[tuple[str, ...], bool], list[Member]] = defaultdict(list)
    for member in members:
        if member.run.family is not None:
            stated[fold_name(member.run.family)].append(member)
        else:
            shelves[member.shelf, bool(member.run.labels)].append(member)
    found = [
        family
        for (home, is_table), shelf in shelves.items()
        for family in _on_shelf(shelf, home, is_table)
    ]
    found = _merged_across_folders(found)
    for family in found:
        _name(family, project)
    named = [
        Family(
            group, (), name=group[0].run.family or "", basis=f"as {group[0].run.adapter} records it"
        )
        for group in stated.values()
    ]
    _tell_apart(found, {fold_name(family.name) for family in named})
    return named + found


def _on_shelf(members: list[Member], home: tuple[str, ...], is_table: bool) -> list[Family]:
    column = _study_column(members)
    if column is not None:
        studies: dict[str, list[Member]] = defaultdict(list)
        for member in members:
            stated = member.slots.pop(column, None) or member.run.config.get(column) or ""
            studies[str(stated)].append(member)
        return [
            Family(group, home, is_table, name, f"same {column}" if name else "", is_split=True)
            for name, group in studies.items()
        ]
    groups = [members] if is_table else split_by_prefix(members)
    return [Family(group, home, is_table, is_split=len(groups) > 1) for group in groups]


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
    if key not in members[0].slots or mostly(is_method, names) or mostly(is_dataset, names):
        return False
    others = {
        " ".join(v for slot, v in m.slots.items() if slot not in (key, "row")) for m in members
    }
    rows = {tuple(v for slot, v in m.slots.items() if slot != "row") for m in members}
    return len(rows) >= 2 * len(names) > 2 and not mostly(is_dataset, others)


def _merged_across_folders(families: list[Family]) -> list[Family]:
    """Climb from the deepest folders, joining families that are slices of one experiment."""
    for depth in range(max((len(family.home) for family in families), default=0), 0, -1):
        _mark_variants(families, depth)
        below: dict[tuple[object, ...], list[Family]] = defaultdict(list)
        kept = []
        for family in families:
            if len(family.home) >= depth and not family.name:
                # Single arms can meet from any depth. Others must lie alike below their folders.
                alike = (
                    ()
                    if family.is_one_arm
                    else (fold_name("/".join(family.home[depth:])), family.is_table)
                )
                below[family.home[: depth - 1], alike].append(family)
            else:
                kept.append(family)
        for siblings in below.values():
            for cluster in _clusters(siblings, depth):
                kept += [_merge(cluster, depth)] if _belong_together(cluster, depth) else cluster
        families = kept
    return families


def _mark_variants(families: list[Family], depth: int) -> None:
    """Beside `mlp/tuned` and `cnn/tuned`, `vit/` with `tuned` and `default` is a rival too."""
    by_parent: dict[tuple[str, ...], list[Family]] = defaultdict(list)
    for family in families:
        if len(family.home) >= depth and not family.name and not family.is_table:
            by_parent[family.home[: depth - 1]].append(family)
    for siblings in by_parent.values():
        several = [family for family in siblings if not family.is_one_arm]
        lone = [_paths_below(f, depth) for f in siblings if several and f.is_one_arm]
        for family in several if len(lone) > len(several) else ():
            paths = _paths_below(family, depth)
            family.is_one_arm = sum(_overlap(paths, other) for other in lone) > len(several)


def _paths_below(family: Family, depth: int) -> frozenset[object]:
    return frozenset((*m.shelf[depth:], m.slots.get(NAME)) for m in family.members)


def _clusters(families: list[Family], depth: int) -> list[list[Family]]:
    """Families that report the same scores and, unless folders name arms, share names."""
    clusters: list[list[Family]] = []
    by_method = (
        mostly(is_method, (f.home[depth - 1] for f in families)) and not families[0].is_table
    )
    for family in sorted(families, key=lambda family: not family.scores):
        for cluster in clusters[-50:]:
            first = cluster[0]
            is_alike = not family.scores or _overlap(first.scores, family.scores)
            if is_alike and (
                family.is_one_arm
                or _overlap(first.leaves, family.leaves)
                or (by_method and not family.is_split)
            ):
                cluster.append(family)
                break
        else:
            clusters.append([family])
    return clusters


def _overlap(a: frozenset[object], b: frozenset[object]) -> bool:
    return 2 * len(a & b) >= min(len(a), len(b)) > 0


def _belong_together(cluster: list[Family], depth: int) -> bool:
    folders = [family.home[depth - 1] for family in cluster]
    first = cluster[0]
    if len(set(folders)) < 2:
        return False
    if first.is_one_arm:
        return not all(family.is_table for family in cluster) or depth == len(first.home)
    if len(set(folders)) < len(folders):
        return False
    if mostly(is_dataset, folders):
        return True
    slots = first.members[0].slots
    kinds = {label_kind(slot) for slot in slots if not slot.startswith(UNNAMED)}
    inner = {" ".join(leaf) for family in cluster for leaf in family.leaves}
    rows_are_arms = "arms" in kinds or (
        first.is_table and kinds != {"conditions"} and mostly(is_method, inner)
    )
    if rows_are_arms or any(map(is_generic, folders)):
        return False
    folders_are_arms = are_counters(folders) or any(
        mostly(t, folders) for t in (is_method, is_tuned)
    )
    if folders_are_arms or mostly(is_dataset, inner) or kinds == {"conditions"}:
        return True
    # Nothing says which level holds the arms. Only one table, in conditions, is safe either way.
    inner_are_arms = any(mostly(test, inner) for test in (is_method, is_opaque, is_tuned))
    return not (inner_are_arms or kinds or mostly(is_study, folders))


def _merge(cluster: list[Family], depth: int) -> Family:
    """One family, in which what was a folder or a file name is part of each run's name."""
    first = cluster[0]
    members = [member for family in cluster for member in family.members]
    source = "file" if first.is_table and depth == len(first.home) else "folder"
    for member in members:
        if first.is_one_arm:  # the whole way down, since these can come from any depth
            inner = {slot: text for slot, text in member.slots.items() if slot != _PATH}
            member.slots = {_PATH: "/".join(member.shelf[depth - 1 :]), **inner}
        else:
            member.slots = {f"{UNNAMED}{source}{depth}": member.shelf[depth - 1], **member.slots}
    tails = {family.home[-1] for family in cluster if family.is_table}
    hint = tails.pop() if len(tails) == 1 else ""
    return Family(members, first.home[: depth - 1], is_gathered=first.is_one_arm, hint=hint)


def _name(family: Family, project: str) -> None:
    """The study that the names begin with, else the nearest folder that has a name of its own."""
    if family.name:
        return
    place = "/".join(family.home) + ("" if family.is_table else "/")
    readable = [name for name in reversed(family.home) if not is_opaque(name)]
    folder = next((name for name in readable if not is_generic(name)), "")
    names = {next(iter(member.slots.values()), "") for member in family.members}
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
