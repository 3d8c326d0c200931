"""Follow a driver from its top, through the project's functions that it calls."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from hermes_nb.corpus.detection.calls import Call, Clue, bound_arguments
from hermes_nb.corpus.detection.loaders import (
    data_clues,
    dataset_class,
    file_clue,
    is_any_loader,
    text_clue,
)
from hermes_nb.corpus.detection.modules import Definition, Function, Sources, is_main_guard
from hermes_nb.corpus.detection.naming import named_values, own_loader_clues
from hermes_nb.corpus.detection.settling import OF_THE_DATASET, settled
from hermes_nb.corpus.detection.values import (
    Known,
    Scope,
    Target,
    dotted_name,
    evaluate,
    resolve,
)
from hermes_nb.corpus.identity import PLACES
from hermes_nb.errors import Unreadable

_DEEPEST_IMPORT = 2
_MOST_CALLS = 2000
_BRANCH = "under a branch"
_MAY_NOT_RUN = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.ExceptHandler, ast.match_case)
_SET_UP = ("__init__", "setup", "prepare_data")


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
