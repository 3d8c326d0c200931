"""A worktree or clone of a project that lies inside it, and would count its runs twice."""

from __future__ import annotations

import os
import re
from pathlib import Path

_WORKTREE = re.compile(r"gitdir: (.+)[/\\]worktrees[/\\][^/\\]+")
_ORIGIN = re.compile(r'\[remote "origin"\][^\[]*?\burl\s*=\s*(\S+?)(?:\.git)?/?\s')


def is_second_checkout(root: str, folder: str) -> bool:
    """Whether `folder` has the repository of `root`, and mostly its top-level names.

    A submodule fails the first test, and a branch that holds only results the second.
    """
    if not (theirs := _repository(folder)) or not (ours := _repository(root)):
        return False
    try:
        names = {name for name in os.listdir(folder) if not name.startswith(".")}
        shared = names.intersection(os.listdir(root))
    except OSError:
        return False  # the walk reports it
    # A worktree goes on pointing at the old place of a project that has moved.
    is_same = not os.path.exists(theirs[0]) or not set(ours).isdisjoint(theirs)
    return is_same and 2 * len(shared) > len(names)


def _repository(folder: str) -> list[str]:
    """The real path of a checkout's git folder, then its origin if it has one."""
    git = os.path.join(folder, ".git")
    if not os.path.isdir(git):
        if not (worktree := _WORKTREE.fullmatch(_text(git).strip())):
            return []
        git = os.path.join(folder, worktree[1])
    places = [os.path.realpath(git)]
    for origin in _ORIGIN.findall(_text(os.path.join(git, "config"))):
        is_local = os.path.isdir(original := os.path.join(folder, origin, ".git"))
        places.append(os.path.realpath(original) if is_local else origin)
    return places


def _text(path: str) -> str:
    try:
        return os.fsdecode(Path(path).read_bytes()) if os.path.isfile(path) else ""
    except OSError:
        return ""
