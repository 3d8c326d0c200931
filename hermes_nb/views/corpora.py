"""Corpora, their measurements and what scripts say of them, as frames."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from hermes_nb.compare.wording import counted
from hermes_nb.corpus.catalog import Corpus
from hermes_nb.corpus.detection import Clue
from hermes_nb.corpus.identity.banners import overlap_text
from hermes_nb.corpus.identity.facts import FIELDS, Fact
from hermes_nb.corpus.verifying import Check
from hermes_nb.errors import listing
from hermes_nb.model import Measurement, Overlap
from hermes_nb.views.frames import table

_LISTED = ("source", "config", "tokenizer", "seq_len")
_ALWAYS_SHOWN = (*_LISTED, "version", "vocab_size", "path", "fingerprint")
_NONE = "No corpus is known. %corpus scan --data DIR measures one, and corpora.toml declares one."
_COUNTS = ("n_records", "n_tokens", "n_bytes")


def _cell(field: str, values: Sequence[str | None]) -> str | int | None:
    if len(values) > 1:
        return listing((value or "?" for value in values), 4)
    return int(values[0]) if values[0] and field == "seq_len" else values[0]


def _fingerprint_kind(corpus: Corpus) -> str | None:
    kinds: list[str] = [measurement.kind for measurement in corpus.measurements]
    kinds += [fact.kind for fact in corpus.facts() if fact.field == "fingerprint"]
    return listing(dict.fromkeys(kinds)) or None


def _split_names(corpus: Corpus) -> str | None:
    names = [split for split, _, _ in corpus.entry.split_counts()] if corpus.entry else []
    names += [split.name for measurement in corpus.measurements for split in measurement.splits]
    return listing(dict.fromkeys(names), 4) or None


def list_frame(corpora: Sequence[Corpus], projects: Mapping[str, str], silent: int) -> pd.DataFrame:
    """`projects` gives each root's name. `silent` runs are known to have seen none of these."""
    rows = [
        {
            "name": corpus.name,
            "project": projects.get(corpus.root, ""),
            "runs": len(corpus.runs),
            **{field: _cell(field, corpus.values(field)) for field in _LISTED},
            "splits": _split_names(corpus),
            "fingerprint_kind": _fingerprint_kind(corpus),
            "basis": ", ".join(corpus.grades),
        }
        for corpus in corpora
    ]
    notes = [f"Conflict in {c.name}: {conflict}." for c in corpora for conflict in c.conflicts]
    if any(corpus.is_inferred for corpus in corpora):
        notes.append("An inferred corpus is only what a script suggests; corpora.toml confirms it.")
    if silent:
        notes.append(f"{silent:,} {'run does' if silent == 1 else 'runs do'} not record any data.")
    columns = ["name", "project", "runs", *_LISTED, "splits", "fingerprint_kind", "basis"]
    return table(rows, columns, title="Corpora", notes=notes, empty=_NONE, roots=projects)


def show_frame(corpora: Sequence[Corpus], projects: Mapping[str, str]) -> pd.DataFrame:
    """Several corpora of one name are told apart by a `project` column."""
    rows = [
        {"project": projects.get(corpus.root, ""), **row}
        for corpus in corpora
        for row in _field_rows(corpus)
    ]
    notes = [f"Conflict: {conflict}." for corpus in corpora for conflict in corpus.conflicts]
    for measurement in {m.path: m for corpus in corpora for m in corpus.measurements}.values():
        notes += measurement.notes
        notes += [f"{overlap_text(o)}." for o in measurement.overlaps if o.in_train]
    columns = ["field", "value", "grade", "evidence", "runs"]
    if len({corpus.root for corpus in corpora}) > 1:
        columns.insert(0, "project")
    title = f"{corpora[0].name}: {counted(sum(len(corpus.runs) for corpus in corpora), 'run')}"
    return table(rows, columns, title=title, notes=notes, roots=projects)


def _row(field: str, value: object, grade: str, evidence: str, runs: object = "") -> dict[str, Any]:
    text = None if value is None else str(value)
    return {"field": field, "value": text, "grade": grade, "evidence": evidence, "runs": str(runs)}


