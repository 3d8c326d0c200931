"""Follow a script from its top, through the project's functions that it calls.

A value is stated only when every call agrees on it. Otherwise the candidates are hints.
"""

from __future__ import annotations

import ast
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from hermes_nb.corpus.detection.clues import (
    Call,
    Clue,
    bound_arguments,
    data_clues,
    dataset_class,
    file_clue,
    is_any_loader,
    named_values,
    own_loader_clues,
    text_clue,
)
from hermes_nb.corpus.detection.modules import Definition, Function, Sources, is_main_guard
from hermes_nb.corpus.detection.values import (
    Known,
    Scope,
    Target,
    dotted_name,
    evaluate,
    resolve,
)
from hermes_nb.corpus.identity.facts import PLACES
from hermes_nb.corpus.identity.names import fold, is_within, located
from hermes_nb.errors import LedgerError, Unreadable, listing
from hermes_nb.settings import CORPORA

SEVERAL = "one of several candidates"
_PICKS_THE_DATASET = ("source", "config", "version", "selection")
OF_THE_DATASET = (*_PICKS_THE_DATASET, "split", "path")

_DEEPEST_IMPORT = 2
_MOST_CALLS = 2000
_BRANCH = "under a branch"
_MAY_NOT_RUN = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.ExceptHandler, ast.match_case)
_SET_UP = ("__init__", "setup", "prepare_data")

_SUFFIXES = (".py", ".ipynb")
_MARKERS = (".git", "pyproject.toml", "setup.py", "requirements.txt", CORPORA)
_NOT_OWN = ("site-packages", "node_modules", "__pycache__")


def settled(clues: Sequence[Clue]) -> list[Clue]:
    calls: dict[int, list[Clue]] = {}
    for clue in clues:
        if clue.call:
            calls.setdefault(clue.call, []).append(clue)
    disputed = {
        field
        for field in _PICKS_THE_DATASET
        if len({_values(call, field) for call in calls.values()}) > 1
        or _is_disputed([clue for clue in clues if clue.field == field and clue.call])
    }
    if "source" in disputed or any(clue.value is None for clue in clues if clue.field == "source"):
        # Nothing that a call says of its own dataset holds for the script.
        disputed.update(OF_THE_DATASET)
    if _has_rival_paths(list(calls.values())):
        disputed.add("path")
    disputed |= {
        field
        for field in ("tokenizer", "seq_len")
        if _is_disputed([clue for clue in clues if clue.field == field])
    }
    found = [
        replace(clue, is_stated=False, doubt=SEVERAL) if clue.field in disputed else clue
        for clue in clues
    ]
    stated = {(clue.field, clue.value) for clue in found if clue.is_stated}
    first: dict[tuple[str, str | None, str | None], Clue] = {}
    for clue in found:
        if clue.is_stated or (clue.field, clue.value) not in stated:
            first.setdefault((clue.field, clue.value, clue.role), replace(clue, call=0))
    return list(first.values())


def _values(call: Sequence[Clue], field: str) -> frozenset[str | None]:
    return frozenset(clue.value and fold(clue.value) for clue in call if clue.field == field)


def _is_disputed(clues: Sequence[Clue]) -> bool:
    """Two values, or a literal beside a default that a flag can change."""
    values = {clue.value and fold(clue.value) for clue in clues}
    return len(values) > 1 or len({clue.flag is None for clue in clues}) > 1


def _has_rival_paths(calls: Sequence[Sequence[Clue]]) -> bool:
    """Calls that each load another split are one corpus."""
    by_role: dict[str | None, set[frozenset[str | None]]] = {}
    for call in calls:
        paths = [clue for clue in call if clue.field == "path"]
        for role in {clue.role for clue in paths}:
            values = frozenset(clue.value for clue in paths if clue.role == role)
            by_role.setdefault(role, set()).add(values)
    is_unresolved = any(None in values for held in by_role.values() for values in held)
    return any(len(held) > 1 for held in by_role.values()) or (is_unresolved and len(by_role) > 1)


@dataclass(frozen=True)
class Detection:
    clues: tuple[Clue, ...]  # those with no value mark what could not be resolved
    files: tuple[str, ...]  # every file that was consulted, the driver first
    skipped_cells: tuple[int, ...] = ()


def detect(
    path: str, sources: Sources, is_measured: Callable[[str], bool] | None = None
) -> Detection:
    """Raises `Unreadable` or `OSError`. `is_measured` tells whether a path is known to be data."""
    module = sources.load(path)
    sources.consulted.clear()
    tracer = _Tracer(is_measured or (lambda _: False))
    try:
        tracer.trace(Scope(sources, module))
    except RecursionError:
        raise Unreadable("its code is nested too deeply to follow") from None
    clues = settled(tracer.clues)
    told = {clue.field for clue in clues if clue.value}
    if told.intersection(PLACES):
        told.update(PLACES)
    clues += [clue for clue in named_values(module) if clue.field not in told]
    files = dict.fromkeys((path, *sources.consulted))
    return Detection(tuple(dict.fromkeys(clues)), tuple(files), tuple(module.skipped))


