"""Grouping again, as the user says: by settings, by a pattern, or several families as one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Sequence

from hermes_nb.errors import LedgerError, listing
from hermes_nb.grouping.design import Designer
from hermes_nb.grouping.factors import Factor, varying_settings
from hermes_nb.grouping.members import STATED, Member, fill_seeds, member_of
from hermes_nb.grouping.patterns import apply_pattern
from hermes_nb.grouping.placing import place, with_condition
from hermes_nb.grouping.selection import reader_of
from hermes_nb.metrics.siblings import decide_roles
from hermes_nb.model import Run, replace, setting_text


def designer_for(
    members: Sequence[Member], ignored: Sequence[str] = (), elsewhere: Container[str] = ()
) -> Designer:
    varying = [key for key in varying_settings(members) if key not in ignored]
    fill_seeds(members, varying, list({key: None for m in members[:50] for key in m.run.config}))
    return Designer(members, varying, elsewhere)


def regroup(
    runs: Sequence[Run],
    *,
    by: Sequence[str] = (),
    per: Sequence[str] = (),
    seed: str | None = None,
    pattern: str | None = None,
) -> list[Run]:
    """Grouped runs with the overrides applied. A pattern keeps only the runs that it fits."""
    if pattern:
        fitting = apply_pattern(runs, pattern)
        if not fitting:
            paths = listing(sorted({run.source_path for run in runs}), 3)
            raise LedgerError(
                f"No run's path fits the pattern {pattern!r}. Paths look like {paths}."
            )
        runs = fitting
    if not (by or per or seed) or not runs:
        return list(runs)
    members = [_member_again(run) for run in runs]
    return _grouped(members, runs, by, per, seed)


def _member_again(run: Run) -> Member:
    slots = dict(run.slots)
    if run.rule.startswith("by the pattern") or not slots:
        slots = {STATED: run.arm or "", "condition": run.condition or ""}
    seed = None if run.rule.endswith("(assumed)") else run.seed
    return Member(with_condition(run, None), (), slots, seed, run.fold)


def group_rows(
    runs: Sequence[Run], *, by: Sequence[str] = (), per: Sequence[str] = (), seed: str | None = None
) -> list[Run]:
    """The rows of a plain table as one family."""
    runs = decide_roles(runs)
    members = [member_of(replace(run, family=run.family or "")) for run in runs]
    for member, run in zip(members, runs, strict=True):
        member.run = run
        if run.arm is None and not run.title and not run.labels:
            member.slots = {}
    return _grouped(members, runs, by, per, seed) if runs else []


def _grouped(
    members: list[Member],
    runs: Sequence[Run],
    by: Sequence[str],
    per: Sequence[str],
    seed: str | None,
) -> list[Run]:
    seeds = _factor(runs, seed) if seed else None
    for member, value in zip(members, seeds.values if seeds else (), strict=False):
        member.seed = value or None
        member.slots.pop(seeds.key if seeds else "", None)
    designer = designer_for(members, [seeds.key] if seeds else [])
    design = designer.design(
        [_factor(runs, key) for key in by], [_factor(runs, key) for key in per]
    )
    return place(members, design, None, "")


def _factor(runs: Sequence[Run], key: str) -> Factor:
    name, read = reader_of(runs, key)
    return Factor([setting_text(read(run)) for run in runs], name)


def combine(runs: Sequence[Run]) -> list[Run]:
    """Runs of several families for one table. An arm that two of them have keeps its family."""
    families: dict[str | None, set[str | None]] = defaultdict(set)
    for run in runs:
        families[run.arm].add(run.family)
    return [
        replace(run, arm=f"{run.family}/{run.arm}") if len(families[run.arm]) > 1 else run
        for run in runs
    ]
