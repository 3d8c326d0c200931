"""What a run itself says about its data: which settings describe it, and the facts they give."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from hermes_nb.corpus.identity.facts import FIELDS, PLACES, Fact, place_field
from hermes_nb.corpus.identity.names import (
    WORDS,
    is_nothing,
    is_path,
    is_placeholder,
    is_unpinned,
    is_vague,
    located,
    without_secrets,
)
from hermes_nb.formats.numbers import typed
from hermes_nb.model import Config, CorpusFact, Run, Setting, replace, setting_text
from hermes_nb.vocabulary.words import WORDS as METRIC_WORDS
from hermes_nb.vocabulary.words import joined, leaf, words

_SETTING = WORDS["setting"]
_FIELD = {name: field for field, names in WORDS["key"].items() for name in names}
_FIELD_WITH_SPLIT = {n: field for field, names in WORDS["key_with_split"].items() for n in names}
_ROLE = {word: role for role, names in METRIC_WORDS["split"].items() for word in names}
_ROLE |= {"eval": "eval", "evaluation": "eval"}
_DATA_WORDS = {"data", "dataset", "datasets", "corpus", "dataloader", "datamodule", "tokenizer"}
_GLUED_SET = re.compile(r"(train|val|valid|dev|test|eval)set$")
_WRAPPERS = {"args", "init", "kwargs", "params", "value", "cfg"}

_FLAG = re.compile(r"--?([A-Za-z][\w.\-]*)(?:=(.*))?|\+*([A-Za-z][\w./\-]*)=(.*)", re.DOTALL)


class Meaning(NamedTuple):
    field: str  # one of `identity.FIELDS`, or "model", "folder" or "beside_source"
    role: str | None = None


def role_in(parts: tuple[str, ...]) -> str | None:
    """train, val, test or eval, when the words say exactly one."""
    roles = {_ROLE[part] for part in parts if part in _ROLE}
    return roles.pop() if len(roles) == 1 else None


@lru_cache(maxsize=1 << 12)
def split_role(split: str) -> str | None:
    """train, val, test or eval, when a whole word of the name says exactly one."""
    parts = (word.rstrip("0123456789") for word in words(split.rpartition("/")[2]))
    return role_in(tuple(word for word in parts if word != "tr"))  # tr is also Turkish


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


class Record(NamedTuple):
    """The part of a run that concerns its data. Runs with equal records have equal facts."""

    root: str
    settings: tuple[tuple[str, str | None], ...]
    tracked: tuple[CorpusFact, ...]


def record_of(run: Run, condition: str | None) -> Record:
    config = run.config
    if run.labels or run.argv:
        config = dict(run.labels) | _unrecorded(arguments(run.argv or ()), config) | config
    settings = [(key, _text(config[key])) for key in _data_keys(tuple(config))]
    tracked = run.corpus_facts and [f for f in run.corpus_facts if f.condition in (None, condition)]
    return Record(run.root, tuple(settings), tuple(tracked))


def _text(value: Setting) -> str | None:
    return None if value is None or value != value else setting_text(value)


@lru_cache(maxsize=1 << 10)
def _data_keys(keys: tuple[str, ...]) -> list[str]:
    return sorted(key for key in keys if meaning_of(key))


def arguments(argv: Sequence[str]) -> Config:
    """`--seq-len 256`, `--seq_len=256` and `seq_len=256` as settings."""
    found: dict[str, list[str]] = {}
    values: list[str] = []
    for word in argv:
        if flag := _FLAG.fullmatch(word):
            value = flag[2] if flag[1] else flag[4]
            values = found[(flag[1] or flag[3]).replace("-", "_")] = []
            if value is not None:
                values.append(value)
                values = []
        else:
            values.append(word)
    return {key: typed(" ".join(words)) if words else True for key, words in found.items()}


def _unrecorded(given: Config, config: Config) -> Config:
    """The arguments that the settings do not repeat."""
    held = {word for key in _data_keys(tuple(config)) for word in (joined(key), joined(leaf(key)))}
    held |= {key.partition(".")[0] for key in config}  # Hydra's `data=mnist` fills `data.*`
    return {key: value for key, value in given.items() if held.isdisjoint((key, joined(key)))}


def recorded_facts(record: Record) -> list[Fact]:
    facts = [
        fact
        for key, value in record.settings
        if (meaning := meaning_of(key)) and (fact := _fact(key, value, meaning))
    ]
    facts += _tracked_facts(record.tracked)
    has_source = any(fact.field == "source" and fact.grade != "inferred" for fact in facts)
    return list(dict.fromkeys(_settled(fact, record.root, has_source) for fact in facts))


def _fact(key: str, value: str | None, meaning: Meaning) -> Fact | None:
    field, role = meaning
    evidence = f"setting {key}"
    if field == "limit" and (value is None or is_nothing(value)):
        return Fact(field, "all", evidence=evidence, role=role, key=key)
    if value is None or (is_nothing(value) and value not in ("True", "False")):
        return None
    if field == "model":
        return Fact("tokenizer", value, "inferred", evidence, key=key)
    fact = Fact(field, value, evidence=evidence, role=role, key=key)
    return fact if _is_usable(field, value) else as_other(fact)


def _is_usable(field: str, value: str) -> bool:
    if field == "other" or value in ("True", "False") or is_placeholder(value):
        return False
    if field in ("seq_len", "vocab_size"):
        return value.isdecimal() and 0 < float(value) < 2**63
    if field in PLACES:
        return not isinstance(typed(value), float)
    if field == "tokenizer":
        return not is_vague(value)
    return not (field == "version" and is_unpinned(value))


def as_other(fact: Fact) -> Fact:
    """A fact that identifies nothing, and that the arms must still agree on."""
    return replace(fact, field="other", role=None, kind=fact.key or FIELDS[fact.field])


def _tracked_facts(tracked: Sequence[CorpusFact]) -> Iterator[Fact]:
    for given in tracked:
        if given.field not in FIELDS or is_nothing(given.value):
            continue
        has_kind = given.field in ("fingerprint", "prompt", "other")
        kind = (given.kind or "") if has_kind else ""
        fact = Fact(given.field, given.value, given.grade, given.evidence, given.role, kind)
        if has_kind or _is_usable(given.field, given.value):
            yield fact
        else:
            yield as_other(fact)


def _settled(fact: Fact, root: str, has_source: bool) -> Fact:
    """A fact in its final field, with its path resolved."""
    field, value = fact.field, without_secrets(fact.value)
    if value != fact.value:
        # The query may have picked the data, so it still counts, without being shown.
        value += f"#{zlib.crc32(fact.value.encode()):08x}"
    if field == "beside_source":
        is_config = has_source and not is_vague(value)
        return replace(fact, field="config") if is_config else as_other(fact)
    if field == "folder":
        return as_other(replace(fact, value=value, place=located(value, root)))
    field = place_field(value) if field == "source" else field
    if field == "path" and root and os.path.normpath(value) == ".":
        return as_other(fact)  # resolved, it would pass for a folder named as the project is
    if field == "path" or (field == "tokenizer" and is_path(value)):
        value = located(value, root)
    return replace(fact, field=field, value=value)
