"""The static table that stands in for the widget once its kernel is gone.

It is an output of its own, because JupyterLab shows an error for a dead widget, and not the other
forms of that output.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from IPython.display import display

from hermes_nb.views.html import to_html
from hermes_nb.views.page import Block, Room
from hermes_nb.views.plain import to_text
from hermes_nb.views.shown_frame import CONSOLE, NOTEBOOK

WIDGET_CLASS = "hermes-explorer"
# This lives inside the widget, so it hides the table for exactly as long as the widget is there.
STYLE = """<style>
.jp-OutputArea:has(.hermes-explorer) .jp-OutputArea-child:has(.hermes-saved),
.hermes-saved:not(.jp-OutputArea *) { display: none }
.hermes-explorer .widget-html-content { line-height: normal; min-width: 0 }
.hermes-explorer .widget-html { color: var(--jp-content-font-color1) }
.hermes-explorer table :is(td, th) { padding: 4px 8px }
</style>"""
_WITHOUT_KERNEL = "Run this cell for the explorer's controls. Its last view:"
_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


class Still:
    def __init__(self, blocks: Callable[[Room], Sequence[Block]]) -> None:
        self._blocks = blocks
        self._outputs: list[Any] = []

    def forms(self) -> dict[str, str]:
        return {
            "text/html": f'<div class="hermes-saved">{to_html(self._blocks(NOTEBOOK))}</div>',
            "text/plain": to_text(self._blocks(CONSOLE), CONSOLE.width),
        }

    def display_below(self, widget: Any) -> None:
        show: Callable[..., Any] = display
        forms = widget._repr_mimebundle_()
        show({_WIDGET_VIEW: forms.pop(_WIDGET_VIEW), "text/plain": _WITHOUT_KERNEL}, raw=True)
        if output := show(forms, raw=True, display_id=True):
            self._outputs.append(output)

    def update(self) -> None:
        for output in self._outputs:
            output.update(self.forms(), raw=True)
