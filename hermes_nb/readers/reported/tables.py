"""Written tables as entries. Each header row that names no metric is one more label."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hermes_nb.errors import listing
from hermes_nb.formats.tables import Table, typed_column
from hermes_nb.formats.written.cells import WrittenTable, parse_figure, without_marks
from hermes_nb.formats.written.crosstab import Crosstab, Row, crosstab
from hermes_nb.readers import naming
from hermes_nb.readers.arms_in_names import arm_and_metric
from hermes_nb.readers.columns import HEADER, is_unnamed, labels_from
from hermes_nb.readers.entries import UNNAMED_SCORE, Entry, Labels
from hermes_nb.readers.reported.blocks import Block
from hermes_nb.readers.tables import read_delimited
from hermes_nb.vocabulary.directions import built_in_name, meaning_of
from hermes_nb.vocabulary.labels import is_dataset, is_method, label_kind, mostly, names_statistic
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of, split_in
from hermes_nb.vocabulary.words import WORDS, joined, words

_KNOWN = WORDS["known"]
_GAIN = re.compile(r"Δ|∆|\b(?:delta|diff|difference|gain|change|improvement|vs)\b", re.IGNORECASE)
_RESCALED = re.compile(r"normali[sz]ed", re.IGNORECASE)
_OTHER_MEANINGS = {"sensitivity", *WORDS["role"]["weak"], *WORDS["role"]["ordinary"]}
_LONGEST_NAME = 4  # words of a metric's name in a caption


def read_tables(tables: Iterable[WrittenTable], path: str, sheet: str = "") -> list[Block]:
    """A block for each table of results. One of settings, or of anything else, gives none."""
    blocks = []
    for table in _with_continuations([crosstab(table) for table in tables]):
        source = table.source
        if table.rows and table.numeric and (entries := read_crosstab(table, path)):
            names = frozenset(joined(name) for entry in entries for name, _ in entry.metrics)
            keys = tuple(joined(key) for key, _ in entries[0].labels)
            place = sheet or source.place
            faults = _left_out(table, place)
            blocks.append(
                Block(entries, (keys, names), place, source.headings, source.caption, faults)
            )
    return blocks


def _left_out(table: Crosstab, place: str) -> tuple[str, ...]:
    """The cells among scores that have digits and are not one number."""
    scores = (at for at in measured_columns(table) if any(map(_is_score, table.headers[at])))
    texts = [t for at in scores for t in table.texts(at) if any(map(str.isdecimal, t))]
    odd = listing(dict.fromkeys(repr(text[:40]) for text in texts if not parse_figure(text)), 3)
    return (f"in the table at {place}, what is not one number is left out: {odd}",) if odd else ()


def _with_continuations(tables: list[Crosstab]) -> list[Crosstab]:
    """Tables with the same header are one, where a column such as `dataset` says whose each is."""
    kept: list[Crosstab] = []
    marks: list[set[tuple[str, ...]]] = []
    for table in tables:
        mark = _constants(table)
        for place, other in enumerate(kept if any(mark) else ()):
            if other.headers == table.headers and mark not in marks[place] and marks[place]:
                kept[place] = Crosstab(other.headers, other.rows + table.rows, other.source)
                marks[place].add(mark)
                break
        else:
            kept.append(table)
            marks.append({mark} if any(mark) else set())
    return kept


def _constants(table: Crosstab) -> tuple[str, ...]:
    names = (at for at in range(len(table.headers)) if at not in table.numeric)
    columns = [set(table.texts(at)) for at in names] if len(table.rows) > 1 else []
    return tuple(texts.pop() if len(texts) == 1 else "" for texts in columns)


def measured_columns(table: Crosstab) -> list[int]:
    """The columns of numbers that are no part of their row's name, as a seed or a rate is."""
    return [at for at in table.numeric if not _names_rows(table, at)]


def _names_rows(table: Crosstab, column: int) -> bool:
    name = next(filter(None, reversed(table.headers[column])), "")
    figures = list(filter(None, map(parse_figure, table.texts(column))))
    if any(figure.spread is not None for figure in figures):
        return False
    role = role_of(name)
    if role in METRIC_ROLES or role == "spread":
        return False
    if column == 0:
        return len(table.headers) > 1
    if is_dataset(name) or is_method(name) or name[:1].isdigit():
        return False
    is_round = all(len(f.value.normalize().as_tuple().digits) < 3 or f.step >= 1 for f in figures)
    is_first = all(at >= column or _names_rows(table, at) for at in table.numeric[:8])
    is_chosen = role in ("setting", "step", "count") or label_kind(name) is not None
    is_level = all(f.step >= 1 for f in figures) and 2 * len(set(figures)) <= len(figures)
    is_chosen = is_chosen or (is_level and column < table.numeric[-1])
    return role in ("seed", "fold") or (is_chosen and is_round and is_first)


