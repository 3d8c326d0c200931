"""Which projects a folder holds, and what each is called."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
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


def find_projects(
    path: str | os.PathLike[str], only: str | None, workspace: bool, known: Sequence[Project]
) -> list[Project]:
    """The projects to scan for a path. One that the ledger has comes with what it knows of it."""
    root = absolute(path)
    by_root = {project.root: project for project in known}
    if os.path.isfile(root):
        found = [_project_of_file(root, known)]
    elif not os.path.isdir(root):
        raise _no_folder(path, root, known)
    elif workspace or _is_workspace(root):
        inside = {*_subfolders(root), *(p.root for p in known if p.workspace == root)} - {root}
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
    found = {project.root: project for project in projects}
    for workspace in sorted({p.workspace for p in projects if os.path.isdir(p.workspace)}):
        found |= {p.root: p for p in find_projects(workspace, None, True, known)}
    return list(found.values())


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
    if any(os.path.exists(os.path.join(root, name)) for name in _OWN_MARKERS):
        return False
    return any(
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


def free_name(root: str, taken: Collection[str]) -> str:
    """The folder's name; if another project has it, `name@parent`, going up as far as needed."""
    *parents, name = (part.strip("/\\:") or "root" for part in Path(root).parts)
    folded = {fold_name(other) for other in taken}
    while fold_name(name) in folded:
        name += f"@{parents.pop() if parents else len(taken)}"
    return name
