"""One project, from its folder to the rows that will replace its old ones. Nothing is written."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from operator import attrgetter

from hermes_nb import corpus, layout, settings
from hermes_nb.errors import LedgerError
from hermes_nb.limits import current_limits, fixed_limits
from hermes_nb.masking import masked_remark
from hermes_nb.model import Progress, Reading, Remark, Run, replace
from hermes_nb.quoting import command_line
from hermes_nb.readers.reported import WRITEUP
from hermes_nb.runs import assembling
from hermes_nb.scan.cache import Readings
from hermes_nb.scan.context import code_digest, context_digest
from hermes_nb.scan.corpora import corpus_rows
from hermes_nb.scan.declarations import directions_in, unmatched_directions
from hermes_nb.scan.ignoring import Ignores, less_ignored
from hermes_nb.scan.packing import printable
from hermes_nb.scan.plugins import UNIT_PREFIX, plugins
from hermes_nb.scan.projects import folder_id
from hermes_nb.scan.scripts import scripts_in, templates_of, watched
from hermes_nb.scan.stamps import digest
from hermes_nb.scan.summaries import by_family, summarise_family, summarise_project
from hermes_nb.scan.units import claim_units
from hermes_nb.scan.unread import survey_unread
from hermes_nb.scan.walk import Listing, walk
from hermes_nb.scan.watches import build_watches, shared_watch
from hermes_nb.store import Store
from hermes_nb.store.records import Contents, Project


@dataclass(frozen=True)
class Update:
    project: Project  # nameless if it is new: names are given when it is written
    contents: Contents | None = None  # None when its rows stay
    stale: str | None = None  # why they stay although they may be out of date

    @property
    def has_own_runs(self) -> bool:
        """Whether it has more than the tables of write-ups."""
        return bool(self.contents and any(run.adapter != WRITEUP for run in self.contents.runs))

    @property
    def is_change(self) -> bool:
        return self.contents is not None or self.stale is not None


@dataclass(frozen=True)
class Pipeline:
    store: Store
    n_jobs: int = 1
    progress: Progress | None = None
    # A query's own rescan: the watches saw a change, and it may not drop a plug-in's runs.
    is_refresh: bool = False
    # Called with a known project and its new runs, while the ledger still has the old ones.
    before_change: Callable[[Store, Project, Sequence[Run]], None] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.n_jobs, Integral) or not self.n_jobs:
            raise LedgerError(f"n_jobs is a number of workers, or -1 for all, not {self.n_jobs!r}.")

    def run(self, project: Project) -> Update:
        if (root := printable(project.root)) != project.root:
            note = "its path is not valid UTF-8; rename the folder"
            return Update(Project(os.path.basename(root), root, note=note))
        context = context_digest(project.folders)
        seen = partial(self._report, total=None, what=f"files in {os.path.basename(root)}")
        listing = walk(root, project.shallow, str(self.store.path), seen)
        if project.runs and (reason := _absence(project, listing)):
            forget = command_line("%runs forget", project.name)
            return self._keep(project, reason, f"; to drop them, {forget}")
        Ignores(settings.declared_ignores(project.folders)).remove_from(listing)
        readings = self._discover(project, listing)
        signature = digest(project.shallow, listing.signature(), *readings.changed)
        if (context, signature) == (project.context, project.signature) and not self.is_refresh:
            return Update(project)
        try:
            return self._update(replace(project, context=context, signature=signature), readings)
        except (LedgerError, MemoryError):
            raise
        except Exception as error:  # a fault of ours must not cost a workspace its other projects
            return self.failed(project, error)

    def failed(self, project: Project, error: Exception) -> Update:
        return self._keep(project, f"the scan failed: {type(error).__name__}: {error}")

    def _update(self, project: Project, readings: Readings) -> Update:
        listing, label = readings.listing, os.path.basename(project.root)
        failures = self._read(project, readings, f"Reading {label}")
        self._report(len(readings.by_unit), len(readings.by_unit), f"Grouping {label}")
        contents = _contents(project, readings, [*listing.remarks, *failures])
        project = replace(
            summarise_project(project, contents.runs, contents.remarks, listing.folders),
            folder_id=folder_id(project.root),
            signature=project.signature if readings.settled and not failures else "",
        )
        return Update(project, contents)

    def _read(self, project: Project, readings: Readings, what: str) -> list[Remark]:
        """Fill `readings`, and return a remark on each adapter that failed to claim."""
        taken = set().union(*readings.files.values())
        claims, failures = claim_units(project.root, readings.listing.folders, taken)
        readings.cached = self.store.readings(project.name)
        with fixed_limits(current_limits()):
            readings.read(claims, code_digest(), self.n_jobs, partial(self._report, what=what))
        readings.keep_unreachable()
        return failures

    def _report(self, done: int, total: int | None, what: str) -> None:
        if self.progress:
            self.progress(done, total, what)

    def _discover(self, project: Project, listing: Listing) -> Readings:
        cached = self.store.readings(project.name, prefix=UNIT_PREFIX)
        readings = Readings(project.root, listing, cached)
        # Given a workspace, a plug-in would find its projects' runs a second time.
        chosen = [] if project.root == project.workspace else plugins()
        readings.discover(chosen, keep_absent=self.is_refresh)
        return readings

    def _keep(self, project: Project, reason: str, advice: str = "") -> Update:
        """The project's last rows, marked stale."""
        reason = printable(masked_remark(Remark("", reason)).reason)
        note = f"{reason}; its last rows are kept{advice}" if project.runs else reason
        if project.note == note:
            return Update(project)
        status = "partial" if project.runs else "unsupported"
        return Update(replace(project, status=status, note=note, signature=""), stale=reason)


