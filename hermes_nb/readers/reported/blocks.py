"""The entries of one table or one cell, and the joining of those that are one comparison."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from hermes_nb.readers.entries import Entry
from hermes_nb.vocabulary.words import joined

_NUMBERING = re.compile(
    r"^\W*(?:(?:table|step|part|section)\s*)?(?:\d+(?:\.\d+)*[.):]|\d+(?:\.\d+)+|[A-Z][.)])\s+",
    re.IGNORECASE,
)
_LONGEST_TITLE = 60


@dataclass(frozen=True)
class Block:
    entries: list[Entry]
    schema: Hashable  # the same for blocks with the same columns
    place: str  # `line 12` or `cell 3`
    headings: tuple[str, ...] = ()
    caption: str = ""
    faults: tuple[str, ...] = ()  # what was left out of it
    is_printed: bool = False  # as lines of a log
    is_log: bool = False  # a notebook's own trainings, which its sibling notebooks may rival


def title(text: str) -> str:
    """A heading or a caption without its number and its ornaments."""
    return re.sub(r"^[^\w(]+|[^\w)%+]+$", "", _NUMBERING.sub("", text))


def stacked(blocks: Sequence[Block]) -> Iterator[Block]:
    """Blocks of one schema as one, where they have rows in common or stand under one heading."""
    stacks: list[tuple[list[Block], set[Hashable]]] = []
    for block in blocks:
        rows = _rows(block)
        for stack, known in stacks:
            last = stack[-1]
            is_continued = last.headings == block.headings
            if last.schema == block.schema and (is_continued or not known.isdisjoint(rows)):
                stack.append(block)
                known |= rows
                break
        else:
            stacks.append(([block], rows))
    return (_as_one(stack, len(known)) for stack, known in stacks)


def _rows(block: Block) -> set[Hashable]:
    return {tuple(joined(value) for _, value in entry.labels) for entry in block.entries}


def _as_one(stack: list[Block], rows: int) -> Block:
    first = stack[0]
    if len(stack) == 1:
        return first
    captions = {block.caption for block in stack}
    if rows < sum(len(_rows(block)) for block in stack) or len(captions - {""}) == len(stack):
        for block, name in zip(stack, _telling_titles(stack), strict=True):
            for entry in block.entries:
                entry.labels = (("", name), *entry.labels)
    for block in stack:
        for entry in block.entries:
            entry.place = entry.place or block.place
    shared = [h for h in first.headings if all(h in block.headings for block in stack)]
    entries = [entry for block in stack for entry in block.entries]
    return replace(first, entries=entries, headings=tuple(shared), caption="")


def _telling_titles(stack: list[Block]) -> list[str]:
    """What the authors wrote above each block and not above all; else its place."""
    titles = [[title(heading) for heading in block.headings] for block in stack]
    shared = set.intersection(*map(set, titles))
    headings = [" / ".join(t for t in own if t not in shared) for own in titles]
    captions = without_shared_ends([title(block.caption) for block in stack])
    both = [f"{h} / {c}".strip(" /") for h, c in zip(headings, captions, strict=True)]
    for names in (headings, captions, both):
        if all(names) and len(set(names)) == len(stack):
            return names
    return [
        name if name and headings.count(name) == 1 else f"{name} ({block.place})".strip()
        for name, block in zip(headings, stack, strict=True)
    ]


def without_shared_ends(texts: list[str]) -> list[str]:
    """`Results on MNIST` and `Results on SVHN` are `MNIST` and `SVHN`."""
    parts = [text.split() for text in texts]
    for end in (0, -1):
        while all(len(each) > 1 and each[end] == parts[0][end] for each in parts):
            parts = [each[1:] if end == 0 else each[:-1] for each in parts]
    return [" ".join(each)[:_LONGEST_TITLE].rstrip(" .,") for each in parts]
