"""A Markdown file, a LaTeX file or a notebook, by its suffix."""

from __future__ import annotations

import os
import re

from hermes_nb.errors import Unreadable
from hermes_nb.formats.written.latex import latex_tables
from hermes_nb.formats.written.markdown import could_have_tables, markdown_tables
from hermes_nb.formats.written.notebooks import Document, parse_notebook
from hermes_nb.limits import WRITEUP_MB, WRITTEN_CELLS
from hermes_nb.text import read_text

MARKDOWN = (".md", ".markdown")
LATEX = (".tex",)


def read_document(path: str | os.PathLike[str]) -> Document:
    """Any other suffix is taken for Markdown. Raises `Unreadable` or `OSError`."""
    try:
        document = _parsed(path)
    except RecursionError:
        raise Unreadable("its braces are nested too deeply, or are never closed") from None
    WRITTEN_CELLS.check(sum(table.size() for table in (*document.written, *document.shown)))
    return document


def _parsed(path: str | os.PathLike[str]) -> Document:
    name = os.fspath(path).lower()
    if name.endswith(".ipynb"):
        return parse_notebook(read_text(path))
    WRITEUP_MB.check(os.path.getsize(path) / 1e6)
    text = re.sub(r"\r\n?", "\n", read_text(path))
    if name.endswith(LATEX):
        return Document(latex_tables(text))
    return Document(markdown_tables(text) if could_have_tables(text) else [])
