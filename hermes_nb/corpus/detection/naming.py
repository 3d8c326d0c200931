"""What a project's own names say: those of its flags, its constants and its loaders' parameters."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from hermes_nb.corpus.detection.calls import UNKNOWN, Call, Clue, bound_arguments
from hermes_nb.corpus.detection.modules import Function, Module
from hermes_nb.corpus.detection.values import Target, defaults, evaluate
from hermes_nb.corpus.identity import place_field
from hermes_nb.corpus.keys import meaning_of
from hermes_nb.corpus.names import is_nothing, is_placeholder, without_secrets
from hermes_nb.metrics.words import words

_HINTED = ("source", "path", "config", "version", "tokenizer", "seq_len")
_NOT_FOLLOWED = "its loader was not followed to any data"
_DATA_WORDS = {"data", "dataset", "datasets", "corpus"}
_DATA_WORDS |= {"loader", "loaders", "dataloader", "dataloaders"}
_GETTERS = {"load", "get", "prepare", "make", "build", "read"}
_MODEL_WORDS = {"model", "checkpoint", "pretrained", "weights", "config"}


def named_values(module: Module) -> Iterator[Clue]:
    """Flags, fields and constants whose names say that they describe the data."""
    named: list[tuple[str, object, int, str | None]] = [
        (default.name, default.value, default.line, default.name) for default in defaults(module)
    ]
    for name, bindings in module.bindings(module.tree).items():
        named += [
            (name, b.value.value, b.line, None)
            for b in bindings
            if isinstance(b.value, ast.Constant)
        ]
    for name, value, line, flag in named:
        meaning, text = meaning_of(name), without_secrets(str(value))
        if not meaning or meaning.field not in _HINTED or is_nothing(text) or is_placeholder(text):
            continue
        if isinstance(value, int if meaning.field == "seq_len" else str) and "\n" not in text:
            field = place_field(text) if meaning.field == "source" else meaning.field
            doubt = "a default" if flag else "only its name says so"
            yield Clue(field, text, False, module.where(line), meaning.role, flag, doubt=doubt)


def own_loader_clues(name: str, target: Target, call: Call, has_data: bool) -> Iterator[Clue]:
    """What is handed to a loader such as `load_wikitext2(seq_len=256)`.

    `has_data` tells whether the call was followed to a dataset.
    """
    said = set(words(name))
    is_loader = said & _DATA_WORDS or "load" in said or (has_data and said & _GETTERS)
    if said & _MODEL_WORDS or not is_loader:
        return
    function = _function_of(target)
    if function and target.scope:
        arguments = bound_arguments(function, target.scope, call)
    else:
        arguments = {k.arg: evaluate(k.value, call.scope) for k in call.node.keywords if k.arg}
    is_followed = has_data or (function and said & _DATA_WORDS)
    for parameter, known in arguments.items():
        meaning = meaning_of(parameter)
        if meaning and meaning.field == "seq_len" and not meaning.role:
            clue = call.clue("seq_len", known or UNKNOWN)
            yield clue if is_followed else clue.doubted(_NOT_FOLLOWED)
        elif meaning and meaning.field == "source" and known and not has_data:
            yield call.clue(place_field(str(known.value)), known).doubted(_NOT_FOLLOWED)


def _function_of(target: Target) -> Function | None:
    definition = target.binding.definition if target.binding and not target.rest else None
    if not isinstance(definition, ast.ClassDef):
        return definition
    methods = (member for member in definition.body if isinstance(member, Function))
    return next((method for method in methods if method.name == "__init__"), None)
