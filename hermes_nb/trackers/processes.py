"""The processes of one training, each of which logged a run of its own, made one run.

They have the same settings and began together. Seeds that were launched together do too, so more
is needed: ranks that count from 0, or else a group whose members ran at once and either record
one seed or, but for one of them, logged nothing.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime
from functools import reduce
from string import digits
from typing import NamedTuple

from hermes_nb.model import Run, replace
from hermes_nb.trackers.merging import absorb, are_other_draws
from hermes_nb.vocabulary.roles import is_incidental, role_of
from hermes_nb.vocabulary.words import joined, leaf

# In order of preference. A bare `rank` may as well be that of a matrix.
_RANK_KEYS = ("globalrank", "worldrank", "ddprank", "processrank", "processindex", "localrank",
              "localprocessindex", "rank")  # fmt: skip
_OWN_KEYS = (*_RANK_KEYS[:-1], "noderank", "ismainprocess", "ismaster", "jobtype")
_NAMED_RANK = re.compile(
    r"[-_ /]*(?<![a-z])(?:(?:local|global)[-_]?)?"
    r"(?:rank|process|proc|worker)[-_= ]?(\d{1,4})(?!\d)",
    re.IGNORECASE,
)
_START_SECONDS = 600


class _Process(NamedTuple):
    run: Run
    start: float
    rank: int | None
    key: str  # the setting that holds its rank, if one does


def join_processes(runs: Sequence[Run]) -> list[Run]:
    """The runs, with each training once, under its first process."""
    for is_seed_shifted in (False, True):
        alike: dict[Hashable, list[_Process]] = defaultdict(list)
        for process in filter(None, map(_as_process, runs)):
            alike[_likeness(process, is_seed_shifted)].append(process)
        jobs = [job for group in alike.values() for job in _jobs(group) if _is_one_training(job)]
        whole = {id(job[0].run): _whole(job) for job in jobs}
        others = {id(process.run) for job in jobs for process in job[1:]}
        runs = [whole.get(id(run), run) for run in runs if id(run) not in others]
    return list(runs)


def _as_process(run: Run) -> _Process | None:
    if run.started is None or run.ended is None or run.processes > 1:
        return None
    start = datetime.fromisoformat(run.started).timestamp()
    keys = {joined(leaf(key)): key for key in run.config}
    ranks = [
        (keys[name], rank)
        for name in _RANK_KEYS
        if name in keys and type(rank := run.config[keys[name]]) is int and rank >= 0
    ]
    named = _NAMED_RANK.search(run.title or run.name)
    if named and all(rank != int(named[1]) for _, rank in ranks[:1]):
        return _Process(run, start, int(named[1]), "")
    if ranks:
        return _Process(run, start, ranks[0][1], ranks[0][0])
    return _Process(run, start, None, "") if "group" in run.config else None


def _likeness(process: _Process, is_seed_shifted: bool) -> Hashable:
    """What the processes of one training share. Many scripts add the rank to the seed."""
    run, shift = process.run, (process.rank or 0) * is_seed_shifted
    settings = {
        key: value - shift if role_of(key) == "seed" and type(value) is int else value
        for key, value in run.config.items()
        if key != process.key
        and joined(leaf(key)) not in _OWN_KEYS
        and (role_of(key) in ("seed", "fold") or not is_incidental(key))
    }
    is_named = _NAMED_RANK.search(label := run.title or run.name)
    name = _NAMED_RANK.sub("", label) if is_named and process.rank is not None else ""
    return run.adapter, run.family, name, process.rank is None, repr(sorted(settings.items()))


def _jobs(alike: list[_Process]) -> Iterator[list[_Process]]:
    """Those that began together, by rank. A rank that comes again begins another job."""
    job: list[_Process] = []
    for process in sorted(alike, key=lambda process: process.start):
        if job and not _belongs(process, job):
            yield sorted(job, key=_precedence)
            job = []
        job.append(process)
    yield sorted(job, key=_precedence)


def _precedence(process: _Process) -> tuple[int, int]:
    return process.rank or 0, -len(process.run.metrics)


def _belongs(process: _Process, job: list[_Process]) -> bool:
    if process.start - job[0].start > _START_SECONDS:
        return False
    if process.rank is None:
        return _ran_at_once([job[0], process])
    return all(other.rank != process.rank for other in job)


def _ran_at_once(job: list[_Process]) -> bool:
    ends = (datetime.fromisoformat(process.run.ended or "").timestamp() for process in job)
    return max(process.start for process in job) < min(ends)


def _is_one_training(job: list[_Process]) -> bool:
    first = job[0].run
    if len(job) < 2:
        return False
    if job[0].rank is None:
        has_seed = any(role_of(k) == "seed" and v is not None for k, v in first.config.items())
        is_repeat = has_seed and _are_named_alike([process.run.title or "" for process in job])
        is_alone = not any(process.run.metrics for process in job[1:])
        return (is_repeat or is_alone) and not any(are_other_draws(first, p.run) for p in job)
    is_stated = "group" in first.config or joined(leaf(job[0].key)) in _RANK_KEYS[:-1]
    is_counted = [process.rank for process in job] == list(range(len(job)))
    return is_counted and (is_stated or _ran_at_once(job))


def _are_named_alike(titles: list[str]) -> bool:
    """By one name, or by one name and a count from 0, such as `gpu0` and `gpu1`."""
    stem = titles[0].rstrip(digits)
    return len(set(titles)) == 1 or set(titles) == {f"{stem}{n}" for n in range(len(titles))}


def _whole(job: list[_Process]) -> Run:
    run = reduce(absorb, (process.run for process in job))
    title = run.title
    if title and any(process.run.title != title for process in job):
        bare = _NAMED_RANK.sub("", title)
        is_counted = bare == title and _are_named_alike([p.run.title or "" for p in job])
        title = (title.rstrip(digits) if is_counted else bare).strip("-_ ")
    return replace(
        run,
        config={key: value for key, value in run.config.items() if key != job[0].key},
        name=run.name if run.title or not run.home else _NAMED_RANK.sub("", run.name) or run.name,
        title=title or None,
        processes=len(job),
    )
