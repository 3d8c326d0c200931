"""The runs that a user means by a folder, a file, a glob or the start of their names."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase

from hermes_nb.formats.file_names import without_suffix
from hermes_nb.model import Run, fold_name


def gather(runs: Sequence[Run], wanted: str) -> list[Run]:
    """The runs that fit in the most literal way in which any do."""
    for fits in _readings(wanted) if wanted.strip() else ():
        if found := [run for run in runs if fits(run)]:
            return first_hand(found)
    return []


def first_hand(runs: list[Run]) -> list[Run]:
    """The runs without those that are only reported, unless all are."""
    return [run for run in runs if not run.is_reported] or runs


def _readings(wanted: str) -> Iterator[Callable[[Run], bool]]:
    path = os.path.normpath(os.path.expanduser(wanted.replace("\\", "/"))).replace(os.sep, "/")
    absolute = os.path.realpath(path)
    yield lambda run: any(_is_within(own, path) for own in _paths(run))
    yield lambda run: any(fnmatchcase(own, glob) for own in _paths(run) for glob in _globs(path))
    if os.path.exists(absolute) or os.path.isabs(path):
        yield (
            lambda run: _is_within(run.path_of(), absolute) or fnmatchcase(run.path_of(), absolute)
        )
    start = rf"(?:^|/){re.escape(fold_name(path))}"
    # A whole folder or file name anywhere, then whole words, then any letters.
    for end in (r"(?:/|$)", r"(?![^\W_])", ""):
        search = re.compile(start + end).search
        yield lambda run, search=search: any(search(fold_name(name)) for name in _names(run))  # type: ignore[misc]


def _paths(run: Run) -> tuple[str, ...]:
    return run.source_path, *(metric.source for metric in run.metrics if metric.source)


def _names(run: Run) -> tuple[str, ...]:
    return run.name, run.source_path, without_suffix(run.source_path), run.title or ""


def _is_within(own: str, path: str) -> bool:
    return path in (".", own) or own.startswith(f"{path}/")


def _globs(path: str) -> tuple[str, ...]:
    """A glob names files or the folders that hold them. `**/` may stand for no folder at all."""
    if not set(path) & set("*?["):
        return ()
    return tuple(
        f"{form}{inside}" for form in (path, path.replace("**/", "")) for inside in ("", "/*")
    )
