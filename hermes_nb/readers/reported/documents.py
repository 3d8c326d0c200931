"""Markdown files, LaTeX files and notebooks to runs."""

from __future__ import annotations

from collections.abc import Container, Iterator

from hermes_nb.adapter import Tree, Unit
from hermes_nb.formats.written.documents import LATEX, MARKDOWN, read_document
from hermes_nb.model import Reading, Remark, replace
from hermes_nb.readers import naming
from hermes_nb.readers.reported.outputs import read_outputs
from hermes_nb.readers.reported.stacking import block_runs
from hermes_nb.readers.reported.tables import read_tables

WRITEUP, NOTEBOOK = "writeup", "notebook"
NOTHING_SHOWN = "it shows no table of scores"


def claim_texts(tree: Tree) -> Iterator[Unit]:
    return _claim(tree, (*MARKDOWN, *LATEX))


def claim_notebooks(tree: Tree) -> Iterator[Unit]:
    return _claim(tree, (".ipynb",))


def _claim(tree: Tree, suffixes: tuple[str, ...]) -> Iterator[Unit]:
    for path in [path for path in tree.files() if path.lower().endswith(suffixes)]:
        name = path.rpartition("/")[2].lower()
        if not name.startswith((".", "~$")):
            is_other = naming.is_named_as_tool_file(path) and not name.startswith("readme")
            if not is_other and ".ipynb_checkpoints/" not in path:
                yield Unit(tree.root, path, (path,))


def read(unit: Unit, _detailed: Container[str]) -> Reading:
    path = unit.key
    document = read_document(unit.path(path))
    written = read_tables(document.written, path)
    shown, faults = read_outputs(document, path)
    runs = block_runs(path, [*written, *shown])
    places = {block.place for block in written}
    runs = [replace(run, adapter=WRITEUP) if run.place in places else run for run in runs]
    faults += (fault for block in (*written, *shown) for fault in block.faults)
    faults += (
        f"the table at {table.place} was not read: {table.fault}"
        for table in document.written
        if table.fault
    )
    remarks = [Remark(path, fault) for fault in faults]
    return Reading(runs, remarks if runs or remarks else [Remark(path, NOTHING_SHOWN, False)])
