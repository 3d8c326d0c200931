"""The one public object."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping, Sequence, Set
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
from hermes_nb.queries.families import families_frame, first_family, scan_answers
from hermes_nb.queries.layout_changes import with_layout_change
from hermes_nb.queries.layouts import layout_frame
from hermes_nb.queries.names import names_of
from hermes_nb.queries.reporting import write_report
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

    The file is `db`, else `LEDGER_DB`, else `~/.hermes/hermes.db`; the first scan creates it.
    Every question first reads whatever has changed among the files that its answer depends on.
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
        """A view that shows only what this object has scanned, once it has scanned something."""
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
        """Read a folder, leaving it untouched. One row per project.

        `workspace` takes each subfolder as a project, and `project` picks one of them. `n_jobs`
        goes to joblib, whose backend may be a cluster. `progress(done, total, what)` is called
        along the way, in place of the progress bar.
        """
        found = find_projects(root, project, workspace, self._store.projects())
        return self._scan(found, n_jobs, progress)

    def rescan(
        self, project: str | None = None, *, n_jobs: int = 1, progress: Progress | None = None
    ) -> pd.DataFrame:
        """Scan the known projects again, with any that their workspaces have gained."""
        catalog = self._catalog()
        known = self._store.projects()
        found = [catalog.project(project)] if project else find_again(catalog.in_view(), known)
        return self._scan(found, n_jobs, progress)

    def known_roots(self, project: str | None = None) -> list[str]:
        """The folders that `rescan` reads."""
        if project:
            return [self._catalog().project(project).root]
        return sorted({p.workspace or p.root for p in self._catalog().in_view()})

    def problems(self) -> pd.DataFrame:
        """One row per file that looked like results and was not read, with the reason."""
        return listings.problems_frame(self._catalog())

    def why(self, path: _Path) -> pd.DataFrame:
        """Which reader took a file and what each key became, or why it was passed over."""
        return why_frame(self._catalog(), path)

    def families(self, project: str | None = None) -> pd.DataFrame:
        """One row per group of runs that can be compared, the most important first.

        `leader` and `verdict` are those of `compare(family)`. Over several conditions the leader
        is the arm that leads most of them, and the verdict is "mixed" unless it leads them all.
        A family that cannot be ranked is "needs_direction" or "unranked". `minor` ones are folded.
        """
        return families_frame(self._catalog(), project)

    def changes(self, since: When = None, *, project: str | None = None) -> pd.DataFrame:
        """What is new: leaders and verdicts that moved, then runs. One row per change.

        `since` is a span such as "3d", a day such as "friday", a date, or a `datetime` or
        `timedelta`; by default a week. The columns are `when` (the ledger noticed it), `project`,
        `family`, `change` (leader, verdict, added, changed or removed), `name` (the run, or the
        condition), `before` and `after`. Of a run that failed, `after` starts with "failed".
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
        """One row per run, with a column for each metric and setting."""
        return listings.runs_frame(self._catalog(), project, family, where, limit)

    @without_collection()
    def metrics(
        self, project: str | None = None, family: str | None = None, where: Where = None
    ) -> pd.DataFrame:
        """One row per run, condition and metric."""
        return listings.metrics_frame(self._catalog(), project, family, where)

    def detail(self, project: str | None, name: str) -> pd.DataFrame:
        """Everything known of one run. With no project, it is looked for in all."""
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
        """Rank the arms of a family, or of several in one table. One row per condition and arm.

        With no family, it is the first of `families`.
        `family` may also be the start of some runs' names, or a folder, file or glob. `roles` gives
        axes their roles, as in `{"folder2": "condition"}`; `layout` lists the axes. `by` names the
        only axes that make an arm and `per` some that make a condition; `pattern` groups by path.
        `where` and `exclude` (arms) leave runs out, and `include` ranks further statuses. `at` is
        "final", a step, "mean" or "last:N" of the curve, or "best": the
         checkpoint that `select` picks. By default it is the
        checkpoint that the tool restored, if any, else the final one. Gaps are
        measured from `baseline`, else from the leader. Raises `UndeclaredDirection` when neither
        `direction` nor a declaration says which way is better.

        `overall` ("mean", "median", "iqm", "geomean" or "rank") gives one row per arm across the
        conditions, and one verdict. It adds `conditions`, `wins`, the interval `low` to `high`,
        `mean_rank`, and against the baseline or leader `p_improve` and `p_value`. Each condition
        takes the first `metric` that it has, or by default its own. `normalize` is "minmax", or
        "LOW:HIGH" with two arms or numbers; without it, unlike scales are refused.

        `tune` names settings to pick for each arm and condition, by the mean of `select` or of the
        metric's validation twin. It adds `trials`, and the value is in `config.K`. `cost` names a
        metric or a number among the settings, and adds `cost` and `pareto`.

        `keep` saves the other arguments in `~/.hermes/`, as a family of that name which gains new
        runs, and shows the lines to commit.

        >>> ledger.compare("sweep", tune="lr", overall="rank")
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
        """What varies in a family, and what it was taken for. One row per axis.

        The columns are `axis`, `origin`, `levels` (a list), `role`, `basis` (declared, stated,
        inferred or doubtful), `reason` and `alternative`. The arguments are those of `compare`.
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
        """One row per run and step, read from the source files. With no metric, every curve.

        `smooth` makes each value the mean of the last so many points. `flags` are the keywords of
        `compare`: `tune` keeps the trials that were picked, `normalize` rescales the values, and
        `overall` gives one curve for each arm and seed.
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
        """The paper's table: one row per arm, and a column for each condition and metric.

        Each column of means is followed by `NAME sd`, and `overall` adds the column `overall`. The
        frame is unrounded; `digits` are the decimals on screen and in `.ledger.to_latex()`. The
        printed table turns by itself to fit, unless `transpose` says which way. `labels` renames
        arms, conditions and metrics. `macros` is a file to write each number to, as a LaTeX
        command; False writes none. `flags` are the other keywords of `compare`.

        >>> print(ledger.table("sweep", tune="lr", overall="rank", digits=3).ledger.to_latex())
        """
        question = Question(family, metric, overall=overall, **flags)
        looks = Looks(digits, transpose, labels, caption, macros)
        return family_table(self._catalog(), question, self._ranker(), looks)

    def effects(self, family: Names, metric: str | None = None, **flags: Any) -> pd.DataFrame:
        """Which factor matters. One row per level of a factor, and per pair of levels.

        The columns are `term`, `effect`, its 95% interval `low` to `high`, `against` (the reference
        levels: those of `baseline`, else the control or the smallest), `condition` and `note`. An
        effect that the design confounds is NaN, and `note` says with what. `flags` are the keywords
        of `compare`; `by` names the factors, and `overall` takes the conditions together.
        """
        return effects_frame(self._comparison(Question(family, metric, **flags)))

    def grid(self, family: Names = None, metric: str | None = None, **flags: Any) -> pd.DataFrame:
        """What to run next. One row per run that is still needed; nothing is ever run.

        The columns are `arm`, its settings as `config.K`, `condition`, `seed`, `reason`, `run` (one
        that was lost) and `command`, which is empty unless recorded command lines settle it.
        `reason` is a run's status or what is wrong with its score, "missing cell", "missing seed",
        "missing fold", "close call" or "unreplicated". `flags` are the keywords of `compare` that
        choose and group runs.
        """
        family, project = self._or_first(family, flags.pop("project", None))
        each_trial: dict[str, Any] = {"overall": "none", "normalize": "none", "tune": "none"}
        question = Question(family, metric, project=project, **flags | each_trial)
        comparison = self._comparison(question)
        return needs_frame(comparison, plan(comparison))

    def report(
        self, families: Names = None, save: _Path = "report.html", *, project: str | None = None
    ) -> pd.DataFrame:
        """Write one HTML file that needs no notebook and no network. One row per family in it.

        It holds each family's verdict, table, plots, caveats and sources, then the corpora and what
        was left out. By default the families are those that are not minor. For other flags than
        the defaults, keep a comparison first, with `compare(..., keep=NAME)`.
        """
        return write_report(self._catalog(), families, save, project)

    def explore(self) -> Explorer:
        """A widget for choosing family, metric and baseline.

        It opens on the project that was scanned last, and follows later scans.
        """
        from hermes_nb.views.explorer import Explorer

        explorer = Explorer(self, self._latest)
        self._explorers.add(explorer)
        return explorer

    def check(self, path: _Path, *, tables: bool = False) -> pd.DataFrame:
        """Hold the claims in a Markdown file, notebook or `.tex` file against the runs.

        One row per claim: `location, run, metric, claimed, recorded, result, note`. With `tables`,
        also one per number in the file's tables, which need no annotation. Its `recorded` is in
        the table's unit, and its `note` says how it was derived and from which files.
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
        """Whether lower or higher is better for each metric, and what says so."""
        return directions.directions_frame(self._catalog(), metric)

    def declare(self, metric: str, direction: str) -> pd.DataFrame:
        """Record in `~/.hermes/` that "lower" or "higher" is better for a metric."""
        return directions.declare(self._catalog(), metric, direction)

    def ignore(
        self,
        glob: _Path | Sequence[_Path] | None = None,
        *,
        project: str | None = None,
        undo: bool = False,
    ) -> pd.DataFrame:
        """Pass over files that are no results, now and in later scans. One row per ignored glob.

        `glob` is a path, a line as in `.gitignore` such as "debug/", or a list of those. It is
        kept in `~/.hermes/` for the project that it matches; `project` chooses among several.
        `undo` takes it back. With no glob, nothing changes. The columns are `project`, `glob`,
        `files` (how many it decides), `example` and `source` (where it is declared).
        """
        globs = [glob] if isinstance(glob, str | os.PathLike) else glob or []
        return ignoring.ignore(self._catalog(), [os.fspath(g) for g in globs], project, undo)

    def forget(self, project: str) -> pd.DataFrame:
        """Drop a project from the ledger. Its files are not touched."""
        found = self._catalog().project(project)
        with self._store.transaction() as connection:
            delete_project(connection, found.name)
        self._scanned.discard(found.root)
        self._tell_explorers([])
        return listings.forgotten_frame(found)

    def names(self, kind: str, project: str | None = None, family: str | None = None) -> list[str]:
        """Names of a kind: project, family, run, arm, condition, metric, setting, axis or corpus.

        It scans nothing, and so is quick enough for completion.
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
                scanned = scan_projects(Pipeline(self._store, n_jobs, progress or bar), projects)
        except KeyboardInterrupt:
            saved = {project.root for project in self._store.projects()}
            self._scanned.update(saved.intersection(project.root for project in projects))
            raise
        self._scanned.update(project.root for project in scanned)
        self._latest[:] = [project.name for project in scanned]
        self._tell_explorers(self._latest)
        answers = scan_answers(self._catalog(), scanned, progress)
        return listings.projects_frame(self._catalog(), scanned, answers)
