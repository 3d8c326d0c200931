"""Runs and remarks without their secrets. Every field is searched, whatever the model gains."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from posixpath import basename, splitext
from typing import Any, TypeVar

from msgspec import Struct

from hermes_nb.formats.numbers import typed
from hermes_nb.masking.keys import MASK, Suspicion, is_secret, is_word, looks_random, suspicion_of
from hermes_nb.masking.paths import shown_path
from hermes_nb.masking.texts import masked_message, masked_text, may_hold_secret, secrets_in
from hermes_nb.model import Config, Metric, Reading, Remark, Run, replace, setting_text

_Record = TypeVar("_Record", bound=Struct)

_PATH_FIELDS = {"source_path", "files", "home", "source"}
# Curves and samples are never stored or shown as text, and the rest is ours.
_UNSEARCHED_FIELDS = {"curve", "samples", "origin", "basis", "status", "adapter", "masked", "root",
                      "project"}  # fmt: skip
_NAMING_FIELDS = {"name", "arm", "family", "condition", "title", "template", "rule"}
_MESSAGE_FIELDS = {"stale", "reasons"}
_FILE_OF_SECRETS = re.compile(r"(?:^|[._-])(?:secrets|credentials|api_?keys)$", re.IGNORECASE)
_SHORTEST_REPEATED = 4
_NUMBER = int | float


def masked_reading(reading: Reading, root: str = "") -> Reading:
    """`root` is the folder that its paths start from."""
    remarks = [masked_remark(remark, root) for remark in reading.remarks]
    return replace(reading, runs=masked_runs(reading.runs, root), remarks=remarks)


def masked_remark(remark: Remark, root: str = "") -> Remark:
    return replace(remark, path=shown_path(root, remark.path), reason=masked_message(remark.reason))


def masked_runs(runs: Sequence[Run], root: str = "") -> list[Run]:
    """Secret settings move from `config` to `masked`, where they can tell no arms apart.

    Runs that had different names keep different names.
    """
    taken = {run.name for run in runs}
    names: dict[str, str] = {}
    counts: dict[str, int] = {}
    found = []
    for run in runs:
        masked = _RunMasker(run, root).masked()
        if masked.name != run.name:
            while run.name not in names:
                counts[masked.name] = count = counts.get(masked.name, 0) + 1
                name = f"{masked.name}~{count}" if count > 1 else masked.name
                if name not in taken:
                    taken.add(names.setdefault(run.name, name))
            masked = replace(masked, name=names[run.name])
        if masked.name != run.name or masked.metrics != run.metrics:
            metrics = (_with_origin(metric, masked.name, root) for metric in masked.metrics)
            masked = replace(masked, metrics=tuple(metrics))
        found.append(masked)
    return found


def shown_settings(run: Run) -> Config:
    """A run's settings for display, with a mask for each secret one."""
    return dict.fromkeys(run.masked, MASK) | run.config if run.masked else run.config


def masked_cell(column: str, cell: Any) -> Any:
    """A value of a user's own DataFrame."""
    if isinstance(cell, dict):
        return {key: masked_cell(f"{column}.{key}", item) for key, item in cell.items()}
    if cell is not None and is_secret(column, cell):
        return MASK
    if isinstance(cell, list | tuple) and (text := masked_text(str(cell))) != str(cell):
        return text
    return masked_text(cell) if isinstance(cell, str) else cell


def masked_unit(root: str, unit_id: str) -> str:
    adapter, colon, key = unit_id.partition(":")
    return adapter + colon + shown_path(root, key)


def _with_origin(metric: Metric, run: str, root: str) -> Metric:
    if (origin := metric.origin) is None:
        return metric
    unit = masked_unit(root, origin.unit)
    origin = replace(origin, unit=unit, run=run, metric=metric.name, condition=metric.condition)
    return replace(metric, origin=origin)


