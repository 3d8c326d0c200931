"""What follows from each choice in the explorer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, TypeAlias

import ipywidgets as widgets
import pandas as pd

from hermes_nb.compare.report import Comparison
from hermes_nb.errors import LedgerError, UndeclaredDirection, unknown_name
from hermes_nb.quoting import command_line
from hermes_nb.views.explorer.controls import Choice, FlagBox, Pane, reveal, row
from hermes_nb.views.explorer.picture import Picture, plot_kinds
from hermes_nb.views.explorer.roles import RoleBox
from hermes_nb.views.explorer.static_fallback import STYLE, WIDGET_CLASS, Still
from hermes_nb.views.explorer.summaries import Summaries
from hermes_nb.views.frames import arm_frame, comparison_of
from hermes_nb.views.page import Banner, Block, Quiet, Room, Title, Verbatim
from hermes_nb.views.shown_frame import NOTEBOOK, blocks_of
from hermes_nb.vocabulary.roles import is_unnamed

# In the order in which one choice limits the next.
_CHOICES = (
    "project", "family", "metric", "condition", "overall", "tune", "baseline", "at", "plot", "arm",
    "run",
)  # fmt: skip
_PINS = ("roles", "by", "per", "pattern")
_MOST_FAMILIES_TRIED = 20
FlagReader: TypeAlias = Callable[[list[str]], dict[str, Any]]  # from words to keywords


class Source(Protocol):
    """What the explorer asks of a ledger."""

    def names(
        self, kind: str, project: str | None = None, family: str | None = None
    ) -> list[str]: ...

    @property
    def compare(self) -> Callable[..., pd.DataFrame]: ...

    def metrics(self, project: str, family: str, where: dict[str, str]) -> pd.DataFrame: ...

    def detail(self, project: str | None, name: str) -> pd.DataFrame: ...

    @property
    def curves(self) -> Callable[..., pd.DataFrame]: ...

    @property
    def layout(self) -> Callable[..., pd.DataFrame]: ...


class Explorer(widgets.VBox):  # type: ignore[misc]
    """Choose what to compare; the table, its banners and the plot follow.

    `frame` is the comparison on show, or None, and `command` the line that reproduces it.
    """

    def __init__(
        self, source: Source, families: Callable[[str], list[str]], scanned: Sequence[str] = ()
    ) -> None:
        """`families` gives those of a project, the most important first."""
        self._source, self._families = source, families
        self._read_flags: FlagReader | None = None
        self._frame: pd.DataFrame | None = None
        self._comparison: Comparison | None = None
        self._refusal: list[Block] = []
        self._directions: dict[str, str] = {}  # by metric, as the two buttons gave them
        self._default_metric: str | None = None
        self._still = Still(self._page)
        self._is_busy = False
        super().__init__(self._build())
        self.add_class(WIDGET_CLASS)
        self._at.offer(["result", "final", "best"])
        self.follow_scan(scanned)
        self._flags.observe(lambda _: self._changed("flags"), "value")
        for name in _CHOICES:
            self._control(name).observe(lambda _, name=name: self._changed(name), "value")

    def _build(self) -> list[Any]:
        self._project, self._family = Choice("project"), Choice("family")
        self._metric, self._condition = Choice("metric"), Choice("condition", "all")
        self._baseline, self._at = Choice("baseline", "none"), Choice("value")
        self._summaries = Summaries()
        self._overall, self._tune = self._summaries.overall, self._summaries.tune
        self._plot, self._arm = Choice("plot"), Choice("open arm", "none")
        self._run = Choice("run", width=544)
        self._flags, self._roles = FlagBox(), RoleBox(lambda: self._changed("roles"))
        self._buttons = row(*map(self._direction_button, ("lower", "higher")))
        self._table, self._opened, self._picture = Pane(), Pane(), Picture()
        return [
            row(self._project, self._family, self._metric),
            row(self._condition, self._baseline, self._at),
            row(self._overall, self._tune),
            self._flags,
            self._roles,
            self._table,
            self._buttons,
            self._plot,
            self._picture,
            row(self._arm, self._run),
            self._opened,
            widgets.HTML(STYLE, layout={"display": "none"}),
        ]

    def _direction_button(self, direction: str) -> Any:
        def rank(_: object) -> None:
            self._directions[self._metric.value] = direction
            self._changed("metric")

        button = widgets.Button(description=f"{direction.title()} is better")
        button.on_click(rank)
        return button

    @property
    def frame(self) -> pd.DataFrame | None:
        return self._frame

    @property
    def command(self) -> str:
        if self._family.value is None:
            return "%runs scan DIR"
        flags = self._chosen()
        if "where" in flags:
            flags["where"] = f"condition={self._condition.value}"
        words: list[str] = []
        with suppress(LedgerError):  # the banner says what is wrong with them
            flags = {k: v for k, v in flags.items() if k == "where" or k not in self._typed()}
            words = self._flags.words
        tuned = flags.pop("tune", ())
        words = [
            *(w for key in ([tuned] if tuned == "none" else tuned) for w in ("--tune", key)),
            *words,
            *(w for pin in self._roles.pins.items() for w in ("--role", "=".join(pin))),
        ]
        return command_line("%runs compare", self._family.value, typed=words, **flags)

    def take_flags(self, read: FlagReader) -> None:
        """Show a box for the flags of `%runs compare`, so that any advice can be followed."""
        self._read_flags = read
        reveal(self._flags, self._family.value is not None)
        self._show()

    def follow_scan(self, scanned: Sequence[str] = ()) -> None:
        """Show the ledger as it now is, turning to the projects that were just scanned, if any."""
        self._is_busy = True
        try:
            before = self._project.value, self._family.value
            projects = self._source.names("project")
            self._project.offer(name for name in projects if self._source.names("family", name))
            fresh = [name for name in scanned if name in self._project.offered]
            if fresh and before[0] not in fresh:
                self._project.value = fresh[0]
            families = self._families(before[0]) if before[0] in projects else []
            stays = self._project.value == before[0] and before[1] in families
            if stays:
                self._family.offer(families)
        finally:
            self._is_busy = False
        self._changed("files" if stays else "project")

    def choose(self, **choices: str | None) -> None:
        """Set controls from code.

        They are `project`, `family`, `metric`, `condition`, `overall`, `tune`, `baseline`,
        `at`, `plot`, `arm` and `run`.
        """
        for name in choices:
            if name not in _CHOICES:
                raise unknown_name("control", name, _CHOICES)
        for name in sorted(choices, key=_CHOICES.index):
            control, wanted = self._control(name), choices[name]
            if wanted not in control.offered:
                raise unknown_name(name, str(wanted), filter(None, control.offered))
            control.value = wanted

    def set_role(self, axis: str, role: str) -> None:
        """Change an axis's role from code, as its menu does."""
        self._roles.choose(axis, role)

    def _control(self, name: str) -> Choice:
        control: Choice = getattr(self, f"_{name}")
        return control

    def _typed(self) -> dict[str, Any]:
        return self._read_flags(self._flags.words) if self._read_flags else {}

    def _keywords(self) -> dict[str, Any]:
        chosen, typed = self._chosen(), self._typed()
        where = chosen.get("where", {}) | typed.get("where", {})
        merged = {"where": where, "roles": typed.get("roles", {}) | self._roles.pins}
        return chosen | typed | {name: value for name, value in merged.items() if value}

    def _pins(self) -> dict[str, Any]:
        with suppress(LedgerError):  # the banner says what is wrong with the flags
            return {name: value for name, value in self._keywords().items() if name in _PINS}
        return {}

    def _chosen(self) -> dict[str, Any]:
        condition = self._condition.value
        keywords = {
            "project": self._project.value,
            "metric": self._metric.value,
            "direction": self._directions.get(self._metric.value),
            "baseline": self._baseline.value,
            "at": None if self._at.value == "result" else self._at.value,
            "where": None if condition is None else {"condition": condition},
        }
        if self._overall.value and self._metric.value == self._default_metric:
            keywords["metric"] = None  # so that a condition which lacks it takes its own
        chosen = {name: value for name, value in keywords.items() if value is not None}
        return chosen | self._summaries.keywords()

    def _changed(self, name: str) -> None:
        """Bring up to date all that depends on one control."""
        # The controls that are set along the way must not each start a comparison of their own.
        if self._is_busy:
            return
        self._is_busy = True
        try:
            if name == "project":
                self._start_project()
            if name in ("project", "family"):
                self._start_family()
            if name == "roles":
                self._start_roles()
            self._make_way_for(name)
            if name in ("project", "family", "condition", "overall", "files", "roles", "flags"):
                self._offer_conditions_and_metrics()
            if name in ("metric", "baseline", "at", "overall", "tune"):
                self._flags.drop(f"--{name}")
            if name not in ("plot", "arm", "run"):
                self._rank()
            if name in ("project", "family", "files", "roles", "flags"):
                self._show_roles()
            if name != "plot":
                self._open_arm()
            if name not in ("arm", "run"):
                self._draw()
        finally:
            self._is_busy = False

    def _make_way_for(self, name: str) -> None:
        """An overall score is of all conditions, and tuning makes other arms."""
        if name == "overall" and self._overall.value:
            self._condition.value = None
        if name == "condition" and self._condition.value is not None:
            self._overall.value = None
            self._flags.drop("--overall")
        if name == "tune":
            self._baseline.offer([])
            self._flags.drop("--baseline")

    def _start_project(self) -> None:
        project = self._project.value
        families = self._families(project) if project else []
        self._family.offer(families)
        # Start with a family that has something to compare.
        for family in families[:_MOST_FAMILIES_TRIED]:
            if len(self._source.names("arm", project, family)) > 1:
                self._family.value = family
                break

    def _start_family(self) -> None:
        for control in (self._condition, self._metric, self._baseline, self._arm):
            control.offer([])
        self._summaries.clear()
        self._default_metric = None
        self._at.value, self._flags.value, self._roles.pins = "result", "", {}
        reveal(self._at, self._family.value is not None)
        reveal(self._flags, self._family.value is not None and self._read_flags is not None)

    def _start_roles(self) -> None:
        """Other roles make other arms and conditions, and may make other metrics."""
        for control in (self._condition, self._baseline, self._arm):
            control.offer([])
        self._summaries.clear()
        if self._metric.value not in self._source.names(
            "metric", self._project.value, self._family.value
        ) or {"metric", "statistic"} & set(self._roles.pins.values()):
            self._metric.offer([])
        self._flags.drop("--role", lambda pin: pin.rpartition("=")[0] in self._roles.pins)

    def _show_roles(self) -> None:
        axes = None
        with suppress(LedgerError):  # the banner says why
            axes = self._source.layout(
                self._family.value, project=self._project.value, **self._pins()
            )
        self._roles.show(axes)

    def _offer_conditions_and_metrics(self) -> None:
        project, family, metric = self._project.value, self._family.value, self._metric.value
        if family is None:
            return
        is_pinned = bool(self._pins())  # then only the comparison knows the conditions
        if not is_pinned:
            self._condition.offer(self._source.names("condition", project, family))
            self._summaries.offer_overall(len(self._condition.offered) - 1)
        metrics = self._source.names("metric", project, family)
        if (condition := self._condition.value) is not None and not is_pinned:
            held = set(self._source.metrics(project, family, {"condition": condition})["metric"])
            metrics = [name for name in metrics if name in held]
        self._metric.offer(metrics)
        if metric not in metrics:
            self._metric.index = None  # so that the comparison picks its default

    def _rank(self) -> None:
        self._frame = self._comparison = None
        needs_direction = False
        try:
            if self._family.value is None:
                raise LedgerError("There are no runs yet. Read a folder with %runs scan DIR.")
            self._frame = self._source.compare(self._family.value, **self._keywords())
            self._comparison = comparison_of(self._frame)
        except UndeclaredDirection as error:
            needs_direction = True
            self._select_metric(error.metric)
            self._refusal = [_direction_question(self._metric.value, error)]
        except LedgerError as error:
            self._refusal = [Banner("No ranking", "warn", str(error), is_headline=True)]
        if self._comparison:
            self._follow(self._comparison)
        # With no default to show, an empty box would hide that there is a choice to make.
        self._metric.ask_if_unchosen()
        self._show()
        reveal(self._buttons, needs_direction or self._metric.value in self._directions)
        reveal(self._plot, self._comparison is not None)
        reveal(self._arm, self._comparison is not None)

    def _show(self) -> None:
        self._table.show(self._page(NOTEBOOK))
        self._still.update()

    def _follow(self, comparison: Comparison) -> None:
        """Have the controls show what was ranked, which a default or a declaration may decide."""
        asked = self._keywords()
        if "metric" not in asked:
            self._default_metric = comparison.metric
        self._select_metric(comparison.metric)
        self._summaries.follow(comparison, asked)
        if self._condition.value is None and self._pins():
            parts = comparison.overall.parts if comparison.overall else ()
            verdicts = [part.verdict for part in parts] or comparison.verdicts
            self._condition.offer(filter(None, (verdict.condition for verdict in verdicts)))
        arms = list(dict.fromkeys(each.arm for each in comparison.rows))
        self._baseline.offer(arms)
        if comparison.request.baseline in arms:
            self._baseline.value = comparison.request.baseline
        self._arm.offer(arms)
        self._plot.offer(plot_kinds(comparison))

    def _select_metric(self, metric: str) -> None:
        if metric:
            self._metric.offer(dict.fromkeys([*filter(None, self._metric.offered), metric]))
            self._metric.value = metric

    def _page(self, room: Room) -> list[Block]:
        if self._frame is None:
            return self._refusal
        way = [] if self._read_flags else [Quiet("To add a flag, run this line in a cell:")]
        return [*blocks_of(self._frame, room), *way, Verbatim(self.command)]

    def _open_arm(self) -> None:
        blocks: list[Block] = []
        if self._comparison and self._arm.value is not None:
            runs = arm_frame(self._comparison, self._arm.value)
            self._run.offer(dict.fromkeys(runs["name"]))
            blocks = [*blocks_of(runs, NOTEBOOK), *self._run_in_full()]
        self._opened.show([_as_section(block) for block in blocks])
        reveal(self._run, bool(blocks))

    def _run_in_full(self) -> list[Block]:
        if self._run.value is None:
            return []
        try:
            return blocks_of(self._source.detail(self._project.value, self._run.value), NOTEBOOK)
        except LedgerError as error:
            return [Banner("No details", "warn", str(error))]

    def _draw(self) -> None:
        if self._comparison is None or self._plot.value == "none":
            self._picture.clear()
            return
        request = self._comparison.request
        flags = self._pins() | {"project": self._project.value, "tune": request.tune or "none"}
        if request.tune or request.overall or request.normalize:  # then the curves are ranked too
            flags = self._keywords() | {"overall": request.overall, "normalize": request.normalize}
        flags |= {"metric": self._comparison.metric}
        curves = partial(self._source.curves, self._family.value, **flags)
        self._picture.draw(self._plot.value, self._comparison, self._condition.value, curves)

    def __repr__(self) -> str:
        return f"<Explorer: {self.command}>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {**super()._repr_mimebundle_(**options), **self._still.forms()}

    def _ipython_display_(self) -> None:
        self._still.display_below(self)


def _direction_question(metric: str, error: UndeclaredDirection) -> Banner:
    if error.contradiction:
        question = f"{error.contradiction} A button ranks this view."
        return Banner("Direction", "info", question, is_headline=True)
    question = f"Is a lower or a higher {metric} better? A button ranks this view"
    keeping = f"; {command_line('%runs direction', metric, 'lower')} (or higher) keeps it."
    question += "." if is_unnamed(metric) else keeping
    return Banner("Direction", "info", question, is_headline=True)


def _as_section(block: Block) -> Block:
    return replace(block, is_section=True) if isinstance(block, Title) else block
