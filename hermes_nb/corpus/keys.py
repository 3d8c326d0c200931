"""Which settings describe a run's data."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from hermes_nb.corpus.names import WORDS
from hermes_nb.metrics.words import WORDS as METRIC_WORDS
from hermes_nb.metrics.words import words

_SETTING = WORDS["setting"]
_FIELD = {name: field for field, names in WORDS["key"].items() for name in names}
_FIELD_WITH_SPLIT = {n: field for field, names in WORDS["key_with_split"].items() for n in names}
_ROLE = {word: role for role, names in METRIC_WORDS["split"].items() for word in names}
_ROLE |= {"eval": "eval", "evaluation": "eval"}
_DATA_WORDS = {"data", "dataset", "datasets", "corpus", "dataloader", "datamodule", "tokenizer"}
_GLUED_SET = re.compile(r"(train|val|valid|dev|test|eval)set$")
_WRAPPERS = {"args", "init", "kwargs", "params", "value", "cfg"}


class Meaning(NamedTuple):
    field: str  # one of `identity.FIELDS`, or "model", "folder" or "beside_source"
    role: str | None = None


def role_in(parts: tuple[str, ...]) -> str | None:
    """train, val, test or eval, when the words say exactly one."""
    roles = {_ROLE[part] for part in parts if part in _ROLE}
    return roles.pop() if len(roles) == 1 else None


@lru_cache(maxsize=1 << 14)
def meaning_of(key: str) -> Meaning | None:
    """The field that a flat setting records, or None when it is not about the data."""
    key = _GLUED_SET.sub(r"\1_set", key)
    segments = [parts for segment in re.split(r"[./]", key) if (parts := words(segment))]
    segments = [parts for parts in segments if not _WRAPPERS.issuperset(parts)] or segments
    if not segments:
        return None
    if meaning := _recognised(segments):
        return meaning
    return Meaning("other") if _may_describe_data(segments) else None


def _recognised(segments: list[tuple[str, ...]]) -> Meaning | None:
    # `train.` and `val_data.` give a role, but `train_config.` is only a section of settings.
    parents = [parts for parts in segments[:-1] if _DATA_WORDS.issuperset(_plain(parts))]
    last = segments[-1]
    role = role_in(last) or role_in(tuple(word for parts in parents for word in parts))
    name = "".join(_plain(last))
    # The parent completes a bare name: dataset.name, data.train.path, tokenizer.path.
    parent = next((_plain(parts) for parts in reversed(segments[:-1]) if _plain(parts)), ())
    whole = "".join(parent) + name
    field = _FIELD.get(whole) or _FIELD.get(name)
    if not field and (role_in(last) or (role and _DATA_WORDS.intersection(parent))):
        field = _FIELD_WITH_SPLIT.get(name)
    if not field and (name in _SETTING["folders"] or whole in _SETTING["folders"]):
        field = "folder"
    if not field and name in _SETTING["beside_source"]:
        field = "beside_source"
    everything = {word for parts in segments for word in parts}
    if not field or (name == "blocksize" and not everything.isdisjoint(_SETTING["blocks"])):
        return None
    if field == "split" and len(last) > 1 and not role_in(last) and len(_plain(last)) < len(last):
        return None  # train_test_split
    if field in ("tokenizer", "seq_len", "vocab_size", "split_seed") and role == "train":
        role = None
    return Meaning(field, role)


def _plain(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part for part in parts if part not in _ROLE)


def _may_describe_data(segments: list[tuple[str, ...]]) -> bool:
    last = segments[-1]
    name = "".join(last)
    if name in _SETTING["harmless_joined"]:
        return False
    if name in _SETTING["joined"] or last[-1] in _SETTING["words"] or last[0] == "subset":
        return True
    if _picks_a_part(last):
        return True
    if _has_any(last, "harmless") and not _has_any(last, "telling"):
        return False
    told = [word for parts in segments for word in parts if word not in _SETTING["harmless"]]
    return any(fragment in word for word in told for fragment in _SETTING["fragments"])


def _has_any(parts: tuple[str, ...], listed: str) -> bool:
    return any(word in _SETTING[listed] for word in parts)


def _picks_a_part(parts: tuple[str, ...]) -> bool:
    """Such as `val_frac`, `n_train` and `eval_iters`."""
    rest = _plain(parts)
    if not rest or rest == parts:
        return False
    if "".join(rest) in _SETTING["joined"]:
        return True
    if role_in(parts) != "train":
        rest = tuple(word for word in rest if word not in _SETTING["held_out_parts"])
    return all(word in _SETTING["parts"] for word in rest)
