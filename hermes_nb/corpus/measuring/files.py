"""The files of a data folder, their splits and their fingerprints."""

from __future__ import annotations

import hashlib
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice

from hermes_nb.corpus.identity.recorded import split_role
from hermes_nb.errors import LedgerError, Unreadable
from hermes_nb.formats.documents import load_json
from hermes_nb.model import DataFile, replace

UNSPLIT = "unsplit"
ABOUT = "about"  # the split of files that describe the data and hold none of it
_CHUNK_BYTES = 1 << 18
_MOST_LOOKED_AT = 1000
_DERIVED = re.compile(r"\..*|cache-.*\.arrow|__pycache__|__MACOSX|Thumbs\.db|desktop\.ini")
_ABOUT = re.compile(
    r"(?:readme|licen[cs]e|notice|citation)(?:\.\w+)?|.*\.(?:dvc|lock)|corpora\.toml"
    r"|dataset_(?:info|infos|dict)\.json|state\.json",
    re.IGNORECASE,
)
_SHARD = re.compile(
    r"[-_.]*(?:(?:shard|part|chunk|batch)[-_.]?)?\d+(?:-of-\d+)?(?:-[0-9a-f]{16})?$"
)
_SUFFIXES = re.compile(r"\.(?!train|val|dev|test|eval)\w+(?:\.gz)?$", re.IGNORECASE)


@contextmanager
def readable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LedgerError(f"{error.filename} cannot be read: {error.strerror}.") from None


def list_files(path: str) -> list[DataFile]:
    """The data files under a folder, or the one file, sorted by path. Links are followed."""
    with readable():
        if not os.path.isdir(path):
            found = [("", os.stat(path))]
        else:
            found = sorted(_walk(path, "", frozenset()), key=lambda pair: pair[0])
    named, unused = _saved_splits(path), _unused_shards(path, [name for name, _ in found])
    files = []
    for name, status in found:
        split = ABOUT if name in unused else _split_of(name or os.path.basename(path), named)
        files.append(DataFile(name, status.st_size, status.st_mtime_ns, split))
    return _told_apart(files)


def _told_apart(files: list[DataFile]) -> list[DataFile]:
    """`x/train.txt` and `y/train.txt` are the splits of two corpora, so each keeps its folder."""
    folders = {file.path: file.path.rpartition("/")[0] for file in files if _names_its_split(file)}
    if len(set(folders.values())) < 2:
        return files
    return [
        replace(file, split=f"{folders[file.path]}/{file.split}")
        if folders.get(file.path)
        else file
        for file in files
    ]


def _names_its_split(file: DataFile) -> bool:
    return file.split not in (ABOUT, UNSPLIT) and not file.path.startswith(f"{file.split}/")


def _walk(folder: str, prefix: str, above: frozenset[str]) -> Iterator[tuple[str, os.stat_result]]:
    real = os.path.realpath(folder)
    if real in above:
        return
    with os.scandir(folder) as listed:
        entries = [entry for entry in listed if not _DERIVED.fullmatch(entry.name)]
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})
        elif entry.is_file() or not os.path.exists(entry.path):
            yield prefix + entry.name, entry.stat()  # a broken link raises: its data is missing


def last_written(path: str, is_deep: bool) -> float:
    """The date of a file, or the newest among a folder's first files; 0 if there is none."""
    try:
        if not os.path.isdir(path):
            return max(os.path.getmtime(path), linked_at(path))
        first = islice(_entries(path, is_deep), _MOST_LOOKED_AT)
        return max([linked_at(path), *(e.stat().st_mtime for e in first if e.is_file())])
    except (OSError, ValueError):
        return 0


def linked_at(path: str) -> float:
    """When a link was pointed at its target; 0 for anything else."""
    return os.lstat(path).st_mtime if os.path.islink(path) else 0


def _entries(folder: str, is_deep: bool) -> Iterator[os.DirEntry[str]]:
    waiting = deque([folder])
    while waiting:
        with os.scandir(waiting.popleft()) as listed:
            for entry in listed:
                if not (_DERIVED.fullmatch(entry.name) or _ABOUT.fullmatch(entry.name)):
                    yield entry
                    if is_deep and entry.is_dir():
                        waiting.append(entry.path)


def full_path(path: str, file: DataFile) -> str:
    return os.path.join(path, file.path) if file.path else path


def _saved_splits(folder: str) -> Sequence[str]:
    """The splits that a saved Hugging Face `DatasetDict` lists."""
    try:
        return [
            str(name) for name in load_json(os.path.join(folder, "dataset_dict.json"))["splits"]
        ]
    except (OSError, Unreadable, LookupError, TypeError):
        return ()


def _unused_shards(path: str, names: Sequence[str]) -> set[str]:
    """Arrow files that an earlier save left in a Hugging Face dataset's folder."""
    unused: set[str] = set()
    for state in (name for name in names if name.rpartition("/")[2] == "state.json"):
        prefix = state.removesuffix("state.json")
        try:
            shards = load_json(os.path.join(path, state))["_data_files"]
            used = {prefix + shard["filename"] for shard in shards}
        except (OSError, Unreadable, LookupError, TypeError):
            continue
        beside = (n for n in names if n.startswith(prefix) and "/" not in n[len(prefix) :])
        unused |= {name for name in beside if name.endswith(".arrow")} - used
    return unused


def _split_of(path: str, named: Sequence[str]) -> str:
    folder, _, name = path.rpartition("/")
    if _ABOUT.fullmatch(name):
        return ABOUT
    if folder in named:
        return folder
    if split := _folder_split(folder):
        return split
    stem = _SHARD.sub("", _SUFFIXES.sub("", name))
    return stem if split_role(stem) else UNSPLIT


@lru_cache(maxsize=1 << 12)
def _folder_split(folder: str) -> str | None:
    parts = folder.split("/")
    for depth, part in enumerate(parts):
        if split_role(part):
            return "/".join(parts[: depth + 1])
    return None


def file_sha256(path: str, watch: Callable[[memoryview], None]) -> str:
    """Streamed through one small buffer. `watch` is shown each piece."""
    digest, buffer = hashlib.sha256(), memoryview(bytearray(_CHUNK_BYTES))
    with open(path, "rb", buffering=0) as file:
        while size := file.readinto(buffer):
            digest.update(buffer[:size])
            watch(buffer[:size])
    return digest.hexdigest()


def size_mtime(files: Iterable[DataFile]) -> str:
    return _digest(f"{file.path}\0{file.size}\0{file.modified_ns}" for file in files)


def folder_sha256(files: Iterable[DataFile], prefix: str = "") -> str:
    """The hash of the hashed files' sorted paths, less `prefix`, and hashes."""
    return _digest(f"{file.path.removeprefix(prefix)}\0{file.sha256}" for file in files)


def content_sha256(files: Sequence[DataFile], prefix: str = "") -> str:
    """The same, except that a lone file's name does not count."""
    return str(files[0].sha256) if len(files) == 1 else folder_sha256(files, prefix)


def _digest(lines: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for line in lines:
        digest.update(os.fsencode(line) + b"\n")
    return digest.hexdigest()
