"""From a family's name and a user's flags to a comparison."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, TypeAlias, cast, get_args

from hermes_nb import home, layout, settings
from hermes_nb.compare import compare
from hermes_nb.compare.checkpoints import window_of
from hermes_nb.compare.report import Comparison, Request
from hermes_nb.compare.tuning import with_trials
from hermes_nb.errors import LedgerError, UndeclaredDirection, listing, unknown_name
from hermes_nb.formats.numbers import as_number
from hermes_nb.layout.patterns import fitting
from hermes_nb.model import Aggregate, Pins, Run, Status, fold_name, replace
from hermes_nb.queries.catalog import Catalog, UnknownFamily
from hermes_nb.queries.corpora import guard_of
from hermes_nb.queries.kept_families import Kept, find_kept
from hermes_nb.queries.where import Where, why_none_match
from hermes_nb.quoting import command_line, option
from hermes_nb.scan.declarations import directions_in
from hermes_nb.scan.details import read_with_pins, with_details
from hermes_nb.store import Store
from hermes_nb.store.records import Project
from hermes_nb.vocabulary.roles import role_of

Names: TypeAlias = str | Iterable[str] | None


def as_names(names: object) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    if names is None:
        return ()
    if isinstance(names, Iterable) and not isinstance(names, str):
        return tuple(dict.fromkeys(map(str, names)))
    return (str(names),)


@dataclass(frozen=True)
class Question:
    """The arguments of `Ledger.compare`, as they were given."""

    family: Names
    metric: Names = None
    direction: str | None = None
    by: Names = None
    per: Names = None
    where: Where = None
    exclude: Names = None
    include: Names = None
    baseline: str | None = None
    at: str | float | None = None
    select: str | None = None
    pattern: str | None = None
    project: str | None = None
    roles: Mapping[str, str] | None = None
    overall: str | None = None
    normalize: str | None = None
    tune: Names = None
    cost: str | None = None

    @property
    def first_metric(self) -> str | None:
        return next(iter(as_names(self.metric)), None)

    @property
    def pins(self) -> Pins:
        by, per = as_names(self.by), as_names(self.per)
        return layout.pins_from(self.roles, by=by, per=per, pattern=self.pattern)

    def with_pins_of(self, entry: settings.FamilyDeclaration) -> Question:
        """Its own pins, over those of an entry."""
        pins = layout.over(layout.declared_pins(entry), self.pins)
        per = [k for k in (*entry.per, *as_names(self.per)) if pins.roles[k] == "condition"]
        roles = {axis: role for axis, role in pins.roles.items() if axis not in (*pins.by, *per)}
        return dataclasses.replace(self, by=pins.by, per=per, roles=roles, pattern=pins.pattern)

    def as_command(self) -> str:
        """The magic that asks it, less its roles."""
        flags = [
            option(f"--{flag}", word)
            for flag in ("metric", "direction", "by", "per", "pattern", "exclude", "include",
                         "baseline", "at", "select", "overall", "normalize", "tune", "cost",
                         "project")
            for word in as_names(getattr(self, flag))
            if (flag, word) != ("at", "final")
        ]  # fmt: skip
        for key, wanted in (self.where or {}).items():
            flags += [option("--where", f"{key}={value}") for value in as_names(wanted)]
        line, dashes, names = command_line("%runs compare", *as_names(self.family)).partition(
            " -- "
        )
        return " ".join([line, *flags]) + dashes + names


def choosing(question: Question, kept: Kept) -> Question:
    """A question about a kept family, as one about the runs that its entry chooses."""
    entry = kept.entry
    return dataclasses.replace(
        question.with_pins_of(entry) if entry.runs else question,
        family=kept.runs,
        project=kept.project.name,
        metric=question.metric or entry.metrics or None,
        where=entry.where | dict(question.where or {}),
        exclude=as_names([*entry.exclude, *as_names(question.exclude)]),
    )


def ranking_by(question: Question, entry: settings.FamilyDeclaration) -> Question:
    """The question, with an entry's keys for the flags of the ranking that it lacks."""
    skipped = {"by", "per", "roles", "pattern", "where", "exclude", "baseline"}
    if question.first_metric not in (None, entry.metric):
        skipped.add("direction")
    is_tuned = _unless_none(entry.tune if question.tune is None else as_names(question.tune))
    if not is_tuned and (entry.tune or question.at not in (None, entry.at)):
        skipped.add("select")  # it was for the tuning or the checkpoint that a flag has replaced
    question = dataclasses.replace(question, metric=question.metric or entry.metrics or None)
    keys = (f.name for f in fields(question) if f.name not in skipped and hasattr(entry, f.name))
    return dataclasses.replace(
        question, **{k: getattr(entry, k) for k in keys if getattr(question, k) is None}
    )


