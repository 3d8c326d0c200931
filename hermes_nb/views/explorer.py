"""The widget behind `%runs explore`. It knows the ledger only through four callbacks."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets
import pandas as pd
from IPython.display import display

from hermes_nb.compare.report import Comparison
from hermes_nb.compare.wording import argument
from hermes_nb.errors import LedgerError, UndeclaredDirection, unknown_name
from hermes_nb.views.frames import arm_frame, comparison_of
from hermes_nb.views.html import to_html
from hermes_nb.views.page import Banner, Block, Verbatim
from hermes_nb.views.plain import to_text
from hermes_nb.views.shown import CONSOLE, NOTEBOOK, blocks_of
from hermes_nb.views.verdicts import swept_settings

_WIDGET = "application/vnd.jupyter.widget-view+json"
_CHOICES = ("project", "family", "metric", "condition", "baseline", "at", "plot", "arm", "run")
# The saved copy of the table hides while its widget lives, and appears when the widget is gone.
_STYLE = """<style>
.jp-OutputArea:has(.hermes-explorer) .jp-OutputArea-child:has(.hermes-saved),
.hermes-saved:not(.jp-OutputArea *) { display: none }
.hermes-explorer .widget-html-content { line-height: normal; min-width: 0 }
.hermes-explorer .widget-html { color: var(--jp-content-font-color1) }
</style>"""


def _dropdown(name: str, width: int = 260) -> Any:
    layout = {"width": f"{width}px"}
    return widgets.Dropdown(description=name, layout=layout, style={"description_width": "64px"})


def _row(*children: Any) -> Any:
    return widgets.HBox(children, layout={"flex_flow": "row wrap"})


def _reveal(widget: Any, is_visible: object) -> None:
    widget.layout.display = None if is_visible else "none"


class Explorer(widgets.VBox):  # type: ignore[misc]
    """Choose what to compare; the table, its banners and the plot follow.

    `frame` is the comparison on show, or None, and `command` the line that reproduces it.
    Each control is an attribute named as in `choose`.
    """

    def __init__(
        self,
        *,
        names: Callable[..., list[str]],
        compare: Callable[..., pd.DataFrame],
        detail: Callable[[str, str], pd.DataFrame],
        curves: Callable[..., pd.DataFrame],
    ) -> None:
        self._names, self._compare, self._detail, self._curves = names, compare, detail, curves
        self.frame: pd.DataFrame | None = None
        self._directions: dict[str, str] = {}
        self._blocks: list[Block] = []
        self._saved_copies: list[Any] = []
        self._is_busy = False
        super().__init__(self._build())
        self.add_class("hermes-explorer")
        with self._quietly():
            self._offer(self.project, names("project"))
        self._changed("project")

    def _build(self) -> list[Any]:
        self.project, self.family = _dropdown("project"), _dropdown("family")
        self.metric, self.condition = _dropdown("metric"), _dropdown("condition")
        self.baseline, self.plot = _dropdown("baseline"), _dropdown("plot")
        self.arm, self.run = _dropdown("open arm"), _dropdown("run", 420)
        style = {"description_width": "64px", "button_width": "88px"}
        self.at = widgets.ToggleButtons(options=["final", "best"], description="value", style=style)
        for name in _CHOICES:
            getattr(self, name).observe(lambda _, name=name: self._changed(name), "value")
        self.lower = widgets.Button(description="Lower is better")
        self.higher = widgets.Button(description="Higher is better")
        self.lower.on_click(lambda _: self._rank_with("lower"))
        self.higher.on_click(lambda _: self._rank_with("higher"))
        self._buttons = _row(self.lower, self.higher)
        self._table, self._line, self._opened, self._no_plot = (widgets.HTML() for _ in range(4))
        self._image = widgets.Image(format="png", layout={"max_width": "100%", "margin": "4px 0"})
        return [
            _row(self.project, self.family, self.metric),
            _row(self.condition, self.baseline, self.at),
            self._table,
            self._buttons,
            self._line,
            _row(self.plot, self.arm, self.run),
            self._opened,
            self._no_plot,
            self._image,
            widgets.HTML(_STYLE, layout={"display": "none"}),
        ]

    def choose(self, **choices: str | None) -> None:
        """Set controls from code: `project`, `family`, `metric`, `condition`, `baseline`, `at`,
        `plot`, `arm` and `run`."""
        for name in set(choices).difference(_CHOICES):
            raise unknown_name("control", name, _CHOICES)
        for name in (name for name in _CHOICES if name in choices):
            control, wanted = getattr(self, name), choices[name]
            offered = [each[1] if isinstance(each, tuple) else each for each in control.options]
            if wanted not in offered:
                raise unknown_name(name, str(wanted), filter(None, offered))
            control.value = wanted

    @property
    def command(self) -> str:
        if self.family.value is None:
            return "%runs scan DIR"
        keywords = self._keywords()
        if keywords.pop("where", None):
            keywords["where"] = f"condition={self.condition.value}"
        flags = (f"--{name} {argument(value)}" for name, value in keywords.items())
        return " ".join(["%runs compare", argument(self.family.value), *flags])

    def _keywords(self) -> dict[str, Any]:
        keywords = {
            "project": self.project.value,
            "metric": self.metric.value,
            "direction": self._directions.get(self.metric.value),
            "baseline": self.baseline.value,
            "at": "best" if self.at.value == "best" else None,
            "where": None if self.condition.value is None else {"condition": self.condition.value},
        }
        return {name: value for name, value in keywords.items() if value is not None}

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Controls that are set in here do not each start a comparison of their own."""
        self._is_busy = True
        try:
            yield
        finally:
            self._is_busy = False

    def _offer(self, control: Any, names: Sequence[str], none: str | None = None) -> None:
        """New options. The choice stays if it is still among them."""
        chosen = control.value
        options = [*([(none, None)] if none else []), *((name, name) for name in names)]
        if list(control.options) != options:
            control.options = options
        values = [value for _, value in options]
        control.index = values.index(chosen) if chosen in values else 0 if values else None

    def _rank_with(self, direction: str) -> None:
        self._directions[self.metric.value] = direction
        self._changed("metric")

    def _changed(self, name: str) -> None:
        if self._is_busy:
            return
        with self._quietly():
            if name == "project":
                self._offer_families()
            if name in ("project", "family"):
                self._start_family()
            if name not in ("plot", "arm", "run"):
                self._rank()
            if name != "plot":
                self._open_arm()
            if name not in ("arm", "run"):
                self._draw()

    def _offer_families(self) -> None:
        project = self.project.value
        families = self._names("family", project) if project else []
        self._offer(self.family, families)
        # Start with a family that has something to compare.
        contested = (name for name in families[:20] if len(self._names("arm", project, name)) > 1)
        self.family.value = next(contested, self.family.value)

    def _start_family(self) -> None:
        place = (self.project.value, self.family.value)
        self._offer(self.metric, self._names("metric", *place) if all(place) else [])
        self._offer(self.condition, self._names("condition", *place) if all(place) else [], "all")
        self.condition.disabled = len(self.condition.options) < 2
        self.metric.index = None  # so that the comparison picks its default
        self.at.value = "final"
        for control in (self.baseline, self.arm):
            self._offer(control, [], "none")

    def _rank(self) -> None:
        self.frame = None
        asks = False
        try:
            if self.family.value is None:
                raise LedgerError("There are no runs yet. Read a folder with %runs scan DIR.")
            self.frame = self._compare(self.family.value, **self._keywords())
        except UndeclaredDirection as error:
            asks = True
            self._show_metric(error.metric)
            question = (
                f"Is a lower or a higher {self.metric.value} better? A button ranks this view; "
                f"%runs direction {argument(self.metric.value)} lower (or higher) keeps it."
            )
            self._blocks = [Banner("Direction", "info", question, is_headline=True)]
        except LedgerError as error:
            self._blocks = [Banner("No ranking", "warn", str(error), is_headline=True)]
        comparison = self._comparison()
        if comparison is not None:
            self._show_metric(comparison.metric)
            arms = list(dict.fromkeys(row.arm for row in comparison.rows))
            self._offer(self.baseline, arms, "none")
            self._offer(self.arm, arms, "none")
            sweeps = [f"against {key}" for key in swept_settings(comparison)]
            self._offer(self.plot, ["arms", "curves", *sweeps, "none"])
        self._publish(asks)

    def _show_metric(self, metric: str) -> None:
        offered = [name for name, _ in self.metric.options]
        if metric:
            self._offer(self.metric, offered if metric in offered else [*offered, metric])
            self.metric.value = metric

    def _comparison(self) -> Comparison | None:
        return None if self.frame is None else comparison_of(self.frame)

    def _publish(self, asks: bool) -> None:
        blocks = self._blocks if self.frame is None else blocks_of(self.frame, NOTEBOOK)
        self._table.value = to_html(blocks)
        self._line.value = to_html([Verbatim(self.command)]) if self.frame is not None else ""
        _reveal(self._buttons, asks or self.metric.value in self._directions)
        for control in (self.plot, self.arm):
            _reveal(control, self.frame is not None)
        for copy in self._saved_copies:
            copy.update(self._still(), raw=True)

    def _open_arm(self) -> None:
        comparison, arm = self._comparison(), self.arm.value
        self._opened.value = ""
        _reveal(self.run, comparison and arm)
        if comparison is None or arm is None:
            return
        runs = arm_frame(comparison, arm)
        self._offer(self.run, list(dict.fromkeys(runs["name"])))
        blocks = blocks_of(runs, NOTEBOOK)
        if self.run.value is not None:
            try:
                blocks += blocks_of(self._detail(self.project.value, self.run.value), NOTEBOOK)
            except LedgerError as error:
                blocks.append(Banner("No details", "warn", str(error)))
        self._opened.value = to_html(blocks)

    def _draw(self) -> None:
        comparison = self._comparison()
        picture, problem = b"", ""
        if comparison is not None and self.plot.value != "none":
            try:
                picture = self._picture(comparison)
            except LedgerError as error:
                problem = to_html([Banner("No plot", "quiet", str(error))])
        self._image.value, self._no_plot.value = picture, problem
        _reveal(self._image, picture)

    def _picture(self, comparison: Comparison) -> bytes:
        from hermes_nb.views import canvas, curve_plots, plots

        figure, kind = canvas.detached_figure(), self.plot.value
        if kind == "arms":
            plots.plot_arms(comparison, None, figure)
        elif kind == "curves":
            points = self._curves(self.family.value, comparison.metric, project=self.project.value)
            curve_plots.plot_curves(points, self.condition.value, figure, comparison)
        else:
            plots.plot_sweep(comparison, kind.removeprefix("against "), None, figure)
        self._image.layout.width = f"{figure.get_figwidth() * 96:.0f}px"
        figure.savefig(picture := io.BytesIO(), format="png", dpi=144)
        return picture.getvalue()

    def _still(self) -> dict[str, str]:
        """The view without its controls, for a notebook that is read with no kernel."""
        frame, line = self.frame, Verbatim(self.command)
        page = self._blocks if frame is None else [*blocks_of(frame, NOTEBOOK), line]
        text = self._blocks if frame is None else [*blocks_of(frame, CONSOLE), line]
        return {
            "text/html": f'<div class="hermes-saved">{to_html(page)}</div>',
            "text/plain": to_text(text, CONSOLE.width),
        }

    def __repr__(self) -> str:
        return f"<Explorer: {self.command}>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {**super()._repr_mimebundle_(**options), **self._still()}

    def _ipython_display_(self) -> None:
        # Two outputs: JupyterLab shows an error for a dead widget, not that output's other forms.
        forms = self._repr_mimebundle_()
        show: Callable[..., Any] = display
        show({_WIDGET: forms.pop(_WIDGET), "text/plain": repr(self)}, raw=True)
        if handle := show(forms, raw=True, display_id=True):
            self._saved_copies.append(handle)