class _Tracer:
    """`doubt` says why the code being visited may not run; it is empty for code that does."""

    def __init__(self, is_measured: Callable[[str], bool]) -> None:
        self.is_measured = is_measured
        self.clues: list[Clue] = []
        self.entered: dict[object, bool] = {}  # whether it led to data
        self.reached: set[ast.AST] = set()
        self.inside: set[ast.AST] = set()

    def trace(self, scope: Scope) -> None:
        body = scope.module.tree.body
        self.block(body, scope, "")
        definitions = [node for node in body if isinstance(node, Definition)]
        is_program = any(node in self.reached for node in definitions) or bool(self.clues)
        live = {clue.field for clue in self.clues}
        if live.intersection(PLACES):
            live.update(OF_THE_DATASET)
        count = len(self.clues)
        # Functions that call others come later in a file, and give them their arguments.
        for node in reversed(definitions):
            if node not in self.reached:
                self.enter(node, scope, None, "nothing here calls it" if is_program else "")
        self.clues[count:] = [clue for clue in self.clues[count:] if clue.field not in live]

    def block(self, body: Sequence[ast.stmt], scope: Scope, doubt: str) -> bool:
        """Whether the block surely returns."""
        for node in body:
            if isinstance(node, ast.If):
                self.visit(node.test, scope, doubt)
                test = (
                    Known(not scope.importers)
                    if is_main_guard(node)
                    else evaluate(node.test, scope)
                )
                if test and test.is_sure:
                    if self.block(node.body if test.value else node.orelse, scope, doubt):
                        return True
                    continue
                self.block(node.body, scope, doubt or _BRANCH)
                self.block(node.orelse, scope, doubt or _BRANCH)
                if any(isinstance(inner, ast.Return) and inner.value for inner in ast.walk(node)):
                    doubt = doubt or _BRANCH
            elif not isinstance(node, Definition):
                self.visit(node, scope, doubt)
                if isinstance(node, ast.Return):
                    return True
        return False

    def visit(self, node: ast.AST, scope: Scope, doubt: str) -> None:
        if isinstance(node, ast.Name | ast.Attribute) and (name := dotted_name(node)):
            if isinstance(node.ctx, ast.Load):
                self.mention(resolve(name, scope), node, scope, doubt)
            return
        if isinstance(node, ast.Call):
            self.call(Call(node, scope), doubt)
        elif isinstance(node, _MAY_NOT_RUN):
            doubt = doubt or _BRANCH
        elif isinstance(node, ast.Try) and node.handlers:
            doubt = doubt or "it has a fallback"
        for field, value in ast.iter_fields(node):
            children = value if isinstance(value, list) else [value]
            if children and isinstance(children[0], ast.stmt):
                self.block(children, scope, doubt)
            elif not (field == "func" and dotted_name(value)):
                for child in children:
                    if isinstance(child, ast.AST):
                        self.visit(child, scope, _branch(doubt, _is_choice(child, node)))

    def mention(self, target: Target, node: ast.expr, scope: Scope, doubt: str) -> None:
        """A function or a class that is passed on, to be called elsewhere."""
        where = scope.module.where(node.lineno)
        if name := dataset_class(target.library or ""):
            self.add([Clue("source", name, True, where)], doubt or "it is not called here", True)
        elif is_any_loader(target.library or ""):
            self.add([Clue("source", None, False, where)], doubt, is_loader=True)
        elif target.binding and target.scope:
            self.follow(target, None, doubt)

    def call(self, call: Call, doubt: str) -> None:
        name = dotted_name(call.node.func)
        target = resolve(name, call.scope)
        if clues := data_clues(target.library or "", call):
            self.add(clues, doubt, is_loader=True)
        elif clue := file_clue(target.library, call, self.is_measured):
            self.add([clue], doubt, is_loader=clue.is_stated)
        elif clue := text_clue(target.library, call):
            self.add([clue], doubt)
        elif name:
            has_data = self.follow(target, call, doubt)
            self.add(own_loader_clues(name[-1], target, call, has_data), doubt)

    def add(self, clues: Iterable[Clue], doubt: str, is_loader: bool = False) -> None:
        call = len(self.clues) + 1 if is_loader else 0
        self.clues += [replace(clue.doubted(doubt), call=call) for clue in clues]

    def follow(self, target: Target, call: Call | None, doubt: str) -> bool:
        """Visit the project's own code. Whether it loads data."""
        _, owner, binding, rest = target
        if owner is None or binding is None or len(owner.importers) > _DEEPEST_IMPORT + 1:
            return False
        doubt = _branch(doubt, not binding.is_certain)
        if binding.definition:
            return self.enter(binding.definition, owner, None if rest else call, doubt)
        if binding.value and owner.importers and not owner.function and binding not in self.entered:
            self.entered[binding] = False
            self.visit(binding.value, owner, doubt)
        return False

    def enter(self, node: Definition, owner: Scope, call: Call | None, doubt: str) -> bool:
        self.reached.add(node)
        if isinstance(node, ast.ClassDef):
            methods = [member for member in node.body if isinstance(member, Function)]
            found = [
                self.enter(
                    method,
                    owner,
                    call if method.name == "__init__" else None,
                    doubt if _is_set_up(method) else doubt or "a method that may not be called",
                )
                for method in methods
            ]
            return any(found)
        arguments = bound_arguments(node, owner, call)
        key = (node, repr(arguments), bool(doubt))
        if key not in self.entered and len(self.entered) < _MOST_CALLS and node not in self.inside:
            self.entered[key], count = False, len(self.clues)
            self.inside.add(node)
            self.block(
                node.body, replace(owner, function=node, parent=owner, arguments=arguments), doubt
            )
            self.inside.remove(node)
            self.entered[key] = any(clue.field in PLACES for clue in self.clues[count:])
        return self.entered.get(key, False)