@dataclass(frozen=True)
class Ranker:
    store: Store

    def __call__(self, runs: Sequence[Run], request: Request) -> Comparison:
        return compare(runs, request, details=self.details, guard=guard_of(self.store))

    def details(self, runs: Sequence[Run]) -> list[Run]:
        return with_details(self.store, runs)


@dataclass(frozen=True)
class Prepared:
    """The runs to rank, grouped and filtered, and what to rank them by."""

    runs: list[Run]
    request: Request
    found: Found
    placed: list[Run]  # before the filters

    def ranked(self, rank: Ranker) -> Comparison:
        if self.request.at not in (None, "final") and all(run.stale for run in self.runs):
            expect_curves(with_details(rank.store, self.runs))
        with _naming_the_source(self.found.declared):
            return rank(self.runs, self.request)


def expect_curves(detailed: Sequence[Run]) -> None:
    """Raise if these runs had curves, and the files of none can be read now."""
    if any(metric.curve for run in detailed for metric in run.metrics):
        return
    for run in detailed:
        if run.stale and any(metric.basis == "curve" for metric in run.metrics):
            raise LedgerError(
                f"Curves are read from their files, and {run.source_path} cannot be: {run.stale}. "
                "The ledger still has the final values."
            )


@contextmanager
def _naming_the_source(declared: settings.FamilyDeclaration) -> Iterator[None]:
    """A name that the user never typed is a riddle, until the error says where it stands."""
    try:
        yield
    except UndeclaredDirection:
        raise
    except LedgerError as error:
        values = (getattr(declared, key) for key in declared.__struct_fields__ if key != "source")
        for name in (name for value in values for name in as_names(value)):
            if repr(name) in str(error) and declared.source not in str(error):
                raise LedgerError(f"{declared.source} asks for {name!r}. {error}") from None
        raise


@dataclass(frozen=True)
class Found:
    """The stored runs that a question names, and the pins that they are still to get."""

    names: list[str]
    title: str
    runs: list[Run]
    folders: list[str]
    declared: settings.FamilyDeclaration
    pins: Pins
    question: Question  # with the flags of a kept family that choose its runs


def find(catalog: Catalog, question: Question, inside: tuple[str, ...] = ()) -> Found:
    """`inside` are the kept families that the question is a part of."""
    names = list({fold_name(name): name for name in as_names(question.family)}.values())
    if not names:
        raise LedgerError("Name a family to compare. %runs families lists them.")
    if len(names) == 1 and (kept := find_kept(catalog, names[0], question.project, inside)):
        with _naming_the_source(kept.entry):
            chosen = find(catalog, choosing(question, kept), (*inside, fold_name(kept.name)))
        return dataclasses.replace(
            chosen, title=kept.name, declared=kept.entry.over(chosen.declared)
        )
    found = [_find(catalog, name, question, inside) for name in names]
    folders = list(dict.fromkeys(folder for project, _ in found for folder in project.folders))
    declared = _declaration(folders, names)
    runs = list({(run.project, run.name): run for _, runs in found for run in runs}.values())
    runs = layout.for_ranking(runs, question.first_metric or declared.metric)
    pins = question.pins
    is_applied = runs[0].pins is not None or len(names) > 1
    if not is_applied and not question.pattern:  # the scan could not apply them, or left them
        pins = layout.over(layout.declared_pins(declared), pins)
    if _is_only_a_setting(runs, metric := question.first_metric or declared.metric):
        pins = layout.over(Pins({metric or "": "metric"}), pins)
    title = " + ".join(dict.fromkeys(members[0].family or "" for _, members in found))
    stored = set(map(fold_name, catalog.names("family", question.project))) if names[1:] else None
    if stored is not None and (pins or not stored.issuperset(map(fold_name, names))):
        # Whole families keep their own layouts. Anything else is laid out as one.
        runs = [replace(run, family=title, pins=None) for run in runs]
        runs = runs if pins else layout.regroup(runs, pins)
    if layout.needs_files(runs, pins.roles):
        runs = read_with_pins(runs, pins.roles)
    return Found(names, title, runs, folders, declared, pins, question)


