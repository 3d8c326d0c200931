"""`df.ledger`: rank, explain, plot and export any DataFrame of runs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from hermes_nb import compare as engine
from hermes_nb import layout
from hermes_nb.compare.report import Comparison, Request, Verdict
from hermes_nb.errors import LedgerError, listing, unknown_name
from hermes_nb.masking.frames import masked_frame
from hermes_nb.model import Pins, Run
from hermes_nb.model import replace as replace_fields
from hermes_nb.quoting import command_line
from hermes_nb.settings import parse_direction
from hermes_nb.views import edits, frames, paper
from hermes_nb.views.effects import Effects, effects_frame
from hermes_nb.views.main_table import MainTable
from hermes_nb.views.provenance import Again, provenance_of
from hermes_nb.views.shown_frame import view_of
from hermes_nb.views.styler import styled
from hermes_nb.views.verdicts import condition_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas.io.formats.style import Styler

Names = str | Sequence[str] | None
_KINDS = ("arms", "ranks", "profile", "cost", "effects")


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


class LedgerAccessor:
    """`df.ledger`: rank, explain, plot and export any DataFrame of runs.

    On a comparison, its members describe that. On a frame of runs they rank it first, except
    for `style`, `to_latex` and `to_markdown`, which give the rows as they are.

    Examples
    --------
    >>> df = pd.read_csv("fixtures/sweep/results.csv")
    >>> ranking = df.ledger.compare("test_accuracy", tune="lr", overall="mean")
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        # pandas 2 keeps one accessor for a frame's lifetime, so nothing derived is stored here.
        self._frame = frame

    def compare(
        self,
        metric: Names = None,
        *,
        by: Names = None,
        seed: str | None = None,
        per: Names = None,
        roles: Mapping[str, str] | None = None,
        direction: str | None = None,
        baseline: str | None = None,
        at: str | float | None = None,
        select: str | None = None,
        include: Names = None,
        overall: str | None = None,
        normalize: str | None = None,
        tune: Names = None,
        cost: str | None = None,
    ) -> pd.DataFrame:
        """Rank the arms in a frame of runs, or those that remain in an edited comparison.

        A comparison keeps the arguments that it was made with, unless they are given again.

        Parameters
        ----------
        metric
            By default, a held-out score of declared direction that most arms have. With `overall`
            it may be a list, and each condition takes the first that it has.
        by, per, seed
            The columns that make an arm, those that make a condition, and the one that tells
            replicates apart. Each is inferred when it is not given.
        roles
            A role for any axis, as in `{"try": "seed"}`. `layout` lists the axes.
        direction
            "lower" or "higher": which way is better, this once.
        include
            Further statuses to rank, such as "unfinished".
        baseline
            The arm that gaps are measured from; by default the leader.
        at
            "final", "best", a step, or the average of the curve: "mean" or "last:N". By default the
            checkpoint that the tool restored, if any, else the final one.
        select
            The metric that picks the best checkpoint, or the tuned setting. By default the ranked
            one, or its validation twin if that is a test metric.
        overall
            "mean", "median", "iqm", "geomean" or "rank": one row per arm across the conditions, and
            one verdict.
        normalize
            Score each condition from 0 to 1: "minmax", or "LOW:HIGH" with two arms or numbers.
            Without it, `overall` refuses to average unlike scales.
        tune
            Settings to pick for each arm and condition, by the mean of `select`.
        cost
            A metric, or a number among the settings, to weigh against the score.

        Returns
        -------
        DataFrame
            One row per `condition` and `arm`, best first, unrounded. `rank` is 1 for the best.
            `value`, `sd` and `seeds` are the mean, standard deviation and number of the arm's runs.
            `gap` is the difference from the baseline, with its 95% interval `gap_low` to
            `gap_high`. `step` is the median step that was scored, `corpus` the data that the arm
            saw, and `flags` the codes of its caveats. `runs` names its runs, `source_path` is the
            first one's file, and there is a `config.KEY` for each setting that differs.

            `overall` adds `conditions`, `wins`, `mean_rank`, the interval `low` to `high`, and
            `p_improve` and `p_value` against the baseline. `tune` adds `trials`. `cost` adds
            `cost`, and `pareto` for the arms that none beats on both.

        Raises
        ------
        UndeclaredDirection
            If neither `direction` nor a declaration says which way is better.

        Examples
        --------
        >>> df.ledger.compare("test_accuracy", by=["model", "inputs"], per="dataset", tune="lr")
        """
        runs, request, again = self._question(
            metric, by, seed, per, roles, direction, baseline, at, select, include, overall,
            normalize, tune, cost,
        )  # fmt: skip
        return frames.comparison_frame(again(runs, request), again)

    def _question(
        self,
        metric: Names = None,
        by: Names = None,
        seed: str | None = None,
        per: Names = None,
        roles: Mapping[str, str] | None = None,
        direction: str | None = None,
        baseline: str | None = None,
        at: str | float | None = None,
        select: str | None = None,
        include: Names = None,
        overall: str | None = None,
        normalize: str | None = None,
        tune: Names = None,
        cost: str | None = None,
    ) -> tuple[Sequence[Run], Request, Again]:
        from hermes_nb.queries.comparing import (
            as_names,
            parse_checkpoint,
            parse_statuses,
            with_fallbacks,
            with_options,
        )

        pins = layout.pins_from(roles, by=_names(by), per=_names(per), seed=seed)
        metrics = as_names(metric)
        metric = metrics[0] if metrics else None
        runs, request, again = self._runs(metric, pins)
        if metric not in (None, request.metric):
            # A direction that was given for one metric is not another's.
            request = replace(request, metric=metric, direction=None)
        request = replace(
            request,
            direction=request.direction if direction is None else parse_direction(direction),
            baseline=request.baseline if baseline is None else str(baseline),
            at=request.at if at is None else parse_checkpoint(at),
            select=select or (request.select if at is None or request.tune else None),
            include=request.include if include is None else parse_statuses(_names(include)),
        )
        request = with_fallbacks(with_options(request, overall, normalize, tune, cost), metrics)
        return runs, request, again

    def table(
        self,
        metric: Names = None,
        *,
        overall: str | None = None,
        digits: int | None = None,
        transpose: bool | None = None,
        labels: Mapping[str, str] | None = None,
        caption: str | None = None,
        macros: str | os.PathLike[str] | None = None,
        **flags: Any,
    ) -> pd.DataFrame:
        """The paper's table: arms by conditions and metrics.

        Parameters
        ----------
        metric
            One metric or several.
        overall
            Adds a column across the conditions, as in `compare`.
        digits
            The decimals on screen and in `.ledger.to_latex()`.
        transpose
            Whether the printed table has its arms across. By default, whichever way fits.
        labels
            Other names to print for arms, conditions and metrics, as in `{"mlp": "MLP"}`.
        caption
            The printed table's caption.
        macros
            A file to write each number to, as a LaTeX command.
        **flags
            The other keywords of `compare`.

        Returns
        -------
        DataFrame
            One row per `arm`, unrounded. There is a column of means for each condition and metric,
            each followed by `NAME sd`, and `overall` if it was asked for.

        Examples
        --------
        >>> df.ledger.table("test_accuracy", tune="lr", overall="mean", digits=3)
        """
        from hermes_nb.queries.tables import Looks, table_frame

        runs, request, again = self._question(metric, overall=overall, **flags)
        looks = Looks(digits, transpose, labels, caption, macros)
        return table_frame(runs, request, again, looks)

    def effects(self, metric: str | None = None, **flags: Any) -> pd.DataFrame:
        """Which factor matters: main effects and pairwise interactions.

        Parameters
        ----------
        metric
            As in `compare`.
        **flags
            The other keywords of `compare`. `by` names the factors, and `overall` takes the
            conditions together.

        Returns
        -------
        DataFrame
            One row per `term`: a level of a factor, or a pair of levels. `effect` has the 95%
            interval `low` to `high`, within its `condition`. `against` names the reference levels:
            those of `baseline`, else the control or the smallest. An effect that the design
            confounds is NaN, and `note` says with what.

        Examples
        --------
        >>> df.ledger.effects("test_accuracy", by=["model", "lr"], overall="mean")
        """
        runs, request, again = self._question(metric, **flags)
        return effects_frame(again(runs, request))

    def layout(
        self,
        metric: str | None = None,
        *,
        by: Names = None,
        seed: str | None = None,
        per: Names = None,
        roles: Mapping[str, str] | None = None,
    ) -> pd.DataFrame:
        """What varies in the frame, and what `compare` would take it for.

        Parameters
        ----------
        metric, by, seed, per, roles
            As in `compare`.

        Returns
        -------
        DataFrame
            One row per `axis`: its `origin`, its `levels` (a list), its `role`, the `basis` of that
            ("declared", "stated", "inferred" or "doubtful"), the `reason` and any `alternative`
            role.

        Examples
        --------
        >>> df.ledger.layout()
        """
        from hermes_nb.queries.layouts import axes_frame

        pins = layout.pins_from(roles, by=_names(by), per=_names(per), seed=seed)
        runs, request, again = self._runs(metric, pins)
        return axes_frame(runs, Pins(), request, getattr(again, "details", None))

    def _runs(self, metric: str | None, pins: Pins) -> tuple[Sequence[Run], Request, Again]:
        frame = self._frame
        origin = provenance_of(frame)
        if origin.comparison is not None and origin.again is not None:
            runs, request = edits.remaining(frame, origin.comparison)
            if pins:
                runs = layout.regroup(runs, pins, getattr(origin.again, "details", None))
                roles = request.roles | pins.roles
                request = replace(request, baseline=None, by=pins.by or request.by, roles=roles)
            return runs, request, origin.again
        if isinstance(view_of(frame), MainTable | Effects):
            raise LedgerError(
                "These rows are no runs. Ask this of the frame or family behind them."
            )
        if origin.comparison is not None or edits.is_ranking(frame):
            raise edits.cut_off()
        from hermes_nb.dataframes import runs_from_frame
        from hermes_nb.scan.declarations import directions_in

        runs = runs_from_frame(frame, pins, metric)
        directions = directions_in(origin.folders)
        families = listing(dict.fromkeys(run.family for run in runs if run.family), 3)
        request = Request(families, metric, directions=directions, by=pins.by, roles=pins.roles)
        given = [repr(metric)] * bool(metric) + [f"by={list(pins.by)!r}"] * bool(pins.by)
        request = replace(request, arguments="".join(f"{text}, " for text in given))
        stored = [origin.unsure.get((run.project, run.name)) for run in runs]
        if not pins and (first := next(filter(None, stored), None)):
            # The frame's columns state what was only inferred, so its doubts must come along.
            runs = [
                replace_fields(run, doubts=was.doubts, assumed=was.assumed) if was else run
                for run, was in zip(runs, stored, strict=True)
            ]
            request = replace(request, command=command_line("%runs compare", first.family or ""))
        return runs, request, origin.again or engine.compare

    def _ranked(self) -> tuple[pd.DataFrame, Comparison]:
        frame = self._frame
        if (comparison := frames.comparison_of(frame)) is not None:
            return frame, comparison
        built = provenance_of(frame).comparison
        if built is not None and edits.has_edited_values(frame, built):
            raise LedgerError(
                "The values in this comparison were edited, so its verdict no longer describes "
                "them. df.ledger.compare() ranks these arms again from their runs."
            )
        return LedgerAccessor(self.compare())._ranked()

    def _presentable(self) -> pd.DataFrame:
        """An edited comparison ranked again; any other frame as it is, but for its secrets."""
        frame = self._frame
        return self._ranked()[0] if provenance_of(frame).comparison else masked_frame(frame)

    @property
    def verdicts(self) -> list[Verdict]:
        """One verdict for each condition. `verdict` lists the fields of each.

        Examples
        --------
        >>> [each.leader for each in ranking.ledger.verdicts]
        """
        return list(self._ranked()[1].verdicts)

    @property
    def verdict(self) -> Verdict:
        """The only verdict. With several conditions, an error that names them.

        Returns
        -------
        Verdict
            `kind` is "clear", "likely", "ahead_on_test_set", "too_close", "unreplicated",
            "unconfirmed", "not_comparable" or "single_arm", and `text` is its sentence. `leader` is
            ahead of the runner-up by `margin`, with the 95% `interval`; `contenders` could be best.
            It also has its `condition`, its `caveats` and the guard's finding, `corpus`.

        Examples
        --------
        >>> ranking.ledger.verdict.kind
        """
        first, *others = verdicts = self.verdicts
        if others:
            raise LedgerError(
                f"There is a verdict for each of {listing(map(condition_name, verdicts))}. Use "
                f".verdicts, or df[df.condition == {others[0].condition!r}].ledger.verdict"
            )
        return first

    def caveats(self) -> pd.DataFrame:
        """Every caveat, whether it is shown or folded.

        Returns
        -------
        DataFrame
            One row per caveat: `condition`, `code`, `severity`, the `arms` that it concerns and its
            `message`.

        Examples
        --------
        >>> ranking.ledger.caveats()
        """
        return frames.caveats_frame(self._ranked()[1])

    def diff(self) -> pd.DataFrame:
        """The settings in which the arms differ.

        Returns
        -------
        DataFrame
            One row per `arm`, with a `config.KEY` column for each of those settings.

        Examples
        --------
        >>> ranking.ledger.diff()
        """
        return frames.diff_frame(self._ranked()[1])

    def style(self) -> Styler:
        """The frame, to style further by yourself.

        Returns
        -------
        Styler
            For a comparison it has the marks, and the verdict as its caption.

        Examples
        --------
        >>> ranking.ledger.style()
        """
        frame = self._presentable()
        return styled(frame, frames.comparison_of(frame))

    def plot(
        self,
        x: str | None = None,
        *,
        condition: str | None = None,
        ax: Axes | None = None,
        kind: str | None = None,
        caption: bool = True,
    ) -> Axes:
        """Draw the arms, their score against a setting, or a frame of curves or of effects.

        Parameters
        ----------
        x
            The setting to draw the score against.
        condition
            Draw only this one.
        ax
            The matplotlib axes to draw in.
        kind
            "arms", "ranks" (a critical-difference diagram), "profile" (the share of runs above each
            score), "effects", or "cost", which is the default of a comparison with a cost.
        caption
            False leaves out the text under the figure, for a paper that has its own.

        Returns
        -------
        Axes
            Its `figure` holds a panel for each condition.

        Examples
        --------
        >>> ranking.ledger.plot().figure.savefig("arms.pdf")
        """
        from hermes_nb.views import plots

        drawn = self._plot(x, condition, ax, kind)
        if not caption:
            plots.remove_captions(ax or drawn.figure)
        return drawn

    def _plot(
        self, x: str | None, condition: str | None, ax: Axes | None, kind: str | None
    ) -> Axes:
        from hermes_nb.views import plots

        if kind not in (None, *_KINDS):
            raise unknown_name("kind of plot", str(kind), _KINDS)
        if kind and x:
            raise LedgerError("x draws the score against a setting, so it goes with no kind.")
        if frames.holds_curves(self._frame) and x in (None, "step") and not kind:
            return plots.plot_curves(self._frame, condition, ax)
        if isinstance(
            view := view_of(self.effects() if kind == "effects" else self._frame), Effects
        ):
            return plots.plot_effects(view, condition, ax)
        frame, comparison = self._ranked()
        if x is not None:
            return plots.plot_sweep(comparison, x, condition, ax)
        if kind in ("ranks", "profile"):
            if not comparison.overall:
                comparison = LedgerAccessor(
                    LedgerAccessor(frame).compare(overall="rank")
                )._ranked()[1]
            return (plots.plot_ranks if kind == "ranks" else plots.plot_profiles)(comparison, ax)
        is_cost = kind == "cost" or (kind is None and comparison.cost_name)
        return (plots.plot_cost if is_cost else plots.plot_arms)(comparison, condition, ax)

    def to_latex(self, caption: str | None = None, label: str | None = None) -> str:
        """A booktabs table: mean ± sd, a column per condition, and bold only for a clear winner.

        Parameters
        ----------
        caption
            By default, the metric and the number of seeds.
        label
            The name for `\\ref`.

        Returns
        -------
        str
            For pdflatex, with names escaped and the verdict as a note below.

        Examples
        --------
        >>> print(ranking.ledger.to_latex("Test accuracy.", label="tab:main"))
        """
        return paper.to_latex(self._presentable(), caption, label)

    def to_markdown(self, caption: str | None = None) -> str:
        """The same table as `to_latex`, in Markdown.

        Parameters
        ----------
        caption
            By default, the metric and the number of seeds.

        Returns
        -------
        str
            A pipe table, with the verdict as a note below.

        Examples
        --------
        >>> print(ranking.ledger.to_markdown())
        """
        return paper.to_markdown(self._presentable(), caption)
