"""Nested objects: which parts are settings, scores, curves, and runs of their own."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from hermes_nb.formats.documents import flatten
from hermes_nb.limits import DEPTH, SETTINGS
from hermes_nb.readers import keys, nested_tables, sibling_keys
from hermes_nb.readers.columns import Rows, is_unnamed
from hermes_nb.readers.entries import UNNAMED_SCORE, Entry
from hermes_nb.readers.number_lists import read_number_lists
from hermes_nb.readers.row_kinds import read_rows
from hermes_nb.vocabulary.labels import is_method, label_kind, mostly
from hermes_nb.vocabulary.roles import METRIC_ROLES, role_of
from hermes_nb.vocabulary.words import leaf

_NESTED = (dict, list)


def read_document(document: Any) -> list[Entry]:
    """The entries in a parsed file. The one without labels, if any, is the file's own."""
    document = nested_tables.records_under_header(document) or document
    if isinstance(document, list):
        document = nested_tables.keyed_items(document) or {"": document}
    own, labelled = read_object(document) if isinstance(document, dict) else (Entry(), [])
    return [own, *labelled]


def read_table(rows: Rows) -> list[Entry]:
    return read_rows(rows, _read_row)


def _read_keyed(rows: Rows) -> list[Entry]:
    """A table that was nested keys. Each level is a label, and the layout says of what."""
    return read_table(rows.pinned({name: "arm" for name in rows.columns if is_unnamed(name)}))


def _grid_of(key: str, child: Mapping[str, Any]) -> list[dict[str, Any]] | None:
    is_score = role_of(key) in METRIC_ROLES and not keys.is_breakdown(key, {})
    return nested_tables.grid_records(child, key) if is_score else None


def _read_row(row: Mapping[str, Any]) -> list[Entry]:
    own, labelled = read_object(row)
    return [own, *labelled] if own.metrics or not labelled else labelled


def read_object(tree: Mapping[Any, Any]) -> tuple[Entry, list[Entry]]:
    """An object's own entry, and the labelled entries inside it, which inherit its settings."""
    reader = _ObjectReader()
    reader.visit(tree, "", "", 0)
    reader.own.settle()
    SETTINGS.check(len(reader.own.config) * len(reader.labelled))
    for entry in reader.labelled:
        entry.config = reader.own.config | entry.config
    return reader.own, reader.labelled