def read_crosstab(table: Crosstab, path: str) -> list[Entry]:
    measured = measured_columns(table)
    stubs = [at for at in range(len(table.headers)) if at not in measured]
    if not measured or not stubs or not _shows_results(table, measured, stubs, path):
        return []
    headers = [table.headers[at] for at in measured]
    are_arms = any(label_kind(table.name(at)) == "arms" for at in stubs)
    headers = headers if are_arms else _with_methods_apart(headers)
    metric = _metric_above(table, stubs, path)
    levels = [
        depth
        for depth, texts in enumerate(zip(*headers, strict=True))
        if _name_measures(set(texts) - {""}, metric)
    ]
    last = [header[-1] for header in headers]
    is_turned = _rows_name_scores(table, stubs)
    if is_turned and not any(built_in_name(h[depth]) for h in headers for depth in levels):
        levels = [len(headers[0]) - 1]  # the table reader turns it
    elif not levels and metric == UNNAMED_SCORE and are_arms and not _are_known(last):
        levels = [len(headers[0]) - 1]  # nothing says that its columns are of one kind
    metric = "" if levels else metric
    groups: dict[Labels, dict[str, int]] = {}
    for at, (labels, name) in zip(measured, _split(headers, levels, metric), strict=True):
        columns = groups.setdefault(labels, {})
        columns[f"{name} ({at + 1})" if name in columns else name] = at
    names = _stub_columns(table, stubs, metric)
    entries = []
    for labels, columns in groups.items():
        numbers = {name: _numbers(name, table.texts(at)) for name, at in columns.items()}
        for entry in _read(names, numbers):
            entry.row = entry.labels[0][1] if len(entry.labels) == 1 and not is_turned else ""
            entry.labels += labels
            entries.append(entry)
    return entries


def _read(names: dict[str, list[str]], numbers: dict[str, list[Any]]) -> list[Entry]:
    """The table reader's entries, under the names as they were written: `1.0` is not `1`."""
    typed = {name: typed_column(texts) for name, texts in names.items()}
    written = {
        labels_from([name], [cell]): text
        for name, cells in typed.items()
        for cell, text in zip(cells, names[name], strict=True)
    }
    entries = read_delimited(Table(typed | numbers), "results")[0]
    for entry in entries:
        entry.count_as_results(numbers, "it is what the table reports")
        entry.config = {key: value for key, value in entry.config.items() if not is_unnamed(key)}
        entry.labels = tuple((k, written.get(((k, text),), text)) for k, text in entry.labels)
    return [entry for entry in entries if entry.metrics]


def _is_score(name: str) -> bool:
    return (role_of(name) == "score" and joined(name) != UNNAMED_SCORE) or _is_rate(name)


def _is_known_score(name: str) -> bool:
    return _is_rate(name) or (_is_score(name) and built_in_name(name) is not None)


def _is_rate(name: str) -> bool:
    return "/" in name and meaning_of(name).entry in ("time", "throughput")


def _are_known(names: Sequence[str]) -> bool:
    return mostly(is_dataset, names) or all(name[:1].isdigit() for name in names)


