"""A run's names, times and settings, from the forms in which trackers keep them."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from hermes_nb.adapter import Unit
from hermes_nb.errors import Unreadable
from hermes_nb.formats.tables import Table
from hermes_nb.model import Config, Remark
from hermes_nb.vocabulary.words import words

_DRAWN_NAME = re.compile(r"([a-z]+)-([a-z]+)-\d+")
# A shell's backslash escapes a space or a quote. One before a name parts a Windows path.
_WINDOWS_PATH = re.compile(r"\\+(?=[\w.])")
_LONGEST_LABEL = 80


def mapping(value: object) -> dict[str, Any]:
    """A part of a file that should be a mapping; an empty one when it is anything else."""
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    """A part of a file that should be a list; an empty one when it is anything else."""
    return value if isinstance(value, list) else []


def public(tree: dict[str, Any]) -> dict[str, Any]:
    """Without the tracker's own keys, which start with an underscore."""
    return {key: value for key, value in tree.items() if not str(key).startswith("_")}


def optional_text(value: object) -> str | None:
    return None if value is None or value == "" else str(value)


def load_optional(unit: Unit, path: str, load: Callable[[str], Any], remarks: list[Remark]) -> Any:
    """A file that a run can do without. None when it is absent, or broken, which is remarked."""
    if path not in unit.files:
        return None
    try:
        return load(unit.path(path))
    except Unreadable as error:
        remarks.append(Remark(path, str(error)))
        return None


def folder_name(unit: Unit, folder: str) -> str:
    """The name of the run that fills a folder: its path, or the project's name at the top."""
    return folder or os.path.basename(unit.root)


def labelled(folder: str, label: str) -> str:
    """A folder's path, after a label when the folder's own name is a number or a time."""
    is_mute = not re.search(r"[^\W\d_]{2}", folder.rpartition("/")[2])
    return f"{label[:_LONGEST_LABEL]}@{folder}" if is_mute and label else folder


def is_drawn_shape(name: str) -> bool:
    return _DRAWN_NAME.fullmatch(name) is not None


def given_name(name: str | None, config: Config) -> str | None:
    """A run's name, unless the tracker drew it (`calm-owl-7`), so that it says nothing of the arm.

    `lora-rank-8` has the same shape, and is told apart by sharing a word with the settings.
    """
    if name and config and (drawn := _DRAWN_NAME.fullmatch(name)):
        said = {word for key, value in config.items() for word in words(f"{key} {value}")}
        return name if said.intersection(drawn.groups()) else None
    return name or None


def from_epoch(seconds: object) -> str | None:
    if not isinstance(seconds, int | float) or not 0 < seconds < 1e11:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def from_iso(text: object, *, utc: bool) -> str | None:
    """A written time. With `utc`, one that names no zone is in UTC; otherwise it is local."""
    try:
        moment = datetime.fromisoformat(str(text))
    except ValueError:
        return None
    if utc and moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return moment.isoformat(timespec="seconds")


def script_path(written: object) -> str | None:
    """A script's path with forward slashes, wherever it ran."""
    return optional_text(written) and str(written).replace("\\", "/")


def script_in(command: object) -> tuple[str | None, tuple[str, ...] | None]:
    """The Python script or notebook that a command line runs, and the words after it."""
    if not isinstance(command, str):
        return None, None
    try:
        said = shlex.split(_WINDOWS_PATH.sub(lambda marks: marks[0].replace("\\", "/"), command))
    except ValueError:
        said = []
    for at, word in enumerate(said):
        if word.endswith((".py", ".ipynb")):
            return word, tuple(said[at + 1 :])
    return None, None


def has_keys(value: object, *keys: str) -> bool:
    """Whether it is a mapping with all these keys, or a `Table` with all these columns."""
    held = value.columns if isinstance(value, Table) else mapping(value)
    return all(key in held for key in keys)


def records(value: object) -> list[dict[str, Any]]:
    """The mappings in a list, or the rows of a `Table`."""
    if isinstance(value, Table):
        rows = zip(*value.columns.values(), strict=True)
        return [dict(zip(value.columns, row, strict=True)) for row in rows]
    return [item for item in sequence(value) if isinstance(item, dict)]