def _is_only_a_setting(runs: Sequence[Run], name: str | None) -> bool:
    """Asking to rank by a number says that it is a score, whatever it was taken for."""
    if name is None or role_of(name) != "unknown":
        return False
    is_number = any(type(run.config.get(name)) in (int, float) for run in runs)
    return is_number and all(metric.name != name for run in runs for metric in run.metrics)


def prepare(catalog: Catalog, typed: Question, inside: tuple[str, ...] = ()) -> Prepared:
    found = find(catalog, typed, inside)
    stored, declared, folders = found.runs, found.declared, found.folders
    question = ranking_by(found.question, declared)
    placed = stored
    with _naming_the_source(declared):
        if found.pins:
            placed = layout.regroup(stored, found.pins, partial(with_details, catalog.store))
        runs, tuned = placed, _unless_none(as_names(question.tune))
        if tuned:  # now, since --exclude and --baseline name the arms that it leaves
            runs, tuned = with_trials(runs, tuned, partial(with_details, catalog.store))
        runs = layout.combine(runs) if len(found.names) > 1 else runs
        # An arm that an entry leaves out may since have been deleted.
        gone = set(declared.exclude) - set(as_names(typed.exclude)) if not typed.pins else set()
        gone = {name for name in gone if not any(_is_arm(name, run.arm) for run in runs)}
        exclude = [name for name in as_names(question.exclude) if name not in gone]
        runs = _chosen(runs, dataclasses.replace(question, exclude=exclude))
    baseline = declared.baseline
    is_narrowed = declared.runs and (typed.pins or typed.where or typed.exclude)
    if baseline not in {run.arm for run in runs} and (
        is_narrowed or baseline in {run.arm for run in stored}
    ):
        baseline = None  # this once, the flags have removed or renamed it
    request = Request(
        title=found.title,
        metric=question.first_metric,
        direction=settings.parse_direction(question.direction) if question.direction else None,
        baseline=baseline if question.baseline is None else str(question.baseline),
        at=parse_checkpoint(question.at),
        select=question.select,
        tune=tuned,
        include=parse_statuses(as_names(question.include)),
        acknowledge=frozenset(declared.acknowledge),
        varies=declared.varies,
        by=as_names(question.by) or declared.by,
        directions=directions_in(folders),
        command=typed.as_command(),
        roles=layout.pins_from(typed.roles).roles,
        narrowed=_narrowed(declared, question, gone) if found.question is not typed else "",
    )
    request = with_options(request, question.overall, question.normalize, None, question.cost)
    return Prepared(runs, with_fallbacks(request, as_names(question.metric)), found, placed)


def _unless_none(words: tuple[str, ...]) -> tuple[str, ...]:
    return () if words == ("none",) else words


def with_options(
    request: Request, overall: str | None, normalize: object, tune: Names, cost: str | None
) -> Request:
    """The options that are given replace the request's, and "none" takes one away."""
    how = None if overall is None else str(overall).lower()
    if how not in (None, "none", *get_args(Aggregate)):
        raise unknown_name("overall score", str(overall), get_args(Aggregate))
    if isinstance(normalize, list | tuple):
        normalize = ":".join(map(str, normalize))
    given: dict[str, Any] = {"overall": how, "normalize": normalize, "cost": cost}
    changes: dict[str, Any] = {
        key: None if value == "none" else str(value) for key, value in given.items() if value
    }
    if tune is not None:
        changes["tune"] = _unless_none(as_names(tune))
    return dataclasses.replace(request, **changes)