def _with_methods_apart(headers: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """`PPO return` beside `DQN return` is two header rows in one."""
    cuts = [arm_and_metric(header[-1].rstrip("↑↓ ")) for header in headers]
    pairs = [cut for cut in cuts if cut]
    if len(pairs) < len(cuts) or len({name for _, name in pairs}) == len(pairs):
        return headers
    if not mostly(is_method, (arm for arm, _ in pairs)):
        return headers
    return [(*header[:-1], *pair) for header, pair in zip(headers, pairs, strict=True)]


def _name_measures(names: set[str], metric_above: str) -> bool:
    """Whether a header row says what was measured. Under "Accuracy", one `MSE` is a method."""
    known = {name for name in names if _is_score(name) or role_of(name) in ("cost", "position")}
    above = built_in_name(metric_above)
    if above and above not in map(built_in_name, names):
        is_one_word = len({words(name)[-1] for name in known}) == 1 and len(known) < len(names)
        return 2 * len(known) >= len(names) and not (is_one_word and len(known) > 1)
    rivals = {name for name in names - known if is_dataset(name) or is_method(name)}
    return any(map(_is_score, known)) or len(known) > len(rivals)


def _rows_name_scores(table: Crosstab, stubs: list[int]) -> bool:
    columns = (set(table.texts(at)) - {""} for at in stubs if at not in table.numeric)
    return any(
        any(map(_is_known_score, names)) and 3 * sum(map(_is_score, names)) >= len(names)
        for names in columns
    )


def _shows_results(table: Crosstab, measured: list[int], stubs: list[int], path: str) -> bool:
    """A well-known score is enough. Other numbers need words above them that say "results"."""
    source, corner, rows = table.source, table.name(stubs[0]), table.texts(stubs[0])
    above = " ".join((*source.headings[-1:], source.caption[:80]))
    is_setup = not _KNOWN["setups"].keys().isdisjoint(words(above))
    is_setup = is_setup and not _says_results(words(above)) and not _metric_in(above)
    lists_settings = joined(corner) in _KNOWN["setups"] and label_kind(corner) != "arms"
    figures = [f for at in measured for f in map(parse_figure, table.texts(at)) if f]
    names = [name for at in measured for name in table.headers[at] if name]
    if any(map(_is_known_score, (*names, corner))) or any(f.spread is not None for f in figures):
        return not (is_setup and lists_settings)
    if is_setup or lists_settings or mostly(lambda text: role_of(text) == "setting", rows):
        return False
    if _rows_name_scores(table, stubs):
        return True
    nearby = " ".join((*source.headings[1:][-2:], above, naming.stem_of(path)))
    is_said = _says_results(words(nearby)) or bool(_metric_in(above))
    are_counts = 2 * sum(f.step >= 1 and not f.unit for f in figures) > len(figures)
    if any(role_of(name) in METRIC_ROLES and joined(name) != UNNAMED_SCORE for name in names):
        return is_said or (any(map(_is_score, names)) and not are_counts)
    is_grid = any(
        mostly(is_method, one) and mostly(is_dataset, other)
        for one, other in ((names, rows), (rows, names))
    )
    if are_counts:
        return (is_said and is_grid) or bool(_metric_in(above))
    return is_grid or (is_said and {joined(name) for name in names} != {UNNAMED_SCORE})


def _says_results(parts: Sequence[str]) -> bool:
    return any(word.startswith(tuple(_KNOWN["reports"])) for word in parts)


def _metric_above(table: Crosstab, stubs: list[int], path: str) -> str:
    """The score that the corner, the caption, the heading or the file names; else `value`."""
    corner = without_marks(table.name(stubs[0]))
    if role_of(corner) in METRIC_ROLES and not label_kind(corner) and joined(corner) != "metric":
        return corner
    above = (table.source.caption, *table.source.headings[-1:])
    return next(filter(None, map(_metric_in, above)), naming.metric_in(path) or UNNAMED_SCORE)


def _metric_in(text: str) -> str:
    """The one well-known score in a sentence, unless the table shows changes in it."""
    parts = re.findall(r"[^\s,;:()]+(?<!\.)", text)
    found: dict[str | None, str] = {}
    start = 0
    while start < len(parts):
        for size in range(_LONGEST_NAME, 0, -1):
            name = " ".join(parts[start : start + size])
            entry = built_in_name(name)
            is_plain = entry is not None and entry not in _OTHER_MEANINGS
            edges = (parts[start], name.split()[-1])
            if is_plain and all(_belongs(word, entry or "") for word in edges):
                scaled = [word for word in parts[:start][-1:] if _RESCALED.fullmatch(word)]
                found.setdefault(entry, " ".join([*scaled, name]))
                start += size - 1
                break
        start += 1
    if not _KNOWN["studies"].keys().isdisjoint(words(text)):  # a study names what it varied
        found = {
            entry: name for entry, name in found.items() if entry not in WORDS["role"]["tried"]
        }
    return next(iter(found.values())) if len(found) == 1 and not _GAIN.search(text) else ""


def _belongs(word: str, entry: str) -> bool:
    return bool(built_in_name(word) or split_in(word)) or (len(word) > 2 and joined(word) in entry)


def _split(
    headers: Iterable[tuple[str, ...]], levels: list[int], metric: str
) -> Iterator[tuple[Labels, str]]:
    """Each column's labels and its metric's name. A split or a statistic is part of the name."""
    paths = list(headers)
    last = [path[-1] for path in paths]
    # Over columns that all have scores of their own, a group's name is only a title.
    is_titled = levels == [len(paths[0]) - 1] and len(set(last)) == len(last)
    if is_titled and not mostly(is_dataset, (path[0] for path in paths)):
        yield from (((), name or UNNAMED_SCORE) for name in last)
        return
    for depth in range(len(paths[0])):
        texts = {path[depth] for path in paths} - {""}
        if all(names_statistic(t) or (len(words(t)) == 1 and split_in(t)) for t in texts):
            levels = [*levels, depth]
    for path in paths:
        named = [text for depth, text in enumerate(path) if depth in levels and text]
        others = [without_marks(t) for depth, t in enumerate(path) if depth not in levels and t]
        labels = tuple(("" if n < len(others) else HEADER, t) for n, t in enumerate(others, 1))
        yield labels, " ".join(filter(None, (metric, *named))) or UNNAMED_SCORE


def _stub_columns(table: Crosstab, stubs: list[int], metric: str) -> dict[str, list[str]]:
    """The columns that say whose a row is."""
    texts = {}
    for at in stubs:
        name = next(filter(None, reversed(table.headers[at])), "")
        is_own = name and name not in texts and without_marks(name) != metric
        cells = [without_marks(text) or text for text in table.texts(at)]
        texts[name if is_own else f"column {at + 1}"] = cells
    if _needs_sections(table.rows, list(zip(*texts.values(), strict=True))):
        texts = {"column 0": [row.section for row in table.rows], **texts}
    return texts


def _needs_sections(rows: list[Row], names: list[tuple[str, ...]]) -> bool:
    sections = {row.section for row in rows}
    return len(sections) > 1 and (len(set(names)) < len(names) or mostly(is_dataset, sections))


def _numbers(name: str, texts: list[str]) -> list[Any]:
    if role_of(name) == "setting":  # `1e-5, no decay` is a setting too
        return typed_column(texts)
    figures = map(parse_figure, texts)
    return [figure and figure.measure() for figure in figures]
