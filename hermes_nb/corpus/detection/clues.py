"""Clues to a script's data: the library calls that name it, and the project's own names."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from hermes_nb.corpus.detection.modules import Function, Module
from hermes_nb.corpus.detection.values import Known, Scope, Target, defaults, dotted_name, evaluate
from hermes_nb.corpus.identity.facts import place_field
from hermes_nb.corpus.identity.names import is_nothing, is_placeholder, without_secrets
from hermes_nb.corpus.identity.recorded import meaning_of, split_role
from hermes_nb.vocabulary.words import words

UNKNOWN = Known(None, is_sure=False)

_DATA_FILE = re.compile(r"(?:^|/)(?:data|datasets?|corpus|corpora|inputs?)/", re.IGNORECASE)
_NOT_DATA = {"result", "results", "log", "logs", "metrics", "history", "config", "vocab", "meta"}
_READERS = re.compile(
    r"(?:pandas|polars)\.(?:read|scan)_(?:csv|table|json|parquet)|numpy\.(?:load|loadtxt|memmap|fromfile)"
)
_FOLDER_LOADERS = re.compile(
    r".*\.(?:ImageFolder|DatasetFolder|\w+_dataset_from_directory|load_files)"
)
_NAMED_CLASS = re.compile(
    r"(?:torchvision|torchaudio|torchtext)\.datasets\.(?:[a-z_0-9]+\.)?([A-Z]\w+)"
    r"|(?:tensorflow\.)?keras\.datasets\.(\w+)\.load_data"
    r"|sklearn\.datasets\.(?:load|fetch)_(\w+)"
)
_ANY_LOADER = re.compile(
    r"datasets\.(?:load_dataset|load_from_disk)"
    r"|(?:torch\w+|sklearn|(?:tensorflow\.)?keras)\.datasets(?:\.__dict__)?"
)
# These read a format, or make data up.
_UNNAMED_CLASS = re.compile(
    r"FakeData|VisionDataset|Coco\w+|\w*Sampler|openml|file|svmlight_files?|sample_images?"
)
# Of a dataset's class, these arguments pick which data it is.
_PICKS = ("url", "year", "version", "classes", "categories", "what", "num_classes", "n_class")
# Any other keyword of `load_dataset` goes to the dataset's builder, and may pick the data.
_HUB_KEYWORDS = re.compile(
    r"path|name|split|revision|data_files|data_dir|cache_dir|features|streaming|num_proc|\w*token"
    r"|download_\w+|\w*verification\w*|keep_in_memory|save_infos|storage_options|trust_remote_code"
)
# The place and keyword of the argument that holds the name.
_NAME_ARGUMENTS = {
    r"tensorflow_datasets\.(?:load|builder|data_source)": (0, "name"),
    r"sklearn\.datasets\.fetch_openml|seaborn\.load_dataset": (0, "name"),
    r"torch_geometric\.datasets\.(?:Planetoid|TUDataset|Amazon|Coauthor|WebKB|MoleculeNet)": (
        1,
        "name",
    ),
    r"ogb\.\w+\.(?:\w+\.)?\w*PropPredDataset": (0, "name"),
    r"gym(?:nasium)?\.make(?:_vec)?": (0, "id"),
}
_TOKENIZERS = {
    r"(?:transformers|tokenizers)\.(?:\w+\.)*(?!\w*(?:Image|Feature))\w*(?:Tokenizer|Processor)\w*"
    r"\.from_pretrained": "pretrained_model_name_or_path",
    r"tiktoken\.get_encoding": "encoding_name",
    r"tokenizers\.Tokenizer\.from_file": "path",
    r"sentencepiece\.SentencePieceProcessor": "model_file",
}
_TRAINER = re.compile(r"trl\.(?:\w+\.)*\w+(?:Trainer|Config)|.*\.pad_sequences")
_ENCODERS = ("encode", "encode_plus", "batch_encode_plus")

_HINTED = ("source", "path", "config", "version", "tokenizer", "seq_len")
_NOT_FOLLOWED = "its loader was not followed to any data"
_DATA_WORDS = {"data", "dataset", "datasets", "corpus"}
_DATA_WORDS |= {"loader", "loaders", "dataloader", "dataloaders"}
_GETTERS = {"load", "get", "prepare", "make", "build", "read"}
_MODEL_WORDS = {"model", "checkpoint", "pretrained", "weights", "config"}


@dataclass(frozen=True)
class Clue:
    """One value in one call. A value of None is an argument that could not be resolved."""

    field: str
    value: str | None
    is_stated: bool
    evidence: str
    role: str | None = None
    flag: str | None = None  # the flag whose default it is
    call: int = 0  # tells the clues of one loader call from another's; 0 outside a loader
    doubt: str = ""  # why it is only a hint

    def doubted(self, why: str) -> Clue:
        """As a hint, if there is a reason."""
        return replace(self, is_stated=False, doubt=self.doubt or why) if why else self


class Call:
    """A call's arguments, as far as they are known."""

    def __init__(self, node: ast.Call, scope: Scope) -> None:
        self.node, self.scope = node, scope

    def argument(self, place: int | None, *names: str) -> Known | None:
        """None when it is not given."""
        for keyword in self.node.keywords:
            if keyword.arg in names:
                return self._value(keyword.value)
        if place is not None:
            if any(isinstance(given, ast.Starred) for given in self.node.args[: place + 1]):
                return UNKNOWN
            if place < len(self.node.args):
                return self._value(self.node.args[place])
        return None

    def _value(self, node: ast.expr) -> Known | None:
        known = evaluate(node, self.scope) or UNKNOWN
        return None if known.value is None and known.is_sure else known

    def clue(self, field: str, known: Known, role: str | None = None) -> Clue:
        fits = type(known.value) is int or (field != "seq_len" and isinstance(known.value, str))
        text = without_secrets(str(known.value))
        value = text if fits and not is_nothing(text) else None
        doubt = "" if known.is_sure else "a default" if known.flag else "it may be changed"
        where = self.scope.module.where(self.node.lineno)
        return Clue(field, value, known.is_sure and fits, where, role, known.flag, doubt=doubt)


