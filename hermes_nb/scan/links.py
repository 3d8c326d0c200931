"""Symbolic links that would count a run twice, or under a made-up name such as `best`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hermes_nb.formats.file_names import stem_of, suffix_of
from hermes_nb.model import Remark
from hermes_nb.readers.naming import is_named_as_config
from hermes_nb.readers.reader import SUFFIXES
from hermes_nb.vocabulary.words import load_words, words

_POINTERS = load_words("hermes_nb.scan")["link"]["pointers"]


class Link(NamedTuple):
    path: str  # in the project
    target: str  # absolute, with no link in it

    @property
    def is_pointer(self) -> bool:
        """Whether its name says `best` or `latest`, and its target's does not."""
        said = set(words(stem_of(self.path))) - set(words(os.path.basename(self.target)))
        return any(word in _POINTERS for word in said)

    @property
    def has_own_name(self) -> bool:
        return self.path.rpartition("/")[2] == os.path.basename(self.target)


def entering_order(link: Link) -> tuple[bool, int, bool, str]:
    """Of the ways into one folder, the first is taken: pointers last, and wholes before parts."""
    return link.is_pointer, link.target.count(os.sep), not link.has_own_name, link.path


def repeats(links: Sequence[Link], place_of: Callable[[str], str | None]) -> Iterator[Remark]:
    """The files not to read, since a link makes each one with another.

    `place_of` gives the path under which the walk listed a real file, if it did.
    """
    by_target: dict[str, list[Link]] = {}
    for link in links:
        if not is_named_as_config(link.path):  # runs may share one
            by_target.setdefault(link.target, []).append(link)
    for target, group in by_target.items():
        place = place_of(target)
        kept = _originals(group)
        if place is not None:
            if suffix_of(place) in SUFFIXES or suffix_of(kept[0].path) in ("", suffix_of(place)):
                kept = []
            else:  # a store of blobs, which only its links give names
                yield Remark(place, f"it is read through the link {kept[0].path}", False)
        original = kept[0].path if kept else place
        for link in group:
            if link not in kept:
                yield Remark(link.path, f"a link to {original}, which is read instead", False)


def _originals(group: Sequence[Link]) -> list[Link]:
    """Several may stay, since a content store gives runs with equal scores one file."""
    owners = [link for link in group if link.has_own_name]
    return owners[:1] or [link for link in group if not link.is_pointer] or [group[0]]
