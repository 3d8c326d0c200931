"""Which runs an unread file lies beside, and whether it could be one more of them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from hermes_nb.adapter import join
from hermes_nb.formats.file_names import stem_of, suffix_of
from hermes_nb.model import Run, Unread, replace
from hermes_nb.readers import naming
from hermes_nb.readers.reader import SUFFIXES
from hermes_nb.scan.packing import printable
from hermes_nb.vocabulary.labels import is_generic, is_method, take_fold, take_seed
from hermes_nb.vocabulary.words import words

_MOST_MARKS = 4  # on one run, of each sort
_MOST_RIVALS = 200  # that are matched to runs; more are told to every run near them
_AFTER_SUFFIX = re.compile(rf"({'|'.join(map(re.escape, SUFFIXES))})[.\-_~ ].*", re.IGNORECASE)


@dataclass
class _Folder:
    """The runs at or below one folder, and the names in it that lead to them."""

    path: str
    runs: list[Run] = field(default_factory=list)
    entries: set[str] = field(default_factory=set)  # stems of files, and names of folders
    suffixes: set[str] = field(default_factory=set)  # of the files here that are one run each

    @cached_property
    def names(self) -> set[tuple[str, ...]]:
        return set(filter(None, map(_telling, self.entries)))

    @cached_property
    def vocabulary(self) -> set[str]:
        return {word for name in self.names for word in name if not word.isdigit()}

    @cached_property
    def has_repeats(self) -> bool:
        return any(map(_is_repeat, self.entries))

    @cached_property
    def below(self) -> set[tuple[int, tuple[str, ...]]]:
        """The depth and the stem of each source in a subfolder."""
        paths = (run.source_path for run in self.runs)
        return {_shape(path) for path in paths if naming.folder_of(path) != self.path}

    @cached_property
    def by_words(self) -> dict[frozenset[str], list[Run]]:
        found: dict[frozenset[str], list[Run]] = {}
        for run in self.runs:
            found.setdefault(_unseeded_words(run.source_path), []).append(run)
        return found


class Neighbours:
    """Collects unread files, and marks the runs that each one lies beside."""

    def __init__(self, runs: Sequence[Run], folders: Container[str]) -> None:
        self._runs, self._listed = runs, folders
        self._in_folder: dict[tuple[str, bool], list[str]] = {}  # told to all of its runs
        self._rivals: dict[int, list[str]] = {}  # by the run's `id`
        self._matched: set[frozenset[str]] = set()

    def add(self, path: str, kind: str) -> bool:
        """Note a file, and say whether it could well be another arm or seed."""
        near = self._near(path)
        is_rival = self.resembles_run(path, kind)
        if near and is_rival and len(self._matched) < _MOST_RIVALS:
            self._matched.add(own := _unseeded_words(path))
            shared = {key: len(key & own) for key in near.by_words}
            most = max(shared.values())
            for run in (r for key, n in shared.items() if n == most for r in near.by_words[key]):
                self._rivals.setdefault(id(run), []).append(path)
        elif near:
            self._in_folder.setdefault((near.path, is_rival), []).append(path)
        return is_rival

    def marked(self, are_ignored: bool = False) -> list[Run]:
        marks = {key: [(p, True) for p in ps[:_MOST_MARKS]] for key, ps in self._rivals.items()}
        for (folder, is_rival), paths in self._in_folder.items():
            for run in self._folders[folder].runs:
                marks.setdefault(id(run), []).extend((p, is_rival) for p in paths[:_MOST_MARKS])
        unread = {
            key: tuple(Unread(printable(path), rival, are_ignored) for path, rival in found)
            for key, found in marks.items()
        }
        return [
            replace(run, unread=run.unread + unread[id(run)]) if id(run) in unread else run
            for run in self._runs
        ]

    def resembles_run(self, path: str, kind: str) -> bool:
        """Whether it is placed and named as the runs are, and is no part of one of them."""
        near, path = self._near(path), _as_written(path)
        if near is None or naming.place_of(path).name in self._taken:
            return False
        if naming.is_named_as_config(path) or naming.is_named_as_predictions(path):
            return False
        if near.path != naming.folder_of(path):
            return True
        stem = stem_of(path)
        if near.path in self._taken or join(near.path, stem) in self._listed:
            return False  # in a run's own folder, or the archive of a folder that was read
        if suffix_of(path) in near.suffixes and kind != "misnamed":
            return True
        name = _telling(stem)
        if any(_is_by_product(name, place, near) for place in range(len(name))):
            return False
        if naming.is_named_as_weights(path):
            return all(word in near.vocabulary for word in naming.weight_words_in(path))
        if (near.has_repeats and _is_repeat(stem)) or is_method(stem):
            return True
        if kind in ("misnamed", "notebook", "writeup"):
            return False
        is_placed = naming.looks_like_results(near.path) and kind in ("archive", "pickle", "folder")
        is_like = is_placed and any(len(name) == len(other) for other in near.names)
        return is_like or bool(name and name[0] in near.vocabulary)

    def _near(self, path: str) -> _Folder | None:
        """Its own folder if runs are there, or the one above that has its like in a subfolder."""
        folder = naming.folder_of(path)
        if folder in self._folders:
            return self._folders[folder]
        above = next((self._folders[f] for f in _upwards(folder) if f in self._folders), None)
        return above if above and _shape(_as_written(path)) in above.below else None

    @cached_property
    def _taken(self) -> set[str]:
        names = {naming.place_of(run.source_path).name for run in self._runs if _is_own(run)}
        return names | {run.home for run in self._runs if run.home}

    @cached_property
    def _folders(self) -> dict[str, _Folder]:
        """Each folder from a family's sources up to the one that holds them all."""
        families: dict[str | None, list[Run]] = {}
        for run in self._runs:
            if _is_own(run) and not posixpath.isabs(run.source_path):
                families.setdefault(run.family, []).append(run)
        folders: dict[str, _Folder] = {}
        for runs in families.values():
            top = posixpath.commonpath({naming.folder_of(run.source_path) for run in runs})
            for run in runs:
                entry = run.source_path
                for path in _upwards(naming.folder_of(entry)):
                    folder = folders.get(path) or folders.setdefault(path, _Folder(path))
                    folder.runs.append(run)
                    is_file = entry == run.source_path
                    folder.entries.add(stem_of(entry) if is_file else entry.rpartition("/")[2])
                    if is_file and not run.labels:
                        folder.suffixes.add(suffix_of(entry))
                    if (entry := path) == top:
                        break
        return folders


