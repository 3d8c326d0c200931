"""The records of a data file, streamed. Nothing is tokenized, decoded as an image or unpickled."""

from __future__ import annotations

import csv
import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO

import numpy as np

from hermes_nb.errors import Unreadable, listing
from hermes_nb.formats.documents import load_json, parse_json_lines
from hermes_nb.formats.headers import SNIFFED_ROWS, split_corpus_header
from hermes_nb.formats.tables import sniff_delimiter
from hermes_nb.text import HEAD_BYTES, encoding_of

_SUFFIXES = {
    "text": "txt text raw tokens",
    "jsonl": "jsonl ndjson",
    "json": "json",
    "csv": "csv tsv",
    "parquet": "parquet",
    "arrow": "arrow",
    "npy": "npy",
    "bin": "bin",
    "image": "jpg jpeg png bmp gif tif tiff webp ppm pgm",
}
_FORMATS = {f".{suffix}": kind for kind, names in _SUFFIXES.items() for suffix in names.split()}
STREAMED = ("text", "jsonl", "json", "csv")  # these have to be read whole to be counted

_LONGEST_CELL = (1 << 31) - 1
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


class Count(NamedTuple):
    records: int | None = None
    items: int | None = None  # of an array; they are tokens only if that is declared
    detail: str = ""
    fault: str = ""


def format_of(path: str) -> str | None:
    path = path.lower()
    kind = _FORMATS.get(os.path.splitext(path.removesuffix(".gz"))[1])
    return None if path.endswith(".gz") and kind not in STREAMED else kind


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise Unreadable("reading it needs pyarrow: pip install pyarrow") from None
    except (OSError, EOFError, ValueError, zlib.error, csv.Error) as error:
        raise Unreadable(getattr(error, "strerror", None) or str(error)) from None


def _open_text(path: str, newline: str | None = None) -> TextIO:
    opener: Any = gzip.open if path.lower().endswith(".gz") else open
    with opener(path, "rb") as file:
        encoding = encoding_of(file.read(HEAD_BYTES))
    text: TextIO = opener(path, "rt", encoding=encoding, errors="surrogateescape", newline=newline)
    return text


class LineCounter:
    """Counts a file's lines from the pieces that are being hashed, so that it is read once."""

    def __init__(self) -> None:
        self._ends, self._is_open, self._is_plain = 0, False, True

    def add(self, piece: memoryview) -> None:
        if not self._ends and not self._is_open:
            start = piece[:4096].tobytes()  # UTF-16 and lone carriage returns need the decoder
            self._is_plain = b"\0" not in start and b"\r" not in start[:-1].replace(b"\r\n", b"")
        self._ends += int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n")))
        self._is_open = piece[-1] != ord("\n")

    @property
    def lines(self) -> int | None:
        return self._ends + self._is_open if self._is_plain else None


def count(path: str, dtype: str | None = None) -> Count:
    """Raises `Unreadable`. `dtype` is that of the tokens, where one is declared."""
    with _explained():
        match format_of(path):
            case "bin":
                return _count_tokens(path, dtype)
            case "npy":
                array = _array(path)
                rows = len(array) if array.ndim else None
                items = array.size if dtype and array.dtype == np.dtype(dtype) else None
                return Count(rows, items, f"{array.dtype} {array.shape}")
            case "parquet":
                import pyarrow.parquet

                with pyarrow.parquet.ParquetFile(path) as table:
                    return Count(table.metadata.num_rows, detail=listing(table.schema_arrow.names))
            case "arrow":
                sizes = [(len(batch), batch.schema.names) for batch in _batches(path)]
                return Count(sum(n for n, _ in sizes), detail=listing(sizes[0][1]) if sizes else "")
            case "text":
                with _open_text(path) as lines:
                    return Count(sum(1 for _ in lines))
            case _:
                return _count_rows(path)


def _count_tokens(path: str, dtype: str | None) -> Count:
    if dtype is None:
        return Count()
    tokens, rest = divmod(os.path.getsize(path), np.dtype(dtype).itemsize)
    if rest:
        return Count(fault=f"its size is not a whole number of {dtype} tokens")
    return Count(items=tokens, detail=dtype)