def bound_arguments(function: Function, owner: Scope, call: Call | None) -> dict[str, Known | None]:
    """Each parameter's value in this call. A default is never sure."""
    spec = function.args
    places = [*spec.posonlyargs, *spec.args]
    given = dict(zip(reversed(places), reversed(spec.defaults), strict=False))
    given |= {
        arg: value for arg, value in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if value
    }
    first = 1 if function.name == "__init__" else 0
    arguments: dict[str, Known | None] = {a.arg: None for a in (spec.vararg, spec.kwarg) if a}
    for arg in (*places, *spec.kwonlyargs):
        place = places.index(arg) - first if arg in places[first:] else None
        known = call.argument(place, arg.arg) if call else None
        if known is None and arg in given and (default := evaluate(given[arg], owner)):
            known = Known(default.value, False, arg.arg)
        if known and function.decorator_list:  # it may pass on other arguments
            known = known._replace(is_sure=False)
        arguments[arg.arg] = known if known and known.value is not None else None
    return arguments


def data_clues(library: str, call: Call) -> list[Clue]:
    """What a call that loads a dataset says. Empty for any other call."""
    if library in ("datasets.load_dataset", "datasets.load.load_dataset"):
        return list(_hub_clues(call))
    if re.fullmatch(
        r"datasets\.(?:\w+\.)?(?:load_from_disk|from_(?:json|csv|parquet|text))", library
    ):
        return list(_paths(call, call.argument(0, "dataset_path", "path_or_paths") or UNKNOWN))
    if _FOLDER_LOADERS.fullmatch(library):
        return list(_paths(call, call.argument(0, "root", "directory") or UNKNOWN))
    for pattern, (place, keyword) in _NAME_ARGUMENTS.items():
        if re.fullmatch(pattern, library):
            clues = [call.clue("source", call.argument(place, keyword) or UNKNOWN)]
            return clues + list(_optional(call, version=(None, "version")))
    if name := dataset_class(library):
        # EMNIST's `split` picks which data it is, and not only its part.
        known = call.argument(1, "split") if name == "EMNIST" else call.argument(None, *_PICKS)
        return [call.clue("source", Known(name)), *([call.clue("config", known)] if known else ())]
    if re.fullmatch(r"(?:torchvision|torch_geometric)\.datasets\.[A-Z]\w+", library):
        return [call.clue("source", UNKNOWN)]
    return []


