"""Sibling folders and tables that are slices of one experiment, made one family."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, takewhile

from hermes_nb.layout.marks import are_counters, are_usual_seeds, is_opaque, is_tuned
from hermes_nb.layout.members import Member, are_disjoint, varying_settings
from hermes_nb.layout.tokens import dataset_in, is_study, without_value
from hermes_nb.model import fold_name
from hermes_nb.vocabulary.labels import (
    are_data,
    is_baseline,
    is_dataset,
    is_generic,
    is_method,
    is_reference,
    label_kind,
    mostly,
    names_a_rival,
    names_method,
)
from hermes_nb.vocabulary.roles import SPREAD_WORDS, is_incidental
from hermes_nb.vocabulary.words import words


@dataclass(eq=False)
class Family:
    """Runs that are meant to be compared, while their family is still being worked out."""

    members: list[Member]
    home: tuple[str, ...]  # the folder, or the table's path
    is_table: bool = False
    name: str = ""
    basis: str = ""  # why these runs are one family
    is_split: bool = False  # it shares its folder or table with other families
    is_gathered: bool = False  # from folders of one arm each
    hint: str = ""  # the name that its tables share

    def add(self, members: list[Member]) -> None:
        self.members += members
        for cached in ("leaves", "scores", "is_one_arm"):
            vars(self).pop(cached, None)

    @cached_property
    def leaves(self) -> frozenset[tuple[str, ...]]:
        """What tells its runs apart, without the name of their folder, which files often repeat."""
        folder = self.home[-1] if self.home and not self.is_table else ""
        places = {(member.path[len(self.home) :], member.labels) for member in self.members}
        return frozenset(
            (*(without_value(text, folder) or text for text in path), *(v for _, v in labels))
            for path, labels in places
        )

    @cached_property
    def scores(self) -> frozenset[str]:
        return frozenset().union(*(member.scores for member in self.members[:50]))

    @cached_property
    def is_one_arm(self) -> bool:
        """One name, files of different scores or tasks, or only times and counters."""
        if len(self.leaves) == 1:
            return True
        if not self.is_table and are_disjoint(member.scores for member in self.members):
            return True
        if all(metric.condition for member in self.members for metric in member.run.metrics):
            return self.is_gathered or are_disjoint(member.findings for member in self.members)
        shared = set.intersection(*map(set, self.leaves))
        if not all(is_opaque(text) or text in shared for leaf in self.leaves for text in leaf):
            return False
        return all(map(is_incidental, varying_settings(self.members)))


def merged_across_folders(families: list[Family]) -> list[Family]:
    """Climb from the deepest folders, joining families that are slices of one experiment."""
    for depth in range(max((len(family.home) for family in families), default=0), 0, -1):
        _mark_variants(families, depth)
        below: dict[tuple[object, ...], list[Family]] = defaultdict(list)
        kept = []
        for family in families:
            if len(family.home) >= depth and not family.name:
                # Single arms can meet from any depth. Others must lie alike below their folders.
                inner = without_value("/".join(family.home[depth:]), family.home[depth - 1])
                alike = () if family.is_one_arm else (fold_name(inner), family.is_table)
                below[family.home[: depth - 1], alike].append(family)
            else:
                kept.append(family)
        clusters = [
            cluster for siblings in below.values() for cluster in _clusters(siblings, depth)
        ]
        kept += _merged(
            [_joining(cluster, depth) for cluster in clusters], list(chain(*clusters)), depth
        )
        families = _with_neighbours(kept, depth - 1)
    return families


def _merged(groups: list[list[Family]], families: list[Family], depth: int) -> list[Family]:
    """Each group as one family, with the folders beside it that only hold a part of its grid."""
    taken = {family for group in groups for family in group}
    left: dict[tuple[object, ...], list[Family]] = defaultdict(list)
    for family in families:
        if family not in taken:
            left[family.home[: depth - 1], family.scores].append(family)
    merged = []
    for group in filter(None, groups):
        beside = [] if group[0].is_one_arm else left[group[0].home[: depth - 1], group[0].scores]
        parts = [f for f in beside if f not in taken and _is_part_of(f, group, depth)]
        taken.update(parts)
        merged.append(_merge(group + parts, depth))
    return merged + [family for family in families if family not in taken]


def _is_part_of(part: Family, group: list[Family], depth: int) -> bool:
    """Whether a folder or table has fewer of the same arms or tasks than those of a group."""
    name = part.home[depth - 1]
    is_other_work = _only_sums_up(name) or (is_study(name) and not is_method(name))
    if is_other_work or name in {family.home[depth - 1] for family in group}:
        return False

    def levels(member: Member) -> set[str]:
        inner = (without_value(text, member.path[depth - 1]) for text in member.path[depth:])
        return {*inner, *(value for _, value in member.labels)} - {""}

    known = [levels(member) for family in group for member in family.members[:200]]
    keys = [key for key, _ in group[0].members[0].labels if key]
    vocabulary = set().union(*known)
    for member in part.members[:200]:
        own = levels(member) | {str(member.run.config[k]) for k in keys if k in member.run.config}
        if len(own) < min(map(len, known)) or not own <= vocabulary:
            return False
    return True


def _with_neighbours(families: list[Family], depth: int) -> list[Family]:
    """Runs in a folder each are joined by those with the same scores beside the folders."""
    gathered: dict[tuple[str, ...], list[Family]] = defaultdict(list)
    for family in families:
        is_whole = family.is_gathered and not any(m.run.labels for m in family.members)
        if is_whole and len(family.home) == depth:
            gathered[family.home].append(family)
    kept = []
    for family in families:
        is_plain = not (family.is_gathered or family.is_table or family.is_split or family.name)
        hosts = gathered.get(family.home, ()) if is_plain else ()
        host = next((other for other in hosts if _mostly_same(other.scores, family.scores)), None)
        if host is None or len(family.leaves) < 2 or any(map(is_dataset, chain(*family.leaves))):
            kept.append(family)
            continue
        host.add(family.members)
    return kept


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
    return frozenset(member.path[depth:] for member in family.members)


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
                or _complete_each_other(first, family)
            ):
                cluster.append(family)
                break
        else:
            clusters.append([family])
    return clusters


def _complete_each_other(one: Family, other: Family) -> bool:
    """`baselines.csv` beside `ours.csv`: the same columns and scores, with other methods."""
    keys = [[key for key, _ in family.members[0].labels] for family in (one, other)]
    if not (one.is_table and other.is_table) or keys[0] != keys[1] or one.scores != other.scores:
        return False
    names = (one.home[-1], other.home[-1])
    return (
        any(map(names_a_rival, names))
        and any(map(names_method, keys[0]))
        and not one.leaves & other.leaves
    )


def _mostly_same(a: frozenset[object], b: frozenset[object]) -> bool:
    return 2 * len(a & b) > len(a | b)


def _overlap(a: frozenset[object], b: frozenset[object]) -> bool:
    return 2 * len(a & b) >= min(len(a), len(b)) > 0


def _joining(cluster: list[Family], depth: int) -> list[Family]:
    """Those of a cluster that are one comparison; none, or at least two."""
    first = cluster[0]
    if first.is_one_arm:
        is_whole = not all(family.is_table for family in cluster) or depth == len(first.home)
        return cluster if is_whole and len({f.home[depth - 1] for f in cluster}) > 1 else []
    # `summary.csv` beside a table for each dataset is not one more dataset.
    named = [f for f in cluster if not _only_sums_up(f.home[depth - 1])]
    is_odd_folder = len(first.home) > depth and 2 * len(named) > len(cluster)
    cluster = cluster if is_odd_folder else named
    folders = [family.home[depth - 1] for family in cluster]
    if len(set(folders)) < max(len(folders), 2):
        return []
    if all(_complete_each_other(cluster[0], family) for family in cluster[1:]):
        return cluster
    if are_data(folders) or _end_in_seeds(folders) or _are_arms(cluster, folders):
        return cluster
    inner = {" ".join(leaf) for family in cluster for leaf in family.leaves}
    kinds = {label_kind(key) for key, _ in cluster[0].members[0].labels}
    if are_data(inner) or kinds == {"conditions"} or all(map(_differ_in_data, cluster)):
        return cluster
    if mostly(is_study, folders) or (mostly(is_opaque, inner) and not kinds):
        return []
    # Nothing says what the folders are, so only the same runs under each speak for one grid.
    widest = max(cluster, key=lambda family: len(family.leaves))
    alike = [
        family
        for family in cluster
        if _mostly_same(family.scores, widest.scores)
        and 2 * len(family.leaves & widest.leaves) >= max(len(widest.leaves), 3)
    ]
    return alike if len(alike) > 1 else []


def _differ_in_data(family: Family) -> bool:
    """Whether its runs each record another dataset or task, and are otherwise one arm."""
    keys = [key for key in varying_settings(family.members) if label_kind(key) == "conditions"]
    tasks = [tuple(m.run.config.get(key) for key in keys) for m in family.members]
    return bool(keys) and len(set(tasks)) == len(tasks)


def _only_sums_up(name: str) -> bool:
    return is_generic(name) or not SPREAD_WORDS.isdisjoint(words(name))


def _are_arms(cluster: list[Family], folders: list[str]) -> bool:
    if are_counters(folders) or _record_their_arm(cluster) or _are_variants(folders):
        return True
    return any(mostly(test, folders) for test in (is_method, is_tuned))


def _are_variants(names: list[str]) -> bool:
    """`with_aug` beside `no_aug`: the same arms, once with a change and once without."""
    return any(map(is_baseline, names)) and all(map(is_method, names))


def _end_in_seeds(names: list[str]) -> bool:
    """`results_42` and `results_123`. A 1 and a 2 could as well number two experiments."""
    parts = [re.fullmatch(r"(.*?)(\d{1,4})", name) for name in names]
    is_alike = all(parts) and len({found[1] for found in parts if found}) == 1
    return is_alike and are_usual_seeds([int(found[2]) for found in parts if found])


def _record_their_arm(cluster: list[Family]) -> bool:
    """Whether a setting such as `model` is one value in each family, and not the same in all."""
    for key in cluster[0].members[0].run.config:
        if names_method(key):
            values = [{m.run.config.get(key) for m in family.members} for family in cluster]
            if all(len(found) == 1 for found in values) and len(set().union(*values)) > 1:
                return True
    return False


def _merge(cluster: list[Family], depth: int) -> Family:
    first = cluster[0]
    members = [member for family in cluster for member in family.members]
    tails = {family.home[-1] for family in cluster if family.is_table}
    hint = tails.pop() if len(tails) == 1 else ""
    return Family(members, first.home[: depth - 1], is_gathered=first.is_one_arm, hint=hint)


def with_references(families: list[Family]) -> list[Family]:
    """`results/metrics.json` or `results/baseline.json` joins the one family that it could."""
    kept = list(families)
    for lone in families:
        if lone.is_table or lone.name or len(lone.leaves) > 1 or lone not in kept:
            continue
        name = lone.members[0].name
        if not (is_generic(name) or is_reference(name)):
            continue
        folder = (*lone.home, name) if is_generic(name) else lone.home
        hosts = [other for other in kept if other is not lone and _could_host(other, lone, folder)]
        if len(hosts) == 1:
            hosts[0].add(lone.members)
            kept.remove(lone)
    return kept


def with_baselines(families: list[Family]) -> list[Family]:
    """Runs under the name `baseline` join the one family nearby that has just their scores."""
    kept = list(families)
    for lone in families:
        if lone.name or lone.is_table or not _are_baselines(lone):
            continue
        parent = _above_the_baselines(lone)
        near = [f for f in kept if f is not lone and f.home[: len(parent)] == parent]
        hosts = [f for f in near if f.scores == lone.scores and not (f.name or f.is_table)]
        hosts = [f for f in hosts if len(f.home) <= len(parent) + 1 and not f.is_one_arm]
        if (
            len(hosts) == 1
            and not _are_baselines(hosts[0])
            and _is_on_the_same_data(lone, hosts[0])
        ):
            hosts[0].add(lone.members)
            hosts[0].hint = hosts[0].hint or "".join(hosts[0].home[-1:])
            hosts[0].home = parent
            kept.remove(lone)
    return kept


def _are_baselines(family: Family) -> bool:
    return all(any(map(_says_baseline, member.path)) for member in family.members)


def _says_baseline(name: str) -> bool:
    return not {"baseline", "baselines"}.isdisjoint(words(name))


def _above_the_baselines(family: Family) -> tuple[str, ...]:
    return tuple(takewhile(lambda folder: not _says_baseline(folder), family.home))


def _is_on_the_same_data(lone: Family, host: Family) -> bool:
    def datasets(family: Family) -> set[str]:
        return {dataset_in(text) for member in family.members for text in member.path} - {""}

    ours, theirs = datasets(lone), datasets(host)
    shared = {m.path[-1] for m in lone.members} & {m.path[-1] for m in host.members}
    return ours <= theirs and bool(ours) == bool(theirs) and not shared - ours


def with_lone_arms(families: list[Family]) -> list[Family]:
    """Runs that all record one method join the one neighbour that records the others alike."""
    by_parent: dict[tuple[object, ...], list[Family]] = defaultdict(list)
    for family in families:
        if not family.name and not family.is_table and family.home:
            by_parent[
                family.home[:-1], family.scores, frozenset(family.members[0].run.config)
            ].append(family)
    kept = list(families)
    for alike in by_parent.values():
        keys = [
            key
            for key in alike[0].members[0].run.config
            if names_method(key) or key in ("variant", "arm")
        ]
        methods = {f: {tuple(m.run.config.get(k) for k in keys) for m in f.members} for f in alike}
        hosts = [family for family in alike if len(methods[family]) > 1]
        if len(hosts) != 1:
            continue
        for lone in alike:
            if len(methods[lone]) == 1 and methods[lone].isdisjoint(methods[hosts[0]]):
                hosts[0].add(lone.members)
                hosts[0].home = lone.home[:-1]
                kept.remove(lone)
    return kept


def _could_host(host: Family, lone: Family, folder: tuple[str, ...]) -> bool:
    if host.is_table or host.home[: len(folder)] != folder or len(host.home) > len(folder) + 1:
        return False
    if any(map(is_dataset, host.home[len(folder) :])):
        return False
    if max(map(len, host.leaves)) > 1 + host.is_gathered or host.scores != lone.scores:
        return False
    # With the numbers of a run below it, it is a copy of the best or the latest.
    own = _numbers(lone.members[0])
    return bool(own) and not host.leaves & lone.leaves and own not in map(_numbers, host.members)


def _numbers(member: Member) -> set[tuple[str, float]]:
    scores = member.scores
    return {(metric.name, metric.value) for metric in member.run.metrics if metric.name in scores}
