"""The `name: value` pairs and the printed tables in lines of a text log."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from hermes_nb.formats.numbers import NUMBER, Measure, parse_measure
from hermes_nb.formats.tables import Table, table_from_cells

LONGEST_LINE = 4000
_BATCH = 50
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
# Each kind of noise, under texts of which a line must have one to be searched for it.
_NOISES = {
    ("\x1b", "\x08"): r"\x1b\[[\d;?]*[A-Za-z]|\x08+",  # colours and backspaces
    ("0]",): r"^[IWEF]\d{4} [\d:.]+ +\d+ [\w.]+:\d+\]",  # as glog and absl open a line
    (".py",): r"\[?(?<![\w/.-])[\w/.-]+\.py(?::\d+|\[line:\d+\])\]?:?",
    ("00:00",): r"\[?(?<!\d)(?:\d{2,4}[-/])?\d\d[-/]\d\d[ T]\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?"
    r"(?: [AP]M)?\]?(?: -(?= ))?",
    ("0:00:00",): r"(?<![\d.])\d{1,2}:\d\d:\d\d(?:[.,]\d+)?(?: -(?= ))?",
    # A level and a logger's name, as in `INFO:root:` and `- mt.training -`.
    ("INFO", "DEBUG", "WARNING"): r"\[?\b(?:INFO|DEBUG|WARNING)\b"
    r"(?::[a-z_][\w.]*(?=:(?! *[-\d])))?\]?(?::| +-(?= ))?",
    (" -",): r"(?<=- )(?:[a-z_]\w*(?:\.[a-z_]\w*)+|__main__|root) -(?=\s)",
    # Paths, which can spell scores: `best-epoch=22-val_acc=0.97.ckpt`.
    (".ckpt", ".pt", ".h", ".keras", "/"): r"(?<!\S)(?:\S+\.(?:ckpt|pth?|h5|hdf5|keras)\b"
    r"|(?:to|from):? +[^\s/=]*/\S+)",
    ("ETA: ",): r"^.*\] - ETA: .*",  # Keras redraws this line until the epoch ends
    ("%|",): r"(?<!\d)\d{1,3}%\|[^|]*\|",  # a tqdm bar
    ("np.float", "tensor("): r"np\.float\d\d\(|tensor\(",
}
_SIGNS = [(sign, noise) for signs, noise in _NOISES.items() for sign in signs]
_COULD_BE_NUMBER = re.compile(r"\d|(?i:nan|inf)\b")
_VALUE = (
    rf"(?P<value>(?:\d{{1,3}}(?:,\d{{3}})+(?![\d.])|{NUMBER}|[-+]?(?i:nan|inf)\b)"
    r"(?: ?%|[mµn]?s\b| m?s\b|k\b| ?[KM]\b(?! *[:=])| ?[KMG]i?B\b| ?dB\b)?"
    rf"(?: ?\(?(?:±|\+/?-) ?{NUMBER}%?\)?)?)"
    r"(?: ?/ ?(?P<of>\d+)\]?(?: ?\((?P<share>[\d.]+%)\))?)?(?![\w]|\.\d|-\d)"
)
_WORD = r"[^\W\d][\w@/.²%-]{0,60}(?:\([\w%/ ]{1,12}\))?"
_PAIR = re.compile(
    rf"(?<![\w@/.])(?P<name>{_WORD}(?: (?:{_WORD}|\([\w%/@. -]{{1,16}}\)|@ ?\d+)){{0,5}})['\"]?"
    rf"(?P<sign> {{0,40}}[:=|]\s{{0,40}}|\s{{1,40}})['\"\[]?\s{{0,8}}{_VALUE}"
)
_TEXT_PAIR = re.compile(
    r"(?<![\w/.])(?P<name>[A-Za-z][\w.]{0,40})['\"]? {0,20}[:=] {0,20}['\"]?"
    r"(?P<text>[^\W\d][\w./+-]{0,80}(?: [\w.+-]{1,30}(?![\w.+-]| *[:=])){0,3})(?![\w./+-]| *[:=])"
)
_BANNER = re.compile(
    r"[=#*\-]{2,} ?([^\W_].{0,78}?) ?[=#*\-]{2,}|#{1,4} (.{1,80})|([^\W\d][^:=]{0,50}):"
)


class Pair(NamedTuple):
    name: str
    measure: Measure
    sign: str  # "=", ":", "|", " = ", or "" when only spaces come between
    out_of: int | None  # the 50 in `3/50`
    start: int
    value_at: slice


def shape_of(line: str) -> bytes:
    """A line with every digit 0. The patterns here match all lines of one shape alike."""
    return line.encode("utf-8", "surrogatepass").translate(_ZEROS)


def clean_line(line: str) -> str:
    """A line without colours, time stamps, log levels, logger names and progress bars."""
    line = line[:LONGEST_LINE]
    parts = _between_noise(line.encode("utf-8", "surrogatepass").translate(_ZEROS))
    return (" ".join([line[part] for part in parts]) if parts else line).rstrip()


def clean_lines(lines: Iterable[str]) -> Iterator[str]:
    """`clean_line` of each. Lines of one shape have the same noise, so it is sought once."""

    def cleaned(batch: list[str]) -> Iterator[str]:
        is_plain = len(batch[0]) <= LONGEST_LINE and not _between_noise(shape_of(batch[0]))
        return map(str.rstrip if is_plain and have_one_shape(batch) else clean_line, batch)

    source = iter(lines)
    return chain.from_iterable(map(cleaned, iter(lambda: list(islice(source, _BATCH)), [])))


def have_one_shape(lines: Sequence[str]) -> bool:
    is_even = len(set(map(len, lines))) == 1
    return is_even and shape_of("".join(lines)) == shape_of(lines[0]) * len(lines)


@lru_cache(maxsize=1 << 12)
def _between_noise(shape: bytes) -> list[slice]:
    """Nothing, for a line that has no noise."""
    line = shape.decode(errors="surrogatepass")
    kinds = tuple([noise for sign, noise in _SIGNS if sign in line])
    found = _any_of(kinds).finditer(line) if kinds else ()
    edges = [0, *(edge for noise in found for edge in noise.span()), len(line)]
    return list(map(slice, edges[::2], edges[1::2])) if edges[2:] else []


@lru_cache(maxsize=1 << 8)
def _any_of(noises: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(dict.fromkeys(noises)))


def number_pairs(line: str) -> Iterator[Pair]:
    places = _places_of_pairs(shape_of(line)) if _COULD_BE_NUMBER.search(line) else ()
    for name, sign, value, total, share in places:
        if measure := parse_measure(line[share] or line[value]):
            mark = " = " if line[sign] == " = " else line[sign].strip()
            out_of = int(line[total][:18]) if line[total] and not line[share] else None
            yield Pair(line[name].rstrip(".-"), measure, mark, out_of, name.start, value)


@lru_cache(maxsize=1 << 12)
def _places_of_pairs(shape: bytes) -> list[list[slice]]:
    """A line that a log repeats, with any digits, is matched once."""
    return [
        [slice(*found.span(part)) for part in ("name", "sign", "value", "of", "share")]
        for found in _PAIR.finditer(shape.decode(errors="surrogatepass"))
    ]


def text_pairs(line: str) -> Iterator[tuple[str, str]]:
    for found in _TEXT_PAIR.finditer(line) if ":" in line or "=" in line else ():
        yield found["name"], found["text"].rstrip(".")


def banner(line: str) -> str | None:
    """The words of a heading such as `=== resnet ===`, `## resnet` or `resnet:`."""
    found = _BANNER.fullmatch(line.strip()) if len(line) < 200 else None
    return next(filter(None, found.groups())).strip() if found else None


def printed_table(lines: Sequence[str]) -> tuple[Table, int] | None:
    """The table whose header is the first line, and how many lines it takes.

    Its cells are set apart by bars, by tabs or runs of spaces, or by single spaces.
    """
    for gap in (r"\s*[|│┃]\s*", r"\s*\t\s*|\s{2,}", r"\s+"):
        header = _cells(gap, lines[0])
        if len(header) < 2 or any(map(parse_measure, header)):
            continue
        rows, used = _rows_below(header, gap, lines)
        if rows:
            width = max(map(len, rows))
            return table_from_cells([[""] * (width - len(header)) + header, *rows]), used
    return None


def _cells(gap: str, line: str) -> list[str]:
    return re.split(gap, line.strip().strip("|│┃").strip())


def _rows_below(header: list[str], gap: str, lines: Sequence[str]) -> tuple[list[list[str]], int]:
    rows: list[list[str]] = []
    used = 1
    for place, line in enumerate(lines[1:], 2):
        if not any(map(str.isalnum, line)):
            continue
        cells = _cells(gap, line)
        width = len(rows[0]) if rows else None
        if width and cells[0] == "accuracy" and len(cells) == 3:
            cells = [cells[0], *[cells[1]] * (width - 2), cells[2]]  # as scikit-learn prints it
        fits = len(cells) == width if width else len(cells) - len(header) in (0, 1)
        if not fits or not any(map(parse_measure, cells)) or any(c.endswith(":") for c in cells):
            break
        rows.append(cells)
        used = place
    return rows, used