def _branch(doubt: str, is_branch: bool) -> str:
    return doubt or (_BRANCH if is_branch else "")


def _is_choice(child: ast.AST, parent: ast.AST) -> bool:
    """A name in a dict, such as `{"c4": load_c4}`, is one of several that may be picked."""
    return isinstance(parent, ast.Dict) and isinstance(child, ast.Name | ast.Attribute)


def _is_set_up(method: Function) -> bool:
    return method.name in _SET_UP or method.name.endswith("_dataloader")


def project_folder(path: str, roots: Sequence[str]) -> str:
    """The scanned project that holds a path, else the nearest folder that looks like one."""
    if holders := [root for root in roots if is_within(path, root)]:
        return max(holders, key=len)
    start = folder = path if os.path.isdir(path) else os.path.dirname(path)
    while not any(os.path.exists(os.path.join(folder, marker)) for marker in _MARKERS):
        if folder == (folder := os.path.dirname(folder)):
            # Without a marker, a script in experiments/ may still import from the folder above.
            return start if os.path.isdir(path) else os.path.dirname(start)
    return folder


def survey(path: str, root: str, measured: Sequence[str]) -> tuple[list[Clue], list[str]]:
    """The clues that have values, and notes. Evidence is relative to `root`."""
    is_folder = os.path.isdir(path)
    if not is_folder and not path.endswith(_SUFFIXES):
        raise LedgerError(f"{path} is not a .py or .ipynb file.")
    sources, clues, notes = Sources(root), list[Clue](), list[str]()

    def is_measured(data: str) -> bool:
        return any(is_within(os.path.realpath(located(data, root)), m) for m in measured)

    for script in _scripts(path) if is_folder else [path]:
        try:
            detection = detect(script, sources, is_measured)
        except (OSError, Unreadable) as error:
            reason = f"{script} cannot be read: {getattr(error, 'strerror', None) or error}."
            if not is_folder:
                raise LedgerError(reason) from None
            notes.append(reason)
            continue
        clues += detection.clues
        if cells := listing(map(str, detection.skipped_cells)):
            notes.append(
                f"In {script}, these code cells are not Python and were left out: {cells}."
            )
    prefix = os.path.join(root, "")
    clues = [replace(clue, evidence=clue.evidence.removeprefix(prefix)) for clue in clues]
    unresolved = dict.fromkeys(f"{c.field} at {c.evidence}" for c in clues if c.value is None)
    if unresolved:
        notes.append(f"Known only when it runs: {listing(unresolved, 4)}.")
    # A loader module's own reading of a line gives way to that of a driver that calls it.
    best = {(c.field, c.value, c.evidence): c for c in sorted(clues, key=lambda c: c.is_stated)}
    order = dict.fromkeys((c.field, c.value, c.evidence) for c in clues if c.value is not None)
    return [best[key] for key in order], notes


def _scripts(path: str) -> Iterator[str]:
    for folder, folders, names in os.walk(path):
        is_own = "pyvenv.cfg" not in names
        folders[:] = sorted(f for f in folders if is_own and f[0] != "." and f not in _NOT_OWN)
        yield from (
            os.path.join(folder, name) for name in sorted(names) if name.endswith(_SUFFIXES)
        )
