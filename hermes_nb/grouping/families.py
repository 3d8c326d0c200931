"""Which runs are meant to be compared, and what each family is called."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

from hermes_nb.grouping.factors import varying_settings
from hermes_nb.grouping.members import UNNAMED, Member
from hermes_nb.grouping.prefixes import is_study, split_by_prefix
from hermes_nb.grouping.tokens import are_counters, between, is_opaque, is_tuned, shared_start
from hermes_nb.metrics.labels import is_dataset, is_generic, is_method, label_kind, mostly
from hermes_nb.metrics.roles import is_incidental
from hermes_nb.metrics.words import joined
from hermes_nb.model import fold_name

_MAYBE_STUDY = ("experiment", "exp", "ablation", "group", "experimentname", "sheet")


@dataclass
class Family:
    members: list[Member]
    home: tuple[str, ...]  # the folder, or the table's path
    is_table: bool = False
    name: str = ""
    basis: str = ""  # why these runs are one family
    is_split: bool = False  # it shares its folder or table with other families

    @cached_property
    def leaves(self) -> frozenset[tuple[str, ...]]:
        return frozenset(tuple(member.slots.values()) for member in self.members)

    @cached_property
    def scores(self) -> frozenset[str]:
        return frozenset().union(*(member.scores for member in self.members[:50]))

    @cached_property
    def is_one_arm(self) -> bool:
        """One name, or only times and counters over settings that are all the same."""
        if len(self.leaves) == 1:
            return True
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
        values = Counter(member.run.config.get(key) for member in members)
        if not all(isinstance(value, str | None) for value in values) or (
            None in values and len(values) == 1
        ):
            continue
        if label_kind(key) == "families" and len(values) * 1.5 <= len(members):
            return key
        others = {tuple(text for slot, text in m.slots.items() if slot != key) for m in members}
        is_label = key in members[0].slots and len(others) > 1
        if (
            is_label
            and not mostly(is_method, map(str, values))
            and len({tuple(m.slots.values()) for m in members}) >= 2 * len(values) > 2
        ):
            return (
                None
                if mostly(is_dataset, map(str, values))
                or mostly(is_dataset, (" ".join(o) for o in others))
                else key
            )
    return None


def _merged_across_folders(families: list[Family]) -> list[Family]:
    """Climb from the deepest folders, joining families that are slices of one experiment."""
    for depth in range(max((len(family.home) for family in families), default=0), 0, -1):
        below: dict[tuple[object, ...], list[Family]] = defaultdict(list)
        kept = []
        for family in families:
            if len(family.home) >= depth and not family.name:
                # Single arms can meet from any depth. Others must lie alike below their folders.
                alike = () if family.is_one_arm else (family.home[depth:], family.is_table)
                below[family.home[: depth - 1], alike].append(family)
            else:
                kept.append(family)
        for siblings in below.values():
            for cluster in _clusters(siblings, depth):
                kept += [_merge(cluster, depth)] if _belong_together(cluster, depth) else cluster
        families = kept
    return families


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
    if len(set(folders)) < 2:
        return False
    first = cluster[0]
    if first.is_one_arm:
        return not all(family.is_table for family in cluster) or depth == len(first.home)
    if any(map(is_generic, folders)) and not mostly(is_dataset, folders):
        return False
    inner = {" ".join(leaf) for family in cluster for leaf in family.leaves}
    kinds = {label_kind(slot) for slot in first.members[0].slots}
    if mostly(is_dataset, folders) or mostly(is_dataset, inner) or kinds == {"conditions"}:
        return len(set(folders)) == len(folders) and not (
            first.is_table and "arms" in kinds and not mostly(is_dataset, folders)
        )
    if first.is_table and "arms" in kinds:
        return False
    if mostly(is_method, folders) or mostly(is_tuned, folders) or are_counters(folders):
        return True
    return not (
        mostly(is_study, folders)
        or mostly(is_method, inner)
        or mostly(is_opaque, inner)
        or mostly(is_tuned, inner)
        or (first.is_table and not all(slot.startswith(UNNAMED) for slot in first.members[0].slots))
    )


def _merge(cluster: list[Family], depth: int) -> Family:
    slot = f"{UNNAMED}{'file' if cluster[0].is_table and depth == len(cluster[0].home) else 'folder'}{depth}"
    for family in cluster:
        between_path = (
            "/".join(family.home[depth - 1 :]) if family.is_one_arm else family.home[depth - 1]
        )
        for member in family.members:
            member.slots = {slot: between_path, **member.slots}
    members = [member for family in cluster for member in family.members]
    home = cluster[0].home[: depth - 1]
    return Family(members, home)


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
        family.name = folder or next(iter(readable), project)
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
