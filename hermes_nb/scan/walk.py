"""The one walk over a project: which files exist, and a stamp for each."""

from __future__ import annotations

import heapq
import os
import re
from collections.abc import Callable, Collection, Container
from dataclasses import dataclass, field
from stat import S_ISDIR, S_ISREG

from hermes_nb.adapter import join
from hermes_nb.formats.file_names import suffix_of
from hermes_nb.model import Remark
from hermes_nb.readers.naming import looks_like_results
from hermes_nb.scan.inner_checkouts import is_second_checkout
from hermes_nb.scan.links import Link, entering_order, repeats
from hermes_nb.scan.stamps import digest, stamp
from hermes_nb.vocabulary.words import load_words

_FOLDERS = load_words("hermes_nb.scan")["folder"]
_NOT_WORK = {
    "pyvenv.cfg": "a virtual environment",
    "conda-meta": "a conda environment",
    "CACHEDIR.TAG": "a cache",
}
_SECOND_CHECKOUT = "a second checkout of the project; scan it by name"
# A dataset can hold millions of these. No reader opens one, so their names are enough.
_MEDIA = (".jpg", ".jpeg", ".png", ".JPEG", ".JPG", ".PNG", ".webp", ".bmp", ".tif", ".tiff",
          ".gif", ".wav", ".flac", ".mp3", ".ogg", ".mp4", ".avi", ".dcm")  # fmt: skip
_RESULT_SUFFIXES = {".json", ".jsonl", ".csv", ".tsv", ".yaml", ".yml", ".parquet", ".xlsx", ".db"}


@dataclass
class Listing:
    """What the walk found. Paths are POSIX and relative to the root, which is ""."""

    folders: dict[str, list[str]] = field(default_factory=dict)  # each one's file names, sorted
    stamps: dict[str, int] = field(default_factory=dict)  # of files; none for media
    modified: dict[str, float] = field(default_factory=dict)  # of plain files
    folder_stamps: dict[str, tuple[int, str]] = field(default_factory=dict)  # and `names_digest`
    unreachable: dict[str, str] = field(default_factory=dict)  # the reason, by path
    remarks: list[Remark] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # by the user, and so not in `folders`
    newest_ns: int = 0

    def signature(self) -> str:
        entries = [(folder, names) for folder, (_, names) in self.folder_stamps.items()]
        return digest(entries, hash(tuple(self.stamps.values())), self.remarks)


def _reason_to_stay_out(name: str, entries: Container[str] = ()) -> str | None:
    """Why a folder of this name, holding these entries, is not entered."""
    if name in _FOLDERS["tools"] or name.endswith((".egg-info", ".dist-info")):
        return "a folder of installed or generated files"
    if name.startswith(".") and _is_a_tools(name):
        return "a hidden folder of a tool, or of copies"
    return next((kind for mark, kind in _NOT_WORK.items() if mark in entries), None)


def _is_a_tools(hidden: str) -> bool:
    parts = re.findall(r"[a-z]+\d?", hidden.lower())
    return hidden[1:] in _FOLDERS["unread_trackers"] or any(
        part in _FOLDERS["hidden"] or part[:-1] in ("venv", "env") for part in parts
    )


def _problem_with_staying_out(hidden: str) -> str | None:
    """The reason for a problem row, if a tool's folder of this name could hold results."""
    if hidden[1:] in _FOLDERS["unread_trackers"]:
        return "this tracker's records are not read; export them as CSV, or register an adapter"
    if looks_like_results(hidden):
        return "a hidden folder that is named like a cache or a copy; rename it, or scan it by name"
    return None


def _matters(hidden: str) -> bool:
    """From its name alone. Drafts and locks have a second dot, or a mark after the first."""
    return re.fullmatch(r"\.[^\W_][\w-]*", hidden) is not None and (
        not _is_a_tools(hidden) or _problem_with_staying_out(hidden) is not None
    )


def reason_not_entered(root: str, relative: str) -> str | None:
    """Why a walk from `root` stops on its way to that folder."""
    path = root
    for name in filter(None, relative.split("/")):
        path = os.path.join(path, name)
        marks = [mark for mark in _NOT_WORK if os.path.exists(os.path.join(path, mark))]
        if reason := _reason_to_stay_out(name, marks):
            return f"{name} is {reason}"
        if _is_hidden_at_home(path):
            return f"{name} is a hidden folder of the home folder"
        if is_second_checkout(root, path):
            return f"{name} is {_SECOND_CHECKOUT}"
    return None


def _is_hidden_at_home(path: str) -> bool:
    """Those are programs' settings and keys, under more names than any list has."""
    parent, name = os.path.split(path)
    return name.startswith(".") and parent == os.path.realpath(os.path.expanduser("~"))


def is_entered(root: str, relative: str) -> bool:
    return reason_not_entered(root, relative) is None


