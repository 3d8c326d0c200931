"""Follow a driver from its top, through the project's functions that it calls."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from hermes_nb.corpus.detection.loaders import (
    Call,
    Clue,
    data_clues,
    dataset_class,
    file_clue,
    is_any_loader,
    text_clue,
)
from hermes_nb.corpus.detection.modules import Definition, Function, Module, Sources, is_main_guard
from hermes_nb.corpus.detection.settling import settled
from hermes_nb.corpus.detection.values import (
    Known,
    Scope,
    Target,
    defaults,
    dotted_name,
    evaluate,
    resolve,
)
from hermes_nb.corpus.identity import PLACES, place_field
from hermes_nb.corpus.keys import meaning_of
from hermes_nb.corpus.names import is_nothing, is_placeholder, without_secrets
from hermes_nb.errors import Unreadable
from hermes_nb.metrics.words import words

_DEEPEST_IMPORT = 2
_MOST_CALLS = 2000
_BRANCH = "under a branch"
_NOT_FOLLOWED = "its loader was not followed to any data"
_DATA_WORDS = {
    "data",
    "dataset",
    "datasets",
    "corpus",
    "loader",
    "loaders",
    "dataloader",
    "dataloaders",
}
_GETTERS = {"load", "get", "prepare", "make", "build", "read"}
_MODEL_WORDS = {"model", "checkpoint", "pretrained", "weights", "config"}
_SET_UP = ("__init__", "setup", "prepare_data")
_HINTED = ("source", "path", "config", "version", "tokenizer", "seq_len")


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
    told |= set(PLACES) if told.intersection(PLACES) else set()
    clues += [clue for clue in _named_values(module) if clue.field not in told]
    files = dict.fromkeys((path, *sources.consulted))
    return Detection(tuple(dict.fromkeys(clues)), tuple(files), tuple(module.skipped))


def _named_values(module: Module) -> Iterator[Clue]:
    """Flags, fields and constants whose names say that they describe the data."""
    named: list[tuple[str, object, int, str | None]] = [
        (default.name, default.value, default.line, default.name) for default in defaults(module)
    ]
    for name, bindings in module.bindings(module.tree).items():
        named += [
            (name, b.value.value, b.line, None)
            for b in bindings
            if isinstance(b.value, ast.Constant)
        ]
    for name, value, line, flag in named:
        meaning, text = meaning_of(name), without_secrets(str(value))
        if not meaning or meaning.field not in _HINTED or is_nothing(text) or is_placeholder(text):
            continue
        if isinstance(value, int if meaning.field == "seq_len" else str) and "\n" not in text:
            field = place_field(text) if meaning.field == "source" else meaning.field
            doubt = "a default" if flag else "only its name says so"
            yield Clue(field, text, False, module.where(line), meaning.role, flag, doubt=doubt)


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
        live |= (
            {*PLACES, "config", "version", "split", "files"} if live.intersection(PLACES) else set()
        )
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
        elif isinstance(
            node, ast.IfExp | ast.BoolOp | ast.Lambda | ast.ExceptHandler | ast.match_case
        ):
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
                        is_choice = isinstance(node, ast.Dict) and bool(dotted_name(child))  # type: ignore[arg-type]
                        self.visit(child, scope, doubt or _BRANCH * is_choice)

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
            self.own_loader(name[-1], target, call, has_data, doubt)

    def add(self, clues: Iterable[Clue], doubt: str, is_loader: bool = False) -> None:
        call = len(self.clues) + 1 if is_loader else 0
        for clue in clues:
            is_stated = clue.is_stated and not doubt
            self.clues.append(
                replace(clue, is_stated=is_stated, call=call, doubt=clue.doubt or doubt)
            )

    def follow(self, target: Target, call: Call | None, doubt: str) -> bool:
        """Visit the project's own code. Whether it loads data."""
        _, owner, binding, rest = target
        if owner is None or binding is None or len(owner.importers) > _DEEPEST_IMPORT + 1:
            return False
        if binding.definition:
            doubt = doubt or _BRANCH * (not binding.is_certain)
            return self.enter(binding.definition, owner, None if rest else call, doubt)
        if binding.value and owner.importers and not owner.function and binding not in self.entered:
            self.entered[binding] = False
            self.visit(binding.value, owner, doubt or _BRANCH * (not binding.is_certain))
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
        arguments = _bound(node, owner, call)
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

    def own_loader(self, name: str, target: Target, call: Call, has_data: bool, doubt: str) -> None:
        """The length that is handed to a loader such as `load_wikitext2(seq_len=256)`."""
        said = set(words(name))
        if said & _MODEL_WORDS or not (
            said & _DATA_WORDS or "load" in said or (has_data and said & _GETTERS)
        ):
            return
        definition = target.binding.definition if target.binding and not target.rest else None
        if isinstance(definition, ast.ClassDef):
            inits = (m for m in definition.body if isinstance(m, Function) and m.name == "__init__")
            definition = next(inits, None)
        if definition and target.scope:
            arguments = _bound(definition, target.scope, call)
        else:
            arguments = {k.arg: evaluate(k.value, call.scope) for k in call.node.keywords if k.arg}
        if not (has_data or (definition and said & _DATA_WORDS)):
            doubt = doubt or _NOT_FOLLOWED
        for parameter, known in arguments.items():
            meaning = meaning_of(parameter)
            if meaning and meaning.field == "seq_len" and not meaning.role:
                self.add([call.clue("seq_len", known or Known(None, False))], doubt)
            elif meaning and meaning.field == "source" and known and not has_data:
                clue = call.clue(place_field(str(known.value)), known)
                self.add([clue], doubt or _NOT_FOLLOWED)


def _is_set_up(method: Function) -> bool:
    return method.name in _SET_UP or method.name.endswith("_dataloader")


def _bound(function: Function, owner: Scope, call: Call | None) -> dict[str, Known | None]:
    """Each parameter's value in this call. A default is never sure."""
    spec = function.args
    places = [*spec.posonlyargs, *spec.args]
    given = dict(zip(reversed(places), reversed(spec.defaults), strict=False))
    given |= {
        arg: value for arg, value in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if value
    }
    first = 1 if function.name == "__init__" else 0
    arguments: dict[str, Known | None] = {a.arg: None for a in (spec.vararg, spec.kwarg) if a}
    for arg in (*places, *spec.kwonlyargs):
        place = places.index(arg) - first if arg in places[first:] else None
        known = call.argument(place, arg.arg) if call else None
        if known is None and arg in given and (default := evaluate(given[arg], owner)):
            known = Known(default.value, False, arg.arg)
        if known and function.decorator_list:  # it may pass on other arguments
            known = known._replace(is_sure=False)
        arguments[arg.arg] = known if known and known.value is not None else None
    return arguments
