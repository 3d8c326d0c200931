"""Which projects a folder holds, and what each is called."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from itertools import accumulate
from pathlib import Path

from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.model import fold_name, replace
from hermes_nb.quoting import command_line
from hermes_nb.scan.walk import is_entered
from hermes_nb.store.records import Project

_MARKERS = {".git", ".hg", ".svn", ".dvc", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile",
            "package.json", "Cargo.toml", "Project.toml", "MLproject"}  # fmt: skip
# A job often saves one of these beside its results, so alone it makes no subfolder a project.
_WEAK_MARKERS = {"requirements.txt", "environment.yml", "environment.yaml"}
# A folder of many projects has no licence, though a subfolder of borrowed code does.
_OWN_MARKERS = _MARKERS | _WEAK_MARKERS | {"LICENSE", "CITATION.cff"}


def absolute(path: str | os.PathLike[str]) -> str:
    return os.path.realpath(os.path.expanduser(path))


def folder_id(root: str) -> str:
    """The device and inode, which a folder keeps when it is renamed. Empty if it is gone."""
    try:
        status = os.stat(root)
    except OSError:
        return ""
    return f"{status.st_dev}:{status.st_ino}"


def is_project(root: str) -> bool:
    """Whether the folder has a mark of a project's top, such as `.git`."""
    return any(os.path.exists(os.path.join(root, name)) for name in _OWN_MARKERS)


def find_projects(
    path: str | os.PathLike[str], only: str | None, workspace: bool, known: Sequence[Project]
) -> list[Project]:
    """The projects to scan for a path. One that the ledger has comes with what it knows of it."""
    root = _as_known(absolute(path), known)
    by_root = {project.root: project for project in known}
    if os.path.isfile(root):
        found = [_project_of_file(root, known)]
    elif not os.path.isdir(root):
        raise _no_folder(path, root, known)
    elif workspace or _is_workspace(root):
        inside = {*_subfolders(root), *(p.root for p in known if p.workspace == root)}
        inside = set(map(absolute, inside)) - {root}
        found = [_at(folder, by_root, workspace=root, shallow=False) for folder in sorted(inside)]
        found.append(_at(root, by_root, workspace=root, shallow=True))
    else:
        outer = by_root[root].workspace if root in by_root else ""
        found = [_at(root, by_root, workspace="" if outer == root else outer, shallow=False)]
    if only is None:
        return found
    names = [(name, p) for p in found for name in (p.name, os.path.basename(p.root)) if name]
    for same in (str, fold_name):
        for name, project in names:
            if same(name) == same(only):
                return [project]
    advice = "" if len(found) > 1 else "To read each subfolder as a project, add --workspace."
    raise unknown_name("project", only, (name for name, _ in names), advice)


def find_again(projects: Sequence[Project], known: Sequence[Project]) -> list[Project]:
    """Those projects, and any that their workspaces have gained."""
    by_root = {project.root: project for project in known}
    found: dict[str, Project] = {}
    for project in projects:
        root = absolute(project.root)  # it may have moved, and left a link
        found[root] = by_root.get(root) or Project("", root, project.workspace, project.shallow)
    for workspace in sorted({p.workspace for p in projects if os.path.isdir(p.workspace)}):
        found |= {p.root: p for p in find_projects(workspace, None, True, known)}
    return list(found.values())


def _as_known(root: str, known: Sequence[Project]) -> str:
    """The ledger's path for a folder that has several: by a second mount, or in another case."""
    if any(project.root == root for project in known):
        return root
    identity = folder_id(root)
    if not identity or identity.endswith(":0"):  # some disks number no inodes
        return root
    same = (p.root for p in known if p.folder_id == identity == folder_id(p.root))
    return next((other for other in same if absolute(other) == other), root)


def _at(root: str, known: dict[str, Project], *, workspace: str, shallow: bool) -> Project:
    return replace(known.get(root) or Project("", root), workspace=workspace, shallow=shallow)


def _project_of_file(path: str, known: Sequence[Project]) -> Project:
    """A file is read with its siblings. Its folder may be vast, so nothing below that is."""
    folder = os.path.dirname(path)
    return holder(folder, known) or Project("", folder, shallow=True)


def holder(folder: str, projects: Sequence[Project]) -> Project | None:
    """The outermost project whose walk lists that folder."""
    for project in sorted(projects, key=lambda project: len(project.root)):
        inside = project.relative(folder)
        if inside == "" or (inside and not project.shallow and is_entered(project.root, inside)):
            return project
    return None


def _no_folder(path: str | os.PathLike[str], root: str, known: Sequence[Project]) -> LedgerError:
    if kept := [p.name for p in known if root in (p.root, p.workspace)]:
        return LedgerError(
            f"No folder {root}: it is missing or not mounted. The ledger keeps the rows of "
            f"{listing(kept)}; scan the folder's new place, or type "
            + command_line("%runs forget", kept[0])
        )
    parent = os.path.dirname(root)
    siblings = [os.path.basename(folder) for folder in _subfolders(parent)]
    where = f"Looked for {root}."
    if not siblings:
        return LedgerError(f"No folder {os.fspath(path)!r}. {where}")
    return unknown_name("folder", os.path.basename(root), siblings, where)


def _entries(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []  # the walk reports it


def _subfolders(root: str) -> list[str]:
    """Real paths, so that a link to a project is that project."""
    paths = (os.path.join(root, name) for name in _folder_names(root) if is_entered(root, name))
    real = {os.path.realpath(path) for path in paths if os.path.isdir(path)}
    return sorted(path for path in real if not Path(root).is_relative_to(path))


def _is_workspace(root: str) -> bool:
    return not is_project(root) and any(
        _is_marked(_entries(os.path.join(root, name))) and is_entered(root, name)
        for name in _folder_names(root)
    )


def _folder_names(root: str) -> list[str]:
    try:
        with os.scandir(root) as entries:
            return [e.name for e in entries if not e.is_file(follow_symlinks=False)]
    except OSError:
        return []


def _is_marked(names: Collection[str]) -> bool:
    return not _MARKERS.isdisjoint(names) or (
        not _WEAK_MARKERS.isdisjoint(names) and any(n.lower().startswith("readme") for n in names)
    )


def names_of(root: str) -> list[str]:
    """The folder's name, then `name@parent`, and so on up."""
    parts = [part.strip("/\\:") or "root" for part in reversed(Path(root).parts)]
    return list(accumulate(parts, "{}@{}".format))


def free_name(root: str, taken: Collection[str]) -> str:
    """The shortest of the folder's names that no other project has."""
    folded = {fold_name(other) for other in taken}
    names = names_of(root)
    while fold_name(names[-1]) in folded:
        names.append(f"{names[-1]}@{len(taken)}")
    return next(name for name in names if fold_name(name) not in folded)