def _absence(project: Project, listing: Listing) -> str | None:
    """Why the folder that the project's rows came from is not there to be read."""
    if not os.path.lexists(project.root):
        return "the project's folder is missing"
    if "" in listing.unreachable:
        return listing.unreachable[""]
    if listing.folders == {"": []} and folder_id(project.root) != project.folder_id:
        return "the project's folder is empty, as if its disk were not mounted"
    return None


def _contents(project: Project, readings: Readings, remarks: list[Remark]) -> Contents:
    remarks += readings.remarks()
    scripts = scripts_in(readings)
    templates = templates_of(scripts, readings.runs(), readings)
    sources, dropped = readings.sources(), readings.dropped()
    claimed = readings.covered.union(readings.listing.ignored, *readings.files.values())
    made = less_ignored(Reading(readings.take_runs(), remarks), readings.listing)
    remarks, made = list(made.remarks), assembling.assemble(made.runs)
    made = _group(project, replace(made, runs=layout.with_templates(made.runs, templates)), scripts)
    made = Reading(made.runs, [*remarks, *made.remarks])
    made = survey_unread(project, readings.listing, claimed, made)
    runs = sorted(made.runs, key=attrgetter("name"))
    readings.withhold_unused(runs)
    families = by_family(runs)
    directions = directions_in(project.folders)
    summaries = [
        summarise_family(each, directions, project.root, readings.listing.modified)
        for each in families.values()
    ]
    metrics = (name for summary in summaries for name in summary.metrics)
    remarks = list(made.remarks)
    remarks += unmatched_directions(settings.declared_directions(project.folders), metrics)
    placed = {_placed(remark, project) for remark in remarks}
    watches = build_watches(project.root, readings.listing, families, sources, readings.files)
    watches |= shared_watch(project.root, readings.listing, watched(scripts, templates))
    return Contents(
        runs,
        sorted(placed, key=attrgetter("path", "reason", "is_problem")),
        summaries,
        watches,
        readings.changed,
        [*dropped, *readings.changed.withheld],
        corpus_rows(project, runs),
    )


def _group(project: Project, joined: Reading, scripts: list[str]) -> Reading:
    declared = settings.declared_families(project.folders)
    grouped = layout.group(joined.runs, os.path.basename(project.root), declared)
    scripts = [path for path in scripts if path.endswith((".py", ".ipynb"))]
    linked = corpus.link_drivers(project.root, scripts, grouped.runs)
    unmatched = corpus.check_manifest(project.folders, linked)
    return Reading(linked, [*joined.remarks, *grouped.remarks, *unmatched])


def _placed(remark: Remark, project: Project) -> Remark:
    """Its path is relative to the project, unless it lies outside or is its workspace's."""
    inside = None if project.shallow else project.relative(remark.path)
    path = remark.path if inside is None else inside
    remark = masked_remark(replace(remark, path=path), project.root)
    return replace(remark, path=printable(remark.path), reason=printable(remark.reason))
