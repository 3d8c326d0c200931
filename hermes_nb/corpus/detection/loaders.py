"""The library calls that name data, a tokenizer or a length."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from typing import Any

from hermes_nb.corpus.detection.calls import UNKNOWN, Call, Clue
from hermes_nb.corpus.detection.values import Known, dotted_name, evaluate
from hermes_nb.corpus.files import split_role
from hermes_nb.corpus.identity import place_field
from hermes_nb.corpus.names import is_placeholder
from hermes_nb.metrics.words import words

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
