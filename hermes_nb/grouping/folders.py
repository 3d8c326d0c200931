"""Sibling folders and tables that are slices of one experiment, made one family."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import chain

from hermes_nb.grouping.family import Family
from hermes_nb.grouping.marks import are_counters, are_usual_seeds, is_opaque, is_tuned
from hermes_nb.grouping.members import NAME, UNNAMED
from hermes_nb.grouping.prefixes import is_study
from hermes_nb.grouping.tokens import without_value
from hermes_nb.metrics.labels import (
    are_data,
    are_slices,
    is_baseline,
    is_dataset,
    is_generic,
    is_method,
    label_kind,
    mostly,
    names_method,
)
from hermes_nb.model import fold_name

_PATH = f"{UNNAMED}folder"


def merged_across_folders(families: list[Family]) -> list[Family]:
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
        families = _with_neighbours(kept, depth - 1)
    return families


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
        for member in family.members:
            member.slots = {_PATH: member.slots.pop(NAME, ""), NAME: "", **member.slots}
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


def _mostly_same(a: frozenset[str], b: frozenset[str]) -> bool:
    return 2 * len(a & b) > len(a | b)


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
    if are_data(folders) or _end_in_seeds(folders):
        return True
    if _are_variants(folders) and all(family.leaves == first.leaves for family in cluster):
        return True
    slots = first.members[0].slots
    kinds = {label_kind(slot) for slot in slots if not slot.startswith(UNNAMED)}
    inner = {" ".join(leaf) for family in cluster for leaf in family.leaves}
    rows_are_arms = "arms" in kinds or (
        first.is_table and kinds != {"conditions"} and mostly(is_method, inner)
    )
    if (rows_are_arms and not are_slices(inner)) or any(map(is_generic, folders)):
        return False
    folders_are_arms = (
        are_counters(folders)
        or any(mostly(test, folders) for test in (is_method, is_tuned))
        or _record_their_arm(cluster)
    )
    if folders_are_arms or are_data(inner) or kinds == {"conditions"}:
        return True
    # Nothing says which level holds the arms. Only one table, in conditions, is safe either way.
    inner_are_arms = any(mostly(test, inner) for test in (is_method, is_opaque, is_tuned))
    return not (inner_are_arms or kinds or mostly(is_study, folders))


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
    """One family, in which what was a folder or a file name is part of each run's name."""
    first = cluster[0]
    members = [member for family in cluster for member in family.members]
    source = "file" if first.is_table and depth == len(first.home) else "folder"
    for member in members:
        if first.is_one_arm:  # the whole way down, since these can come from any depth
            inner = {slot: text for slot, text in member.slots.items() if slot != _PATH}
            member.slots = {_PATH: "/".join(member.shelf[depth - 1 :]), **inner}
        else:
            if name := member.slots.get(NAME):
                member.slots[NAME] = without_value(name, member.shelf[depth - 1]) or name
            member.slots = {f"{UNNAMED}{source}{depth}": member.shelf[depth - 1], **member.slots}
    tails = {family.home[-1] for family in cluster if family.is_table}
    hint = tails.pop() if len(tails) == 1 else ""
    return Family(members, first.home[: depth - 1], is_gathered=first.is_one_arm, hint=hint)
