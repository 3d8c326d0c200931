"""The lines with which Slurm ends a job: in its log, or in the `.err` file beside that."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterator, Sequence

from hermes_nb.adapter import Adapter, Tree, Unit
from hermes_nb.formats.file_names import stem_of, without_suffix
from hermes_nb.model import Reading, Remark, Run, replace
from hermes_nb.trackers.claiming import peek

_ENDING = re.compile(
    r"\*\*\* (?:JOB|STEP) \S+ (?:ON \S+ )?(?:CANCELLED AT|FAILED|UNCORRECTABLE).*\*\*\*"
    r"|Detected \d+ oom[-_]kill event.*|Exceeded (?:job|step) memory limit"
    r"|srun: error: \S+ tasks? \S+ (?:Out Of Memory|Killed|Exited with exit code \d+)"
)
_REQUEUED = re.compile("REQUEUE|PREEMPTION|NODE FAILURE")
_JOB_ID = re.compile(r"\d{4}")
_TAIL_BYTES = 1 << 14


def ending_in(text: str) -> str | None:
    """Slurm's words, if it says here that the job was cancelled, or ran out of memory or time."""
    if "***" not in text and "error:" not in text:
        return None
    found = _ENDING.search(text)
    return found[0].strip("* \r") if found else None


def may_be_requeued(ending: str) -> bool:
    return _REQUEUED.search(ending) is not None


def claim(tree: Tree) -> Iterator[Unit]:
    for path in tree.files():
        if path.endswith(".err") and peek(tree, _has_ended, path):
            yield Unit(tree.root, path, (path,))


def _has_ended(path: str) -> bool:
    return _last_ending(path) is not None


def _last_ending(path: str) -> str | None:
    """Of a job that was requeued, only its output can tell whether it went on."""
    with open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
        endings = filter(None, map(ending_in, file.read().decode(errors="replace").split("\n")))
    return next((ending for ending in endings if not may_be_requeued(ending)), None)


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    """A run that is only a status, for `mark_ended` to pass on."""
    run = Run(name=unit.key, source_path=unit.key, notes=_last_ending(unit.path(unit.key)))
    return Reading([run], [Remark(unit.key, "read only for how Slurm ended the job", False)])


def mark_ended(runs: Sequence[Run]) -> list[Run]:
    """Fail the last run of each log whose `.err` file says so. They share a name, or a job's id."""

    def job(run: Run) -> str:
        stem = stem_of(run.source_path)
        return stem if _JOB_ID.search(stem) else without_suffix(run.source_path)

    endings = {job(run): run for run in runs if run.adapter == ADAPTER.name}
    kept = [run for run in runs if run.adapter != ADAPTER.name]
    last: dict[str, int] = {}
    for place, run in enumerate(kept) if endings else ():
        if job(run) in endings and run.source_path.endswith((".out", ".log", ".txt", ".stdout")):
            last[run.source_path] = place
    for place in last.values():
        run, ending = kept[place], endings[job(kept[place])]
        files = (*run.files, ending.source_path)
        kept[place] = replace(run, status="failed", notes=run.notes or ending.notes, files=files)
    return kept


ADAPTER = Adapter("slurm", 1, "", claim, read)
