"""A saved notebook: the tables that its author wrote, and what its cells showed."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any

from hermes_nb.errors import Unreadable
from hermes_nb.formats.documents import parse_json
from hermes_nb.formats.written.cells import WrittenTable
from hermes_nb.formats.written.html import Outline, html_tables
from hermes_nb.formats.written.markdown import markdown_tables

_USES_LEDGER = re.compile(r"hermes[_-]nb|%(?:runs|corpus)\b|\.ledger\b")
_PREVIEW = re.compile(r"\.(?:head|tail|sample|describe|info|corr)\([^()]*\)\)?\s*$")
_ASSIGNED = re.compile(
    r"^[ \t]*(?:for |with .* as )?(\w+(?:, *\w+)*)(?: *=(?!=)| in |:$)", re.MULTILINE
)


@dataclass(frozen=True)
class Printed:
    """The text that one cell printed."""

    cell: int
    headings: tuple[str, ...]
    text: str


@dataclass
class Document:
    written: list[WrittenTable] = field(default_factory=list)  # in Markdown cells
    shown: list[WrittenTable] = field(default_factory=list)  # among the outputs
    printed: list[Printed] = field(default_factory=list)


def parse_notebook(text: str) -> Document:
    """What the ledger itself showed is left out, and so is a first look at a frame."""
    try:
        return _notebook(parse_json(text)["cells"])
    except (KeyError, TypeError, AttributeError):
        raise Unreadable("it is not a notebook of format 4; save it from Jupyter") from None


def _notebook(cells: list[dict[str, Any]]) -> Document:
    notebook, outline = Document(), Outline()
    ours: set[str] = set()  # the variables that hold what the ledger gave
    for number, cell in enumerate(cells, 1):
        source = "".join(cell.get("source", ()))
        if cell.get("cell_type") == "markdown":
            notebook.written += (replace(t, cell=number) for t in markdown_tables(source, outline))
        elif _USES_LEDGER.search(source) or not ours.isdisjoint(re.findall(r"\w+", source)):
            ours.update(re.findall(r"\w+", " ".join(_ASSIGNED.findall(source))))
            ours.update(re.findall(r"\w+", " ".join(_imported(source))))
        elif outputs := cell.get("outputs"):
            _add_outputs(notebook, outputs, number, outline, bool(_PREVIEW.search(source[-200:])))
    return notebook


def _imported(source: str) -> list[str]:
    return re.findall(r"(?:from hermes_nb\S* import|import hermes_nb as) (.*)", source)


def _add_outputs(
    notebook: Document, outputs: list[Any], number: int, outline: Outline, is_preview: bool
) -> None:
    texts = []
    for output in outputs:
        data = output.get("data", {})
        html, markdown = ("".join(data.get(kind, ())) for kind in ("text/html", "text/markdown"))
        if "text" in output:
            texts.append("".join(output["text"]))
        elif is_preview:
            continue
        elif "<table" in html or markdown:
            tables = html_tables(html, Outline()) if html else markdown_tables(markdown)
            above = "".join(texts[-1:]).strip().rpartition("\n")[2].strip(" =-#*:")
            notebook.shown += (
                replace(t, headings=outline.headings, caption=t.caption or above[:100], cell=number)
                for t in tables
            )
        elif not any(kind.startswith("image/") for kind in data):
            texts.append("\n" + "".join(data.get("text/plain", ())) + "\n")
    if (text := "".join(texts)).strip():
        notebook.printed.append(Printed(number, outline.headings, text))
