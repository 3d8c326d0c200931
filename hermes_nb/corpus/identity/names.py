"""Names and paths of data: which are the same, and which say nothing."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import Literal, TypeAlias

from hermes_nb.masking import masked_text
from hermes_nb.vocabulary.words import joined, leaf, load_words, words

Relation: TypeAlias = Literal["same", "unsure", "differ"]

WORDS = load_words("hermes_nb.corpus")
_VALUE = WORDS["value"]
_MOVED = {f"{owner}/{name}": name for owner, names in WORDS["moved"].items() for name in names}
# Between digits a separator carries meaning: v1_1 is not v11.
_SEPARATOR = re.compile(r"(?<!\d)[-_ ]+|[-_ ]+(?!\d)")
_PLACEHOLDER = re.compile(
    r"\$\{|\{\{|^\$\w+$|\{[A-Za-z_]\w*\}|%s\b"  # a template that was not filled
    r"|^<.*>$|\bat 0x[0-9a-f]+|^\w+\(.*\)$|^\w+\(\{"  # an object's repr
    r"|^[\[{]\s*[\]}]$"
)
_LOADER_CLASS = re.compile(r"(?:\w+\.)*[A-Z][A-Za-z0-9]*(?:Dataset|DataModule)")
_PATH = re.compile(
    r"^[./~]|\\|^[a-z]:/|://|/.*/|/$|^(?:data|datasets?|corpus|corpora|inputs?)/|\*"
    r"|\.(?:txt|jsonl?|[ct]sv|parquet|arrow|np[yz]|bin|gz|zip|tar|h5|hdf5|pt|pkl|ya?ml|model)\b",
    re.IGNORECASE,
)
_URL_SECRET = re.compile(r"(?<=://)[^/@\s]*@|\?\S*")


@lru_cache(maxsize=1 << 12)
def fold(name: str) -> str:
    """A name as it is compared: `CIFAR10` is `cifar-10`. An owner's name is kept as written."""
    name = _MOVED.get(name.strip(), name.strip())
    if "/" in name or "\\" in name:
        return name
    return re.sub(r"[-_ ]+", "-", _SEPARATOR.sub("", name.casefold()))


def relate_names(one: str, other: str) -> Relation:
    if fold(one) == fold(other):
        return "same"
    if is_path(one) or is_path(other):
        return "unsure"
    last, other_last = (fold(name.rpartition("/")[2]) for name in (one, other))
    return "unsure" if last == other_last else "differ"


def is_nothing(value: str) -> bool:
    """Whether a value is a tool's way to write "not set"."""
    return not value.strip() or value.strip().casefold() in _VALUE["nothing"]


def is_placeholder(value: str) -> bool:
    """Whether a value stands for a name without being one: a format, `${...}`, an object's repr."""
    return fold(value) in _VALUE["formats"] or bool(_PLACEHOLDER.search(value))


@lru_cache(maxsize=1 << 12)
def is_vague(value: str) -> bool:
    """Whether a name or a folder is too common to identify data, as `custom` and `./data` are."""
    if is_path(value):
        return is_vague_path(value)
    is_common = all(word in _VALUE["vague"] or word in _VALUE["formats"] for word in words(value))
    return is_common or bool(_LOADER_CLASS.fullmatch(value))


@lru_cache(maxsize=1 << 12)
def is_vague_path(path: str) -> bool:
    last = re.split(r"[/\\]", path.rstrip("/\\"))[-1]
    is_moving = any(word in _VALUE["moving"] for word in words(last))
    return is_moving or not joined(last) or joined(last) in _VALUE["vague_folders"]


def is_collection(name: str) -> bool:
    """Whether a name stands for many datasets, as `glue` does, whoever its owner is."""
    return joined(name.rpartition("/")[2]) in _VALUE["collections"]


def picks_member(key: str) -> bool:
    """Whether a setting says which of a collection's datasets was used, as `task` does."""
    said = [word for word in words(leaf(key)) if word not in ("name", "id")]
    return bool(said) and said[-1] in WORDS["setting"]["members"]


def is_unpinned(version: str) -> bool:
    return version.casefold() in _VALUE["unpinned"]


def is_not_text(name: str) -> bool:
    return fold(name) in _VALUE["not_text"]


@lru_cache(maxsize=1 << 12)
def is_path(value: str) -> bool:
    return bool(_PATH.search(value))


def located(path: str, root: str) -> str:
    """A recorded path as one spelling, resolved against its project."""
    if "://" in path:
        return path.rstrip("/")
    path = path.replace("\\", "/")
    if path.startswith(("~", "$", "[")) or re.match(r"[A-Za-z]:/", path):
        # A list, or a place that depends on the machine that ran it.
        return path.rstrip("/")
    return os.path.normpath(os.path.join(root, path))


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def without_secrets(value: str) -> str:
    """A URL also loses its user and query, so that one address has one spelling."""
    return masked_text(_URL_SECRET.sub("", value) if "://" in value else value)
