"""Any frame as a table for a paper or a pull request."""

from __future__ import annotations

import re
from dataclasses import replace

import pandas as pd

from hermes_nb.compare.across.panel import parts_of
from hermes_nb.compare.report import Comparison
from hermes_nb.errors import LedgerError
from hermes_nb.views import typesetting
from hermes_nb.views.effects import Effects
from hermes_nb.views.formatting import lined_up, shown_setting, without_roots
from hermes_nb.views.frames import comparison_of
from hermes_nb.views.listing import Listing, cell_texts, is_numeric
from hermes_nb.views.main_table import MainTable, entries, legend
from hermes_nb.views.page import UNKNOWN
from hermes_nb.views.provenance import provenance_of
from hermes_nb.views.shown_frame import view_of, with_nones
from hermes_nb.views.typesetting import PrintedCell, Table
from hermes_nb.views.verdicts import captions, measure, row_digits

_MARKDOWN_CHARACTERS = 152
_MOST_TOLD_VERDICTS = 6


def to_latex(frame: pd.DataFrame, caption: str | None = None, label: str | None = None) -> str:
    """One table, which turns, shrinks or continues so that it fits the page."""
    if label is not None and not re.fullmatch(r"[\w:.\-/+ ]+", label, re.ASCII):
        raise LedgerError(f"{label!r} cannot be a LaTeX label. Use one like tab:ablation.")
    return typesetting.latex(_forms(frame, caption), label)


def to_markdown(frame: pd.DataFrame, caption: str | None = None) -> str:
    table = typesetting.narrow_enough(_forms(frame, caption), _MARKDOWN_CHARACTERS)
    return typesetting.markdown(table)


def _forms(frame: pd.DataFrame, caption: str | None) -> list[Table]:
    if isinstance(view := view_of(frame), MainTable):
        return replace(view, caption=caption or view.caption).forms()
    if isinstance(view, Effects):
        return [view.printed(caption)]
    comparison = comparison_of(frame)
    if comparison is None:
        return [_plain_table(frame, caption)]
    if len(comparison.verdicts) == 1:
        return [_ranking(comparison, caption)]
    table = MainTable([comparison], caption=caption)
    forms = table.forms()
    if len(comparison.verdicts) > _MOST_TOLD_VERDICTS:
        return [replace(form, notes=[*form.notes, *form.comments], comments=()) for form in forms]
    notes = _notes(comparison, forms[0], caption)
    return [replace(form, notes=notes, comments=()) for form in forms]


def _notes(comparison: Comparison, table: Table, caption: str | None) -> list[str]:
    # The user's caption need not say what the numbers are, so a note does.
    what = f"{measure(comparison)}." if caption else ""
    return list(
        filter(None, [what, *captions(comparison, comparison.verdicts), legend(table.rows)])
    )


def _ranking(comparison: Comparison, caption: str | None) -> Table:
    (part,) = parts_of([comparison])
    rows = comparison.rows
    name = comparison.shown_metric if part.verdict.condition is None else part.name
    columns = [
        ("arm", [PrintedCell(row.arm) for row in rows]),
        (name, list(entries(part).values())),
    ]

    def add(header: str, texts: list[str]) -> None:
        if any(texts):
            columns.append((header, [PrintedCell(text, True) for text in texts]))

    if comparison.overall:
        digits = row_digits(rows)
        spans = [" to ".join(map(digits, row.interval or ())) for row in rows]
        add(f"95% over {comparison.overall.interval_over}", spans)
        add("wins", [str(row.record.wins) if row.record and row.rank else "" for row in rows])
    for key in comparison.request.tune:
        add(key, [shown_setting(row.config[key]) if key in row.config else "" for row in rows])
    add("trials", [str(row.trials or "") for row in rows])
    if comparison.cost_name:
        written = lined_up([row.cost for row in rows if row.cost is not None])
        add(comparison.cost_name, [UNKNOWN if r.cost is None else written(r.cost) for r in rows])
        add("Pareto", ["front" if row.pareto else "" for row in rows])
    headers, cells = zip(*columns, strict=True)
    title = caption or f"{comparison.request.title or 'Comparison'}: {measure(comparison)}."
    table = Table(title, headers, list(zip(*cells, strict=True)))
    return replace(table, notes=_notes(comparison, table, caption))


def _plain_table(frame: pd.DataFrame, caption: str | None) -> Table:
    view = view_of(frame)
    listing = view if isinstance(view, Listing) else Listing(roots=provenance_of(frame).roots)
    if not frame.columns.is_unique:
        raise LedgerError("Two columns of this frame have the same name. Rename or drop one.")
    frame = with_nones(frame)
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    columns = [
        [
            PrintedCell(text, is_numeric(frame[name]))
            for text in cell_texts(frame, name, listing.roots)
        ]
        for name in frame
    ]
    title, *notes = (without_roots(text, listing.roots) for text in (listing.title, *listing.notes))
    rows = list(zip(*columns, strict=True))
    return Table(caption or title, list(map(str, frame)), rows, notes, stubs=min(len(columns), 1))
