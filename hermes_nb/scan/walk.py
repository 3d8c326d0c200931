"""The one walk over a project: which files exist, and a stamp for each."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Collection, Container
from dataclasses import dataclass, field
from stat import S_ISDIR, S_ISREG

from hermes_nb.adapters.base import join
from hermes_nb.adapters.files.naming import is_named_as_config, suffix_of
from hermes_nb.model import Remark
from hermes_nb.scan.stamps import digest, stamp

_TOOL_FOLDERS = {"node_modules", "__pycache__", "site-packages", "__MACOSX", "lost+found"}
_HIDDEN_BUT_READ = {".hydra", ".wandb"}
_NOT_WORK = {
    "pyvenv.cfg": "a virtual environment",
    "conda-meta": "a conda environment",
    "CACHEDIR.TAG": "a cache",
}
# A dataset can hold millions of these. No reader opens one, so their names are enough.
_MEDIA = (".jpg", ".jpeg", ".png", ".JPEG", ".JPG", ".PNG", ".webp", ".bmp", ".tif", ".tiff",
          ".gif", ".wav", ".flac", ".mp3", ".ogg", ".mp4", ".avi", ".dcm")  # fmt: skip
_RESULT_SUFFIXES = {".json", ".jsonl", ".csv", ".tsv", ".yaml", ".yml", ".parquet", ".xlsx", ".db"}


@dataclass
class Listing:
    """What the walk found. Paths are POSIX and relative to the root, which is ""."""

    folders: dict[str, list[str]] = field(default_factory=dict)  # each one's file names, sorted
    stamps: dict[str, int] = field(default_factory=dict)  # of files; none for media
    folder_stamps: dict[str, tuple[int, str]] = field(default_factory=dict)  # and `names_digest`
    unreachable: dict[str, str] = field(default_factory=dict)  # the reason, by path
    remarks: list[Remark] = field(default_factory=list)
    newest_ns: int = 0

    def signature(self) -> str:
        entries = [(folder, names) for folder, (_, names) in self.folder_stamps.items()]
        return digest(entries, hash(tuple(self.stamps.values())), self.remarks)


def _reason_to_stay_out(name: str, entries: Container[str] = ()) -> str | None:
    """Why a folder of this name, holding these entries, is not entered."""
    if name in _TOOL_FOLDERS or name.endswith((".egg-info", ".dist-info")):
        return "a folder of installed or generated files"
    if name.startswith(".") and name not in _HIDDEN_BUT_READ:
        return "a hidden folder"
    return next((kind for mark, kind in _NOT_WORK.items() if mark in entries), None)


def reason_not_entered(root: str, relative: str) -> str | None:
    """Why a walk from `root` stops on its way to that folder."""
    for name in filter(None, relative.split("/")):
        root = os.path.join(root, name)
        marks = [mark for mark in _NOT_WORK if os.path.exists(os.path.join(root, mark))]
        if reason := _reason_to_stay_out(name, marks):
            return f"{name} is {reason}"
    return None


def is_entered(root: str, relative: str) -> bool:
    return reason_not_entered(root, relative) is None


def names_digest(names: Collection[str], ledger_name: str) -> str:
    """A folder's entries, less those that editors and the ledger itself make and remove."""
    return digest(
        "/".join(
            sorted(
                name
                for name in names
                if (name[0] != "." or name in _HIDDEN_BUT_READ)
                and name not in (ledger_name, f"{ledger_name}-journal", "__pycache__")
            )
        )
    )


def walk(
    root: str, shallow: bool, ledger_path: str, report: Callable[[int], None] | None = None
) -> Listing:
    """List a project. A linked folder is entered once, after the real ones, and never in a loop."""
    walker = _Walker(root, shallow, os.path.realpath(ledger_path))
    while walker.waiting or walker.linked:
        walker.enter(walker.waiting.pop() if walker.waiting else walker.linked.popleft())
        if report:
            report(len(walker.found.stamps))
    walker.found.folders = dict(sorted(walker.found.folders.items()))
    return walker.found


