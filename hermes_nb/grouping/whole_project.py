"""All of a project's runs, grouped: first as inferred, then as the user declares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hermes_nb.errors import LedgerError
from hermes_nb.grouping.families import find_families
from hermes_nb.grouping.means import set_means_aside
from hermes_nb.grouping.members import members_of
from hermes_nb.grouping.patterns import apply_pattern
from hermes_nb.grouping.placing import place
from hermes_nb.grouping.planned import adopt_planned
from hermes_nb.grouping.regrouping import designer_for, regroup
from hermes_nb.metrics.labels import label_kind
from hermes_nb.model import Reading, Remark, Run, fold_name, replace
from hermes_nb.settings import FamilyDeclaration


def group(runs: Sequence[Run], project: str, families: Mapping[str, FamilyDeclaration]) -> Reading:
    """The runs in the order of their names, with a remark on each declaration that fits none."""
    runs = sorted(runs, key=lambda run: run.name)
    is_loose = [run.status == "planned" and run.family is None for run in runs]
    placed = _inferred(
        [run for run, loose in zip(runs, is_loose, strict=True) if not loose], project
    )
    adopted, left = adopt_planned(
        [run for run, loose in zip(runs, is_loose, strict=True) if loose], placed
    )
    by_name = {run.name: run for run in (*placed, *adopted, *_inferred(left, project))}
    remarks = []
    for name, declared in families.items():
        try:
            by_name |= {run.name: run for run in _as_declared(by_name, name, declared)}
        except LedgerError as error:
            remarks.append(Remark(declared.source, f"[family.{name}]: {error}"))
    return Reading([by_name[run.name] for run in runs], remarks)


def _inferred(runs: Sequence[Run], project: str) -> list[Run]:
    families = find_families(members_of(runs), project)
    designers = [designer_for(family.members) for family in families]
    designs = [designer.design() for designer in designers]
    # A setting that one family holds fixed is not what another one ranks.
    held = {
        factor.key
        for designer, design in zip(designers, designs, strict=True)
        for condition in design.conditions
        for factor in designer.leanings.mirrors(condition)
        if label_kind(factor.key) is None and not any(v[:1].isdigit() for v in factor.levels)
    }
    placed = []
    for family, designer, design in zip(families, designers, designs, strict=True):
        if not design.conditions and any(setting.key in held for setting in designer.settings):
            design = designer_for(family.members, elsewhere=held).design()
        placed += set_means_aside(place(family.members, design, family.name, family.basis))
    return placed


def _as_declared(runs: Mapping[str, Run], name: str, declared: FamilyDeclaration) -> list[Run]:
    if declared.pattern:
        chosen = [
            replace(run, family=name)
            for run in apply_pattern(list(runs.values()), declared.pattern)
        ]
        if not chosen:
            raise LedgerError(f"no run's path fits {declared.pattern!r}.")
    else:
        chosen = [run for run in runs.values() if fold_name(run.family or "") == fold_name(name)]
        if not chosen:
            raise LedgerError("no family has this name, and the entry has no pattern.")
    return regroup(chosen, by=declared.by, per=declared.per)
