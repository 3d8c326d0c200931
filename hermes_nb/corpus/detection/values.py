"""What an expression is known to be, from the syntax alone."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hermes_nb.corpus.detection.modules import Binding, Function, Module, Sources

_DEEPEST = 12
_LONGEST_TEXT = 1000
_JOINERS = ("os.path.join", "pathlib.Path", "pathlib.PurePath")


class Known(NamedTuple):
    value: Any
    is_sure: bool = True
    flag: str | None = None  # the flag or field whose default it is


class Default(NamedTuple):
    name: str
    value: Any
    line: int


@dataclass(frozen=True, eq=False)
class Scope:
    """A module or a function, as one call reaches it."""

    sources: Sources
    module: Module
    function: Function | None = None
    parent: Scope | None = None
    arguments: Mapping[str, Known | None] = field(default_factory=dict)
    importers: tuple[Module, ...] = ()  # the driver first

    def lookup(self, name: str) -> tuple[Scope, Sequence[Binding]]:
        found = self.module.bindings(self.function or self.module.tree).get(name, ())
        if found or name in self.arguments or self.parent is None:
            return self, found
        return self.parent.lookup(name)

    def entering(self, module: Module) -> Scope:
        return Scope(self.sources, module, importers=(*self.importers, self.module))


class Target(NamedTuple):
    """Where a dotted name leads: to a library, or to the project's own binding."""

    library: str | None = None
    scope: Scope | None = None
    binding: Binding | None = None
    rest: tuple[str, ...] = ()  # the attributes after it