class _RunMasker:
    """A secret that is known by its key is also masked wherever else the run repeats it."""

    def __init__(self, run: Run, root: str) -> None:
        self._run, self._root = run, root
        self._repeated: set[str] = set()
        self._words: set[str] = set()  # secrets that other settings may equal by chance
        shown = shown_path(root, run.source_path)
        self._renamed = [
            (real, masked)
            for real, masked in zip(
                splitext(run.source_path)[0].split("/"), splitext(shown)[0].split("/"), strict=True
            )
            if real != masked
        ]

    def masked(self) -> Run:
        run = self._run
        block = (
            "secrets." if _FILE_OF_SECRETS.search(splitext(basename(run.source_path))[0]) else ""
        )
        hidden = [key for key, value in run.config.items() if self._learn(block + key, value)]
        labels = tuple(pair for pair in run.labels if not self._learn(pair[0], typed(pair[1])))
        run = replace(
            run,
            config={key: value for key, value in run.config.items() if key not in hidden},
            labels=labels or (("", MASK),) * bool(run.labels),
            metrics=(),
            argv=run.argv and tuple(self._arguments(run.argv)),
        )
        run = replace(self._record(run), metrics=tuple(self._metrics(self._run.metrics)))
        hidden += [key for key, value in run.config.items() if value == MASK]
        config = {key: value for key, value in run.config.items() if value != MASK}
        masked = dict.fromkeys((*run.masked, *map(self._text, hidden)))
        return replace(run, config=config, masked=tuple(masked))

    def _metrics(self, metrics: Iterable[Metric]) -> Iterable[Metric]:
        knows_secrets = self._repeated or self._words or self._renamed
        for m in metrics:
            has_only_a_name = m == Metric(m.name, m.value, m.step, None, None, m.n)
            if has_only_a_name and not knows_secrets and not _is_suspect(m.name):
                yield m
            elif not _is_pin(m):
                yield self._record(m)

    def _learn(self, key: str, value: object) -> bool:
        """Whether the value is a secret as a whole. Its secrets are remembered."""
        if is_secret(key, value):
            text = setting_text(value) if value is not None else ""
            is_plain = is_word(text) or suspicion_of(key) is Suspicion.VARIABLE
            self._remember(text, is_plain and not looks_random(text))
            return True
        if isinstance(value, str):
            for start, end in secrets_in(value):
                self._remember(value[start:end], is_word(value[start:end]))
            return secrets_in(value) == ((0, len(value)),)
        return False

    def _remember(self, secret: str, is_plain: bool) -> None:
        if len(secret) < _SHORTEST_REPEATED:
            return
        if not is_plain:
            self._repeated.add(secret)
        elif secret not in self._run.source_path:
            self._words.add(secret)

    def _arguments(self, argv: Sequence[str]) -> Iterable[str]:
        for before, word in zip(("", *argv), argv, strict=False):
            key, equals, value = word.partition("=")
            is_flag = before.startswith("-") and "=" not in before and not word.startswith("--")
            if is_flag and self._learn(before, typed(word)):
                yield MASK
            elif equals and " " not in key and self._learn(key, typed(value.strip("'\""))):
                yield f"{key}={MASK}"
            else:
                yield word

    def _record(self, record: _Record) -> _Record:
        changes = {}
        for field in record.__struct_fields__:
            value = getattr(record, field)
            if value and not isinstance(value, _NUMBER) and field not in _UNSEARCHED_FIELDS:
                changes[field] = self._value(value, field)
        return replace(record, **changes)

    def _value(self, value: Any, field: str) -> Any:
        if isinstance(value, str):
            if field in _PATH_FIELDS:
                return shown_path(self._root, value)
            return self._text(value, field)
        if isinstance(value, _NUMBER):
            return value
        if isinstance(value, Struct):
            return self._record(value)
        if isinstance(value, dict):
            return {
                self._value(key, ""): self._value(item, field)
                for key, item in value.items()
                if not (isinstance(key, str) and is_secret(key, item))
            }
        if isinstance(value, list | tuple):
            return type(value)(self._value(item, field) for item in value)
        return value

    def _text(self, text: str, field: str = "") -> str:
        for real, masked in self._renamed:
            text = text.replace(real, masked)
        if self._repeated:
            for secret in sorted(self._repeated, key=lambda secret: (-len(secret), secret)):
                text = text.replace(secret, MASK)
        if self._words and field in _NAMING_FIELDS:
            for word in sorted(self._words):
                text = re.sub(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", MASK, text)
        return masked_message(text) if field in _MESSAGE_FIELDS else masked_text(text)


_is_suspect = lru_cache(maxsize=1 << 16)(may_hold_secret)


def _is_pin(metric: Metric) -> bool:
    return not metric.points and is_secret(metric.name, metric.value)