def is_any_loader(library: str) -> bool:
    """Whether a name, when it is passed on or looked into, could load any dataset."""
    return bool(_ANY_LOADER.fullmatch(library) or _FOLDER_LOADERS.fullmatch(library))


def dataset_class(library: str) -> str | None:
    """The dataset that a library's class or function is named after."""
    found = _NAMED_CLASS.fullmatch(library)
    name = found and not _FOLDER_LOADERS.fullmatch(library) and next(filter(None, found.groups()))
    return name if name and not _UNNAMED_CLASS.fullmatch(name) else None


def _hub_clues(call: Call) -> Iterator[Clue]:
    first = call.argument(0, "path") or UNKNOWN
    files = call.argument(3, "data_files") or call.argument(2, "data_dir")
    if isinstance(first.value, str) and is_placeholder(first.value):
        yield from _paths(call, files or UNKNOWN)
        return
    yield call.clue(place_field(first.value) if isinstance(first.value, str) else "source", first)
    yield from _optional(call, config=(1, "name"), version=(None, "revision"), split=(4, "split"))
    if files:  # they pick a part of the hub's dataset
        text = str(files.value) if files.value else None
        yield call.clue("selection", files._replace(value=text))
    for keyword in call.node.keywords:
        if not _HUB_KEYWORDS.fullmatch(keyword.arg or "**"):
            # Its value is not shown, as it may be a credential.
            yield call.clue("selection", UNKNOWN)


def _optional(call: Call, **fields: tuple[int | None, str]) -> Iterator[Clue]:
    for field, (place, keyword) in fields.items():
        if known := call.argument(place, keyword):
            for value in known.value if isinstance(known.value, list) else [known.value]:
                yield call.clue(field, known._replace(value=value))


def _paths(call: Call, known: Known) -> Iterator[Clue]:
    by_split: dict[Any, Any] = known.value if isinstance(known.value, dict) else {None: known.value}
    for split, paths in by_split.items():
        for path in paths if isinstance(paths, list) else [paths]:
            role = split_role(str(split or path))
            yield call.clue("path", known._replace(value=path), role)


def file_clue(library: str | None, call: Call, is_measured: Callable[[str], bool]) -> Clue | None:
    """A file that is read. That can be a log as well as data, so the path has to look like data."""
    func = call.node.func
    if isinstance(func, ast.Attribute) and func.attr in ("read_text", "read_bytes"):
        known = evaluate(func.value, call.scope)
    elif library and _READERS.fullmatch(library):
        known = call.argument(0, "filepath_or_buffer", "path", "file", "filename")
    elif dotted_name(func) == ["open"]:
        mode = call.argument(1, "mode")
        is_read = mode is None or mode.value in ("r", "rb", "rt")
        known = call.argument(0, "file") if is_read else None
    else:
        return None
    if known is None or not isinstance(path := known.value, str):
        return None
    clue = call.clue("path", known, split_role(path))
    if is_measured(path):
        return clue
    if not _NOT_DATA.isdisjoint(words(path)):
        return None
    if clue.role or _DATA_FILE.search(path) or (library or "").startswith(("pandas", "polars")):
        return clue.doubted("a file that is read")
    return None


def text_clue(library: str | None, call: Call) -> Clue | None:
    """A tokenizer that is loaded, or a length that is given to a tokenizer or a trainer."""
    for pattern, keyword in _TOKENIZERS.items():
        if re.fullmatch(pattern, library or ""):
            clue = call.clue("tokenizer", call.argument(0, keyword) or UNKNOWN)
            return (
                clue.doubted("a subfolder picks it") if call.argument(None, "subfolder") else clue
            )
    if _TRAINER.fullmatch(library or ""):
        length = call.argument(None, "max_seq_length", "max_length", "maxlen")
    elif _is_tokenizing(call.node):
        length = call.argument(None, "max_length")
    else:
        return None
    return length and call.clue("seq_len", length)


def _is_tokenizing(node: ast.Call) -> bool:
    name = [part for part in dotted_name(node.func) if part not in _ENCODERS]
    if not name or words(name[-1])[-1:] not in (("tokenizer",), ("tok",), ("processor",)):
        return False
    # Labels are cut to a length of their own.
    said = [k.arg or "" for k in node.keywords] + [ast.unparse(a) for a in node.args[:1]]
    return not re.search(r"target|label|summar|answer", " ".join(said), re.IGNORECASE)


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
