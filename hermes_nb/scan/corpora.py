"""A project's rows of the `corpora` table."""

from __future__ import annotations

from collections.abc import Sequence

from hermes_nb.corpus.catalog import Catalog, Corpus, corpora_of
from hermes_nb.model import Run, replace
from hermes_nb.store.records import CorpusRow, Project

_FIELDS = ("source", "config", "tokenizer", "vocab_size", "seq_len")


def corpus_rows(project: Project, runs: Sequence[Run]) -> list[CorpusRow]:
    """What drivers only suggest gets no row, so those runs' `corpus_id` stays NULL."""
    catalog = Catalog({project.root: project.folders})
    corpora = corpora_of(catalog, [project.root], (replace(run, root=project.root) for run in runs))
    return [_row(corpus) for corpus in corpora if corpus.grades != ["inferred"]]


def _row(corpus: Corpus) -> CorpusRow:
    columns = {field: _only(corpus.values(field)) for field in _FIELDS}
    columns["source_path"] = _only(corpus.values("path"))
    splits: dict[str, dict[str, int]] = {}
    if entry := corpus.entry:
        columns["notes"] = entry.get("notes")
        columns["fingerprint"] = entry.get("fingerprint")
        columns["fingerprint_kind"] = entry.get("fingerprint") and "declared"
        for split, count, given in entry.split_counts():
            splits.setdefault(split, {})[count] = given.value
    return CorpusRow(corpus.name, columns, splits, corpus.runs)


def _only(values: Sequence[str | None]) -> str | None:
    return values[0] if len(values) == 1 else None