def _field_rows(corpus: Corpus) -> Iterator[dict[str, Any]]:
    # Runs that say one thing in a file each are one row.
    merged: dict[tuple[str, str, str], tuple[Fact, list[str], list[int]]] = {}
    for fact, runs in corpus.facts().items():
        name = (
            fact.kind if fact.field == "other" else ".".join(filter(None, (fact.role, fact.field)))
        )
        _, places, counts = merged.setdefault((name, fact.value, fact.grade), (fact, [], []))
        places.append(fact.evidence)
        counts.append(runs)
    for field in FIELDS:
        rows = [
            _row(name, value, grade, listing(places, 2), min(sum(counts), len(corpus.runs)))
            for (name, value, grade), (fact, places, counts) in merged.items()
            if fact.field == field
        ]
        for measurement in corpus.measurements if field in ("path", "fingerprint") else ():
            value = measurement.path if field == "path" else measurement.fingerprint
            how = "%corpus scan" if field == "path" else measurement.kind
            rows.insert(
                sum(r["grade"] == "declared" for r in rows), _row(field, value, "measured", how)
            )
        yield from rows
        if not rows and field in _ALWAYS_SHOWN:
            yield _row(field, None, "", "")
    if entry := corpus.entry:
        for key, given in entry.declared.items():
            if key in ("text", "dtype", "notes", "aliases", "ignore") or key.startswith("splits."):
                yield _row(key, given.value, "declared", given.where)
    for measurement in corpus.measurements:
        for split in measurement.splits:
            for count in _COUNTS:
                if (number := getattr(split, count)) is not None:
                    yield _row(f"splits.{split.name}.{count}", number, "measured", measurement.path)


def measurement_frame(
    measurement: Measurement, notes: Iterable[str], roots: Iterable[str]
) -> pd.DataFrame:
    rows = [
        {
            "name": measurement.name,
            "split": split.name,
            "role": split.role,
            "format": ", ".join(split.formats).replace("text", "text lines") or None,
            "n_files": split.n_files,
            **{count: getattr(split, count) for count in _COUNTS},
            "fingerprint_kind": measurement.kind,
            "detail": split.detail,
        }
        for split in measurement.splits
    ]
    columns = [name for name in rows[0] if name != "detail" or any(row[name] for row in rows)]
    # Dates differ from one copy to the next, so their fingerprint is of no use to a reader.
    how = "sizes and dates; --hash reads the content"
    how = how if measurement.kind == "size_mtime" else f"sha256 {measurement.fingerprint[:16]}"
    title = f"{measurement.name}: {measurement.path}, {how}"
    return table(rows, columns, title=title, notes=[*measurement.notes, *notes], roots=roots)


def verify_frame(
    checks: Sequence[tuple[Corpus, Check]], projects: Mapping[str, str]
) -> pd.DataFrame:
    """Corpora of several projects are told apart by a `project` column."""
    rows = [
        {
            "name": corpus.name,
            "project": projects.get(corpus.root, ""),
            "check": check.kind,
            **check._asdict(),
        }
        for corpus, check in checks
    ]
    columns = ["name", "check", "result", "path", "note"]
    if len({corpus.root for corpus, _ in checks}) > 1:
        columns.insert(1, "project")
    return table(rows, columns, title="Corpus checks", empty=_NONE, roots=projects)


def detect_frame(
    clues: Sequence[Clue], title: str, notes: Iterable[str], root: str
) -> pd.DataFrame:
    rows = [
        {
            "field": clue.field,
            "value": clue.value,
            "grade": "stated" if clue.is_stated else "hint",
            "evidence": clue.evidence,
            "note": clue.doubt,
        }
        for clue in clues
    ]
    columns = ["field", "value", "grade", "evidence", "note"]
    empty = "Its syntax states no dataset, tokenizer or length. corpora.toml can declare them."
    return table(rows, columns, title=title, notes=notes, empty=empty, roots=[root])


def overlap_frame(name: str, overlaps: Sequence[Overlap], notes: Sequence[str]) -> pd.DataFrame:
    rows = [
        {
            "name": name,
            "split": overlap.split,
            "records": overlap.records,
            "in_train": overlap.in_train,
            "share": overlap.in_train / overlap.records,
            "skipped": overlap.skipped,
            "examples": ", ".join(overlap.examples),
        }
        for overlap in overlaps
    ]
    told = [f"{overlap_text(o)}; exact match on {o.matched_on}." for o in overlaps if o.in_train]
    if not told:
        told = [
            f"No exact duplicates on {overlaps[0].matched_on}. Near duplicates were not sought."
        ]
    if skipped := sum(overlap.skipped for overlap in overlaps):
        told.append(f"Blank or very short records and headings were skipped: {skipped:,}.")
    return table(
        rows, list(rows[0]), title=f"{name}: held-out records in train", notes=[*told, *notes]
    )
