"""Search, knowing the answer, for one `compare` call that gives it."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice, product, zip_longest
from typing import Any

import hermes_nb
from benchmarks.wild.cases import Question, close, has, longest, names_metric
from benchmarks.wild.judging import Number, Reading, outcome

MOST_CALLS = 300
ROLES = ["condition", "seed", "arm", "ignore", "step", "fold", "metric", "item", "setting"]
Flags = dict[str, Any]


@dataclass(frozen=True)
class Target:
    """What is typed as FAMILY, and the numbers that the scan found there."""

    project: str
    family: str | list[str]
    numbers: list[Number]


def mending_line(question: Question, reading: Reading, root: str) -> tuple[str | None, str]:
    """The first call that answers the question, or None and how the search ended."""
    searches = [_calls(question, reading, target) for target in _targets(question, reading, root)]
    in_turn = (call for calls in zip_longest(*searches) for call in calls if call)
    ends: Counter[str] = Counter()
    for target, metric, flags in islice(in_turn, MOST_CALLS):
        try:
            rankings = reading.compare(
                target.project, target.family, metric, question.direction, **flags
            )
        except hermes_nb.LedgerError:
            ends["refused"] += 1
            continue
        except Exception as error:  # a crash on one line leaves the others to try
            ends[f"crashed with {error!r}"] += 1
            continue
        if any(outcome(question, ranking)[0] == "answered" for ranking in rankings):
            words = [repr(target.family), repr(metric), *(f"{k}={v!r}" for k, v in flags.items())]
            return f"compare({', '.join(words)})", ""
        ends["gave another table"] += 1
    return None, ", ".join(f"{count} {end}" for end, count in ends.items()) or "nothing to try"


def _targets(question: Question, reading: Reading, root: str) -> Iterator[Target]:
    ours = [n for n in reading.numbers if question.covers(n.source)]
    in_scope = [n for n in ours if reading.arm_of(question, n)]
    counts = Counter((n.project, n.family) for n in in_scope or ours)
    if not counts and reading.families.empty:
        return
    project = counts.most_common(1)[0][0][0] if counts else reading.families["project"].iat[0]
    families = [family for (owner, family), _ in counts.most_common() if owner == project]
    for names in [*([name] for name in families[:3]), *([families] if len(families) > 1 else [])]:
        numbers = [n for n in reading.numbers if n.project == project and n.family in names]
        yield Target(project, names if len(names) > 1 else names[0], numbers)
    if question.files:
        globs = [posixpath.relpath(glob, root) for glob in question.paths]
        yield Target(project, globs if len(globs) > 1 else globs[0], ours)
        folder = posixpath.commonpath([posixpath.dirname(file) for file in question.files])
        if folder:
            below = [n for n in reading.numbers if n.source.startswith(f"{folder}/")]
            yield Target(project, posixpath.relpath(folder, root), below)


def _calls(
    question: Question, reading: Reading, target: Target
) -> Iterator[tuple[Target, str | None, Flags]]:
    metrics = _metrics(question, target.numbers)
    tried: list[Flags] = []
    for flags in _flags(question, reading, target):
        if flags not in tried:
            tried.append(flags)
            # Another role can give a metric another name.
            renamed = [question.metric, None] if "roles" in flags else []
            for metric in dict.fromkeys([*metrics, *renamed]):
                yield target, metric, flags


def _metrics(question: Question, numbers: list[Number]) -> list[str | None]:
    """The metrics that have the label's name, its values or its words."""
    wanted = question.values.values()
    kinds = (
        Counter(n.metric for n in numbers if names_metric(question.metric, n.metric, n.condition)),
        Counter(n.metric for n in numbers if any(close(n.value, value) for value in wanted)),
        Counter(n.metric for n in numbers if has(question.metric, n.metric)),
    )
    found = dict.fromkeys(metric for kind in kinds for metric, _ in kind.most_common(2))
    return [*found][:3] or [question.metric, None]


def _flags(question: Question, reading: Reading, target: Target) -> Iterator[Flags]:
    """Flags to try, the likeliest first."""
    yield {}
    axes, roles = _axes(reading, target)
    levels: dict[str, set[str]] = {}
    for run in dict.fromkeys(number.run for number in target.numbers):
        for key, value in reading.settings.get((target.project, run), {}).items():
            levels.setdefault(key, set()).add(value)
    levels = {key: values for key, values in (levels | axes).items() if len(values) > 1}

    held = [*question.held, *question.scope]
    spelt = {key: _spelt(question.values, key, values) for key, values in levels.items()}
    arms = sorted((key for key in levels if spelt[key] > 1), key=lambda key: -spelt[key])[:3]
    conditions = [
        key
        for key, values in levels.items()
        if key not in arms[:1] and _spelt([*held, *question.condition_tokens], key, values)
    ][:4]
    wheres = [
        {key: value}
        for key in conditions
        for value in sorted(levels[key])
        if longest(held, f"{key}={value}")
    ][:4]
    wheres += [a | b for a, b in combinations(wheres, 2) if a.keys() != b.keys()]

    known = {axis: "condition" for axis in conditions if axis in axes}
    known |= {axis: "arm" for axis in arms[:1] if axis in axes}
    rest = [axis for axis in axes if axis not in known and len(axes[axis]) > 1]
    pins = [known, known | {axis: "arm" for axis in arms if axis in axes}]
    pins += [known | dict.fromkeys(rest, role) for role in ("seed", "condition", "arm")]
    yield from ({"roles": each} for each in pins if each)
    for by, per in product([None, *([key] for key in arms), arms], [None, conditions]):
        yield {flag: keys for flag, keys in {"by": by, "per": per}.items() if keys}
    for where in wheres:
        yield {"where": where}
        yield from ({"where": where, "by": [key]} for key in arms[:1])
        yield from ({"where": where, "roles": each} for each in pins[:1] if each)
    for role, axis in product(ROLES, axes):
        if role != roles[axis] and len(axes[axis]) > 1:
            yield {"roles": known | {axis: role}}
            yield {"roles": {axis: role}}
    for key in [key for key in levels if key not in axes][:10]:
        yield {"per": [key]}
        yield {"by": [key]}
    for chosen in product(ROLES[:4], repeat=min(len(rest), 4)):
        if rest:
            yield {"roles": known | dict(zip(rest, chosen, strict=False))}


def _axes(reading: Reading, target: Target) -> tuple[dict[str, set[str]], dict[str, str]]:
    """The levels and the role of each axis."""
    try:
        layout = reading.ledger.layout(target.family, project=target.project)
    except hermes_nb.LedgerError:
        return {}, {}
    levels = {row.axis: set(map(str, row.levels)) for row in layout.itertuples()}
    return levels, dict(zip(layout["axis"], layout["role"], strict=True))


def _spelt(tokens: Iterable[str], key: str, levels: set[str]) -> int:
    """How many levels hold one of the tokens, or are part of one."""
    return sum(
        any(
            has(token, level) or has(token, f"{key}={level}") or has(level, token)
            for token in tokens
        )
        for level in levels
        if level
    )