def with_fallbacks(request: Request, metrics: Sequence[str]) -> Request:
    return dataclasses.replace(request, fallbacks=tuple(metrics[1:])) if metrics else request


def _narrowed(entry: settings.FamilyDeclaration, question: Question, gone: set[str]) -> str:
    """What an entry leaves out, since no flag on the screen shows it."""
    where = dict(question.where or {})
    parts = [f"only {key}={' or '.join(as_names(where[key]))}" for key in entry.where]
    parts += [f"without {arm}{', which is no arm now' * (arm in gone)}" for arm in entry.exclude]
    return f"{', '.join(parts)} ({home.shown(entry.source)})" if parts else ""


def kept_runs(
    catalog: Catalog, kept: Kept, metric: str | None = None, inside: tuple[str, ...] = ()
) -> list[Run]:
    """The runs of a kept family, under its name."""
    runs = prepare(catalog, Question(kept.name, metric, project=kept.project.name), inside).runs
    return [replace(run, family=kept.name) for run in runs]


def _find(
    catalog: Catalog, family: str, question: Question, inside: tuple[str, ...]
) -> tuple[Project, list[Run]]:
    if kept := find_kept(catalog, family, question.project, inside):
        return kept.project, kept_runs(catalog, kept, question.first_metric, inside)
    try:
        return catalog.family(family, question.project, gathers=question.pattern is None)
    except UnknownFamily:
        if question.pattern is None:
            raise
    # A pattern can make a family that the scan did not see.
    runs = [
        replace(run, pins=None) for run in fitting(catalog.runs(question.project), question.pattern)
    ]
    owners = sorted({run.project for run in runs})
    if not owners:
        raise LedgerError(f"No run's path matches the pattern {question.pattern!r}.")
    if len(owners) > 1:
        advice = option("--project", owners[0])
        raise LedgerError(f"The pattern matches in {listing(owners)}. Add {advice}")
    return catalog.project(owners[0]), [replace(run, family=family) for run in runs]


def _declaration(folders: Sequence[str], families: Sequence[str]) -> settings.FamilyDeclaration:
    """That of the first family that has one."""
    declared = {fold_name(k): v for k, v in settings.declared_families(folders).items()}
    entries = (declared.get(fold_name(family)) for family in families)
    return next(filter(None, entries), settings.FamilyDeclaration())


def _chosen(runs: list[Run], question: Question) -> list[Run]:
    arms = {run.arm or "" for run in runs}
    if question.where:
        matching = layout.select(runs, question.where)
        if not matching:
            raise LedgerError(why_none_match(runs, question.where))
        runs = matching
    excluded = {_arm(name, arms) for name in as_names(question.exclude)}
    runs = [run for run in runs if run.arm not in excluded]
    if not runs:
        raise LedgerError(f"No run is left to compare. The arms are {listing(sorted(arms))}.")
    return runs


def _is_arm(name: str, arm: str | None) -> bool:
    return fold_name(arm or "") == fold_name(name)


def _arm(name: str, arms: set[str]) -> str:
    matches = [name] if name in arms else [arm for arm in arms if _is_arm(name, arm)]
    if len(matches) != 1:
        raise unknown_name("arm", name, arms)
    return matches[0]


def parse_checkpoint(at: str | float | None) -> str | float | None:
    if at in (None, "final", "best") or window_of(at):
        return at
    step = as_number(str(at))
    if step is None or not math.isfinite(step):
        raise LedgerError(
            f"at takes 'final', 'best', 'mean', 'last:N' or a step such as 2000, not {at!r}."
        )
    return step


def parse_statuses(names: Sequence[str]) -> frozenset[Status]:
    for name in names:
        if name not in get_args(Status):
            raise unknown_name("status", name, get_args(Status))
    return cast(frozenset[Status], frozenset(names))
