"""Files and folders that are named as copies of one beside them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from hermes_nb.formats.file_names import without_suffix
from hermes_nb.model import Reading, Remark, Run, replace
from hermes_nb.trackers.merging import are_other_draws
from hermes_nb.vocabulary.labels import is_generic, take_fold, take_seed
from hermes_nb.vocabulary.roles import is_incidental

_COPY = "copy|kopie|copie|copia|cópia|kopia|копия|副本|コピー|복사본"
_END = r"(?=(?:\.[a-z]\w{0,7}){0,2}$)"
# What file managers, browsers, Jupyter, editors and sync tools add to a name.
_TOOL_MARK = re.compile(
    rf"^(?:{_COPY})(?: \(\d+\))? (?:of|von|de|di|van) "
    rf"|(?: (?:[-\u2013\u2014] )?(?:{_COPY})(?: \d+| ?\(\d+\))?|のコピー(?: ?\d+)?|-copy\d+"
    rf"| ?\((?:\d{{1,2}}|[^()]*\b(?:{_COPY})\b[^()]*)\)|\.sync-conflict-[\w-]+"
    rf"|\.(?:bak\d*|backup|orig|old)|~){_END}",
    re.IGNORECASE,
)
# What people add by hand, and what may as well name an arm.
_HAND_MARK = re.compile(
    rf"^(?:copy[_-]of|backup)[_-]|(?:[_.-](?:copy|bak|backup|old|orig)[_-]?\d*| \d){_END}",
    re.IGNORECASE,
)
# These name a version or a repeat as often, so they mark a copy only of one seed or of `results`.
_WEAK_MARK = re.compile(r".(?:old|orig)[_-]?\d*| \d", re.IGNORECASE)
# Each mark above has one of these words, or a character that a plain name lacks.
_MARK_WORDS = {"copy", "bak", "backup", "old", "orig", "sync"}
_PLAIN_NAME = re.compile(r"[\w.=,+-]*", re.ASCII)


class _Copy(NamedTuple):
    path: str  # of a file or a folder
    original: str
    is_by_tool: bool


def drop_copies(runs: Sequence[Run]) -> Reading:
    """Leave out each copy, and note it on the runs of its original.

    A copy has a copy's name and nothing that its original lacks. One that a tool named, and that
    holds other results of the same single run, is left out too, as a problem. Any other stays.
    """
    if _is_unmarked("+".join(set("/".join([run.source_path for run in runs]).split("/")))):
        return Reading(runs)
    inside: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        for path in _paths_down_to(run.source_path):
            inside[path].append(run)
    dropped: set[int] = set()
    notes: dict[int, list[Remark]] = defaultdict(list)
    remarks = []
    for copy in _named_as_copies(inside):
        ours = [run for run in inside[copy.path] if id(run) not in dropped]
        theirs = inside[copy.original]
        if not ours or not (remark := _judged(copy, ours, theirs)):
            continue
        for run in theirs:
            notes[id(run)].append(remark)
        if not remark.is_problem or _is_one_run(ours):
            dropped.update(map(id, ours))
            paths = {run.source_path for run in ours} if not remark.is_problem else [copy.path]
            remarks += [replace(remark, path=path) for path in sorted(paths)]
    return Reading(
        [
            replace(run, copies=tuple(notes[id(run)])) if id(run) in notes else run
            for run in runs
            if id(run) not in dropped
        ],
        remarks,
    )


def _is_unmarked(name: str) -> bool:
    is_plain = _PLAIN_NAME.fullmatch(name) is not None
    lower = name.lower()
    spelled = {word for word in _MARK_WORDS if word in lower}
    return is_plain and (not spelled or spelled.isdisjoint(re.findall("[a-z]+", lower)))


def _paths_down_to(path: str) -> Iterator[str]:
    while path.strip("/"):
        yield path
        path = path.rpartition("/")[0]


def _named_as_copies(inside: dict[str, list[Run]]) -> list[_Copy]:
    """Each with the plainest name that exists beside it, outermost first."""
    found = []
    for path in inside:
        folder, slash, name = path.rpartition("/")
        if _is_unmarked(name):
            continue
        copy, is_by_tool = None, True
        while mark := _TOOL_MARK.search(name) or _HAND_MARK.search(name):
            name = name[: mark.start()] + name[mark.end() :]
            if mark.re is _HAND_MARK and _WEAK_MARK.fullmatch(mark[0]) and _could_be_arm(name):
                break
            is_by_tool = is_by_tool and mark.re is _TOOL_MARK
            if name and folder + slash + name in inside:
                copy = _Copy(path, folder + slash + name, is_by_tool)
        if copy:
            found.append(copy)
    return sorted(found, key=lambda copy: (copy.path.count("/"), copy.path))


def _could_be_arm(name: str) -> bool:
    stem = without_suffix(name)
    return not (is_generic(stem) or take_seed(stem)[1] or take_fold(stem)[1])


def _judged(copy: _Copy, ours: Sequence[Run], theirs: Sequence[Run]) -> Remark | None:
    """What to say of it; None when it is another experiment."""
    originals = {_place(run, copy.original): run for run in theirs}
    pairs = [(run, originals[at]) for run in ours if (at := _place(run, copy.path)) in originals]
    if len(pairs) == len(ours) and all(_contents(a) == _contents(b) for a, b in pairs):
        return Remark(copy.path, f"it is a copy of {copy.original}", is_problem=False)
    if not copy.is_by_tool or not pairs or any(_are_other_runs(*pair) for pair in pairs):
        return None
    reason = (
        f"it is named as a copy of {copy.original} but differs from it, and was left out; "
        "keep the right one, or give each a name of its own"
    )
    return Remark(copy.path, reason)


def _place(run: Run, top: str) -> Hashable:
    """Where a run lies within a file or a folder. A tracker's store holds many, by name."""
    own_name = run.name.rpartition("/")[2] if run.family is not None and not run.home else ""
    return run.source_path.removeprefix(top), run.labels, own_name


def _contents(run: Run) -> Hashable:
    """As text, so that a NaN equals itself."""
    numbers = [(m.name, m.condition or "", m.value, m.step, m.n, m.min, m.max) for m in run.metrics]
    facts = (*numbers, *run.config.items(), *run.undecided.items(), run.status, run.started)
    return frozenset(map(repr, facts))


def _are_other_runs(one: Run, other: Run) -> bool:
    settings = ((key, value) for key, value in one.config.items() if not is_incidental(key))
    return are_other_draws(one, other) or any(
        repr(other.config.get(key, value)) != repr(value) for key, value in settings
    )


def _is_one_run(runs: Sequence[Run]) -> bool:
    """A table or a folder of several runs is a study of its own, and can be compared apart."""
    return len({run.name for run in runs}) == 1
