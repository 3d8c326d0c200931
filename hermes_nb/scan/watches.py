"""The few paths that tell whether a family is out of date, without a walk of its project.

A family watches its own files and the folders above them, where a new run would appear. It also
watches what lies idle beside its runs: a folder or file that has given no result yet.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from hermes_nb.model import Run
from hermes_nb.readers.naming import folder_of
from hermes_nb.scan.packing import pack_paths, unpack_paths
from hermes_nb.scan.stamps import stamp_at
from hermes_nb.scan.walk import Listing, names_digest
from hermes_nb.store.records import EVERY_FAMILY

_REST = "-"  # watches whatever is no family's; a folded name has no hyphen
_MOST_IDLE = 500  # beside one folder of runs; more than that is a dataset


class _Watch(msgspec.Struct, array_like=True):
    files: bytes
    stamp: int
    folders: bytes
    folder_stamps: list[tuple[int, str]]


def build_watches(
    root: str,
    listing: Listing,
    families: Mapping[str, Sequence[Run]],
    sources: Mapping[str, Sequence[str]],
    unit_files: Mapping[str, Sequence[str]],
) -> dict[str, bytes]:
    """A packed watch for each family. `sources` names the units behind each source path."""
    files = {}
    for key, runs in families.items():
        paths = {path for run in runs for path in (run.source_path, *run.files)}
        units = {unit_id for path in paths for unit_id in sources.get(path, ())}
        files[key] = {path for unit_id in units for path in unit_files[unit_id]}
    folders = {key: _folders_above(paths) for key, paths in files.items()}
    busy = {""}.union(*folders.values())
    idle_files = set(listing.unreachable).union(*unit_files.values()).difference(*files.values())
    idle_folders = listing.folder_stamps.keys() - busy
    # A notebook is saved every minute, and its outputs never join another file's family.
    joinable = (path for path in idle_files if not path.endswith(".ipynb"))
    files_beside, folders_beside = _beside(joinable, busy), _beside(idle_folders, busy)
    watches = {_REST: _pack(root, listing, idle_files, idle_folders | {""})}
    for key, above in folders.items():
        own = files[key].union(*(files_beside.get(folder, ()) for folder in above))
        around = above.union(*(folders_beside.get(folder, ()) for folder in above))
        watches[key] = _pack(root, listing, own, around)
    return watches


def shared_watch(root: str, listing: Listing, files: Sequence[str]) -> dict[str, bytes]:
    """One watch over the files on which any family may depend."""
    return {EVERY_FAMILY: _pack(root, listing, set(files), set())} if files else {}


def _folders_above(paths: Iterable[str]) -> set[str]:
    found = {""}
    for path in paths:
        folder = folder_of(path)
        while folder not in found:
            found.add(folder)
            folder = folder_of(folder)
    return found


def _beside(idle: Iterable[str], busy: set[str]) -> dict[str, list[str]]:
    """The idle paths by the nearest folder above them that leads to a run, shallow ones first."""
    found: dict[str, list[str]] = {}
    for path in sorted(idle, key=lambda path: (path.count("/"), path)):
        folder = folder_of(path)
        while folder not in busy:
            folder = folder_of(folder)
        found.setdefault(folder, []).append(path)
    return {folder: paths[:_MOST_IDLE] for folder, paths in found.items()}


def _pack(root: str, listing: Listing, files: set[str], folders: set[str]) -> bytes:
    paths, places = sorted(files), sorted(folders & listing.folder_stamps.keys())
    seen = listing.stamps
    stamps = [seen.get(path) or stamp_at(os.path.join(root, path)) for path in paths]
    watch = _Watch(
        pack_paths(root, paths),
        hash(tuple(stamps)),
        pack_paths(root, (f"{place}/" for place in places)),
        [listing.folder_stamps[place] for place in places],
    )
    return msgspec.msgpack.encode(watch)


def files_stamp(packed: bytes) -> int | None:
    """It changes with any of a watch's files."""
    try:
        return msgspec.msgpack.decode(packed, type=_Watch).stamp
    except msgspec.DecodeError:
        return None


def is_unchanged(root: str, watches: Sequence[bytes], ledger_path: str) -> bool:
    """Whether everything watched is as the scan saw it. No file is opened."""
    prefix = os.path.join(root, "")
    folders: dict[str, tuple[int, str]] = {}
    for packed in watches:
        try:
            watch = msgspec.msgpack.decode(packed, type=_Watch)
        except msgspec.DecodeError:
            return False
        stamps = [stamp_at(prefix + path) for path in unpack_paths(root, watch.files)]
        if hash(tuple(stamps)) != watch.stamp:
            return False
        folders.update(zip(unpack_paths(root, watch.folders), watch.folder_stamps, strict=True))
    return bool(watches) and all(
        stamp_at(prefix + folder) == stamp or _names_in(prefix + folder, ledger_path) == names
        for folder, (stamp, names) in folders.items()
    )


def _names_in(folder: str, ledger_path: str) -> str:
    """Saving a notebook touches its folder and adds nothing to it."""
    try:
        return names_digest(os.listdir(folder), os.path.basename(ledger_path))
    except OSError:
        return ""