class _Walker:
    def __init__(self, root: str, shallow: bool, ledger_path: str) -> None:
        self.root = root
        self.prefix = os.path.join(root, "")
        self.shallow = shallow
        self.ledger_files = (ledger_path, f"{ledger_path}-journal")
        self.ledger_name = os.path.basename(ledger_path)
        self.found = Listing()
        self.waiting = [""]
        self.linked: deque[str] = deque()
        self.entered: dict[tuple[int, int], str] = {}

    def enter(self, folder: str) -> None:
        path = self.prefix + folder
        try:
            status = os.stat(path)  # before the listing: what arrives later changes the stamp
            with os.scandir(path) as listed:
                entries = {entry.name: entry for entry in listed}
        except OSError as error:
            self._unreachable(folder, f"the folder cannot be read: {error.strerror}", True)
            return
        first = self.entered.setdefault((status.st_dev, status.st_ino), folder)
        if first != folder and status.st_ino:
            self._pass_over(folder, f"the same folder as {first or 'the project itself'}")
        elif folder and (reason := _reason_to_stay_out("", entries)):
            self._pass_over(folder, reason)
        else:
            self.found.folder_stamps[folder] = (
                stamp(status),
                names_digest(entries, self.ledger_name),
            )
            self.found.newest_ns = max(self.found.newest_ns, status.st_ctime_ns)
            self.found.folders[folder] = self._files(folder, entries)

    def _files(self, folder: str, entries: dict[str, os.DirEntry[str]]) -> list[str]:
        names, stamps, newest = [], self.found.stamps, self.found.newest_ns
        prefix = join(folder, "")
        for name in sorted(entries):
            entry = entries[name]
            try:
                if entry.is_dir(follow_symlinks=False):
                    self._queue(prefix + name, name, self.waiting)
                elif name.endswith(_MEDIA):
                    names.append(name)
                elif name[0] == "." and name[1:2] in "_~#":
                    continue  # a resource fork, or an editor's draft or lock
                elif not S_ISREG((status := entry.stat()).st_mode) or entry.is_symlink():
                    if self._keeps_unusual(prefix + name, entry, status):
                        names.append(name)
                        stamps[prefix + name] = stamp(status)
                elif entry.path not in self.ledger_files:
                    names.append(name)
                    stamps[prefix + name] = stamp(status)
                    if status.st_ctime_ns > newest:
                        newest = status.st_ctime_ns
            except OSError as error:
                self._failed(prefix + name, entry, error)
        self.found.newest_ns = newest
        return names

    def _queue(self, path: str, name: str, queue: list[str] | deque[str]) -> None:
        if not self.shallow and not _reason_to_stay_out(name):
            queue.append(path)

    def _keeps_unusual(self, path: str, entry: os.DirEntry[str], status: os.stat_result) -> bool:
        """Deal with a link, pipe, socket or device. True for a link that is read as a file."""
        target = os.path.realpath(entry.path)
        if S_ISDIR(status.st_mode):
            if self.prefix.startswith(os.path.join(target, "")):
                self._pass_over(path, "a link to a folder that holds the project")
            else:
                self._queue(path, entry.name, self.linked)
            return False
        if not S_ISREG(status.st_mode):
            reason = "a pipe, socket or device, which is never opened"
            self.found.remarks.append(Remark(path, reason, _looks_like_results(entry.name)))
            return False
        # Runs may share one config through links, and a store of blobs has no suffixes to read.
        is_repeat = suffix_of(target) == suffix_of(path) and not is_named_as_config(path)
        if is_repeat and target.startswith(self.prefix):
            inside = target[len(self.prefix) :].replace(os.sep, "/")
            folder = inside.rpartition("/")[0]
            if not (folder and self.shallow) and is_entered(self.root, folder):
                self._pass_over(path, f"a link to {inside}, which is read in its own place")
                return False
        return True

    def _failed(self, path: str, entry: os.DirEntry[str], error: OSError) -> None:
        if not os.path.islink(entry.path):
            if not isinstance(error, FileNotFoundError):  # else removed since the listing
                self._unreachable(path, f"cannot be read: {error.strerror}", True)
            return
        # A link with no suffix was probably a folder; `latest` ones only repeat a sibling.
        was_folder = "." not in entry.name and "latest" not in entry.name
        is_problem = was_folder or _looks_like_results(entry.name)
        self._unreachable(path, f"a link that leads nowhere: {error.strerror}", is_problem)

    def _unreachable(self, path: str, reason: str, is_problem: bool) -> None:
        self.found.unreachable[path] = reason
        self.found.remarks.append(Remark(path, reason, is_problem))

    def _pass_over(self, path: str, reason: str) -> None:
        self.found.remarks.append(Remark(path, reason, is_problem=False))


def _looks_like_results(name: str) -> bool:
    return suffix_of(name) in _RESULT_SUFFIXES
