"""A project's scripts, and the path templates of those that could name its results."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec

from hermes_nb.adapter import Tree
from hermes_nb.corpus.detection import script_text
from hermes_nb.errors import Unreadable
from hermes_nb.formats.file_names import suffix_of
from hermes_nb.layout.scripts import SUFFIXES, Template, templates_in
from hermes_nb.model import Run
from hermes_nb.scan.cache import Readings
from hermes_nb.scan.packing import printable, shown, storable

_MOST_FOLDERS = 100
_VERSION = 1  # raised whenever the same script would give other templates
_decode = msgspec.msgpack.Decoder(list[Template]).decode


def scripts_in(readings: Readings) -> list[str]:
    files = Tree(readings.root, readings.listing.folders).files()
    return [path for path in files if path.endswith(SUFFIXES) and path == printable(path)]


def templates_of(
    scripts: Sequence[str], runs: Sequence[Run], readings: Readings
) -> dict[str, list[Template]]:
    """By script. Each is parsed once for each change, and only if it names a place of results."""
    paths = {run.source_path for run in runs if run.arm is None}
    if len(paths) < 2 or not scripts:
        return {}
    marks = _marks(paths)
    found = {}
    for script in scripts:
        path = os.path.join(readings.root, script)
        try:
            if marks.search(script_text(path)):
                unit = f"script:{shown(readings.root, script)}"
                found[script] = _decode(readings.derived(unit, script, _VERSION, _packed))
        except (OSError, Unreadable, msgspec.DecodeError):
            continue  # it is evidence, and no result
    return found


def watched(scripts: Iterable[str], templates: dict[str, list[Template]]) -> list[str]:
    """A notebook is saved every minute, so only one that has templates is watched."""
    return [path for path in scripts if not path.endswith(".ipynb") or templates.get(path)]


def _marks(paths: set[str]) -> re.Pattern[str]:
    """A suffix of the results, a folder that holds some, or a tracker's word for that folder."""
    suffixes = {re.escape(suffix_of(path)) for path in paths} - {""}
    folders = Counter(name for path in sorted(paths) for name in path.split("/")[:-1])
    names = (re.escape(name) for name, _ in folders.most_common(_MOST_FOLDERS))
    marks = [rf"{suffix}(?![\w.(])" for suffix in suffixes]
    marks += [rf"""["'/= ](?:{"|".join(names)})["'/]"""] if folders else []
    marks += ["log_?dir|SummaryWriter"] if any("tfevents" in path for path in paths) else []
    return re.compile("|".join(marks) or "(?!)")


def _packed(path: str) -> bytes:
    return msgspec.msgpack.encode(storable(templates_in(path)))
