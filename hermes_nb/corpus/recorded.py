"""What a run itself says about its data: its settings, its arguments and its tracker's records."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from hermes_nb.corpus.identity import FIELDS, PLACES, Fact, place_field
from hermes_nb.corpus.keys import Meaning, meaning_of
from hermes_nb.corpus.names import (
    is_nothing,
    is_path,
    is_placeholder,
    is_unpinned,
    is_vague,
    located,
    without_secrets,
)
from hermes_nb.formats.numbers import typed
from hermes_nb.metrics.words import joined, leaf
from hermes_nb.model import Config, CorpusFact, Run, Setting, replace, setting_text

_FLAG = re.compile(r"--?([A-Za-z][\w.\-]*)(?:=(.*))?|\+*([A-Za-z][\w./\-]*)=(.*)", re.DOTALL)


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
