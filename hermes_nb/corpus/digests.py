"""Records as short hashes, which are equal whichever format or spelling held the record."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from hermes_nb.corpus.files import full_path
from hermes_nb.corpus.measuring import Meter
from hermes_nb.corpus.reading import format_of, records
from hermes_nb.errors import LedgerError, Unreadable, listing, unknown_name
from hermes_nb.metrics.words import words
from hermes_nb.model import DataFile, Progress

_SHORTEST_TEXT = 8
_HEADING = re.compile(r"(?:= )+.*(?: =)+|#+ .*")
_ROW_NUMBER = re.compile(
    r"(?i:|unnamed: \d+|__index_level_\d+__|(?:\w+_)?(?:id|idx|index|u?uid|guid))|\w*[a-z]I[dD]"
)
_DECIMAL = re.compile(r"-?\d+\.\d+(?:[eE][-+]?\d{1,3})?|-?\d[eE][-+]?\d{1,3}")
_WITHOUT_COLUMNS = {"text": "lines", "image": "image bytes", "npy": "array rows"}


class Digest(NamedTuple):
    value: bytes
    is_slight: bool = False  # of a very short record, or a heading


def is_labels(file: DataFile) -> bool:
    said = words(file.path.rpartition("/")[2])
    is_image = format_of(file.path) == "image"
    return not is_image and not {"y", "label", "labels", "targets"}.isdisjoint(said)


class Digester:
    """Reads the `files` under `path` alike, by `columns` or else by those that they share."""

    def __init__(
        self,
        path: str,
        files: Sequence[DataFile],
        columns: Sequence[str],
        progress: Progress | None,
    ) -> None:
        self._path = path
        self._meter = Meter(files, "MB compared", progress)
        self.faults: dict[str, list[str]] = {}  # the files that each one kept from being read
        self.is_partial = False
        tables = (file for file in files if format_of(file.path) not in _WITHOUT_COLUMNS)
        headers = [header for file in tables if (header := self._header(file))]
        names = _compared_columns(headers, columns)
        kept = {name.casefold() for name in names}
        self._chosen = kept if columns else None
        self._dropped = {name.casefold() for header in headers for name in header} - kept
        plain = dict.fromkeys(_WITHOUT_COLUMNS.get(format_of(file.path) or "") for file in files)
        self.matched_on = listing(names or filter(None, plain)) or "whole records"

    def _header(self, file: DataFile) -> list[str]:
        if is_labels(file):
            return []
        try:
            first = next(records(full_path(self._path, file), []), None)
        except Unreadable:
            return []  # `digests` reports it
        return list(first) if isinstance(first, dict) else []

    def digests(self, file: DataFile) -> Iterator[Digest | None]:
        """None for a blank record."""
        bad: list[int] = []
        try:
            if is_labels(file):
                raise Unreadable("it holds labels, which always repeat")
            yield from map(self._digest, records(full_path(self._path, file), bad))
            if bad:
                raise Unreadable("some of its lines are not JSON")
        except Unreadable as error:
            self.faults.setdefault(str(error), []).append(file.path)
            self.is_partial |= format_of(file.path) not in (None, "bin") and not is_labels(file)
        self._meter.advance(file.size)

    def _digest(self, record: object) -> Digest | None:
        if isinstance(record, bytes):
            return Digest(_hash(record)) if record else None
        if isinstance(record, dict):
            keys = filter(self._is_compared, sorted(record, key=str.casefold))
            cells = [_cell(record[key]) for key in keys]
        else:
            cells = [_cell(record)]
        if not any(cells):
            return None
        text = "\x1f".join(cells)
        is_slight = len(cells) == 1 and (len(text) < _SHORTEST_TEXT or _HEADING.fullmatch(text))
        return Digest(_hash(text.encode(errors="surrogatepass")), bool(is_slight))

    def _is_compared(self, column: str) -> bool:
        """A column that only later records have counts, unless columns were chosen."""
        name = column.casefold()
        return name in self._chosen if self._chosen else name not in self._dropped


def _hash(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()


def _cell(value: Any) -> str:
    """One spelling for a value: `1.0` is `1`, and `é` is one letter however it was composed."""
    if isinstance(value, str):
        text = unicodedata.normalize("NFKC", value).strip()
        return _cell(float(text)) if _DECIMAL.fullmatch(text) else text
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    if isinstance(value, dict):
        if isinstance(value.get("bytes"), bytes):  # a Hugging Face image, beside its file name
            return _cell(value["bytes"])
        return repr(sorted((key, _cell(item)) for key, item in value.items()))
    if isinstance(value, list):
        return repr([_cell(item) for item in value])
    if isinstance(value, bytes):
        return _hash(value).hex()
    return "" if value is None else repr(value)


def _compared_columns(headers: Sequence[Sequence[str]], chosen: Sequence[str]) -> list[str]:
    """By default, the columns that every file has, less ids: an id would hide every duplicate."""
    folded = [{name.casefold() for name in header} for header in headers]
    shared = {
        name.casefold(): name
        for header in headers[:1]
        for name in header
        if all(name.casefold() in names for names in folded)
    }
    for name in chosen:
        if name.casefold() not in shared:
            advice = "Every split must have it." if headers else "Lines and images have no columns."
            raise unknown_name("column", name, shared.values(), advice)
    if headers and not shared:
        every = listing(dict.fromkeys(name for header in headers for name in header))
        raise LedgerError(f"The splits share no column. Between them they have {every}.")
    telling = [name for name in shared.values() if not _ROW_NUMBER.fullmatch(name)]
    return list(chosen or telling or shared.values())
