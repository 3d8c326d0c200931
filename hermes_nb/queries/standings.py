"""Each family's leader and verdict, worked out again only when something under them has changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace as with_fields
from functools import lru_cache
from typing import TypeAlias

from hermes_nb.compare.report import Comparison, Verdict
from hermes_nb.corpus.catalog import Catalog as Corpora
from hermes_nb.corpus.measuring.match_runs import is_on_disk
from hermes_nb.errors import LedgerError, UndeclaredDirection
from hermes_nb.model import Progress, Run, fold_name, replace
from hermes_nb.queries.catalog import Catalog
from hermes_nb.queries.comparing import Question, Ranker, prepare
from hermes_nb.queries.corpora import catalog_of, measurements
from hermes_nb.queries.importance import Family, by_importance
from hermes_nb.scan.context import context_digest
from hermes_nb.scan.declarations import directions_in
from hermes_nb.scan.packing import storable
from hermes_nb.scan.scanner import without_collection
from hermes_nb.scan.stamps import digest
from hermes_nb.scan.summaries import by_family
from hermes_nb.scan.watches import files_stamp
from hermes_nb.settings import declared_families
from hermes_nb.store import Store, history, verdicts
from hermes_nb.store.database import LedgerUnusable
from hermes_nb.store.history import Change
from hermes_nb.store.records import Project
from hermes_nb.store.run_rows import UNCACHED
from hermes_nb.store.verdicts import TIED, Outcome, Standing
from hermes_nb.views.formatting import roots_of, without_roots
from hermes_nb.views.progress import progress_bar

Standings: TypeAlias = dict[tuple[str, str], Standing]  # by project and family
_RUNS_RANKED_BY_A_SCAN = 20_000
_SUREST_FIRST = ("clear", "likely", "ahead_on_test_set", "too_close", "unreplicated",
                 "single_arm", "unconfirmed", "not_comparable")  # fmt: skip


class _SteadyStore(Store):
    """Reads the projects and the runs in hand once, since a ranking asks for them again."""

    def __init__(self, store: Store) -> None:
        super().__init__(store.path)
        self._projects, self.at_hand = store.projects(), store.at_hand
        self._last_runs = lru_cache(maxsize=1)(store.runs)

    def projects(self) -> list[Project]:
        return list(self._projects)

    def runs(
        self, project: Project, family: str | None = None, name: str | None = None
    ) -> list[Run]:
        return list(self._last_runs(project, family and fold_name(family), name))


@without_collection()
def standings(
    catalog: Catalog, families: Sequence[Family], progress: Progress | None = None
) -> list[Standing]:
    """One for each family, whose project the caller has brought up to date.

    A leader or a verdict that differs from the last one goes into the history.
    """
    by_project: dict[Project, list[Family]] = {}
    for family in families:
        by_project.setdefault(family.project, []).append(family)
    found: Standings = {}
    with progress_bar() as bar:
        for project, own in by_project.items():
            found |= _of_project(catalog, project, own, progress or bar)
    return [found[family.project.name, family.name] for family in families]


def within_budget(families: Iterable[Family]) -> list[Family]:
    """Those that a scan can afford to rank, the first ones first."""
    chosen, left = [], _RUNS_RANKED_BY_A_SCAN
    for family in families:
        if family.summary.runs <= left:
            chosen.append(family)
            left -= family.summary.runs
    return chosen


def rank_after_scan(
    catalog: Catalog, scanned: Sequence[Project], progress: Progress | None
) -> None:
    """Bring the known verdicts up to date, and give a first one where that cannot wait.

    It can wait for `rank_before_change` if the ledger's rows alone decide it.
    """
    catalog = with_fields(catalog, is_live=False)
    with catalog.store.read() as connection:
        due = {(p.name, key) for p in scanned for key in verdicts.standings(connection, p.name)}
    due |= {(p.name, fold_name(name)) for p in scanned for name in declared_families(p.folders)}
    families = [
        family
        for family in by_importance(catalog, scanned)
        if family.summary.rests_on_files
        or family.is_kept
        or (family.project.name, fold_name(family.name)) in due
    ]
    standings(catalog, within_budget(families), progress)


def rank_before_change(store: Store, project: Project, runs: Sequence[Run]) -> None:
    """Give the history a verdict to start from, for each family that these runs will change."""
    before, after = store.families([project.name]), by_family(runs)
    with store.read() as connection:
        known = verdicts.standings(connection, project.name)
        changing = [
            Family(project, summary, is_minor=False)
            for _, summary in before
            if (key := fold_name(summary.name)) in after
            and key not in known
            and not summary.rests_on_files
            and summary.runs <= _RUNS_RANKED_BY_A_SCAN
            and not verdicts.holds_runs(connection, project.name, key, after[key])
        ]
    standings(Catalog(store, is_live=False), within_budget(changing))


def _of_project(
    catalog: Catalog, project: Project, families: Sequence[Family], progress: Progress
) -> Standings:
    store, corpora = catalog.store, catalog_of(catalog.store)
    steady = with_fields(catalog, store=_SteadyStore(store), is_live=False)
    known, stamps = _known_and_stamps(catalog, project, families)
    if catalog.is_behind(project):
        known = {}
    found: Standings = {}
    new: dict[str, Standing] = {}
    try:
        for done, (family, stamp) in enumerate(zip(families, stamps, strict=True)):
            last = known.get(fold_name(family.name))
            if last is None or last.stamp != stamp or last.data_stamp:
                runs = steady.store.runs(project, None if family.is_kept else family.name)
                data_stamp = _data_stamp(corpora, runs)
                if last is None or (last.stamp, last.data_stamp) != (stamp, data_stamp):
                    progress(done, len(families), f"Ranking {project.name}")
                    needs_files = any(run.stale is UNCACHED for run in runs)
                    asked = catalog if needs_files else steady
                    last = storable(_judged(asked, project, family.name))
                    last = new[family.name] = replace(last, stamp=stamp, data_stamp=data_stamp)
            found[project.name, family.name] = last
    finally:
        if new and not catalog.is_behind(project):
            with suppress(LedgerUnusable):  # a ledger that is read-only still answers
                _save(catalog, project, new)
    return found


def _known_and_stamps(
    catalog: Catalog, project: Project, families: Sequence[Family]
) -> tuple[dict[str, Standing], list[str]]:
    """A stamp covers the files too: curves and samples can change, and keep their summaries."""
    directions = sorted(directions_in(project.folders).items())
    shared = digest(context_digest(project.folders), directions, _measured(catalog))
    keys = {fold_name(family.name) for family in families}
    if any(family.is_kept for family in families):  # it may draw on any of them
        keys |= {fold_name(each.name) for _, each in catalog.store.families([project.name])}
    with catalog.store.read() as connection:
        known = verdicts.standings(connection, project.name)
        digests = verdicts.runs_digests(connection, project.name, sorted(keys))
        watches = verdicts.watches(connection, project.name)
    own = {key: (runs, files_stamp(watches.get(key, b""))) for key, runs in digests.items()}
    return known, [digest(shared, own if f.is_kept else own[fold_name(f.name)]) for f in families]


def _measured(catalog: Catalog) -> list[object]:
    return [(m.name, m.path, m.measured_at, m.overlaps) for m in measurements(catalog.store)]


def _data_stamp(corpora: Corpora, runs: Sequence[Run]) -> str:
    """The corpus guard looks at the dates of the data, which no scan watches."""
    seen = [
        corpora.identify(run, condition)
        for run in runs
        for condition in (None, *sorted({f.condition for f in run.corpus_facts if f.condition}))
    ]
    distinct = {id(identity): identity for identity in seen}.values()
    if not any(is_on_disk(fact) for identity in distinct for fact in identity.facts):
        return ""
    return digest(*distinct)


def _judged(catalog: Catalog, project: Project, family: str) -> Standing:
    try:
        prepared = prepare(catalog, Question(family, project=project.name))
        request = with_fields(prepared.request, is_verdict_only=True)
        return standing_of(with_fields(prepared, request=request).ranked(Ranker(catalog.store)))
    except UndeclaredDirection as error:
        return Standing("needs_direction", str(error), error.metric)
    except LedgerUnusable:
        raise
    except LedgerError as error:
        return Standing("unranked", without_roots(str(error), project.folders))
    except Exception as error:  # a fault of ours in one family must not hide the others
        return Standing("unranked", f"The comparison failed: {type(error).__name__}: {error}")


def standing_of(comparison: Comparison) -> Standing:
    """Over several conditions: who leads in most, and the least sure verdict if that is in all."""
    outcomes = tuple(Outcome(v.condition, _leader(v), v.kind) for v in comparison.verdicts)
    every = comparison.verdicts
    contested = [verdict for verdict in every if verdict.kind != "single_arm"] or every
    leaders = {_leader(verdict) for verdict in contested}
    kind: str = max((verdict.kind for verdict in contested), key=_SUREST_FIRST.index)
    text = comparison.summary if every[1:] else every[0].text
    if every[1:] and leaders == {None}:
        text = " ".join([text, *(c.message for c in contested[0].shown[:1])])
    if len(leaders) == 1:
        leader, led = leaders.pop(), len(contested)
    else:
        kind = kind if kind in ("unconfirmed", "single_arm") else "mixed"
        best = Counter(arm for v in contested if _leader(v) for arm in v.tied or [v.leader])
        (leader, led), *others = best.most_common()
        leader = None if others and others[0][1] == led else leader
    text = without_roots(text, roots_of(comparison.runs))
    return Standing(kind, text, comparison.metric, leader, outcomes, led)


def _leader(verdict: Verdict) -> str | None:
    return None if verdict.kind == "not_comparable" else TIED.join(verdict.tied) or verdict.leader


def _save(catalog: Catalog, project: Project, new: dict[str, Standing]) -> None:
    with catalog.store.transaction() as connection:
        if not connection.execute(
            "SELECT 1 FROM projects WHERE name = ?", [project.name]
        ).fetchone():
            return  # another kernel has forgotten it
        # Read under the lock, so that two kernels do not both record one move.
        known = verdicts.standings(connection, project.name)
        moves: list[Change] = []
        for name, standing in new.items():
            verdicts.save(connection, project.name, fold_name(name), standing)
            if last := known.get(fold_name(name)):
                moves += _moves(name, last, standing)
        history.record(connection, project.name, moves)


def _moves(family: str, last: Standing, now: Standing) -> Iterator[Change]:
    before = {outcome.condition: outcome for outcome in last.outcomes}
    pairs = [(before[each.condition], each) for each in now.outcomes if each.condition in before]
    if not pairs:
        pairs = [(Outcome(None, last.leader, last.verdict), Outcome(None, now.leader, now.verdict))]

    def on(leader: str | None, standing: Standing) -> str | None:
        is_other = leader and last.metric and now.metric and last.metric != now.metric
        return f"{leader} (by {standing.metric})" if is_other else leader

    for old, new in pairs:
        if old.leader != new.leader:
            yield Change(family, "leader", new.condition, on(old.leader, last), on(new.leader, now))
        if old.kind != new.kind:
            yield Change(family, "verdict", new.condition, old.kind, new.kind)
