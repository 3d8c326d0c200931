"""Which columns of a table of runs tell its rows apart."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from hermes_nb.readers.columns import Rows
from hermes_nb.readers.entries import UNNAMED_SCORE
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import label_kind
from hermes_nb.vocabulary.roles import is_incidental, role_of
from hermes_nb.vocabulary.words import WORDS, joined

_LONGEST_LABEL = 120
_REPEATS = 4
_FEW_SETTINGS = 3


def identifying_columns(rows: Rows) -> list[str]:
    """Names and seeds, then only as many other columns as it takes."""
    varying = [
        name for name, cells in rows.columns.items() if rows.distinct(name) + (None in cells) > 1
    ]
    texts = [name for name in varying if _could_label(rows, name)]
    chosen = [name for name in texts if label_kind(name) in ("families", "conditions", "arms")]
    chosen += [name for name in varying if role_of(name) in ("seed", "fold")]
    chosen = [n for n in chosen if n not in rows.pins and not _spells_the_others(rows, n, chosen)]
    chosen += rows.given_labels
    is_named = any(label_kind(n) == "arms" or rows.role(n) in ("seed", "fold") for n in chosen)
    if not is_named and not rows.having("arm"):
        chosen += _ids_and_descriptions(rows)
    chosen += [name for name in rows.scores if _numbers_data(rows, name)]
    if rows.named("swept") and any(map(built_in_name, rows.scores)):
        chosen += [n for n in varying if n in rows.named("swept") or joined(n) == UNNAMED_SCORE]
    if len(rows.groups(chosen)) < rows.size and (number := _row_number(rows, varying, chosen)):
        chosen.append(number)
    count = len(rows.groups(chosen))
    for name in _candidates(rows, varying, texts):
        if count == rows.size:
            break
        if (more := len(rows.groups([*chosen, name]))) > count:
            chosen.append(name)
            count = more
    return [name for name in rows.columns if name in chosen]


def _could_label(rows: Rows, name: str) -> bool:
    return (
        name in rows.texts
        and bool(label_kind(name) or not is_incidental(name))
        and joined(name) not in WORDS["label"]["statuses"]
        and role_of(name) not in ("cost", "position")
        and _is_short(rows, name)
    )


def _is_short(rows: Rows, name: str) -> bool:
    return all(len(str(cell)) <= _LONGEST_LABEL for cell in rows.columns[name])


def _spells_the_others(rows: Rows, name: str, chosen: list[str]) -> bool:
    """A run's own name, such as `mnist_mlp_0417`, where columns give its method and its data."""
    if label_kind(name) != "arms" or rows.distinct(name) < rows.size:
        return False
    others = [other for other in chosen if other != name and rows.distinct(other) < rows.size]
    kinds = {label_kind(other) for other in others}
    return "arms" in kinds and len(kinds) > 1 and len(rows.groups(others)) == rows.size


def _candidates(rows: Rows, varying: list[str], texts: list[str]) -> Iterator[str]:
    """Columns that could tell rows apart, the most readable first."""
    numbers = [name for name in varying if name not in rows.scores and name not in rows.texts]
    # People open a row with what it is. Words after its scores are more often a remark.
    yield from (name for name in numbers[:1] if _opens_rows(rows, name))
    yield from texts
    yield from (name for name in numbers if label_kind(name) == "conditions")
    numbers = [name for name in numbers if role_of(name) == "step" or not is_incidental(name)]
    settings = {*rows.with_role("setting", "step", "count"), *rows.settings, *rows.truths}
    # What was chosen is round. A count that a run arrived at, even of `epochs`, mostly is not.
    yield from (n for n in numbers if label_kind(n) and (role_of(n) != "step" or rows.is_round(n)))
    yield from (name for name in numbers if name in settings and rows.is_round(name))
    yield from filter(rows.is_level, numbers)
    yield from (name for name in numbers if name in settings)
    # No measurement comes out the same again and again, so thirds and twelfths were chosen too.
    before = set(takewhile(lambda name: name not in rows.scores, rows.columns))
    yield from (n for n in numbers if n in before and _REPEATS * rows.distinct(n) <= rows.size)
    # Or rows that differ in `noise_energy` alone would pass for replicates.
    vague = [n for n in rows.scores if n in varying and not built_in_name(n) and n not in rows.pins]
    yield from (name for name in vague if _is_swept(rows, name))
    # Last, what only names a run: its path, id or time.
    for name in varying:
        if name in rows.texts and role_of(name) in ("unknown", "setting") and _is_short(rows, name):
            yield name
    yield from (name for name in rows.with_role("setting") if name in varying)


def _ids_and_descriptions(rows: Rows) -> list[str]:
    """Words that say what each row is, in a table of a few that has no column for the arm."""
    return [
        name
        for name in rows.texts
        if joined(name) in ("id", "description", "desc")
        and rows.distinct(name) == rows.size > 1
        and _is_short(rows, name)
    ]


def _numbers_data(rows: Rows, name: str) -> bool:
    """Whether a column that is named like a score only numbers the conditions."""
    if label_kind(name) != "conditions" or "AP" in name or len(rows.scores) < 2:
        return False
    if not rows.repeats(name):
        return False
    return all(isinstance(cell, int | float) and cell % 1 == 0 for cell in rows.columns[name])


def _row_number(rows: Rows, varying: list[str], chosen: list[str]) -> str | None:
    """The author's number for each run, where too many settings vary to make a label."""
    settings = [
        name for name in varying if role_of(name) == "setting" or label_kind(name) == "tuned"
    ]
    if any(role_of(name) in ("seed", "fold") for name in chosen):
        return None  # a number for each run would part the seeds of an arm
    if sum(name not in chosen and not is_incidental(name) for name in settings) <= _FEW_SETTINGS:
        return None
    numbers = (name for name in rows.named("run_numbers") if name in rows.numeric)
    return next((name for name in numbers if len(rows.groups([*chosen, name])) == rows.size), None)


def _opens_rows(rows: Rows, name: str) -> bool:
    """Whether the first column is a chosen setting, and not only the number of the row."""
    if name != next(iter(rows.columns)) or is_incidental(name):
        return False
    counted = (list(range(start, start + rows.size)) for start in (0, 1))
    is_tuned = label_kind(name) == "tuned" and joined(name) != "rank"
    is_chosen = role_of(name) == "setting" or rows.is_level(name)
    return is_chosen and (is_tuned or rows.columns[name] not in counted)


def _is_swept(rows: Rows, name: str) -> bool:
    """Whether a column takes a few round values, each on equally many rows."""
    if joined(name) == UNNAMED_SCORE:  # beside a real score, `value` may hold the setting
        return any(map(built_in_name, rows.scores)) and rows.is_round(name)
    sizes = {len(places) for places in rows.groups([name]).values()}
    return rows.repeats(name) and len(sizes) == 1 and rows.is_round(name)
