"""The one public object."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping, Sequence, Set
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import WeakSet

import pandas as pd

from hermes_nb import claims, settings
from hermes_nb.compare.report import Comparison
from hermes_nb.corpus_ledger import CorpusLedger
from hermes_nb.model import Progress
from hermes_nb.planning import plan
from hermes_nb.queries import directions, ignoring, keep_flags, listings
from hermes_nb.queries.catalog import Catalog
from hermes_nb.queries.changes import When, changes_frame
from hermes_nb.queries.checkouts import project_for_note, projects_for_tables
from hermes_nb.queries.comparing import Names, Question, Ranker, prepare
from hermes_nb.queries.corpora import corpus_names
from hermes_nb.queries.curves import curves_frame
from hermes_nb.queries.families import families_frame, family_names, first_family, scan_answers
from hermes_nb.queries.layout_changes import with_layout_change
from hermes_nb.queries.layouts import layout_frame
from hermes_nb.queries.names import names_of
from hermes_nb.queries.reporting import write_report
from hermes_nb.queries.standings import rank_after_scan, rank_before_change
from hermes_nb.queries.tables import Looks, family_table
from hermes_nb.queries.where import Where
from hermes_nb.queries.why import why_frame
from hermes_nb.scan.details import with_details
from hermes_nb.scan.pipeline import Pipeline
from hermes_nb.scan.projects import find_again, find_projects
from hermes_nb.scan.scanner import scan_projects, without_collection
from hermes_nb.store import Store
from hermes_nb.store.records import Project
from hermes_nb.store.writing import delete_project
from hermes_nb.views import frames
from hermes_nb.views.effects import effects_frame
from hermes_nb.views.needs import needs_frame
from hermes_nb.views.progress import progress_bar

if TYPE_CHECKING:
    from hermes_nb.views.explorer import Explorer

_Path: TypeAlias = str | os.PathLike[str]


class Ledger:
    """Experiment results, read from their files into one SQLite file.

    Every question first reads whatever has changed among the files that its answer depends on.
    A mistake raises `LedgerError`, which says what to type instead.

    Parameters
    ----------
    db
        The file: by default `LEDGER_DB`, else `~/.hermes/hermes.db`. The first scan creates it.

    Examples
    --------
    >>> ledger = hermes_nb.Ledger()
    >>> ledger.scan("fixtures/research")
    """

    def __init__(self, db: _Path | None = None) -> None:
        self._store = Store(settings.database_path(db))
        self._scanned: set[str] = set()
        self._is_scoped = False
        # A scoped view shares these two.
        self._latest: list[str] = []  # the projects of the last scan
        self._explorers: WeakSet[Explorer] = WeakSet()

    def __repr__(self) -> str:
        return f"Ledger(db={str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self._store.path

    def scoped(self) -> Ledger:
        """A view that shows only what this object has scanned, once it has scanned something.

        Returns
        -------
        Ledger
            On the same file. The magics use it, unless they are given `--all`.

        Examples
        --------
        >>> view = ledger.scoped()
        """
        view = copy.copy(self)
        view._is_scoped = True
        return view

    @property
    def corpus(self) -> CorpusLedger:
        """The data that the runs saw: scan, list, show, verify, detect and overlap."""
        return CorpusLedger(self._catalog())

    def scan(
        self,
        root: _Path = ".",
        project: str | None = None,
        workspace: bool = False,
        *,
        n_jobs: int = 1,
        progress: Progress | None = None,
    ) -> pd.DataFrame:
        """Read the results in a folder, leaving it untouched.

        Parameters
        ----------
        root
            The folder.
        project
            Of a workspace, read only this project.
        workspace
            Take each subfolder as a project.
        n_jobs
            Read with this many joblib workers; -1 is one for each core.
        progress
            Called as `progress(done, total, what)` along the way, in place of the progress bar.

        Returns
        -------
        DataFrame
            One row per `project`, with its `status`, its numbers of `runs` and `families`, the
            files `skipped` (see `problems`) and a `note`.

        Examples
        --------
        >>> ledger.scan("fixtures/sweep")
        """
        found = find_projects(root, project, workspace, self._store.projects())
        return self._scan(found, n_jobs, progress)

    def rescan(
        self, project: str | None = None, *, n_jobs: int = 1, progress: Progress | None = None
    ) -> pd.DataFrame:
        """Scan the known projects again, with any that their workspaces have gained.

        Parameters
        ----------
        project
            Only this project.
        n_jobs
            Read with this many joblib workers; -1 is one for each core.
        progress
            Called as `progress(done, total, what)` along the way, in place of the progress bar.

        Returns
        -------
        DataFrame
            One row per `project`, with its `status`, its numbers of `runs` and `families`, the
            files `skipped` (see `problems`) and a `note`.

        Examples
        --------
        >>> ledger.rescan("sweep")
        """
        catalog = self._catalog()
        known = self._store.projects()
        found = [catalog.project(project)] if project else find_again(catalog.in_view(), known)
        return self._scan(found, n_jobs, progress)

    def known_roots(self, project: str | None = None) -> list[str]:
        """The folders that `rescan` reads.

        Parameters
        ----------
        project
            Only this project.

        Returns
        -------
        list of str
            Absolute paths: of each workspace, and each project that is in none.

        Examples
        --------
        >>> ledger.known_roots()
        """
        if project:
            return [self._catalog().project(project).root]
        return sorted({p.workspace or p.root for p in self._catalog().in_view()})

    def problems(self) -> pd.DataFrame:
        """The files that looked like results and were not read, or not in full.

        Returns
        -------
        DataFrame
            One row per file: `project`, `path` and `reason`.

        Examples
        --------
        >>> ledger.problems()
        """
        return listings.problems_frame(self._catalog())

    def why(self, path: _Path) -> pd.DataFrame:
        """Which reader took a file and what each key became, or why it was passed over.

        Parameters
        ----------
        path
            A file or folder: from the current folder, or as a view shows it.

        Returns
        -------
        DataFrame
            One row per `run` and `key`: the `role` that it was given, its `value` and the `reason`.

        Examples
        --------
        >>> ledger.why("fixtures/research/messy/quadrature.json")
        """
        return why_frame(self._catalog(), path)

    def families(self, project: str | None = None) -> pd.DataFrame:
        """The groups of runs that can be compared, the most important first.

        Parameters
        ----------
        project
            Only this project.

        Returns
        -------
        DataFrame
            One row per `project` and `family`, with its numbers of `runs`, `arms`, `seeds` and
            `conditions`, its default `metric`, and the `grouping` that was used. `minor` ones are
            folded on screen.

            `leader` and `verdict` are those of `compare(family)`. Over several conditions the
            leader is the arm that leads most of them, and the verdict is "mixed" unless it leads
            them all. A family that cannot be ranked is "needs_direction" or "unranked".

        Examples
        --------
        >>> ledger.families("digits")
        """
        return families_frame(self._catalog(), project)

    def changes(self, since: When = None, *, project: str | None = None) -> pd.DataFrame:
        """What is new: leaders and verdicts that moved, then runs.

        Parameters
        ----------
        since
            A span such as "3d", a day such as "friday", a date, or a `datetime` or `timedelta`. By
            default a week.
        project
            Only this project.

        Returns
        -------
        DataFrame
            One row per `change`: "leader", "verdict", "added", "changed" or "removed". It has
            `when` the ledger noticed it, `project`, `family`, the `name` of the run or condition,
            `before` and `after`. Of a run that failed, `after` starts with "failed".

        Examples
        --------
        >>> ledger.changes("3d")
        """
        return changes_frame(self._catalog(), since, project)

    @without_collection()
    def runs(
        self,
        project: str | None = None,
        family: str | None = None,
        where: Where = None,
        limit: int | None = None,
    ) -> pd.DataFrame:
        """The runs, with their metrics and settings.

        Parameters
        ----------
        project
            Only this project.
        family
            A family's name, the start of some runs' names, or a folder, file or glob.
        where
            Only runs with these values of a setting, "arm", "seed", "status" or "condition", as in
            `{"lr": [0.01, 0.1]}`. A list accepts any of its values.
        limit
            At most this many runs.

        Returns
        -------
        DataFrame
            One row per run: `project`, `name`, `family`, `arm`, `seed`, `status`, `started`, its
            family's default metric as `headline_metric` and `headline_value`, `corpus`, the
            `adapter` that read it and `source_path`; then each `metrics.NAME` and `config.KEY`.
            `condition` and `fold` are added where runs have them. A run with several conditions has
            `metrics.CONDITION.NAME`.

        Examples
        --------
        >>> ledger.runs(family="lr_sweep", where={"lr": 0.1})
        """
        return listings.runs_frame(self._catalog(), project, family, where, limit)

    @without_collection()
    def metrics(
        self, project: str | None = None, family: str | None = None, where: Where = None
    ) -> pd.DataFrame:
        """Every number that the runs recorded, in long form.

        Parameters
        ----------
        project
            Only this project.
        family
            A family's name, the start of some runs' names, or a folder, file or glob.
        where
            Only runs with these values of a setting, "arm", "seed", "status" or "condition", as in
            `{"lr": [0.01, 0.1]}`. A list accepts any of its values.

        Returns
        -------
        DataFrame
            One row per run, `condition` and `metric`. The run is `project`, `name`, `family`,
            `arm`, `seed` and `status`. The number has its `split`, `value`, `step` and
            `source_path`; `min`, `max` and `points` of its curve; and `n` items scored, with their
            `stderr`.

        Examples
        --------
        >>> ledger.metrics(family="activation")
        """
        return listings.metrics_frame(self._catalog(), project, family, where)

    def detail(self, project: str | None, name: str) -> pd.DataFrame:
        """Everything known of one run.

        Parameters
        ----------
        project
            Its project, or None to look in all.
        name
            The run's name, as `runs` gives it.

        Returns
        -------
        DataFrame
            One row per fact: its `section`, `key` and `value` as text, and the `number` if it is
            one.

        Examples
        --------
        >>> ledger.detail("digits", ledger.runs("digits")["name"][0])
        """
        return frames.detail_frame(self._catalog().run(project, name))

    def compare(
        self,
        family: Names = None,
        metric: Names = None,
        *,
        direction: str | None = None,
        by: Names = None,
        per: Names = None,
        roles: Mapping[str, str] | None = None,
        where: Where = None,
        exclude: Names = None,
        include: Names = None,
        baseline: str | None = None,
        at: str | float | None = None,
        select: str | None = None,
        pattern: str | None = None,
        project: str | None = None,
        overall: str | None = None,
        normalize: str | None = None,
        tune: Names = None,
        cost: str | None = None,
        keep: str | None = None,
    ) -> pd.DataFrame:
        """Rank the arms of a family, and say how far to believe the ranking.

        The verdict is shown above the table, and is `.ledger.verdict` of the result. Where the
        files can be read in two ways it is "unconfirmed", and gives the `roles` for each reading.

        Parameters
        ----------
        family
            A family's name, the start of some runs' names, or a folder, file or glob. A list makes
            one table of several. By default, the first of `families`.
        metric
            By default, a held-out score of declared direction that most arms have. With `overall`
            it may be a list, and each condition takes the first that it has.
        direction
            "lower" or "higher": which way is better, this once.
        by, per
            The only axes that make an arm, and some that make a condition.
        roles
            A role for some axes, as in `{"folder2": "condition"}`: "arm", "condition", "seed",
            "fold", "step", "item", "metric", "setting", "statistic" or "ignore". `layout` lists the
            axes.
        where
            Only runs with these values of a setting, "arm", "seed", "status" or "condition", as in
            `{"lr": [0.01, 0.1]}`. A list accepts any of its values.
        exclude
            Arms to leave out.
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
        pattern
            Group by path, as in "results/<condition>_<arm>_s<seed>.json".
        project
            Needed where several projects have the family.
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
        keep
            Save the other arguments in `~/.hermes/`, as a family of this name that gains new runs,
            and show the lines to commit.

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
        >>> ledger.compare("activation", baseline="linear")
        >>> ledger.compare("results", tune="lr", overall="rank", project="sweep")
        """
        family, project = self._or_first(family, project)
        question = Question(family, metric, direction, by, per, where, exclude, include, baseline,
                            at, select, pattern, project, roles, overall, normalize, tune,
                            cost)  # fmt: skip
        catalog, rank = self._catalog(), self._ranker()
        comparison = with_layout_change(self._store, prepare(catalog, question)).ranked(rank)
        if keep is not None:
            comparison = keep_flags.keep(catalog, question, comparison, keep)
            self._tell_explorers([])
        return frames.comparison_frame(comparison, rank)

    def layout(
        self,
        family: Names,
        *,
        roles: Mapping[str, str] | None = None,
        by: Names = None,
        per: Names = None,
        pattern: str | None = None,
        project: str | None = None,
    ) -> pd.DataFrame:
        """What varies in a family, and what it was taken for.

        Parameters
        ----------
        family
            A family's name, the start of some runs' names, or a folder, file or glob.
        roles, by, per, pattern, project
            As in `compare`.

        Returns
        -------
        DataFrame
            One row per `axis`: its `origin`, its `levels` (a list), its `role`, the `basis` of that
            ("declared", "stated", "inferred" or "doubtful"), the `reason` and any `alternative`
            role.

        Examples
        --------
        >>> ledger.layout("lr_sweep")
        """
        question = Question(family, by=by, per=per, pattern=pattern, project=project, roles=roles)
        return layout_frame(self._catalog(), question)

    def curves(
        self,
        family: Names,
        metric: str | None = None,
        *,
        project: str | None = None,
        smooth: int | None = None,
        **flags: Any,
    ) -> pd.DataFrame:
        """A family's curves, read from its source files.

        Parameters
        ----------
        family
            A family's name, the start of some runs' names, or a folder, file or glob.
        metric
            By default, every curve.
        project
            Only this project.
        smooth
            Make each value the mean of the last so many points.
        **flags
            The other keywords of `compare`. `tune` keeps the trials that were picked, `normalize`
            rescales the values, and `overall` gives one curve for each arm and seed.

        Returns
        -------
        DataFrame
            One row per point: `condition`, `metric`, `step`, `value` and `source_path`, after its
            run's `project`, `name`, `family`, `arm`, `seed` and `status`.

        Examples
        --------
        >>> ledger.curves("activation", "val_loss", smooth=3)
        """
        question = Question(family, metric, project=project, **flags)
        return curves_frame(self._catalog(), question, self._ranker(), smooth)

    def table(
        self,
        family: Names,
        metric: Names = None,
        *,
        overall: str | None = None,
        digits: int | None = None,
        transpose: bool | None = None,
        labels: Mapping[str, str] | None = None,
        caption: str | None = None,
        macros: _Path | bool | None = None,
        **flags: Any,
    ) -> pd.DataFrame:
        """The paper's table: arms by conditions and metrics.

        Parameters
        ----------
        family
            A family's name, the start of some runs' names, or a folder, file or glob.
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
            A file to write each number to, as a LaTeX command. False writes none.
        **flags
            The other keywords of `compare`.

        Returns
        -------
        DataFrame
            One row per `arm`, unrounded. There is a column of means for each condition and metric,
            each followed by `NAME sd`, and `overall` if it was asked for.

        Examples
        --------
        >>> table = ledger.table("results", tune="lr", overall="mean", digits=3, project="sweep")
        >>> print(table.ledger.to_latex())
        """
        question = Question(family, metric, overall=overall, **flags)
        looks = Looks(digits, transpose, labels, caption, macros)
        return family_table(self._catalog(), question, self._ranker(), looks)

    def effects(self, family: Names, metric: str | None = None, **flags: Any) -> pd.DataFrame:
        """Which factor matters: main effects and pairwise interactions.

        Parameters
        ----------
        family
            A family's name, the start of some runs' names, or a folder, file or glob.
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
        >>> ledger.effects("lr_sweep")
        """
        return effects_frame(self._comparison(Question(family, metric, **flags)))

    def grid(self, family: Names = None, metric: str | None = None, **flags: Any) -> pd.DataFrame:
        """What to run next. Nothing is ever run.

        Parameters
        ----------
        family
            As in `compare`.
        metric
            As in `compare`.
        **flags
            The keywords of `compare` that choose and group runs.

        Returns
        -------
        DataFrame
            One row per run that is still needed: `arm`, its settings as `config.KEY`, `condition`,
            `seed`, and the `run` that was lost, if any. `reason` is that run's status or what is
            wrong with its score, "missing cell", "missing seed", "missing fold", "close call" or
            "unreplicated". `command` is empty unless recorded command lines settle it.

        Examples
        --------
        >>> ledger.grid("lr_sweep")
        """
        family, project = self._or_first(family, flags.pop("project", None))
        each_trial: dict[str, Any] = {"overall": "none", "normalize": "none", "tune": "none"}
        question = Question(family, metric, project=project, **flags | each_trial)
        comparison = self._comparison(question)
        return needs_frame(comparison, plan(comparison))

    def report(
        self, families: Names = None, save: _Path = "report.html", *, project: str | None = None
    ) -> pd.DataFrame:
        """Write one HTML file that needs no notebook and no network.

        It holds each family's verdict, table, plots, caveats and sources, then the corpora and what
        was left out. For other flags than the defaults, keep a comparison first, with `compare(...,
        keep=NAME)`.

        Parameters
        ----------
        families
            One or several. By default, those that are not minor.
        save
            The file to write, which ends in `.html`.
        project
            Only this project.

        Returns
        -------
        DataFrame
            One row per family in the file: `project`, `family`, `metric`, `leader` and `verdict`.

        Examples
        --------
        >>> ledger.report("activation", save="report.html")
        """
        return write_report(self._catalog(), families, save, project)

    def explore(self) -> Explorer:
        """A widget for choosing family, metric and baseline.

        It opens on the project that was scanned last, and follows later scans.

        Returns
        -------
        Explorer
            An ipywidget. Its `choose` and `set_role` make choices from code.

        Examples
        --------
        >>> explorer = ledger.explore()
        """
        from hermes_nb.views.explorer import Explorer

        explorer = Explorer(self, lambda name: family_names(self._catalog(), name), self._latest)
        self._explorers.add(explorer)
        return explorer

    def check(self, path: _Path, *, tables: bool = False) -> pd.DataFrame:
        """Hold the numbers in a write-up against the runs. The file is never edited.

        Parameters
        ----------
        path
            A Markdown file, notebook or `.tex` file, with `<!-- claim: ... -->` or `% claim:`
            comments.
        tables
            Also check each number in the file's tables, which need no comment.

        Returns
        -------
        DataFrame
            One row per claim or number: its `location`, `run` and `metric`, the `claimed` and
            `recorded` values, the `result` and a `note`. For a table's number, `recorded` is in the
            table's unit, and `note` says how it was derived and from which files.

        Examples
        --------
        >>> ledger.check("notes.md", tables=True)
        """
        catalog = self._catalog()

        def compare_arms(project: str, family: str, metric: str, arms: Set[str]) -> Comparison:
            others = sorted(set(catalog.names("arm", project, family)) - arms)
            return self._comparison(Question(family, metric, exclude=others, project=project))

        records = claims.Records(
            project=lambda name: project_for_note(catalog, path, name).name,
            runs=catalog.runs_and_departed,
            compare=lambda project, family, metric: self._comparison(
                Question(family, metric, project=project)
            ),
            details=lambda runs: with_details(self._store, runs),
            compare_arms=compare_arms,
        )
        stated = claims.check(path, records)
        if not tables:
            return frames.claims_frame(stated)
        projects = [project.name for project in projects_for_tables(catalog, path)]
        cells = claims.check_tables(Path(path).expanduser(), projects, records)
        return frames.claims_frame(stated, cells, projects)

    def directions(self, metric: str | None = None) -> pd.DataFrame:
        """Whether lower or higher is better for each metric, and what says so.

        Parameters
        ----------
        metric
            Only this metric.

        Returns
        -------
        DataFrame
            One row per `metric`, with its `direction`, the `source` that declares it and the
            `projects` that have it.

        Examples
        --------
        >>> ledger.directions("val_loss")
        """
        return directions.directions_frame(self._catalog(), metric)

    def declare(self, metric: str, direction: str) -> pd.DataFrame:
        """Record in `~/.hermes/` which way is better for a metric.

        Parameters
        ----------
        metric
            Its name.
        direction
            "lower" or "higher".

        Returns
        -------
        DataFrame
            The metric's rows of `directions`: `metric`, `direction`, `source` and `projects`.

        Examples
        --------
        >>> ledger.declare("drift", "lower")
        """
        return directions.declare(self._catalog(), metric, direction)

    def ignore(
        self,
        glob: _Path | Sequence[_Path] | None = None,
        *,
        project: str | None = None,
        undo: bool = False,
    ) -> pd.DataFrame:
        """Pass over files that are no results, now and in later scans.

        Parameters
        ----------
        glob
            A path, a line as in `.gitignore` such as "debug/", or a list of those. It is kept in
            `~/.hermes/` for the project that it matches. With none, nothing changes.
        project
            Needed where it matches in several.
        undo
            Read those files again.

        Returns
        -------
        DataFrame
            One row per `project` and ignored `glob`: how many `files` it decides, an `example`, and
            the `source` that declares it.

        Examples
        --------
        >>> ledger.ignore("predictions.csv", project="messy")
        """
        globs = [glob] if isinstance(glob, str | os.PathLike) else glob or []
        return ignoring.ignore(self._catalog(), [os.fspath(g) for g in globs], project, undo)

    def forget(self, project: str) -> pd.DataFrame:
        """Drop a project from the ledger. Its files are not touched.

        Parameters
        ----------
        project
            Its name.

        Returns
        -------
        DataFrame
            One row: the `project`, and how many `runs` it had.

        Examples
        --------
        >>> ledger.forget("messy")
        """
        found = self._catalog().project(project)
        with self._store.transaction() as connection:
            delete_project(connection, found.name)
        self._scanned.discard(found.root)
        self._tell_explorers([])
        return listings.forgotten_frame(found)

    def names(self, kind: str, project: str | None = None, family: str | None = None) -> list[str]:
        """The names of one kind. It scans nothing, and so is quick enough for completion.

        Parameters
        ----------
        kind
            "project", "family", "run", "arm", "condition", "metric", "setting", "axis" or "corpus".
        project, family
            Only those of this project, or of this family.

        Returns
        -------
        list of str
            As of the last scan.

        Examples
        --------
        >>> ledger.names("arm", family="activation")
        """
        if kind == "corpus":
            return corpus_names(self._store, [p.name for p in self._catalog().in_view()])
        return names_of(self._catalog(), kind, project, family)

    def _catalog(self) -> Catalog:
        return Catalog(self._store, self._scanned if self._is_scoped and self._scanned else None)

    def _tell_explorers(self, scanned: Sequence[str]) -> None:
        for explorer in list(self._explorers):
            if explorer.comm is not None:  # else it was closed
                explorer.follow_scan(scanned)

    def _or_first(self, family: Names, project: str | None) -> tuple[Names, str | None]:
        if family is not None:
            return family, project
        first = first_family(self._catalog(), project)
        return first.name, first.project.name

    def _ranker(self) -> Ranker:
        return Ranker(self._store)

    def _comparison(self, question: Question) -> Comparison:
        return prepare(self._catalog(), question).ranked(self._ranker())

    def _scan(
        self, projects: list[Project], n_jobs: int, progress: Progress | None
    ) -> pd.DataFrame:
        try:
            with progress_bar() as bar:
                pipeline = Pipeline(
                    self._store, n_jobs, progress or bar, before_change=rank_before_change
                )
                scanned = scan_projects(pipeline, projects)
        except KeyboardInterrupt:
            saved = {project.root for project in self._store.projects()}
            self._scanned.update(saved.intersection(project.root for project in projects))
            raise
        self._scanned.update(project.root for project in scanned)
        self._latest[:] = [project.name for project in scanned]
        self._tell_explorers(self._latest)
        rank_after_scan(self._catalog(), scanned, progress)
        answers = partial(scan_answers, self._catalog(), scanned, progress)
        return listings.projects_frame(self._catalog(), scanned, answers)
