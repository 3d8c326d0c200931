"""Records or columns as one table, and what each column is."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from itertools import islice
from types import MappingProxyType
from typing import Any

from hermes_nb.formats.numbers import Measure
from hermes_nb.formats.rounding import is_round
from hermes_nb.limits import DEPTH, ROWS
from hermes_nb.model import AxisRole, setting_text
from hermes_nb.readers import keys
from hermes_nb.readers.entries import Entry, Labels, as_measure, setting_of
from hermes_nb.vocabulary.directions import built_in_name
from hermes_nb.vocabulary.labels import label_kind
from hermes_nb.vocabulary.roles import METRIC_ROLES, Role, role_of
from hermes_nb.vocabulary.words import WORDS, joined, leaf, words

HEADER = "header"  # the label of a row that was a column
_RECORDS_AT_ONCE = 100_000
_GIVEN: ContextVar[Mapping[str, AxisRole]] = ContextVar("pins", default=MappingProxyType({}))


@contextmanager
def pinning(roles: Mapping[str, AxisRole]) -> Iterator[None]:
    """Gives these pins to every table that is read meanwhile, in any format and at any depth."""
    before = _GIVEN.set(roles)
    try:
        yield
    finally:
        _GIVEN.reset(before)


class Rows:
    """A table, seen as records and as flat columns. Each view is made when first asked for.

    A column in `pins` is read in that role, whatever its name.
    """

    def __init__(self, records: Sequence[Mapping[str, Any]]) -> None:
        self.records = records
        self.size = len(records)
        self.pins = _GIVEN.get()
        self.settings: set[str] = set()  # columns from a subtree of settings

    @classmethod
    def from_columns(cls, columns: Mapping[str, list[Any]]) -> Rows:
        rows = cls.__new__(cls)
        rows.columns = dict(columns)
        rows.size = len(next(iter(columns.values()), ()))
        rows.settings, rows.pins = set(), _GIVEN.get()
        return rows

    @classmethod
    def from_stream(cls, records: Iterator[Mapping[str, Any]]) -> Rows:
        """More records than could be runs are items or steps, and only their columns are kept."""
        part = cls(list(islice(records, ROWS.value + 1)))
        if part.size <= ROWS.value:
            return part
        rows = cls.from_columns({})
        while part.size:
            for name in rows.columns | part.columns:
                cells = rows.columns.setdefault(name, [None] * rows.size)
                cells += part.columns.get(name) or [None] * part.size
            rows.size += part.size
            rows.settings |= part.settings
            part = cls(list(islice(records, _RECORDS_AT_ONCE)))
        return rows

    def without(self, places: Container[int]) -> Rows:
        kept = [record for place, record in enumerate(self.records) if place not in places]
        return Rows(kept).pinned(self.pins)

    def pinned(self, pins: Mapping[str, AxisRole]) -> Rows:
        self.pins = {**pins, **self.pins}
        return self

    def role(self, name: str) -> Role:
        pin = self.pins.get(name)
        if pin == "metric" and name in self.numeric:
            return role_of(name) if role_of(name) in METRIC_ROLES else "score"
        if pin is None or pin == role_of(name):
            return role_of(name)
        return pin if pin in ("seed", "fold") else "setting"

    def having(self, role: AxisRole) -> list[str]:
        return [name for name in self.columns if self.pins.get(name) == role]

    @property
    def given_labels(self) -> list[str]:
        """The pinned columns that say whose a row is. The layout folds those that are to be."""
        return [
            name
            for name in self.columns
            if self.pins.get(name) not in (None, "setting", "ignore", "item")
            and self.role(name) in ("setting", "seed", "fold")
        ]

    @cached_property
    def records(self) -> Sequence[Mapping[str, Any]]:
        names = list(self.columns)
        return [
            {name: cell for name, cell in zip(names, row, strict=True) if cell is not None}
            for row in zip(*self.columns.values(), strict=True)
        ]

    @cached_property
    def columns(self) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {}
        for place, record in enumerate(self.records):
            self._fill(columns, place, record, "", False, 0)
        return columns

    def _fill(
        self,
        columns: dict[str, list[Any]],
        place: int,
        record: Mapping[str, Any],
        prefix: str,
        are_settings: bool,
        depth: int,
    ) -> None:
        for key, value in record.items():
            name = f"{prefix}{key}".strip()
            if isinstance(value, dict):
                DEPTH.check(depth)
                key = str(key)
                if keys.holds_settings(key, value):
                    self._fill(
                        columns, place, value, keys.settings_prefix(prefix, key), True, depth + 1
                    )
                else:
                    inner = prefix if keys.is_wrapper(key) else f"{name}."
                    self._fill(columns, place, value, inner, are_settings, depth + 1)
            elif not isinstance(value, list):
                if name not in columns:
                    columns[name] = [None] * self.size
                    if are_settings:
                        self.settings.add(name)
                columns[name][place] = value

    @cached_property
    def numeric(self) -> list[str]:
        """Columns that are mostly numbers."""
        return [name for name, cells in self.columns.items() if _mostly_numbers(cells)]

    @cached_property
    def truths(self) -> list[str]:
        return [name for name, cells in self.columns.items() if _all_truths(cells)]

    @cached_property
    def texts(self) -> list[str]:
        others = {*self.numeric, *self.truths}
        return [n for n in self.columns if n not in others and self.distinct(n) > 0]

    @cached_property
    def scores(self) -> list[str]:
        """Columns that are named as metrics."""
        return [n for n in self.with_role(*METRIC_ROLES) if n not in self.settings]

    @cached_property
    def have_error_bars(self) -> bool:
        """Whether some cell is a mean with its `± 0.02`, which no single item has."""
        samples = (cell for name in self.numeric for cell in _present(self.columns[name]))
        return any(type(cell) is Measure and cell.spread is not None for cell in samples)

    @cached_property
    def outcomes(self) -> list[str]:
        """Yes-or-no columns that score an item."""
        known = WORDS["label"]["outcomes"]
        return [
            name
            for name in self.truths
            if name not in self.settings
            and (built_in_name(name) or any(word in known for word in words(leaf(name))))
        ]

    def with_role(self, *roles: Role) -> list[str]:
        return [name for name in self.numeric if self.role(name) in roles]

    def is_round(self, name: str) -> bool:
        numbers = (number(cell) for cell in set(self.columns[name]) - {None})
        return all(found is not None and is_round(found) for found in numbers)

    def is_level(self, name: str) -> bool:
        """Whether a column that its name does not explain holds only round, chosen values."""
        return (
            self.role(name) == "unknown" and None not in self.columns[name] and self.is_round(name)
        )

    def repeats(self, name: str) -> bool:
        """Whether a column takes several values, each on several rows."""
        return 1 < self.distinct(name) <= self.size / 2

    def run_columns(self, with_seeds: bool = True) -> list[str]:
        """Columns that say which run a row belongs to, where a run has many rows."""
        given = [n for n in self.given_labels if with_seeds or self.role(n) == "setting"]
        return [
            name
            for name in self.columns
            if name in given
            or (
                name not in self.pins
                and self.repeats(name)
                and (
                    (
                        label_kind(name) in ("families", "conditions", "arms")
                        and name not in self.scores
                    )
                    or (label_kind(name) == "tuned" and name in self.texts)
                    or (with_seeds and role_of(name) in ("seed", "fold"))
                )
            )
        ]

    def shared_entry(self, names: list[str], key: Sequence[Any], places: list[int]) -> Entry:
        """An entry for one of the `groups`, with the settings on which its rows all agree."""
        entry = Entry(labels_from(names, key))
        measured = {*self.outcomes, *self.with_role(*METRIC_ROLES, "unknown", "spread", "step")}
        for name, cells in self.columns.items():
            if name in measured and name not in names and name not in self.settings:
                continue
            found = {cells[place] for place in places} - {None}
            if len(found) == 1 and role_of(name) == "count":
                entry.add(name, found.pop())
            elif len(found) == 1:
                entry.config[name] = setting_of(found.pop())
        return entry

    def distinct(self, name: str) -> int:
        return self._distinct[name]

    @cached_property
    def _distinct(self) -> dict[str, int]:
        return {
            name: sum(cell is not None and cell == cell for cell in set(cells))
            for name, cells in self.columns.items()
        }

    def named(self, kind: str) -> list[str]:
        """The columns whose names are in one of the label lists, in that list's order."""
        known = WORDS["label"][kind]
        found = [n for n in self.columns if joined(leaf(n)) in known and n not in self.pins]
        return sorted(found, key=lambda name: known[joined(leaf(name))])

    def groups(self, names: Sequence[str]) -> dict[tuple[Any, ...], list[int]]:
        """The places of the rows that share each combination of these columns."""
        if not names:
            return {(): list(range(self.size))}
        found: dict[tuple[Any, ...], list[int]] = {}
        for place, key in enumerate(zip(*(self.columns[name] for name in names), strict=True)):
            found.setdefault(tuple(None if cell != cell else cell for cell in key), []).append(
                place
            )
        return found


def _present(cells: list[Any]) -> list[Any]:
    present = [cell for cell in cells if cell is not None]
    return present[:: max(1, len(present) // 40)]


def _mostly_numbers(cells: list[Any]) -> bool:
    present = _present(cells)
    return bool(present) and 2 * sum(as_measure(cell) is not None for cell in present) > len(
        present
    )


def _all_truths(cells: list[Any]) -> bool:
    present = _present(cells)
    return bool(present) and all(isinstance(cell, bool) for cell in present)


def number(cell: Any) -> float | None:
    if type(cell) is float:
        return cell
    measure = as_measure(cell)
    return measure.value if measure else float(cell) if isinstance(cell, bool) else None


def is_unnamed(column: str) -> bool:
    return column.startswith(("column ", "Unnamed"))


def labels_from(names: Sequence[str], cells: Sequence[Any]) -> Labels:
    return tuple(
        (
            "" if is_unnamed(name) else name,
            setting_text(cell if isinstance(cell, str) else setting_of(cell)).strip(),
        )
        for name, cell in zip(names, cells, strict=True)
        if cell is not None and cell != ""
    )
