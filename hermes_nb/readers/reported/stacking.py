"""Blocks as runs, in families that are named after their file."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from posixpath import commonprefix

from hermes_nb.adapter import join
from hermes_nb.model import Reading, Remark, Run, fold_name, replace
from hermes_nb.readers import naming
from hermes_nb.readers.entries import Labels
from hermes_nb.readers.reported.blocks import Block, stacked, title
from hermes_nb.readers.runs import result_runs
from hermes_nb.vocabulary.labels import names_method
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.siblings import decide_roles, name_units

_TITLE_WORDS = 5
_NAMES_DATA = re.compile(r"(?P<rest>.+)[_ -](?P<name>[^_ -]+)[_ -](?P<key>dataset|corpus|task)")
_TELLING = 4  # numbers, from which two tables that agree on all are one table


def block_runs(path: str, blocks: Sequence[Block]) -> list[Run]:
    """A family for each stack of blocks: `README.md`, or `README.md/ablations` among several."""
    stacks = [block for block in stacked(blocks) if block.is_log or _compares(block)]
    runs: list[Run] = []
    uses: Counter[str] = Counter()
    for block in stacks:
        family = path if len(stacks) == 1 or block.is_log else f"{path}/{_slug(block)}"
        uses[family] += 1
        family += f"~{uses[family]}" * (uses[family] > 1)
        entries = {entry.labels: entry for entry in block.entries}
        for run in result_runs(path, block.entries, None):
            entry = entries.get(run.labels, block.entries[0])
            place = entry.place or block.place
            rest = run.name.removeprefix(path.rpartition(".")[0]) if run.labels else ""
            reasons = run.reasons | {place: "where it is shown"}
            runs.append(
                replace(run, name=family + rest, family=family, place=place, reasons=reasons,
                        is_reported=True, is_printed=block.is_printed, written_as=entry.row)
            )  # fmt: skip
    return runs


def _compares(block: Block) -> bool:
    return len(block.entries) > 1 or not block.place.startswith("line")


def _slug(block: Block) -> str:
    name = title("".join(block.headings[-1:])) or title(block.caption)
    parts = re.findall(r"[^\W_]+", name.lower())[:_TITLE_WORDS]
    return "_".join(parts) or block.place.replace(" ", "")


def stack_files(runs: Sequence[Run]) -> Reading:
    """Reported runs, with each table once, and one family for sibling files of an arm each."""
    families: dict[str, list[Run]] = defaultdict(list)
    for run in sorted(
        runs, key=lambda run: (run.source_path.count("/"), len(run.source_path), run.source_path)
    ):
        families[run.family or ""].append(run)
    firsts: dict[Hashable, str] = {}
    remarks, kept = [], []
    for name, members in families.items():
        values = sorted(m.value for run in members for m in run.metrics if m.value == m.value)
        key = members[0].adapter, *values  # an output is evidence for the table that copies it
        first = firsts.setdefault(key, name) if len(set(values)) >= _TELLING else name
        if first == name:
            kept.append(name_units(decide_roles(members)))
        else:
            reason = f"{members[0].place} repeats the numbers of {first}"
            remarks.append(Remark(members[0].source_path, reason, is_problem=False))
    taken = set(map(fold_name, families))
    return Reading([run for each in _siblings(kept) for run in _as_one(each, taken)], remarks)


def _method(members: Sequence[Run]) -> tuple[str, str] | None:
    """The column that names one method on all rows, and that method."""
    for key, value in members[0].config.items():
        if names_method(key) and all(run.config.get(key) == value for run in members):
            return key, str(value)
    return None


def _is_training(run: Run) -> bool:
    return run.is_printed and run.family == run.source_path


def _scores(members: Sequence[Run]) -> set[str]:
    names = {metric.name for run in members for metric in run.metrics}
    return {name.lower() for name in names if role_of(name) != "cost"}


def _siblings(families: list[list[Run]]) -> Iterator[list[list[Run]]]:
    """Notebooks of one folder that print the same scores, or tables that each hold one method."""
    shelves: dict[Hashable, list[list[list[Run]]]] = defaultdict(list)
    for members in families:
        first = members[0]
        method = None if _is_training(first) else _method(members)
        if not _is_training(first) and not method:
            yield [members]
            continue
        folder, suffix = naming.folder_of(first.source_path), naming.suffix_of(first.source_path)
        clusters, scores = shelves[folder, suffix, method and method[0]], _scores(members)
        for cluster in clusters:
            theirs = _scores(cluster[0])
            is_new = not method or method not in map(_method, cluster)
            if is_new and 2 * len(scores & theirs) > len(scores | theirs):
                cluster.append(members)
                break
        else:
            clusters.append([members])
    for clusters in shelves.values():
        yield from clusters


def _as_one(cluster: list[list[Run]], taken: set[str]) -> list[Run]:
    if len(cluster) == 1:
        return cluster[0]
    path = cluster[0][0].source_path
    opening = commonprefix([naming.stem_of(members[0].source_path) for members in cluster])
    glob = join(naming.folder_of(path), f"{opening}*{naming.suffix_of(path)}")
    names = (glob + f"~{n}" * (n > 1) for n in range(1, len(taken) + 2))
    family = next(name for name in names if fold_name(name) not in taken)
    taken.add(fold_name(family))
    stems = [naming.stem_of(members[0].source_path) for members in cluster]
    data = [_NAMES_DATA.fullmatch(stem) for stem in stems]
    cluster = _with_columns_alike(cluster)
    runs: list[Run] = []
    for members, stem, found in zip(cluster, stems, data, strict=True):
        labels: Labels = (("", stem),)
        if not _is_training(members[0]) and (method := _method(members)):
            labels = (method,)
        elif found and all(data):
            labels = (("", found["rest"]), (found["key"], found["name"]))
        runs += (replace(run, family=family, labels=labels + run.labels) for run in members)
    return runs


def _with_columns_alike(cluster: list[list[Run]]) -> list[list[Run]]:
    """A column that one page calls `model` is the others' `student`, if it has the same levels."""

    def levels(members: list[Run]) -> dict[frozenset[str], str]:
        rows = [dict(run.labels) for run in members]
        return {frozenset(row.get(key, "") for row in rows): key for key in rows[0] if key}

    found = list(map(levels, cluster))
    uses = Counter(pair for own in found for pair in own.items())
    usual = dict(pair for pair, _ in reversed(uses.most_common()))
    alike = []
    for members, own in zip(cluster, found, strict=True):
        names = {
            key: usual[texts] for texts, key in own.items() if usual[texts] not in own.values()
        }
        alike.append(
            [
                replace(
                    run,
                    labels=tuple((names.get(key, key), text) for key, text in run.labels),
                    config={names.get(key, key): value for key, value in run.config.items()},
                )
                for run in members
            ]
        )
    return alike
