"""All of a project's runs, in families and laid out: first as inferred, then as declared."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hermes_nb.errors import LedgerError
from hermes_nb.layout import patterns, reshaping, series
from hermes_nb.layout.choice import choose
from hermes_nb.layout.families import find_families
from hermes_nb.layout.folders import Family
from hermes_nb.layout.gathering import first_hand, gather
from hermes_nb.layout.grid import Grid
from hermes_nb.layout.members import members_of
from hermes_nb.layout.pinning import needs_files, pins_from, regroup
from hermes_nb.layout.placing import place
from hermes_nb.layout.planned import adopt_planned
from hermes_nb.layout.summaries import set_means_aside, with_summaries_attached
from hermes_nb.layout.written_up import mentions
from hermes_nb.model import Pins, Reading, Remark, Run, fold_name, replace
from hermes_nb.settings import FamilyDeclaration


def group(runs: Sequence[Run], project: str, families: Mapping[str, FamilyDeclaration]) -> Reading:
    """The runs in the order of their names, with a remark on each declaration that fits none."""
    ordered = sorted(runs, key=lambda run: run.name)
    runs = [run for run in ordered if not run.is_reported]
    reported = _inferred([run for run in ordered if run.is_reported], project)
    is_loose = [run.status == "planned" and run.family is None for run in runs]
    placed = _inferred(
        [run for run, loose in zip(runs, is_loose, strict=True) if not loose], project, reported
    )
    adopted, left = adopt_planned(
        [run for run, loose in zip(runs, is_loose, strict=True) if loose], placed
    )
    by_name = {run.name: run for run in (*placed, *adopted, *_inferred(left, project), *reported)}
    remarks = []
    for name, declared in families.items():
        try:
            if declared.runs:  # a kept family takes no run from its own
                _expect_runs(list(by_name.values()), declared, families)
                continue
            by_name |= {run.name: run for run in _as_declared(by_name, name, declared)}
        except LedgerError as error:
            remarks.append(Remark(declared.source, f"[family.{name}]: {error}"))
    return Reading([by_name[run.name] for run in ordered], remarks)


def declared_pins(declared: FamilyDeclaration) -> Pins:
    return pins_from(declared.roles, by=declared.by, per=declared.per, pattern=declared.pattern)


def _expect_runs(
    runs: Sequence[Run], declared: FamilyDeclaration, families: Mapping[str, FamilyDeclaration]
) -> None:
    others = (name for name, entry in families.items() if entry is not declared)
    known = {fold_name(name or "") for name in {*others, *(run.family for run in runs)}}
    for wanted in () if declared.pattern else declared.runs:
        if fold_name(wanted) not in known and not gather(runs, wanted):
            raise LedgerError(f"no family, folder, file or run fits {wanted!r}.")


def _inferred(runs: Sequence[Run], project: str, reported: Sequence[Run] = ()) -> list[Run]:
    """A family that one of the `reported` tables sums up is laid out again, in its light."""
    families = find_families(members_of(runs), project)
    placed = list(map(_laid_out, families))
    written = mentions([run for each in placed for run in each], reported) if reported else {}
    for at, family in enumerate(families):
        if mention := written.get(family.name):
            for member in family.members:
                member.run = mention.on(member.run)
            placed[at] = _laid_out(family)
    return with_summaries_attached(placed)


def _laid_out(family: Family) -> list[Run]:
    alike = series.read_alike([member.run for member in family.members])
    for member, run in zip(family.members, alike, strict=True):
        member.run = run
    layout = choose(Grid(family.members), {})
    layout.doubts += series.doubts(alike)
    return set_means_aside(place(layout, Pins(), family.name, family.basis))


def _as_declared(runs: Mapping[str, Run], name: str, declared: FamilyDeclaration) -> list[Run]:
    if declared.pattern:
        fitting = first_hand(patterns.fitting(list(runs.values()), declared.pattern))
        chosen = [replace(run, family=name) for run in fitting]
        if not chosen:
            raise LedgerError(f"no run's path fits {declared.pattern!r}.")
    else:
        chosen = [
            run
            for run in runs.values()
            if fold_name(run.family or "") == fold_name(name) and not run.is_summary
        ]
        if not chosen:
            raise LedgerError("no family has this name, and the entry has no pattern.")
    pins = declared_pins(declared)
    # The ledger keeps each run as it was read. Pins that reshape runs wait for a question.
    return (
        regroup(chosen, pins)
        if pins
        and not (
            reshaping.reshapes(chosen, pins.roles)
            or (needs_files(chosen, pins.roles) and _has_tables(chosen))
        )
        else chosen
    )


def _has_tables(runs: Sequence[Run]) -> bool:
    return any(run.labels or run.step_axis or run.item_axis for run in runs)