def _is_own(run: Run) -> bool:
    """Whether it has scores in files of its own, beside which a rival could lie."""
    return bool(run.metrics) and not run.is_reported


def _upwards(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = naming.folder_of(folder)
    yield ""


def _as_written(path: str) -> str:
    """`a.json` for `a.json.zst`, `a.json.bak` and `.a.json`."""
    folder, _, name = path.rpartition("/")
    return join(folder, _AFTER_SUFFIX.sub(r"\1", name.lstrip(".")))


def _shape(path: str) -> tuple[int, tuple[str, ...]]:
    return path.count("/"), words(_unseeded(stem_of(path)))


def _unseeded(name: str) -> str:
    return take_fold(take_seed(name)[0])[0]


def _unseeded_words(path: str) -> frozenset[str]:
    parts = [*naming.folder_of(path).split("/"), stem_of(path)]
    return frozenset(word for part in parts for word in words(_unseeded(part)))


def _is_repeat(stem: str) -> bool:
    return _unseeded(stem) != stem


def _telling(stem: str) -> tuple[str, ...]:
    return tuple(word for word in words(stem) if not is_generic(word))


def _is_by_product(name: tuple[str, ...], start: int, near: _Folder) -> bool:
    """Whether a name is a run's own from `start` on, with more words that name no other arm."""
    return any(
        name[start:end] in near.names and not any(map(is_method, (*name[:start], *name[end:])))
        for end in range(start + 1, len(name) + 1)
    )