class _ObjectReader:
    def __init__(self) -> None:
        self.own = Entry()
        self.labelled: list[Entry] = []

    def visit(self, tree: Mapping[Any, Any], prefix: str, parent: str, depth: int) -> None:
        """Read one object. `prefix` leads its names, and `parent` is the key that held it."""
        nested: dict[str, Any] = {}
        among_results = depth > 0 and keys.holds_results(parent)
        for key, value in tree.items():
            if isinstance(value, _NESTED):
                nested[str(key).strip()] = value
            else:
                self.own.add(prefix + str(key).strip(), value, among_results)
        if nested:
            DEPTH.check(depth)
            self._visit_nested(nested, prefix, parent, depth + 1)

    def _visit_nested(self, nested: dict[str, Any], prefix: str, parent: str, depth: int) -> None:
        if table := nested_tables.column_oriented(nested):
            self._take(_read_keyed(Rows.from_columns(table)), prefix)
            return
        if items := nested_tables.records_by_id(nested):
            self._take(read_table(Rows(items)), prefix)
            return
        members = self._members(nested, parent)
        if members:
            self._read_members(members, prefix, parent)
        lists: dict[str, list[Any]] = {}
        for key, value in nested.items():
            if key in members:
                continue
            if isinstance(value, dict) and (listed := nested_tables.numbered_values(key, value)):
                lists[key] = listed
            elif isinstance(value, dict):
                self._visit_child(key, value, prefix, depth)
            elif value and all(isinstance(item, dict) for item in value):
                self._visit_records(key, value, prefix, depth)
            else:
                lists[key] = value
        if lists:
            table = read_number_lists(self.own, lists, prefix, parent)
            if table:
                self._take(read_table(Rows.from_columns(table)), prefix)

    def _members(self, nested: dict[str, Any], parent: str) -> dict[str, Any]:
        """The children that are alike, each one arm, task, seed or step."""
        if keys.are_classes(nested):
            return {}
        members = sibling_keys.alike_children(nested, parent)
        if not members or keys.is_breakdown(parent, members):
            return {}
        # Beside a total of the same name, they are its parts, unless their key says otherwise.
        totals = {leaf(name) for name, _ in self.own.metrics if role_of(name) == "score"}
        is_part = not totals.isdisjoint(sibling_keys.number_names(next(iter(members.values()))))
        if (
            is_part
            and sibling_keys.member_kind(parent, members) == ""
            and not mostly(is_method, members)
        ):
            return {}
        return members

    def _read_members(self, members: dict[str, Any], prefix: str, parent: str) -> None:
        kind = sibling_keys.member_kind(parent, members)
        if kind == "step" and all(isinstance(child, dict) for child in members.values()):
            records = [{"step": keys.number_in(key), **child} for key, child in members.items()]
            self._take(read_table(Rows(sorted(records, key=lambda r: r["step"]))), prefix)
            return
        metric = parent if role_of(parent) in METRIC_ROLES else UNNAMED_SCORE
        if grid := nested_tables.grid_records(members, metric):
            self._take(_read_keyed(Rows(grid)), prefix.removesuffix(f"{metric}."))
            return
        for key, child in members.items():
            own, labelled = read_object(child if isinstance(child, dict) else {"": child})
            if (
                (kind == sibling_keys.DATA or label_kind(kind) == "conditions")
                and not labelled
                and keys.is_plain(key)
            ):
                self.own.take(own, condition=key)
                continue
            labels = keys.labels_of(key, "" if kind == sibling_keys.DATA else kind)
            for entry in [own, *labelled]:
                entry.labels = labels + entry.labels
            keep_own = own.metrics or own.unnamed or not labelled
            self._take([own, *labelled] if keep_own else labelled, prefix)

    def _visit_child(self, key: str, child: dict[Any, Any], prefix: str, depth: int) -> None:
        if keys.holds_settings(key, child):
            self.own.config |= flatten(child, keys.settings_prefix(prefix, key), depth)
        elif (centre := keys.centre_of(child)) and role_of(prefix + key) != "setting":
            self._read_statistics(prefix + keys.stated_name(key, child), child, centre)
        elif records := nested_tables.numbers_by_label(key, child) or _grid_of(key, child):
            self._take(_read_keyed(Rows(records)), prefix)
        else:
            self.visit(child, prefix if keys.is_wrapper(key) else f"{prefix}{key}.", key, depth)

    def _read_statistics(self, name: str, statistics: dict[Any, Any], centre: str) -> None:
        """`{"mean": 0.9, "std": 0.1}` under a metric's name is that metric."""
        self.own.add(name, statistics[centre], among_results=True)
        for key, value in statistics.items():
            if key != centre and not isinstance(value, dict | list):
                self.own.add(f"{name}.{key}", value, among_results=True)

    def _visit_records(self, key: str, records: list[Any], prefix: str, depth: int) -> None:
        if keys.holds_settings(key, {}) or keys.is_breakdown(key, {}):
            return
        if len(records) == 1 and not any(role_of(str(name)) == "step" for name in records[0]):
            self._visit_child(key, records[0], prefix, depth)
            return
        entries = read_table(Rows(records))
        if key and not keys.is_wrapper(key) and not re.search("hist|log|curve", key.lower()):
            is_stated = any(role_of(name) in METRIC_ROLES for name, _ in self.own.metrics)
            prefix = f"{prefix}{key}." if keys.names_split(key) or is_stated else prefix
        self._take(entries, prefix)

    def _take(self, entries: list[Entry], prefix: str) -> None:
        for entry in entries:
            if entry.labels:
                if keys.names_split(prefix):
                    entry.rename(prefix)
                elif prefix and label_kind(prefix.rstrip(".")) != "arms":
                    entry.labels = (("", prefix.rstrip(".")), *entry.labels)
                self.labelled.append(entry)
            else:
                if not any(metric.basis == "samples" for metric in entry.metrics.values()):
                    entry.rename(prefix)
                self.own.take(entry)