def _count_rows(path: str) -> Count:
    bad: list[int] = []
    rows = records(path, bad)
    first = list(islice(rows, 1))
    total = len(first) + sum(1 for _ in rows)
    columns = listing(map(str, first[0])) if first and isinstance(first[0], dict) else ""
    fault = f"not JSON, and not counted: line {listing(map(str, bad), 3)}" if bad else ""
    return Count(None if bad and not total else total, detail=columns, fault=fault)


def records(path: str, bad_lines: list[int]) -> Iterator[Any]:
    """A line, a row as a dict, or bytes. Raises `Unreadable`."""
    with _explained():
        match format_of(path):
            case "text":
                with _open_text(path) as lines:
                    yield from lines
            case "json" | "jsonl" if _is_one_document(path):
                yield from _json_items(path)
            case "json" | "jsonl":
                with _open_text(path) as lines:
                    yield from parse_json_lines(lines, bad_lines)
            case "csv":
                with _open_text(path, newline="") as lines:
                    yield from delimited_rows(
                        lines, is_tsv=".tsv" in os.path.basename(path).lower()
                    )
            case "parquet" | "arrow":
                for batch in _batches(path):
                    yield from batch.to_pylist()
            case "npy" if (array := _array(path)).ndim > 1:
                yield from (row.tobytes() for row in array)
            case "image":
                with open(path, "rb") as image:
                    yield image.read()
            case _:
                raise Unreadable("it is not divided into records")


def _is_one_document(path: str) -> bool:
    """Either suffix is used for either form."""
    bad: list[int] = []
    with _open_text(path) as lines:
        start = [lines.readline(1 << 20) for _ in range(3)]
    if format_of(path) == "jsonl":
        return start[0].strip() == "["
    return len(list(parse_json_lines(start, bad))) < 2 or bool(bad)


def _json_items(path: str) -> list[Any]:
    document = load_json(path)
    if not isinstance(document, list):
        raise Unreadable("it is not a list of records")
    return document


def _array(path: str) -> np.ndarray[Any, Any]:
    try:
        array: np.ndarray[Any, Any] = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        is_pickled = "Python objects" in str(error)
        raise Unreadable("it holds pickled objects" if is_pickled else str(error)) from None
    return array


def _batches(path: str) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    if format_of(path) == "parquet":
        with pyarrow.parquet.ParquetFile(path) as table:
            yield from table.iter_batches(batch_size=1024)
        return
    with pyarrow.memory_map(path) as source:
        is_stream = source.read(6) != b"ARROW1"  # Hugging Face saves the stream format
        source.seek(0)
        if is_stream:
            yield from pyarrow.ipc.open_stream(source)
        else:
            file = pyarrow.ipc.open_file(source)
            yield from map(file.get_batch, range(file.num_record_batches))


def delimited_rows(lines: Iterator[str], is_tsv: bool) -> Iterator[dict[str, str]]:
    """The rows of a CSV or TSV file. Its cells are mostly text, and may be very long."""
    before = csv.field_size_limit(_LONGEST_CELL)
    try:
        rows = _cells(lines, is_tsv)
        names, head = split_corpus_header(list(islice(rows, SNIFFED_ROWS)))
        for row in chain(head, rows):
            names += (f"column {place + 1}" for place in range(len(names), len(row)))
            yield dict(zip(names, row, strict=False))
    finally:
        csv.field_size_limit(before)


def _cells(lines: Iterator[str], is_tsv: bool) -> Iterator[list[str]]:
    start = list(islice(lines, SNIFFED_ROWS))
    delimiter = "\t" if is_tsv else sniff_delimiter("".join(start))
    # In tab-separated corpora, a quote is usually just a quote.
    is_plain = is_tsv and any(map(_has_stray_quote, start))
    for row in csv.reader(
        chain(start, lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if is_plain else csv.QUOTE_MINIMAL,
    ):
        if any(map(str.strip, row)):
            yield _with_decimal_points(row) if delimiter == ";" else row


def _with_decimal_points(row: Iterable[str]) -> list[str]:
    return [cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell for cell in row]


def _has_stray_quote(line: str) -> bool:
    """A writer that quotes would have wrapped such a cell, and doubled its quotes."""
    cells = line.rstrip("\r\n").split("\t")
    return any('"' in cell[1:-1].replace('""', "") for cell in cells)