def dotted_name(node: ast.expr) -> list[str]:
    if isinstance(node, ast.Attribute):
        return (head := dotted_name(node.value)) and [*head, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def resolve(parts: Sequence[str], scope: Scope) -> Target:
    """Through imports and aliases. A name with two meanings leads nowhere."""
    if not parts or len(scope.importers) > _DEEPEST:
        return Target()
    owner, bindings = scope.lookup(parts[0])
    if parts[0] in owner.arguments:
        return Target()
    if len({binding.imported or id(binding) for binding in bindings}) > 1:
        return Target()
    if not bindings:
        stars = (
            _imported(f"{star.imported}"[:-1] + parts[0], parts, owner)
            for star in owner.module.stars
        )
        found = [t for t in stars if t.binding or (t.library and len(owner.module.stars) == 1)]
        return found[-1] if found else Target()
    if bindings[0].imported:
        return _imported(bindings[0].imported, parts, owner)
    return Target(None, owner, bindings[0], tuple(parts[1:]))


def _imported(name: str, parts: Sequence[str], scope: Scope) -> Target:
    whole = ".".join((name, *parts[1:]))
    if (found := scope.sources.imported(whole, scope.module, not scope.importers)) is None:
        return Target(whole)
    module, rest = found
    return resolve(rest, scope.entering(module))


def evaluate(node: ast.expr | None, scope: Scope, depth: int = 0) -> Known | None:
    if depth > _DEEPEST:
        return None
    match node:
        case ast.Constant():
            return Known(node.value)
        case ast.Name() | ast.Attribute():
            return _named(node, scope, depth + 1)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return _combined(list, items, scope, depth)
        case ast.Dict(keys=keys, values=values) if None not in keys:
            pairs = [part for pair in zip(keys, values, strict=True) for part in pair]
            return _combined(lambda v: dict(zip(v[::2], v[1::2], strict=True)), pairs, scope, depth)
        case ast.FormattedValue(conversion=-1, format_spec=None):
            return evaluate(node.value, scope, depth + 1)
        case ast.JoinedStr(values=parts):
            return _combined(lambda v: "".join(map(str, v)), parts, scope, depth)
        case ast.BinOp(op=ast.Add()):
            return _combined(lambda v: v[0] + v[1], [node.left, node.right], scope, depth)
        case ast.BinOp(op=ast.Div()):
            return _combined(lambda v: posixpath.join(*v), [node.left, node.right], scope, depth)
        case ast.Compare(ops=[ast.Eq() | ast.NotEq() | ast.In() as test], comparators=[other]):
            return _combined(lambda v: _holds(test, *v), [node.left, other], scope, depth)
        case ast.Call(keywords=[]) if resolve(dotted_name(node.func), scope).library in _JOINERS:
            return _combined(lambda v: posixpath.join(*v), node.args, scope, depth)
    return None


def _holds(test: ast.cmpop, left: Any, right: Any) -> bool:
    if isinstance(test, ast.In):
        return left in right
    return bool(left == right if isinstance(test, ast.Eq) else left != right)


def _combined(
    make: Any, nodes: Sequence[ast.expr | None], scope: Scope, depth: int
) -> Known | None:
    parts = []
    for node in nodes:
        if (part := evaluate(node, scope, depth + 1)) is None:
            return None
        parts.append(part)
    try:
        value = make([part.value for part in parts])
    except TypeError:
        return None
    if len(str(value)) > _LONGEST_TEXT:
        return None
    flag = next((part.flag for part in parts if part.flag), None)
    return Known(value, all(part.is_sure for part in parts), flag)


def _named(node: ast.Name | ast.Attribute, scope: Scope, depth: int) -> Known | None:
    if isinstance(node, ast.Name):
        function, bindings = scope.lookup(node.id)
        if node.id in function.arguments:
            is_rebound = bindings or node.id in _nonlocal(function)
            return None if is_rebound else function.arguments[node.id]
    parts = dotted_name(node)
    _, owner, binding, rest = resolve(parts, scope)
    if owner and binding and not rest:
        known = evaluate(binding.value, owner, depth)
        is_sure = (
            _is_fixed(parts[-1], binding, owner, scope)
            and not _is_changed(node, known, scope)
            and not (owner is scope and binding.line > node.lineno)
        )
        return known and known._replace(is_sure=known.is_sure and is_sure)
    if isinstance(node, ast.Attribute):
        modules = (scope.module, *scope.importers, *([owner.module] if owner else ()))
        found = {
            repr(d.value): d for module in modules for d in defaults(module) if d.name == node.attr
        }
        if len(found) == 1:
            return Known(found.popitem()[1].value, False, node.attr)
    return None


def _nonlocal(scope: Scope) -> set[str]:
    nodes = scope.module.nodes
    return {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}


def _is_fixed(name: str, binding: Binding, owner: Scope, user: Scope) -> bool:
    modules = {owner.module, user.module, *user.importers, *owner.importers}
    if owner.function is not None:
        return binding.is_certain and name not in _nonlocal(owner)
    if any(name in module.rebound for module in modules) or owner.module.is_dynamic:
        return False
    # An imported name is a variable of its importer too.
    if user.module.is_dynamic or any(not b.is_certain for b in user.lookup(name)[1]):
        return False
    return binding.is_certain and all(star.line < binding.line for star in owner.module.stars)


def _is_changed(node: ast.expr, known: Known | None, scope: Scope) -> bool:
    """Whether a list or a dict is used anywhere else, where it could be edited."""
    if known is None or not isinstance(known.value, list | dict):
        return False
    if not isinstance(node, ast.Name):
        return True
    uses = [n for n in scope.module.nodes if isinstance(n, ast.Name) and n.id == node.id]
    return len(uses) != 2


def defaults(module: Module) -> list[Default]:
    """The defaults of a module's command-line flags and of its classes' fields."""
    if module.defaults is None:
        module.defaults = [found for node in module.nodes for found in _defaults_in(node)]
    return module.defaults


def _defaults_in(node: ast.AST) -> Iterator[Default]:
    if isinstance(node, ast.ClassDef):
        for line in node.body:
            match line:
                case (
                    ast.AnnAssign(target=ast.Name(id=name))
                    | ast.Assign(targets=[ast.Name(id=name)])
                ):
                    value = line.value
                    given = _keyword(value, "default") if isinstance(value, ast.Call) else value
                    if isinstance(given, ast.Constant):
                        yield Default(name, given.value, line.lineno)
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        texts = [
            a.value for a in node.args if isinstance(a, ast.Constant) and isinstance(a.value, str)
        ]
        given = _keyword(node, "default")
        if node.func.attr.startswith("DEFINE_") and len(node.args) > 1:
            texts, given = texts[:1], node.args[1]
        elif node.func.attr not in ("add_argument", "option"):
            return
        if texts and isinstance(given, ast.Constant):
            dest = _keyword(node, "dest")
            flag = dest.value if isinstance(dest, ast.Constant) else max(texts, key=len)
            yield Default(str(flag).lstrip("-").replace("-", "_"), given.value, node.lineno)


def _keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)