def names_digest(names: Collection[str], ledger_name: str) -> str:
    """A folder's entries, less those that editors and the ledger itself make and remove."""
    return digest(
        "/".join(
            sorted(
                name
                for name in names
                if (name[0] != "." or _matters(name))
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
        walker.enter(walker.waiting.pop() if walker.waiting else heapq.heappop(walker.linked)[-1])
        if report:
            report(len(walker.found.stamps))
    walker.drop_repeats()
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
        self.linked: list[tuple[bool, int, bool, str]] = []  # a heap, in `entering_order`
        self.linked_files: list[Link] = []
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
        elif folder and ".git" in entries and is_second_checkout(self.root, path):
            self.found.remarks.append(Remark(folder, _SECOND_CHECKOUT))
        else:
            self.found.folder_stamps[folder] = (
                stamp(status),
                names_digest(entries, self.ledger_name),
            )
            self.found.newest_ns = max(self.found.newest_ns, status.st_ctime_ns)
            self.found.folders[folder] = self._files(folder, entries)

    def _files(self, folder: str, entries: dict[str, os.DirEntry[str]]) -> list[str]:
        names, stamps, newest = [], self.found.stamps, self.found.newest_ns
        prefix, modified = join(folder, ""), self.found.modified
        for name in sorted(entries):
            entry = entries[name]
            try:
                if entry.is_dir(follow_symlinks=False):
                    if self._may_enter(prefix + name, entry):
                        self.waiting.append(prefix + name)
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
                    stamps[path := prefix + name] = stamp(status)
                    modified[path] = status.st_mtime
                    if status.st_ctime_ns > newest:
                        newest = status.st_ctime_ns
            except OSError as error:
                self._failed(prefix + name, entry, error)
        self.found.newest_ns = newest
        return names

    def _may_enter(self, path: str, entry: os.DirEntry[str]) -> bool:
        is_hidden = entry.name[0] == "."
        if self.shallow or (is_hidden and _is_hidden_at_home(entry.path)):
            return False
        if not _reason_to_stay_out(entry.name):
            return True
        if is_hidden and (problem := _problem_with_staying_out(entry.name)):
            self.found.remarks.append(Remark(path, problem))
        return False

    def _keeps_unusual(self, path: str, entry: os.DirEntry[str], status: os.stat_result) -> bool:
        """Deal with a link, pipe, socket or device. True for a link that is read as a file."""
        target = os.path.realpath(entry.path)
        if S_ISDIR(status.st_mode):
            if self.prefix.startswith(os.path.join(target, "")):
                self._pass_over(path, "a link to a folder that holds the project")
            elif self._may_enter(path, entry):
                heapq.heappush(self.linked, entering_order(Link(path, target)))
            return False
        if not S_ISREG(status.st_mode):
            reason = "a pipe, socket or device, which is never opened"
            self.found.remarks.append(Remark(path, reason, _has_result_suffix(entry.name)))
            return False
        self.linked_files.append(Link(path, target))
        return True

    def drop_repeats(self) -> None:
        """Only now is it known which targets were listed, perhaps through another link."""
        remarks = list(repeats(self.linked_files, self._place_of))
        gone = {remark.path for remark in remarks}
        for folder in {path.rpartition("/")[0] for path in gone}:
            names = self.found.folders[folder]
            self.found.folders[folder] = [name for name in names if join(folder, name) not in gone]
        for path in gone:
            del self.found.stamps[path]
        self.found.remarks += remarks

    def _place_of(self, target: str) -> str | None:
        """The path under which a real file was listed."""
        parent, name = os.path.split(target)
        try:
            status = os.stat(parent)
        except OSError:
            return None
        folder = self.entered.get((status.st_dev, status.st_ino)) if status.st_ino else None
        if folder is None and target.startswith(self.prefix):
            folder = parent[len(self.prefix) :].replace(os.sep, "/")
        path = None if folder is None else join(folder, name)
        return path if path in self.found.stamps else None

    def _failed(self, path: str, entry: os.DirEntry[str], error: OSError) -> None:
        if not os.path.islink(entry.path):
            if not isinstance(error, FileNotFoundError):  # else removed since the listing
                self._unreachable(path, f"cannot be read: {error.strerror}", True)
            return
        # A link with no suffix was probably a folder; `best` or `latest` only repeats a sibling.
        could_be_results = "." not in entry.name or _has_result_suffix(entry.name)
        is_problem = could_be_results and not Link(path, "").is_pointer
        self._unreachable(path, f"a link that leads nowhere: {error.strerror}", is_problem)

    def _unreachable(self, path: str, reason: str, is_problem: bool) -> None:
        self.found.unreachable[path] = reason
        self.found.remarks.append(Remark(path, reason, is_problem))

    def _pass_over(self, path: str, reason: str) -> None:
        self.found.remarks.append(Remark(path, reason, is_problem=False))


def _has_result_suffix(name: str) -> bool:
    return suffix_of(name) in _RESULT_SUFFIXES
