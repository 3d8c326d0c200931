"""Files that could hold results and were not read: a few problem rows, and a mark on their runs."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import load_json
from hermes_nb.formats.file_names import suffix_of, unpacked
from hermes_nb.model import Reading, Remark, Run, Unread, replace
from hermes_nb.readers import naming
from hermes_nb.readers.long_texts import PROSE
from hermes_nb.readers.reader import NO_SUFFIX_NO_TEXT, SUFFIXES, passed_over
from hermes_nb.readers.reported import NOTHING_SHOWN
from hermes_nb.scan.neighbours import Neighbours
from hermes_nb.scan.walk import Listing
from hermes_nb.store.records import Project
from hermes_nb.text import encoding_of, read_head
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.roles import role_of
from hermes_nb.vocabulary.words import WORDS, load_words, words

_WORDS = load_words("hermes_nb.scan")
_KINDS = {suffix: kind for kind, suffixes in _WORDS["suffix"].items() for suffix in suffixes}
_RESAVE = "if it holds results, save them as JSON or CSV, or register an adapter"
_REASONS = {
    "archive": "archives are not opened; if it holds results, unpack it",
    "pickle": f"pickles are never loaded, since that can run code; {_RESAVE}",
    "weights": f"saved tensors are never loaded; {_RESAVE}",
    "array": f"binary arrays and frames are not read; {_RESAVE}",
    "numpy": "its name does not say that it holds scores; if so, name it as in wide_accuracy.npy",
    "spreadsheet": "of spreadsheets only .xlsx is read; save it as .xlsx or CSV",
    "database": f"it is no known tracker's database; {_RESAVE}",
    "notebook": "its outputs mention scores, but not as name: value or in a table with a header",
    "writeup": "it mentions scores, and only Markdown and LaTeX tables of several rows are read",
    "misnamed": "it shows scores, but is hidden or named like something else; rename it",
    "unknown": "no reader knows its suffix; if it holds results, name it .json, .csv or .log",
    "prose": "it mentions scores, and long prose is not read; if it is a log, name it .log",
    "binary": f"{NO_SUFFIX_NO_TEXT}; {_RESAVE}",
}
_GIVEN_UP = {NO_SUFFIX_NO_TEXT: "binary", PROSE: "prose"}
_SURELY_DATA = ("archive", "pickle", "array", "numpy", "spreadsheet", "database")
_MOST_ROWS = 5  # for one kind of file; more are one row
_MOST_LOOKS = 200  # into files of one suffix; the rest are listed unseen
_DECIMAL = re.compile(r"\d\.\d")
_NAME = re.compile(r"[^\W_]{2,20}")
_OURS = re.compile(r"hermes[_-]nb|%runs\b")


class _File(NamedTuple):
    path: str
    kind: str
    could_be_run: bool


def survey_unread(
    project: Project, listing: Listing, claimed: Collection[str], made: Reading
) -> Reading:
    """`made`, with remarks on what no reader took, and each run told of what lies beside it."""
    sources = {path for run in made.runs for path in (run.source_path, *run.files)}
    neighbours = Neighbours(made.runs, listing.folders)
    for remark in made.remarks:
        is_there = remark.path in claimed or remark.path in listing.unreachable
        if remark.is_problem and is_there and remark.path not in sources:
            neighbours.add(remark.path, "folder" if not suffix_of(remark.path) else "failed")
    opened = {r.path: _GIVEN_UP[r.reason] for r in made.remarks if r.reason in _GIVEN_UP}
    claimed = set(claimed) - {r.path for r in made.remarks if r.reason == NOTHING_SHOWN}
    # A write-up repeats results that are there. At a workspace's top, it repeats the projects'.
    has_runs = project.root == project.workspace or any(run.metrics for run in made.runs)
    sifter = _Sifter(project.root, neighbours, has_runs)
    found = [
        _File(path, kind, neighbours.add(path, kind))
        for path in sorted(p for p in listing.stamps if p not in claimed or p in opened)
        if not (unpacked(path) != path and unpacked(path) in claimed)
        and (kind := opened.get(path) or _kind_of(path))
        and sifter.could_hold_results(path, kind)
    ]
    runs = _read_in_part(_beside_ignored(neighbours.marked(), listing), made.remarks)
    return Reading(runs, [*made.remarks, *_rows(found)])


def _read_in_part(runs: list[Run], remarks: Sequence[Remark]) -> list[Run]:
    """A run is told of its own source, if that has a problem."""
    faulty = {remark.path for remark in remarks if remark.is_problem}
    return [
        replace(run, unread=(*run.unread, Unread(run.source_path, could_be_run=False)))
        if run.source_path in faulty and not run.stale
        else run
        for run in runs
    ]


def _beside_ignored(runs: Sequence[Run], listing: Listing) -> list[Run]:
    """Ignoring what could be an arm or a seed changes a ranking, so its runs are told."""
    neighbours = Neighbours(runs, listing.folders)
    for path in listing.ignored:
        if not passed_over(path) and neighbours.resembles_run(path, "ignored"):
            neighbours.add(path, "ignored")
    return neighbours.marked(are_ignored=True)


def _kind_of(path: str) -> str | None:
    suffix, name = suffix_of(path), path.rpartition("/")[2]
    if name.startswith(("~$", "Thumbs.db")) or (name.startswith(".") and suffix not in SUFFIXES):
        return None
    kind = "misnamed" if suffix in SUFFIXES else _KINDS.get(suffix[1:], "unknown")
    is_known_name = kind != "writeup" and naming.is_named_as_tool_file(path)
    return None if kind == "no_results" or is_known_name else kind


class _Sifter:
    """Tells what could hold results from the checkpoints, datasets and notes around them."""

    def __init__(self, root: str, neighbours: Neighbours, has_runs: bool) -> None:
        self.root, self.neighbours, self.has_runs = root, neighbours, has_runs
        self.looks: Counter[str] = Counter()

    def could_hold_results(self, path: str, kind: str) -> bool:
        if kind == "weights":
            return naming.is_named_as_results(path)
        if kind == "misnamed":
            return self.neighbours.resembles_run(path, kind) and self._shows_scores(path, kind)
        if naming.is_named_as_weights(path) or _is_among_checkpoints(path):
            return self.neighbours.resembles_run(path, kind)
        if kind == "writeup":
            is_placed = not self.has_runs or naming.looks_like_results(naming.folder_of(path))
            return is_placed and self._shows_scores(path, kind)
        if kind in ("notebook", "prose"):
            return self._shows_scores(path, kind)
        if naming.looks_like_results(path) or self.neighbours.resembles_run(path, kind):
            return True
        if any(word in _WORDS["folder"]["datasets"] for word in words(path)):
            return False
        return kind in _SURELY_DATA or (kind == "unknown" and self._shows_scores(path, kind))

    def _shows_scores(self, path: str, kind: str) -> bool:
        self.looks[suffix_of(path)] += 1
        if self.looks[suffix_of(path)] > _MOST_LOOKS:
            return True
        location = os.path.join(self.root, path)
        try:
            text = _printed_by(location) if kind == "notebook" else _opening(location)
        except (Unreadable, OSError):
            return True
        names = _NAME.finditer(text) if _DECIMAL.search(text) else ()
        return any(map(_is_score, map(re.Match.group, names)))


def _is_among_checkpoints(path: str) -> bool:
    folder = naming.folder_of(path).rpartition("/")[2]
    is_there = any(word.removesuffix("s") in ("checkpoint", "ckpt") for word in words(folder))
    return is_there and not naming.is_named_as_results(path)


@lru_cache(maxsize=1 << 14)
def _is_score(word: str) -> bool:
    is_plain = built_in_name(word) not in (None, *WORDS["role"]["ordinary"], *WORDS["role"]["weak"])
    return is_plain and role_of(word) == "score"


def _opening(location: str) -> str:
    head = read_head(location)
    text = head.decode(encoding_of(head), errors="replace")
    return "" if "\0" in text else text


def _printed_by(notebook: str) -> str:
    """The text of its outputs. One that uses the ledger only shows what the ledger has."""
    printed: list[str] = []
    with suppress(KeyError, TypeError, AttributeError):  # not a notebook of format 4
        for cell in load_json(notebook)["cells"]:
            if _OURS.search("".join(cell["source"])):
                return ""
            for output in cell.get("outputs", ()):
                printed += output.get("text") or output.get("data", {}).get("text/plain", ())
    return "".join(map(str, printed))


def _rows(found: Sequence[_File]) -> Iterator[Remark]:
    groups: dict[tuple[str, bool], list[str]] = {}
    for file in found:
        groups.setdefault((file.kind, file.could_be_run), []).append(file.path)
    for (kind, _), paths in groups.items():
        if len(paths) <= _MOST_ROWS:
            yield from (Remark(path, _REASONS[kind]) for path in paths)
            continue
        folder = posixpath.commonpath([naming.folder_of(path) for path in paths]) or "the project"
        more = f"The same goes for {len(paths) - 1:,} more files in {folder}, such as {paths[-1]}"
        yield Remark(paths[0], f"{_REASONS[kind]}. {more}")
